/* The ops args, memcheck, tensor_size and regions. */
#include "args/args.h"
#include "core/checked.h"
#include "io/eval.h"
#include "tiling/boxes.h"

#include <string.h>

static npr_operand read_operand(npr_node node) {
    npr_operand tensor = {0};
    npr_node size = node;
    if (!json_is_integer(node.json)) {
        NPR_KEYS(node, "size", "shape", "unknown_rank");
        size = npr_member(&node, "size");
        npr_node shape = npr_member(&node, "shape");
        tensor.rank = (int64_t)npr_length(shape);
        for (size_t i = 0; i < (size_t)tensor.rank; i++)
            if (npr_integer(npr_item(&shape, i)) < -1)
                npr_refuse(npr_item(&shape, i), NPR_BAD_INPUT, "must be at least -1");
        if (npr_boolean(npr_member(&node, "unknown_rank"), false)) {
            if (shape.json)
                npr_refuse(shape, NPR_BAD_INPUT, "cannot go with unknown_rank");
            tensor.rank = NPR_UNKNOWN_RANK;
        }
    }
    tensor.size = npr_optional_integer(size).value;
    if (tensor.size < 0)
        npr_refuse(size, NPR_BAD_INPUT, "must not be negative, but is %" PRId64, tensor.size);
    return tensor;
}

static npr_port read_port(npr_node node) {
    static const char *const kinds[] = {"required", "optional", "dynamic", NULL};
    if (!json_object_get(node.json, "kind") && !json_object_get(node.json, "tensors")) {
        npr_operand only = read_operand(node);
        return (npr_port){NPR_PORT_REQUIRED, npr_copy(node.call, &only, sizeof only), 1};
    }
    NPR_KEYS(node, "kind", "tensors");
    npr_node list = npr_member(&node, "tensors");
    size_t count = npr_length(list);
    npr_operand *tensors = NPR_NEW_RAW(node.call, npr_operand, count);
    for (size_t i = 0; i < count; i++)
        tensors[i] = read_operand(npr_item(&list, i));
    return (npr_port){(npr_port_kind)npr_choice(npr_required(npr_member(&node, "kind")), kinds, 0), tensors, count};
}

static const npr_port *read_ports(npr_node list, size_t *count) {
    *count = npr_length(list);
    npr_port *ports = NPR_NEW_RAW(list.call, npr_port, *count);
    for (size_t i = 0; i < *count; i++)
        ports[i] = read_port(npr_item(&list, i));
    return ports;
}

static npr_operator read_operator(npr_node node) {
    npr_operator op = {0};
    op.inputs = read_ports(npr_member(&node, "inputs"), &op.input_count);
    op.outputs = read_ports(npr_member(&node, "outputs"), &op.output_count);
    return op;
}

static const npr_operator *read_sub_ops(npr_node list, size_t *count) {
    *count = npr_length(list);
    npr_operator *ops = NPR_NEW_RAW(list.call, npr_operator, *count);
    for (size_t i = 0; i < *count; i++) {
        npr_node node = npr_item(&list, i);
        NPR_KEYS(node, "id", "inputs", "outputs");
        ops[i] = read_operator(node);
        ops[i].id = npr_integer(npr_member(&node, "id"));
    }
    return ops;
}

static json_t *arg_json(const npr_arg *arg, bool bound) {
    json_t *entry = json_pack("{ss}", "kind", arg->kind);
    if (strcmp(arg->fields, "{}") != 0)
        json_object_update_missing_new(entry, json_loads(arg->fields, 0, NULL));
    if (arg->all)
        npr_put(&entry, "all", json_true());
    else if (arg->form == NPR_ARG_INDEXED || arg->form == NPR_ARG_SLOT)
        npr_put(&entry, "index", json_integer(arg->index));
    if (arg->form == NPR_ARG_SLOT)
        npr_put(&entry, "folded", json_boolean(arg->folded));
    if (arg->form == NPR_ARG_VALUE)
        npr_put(&entry, "value", json_sprintf("%" PRIu64, arg->value));
    if (arg->sub_op >= 0)
        npr_put(&entry, "sub_op", json_integer(arg->sub_op));
    if (bound) {
        npr_put(&entry, "offset", json_integer(arg->offset));
        npr_put(&entry, "size", json_integer(arg->size));
    }
    return entry;
}

