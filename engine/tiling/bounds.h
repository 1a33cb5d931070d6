/* Interval arithmetic: what a term can be, over a box of values for its variables. */
#pragma once

#include "policy/terms.h"

/* Both ends are included. */
typedef struct npr_interval {
    int64_t least, most;
} npr_interval;

/* Sets `bounds` for the terms from `first` until before `end`. It must have those of the earlier ones. */
void npr_bound_terms(const npr_term *terms, size_t first, size_t end, const npr_interval *box, npr_interval *bounds);
