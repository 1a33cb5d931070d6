/* Skyline construction. A valley is a run of sections with one floor and higher neighbours. Into it goes the first
 * item, in the given order, that lies within it; if there is none, it is raised to its lower wall. An item needs room
 * for its hull, but raises the floor only by its tiers, so that others can use the steps of a group. */
#include "core/checked.h"
#include "core/sort.h"
#include "memory/planner/search.h"

enum { NO_RANK = INT32_MAX };

/* The work that may go into finding holes among fixed items. */
enum { CLEARING_WORK = 200 * 1000 * 1000, CLEARING_WORK_PER_ITEM = 2000 };

/* A node of a binary tree over the items, which lie in Z-order of (first, last) so that like ones are neighbours. It
 * describes the unplaced items below it. */
typedef struct {
    int32_t rank, first, last; /* of the one that is first in the order */
    int32_t latest_first, earliest_last;
} node;

static const node empty = {.rank = NO_RANK, .latest_first = -1, .earliest_last = INT32_MAX};

typedef struct {
    int32_t first, last;
    int64_t floor;
} run;

typedef struct npr_skyline {
    node *tree;
    size_t leaf_count;
    size_t *leaf_of;
    run *left, *right; /* stacks of the runs on either side of the one in hand */
    run *tiers[2];     /* one for each piece, upright and upside down */
    int64_t work;
} skyline;

static uint64_t spread_bits(uint64_t bits) {
    bits = (bits | bits << 16) & 0x0000ffff0000ffffU;
    bits = (bits | bits << 8) & 0x00ff00ff00ff00ffU;
    bits = (bits | bits << 4) & 0x0f0f0f0f0f0f0f0fU;
    bits = (bits | bits << 2) & 0x3333333333333333U;
    return (bits | bits << 1) & 0x5555555555555555U;
}

/* The least stepped pyramid over each item's pieces, from its base up. */
static run *form_tiers(npr_call *call, const npr_problem *p, bool upside_down) {
    run *tiers = NPR_NEW_RAW(call, run, (size_t)p->piece_count);
    npr_arena before = *call->arena;
    npr_keyed *tops = NPR_NEW_RAW(call, npr_keyed, (size_t)p->piece_count);
    for (const npr_item *item = p->items; item < p->items + p->item_count; item++) {
        const npr_piece *pieces = p->pieces + item->first_piece;
        for (int32_t k = 0; k < item->piece_count; k++)
            tops[k] = (npr_keyed){.key = upside_down ? item->size - pieces[k].low : pieces[k].high, .index = (size_t)k};
        npr_sort(call, tops, (size_t)item->piece_count);
        run tier = {.first = item->last, .last = item->first};
        for (int32_t k = item->piece_count - 1; k >= 0; k--) {
            npr_piece piece = pieces[tops[k].index];
            tier = (run){.first = (int32_t)npr_min(tier.first, piece.first),
                         .last = (int32_t)npr_max(tier.last, piece.last),
                         .floor = tops[k].key};
            tiers[item->first_piece + k] = tier;
        }
    }
    npr_arena_rewind(call->arena, before);
    return tiers;
}

static skyline *new_skyline(npr_call *call, const npr_problem *p) {
    size_t count = (size_t)p->item_count;
    skyline *s = NPR_NEW(call, skyline, 1);
    for (s->leaf_count = 1; s->leaf_count < count;)
        s->leaf_count *= 2;
    s->tree = NPR_NEW_RAW(call, node, 2 * s->leaf_count);
    s->leaf_of = NPR_NEW_RAW(call, size_t, count);
    s->left = NPR_NEW_RAW(call, run, (size_t)p->section_count);
    s->right = NPR_NEW_RAW(call, run, (size_t)p->section_count);
    s->tiers[0] = form_tiers(call, p, false);
    s->tiers[1] = p->gaps ? form_tiers(call, p, true) : s->tiers[0];
    for (size_t i = 0; i < s->leaf_count; i++)
        s->tree[s->leaf_count + i] = empty;
    npr_arena before = *call->arena;
    npr_keyed *order = NPR_NEW_RAW(call, npr_keyed, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t z = spread_bits((uint64_t)p->items[i].first) << 1 | spread_bits((uint64_t)p->items[i].last);
        order[i] = (npr_keyed){.key = (int64_t)z, .index = i};
    }
    npr_sort(call, order, count);
    for (size_t i = 0; i < count; i++)
        s->leaf_of[order[i].index] = s->leaf_count + i;
    npr_arena_rewind(call->arena, before);
    return s;
}

