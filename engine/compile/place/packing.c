/* Gives each block its space and its offset. A space is a reuse region, which is planned. The arena's ends with the
 * blocks that want fixed addresses, and is followed by the atomic and I/O regions, each in a row. */
#include "compile/place/placing.h"

#include "core/clock.h"
#include "core/sort.h"
#include "memory/memory.h"
#include "memory/planner/plan.h"

#include <math.h>

/* Shares of the time that is left. */
static const double trial_share = 0.1; /* for an attempt that is not the last */
static const double minor_share = 0.1; /* of an attempt's, for a search that only prepares or explains another */

/* The blocks of the space that is being packed, by region. Other spaces than the arena have only the first. */
typedef struct {
    npr_attempt *attempt;
    npr_call *call;
    npr_index_list regions[NPR_REGION_IO + 1];
    npr_index_list planned; /* the reuse region with the fixed one */
    int64_t bound;          /* the most bytes of those that are live at once */
} packer;

static const npr_planned_block *block_at(const packer *p, size_t block) {
    return &p->attempt->blocks.items[block];
}

static int64_t *new_offsets(const packer *p) {
    return NPR_NEW_RAW(p->call, int64_t, p->attempt->blocks.count);
}

/* One run of the planner. */
typedef struct {
    const packer *packer;
    npr_index_list blocks;
    int64_t part_size, capacity; /* 0 for none */
    double time_share;
    bool pins_fixed;     /* the blocks of the fixed region keep the offsets that they have */
    npr_buffer barrier;  /* if it has a size, it lies above those so that nothing else reaches into them from outside */
    int64_t *offsets;    /* by block; the search sets them */
    int64_t peak, least; /* what it found, and what no plan can be below */
} search;

static double seconds_for(const search *s) {
    const npr_attempt *attempt = s->packer->attempt;
    double deadline = attempt->context.goal->deadline;
    if (!deadline)
        return 0;
    double share = s->time_share * (attempt->choices.is_last ? 1 : trial_share);
    return fmax((deadline - npr_seconds(CLOCK_MONOTONIC)) * share, 1e-9);
}

/* Each strip is a buffer, and the strips of a block are a group. */
static npr_plan_request request_for(npr_call *call, const search *s) {
    size_t room = 1;
    for (size_t i = 0; i < s->blocks.count; i++)
        room += block_at(s->packer, s->blocks.items[i])->at.strip_count;
    npr_buffer *buffers = NPR_NEW_RAW(call, npr_buffer, room);
    size_t *members = NPR_NEW_RAW(call, size_t, room);
    npr_indices *groups = NPR_NEW_RAW(call, npr_indices, s->blocks.count);
    npr_plan_request request = {
        .buffers = buffers, .groups = groups, .capacity = {s->capacity > 0, s->capacity}, .time_limit = seconds_for(s)};
    for (size_t i = 0; i < s->blocks.count; i++) {
        const npr_planned_block *block = block_at(s->packer, s->blocks.items[i]);
        size_t first = request.buffer_count;
        for (size_t k = 0; k < block->at.strip_count; k++) {
            npr_strip strip = block->at.strips[k];
            members[first + k] = first + k;
            buffers[first + k] = (npr_buffer){.lower = strip.lower, .upper = strip.upper, .size = strip.size};
        }
        request.buffer_count += block->at.strip_count;
        if (block->at.strip_count > 1)
            groups[request.group_count++] = (npr_indices){&members[first], block->at.strip_count};
        if (block->alignment > npr_settings_of(call)->block_alignment) /* sizes see to that much */
            buffers[first].alignment = npr_given(block->alignment);
        if (s->pins_fixed && block->at.region == NPR_REGION_FIXED)
            buffers[first].offset = npr_given(s->offsets[s->blocks.items[i]]);
    }
    if (s->barrier.size > 0)
        buffers[request.buffer_count++] = s->barrier;
    return request;
}

static void run_planner(npr_call *call, void *data) {
    search *s = data;
    npr_plan_request request = request_for(call, s);
    npr_plan_options options = {
        .compiling = true, .striped = s->packer->attempt->choices.schedule->calls != NULL, .part_size = s->part_size};
    npr_plan_outcome outcome = npr_search_plan(call, &request, options);
    size_t buffer = 0;
    for (size_t i = 0; i < s->blocks.count; i++) {
        s->offsets[s->blocks.items[i]] = outcome.result.offsets[buffer];
        buffer += block_at(s->packer, s->blocks.items[i])->at.strip_count;
    }
    s->peak = outcome.result.peak;
    s->least = outcome.least_peak;
    s->packer->attempt->packing.cancelled |= outcome.result.cancelled;
}

