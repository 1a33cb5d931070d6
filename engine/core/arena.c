#include "core/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Under AddressSanitizer every piece is an allocation of its own, so that overruns show. */
#ifdef NPR_SANITIZED
enum { CHUNK_BYTES = 0 };
#else
enum { CHUNK_BYTES = 32 * 1024 };
#endif

typedef struct npr_chunk {
    struct npr_chunk *older;
    size_t size;
    npr_growing apart; /* if the chunk only stands for that */
    alignas(max_align_t) char bytes[];
} npr_chunk;

/* Faulting in fresh memory page by page costs more than most passes then do with it. This is only advice. */
static void *prefer_huge_pages(char *block, size_t size) {
    size_t skipped = npr_bytes_to_huge_page(block);
    if (block && size >= 2 * NPR_HUGE_PAGE)
        madvise(block + skipped, (size - skipped) / NPR_HUGE_PAGE * NPR_HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}

static void *system_resize(void *user, void *block, size_t old_size, size_t new_size) {
    (void)user;
    (void)old_size;
    if (new_size > 0)
        return prefer_huge_pages(realloc(block, new_size), new_size);
    free(block);
    return NULL;
}

npr_allocator npr_system_allocator(void) {
    return (npr_allocator){.resize = system_resize};
}

static char *add_chunk(npr_arena *arena, size_t bytes) {
    size_t size = sizeof(npr_chunk) + bytes;
    npr_chunk *chunk = arena->allocator.resize(arena->allocator.user, NULL, 0, size);
    if (!chunk)
        return NULL;
    *chunk = (npr_chunk){.older = arena->chunks, .size = size};
    arena->chunks = chunk;
    arena->held += size;
    return chunk->bytes;
}

void *npr_arena_take_more(npr_arena *arena, size_t bytes) {
    if (bytes > PTRDIFF_MAX / 2)
        return NULL;
    /* A large piece gets its own chunk, so that no chunk is left mostly unused. */
    if (bytes + 1 > CHUNK_BYTES / 4)
        return add_chunk(arena, bytes);
    char *fresh = add_chunk(arena, CHUNK_BYTES);
    if (!fresh)
        return NULL;
    arena->next = fresh;
    arena->left = CHUNK_BYTES;
    return npr_arena_take(arena, bytes);
}

npr_growing *npr_arena_take_growing(npr_arena *arena) {
    return add_chunk(arena, 0) ? &arena->chunks->apart : NULL;
}

bool npr_arena_resize(npr_arena *arena, npr_growing *block, size_t size) {
    char *bytes = arena->allocator.resize(arena->allocator.user, block->bytes, block->size, size);
    if (!bytes)
        return false;
    arena->held += size - block->size;
    *block = (npr_growing){bytes, size};
    return true;
}

void npr_arena_rewind(npr_arena *arena, npr_arena earlier) {
    while (arena->chunks != earlier.chunks) {
        npr_chunk *chunk = arena->chunks;
        arena->chunks = chunk->older;
        if (chunk->apart.bytes)
            arena->allocator.resize(arena->allocator.user, chunk->apart.bytes, chunk->apart.size, 0);
        arena->allocator.resize(arena->allocator.user, chunk, chunk->size, 0);
    }
    *arena = earlier;
}

void npr_arena_free(npr_arena *arena) {
    npr_arena_rewind(arena, (npr_arena){.allocator = arena->allocator});
}

void npr_arena_adopt(npr_arena *arena, npr_arena *other) {
    npr_chunk **oldest = &other->chunks;
    while (*oldest)
        oldest = &(*oldest)->older;
    *oldest = arena->chunks;
    arena->chunks = other->chunks;
    arena->held += other->held;
    *other = (npr_arena){.allocator = other->allocator};
}
