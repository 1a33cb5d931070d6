/* The ops split, pool, unpool and target. */
#include "memory/memory.h"
#include "json/record.h"

#include <string.h>

enum { MAX_POOL_BYTES = 512 * 1024 * 1024, MAX_SHOWN_IMAGE = 65536 };

static const npr_kind npr_memory_json = {WORDS("hbm", "ddr", "p2p", "host")};

NPR_RECORD(block, npr_block) = {
    KEY("fixed_addr", npr_block, flags, boolean, "It wants a stable address.", .bit = NPR_BLOCK_FIXED_ADDR),
    KEY("last_continuous", npr_block, flags, boolean, "It ends a run.", .bit = NPR_BLOCK_LAST_CONTINUOUS),
    KEY("first_continuous", npr_block, flags, boolean, "It starts a run.", .bit = NPR_BLOCK_FIRST_CONTINUOUS),
    KEY("zero_copy", npr_block, flags, boolean, "It stands for a caller's buffer.", .bit = NPR_BLOCK_ZERO_COPY),
    KEY("child", npr_block, flags, boolean, "It lies inside another block.", .bit = NPR_BLOCK_CHILD),
    FIELD(npr_block, offset, natural, "Its first byte in the arena.", REQUIRED),
    FIELD(npr_block, memory, memory, "Where it lives; hbm by default."),
    {0}};

NPR_RECORD(split_request, npr_split_request) = {
    OP(split),
    FIELD(npr_split_request, blocks, block, "In address order.", LIST),
    FIELD(npr_split_request, reuse_end, natural, "The byte after the reuse region.", REQUIRED),
    FIELD(npr_split_request, atomic_end, optional, "The byte after the atomic region."),
    FIELD(npr_split_request, io_end, optional, "The byte after the I/O region."),
    FIELD(npr_split_request, dynamic_parent, boolean, "Picks the large split size."),
    FIELD(npr_split_request, split_size, optional, "Overrides the rules' split size."),
    {0}};

NPR_RECORD(segment, npr_segment) = {
    FIELD(npr_segment, offset, natural, "Its first byte in the arena.", REQUIRED),
    FIELD(npr_segment, size, natural, "Bytes.", REQUIRED),
    FIELD(npr_segment, fixed_addr, boolean, "Whether its address has to stay the same.", REQUIRED),
    {0}};

NPR_RECORD(split_result, npr_split_result) = {
    FIELD(npr_split_result, segments, segment, "The parts of the arena, in address order.", LIST, REQUIRED), {0}};

static void run_split(npr_node node, void *request, void *result) {
    *(npr_split_result *)result = npr_run_split(node.call, request);
}

/* A buffer as its request spells it. */
typedef struct {
    npr_bytes hex;
    const char *text;
    size_t repeat;
} recipe;

static void read_recipe(npr_node node, void *to) {
    recipe *r = to;
    r->repeat = 1;
    npr_read_fields(node, r);
    if (!r->text == !r->hex.data)
        npr_refuse(node, NPR_BAD_INPUT, "must have exactly one of \"hex\" and \"text\"");
    r->hex = r->text ? npr_key(r->text) : r->hex;
}

NPR_RECORD(recipe, recipe, .read = read_recipe, .schema = "{'oneOf':[{'required':['hex']},{'required':['text']}]}") = {
    FIELD(recipe, hex, hex, "The bytes, with two hexadecimal digits for each."),
    FIELD(recipe, text, string, "Text, which gets a terminator after its last repeat."),
    FIELD(recipe, repeat, position, "How often the bytes or the text stand in the buffer; 1 by default."),
    {0}};

NPR_RECORD(pool_request, npr_items) = {OP(pool), WHOLE("buffers", recipe, "What is to be stored.", LIST), {0}};

typedef struct {
    npr_items ids;
    size_t count, size;
    npr_bytes bytes;
} pool_row;

