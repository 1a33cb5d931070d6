/* Plans fewer, larger blocks. Two blocks with one lifetime can be stacked, and two of one size can be joined end to
 * end, into a rectangle that wastes nothing. A poor match keeps better ones from being made, so it stays near the
 * surface, where breaking blocks up and fusing them in another order mends it. */
#include "core/checked.h"
#include "core/random.h"
#include "memory/planner/search.h"

enum { SLOTS_PER_ITEM = 16, IDLE_ROUNDS = 30, FIRST_WORK = 5 * 1000 * 1000 };

static const double BREAKING_CHANCE = 0.65;

typedef struct block {
    int64_t size;
    int32_t first, last;
    struct block *parts[2]; /* NULL in an item */
    bool pinned;            /* it has a fixed item */
    bool exposed;           /* it is looking for a match */
} block;

typedef NPR_LIST(block *) blocks;

typedef struct {
    npr_search *search;
    block *all; /* the items, and as many more */
    blocks outermost, unused, pile;
    block **by_side; /* a hash table that forgets on a collision, and is never cleared */
    size_t fewest;
    int64_t idle_rounds, work;
} fusion;

static block **slot(const fusion *f, int64_t length, int64_t place) {
    uint64_t seed = (uint64_t)length * 0x100000001b3U + ((uint64_t)place << 32);
    return &f->by_side[npr_random_below(&seed, SLOTS_PER_ITEM * (size_t)f->search->problem->item_count)];
}

/* The three kinds of key share one table, and differ in their signs. */
static block **starting_at(const fusion *f, int64_t size, int32_t section) {
    return slot(f, size, section);
}

static block **ending_at(const fusion *f, int64_t size, int32_t section) {
    return slot(f, size, -section);
}

static block **with_lifetime(const fusion *f, int32_t first, int32_t last) {
    return slot(f, -first, last);
}

static bool joins(const block *a, const block *b) {
    return a && b && a->exposed != b->exposed && a->size == b->size && a->last == b->first;
}

/* Fuses the block with exposed ones for as long as any matches. */
static void settle(fusion *f, block *b) {
    for (;; f->search->budget->spent += 100) {
        block *before = *ending_at(f, b->size, b->first);
        block *after = *starting_at(f, b->size, b->last);
        block **twin = with_lifetime(f, b->first, b->last);
        block fused;
        if (joins(before, b)) {
            fused = (block){.size = b->size, .first = before->first, .last = b->last, .parts = {before, b}};
        } else if (joins(b, after)) {
            fused = (block){.size = b->size, .first = b->first, .last = after->last, .parts = {b, after}};
        } else if (*twin && (*twin)->exposed && (*twin)->first == b->first && (*twin)->last == b->last) {
            fused = (block){.size = (*twin)->size + b->size, .first = b->first, .last = b->last, .parts = {*twin, b}};
        } else {
            b->exposed = true;
            *NPR_PUSH(f->search->call, f->outermost) = b;
            *twin = b;
            *starting_at(f, b->size, b->first) = b;
            *ending_at(f, b->size, b->last) = b;
            return;
        }
        fused.parts[0]->exposed = fused.parts[1]->exposed = false;
        fused.pinned = fused.parts[0]->pinned || fused.parts[1]->pinned;
        b = f->unused.items[--f->unused.count];
        *b = fused;
    }
}

/* Whether the block must be planned as its parts: it holds a fixed item, or fixed items could come between them. */
static bool hinders_fixed(const npr_problem *p, const block *b) {
    bool stacked = b->parts[0]->size != b->size;
    return b->pinned || (stacked && p->fixed_top > 0);
}

/* Fills the pile with the outermost blocks, or with their parts: by chance, or else for the sake of fixed items. */
static void break_up(fusion *f, bool by_chance) {
    npr_search *search = f->search;
    f->pile.count = 0;
    for (size_t i = 0; i < f->outermost.count; i++)
        if (f->outermost.items[i]->exposed)
            *NPR_PUSH(search->call, f->pile) = f->outermost.items[i];
    for (size_t i = 0; i < f->pile.count; search->budget->spent += 50) {
        block *b = f->pile.items[i];
        if (by_chance)
            b->exposed = false;
        bool breaks = b->parts[0] && (by_chance ? npr_random_fraction(&search->random) <= BREAKING_CHANCE
                                                : hinders_fixed(search->problem, b));
        if (!breaks) {
            i++;
            continue;
        }
        f->pile.items[i] = b->parts[0];
        *NPR_PUSH(search->call, f->pile) = b->parts[1];
        if (by_chance)
            *NPR_PUSH(search->call, f->unused) = b;
    }
}

