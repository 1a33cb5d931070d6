#include "memory/planner/valley_state.h"

#include "core/checked.h"
#include "core/sort.h"

#include <string.h>

void npr_init_valley_state(npr_valley_state *v, npr_search *search) {
    npr_call *call = search->call;
    const npr_problem *p = search->problem;
    size_t items = (size_t)p->item_count;
    size_t edges = (size_t)p->section_count + 1;
    *v = (npr_valley_state){.search = search,
                            .problem = p,
                            .floors = NPR_NEW(call, int64_t, edges),
                            .remaining = NPR_NEW(call, int64_t, edges),
                            .crossing = NPR_NEW(call, int64_t, edges),
                            .weights = NPR_NEW(call, double, edges),
                            .sizes = NPR_NEW(call, int64_t, items),
                            .starts = NPR_NEW(call, int64_t, items),
                            .banned_at = NPR_NEW(call, int64_t, items),
                            .unplaced = NPR_NEW(call, int64_t, items / NPR_WORD_BITS + 1),
                            .items_before = NPR_NEW(call, int32_t, edges),
                            .reason = NPR_NEW(call, npr_bits, edges / NPR_WORD_BITS + 1),
                            .reason_words = edges / NPR_WORD_BITS + 1,
                            .load_steps = NPR_NEW(call, int64_t, edges),
                            .by_start = NPR_NEW(call, npr_keyed, items)};
    for (size_t i = 0; i < items; i++) {
        v->grain = npr_gcd(p->items[i].alignment, v->grain);
        v->items_before[p->items[i].first + 1]++;
    }
    for (size_t s = 1; s < edges; s++)
        v->items_before[s] += v->items_before[s - 1];
    for (size_t i = 0; i < items; i++)
        v->sizes[i] = npr_saturating_add(p->items[i].size, npr_padding(p->items[i].size, v->grain));
}

static void set(npr_valley_state *v, int64_t *where, int64_t value) {
    *NPR_PUSH(v->search->call, v->trail) = (npr_change){.where = where, .was = *where};
    *where = value;
}

void npr_valley_undo(npr_valley_state *v, size_t trail_length) {
    v->work += 2 * (int64_t)(v->trail.count - trail_length);
    for (size_t i = v->trail.count; i-- > trail_length;)
        *v->trail.items[i].where = v->trail.items[i].was;
    v->trail.count = trail_length;
}

void npr_valley_implicate(npr_valley_state *v, int32_t first, int32_t last) {
    for (int32_t s = first; s < last; s++)
        v->reason[(uint32_t)s / NPR_WORD_BITS] |= (npr_bits)1 << ((uint32_t)s % NPR_WORD_BITS);
}

bool npr_valley_implicates(const npr_valley_state *v, int32_t first, int32_t last) {
    for (int32_t s = first; s < last; s++)
        if (v->reason[s / NPR_WORD_BITS] >> (s % NPR_WORD_BITS) & 1)
            return true;
    return false;
}

void npr_valley_blame(npr_valley_state *v, int32_t section) {
    memset(v->reason, 0, v->reason_words * sizeof *v->reason);
    npr_valley_implicate(v, section, section + 1);
    v->weights[section] += 1;
}

/* Too much in `section` cannot start below `height`. For each such item, one section that holds it up is enough. */
static bool overfull(npr_valley_state *v, int32_t section, int64_t height) {
    int32_t left = section;
    int32_t right = section;
    while (left >= 0 && v->floors[left] < height)
        left--;
    while (right < v->problem->section_count && v->floors[right] < height)
        right++;
    npr_valley_blame(v, section);
    NPR_EACH_UNPLACED(v, i, 0, v->items_before[section + 1]) {
        const npr_item *item = &v->problem->items[i];
        if (item->last <= section || v->starts[i] < height)
            continue;
        if (item->first <= left)
            npr_valley_implicate(v, left, left + 1);
        else if (item->last > right)
            npr_valley_implicate(v, right, right + 1);
        else /* it was lifted above the floors */
            npr_valley_implicate(v, item->first, item->last);
    }
    return false;
}

/* Items that were raised, the sections that they cover, and the least and greatest of their starts, old and new. */
typedef struct {
    int32_t first, last;
    int64_t lowest, highest;
} disturbance;

static void add_load(npr_valley_state *v, int32_t index, const disturbance *d) {
    const npr_item *item = &v->problem->items[index];
    v->load_steps[item->first > d->first ? item->first : d->first] += v->sizes[index];
    v->load_steps[item->last] -= v->sizes[index];
}

static bool fits_above(npr_valley_state *v, int64_t height, const disturbance *d) {
    int64_t room = npr_max(v->ceiling - height, 0);
    int64_t load = 0;
    v->work += d->last - d->first;
    for (int32_t s = d->first; s < d->last; s++) {
        load += v->load_steps[s];
        if (load > room)
            return overfull(v, s, height);
    }
    return true;
}