NPR_RECORD(pool_result,
           pool_row) = {FIELD(pool_row, ids, natural, "One for each buffer of the request.", LIST, REQUIRED),
                        FIELD(pool_row, count, position, "The number of buffers stored.", REQUIRED),
                        FIELD(pool_row, size, position, "The bytes of the image.", REQUIRED),
                        FIELD(pool_row, bytes, hex, "The image, unless it is larger than 64 KiB."),
                        {0}};

static npr_bytes expand(npr_call *call, recipe r) {
    size_t size = r.hex.size * r.repeat;
    char *bytes = npr_take(call, size + 1, 1);
    for (size_t filled = 0, step = r.hex.size; filled < size; filled += step, step = filled) {
        step = step < size - filled ? step : size - filled;
        memcpy(bytes + filled, filled ? bytes : r.hex.data, step);
    }
    bytes[size] = '\0';
    return (npr_bytes){bytes, size + (r.text != NULL)};
}

static void run_pool(npr_node node, void *request, void *result) {
    const recipe *recipes = ((npr_items *)request)->items;
    size_t count = ((npr_items *)request)->count;
    npr_node list = npr_member(&node, "buffers");
    for (size_t i = 0, size, total = 0; i < count; i++, total += size) /* too much is refused before any is made */
        if (__builtin_mul_overflow(recipes[i].hex.size, recipes[i].repeat, &size) || size > MAX_POOL_BYTES - total)
            npr_refuse(npr_item(&list, i), NPR_LIMIT, "takes the buffers past %d bytes in all, which is the limit",
                       MAX_POOL_BYTES);
    npr_bytes *buffers = NPR_NEW_RAW(node.call, npr_bytes, count);
    for (size_t i = 0; i < count; i++)
        buffers[i] = expand(node.call, recipes[i]);
    npr_pool_result pool = npr_run_pool(node.call, &(npr_pool_request){.buffers = buffers, .buffer_count = count});
    npr_bytes shown = pool.image.size <= MAX_SHOWN_IMAGE ? pool.image : (npr_bytes){0};
    *(pool_row *)result = (pool_row){{pool.ids, count}, pool.count, pool.image.size, shown};
}

NPR_RECORD(unpool_request, npr_bytes) = {OP(unpool), WHOLE("bytes", hex, "A pool's image.", REQUIRED), {0}};
NPR_RECORD(unpool_result, npr_items) = {WHOLE("buffers", hex, "Its buffers, by id.", LIST, REQUIRED), {0}};

static void run_unpool(npr_node node, void *request, void *result) {
    size_t count = npr_run_unpool(node.call, *(npr_bytes *)request);
    npr_bytes *buffers = NPR_NEW(node.call, npr_bytes, count);
    for (size_t id = 0; id < count; id++)
        npr_pool_find(*(npr_bytes *)request, (int64_t)id, &buffers[id]);
    *(npr_items *)result = (npr_items){buffers, count};
}

static bool write_memories(npr_writer writer, const void *from) {
    const npr_items *list = from;
    const npr_parameter_value *memories = list->items;
    npr_add_json(writer.call, writer.text, "{");
    for (size_t i = 0; i < list->count; i++)
        npr_add_json(writer.call, writer.text, i ? ",%s:%jd" : "%s:%jd", memories[i].name, memories[i].value);
    npr_add_json(writer.call, writer.text, "}");
    return true;
}

static const npr_kind npr_memories_json = {
    0, NULL, write_memories, .schema = "{'type':'object','additionalProperties':{'type':'integer','minimum':0}}"};

NPR_RECORD(target_request, char) = {OP(target), {0}};
NPR_RECORD(target_result, npr_items) = {WHOLE("memory", memories, "The bytes of each memory.", REQUIRED), {0}};

static void run_target(npr_node node, void *request, void *result) {
    (void)request;
    *(npr_items *)result = (npr_items){npr_settings_of(node.call)->memories, npr_settings_of(node.call)->memory_count};
}

NPR_OPERATION(split);
NPR_OPERATION(pool);
NPR_OPERATION(unpool);
NPR_OPERATION(target);
