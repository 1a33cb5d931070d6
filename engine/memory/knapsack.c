/* Takes bids greedily by gain over rent, which is nearly the best where blocks are small. Then a beam sweeps through
 * time and decides the doubtful bids again, at most 64 at a moment, so that a state is one word however many are live.
 * Where the beam never has to drop a state, it is exact. */
#include "memory/knapsack.h"

#include "core/checked.h"
#include "core/random.h"
#include "core/sort.h"

#include <math.h>
#include <string.h>

enum { SLOTS = 64, FIRST_WIDTH = 16, MOST_WIDTH = 1 << 14, WORK_PER_STATE = 4, WORK_PER_BID = 400 };

static void settle(int64_t *nodes, size_t node) {
    int64_t least = npr_min(nodes[2 * node], nodes[2 * node + 1]);
    nodes[2 * node] -= least;
    nodes[2 * node + 1] -= least;
    nodes[node] += least;
}

npr_room npr_new_room(npr_call *call, const int64_t *bytes, size_t moments) {
    npr_room room = {.leaves = 2};
    while (room.leaves < moments + 2)
        room.leaves *= 2;
    room.nodes = NPR_NEW(call, int64_t, 2 * room.leaves);
    memcpy(room.nodes + room.leaves + 1, bytes, moments * sizeof *bytes); /* a spare leaf lies at each end */
    for (size_t node = room.leaves - 1; node > 0; node--)
        settle(room.nodes, node);
    return room;
}

static void add_room(npr_room room, const npr_block_demand *block, int64_t sign) {
    for (const npr_strip *s = block->strips; s < block->strips + block->strip_count; s++)
        for (size_t left = room.leaves + (size_t)s->lower, right = room.leaves + (size_t)s->upper + 1; left > 1;
             left /= 2, right /= 2) {
            int64_t bytes = left / 2 == right / 2 ? 0 : sign * s->size;
            room.nodes[left ^ 1] += left % 2 ? 0 : bytes;
            room.nodes[right ^ 1] += right % 2 ? bytes : 0;
            settle(room.nodes, left / 2);
            settle(room.nodes, right / 2);
        }
}

bool npr_try_room(npr_room room, const npr_block_demand *block, bool stays) {
    add_room(room, block, -1);
    bool fits = room.nodes[1] >= 0;
    if (!fits || !stays)
        add_room(room, block, 1);
    return fits;
}

/* From 0 for a bid that pays no rent, through a half where the rent equals the gain, to 1. */
static double burden(const npr_knapsack *k, const npr_bid *bid) {
    double rent = npr_rent(k->rents, bid->block);
    return rent / (rent + bid->gain);
}

/* Tells whether all were taken. */
static bool take_greedily(npr_call *call, const npr_knapsack *k) {
    npr_room room = npr_new_room(call, k->room, k->moments);
    npr_keyed *ranked = NPR_NEW_RAW(call, npr_keyed, k->bid_count);
    for (size_t i = 0; i < k->bid_count; i++)
        ranked[i] = (npr_keyed){.key = (int64_t)((burden(k, &k->bids[i]) + !k->bids[i].taken) * 0x1p40), .index = i};
    npr_sort(call, ranked, k->bid_count);
    bool all = true;
    for (size_t i = 0; i < k->bid_count; i++) {
        npr_bid *bid = &k->bids[ranked[i].index];
        bid->taken = npr_try_room(room, bid->block, true);
        all &= bid->taken;
    }
    return all;
}

typedef struct {
    uint64_t taken; /* by slot */
    int64_t load;
    double gain;  /* over the choice that the sweep began with */
    double debt;  /* the rent that its blocks have yet to pay */
    size_t flips; /* its latest flip, counted from 1 */
} state;

typedef struct {
    uint32_t bid, earlier;
} flip;

typedef struct {
    enum { OPEN, LOAD, CLOSE } kind;
    size_t bid;
    int64_t bytes;
} event;

typedef struct {
    npr_call *call;
    const npr_knapsack *k;
    size_t width;
    /* The first goes on as the choice that the sweep began with. It is never dropped, so no sweep loses. */
    state *states;
    size_t count;
    uint32_t *table;
    NPR_LIST(flip) flips;
    NPR_LIST(event) events;
    NPR_LIST(npr_keyed) schedule;
    int64_t *settled; /* changes in the load of the bids that are taken and not in doubt */
    int64_t spent;
    bool exact;
} beam;

