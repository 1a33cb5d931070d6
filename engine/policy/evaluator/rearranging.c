/* Arrays whose elements are those of others, in other places. */
#include "core/array_view.h"
#include "core/checked.h"
#include "core/sort.h"
#include "policy/evaluator/evaluator.h"

#include <string.h>

size_t npr_axis_of(npr_call *call, const npr_array *array, int64_t axis) {
    int64_t rank = (int64_t)array->rank;
    if (axis < -rank || axis >= rank)
        npr_fail(call, NPR_BAD_RULES, "an array of rank %" PRId64 " has no axis %" PRId64, rank, axis);
    return (size_t)(axis < 0 ? axis + rank : axis);
}

static int64_t *shape_of(npr_call *call, const npr_array *array) {
    int64_t *shape = NPR_NEW_RAW(call, int64_t, array->rank);
    for (size_t axis = 0; axis < array->rank; axis++)
        shape[axis] = array->shape[axis];
    return shape;
}

/* An operand that has an integer for each of the array's axes. */
static int64_t *one_for_each_axis(const npr_tree *node, size_t index, const npr_frame *frame, const npr_array *array) {
    const npr_list *list = npr_operand_of(node, index, frame).list;
    if (list->count != array->rank)
        npr_fail(frame->call, NPR_BAD_RULES, "the array has %zu axes, but the list has %zu items", array->rank,
                 list->count);
    return npr_integers_of(frame->call, list);
}

static npr_value dense_copy(npr_call *call, npr_view from, const int64_t *shape) {
    const npr_array *made = npr_paid_array(call, from.array->dtype, shape, from.array->rank);
    npr_walk(call, NPR_WALK_COPY, npr_view_of(call, made), from, shape, made->rank);
    return npr_array_value(made);
}

/* reshape(array, shape): one extent may be -1, for whatever is left. */
static npr_value reshape(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    const npr_list *extents = npr_operand_of(node, 1, frame).list;
    int64_t *shape = npr_integers_of(call, extents);
    size_t open = 0;
    while (open < extents->count && shape[open] != -1)
        open++;
    if (open < extents->count) {
        shape[open] = 1;
        shape[open] = array->count / npr_max(npr_element_count(call, shape, extents->count), 1);
    }
    if (npr_element_count(call, shape, extents->count) != array->count)
        npr_fail(call, NPR_BAD_RULES, "an array of %" PRId64 " elements cannot have the shape %s", array->count,
                 npr_json_of(call, npr_list_value(extents)));
    return npr_array_value(npr_array_over(call, array->dtype, shape, extents->count, array->bytes));
}

/* transpose(array, list of axes): its axis i is the array's axes[i]. */
static npr_value transpose(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    const int64_t *axes = one_for_each_axis(node, 1, frame, array);
    const int64_t *strides = npr_view_of(call, array).strides;
    npr_view from = npr_view_of(call, array);
    int64_t *shape = shape_of(call, array);
    bool *taken = NPR_NEW(call, bool, array->rank);
    for (size_t i = 0; i < array->rank; i++) {
        size_t axis = npr_axis_of(call, array, axes[i]);
        if (taken[axis])
            npr_fail(call, NPR_BAD_RULES, "a transpose cannot take the axis %zu twice", axis);
        taken[axis] = true;
        shape[i] = array->shape[axis];
        from.strides[i] = strides[axis];
    }
    return dense_copy(call, from, shape);
}

/* array_slice(array, axis, start or nothing, stop or nothing, step) */
static npr_value array_slice(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    size_t axis = npr_axis_of(call, array, npr_integer_operand(node, 1, frame));
    npr_slice taken = npr_slice_of(node, 2, frame, array->shape[axis]);
    npr_view from = npr_view_of(call, array);
    from.offset = taken.start * from.strides[axis];
    from.strides[axis] *= taken.step;
    int64_t *shape = shape_of(call, array);
    shape[axis] = taken.count;
    return dense_copy(call, from, shape);
}

/* take(array, axis, list of indices) */
static npr_value take(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    size_t axis = npr_axis_of(call, array, npr_integer_operand(node, 1, frame));
    const npr_list *indices = npr_operand_of(node, 2, frame).list;
    npr_charge(call, indices->count);
    int64_t *box = shape_of(call, array);
    box[axis] = (int64_t)indices->count;
    const npr_array *made = npr_paid_array(call, array->dtype, box, array->rank);
    npr_view to = npr_view_of(call, made);
    npr_view from = npr_view_of(call, array);
    box[axis] = 1;
    for (size_t i = 0; i < indices->count; i++, to.offset += to.strides[axis]) {
        int64_t index = npr_index_within(call, indices->items[i].integer, array->shape[axis], "an axis");
        from.offset = index * from.strides[axis];
        npr_walk(call, NPR_WALK_COPY, to, from, box, array->rank);
    }
    return npr_array_value(made);
}

