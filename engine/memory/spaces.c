/* First a byte gets a price in each space at each moment, at which demand about meets the room (Lagrange multipliers).
 * Then the spaces are filled from the cheapest on, each as a knapsack in which a block bids what its best later space
 * would cost it, rent included. Where the packer then needs more than the capacity, the room shrinks at those moments.
 */
#include "memory/spaces.h"

#include "core/checked.h"
#include "core/sort.h"
#include "memory/knapsack.h"

#include <math.h>
#include <string.h>

enum { PRICE_ROUNDS = 100, WORK_PER_QUOTE = 8, WORK_PER_PACKED = 4000, PACKS = 8, ATTEMPTS = 4 };

typedef struct {
    npr_call *call;
    const npr_choice_of_spaces *problem;
    size_t *spaces;
    int64_t *offsets;
    npr_block_demand *blocks; /* with moments for times, and only the spaces that can be of use */
    size_t moments;
    uint64_t contested;            /* the bounded spaces that some block may take or leave */
    double *rents[NPR_MAX_SPACES]; /* of those; see npr_rent() */
    int64_t used[NPR_MAX_SPACES];  /* by the latest pack */
    bool overloaded;               /* the latest room_in() found less than none */
} chooser;

static uint64_t bit(size_t space) {
    return UINT64_C(1) << space;
}

static size_t first_of(uint64_t spaces) {
    return (size_t)__builtin_ctzll(spaces);
}

static bool several(uint64_t spaces) {
    return (spaces & (spaces - 1)) != 0;
}

static int64_t size_of(const npr_block_demand *b) {
    int64_t size = 0;
    for (size_t i = 0; i < b->strip_count; i++)
        size += b->strips[i].size; /* count_moments() has checked the sum of all */
    return size;
}

/* Only the times count at which something has been born and something is about to die. */
static void count_moments(chooser *c) {
    size_t count = 0;
    for (size_t b = 0; b < c->problem->block_count; b++)
        count += c->blocks[b].strip_count;
    npr_strip *strips = NPR_NEW(c->call, npr_strip, count);
    npr_arena before = *c->call->arena;
    npr_keyed *ends = NPR_NEW_RAW(c->call, npr_keyed, 2 * count);
    int64_t total = 0;
    for (size_t b = 0, at = 0; b < c->problem->block_count; b++) {
        const npr_strip *given = c->blocks[b].strips;
        c->blocks[b].strips = strips + at;
        for (size_t i = 0; i < c->blocks[b].strip_count; i++, at++) {
            strips[at].size = given[i].size;
            total = npr_add(c->call, total, given[i].size);
            ends[at] = (npr_keyed){.key = given[i].upper, .index = at};
            ends[count + at] = (npr_keyed){.key = npr_min(given[i].lower, given[i].upper), .index = count + at};
        }
    }
    npr_sort(c->call, ends, 2 * count);
    for (size_t i = 0; i < 2 * count; i++)
        if (ends[i].index < count) {
            c->moments += i > 0 && ends[i - 1].index >= count;
            strips[ends[i].index].upper = (int64_t)c->moments;
        } else
            strips[ends[i].index - count].lower = (int64_t)c->moments;
    npr_arena_rewind(c->call->arena, before);
}

/* What is left at each moment by the blocks that can go nowhere else, of the spaces that are `open`. */
static int64_t *room_in(chooser *c, size_t space, uint64_t open) {
    int64_t *room = NPR_NEW(c->call, int64_t, c->moments + 1);
    int64_t load = 0;
    c->overloaded = false;
    for (size_t b = 0; b < c->problem->block_count; b++)
        if (c->spaces[b] == NPR_ABSENT && (c->blocks[b].allowed & open) == bit(space))
            npr_add_changes(room, &c->blocks[b]);
    for (size_t m = 0; m < c->moments; m++) {
        load += room[m];
        c->overloaded |= load > c->problem->capacities[space];
        room[m] = npr_max(c->problem->capacities[space] - load, 0);
    }
    return room;
}

