#include "importers/tflite/flatbuffer.h"
#include "core/checked.h"
#include "core/text.h"

#include <string.h>

enum { REFERENCE = 4, VTABLE_HEADER = 4, VTABLE_ENTRY = 2, MAX_GROWTH = 32, FREE_BYTES = 16 * 1024 * 1024 };

fb_file fb_open(npr_call *call, npr_bytes bytes) {
    int64_t allowance = npr_add(call, npr_multiply(call, (int64_t)bytes.size, MAX_GROWTH), FREE_BYTES);
    return (fb_file){.call = call, .bytes = bytes, .allowance = (uint64_t)allowance};
}

void fb_spend(fb_file *file, uint64_t bytes) {
    if (bytes > file->allowance)
        npr_fail(file->call, NPR_LIMIT,
                 "the file uses its parts so many times over that the model passes the limit of %d times its size",
                 MAX_GROWTH);
    file->allowance -= bytes;
}

npr_bytes fb_range(fb_file *file, uint64_t at, uint64_t size, const char *what) {
    if (at > file->bytes.size || size > file->bytes.size - at)
        npr_fail(file->call, NPR_BAD_INPUT,
                 "the file is cut short or damaged: it has %zu bytes, but %s needs %" PRIu64 " at offset %" PRIu64,
                 file->bytes.size, what, size, at);
    fb_spend(file, size);
    return (npr_bytes){.data = (const char *)file->bytes.data + at, .size = (size_t)size};
}

static uint64_t decode_unsigned(const unsigned char *bytes, size_t width) {
    uint64_t value = 0;
    while (width-- > 0)
        value = value << 8 | bytes[width];
    return value;
}

int64_t fb_decode(const void *bytes, size_t width) {
    uint64_t sign = UINT64_C(1) << (8 * width - 1);
    return (int64_t)((decode_unsigned(bytes, width) ^ sign) - sign);
}

static double float_from(uint64_t bits) {
    float value;
    memcpy(&value, &(uint32_t){(uint32_t)bits}, sizeof value);
    return value;
}

static uint64_t load(fb_file *file, uint64_t at, size_t width, const char *what) {
    return decode_unsigned(fb_range(file, at, width, what).data, width);
}

static uint64_t follow(fb_file *file, uint64_t reference, const char *what) {
    return reference + load(file, reference, REFERENCE, what);
}

static fb_table open_table(fb_file *file, uint64_t at, const char *what) {
    int64_t vtable = (int64_t)at - (int32_t)load(file, at, sizeof(int32_t), what);
    uint64_t length = vtable < 0 ? 0 : load(file, (uint64_t)vtable, VTABLE_ENTRY, what);
    if (length < VTABLE_HEADER || length % VTABLE_ENTRY != 0)
        npr_fail(file->call, NPR_BAD_INPUT,
                 "the file is damaged: %s, at offset %" PRIu64 ", has no index of its fields", what, at);
    return (fb_table){.file = file,
                      .what = what,
                      .present = true,
                      .at = at,
                      .vtable = (uint64_t)vtable,
                      .field_count = (length - VTABLE_HEADER) / VTABLE_ENTRY};
}

fb_table fb_root(fb_file *file, const char *what) {
    return open_table(file, follow(file, 0, what), what);
}

/* Where a field lies, or 0 if it is absent. */
static uint64_t locate(fb_table table, uint64_t id) {
    if (id >= table.field_count)
        return 0;
    uint64_t entry = load(table.file, table.vtable + VTABLE_HEADER + VTABLE_ENTRY * id, VTABLE_ENTRY, table.what);
    return entry ? table.at + entry : 0;
}

int64_t fb_signed(fb_table table, unsigned id, size_t width, int64_t otherwise) {
    uint64_t at = locate(table, id);
    return at ? fb_decode(fb_range(table.file, at, width, table.what).data, width) : otherwise;
}

uint64_t fb_unsigned(fb_table table, unsigned id, size_t width) {
    uint64_t at = locate(table, id);
    return at ? load(table.file, at, width, table.what) : 0;
}

double fb_float(fb_table table, unsigned id) {
    return float_from(fb_unsigned(table, id, sizeof(float)));
}

fb_table fb_child(fb_table table, unsigned id, const char *what) {
    uint64_t at = locate(table, id);
    return at ? open_table(table.file, follow(table.file, at, what), what) : (fb_table){.file = table.file};
}

fb_vector fb_list(fb_table table, unsigned id, size_t width, const char *what) {
    fb_vector vector = {.file = table.file, .width = width};
    uint64_t at = locate(table, id);
    if (at) {
        uint64_t start = follow(table.file, at, what);
        uint64_t count = load(table.file, start, sizeof(uint32_t), what);
        vector.at = start + sizeof(uint32_t);
        fb_range(table.file, vector.at, count * width, what);
        vector.count = (size_t)count;
    }
    return vector;
}

npr_bytes fb_elements(fb_vector vector) {
    return (npr_bytes){.data = (const char *)vector.file->bytes.data + vector.at, .size = vector.count * vector.width};
}

char *fb_text(fb_table table, unsigned id, const char *what) {
    npr_bytes bytes = fb_elements(fb_list(table, id, 1, what));
    char *text = npr_copy_string(table.file->call, bytes.data, bytes.size);
    for (size_t i = 0; i < bytes.size; i++)
        if (!text[i])
            text[i] = '?';
    npr_repair_utf8(text);
    return text;
}

int64_t fb_signed_at(fb_vector vector, size_t index) {
    return fb_decode((const char *)fb_elements(vector).data + index * vector.width, vector.width);
}

double fb_float_at(fb_vector vector, size_t index) {
    return float_from((uint64_t)fb_signed_at(vector, index));
}

fb_table fb_table_at(fb_vector vector, uint64_t index, const char *what) {
    if (index >= vector.count)
        npr_fail(vector.file->call, NPR_BAD_INPUT, "%s is number %" PRIu64 ", but the file has only %zu", what, index,
                 vector.count);
    return open_table(vector.file, follow(vector.file, vector.at + REFERENCE * index, what), what);
}
