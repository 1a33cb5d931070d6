/* The ops split, pool, unpool and target. */
#include "core/checked.h"
#include "io/eval.h"
#include "memory/memory.h"

#include <string.h>

enum { MAX_POOL_BYTES = 512 * 1024 * 1024, MAX_SHOWN_IMAGE = 65536 };

json_t *npr_segment_json(npr_segment segment) {
    return json_pack("{sIsIsb}", "offset", (json_int_t)segment.offset, "size", (json_int_t)segment.size, "fixed_addr",
                     segment.fixed_addr);
}

static npr_block read_block(npr_node block) {
    static const char *const memories[] = {"hbm", "ddr", "p2p", "host", NULL};
    /* The flags come first, in the order of their bits. */
    static const char *const keys[] = {"fixed_addr", "last_continuous", "first_continuous", "zero_copy",
                                       "child",      "offset",          "memory",           NULL};
    npr_require_keys(block, keys);
    npr_block read = {.offset = npr_integer(npr_member(&block, "offset")),
                      .memory = (uint32_t)npr_choice(npr_member(&block, "memory"), memories, NPR_MEMORY_HBM)};
    for (unsigned bit = 0; 1U << bit <= NPR_BLOCK_CHILD; bit++)
        read.flags |= (unsigned)npr_boolean(npr_member(&block, keys[bit]), false) << bit;
    return read;
}

json_t *npr_eval_split(npr_node request) {
    NPR_KEYS(request, "op", "blocks", "reuse_end", "atomic_end", "io_end", "dynamic_parent", "split_size");
    npr_node list = npr_member(&request, "blocks");
    size_t count = npr_length(list);
    npr_block *blocks = NPR_NEW_RAW(request.call, npr_block, count);
    for (size_t i = 0; i < count; i++)
        blocks[i] = read_block(npr_item(&list, i));
    npr_split_request split = {.blocks = blocks, .block_count = count};
    split.reuse_end = npr_integer(npr_member(&request, "reuse_end"));
    split.atomic_end = npr_optional_integer(npr_member(&request, "atomic_end"));
    split.io_end = npr_optional_integer(npr_member(&request, "io_end"));
    split.split_size = npr_optional_integer(npr_member(&request, "split_size"));
    split.dynamic_parent = npr_boolean(npr_member(&request, "dynamic_parent"), false);
    npr_split_result result = npr_run_split(request.call, &split);
    json_t *segments = json_array();
    for (size_t i = 0; i < result.segment_count; i++)
        npr_append(&segments, npr_segment_json(result.segments[i]));
    return json_pack("{so}", "segments", segments);
}

const char *npr_to_hex(npr_call *call, npr_bytes bytes) {
    char *hex = npr_take(call, bytes.size + 1, 2);
    for (size_t i = 0; i < 2 * bytes.size; i++)
        hex[i] = "0123456789abcdef"[((const uint8_t *)bytes.data)[i / 2] >> (i % 2 ? 0 : 4) & 15];
    hex[2 * bytes.size] = '\0';
    return hex;
}

static npr_bytes from_hex(npr_node node) {
    const char *hex = npr_string(node);
    size_t digits = strspn(hex, "0123456789abcdefABCDEF");
    if (hex[digits])
        npr_refuse(node, NPR_BAD_INPUT, "column %zu is no hexadecimal digit", digits + 1);
    if (digits % 2)
        npr_refuse(node, NPR_BAD_INPUT, "has an odd number of hexadecimal digits");
    uint8_t *bytes = npr_take_zeroed(node.call, digits / 2, 1);
    for (size_t i = 0; i < digits; i++)
        bytes[i / 2] = (uint8_t)(bytes[i / 2] << 4 | (hex[i] <= '9' ? hex[i] - '0' : (hex[i] | 0x20) - 'a' + 10));
    return (npr_bytes){bytes, digits / 2};
}