static void bar_what_cannot_fit(chooser *c, size_t space) {
    npr_arena before = *c->call->arena;
    npr_room room = npr_new_room(c->call, room_in(c, space, UINT64_MAX), c->moments);
    for (npr_block_demand *b = c->blocks; b < c->blocks + c->problem->block_count; b++)
        if (several(b->allowed) && b->allowed & bit(space) &&
            (size_of(b) > c->problem->capacities[space] || !npr_try_room(room, b, false)))
            b->allowed &= ~bit(space);
    npr_arena_rewind(c->call->arena, before);
}

/* The least that one of these spaces costs the block, with its rent, beyond `base` for each byte moved. */
static double least_cost(const chooser *c, const npr_block_demand *b, uint64_t spaces, int64_t base, size_t *best) {
    double least = INFINITY;
    for (; spaces; spaces &= spaces - 1) {
        size_t s = first_of(spaces);
        double quote = (double)b->traffic * ((double)c->problem->costs[s] - (double)base) +
                       (c->rents[s] ? npr_rent(c->rents[s], b) : 0);
        if (quote < least) {
            least = quote;
            *best = s;
        }
    }
    return least;
}

/* Prices rise where more is wanted than there is room for, and fall elsewhere, by ever smaller factors. */
static void find_prices(chooser *c, int64_t work) {
    const npr_choice_of_spaces *p = c->problem;
    double stakes = 1, area = 1;
    int64_t quotes = 1;
    int64_t *room[NPR_MAX_SPACES];
    int64_t *wanted[NPR_MAX_SPACES];
    for (const npr_block_demand *b = c->blocks; b < c->blocks + p->block_count; b++) {
        if (!several(b->allowed))
            continue;
        double first_cost = (double)p->costs[first_of(b->allowed)];
        quotes += __builtin_popcountll(b->allowed);
        for (uint64_t rest = b->allowed; rest; rest &= rest - 1)
            stakes += (double)b->traffic * fabs((double)p->costs[first_of(rest)] - first_cost);
        for (size_t i = 0; i < b->strip_count; i++)
            area += (double)b->strips[i].size * (double)(b->strips[i].upper - b->strips[i].lower);
    }
    for (uint64_t rest = c->contested; rest; rest &= rest - 1) {
        quotes += (int64_t)c->moments;
        size_t s = first_of(rest);
        room[s] = room_in(c, s, UINT64_MAX);
        wanted[s] = NPR_NEW(c->call, int64_t, c->moments + 1);
        c->rents[s] = NPR_NEW(c->call, double, c->moments + 1);
        for (size_t m = 0; m <= c->moments; m++)
            c->rents[s][m] = (double)m * stakes / area;
    }
    int64_t rounds = npr_min(work / (WORK_PER_QUOTE * quotes), PRICE_ROUNDS);
    for (int64_t round = 0; round < rounds; round++) {
        for (const npr_block_demand *b = c->blocks; b < c->blocks + p->block_count; b++) {
            size_t best = 0;
            if (several(b->allowed) && least_cost(c, b, b->allowed, 0, &best) < INFINITY && c->rents[best])
                npr_add_changes(wanted[best], b);
        }
        double step = 0.8 * (double)(rounds - round) / (double)rounds;
        for (uint64_t rest = c->contested; rest; rest &= rest - 1) {
            size_t s = first_of(rest);
            double earlier = 0;
            double *rents = c->rents[s];
            int64_t load = 0;
            for (size_t m = 0; m < c->moments; m++) {
                load += wanted[s][m];
                double want = (double)load, have = (double)room[s][m];
                /* The floor lets a price rise again that was lost in the rounding of the sums. */
                double price = fmax(rents[m + 1] - earlier, 1e-6 * stakes / area);
                earlier = rents[m + 1];
                rents[m + 1] = rents[m] + price * (1 + step * (want - have) / (want + have + 1));
            }
            memset(wanted[s], 0, (c->moments + 1) * sizeof *wanted[s]);
        }
    }
}

static int64_t end_of(const chooser *c, size_t b) {
    return npr_add(c->call, c->offsets[b], size_of(&c->blocks[b]));
}

