/* Describes a lowered graph to the search for an order. Its values are the stretches into which views cut the tensors
 * that are no views, so that each byte counts once, and for as long as anything reads it. */
#include "compile/compilation.h"

#include "codegen/args.h"
#include "graph/order.h"

#include <stdlib.h>

enum { MAX_VALUES_PER_READ = 32 }; /* on average; beyond that, as with many overlapping views, nothing is cut */

typedef NPR_LIST(size_t) index_list;

/* A value starts at each cut. The last of a root is empty. */
typedef struct {
    size_t root;
    int64_t offset;
} cut;

typedef struct {
    size_t first, end; /* the values that a tensor covers */
} span;

typedef struct {
    npr_compilation *c;
    cut *cuts;
    size_t count;
    span *spans; /* by tensor */
    npr_order_value *values;
} description;

static int64_t block_bytes(const npr_compilation *c, int64_t bytes) {
    return npr_align(c->call, bytes, npr_settings_of(c->call)->block_alignment);
}

/* The bytes that a tensor which is no view takes from what can be reused. */
static int64_t bytes_of(const npr_compilation *c, size_t root) {
    npr_storage *storage = npr_storage_of(c, root);
    if (!storage || c->tensors[root].constant)
        return 0;
    size_t block = npr_outermost(c, storage)->block;
    bool lined_up = c->space_of[block] == 0 && c->allocations.items[block].region > NPR_REGION_FIXED;
    return lined_up ? 0 : block_bytes(c, npr_padded_bytes(c->call, c->infos[root].stored));
}

static int by_place(const void *first, const void *second) {
    const cut *a = first;
    const cut *b = second;
    return a->root != b->root ? (a->root > b->root) - (a->root < b->root)
                              : (a->offset > b->offset) - (a->offset < b->offset);
}

static size_t value_at(const description *d, cut at) {
    return (size_t)((const cut *)bsearch(&at, d->cuts, d->count, sizeof at, by_place) - d->cuts);
}

/* False if the ops would read too many values. */
static bool cut_tensors(description *d, bool by_parts) {
    const npr_compilation *c = d->c;
    size_t tensors = c->request->tensor_count;
    cut *ends = NPR_NEW_RAW(c->call, cut, 2 * tensors);
    for (size_t t = 0; t < tensors; t++) {
        const npr_tensor_state *state = &c->tensors[t];
        int64_t whole = bytes_of(c, state->root);
        bool is_part = by_parts && whole > 0 && c->infos[t].bytes < c->infos[state->root].bytes;
        int64_t low = state->shift - state->shift % npr_settings_of(c->call)->block_alignment;
        ends[2 * t] = (cut){state->root, is_part ? low : 0};
        ends[2 * t + 1] =
            (cut){state->root, is_part ? block_bytes(c, state->shift + c->infos[t].bytes) : npr_max(whole, 1)};
    }
    d->cuts = npr_copy(c->call, ends, 2 * tensors * sizeof *ends);
    qsort(d->cuts, 2 * tensors, sizeof *d->cuts, by_place);
    d->count = 0;
    for (size_t i = 0; i < 2 * tensors; i++)
        if (i == 0 || by_place(&d->cuts[i], &d->cuts[d->count - 1]) != 0)
            d->cuts[d->count++] = d->cuts[i];
    double excess = 0;
    for (size_t t = 0; t < tensors; t++) {
        span s = d->spans[t] = (span){value_at(d, ends[2 * t]), value_at(d, ends[2 * t + 1])};
        excess += ((double)(s.end - s.first) - MAX_VALUES_PER_READ) * (double)(1 + c->infos[t].consumers.count);
    }
    return excess <= 0;
}

static void describe_values(description *d) {
    const npr_compilation *c = d->c;
    d->spans = NPR_NEW_RAW(c->call, span, c->request->tensor_count);
    if (!cut_tensors(d, true))
        cut_tensors(d, false);
    d->values = NPR_NEW(c->call, npr_order_value, d->count);
    for (size_t t = 0; t < c->request->tensor_count; t++)
        for (size_t v = d->spans[t].first; v < d->spans[t].end; v++)
            d->values[v].readers.count += c->infos[t].consumers.count;
    for (size_t v = 0; v < d->count; v++) {
        size_t root = d->cuts[v].root;
        bool holds = v < d->spans[root].end && bytes_of(c, root) > 0;
        d->values[v] = (npr_order_value){holds ? d->cuts[v + 1].offset - d->cuts[v].offset : 0, c->infos[root].producer,
                                         .readers = {NPR_NEW_RAW(c->call, size_t, d->values[v].readers.count), 0}};
    }
    for (size_t t = 0; t < c->request->tensor_count; t++) {
        const npr_tensor_info *info = &c->infos[t];
        for (npr_order_value *value = d->values + d->spans[t].first; value < d->values + d->spans[t].end; value++) {
            value->lasting |= info->graph_output || (info->graph_input && !info->donated);
            for (size_t i = 0; i < info->consumers.count; i++)
                ((size_t *)value->readers.items)[value->readers.count++] = info->consumers.items[i];
        }
    }
}