json_t *npr_args_json(const npr_args_result *result, bool bound) {
    json_t *args = json_array();
    for (size_t i = 0; i < result->arg_count; i++)
        npr_append(&args, arg_json(&result->args[i], bound));
    return json_pack("{ssso*so}", "format", result->format, "size", bound ? json_integer(result->size) : NULL, "args",
                     args);
}

json_t *npr_eval_args(npr_node request) {
    NPR_KEYS(request, "op", "format", "inputs", "outputs", "sub_ops");
    bool bound = npr_member(&request, "inputs").json || npr_member(&request, "outputs").json ||
                 npr_member(&request, "sub_ops").json;
    npr_operator op = read_operator(request);
    npr_args_request args = {.format = npr_string(npr_member(&request, "format")), .op = bound ? &op : NULL};
    args.sub_ops = read_sub_ops(npr_member(&request, "sub_ops"), &args.sub_op_count);
    npr_args_result result = npr_run_args(request.call, &args);
    return npr_args_json(&result, bound);
}

json_t *npr_eval_memcheck(npr_node request) {
    NPR_KEYS(request, "op", "tiling_size", "enabled", "original_tiling_size", "max_tiling_size", "format", "inputs",
             "outputs", "sub_ops", "workspaces");
    npr_operator op = read_operator(request);
    npr_memcheck_request memcheck = {.format = npr_optional_string(npr_member(&request, "format")), .op = &op};
    memcheck.sub_ops = read_sub_ops(npr_member(&request, "sub_ops"), &memcheck.sub_op_count);
    memcheck.workspaces = npr_integers(npr_member(&request, "workspaces"), &memcheck.workspace_count);
    memcheck.tiling_size = npr_integer(npr_member(&request, "tiling_size"));
    memcheck.original_tiling_size = npr_optional_integer(npr_member(&request, "original_tiling_size")).value;
    memcheck.max_tiling_size = npr_optional_integer(npr_member(&request, "max_tiling_size"));
    memcheck.disabled = !npr_boolean(npr_member(&request, "enabled"), true);
    npr_memcheck_result result = npr_run_memcheck(request.call, &memcheck);
    const char *hex = npr_to_hex(request.call, result.bytes);
    return json_pack("{sssosIs[s*]}", "bytes", hex, "sizes", npr_json_integers(result.sizes, result.size_count),
                     "padding", (json_int_t)result.padding, "warnings",
                     result.lookup_mismatch ? "lookup_mismatch" : NULL);
}

json_t *npr_eval_tensor_size(npr_node request) {
    NPR_KEYS(request, "op", "dtype", "shape");
    size_t rank;
    const int64_t *shape = npr_integers(npr_member(&request, "shape"), &rank);
    const npr_dtype *dtype = npr_find_dtype(request.call, npr_string(npr_member(&request, "dtype")));
    int64_t bytes = npr_tensor_bytes(request.call, dtype, shape, rank);
    return json_pack("{sIsI}", "bytes", (json_int_t)bytes, "padded", (json_int_t)npr_padded_bytes(request.call, bytes));
}

static void read_axes(npr_node list, size_t rank, int64_t *values) {
    if (npr_length(npr_required(list)) != rank)
        npr_refuse(list, NPR_BAD_INPUT, "has %zu axes, but regions[0].offset has %zu", npr_length(list), rank);
    for (size_t axis = 0; axis < rank; axis++)
        values[axis] = npr_integer(npr_item(&list, axis));
}

json_t *npr_eval_regions(npr_node request) {
    npr_call *call = request.call;
    NPR_KEYS(request, "op", "regions");
    npr_node list = npr_member(&request, "regions");
    npr_node first = npr_item(&list, 0);
    size_t count = npr_length(list);
    size_t rank = npr_length(npr_member(&first, "offset"));
    npr_limit(call, rank, NPR_MAX_RANK, "axes");
    int64_t *offsets = npr_take(call, count, rank * sizeof *offsets);
    int64_t *shapes = npr_take(call, count, rank * sizeof *shapes);
    for (size_t i = 0; i < count; i++) {
        npr_node region = npr_item(&list, i);
        NPR_KEYS(region, "offset", "shape");
        read_axes(npr_member(&region, "offset"), rank, offsets + i * rank);
        read_axes(npr_member(&region, "shape"), rank, shapes + i * rank);
    }
    npr_regions_result result = npr_run_regions(
        call, &(npr_regions_request){.offsets = offsets, .shapes = shapes, .rank = rank, .region_count = count});
    return json_pack("{sbsosb}", "continuous", result.continuous, "volumes", npr_json_integers(result.volumes, count),
                     "overlapping", result.overlapping);
}
