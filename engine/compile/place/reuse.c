#include "compile/place/reuse.h"

#include "core/clock.h"
#include "core/sort.h"
#include "memory/planner/plan.h"

#include <math.h>

/* Shares of the time that is left. */
static const double trial_share = 0.1; /* for an attempt that is not the last */
static const double minor_share = 0.1; /* of an attempt's, for a search that only prepares or explains another */

static int64_t *new_offsets(const npr_packer *p) {
    return NPR_NEW_RAW(p->call, int64_t, p->attempt->blocks.count);
}

/* One run of the planner. */
typedef struct {
    const npr_packer *packer;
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
        room += npr_block_at(s->packer, s->blocks.items[i])->at.strip_count;
    npr_buffer *buffers = NPR_NEW_RAW(call, npr_buffer, room);
    size_t *members = NPR_NEW_RAW(call, size_t, room);
    npr_indices *groups = NPR_NEW_RAW(call, npr_indices, s->blocks.count);
    npr_plan_request request = {
        .buffers = buffers, .groups = groups, .capacity = {s->capacity > 0, s->capacity}, .time_limit = seconds_for(s)};
    for (size_t i = 0; i < s->blocks.count; i++) {
        const npr_planned_block *block = npr_block_at(s->packer, s->blocks.items[i]);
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
        buffer += npr_block_at(s->packer, s->blocks.items[i])->at.strip_count;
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

/* Adds to a plan the blocks that a search put in [low, high). Stretches that nothing uses are left out, which shrinks
 * each part to what it holds. */
static void append(npr_reuse_plan *to, const search *found, int64_t low, int64_t high, int64_t part_size) {
    const npr_packer *p = found->packer;
    NPR_LIST(npr_keyed) by_offset = {0};
    int64_t unit = 1; /* blocks move by a multiple of this, and so stay aligned */
    for (size_t i = 0; i < found->blocks.count; i++) {
        size_t block = found->blocks.items[i];
        unit = npr_lcm(p->call, unit, npr_block_at(p, block)->alignment);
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
        reach = npr_max(reach, offset + npr_block_at(p, block)->at.size);
        to->end = npr_add(p->call, reach, shift);
        to->offsets[block] = offset + shift;
    }
}

/* Lets other blocks use the fixed ones' bytes while those are idle. */
static npr_reuse_plan plan_together(search s, const search *fixed) {
    const npr_packer *p = s.packer;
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
    npr_reuse_plan together = {.offsets = new_offsets(p), .least = p->bound};
    append(&together, &s, above, INT64_MAX, s.part_size);
    append(&together, &s, 0, above, 0);
    return together;
}

npr_reuse_plan npr_plan_reuse(const npr_packer *p, npr_reuse_limits limits) {
    search wanted = {
        .packer = p, .part_size = limits.part_size, .capacity = limits.capacity, .time_share = limits.time_share};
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
    npr_reuse_plan apart = {.offsets = new_offsets(p), .least = is_whole_problem ? others.least : p->bound};
    append(&apart, &others, 0, INT64_MAX, wanted.part_size);
    append(&apart, &fixed, 0, INT64_MAX, 0);
    if (fixed.blocks.count == 0 || apart.end <= npr_max(p->bound, wanted.capacity) || p->attempt->packing.cancelled)
        return apart;
    npr_reuse_plan together = plan_together(wanted, &fixed);
    return together.end < apart.end ? together : apart;
}

void npr_measure_costs(const npr_packer *p, int64_t part_size, int64_t end) {
    npr_listener listener = npr_stop_tracing(p->call);
    search brief = {.packer = p, .blocks = p->planned, .time_share = minor_share, .offsets = new_offsets(p)};
    int64_t without_parts = end;
    if (part_size > 0 && end > p->bound)
        without_parts = npr_min(end, npr_plan_reuse(p, (npr_reuse_limits){.time_share = minor_share}).end);
    int64_t without_either = without_parts;
    if (p->regions[NPR_REGION_FIXED].count > 0 && without_parts > p->bound)
        without_either = npr_min(without_parts, run(brief).peak);
    p->attempt->packing.parts_cost = end - without_parts;
    p->attempt->packing.fixed_cost = without_parts - without_either;
    p->call->listener = listener;
}
