/* The pool image, in words: the count n, a zero, n + 1 offsets from the image's start, and then the buffers. */
#include "core/checked.h"
#include "core/words.h"
#include "memory/memory.h"

enum { COUNT_WORD, RESERVED_WORD, FIRST_OFFSET_WORD, EMPTY_IMAGE_BYTES = 3 * NPR_WORD_BYTES };

/* The facts of the scope "buffer", as the bits of an index. */
enum { IS_EMPTY = 1, IS_LARGE = 2 };

NPR_SOURCE(buffer, NPR_DIGIT(large), NPR_DIGIT(empty));

int64_t npr_pool_add(npr_call *call, npr_pool_builder *pool, npr_bytes buffer) {
    const npr_settings *settings = npr_settings_of(call);
    bool large = buffer.size >= (uint64_t)settings->pool_dedup_limit;
    int64_t id = (int64_t)pool->stored.count;
    if (npr_look_up(call, "pool_share", (large ? IS_LARGE : 0) | (buffer.size == 0 ? IS_EMPTY : 0))[0]) {
        size_t number = npr_names_add(call, &pool->shared, buffer);
        bool all_shared = pool->shared_ids.count == pool->stored.count; /* then a number is an id: no cache miss */
        if (number < pool->shared_ids.count)
            return all_shared ? (int64_t)number : pool->shared_ids.items[number];
        *NPR_PUSH(call, pool->shared_ids) = id;
    }
    *NPR_PUSH(call, pool->stored) = buffer;
    return id;
}

npr_bytes npr_pool_image(npr_call *call, const npr_pool_builder *pool) {
    size_t count = pool->stored.count;
    size_t at = EMPTY_IMAGE_BYTES + count * NPR_WORD_BYTES;
    int64_t size = (int64_t)at;
    for (size_t i = 0; i < count; i++)
        size = npr_add(call, size, (int64_t)pool->stored.items[i].size);
    uint8_t *image = npr_take(call, (size_t)size, 1);
    npr_store_word(image, COUNT_WORD, count);
    npr_store_word(image, RESERVED_WORD, 0);
    for (size_t i = 0; i < count; i++) {
        npr_bytes buffer = pool->stored.items[i];
        npr_store_word(image, FIRST_OFFSET_WORD + i, at);
        if (buffer.size > 0)
            memcpy(image + at, buffer.data, buffer.size);
        at += buffer.size;
    }
    npr_store_word(image, FIRST_OFFSET_WORD + count, at);
    return (npr_bytes){.data = image, .size = at};
}

npr_pool_result npr_run_pool(npr_call *call, const npr_pool_request *request) {
    npr_pool_builder pool = {0};
    int64_t *ids = NPR_NEW_RAW(call, int64_t, request->buffer_count);
    npr_names_reserve(call, &pool.shared, request->buffer_count);
    pool.stored.items = npr_grow(call, NULL, &pool.stored.capacity, request->buffer_count, sizeof(npr_bytes));
    pool.shared_ids.items = npr_grow(call, NULL, &pool.shared_ids.capacity, request->buffer_count, sizeof(int64_t));
    for (size_t i = 0; i < request->buffer_count; i++) {
        if (i % NPR_WARM_KEYS == 0 && request->buffer_count - i >= NPR_WARM_KEYS)
            npr_names_warm(&pool.shared, &request->buffers[i], NPR_WARM_KEYS);
        npr_bytes buffer = request->buffers[i];
        if (buffer.size > INT64_MAX || (buffer.size > 0 && !buffer.data))
            npr_fail(call, NPR_MISUSE, "buffers[%zu]: has no data for its size", i);
        ids[i] = npr_pool_add(call, &pool, buffer);
    }
    return (npr_pool_result){.ids = ids, .count = pool.stored.count, .image = npr_pool_image(call, &pool)};
}

static bool has_table(npr_bytes image) {
    return image.data && image.size >= EMPTY_IMAGE_BYTES &&
           npr_load_word(image.data, COUNT_WORD) <= (image.size - EMPTY_IMAGE_BYTES) / NPR_WORD_BYTES;
}

size_t npr_run_unpool(npr_call *call, npr_bytes image) {
    if (!has_table(image))
        npr_fail(call, NPR_BAD_INPUT, "bytes: an image of %zu bytes is too short for its table of offsets", image.size);
    if (npr_load_word(image.data, RESERVED_WORD) != 0)
        npr_fail(call, NPR_BAD_INPUT, "bytes: the reserved word at byte 8 is not 0");
    size_t count = npr_load_word(image.data, COUNT_WORD);
    uint64_t previous = EMPTY_IMAGE_BYTES + count * NPR_WORD_BYTES;
    for (size_t i = 0; i <= count; i++) {
        uint64_t offset = npr_load_word(image.data, FIRST_OFFSET_WORD + i);
        if (i == 0 ? offset != previous : offset < previous)
            npr_fail(call, NPR_BAD_INPUT, "bytes: offset number %zu is %" PRIu64 ", but must be %s%" PRIu64, i, offset,
                     i == 0 ? "" : "at least ", previous);
        previous = offset;
    }
    if (previous != image.size)
        npr_fail(call, NPR_BAD_INPUT, "bytes: the last offset is %" PRIu64 ", but the image has %zu bytes", previous,
                 image.size);
    return count;
}

bool npr_pool_find(npr_bytes image, int64_t id, npr_bytes *buffer) {
    if (!buffer || !has_table(image) || id < 0 || (uint64_t)id >= npr_load_word(image.data, COUNT_WORD))
        return false;
    uint64_t start = npr_load_word(image.data, FIRST_OFFSET_WORD + (size_t)id);
    uint64_t end = npr_load_word(image.data, FIRST_OFFSET_WORD + (size_t)id + 1);
    if (start > end || end > image.size)
        return false;
    *buffer = (npr_bytes){.data = (const uint8_t *)image.data + start, .size = end - start};
    return true;
}
