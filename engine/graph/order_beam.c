/* Reorders a window of steps. A state is a set of steps that have run, with the least peak that reaches it; each layer
 * has one step more, and keeps its best states. If none has to be dropped, the search is exact. */
#include "core/checked.h"
#include "core/random.h"
#include "core/sort.h"
#include "graph/ordering.h"

#include <string.h>

enum { WORK_PER_LOOK = 3, WORK_PER_TRY = 12, WORK_PER_STATE = 30, WORK_PER_LAYER = 50, WORK_PER_WINDOW = 500 };
enum { SURPLUS = 3 }; /* children are thinned whenever they are so many times the width */

/* Steps are numbered by their place in the window. */
typedef struct {
    uint32_t parent, step;
} link;

typedef struct {
    uint64_t hash; /* stands for the set; a collision could only lose a state */
    int64_t peak, live, freed;
    link link;
} state;

typedef struct {
    npr_ordering *o;
    npr_order_window w;
    size_t words; /* of a set. Each state has two: the steps that have run, and those that are ready. */
    uint64_t *sets, *new_sets;
    state *states, *children;
    size_t count, child_count;
    int64_t bar;     /* a child of this rank or more would be dropped */
    uint32_t *table; /* children by hash, counted from 1 */
    size_t table_size;
    npr_keyed *ranked;
    bool exact;
} beam;

static void flip(uint64_t *set, size_t i) {
    set[i / 64] ^= UINT64_C(1) << i % 64;
}

static bool contains(const uint64_t *set, size_t i) {
    return set[i / 64] >> i % 64 & 1;
}

/* Whether all of these steps but `except` have run. The last is the likeliest not to. */
static bool all_done(beam *b, const uint64_t *done, npr_indices steps, size_t except) {
    for (size_t i = steps.count; i-- > 0;) {
        size_t place = b->o->places[steps.items[i]];
        b->o->work -= WORK_PER_LOOK;
        bool has_run = place < b->w.from || (place < b->w.to && contains(done, place - b->w.from));
        if (!has_run && steps.items[i] != except)
            return false;
    }
    return true;
}

static npr_effect effect_after(beam *b, const uint64_t *done, size_t at) {
    npr_ordering *o = b->o;
    size_t step = o->best.steps[b->w.from + at];
    for (size_t i = 0; i < o->steps[step].holds.count; i++) {
        size_t value = o->steps[step].holds.items[i];
        o->dying[value] = all_done(b, done, o->problem->values[value].readers, step);
    }
    o->work -=
        WORK_PER_TRY + WORK_PER_LOOK * (int64_t)(o->steps[step].holds.count + o->problem->steps[step].reuse_count);
    return npr_effect_of(o, step);
}

static void run(beam *b, uint64_t *sets, size_t at) {
    const npr_ordering *o = b->o;
    const npr_ordered_step *s = &o->steps[o->best.steps[b->w.from + at]];
    flip(sets, at);
    flip(sets + b->words, at);
    b->o->work -= WORK_PER_STATE + (int64_t)(b->words + s->next.count);
    for (size_t i = 0; i < s->next.count; i++) {
        size_t next = s->next.items[i];
        if (o->places[next] < b->w.to && all_done(b, sets, o->problem->steps[next].after, NPR_ABSENT))
            flip(sets + b->words, o->places[next] - b->w.from);
    }
}

/* Lower is better. Ranking by the live bytes instead would favour states that put off their large steps. */
static int64_t rank(const state *s) {
    return s->peak - s->freed;
}

static uint32_t *slot_of(const beam *b, uint64_t hash) {
    size_t at = hash & (b->table_size - 1);
    while (b->table[at] && b->children[b->table[at] - 1].hash != hash)
        at = (at + 1) & (b->table_size - 1);
    return &b->table[at];
}

/* Latest first, so that each is still found. */
static void clear_table(beam *b) {
    for (size_t i = b->child_count; i-- > 0;)
        *slot_of(b, b->children[i].hash) = 0;
}

/* Keeps the best children, in their order. */
static void thin(beam *b) {
    for (size_t i = 0; i < b->child_count; i++)
        b->ranked[i] = (npr_keyed){rank(&b->children[i]), i};
    npr_sort(b->o->call, b->ranked, b->child_count);
    npr_keyed last = b->ranked[b->w.width - 1];
    size_t kept = 0;
    clear_table(b);
    for (size_t i = 0; i < b->child_count; i++)
        if (rank(&b->children[i]) < last.key + (i <= last.index)) {
            b->children[kept++] = b->children[i];
            *slot_of(b, b->children[i].hash) = (uint32_t)kept;
        }
    b->o->work -= WORK_PER_STATE * (int64_t)b->child_count;
    b->child_count = kept;
    b->bar = last.key;
    b->exact = false;
}

static void offer(beam *b, state child) {
    if (rank(&child) >= b->bar)
        return;
    child.hash ^= npr_random(&(uint64_t){child.link.step});
    uint32_t *slot = slot_of(b, child.hash);
    b->o->work -= WORK_PER_TRY;
    if (!*slot) {
        b->children[b->child_count++] = child;
        *slot = (uint32_t)b->child_count;
    } else if (child.peak < b->children[*slot - 1].peak)
        b->children[*slot - 1] = child;
    if (b->child_count == SURPLUS * b->w.width)
        thin(b);
}

