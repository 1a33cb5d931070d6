/* JSON text as a tree of values, by RFC 8259. The tree takes about four times the text's size.
 *
 * The library reads JSON itself since Jansson took a quarter of a whole compile, and takes memory from no caller's
 * allocator. The tests hold this reader against Jansson. */
#pragma once

#include "core/call.h"

enum { NPR_MAX_JSON_BYTES = 256 * 1024 * 1024 };

typedef enum {
    NPR_JSON_OBJECT,
    NPR_JSON_LIST,
    NPR_JSON_STRING,
    NPR_JSON_INTEGER,
    NPR_JSON_REAL,
    NPR_JSON_TRUE,
    NPR_JSON_FALSE,
    NPR_JSON_NULL
} npr_json_type;

typedef struct npr_json {
    npr_json_type type;
    uint32_t count; /* of a string's bytes, a list's items or an object's members */
    union {
        int64_t integer;
        double real;
        const char *string;           /* UTF-8 with a terminator. A value may hold U+0000, but not a key. */
        const struct npr_json *items; /* in an object, each key and then its value; no key comes twice */
    };
} npr_json;

/* The value of a whole text, in the call's arena. `first_line` numbers it in messages. */
const npr_json *npr_parse_document(npr_call *call, npr_bytes text, size_t first_line);

/* `text` without a byte-order mark. Refuses UTF-16. */
npr_bytes npr_skip_byte_order_mark(npr_call *call, npr_bytes text);

/* The rest take NULL, and values of another type, for nothing at all. */

static inline bool npr_json_is(const npr_json *value, npr_json_type type) {
    return value && value->type == type;
}

static inline bool npr_json_is_number(const npr_json *value) {
    return npr_json_is(value, NPR_JSON_INTEGER) || npr_json_is(value, NPR_JSON_REAL);
}

static inline size_t npr_json_count(const npr_json *value, npr_json_type type) {
    return value && value->type == type ? value->count : 0;
}

static inline const npr_json *npr_json_item(const npr_json *list, size_t index) {
    return index < npr_json_count(list, NPR_JSON_LIST) ? &list->items[index] : NULL;
}

static inline const char *npr_json_string(const npr_json *value) {
    return npr_json_is(value, NPR_JSON_STRING) ? value->string : NULL;
}

/* The value of a key. This looks at each member in turn. */
const npr_json *npr_json_get(const npr_json *object, const char *key);
