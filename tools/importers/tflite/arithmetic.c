/* Operators that compute. They keep their types; their shapes are checked, and their parameters become attributes. */
#include "importers/tflite/reader.h"

enum { BATCH, HEIGHT, WIDTH, CHANNELS, IMAGE_RANK };

/* Refuses what no kernel could match TensorFlow Lite Micro on, and emits the rest. */
static bool keep(tfl_operator *source) {
    if (tfl_option_is(&source->op, "activation", "tanh") || tfl_option_is(&source->op, "activation", "sign_bit"))
        TFL_REFUSE(source, "its fused activation is %s, which is not supported",
                   tfl_attribute(&source->op, "activation")->word);
    bool unsigned_bytes = tfl_is(tfl_output(source), "uint8");
    for (size_t i = 0; i < source->op.inputs.count; i++)
        unsigned_bytes |= tfl_input(source, i) && tfl_is(tfl_input(source, i), "uint8");
    if (unsigned_bytes)
        TFL_REFUSE(source, "it computes in uint8, which is not supported; convert the model to int8");
    tfl_emit(source, source->op);
    return true;
}

/* ---- Windows ---- */

/* Takes the options STEM_h and STEM_w. */
static void take_pair(tfl_operator *source, const char *stem, int64_t pair[2]) {
    for (size_t i = 0; i < 2; i++) {
        const char *name = npr_format(source->call, "%s_%c", stem, "hw"[i]);
        pair[i] = tfl_attribute(&source->op, name) ? tfl_option_value(source, name) : 1;
        if (pair[i] < 1)
            TFL_REFUSE(source, "its %s is %" PRId64 ", but must be at least 1", name, pair[i]);
        tfl_drop_option(source, name);
    }
}

/* Sets strides, dilations and pads, and gives the shape of what a window of this size makes of an image. */
static tfl_shape slide(tfl_operator *source, tfl_shape image, const int64_t kernel[2]) {
    int64_t strides[2], dilations[2], pads[4];
    take_pair(source, "stride", strides);
    take_pair(source, "dilation", dilations);
    bool same = tfl_option_is(&source->op, "padding", "same");
    tfl_drop_option(source, "padding");
    for (size_t i = 0; i < 2; i++) { /* each number has 31 bits, so nothing here overflows */
        int64_t size = image.dims[HEIGHT + i];
        int64_t span = (kernel[i] - 1) * dilations[i] + 1;
        int64_t steps = (size - (same ? 1 : span) + strides[i]) / strides[i];
        int64_t overhang = npr_max((steps - 1) * strides[i] + span - size, 0);
        pads[i] = overhang / 2;
        pads[i + 2] = overhang - pads[i];
        image.dims[HEIGHT + i] = steps;
    }
    tfl_set_integers(source->call, &source->op, "strides", strides, 2);
    tfl_set_integers(source->call, &source->op, "dilations", dilations, 2);
    tfl_set_integers(source->call, &source->op, "pads", pads, 4);
    return image;
}

static void require_images(const tfl_operator *source) {
    tfl_require_rank(source, tfl_input(source, 0), "input", IMAGE_RANK);
    tfl_require_rank(source, tfl_output(source), "output", IMAGE_RANK);
}

static void require_image(const tfl_operator *source, const tfl_tensor *tensor, const char *role, tfl_shape shape) {
    for (size_t axis = 0; axis < IMAGE_RANK; axis++)
        if (tensor->described.shape[axis] != shape.dims[axis])
            TFL_REFUSE(source, "its %s has the shape %s, but its other operands and its options give %s", role,
                       tfl_shape_text(source->call, tfl_shape_of(tensor)), tfl_shape_text(source->call, shape));
}

bool tfl_pool(tfl_operator *source) {
    tfl_require_operands(source, 1, 1, 1);
    require_images(source);
    int64_t kernel[2];
    take_pair(source, "filter", kernel);
    tfl_set_integers(source->call, &source->op, "kernel_shape", kernel, 2);
    require_image(source, tfl_output(source), "output", slide(source, tfl_shape_of(tfl_input(source, 0)), kernel));
    return keep(source);
}

/* ---- Operators with weights ---- */

