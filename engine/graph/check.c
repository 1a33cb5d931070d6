/* Checks that a graph makes sense, and finds who writes and reads each tensor. */
#include "core/checked.h"
#include "core/names.h"
#include "graph/dag.h"
#include "graph/sizes.h"

#include <math.h>

static void check_contents(npr_call *call, const npr_tensor *tensor, int64_t bytes) {
    if (tensor->data.data && !tensor->constant)
        npr_fail(call, NPR_BAD_INPUT, "data: only a constant has any");
    if (tensor->data.data && (uint64_t)bytes != tensor->data.size)
        npr_fail(call, NPR_BAD_INPUT, "data: has %zu bytes, but the shape and the dtype need %" PRId64,
                 tensor->data.size, bytes);
    for (size_t i = 0; i < tensor->scale_count; i++)
        if (!isfinite(tensor->scales[i]))
            npr_fail(call, NPR_BAD_INPUT, "scales[%zu]: must be a finite number", i);
    if (tensor->scale_count <= 1)
        return;
    int64_t axis = tensor->quantized_axis;
    if (axis < 0 || (size_t)axis >= tensor->rank)
        npr_fail(call, NPR_BAD_INPUT, "quantized_axis: is %" PRId64 ", but there are %zu axes", axis, tensor->rank);
    if ((size_t)tensor->shape[axis] != tensor->scale_count)
        npr_fail(call, NPR_BAD_INPUT, "scales: there are %zu, but axis %" PRId64 " has the extent %" PRId64,
                 tensor->scale_count, axis, tensor->shape[axis]);
}

npr_tensor_info npr_measure_tensor(npr_call *call, const npr_tensor *tensor) {
    npr_tensor_info info = {.dtype = npr_find_dtype(call, tensor->dtype),
                            .constant = tensor->constant || tensor->outer,
                            .writer = NPR_ABSENT,
                            .shared_input = NPR_ABSENT};
    int64_t spare_bits = info.dtype->bits % 8;
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] < 0)
            npr_fail(call, NPR_BAD_INPUT, "shape[%zu]: must be known and not negative", axis);
        spare_bits = spare_bits * (tensor->shape[axis] % 8) % 8;
    }
    info.ragged = spare_bits != 0;
    info.bytes = npr_tensor_bytes(call, info.dtype, tensor->shape, tensor->rank);
    npr_block_bytes(call, npr_padded_bytes(call, info.bytes)); /* an overflow is best refused here, with the name */
    info.elements = info.bytes > 0;                            /* the extents of an empty tensor need have no product */
    for (size_t axis = 0; axis < tensor->rank; axis++)
        info.elements *= tensor->shape[axis];
    check_contents(call, tensor, info.bytes);
    return info;
}

typedef struct {
    npr_dag *graph;
    size_t tensor; /* in hand */
} measuring;

static void measure_each(npr_call *call, void *data) {
    measuring *job = data;
    for (; job->tensor < job->graph->tensor_count; job->tensor++) {
        const npr_tensor *tensor = &job->graph->tensors[job->tensor];
        if (tensor->outer && !job->graph->is_body)
            npr_fail(call, NPR_BAD_INPUT, "it is outer, but the graph is no body");
        job->graph->infos[job->tensor] = npr_measure_tensor(call, tensor);
    }
}

static void measure_tensors(npr_call *call, npr_dag *graph) {
    graph->infos = NPR_NEW_RAW(call, npr_tensor_info, graph->tensor_count);
    measuring job = {.graph = graph};
    if (npr_try(call, measure_each, &job) != NPR_OK)
        npr_fail(call, call->status, "tensors[%zu] (\"%.200s\"): %s", job.tensor, graph->tensors[job.tensor].name,
                 call->message);
}

static void require_new_name(npr_call *call, npr_names *names, const char *list, const char *name) {
    if (!npr_names_add_new(call, names, npr_key(name)))
        npr_fail(call, NPR_BAD_INPUT, "%s[%zu].name: \"%.200s\" is used twice", list, names->keys.count, name);
}

