/* Refuses a plan that does not fit: it names the space to blame, what fills it, and what might help. */
#include "compile/place/placing.h"

#include "core/sort.h"
#include "memory/planner/plan.h"

enum { MAX_NAMED = 8 };

static bool has_no_other_space(const npr_planned_block *block, size_t space) {
    return block->spaces == UINT64_C(1) << space;
}

/* A space that is too small even for what can go nowhere else, if there is one. Others may only have had its overflow.
 */
static size_t space_to_blame(const npr_graph_plan *plan) {
    const npr_attempt *attempt = plan->context.attempt;
    size_t blamed = NPR_ABSENT;
    for (size_t s = 0; s < plan->result.space_count; s++) {
        int64_t capacity = npr_value_or(plan->result.spaces[s].capacity, INT64_MAX);
        if (plan->result.spaces[s].size <= capacity)
            continue;
        if (npr_most_live(attempt, npr_select_blocks(attempt, has_no_other_space, s)).bytes > capacity)
            return s;
        if (blamed == NPR_ABSENT)
            blamed = s;
    }
    return blamed;
}

/* NULL where the caller provides an input then. */
static const char *op_at(const npr_graph_plan *plan, int64_t time) {
    const npr_schedule *schedule = plan->context.attempt->choices.schedule;
    size_t op = schedule->calls ? schedule->calls[time].op : schedule->order[time];
    return op == NPR_ABSENT ? NULL : plan->context.graph->ops[op].name;
}

static void name_largest_tensors(const npr_graph_plan *plan, size_t space, npr_text *text) {
    npr_call *call = plan->context.call;
    const npr_dag *graph = plan->context.graph;
    npr_tensor_parts live = npr_live_when_fullest(plan, space);
    if (live.count == 0 || graph->op_count == 0)
        return;
    int64_t *bytes = NPR_NEW(call, int64_t, graph->tensor_count);
    for (size_t i = 0; i < live.count; i++) {
        const npr_placement *p = &plan->result.tensors[live.items[i].tensor];
        bytes[live.items[i].tensor] += p->rows ? live.items[i].bytes : p->stored;
    }
    NPR_LIST(npr_keyed) largest = {0};
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (bytes[t] > 0)
            *NPR_PUSH(call, largest) = (npr_keyed){-bytes[t], t};
    npr_sort(call, largest.items, largest.count);
    const char *op = op_at(plan, plan->result.spaces[space].fullest_op);
    npr_text_format(call, text, "\nIt is fullest %s, with",
                    op ? npr_format(call, "at op \"%.200s\"", op) : "while an input is fed");
    for (size_t i = 0; i < largest.count && i < MAX_NAMED; i++) {
        size_t t = largest.items[i].index;
        npr_text_format(call, text, "%s %s\"%.200s\" (%" PRId64 " bytes)", i ? "," : "",
                        bytes[t] < plan->result.tensors[t].stored ? "rows of " : "", graph->tensors[t].name, bytes[t]);
    }
    if (largest.count > MAX_NAMED)
        npr_text_format(call, text, " and %zu more", largest.count - MAX_NAMED);
}

/* Where its blocks may have other spaces too, those are as much to blame. */
static void name_full_alternatives(const npr_graph_plan *plan, size_t space, npr_text *text) {
    const npr_attempt *attempt = plan->context.attempt;
    uint64_t others = 0;
    for (size_t b = 0; b < attempt->blocks.count; b++)
        if (attempt->blocks.items[b].at.space == space)
            others |= attempt->blocks.items[b].spaces;
    for (size_t s = 0; s < plan->result.space_count; s++) {
        const npr_space *other = &plan->result.spaces[s];
        if (s != space && (others >> s & 1) && other->capacity.given)
            npr_text_format(plan->context.call, text,
                            "\nSome of that could be in the space %s, which has no room: it uses %" PRId64
                            " of the %" PRId64 " bytes declared at %s:%" PRId64,
                            other->name, other->size, other->capacity.value, other->declared.file,
                            other->declared.line);
    }
}

typedef struct {
    npr_plan_outcome outcome;
    int64_t capacity;
} shortfall;

static void require_fit(npr_call *call, void *data) {
    const shortfall *s = data;
    npr_require_fit(call, &s->outcome, s->capacity);
}

void npr_refuse_overfull(const npr_graph_plan *plan, const int64_t *least) {
    npr_call *call = plan->context.call;
    size_t index = space_to_blame(plan);
    const npr_space *space = &plan->result.spaces[index];
    npr_text details = {0};
    if (plan->context.attempt->choices.schedule->stripes)
        npr_text_format(call, &details,
                        "\nThe smallest arena that was found has %" PRId64 " bytes, with ops running in stripes",
                        plan->result.io_end);
    name_largest_tensors(plan, index, &details);
    if (index == 0 && plan->result.feeding_saves > 0)
        npr_text_format(call, &details, "\nWith its inputs fed, it would need about %" PRId64 " bytes less",
                        plan->result.feeding_saves);
    if (index > 0 || plan->context.goal->arena_has_own_capacity)
        npr_text_format(call, &details, "\nIts capacity is declared at %s:%" PRId64, space->declared.file,
                        space->declared.line);
    name_full_alternatives(plan, index, &details);
    const char *what = "the arena does not fit the capacity";
    if (index > 0)
        what = npr_format(call, "the space %s does not fit its capacity", space->name);
    else if (space->capacity.value == npr_settings_of(call)->device_memory)
        what = "the arena does not fit the target's device_memory";
    shortfall missing = {.outcome.result = {.peak = space->size, .cancelled = plan->result.cancelled},
                         .outcome.least_peak = least[index],
                         .capacity = space->capacity.value};
    npr_status status = npr_try(call, require_fit, &missing);
    npr_fail(call, status,
             "%s: %s. That assumes the ops in %s, with the rules' padding, and the mixes of sharing and copying%s "
             "that were tried.%s",
             what, call->message, plan->context.graph->request->reorder ? "the best order found" : "the graph's order",
             plan->result.calls ? ", and the groups in stripes," : "", npr_text_string(call, &details));
}
