#include "core/array.h"
#include "core/text.h"

#include "core/checked.h"

#include <math.h>
#include <string.h>

int64_t npr_element_count(npr_call *call, const int64_t *shape, size_t rank) {
    npr_limit(call, rank, NPR_MAX_RANK, "axes in an array");
    int64_t count = 1;
    bool empty = false;
    for (size_t axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            npr_fail(call, NPR_BAD_RULES, "an array cannot have the extent %" PRId64, shape[axis]);
        empty |= shape[axis] == 0;
        count = npr_multiply(call, count, npr_max(shape[axis], 1)); /* so that no other product of them overflows */
    }
    return empty ? 0 : count;
}

static size_t bytes_for(npr_call *call, npr_element_type dtype, int64_t count) {
    return (size_t)npr_align(call, npr_multiply(call, count, dtype.bits), 8) / 8;
}

const npr_array *npr_array_over(npr_call *call, npr_element_type dtype, const int64_t *shape, size_t rank,
                                npr_bytes bytes) {
    npr_array array = {
        .dtype = dtype, .shape = shape, .rank = rank, .count = npr_element_count(call, shape, rank), .bytes = bytes};
    size_t needed = bytes_for(call, dtype, array.count);
    if (bytes.size != needed)
        npr_fail(call, NPR_BAD_INPUT, "%" PRId64 " elements of %s take %zu bytes, but there are %zu", array.count,
                 dtype.name, needed, bytes.size);
    return npr_copy(call, &array, sizeof array);
}

const npr_array *npr_new_array(npr_call *call, npr_element_type dtype, const int64_t *shape, size_t rank) {
    size_t size = bytes_for(call, dtype, npr_element_count(call, shape, rank));
    npr_bytes bytes = {.data = npr_take_zeroed(call, size, 1), .size = size};
    return npr_array_over(call, dtype, rank > 0 ? npr_copy(call, shape, rank * sizeof *shape) : NULL, rank, bytes);
}

bool npr_array_equal(const npr_array *a, const npr_array *b) {
    return strcmp(a->dtype.name, b->dtype.name) == 0 && a->rank == b->rank &&
           npr_same_bytes(a->shape, b->shape, a->rank * sizeof *a->shape) &&
           npr_same_bytes(a->bytes.data, b->bytes.data, a->bytes.size);
}

/* ---- Elements ---- */

static inline uint64_t little_endian(const uint8_t *bytes, int64_t size) {
    uint64_t bits = 0;
    while (size-- > 0)
        bits = bits << 8 | bytes[size];
    return bits;
}

uint64_t npr_array_bits(const npr_array *array, int64_t index) {
    const uint8_t *bytes = array->bytes.data;
    int64_t width = array->dtype.bits;
    if (width == 8)
        return bytes[index];
    if (width % 8 == 0)
        return little_endian(bytes + index * (width / 8), width / 8);
    uint64_t bits = 0;
    for (int64_t at = (index + 1) * width; at-- > index * width;)
        bits = bits << 1 | (bytes[at / 8] >> at % 8 & 1U);
    return bits;
}

void npr_array_set_bits(const npr_array *array, int64_t index, uint64_t bits) {
    uint8_t *bytes = (uint8_t *)array->bytes.data;
    int64_t width = array->dtype.bits;
    if (width % 8 == 0) {
        for (int64_t at = index * (width / 8); at < (index + 1) * (width / 8); at++, bits >>= 8)
            bytes[at] = (uint8_t)bits;
        return;
    }
    for (int64_t at = index * width; at < (index + 1) * width; at++, bits >>= 1)
        bytes[at / 8] = (uint8_t)((bytes[at / 8] & ~(1U << at % 8)) | (bits & 1) << at % 8);
}

static void require_integers(npr_call *call, npr_element_type dtype) {
    if (dtype.kind == NPR_ELEMENT_FLOAT)
        npr_fail(call, NPR_BAD_RULES, "the elements of %s are not integers", dtype.name);
    if (dtype.kind == NPR_ELEMENT_OPAQUE)
        npr_fail(call, NPR_BAD_RULES, "the dtype %s has no `kind`, so its elements have no values; reinterpret them",
                 dtype.name);
}