/* What ends at a moment comes before what begins there. */
static void schedule(beam *b, int64_t moment, bool begins, event e) {
    *NPR_PUSH(b->call, b->schedule) = (npr_keyed){.key = 2 * moment + begins, .index = b->events.count};
    *NPR_PUSH(b->call, b->events) = e;
}

/* Schedules the bids whose rent is nearest to their gain, with some noise so that sweeps differ. */
static void choose_doubtful(beam *b, uint64_t *seed) {
    const npr_knapsack *k = b->k;
    npr_keyed *ranked = NPR_NEW_RAW(b->call, npr_keyed, k->bid_count);
    for (size_t i = 0; i < k->bid_count; i++)
        ranked[i] = (npr_keyed){
            .key = (int64_t)(fabs(burden(k, &k->bids[i]) - 0.5) * npr_random_fraction(seed) * 0x1p32), .index = i};
    npr_sort(b->call, ranked, k->bid_count);
    int64_t *slots = NPR_NEW_RAW(b->call, int64_t, k->moments);
    for (size_t m = 0; m < k->moments; m++)
        slots[m] = SLOTS;
    npr_room room = npr_new_room(b->call, slots, k->moments);
    for (size_t i = 0; i < k->bid_count; i++) {
        size_t bid = ranked[i].index;
        const npr_block_demand *t = k->bids[bid].block;
        npr_strip life = {.size = 1, .lower = INT64_MAX};
        for (const npr_strip *s = t->strips; s < t->strips + t->strip_count; s++)
            if (s->lower < s->upper)
                life = (npr_strip){
                    .size = 1, .lower = npr_min(life.lower, s->lower), .upper = npr_max(life.upper, s->upper)};
        if (life.upper == 0 || !npr_try_room(room, &(npr_block_demand){.strips = &life, .strip_count = 1}, true)) {
            b->exact &= life.upper == 0;
            if (k->bids[bid].taken)
                npr_add_changes(b->settled, t);
            continue;
        }
        schedule(b, life.lower, true, (event){.kind = OPEN, .bid = bid, .bytes = 0});
        for (const npr_strip *s = t->strips; s < t->strips + t->strip_count; s++)
            if (s->lower < s->upper) {
                schedule(b, s->lower, true, (event){.kind = LOAD, .bid = bid, .bytes = s->size});
                schedule(b, s->upper, false, (event){.kind = LOAD, .bid = bid, .bytes = -s->size});
            }
        schedule(b, life.upper, false, (event){.kind = CLOSE, .bid = bid, .bytes = 0});
    }
    npr_sort(b->call, b->schedule.items, b->schedule.count);
}

/* Keeps the states that are no worse than the mean, which needs no sorting. */
static void thin(beam *b) {
    double sum = 0, best = -INFINITY;
    for (size_t i = 1; i < b->count; i++) {
        double worth = b->states[i].gain - b->states[i].debt;
        sum += worth;
        best = worth > best ? worth : best;
    }
    double mean = fmin(sum / (double)(b->count - 1), best);
    size_t kept = 1;
    for (size_t i = 1; i < b->count && kept < b->count - b->count / 8; i++) {
        b->states[kept] = b->states[i];
        kept += b->states[i].gain - b->states[i].debt >= mean;
    }
    b->spent += 2 * WORK_PER_STATE * (int64_t)b->count;
    b->count = kept;
    b->exact = false;
}

static void branch(beam *b, size_t index, uint64_t slot) {
    const npr_bid *bid = &b->k->bids[index];
    double rent = npr_rent(b->k->rents, bid->block);
    while (b->count > b->width)
        thin(b);
    for (size_t i = 0; i < b->count; i++) {
        state *same = &b->states[i];
        state *other = &b->states[b->count + i];
        *NPR_PUSH(b->call, b->flips) = (flip){.bid = (uint32_t)index, .earlier = (uint32_t)same->flips};
        *other = *same;
        other->flips = b->flips.count;
        other->gain += bid->taken ? -bid->gain : bid->gain;
        state *holder = bid->taken ? same : other;
        holder->taken |= slot;
        holder->debt += rent;
    }
    b->count *= 2;
}

