/* Operators that take parts of their input become ONNX's Split, Slice and Gather. */
#include "importers/tflite/reader.h"

#include <string.h>

/* ---- Splitting ---- */

/* `lengths` is NULL for equal parts. One length may be -1, for what the others leave. */
static bool split(tfl_operator *source, tfl_tensor *input, int64_t named_axis, const int64_t *lengths) {
    tfl_shape whole = tfl_shape_of(input);
    size_t axis = tfl_axis(source, named_axis, whole.rank);
    size_t count = source->op.outputs.count;
    tfl_shape *shapes = NPR_NEW(source->call, tfl_shape, count);
    int64_t rest = whole.dims[axis];
    int64_t *open = NULL;
    for (size_t i = 0; i < count; i++) {
        shapes[i] = whole;
        int64_t *length = &shapes[i].dims[axis];
        *length = lengths ? lengths[i] : *length / (int64_t)count;
        if (*length == -1 && !open)
            open = length;
        else
            rest = npr_subtract(source->call, rest, *length);
    }
    if (open)
        *open = rest;
    if (count == 0 || (!open && rest != 0))
        TFL_REFUSE(source, "its %zu parts do not add up to the %" PRId64 " elements of axis %zu", count,
                   whole.dims[axis], axis);
    tfl_op move = tfl_move(source, "Split", input);
    tfl_set_integer(source->call, &move, "axis", (int64_t)axis);
    tfl_finish_move(source, move, shapes);
    return true;
}

bool tfl_split(tfl_operator *source) {
    tfl_require_operands(source, 2, 2, source->op.outputs.count);
    return tfl_is_known(tfl_input(source, 0)) &&
           split(source, tfl_input(source, 1), *tfl_parameter(source, 0, "axis", 1), NULL);
}

bool tfl_split_v(tfl_operator *source) {
    tfl_require_operands(source, 3, 3, source->op.outputs.count);
    if (!tfl_is_known(tfl_input(source, 1)) || !tfl_is_known(tfl_input(source, 2)))
        return false;
    const int64_t *lengths = tfl_parameter(source, 1, "size_splits", source->op.outputs.count);
    return split(source, tfl_input(source, 0), *tfl_parameter(source, 2, "axis", 1), lengths);
}

bool tfl_unpack(tfl_operator *source) {
    tfl_require_operands(source, 1, 1, source->op.outputs.count);
    return split(source, tfl_input(source, 0), tfl_option_value(source, "axis"), NULL);
}

/* ---- Slicing ---- */

/* On each axis, `shape` elements that are `steps` apart, from `starts`. */
typedef struct {
    tfl_shape shape;
    int64_t starts[TFL_MAX_RANK], steps[TFL_MAX_RANK];
} selection;

static selection everything(const tfl_operator *source) {
    selection all = {.shape = tfl_shape_of(tfl_input(source, 0))};
    for (size_t axis = 0; axis < all.shape.rank; axis++)
        all.steps[axis] = 1;
    return all;
}

static bool select_part(tfl_operator *source, selection part) {
    const int64_t *extents = tfl_input(source, 0)->described.shape;
    int64_t ends[TFL_MAX_RANK];
    for (size_t axis = 0; axis < part.shape.rank; axis++) {
        if (part.shape.dims[axis] == 0)
            part.starts[axis] = 0;
        ends[axis] = part.starts[axis] + part.shape.dims[axis] * part.steps[axis];
        if (ends[axis] < 0) /* ONNX counts these from the end */
            ends[axis] = -extents[axis] - 1;
    }
    tfl_op move = tfl_move(source, "Slice", tfl_input(source, 0));
    tfl_set_integers(source->call, &move, "starts", part.starts, part.shape.rank);
    tfl_set_integers(source->call, &move, "ends", ends, part.shape.rank);
    tfl_set_integers(source->call, &move, "steps", part.steps, part.shape.rank);
    tfl_finish_move(source, move, &part.shape);
    return true;
}

static bool parameters_known(const tfl_operator *source, size_t inputs) {
    tfl_require_operands(source, inputs, inputs, 1);
    for (size_t i = 1; i < inputs; i++)
        if (!tfl_is_known(tfl_input(source, i)))
            return false;
    return true;
}

bool tfl_slice(tfl_operator *source) {
    if (!parameters_known(source, 3))
        return false;
    selection part = everything(source);
    const int64_t *begin = tfl_parameter(source, 1, "begin", part.shape.rank);
    const int64_t *size = tfl_parameter(source, 2, "size", part.shape.rank);
    for (size_t axis = 0; axis < part.shape.rank; axis++) {
        int64_t extent = part.shape.dims[axis];
        if (begin[axis] < 0 || begin[axis] > extent || size[axis] < -1 || size[axis] > extent - begin[axis])
            TFL_REFUSE(source, "it takes %" PRId64 " elements from %" PRId64 " on axis %zu, which has %" PRId64,
                       size[axis], begin[axis], axis, extent);
        part.starts[axis] = begin[axis];
        part.shape.dims[axis] = size[axis] == -1 ? extent - begin[axis] : size[axis];
    }
    return select_part(source, part);
}

