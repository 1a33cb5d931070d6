/* From the reader's ops and tensors to the graph. */
#include "core/names.h"
#include "importers/tflite/reader.h"

#include <string.h>

static void mark(bool *marks, tfl_tensors tensors) {
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.items[i])
            marks[tensors.items[i]->index] = true;
}

static size_t count_marked(const bool *marks, tfl_tensors tensors) {
    size_t count = 0;
    for (size_t i = 0; i < tensors.count; i++)
        count += tensors.items[i] && marks[tensors.items[i]->index];
    return count;
}

/* An op that depends on no input and whose results are unread is left over from working out a parameter that the
 * output's shape has replaced. Other dead ops stay, so that their results can still be asked for. A custom op may have
 * effects of its own. */
static bool *find_kept_ops(const tfl_reader *reader, tfl_tensors inputs, bool *used) {
    bool *kept = NPR_NEW(reader->call, bool, reader->ops.count);
    bool *varies = NPR_NEW(reader->call, bool, reader->tensors.count);
    mark(varies, inputs);
    for (size_t i = 0; i < reader->ops.count; i++) {
        const tfl_op *op = &reader->ops.items[i];
        kept[i] = count_marked(varies, op->inputs) > 0 || (op->domain && strcmp(op->domain, "tflite.custom") == 0);
        if (kept[i])
            mark(varies, op->outputs);
    }
    for (size_t i = reader->ops.count; i-- > 0;) {
        const tfl_op *op = &reader->ops.items[i];
        kept[i] |= count_marked(used, op->outputs) > 0;
        if (kept[i]) {
            mark(used, op->inputs);
            mark(used, op->outputs);
        }
    }
    return kept;
}

/* The first tensor with a name keeps it. The others get their indices in the file. */
static void name_tensors(const tfl_reader *reader, const bool *used) {
    npr_call *call = reader->call;
    npr_names names = {0};
    NPR_LIST(tfl_tensor *) nameless = {0};
    for (size_t t = 0; t < reader->tensors.count; t++) {
        tfl_tensor *tensor = reader->tensors.items[t];
        if (used[t] && !(*tensor->described.name && npr_names_add_new(call, &names, npr_key(tensor->described.name))))
            *NPR_PUSH(call, nameless) = tensor;
    }
    for (size_t i = 0; i < nameless.count; i++) {
        const char **name = &nameless.items[i]->described.name;
        do
            *name = npr_format(call, "%s_%zu", **name ? *name : "tensor", nameless.items[i]->index);
        while (!npr_names_add_new(call, &names, npr_key(*name)));
    }
}

static npr_indices positions_of(npr_call *call, const size_t *positions, tfl_tensors tensors) {
    size_t *items = NPR_NEW(call, size_t, tensors.count);
    for (size_t i = 0; i < tensors.count; i++)
        items[i] = tensors.items[i] ? positions[tensors.items[i]->index] : NPR_ABSENT;
    return (npr_indices){.items = items, .count = tensors.count};
}

npr_compile_request tfl_finish(tfl_reader *reader, tfl_tensors inputs, tfl_tensors outputs) {
    npr_call *call = reader->call;
    bool *used = NPR_NEW(call, bool, reader->tensors.count);
    mark(used, inputs);
    mark(used, outputs);
    const bool *kept = find_kept_ops(reader, inputs, used);
    name_tensors(reader, used);

    size_t *positions = NPR_NEW(call, size_t, reader->tensors.count);
    NPR_LIST(npr_tensor) tensors = {0};
    for (size_t t = 0; t < reader->tensors.count; t++) {
        positions[t] = tensors.count;
        if (used[t])
            *NPR_PUSH(call, tensors) = reader->tensors.items[t]->described;
    }
    NPR_LIST(npr_op) ops = {0};
    for (size_t i = 0; i < reader->ops.count; i++) {
        const tfl_op *op = &reader->ops.items[i];
        if (kept[i])
            *NPR_PUSH(call, ops) = (npr_op){.name = op->name,
                                            .type = op->type,
                                            .domain = op->domain,
                                            .inputs = positions_of(call, positions, op->inputs),
                                            .outputs = positions_of(call, positions, op->outputs),
                                            .attributes = op->attributes.items,
                                            .attribute_count = op->attributes.count};
    }
    return (npr_compile_request){.struct_size = sizeof(npr_compile_request),
                                 .tensors = tensors.items,
                                 .tensor_count = tensors.count,
                                 .ops = ops.items,
                                 .op_count = ops.count,
                                 .inputs = positions_of(call, positions, inputs),
                                 .outputs = positions_of(call, positions, outputs)};
}
