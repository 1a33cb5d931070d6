/* The model and its first subgraph. */
#include "importers/tflite/tflite.h"
#include "importers/tflite/reader.h"

#include <string.h>

enum { MODEL_VERSION, MODEL_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4 };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum { SCHEMA_VERSION = 3 };

bool npr_is_tflite(npr_bytes file) {
    return file.size >= 8 && memcmp((const char *)file.data + 4, "TFL3", 4) == 0;
}

static tfl_tensors read_ends(tfl_reader *reader, fb_table subgraph, unsigned id, const char *what) {
    fb_vector indices = fb_list(subgraph, id, sizeof(int32_t), what);
    tfl_tensors ends = {.items = NPR_NEW(reader->call, tfl_tensor *, indices.count), .count = indices.count};
    reader->call->subject = what;
    for (size_t i = 0; i < ends.count; i++)
        ends.items[i] = tfl_stored_tensor(reader, fb_signed_at(indices, i));
    reader->call->subject = NULL;
    return ends;
}

/* The caller finds outputs in the arena, where no constant lies, so an op copies it there. */
static void copy_constant_output(tfl_reader *reader, tfl_tensor **output, size_t position) {
    npr_call *call = reader->call;
    tfl_tensor *constant = *output;
    const char *name = npr_format(call, "output_%zu/copy", position);
    *output = tfl_new_tensor(reader, name, constant, tfl_shape_of(constant));
    *NPR_PUSH(call, reader->ops) = (tfl_op){
        .name = name, .type = "Reshape", .inputs = tfl_only(call, constant), .outputs = tfl_only(call, *output)};
}

npr_compile_request npr_read_tflite(npr_call *call, npr_bytes file) {
    if (!npr_is_tflite(file))
        npr_fail(call, NPR_BAD_INPUT, "it is no TensorFlow Lite model: bytes 4 to 7 are not \"TFL3\"");
    tfl_reader reader = {.call = call, .file = fb_open(call, file)};
    fb_table model = fb_root(&reader.file, "the model's table");
    uint64_t version = fb_unsigned(model, MODEL_VERSION, sizeof(uint32_t));
    if (version != SCHEMA_VERSION)
        TFL_REFUSE(&reader, "the model has version %" PRIu64 " of the schema; only %d is supported", version,
                   SCHEMA_VERSION);
    reader.codes = fb_list(model, MODEL_CODES, sizeof(uint32_t), "the list of operator codes");
    reader.buffers = fb_list(model, MODEL_BUFFERS, sizeof(uint32_t), "the list of buffers");
    fb_vector subgraphs = fb_list(model, MODEL_SUBGRAPHS, sizeof(uint32_t), "the list of subgraphs");
    if (subgraphs.count == 0)
        TFL_REFUSE(&reader, "the model has no subgraph");
    fb_table subgraph = fb_table_at(subgraphs, 0, "the first subgraph");
    reader.stored_tensors = fb_list(subgraph, SUBGRAPH_TENSORS, sizeof(uint32_t), "the list of tensors");
    for (size_t i = 0; i < reader.stored_tensors.count; i++)
        *NPR_PUSH(call, reader.tensors) = NULL;

    tfl_tensors inputs = read_ends(&reader, subgraph, SUBGRAPH_INPUTS, "the list of the model's inputs");
    for (size_t i = 0; i < inputs.count; i++) {
        inputs.items[i]->ready = true;
        inputs.items[i]->described.constant = false; /* the caller's values replace any that the file has */
        inputs.items[i]->described.data = (npr_bytes){0};
    }
    fb_vector operators = fb_list(subgraph, SUBGRAPH_OPERATORS, sizeof(uint32_t), "the list of operators");
    for (size_t i = 0; i < operators.count; i++) {
        call->subject = npr_format(call, "operator %zu", i);
        tfl_read_operator(&reader, fb_table_at(operators, i, "its table"), i);
    }
    call->subject = NULL;
    tfl_tensors outputs = read_ends(&reader, subgraph, SUBGRAPH_OUTPUTS, "the list of the model's outputs");
    for (size_t i = 0; i < outputs.count; i++) {
        if (!outputs.items[i]->ready)
            TFL_REFUSE(&reader, "output %zu of the model is tensor %zu, which no operator writes", i,
                       outputs.items[i]->index);
        if (outputs.items[i]->described.constant)
            copy_constant_output(&reader, &outputs.items[i], i);
    }
    return tfl_finish(&reader, inputs, outputs);
}
