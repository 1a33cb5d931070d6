/* Reads an operator, and hands it to its translator. Here too are the checks that translators share. */
#include "importers/tflite/reader.h"

#include <string.h>

enum { OLD_BUILTIN_CODE, CUSTOM_CODE, BUILTIN_CODE = 3 };
enum { CODE_INDEX, INPUTS, OUTPUTS, CUSTOM_OPTIONS = 5, LARGE_OPTIONS_OFFSET = 9, LARGE_OPTIONS_SIZE };
enum { CUSTOM = 32, OMITTED = -1 };

void tfl_require_operands(const tfl_operator *source, size_t least, size_t most, size_t outputs) {
    const tfl_op *op = &source->op;
    if (op->inputs.count < least || op->inputs.count > most)
        TFL_REFUSE(source, "it has %zu inputs, but takes at %s %zu", op->inputs.count,
                   op->inputs.count < least ? "least" : "most", op->inputs.count < least ? least : most);
    for (size_t i = 0; i < least; i++)
        if (!op->inputs.items[i])
            TFL_REFUSE(source, "its input %zu is omitted, but is not optional", i);
    if (op->outputs.count != outputs)
        TFL_REFUSE(source, "it has %zu outputs, but gives %zu", op->outputs.count, outputs);
}

void tfl_require_rank(const tfl_operator *source, const tfl_tensor *tensor, const char *role, size_t rank) {
    if (tensor->described.rank != rank)
        TFL_REFUSE(source, "the shape of its %s is %s, but must have %zu axes", role,
                   tfl_shape_text(source->call, tfl_shape_of(tensor)), rank);
}

static tfl_shape squeezed(tfl_shape shape) {
    tfl_shape result = {0};
    for (size_t axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] != 1)
            result.dims[result.rank++] = shape.dims[axis];
    return result;
}

void tfl_require_result(const tfl_operator *source, const tfl_tensor *output, tfl_shape shape) {
    tfl_shape stored = squeezed(tfl_shape_of(output));
    tfl_shape wanted = squeezed(shape);
    if (stored.rank != wanted.rank || memcmp(stored.dims, wanted.dims, sizeof stored.dims) != 0)
        TFL_REFUSE(source, "its output has the shape %s, but its inputs and options give %s",
                   tfl_shape_text(source->call, tfl_shape_of(output)), tfl_shape_text(source->call, shape));
}

size_t tfl_axis(const tfl_operator *source, int64_t axis, size_t rank) {
    if (axis < -(int64_t)rank || axis >= (int64_t)rank)
        TFL_REFUSE(source, "it names axis %" PRId64 ", but there are %zu axes", axis, rank);
    return (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
}

const int64_t *tfl_parameter(tfl_operator *source, size_t input, const char *role, size_t count) {
    tfl_numbers values = tfl_values(source->reader, tfl_input(source, input));
    if (values.count != count)
        TFL_REFUSE(source, "its input \"%s\" has %zu values, but must have %zu", role, values.count, count);
    return values.items;
}

void tfl_emit(tfl_operator *source, tfl_op op) {
    op.name = source->emitted ? npr_format(source->call, "%s.%zu", source->op.name, source->emitted) : source->op.name;
    source->emitted++;
    if (!tfl_fold(source->reader, &op))
        *NPR_PUSH(source->call, source->reader->ops) = op;
}

static tfl_tensors read_inputs(tfl_reader *reader, fb_table stored) {
    fb_vector indices = fb_list(stored, INPUTS, sizeof(int32_t), "its list of inputs");
    tfl_tensors inputs = {.items = NPR_NEW(reader->call, tfl_tensor *, indices.count)};
    for (size_t i = 0; i < indices.count; i++) {
        if (fb_signed_at(indices, i) == OMITTED)
            continue;
        tfl_tensor *input = inputs.items[i] = tfl_stored_tensor(reader, fb_signed_at(indices, i));
        if (!input->ready && input->elements > 0)
            TFL_REFUSE(reader,
                       "it reads tensor %zu, which is no input or constant, and which no earlier operator writes",
                       input->index);
        input->described.constant |= !input->ready; /* an empty constant has no bytes to be known by */
        input->ready = true;
        inputs.count = i + 1;
    }
    return inputs;
}

static tfl_tensors read_outputs(tfl_reader *reader, fb_table stored) {
    fb_vector indices = fb_list(stored, OUTPUTS, sizeof(int32_t), "its list of outputs");
    tfl_tensors outputs = {.items = NPR_NEW(reader->call, tfl_tensor *, indices.count), .count = indices.count};
    for (size_t i = 0; i < indices.count; i++) {
        tfl_tensor *output = outputs.items[i] = tfl_stored_tensor(reader, fb_signed_at(indices, i));
        if (output->ready)
            TFL_REFUSE(reader, "it writes tensor %zu, which is an input, a constant or already written", output->index);
        output->ready = true;
    }
    return outputs;
}

/* Only the op's author knows what these bytes mean. */
static void read_custom_options(tfl_operator *source, fb_table stored) {
    uint64_t offset = fb_unsigned(stored, LARGE_OPTIONS_OFFSET, sizeof(uint64_t));
    uint64_t size = fb_unsigned(stored, LARGE_OPTIONS_SIZE, sizeof(uint64_t));
    npr_bytes bytes = offset > 1 ? fb_range(stored.file, offset, size, "its list of options")
                                 : fb_elements(fb_list(stored, CUSTOM_OPTIONS, 1, "its list of options"));
    int64_t *values = NPR_NEW(source->call, int64_t, bytes.size);
    for (size_t i = 0; i < bytes.size; i++)
        values[i] = ((const unsigned char *)bytes.data)[i];
    tfl_set_integers(source->call, &source->op, "options", values, bytes.size);
}

void tfl_read_operator(tfl_reader *reader, fb_table stored, size_t index) {
    npr_call *call = reader->call;
    fb_table code = fb_table_at(reader->codes, fb_unsigned(stored, CODE_INDEX, sizeof(uint32_t)), "its operator code");
    int64_t number =
        npr_max(fb_signed(code, OLD_BUILTIN_CODE, 1, 0), fb_signed(code, BUILTIN_CODE, sizeof(int32_t), 0));
    const tfl_builtin *builtin = tfl_find_builtin(number);
    if (!builtin)
        TFL_REFUSE(reader, "its builtin code is %" PRId64 ", which is unknown", number);
    const char *type = number == CUSTOM ? fb_text(code, CUSTOM_CODE, "its custom code") : builtin->name;
    if (!*type)
        TFL_REFUSE(reader, "it is a custom operator with no name");
    call->subject = npr_format(call, "operator %zu (%.200s)", index, type);
    if (builtin->refusal)
        TFL_REFUSE(reader, "%s", builtin->refusal);

    tfl_operator source = {.reader = reader, .call = call};
    source.op = (tfl_op){.name = npr_format(call, "%s_%zu", type, index),
                         .type = type,
                         .domain = number == CUSTOM ? "tflite.custom" : "tflite",
                         .inputs = read_inputs(reader, stored)};
    source.op.outputs = read_outputs(reader, stored);
    if (number == CUSTOM)
        read_custom_options(&source, stored);
    if (builtin->options)
        tfl_read_options(&source, stored, builtin->options);
    if (!builtin->translate || !builtin->translate(&source))
        tfl_emit(&source, source.op);
}
