/* Strided copies between an op's operands, as a family gives them. */
#pragma once

#include "policy/facts.h"

typedef NPR_LIST(npr_move) npr_moves;

/* What a move must know of an operand. An absent one has no elements. */
typedef struct npr_extent_of_operand {
    int64_t elements, bits;
} npr_extent_of_operand;

typedef struct npr_move_operands {
    const npr_extent_of_operand *inputs, *outputs;
    size_t input_count, output_count;
} npr_move_operands;

/* Checks and simplifies what the fact "@moves" gives: empty boxes and axes of 1 go, axes are put in the output's order
 * and fused, and stretches that follow each other become one. Each move keeps at least one axis. */
npr_moves npr_read_moves(npr_call *call, const npr_list *entries, npr_move_operands operands, npr_rule family);

/* cover.c: an output of which the moves do not write each element exactly once, or NPR_ABSENT. */
size_t npr_find_uncovered(npr_call *call, npr_moves moves, npr_move_operands operands);

/* Whether it copies one stretch of its input to one stretch of its output. */
bool npr_is_stretch(const npr_move *move);

/* The moves as records of the scope "move". */
npr_value npr_move_facts(npr_call *call, const npr_move *moves, size_t count, npr_record *op);
