/* Tensors: their types, shapes, quantisation and elements. */
#include "importers/tflite/reader.h"

#include <math.h>
#include <string.h>

enum { SHAPE, TYPE, BUFFER, NAME, QUANTIZATION, IS_VARIABLE, SPARSITY, EXTERNAL_BUFFER = 10 };
enum { SCALES = 2, ZERO_POINTS, DETAILS_TYPE, QUANTIZED_DIMENSION = 6 };
enum { BUFFER_DATA, BUFFER_OFFSET, BUFFER_SIZE };

typedef struct {
    const char *name;
    int64_t bits;            /* 0 if an element has no fixed size */
    int64_t lowest, highest; /* of a type that can be quantised */
} element_type;

static const element_type element_types[] = {
    [0] = {.name = "float32", .bits = 32},
    [1] = {.name = "float16", .bits = 16},
    [2] = {.name = "int32", .bits = 32, .lowest = INT32_MIN, .highest = INT32_MAX},
    [3] = {.name = "uint8", .bits = 8, .highest = UINT8_MAX},
    [4] = {.name = "int64", .bits = 64, .lowest = INT64_MIN, .highest = INT64_MAX},
    [5] = {.name = "string"},
    [6] = {.name = "bool", .bits = 8},
    [7] = {.name = "int16", .bits = 16, .lowest = INT16_MIN, .highest = INT16_MAX},
    [8] = {.name = "complex64", .bits = 64},
    [9] = {.name = "int8", .bits = 8, .lowest = INT8_MIN, .highest = INT8_MAX},
    [10] = {.name = "float64", .bits = 64},
    [11] = {.name = "complex128", .bits = 128},
    [12] = {.name = "uint64", .bits = 64},
    [13] = {.name = "resource"},
    [14] = {.name = "variant"},
    [15] = {.name = "uint32", .bits = 32},
    [16] = {.name = "uint16", .bits = 16, .highest = UINT16_MAX},
    [17] = {.name = "int4", .bits = 4, .lowest = -8, .highest = 7},
    [18] = {.name = "bfloat16", .bits = 16},
    [19] = {.name = "int2", .bits = 2, .lowest = -2, .highest = 1},
    [20] = {.name = "uint4", .bits = 4, .highest = 15},
    [21] = {.name = "float8_e4m3fn", .bits = 8},
    [22] = {.name = "float8_e5m2", .bits = 8},
};

bool tfl_is(const tfl_tensor *tensor, const char *dtype) {
    return strcmp(tensor->described.dtype, dtype) == 0;
}

tfl_shape tfl_shape_of(const tfl_tensor *tensor) {
    tfl_shape shape = {.rank = tensor->described.rank};
    memcpy(shape.dims, tensor->described.shape, shape.rank * sizeof *shape.dims);
    return shape;
}

const char *tfl_shape_text(npr_call *call, tfl_shape shape) {
    npr_text text = {0};
    for (size_t axis = 0; axis < shape.rank; axis++)
        npr_text_format(call, &text, "%s%" PRId64, axis ? ", " : "", shape.dims[axis]);
    return npr_format(call, "[%s]", npr_text_string(call, &text));
}

static void set_shape(tfl_reader *reader, tfl_tensor *tensor, tfl_shape shape) {
    tensor->described.rank = shape.rank;
    tensor->described.shape = npr_copy(reader->call, shape.dims, sizeof shape.dims);
    tensor->elements = 1;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] < 0)
            TFL_REFUSE(reader, "the shape %s has a negative extent", tfl_shape_text(reader->call, shape));
        tensor->elements = npr_multiply(reader->call, tensor->elements, shape.dims[axis]);
    }
}

static tfl_shape read_shape(tfl_reader *reader, fb_table stored) {
    fb_vector dims = fb_list(stored, SHAPE, sizeof(int32_t), "its shape");
    npr_limit(reader->call, dims.count, TFL_MAX_RANK, "axes");
    tfl_shape shape = {.rank = dims.count};
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = fb_signed_at(dims, axis);
    return shape;
}

