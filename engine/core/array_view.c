#include "core/array_view.h"

#include "core/checked.h"

#include <endian.h>
#include <string.h>

npr_view npr_view_of(npr_call *call, const npr_array *array) {
    npr_view view = {.array = array, .strides = NPR_NEW_RAW(call, int64_t, array->rank)};
    int64_t stride = array->count > 0;
    for (size_t axis = array->rank; axis-- > 0; stride *= array->shape[axis])
        view.strides[axis] = stride;
    return view;
}

npr_view npr_broadcast_view(npr_call *call, const npr_array *array, const int64_t *extents, size_t rank) {
    npr_view own = npr_view_of(call, array);
    npr_view view = {.array = array, .strides = NPR_NEW(call, int64_t, rank)};
    for (size_t axis = 0; axis < array->rank; axis++) {
        size_t in_box = rank - array->rank + axis;
        if (array->shape[axis] == extents[in_box])
            view.strides[in_box] = own.strides[axis];
        else if (array->shape[axis] != 1)
            npr_fail(call, NPR_BAD_RULES, "an extent of %" PRId64 " cannot be repeated to match one of %" PRId64,
                     array->shape[axis], extents[in_box]);
    }
    return view;
}

/* One side of a walk along the innermost axis. */
typedef struct {
    const npr_array *array;
    int64_t at, stride;
} row;

static void copy_row(row to, row from, int64_t count) {
    int64_t bits = from.array->dtype.bits;
    uint8_t *target = (uint8_t *)to.array->bytes.data;
    const uint8_t *source = from.array->bytes.data;
    int64_t size = bits / 8;
    if (bits % 8 != 0) {
        for (int64_t i = 0; i < count; i++)
            npr_array_set_bits(to.array, to.at + i * to.stride, npr_array_bits(from.array, from.at + i * from.stride));
    } else if (to.stride == 1 && from.stride == 1) {
        memcpy(target + to.at * size, source + from.at * size, (size_t)(count * size));
    } else if (size == 1) {
        for (int64_t i = 0; i < count; i++)
            target[to.at + i * to.stride] = source[from.at + i * from.stride];
    } else {
        for (int64_t i = 0; i < count; i++)
            memcpy(target + (to.at + i * to.stride) * size, source + (from.at + i * from.stride) * size, (size_t)size);
    }
}

/* Weights are signed bytes, and arithmetic on them is done in 64 bits. Those two types are spared a call for each. */
static bool is_signed_of(const npr_array *array, int64_t bits) {
    return array->dtype.kind == NPR_ELEMENT_SIGNED && array->dtype.bits == bits;
}

static inline int64_t integer_in(npr_call *call, row from) {
    if (is_signed_of(from.array, 8))
        return ((const int8_t *)from.array->bytes.data)[from.at];
    if (!is_signed_of(from.array, 64))
        return npr_array_integer(call, from.array, from.at);
    uint64_t stored;
    memcpy(&stored, (const char *)from.array->bytes.data + from.at * 8, sizeof stored);
    return (int64_t)le64toh(stored);
}

static inline void set_integer_in(npr_call *call, row to, int64_t value) {
    char *bytes = (char *)to.array->bytes.data;
    if (is_signed_of(to.array, 64))
        memcpy(bytes + to.at * 8, &(uint64_t){htole64((uint64_t)value)}, sizeof value);
    else if (is_signed_of(to.array, 8) && value >= INT8_MIN && value <= INT8_MAX)
        bytes[to.at] = (char)value;
    else
        npr_array_set_integer(call, to.array, to.at, value);
}

static void convert_row(npr_call *call, row to, row from, int64_t count) {
    for (; count-- > 0; to.at += to.stride, from.at += from.stride) {
        if (to.array->dtype.kind == NPR_ELEMENT_FLOAT)
            npr_array_set_real(call, to.array, to.at, npr_array_real(call, from.array, from.at));
        else
            set_integer_in(call, to, integer_in(call, from));
    }
}

static int64_t combined(npr_call *call, npr_walk_kind kind, int64_t a, int64_t b) {
    switch (kind) {
    case NPR_WALK_ADD:
        return npr_add(call, a, b);
    case NPR_WALK_MULTIPLY:
        return npr_multiply(call, a, b);
    case NPR_WALK_DIVIDE:
        if (b <= 0)
            npr_fail(call, NPR_BAD_RULES, "a divisor must be positive, not %" PRId64, b);
        return npr_floor_divide(a, b);
    default:
        return kind == NPR_WALK_MIN ? npr_min(a, b) : npr_max(a, b);
    }
}

static void combine_row(npr_call *call, npr_walk_kind kind, row to, row from, int64_t count) {
    for (; count-- > 0; to.at += to.stride, from.at += from.stride) {
        int64_t a = integer_in(call, to);
        int64_t b = integer_in(call, from);
        set_integer_in(call, to, combined(call, kind, a, b));
    }
}

/* The sum of weights along their last axis is the most common arithmetic by far. So many bytes cannot overflow. */
static void sum_signed_bytes(npr_call *call, row to, row from, int64_t count) {
    const int8_t *bytes = from.array->bytes.data;
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += bytes[from.at + i * from.stride];
    npr_array_set_integer(call, to.array, to.at, npr_add(call, npr_array_integer(call, to.array, to.at), sum));
}

static void walk_rows(npr_call *call, npr_walk_kind kind, npr_view to, npr_view from, const int64_t *extents,
                      size_t rank) {
    for (; rank > 1 && extents[0] == 1; rank--, extents++) {
        to.strides++;
        from.strides++;
    }
    if (rank > 1) {
        int64_t to_stride = *to.strides++;
        int64_t from_stride = *from.strides++;
        for (int64_t i = 0; i < extents[0]; i++, to.offset += to_stride, from.offset += from_stride)
            walk_rows(call, kind, to, from, extents + 1, rank - 1);
        return;
    }
    row target = {.array = to.array, .at = to.offset, .stride = rank > 0 ? to.strides[0] : 0};
    row source = {.array = from.array, .at = from.offset, .stride = rank > 0 ? from.strides[0] : 0};
    int64_t count = rank > 0 ? extents[0] : 1;
    if (kind == NPR_WALK_COPY)
        copy_row(target, source, count);
    else if (kind == NPR_WALK_CONVERT)
        convert_row(call, target, source, count);
    else if (kind == NPR_WALK_ADD && target.stride == 0 && is_signed_of(from.array, 8))
        sum_signed_bytes(call, target, source, count);
    else
        combine_row(call, kind, target, source, count);
}

void npr_walk(npr_call *call, npr_walk_kind kind, npr_view to, npr_view from, const int64_t *extents, size_t rank) {
    for (size_t axis = 0; axis < rank; axis++)
        if (extents[axis] == 0)
            return;
    while (rank > 0 && extents[rank - 1] == 1)
        rank--;
    walk_rows(call, kind, to, from, extents, rank);
}