static int64_t sign_extended(uint64_t bits, int64_t width) {
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}

int64_t npr_array_integer(npr_call *call, const npr_array *array, int64_t index) {
    require_integers(call, array->dtype);
    uint64_t bits = npr_array_bits(array, index);
    if (array->dtype.kind == NPR_ELEMENT_SIGNED)
        return sign_extended(bits, array->dtype.bits);
    if (bits > INT64_MAX)
        npr_fail(call, NPR_OVERFLOW, "the element %" PRIu64 " is more than an integer can be", bits);
    return (int64_t)bits;
}

void npr_array_set_integer(npr_call *call, const npr_array *array, int64_t index, int64_t value) {
    if (array->dtype.kind == NPR_ELEMENT_FLOAT) {
        npr_array_set_real(call, array, index, (double)value);
        return;
    }
    require_integers(call, array->dtype);
    int64_t width = array->dtype.bits;
    bool fits = array->dtype.kind == NPR_ELEMENT_SIGNED ? sign_extended((uint64_t)value, width) == value
                                                        : value >> npr_min(width, 63) == 0;
    if (!fits)
        npr_fail(call, NPR_OVERFLOW, "%" PRId64 " does not fit %s, at element %" PRId64, value, array->dtype.name,
                 index);
    npr_array_set_bits(array, index, (uint64_t)value);
}

/* A float is a sign, a biased exponent and a fraction. The least exponent is for numbers with no leading 1. */
typedef struct {
    int fraction_bits, bias;
} float_format;

static float_format format_of(npr_element_type dtype) {
    if (dtype.bits == 16)
        return (float_format){.fraction_bits = 10, .bias = 15};
    if (dtype.bits == 32)
        return (float_format){.fraction_bits = 23, .bias = 127};
    return (float_format){.fraction_bits = 52, .bias = 1023};
}

double npr_array_real(npr_call *call, const npr_array *array, int64_t index) {
    if (array->dtype.kind != NPR_ELEMENT_FLOAT)
        return (double)npr_array_integer(call, array, index);
    float_format format = format_of(array->dtype);
    uint64_t bits = npr_array_bits(array, index);
    uint64_t one = UINT64_C(1) << format.fraction_bits;
    uint64_t fraction = bits & (one - 1);
    int top = 2 * format.bias + 1;
    int exponent = (int)(bits >> format.fraction_bits) & top;
    int unit = (exponent > 0 ? exponent : 1) - format.bias - format.fraction_bits;
    double magnitude = ldexp((double)(exponent > 0 ? one + fraction : fraction), unit);
    if (exponent == top)
        magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> (array->dtype.bits - 1) ? -magnitude : magnitude;
}

void npr_array_set_real(npr_call *call, const npr_array *array, int64_t index, double value) {
    if (array->dtype.kind != NPR_ELEMENT_FLOAT)
        npr_fail(call, NPR_BAD_RULES, "an element of %s cannot be a real; round it first", array->dtype.name);
    float_format format = format_of(array->dtype);
    uint64_t infinity = (uint64_t)(2 * format.bias + 1) << format.fraction_bits;
    uint64_t bits = isnan(value) ? infinity | infinity >> 1 : infinity;
    if (isfinite(value)) {
        int exponent = (int)npr_max(ilogb(value), 1 - format.bias);
        uint64_t units = (uint64_t)nearbyint(ldexp(fabs(value), format.fraction_bits - exponent));
        bits = ((uint64_t)(exponent + format.bias - 1) << format.fraction_bits) + units; /* the leading 1 carries */
        if (bits >= infinity)
            npr_fail(call, NPR_OVERFLOW, "element %" PRId64 " is too large for %s", index, array->dtype.name);
    }
    npr_array_set_bits(array, index, bits | (uint64_t)(signbit(value) != 0) << (array->dtype.bits - 1));
}
