/* Operators that rearrange, join or pad become the ONNX ops that the families of moves take. One whose parameters are
 * only known at run time stays as it is. */
#include "importers/tflite/reader.h"

#include <string.h>

tfl_op tfl_move(tfl_operator *source, const char *type, tfl_tensor *input) {
    return (tfl_op){.type = type, .inputs = tfl_only(source->call, input)};
}

static bool has_shape(const tfl_tensor *tensor, tfl_shape shape) {
    return tensor->described.rank == shape.rank &&
           memcmp(tensor->described.shape, shape.dims, shape.rank * sizeof *shape.dims) == 0;
}

static void require_same_type(const tfl_operator *source, const tfl_tensor *from, const tfl_tensor *to) {
    if (!tfl_is(to, from->described.dtype))
        TFL_REFUSE(source, "it moves elements of %s, but its output is %s", from->described.dtype, to->described.dtype);
}

/* A tensor between two ops of one operator. */
static tfl_tensor *intermediate(tfl_operator *source, const tfl_tensor *like, tfl_shape shape) {
    return tfl_new_tensor(source->reader, npr_format(source->call, "%s/step", source->op.name), like, shape);
}

static tfl_tensor *emit_into(tfl_operator *source, tfl_op move, tfl_tensor *output) {
    move.outputs = tfl_only(source->call, output);
    tfl_emit(source, move);
    return output;
}

static tfl_tensor *reshape_into(tfl_operator *source, tfl_tensor *input, tfl_tensor *output) {
    require_same_type(source, input, output);
    if (input->elements != output->elements)
        TFL_REFUSE(source, "its output has %" PRId64 " elements, but its input has %" PRId64, output->elements,
                   input->elements);
    return emit_into(source, tfl_move(source, "Reshape", input), output);
}

static tfl_tensor *reshaped(tfl_operator *source, tfl_tensor *input, tfl_shape shape) {
    return reshape_into(source, input, intermediate(source, input, shape));
}

void tfl_finish_move(tfl_operator *source, tfl_op move, const tfl_shape *shapes) {
    tfl_tensors outputs = source->op.outputs;
    move.outputs = (tfl_tensors){.items = NPR_NEW(source->call, tfl_tensor *, outputs.count), .count = outputs.count};
    for (size_t i = 0; i < outputs.count; i++) {
        tfl_tensor *output = outputs.items[i];
        require_same_type(source, move.inputs.items[0], output);
        tfl_require_result(source, output, shapes[i]);
        move.outputs.items[i] = has_shape(output, shapes[i]) ? output : intermediate(source, output, shapes[i]);
    }
    tfl_emit(source, move);
    for (size_t i = 0; i < outputs.count; i++)
        if (move.outputs.items[i] != outputs.items[i])
            reshape_into(source, move.outputs.items[i], outputs.items[i]);
}

bool tfl_reshape(tfl_operator *source) {
    tfl_require_operands(source, 1, 2, 1);
    reshape_into(source, tfl_input(source, 0), tfl_output(source));
    return true;
}

/* ---- Joining ---- */

static bool same_quantization(const npr_tensor *a, const npr_tensor *b) {
    if (a->scale_count != b->scale_count || a->scale_count > 1)
        return false;
    return a->scale_count == 0 || (a->scales[0] == b->scales[0] && a->zero_points[0] == b->zero_points[0]);
}

static tfl_shape joined_shape(const tfl_operator *source, tfl_tensors parts, size_t axis) {
    tfl_shape joined = tfl_shape_of(parts.items[0]);
    int64_t length = 0;
    for (size_t i = 0; i < parts.count; i++) {
        tfl_shape shape = tfl_shape_of(parts.items[i]);
        joined.dims[axis] = shape.dims[axis];
        if (!has_shape(parts.items[i], joined))
            TFL_REFUSE(source, "its inputs of shapes %s and %s cannot be joined along axis %zu",
                       tfl_shape_text(source->call, tfl_shape_of(parts.items[0])), tfl_shape_text(source->call, shape),
                       axis);
        require_same_type(source, parts.items[i], tfl_output(source));
        length = npr_add(source->call, length, shape.dims[axis]);
    }
    joined.dims[axis] = length;
    return joined;
}

static void join(tfl_operator *source, tfl_tensors parts, size_t axis) {
    tfl_op move = {.type = "Concat", .inputs = parts};
    tfl_shape joined = joined_shape(source, parts, axis);
    tfl_set_integer(source->call, &move, "axis", (int64_t)axis);
    tfl_finish_move(source, move, &joined);
}

static void require_parts(const tfl_operator *source) {
    tfl_require_operands(source, source->op.inputs.count ? source->op.inputs.count : 1, SIZE_MAX, 1);
}

bool tfl_concatenation(tfl_operator *source) {
    require_parts(source);
    tfl_tensors parts = source->op.inputs;
    size_t axis = tfl_axis(source, tfl_option_value(source, "axis"), parts.items[0]->described.rank);
    tfl_require_result(source, tfl_output(source), joined_shape(source, parts, axis));
    bool only_moves = tfl_option_is(&source->op, "activation", "none");
    for (size_t i = 0; i < parts.count; i++)
        only_moves &= same_quantization(&parts.items[i]->described, &tfl_output(source)->described);
    if (only_moves)
        join(source, parts, axis);
    return only_moves;
}

