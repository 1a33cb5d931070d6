/* The bytes that a tensor takes on the target. */
#pragma once

#include "core/checked.h"
#include "policy/policy.h"

/* Bytes of a row-major tensor, and of it with its padding. */
int64_t npr_tensor_bytes(npr_call *call, const npr_dtype *dtype, const int64_t *shape, size_t rank);
int64_t npr_padded_bytes(npr_call *call, int64_t bytes);

/* Rounded up to what every block is a multiple of. */
static inline int64_t npr_block_bytes(npr_call *call, int64_t bytes) {
    return npr_align(call, bytes, npr_settings_of(call)->block_alignment);
}
