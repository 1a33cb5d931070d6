#include "json/json.h"

#include "core/checked.h"

#include <errno.h>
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
    if (text.size == 0)
        npr_fail(call, NPR_BAD_JSON, "it is empty");
    limit_values(call, text);
    json_error_t error;
    errno = 0;
    json_t *root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, &error);
    if (!root && (errno == ENOMEM || !error.text[0])) /* Jansson calls a string that it cannot store an invalid token */
        npr_fail_no_memory(call);
    if (!root)
        npr_fail(call, NPR_BAD_JSON, "line %zu, column %d: %s%s", first_line + (size_t)npr_max(error.line, 1) - 1,
                 error.column, error.text,
                 json_error_code(&error) == json_error_stack_overflow
                     ? npr_format(call, "; the limit is %d levels", JSON_PARSER_MAX_DEPTH)
                     : "");
    return (npr_node){.call = call, .json = npr_own_json(call, root)};
}

const char *npr_json_text(npr_call *call, const json_t *value) {
    size_t size = json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY);
    char *text = NPR_NEW(call, char, size + 1);
    if (size == 0 || json_dumpb(value, text, size, JSON_COMPACT | JSON_ENCODE_ANY) != size)
        npr_fail_no_memory(call);
    return text;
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

void npr_expect(npr_node node, bool holds, const char *wanted) {
    static const char *const types[] = {
        /* in the order of json_type */
        "an object", "a list", "a string", "an integer", "a number with a fraction or an exponent",
        "true",      "false",  "null"};
    if (!node.json)
        npr_refuse(node, NPR_BAD_INPUT, "is missing");
    if (!holds)
        npr_refuse(node, NPR_BAD_INPUT, "must be %s, not %s", wanted, types[json_typeof(node.json)]);
}

npr_node npr_member(const npr_node *object, const char *key) {
    return (npr_node){object->call, json_object_get(object->json, key), object, key, .scope = object->scope};
}

npr_node npr_item(const npr_node *list, size_t index) {
    return (npr_node){list->call, json_array_get(list->json, index), list, .index = index, .scope = list->scope};
}

npr_text npr_json_room(npr_call *call, size_t lines, size_t line_bytes) {
    char *room = npr_take(call, lines, line_bytes);
    return (npr_text){room, 0, lines * line_bytes};
}

void npr_add_json_string(npr_call *call, npr_text *text, const char *string) {
    static const char escaped[] = "\"\\\b\f\n\r\t";
    if (!string) {
        npr_text_add_string(call, text, "null");
        return;
    }
    size_t start = text->count;
    npr_text_add(call, text, "\"", 1);
    for (const char *plain = string;; plain = ++string) {
        while ((unsigned char)*string >= ' ' && *string != '"' && *string != '\\')
            string++;
        npr_text_add(call, text, plain, (size_t)(string - plain));
        if (!*string)
            break;
        const char *known = strchr(escaped, *string);
        if (known)
            npr_text_add(call, text, (char[]){'\\', "\"\\bfnrt"[known - escaped]}, 2);
        else
            npr_text_format(call, text, "\\u%04X", *string);
    }
    npr_text_add(call, text, "\"", 1);
    npr_repair_utf8(npr_text_string(call, text) + start);
}

void npr_add_json(npr_call *call, npr_text *text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    for (const char *mark; (mark = strchr(format, '%')); format = mark + (mark[1] == 'j' || mark[1] == 'z' ? 3 : 2)) {
        npr_text_add(call, text, format, (size_t)(mark - format));
        if (mark[1] == 's')
            npr_add_json_string(call, text, va_arg(values, const char *));
        else if (mark[1] == 'j')
            npr_text_add_integer(call, text, va_arg(values, intmax_t));
        else if (mark[1] == 'z')
            npr_text_add_unsigned(call, text, va_arg(values, size_t));
        else
            npr_text_add_string(call, text, va_arg(values, int) ? "true" : "false");
    }
    va_end(values);
    npr_text_add_string(call, text, format);
}
