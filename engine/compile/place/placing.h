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

/* blocks.c: until it is packed, a block is in the first space that it may have. */
void npr_add_block(npr_attempt *attempt, npr_planned_block block);

/* blocks.c: the extent of a block all of whose bytes are live together. */
npr_allocation npr_one_strip(npr_call *call, int64_t bytes, npr_strip lifetime, size_t workspace_of);

/* workspaces.c: adds the blocks that a kernel has to itself; and the one that the kernels of a group share. */
void npr_add_workspaces(npr_attempt *attempt, size_t op);
void npr_add_group_scratch(npr_attempt *attempt, npr_indices group);

/* workspaces.c: the bytes of the blocks that hold a whole kernel's workspaces and bodies. */
int64_t npr_scratch_bytes(const npr_attempt *attempt, size_t op);

/* lifetimes.c: for each op, the times at which it may be running. */
const npr_strip *npr_running_on_streams(const npr_attempt *attempt);

/* lifetimes.c: the times [lower, upper) at which a tensor holds something. */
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

/* live.c: the peak of a space's planned blocks. */
npr_peak npr_fullest(const npr_attempt *attempt, size_t space);

/* An op that shares bytes, but may copy instead. */
typedef struct npr_copy_candidate {
    size_t op;
    double load; /* the bytes that would be live while it copies */
    bool uneven; /* the strips of its block differ in time */
} npr_copy_candidate;

typedef struct npr_copy_candidates {
    NPR_LIST(npr_copy_candidate) ops;
    double peak; /* of the live bytes in all spaces */
} npr_copy_candidates;

/* copies.c */
npr_copy_candidates npr_find_copy_candidates(const npr_attempt *attempt);

/* copies.c: a new list like the `copies` of npr_choices, which may be NULL. */
bool *npr_duplicate_copies(const npr_context *context, const bool *copies);

/* copies.c: has the candidates with uneven blocks copy, up to that load; or without a bound, all. False if they all did
 * before. */
bool npr_copy_more(const npr_context *context, const npr_copy_candidates *found, double most_load,
                   npr_choices *choices);

/* copies.c: false if an attempt that takes so many bytes would be no smaller with all its candidates copying. */
bool npr_may_copies_help(const npr_attempt *attempt, double bytes);

/* Some of a tensor's bytes, at their address. */
typedef struct npr_tensor_part {
    size_t tensor;
    int64_t offset, bytes;
} npr_tensor_part;
typedef NPR_LIST(npr_tensor_part) npr_tensor_parts;

/* causes.c: what is live in the planned part of a space when it is fullest, by address. */
npr_tensor_parts npr_live_when_fullest(const npr_graph_plan *plan, size_t space);
