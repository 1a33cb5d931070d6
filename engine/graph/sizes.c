#include "graph/sizes.h"

static int64_t element_count(npr_call *call, const int64_t *shape, size_t rank) {
    bool empty = false;
    for (size_t axis = 0; axis < rank; axis++) {
        /* After an extent of 0, one that is not known yet does not matter. */
        if (shape[axis] < -1 || (shape[axis] == -1 && !empty))
            npr_fail(call, NPR_BAD_INPUT, "shape[%zu]: must be known and not negative, but is %" PRId64, axis,
                     shape[axis]);
        empty |= shape[axis] == 0;
    }
    int64_t count = !empty;
    for (size_t axis = 0; axis < rank; axis++)
        if (__builtin_mul_overflow(count, shape[axis], &count))
            npr_fail(call, NPR_OVERFLOW, "shape: the number of elements does not fit 64 bits");
    return count;
}

int64_t npr_tensor_bytes(npr_call *call, const npr_dtype *dtype, const int64_t *shape, size_t rank) {
    npr_limit(call, rank, NPR_MAX_RANK, "axes");
    int64_t count = element_count(call, shape, rank);
    if (dtype->bits % 8 == 0)
        return npr_multiply(call, count, dtype->bits / 8);
    int64_t bits = npr_multiply(call, count, dtype->bits);
    return bits / 8 + (bits % 8 != 0);
}

int64_t npr_padded_bytes(npr_call *call, int64_t bytes) {
    const npr_settings *settings = npr_settings_of(call);
    int64_t padded = npr_align(call, npr_add(call, bytes, settings->tensor_padding), settings->tensor_alignment);
    return npr_max(padded, settings->tensor_alignment);
}
