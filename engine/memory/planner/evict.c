/* Lowers a plan by eviction. What sticks out above a capacity is taken out. Each waiting item goes into the lowest hole
 * or, if there is none, where it displaces the least weight; those that it displaces wait in turn. An item gets heavier
 * each time that it is displaced, so the awkward ones come to stay and the others find room around them. */
#include "core/checked.h"
#include "core/random.h"
#include "core/sort.h"
#include "memory/planner/layout.h"

#include <math.h>
#include <string.h>

static const double FIRST_AMBITION = 0.45, AMBITION = 0.1, LEAST_AMBITION = 0.005;

typedef struct {
    npr_search *search;
    npr_layout *layout;
    NPR_LIST(int32_t) waiting;
    NPR_LIST(npr_keyed) edges;     /* the index is twice an item, plus 1 at an end */
    double *bulks, *weights;       /* 0 for a fixed item */
    double backlog, least_backlog; /* the bulk of those that wait */
    int32_t *collisions;           /* scratch, by item */
    int64_t capacity;              /* 0 until it has one */
    double ambition;               /* how much of the way from the best peak to the goal the capacity lies */
    int64_t patience;              /* steps that may pass without a new least backlog */
} eviction;

static void evict(eviction *e, int32_t item) {
    npr_take_out(e->layout, item);
    *NPR_PUSH(e->search->call, e->waiting) = item;
    e->backlog += e->bulks[item];
}

/* Sets the capacity, and lets the weights fade. */
static void aim(eviction *e, double ambition) {
    npr_search *search = e->search;
    const npr_problem *p = search->problem;
    int64_t least = npr_max(search->goal, search->bound);
    e->ambition = ambition;
    e->capacity = npr_max(least, search->peak - 1 - (int64_t)(ambition * (double)(search->peak - 1 - least)));
    e->least_backlog = INFINITY;
    for (int32_t i = 0; i < p->item_count; i++) {
        if (e->layout->offsets[i] > e->capacity - p->items[i].size)
            evict(e, i);
        e->weights[i] = e->bulks[i] + 0.8 * (e->weights[i] - e->bulks[i]);
    }
    search->budget->spent += 4 * (int64_t)p->item_count;
}

static void adopt_best(eviction *e) {
    npr_reset_layout(e->layout, e->search->offsets);
    e->waiting.count = 0;
    aim(e, AMBITION);
}

static eviction *new_eviction(npr_search *search) {
    const npr_problem *p = search->problem;
    eviction *e = NPR_NEW_RAW(search->call, eviction, 1);
    *e = (eviction){.search = search,
                    .layout = npr_new_layout(search),
                    .collisions = NPR_NEW(search->call, int32_t, (size_t)p->item_count),
                    .bulks = NPR_NEW(search->call, double, (size_t)p->item_count),
                    .weights = NPR_NEW(search->call, double, (size_t)p->item_count)};
    for (const npr_piece *piece = p->pieces; piece < p->pieces + p->piece_count; piece++)
        if (p->items[piece->item].fixed == NPR_UNPLACED)
            e->bulks[piece->item] +=
                pow((double)(piece->high - piece->low), 0.8) * pow(piece->last - piece->first, 1.2);
    memcpy(e->weights, e->bulks, (size_t)p->item_count * sizeof *e->weights);
    search->budget->spent += 40 * (int64_t)p->piece_count;
    /* A poor plan is not worth mending. With the long items at the bottom, few have to move. */
    bool poor = npr_is_poor(search);
    if (!poor || !npr_fill_first_fit(e->layout, "slim", INT64_MAX))
        npr_reset_layout(e->layout, search->offsets);
    e->ambition = poor ? FIRST_AMBITION : AMBITION;
    return e;
}

/* The offsets up to `highest` at which the item in hand starts or ceases to collide with another, in order. */
static void find_edges(eviction *e, int64_t highest) {
    npr_search *search = e->search;
    e->edges.count = 0;
    for (size_t i = 0; i < e->layout->cursors.count && npr_spend(search->budget, 0); i++) {
        npr_cursor c = e->layout->cursors.items[i];
        int64_t slice_start = (c.slice - e->layout->slices) * e->layout->slice_width;
        size_t count_before = e->edges.count;
        for (const npr_piece *other = c.next; other < c.next + c.slice->count && other->low - c.piece->high < highest;
             other++) {
            int64_t meeting = npr_max(other->first, c.piece->first); /* only the slice that has it counts the pair */
            int64_t start = npr_max(other->low - c.piece->high + search->problem->unit, 0);
            int64_t end = other->high - c.piece->low;
            if ((meeting < slice_start) | (meeting >= other->last) | (meeting >= c.piece->last) | (end <= 0))
                continue;
            *NPR_PUSH(search->call, e->edges) = (npr_keyed){.key = start, .index = 2 * (size_t)other->item};
            if (end <= highest)
                *NPR_PUSH(search->call, e->edges) = (npr_keyed){.key = end, .index = 2 * (size_t)other->item + 1};
        }
        search->budget->spent += (int64_t)(4 * c.slice->count + 18 * (e->edges.count - count_before));
    }
    npr_sort(search->call, e->edges.items, e->edges.count);
    *NPR_PUSH(search->call, e->edges) = (npr_keyed){.key = highest + 1, .index = 0};
}