bool tfl_pack(tfl_operator *source) {
    require_parts(source);
    size_t rank = tfl_input(source, 0)->described.rank + 1;
    npr_limit(source->call, rank, TFL_MAX_RANK, "axes");
    size_t axis = tfl_axis(source, tfl_option_value(source, "axis"), rank);
    tfl_tensors parts = source->op.inputs;
    for (size_t i = 0; i < parts.count; i++) {
        tfl_require_rank(source, parts.items[i], "input", rank - 1);
        tfl_shape shape = tfl_shape_of(parts.items[i]);
        memmove(&shape.dims[axis + 1], &shape.dims[axis], (shape.rank++ - axis) * sizeof *shape.dims);
        shape.dims[axis] = 1;
        parts.items[i] = reshaped(source, parts.items[i], shape);
    }
    join(source, parts, axis);
    return true;
}

/* ---- Rearranging ---- */

/* Also permutes `shape`, which is the input's. */
static tfl_op transposition(tfl_operator *source, tfl_tensor *input, const int64_t *order, tfl_shape *shape) {
    int64_t axes[TFL_MAX_RANK];
    bool taken[TFL_MAX_RANK] = {0};
    for (size_t i = 0; i < shape->rank; i++) {
        size_t axis = tfl_axis(source, order[i], shape->rank);
        if (taken[axis])
            TFL_REFUSE(source, "its permutation names axis %zu twice", axis);
        taken[axis] = true;
        axes[i] = (int64_t)axis;
        shape->dims[i] = input->described.shape[axis];
    }
    tfl_op move = tfl_move(source, "Transpose", input);
    tfl_set_integers(source->call, &move, "perm", axes, shape->rank);
    return move;
}

bool tfl_transpose(tfl_operator *source) {
    tfl_require_operands(source, 2, 2, 1);
    if (!tfl_is_known(tfl_input(source, 1)))
        return false;
    tfl_shape shape = tfl_shape_of(tfl_input(source, 0));
    tfl_op move = transposition(source, tfl_input(source, 0), tfl_parameter(source, 1, "perm", shape.rank), &shape);
    tfl_finish_move(source, move, &shape);
    return true;
}

static int64_t block_size(tfl_operator *source) {
    tfl_require_operands(source, 1, 1, 1);
    tfl_require_rank(source, tfl_input(source, 0), "input", 4);
    int64_t block = tfl_option_value(source, "block_size");
    if (block < 1)
        TFL_REFUSE(source, "its block_size is %" PRId64 ", but must be at least 1", block);
    return block;
}

/* ONNX's ops for blocks have their channels first. With channels last, either op swaps two axes of five. */
static bool swap_blocks(tfl_operator *source, tfl_shape blocks, tfl_shape result) {
    tfl_require_result(source, tfl_output(source), result);
    tfl_tensor *input = reshaped(source, tfl_input(source, 0), blocks);
    tfl_op move = transposition(source, input, (const int64_t[]){0, 1, 3, 2, 4}, &blocks);
    reshape_into(source, emit_into(source, move, intermediate(source, input, blocks)), tfl_output(source));
    return true;
}

bool tfl_depth_to_space(tfl_operator *source) {
    int64_t block = block_size(source);
    const int64_t *x = tfl_input(source, 0)->described.shape;
    int64_t depth = x[3] / block / block;
    return swap_blocks(source, (tfl_shape){.rank = 5, .dims = {x[0], x[1], x[2], block, block * depth}},
                       (tfl_shape){.rank = 4, .dims = {x[0], x[1] * block, x[2] * block, depth}});
}

bool tfl_space_to_depth(tfl_operator *source) {
    int64_t block = block_size(source);
    const int64_t *x = tfl_input(source, 0)->described.shape;
    int64_t depth = npr_multiply(source->call, block * x[3], block);
    return swap_blocks(source, (tfl_shape){.rank = 5, .dims = {x[0], x[1] / block, block, x[2] / block, block * x[3]}},
                       (tfl_shape){.rank = 4, .dims = {x[0], x[1] / block, x[2] / block, depth}});
}

bool tfl_tile(tfl_operator *source) {
    tfl_require_operands(source, 2, 2, 1);
    if (!tfl_is_known(tfl_input(source, 1)))
        return false;
    tfl_shape shape = tfl_shape_of(tfl_input(source, 0));
    const int64_t *repeats = tfl_parameter(source, 1, "multiples", shape.rank);
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = npr_multiply(source->call, shape.dims[axis], repeats[axis]);
    tfl_op move = tfl_move(source, "Tile", tfl_input(source, 0));
    tfl_set_integers(source->call, &move, "repeats", repeats, shape.rank);
    tfl_finish_move(source, move, &shape);
    return true;
}

