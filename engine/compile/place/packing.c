/* Gives each block its space and its offset. A space is a reuse region, which is planned. The arena's ends with the
 * blocks that want fixed addresses, and is followed by the atomic and I/O regions, each in a row. */
#include "compile/compilation.h"

#include "core/clock.h"
#include "core/sort.h"
#include "memory/memory.h"
#include "memory/planner/plan.h"

#include <math.h>
#include <string.h>

static const double minor_share = 0.1; /* of a search's time, for one that only prepares or explains it */

typedef struct {
    npr_compilation *c;
    size_t space;
    const size_t *space_of;
    int64_t part_size;
} packer;

static npr_region region_of(const packer *p, size_t block) {
    return p->space == 0 ? p->c->allocations.items[block].region : NPR_REGION_REUSE;
}

static npr_indices blocks_in(const packer *p, npr_region first, npr_region last) {
    size_t *blocks = NPR_NEW_RAW(p->c->call, size_t, p->c->allocations.count);
    size_t count = 0;
    for (size_t i = 0; i < p->c->allocations.count; i++)
        if (p->space_of[i] == p->space && region_of(p, i) >= first && region_of(p, i) <= last)
            blocks[count++] = i;
    return (npr_indices){blocks, count};
}

int64_t *npr_live_bytes(const npr_compilation *c, const npr_indices *blocks) {
    size_t steps = c->request->op_count + 2;
    int64_t *live = NPR_NEW(c->call, int64_t, steps);
    for (size_t i = 0; i < (blocks ? blocks->count : c->blocks.count); i++) {
        const npr_block_demand *block = &c->blocks.items[blocks ? blocks->items[i] : i];
        for (const npr_strip *s = block->strips; s < block->strips + block->strip_count; s++) {
            live[s->lower] = npr_add(c->call, live[s->lower], s->size);
            live[s->upper] = npr_subtract(c->call, live[s->upper], s->size);
        }
    }
    for (size_t at = 1; at < steps; at++)
        live[at] = npr_add(c->call, live[at - 1], live[at]);
    return live;
}

static int64_t most_live(const npr_compilation *c, npr_indices blocks, int64_t *step) {
    const int64_t *live = npr_live_bytes(c, &blocks);
    *step = 0;
    for (int64_t at = 1; at <= (int64_t)c->request->op_count; at++)
        *step = live[at] > live[*step] ? at : *step;
    return live[*step];
}

int64_t npr_fullest_step(const npr_compilation *c, size_t space, int64_t *step) {
    packer p = {(npr_compilation *)c, space, .space_of = c->space_of};
    return most_live(c, blocks_in(&p, NPR_REGION_REUSE, NPR_REGION_FIXED), step);
}

/* What a search is to find, besides its blocks. */
typedef struct {
    int64_t part_size, capacity;
    double share;
    const int64_t *pinned; /* offsets of the blocks of the fixed region, or NULL */
    npr_buffer barrier; /* if it has a size, it lies above those so that nothing else reaches into them from outside */
} goal;

