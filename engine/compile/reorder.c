/* Describes a lowered graph to the search for an order. A tensor is a value, unless it is a view of all of another. */
#include "compile/compilation.h"

#include "args/args.h"
#include "graph/order.h"

typedef NPR_LIST(size_t) index_list;

/* The bytes that the tensor takes from what can be reused. */
static int64_t bytes_of(npr_compilation *c, size_t tensor) {
    npr_storage *storage = npr_storage_of(c, tensor);
    if (!storage || c->tensors[tensor].value != tensor || c->tensors[tensor].constant != NPR_ABSENT)
        return 0;
    size_t block = npr_outermost(c, storage)->block;
    bool lined_up = c->space_of[block] == 0 && c->allocations.items[block].region > NPR_REGION_FIXED;
    return lined_up ? 0
                    : npr_align(c->call, npr_padded_bytes(c->call, c->infos[tensor].stored),
                                npr_settings_of(c->call)->block_alignment);
}

static npr_order_value *values_of(npr_compilation *c) {
    size_t count = c->request->tensor_count;
    npr_order_value *values = NPR_NEW(c->call, npr_order_value, count);
    for (size_t t = 0; t < count; t++)
        values[c->tensors[t].value].readers.count += c->infos[t].consumers.count;
    for (size_t t = 0; t < count; t++)
        values[t] = (npr_order_value){bytes_of(c, t), c->infos[t].producer,
                                      .readers = {NPR_NEW_RAW(c->call, size_t, values[t].readers.count), 0}};
    for (size_t t = 0; t < count; t++) {
        const npr_tensor_info *info = &c->infos[t];
        npr_order_value *value = &values[c->tensors[t].value];
        value->lasting |= info->graph_output || (info->graph_input && !info->donated);
        for (size_t i = 0; i < info->consumers.count; i++)
            ((size_t *)value->readers.items)[value->readers.count++] = info->consumers.items[i];
    }
    return values;
}

static npr_order_step step_of(npr_compilation *c, size_t index, const npr_order_value *values, index_list *after) {
    const npr_op *op = &c->request->ops[index];
    const npr_op_state *state = &c->ops[index];
    for (size_t i = 0; i < op->inputs.count; i++)
        if (op->inputs.items[i] != NPR_ABSENT && c->infos[op->inputs.items[i]].producer != NPR_ABSENT)
            *NPR_PUSH(c->call, *after) = c->infos[op->inputs.items[i]].producer;
    npr_order_reuse *reuses = NPR_NEW_RAW(c->call, npr_order_reuse, state->reuse_count);
    npr_order_step step = {{after->items, after->count}, .reuses = reuses};
    for (size_t i = 0; i < state->reuse_count; i++) {
        size_t source = op->inputs.items[state->reuses[i].input];
        npr_order_reuse reuse = {op->outputs.items[state->reuses[i].output], c->tensors[source].value};
        if (values[reuse.result].bytes == values[reuse.source].bytes && !state->sharing[state->reuses[i].input].nested)
            reuses[step.reuse_count++] = reuse;
    }
    bool is_kernel = c->plans[index].action == NPR_ACTION_KERNEL;
    for (size_t b = state->first_block;
         is_kernel && b < c->allocations.count && c->allocations.items[b].workspace_of == index; b++)
        step.scratch = npr_add(c->call, step.scratch, c->allocations.items[b].size);
    for (size_t i = 0; !is_kernel && i < op->outputs.count; i++) /* its outputs are bytes that are live already */
        step.scratch -= op->outputs.items[i] == NPR_ABSENT ? 0 : values[op->outputs.items[i]].bytes;
    return step;
}

const size_t *npr_find_order(npr_compilation *c, int64_t work, int64_t *saving) {
    const npr_compile_request *request = c->request;
    if (work == 0 || request->op_count < 3)
        return NULL;
    const npr_order_value *values = values_of(c);
    index_list *after = NPR_NEW(c->call, index_list, request->op_count);
    for (size_t i = 0; i < request->share_count; i++) { /* an input is done with before its heir is written */
        size_t writer = values[c->tensors[request->shares[i].output].value].writer;
        npr_indices readers = values[request->shares[i].input].readers;
        for (size_t k = 0; k < readers.count; k++)
            if (writer != NPR_ABSENT && readers.items[k] < writer)
                *NPR_PUSH(c->call, after[writer]) = readers.items[k];
    }
    npr_order_step *steps = NPR_NEW_RAW(c->call, npr_order_step, request->op_count);
    for (size_t op = 0, latest_effect = NPR_ABSENT; op < request->op_count; op++) {
        if (c->ops[op].has_effects && latest_effect != NPR_ABSENT)
            *NPR_PUSH(c->call, after[op]) = latest_effect;
        latest_effect = c->ops[op].has_effects ? op : latest_effect;
        steps[op] = step_of(c, op, values, &after[op]);
    }
    npr_order_result found =
        npr_search_order(c->call, &(npr_order_problem){values, request->tensor_count, steps, request->op_count, work});
    *saving = found.given_peak - found.peak;
    return *saving > 0 ? found.order : NULL;
}