static void check_names(npr_call *call, void *data) {
    const npr_dag *graph = data;
    npr_names tensors = {0};
    npr_names ops = {0};
    npr_names_reserve(call, &tensors, graph->tensor_count);
    npr_names_reserve(call, &ops, graph->op_count);
    for (size_t t = 0; t < graph->tensor_count; t++)
        require_new_name(call, &tensors, "tensors", graph->tensors[t].name);
    for (size_t op = 0; op < graph->op_count; op++)
        require_new_name(call, &ops, "ops", graph->ops[op].name);
}

static void note_demands(npr_call *call, npr_dag *graph, const npr_op *op) {
    for (size_t i = 0; i < op->atomic_outputs.count; i++) {
        size_t output = op->outputs.items[op->atomic_outputs.items[i]];
        if (output == NPR_ABSENT)
            npr_fail(call, NPR_BAD_INPUT, "atomic_outputs[%zu]: that output is absent", i);
        graph->infos[output].atomic = true;
    }
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        if (npr_operand_at(op, i) == NPR_ABSENT)
            continue;
        npr_tensor_info *info = &graph->infos[npr_operand_at(op, i)];
        info->continuous |= i < op->inputs.count ? op->continuous_inputs : op->continuous_outputs;
        info->fixed_addr |= op->fixed_addr;
    }
}

static void note_write(npr_call *call, npr_dag *graph, size_t op, size_t tensor) {
    npr_tensor_info *info = &graph->infos[tensor];
    if (info->writer != NPR_ABSENT)
        npr_fail(call, NPR_BAD_INPUT, "writes \"%.200s\", as op \"%.200s\" does", graph->tensors[tensor].name,
                 npr_writer_name(graph, tensor));
    if (info->constant || info->graph_input)
        npr_fail(call, NPR_BAD_INPUT, "writes \"%.200s\", which is %s", graph->tensors[tensor].name,
                 info->constant ? "a constant" : "an input of the graph");
    info->writer = op;
}

/* Whether the op `from` needs, directly or not, something that the op `wanted` writes. */
static bool depends_on(npr_call *call, const npr_dag *graph, size_t from, size_t wanted) {
    bool *seen = NPR_NEW(call, bool, graph->op_count);
    npr_index_list pending = {0};
    *NPR_PUSH(call, pending) = from;
    while (pending.count > 0 && !seen[wanted]) {
        npr_indices inputs = graph->ops[pending.items[--pending.count]].inputs;
        for (size_t i = 0; i < inputs.count; i++) {
            size_t writer = inputs.items[i] == NPR_ABSENT ? NPR_ABSENT : graph->infos[inputs.items[i]].writer;
            if (writer != NPR_ABSENT && !seen[writer]) {
                seen[writer] = true;
                *NPR_PUSH(call, pending) = writer;
            }
        }
    }
    return seen[wanted];
}

static void require_source(npr_call *call, const npr_dag *graph, size_t tensor, const char *use) {
    const npr_tensor_info *info = &graph->infos[tensor];
    if (info->writer == NPR_ABSENT && !info->constant && !info->graph_input)
        npr_fail(call, NPR_BAD_INPUT, "%s \"%.200s\", which no op writes and which is no input or constant", use,
                 graph->tensors[tensor].name);
}

/* Only counts the reader, as room for it. */
static void check_read(npr_call *call, npr_dag *graph, size_t op, size_t tensor) {
    npr_tensor_info *info = &graph->infos[tensor];
    require_source(call, graph, tensor, "reads");
    if (info->writer != NPR_ABSENT && info->writer >= op)
        npr_fail(call, NPR_BAD_INPUT, "reads \"%.200s\" before op \"%.200s\" writes it: %s",
                 graph->tensors[tensor].name, npr_writer_name(graph, tensor),
                 depends_on(call, graph, info->writer, op)
                     ? "the graph has a cycle"
                     : "the ops are out of order; list each after those that it needs");
    info->readers.capacity++;
}

static void note_read(npr_call *call, npr_dag *graph, size_t op, size_t tensor) {
    npr_index_list *readers = &graph->infos[tensor].readers;
    if (!readers->items)
        readers->items = NPR_NEW_RAW(call, size_t, readers->capacity);
    if (readers->count == 0 || readers->items[readers->count - 1] != op)
        readers->items[readers->count++] = op;
}

