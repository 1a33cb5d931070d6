/* Orders in which to place items. None wins everywhere, so the rules name several. */
#include "core/checked.h"
#include "core/sort.h"
#include "memory/planner/search.h"

#include <math.h>
#include <string.h>

static bool is(const char *priority, const char *name) {
    return strcmp(priority, name) == 0;
}

/* For "load", "start" and "end" this only breaks ties. */
double npr_merit(const npr_item *item, const char *priority) {
    double sections = item->last - item->first;
    if (is(priority, "slim"))
        return sections * sqrt(sqrt((double)item->size));
    if (is(priority, "area") || is(priority, "load"))
        return sections * (double)item->size;
    if (is(priority, "size"))
        return (double)item->size;
    return is(priority, "lifetime") ? item->lifetime : sections;
}

int64_t npr_descending(double merit) {
    float rounded = (float)merit; /* half the digits to sort */
    int32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return INT32_MAX - bits;
}

/* A segment tree of the loads, with the sections as the second half. */
static const int64_t *load_tree(npr_search *search) {
    size_t count = (size_t)search->problem->section_count;
    int64_t *tree = NPR_NEW_RAW(search->call, int64_t, 2 * count);
    memcpy(tree + count, search->problem->loads, count * sizeof *tree);
    for (size_t node = count - 1; node > 0; node--)
        tree[node] = npr_max(tree[2 * node], tree[2 * node + 1]);
    return tree;
}

static int64_t highest_load(const int64_t *tree, int32_t count, const npr_item *item) {
    int64_t highest = 0;
    for (int32_t left = item->first + count, right = item->last + count; left < right; left /= 2, right /= 2) {
        if (left % 2)
            highest = npr_max(highest, tree[left++]);
        if (right % 2)
            highest = npr_max(highest, tree[--right]);
    }
    return highest;
}

/* How much longer the item's top lives than its base. Stepped items nest when they are laid in this order. */
static int64_t overhang(const npr_problem *p, const npr_item *item) {
    int64_t sections = 0;
    for (const npr_piece *piece = p->pieces + item->first_piece;
         piece < p->pieces + item->first_piece + item->piece_count; piece++)
        sections += ((piece->high == item->size) - (piece->low == 0)) * (int64_t)(piece->last - piece->first);
    return sections;
}

void npr_order_by(npr_search *search, const char *priority, int32_t *order) {
    const npr_problem *p = search->problem;
    npr_call *call = search->call;
    size_t count = (size_t)p->item_count;
    npr_arena before = *call->arena;
    npr_keyed *keyed = NPR_NEW_RAW(call, npr_keyed, count);
    for (size_t i = 0; i < count; i++) /* backwards, so that of two alike but for size the larger comes first */
        keyed[i] = (npr_keyed){npr_descending(npr_merit(&p->items[count - 1 - i], priority)), count - 1 - i};
    npr_sort(call, keyed, count);
    const int64_t *loads = is(priority, "load") ? load_tree(search) : NULL;
    bool by_start = is(priority, "start");
    bool by_size = is(priority, "size"); /* exactly, which a merit is not */
    bool by_overhang = is(priority, "overhang");
    if (loads || by_start || by_size || by_overhang || is(priority, "end")) {
        for (size_t i = 0; i < count; i++) {
            const npr_item *item = &p->items[keyed[i].index];
            keyed[i].key = loads         ? -highest_load(loads, p->section_count, item)
                           : by_start    ? item->first
                           : by_overhang ? overhang(p, item)
                           : by_size     ? -item->size
                                         : -item->last;
        }
        npr_sort(call, keyed, count);
    }
    for (size_t i = 0; i < count; i++)
        order[i] = (int32_t)keyed[i].index;
    npr_arena_rewind(call->arena, before);
    npr_spend(search->budget, 40 * (int64_t)count);
}
