/* Whether boxes tile one box: they do if none overlap and their volumes add up to that of their bounding box. */
#include "core/checked.h"
#include "tiling/boxes.h"

typedef unsigned __int128 wide;

/* No sum of volumes reaches this: there are fewer than 2^64 of them, each below 2^63. */
static const wide too_large = ~(wide)0;

static wide volume_of(const npr_span *box, size_t rank) {
    wide volume = 1;
    for (size_t axis = 0; axis < rank; axis++)
        if (__builtin_mul_overflow(volume, (uint64_t)box[axis].high - (uint64_t)box[axis].low, &volume))
            volume = too_large; /* a later extent of 0 still makes it 0 */
    return volume;
}

static void read_box(npr_call *call, const npr_regions_request *request, size_t index, npr_span *box) {
    for (size_t axis = 0; axis < request->rank; axis++) {
        int64_t extent = request->shapes[index * request->rank + axis];
        box[axis].low = request->offsets[index * request->rank + axis];
        if (extent < 0)
            npr_fail(call, NPR_BAD_INPUT, "regions[%zu].shape[%zu]: must not be negative, but is %" PRId64, index, axis,
                     extent);
        if (__builtin_add_overflow(box[axis].low, extent, &box[axis].high))
            npr_fail(call, NPR_OVERFLOW, "regions[%zu]: its end on axis %zu does not fit 64 bits", index, axis);
    }
}

npr_regions_result npr_run_regions(npr_call *call, const npr_regions_request *request) {
    size_t rank = request->rank;
    size_t count = request->region_count;
    npr_limit(call, rank, NPR_MAX_RANK, "axes");
    int64_t *volumes = NPR_NEW_RAW(call, int64_t, count);
    npr_span *bounds = NPR_NEW(call, npr_span, rank);
    npr_arena before = *call->arena;
    npr_span *boxes = npr_take(call, count, rank * sizeof *boxes);
    wide total = 0;
    for (size_t i = 0; i < count; i++) {
        npr_span *box = boxes + i * rank;
        read_box(call, request, i, box);
        wide volume = volume_of(box, rank);
        if (volume > INT64_MAX)
            npr_fail(call, NPR_OVERFLOW, "regions[%zu]: its volume does not fit 64 bits", i);
        volumes[i] = (int64_t)volume;
        total += volume;
        for (size_t axis = 0; axis < rank; axis++) {
            npr_span so_far = i == 0 ? box[axis] : bounds[axis];
            bounds[axis] = (npr_span){npr_min(so_far.low, box[axis].low), npr_max(so_far.high, box[axis].high)};
        }
    }
    size_t pair[2];
    bool overlapping = npr_find_overlap(call, boxes, rank, count, pair);
    npr_arena_rewind(call->arena, before);
    return (npr_regions_result){volumes, overlapping, count > 0 && !overlapping && total == volume_of(bounds, rank)};
}
