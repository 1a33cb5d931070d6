/* The lowest place where an item fits among others, piece by piece; and first-fit construction on top of that. */
#include "core/checked.h"
#include "core/sort.h"
#include "memory/plan/search.h"

/* Pieces sorted by first section, read as a balanced tree whose nodes know the latest end below them. */
typedef struct npr_obstacles {
    npr_piece *pieces;
    int32_t *latest;
    int32_t count;
    NPR_LIST(npr_keyed) barred; /* scratch: offsets above `key` and below `index` collide */
} obstacles;

static int32_t index_latest(obstacles *o, int32_t from, int32_t to) {
    if (from == to)
        return 0;
    int32_t middle = from + (to - from) / 2;
    int64_t below = npr_max(index_latest(o, from, middle), index_latest(o, middle + 1, to));
    return o->latest[middle] = (int32_t)npr_max(o->pieces[middle].last, below);
}

static obstacles *index_pieces(npr_search *search, bool only_fixed) {
    const npr_problem *p = search->problem;
    npr_call *call = search->call;
    obstacles *o = NPR_NEW(call, obstacles, 1);
    npr_keyed *order = NPR_NEW_RAW(call, npr_keyed, (size_t)p->piece_count);
    for (int32_t i = 0; i < p->piece_count; i++)
        if (!only_fixed || p->items[p->pieces[i].item].fixed != NPR_UNPLACED)
            order[o->count++] = (npr_keyed){p->pieces[i].first, (size_t)i};
    npr_sort(call, order, (size_t)o->count);
    o->pieces = NPR_NEW_RAW(call, npr_piece, (size_t)o->count);
    o->latest = NPR_NEW_RAW(call, int32_t, (size_t)o->count);
    for (int32_t i = 0; i < o->count; i++)
        o->pieces[i] = p->pieces[order[i].index];
    index_latest(o, 0, o->count);
    return o;
}

typedef struct {
    npr_search *search;
    obstacles *obstacles;
    const int64_t *offsets; /* of the obstacles' items; NULL for their fixed ones */
    const npr_piece *piece;
    int64_t floor;
    int64_t work;
} query;

static void bar_collisions(query *q, int32_t from, int32_t to) {
    obstacles *o = q->obstacles;
    while (from < to) {
        int32_t middle = from + (to - from) / 2;
        const npr_piece *other = &o->pieces[middle];
        q->work += 5;
        if (o->latest[middle] <= q->piece->first)
            return;
        bar_collisions(q, from, middle);
        if (other->first >= q->piece->last)
            return;
        int64_t offset = q->offsets ? q->offsets[other->item] : q->search->problem->items[other->item].fixed;
        if (other->last > q->piece->first && offset != NPR_UNPLACED) {
            int64_t clear_above = npr_saturating_add(offset, other->high) - q->piece->low;
            if (clear_above > q->floor)
                *NPR_PUSH(q->search->call, o->barred) =
                    (npr_keyed){npr_saturating_add(offset, other->low) - q->piece->high, (size_t)clear_above};
        }
        from = middle + 1;
    }
}

int64_t npr_lowest_legal(const npr_problem *problem, const npr_item *item, int64_t floor) {
    int64_t offset = item->alignment > 1 ? npr_saturating_add(floor, npr_padding(floor, item->alignment)) : floor;
    int64_t room_in_part = problem->part_size ? npr_padding(offset, problem->part_size) : 0;
    return item->size > room_in_part ? npr_saturating_add(offset, room_in_part) : offset;
}

static int64_t lowest_fit(query q, int32_t index) {
    const npr_problem *p = q.search->problem;
    const npr_item *item = &p->items[index];
    obstacles *o = q.obstacles;
    o->barred.count = 0;
    for (int32_t i = 0; i < item->piece_count; i++) {
        q.piece = &p->pieces[item->first_piece + i];
        bar_collisions(&q, 0, o->count);
    }
    npr_sort(q.search->call, o->barred.items, o->barred.count);
    int64_t offset = npr_lowest_legal(p, item, q.floor);
    for (size_t i = 0; i < o->barred.count && o->barred.items[i].key < offset; i++)
        if ((int64_t)o->barred.items[i].index > offset)
            offset = npr_lowest_legal(p, item, (int64_t)o->barred.items[i].index);
    q.search->budget->spent += q.work + 25 * (int64_t)o->barred.count + 10;
    return offset;
}

int64_t npr_lowest_clear(npr_search *search, int32_t item, int64_t floor) {
    if (floor >= search->problem->fixed_top)
        return npr_lowest_legal(search->problem, &search->problem->items[item], floor);
    if (!search->indexes.fixed)
        search->indexes.fixed = index_pieces(search, true);
    return lowest_fit((query){.search = search, .obstacles = search->indexes.fixed, .floor = floor}, item);
}

bool npr_build_first_fit(npr_search *search, const int32_t *order, int64_t *offsets) {
    const npr_problem *p = search->problem;
    if (!search->indexes.everything)
        search->indexes.everything = index_pieces(search, false);
    for (int32_t i = 0; i < p->item_count; i++)
        offsets[i] = p->items[i].fixed;
    for (int32_t i = 0; i < p->item_count; i++) {
        query q = {.search = search, .obstacles = search->indexes.everything, .offsets = offsets};
        if (offsets[order[i]] == NPR_UNPLACED)
            offsets[order[i]] = lowest_fit(q, order[i]);
        if (!npr_spend(search->budget, 0))
            return false;
    }
    return true;
}
