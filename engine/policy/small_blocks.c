/* Loading makes thousands of small Lua objects. Serving those from free lists in one region is much faster than any
 * general allocator. What does not fit goes to the caller's. */
#include "policy/host.h"

#include <string.h>

/* Under sanitizers there is no region, so that every object is watched, and every allocation can be made to fail. */
#ifdef NPR_SANITIZED
enum { REGION_BYTES = 0 };
#else
enum { REGION_BYTES = 2 * 1024 * 1024 };
#endif

static size_t class_of(size_t size) {
    return (size - 1) / NPR_SIZE_STEP;
}

void npr_open_small_blocks(npr_call *call, npr_policy *policy) {
    npr_small_blocks *small = &policy->small_blocks;
    small->start = small->fresh = npr_arena_take(&policy->arena, REGION_BYTES);
    if (!small->start)
        npr_fail_no_memory(call);
    small->end = small->start + REGION_BYTES;
}

static void *take(npr_small_blocks *small, size_t size) {
    if (class_of(size) >= NPR_SIZE_CLASSES)
        return NULL;
    void **block = (void **)small->free[class_of(size)];
    size_t rounded = (class_of(size) + 1) * NPR_SIZE_STEP;
    if (block) {
        small->free[class_of(size)] = *block;
    } else if (rounded <= (size_t)(small->end - small->fresh)) {
        block = (void **)small->fresh;
        small->fresh += rounded;
    }
    return (void *)block;
}

void *npr_resize_block(npr_policy *policy, void *block, size_t old_size, size_t new_size) {
    npr_small_blocks *small = &policy->small_blocks;
    const npr_allocator *allocator = &policy->arena.allocator;
    if (block && (uintptr_t)block - (uintptr_t)small->start >= (uintptr_t)(small->end - small->start))
        return allocator->resize(allocator->user, block, old_size, new_size);
    void *moved = NULL;
    if (new_size > 0) {
        moved = take(small, new_size);
        moved = moved ? moved : allocator->resize(allocator->user, NULL, 0, new_size);
        if (!moved || !block)
            return moved;
        memcpy(moved, block, old_size < new_size ? old_size : new_size);
    }
    if (block) {
        *(void **)block = small->free[class_of(old_size)];
        small->free[class_of(old_size)] = block;
    }
    return moved;
}
