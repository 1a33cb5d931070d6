/* The bytes that a tensor takes on the target. */
#pragma once

#include "codegen/args.h"
#include "core/checked.h"

/* Rounded up to what every block is a multiple of. */
static inline int64_t npr_block_bytes(npr_call *call, int64_t bytes) {
    return npr_align(call, bytes, npr_settings_of(call)->block_alignment);
}