static const element_type *read_type(tfl_reader *reader, fb_table stored) {
    uint64_t code = fb_unsigned(stored, TYPE, 1);
    if (code >= NPR_COUNT(element_types))
        TFL_REFUSE(reader, "its type is number %" PRIu64 ", which is unknown", code);
    if (element_types[code].bits == 0)
        TFL_REFUSE(reader, "its type is %s, which is not supported", element_types[code].name);
    return &element_types[code];
}

static npr_bytes read_buffer(tfl_reader *reader, uint64_t index) {
    if (index == 0 && reader->buffers.count == 0)
        return (npr_bytes){0};
    fb_table buffer = fb_table_at(reader->buffers, index, "its buffer");
    uint64_t offset = fb_unsigned(buffer, BUFFER_OFFSET, sizeof(uint64_t));
    if (offset > 1) /* 1 is what writers reserve the field with */
        return fb_range(&reader->file, offset, fb_unsigned(buffer, BUFFER_SIZE, sizeof(uint64_t)), "its data");
    return fb_elements(fb_list(buffer, BUFFER_DATA, 1, "its data"));
}

static void read_data(tfl_reader *reader, fb_table stored, tfl_tensor *tensor, const element_type *type) {
    npr_call *call = reader->call;
    npr_bytes data = read_buffer(reader, fb_unsigned(stored, BUFFER, sizeof(uint32_t)));
    int64_t size = npr_align(call, npr_multiply(call, tensor->elements, type->bits), 8) / 8;
    if (data.size == 0)
        return;
    if (data.size != (uint64_t)size)
        TFL_REFUSE(reader, "its buffer has %zu bytes, but %s of shape %s takes %" PRId64, data.size, type->name,
                   tfl_shape_text(call, tfl_shape_of(tensor)), size);
    tensor->described.data = data;
    tensor->described.constant = tensor->ready = true;
}

static void read_quantization(tfl_reader *reader, fb_table stored, npr_tensor *tensor, const element_type *type) {
    if (fb_unsigned(stored, DETAILS_TYPE, 1) != 0)
        TFL_REFUSE(reader, "it has quantization details (custom, blockwise or multi-axis), which are not supported");
    fb_vector scales = fb_list(stored, SCALES, sizeof(float), "its list of scales");
    fb_vector zero_points = fb_list(stored, ZERO_POINTS, sizeof(int64_t), "its list of zero points");
    /* Converters leave scales on floats, and write a scale of 0 on activations that have none. */
    if (scales.count == 0 || type->highest == 0 || (!tensor->constant && scales.count == 1 && !fb_float_at(scales, 0)))
        return;
    if (zero_points.count > 1 && zero_points.count != scales.count)
        TFL_REFUSE(reader, "it has %zu scales, but %zu zero points", scales.count, zero_points.count);
    /* A bias may carry the axis of its weights. */
    int64_t axis =
        scales.count > 1 && tensor->rank > 1 ? fb_signed(stored, QUANTIZED_DIMENSION, sizeof(int32_t), 0) : 0;
    if (scales.count > 1 && ((uint64_t)axis >= tensor->rank || (uint64_t)tensor->shape[axis] != scales.count))
        TFL_REFUSE(reader, "it has %zu scales, which is not the extent of its axis %" PRId64, scales.count, axis);

    double *reals = NPR_NEW(reader->call, double, scales.count);
    int64_t *integers = NPR_NEW(reader->call, int64_t, scales.count);
    for (size_t i = 0; i < scales.count; i++) {
        reals[i] = fb_float_at(scales, i);
        integers[i] = zero_points.count ? fb_signed_at(zero_points, i % zero_points.count) : 0;
        if (!isfinite(reals[i]) || reals[i] < 0)
            TFL_REFUSE(reader, "it has the scale %g, but a scale must be finite and not negative", reals[i]);
        if (integers[i] < type->lowest || integers[i] > type->highest)
            TFL_REFUSE(reader, "it has the zero point %" PRId64 ", which does not fit %s", integers[i], type->name);
    }
    tensor->scales = reals;
    tensor->zero_points = integers;
    tensor->scale_count = scales.count;
    tensor->quantized_axis = axis;
}