bool tfl_broadcast(tfl_operator *source) {
    tfl_require_operands(source, 2, 2, 1);
    tfl_shape shape = tfl_broadcast_shape(source, tfl_shape_of(tfl_input(source, 0)), tfl_shape_of(tfl_output(source)));
    tfl_finish_move(source, tfl_move(source, "Expand", tfl_input(source, 0)), &shape);
    return true;
}

/* ---- Padding ---- */

/* Also grows `shape`, which is the input's. The file has a pair for each axis, and ONNX has all that go before first.
 */
static tfl_op padding(tfl_operator *source, const int64_t *pairs, tfl_shape *shape) {
    int64_t pads[2 * TFL_MAX_RANK];
    for (size_t i = 0; i < 2 * shape->rank; i++) {
        npr_require_nonnegative(source->call, pairs[i], "its paddings");
        pads[i % 2 * shape->rank + i / 2] = pairs[i];
        shape->dims[i / 2] = npr_add(source->call, shape->dims[i / 2], pairs[i]);
    }
    tfl_op move = tfl_move(source, "Pad", tfl_input(source, 0));
    tfl_set_integers(source->call, &move, "pads", pads, 2 * shape->rank);
    return move;
}

/* The stored value that stands for zero in the output. */
static tfl_tensor *zero_of(tfl_operator *source) {
    const tfl_tensor *output = tfl_output(source);
    const char *name = npr_format(source->call, "%s/fill", source->op.name);
    tfl_tensor *zero = tfl_new_tensor(source->reader, name, output, (tfl_shape){0});
    tfl_set_values(source->reader, zero, output->described.scale_count ? output->described.zero_points : &(int64_t){0});
    return zero;
}

bool tfl_pad(tfl_operator *source) {
    tfl_require_operands(source, 2, 3, 1);
    if (!tfl_is_known(tfl_input(source, 1)) || tfl_output(source)->element_bytes == 0)
        return false;
    tfl_shape shape = tfl_shape_of(tfl_input(source, 0));
    tfl_op move = padding(source, tfl_parameter(source, 1, "paddings", 2 * shape.rank), &shape);
    tfl_tensor *fill = tfl_input(source, 2) ? tfl_input(source, 2) : zero_of(source);
    require_same_type(source, fill, tfl_output(source));
    if (fill->elements != 1)
        TFL_REFUSE(source, "it has %" PRId64 " values to fill with, but must have 1", fill->elements);
    tfl_tensor *operands[] = {tfl_input(source, 0), NULL, fill};
    move.inputs = (tfl_tensors){.items = npr_copy(source->call, operands, sizeof operands), .count = 3};
    tfl_finish_move(source, move, &shape);
    return true;
}

/* ONNX has no padding that mirrors the edge too, so one axis at a time is gathered. Also grows `shape`. */
static tfl_op symmetric_padding(tfl_operator *source, tfl_tensor *input, size_t axis, const int64_t pair[2],
                                tfl_shape *shape) {
    int64_t extent = shape->dims[axis];
    size_t count = (size_t)(pair[0] + extent + pair[1]);
    fb_spend(&source->reader->file, count * sizeof(int64_t));
    int64_t *indices = NPR_NEW(source->call, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        int64_t at = (int64_t)i - pair[0];
        indices[i] = at < 0 ? -1 - at : npr_min(at, 2 * extent - 1 - at);
    }
    shape->dims[axis] = (int64_t)count;
    tfl_op move = tfl_move(source, "Gather", input);
    tfl_set_integer(source->call, &move, "axis", (int64_t)axis);
    tfl_set_integers(source->call, &move, "indices", indices, count);
    return move;
}

bool tfl_mirror_pad(tfl_operator *source) {
    enum { REFLECT, SYMMETRIC };
    tfl_require_operands(source, 2, 2, 1);
    int64_t mode = tfl_option_value(source, "mode");
    if (mode != REFLECT && mode != SYMMETRIC)
        TFL_REFUSE(source, "its mode is number %" PRId64 ", which is unknown", mode);
    if (!tfl_is_known(tfl_input(source, 1)))
        return false;
    tfl_tensor *input = tfl_input(source, 0);
    tfl_shape shape = tfl_shape_of(input);
    const int64_t *pairs = tfl_parameter(source, 1, "paddings", 2 * shape.rank);
    for (size_t i = 0; i < 2 * shape.rank; i++)
        if (pairs[i] < 0 || pairs[i] > npr_max(shape.dims[i / 2] - (mode == REFLECT), 0))
            TFL_REFUSE(source, "it pads axis %zu by %" PRId64 ", which cannot be mirrored", i / 2, pairs[i]);
    tfl_op move = {0};
    for (size_t axis = 0; mode == SYMMETRIC && axis < shape.rank; axis++) {
        if (pairs[2 * axis] + pairs[2 * axis + 1] == 0)
            continue;
        if (move.type)
            input = emit_into(source, move, intermediate(source, input, shape));
        move = symmetric_padding(source, input, axis, &pairs[2 * axis], &shape);
    }
    if (!move.type) {
        move = padding(source, pairs, &shape);
        tfl_set_word(source->call, &move, "mode", "reflect");
    }
    tfl_finish_move(source, move, &shape);
    return true;
}
