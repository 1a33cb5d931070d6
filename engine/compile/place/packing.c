/* Gives each block its space and its offset. A space is a reuse region, which is planned. The arena's ends with the
 * blocks that want fixed addresses, and is followed by the atomic and I/O regions, each in a row. */
#include "compile/place/reuse.h"

#include "core/sort.h"
#include "memory/memory.h"

/* In the I/O region the inputs come last, by ascending size, so that one transfer can fill the small ones. */
static int64_t line_up(const npr_packer *p, npr_region region, int64_t end, int64_t *offsets) {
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
        const npr_planned_block *block = npr_block_at(p, order[i].index);
        offsets[order[i].index] = npr_align(p->call, end, block->alignment);
        end = npr_add(p->call, offsets[order[i].index], block->at.size);
    }
    return end;
}

static int64_t ask_part_size(const npr_packer *p) {
    const npr_context *context = &p->attempt->context;
    if (context->graph->is_body || !npr_has_rules(context->goal, "arena_parts"))
        return 0;
    int64_t block = npr_settings_of(p->call)->block_alignment;
    npr_split_request arena = {.dynamic_parent = context->graph->request->dynamic_parent, .reuse_end = p->bound};
    int64_t wanted = npr_ask(p->call, npr_arena_facts(p->call, &arena), "part_size").integer;
    return wanted == 0 ? 0 : npr_max(wanted - wanted % block, block);
}

static npr_packer packer_for(npr_attempt *attempt, size_t space, const size_t *space_of) {
    npr_packer p = {.attempt = attempt, .call = attempt->context.call};
    for (size_t b = 0; b < attempt->blocks.count; b++) {
        if (space_of[b] != space)
            continue;
        npr_region region = space == 0 ? npr_block_at(&p, b)->at.region : NPR_REGION_REUSE;
        *NPR_PUSH(p.call, p.regions[region]) = b;
        if (region <= NPR_REGION_FIXED)
            *NPR_PUSH(p.call, p.planned) = b;
    }
    p.bound = npr_most_live(attempt, npr_indices_of(p.planned)).bytes;
    return p;
}

/* Whether it is worth a longer search for any plan that fits. With a deadline, the first has had all the time. */
static bool may_persist(const npr_packer *p, size_t space) {
    for (size_t i = 0; i < p->planned.count; i++)
        if (npr_block_at(p, p->planned.items[i])->spaces != UINT64_C(1) << space)
            return false; /* a block can be evicted instead */
    return p->attempt->choices.is_last && !p->attempt->context.goal->deadline && !p->attempt->packing.cancelled;
}

static int64_t pack_space(void *data, size_t space, const size_t *space_of, int64_t *offsets) {
    npr_attempt *attempt = data;
    const npr_goal *goal = attempt->context.goal;
    npr_packing *packing = &attempt->packing;
    npr_packer p = packer_for(attempt, space, space_of);
    int64_t lined_up = line_up(&p, NPR_REGION_IO, line_up(&p, NPR_REGION_ATOMIC, 0, offsets), offsets);
    int64_t room = npr_value_or(goal->spaces[space].capacity, INT64_MAX) - lined_up;
    npr_reuse_limits wanted = {.part_size = space == 0 ? ask_part_size(&p) : 0,
                               .time_share = goal->space_count > 1 ? 0.5 : 0.9};
    npr_reuse_plan best = npr_plan_reuse(&p, wanted);
    int64_t least = best.least;
    if (best.end > room && least <= room && may_persist(&p, space)) {
        wanted.capacity = room;
        npr_reuse_plan fitted = npr_plan_reuse(&p, wanted);
        least = fitted.least;
        best = fitted.end < best.end ? fitted : best;
    }
    for (size_t i = 0; i < p.planned.count; i++)
        offsets[p.planned.items[i]] = best.offsets[p.planned.items[i]];
    packing->bounds[space] = npr_add(p.call, least, lined_up);
    if (space > 0)
        return best.end;
    npr_measure_costs(&p, wanted.part_size, best.end);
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