/* Sets the blocks' offsets. Gives the peak, and in `*least` what no plan can be below. */
static int64_t search(const packer *p, npr_indices blocks, goal g, int64_t *offsets, int64_t *least) {
    npr_compilation *c = p->c;
    npr_call *call = c->call;
    npr_arena before = *call->arena;
    size_t count = 1;
    for (size_t i = 0; i < blocks.count; i++)
        count += c->blocks.items[blocks.items[i]].strip_count;
    npr_buffer *buffers = NPR_NEW_RAW(call, npr_buffer, count);
    size_t *numbers = NPR_NEW_RAW(call, size_t, count);
    npr_indices *groups = NPR_NEW_RAW(call, npr_indices, blocks.count);
    npr_plan_request request = {.buffers = buffers, .groups = groups, .capacity = {g.capacity > 0, g.capacity}};
    request.time_limit =
        c->deadline ? fmax((c->deadline - npr_seconds(CLOCK_MONOTONIC)) * c->time_share * g.share, 1e-9) : 0;
    for (size_t i = 0; i < blocks.count; i++) {
        size_t block = blocks.items[i];
        const npr_block_demand *demand = &c->blocks.items[block];
        npr_buffer *first = &buffers[request.buffer_count];
        if (demand->strip_count > 1)
            groups[request.group_count++] = (npr_indices){&numbers[request.buffer_count], demand->strip_count};
        for (const npr_strip *s = demand->strips; s < demand->strips + demand->strip_count; s++) {
            numbers[request.buffer_count] = request.buffer_count;
            buffers[request.buffer_count++] = (npr_buffer){.lower = s->lower, .upper = s->upper, .size = s->size};
        }
        int64_t alignment = c->needs.items[block].alignment; /* sizes are whole blocks, so offsets are too */
        first->alignment = (npr_optional){alignment > npr_settings_of(call)->block_alignment, alignment};
        if (g.pinned && region_of(p, block) == NPR_REGION_FIXED)
            first->offset = npr_given(g.pinned[block]);
    }
    if (g.barrier.size > 0)
        buffers[request.buffer_count++] = g.barrier;
    npr_plan_outcome outcome = {0};
    if (blocks.count > 0)
        outcome = npr_search_plan(call, &request, (npr_plan_options){.compiling = true, .part_size = g.part_size});
    for (size_t i = 0, at = 0; i < blocks.count; at += c->blocks.items[blocks.items[i++]].strip_count)
        offsets[blocks.items[i]] = outcome.result.offsets[at];
    c->result.cancelled |= outcome.result.cancelled;
    if (least)
        *least = outcome.least_peak;
    npr_arena_rewind(call->arena, before);
    return outcome.result.peak;
}

typedef struct {
    int64_t *offsets; /* by block */
    int64_t end;
    NPR_LIST(int64_t) part_starts;
} layout;

/* Adds the blocks that a plan has in [low, high) to a layout. Stretches that nothing uses are left out, which shrinks
 * each part to what it holds. */
static void adopt(const packer *p, npr_indices blocks, const int64_t *planned, int64_t low, int64_t high,
                  int64_t part_size, layout *to) {
    npr_compilation *c = p->c;
    npr_keyed *order = NPR_NEW_RAW(c->call, npr_keyed, blocks.count);
    size_t count = 0;
    int64_t unit = 1; /* blocks move by a multiple of this, and so stay aligned */
    for (size_t i = 0; i < blocks.count; i++) {
        unit = npr_lcm(c->call, unit, c->needs.items[blocks.items[i]].alignment);
        if (planned[blocks.items[i]] >= low && planned[blocks.items[i]] < high)
            order[count++] = (npr_keyed){planned[blocks.items[i]], blocks.items[i]};
    }
    npr_sort(c->call, order, count);
    for (int64_t i = 0, reach = 0, shift = 0; i < (int64_t)count; i++) {
        int64_t offset = order[i].key;
        if (offset >= reach)
            shift = npr_align(c->call, to->end - offset, unit);
        if (i == 0 || (offset >= reach && part_size > 0 && offset % part_size == 0))
            *NPR_PUSH(c->call, to->part_starts) = offset + shift;
        reach = npr_max(reach, offset + c->allocations.items[order[i].index].size);
        to->offsets[order[i].index] = offset + shift;
        to->end = npr_add(c->call, reach, shift);
    }
}

/* Plans the reuse region with the fixed blocks at its end, where they pin no more bytes than they need by themselves.
 */
