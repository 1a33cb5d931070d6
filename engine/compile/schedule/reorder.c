/* Describes a lowered graph to the search for an order. Its values are the stretches into which views cut the tensors
 * that are no views, so that each byte counts once, and for as long as anything reads it. */
#include "compile/place/placing.h"

#include "graph/order.h"

#include <stdlib.h>

enum { MAX_VALUES_PER_READ = 32 }; /* on average; beyond that, as with many overlapping views, nothing is cut */

/* A value starts at each cut. The last of a root is empty. */
typedef struct {
    size_t root;
    int64_t offset;
} cut;

typedef struct {
    size_t first, end; /* the values that a tensor covers */
} span;

typedef struct {
    npr_call *call;
    const npr_dag *graph;
    const npr_attempt *attempt;
    cut *cuts;
    size_t count;
    span *spans; /* by tensor */
    npr_order_value *values;
    npr_index_list *after; /* by op: those that must come first */
} description;

/* The bytes that a tensor which is no view takes from what can be reused. */
static int64_t bytes_of(const description *d, size_t root) {
    const npr_attempt *attempt = d->attempt;
    if (!npr_storage_of(attempt, root) || attempt->tensors[root].constant ||
        !npr_is_planned(&attempt->blocks.items[npr_block_of(attempt, root)]))
        return 0;
    return npr_block_bytes(d->call, npr_padded_bytes(d->call, attempt->context.goal->tensors[root].stored));
}

static int by_place(const void *first, const void *second) {
    const cut *a = first;
    const cut *b = second;
    if (a->root != b->root)
        return a->root < b->root ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static size_t value_at(const description *d, cut at) {
    return (size_t)((const cut *)bsearch(&at, d->cuts, d->count, sizeof at, by_place) - d->cuts);
}

typedef enum { BY_VIEWS, NOT_AT_ALL } cutting;

/* False if the ops would read too many values. */
static bool cut_tensors(description *d, cutting how) {
    const npr_dag *graph = d->graph;
    cut *ends = NPR_NEW_RAW(d->call, cut, 2 * graph->tensor_count);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const npr_tensor_state *state = &d->attempt->tensors[t];
        int64_t whole = bytes_of(d, state->root);
        ends[2 * t] = (cut){state->root, 0};
        ends[2 * t + 1] = (cut){state->root, npr_max(whole, 1)};
        if (how == BY_VIEWS && whole > 0 && graph->infos[t].bytes < graph->infos[state->root].bytes) {
            ends[2 * t].offset = state->shift - state->shift % npr_settings_of(d->call)->block_alignment;
            ends[2 * t + 1].offset = npr_block_bytes(d->call, state->shift + graph->infos[t].bytes);
        }
    }
    d->cuts = npr_copy(d->call, ends, 2 * graph->tensor_count * sizeof *ends);
    qsort(d->cuts, 2 * graph->tensor_count, sizeof *d->cuts, by_place);
    d->count = 0;
    for (size_t i = 0; i < 2 * graph->tensor_count; i++)
        if (i == 0 || by_place(&d->cuts[i], &d->cuts[d->count - 1]) != 0)
            d->cuts[d->count++] = d->cuts[i];
    double excess = 0;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        span s = d->spans[t] = (span){value_at(d, ends[2 * t]), value_at(d, ends[2 * t + 1])};
        excess += ((double)(s.end - s.first) - MAX_VALUES_PER_READ) * (double)(1 + graph->infos[t].readers.count);
    }
    return excess <= 0;
}

static void describe_values(description *d) {
    const npr_dag *graph = d->graph;
    d->spans = NPR_NEW_RAW(d->call, span, graph->tensor_count);
    if (!cut_tensors(d, BY_VIEWS))
        cut_tensors(d, NOT_AT_ALL);
    size_t *reads = NPR_NEW(d->call, size_t, d->count);
    for (size_t t = 0; t < graph->tensor_count; t++)
        for (size_t v = d->spans[t].first; v < d->spans[t].end; v++)
            reads[v] += graph->infos[t].readers.count;
    d->values = NPR_NEW_RAW(d->call, npr_order_value, d->count);
    for (size_t v = 0; v < d->count; v++) {
        size_t root = d->cuts[v].root;
        bool holds = v < d->spans[root].end && bytes_of(d, root) > 0;
        d->values[v] = (npr_order_value){.bytes = holds ? d->cuts[v + 1].offset - d->cuts[v].offset : 0,
                                         .writer = graph->infos[root].writer,
                                         .readers.items = NPR_NEW_RAW(d->call, size_t, reads[v])};
    }
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const npr_tensor_info *info = &graph->infos[t];
        for (npr_order_value *value = d->values + d->spans[t].first; value < d->values + d->spans[t].end; value++) {
            value->lasting |= info->graph_output || (info->graph_input && !info->donated);
            for (size_t i = 0; i < info->readers.count; i++)
                ((size_t *)value->readers.items)[value->readers.count++] = info->readers.items[i];
        }
    }
}

/* The search pairs only whole values. A result that views cut up can take a source that nothing else reads. */
static void add_reuses(const description *d, size_t index, npr_order_step *step) {
    const npr_op *op = &d->graph->ops[index];
    const npr_op_state *state = &d->attempt->ops[index];
    npr_order_reuse *reuses = NPR_NEW_RAW(d->call, npr_order_reuse, state->reuse_count);
    int64_t taken = 0;
    step->reuses = reuses;
    for (size_t i = 0; i < state->reuse_count; i++) {
        npr_pair pair = state->reuses[i];
        size_t result = op->outputs.items[pair.output];
        span from = d->spans[op->inputs.items[pair.input]];
        const npr_order_value *source = &d->values[from.first];
        if (from.end != from.first + 1 || source->bytes != bytes_of(d, result) || state->sharing[pair.input].nested)
            continue;
        if (d->spans[result].end == d->spans[result].first + 1)
            reuses[step->reuse_count++] = (npr_order_reuse){.result = d->spans[result].first, .source = from.first};
        else if (source->readers.count == 1 && !source->lasting)
            taken = source->bytes;
    }
    step->scratch -= taken;
}

