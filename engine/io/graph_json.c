/* Graphs: for the op graph, and for compile. */
#include "compile/compile.h"
#include "core/checked.h"
#include "graph/graph.h"
#include "io/eval.h"

#include <string.h>

static size_t position(npr_node node) {
    int64_t value = npr_optional_integer(node).value;
    if (value < 0)
        npr_refuse(node, NPR_BAD_INPUT, "must not be negative, but is %" PRId64, value);
    return (size_t)value;
}

static json_t *names_json(const npr_names *names, npr_indices indices) {
    json_t *list = json_array();
    for (size_t i = 0; i < indices.count; i++)
        npr_append(&list, json_string(npr_name_at(names, indices.items[i])));
    return list;
}

static json_t *query_json(const npr_names *tensor_names, const npr_names *op_names, npr_graph_result result) {
    static const char *const roles[] = {"local", "input", "output"};
    json_t *ops = json_array();
    json_t *tensors = json_array();
    for (size_t i = 0; i < op_names->keys.count; i++)
        npr_append(&ops, json_pack("{ssso}", "name", npr_name_at(op_names, i), "inputs",
                                   names_json(tensor_names, result.op_inputs[i])));
    for (size_t i = 0; i < tensor_names->keys.count; i++) {
        const npr_tensor_use *use = &result.tensors[i];
        npr_append(&tensors,
                   json_pack("{sssssosI}", "name", npr_name_at(tensor_names, i), "role", roles[use->role], "consumers",
                             names_json(op_names, use->consumers), "subgraph", (json_int_t)use->subgraph));
    }
    return json_pack("{soso}", "ops", ops, "tensors", tensors);
}

json_t *npr_eval_graph(npr_node request) {
    npr_call *call = request.call;
    NPR_KEYS(request, "op", "tensors", "inputs", "outputs", "ops", "relink");
    npr_node tensor_list = npr_required(npr_member(&request, "tensors"));
    npr_node op_list = npr_member(&request, "ops");
    npr_node relink_list = npr_member(&request, "relink");
    npr_names tensors = {0};
    npr_names op_names = {0};
    npr_graph_request graph = {.tensor_count = npr_length(tensor_list)};
    for (size_t i = 0; i < graph.tensor_count; i++)
        npr_declare_name(&tensors, npr_item(&tensor_list, i));
    graph.inputs = npr_indices_of(&tensors, npr_member(&request, "inputs"), "tensor", false);
    graph.outputs = npr_indices_of(&tensors, npr_member(&request, "outputs"), "tensor", false);
    graph.op_count = npr_length(op_list);
    npr_graph_node *ops = NPR_NEW_RAW(call, npr_graph_node, graph.op_count);
    for (size_t i = 0; i < graph.op_count; i++) {
        npr_node op = npr_item(&op_list, i);
        NPR_KEYS(op, "name", "inputs", "outputs", "subgraph");
        npr_declare_name(&op_names, npr_member(&op, "name"));
        ops[i].inputs = npr_indices_of(&tensors, npr_member(&op, "inputs"), "tensor", false);
        ops[i].outputs = npr_indices_of(&tensors, npr_member(&op, "outputs"), "tensor", false);
        ops[i].subgraph = npr_value_or(npr_optional_integer(npr_member(&op, "subgraph")), -1);
    }
    graph.relink_count = npr_length(relink_list);
    npr_relink *relinks = NPR_NEW_RAW(call, npr_relink, graph.relink_count);
    for (size_t i = 0; i < graph.relink_count; i++) {
        npr_node relink = npr_item(&relink_list, i);
        NPR_KEYS(relink, "op", "input", "to", "output");
        relinks[i].op = npr_index_of(&op_names, npr_member(&relink, "op"), "op");
        relinks[i].to = npr_index_of(&op_names, npr_member(&relink, "to"), "op");
        relinks[i].input = position(npr_member(&relink, "input"));
        relinks[i].output = position(npr_member(&relink, "output"));
    }
    graph.ops = ops;
    graph.relinks = relinks;
    return query_json(&tensors, &op_names, npr_run_graph(call, &graph));
}

/* A graph has its own copies of strings, so that the document, which is far larger, can be released. */
static const char *kept(npr_node node) {
    const char *string = npr_optional_string(node);
    return string ? npr_copy_string(node.call, string, strlen(string)) : NULL;
}