static tfl_tensor *read_tensor(tfl_reader *reader, size_t index) {
    npr_call *call = reader->call;
    call->subject = npr_format(call, "tensor %zu", index);
    fb_table stored = fb_table_at(reader->stored_tensors, index, "its table");
    const char *name = fb_text(stored, NAME, "its name");
    call->subject = npr_format(call, "tensor %zu (\"%.200s\")", index, name);
    if (fb_unsigned(stored, IS_VARIABLE, 1))
        TFL_REFUSE(reader, "it is a variable, and models that keep state are not supported");
    if (fb_child(stored, SPARSITY, "its sparsity").present)
        TFL_REFUSE(reader, "it is sparse, and sparsity is not supported");
    if (fb_unsigned(stored, EXTERNAL_BUFFER, sizeof(uint32_t)))
        TFL_REFUSE(reader, "its data is in an external buffer, which is not supported");

    const element_type *type = read_type(reader, stored);
    tfl_tensor *tensor = NPR_NEW(call, tfl_tensor, 1);
    *tensor = (tfl_tensor){
        .described = {.name = name, .dtype = type->name}, .index = index, .element_bytes = (size_t)type->bits / 8};
    set_shape(reader, tensor, read_shape(reader, stored));
    read_data(reader, stored, tensor, type);
    read_quantization(reader, fb_child(stored, QUANTIZATION, "its quantization"), &tensor->described, type);
    return tensor;
}

tfl_tensor *tfl_stored_tensor(tfl_reader *reader, int64_t index) {
    if ((uint64_t)index >= reader->stored_tensors.count)
        TFL_REFUSE(reader, "it names tensor %" PRId64 ", but the file has only %zu", index,
                   reader->stored_tensors.count);
    if (!reader->tensors.items[index]) {
        const char *subject = reader->call->subject;
        reader->tensors.items[index] = read_tensor(reader, (size_t)index);
        reader->call->subject = subject;
    }
    return reader->tensors.items[index];
}

tfl_tensor *tfl_new_tensor(tfl_reader *reader, const char *name, const tfl_tensor *like, tfl_shape shape) {
    fb_spend(&reader->file, sizeof(tfl_tensor));
    tfl_tensor *tensor = NPR_NEW(reader->call, tfl_tensor, 1);
    *tensor = (tfl_tensor){.described = {.name = name, .dtype = like->described.dtype},
                           .index = reader->tensors.count,
                           .element_bytes = like->element_bytes,
                           .ready = true};
    set_shape(reader, tensor, shape);
    if (like->described.scale_count == 1) {
        tensor->described.scales = like->described.scales;
        tensor->described.zero_points = like->described.zero_points;
        tensor->described.scale_count = 1;
    }
    *NPR_PUSH(reader->call, reader->tensors) = tensor;
    return tensor;
}

bool tfl_is_known(const tfl_tensor *tensor) {
    return tensor && tensor->described.constant && (tfl_is(tensor, "int32") || tfl_is(tensor, "int64"));
}

tfl_numbers tfl_values(tfl_reader *reader, const tfl_tensor *known) {
    fb_spend(&reader->file, known->described.data.size);
    size_t count = (size_t)known->elements;
    int64_t *values = NPR_NEW(reader->call, int64_t, count);
    for (size_t i = 0; i < count; i++)
        values[i] =
            fb_decode((const char *)known->described.data.data + i * known->element_bytes, known->element_bytes);
    return (tfl_numbers){.items = values, .count = count};
}

void tfl_set_values(tfl_reader *reader, tfl_tensor *tensor, const int64_t *values) {
    size_t width = tensor->element_bytes;
    size_t size = (size_t)tensor->elements * width;
    unsigned char *bytes = NPR_NEW(reader->call, unsigned char, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = i % width < sizeof *values ? (unsigned char)((uint64_t)values[i / width] >> 8 * (i % width)) : 0;
    tensor->described.data = (npr_bytes){.data = bytes, .size = size};
    tensor->described.constant = true;
}