/* The shape of the weights, whose axis `channels` is that of the output channels. The bias and the scales follow it. */
static tfl_shape weights_of(const tfl_operator *source, size_t rank, size_t channels) {
    tfl_require_rank(source, tfl_input(source, 1), "weights", rank);
    const npr_tensor *weights = &tfl_input(source, 1)->described;
    const tfl_tensor *bias = tfl_input(source, 2);
    if (tfl_input(source, 1)->elements == 0)
        TFL_REFUSE(source, "its weights are empty");
    if (weights->scale_count > 1 && weights->quantized_axis != (int64_t)channels)
        TFL_REFUSE(source, "its weights have scales along axis %" PRId64 ", but their output channels are axis %zu",
                   weights->quantized_axis, channels);
    if (bias && bias->elements != weights->shape[channels])
        TFL_REFUSE(source, "its bias has %" PRId64 " elements, but its weights have %" PRId64 " output channels",
                   bias->elements, weights->shape[channels]);
    return tfl_shape_of(tfl_input(source, 1));
}

static _Noreturn void refuse_weights(const tfl_operator *source) {
    TFL_REFUSE(source, "its weights have the shape %s, which does not suit an input of shape %s",
               tfl_shape_text(source->call, tfl_shape_of(tfl_input(source, 1))),
               tfl_shape_text(source->call, tfl_shape_of(tfl_input(source, 0))));
}

static bool divides(int64_t part, int64_t whole) {
    return part > 0 && whole > 0 && whole % part == 0;
}

static bool convolve(tfl_operator *source, tfl_shape weights, int64_t channels) {
    tfl_shape result = slide(source, tfl_shape_of(tfl_input(source, 0)), &weights.dims[HEIGHT]);
    result.dims[CHANNELS] = channels;
    require_image(source, tfl_output(source), "output", result);
    return keep(source);
}

bool tfl_convolution(tfl_operator *source) {
    tfl_require_operands(source, 2, 3, 1);
    require_images(source);
    tfl_shape weights = weights_of(source, IMAGE_RANK, 0);
    int64_t channels = tfl_input(source, 0)->described.shape[CHANNELS];
    if (!divides(weights.dims[CHANNELS], channels) || !divides(channels / weights.dims[CHANNELS], weights.dims[0]))
        refuse_weights(source);
    return convolve(source, weights, weights.dims[0]);
}

bool tfl_depthwise(tfl_operator *source) {
    tfl_require_operands(source, 2, 3, 1);
    require_images(source);
    tfl_shape weights = weights_of(source, IMAGE_RANK, CHANNELS);
    if (weights.dims[0] != 1 || !divides(tfl_input(source, 0)->described.shape[CHANNELS], weights.dims[CHANNELS]))
        refuse_weights(source);
    return convolve(source, weights, weights.dims[CHANNELS]);
}

/* The file has the output's shape, the weights, the input and the bias. The window slides over the output. */
bool tfl_transposed_convolution(tfl_operator *source) {
    tfl_require_operands(source, 3, 4, 1);
    tfl_tensor *operands[] = {tfl_input(source, 2), tfl_input(source, 1), tfl_input(source, 3)};
    source->op.inputs =
        (tfl_tensors){.items = npr_copy(source->call, operands, sizeof operands), .count = source->op.inputs.count - 1};
    require_images(source);
    tfl_shape weights = weights_of(source, IMAGE_RANK, 0);
    tfl_shape result = tfl_shape_of(tfl_output(source));
    result.dims[CHANNELS] = weights.dims[0];
    require_image(source, tfl_output(source), "output", result);
    tfl_shape origin = slide(source, result, &weights.dims[HEIGHT]);
    origin.dims[CHANNELS] = weights.dims[CHANNELS];
    require_image(source, tfl_input(source, 0), "input", origin);
    return keep(source);
}