/* The search pairs only whole values. A result that views cut up can take a source that nothing else reads. */
static void add_reuses(const description *d, size_t index, npr_order_step *step) {
    const npr_compilation *c = d->c;
    const npr_op *op = &c->request->ops[index];
    const npr_op_state *state = &c->ops[index];
    npr_order_reuse *reuses = NPR_NEW_RAW(c->call, npr_order_reuse, state->reuse_count);
    int64_t taken = 0;
    step->reuses = reuses;
    for (const npr_pair *pair = state->reuses; pair < state->reuses + state->reuse_count; pair++) {
        size_t result = op->outputs.items[pair->output];
        span from = d->spans[op->inputs.items[pair->input]];
        const npr_order_value *source = &d->values[from.first];
        if (from.end != from.first + 1 || source->bytes != bytes_of(c, result) || state->sharing[pair->input].nested)
            continue;
        if (d->spans[result].end == d->spans[result].first + 1)
            reuses[step->reuse_count++] = (npr_order_reuse){d->spans[result].first, from.first};
        else if (source->readers.count == 1 && !source->lasting)
            taken = source->bytes;
    }
    step->scratch -= taken;
}

static npr_order_step step_of(const description *d, size_t index, index_list *after) {
    const npr_compilation *c = d->c;
    const npr_op *op = &c->request->ops[index];
    for (size_t i = 0; i < op->inputs.count; i++)
        if (op->inputs.items[i] != NPR_ABSENT && c->infos[op->inputs.items[i]].producer != NPR_ABSENT)
            *NPR_PUSH(c->call, *after) = c->infos[op->inputs.items[i]].producer;
    npr_order_step step = {.after = {after->items, after->count}};
    add_reuses(d, index, &step);
    bool is_kernel = c->plans[index].action == NPR_ACTION_KERNEL;
    for (size_t b = c->ops[index].first_block;
         is_kernel && b < c->allocations.count && c->allocations.items[b].workspace_of == index; b++)
        step.scratch = npr_add(c->call, step.scratch, c->allocations.items[b].size);
    for (size_t i = 0; !is_kernel && i < op->outputs.count; i++) { /* in place, its output's bytes are live already */
        size_t output = op->outputs.items[i];
        step.scratch -= output != NPR_ABSENT && c->tensors[output].root == output ? bytes_of(c, output) : 0;
    }
    return step;
}

/* An input is done with before its heir is written. */
static void order_share(const description *d, npr_pair share, index_list *after) {
    size_t writer = d->c->infos[d->c->tensors[share.output].root].producer;
    for (size_t v = d->spans[share.input].first; v < d->spans[share.input].end && writer != NPR_ABSENT; v++)
        for (size_t k = 0; k < d->values[v].readers.count; k++)
            if (d->values[v].readers.items[k] < writer)
                *NPR_PUSH(d->c->call, after[writer]) = d->values[v].readers.items[k];
}

const size_t *npr_find_order(npr_compilation *c, int64_t work, int64_t *saving) {
    const npr_compile_request *request = c->request;
    if (work == 0 || request->op_count < 2)
        return NULL;
    description d = {.c = c};
    describe_values(&d);
    index_list *after = NPR_NEW(c->call, index_list, request->op_count);
    for (size_t i = 0; i < request->share_count; i++)
        order_share(&d, request->shares[i], after);
    npr_order_step *steps = NPR_NEW_RAW(c->call, npr_order_step, request->op_count);
    for (size_t op = 0, latest_effect = NPR_ABSENT; op < request->op_count; op++) {
        if (c->ops[op].has_effects && latest_effect != NPR_ABSENT)
            *NPR_PUSH(c->call, after[op]) = latest_effect;
        latest_effect = c->ops[op].has_effects ? op : latest_effect;
        steps[op] = step_of(&d, op, &after[op]);
    }
    npr_order_result found =
        npr_search_order(c->call, &(npr_order_problem){d.values, d.count, steps, request->op_count, work});
    *saving = found.given_peak - found.peak;
    return *saving > 0 ? found.order : NULL;
}
