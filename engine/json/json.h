/* JSON values with their paths, for faults to name, and writing JSON text. json/record.h maps both to structs. */
#pragma once

#include "core/text.h"
#include "json/document.h"

/* A value and the way to it. `json` is NULL where a key is absent. */
typedef struct npr_node {
    npr_call *call;
    const npr_json *json;
    const struct npr_node *parent;
    const char *key; /* in the parent; NULL if that is a list */
    size_t index;
    const struct npr_kind *kind;  /* what it is being read as */
    struct npr_json_names *scope; /* the names that it may use, as for its parent */
} npr_node;

/* The root of a document, which lives until the innermost npr_try() ends. `first_line` numbers it in messages. */
npr_node npr_parse_json(npr_call *call, npr_bytes text, size_t first_line);

/* The value as compact JSON. */
const char *npr_json_text(npr_call *call, const npr_json *value);
void npr_add_json_value(npr_call *call, npr_text *text, const npr_json *value);

static inline npr_node npr_member(const npr_node *object, const char *key) {
    return (npr_node){object->call, npr_json_get(object->json, key), object, key, .scope = object->scope};
}

static inline npr_node npr_member_at(const npr_node *object, size_t index) {
    const npr_json *key = &object->json->items[2 * index];
    return (npr_node){object->call, key + 1, object, key->string, .scope = object->scope};
}

static inline npr_node npr_item(const npr_node *list, size_t index) {
    return (npr_node){list->call, npr_json_item(list->json, index), list, .index = index, .scope = list->scope};
}

_Noreturn void npr_refuse(npr_node node, npr_status status, const char *format, ...) NPR_PRINTF(3);
_Noreturn void npr_refuse_type(npr_node node, const char *wanted);

/* Refuses the node for its type unless `holds`. `wanted` is a phrase such as "a list". */
static inline void npr_expect(npr_node node, bool holds, const char *wanted) {
    if (!node.json || !holds)
        npr_refuse_type(node, wanted);
}

/* Adds a JSON string, with '?' for each byte that is not UTF-8; or null. */
void npr_add_json_string(npr_call *call, npr_text *text, const char *string);

/* Adds `format`, with a JSON string for each %s, a number for %jd and %zu, and true or false for %d. */
void npr_add_json(npr_call *call, npr_text *text, const char *format, ...) NPR_PRINTF(3);
