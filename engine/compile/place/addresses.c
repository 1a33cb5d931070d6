/* Turns the best attempt into a plan, with each tensor's and workspace's address. */
#include "compile/place/placing.h"

static const char *why_unplaced(const npr_attempt *attempt, size_t tensor) {
    const npr_dag *graph = attempt->context.graph;
    const npr_tensor_state *state = &attempt->tensors[tensor];
    if (graph->infos[tensor].removed)
        return NPR_REWRITTEN;
    if (graph->infos[tensor].bytes == 0)
        return "empty";
    if (!state->constant)
        return "unused";
    if (state->root != tensor)
        return "view";
    return graph->tensors[tensor].outer ? "outer" : "constant";
}

/* Why a tensor is not in the cheapest space that its rule allows, or NULL. */
static const char *why_here(const npr_attempt *attempt, size_t tensor) {
    const npr_goal *goal = attempt->context.goal;
    const npr_planned_block *block = &attempt->blocks.items[npr_block_of(attempt, tensor)];
    size_t cheapest = block->at.space;
    for (size_t s = 0; s < goal->space_count; s++)
        if ((goal->tensors[tensor].spaces >> s & 1) && goal->spaces[s].cost < goal->spaces[cheapest].cost)
            cheapest = s;
    if (cheapest == block->at.space)
        return NULL;
    const char *cause = "is full of tensors that have to be there or that save more traffic";
    if (!(block->spaces >> cheapest & 1))
        cause = "cannot hold a tensor that shares its bytes";
    else if (block->at.size > npr_value_or(goal->spaces[cheapest].capacity, INT64_MAX))
        cause = "is smaller than its block";
    return npr_format(attempt->context.call, "it is in %s: %s %s", goal->spaces[block->at.space].name,
                      goal->spaces[cheapest].name, cause);
}

static void trace_space(npr_call *call, const npr_dag *graph, size_t tensor, const npr_placement *placement) {
    call->op = npr_writer_name(graph, tensor);
    call->subject = graph->tensors[tensor].name;
    npr_trace_veto(call, "tensor_spaces", placement->rule, placement->why_here);
    call->op = call->subject = NULL;
}

/* `start` is the tensor's offset, if it has one. In a block of their own, a row's pieces follow each other. */
static const npr_rows *place_rows(const npr_attempt *attempt, size_t tensor, int64_t start, int64_t first) {
    npr_rows rows = *npr_rows_of(attempt->choices.schedule, tensor);
    rows.first = first;
    int64_t *offsets = NPR_NEW_RAW(attempt->context.call, int64_t, (size_t)rows.count);
    for (int64_t row = 0; row < rows.count && !rows.apart; row++)
        offsets[row] = start + row * rows.bytes;
    for (int64_t row = 0; row < rows.count && rows.apart; row++) {
        int64_t in_block = npr_rows_in_block(attempt, tensor);
        size_t block = attempt->first_row_block[tensor] + (size_t)(row / in_block);
        offsets[row] = attempt->blocks.items[block].at.offset + row % in_block * rows.planes * rows.bytes;
    }
    rows.offsets = offsets;
    rows.plane_pitch = rows.apart ? rows.bytes : rows.count * rows.bytes;
    return npr_copy(attempt->context.call, &rows, sizeof rows);
}

