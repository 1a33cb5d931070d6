/* What the three files that lower one op share. */
#pragma once

#include "compile/compilation.h"

/* That `part` is to lie in `whole`, so many bytes in. */
typedef struct {
    size_t part, whole;
    int64_t offset;
} npr_nesting;

typedef struct {
    npr_compilation *c;
    size_t index;
    const npr_op *op;
    int64_t step;
    npr_record *facts;
    npr_rule rule;
    const char *action;
    NPR_LIST(npr_nesting) nestings;
} npr_lowering;

/* views.c: makes the op a view, or in place. Gives the reason for a veto, or NULL. */
const char *npr_share_operands(npr_lowering *l, bool as_view);

/* overwrites.c: gives each output of a kernel the place of a dead input where it may have one, or else its own. */
void npr_place_outputs(const npr_lowering *l);

/* Why two tensors cannot share bytes, or NULL. `spaces` are those left to what they would share. */
const char *npr_mismatch(const npr_compilation *c, size_t a, size_t b, uint64_t spaces);