/* Tells whether the node changed. */
static bool refresh(node *tree, size_t at) {
    const node *a = &tree[2 * at];
    const node *b = a + 1;
    node joined = a[b->rank < a->rank]; /* without a branch, which would be mispredicted half the time */
    joined.latest_first = a->latest_first > b->latest_first ? a->latest_first : b->latest_first;
    joined.earliest_last = a->earliest_last < b->earliest_last ? a->earliest_last : b->earliest_last;
    bool changed = (joined.rank != tree[at].rank) | (joined.latest_first != tree[at].latest_first) |
                   (joined.earliest_last != tree[at].earliest_last);
    tree[at] = joined;
    return changed;
}

/* The least rank among the items that lie within the run, or NO_RANK. */
static int32_t first_rank_within(skyline *s, run within) {
    size_t pending[64];
    size_t depth = 0;
    int32_t best = NO_RANK;
    for (pending[depth++] = 1; depth > 0; s->work += 3) {
        size_t at = pending[--depth];
        const node *n = &s->tree[at];
        if ((n->rank >= best) | (n->latest_first < within.first) | (n->earliest_last > within.last))
            continue;
        if ((n->first >= within.first) & (n->last <= within.last)) {
            best = n->rank;
            continue;
        }
        bool right_first = s->tree[2 * at + 1].rank < s->tree[2 * at].rank;
        pending[depth++] = 2 * at + !right_first;
        pending[depth++] = 2 * at + right_first;
    }
    return best;
}

static void fill_tree(skyline *s, const npr_problem *p, const int32_t *order, int64_t *offsets) {
    for (int32_t rank = 0; rank < p->item_count; rank++) {
        const npr_item *item = &p->items[order[rank]];
        offsets[order[rank]] = item->fixed;
        if (item->fixed == NPR_UNPLACED)
            s->tree[s->leaf_of[order[rank]]] = (node){.rank = rank,
                                                      .first = item->first,
                                                      .last = item->last,
                                                      .latest_first = item->first,
                                                      .earliest_last = item->last};
    }
    for (size_t at = s->leaf_count - 1; at > 0; at--) {
        s->tree[at] = empty;
        refresh(s->tree, at);
    }
    s->work = 50 * (int64_t)p->item_count + 10 * (int64_t)p->piece_count;
}

static void remove_from_tree(skyline *s, int32_t item) {
    size_t at = s->leaf_of[item];
    s->tree[at] = empty;
    while (at > 1 && refresh(s->tree, at / 2))
        at /= 2;
}

void npr_build_skyline(npr_search *search, const int32_t *order, int64_t *offsets) {
    const npr_problem *p = search->problem;
    if (!search->indexes.skyline)
        search->indexes.skyline = new_skyline(search->call, p);
    skyline *s = search->indexes.skyline;
    const run *tiers = s->tiers[search->upside_down];
    int64_t peak = 0;
    fill_tree(s, p, order, offsets);
    run *left = s->left; /* each points past the top of its stack */
    run *right = s->right;
    int64_t clearing_ends = search->budget->spent + CLEARING_WORK + CLEARING_WORK_PER_ITEM * (int64_t)p->item_count;
    run here = {.last = p->section_count};
    while (s->tree[1].rank != NO_RANK) {
        if (left > s->left && left[-1].floor == here.floor) {
            here.first = (--left)->first;
        } else if (right > s->right && right[-1].floor == here.floor) {
            here.last = (--right)->last;
        } else if (left > s->left && left[-1].floor < here.floor) {
            *right++ = here;
            here = *--left;
        } else if (right > s->right && right[-1].floor < here.floor) {
            *left++ = here;
            here = *--right;
        } else {
            int32_t rank = first_rank_within(s, here);
            if (rank == NO_RANK) {
                here.floor = npr_min(left > s->left ? left[-1].floor : INT64_MAX,
                                     right > s->right ? right[-1].floor : INT64_MAX);
                continue;
            }
            const npr_item *item = &p->items[order[rank]];
            int64_t offset = npr_lowest_clear(search, order[rank], here.floor, clearing_ends);
            offsets[order[rank]] = offset;
            remove_from_tree(s, order[rank]);
            peak = npr_max(peak, npr_saturating_add(offset, item->size));
            for (int32_t k = item->first_piece; k < item->first_piece + item->piece_count; k++) {
                if (tiers[k].first > here.first)
                    *left++ = (run){.first = here.first, .last = tiers[k].first, .floor = here.floor};
                if (tiers[k].last < here.last)
                    *right++ = (run){.first = tiers[k].last, .last = here.last, .floor = here.floor};
                here = (run){.first = tiers[k].first,
                             .last = tiers[k].last,
                             .floor = npr_saturating_add(offset, tiers[k].floor)};
            }
        }
    }
    for (int32_t i = 0; search->upside_down && peak < INT64_MAX && i < p->item_count; i++)
        offsets[i] = peak - p->items[i].size - offsets[i];
    npr_spend(search->budget, s->work);
}
