/* The reuse region of a space: the blocks whose offsets come from the planner. packing.c asks, and reuse.c plans. */
#pragma once

#include "compile/place/placing.h"

/* The blocks of the space that is being packed, by region. Other spaces than the arena have only the first. */
typedef struct npr_packer {
    npr_attempt *attempt;
    npr_call *call;
    npr_index_list regions[NPR_REGION_IO + 1];
    npr_index_list planned; /* the reuse region with the fixed one */
    int64_t bound;          /* the most bytes of those that are live at once */
} npr_packer;

static inline const npr_planned_block *npr_block_at(const npr_packer *p, size_t block) {
    return &p->attempt->blocks.items[block];
}

typedef struct npr_reuse_limits {
    int64_t part_size, capacity; /* 0 for none */
    double time_share;           /* of the attempt's time */
} npr_reuse_limits;

typedef struct npr_reuse_plan {
    int64_t *offsets; /* by block */
    int64_t end;
    int64_t least; /* what no plan can be below */
    npr_addresses part_starts;
} npr_reuse_plan;

/* The fixed blocks lie at the region's end, where they pin no more bytes than they need by themselves. */
npr_reuse_plan npr_plan_reuse(const npr_packer *p, npr_reuse_limits limits);

/* Notes in the attempt's packing what the parts and the fixed addresses cost, by planning without them. */
void npr_measure_costs(const npr_packer *p, int64_t part_size, int64_t end);
