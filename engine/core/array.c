#include "core/array.h"

#include "core/checked.h"

#include <string.h>

static int64_t count_of(npr_call *call, const int64_t *shape, size_t rank) {
    npr_limit(call, rank, NPR_MAX_RANK, "axes in an array");
    int64_t count = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            npr_fail(call, NPR_BAD_RULES, "an array cannot have the extent %" PRId64, shape[axis]);
        count = npr_multiply(call, count, shape[axis]);
    }
    return count;
}

static size_t bytes_for(npr_call *call, npr_element_type dtype, int64_t count) {
    return (size_t)npr_align(call, npr_multiply(call, count, dtype.bits), 8) / 8;
}

const npr_array *npr_array_over(npr_call *call, npr_element_type dtype, const int64_t *shape, size_t rank,
                                npr_bytes bytes) {
    npr_array array = {
        .dtype = dtype, .shape = shape, .rank = rank, .count = count_of(call, shape, rank), .bytes = bytes};
    size_t needed = bytes_for(call, dtype, array.count);
    if (bytes.size != needed)
        npr_fail(call, NPR_BAD_INPUT, "%" PRId64 " elements of %s take %zu bytes, but there are %zu", array.count,
                 dtype.name, needed, bytes.size);
    return npr_copy(call, &array, sizeof array);
}

static bool same_bytes(const void *a, const void *b, size_t size) {
    return size == 0 || memcmp(a, b, size) == 0;
}

bool npr_array_equal(const npr_array *a, const npr_array *b) {
    return strcmp(a->dtype.name, b->dtype.name) == 0 && a->rank == b->rank &&
           same_bytes(a->shape, b->shape, a->rank * sizeof *a->shape) &&
           same_bytes(a->bytes.data, b->bytes.data, a->bytes.size);
}