/* A buffer as its request spells it. */
typedef struct {
    npr_bytes unit;
    size_t size; /* of the unit's repeats */
    bool terminated;
} recipe;

static recipe read_recipe(npr_node entry, int64_t *total) {
    NPR_KEYS(entry, "hex", "text", "repeat");
    const char *text = npr_optional_string(npr_member(&entry, "text"));
    if ((text != NULL) == (npr_member(&entry, "hex").json != NULL))
        npr_refuse(entry, NPR_BAD_INPUT, "must have exactly one of \"hex\" and \"text\"");
    npr_bytes unit = text ? npr_key(text) : from_hex(npr_member(&entry, "hex"));
    int64_t repeat = npr_value_or(npr_optional_integer(npr_member(&entry, "repeat")), 1);
    int64_t size;
    if (repeat < 0)
        npr_refuse(npr_member(&entry, "repeat"), NPR_BAD_INPUT, "must not be negative, but is %" PRId64, repeat);
    if (__builtin_mul_overflow((int64_t)unit.size, repeat, &size) || size > MAX_POOL_BYTES - *total)
        npr_refuse(entry, NPR_LIMIT, "takes the buffers past %d bytes in all, which is the limit", MAX_POOL_BYTES);
    *total += size;
    return (recipe){unit, (size_t)size, text != NULL};
}

static npr_bytes expand(npr_call *call, recipe r) {
    char *bytes = npr_take(call, r.size + 1, 1);
    for (size_t filled = 0, step = r.unit.size; filled < r.size; filled += step, step = filled) {
        step = step < r.size - filled ? step : r.size - filled;
        memcpy(bytes + filled, filled ? bytes : r.unit.data, step);
    }
    bytes[r.size] = '\0';
    return (npr_bytes){bytes, r.size + r.terminated};
}

json_t *npr_eval_pool(npr_node request) {
    npr_call *call = request.call;
    NPR_KEYS(request, "op", "buffers");
    npr_node list = npr_member(&request, "buffers");
    size_t count = npr_length(list);
    recipe *recipes = NPR_NEW_RAW(call, recipe, count);
    npr_bytes *buffers = NPR_NEW_RAW(call, npr_bytes, count);
    int64_t total = 0;
    for (size_t i = 0; i < count; i++) /* all of them first, so that too much is refused before any is made */
        recipes[i] = read_recipe(npr_item(&list, i), &total);
    for (size_t i = 0; i < count; i++)
        buffers[i] = expand(call, recipes[i]);
    npr_pool_result result = npr_run_pool(call, &(npr_pool_request){.buffers = buffers, .buffer_count = count});
    const char *hex = result.image.size <= MAX_SHOWN_IMAGE ? npr_to_hex(call, result.image) : NULL;
    return json_pack("{sosIsIss*}", "ids", npr_json_integers(result.ids, count), "count", (json_int_t)result.count,
                     "size", (json_int_t)result.image.size, "bytes", hex);
}

json_t *npr_eval_unpool(npr_node request) {
    NPR_KEYS(request, "op", "bytes");
    npr_bytes image = from_hex(npr_member(&request, "bytes"));
    size_t count = npr_run_unpool(request.call, image);
    const char *hex = npr_to_hex(request.call, image);
    json_t *buffers = json_array();
    npr_bytes buffer;
    for (size_t id = 0; id < count && npr_pool_find(image, (int64_t)id, &buffer); id++)
        npr_append(&buffers,
                   json_stringn(hex + 2 * ((const char *)buffer.data - (const char *)image.data), 2 * buffer.size));
    return json_pack("{so}", "buffers", buffers);
}

json_t *npr_eval_target(npr_node request) {
    NPR_KEYS(request, "op");
    const npr_settings *settings = npr_settings_of(request.call);
    json_t *memory = json_object();
    for (size_t i = 0; i < settings->memory_count; i++)
        npr_put(&memory, settings->memories[i].name, json_integer(settings->memories[i].value));
    return json_pack("{so}", "memory", memory);
}