/* pad(array, list of elements before, list of elements after, integer) */
static npr_value pad(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    const int64_t *before = one_for_each_axis(node, 1, frame, array);
    const int64_t *after = one_for_each_axis(node, 2, frame, array);
    int64_t value = npr_integer_operand(node, 3, frame);
    int64_t *shape = shape_of(call, array);
    for (size_t axis = 0; axis < array->rank; axis++) {
        if (before[axis] < 0 || after[axis] < 0)
            npr_fail(call, NPR_BAD_RULES, "padding cannot be negative; slice(...) takes elements away");
        shape[axis] = npr_add(call, shape[axis], npr_add(call, before[axis], after[axis]));
    }
    const npr_array *made = npr_paid_array(call, array->dtype, shape, array->rank);
    npr_view to = npr_view_of(call, made);
    if (value != 0) {
        const npr_array *fill = npr_new_array(call, array->dtype, NULL, 0);
        npr_array_set_integer(call, fill, 0, value);
        npr_walk(call, NPR_WALK_COPY, to, npr_broadcast_view(call, fill, shape, made->rank), shape, made->rank);
    }
    for (size_t axis = 0; axis < array->rank; axis++)
        to.offset += before[axis] * to.strides[axis];
    npr_walk(call, NPR_WALK_COPY, to, npr_view_of(call, array), array->shape, array->rank);
    return npr_array_value(made);
}

static void check_joinable(npr_call *call, const npr_array *first, const npr_array *other, size_t joined) {
    if (strcmp(first->dtype.name, other->dtype.name) != 0)
        npr_fail(call, NPR_BAD_RULES, "cannot join arrays of %s and %s; convert or reinterpret one", first->dtype.name,
                 other->dtype.name);
    bool alike = first->rank == other->rank;
    for (size_t axis = 0; alike && axis < first->rank; axis++)
        alike = axis == joined || first->shape[axis] == other->shape[axis];
    if (!alike)
        npr_fail(call, NPR_BAD_RULES, "cannot join the shapes %s and %s on axis %zu",
                 npr_json_of(call, npr_integers_value(call, first->shape, first->rank)),
                 npr_json_of(call, npr_integers_value(call, other->shape, other->rank)), joined);
}

/* join(list of arrays, axis): of none, no bytes. */
static npr_value join(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_list *parts = npr_operand_of(node, 0, frame).list;
    if (parts->count == 0)
        return npr_array_value(npr_new_array(call, NPR_BYTE, &(int64_t){0}, 1));
    const npr_array *first = parts->items[0].array;
    size_t axis = npr_axis_of(call, first, npr_integer_operand(node, 1, frame));
    npr_charge(call, parts->count);
    int64_t *shape = shape_of(call, first);
    for (size_t i = 1; i < parts->count; i++) {
        check_joinable(call, first, parts->items[i].array, axis);
        shape[axis] = npr_add(call, shape[axis], parts->items[i].array->shape[axis]);
    }
    npr_view to = npr_view_of(call, npr_paid_array(call, first->dtype, shape, first->rank));
    for (size_t i = 0; i < parts->count; i++) {
        const npr_array *part = parts->items[i].array;
        npr_walk(call, NPR_WALK_COPY, to, npr_view_of(call, part), part->shape, part->rank);
        to.offset += part->shape[axis] * to.strides[axis];
    }
    return npr_array_value(to.array);
}

/* placed(list of arrays, list of offsets, bytes): so many bytes, with each array's at its offset and zeros between. */
static npr_value placed(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_list *parts = npr_operand_of(node, 0, frame).list;
    const npr_list *offsets = npr_operand_of(node, 1, frame).list;
    int64_t size = npr_integer_operand(node, 2, frame);
    if (parts->count != offsets->count)
        npr_fail(call, NPR_BAD_RULES, "there are %zu arrays, but %zu offsets", parts->count, offsets->count);
    const npr_array *made = npr_paid_array(call, NPR_BYTE, &size, 1);
    npr_charge(call, parts->count);
    npr_keyed *order = NPR_NEW_RAW(call, npr_keyed, parts->count);
    for (size_t i = 0; i < parts->count; i++)
        order[i] = (npr_keyed){.key = offsets->items[i].integer, .index = i};
    npr_sort(call, order, parts->count);
    int64_t end = 0;
    for (size_t i = 0, before = 0; i < parts->count; i++) {
        npr_bytes bytes = parts->items[order[i].index].array->bytes;
        int64_t offset = order[i].key;
        if (offset < 0 || offset > size - (int64_t)bytes.size)
            npr_fail(call, NPR_BAD_RULES, "array %zu, of %zu bytes at %" PRId64 ", lies outside the %" PRId64 " bytes",
                     order[i].index, bytes.size, offset, size);
        if (bytes.size == 0)
            continue;
        if (offset < end)
            npr_fail(call, NPR_BAD_RULES, "array %zu ends at %" PRId64 ", but array %zu starts at %" PRId64, before,
                     end, order[i].index, offset);
        memcpy((uint8_t *)made->bytes.data + offset, bytes.data, bytes.size);
        end = offset + (int64_t)bytes.size;
        before = order[i].index;
    }
    return npr_array_value(made);
}

const npr_named_operation npr_rearranging_operations[] = {
    {"reshape", reshape}, {"transpose", transpose}, {"array_slice", array_slice}, {"take", take},
    {"pad", pad},         {"join", join},           {"placed", placed},           {NULL, NULL}};
