/* Memory that is taken piece by piece and given back all at once. Everything but the Lua state lives in an arena. */
#pragma once

#include "npurules.h"

typedef struct npr_arena {
    npr_allocator allocator;
    struct npr_chunk *chunks; /* newest first */
    char *next;               /* the free end of the chunk that serves small requests */
    size_t left;
    size_t held; /* bytes in all the chunks */
} npr_arena;

/* realloc and free, with huge pages for large blocks. */
npr_allocator npr_system_allocator(void);

/* npr_arena_take() for a piece that needs a new chunk. */
void *npr_arena_take_more(npr_arena *arena, size_t bytes);

/* Uninitialised memory, aligned for any type, or NULL. */
static inline void *npr_arena_take(npr_arena *arena, size_t bytes) {
    if (bytes >= arena->left)
        return npr_arena_take_more(arena, bytes);
    bytes += -bytes % _Alignof(max_align_t); /* `left` is a multiple of that too */
    arena->next += bytes;
    arena->left -= bytes;
    return arena->next - bytes;
}

/* A block that can change its size, and so its address, and is freed with its arena. */
typedef struct npr_growing {
    char *bytes;
    size_t size;
} npr_growing;

npr_growing *npr_arena_take_growing(npr_arena *arena); /* an empty one, or NULL */
bool npr_arena_resize(npr_arena *arena, npr_growing *block, size_t size);

/* Frees all that was taken since `earlier` was copied from `*arena`. */
void npr_arena_rewind(npr_arena *arena, npr_arena earlier);

void npr_arena_free(npr_arena *arena);

/* Makes all that `other` holds a part of `arena`, which has the same allocator. `other` is left empty. */
void npr_arena_adopt(npr_arena *arena, npr_arena *other);

enum { NPR_HUGE_PAGE = 2 * 1024 * 1024 };

/* From an address to the next at which the system can map a huge page. */
static inline size_t npr_bytes_to_huge_page(const void *address) {
    return -(uintptr_t)address % NPR_HUGE_PAGE;
}