/* The bound: in each section, the items that cannot start below a height must fit above it. Only the disturbed sections
 * and heights need another look. */
static bool still_fits(npr_valley_state *v, const disturbance *d) {
    memset(v->load_steps + d->first, 0, (size_t)(v->problem->section_count + 1 - d->first) * sizeof *v->load_steps);
    size_t between = 0;
    NPR_EACH_UNPLACED(v, i, 0, v->items_before[d->last]) {
        v->work += 3;
        if (v->problem->items[i].last <= d->first || v->starts[i] <= d->lowest)
            continue;
        if (v->starts[i] >= d->highest)
            add_load(v, i, d);
        else
            v->by_start[between++] = (npr_keyed){.key = -v->starts[i], .index = (size_t)i};
    }
    if (!fits_above(v, d->highest, d))
        return false;
    npr_sort(v->search->call, v->by_start, between);
    v->work += 15 * (int64_t)between;
    for (size_t k = 0; k < between; k++) {
        add_load(v, (int32_t)v->by_start[k].index, d);
        bool last_at_height = k + 1 == between || v->by_start[k + 1].key != v->by_start[k].key;
        if (last_at_height && !fits_above(v, -v->by_start[k].key, d))
            return false;
    }
    return true;
}

/* INT64_MAX where there is no place. */
static int64_t start_above(const npr_valley_state *v, int32_t index, int64_t floor) {
    const npr_item *item = &v->problem->items[index];
    if (!v->problem->constrained)
        return floor;
    int64_t start = item->fixed != NPR_UNPLACED ? item->fixed : npr_lowest_clear(v->search, index, floor, INT64_MAX);
    return start < floor || start > v->capacity - item->size ? INT64_MAX : start;
}

bool npr_valley_raise(npr_valley_state *v, int32_t first, int32_t last, int64_t height) {
    for (int32_t s = first; s < last; s++)
        set(v, &v->floors[s], height);
    disturbance d = {.first = first, .last = last, .lowest = INT64_MAX, .highest = -1};
    NPR_EACH_UNPLACED(v, i, 0, v->items_before[last]) {
        const npr_item *item = &v->problem->items[i];
        v->work += 3;
        if (item->last <= first || v->starts[i] >= height)
            continue;
        d.lowest = npr_min(d.lowest, v->starts[i]);
        set(v, &v->starts[i], start_above(v, i, height));
        d.highest = npr_max(d.highest, v->starts[i]);
        d.first = item->first < d.first ? item->first : d.first;
        d.last = item->last > d.last ? item->last : d.last;
    }
    return d.highest < 0 || still_fits(v, &d);
}

bool npr_valley_place(npr_valley_state *v, int32_t index) {
    const npr_item *item = &v->problem->items[index];
    int64_t *word = &v->unplaced[index / NPR_WORD_BITS];
    set(v, word, (int64_t)((npr_bits)*word & ~((npr_bits)1 << (index % NPR_WORD_BITS))));
    for (int32_t s = item->first; s < item->last; s++) {
        set(v, &v->remaining[s], v->remaining[s] - v->sizes[index]);
        if (s + 1 < item->last)
            set(v, &v->crossing[s], v->crossing[s] - 1);
    }
    return npr_valley_raise(v, item->first, item->last, v->starts[index] + v->sizes[index]);
}

void npr_valley_ban(npr_valley_state *v, int32_t item) {
    set(v, &v->banned_at[item], v->starts[item]);
}

bool npr_valley_reset(npr_valley_state *v, int64_t capacity) {
    const npr_problem *p = v->problem;
    v->capacity = capacity;
    v->ceiling = npr_saturating_add(capacity, npr_padding(capacity, v->grain));
    v->trail.count = 0;
    for (int32_t s = 0; s < p->section_count; s++) {
        v->floors[s] = v->remaining[s] = v->crossing[s] = 0;
        v->weights[s] = v->weights[s] == 0 ? 1 : 1 + (v->weights[s] - 1) / 10;
    }
    for (int32_t i = 0; i < p->item_count; i++) {
        const npr_item *item = &p->items[i];
        v->unplaced[i / NPR_WORD_BITS] |= (int64_t)((npr_bits)1 << (i % NPR_WORD_BITS));
        v->banned_at[i] = NPR_UNPLACED;
        v->starts[i] = start_above(v, i, 0);
        v->work += 2 * (int64_t)(item->last - item->first);
        for (int32_t s = item->first; s < item->last; s++) {
            if (v->sizes[i] > v->ceiling - v->remaining[s]) /* so no later sum of sizes can wrap */
                return false;
            v->remaining[s] += v->sizes[i];
            v->crossing[s] += s + 1 < item->last;
        }
    }
    return still_fits(v, &(disturbance){.first = 0, .last = p->section_count, .lowest = 0, .highest = INT64_MAX});
}