static npr_placement place_tensor(const npr_attempt *attempt, size_t tensor, int64_t rows_before) {
    const npr_dag *graph = attempt->context.graph;
    const npr_tensor_goal *goal = &attempt->context.goal->tensors[tensor];
    const npr_tensor_state *state = &attempt->tensors[tensor];
    npr_placement placement = {.allocation = NPR_ABSENT,
                               .space = NPR_ABSENT,
                               .size = graph->infos[tensor].bytes,
                               .layout = goal->layout,
                               .stored = goal->stored,
                               .rule = goal->rule,
                               .view_of = NPR_ABSENT,
                               .donated = graph->infos[tensor].donated};
    if (npr_lies_apart(attempt->choices.schedule, tensor)) {
        placement.space = attempt->blocks.items[attempt->first_row_block[tensor]].at.space;
    } else if (!state->storage) {
        placement.unplaced = why_unplaced(attempt, tensor);
        placement.offset = state->shift;
        if (state->constant && state->root != tensor)
            placement.view_of = state->root;
        return placement;
    } else {
        placement.allocation = npr_block_of(attempt, tensor);
        const npr_allocation *block = &attempt->blocks.items[placement.allocation].at;
        placement.space = block->space;
        placement.offset = block->offset + npr_offset_in_block(attempt, tensor);
        placement.why_here = why_here(attempt, tensor);
    }
    npr_strip lifetime = npr_lifetime(attempt, tensor);
    placement.first_op = lifetime.lower;
    placement.last_op = lifetime.upper - 1;
    if (npr_rows_of(attempt->choices.schedule, tensor))
        placement.rows = place_rows(attempt, tensor, placement.offset, rows_before);
    if (placement.why_here)
        trace_space(attempt->context.call, graph, tensor, &placement);
    return placement;
}

static void place_workspaces(const npr_attempt *attempt, size_t op) {
    const npr_op_state *state = &attempt->ops[op];
    for (size_t k = 0; k < attempt->plans[op].workspace_count; k++) {
        if (state->workspaces[k].size == 0)
            continue;
        const npr_allocation *block = &attempt->blocks.items[state->workspace_blocks[k]].at;
        state->workspaces[k].space = block->space;
        state->workspaces[k].offset += block->offset;
    }
}

static const char *label_of(const npr_labels *labels, size_t op) {
    return labels->of_op ? labels->names[labels->of_op[op]] : NULL;
}

npr_graph_plan *npr_give_addresses(const npr_best_attempt *best) {
    npr_attempt *attempt = best->attempt;
    npr_call *call = attempt->context.call;
    const npr_dag *graph = attempt->context.graph;
    const npr_goal *goal = attempt->context.goal;
    const npr_schedule *schedule = attempt->choices.schedule;
    npr_allocation *allocations = NPR_NEW_RAW(call, npr_allocation, attempt->blocks.count);
    for (size_t b = 0; b < attempt->blocks.count; b++)
        allocations[b] = attempt->blocks.items[b].at;
    npr_placement *placements = NPR_NEW_RAW(call, npr_placement, graph->tensor_count);
    int64_t rows = 0;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        placements[t] = place_tensor(attempt, t, rows);
        rows += placements[t].rows ? placements[t].rows->count : 0;
    }

    npr_graph_plan *plan = NPR_NEW(call, npr_graph_plan, 1);
    plan->context = attempt->context;
    plan->context.plan = plan;
    plan->ops = attempt->plans;
    plan->tensors = placements;
    plan->function_of = NPR_NEW_RAW(call, int64_t, graph->op_count);
    for (size_t op = 0; op < graph->op_count; op++) {
        place_workspaces(attempt, op);
        plan->function_of[op] = -1;
        const char *unit = label_of(&goal->units, op);
        plan->ops[op].unit = unit && unit[0] ? unit : NULL;
        plan->ops[op].stream = label_of(&goal->streams, op);
    }
    plan->result = (npr_compile_result){.graph = graph->request,
                                        .edited = graph->edited,
                                        .tensors = placements,
                                        .ops = plan->ops,
                                        .order = schedule->reordered ? schedule->order : NULL,
                                        .calls = schedule->calls,
                                        .call_count = schedule->calls ? (size_t)schedule->duration : 0,
                                        .spaces = attempt->packing.spaces,
                                        .space_count = goal->space_count,
                                        .reuse_end = attempt->packing.reuse_end,
                                        .atomic_end = attempt->packing.atomic_end,
                                        .io_end = attempt->packing.io_end,
                                        .allocations = allocations,
                                        .allocation_count = attempt->blocks.count,
                                        .reordering_saves = best->reordering_saves,
                                        .stripes_save = best->stripes_save,
                                        .feeding_saves = best->feeding_saves,
                                        .cancelled = best->cancelled};
    return plan;
}
