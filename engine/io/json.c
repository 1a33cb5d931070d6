#include "io/json.h"

#include "core/checked.h"
#include "core/suggest.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_VALUES = 24 * 1024 * 1024 };

static void release(void *value) {
    json_decref(value);
}

json_t *npr_own_json(npr_call *call, json_t *value) {
    if (!value)
        npr_fail_no_memory(call);
    npr_defer(call, release, value);
    return value;
}

npr_bytes npr_skip_byte_order_mark(npr_call *call, npr_bytes text) {
    const char *bytes = text.data;
    if (text.size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        npr_fail(call, NPR_BAD_INPUT, "the text is UTF-16; save it as UTF-8");
    return text.size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? (npr_bytes){bytes + 3, text.size - 3} : text;
}

/* Jansson needs up to a few hundred bytes for a value, and does not survive running out. So they are counted first. */
static void limit_values(npr_call *call, npr_bytes text) {
    size_t values = 0;
    for (const char *at = text.data, *end = at + text.size; at < end; at++)
        values += (*at == ',') + 2U * (*at == '[' || *at == '{');
    npr_limit(call, values, MAX_VALUES, "values or so in one JSON document");
}

npr_node npr_parse_json(npr_call *call, npr_bytes text, size_t first_line) {
    npr_limit(call, text.size, NPR_MAX_JSON_BYTES, "bytes of JSON");
    text = npr_skip_byte_order_mark(call, text);
    limit_values(call, text);
    json_error_t error;
    json_t *root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, &error);
    if (!root && (json_error_code(&error) == json_error_out_of_memory || !error.text[0]))
        npr_fail_no_memory(call);
    if (!root)
        npr_fail(call, NPR_BAD_JSON, "line %zu, column %d: %s", first_line + (size_t)npr_max(error.line, 1) - 1,
                 error.column, error.text);
    return (npr_node){.call = call, .json = npr_own_json(call, root)};
}

static void add_path(npr_text *path, const npr_node *node) {
    if (!node->parent)
        return;
    add_path(path, node->parent);
    if (node->key)
        npr_text_format(node->call, path, path->count ? ".%.200s" : "%.200s", node->key);
    else
        npr_text_format(node->call, path, "[%zu]", node->index);
}

void npr_refuse(npr_node node, npr_status status, const char *format, ...) {
    char problem[NPR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    npr_text path = {0};
    add_path(&path, &node);
    npr_fail(node.call, status, "%s: %s", path.count ? npr_text_string(node.call, &path) : "the document", problem);
}

static _Noreturn void wrong_type(npr_node node, const char *wanted) {
    static const char *const names[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_STRING] = "a string",
                                        [JSON_INTEGER] = "an integer",
                                        [JSON_REAL] = "a number with a fraction or an exponent",
                                        [JSON_TRUE] = "true",
                                        [JSON_FALSE] = "false",
                                        [JSON_NULL] = "null"};
    npr_refuse(node, NPR_BAD_INPUT, "must be %s, not %s", wanted, names[json_typeof(node.json)]);
}

npr_node npr_required(npr_node node) {
    if (!node.json)
        npr_refuse(node, NPR_BAD_INPUT, "is missing");
    return node;
}

void npr_require_keys(npr_node node, const char *const *keys) {
    if (!json_is_object(npr_required(node).json))
        wrong_type(node, "an object");
    for (void *at = json_object_iter(node.json); at; at = json_object_iter_next(node.json, at)) {
        const char *key = json_object_iter_key(at);
        size_t known = 0;
        while (keys[known] && strcmp(keys[known], key) != 0)
            known++;
        if (!keys[known])
            npr_refuse(npr_member(&node, key), NPR_UNKNOWN_KEY, "unknown key%s",
                       npr_suggest_among(node.call, key, keys));
    }
}

npr_node npr_member(const npr_node *object, const char *key) {
    if (object->json && !json_is_object(object->json))
        wrong_type(*object, "an object");
    return (npr_node){.call = object->call, .json = json_object_get(object->json, key), .parent = object, .key = key};
}

npr_node npr_item(const npr_node *list, size_t index) {
    return (npr_node){.call = list->call, .json = json_array_get(list->json, index), .parent = list, .index = index};
}

size_t npr_length(npr_node list) {
    if (list.json && !json_is_array(list.json))
        wrong_type(list, "a list");
    return json_array_size(list.json);
}

npr_optional npr_optional_integer(npr_node node) {
    if (node.json && !json_is_integer(node.json))
        wrong_type(node, "an integer");
    return (npr_optional){node.json != NULL, json_integer_value(node.json)};
}

int64_t npr_integer(npr_node node) {
    return npr_optional_integer(npr_required(node)).value;
}

bool npr_boolean(npr_node node, bool otherwise) {
    if (node.json && !json_is_boolean(node.json))
        wrong_type(node, "true or false");
    return node.json ? json_is_true(node.json) : otherwise;
}

const char *npr_optional_string(npr_node node) {
    const char *string = json_string_value(node.json);
    if (node.json && !string)
        wrong_type(node, "a string");
    if (string && strlen(string) != json_string_length(node.json))
        npr_refuse(node, NPR_BAD_INPUT, "has U+0000 at column %zu, which would cut it short", strlen(string) + 1);
    return string;
}

const char *npr_string(npr_node node) {
    return npr_optional_string(npr_required(node));
}

size_t npr_choice(npr_node node, const char *const *choices, size_t otherwise) {
    const char *word = npr_optional_string(node);
    for (size_t i = 0; word && choices[i]; i++)
        if (strcmp(word, choices[i]) == 0)
            return i;
    if (word)
        npr_refuse(node, NPR_BAD_INPUT, "unknown word \"%.100s\"%s", word, npr_suggest_among(node.call, word, choices));
    return otherwise;
}

const int64_t *npr_integers(npr_node list, size_t *count) {
    *count = npr_length(list);
    int64_t *values = NPR_NEW_RAW(list.call, int64_t, *count);
    for (size_t i = 0; i < *count; i++)
        values[i] = npr_integer(npr_item(&list, i));
    return values;
}

void npr_append(json_t **list, json_t *item) {
    if (json_array_append_new(*list, item) != 0) {
        json_decref(*list);
        *list = NULL;
    }
}

void npr_put(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

json_t *npr_json_integers(const int64_t *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        npr_append(&list, json_integer(values[i]));
    return list;
}

json_t *npr_json_text(npr_call *call, const char *any_bytes) {
    size_t size = strlen(any_bytes) + 1;
    char *copy = npr_arena_take(call->arena, size);
    if (!copy)
        return NULL;
    npr_repair_utf8(memcpy(copy, any_bytes, size));
    return json_string(copy);
}

/* Dumping into our own memory also spares us from knowing which `free` the host program gave Jansson. */
void npr_dump_json(npr_call *call, const json_t *value, npr_text *text) {
    for (;;) {
        size_t room = text->capacity - text->count;
        size_t size = json_dumpb(value, room ? text->items + text->count : NULL, room, JSON_COMPACT | JSON_ENCODE_ANY);
        if (size == 0)
            npr_fail_no_memory(call);
        if (size < room) {
            text->count += size;
            return;
        }
        text->items = npr_grow(call, text->items, &text->capacity, text->count + size + 1, 1);
    }
}
