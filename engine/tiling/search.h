/* Finds the cheapest legal point of a grid, by branch and bound. */
#pragma once

#include "tiling/bounds.h"

/* The values of one variable, ascending: those of a list, or else `first`, `first + step` and so on. */
typedef struct npr_candidates {
    const int64_t *list;
    int64_t first, step, count;
} npr_candidates;

static inline int64_t npr_candidate(const npr_candidates *candidates, int64_t index) {
    return candidates->list ? candidates->list[index] : candidates->first + index * candidates->step;
}

typedef struct npr_grid_problem {
    const npr_candidates *variables; /* none is empty */
    size_t variable_count;
    /* No more than the cost of any legal point in the box. Nothing if it surely has none. */
    npr_optional (*bound)(void *data, const npr_interval *box);
    /* Nothing for a point that is not legal. */
    npr_optional (*cost)(void *data, const int64_t *values);
    void *data;
    int64_t budget; /* in calls of `bound`; one of `cost` counts for several */
} npr_grid_problem;

typedef struct npr_grid_point {
    npr_optional cost; /* nothing if no legal point was found */
    int64_t indices[NPR_MAX_VARIABLES], values[NPR_MAX_VARIABLES];
    bool stopped_early;
} npr_grid_point;

/* Of points with one cost, it gives the one with the largest first variable, then second, and so on. */
npr_grid_point npr_search_grid(const npr_grid_problem *problem);
