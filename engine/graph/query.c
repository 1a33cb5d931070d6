/* Roles, consumers and subgraphs of a graph's tensors, after relinking. */
#include "graph/query.h"

void npr_check_indices(npr_call *call, npr_indices indices, size_t count, bool may_be_absent, const char *what) {
    if (indices.count > 0 && !indices.items)
        npr_fail(call, NPR_MISUSE, "%s: is NULL", what);
    for (size_t i = 0; i < indices.count; i++)
        if (indices.items[i] >= count && !(may_be_absent && indices.items[i] == NPR_ABSENT))
            npr_fail(call, NPR_BAD_INPUT, "%s[%zu]: is out of range; there are %zu", what, i, count);
}

static npr_indices *relinked_inputs(npr_call *call, const npr_graph_request *request) {
    npr_indices *inputs = NPR_NEW_RAW(call, npr_indices, request->op_count);
    for (size_t i = 0; i < request->op_count; i++) {
        const npr_graph_node *op = &request->ops[i];
        npr_check_indices(call, op->inputs, request->tensor_count, false, "an op's inputs");
        npr_check_indices(call, op->outputs, request->tensor_count, false, "an op's outputs");
        inputs[i] =
            (npr_indices){npr_copy(call, op->inputs.items, op->inputs.count * sizeof(size_t)), op->inputs.count};
    }
    for (size_t i = 0; i < request->relink_count; i++) {
        npr_relink relink = request->relinks[i];
        if (relink.op >= request->op_count || relink.to >= request->op_count)
            npr_fail(call, NPR_BAD_INPUT, "relink[%zu]: there is no such op", i);
        npr_indices uses = inputs[relink.op];
        npr_indices offered = request->ops[relink.to].outputs;
        if (relink.input >= uses.count)
            npr_fail(call, NPR_BAD_INPUT, "relink[%zu].input: is out of range; the op has %zu", i, uses.count);
        if (relink.output >= offered.count)
            npr_fail(call, NPR_BAD_INPUT, "relink[%zu].output: is out of range; the op has %zu", i, offered.count);
        size_t old = uses.items[relink.input];
        for (size_t k = 0; k < uses.count; k++)
            if (uses.items[k] == old)
                ((size_t *)uses.items)[k] = offered.items[relink.output];
    }
    return inputs;
}

static void list_consumers(npr_call *call, const npr_graph_request *request, const npr_indices *inputs,
                           npr_tensor_use *tensors) {
    for (size_t op = 0; op < request->op_count; op++)
        for (size_t k = 0; k < inputs[op].count; k++)
            tensors[inputs[op].items[k]].consumers.count++;
    for (size_t t = 0; t < request->tensor_count; t++)
        tensors[t].consumers = (npr_indices){NPR_NEW_RAW(call, size_t, tensors[t].consumers.count), 0};
    for (size_t op = 0; op < request->op_count; op++) {
        for (size_t k = 0; k < inputs[op].count; k++) {
            npr_indices *consumers = &tensors[inputs[op].items[k]].consumers;
            if (consumers->count == 0 || consumers->items[consumers->count - 1] != op)
                ((size_t *)consumers->items)[consumers->count++] = op;
        }
    }
}

npr_graph_result npr_run_graph(npr_call *call, const npr_graph_request *request) {
    npr_check_indices(call, request->inputs, request->tensor_count, false, "inputs");
    npr_check_indices(call, request->outputs, request->tensor_count, false, "outputs");
    const npr_indices *inputs = relinked_inputs(call, request);
    npr_tensor_use *tensors = NPR_NEW(call, npr_tensor_use, request->tensor_count);
    list_consumers(call, request, inputs, tensors);
    /* In each pair of loops the second overrules the first. */
    for (size_t i = 0; i < request->outputs.count; i++)
        tensors[request->outputs.items[i]].role = NPR_ROLE_OUTPUT;
    for (size_t i = 0; i < request->inputs.count; i++)
        tensors[request->inputs.items[i]].role = NPR_ROLE_INPUT;
    for (size_t t = 0; t < request->tensor_count; t++)
        tensors[t].subgraph = tensors[t].consumers.count ? request->ops[tensors[t].consumers.items[0]].subgraph : -1;
    for (size_t op = request->op_count; op-- > 0;)
        for (size_t k = 0; k < request->ops[op].outputs.count; k++)
            tensors[request->ops[op].outputs.items[k]].subgraph = request->ops[op].subgraph;
    return (npr_graph_result){inputs, tensors};
}
