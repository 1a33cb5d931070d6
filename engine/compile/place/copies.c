/* Which of the ops that share bytes might better copy them. attempts.c tries what this suggests. */
#include "compile/place/placing.h"

#include <math.h>

static bool is_any_block(const npr_planned_block *block, size_t space) {
    (void)block;
    (void)space;
    return true;
}

npr_copy_candidates npr_find_copy_candidates(const npr_attempt *attempt) {
    const npr_dag *graph = attempt->context.graph;
    const int64_t *live = npr_live_bytes(attempt, npr_select_blocks(attempt, is_any_block, 0));
    npr_copy_candidates found = {0};
    for (int64_t time = 0; time < npr_duration(attempt); time++)
        found.peak = fmax(found.peak, (double)live[time]);
    for (size_t op = 0; op < graph->op_count; op++) {
        npr_indices outputs = graph->ops[op].outputs;
        if (!attempt->ops[op].may_copy || !npr_storage_of(attempt, npr_first_of(outputs)))
            continue;
        npr_copy_candidate next = {
            .op = op,
            .load = (double)live[npr_lifetime(attempt, outputs.items[0]).lower],
            .uneven = attempt->blocks.items[npr_block_of(attempt, outputs.items[0])].at.strip_count > 1};
        for (size_t i = 0; i < outputs.count; i++)
            next.load += (double)npr_bytes_of(graph, outputs.items[i]);
        *NPR_PUSH(attempt->context.call, found.ops) = next;
    }
    return found;
}

bool *npr_duplicate_copies(const npr_context *context, const bool *copies) {
    size_t op_count = context->graph->op_count;
    return copies ? npr_copy(context->call, copies, op_count * sizeof *copies) : NPR_NEW(context->call, bool, op_count);
}

bool npr_copy_more(const npr_context *context, const npr_copy_candidates *found, double most_load,
                   npr_choices *choices) {
    bool *copies = npr_duplicate_copies(context, choices->copies);
    bool changed = false;
    for (size_t i = 0; i < found->ops.count; i++) {
        npr_copy_candidate next = found->ops.items[i];
        if (!copies[next.op] && (isinf(most_load) || (next.uneven && next.load <= most_load)))
            copies[next.op] = changed = true;
    }
    choices->copies = copies;
    return changed;
}

/* Whether the sharing of others may have kept the op from sharing. */
static bool is_hindered(const npr_attempt *attempt, size_t op) {
    const npr_op_state *state = &attempt->ops[op];
    npr_indices inputs = attempt->context.graph->ops[op].inputs;
    for (size_t i = 0; i < inputs.count; i++) {
        npr_sharing sharing = state->sharing[i];
        bool outlives_tensor =
            sharing.read_later && npr_lifetime(attempt, inputs.items[i]).upper == attempt->running[op].upper;
        if (sharing.nested || sharing.repeated || sharing.grouped || outlives_tensor)
            return true;
    }
    return attempt->plans[op].veto || state->reuse_count > attempt->plans[op].overwrite_count;
}

static bool has_unplanned_operand(const npr_attempt *attempt, const npr_op *op) {
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        size_t tensor = npr_operand_at(op, i);
        if (npr_storage_of(attempt, tensor) && !npr_is_planned(&attempt->blocks.items[npr_block_of(attempt, tensor)]))
            return true;
    }
    return false;
}

/* Shared bytes count once, so copying them leaves no fewer live. It can only close gaps, move bytes into or out of a
 * region that is not planned, let another op that moves data share and so save its padding, or let the op at the peak
 * overwrite an input. Streams blur which op that is. */
bool npr_may_copies_help(const npr_attempt *attempt, double bytes) {
    const npr_dag *graph = attempt->context.graph;
    if (attempt->context.goal->streams.of_op)
        return true;
    const int64_t *live = npr_live_bytes(attempt, npr_select_blocks(attempt, is_any_block, 0));
    bool peak_stays = false;
    for (size_t op = 0; op < graph->op_count; op++) {
        bool hindered = is_hindered(attempt, op);
        if ((hindered || attempt->ops[op].may_copy) && has_unplanned_operand(attempt, &graph->ops[op]))
            return true;
        if (hindered && attempt->plans[op].action == NPR_ACTION_KERNEL && attempt->plans[op].move_count > 0)
            return true;
        peak_stays |= !hindered && (double)live[attempt->running[op].lower] >= bytes;
    }
    return !peak_stays;
}