static search run(search s) {
    if (s.blocks.count > 0)
        npr_run_briefly(s.packer->call, run_planner, &s);
    return s;
}

/* A plan of the reuse region. */
typedef struct {
    int64_t *offsets; /* by block */
    int64_t end;
    int64_t least; /* what no plan can be below */
    npr_addresses part_starts;
} layout;

/* Adds to a layout the blocks that a search put in [low, high). Stretches that nothing uses are left out, which shrinks
 * each part to what it holds. */
static void append(layout *to, const search *found, int64_t low, int64_t high, int64_t part_size) {
    const packer *p = found->packer;
    NPR_LIST(npr_keyed) by_offset = {0};
    int64_t unit = 1; /* blocks move by a multiple of this, and so stay aligned */
    for (size_t i = 0; i < found->blocks.count; i++) {
        size_t block = found->blocks.items[i];
        unit = npr_lcm(p->call, unit, block_at(p, block)->alignment);
        if (found->offsets[block] >= low && found->offsets[block] < high)
            *NPR_PUSH(p->call, by_offset) = (npr_keyed){found->offsets[block], block};
    }
    npr_sort(p->call, by_offset.items, by_offset.count);
    int64_t reach = 0; /* of the blocks so far, where the search put them */
    int64_t shift = 0;
    for (size_t i = 0; i < by_offset.count; i++) {
        int64_t offset = by_offset.items[i].key;
        size_t block = by_offset.items[i].index;
        bool is_clear = offset >= reach;
        if (is_clear)
            shift = npr_align(p->call, to->end - offset, unit);
        if (i == 0 || (is_clear && part_size > 0 && offset % part_size == 0))
            *NPR_PUSH(p->call, to->part_starts) = npr_add(p->call, offset, shift);
        reach = npr_max(reach, offset + block_at(p, block)->at.size);
        to->end = npr_add(p->call, reach, shift);
        to->offsets[block] = offset + shift;
    }
}

/* Lets other blocks use the fixed ones' bytes while those are idle. */
static layout plan_together(search s, const search *fixed) {
    const packer *p = s.packer;
    int64_t block = npr_settings_of(p->call)->block_alignment;
    int64_t above = npr_align(p->call, npr_add(p->call, fixed->peak, block), s.part_size ? s.part_size : block);
    s.blocks = p->planned;
    s.offsets = fixed->offsets;
    s.pins_fixed = true;
    s.barrier = (npr_buffer){
        .upper = npr_duration(p->attempt) + 1, .size = above - fixed->peak, .offset = npr_given(fixed->peak)};
    if (s.capacity > 0)
        s.capacity = npr_saturating_add(s.capacity, s.barrier.size);
    s = run(s);
    layout together = {.offsets = new_offsets(p), .least = p->bound};
    append(&together, &s, above, INT64_MAX, s.part_size);
    append(&together, &s, 0, above, 0);
    return together;
}

/* Plans the reuse region with the fixed blocks at its end, where they pin no more bytes than they need by themselves.
 * `wanted` has the part size, the capacity and the share of time. */
static layout plan_region(search wanted) {
    const packer *p = wanted.packer;
    search fixed = run((search){
        .packer = p, .blocks = p->regions[NPR_REGION_FIXED], .time_share = minor_share, .offsets = new_offsets(p)});
    search others = wanted;
    others.blocks = p->regions[NPR_REGION_REUSE];
    others.offsets = fixed.offsets;
    if (fixed.blocks.count > 0)
        others.time_share /= 2;
    if (wanted.capacity > 0)
        others.capacity = npr_max(wanted.capacity - fixed.peak, 1);
    others = run(others);

    bool is_whole_problem = fixed.blocks.count == 0 && wanted.part_size == 0;
    layout apart = {.offsets = new_offsets(p), .least = is_whole_problem ? others.least : p->bound};
    append(&apart, &others, 0, INT64_MAX, wanted.part_size);
    append(&apart, &fixed, 0, INT64_MAX, 0);
    if (fixed.blocks.count == 0 || apart.end <= npr_max(p->bound, wanted.capacity) || p->attempt->packing.cancelled)
        return apart;
    layout together = plan_together(wanted, &fixed);
    return together.end < apart.end ? together : apart;
}

