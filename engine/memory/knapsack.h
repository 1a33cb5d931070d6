/* A knapsack over time: which blocks to take into one space, so that their bytes fit at each moment and gain most.
 * Here the bounds of strips count moments from 0, and the sum of all sizes fits 64 bits. */
#pragma once

#include "memory/spaces.h"

/* The bytes left at each moment, as a tree. A node holds how much the least below it exceeds the least below its
 * parent, so the root holds the least of all. */
typedef struct npr_room {
    int64_t *nodes;
    size_t leaves;
} npr_room;

npr_room npr_new_room(npr_call *call, const int64_t *bytes, size_t moments);

/* Whether the block fits. If so, and if it `stays`, its bytes are taken. */
bool npr_try_room(npr_room room, const npr_block_demand *block, bool stays);

/* What the block's bytes cost, where rents[m] is the price of holding a byte through all moments before m. */
static inline double npr_rent(const double *rents, const npr_block_demand *block) {
    double rent = 0;
    for (const npr_strip *s = block->strips; s < block->strips + block->strip_count; s++)
        rent += (double)s->size * (rents[s->upper] - rents[s->lower]);
    return rent;
}

/* Adds the block to a list of how the load changes at each moment. */
static inline void npr_add_changes(int64_t *changes, const npr_block_demand *block) {
    for (const npr_strip *s = block->strips; s < block->strips + block->strip_count; s++) {
        changes[s->lower] += s->size;
        changes[s->upper] -= s->size;
    }
}

typedef struct npr_bid {
    const npr_block_demand *block;
    double gain; /* positive */
    bool taken;
} npr_bid;

typedef struct npr_knapsack {
    npr_bid *bids;
    size_t bid_count;
    const int64_t *room; /* by moment; not negative */
    const double *rents; /* they only guide the search */
    size_t moments;
} npr_knapsack;

/* Sets `taken`. It starts from the bids that are taken already, as far as they fit. */
void npr_fill_knapsack(npr_call *call, const npr_knapsack *knapsack, int64_t work);
