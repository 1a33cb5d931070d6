/* Interval arithmetic: what a term can be, over a box of values for its variables. */
#pragma once

#include "policy/terms.h"

/* Both ends are included. */
typedef struct npr_interval {
    int64_t least, most;
} npr_interval;

enum { NPR_MAX_VARIABLES = 16 }; /* as in policy/compiler/searches.lua */

typedef struct npr_bounder npr_bounder;

npr_bounder *npr_new_bounder(npr_call *call, npr_terms terms, size_t variable_count);

/* Takes another box. Only the terms that read a side that has changed are bounded again. */
void npr_enter_box(npr_bounder *bounder, const npr_interval *box);

/* The bounds of one of the terms' results. For each box they must be asked for in order, from the first. */
npr_interval npr_bound_result(npr_bounder *bounder, size_t result);
