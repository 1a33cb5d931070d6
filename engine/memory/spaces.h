/* Chooses a space for each block, for the least traffic times cost, and has each space packed. It asks no rules. */
#pragma once

#include "core/call.h"

enum { NPR_MAX_SPACES = 64 };

/* A block is what is placed as one, in one space. */
typedef struct npr_block_demand {
    const npr_strip *strips; /* they lie one after another; usually there is one */
    size_t strip_count;
    uint64_t allowed; /* a bit for each space, and at least one */
    int64_t traffic;  /* bytes that kernels move to and from it */
} npr_block_demand;

typedef struct npr_choice_of_spaces {
    const npr_block_demand *blocks;
    size_t block_count;
    const int64_t *capacities; /* INT64_MAX: unbounded */
    const int64_t *costs;
    size_t space_count;
    int64_t work; /* the budget, besides packing; a unit is about a nanosecond */
    /* Lays out the blocks t with spaces[t] == space, writes offsets[t] for them, and gives the bytes used. What it
     * takes from the call's arena stays. */
    int64_t (*pack)(void *user, size_t space, const size_t *spaces, int64_t *offsets);
    void *user;
    /* A bit for each space whose blocks may be evicted after packing while the rest keep their offsets, so that the
     * caller must work out the bytes used. Where packing is hard this loses far less, and saves packing again. */
    uint64_t trimmable;
} npr_choice_of_spaces;

/* Fills `spaces` and `offsets`, by block. The latest `pack` of every space was for its final blocks, and any that
 * were trimmed. If a space still needs more than its capacity, no way to fit was found, and the caller refuses. */
void npr_choose_spaces(npr_call *call, const npr_choice_of_spaces *problem, size_t *spaces, int64_t *offsets);