typedef void operand_visitor(npr_call *call, npr_dag *graph, size_t op, size_t tensor);
typedef enum { INPUTS, OUTPUTS } side;

static void visit_operands(npr_call *call, npr_dag *graph, side which, operand_visitor *visit) {
    for (size_t op = 0; op < graph->op_count; op++) {
        npr_indices operands = which == INPUTS ? graph->ops[op].inputs : graph->ops[op].outputs;
        call->op = graph->ops[op].name;
        for (size_t i = 0; i < operands.count; i++)
            if (operands.items[i] != NPR_ABSENT)
                visit(call, graph, op, operands.items[i]);
    }
    call->op = NULL;
}

static void donate(npr_call *call, npr_dag *graph, const char *field, size_t tensor) {
    if (!graph->infos[tensor].graph_input)
        npr_fail(call, NPR_BAD_INPUT, "%s: \"%.200s\" is no input of the graph", field, graph->tensors[tensor].name);
    graph->infos[tensor].donated = true;
}

static void note_shares(npr_call *call, npr_dag *graph) {
    bool *taken = NPR_NEW(call, bool, graph->tensor_count);
    for (size_t i = 0; i < graph->request->share_count; i++) {
        npr_pair share = graph->request->shares[i];
        npr_tensor_info *output = &graph->infos[share.output];
        donate(call, graph, "shares", share.input);
        if (graph->infos[share.input].fed)
            npr_fail(call, NPR_BAD_INPUT, "shares: \"%.200s\" cannot keep state in the arena, since inputs are fed",
                     graph->tensors[share.input].name);
        if (!output->graph_output)
            npr_fail(call, NPR_BAD_INPUT, "shares: \"%.200s\" is no output of the graph",
                     graph->tensors[share.output].name);
        if (output->shared_input != share.input && (output->shared_input != NPR_ABSENT || taken[share.input]))
            npr_fail(call, NPR_BAD_INPUT, "shares: \"%.200s\" is named twice",
                     graph->tensors[taken[share.input] ? share.input : share.output].name);
        output->shared_input = share.input;
        taken[share.input] = true;
    }
    /* What a shared output may turn out to be a view of had best overwrite the same input. */
    for (size_t op = graph->op_count; op-- > 0;) {
        size_t source = npr_first_of(graph->ops[op].inputs);
        size_t result = npr_first_of(graph->ops[op].outputs);
        if (npr_bytes_of(graph, source) > 0 && npr_bytes_of(graph, source) == npr_bytes_of(graph, result) &&
            graph->infos[source].shared_input == NPR_ABSENT)
            graph->infos[source].shared_input = graph->infos[result].shared_input;
    }
}

void npr_check_graph(npr_call *call, npr_dag *graph) {
    const npr_compile_request *request = graph->request;
    npr_run_briefly(call, check_names, graph);
    measure_tensors(call, graph);
    for (size_t i = 0; i < request->inputs.count; i++) {
        npr_tensor_info *info = &graph->infos[request->inputs.items[i]];
        info->graph_input = true;
        info->constant = false;
        info->fed = request->feed && !graph->is_body;
        info->donated = request->donate_all || info->fed || (!graph->is_body && npr_settings_of(call)->donate_inputs);
    }
    visit_operands(call, graph, OUTPUTS, note_write);
    visit_operands(call, graph, INPUTS, check_read);
    visit_operands(call, graph, INPUTS, note_read);
    for (size_t op = 0; op < graph->op_count; op++) {
        call->op = graph->ops[op].name;
        note_demands(call, graph, &graph->ops[op]);
    }
    call->op = NULL;
    for (size_t i = 0; i < request->outputs.count; i++) {
        require_source(call, graph, request->outputs.items[i], "outputs: has");
        graph->infos[request->outputs.items[i]].graph_output = true;
    }
    for (size_t i = 0; i < request->donated.count; i++)
        donate(call, graph, "donated", request->donated.items[i]);
    if (request->share_count > 0)
        note_shares(call, graph);
}
