/* The op concat. */
#include "codegen/concat.h"
#include "io/eval.h"

static const npr_extent *read_extents(npr_node list, size_t count) {
    npr_extent *extents = NPR_NEW(list.call, npr_extent, count);
    for (size_t i = 0; i < count; i++) {
        npr_node size = npr_item(&list, i);
        if (json_is_string(size.json))
            extents[i].formula = npr_string(size);
        else
            extents[i].value = npr_integer(size);
    }
    return extents;
}

static npr_concat_tensor read_tensor(npr_node node) {
    NPR_KEYS(node, "shape", "name", "padded", "strides");
    npr_node shape = npr_required(npr_member(&node, "shape"));
    npr_node strides = npr_member(&node, "strides");
    npr_concat_tensor tensor = {.rank = npr_length(shape)};
    if (strides.json && npr_length(strides) != tensor.rank)
        npr_refuse(strides, NPR_BAD_INPUT, "has %zu axes, but the shape has %zu", npr_length(strides), tensor.rank);
    tensor.shape = read_extents(shape, tensor.rank);
    tensor.strides = strides.json ? read_extents(strides, tensor.rank) : NULL;
    tensor.name = npr_optional_string(npr_member(&node, "name"));
    tensor.padded = npr_boolean(npr_member(&node, "padded"), false);
    return tensor;
}

static json_t *extents_json(const npr_extent *extents, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        npr_append(&list, extents[i].formula ? json_string(extents[i].formula) : json_integer(extents[i].value));
    return list;
}

static json_t *tensor_json(const npr_concat_tensor *tensor) {
    json_t *json = json_pack("{ss*so}", "name", tensor->name, "shape", extents_json(tensor->shape, tensor->rank));
    if (tensor->strides)
        npr_put(&json, "strides", extents_json(tensor->strides, tensor->rank));
    if (tensor->padded)
        npr_put(&json, "padded", json_true());
    return json;
}

json_t *npr_concat_request_json(const npr_concat_request *request) {
    json_t *inputs = json_array();
    for (size_t i = 0; i < request->input_count; i++)
        npr_append(&inputs, tensor_json(&request->inputs[i]));
    return json_pack("{sssssososbsb}", "op", "concat", "dtype", request->dtype, "inputs", inputs, "output",
                     tensor_json(&request->output), "contiguous_inputs", request->contiguous_inputs, "small_tail",
                     request->small_tail);
}

static json_t *result_json(npr_call *call, const npr_concat_result *result) {
    json_t *json = json_pack("{sssssI}", "variant", result->variant, "code", result->code, "tmp_buffer_size",
                             (json_int_t)result->tmp_buffer_size);
    if (result->prefers_contiguous_inputs.given)
        npr_put(&json, "prefers_contiguous_inputs", json_boolean(result->prefers_contiguous_inputs.value));
    if (result->prefers_small_tail.given)
        npr_put(&json, "prefers_small_tail", json_boolean(result->prefers_small_tail.value));
    if (result->caution)
        npr_put(&json, "caution", npr_json_text(call, result->caution));
    return json;
}

json_t *npr_eval_concat(npr_node request) {
    NPR_KEYS(request, "op", "dtype", "inputs", "output", "contiguous_inputs", "small_tail", "tmp_buffer",
             "tmp_buffer_size", "trust_layout");
    npr_node list = npr_required(npr_member(&request, "inputs"));
    npr_concat_request concat = {.input_count = npr_length(list)};
    npr_concat_tensor *inputs = NPR_NEW_RAW(request.call, npr_concat_tensor, concat.input_count);
    for (size_t i = 0; i < concat.input_count; i++)
        inputs[i] = read_tensor(npr_item(&list, i));
    concat.inputs = inputs;
    concat.output = read_tensor(npr_member(&request, "output"));
    concat.dtype = npr_string(npr_member(&request, "dtype"));
    concat.tmp_buffer = npr_optional_integer(npr_member(&request, "tmp_buffer")).value;
    concat.tmp_buffer_size = npr_optional_integer(npr_member(&request, "tmp_buffer_size"));
    concat.contiguous_inputs = npr_boolean(npr_member(&request, "contiguous_inputs"), false);
    concat.small_tail = npr_boolean(npr_member(&request, "small_tail"), false);
    concat.trust_layout = npr_boolean(npr_member(&request, "trust_layout"), false);
    npr_concat_result result = npr_run_concat(request.call, &concat);
    return result_json(request.call, &result);
}
