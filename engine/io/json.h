/* Reading JSON so that every fault names its path, and writing it. */
#pragma once

#include "core/text.h"

#include <jansson.h>

enum { NPR_MAX_JSON_BYTES = 256 * 1024 * 1024 };

/* A value and the way to it. `json` is NULL where a key is absent. */
typedef struct npr_node {
    npr_call *call;
    json_t *json;
    const struct npr_node *parent;
    const char *key; /* in the parent; NULL if that is a list */
    size_t index;
} npr_node;

/* The root of a document, which lives until the innermost npr_try() ends. `first_line` numbers it in messages. */
npr_node npr_parse_json(npr_call *call, npr_bytes text, size_t first_line);

/* `text` without a byte-order mark. Refuses UTF-16. */
npr_bytes npr_skip_byte_order_mark(npr_call *call, npr_bytes text);

_Noreturn void npr_refuse(npr_node node, npr_status status, const char *format, ...) NPR_PRINTF(3);

/* Requires an object with no other keys than these. */
void npr_require_keys(npr_node node, const char *const *keys);
#define NPR_KEYS(node, ...) npr_require_keys(node, (const char *const[]){__VA_ARGS__, NULL})

npr_node npr_member(const npr_node *object, const char *key);
npr_node npr_item(const npr_node *list, size_t index);

/* Fails if the node is absent. */
npr_node npr_required(npr_node node);

/* Each of these checks the type. An absent node gives 0 items, no number, `otherwise`, or NULL. */
size_t npr_length(npr_node list);
npr_optional npr_optional_integer(npr_node node);
bool npr_boolean(npr_node node, bool otherwise);
const char *npr_optional_string(npr_node node);
size_t npr_choice(npr_node node, const char *const *choices, size_t otherwise);
const int64_t *npr_integers(npr_node list, size_t *count);

int64_t npr_integer(npr_node node);
const char *npr_string(npr_node node);

/* Jansson's constructors give NULL for lack of memory, and take NULL likewise. So do these, and npr_dump_json()
 * notices. */
void npr_append(json_t **list, json_t *item);
void npr_put(json_t **object, const char *key, json_t *value);
json_t *npr_json_integers(const int64_t *values, size_t count);
json_t *npr_json_text(npr_call *call, const char *any_bytes);

/* Has the value released when the innermost npr_try() ends. */
json_t *npr_own_json(npr_call *call, json_t *value);

/* Adds the value to `text`, on one line. */
void npr_dump_json(npr_call *call, const json_t *value, npr_text *text);