/* A step that raises neither the peak nor the live bytes can only help the others, so it is the only child. */
static void expand(beam *b, size_t parent, state *options) {
    const state *s = &b->states[parent];
    const uint64_t *done = b->sets + 2 * b->words * parent;
    size_t count = 0;
    for (size_t word = 0; word < b->words; word++)
        for (uint64_t ready = done[b->words + word]; ready; ready &= ready - 1) {
            size_t at = 64 * word + (size_t)__builtin_ctzll(ready);
            npr_effect e = effect_after(b, done, at);
            state child = {.hash = s->hash,
                           .peak = npr_max(s->peak, s->live + e.rise),
                           .live = s->live + e.change,
                           .freed = s->freed + e.freed,
                           .link = {(uint32_t)parent, (uint32_t)at}};
            if (child.peak == s->peak && e.change <= 0) {
                offer(b, child);
                return;
            }
            options[count] = child;
            count += child.peak < b->w.limit;
        }
    for (size_t i = 0; i < count; i++)
        offer(b, options[i]);
}

/* Makes the children the states, and gives how each was reached. */
static const link *next_layer(beam *b) {
    if (b->child_count > b->w.width)
        thin(b);
    link *links = NPR_NEW_RAW(b->o->call, link, b->child_count);
    size_t size = 2 * b->words;
    for (size_t i = 0; i < b->child_count; i++) {
        b->states[i] = b->children[i];
        links[i] = b->children[i].link;
        memcpy(b->new_sets + size * i, b->sets + size * links[i].parent, size * sizeof *b->sets);
        run(b, b->new_sets + size * i, links[i].step);
    }
    uint64_t *old = b->sets;
    b->sets = b->new_sets;
    b->new_sets = old;
    b->count = b->child_count;
    clear_table(b);
    b->child_count = 0;
    b->bar = INT64_MAX;
    b->o->work -= WORK_PER_LAYER;
    return links;
}

static void adopt(beam *b, const link *const *layers) {
    npr_ordering *o = b->o;
    size_t from = b->w.from;
    size_t size = b->w.to - from;
    size_t *order = NPR_NEW_RAW(o->call, size_t, size);
    uint64_t *done = NPR_NEW(o->call, uint64_t, b->words);
    for (size_t i = size, at = 0; i-- > 0; at = layers[i][at].parent)
        order[i] = layers[i][at].step;
    for (size_t i = 0; i < size; i++) {
        npr_effect e = effect_after(b, done, order[i]);
        o->best.loads[from + i] = o->best.live[from + i] + e.rise;
        o->best.live[from + i + 1] = o->best.live[from + i] + e.change;
        flip(done, order[i]);
        order[i] = o->best.steps[from + order[i]];
    }
    for (size_t i = 0; i < size; i++) {
        o->best.steps[from + i] = order[i];
        o->places[order[i]] = from + i;
    }
}

bool npr_search_window(npr_ordering *o, npr_order_window window) {
    npr_call *call = o->call;
    npr_arena before = *call->arena;
    size_t size = window.to - window.from;
    beam b = {.o = o,
              .w = window,
              .words = (size + 63) / 64,
              .count = 1,
              .bar = INT64_MAX,
              .table_size = 8 * window.width,
              .exact = true};
    b.sets = NPR_NEW_RAW(call, uint64_t, 2 * b.words * window.width);
    b.new_sets = NPR_NEW_RAW(call, uint64_t, 2 * b.words * window.width);
    b.states = NPR_NEW_RAW(call, state, window.width);
    b.children = NPR_NEW_RAW(call, state, SURPLUS * window.width);
    b.ranked = NPR_NEW_RAW(call, npr_keyed, SURPLUS * window.width);
    b.table = NPR_NEW(call, uint32_t, b.table_size);
    state *options = NPR_NEW_RAW(call, state, size);
    const link **layers = NPR_NEW_RAW(call, const link *, size);
    memset(b.sets, 0, 2 * b.words * sizeof *b.sets);
    o->work -= WORK_PER_WINDOW + (int64_t)b.table_size;
    b.states[0] = (state){.peak = window.enough, .live = o->best.live[window.from]};
    for (size_t at = 0; at < size; at++)
        if (all_done(&b, b.sets, o->problem->steps[o->best.steps[window.from + at]].after, NPR_ABSENT))
            flip(b.sets + b.words, at);
    size_t layer = 0;
    for (; layer < size && b.count > 0 && o->work > 0; layer++) {
        size_t parent = 0;
        while (parent < b.count && o->work > 0)
            expand(&b, parent++, options);
        b.exact &= parent == b.count;
        layers[layer] = next_layer(&b);
    }
    bool found = layer == size && b.count > 0;
    bool proved = b.exact && (found ? b.states[0].peak > window.enough : b.count == 0);
    if (found)
        adopt(&b, layers);
    npr_arena_rewind(call->arena, before);
    return proved;
}
