/* The state of a valley search, which valley.c branches on and valley_state.c keeps.
 *
 * Each section has a floor, below which nothing more will be placed. Each unplaced item has a start: the lowest place
 * that the floors leave it. Every change goes on a trail, so that it can be undone. */
#pragma once

#include "memory/planner/search.h"

typedef uint64_t npr_bits;
enum { NPR_WORD_BITS = 64 };

typedef struct npr_change {
    int64_t *where;
    int64_t was;
} npr_change;

typedef struct npr_valley_state {
    npr_search *search;
    const npr_problem *problem;
    int64_t capacity;
    /* Where all items share an alignment, sizes and the capacity are rounded up to it, which sharpens the bound. */
    int64_t grain, ceiling;

    int64_t *floors;    /* by section */
    int64_t *remaining; /* bytes of the unplaced items in each section */
    int64_t *crossing;  /* how many unplaced items join each section to the next */
    double *weights;    /* how often each section has caused a failure, lately */

    int64_t *sizes; /* by item */
    int64_t *starts;
    int64_t *banned_at;    /* a height at which it is known not to lie */
    int64_t *unplaced;     /* a bit for each item */
    int32_t *items_before; /* for each section, how many items start before it */

    NPR_LIST(npr_change) trail;
    npr_bits *reason; /* the sections that explain the latest failure */
    size_t reason_words;
    int64_t work;
    int64_t *load_steps; /* scratch */
    struct npr_keyed *by_start;
} npr_valley_state;

void npr_init_valley_state(npr_valley_state *v, npr_search *search);

/* These three give false, and a reason, if the rest can no longer fit. */
bool npr_valley_reset(npr_valley_state *v, int64_t capacity);
bool npr_valley_place(npr_valley_state *v, int32_t item);
bool npr_valley_raise(npr_valley_state *v, int32_t first, int32_t last, int64_t height);

void npr_valley_ban(npr_valley_state *v, int32_t item);
void npr_valley_undo(npr_valley_state *v, size_t trail_length);

/* Starts a new reason, with the section that is to blame. */
void npr_valley_blame(npr_valley_state *v, int32_t section);
void npr_valley_implicate(npr_valley_state *v, int32_t first, int32_t last);
bool npr_valley_implicates(const npr_valley_state *v, int32_t first, int32_t last);

static inline bool npr_is_unplaced(const npr_valley_state *v, int32_t item) {
    return (npr_bits)v->unplaced[item / NPR_WORD_BITS] >> (item % NPR_WORD_BITS) & 1;
}

/* The first unplaced item from `item` on, or a number that is at least `end`. */
static inline int32_t npr_next_unplaced(const npr_valley_state *v, int32_t item, int32_t end) {
    while (item < end) {
        npr_bits rest = (npr_bits)v->unplaced[(uint32_t)item / NPR_WORD_BITS] >> ((uint32_t)item % NPR_WORD_BITS);
        if (rest)
            return item + __builtin_ctzll(rest);
        item = (item | (NPR_WORD_BITS - 1)) + 1;
    }
    return item;
}

#define NPR_EACH_UNPLACED(v, item, from, end)                                                                          \
    for (int32_t item = npr_next_unplaced(v, from, end); (item) < (end); (item) = npr_next_unplaced(v, (item) + 1, end))