/* Where the blocks of a packed space must end, given what the packer adds after the last of them. */
static int64_t ceiling_of(const chooser *c, size_t space) {
    int64_t highest = 0;
    for (size_t b = 0; b < c->problem->block_count; b++)
        if (c->spaces[b] == space)
            highest = npr_max(highest, end_of(c, b));
    return highest - (c->used[space] - c->problem->capacities[space]);
}

/* The bytes that the packer put too high, at each moment. */
static int64_t *overhang_in(const chooser *c, size_t space) {
    int64_t *over = NPR_NEW(c->call, int64_t, c->moments + 1);
    int64_t ceiling = ceiling_of(c, space);
    for (size_t b = 0; b < c->problem->block_count; b++) {
        if (c->spaces[b] != space)
            continue;
        int64_t top = npr_subtract(c->call, c->offsets[b], ceiling);
        for (size_t i = 0; i < c->blocks[b].strip_count; i++) {
            npr_strip above = c->blocks[b].strips[i];
            top = npr_add(c->call, top, above.size);
            above.size = npr_max(npr_min(top, above.size), 0);
            npr_add_changes(over, &(npr_block_demand){.strips = &above, .strip_count = 1});
        }
    }
    for (size_t m = 1; m < c->moments; m++)
        over[m] += over[m - 1];
    return over;
}

/* Evicts the blocks that lie too high, if all of them can go to a later space. */
static bool trim(chooser *c, size_t space, uint64_t later) {
    int64_t ceiling = ceiling_of(c, space);
    for (size_t b = 0; b < c->problem->block_count; b++)
        if (ceiling < 0 || (c->spaces[b] == space && end_of(c, b) > ceiling && !(c->blocks[b].allowed & later)))
            return false;
    for (size_t b = 0; b < c->problem->block_count; b++)
        if (c->spaces[b] == space && end_of(c, b) > ceiling)
            c->spaces[b] = NPR_ABSENT;
    return true;
}

/* Mildly at first, since another choice that is almost as good often packs. Later the whole space shrinks too. */
static void shrink(const chooser *c, size_t space, int64_t *room, int round) {
    npr_arena before = *c->call->arena;
    const int64_t *over = overhang_in(c, space);
    double share = (double)(1 << round) / 4;
    double excess = (double)(c->used[space] - c->problem->capacities[space]);
    for (size_t m = 0; m < c->moments; m++) {
        double cut = ceil(share * ((double)over[m] + (round < PACKS / 2 ? 0 : excess / 8)));
        room[m] -= cut < (double)room[m] ? (int64_t)cut : room[m];
    }
    npr_arena_rewind(c->call->arena, before);
}

/* Gives the space its blocks, from those that have none yet, and packs it. Tells whether they fit. */
static bool fill(chooser *c, size_t space, uint64_t later, int64_t work) {
    const npr_choice_of_spaces *p = c->problem;
    int64_t *room = c->rents[space] ? room_in(c, space, later | bit(space)) : NULL;
    NPR_LIST(npr_bid) bids = {0};
    for (size_t b = 0; b < p->block_count; b++) {
        const npr_block_demand *block = &c->blocks[b];
        if (c->spaces[b] != NPR_ABSENT || !(block->allowed & bit(space)))
            continue;
        double gain = least_cost(c, block, block->allowed & later, p->costs[space], &(size_t){0});
        if (gain == INFINITY)
            c->spaces[b] = space;
        else if (gain > 0)
            *NPR_PUSH(c->call, bids) = (npr_bid){.block = block, .gain = gain, .taken = false};
    }
    npr_knapsack knapsack = {
        .bids = bids.items, .bid_count = bids.count, .room = room, .rents = c->rents[space], .moments = c->moments};
    for (int round = 0;; round++) {
        if (bids.count > 0 && round < PACKS) {
            work /= 2;
            npr_fill_knapsack(c->call, &knapsack, work);
        }
        bool changed = round == 0;
        bool any = false;
        for (const npr_bid *bid = bids.items; bid && bid < bids.items + bids.count; bid++) {
            size_t *home = &c->spaces[bid->block - c->blocks];
            bool stays = bid->taken && round < PACKS; /* the last resort is to evict all */
            changed |= stays != (*home != NPR_ABSENT);
            any |= stays;
            *home = stays ? space : NPR_ABSENT;
        }
        if (changed)
            c->used[space] = p->pack(p->user, space, c->spaces, c->offsets);
        if (c->used[space] <= p->capacities[space] || !any || c->overloaded)
            return c->used[space] <= p->capacities[space];
        bool spent = round + 1 >= PACKS / 2 || work / WORK_PER_PACKED < (int64_t)bids.count;
        if ((p->trimmable & bit(space)) && spent && trim(c, space, later))
            return true;
        shrink(c, space, room, round);
    }
}

