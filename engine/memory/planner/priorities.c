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

/* What some priorities put before merit. Size is among them because a merit is rounded. */
typedef enum { BY_LOAD, BY_START, BY_END, BY_SIZE, BY_OVERHANG, BY_MERIT_ALONE } sort_key;

static sort_key sort_key_of(const char *priority) {
    static const char *const names[] = {
        [BY_LOAD] = "load", [BY_START] = "start", [BY_END] = "end", [BY_SIZE] = "size", [BY_OVERHANG] = "overhang"};
    sort_key key = 0;
    while (key < BY_MERIT_ALONE && !is(priority, names[key]))
        key++;
    return key;
}

static void sort_by_key(npr_search *search, sort_key key, npr_keyed *items) {
    const npr_problem *p = search->problem;
    const int64_t *loads = key == BY_LOAD ? load_tree(search) : NULL;
    for (int32_t i = 0; i < p->item_count; i++) {
        const npr_item *item = &p->items[items[i].index];
        if (key == BY_LOAD)
            items[i].key = -highest_load(loads, p->section_count, item);
        else if (key == BY_START)
            items[i].key = item->first;
        else if (key == BY_END)
            items[i].key = -item->last;
        else if (key == BY_SIZE)
            items[i].key = -item->size;
        else
            items[i].key = overhang(p, item);
    }
    npr_sort(search->call, items, (size_t)p->item_count);
}

void npr_order_by(npr_search *search, const char *priority, int32_t *order) {
    const npr_problem *p = search->problem;
    npr_call *call = search->call;
    size_t count = (size_t)p->item_count;
    npr_arena before = *call->arena;
    npr_keyed *keyed = NPR_NEW_RAW(call, npr_keyed, count);
    for (size_t i = 0; i < count; i++) /* backwards, so that of two alike but for size the larger comes first */
        keyed[i] =
            (npr_keyed){.key = npr_descending(npr_merit(&p->items[count - 1 - i], priority)), .index = count - 1 - i};
    npr_sort(call, keyed, count);
    if (sort_key_of(priority) != BY_MERIT_ALONE)
        sort_by_key(search, sort_key_of(priority), keyed);
    for (size_t i = 0; i < count; i++)
        order[i] = (int32_t)keyed[i].index;
    npr_arena_rewind(call->arena, before);
    npr_spend(search->budget, 40 * (int64_t)count);
}
