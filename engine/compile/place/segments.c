/* Finds the blocks of a planned arena, and has them split. A block is a stretch whose ends no allocation crosses. */
#include "compile/compilation.h"
#include "core/sort.h"
#include "memory/memory.h"

/* A block with both flags is a group of its own. The shipped rules cut before it, which also serves a part's start. */
enum { WHOLE_GROUP = NPR_BLOCK_FIRST_CONTINUOUS | NPR_BLOCK_LAST_CONTINUOUS };

/* Blocks of the other regions can want fixed addresses too. Those regions have the last segments. */
static void pin_later_segments(const npr_compilation *c, npr_segment *segments, size_t count) {
    for (size_t i = 0; i < c->allocations.count; i++) {
        const npr_allocation *a = &c->allocations.items[i];
        if (c->space_of[i] != 0 || a->region <= NPR_REGION_FIXED || !c->needs.items[i].fixed_addr)
            continue;
        size_t holder = count - 1;
        while (segments[holder].offset > a->offset)
            holder--;
        segments[holder].fixed_addr = true;
    }
}

void npr_split_arena(npr_compilation *c) {
    npr_call *call = c->call;
    npr_keyed *order = NPR_NEW_RAW(call, npr_keyed, c->allocations.count);
    size_t count = 0;
    for (size_t i = 0; i < c->allocations.count; i++)
        if (c->space_of[i] == 0 && c->allocations.items[i].region <= NPR_REGION_FIXED)
            order[count++] = (npr_keyed){c->allocations.items[i].offset, i};
    npr_sort(call, order, count);

    npr_block *blocks = NPR_NEW_RAW(call, npr_block, count);
    size_t block_count = 0;
    size_t next_part = 0;
    int64_t reach = 0;
    for (size_t i = 0; i < count; i++) {
        const npr_allocation *a = &c->allocations.items[order[i].index];
        if (a->offset >= reach) {
            bool starts_part = next_part < c->part_starts.count && c->part_starts.items[next_part] == a->offset;
            next_part += starts_part;
            blocks[block_count++] = (npr_block){a->offset, NPR_MEMORY_HBM, starts_part && i > 0 ? WHOLE_GROUP : 0};
        }
        blocks[block_count - 1].flags |= (c->needs.items[order[i].index].grouped ? WHOLE_GROUP : 0) |
                                         (a->region == NPR_REGION_FIXED ? NPR_BLOCK_FIXED_ADDR : 0);
        reach = npr_max(reach, a->offset + a->size);
    }
    npr_split_result split = npr_run_split(call, &(npr_split_request){.blocks = blocks,
                                                                      .block_count = block_count,
                                                                      .reuse_end = c->result.reuse_end,
                                                                      .atomic_end = npr_given(c->result.atomic_end),
                                                                      .io_end = npr_given(c->result.io_end),
                                                                      .dynamic_parent = c->request->dynamic_parent});
    pin_later_segments(c, (npr_segment *)split.segments, split.segment_count);
    c->result.segments = split.segments;
    c->result.segment_count = split.segment_count;
}