static layout plan_region(const packer *p, goal g, int64_t bound, int64_t *least) {
    npr_compilation *c = p->c;
    npr_indices free = blocks_in(p, NPR_REGION_REUSE, NPR_REGION_REUSE);
    npr_indices fixed = blocks_in(p, NPR_REGION_FIXED, NPR_REGION_FIXED);
    int64_t *planned = NPR_NEW_RAW(c->call, int64_t, c->allocations.count);
    int64_t fixed_end = search(p, fixed, (goal){.share = minor_share}, planned, NULL);
    layout apart = {.offsets = NPR_NEW_RAW(c->call, int64_t, c->allocations.count)};
    goal alone = g;
    alone.share *= fixed.count > 0 ? 0.5 : 1;
    alone.capacity = g.capacity > 0 ? npr_max(g.capacity - fixed_end, 1) : 0;
    search(p, free, alone, planned, fixed.count == 0 && g.part_size == 0 ? least : NULL);
    adopt(p, free, planned, 0, INT64_MAX, g.part_size, &apart);
    adopt(p, fixed, planned, 0, INT64_MAX, 0, &apart);
    if (fixed.count == 0 || apart.end <= npr_max(bound, g.capacity) || c->result.cancelled)
        return apart;

    /* Other blocks may use the fixed ones' bytes while those are idle. */
    int64_t block = npr_settings_of(c->call)->block_alignment;
    int64_t above = npr_align(c->call, npr_add(c->call, fixed_end, block), g.part_size ? g.part_size : block);
    npr_indices all = blocks_in(p, NPR_REGION_REUSE, NPR_REGION_FIXED);
    g.pinned = planned;
    g.barrier = (npr_buffer){
        .upper = (int64_t)c->request->op_count + 1, .size = above - fixed_end, .offset = npr_given(fixed_end)};
    g.capacity = g.capacity > 0 ? npr_saturating_add(g.capacity, g.barrier.size) : 0;
    search(p, all, g, planned, NULL);
    layout mixed = {.offsets = NPR_NEW_RAW(c->call, int64_t, c->allocations.count)};
    adopt(p, all, planned, above, INT64_MAX, g.part_size, &mixed);
    adopt(p, all, planned, 0, above, 0, &mixed);
    return mixed.end < apart.end ? mixed : apart;
}

/* In the I/O region the inputs come last, by ascending size, so that one transfer can fill the small ones. */
static int64_t line_up(const packer *p, npr_region region, int64_t end, int64_t *offsets) {
    npr_compilation *c = p->c;
    npr_indices blocks = blocks_in(p, region, region);
    int64_t *input_bytes = NPR_NEW(c->call, int64_t, c->allocations.count);
    for (size_t i = 0; i < c->storage_count; i++)
        if (c->storages[i].graph_input)
            input_bytes[c->storages[i].block] = c->storages[i].bytes;
    npr_keyed *order = NPR_NEW_RAW(c->call, npr_keyed, blocks.count);
    for (size_t i = 0; i < blocks.count; i++)
        order[i] = (npr_keyed){input_bytes[blocks.items[i]], blocks.items[i]};
    npr_sort(c->call, order, blocks.count);
    for (size_t i = 0; i < blocks.count; i++) {
        offsets[order[i].index] = npr_align(c->call, end, c->needs.items[order[i].index].alignment);
        end = npr_add(c->call, offsets[order[i].index], c->allocations.items[order[i].index].size);
    }
    return end;
}

static int64_t part_size_of(const npr_compilation *c, int64_t bound) {
    if (c->depth > 0 || !npr_has_rules(c, "arena_parts"))
        return 0;
    int64_t block = npr_settings_of(c->call)->block_alignment;
    npr_split_request arena = {.dynamic_parent = c->request->dynamic_parent, .reuse_end = bound};
    int64_t wanted = npr_ask(c->call, npr_arena_facts(c->call, &arena), "part_size").integer;
    return wanted == 0 ? 0 : npr_max(wanted - wanted % block, block);
}

/* What the parts and the fixed addresses cost, by planning without them. */
static void measure_costs(const packer *p, int64_t end, int64_t bound) {
    npr_compilation *c = p->c;
    npr_listener listener = c->call->listener;
    c->call->listener.trace = NULL;
    int64_t unparted = end;
    if (p->part_size > 0 && end > bound)
        unparted = npr_min(end, plan_region(p, (goal){.share = minor_share}, bound, NULL).end);
    int64_t unpinned = unparted;
    if (blocks_in(p, NPR_REGION_FIXED, NPR_REGION_FIXED).count > 0 && unparted > bound)
        unpinned =
            npr_min(unparted, search(p, blocks_in(p, NPR_REGION_REUSE, NPR_REGION_FIXED), (goal){.share = minor_share},
                                     NPR_NEW_RAW(c->call, int64_t, c->allocations.count), NULL));
    c->parts_cost = end - unparted;
    c->fixed_cost = unparted - unpinned;
    c->call->listener = listener;
}

