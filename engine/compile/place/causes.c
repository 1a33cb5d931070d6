/* Says what fills each space. */
#include "compile/place/placing.h"

#include "core/sort.h"

static bool is_live(int64_t time, int64_t first, int64_t last) {
    return first <= time && time <= last;
}

static void add_live_rows(npr_call *call, npr_tensor_parts *live, size_t tensor, const npr_rows *rows, int64_t time) {
    for (int64_t row = 0; row < rows->count; row++)
        if (is_live(time, rows->lifetimes[row].lower, rows->lifetimes[row].upper - 1))
            for (int64_t plane = 0; plane < rows->planes; plane++)
                *NPR_PUSH(call, *live) =
                    (npr_tensor_part){tensor, rows->offsets[row] + plane * rows->plane_pitch, rows->bytes};
}

npr_tensor_parts npr_live_when_fullest(const npr_graph_plan *plan, size_t space) {
    npr_call *call = plan->context.call;
    int64_t time = plan->result.spaces[space].fullest_op;
    npr_tensor_parts live = {0};
    for (size_t t = 0; t < plan->context.graph->tensor_count; t++) {
        const npr_placement *p = &plan->result.tensors[t];
        if (p->space != space || !is_live(time, p->first_op, p->last_op) ||
            (p->allocation != NPR_ABSENT && !npr_is_planned(&plan->context.attempt->blocks.items[p->allocation])))
            continue;
        if (p->rows)
            add_live_rows(call, &live, t, p->rows, time);
        else
            *NPR_PUSH(call, live) = (npr_tensor_part){t, p->offset, npr_min(p->size, p->stored)};
    }
    npr_keyed *order = NPR_NEW_RAW(call, npr_keyed, live.count);
    for (size_t i = 0; i < live.count; i++)
        order[i] = (npr_keyed){live.items[i].offset, i};
    npr_sort(call, order, live.count);
    npr_tensor_parts sorted = {0};
    for (size_t i = 0; i < live.count; i++)
        *NPR_PUSH(call, sorted) = live.items[order[i].index];
    return sorted;
}

typedef enum { CONSTANTS, GRAPH_IO, ALL } kinds; /* each with those before it */

static kinds kind_of(const npr_tensor_info *info) {
    if (info->constant)
        return CONSTANTS;
    return info->graph_input || info->graph_output ? GRAPH_IO : ALL;
}

/* The bytes that these tensors hold, counting shared ones once. */
static int64_t bytes_held(const npr_graph_plan *plan, npr_tensor_parts live, kinds wanted) {
    int64_t bytes = 0;
    int64_t reach = 0;
    for (size_t i = 0; i < live.count; i++) {
        npr_tensor_part next = live.items[i];
        if (kind_of(&plan->context.graph->infos[next.tensor]) > wanted)
            continue;
        int64_t end = next.offset + next.bytes;
        bytes += npr_max(end - npr_max(reach, next.offset), 0);
        reach = npr_max(reach, end);
    }
    return bytes;
}

static int64_t workspace_bytes(const npr_attempt *attempt, size_t space, int64_t time) {
    int64_t bytes = 0;
    for (size_t b = 0; b < attempt->blocks.count; b++) {
        const npr_planned_block *block = &attempt->blocks.items[b];
        if (block->at.workspace_of != NPR_ABSENT && block->at.space == space && npr_is_planned(block) &&
            is_live(time, block->at.first_op, block->at.last_op))
            bytes += block->traffic; /* which is its size without padding */
    }
    return bytes;
}

static void explain_size(npr_graph_plan *plan, size_t index) {
    const npr_attempt *attempt = plan->context.attempt;
    npr_space *space = &attempt->packing.spaces[index];
    npr_peak peak = npr_fullest(attempt, index);
    space->fullest_op = peak.time;
    npr_tensor_parts live = npr_live_when_fullest(plan, index);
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
                          {"inputs_outputs", (given - constants) + (regions->io_end - regions->atomic_end)},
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
