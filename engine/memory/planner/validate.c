/* What makes buffers well formed and a plan valid, straight from the definitions. */
#include "core/checked.h"
#include "core/sort.h"
#include "core/text.h"
#include "memory/planner/plan.h"
#include "tiling/boxes.h"

static const npr_keyed *gaps_in_order(npr_call *call, const npr_buffer *buffer) {
    npr_keyed *order = NPR_NEW_RAW(call, npr_keyed, buffer->gap_count);
    for (size_t i = 0; i < buffer->gap_count; i++)
        order[i] = (npr_keyed){.key = buffer->gaps[i].upper, .index = i};
    npr_sort(call, order, buffer->gap_count);
    for (size_t i = 0; i < buffer->gap_count; i++)
        order[i].key = buffer->gaps[order[i].index].lower;
    npr_sort(call, order, buffer->gap_count);
    return order;
}

void npr_check_buffer(npr_call *call, const npr_buffer *buffer) {
    npr_require_nonnegative(call, buffer->size, "size");
    npr_require_nonnegative(call, npr_value_or(buffer->offset, 0), "offset");
    if (buffer->upper < buffer->lower)
        npr_fail(call, NPR_BAD_INPUT, "upper: %" PRId64 " is before lower, %" PRId64, buffer->upper, buffer->lower);
    if (npr_value_or(buffer->alignment, 1) < 1)
        npr_fail(call, NPR_BAD_INPUT, "alignment: must be at least 1, but is %" PRId64, buffer->alignment.value);
    npr_add(call, npr_value_or(buffer->offset, 0), buffer->size);
    if (buffer->gap_count == 0)
        return;
    if (!buffer->gaps)
        npr_fail(call, NPR_MISUSE, "gaps: is NULL");
    const npr_keyed *order = gaps_in_order(call, buffer);
    int64_t time = buffer->lower;
    for (size_t i = 0; i < buffer->gap_count; i++) {
        npr_gap gap = buffer->gaps[order[i].index];
        if (gap.lower < time || gap.upper < gap.lower || gap.upper > buffer->upper)
            npr_fail(call, NPR_BAD_INPUT, "gaps: %" PRId64 "-%" PRId64 " overlaps another or leaves the lifetime",
                     gap.lower, gap.upper);
        if (gap.windowed &&
            (gap.window_start < 0 || gap.window_end < gap.window_start || gap.window_end > buffer->size))
            npr_fail(call, NPR_BAD_INPUT, "gaps: the window %" PRId64 ":%" PRId64 " is not within the buffer",
                     gap.window_start, gap.window_end);
        time = gap.upper;
    }
}

const char *npr_buffer_name(npr_call *call, const npr_plan_request *request, size_t index) {
    const char *id = request->buffers[index].id;
    return id ? npr_format(call, "buffer \"%.200s\"", id) : npr_format(call, "buffers[%zu]", index);
}

static void add_holding(npr_call *call, npr_holdings *holdings, npr_holding holding) {
    if (holding.lower < holding.upper && holding.low < holding.high)
        *NPR_PUSH(call, *holdings) = holding;
}

void npr_add_holdings(npr_call *call, npr_holdings *holdings, const npr_buffer *buffer, size_t index) {
    const npr_keyed *order = buffer->gap_count ? gaps_in_order(call, buffer) : NULL;
    int64_t time = buffer->lower;
    for (size_t i = 0; i < buffer->gap_count; i++) {
        npr_gap gap = buffer->gaps[order[i].index];
        add_holding(call, holdings,
                    (npr_holding){.lower = time, .upper = gap.lower, .low = 0, .high = buffer->size, .buffer = index});
        if (gap.windowed)
            add_holding(call, holdings,
                        (npr_holding){.lower = gap.lower,
                                      .upper = gap.upper,
                                      .low = gap.window_start,
                                      .high = gap.window_end,
                                      .buffer = index});
        time = gap.upper;
    }
    add_holding(call, holdings,
                (npr_holding){.lower = time, .upper = buffer->upper, .low = 0, .high = buffer->size, .buffer = index});
}

static const char *position_fault(npr_call *call, const npr_buffer *buffer, int64_t offset) {
    if (offset != npr_value_or(buffer->offset, offset))
        return npr_format(call, "is fixed at %" PRId64 " but lies at %" PRId64, buffer->offset.value, offset);
    if (offset % npr_value_or(buffer->alignment, 1) != 0)
        return npr_format(call, "at %" PRId64 " is not aligned to %" PRId64, offset, buffer->alignment.value);
    return offset > INT64_MAX - buffer->size ? "ends beyond 64 bits" : NULL;
}

static const char *group_fault(npr_call *call, const npr_plan_request *request, npr_indices group,
                               const int64_t *offsets) {
    for (size_t i = 1; i < group.count; i++) {
        size_t before = group.items[i - 1];
        size_t member = group.items[i];
        if (offsets[before] < 0 || offsets[member] < 0)
            continue;
        int64_t distance = offsets[member] - (offsets[before] + request->buffers[before].size);
        int64_t alignment = npr_value_or(request->buffers[member].alignment, 1);
        if (distance < 0 || distance >= alignment || offsets[group.items[0]] % alignment != 0)
            return npr_format(call, "%s does not follow %s", npr_buffer_name(call, request, member),
                              npr_buffer_name(call, request, before));
    }
    return NULL;
}

const char *npr_plan_fault(npr_call *call, const npr_plan_request *request, const int64_t *offsets) {
    npr_holdings held = {0};
    const char *fault = NULL;
    for (size_t i = 0; i < request->buffer_count; i++) {
        if (offsets[i] < 0)
            continue;
        fault = position_fault(call, &request->buffers[i], offsets[i]);
        if (fault)
            return npr_format(call, "%s %s", npr_buffer_name(call, request, i), fault);
        npr_add_holdings(call, &held, &request->buffers[i], i);
    }
    for (size_t i = 0; i < request->group_count && !fault; i++)
        fault = group_fault(call, request, request->groups[i], offsets);

    npr_span *boxes = npr_take(call, held.count, 2 * sizeof *boxes);
    for (size_t i = 0; i < held.count; i++) {
        npr_holding holding = held.items[i];
        boxes[2 * i] = (npr_span){.low = holding.lower, .high = holding.upper};
        boxes[2 * i + 1] =
            (npr_span){.low = offsets[holding.buffer] + holding.low, .high = offsets[holding.buffer] + holding.high};
    }
    size_t pair[2];
    if (fault || held.count == 0 || !npr_find_overlap(call, boxes, 2, held.count, pair))
        return fault;
    return npr_format(call, "%s and %s hold the same bytes at time %" PRId64,
                      npr_buffer_name(call, request, held.items[pair[0]].buffer),
                      npr_buffer_name(call, request, held.items[pair[1]].buffer),
                      npr_max(held.items[pair[0]].lower, held.items[pair[1]].lower));
}
