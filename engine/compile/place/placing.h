/* What the files of this folder share. */
#pragma once

#include "compile/lower/storage.h"

/* The block that holds a tensor which has a storage. */
static inline size_t npr_block_of(const npr_attempt *attempt, size_t tensor) {
    return npr_outermost(npr_storage_of(attempt, tensor))->block;
}

/* Where in that block the tensor starts. */
static inline int64_t npr_offset_in_block(const npr_attempt *attempt, size_t tensor) {
    npr_storage *storage = npr_storage_of(attempt, tensor);
    return npr_outermost(storage)->offset + npr_offset_in_outermost(storage);
}

/* The times at which blocks can be live. There is one even in a graph without ops. */
static inline int64_t npr_duration(const npr_attempt *attempt) {
    return npr_max(attempt->choices.schedule->duration, 1);
}

/* Whether the block's offset comes from the planner. The arena's atomic and I/O regions are merely lined up. */
static inline bool npr_is_planned(const npr_planned_block *block) {
    return block->at.space > 0 || block->at.region <= NPR_REGION_FIXED;
}

/* blocks.c: the bytes of the blocks that hold a whole kernel's workspaces and bodies. */
int64_t npr_scratch_bytes(const npr_attempt *attempt, size_t op);

/* The rows of a tensor that lies apart which one call writes, and so one block holds. */
static inline int64_t npr_rows_in_block(const npr_attempt *attempt, size_t tensor) {
    size_t writer = attempt->context.graph->infos[tensor].writer;
    if (writer == NPR_ABSENT)
        return 1;
    const npr_stripes *stripes = attempt->plans[writer].stripes;
    return stripes->sums > 0 ? npr_rows_of(attempt->choices.schedule, tensor)->count : stripes->rows;
}

/* From the earliest birth to the latest death. There is at least one. */
static inline npr_strip npr_hull(const npr_strip *lifetimes, int64_t count) {
    npr_strip hull = {.lower = lifetimes[0].lower, .upper = lifetimes[0].upper};
    for (int64_t i = 1; i < count; i++) {
        hull.lower = npr_min(hull.lower, lifetimes[i].lower);
        hull.upper = npr_max(hull.upper, lifetimes[i].upper);
    }
    return hull;
}

/* waits.c: for each op, the times at which it may be running. */
const npr_strip *npr_running_on_streams(const npr_attempt *attempt);

/* strips.c: the times [lower, upper) at which a tensor holds something. */
npr_strip npr_lifetime(const npr_attempt *attempt, size_t tensor);

/* strips.c: gives each block that holds tensors its strips. */
void npr_cut_strips(npr_attempt *attempt);

/* live.c: for each time, the bytes that these blocks hold. */
int64_t *npr_live_bytes(const npr_attempt *attempt, npr_indices blocks);

typedef struct npr_peak {
    int64_t bytes, time; /* the first at which so many are live */
} npr_peak;

npr_peak npr_most_live(const npr_attempt *attempt, npr_indices blocks);

/* live.c: the blocks of which `wanted` holds. */
npr_indices npr_select_blocks(const npr_attempt *attempt, bool (*wanted)(const npr_planned_block *block, size_t space),
                              size_t space);

/* The peak of a space's planned blocks. */
npr_peak npr_fullest(const npr_attempt *attempt, size_t space);
