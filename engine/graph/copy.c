/* Copies a request, so that the engine can edit it and results can refer to it. */
#include "core/checked.h"
#include "core/text.h"
#include "graph/dag.h"
#include "graph/query.h"

#include <string.h>

static const char *copy_required_text(npr_call *call, const char *text, const char *field) {
    if (!text)
        npr_fail(call, NPR_BAD_INPUT, "%s: is missing", field);
    return npr_copy_text(call, text);
}

static void *copy_items(npr_call *call, const void *items, size_t count, size_t item_size, const char *field) {
    npr_require_present(call, items, count, field);
    return items ? memcpy(npr_take(call, count, item_size), items, count * item_size) : NULL;
}

#define COPY(owner, items, count)                                                                                      \
    copy_items(call, (const void *)(owner)->items, (owner)->count, sizeof *(owner)->items, #items)

static npr_indices copy_indices(npr_call *call, npr_indices indices, size_t end, bool may_be_absent,
                                const char *field) {
    npr_check_indices(call, indices, end, may_be_absent, field);
    return (npr_indices){COPY(&indices, items, count), indices.count};
}

static void own_tensor(npr_call *call, npr_tensor *tensor) {
    tensor->dtype = copy_required_text(call, tensor->dtype, "dtype");
    tensor->shape = COPY(tensor, shape, rank);
    tensor->data.data = copy_items(call, tensor->data.data, tensor->data.size, 1, "data");
    tensor->scales = COPY(tensor, scales, scale_count);
    tensor->zero_points =
        tensor->zero_points ? COPY(tensor, zero_points, scale_count) : NPR_NEW(call, int64_t, tensor->scale_count);
    tensor->origin = npr_copy_text(call, tensor->origin);
}

static void own_attribute(npr_call *call, npr_attribute *attribute) {
    attribute->name = copy_required_text(call, attribute->name, "an attribute's name");
    if (attribute->type > NPR_ATTRIBUTE_REALS)
        npr_fail(call, NPR_BAD_INPUT, "the attribute \"%.200s\" has an unknown type", attribute->name);
    npr_require_present(call, attribute->word, attribute->type == NPR_ATTRIBUTE_WORD, "an attribute's word");
    attribute->word = npr_copy_text(call, attribute->word);
    attribute->integers = COPY(attribute, integers, integer_count);
    attribute->reals = COPY(attribute, reals, real_count);
}

static void check_demands(npr_call *call, const npr_op *op) {
    npr_require_nonnegative(call, npr_value_or(op->tiling_size, 0), "tiling_size");
    for (size_t i = 0; i < op->workspace_count; i++)
        npr_require_nonnegative(call, op->workspaces[i], "workspaces");
    for (size_t i = 0; i < op->may_overwrite_count; i++)
        if (op->may_overwrite[i].output >= op->outputs.count || op->may_overwrite[i].input >= op->inputs.count)
            npr_fail(call, NPR_BAD_INPUT, "may_overwrite[%zu]: is [output, input], but the op has %zu and %zu", i,
                     op->outputs.count, op->inputs.count);
}

static void own_op(npr_call *call, npr_op *op, size_t tensor_count) {
    op->type = copy_required_text(call, op->type, "type");
    op->domain = npr_copy_text(call, op->domain);
    op->format = npr_copy_text(call, op->format);
    op->origin = npr_copy_text(call, op->origin);
    op->inputs = copy_indices(call, op->inputs, tensor_count, true, "inputs");
    op->outputs = copy_indices(call, op->outputs, tensor_count, true, "outputs");
    op->atomic_outputs = copy_indices(call, op->atomic_outputs, op->outputs.count, false, "atomic_outputs");
    op->may_overwrite = COPY(op, may_overwrite, may_overwrite_count);
    op->workspaces = COPY(op, workspaces, workspace_count);
    check_demands(call, op);

    npr_attribute *attributes = COPY(op, attributes, attribute_count);
    for (size_t i = 0; i < op->attribute_count; i++)
        own_attribute(call, &attributes[i]);
    op->attributes = attributes;
    npr_body *bodies = COPY(op, bodies, body_count);
    for (size_t i = 0; i < op->body_count; i++)
        bodies[i].name = copy_required_text(call, bodies[i].name, "a body's name");
    op->bodies = bodies;
    const char **from = (const char **)COPY(op, from, from_count);
    for (size_t i = 0; i < op->from_count; i++)
        from[i] = copy_required_text(call, from[i], "a name in `from`");
    op->from = from;
    op->rewrites = NULL;
    op->rewrite_count = 0;
}

static const char *copy_name(npr_call *call, const char *name, const char *list, size_t position) {
    if (!name)
        npr_fail(call, NPR_BAD_INPUT, "%s[%zu].name: is missing", list, position);
    return npr_copy_text(call, name);
}

static void own_options(npr_call *call, npr_compile_request *request) {
    npr_require_nonnegative(call, npr_value_or(request->capacity, 0), "capacity");
    if (!(request->time_limit >= 0))
        npr_fail(call, NPR_BAD_INPUT, "time_limit: must not be negative");
    request->name = npr_copy_text(call, request->name);
    request->inputs = copy_indices(call, request->inputs, request->tensor_count, false, "inputs");
    request->outputs = copy_indices(call, request->outputs, request->tensor_count, false, "outputs");
    request->donated = copy_indices(call, request->donated, request->tensor_count, false, "donated");
    request->shares = COPY(request, shares, share_count);
    for (size_t i = 0; i < request->share_count; i++) {
        size_t both[] = {request->shares[i].output, request->shares[i].input};
        npr_check_indices(call, (npr_indices){both, 2}, request->tensor_count, false, "shares");
    }
}

npr_dag *npr_copy_graph(npr_call *call, const npr_compile_request *request, bool is_body) {
    npr_compile_request *own = NPR_NEW(call, npr_compile_request, 1);
    npr_read_versioned(call, own, sizeof *own, request);
    own->struct_size = sizeof *own;
    npr_limit(call, own->tensor_count, NPR_MAX_OPS_OR_TENSORS, "tensors");
    npr_limit(call, own->op_count, NPR_MAX_OPS_OR_TENSORS, "ops");
    npr_dag graph = {.tensors = COPY(own, tensors, tensor_count),
                     .tensor_count = own->tensor_count,
                     .ops = COPY(own, ops, op_count),
                     .op_count = own->op_count,
                     .request = own,
                     .is_body = is_body};
    own->tensors = graph.tensors;
    own->ops = graph.ops;
    for (size_t t = 0; t < graph.tensor_count; t++) {
        call->subject = graph.tensors[t].name = copy_name(call, graph.tensors[t].name, "tensors", t);
        own_tensor(call, &graph.tensors[t]);
        call->subject = NULL;
    }
    own_options(call, own);
    for (size_t op = 0; op < graph.op_count; op++) {
        call->op = graph.ops[op].name = copy_name(call, graph.ops[op].name, "ops", op);
        own_op(call, &graph.ops[op], graph.tensor_count);
        call->op = NULL;
    }
    npr_check_graph(call, &graph);
    return npr_copy(call, &graph, sizeof graph);
}