/* Makes the moments at which a space overflowed so dear that its blocks outbid all others for the earlier spaces.
 * Tells whether any of them has another. */
static bool raise_rents(chooser *c, size_t space) {
    bool movable = false;
    for (size_t b = 0; b < c->problem->block_count; b++)
        movable |= c->spaces[b] == space && several(c->blocks[b].allowed);
    if (!movable)
        return false;
    const int64_t *over = overhang_in(c, space);
    double most = 1, rise = 0;
    for (const npr_block_demand *b = c->blocks; b < c->blocks + c->problem->block_count; b++)
        for (uint64_t rest = b->allowed; rest; rest &= rest - 1)
            most = fmax(most, least_cost(c, b, bit(first_of(rest)), 0, &(size_t){0}));
    for (size_t m = 0; m < c->moments; m++) {
        if (over[m] > 0)
            rise += most;
        c->rents[space][m + 1] += rise;
    }
    return true;
}

void npr_choose_spaces(npr_call *call, const npr_choice_of_spaces *problem, size_t *spaces, int64_t *offsets) {
    size_t count = problem->space_count;
    npr_limit(call, count, NPR_MAX_SPACES, "spaces");
    chooser c = {.call = call,
                 .problem = problem,
                 .spaces = spaces,
                 .offsets = offsets,
                 .blocks = NPR_NEW_RAW(call, npr_block_demand, problem->block_count)};
    npr_keyed by_cost[NPR_MAX_SPACES];
    uint64_t bounded = 0;
    for (size_t s = 0; s < count; s++) {
        by_cost[s] = (npr_keyed){.key = problem->costs[s], .index = s};
        bounded |= problem->capacities[s] < INT64_MAX ? bit(s) : 0;
    }
    npr_sort(call, by_cost, count);
    for (size_t b = 0; b < problem->block_count; b++) {
        uint64_t useful = 0; /* none is after the first that always has room */
        for (size_t i = 0; i < count && !(useful & ~bounded); i++)
            useful |= problem->blocks[b].allowed & bit(by_cost[i].index);
        c.blocks[b] = problem->blocks[b];
        c.blocks[b].allowed = useful;
        c.contested |= several(useful) ? useful & bounded : 0;
        spaces[b] = NPR_ABSENT;
    }
    if (c.contested) {
        count_moments(&c);
        for (uint64_t rest = c.contested; rest; rest &= rest - 1)
            bar_what_cannot_fit(&c, first_of(rest));
        find_prices(&c, problem->work / 4);
    }
    int64_t share = problem->work / npr_max(__builtin_popcountll(c.contested), 1);
    for (int attempt = 1;; attempt++) {
        uint64_t later = UINT64_MAX, crowded = 0;
        for (size_t i = 0; i < count; i++) {
            later &= ~bit(by_cost[i].index);
            if (!fill(&c, by_cost[i].index, later, share / attempt))
                crowded |= bit(by_cost[i].index);
        }
        if (!crowded || attempt == ATTEMPTS)
            return;
        for (; crowded; crowded &= crowded - 1)
            if (!raise_rents(&c, first_of(crowded)))
                return;
        for (size_t b = 0; b < problem->block_count; b++)
            spaces[b] = NPR_ABSENT;
    }
}