static npr_tensor read_tensor(npr_node node, npr_names *names) {
    NPR_KEYS(node, "name", "dtype", "shape", "constant");
    npr_declare_name(names, npr_member(&node, "name"));
    npr_tensor tensor = {.name = kept(npr_member(&node, "name"))};
    if (!*npr_string(npr_member(&node, "name")))
        npr_refuse(npr_member(&node, "name"), NPR_BAD_INPUT, "must not be empty, which stands for an absent operand");
    tensor.dtype = kept(npr_required(npr_member(&node, "dtype")));
    tensor.shape = npr_integers(npr_required(npr_member(&node, "shape")), &tensor.rank);
    tensor.constant = npr_boolean(npr_member(&node, "constant"), false);
    return tensor;
}

static npr_indices read_positions(npr_node list) {
    size_t count = npr_length(list);
    size_t *positions = NPR_NEW_RAW(list.call, size_t, count);
    for (size_t i = 0; i < count; i++)
        positions[i] = position(npr_item(&list, i));
    return (npr_indices){positions, count};
}

static npr_op read_op(npr_node node, const npr_names *tensors) {
    npr_op op = {.name = node.call->op = kept(npr_member(&node, "name"))};
    NPR_KEYS(node, "name", "type", "inputs", "outputs", "attrs", "format", "tiling_size", "workspaces",
             "continuous_inputs", "continuous_outputs", "atomic_outputs", "fixed_addr");
    npr_required(npr_member(&node, "name"));
    op.type = kept(npr_required(npr_member(&node, "type")));
    op.inputs = npr_indices_of(tensors, npr_member(&node, "inputs"), "tensor", true);
    op.outputs = npr_indices_of(tensors, npr_member(&node, "outputs"), "tensor", true);
    npr_node attrs = npr_member(&node, "attrs");
    npr_node axis = npr_member(&attrs, "axis"); /* other ops may carry any attributes, and they are ignored */
    if (strcmp(op.type, "Concat") == 0) {
        if (attrs.json)
            NPR_KEYS(attrs, "axis");
        op.concat_axis = npr_given(npr_integer(axis));
    }
    op.format = kept(npr_member(&node, "format"));
    op.tiling_size = npr_optional_integer(npr_member(&node, "tiling_size"));
    op.workspaces = npr_integers(npr_member(&node, "workspaces"), &op.workspace_count);
    op.atomic_outputs = read_positions(npr_member(&node, "atomic_outputs"));
    op.continuous_inputs = npr_boolean(npr_member(&node, "continuous_inputs"), false);
    op.continuous_outputs = npr_boolean(npr_member(&node, "continuous_outputs"), false);
    op.fixed_addr = npr_boolean(npr_member(&node, "fixed_addr"), false);
    node.call->op = NULL;
    return op;
}

npr_compile_request npr_read_graph(npr_node node) {
    npr_call *call = node.call;
    NPR_KEYS(node, "name", "inputs", "outputs", "tensors", "ops", "dynamic_parent");
    npr_optional_string(npr_member(&node, "name"));
    npr_node tensor_list = npr_required(npr_member(&node, "tensors"));
    npr_node op_list = npr_required(npr_member(&node, "ops"));
    npr_names names = {0};
    npr_compile_request graph = {.tensor_count = npr_length(tensor_list)};
    npr_tensor *tensors = NPR_NEW_RAW(call, npr_tensor, graph.tensor_count);
    for (size_t i = 0; i < graph.tensor_count; i++)
        tensors[i] = read_tensor(npr_item(&tensor_list, i), &names);
    graph.op_count = npr_length(op_list);
    npr_op *ops = NPR_NEW_RAW(call, npr_op, graph.op_count);
    for (size_t i = 0; i < graph.op_count; i++)
        ops[i] = read_op(npr_item(&op_list, i), &names);
    graph.tensors = tensors;
    graph.ops = ops;
    graph.inputs = npr_indices_of(&names, npr_member(&node, "inputs"), "tensor", false);
    graph.outputs = npr_indices_of(&names, npr_member(&node, "outputs"), "tensor", false);
    graph.dynamic_parent = npr_boolean(npr_member(&node, "dynamic_parent"), false);
    return graph;
}

json_t *npr_eval_compile(npr_node request) {
    npr_call *call = request.call;
    NPR_KEYS(request, "op", "graph", "capacity");
    npr_compile_request graph = npr_read_graph(npr_member(&request, "graph"));
    graph.capacity = npr_optional_integer(npr_member(&request, "capacity"));
    npr_compile_result result = npr_run_compile(call, &graph);
    npr_text plan = npr_plan_file(call, &graph, &result);
    const char *pool = npr_to_hex(call, result.pool);
    return json_pack("{sososs}", "plan", json_loadb(plan.items, plan.count, 0, NULL), "kernels_source",
                     npr_json_text(call, result.kernels_source), "pool", pool);
}