static int64_t pack(void *compilation, size_t space, const size_t *space_of, int64_t *offsets) {
    npr_compilation *c = compilation;
    packer p = {c, space, .space_of = space_of};
    npr_indices planned = blocks_in(&p, NPR_REGION_REUSE, NPR_REGION_FIXED);
    int64_t bound = most_live(c, planned, &(int64_t){0});
    int64_t least = bound;
    int64_t lasting = line_up(&p, NPR_REGION_IO, line_up(&p, NPR_REGION_ATOMIC, 0, offsets), offsets);
    int64_t room = npr_value_or(c->spaces[space].capacity, INT64_MAX) - lasting;
    p.part_size = space == 0 ? part_size_of(c, bound) : 0;
    goal g = {p.part_size, .share = c->space_count > 1 ? 0.5 : 0.9};
    layout best = plan_region(&p, g, bound, &least);
    bool can_evict = false;
    for (size_t i = 0; i < planned.count; i++)
        can_evict |= c->blocks.items[planned.items[i]].allowed != UINT64_C(1) << space;
    if (best.end > room && least <= room && !can_evict && c->persists && !c->deadline && !c->result.cancelled) {
        g.capacity = room; /* the rules give more work to a search for any fit */
        layout fitted = plan_region(&p, g, bound, &least);
        best = fitted.end < best.end ? fitted : best;
    }
    for (size_t i = 0; i < planned.count; i++)
        offsets[planned.items[i]] = best.offsets[planned.items[i]];
    c->bounds[space] = npr_add(c->call, least, lasting);
    if (space > 0)
        return best.end;
    measure_costs(&p, best.end, bound);
    memcpy(&c->part_starts, &best.part_starts, sizeof c->part_starts);
    c->result.reuse_end = best.end;
    c->result.atomic_end = line_up(&p, NPR_REGION_ATOMIC, best.end, offsets);
    return c->result.io_end = line_up(&p, NPR_REGION_IO, c->result.atomic_end, offsets);
}

void npr_pack_blocks(npr_compilation *c) {
    npr_call *call = c->call;
    int64_t capacities[NPR_MAX_SPACES];
    int64_t costs[NPR_MAX_SPACES];
    c->spaces = npr_copy(call, c->spaces, c->space_count * sizeof *c->spaces);
    for (size_t s = 0; s < c->space_count; s++) {
        capacities[s] = npr_value_or(c->spaces[s].capacity, INT64_MAX);
        costs[s] = c->spaces[s].cost;
        c->spaces[s].alignment = npr_settings_of(call)->block_alignment;
    }
    bool plain = !c->request->dynamic_parent; /* the arena is one region */
    for (size_t i = 0; i < c->allocations.count; i++)
        plain &= c->allocations.items[i].region == NPR_REGION_REUSE;
    int64_t *offsets = NPR_NEW(call, int64_t, c->allocations.count);
    c->space_of = NPR_NEW(call, size_t, c->allocations.count);
    npr_choose_spaces(call,
                      &(npr_choice_of_spaces){c->blocks.items, c->blocks.count, capacities, costs, c->space_count,
                                              npr_ask(call, c->facts, "space_work").integer, pack, c,
                                              .trimmable = plain ? UINT64_MAX : UINT64_MAX - 1},
                      c->space_of, offsets);
    for (size_t i = 0; i < c->allocations.count; i++) {
        npr_space *space = &c->spaces[c->space_of[i]];
        c->allocations.items[i].offset = offsets[i];
        space->size = npr_max(space->size, offsets[i] + c->allocations.items[i].size);
        space->alignment = npr_lcm(call, space->alignment, c->needs.items[i].alignment);
        space->traffic = npr_saturating_add(space->traffic, c->blocks.items[i].traffic);
    }
    if (plain)
        c->result.reuse_end = c->result.atomic_end = c->result.io_end = c->spaces[0].size;
    c->overfull = NPR_ABSENT;
    for (size_t s = c->space_count; s-- > 0;)
        c->overfull = c->spaces[s].size > capacities[s] ? s : c->overfull;
}