/* Gives the number of blocks that are left. */
static size_t fuse_again(fusion *f) {
    break_up(f, true);
    f->outermost.count = 0;
    while (f->pile.count > 0) {
        block **drawn = &f->pile.items[npr_random_below(&f->search->random, f->pile.count)];
        settle(f, *drawn);
        *drawn = f->pile.items[--f->pile.count];
    }
    return f->unused.count;
}

static void plan_blocks(fusion *f) {
    npr_call *call = f->search->call;
    const npr_problem *p = f->search->problem;
    break_up(f, false);
    npr_arena before = *call->arena;
    size_t count = f->pile.count;
    npr_buffer *buffers = NPR_NEW_RAW(call, npr_buffer, count);
    block **placed = NPR_NEW_RAW(call, block *, 2 * (size_t)p->item_count);
    int64_t *offsets = NPR_NEW_RAW(call, int64_t, 2 * (size_t)p->item_count);
    for (size_t i = 0; i < count; i++) {
        block *b = placed[i] = f->pile.items[i];
        buffers[i] = (npr_buffer){.lower = b->first,
                                  .upper = b->last,
                                  .size = b->size,
                                  .offset = {.given = b->pinned, .value = b->pinned ? p->items[b - f->all].fixed : 0}};
    }
    int64_t *planned =
        npr_plan_within(f->search, &(npr_plan_request){.buffers = buffers, .buffer_count = count}, f->work);
    for (size_t i = 0; i < count; i++)
        offsets[placed[i] - f->all] = planned[i];
    for (size_t i = 0; i < count; i++) { /* parts join the list, and so hand their offsets on in turn */
        const block *b = placed[i];
        if (!b->parts[0])
            continue;
        int64_t offset = offsets[b - f->all];
        offsets[b->parts[0] - f->all] = offset;
        offsets[b->parts[1] - f->all] = npr_saturating_add(offset, b->size - b->parts[1]->size);
        placed[count++] = b->parts[0];
        placed[count++] = b->parts[1];
    }
    npr_offer(f->search, offsets);
    npr_arena_rewind(call->arena, before);
}

static fusion *new_fusion(npr_search *search) {
    npr_call *call = search->call;
    size_t count = (size_t)search->problem->item_count;
    fusion *f = NPR_NEW_RAW(call, fusion, 1);
    *f = (fusion){.search = search,
                  .all = NPR_NEW_RAW(call, block, 2 * count),
                  .by_side = NPR_NEW(call, block *, SLOTS_PER_ITEM * count),
                  .fewest = count,
                  .work = FIRST_WORK};
    for (size_t i = 0; i < count; i++) {
        const npr_item *item = &search->problem->items[i];
        f->all[i] = (block){.size = item->size,
                            .first = item->first,
                            .last = item->last,
                            .pinned = item->fixed != NPR_UNPLACED,
                            .exposed = true};
        *NPR_PUSH(call, f->outermost) = &f->all[i];
        *NPR_PUSH(call, f->unused) = &f->all[count + i];
    }
    return f;
}

bool npr_fuse(npr_search *search, void **state) {
    const npr_problem *p = search->problem;
    if (p->gaps || p->aligning || search->nested)
        return false;
    if (!*state)
        *state = new_fusion(search);
    fusion *f = *state;
    size_t count = fuse_again(f);
    f->idle_rounds = count < f->fewest ? 0 : f->idle_rounds + 1;
    f->fewest = count < f->fewest ? count : f->fewest;
    if (f->idle_rounds < IDLE_ROUNDS && count > 1)
        return count <= (size_t)p->item_count * 3 / 4;
    if (count > (size_t)p->item_count / 4) /* the blocks would be no easier to plan, and leave less choice */
        return false;
    plan_blocks(f);
    f->idle_rounds = 0;
    f->work = npr_saturating_add(f->work, f->work / 2);
    return true;
}