static npr_order_step step_of(const description *d, size_t index) {
    const npr_attempt *attempt = d->attempt;
    npr_order_step step = {.after = {d->after[index].items, d->after[index].count}};
    add_reuses(d, index, &step);
    if (attempt->plans[index].action == NPR_ACTION_KERNEL) {
        step.scratch = npr_add(d->call, step.scratch, npr_scratch_bytes(attempt, index));
        return step;
    }
    npr_indices outputs = d->graph->ops[index].outputs;
    for (size_t i = 0; i < outputs.count; i++) /* in place, its output's bytes are live already */
        if (outputs.items[i] != NPR_ABSENT && attempt->tensors[outputs.items[i]].root == outputs.items[i])
            step.scratch -= bytes_of(d, outputs.items[i]);
    return step;
}

/* ---- What must come first ---- */

static void require_order(const description *d, size_t first, size_t second) {
    if (first != NPR_ABSENT)
        *NPR_PUSH(d->call, d->after[second]) = first;
}

/* An input is done with before the output that shares it is written. */
static void order_shares(const description *d) {
    for (size_t i = 0; i < d->graph->request->share_count; i++) {
        npr_pair share = d->graph->request->shares[i];
        size_t writer = d->graph->infos[d->attempt->tensors[share.output].root].writer;
        for (size_t v = d->spans[share.input].first; v < d->spans[share.input].end && writer != NPR_ABSENT; v++)
            for (size_t k = 0; k < d->values[v].readers.count; k++)
                if (d->values[v].readers.items[k] < writer)
                    require_order(d, d->values[v].readers.items[k], writer);
    }
}

static void order_effects(const description *d) {
    size_t latest = NPR_ABSENT;
    for (size_t op = 0; op < d->graph->op_count; op++) {
        if (d->attempt->ops[op].has_effects) {
            require_order(d, latest, op);
            latest = op;
        }
    }
}

/* Layouts may depend on the units that a tensor lives across. So an op stays within its run of ops on one unit, whose
 * last op stays the last. */
static void order_units(const description *d) {
    const uint8_t *unit_of = d->attempt->context.goal->units.of_op;
    size_t run_start = 0;
    for (size_t op = 1; unit_of && op < d->graph->op_count; op++) {
        if (unit_of[op] != unit_of[op - 1]) {
            for (size_t earlier = run_start; earlier + 1 < op; earlier++)
                require_order(d, earlier, op - 1);
            run_start = op;
        }
        if (run_start > 0)
            require_order(d, run_start - 1, op);
    }
}

static void order_operands(const description *d) {
    for (size_t op = 0; op < d->graph->op_count; op++) {
        npr_indices inputs = d->graph->ops[op].inputs;
        for (size_t i = 0; i < inputs.count; i++)
            if (inputs.items[i] != NPR_ABSENT)
                require_order(d, d->graph->infos[inputs.items[i]].writer, op);
    }
}

typedef struct {
    const npr_attempt *attempt;
    const size_t *order; /* NULL unless it saves something */
    int64_t saving;
} reordering;

static void search(npr_call *call, void *data) {
    reordering *job = data;
    const npr_dag *graph = job->attempt->context.graph;
    description d = {
        .call = call, .graph = graph, .attempt = job->attempt, .after = NPR_NEW(call, npr_index_list, graph->op_count)};
    describe_values(&d);
    order_shares(&d);
    order_effects(&d);
    order_units(&d);
    order_operands(&d);
    npr_order_step *steps = NPR_NEW_RAW(call, npr_order_step, graph->op_count);
    for (size_t op = 0; op < graph->op_count; op++)
        steps[op] = step_of(&d, op);
    npr_order_problem problem = {.values = d.values,
                                 .value_count = d.count,
                                 .steps = steps,
                                 .step_count = graph->op_count,
                                 .work = job->attempt->context.goal->order_work};
    npr_order_result found = npr_search_order(call, &problem);
    job->saving = found.given_peak - found.peak;
    if (job->saving > 0)
        job->order = npr_keep(call, found.order, graph->op_count * sizeof *found.order);
}

static bool reads_from(const npr_dag *graph, size_t op, size_t writer) {
    npr_indices inputs = graph->ops[op].inputs;
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i] != NPR_ABSENT && graph->infos[inputs.items[i]].writer == writer)
            return true;
    return false;
}

/* In many networks each op reads the one before it, and then there is nothing to search. */
static bool has_other_orders(const npr_dag *graph) {
    for (size_t op = 1; op < graph->op_count; op++)
        if (!reads_from(graph, op, op - 1))
            return true;
    return false;
}

const npr_schedule *npr_find_order(const npr_attempt *attempt, int64_t *saving) {
    const npr_context *context = &attempt->context;
    reordering job = {.attempt = attempt};
    if (context->goal->order_work > 0 && has_other_orders(context->graph))
        npr_run_briefly(context->call, search, &job);
    *saving = job.saving;
    return job.order ? npr_make_schedule(context->call, context->graph, context->goal, job.order) : NULL;
}