/* Python's x[begin:end:step], where a bound that is not given is the far end. */
static void narrow(selection *part, size_t axis, npr_optional begin, npr_optional end, int64_t step) {
    int64_t extent = part->shape.dims[axis];
    int64_t lowest = step > 0 ? 0 : -1;
    int64_t highest = lowest + extent;
    int64_t bounds[2] = {step > 0 ? lowest : highest, step > 0 ? highest : lowest};
    npr_optional given[2] = {begin, end};
    for (size_t i = 0; i < 2; i++)
        if (given[i].given)
            bounds[i] = npr_max(lowest, npr_min(given[i].value + (given[i].value < 0 ? extent : 0), highest));
    int64_t direction = step > 0 ? 1 : -1;
    int64_t distance = bounds[1] - bounds[0];
    part->shape.dims[axis] = distance * direction > 0 ? (distance - direction) / step + 1 : 0;
    part->starts[axis] = bounds[0];
    part->steps[axis] = part->shape.dims[axis] > 1 ? step : direction; /* a step that is never taken may be huge */
}

static bool masked(const tfl_operator *source, const char *mask, size_t axis) {
    return (uint64_t)tfl_option_value(source, mask) >> axis & 1;
}

bool tfl_strided_slice(tfl_operator *source) {
    static const char *const unsupported[] = {"ellipsis_mask", "new_axis_mask", "offset"};
    for (size_t i = 0; i < NPR_COUNT(unsupported); i++)
        if (tfl_option_value(source, unsupported[i]))
            TFL_REFUSE(source, "its option %s is set, which is not supported", unsupported[i]);
    if (!parameters_known(source, 4))
        return false;
    selection part = everything(source);
    size_t count = (size_t)npr_min(tfl_input(source, 1)->elements, (int64_t)part.shape.rank); /* the rest are whole */
    const int64_t *begin = tfl_parameter(source, 1, "begin", count);
    const int64_t *end = tfl_parameter(source, 2, "end", count);
    const int64_t *steps = tfl_parameter(source, 3, "strides", count);
    for (size_t axis = 0; axis < count; axis++) {
        if (steps[axis] == 0)
            TFL_REFUSE(source, "its stride on axis %zu is 0", axis);
        bool shrinks = masked(source, "shrink_axis_mask", axis);
        npr_optional from = {.given = !masked(source, "begin_mask", axis), .value = begin[axis]};
        npr_optional to = {.given = !masked(source, "end_mask", axis) && !shrinks, .value = end[axis]};
        narrow(&part, axis, from, to, steps[axis]);
        if (shrinks)
            part.shape.dims[axis] = npr_min(part.shape.dims[axis], 1);
    }
    return select_part(source, part);
}

bool tfl_reverse(tfl_operator *source) {
    if (!parameters_known(source, 2))
        return false;
    selection part = everything(source);
    tfl_numbers axes = tfl_values(source->reader, tfl_input(source, 1));
    for (size_t i = 0; i < axes.count; i++)
        narrow(&part, tfl_axis(source, axes.items[i], part.shape.rank), (npr_optional){0}, (npr_optional){0}, -1);
    return select_part(source, part);
}

/* ---- Gathering ---- */

bool tfl_gather(tfl_operator *source) {
    if (!parameters_known(source, 2) || tfl_option_value(source, "batch_dims") != 0)
        return false;
    tfl_shape from = tfl_shape_of(tfl_input(source, 0));
    tfl_shape index = tfl_shape_of(tfl_input(source, 1));
    size_t axis = tfl_axis(source, tfl_option_value(source, "axis"), from.rank);
    tfl_numbers indices = tfl_values(source->reader, tfl_input(source, 1));
    for (size_t i = 0; i < indices.count; i++)
        if (indices.items[i] < 0 || indices.items[i] >= from.dims[axis])
            TFL_REFUSE(source, "it takes element %" PRId64 " of axis %zu, which has %" PRId64, indices.items[i], axis,
                       from.dims[axis]);
    tfl_shape result = from;
    result.rank += index.rank - 1;
    npr_limit(source->call, result.rank, TFL_MAX_RANK, "axes");
    memcpy(result.dims + axis, index.dims, index.rank * sizeof *index.dims);
    memcpy(result.dims + axis + index.rank, from.dims + axis + 1, (from.rank - axis - 1) * sizeof *from.dims);
    tfl_op move = tfl_move(source, "Gather", tfl_input(source, 0));
    tfl_set_integer(source->call, &move, "axis", (int64_t)axis);
    tfl_set_integers(source->call, &move, "indices", indices.items, indices.count);
    tfl_finish_move(source, move, &result);
    return true;
}