bool tfl_fully_connected(tfl_operator *source) {
    tfl_require_operands(source, 2, 3, 1);
    if (tfl_option_value(source, "weights_format") != 0)
        TFL_REFUSE(source, "its weights_format is shuffled, which is not supported");
    tfl_drop_option(source, "weights_format");
    tfl_shape weights = weights_of(source, 2, 0);
    if (tfl_input(source, 0)->elements % weights.dims[1] != 0)
        refuse_weights(source);
    int64_t rows = tfl_input(source, 0)->elements / weights.dims[1];
    tfl_shape result = tfl_shape_of(tfl_output(source));
    if (result.rank == 0 || result.dims[result.rank - 1] != weights.dims[0] ||
        tfl_output(source)->elements != npr_multiply(source->call, rows, weights.dims[0]))
        TFL_REFUSE(source, "its output has the shape %s, but its inputs give %" PRId64 " rows of %" PRId64,
                   tfl_shape_text(source->call, result), rows, weights.dims[0]);
    return keep(source);
}

/* ---- The rest ---- */

bool tfl_mean(tfl_operator *source) {
    tfl_require_operands(source, 2, 2, 1);
    if (!tfl_is_known(tfl_input(source, 1)))
        return false;
    tfl_shape shape = tfl_shape_of(tfl_input(source, 0));
    tfl_numbers named = tfl_values(source->reader, tfl_input(source, 1));
    bool reduced[TFL_MAX_RANK] = {0};
    for (size_t i = 0; i < named.count; i++)
        reduced[tfl_axis(source, named.items[i], shape.rank)] = true;
    int64_t axes[TFL_MAX_RANK];
    size_t count = 0;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        if (reduced[axis]) {
            axes[count++] = (int64_t)axis;
            shape.dims[axis] = 1;
        }
    }
    tfl_require_result(source, tfl_output(source), shape);
    tfl_set_integers(source->call, &source->op, "axes", axes, count);
    source->op.inputs.count = 1;
    return keep(source);
}

bool tfl_resize(tfl_operator *source) {
    tfl_require_operands(source, 2, 2, 1);
    require_images(source);
    if (tfl_input(source, 0)->elements == 0)
        TFL_REFUSE(source, "its input is empty");
    const int64_t *size = tfl_is_known(tfl_input(source, 1)) ? tfl_parameter(source, 1, "size", 2)
                                                             : &tfl_output(source)->described.shape[HEIGHT];
    tfl_shape result = tfl_shape_of(tfl_input(source, 0));
    result.dims[HEIGHT] = size[0];
    result.dims[WIDTH] = size[1];
    require_image(source, tfl_output(source), "output", result);
    source->op.inputs.count = 1;
    return keep(source);
}

/* Only axes of 1 at the front may differ, since kernels line shapes up at their ends. */
static void require_elementwise(const tfl_operator *source, tfl_shape shape) {
    const tfl_tensor *output = tfl_output(source);
    tfl_require_result(source, output, shape);
    tfl_require_result(source, output, tfl_broadcast_shape(source, shape, tfl_shape_of(output)));
}

static void require_same_shape(const tfl_operator *source) {
    tfl_require_operands(source, 1, 1, 1);
    require_elementwise(source, tfl_shape_of(tfl_input(source, 0)));
}

bool tfl_unary(tfl_operator *source) {
    require_same_shape(source);
    return keep(source);
}

bool tfl_conversion(tfl_operator *source) {
    require_same_shape(source);
    return false;
}

tfl_shape tfl_broadcast_shape(const tfl_operator *source, tfl_shape a, tfl_shape b) {
    tfl_shape result = a.rank > b.rank ? a : b;
    tfl_shape shorter = a.rank > b.rank ? b : a;
    for (size_t axis = 0; axis < shorter.rank; axis++) {
        int64_t *extent = &result.dims[axis + result.rank - shorter.rank];
        if (*extent == 1)
            *extent = shorter.dims[axis];
        else if (shorter.dims[axis] != 1 && shorter.dims[axis] != *extent)
            TFL_REFUSE(source, "the shapes %s and %s do not broadcast", tfl_shape_text(source->call, a),
                       tfl_shape_text(source->call, b));
    }
    return result;
}

bool tfl_binary(tfl_operator *source) {
    tfl_require_operands(source, 2, 2, 1);
    tfl_shape a = tfl_shape_of(tfl_input(source, 0));
    require_elementwise(source, tfl_broadcast_shape(source, a, tfl_shape_of(tfl_input(source, 1))));
    return keep(source);
}