/* In the I/O region the inputs come last, by ascending size, so that one transfer can fill the small ones. */
static int64_t line_up(const packer *p, npr_region region, int64_t end, int64_t *offsets) {
    const npr_attempt *attempt = p->attempt;
    npr_index_list blocks = p->regions[region];
    if (blocks.count == 0)
        return end;
    int64_t *input_bytes = NPR_NEW(p->call, int64_t, attempt->blocks.count);
    for (size_t i = 0; i < attempt->storage_count; i++)
        if (attempt->storages[i].graph_input)
            input_bytes[attempt->storages[i].block] = attempt->storages[i].bytes;
    npr_keyed *order = NPR_NEW_RAW(p->call, npr_keyed, blocks.count);
    for (size_t i = 0; i < blocks.count; i++)
        order[i] = (npr_keyed){input_bytes[blocks.items[i]], blocks.items[i]};
    npr_sort(p->call, order, blocks.count);
    for (size_t i = 0; i < blocks.count; i++) {
        const npr_planned_block *block = block_at(p, order[i].index);
        offsets[order[i].index] = npr_align(p->call, end, block->alignment);
        end = npr_add(p->call, offsets[order[i].index], block->at.size);
    }
    return end;
}

static int64_t ask_part_size(const packer *p) {
    const npr_context *context = &p->attempt->context;
    if (context->graph->is_body || !npr_has_rules(context->goal, "arena_parts"))
        return 0;
    int64_t block = npr_settings_of(p->call)->block_alignment;
    npr_split_request arena = {.dynamic_parent = context->graph->request->dynamic_parent, .reuse_end = p->bound};
    int64_t wanted = npr_ask(p->call, npr_arena_facts(p->call, &arena), "part_size").integer;
    return wanted == 0 ? 0 : npr_max(wanted - wanted % block, block);
}

/* What the parts and the fixed addresses cost, by planning without them. */
static void measure_costs(const packer *p, int64_t part_size, int64_t end) {
    npr_listener listener = npr_stop_tracing(p->call);
    search brief = {.packer = p, .blocks = p->planned, .time_share = minor_share, .offsets = new_offsets(p)};
    int64_t without_parts = end;
    if (part_size > 0 && end > p->bound)
        without_parts = npr_min(end, plan_region(brief).end);
    int64_t without_either = without_parts;
    if (p->regions[NPR_REGION_FIXED].count > 0 && without_parts > p->bound)
        without_either = npr_min(without_parts, run(brief).peak);
    p->attempt->packing.parts_cost = end - without_parts;
    p->attempt->packing.fixed_cost = without_parts - without_either;
    p->call->listener = listener;
}

static packer packer_for(npr_attempt *attempt, size_t space, const size_t *space_of) {
    packer p = {.attempt = attempt, .call = attempt->context.call};
    for (size_t b = 0; b < attempt->blocks.count; b++) {
        if (space_of[b] != space)
            continue;
        npr_region region = space == 0 ? block_at(&p, b)->at.region : NPR_REGION_REUSE;
        *NPR_PUSH(p.call, p.regions[region]) = b;
        if (region <= NPR_REGION_FIXED)
            *NPR_PUSH(p.call, p.planned) = b;
    }
    p.bound = npr_most_live(attempt, npr_indices_of(p.planned)).bytes;
    return p;
}

/* Whether it is worth a longer search for any plan that fits. With a deadline, the first has had all the time. */
static bool may_persist(const packer *p, size_t space) {
    for (size_t i = 0; i < p->planned.count; i++)
        if (block_at(p, p->planned.items[i])->spaces != UINT64_C(1) << space)
            return false; /* a block can be evicted instead */
    return p->attempt->choices.is_last && !p->attempt->context.goal->deadline && !p->attempt->packing.cancelled;
}

