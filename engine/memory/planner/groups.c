/* Joins the members of each continuous group into one unit, which the searches move as a whole. */
#include "core/checked.h"
#include "core/text.h"
#include "memory/planner/problem.h"

enum { MAX_BUFFERS = 32 * 1024 * 1024 };

static void check_one(npr_call *call, void *buffer) {
    npr_check_buffer(call, buffer);
}

static void check_buffers(npr_call *call, const npr_plan_request *request) {
    npr_limit(call, request->buffer_count, MAX_BUFFERS, "buffers");
    npr_require_nonnegative(call, npr_value_or(request->capacity, 0), "capacity");
    if (!(request->time_limit >= 0))
        npr_fail(call, NPR_BAD_INPUT, "time_limit: must not be negative");
    for (size_t i = 0; i < request->buffer_count; i++)
        if (npr_try(call, check_one, (void *)&request->buffers[i]) != NPR_OK)
            npr_fail(call, call->status, "buffers[%zu].%s", i, call->message);
}

/* Adds a buffer at the unit's end, and gives its shift. */
static int64_t append(npr_call *call, const npr_plan_request *request, npr_item *unit, size_t index) {
    const npr_buffer *buffer = &request->buffers[index];
    int64_t alignment = npr_value_or(buffer->alignment, 1);
    int64_t shift = npr_align(call, unit->size, alignment);
    unit->size = npr_add(call, shift, buffer->size);
    unit->alignment = npr_multiply(call, unit->alignment / npr_gcd(unit->alignment, alignment), alignment);
    if (buffer->offset.given) {
        int64_t start = buffer->offset.value - shift;
        if (start < 0 || (unit->fixed != NPR_UNPLACED && unit->fixed != start))
            npr_fail(call, NPR_IMPOSSIBLE, "no plan exists: the fixed offset of %s leaves its group no place",
                     npr_buffer_name(call, request, index));
        unit->fixed = start;
    }
    if (unit->fixed != NPR_UNPLACED && unit->fixed % unit->alignment != 0)
        npr_fail(call, NPR_IMPOSSIBLE,
                 "no plan exists: %s would start at %" PRId64 ", which is not aligned to %" PRId64,
                 npr_format(call, shift ? "the group of %s" : "%s", npr_buffer_name(call, request, index)), unit->fixed,
                 unit->alignment);
    npr_add(call, npr_max(unit->fixed, 0), unit->size);
    return shift;
}

size_t npr_form_units(npr_call *call, const npr_plan_request *request, npr_item *units, size_t *unit_of,
                      int64_t *shift_of) {
    static const npr_item empty = {.alignment = 1, .fixed = NPR_UNPLACED};
    check_buffers(call, request);
    size_t count = 0;
    for (size_t i = 0; i < request->buffer_count; i++)
        unit_of[i] = NPR_ABSENT;
    for (size_t g = 0; g < request->group_count; g++) {
        npr_indices group = request->groups[g];
        for (size_t i = 0; i < group.count; i++) {
            size_t member = group.items ? group.items[i] : NPR_ABSENT;
            if (member >= request->buffer_count || unit_of[member] != NPR_ABSENT)
                npr_fail(call, NPR_BAD_INPUT, "groups[%zu][%zu]: %s", g, i,
                         member >= request->buffer_count ? "there is no such buffer" : "it is in a group already");
            if (i == 0)
                units[count++] = empty;
            unit_of[member] = count - 1;
            shift_of[member] = append(call, request, &units[count - 1], member);
        }
    }
    for (size_t i = 0; i < request->buffer_count; i++) {
        if (unit_of[i] != NPR_ABSENT)
            continue;
        units[count] = empty;
        shift_of[i] = append(call, request, &units[count], i);
        unit_of[i] = count++;
    }
    return count;
}

npr_whole_groups npr_reserve_groups_whole(npr_call *call, const npr_plan_request *request) {
    npr_whole_groups whole = {.request = *request, .member_count = request->buffer_count};
    if (request->group_count == 0)
        return whole;
    npr_item *units = NPR_NEW_RAW(call, npr_item, request->buffer_count);
    whole.shift_of = NPR_NEW_RAW(call, int64_t, request->buffer_count);
    whole.buffer_of = NPR_NEW_RAW(call, size_t, request->buffer_count);
    whole.request.group_count = 0;
    whole.request.buffer_count = npr_form_units(call, request, units, whole.buffer_of, whole.shift_of);
    npr_buffer *buffers = NPR_NEW(call, npr_buffer, whole.request.buffer_count);
    whole.request.buffers = buffers;
    for (size_t i = 0; i < request->buffer_count; i++) {
        const npr_buffer *member = &request->buffers[i];
        const npr_item *unit = &units[whole.buffer_of[i]];
        npr_buffer *buffer = &buffers[whole.buffer_of[i]];
        bool first = !buffer->alignment.given;
        whole.differs |= !first && (member->lower != buffer->lower || member->upper != buffer->upper);
        *buffer = (npr_buffer){.lower = first ? member->lower : npr_min(buffer->lower, member->lower),
                               .upper = first ? member->upper : npr_max(buffer->upper, member->upper),
                               .size = unit->size,
                               .alignment = npr_given(unit->alignment),
                               .offset = {.given = unit->fixed != NPR_UNPLACED, .value = unit->fixed},
                               .gaps = member->gaps,
                               .gap_count = first && member->size == unit->size ? member->gap_count : 0};
    }
    return whole;
}
