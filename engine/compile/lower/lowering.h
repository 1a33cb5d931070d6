/* What the files of this folder share. */
#pragma once

#include "compile/facts/facts.h"
#include "compile/lower/storage.h"

/* The op in hand. */
typedef struct npr_lowering {
    npr_call *call;
    const npr_dag *graph;
    npr_attempt *attempt;
    size_t index;
    const npr_op *op;
    int64_t step;
    npr_record *facts;
    npr_op_state *state;
    npr_op_plan *plan;
} npr_lowering;

/* views.c: makes the op a view, or in place, as its plan's action says. Gives the reason for a veto, or NULL. */
const char *npr_share_operands(const npr_lowering *l);

/* views.c: why two tensors cannot share bytes, or NULL. `spaces` are those left to what they would share. */
const char *npr_mismatch(const npr_lowering *l, size_t a, size_t b, uint64_t spaces);

/* overwrites.c: gives each output of a kernel the place of a dead input where it may have one, or else its own. */
void npr_place_outputs(const npr_lowering *l);

/* shares.c: puts each output of `shares` on its input, and gives those for which that cannot be. */
npr_late_states npr_join_shares(npr_attempt *attempt);

/* shares.c: keeps ops that are in the way of those from sharing bytes. False if none is left to keep from it. */
bool npr_limit_sharing(npr_attempt *attempt, npr_late_states late, npr_sharing_limit *limits);

/* continuous.c: links the storages of continuous groups. */
void npr_link_continuous(npr_attempt *attempt);