static int64_t pack_space(void *data, size_t space, const size_t *space_of, int64_t *offsets) {
    npr_attempt *attempt = data;
    const npr_goal *goal = attempt->context.goal;
    npr_packing *packing = &attempt->packing;
    packer p = packer_for(attempt, space, space_of);
    int64_t lined_up = line_up(&p, NPR_REGION_IO, line_up(&p, NPR_REGION_ATOMIC, 0, offsets), offsets);
    int64_t room = npr_value_or(goal->spaces[space].capacity, INT64_MAX) - lined_up;
    search wanted = {
        .packer = &p, .part_size = space == 0 ? ask_part_size(&p) : 0, .time_share = goal->space_count > 1 ? 0.5 : 0.9};
    layout best = plan_region(wanted);
    int64_t least = best.least;
    if (best.end > room && least <= room && may_persist(&p, space)) {
        wanted.capacity = room;
        layout fitted = plan_region(wanted);
        least = fitted.least;
        best = fitted.end < best.end ? fitted : best;
    }
    for (size_t i = 0; i < p.planned.count; i++)
        offsets[p.planned.items[i]] = best.offsets[p.planned.items[i]];
    packing->bounds[space] = npr_add(p.call, least, lined_up);
    if (space > 0)
        return best.end;
    measure_costs(&p, wanted.part_size, best.end);
    packing->part_starts = best.part_starts;
    packing->reuse_end = best.end;
    packing->atomic_end = line_up(&p, NPR_REGION_ATOMIC, packing->reuse_end, offsets);
    packing->io_end = line_up(&p, NPR_REGION_IO, packing->atomic_end, offsets);
    return packing->io_end;
}

static bool arena_is_one_region(const npr_attempt *attempt) {
    for (size_t b = 0; b < attempt->blocks.count; b++)
        if (attempt->blocks.items[b].at.region != NPR_REGION_REUSE)
            return false;
    return !attempt->context.graph->request->dynamic_parent;
}

static void choose_spaces(npr_attempt *attempt) {
    npr_call *call = attempt->context.call;
    const npr_goal *goal = attempt->context.goal;
    size_t count = attempt->blocks.count;
    int64_t capacities[NPR_MAX_SPACES];
    int64_t costs[NPR_MAX_SPACES];
    for (size_t s = 0; s < goal->space_count; s++) {
        capacities[s] = npr_value_or(goal->spaces[s].capacity, INT64_MAX);
        costs[s] = goal->spaces[s].cost;
    }
    npr_block_demand *demands = NPR_NEW_RAW(call, npr_block_demand, count);
    for (size_t b = 0; b < count; b++) {
        const npr_planned_block *block = &attempt->blocks.items[b];
        demands[b] = (npr_block_demand){.strips = block->at.strips,
                                        .strip_count = block->at.strip_count,
                                        .allowed = block->spaces,
                                        .traffic = block->traffic};
    }
    npr_choice_of_spaces problem = {.blocks = demands,
                                    .block_count = count,
                                    .capacities = capacities,
                                    .costs = costs,
                                    .space_count = goal->space_count,
                                    .work = goal->space_work,
                                    .pack = pack_space,
                                    .user = attempt,
                                    .trimmable = arena_is_one_region(attempt) ? UINT64_MAX : ~UINT64_C(1)};
    size_t *spaces = NPR_NEW(call, size_t, count);
    int64_t *offsets = NPR_NEW(call, int64_t, count);
    npr_choose_spaces(call, &problem, spaces, offsets);
    for (size_t b = 0; b < count; b++) {
        attempt->blocks.items[b].at.space = spaces[b];
        attempt->blocks.items[b].at.offset = offsets[b];
    }
}

void npr_pack_blocks(npr_attempt *attempt) {
    npr_call *call = attempt->context.call;
    const npr_goal *goal = attempt->context.goal;
    npr_packing *packing = &attempt->packing;
    choose_spaces(attempt);
    packing->spaces = npr_copy(call, goal->spaces, goal->space_count * sizeof *goal->spaces);
    for (size_t s = 0; s < goal->space_count; s++)
        packing->spaces[s].alignment = npr_settings_of(call)->block_alignment;
    for (size_t b = 0; b < attempt->blocks.count; b++) {
        const npr_planned_block *block = &attempt->blocks.items[b];
        npr_space *space = &packing->spaces[block->at.space];
        space->size = npr_max(space->size, block->at.offset + block->at.size);
        space->alignment = npr_lcm(call, space->alignment, block->alignment);
        space->traffic = npr_saturating_add(space->traffic, block->traffic);
    }
    if (arena_is_one_region(attempt)) /* blocks may have been evicted since it was packed */
        packing->reuse_end = packing->atomic_end = packing->io_end = packing->spaces[0].size;
    packing->fits = true;
    for (size_t s = 0; s < goal->space_count; s++)
        packing->fits &= packing->spaces[s].size <= npr_value_or(packing->spaces[s].capacity, INT64_MAX);
}