/* The offset at which the item displaces least, or NPR_UNPLACED if fixed items bar them all. */
static int64_t cheapest_offset(eviction *e, int32_t index) {
    const npr_problem *p = e->search->problem;
    int64_t highest = e->capacity - p->items[index].size;
    npr_open_cursors(e->layout, index);
    find_edges(e, highest);
    int64_t best = NPR_UNPLACED;
    int barred = 0;
    double weight = 0;
    double least = INFINITY;
    int64_t from = 0; /* the weight holds from here to the next edge */
    for (size_t i = 0; from <= highest; i++) {
        npr_keyed edge = e->edges.items[i];
        if (weight < least && barred == 0 && from < edge.key) {
            int64_t offset = npr_lowest_legal(p, &p->items[index], from);
            if (offset < edge.key && offset <= highest) {
                best = offset;
                least = weight;
            }
        }
        int sign = edge.index % 2 ? -1 : 1;
        weight += sign * e->weights[edge.index / 2];
        barred += sign * (e->weights[edge.index / 2] == 0);
        from = edge.key;
    }
    return best;
}

/* The edges are those of the item in hand. */
static void displace(eviction *e, int64_t offset) {
    for (const npr_keyed *edge = e->edges.items; edge->key <= offset; edge++)
        e->collisions[edge->index / 2] += edge->index % 2 ? -1 : 1;
    for (const npr_keyed *edge = e->edges.items; edge->key <= offset; edge++) {
        size_t item = edge->index / 2;
        if (e->collisions[item] > 0) {
            e->collisions[item] = 0;
            e->weights[item] += e->bulks[item];
            evict(e, (int32_t)item);
        }
    }
}

/* The heaviest of a few. */
static int32_t next_waiting(eviction *e) {
    int32_t *chosen = NULL;
    for (int i = 0; i < 6; i++) {
        int32_t *drawn = &e->waiting.items[npr_random_below(&e->search->random, e->waiting.count)];
        if (!chosen || e->weights[*drawn] > e->weights[*chosen])
            chosen = drawn;
    }
    int32_t item = *chosen;
    *chosen = e->waiting.items[--e->waiting.count];
    e->backlog -= e->bulks[item];
    return item;
}

static void place_next(eviction *e) {
    npr_search *search = e->search;
    int32_t item = next_waiting(e);
    int64_t size = search->problem->items[item].size;
    int64_t offset = npr_lowest_fit(e->layout, item, 0, search->budget->limit);
    if (offset > e->capacity - size) {
        offset = cheapest_offset(e, item);
        if (!npr_spend(search->budget, 300)) /* it may not have seen every edge */
            return;
        if (offset == NPR_UNPLACED) {
            search->bound =
                npr_max(search->bound, npr_saturating_add(npr_lowest_clear(search, item, 0, INT64_MAX), size));
            adopt_best(e);
            return;
        }
        displace(e, offset);
    }
    npr_put_in(e->layout, item, offset);
    if (e->backlog < e->least_backlog) {
        e->least_backlog = e->backlog;
        e->patience = 100 + 2 * (int64_t)e->waiting.count + search->problem->item_count / 16;
    }
    /* Only a finished plan counts, so it also asks less as the budget runs out. A jump back shakes a stuck plan. */
    if (--e->patience == 0 || e->ambition > AMBITION + npr_share_left(search->budget))
        aim(e, e->ambition < LEAST_AMBITION ? AMBITION : 0.85 * e->ambition);
}

bool npr_evict(npr_search *search, void **state) {
    if (!*state)
        *state = new_eviction(search);
    eviction *e = *state;
    if (e->waiting.count == 0) {
        npr_offer(search, e->layout->offsets);
        aim(e, e->capacity == 0 ? e->ambition : fmin(1.2 * e->ambition, AMBITION));
    } else if (search->peak <= e->capacity) {
        adopt_best(e);
    } else {
        place_next(e);
    }
    return npr_spend(search->budget, 100);
}
