/* Says what fills each space, and why one does not fit. */
#include "compile/place/placing.h"

#include "core/sort.h"
#include "memory/planner/plan.h"

enum { MAX_NAMED = 8 };

typedef NPR_LIST(npr_keyed) keyed_tensors;

static bool is_counted(const npr_attempt *attempt, size_t block, size_t space, int64_t first, int64_t last,
                       int64_t time) {
    if (block == NPR_ABSENT || time < first || time > last)
        return false;
    return attempt->blocks.items[block].at.space == space && npr_is_planned(&attempt->blocks.items[block]);
}

/* The tensors that are live when the space is fullest, by address. */
static keyed_tensors live_tensors(const npr_graph_plan *plan, size_t space) {
    int64_t time = plan->result.spaces[space].fullest_op;
    keyed_tensors live = {0};
    for (size_t t = 0; t < plan->context.graph->tensor_count; t++) {
        const npr_placement *p = &plan->result.tensors[t];
        if (is_counted(plan->context.attempt, p->allocation, space, p->first_op, p->last_op, time))
            *NPR_PUSH(plan->context.call, live) = (npr_keyed){p->offset, t};
    }
    npr_sort(plan->context.call, live.items, live.count);
    return live;
}

typedef enum { CONSTANTS, GRAPH_IO, ALL } kinds; /* each with those before it */

static kinds kind_of(const npr_tensor_info *info) {
    if (info->constant)
        return CONSTANTS;
    return info->graph_input || info->graph_output ? GRAPH_IO : ALL;
}

/* The bytes that these tensors hold, counting shared ones once. */
static int64_t bytes_held(const npr_graph_plan *plan, keyed_tensors live, kinds wanted) {
    int64_t bytes = 0;
    int64_t reach = 0;
    for (size_t i = 0; i < live.count; i++) {
        const npr_placement *p = &plan->result.tensors[live.items[i].index];
        if (kind_of(&plan->context.graph->infos[live.items[i].index]) > wanted)
            continue;
        int64_t end = p->offset + npr_min(p->size, p->stored);
        bytes += npr_max(end - npr_max(reach, p->offset), 0);
        reach = npr_max(reach, end);
    }
    return bytes;
}

static int64_t workspace_bytes(const npr_attempt *attempt, size_t space, int64_t time) {
    int64_t bytes = 0;
    for (size_t b = 0; b < attempt->blocks.count; b++) {
        const npr_planned_block *block = &attempt->blocks.items[b];
        if (block->at.workspace_of != NPR_ABSENT &&
            is_counted(attempt, b, space, block->at.first_op, block->at.last_op, time))
            bytes += block->traffic; /* which is its size without padding */
    }
    return bytes;
}

static void explain_size(npr_graph_plan *plan, size_t index) {
    const npr_attempt *attempt = plan->context.attempt;
    npr_space *space = &attempt->packing.spaces[index];
    npr_peak peak = npr_fullest(attempt, index);
    space->fullest_op = peak.time;
    keyed_tensors live = live_tensors(plan, index);
    int64_t constants = bytes_held(plan, live, CONSTANTS);
    int64_t given = bytes_held(plan, live, GRAPH_IO);
    int64_t tensors = bytes_held(plan, live, ALL);
    int64_t workspaces = workspace_bytes(attempt, index, peak.time);

    npr_packing one_region = {.reuse_end = space->size, .atomic_end = space->size, .io_end = space->size};
    const npr_packing *regions = index == 0 ? &attempt->packing : &one_region;
    int64_t above = regions->reuse_end - peak.bytes;
    int64_t parts = npr_min(regions->parts_cost, above);
    int64_t fixed = npr_min(regions->fixed_cost, above - parts);
    npr_cause causes[] = {{"live", tensors - given},
                          {"workspaces", workspaces},
                          {"constants", constants},
                          {"padding", peak.bytes - tensors - workspaces},
                          {"inputs_outputs", given - constants + regions->io_end - regions->atomic_end},
                          {"atomic", regions->atomic_end - regions->reuse_end},
                          {"fixed_addresses", fixed},
                          {"parts", parts},
                          {"gaps", above - parts - fixed}};
    space->causes = npr_copy(plan->context.call, causes, sizeof causes);
    space->cause_count = NPR_COUNT(causes);
    if (index == 0)
        plan->result.lower_bound = peak.bytes;
}

void npr_explain_sizes(npr_graph_plan *plan) {
    for (size_t s = 0; s < plan->result.space_count; s++)
        explain_size(plan, s);
}

/* ---- A plan that does not fit ---- */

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

static void name_largest_tensors(const npr_graph_plan *plan, size_t space, npr_text *text) {
    npr_call *call = plan->context.call;
    const npr_dag *graph = plan->context.graph;
    keyed_tensors live = live_tensors(plan, space);
    if (live.count == 0 || graph->op_count == 0)
        return;
    for (size_t i = 0; i < live.count; i++)
        live.items[i].key = -plan->result.tensors[live.items[i].index].stored;
    npr_sort(call, live.items, live.count);
    size_t op = plan->context.attempt->choices.schedule->order[plan->result.spaces[space].fullest_op];
    npr_text_format(call, text, "\nIt is fullest at op \"%.200s\", with", graph->ops[op].name);
    for (size_t i = 0; i < live.count && i < MAX_NAMED; i++)
        npr_text_format(call, text, "%s \"%.200s\" (%" PRId64 " bytes)", i ? "," : "",
                        graph->tensors[live.items[i].index].name, -live.items[i].key);
    if (live.count > MAX_NAMED)
        npr_text_format(call, text, " and %zu more", live.count - MAX_NAMED);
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
    name_largest_tensors(plan, index, &details);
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
             "%s: %s. That assumes the ops in %s, with the rules' padding, and the mixes of sharing and copying that "
             "were tried.%s",
             what, call->message, plan->context.graph->request->reorder ? "the best order found" : "the graph's order",
             npr_text_string(call, &details));
}
