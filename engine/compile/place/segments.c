/* Has a planned arena split into segments. The splitter is shown stretches whose ends no block crosses. */
#include "compile/place/placing.h"

#include "core/sort.h"
#include "memory/memory.h"

/* A stretch with both flags is a group of its own. The shipped rules cut before it, which also serves a part's start.
 */
enum { WHOLE_GROUP = NPR_BLOCK_FIRST_CONTINUOUS | NPR_BLOCK_LAST_CONTINUOUS };

typedef NPR_LIST(npr_block) stretches;

static stretches stretches_of(const npr_attempt *attempt) {
    npr_call *call = attempt->context.call;
    NPR_LIST(npr_keyed) by_offset = {0};
    for (size_t b = 0; b < attempt->blocks.count; b++) {
        const npr_planned_block *block = &attempt->blocks.items[b];
        if (block->at.space == 0 && npr_is_planned(block))
            *NPR_PUSH(call, by_offset) = (npr_keyed){block->at.offset, b};
    }
    npr_sort(call, by_offset.items, by_offset.count);

    npr_addresses part_starts = attempt->packing.part_starts;
    stretches all = {0};
    size_t next_part = 0;
    int64_t reach = 0;
    for (size_t i = 0; i < by_offset.count; i++) {
        const npr_planned_block *block = &attempt->blocks.items[by_offset.items[i].index];
        if (i == 0 || block->at.offset >= reach) {
            bool starts_part = next_part < part_starts.count && part_starts.items[next_part] == block->at.offset;
            next_part += starts_part;
            *NPR_PUSH(call, all) = (npr_block){
                .offset = block->at.offset, .memory = NPR_MEMORY_HBM, .flags = starts_part && i > 0 ? WHOLE_GROUP : 0};
        }
        npr_block *stretch = &all.items[all.count - 1];
        stretch->flags |= block->continuous ? WHOLE_GROUP : 0;
        stretch->flags |= block->at.region == NPR_REGION_FIXED ? NPR_BLOCK_FIXED_ADDR : 0;
        reach = npr_max(reach, block->at.offset + block->at.size);
    }
    return all;
}

/* Blocks of the other regions can want fixed addresses too. Those regions have the last segments. */
static void pin_later_segments(const npr_attempt *attempt, npr_segment *segments, size_t count) {
    for (size_t b = 0; b < attempt->blocks.count; b++) {
        const npr_planned_block *block = &attempt->blocks.items[b];
        if (npr_is_planned(block) || !block->fixed_addr)
            continue;
        size_t holder = count - 1;
        while (segments[holder].offset > block->at.offset)
            holder--;
        segments[holder].fixed_addr = true;
    }
}

void npr_split_arena(npr_graph_plan *plan) {
    stretches all = stretches_of(plan->context.attempt);
    npr_split_request request = {.blocks = all.items,
                                 .block_count = all.count,
                                 .reuse_end = plan->result.reuse_end,
                                 .atomic_end = npr_given(plan->result.atomic_end),
                                 .io_end = npr_given(plan->result.io_end),
                                 .dynamic_parent = plan->context.graph->request->dynamic_parent};
    npr_split_result split = npr_run_split(plan->context.call, &request);
    pin_later_segments(plan->context.attempt, (npr_segment *)split.segments, split.segment_count);
    plan->result.segments = split.segments;
    plan->result.segment_count = split.segment_count;
}
