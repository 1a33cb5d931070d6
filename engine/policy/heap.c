/* The memory of a Lua state, and its limits, which docs/limits.md states.
 *
 * Loading makes thousands of small objects. Serving those from free lists in one region is much faster than any general
 * allocator. What does not fit goes to the caller's, and is kept in a list. Lua holds nothing but memory, so a state
 * ends when both are given back, without a visit to each object. */
#include "core/checked.h"
#include "policy/host.h"

#include <string.h>

/* Under sanitizers there is no region, so that every object is watched, and every allocation can be made to fail.
 * Garbage is then collected sooner too, so that short tests see that happen. */
#ifdef NPR_SANITIZED
enum { REGION_BYTES = 0, UNCOLLECTED_BYTES = 4 * 1024 * 1024 };
#else
enum { REGION_BYTES = 16 * 1024 * 1024, UNCOLLECTED_BYTES = 12 * 1024 * 1024 };
#endif

enum {
    SANDBOX_BYTES = 64 * 1024 * 1024,
    TOTAL_BYTES = 256 * 1024 * 1024, /* higher, so that what a function hoards cannot starve later requests */
    SANDBOX_ROOM = 256 * 1024,
    SANDBOX_STRING_BYTES = 1024 * 1024,
};

void npr_open_heap(npr_call *call, npr_policy *policy) {
    npr_heap *heap = &policy->heap;
    heap->allocator = policy->arena.allocator;
    heap->ceiling = TOTAL_BYTES;
    heap->large.next = heap->large.previous = &heap->large;
    heap->start = heap->fresh = npr_arena_take(&policy->arena, REGION_BYTES);
    if (!heap->start)
        npr_fail_no_memory(call);
    heap->end = heap->start + REGION_BYTES;
    if (REGION_BYTES > 0) /* one fault then serves a whole load */
        heap->fresh += npr_bytes_to_huge_page(heap->start);
}

/* Like realloc, for a block outside the region. */
static void *resize_large(npr_heap *heap, void *block, size_t size) {
    npr_large_block *old = block ? (npr_large_block *)block - 1 : NULL;
    npr_large_block links = old ? *old : (npr_large_block){&heap->large, heap->large.next, 0};
    size_t total = size ? sizeof links + size : 0;
    npr_large_block *moved = heap->allocator.resize(heap->allocator.user, old, links.size, total);
    if (size == 0) {
        links.previous->next = links.next;
        links.next->previous = links.previous;
    } else if (moved) {
        *moved = (npr_large_block){links.previous, links.next, total};
        links.previous->next = links.next->previous = moved;
    }
    return size > 0 && moved ? moved + 1 : NULL;
}

void npr_close_heap(npr_heap *heap) {
    while (heap->large.next && heap->large.next != &heap->large)
        resize_large(heap, heap->large.next + 1, 0);
}

static size_t class_of(size_t size) {
    return (size - 1) / NPR_SIZE_STEP;
}

/* NULL if the region has no room. */
static inline void *take_from_region(npr_heap *heap, size_t size) {
    size_t class = class_of(size);
    if (class >= NPR_SIZE_CLASSES)
        return NULL;
    void **block = (void **)heap->free[class];
    if (block) {
        heap->free[class] = *block;
        return (void *)block;
    }
    size_t rounded = (class + 1) * NPR_SIZE_STEP;
    if (rounded > (size_t)(heap->end - heap->fresh))
        return NULL;
    heap->fresh += rounded;
    return heap->fresh - rounded;
}

static void *take(npr_heap *heap, size_t size) {
    void *block = take_from_region(heap, size);
    return block ? block : resize_large(heap, NULL, size);
}

static void *resize(npr_heap *heap, void *block, size_t old_size, size_t new_size) {
    if (!block)
        return take(heap, new_size);
    if ((uintptr_t)block - (uintptr_t)heap->start >= (uintptr_t)(heap->end - heap->start))
        return resize_large(heap, block, new_size);
    void *moved = new_size > 0 ? take(heap, new_size) : NULL;
    if (moved)
        memcpy(moved, block, old_size < new_size ? old_size : new_size);
    if (moved || new_size == 0) {
        *(void **)block = heap->free[class_of(old_size)];
        heap->free[class_of(old_size)] = block;
    }
    return moved;
}

static void *refuse(npr_heap *heap, npr_refusal refusal) {
    heap->refusal = refusal;
    return NULL;
}

static __attribute__((noinline)) void *resize_within_limits(npr_heap *heap, void *block, size_t old_size,
                                                            size_t new_size) {
    size_t held = block ? old_size : 0; /* for a new block, Lua passes its type in `old_size` */
    if (new_size == held)
        return block;
    if (new_size > SANDBOX_STRING_BYTES && heap->sandboxed && !block && old_size == LUA_TSTRING)
        return refuse(heap, NPR_REFUSED_STRING);
    if (new_size > held && (new_size > heap->ceiling || heap->bytes - held > heap->ceiling - new_size))
        return refuse(heap, NPR_REFUSED_TOTAL);
    void *resized = resize(heap, block, held, new_size);
    if (!resized && new_size > 0)
        return refuse(heap, NPR_REFUSED_BY_ALLOCATOR);
    heap->bytes += new_size - held;
    return resized;
}

/* Most requests are for a small new object, or free an empty part of a table. Those need no stack frame. */
void *npr_lua_allocate(void *memory, void *block, size_t old_size, size_t new_size) {
    npr_heap *heap = memory;
    if (!block && new_size == 0)
        return NULL;
    void *small = !block && heap->bytes < SANDBOX_BYTES / 2 ? take_from_region(heap, new_size) : NULL;
    if (!small)
        return resize_within_limits(heap, block, old_size, new_size);
    heap->bytes += new_size;
    return small;
}

void npr_set_sandboxed(npr_heap *heap, bool sandboxed) {
    /* After one function has hoarded up to the limit, the others still get a little room. */
    int64_t with_room = npr_min((int64_t)heap->bytes + SANDBOX_ROOM, 2 * SANDBOX_BYTES);
    heap->ceiling = sandboxed ? (size_t)npr_max(SANDBOX_BYTES, with_room) : TOTAL_BYTES;
    heap->sandboxed = sandboxed;
}

const char *npr_refusal_text(npr_refusal refusal) {
    if (refusal == NPR_REFUSED_STRING)
        return "a string would pass the limit of 1 MiB";
    return refusal == NPR_REFUSED_TOTAL ? "the rules would pass their memory limit of 64 MiB" : "out of memory";
}

void npr_check_linked_bytes(lua_State *L) {
    if (npr_policy_of(L)->arena.held > SANDBOX_BYTES)
        luaL_error(L, "%s", npr_refusal_text(NPR_REFUSED_TOTAL));
}

void npr_collect_if_large(lua_State *L) {
    if (npr_policy_of(L)->heap.bytes > UNCOLLECTED_BYTES && !lua_gc(L, LUA_GCISRUNNING))
        lua_gc(L, LUA_GCRESTART);
}