/* Changes the load of the states that hold the slot, lets them pay, and drops those that do not fit. */
static void advance(beam *b, uint64_t slot, int64_t bytes, double price, int64_t room) {
    size_t kept = 0;
    for (size_t i = 0; i < b->count; i++) {
        state s = b->states[i];
        s.load += s.taken & slot ? bytes : 0;
        s.debt -= price * (double)s.load;
        b->states[kept] = s;
        kept += s.load <= room;
    }
    b->spent += WORK_PER_STATE * (int64_t)b->count;
    b->count = kept;
}

/* Frees the slot. States that then hold the same blocks have the same future, so only the best is kept. */
static void merge(beam *b, uint64_t slot) {
    size_t size = 4 * b->count;
    size_t kept = 0;
    memset(b->table, 0, size * sizeof *b->table);
    for (size_t i = 0; i < b->count; i++) {
        state s = b->states[i];
        s.taken &= ~slot;
        uint64_t hash = s.taken;
        size_t at = npr_random_below(&hash, size);
        while (b->table[at] && b->states[b->table[at] - 1].taken != s.taken)
            at = (at + 1) % size;
        if (!b->table[at]) {
            b->states[kept++] = s;
            b->table[at] = (uint32_t)kept;
        } else if (s.gain > b->states[b->table[at] - 1].gain)
            b->states[b->table[at] - 1] = s;
    }
    b->spent += 3 * WORK_PER_STATE * (int64_t)b->count;
    b->count = kept;
}

static void sweep(beam *b) {
    const npr_knapsack *k = b->k;
    uint64_t *slots = NPR_NEW_RAW(b->call, uint64_t, k->bid_count);
    uint64_t used = 0;
    int64_t settled = 0;
    for (size_t m = 0, next = 0; m <= k->moments; m++) {
        settled += b->settled[m];
        int64_t room = m < k->moments ? k->room[m] - settled : 0;
        for (; next < b->schedule.count && (size_t)b->schedule.items[next].key / 2 == m; next++) {
            event e = b->events.items[b->schedule.items[next].index];
            if (e.kind == OPEN) {
                slots[e.bid] = ~used & (used + 1); /* the lowest free one */
                used |= slots[e.bid];
                branch(b, e.bid, slots[e.bid]);
            } else if (e.kind == CLOSE) {
                used &= ~slots[e.bid];
                merge(b, slots[e.bid]);
            } else
                advance(b, slots[e.bid], e.bytes, 0, e.bytes > 0 ? room : INT64_MAX);
        }
        if (m < k->moments)
            advance(b, 0, 0, k->rents[m + 1] - k->rents[m], room);
    }
    for (size_t f = b->states[0].flips; f > 0; f = b->flips.items[f - 1].earlier)
        k->bids[b->flips.items[f - 1].bid].taken ^= true;
}

void npr_fill_knapsack(npr_call *call, const npr_knapsack *knapsack, int64_t work) {
    enum { MOST_FLIPS = 1 << 23 };
    npr_arena before = *call->arena;
    bool exact = take_greedily(call, knapsack);
    npr_arena_rewind(call->arena, before);
    int64_t bids = (int64_t)knapsack->bid_count;
    int64_t fixed_work = WORK_PER_BID * bids;
    int64_t work_per_width = WORK_PER_STATE * (12 * bids + (int64_t)knapsack->moments);
    uint64_t seed = 0;
    for (int64_t width = FIRST_WIDTH; !exact && width <= MOST_WIDTH; width *= 2) {
        int64_t affordable = npr_min((work - fixed_work) / work_per_width, MOST_FLIPS / bids);
        if (affordable < FIRST_WIDTH / 2)
            break;
        beam b = {.call = call, .k = knapsack, .width = (size_t)npr_min(width, affordable), .count = 1, .exact = true};
        b.states = NPR_NEW(call, state, 2 * b.width);
        b.table = NPR_NEW_RAW(call, uint32_t, 8 * b.width);
        b.settled = NPR_NEW(call, int64_t, knapsack->moments + 1);
        choose_doubtful(&b, &seed);
        sweep(&b);
        work -= fixed_work + b.spent;
        exact = b.exact;
        npr_arena_rewind(call->arena, before);
    }
}
