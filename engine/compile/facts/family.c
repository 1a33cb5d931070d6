/* Which family takes an op, and the moves that it gives. */
#include "compile/facts/facts.h"

#include "tiling/moves.h"

#include <string.h>

/* NULL unless all operands are dense and of known shapes. */
static const npr_extent_of_operand *movable_extents(const npr_context *context, const npr_op *op) {
    npr_extent_of_operand *extents = NPR_NEW(context->call, npr_extent_of_operand, npr_operand_count(op));
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        size_t tensor = npr_operand_at(op, i);
        if (tensor == NPR_ABSENT)
            continue;
        const npr_tensor_info *info = &context->graph->infos[tensor];
        const npr_tensor_goal *goal = &context->goal->tensors[tensor];
        if (context->graph->tensors[tensor].bounded || goal->stored != info->bytes ||
            strcmp(goal->layout, "dense") != 0)
            return NULL;
        extents[i] = (npr_extent_of_operand){info->elements, info->dtype->bits};
    }
    return extents;
}

static void keep_moves(npr_call *call, npr_moves moves, npr_op_plan *plan) {
    for (size_t i = 0; i < moves.count; i++) {
        npr_move *move = &moves.items[i];
        move->extents = npr_keep(call, move->extents, move->rank * sizeof(int64_t));
        move->source_strides = npr_keep(call, move->source_strides, move->rank * sizeof(int64_t));
        move->strides = npr_keep(call, move->strides, move->rank * sizeof(int64_t));
    }
    plan->moves = npr_keep(call, moves.items, moves.count * sizeof *moves.items);
    plan->move_count = moves.count;
}

static void trace_unmovable(npr_call *call, void *facts) {
    if (npr_ask(call, facts, "chosen_family").text[0])
        npr_trace_veto(call, "op_family", npr_ask_rule(call, facts, "#op_family"),
                       "it has no moves: an operand is not dense, or its shape is only a bound");
}

static void ask_moves(const npr_context *context, size_t index, npr_record *facts,
                      const npr_extent_of_operand *extents) {
    npr_call *call = context->call;
    const npr_op *op = &context->graph->ops[index];
    npr_op_plan *plan = &context->attempt->plans[index];
    npr_rule family = npr_ask_rule(call, facts, "#op_family");
    npr_move_operands operands = {.inputs = extents,
                                  .input_count = op->inputs.count,
                                  .outputs = extents + op->inputs.count,
                                  .output_count = op->outputs.count};
    bool writes = false;
    for (size_t i = 0; i < operands.output_count; i++)
        writes |= operands.outputs[i].elements > 0;
    if (writes)
        keep_moves(call, npr_read_moves(call, npr_ask(call, facts, "@moves").list, operands, family), plan);
    plan->family = family;
}

void npr_find_moves(const npr_context *context, size_t index, npr_record *facts) {
    npr_call *call = context->call;
    if (!context->attempt)
        npr_fail(call, NPR_BAD_RULES, "an op's family and moves are known only after all layouts are");
    npr_op_state *state = &context->attempt->ops[index];
    if (state->knows_family)
        return;
    const npr_extent_of_operand *extents = movable_extents(context, &context->graph->ops[index]);
    if (extents && npr_ask(call, facts, "chosen_family").text[0])
        ask_moves(context, index, facts, extents);
    state->knows_family = true;
    if (!extents && call->listener.trace && npr_try(call, trace_unmovable, facts) != NPR_OK)
        npr_forgive(call); /* or else listening would change the result */
}
