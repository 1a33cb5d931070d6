/* The decisions that the page shows. An event costs far more than the decision did, so few ops are traced. */
#include "report/page.h"

#include "core/names.h"

enum { TRACE_BUDGET = 400, TRACE_COST = 8 }; /* for all ops; for one, besides 1 for each input, move and event */

typedef struct {
    npr_call *call;
    npr_arena *home; /* of `data`; events come while the call uses another */
    npr_text *data;
    const char *event;
    size_t spent;
} tracing;

static void add_event(npr_call *call, void *data) {
    const tracing *t = data;
    npr_text_add_string(call, npr_page_row(call, t->data), t->event);
}

static void hear_event(void *user, const npr_trace_event *event) {
    tracing *t = user;
    t->event = event->json;
    t->spent++;
    npr_run_in(t->call, t->home, add_event, t);
}

/* To trace the choice of a kernel's variant takes a good part of the time that it took to write the kernel. */
static bool is_worth_tracing(const npr_op *op, const npr_op_plan *d) {
    return !d->variant.name && (d->family.name || d->veto || d->workspace_count > op->workspace_count);
}

/* Ops with equal choices show the same rules. It has no padding. */
typedef struct {
    npr_rule action, family, lowering, tiling, first_tile;
    uint64_t workspaces, overruled; /* the latter is the op, since the reason is its own */
} choices;

static choices choices_for(const npr_compile_result *result, size_t op) {
    const npr_op_plan *d = &result->ops[op];
    choices made = {d->rule, d->family, d->lowering, .workspaces = d->workspace_count,
                    .overruled = d->veto ? op : NPR_ABSENT};
    if (d->concat)
        made.tiling = d->concat->rule;
    if (d->concat && d->concat->tile_run_count > 0)
        made.first_tile = result->kernels[d->concat->tiles[0].kernel].result->rule;
    return made;
}

void npr_add_traces(npr_call *call, npr_text *data, npr_graph_plan *plan, npr_indices ops) {
    const npr_compile_result *result = npr_result_of(plan);
    tracing t = {.call = call, .home = call->arena, .data = data};
    npr_names seen = {0};
    NPR_LIST(size_t) traced = {0}; /* in step with `seen` */
    for (const size_t *op = ops.items; op && op < ops.items + ops.count; op++) {
        if (!is_worth_tracing(&result->graph->ops[*op], &result->ops[*op]))
            continue;
        choices made = choices_for(result, *op);
        npr_bytes key = {&made, sizeof made};
        size_t like = npr_names_find(&seen, key);
        size_t cost = TRACE_COST + result->graph->ops[*op].inputs.count + result->ops[*op].move_count;
        if (like < traced.count) {
            npr_add_json(call, npr_page_row(call, data), "[%zu,%zu]", *op, traced.items[like]);
        } else if (t.spent + cost <= TRACE_BUDGET) {
            npr_names_add_copy(call, call->arena, &seen, key);
            *NPR_PUSH(call, traced) = *op;
            npr_add_json(call, npr_page_row(call, data), "[%zu,%zu", *op, *op);
            t.spent += cost;
            npr_retrace_op(plan, *op, (npr_listener){.user = &t, .trace = hear_event});
            npr_add_json(call, data, "]");
        }
    }
}
