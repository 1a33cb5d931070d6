#include "json/json.h"

#include "core/names.h"
#include "core/real.h"

#include <stdarg.h>
#include <stdio.h>

npr_node npr_parse_json(npr_call *call, npr_bytes text, size_t first_line) {
    npr_arena *own = call->arena;
    call->arena = npr_new_arena(call);
    npr_node root = {.call = call, .json = npr_parse_document(call, text, first_line)};
    call->arena = own;
    return root;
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

void npr_refuse_type(npr_node node, const char *wanted) {
    static const char *const types[] = {
        /* in the order of npr_json_type */
        "an object", "a list", "a string", "an integer", "a number with a fraction or an exponent",
        "true",      "false",  "null"};
    if (!node.json)
        npr_refuse(node, NPR_BAD_INPUT, "is missing");
    npr_refuse(node, NPR_BAD_INPUT, "must be %s, not %s", wanted, types[node.json->type]);
}

void npr_add_json_string(npr_call *call, npr_text *text, const char *string) {
    if (string)
        npr_text_add_json(call, text, npr_key(string));
    else
        npr_text_add_string(call, text, "null");
}

static void add_items(npr_call *call, npr_text *text, const npr_json *container) {
    bool is_object = container->type == NPR_JSON_OBJECT;
    npr_text_add(call, text, is_object ? "{" : "[", 1);
    for (size_t i = 0; i < (size_t)container->count * (is_object ? 2 : 1); i++) {
        if (i > 0)
            npr_text_add(call, text, is_object && i % 2 ? ":" : ",", 1);
        npr_add_json_value(call, text, &container->items[i]);
    }
    npr_text_add(call, text, is_object ? "}" : "]", 1);
}

void npr_add_json_value(npr_call *call, npr_text *text, const npr_json *value) {
    static const char *const words[] = {[NPR_JSON_TRUE] = "true", [NPR_JSON_FALSE] = "false", [NPR_JSON_NULL] = "null"};
    if (value->type == NPR_JSON_OBJECT || value->type == NPR_JSON_LIST)
        add_items(call, text, value);
    else if (value->type == NPR_JSON_STRING)
        npr_text_add_json(call, text, (npr_bytes){value->string, value->count});
    else if (value->type == NPR_JSON_INTEGER)
        npr_text_add_integer(call, text, value->integer);
    else if (value->type == NPR_JSON_REAL)
        npr_text_add_string(call, text, npr_real_text(value->real, (char[NPR_REAL_TEXT_SIZE]){0}));
    else
        npr_text_add_string(call, text, words[value->type]);
}

const char *npr_json_text(npr_call *call, const npr_json *value) {
    npr_text text = {0};
    npr_add_json_value(call, &text, value);
    return npr_text_string(call, &text);
}

void npr_add_json(npr_call *call, npr_text *text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    for (const char *at = format; *at; at++) {
        if (*at != '%') {
            npr_text_add(call, text, at, 1);
            continue;
        }
        at += at[1] == 'j' || at[1] == 'z' ? 2 : 1;
        if (*at == 's')
            npr_add_json_string(call, text, va_arg(values, const char *));
        else if (at[-1] == 'j')
            npr_text_add_integer(call, text, va_arg(values, intmax_t));
        else if (at[-1] == 'z')
            npr_text_add_unsigned(call, text, va_arg(values, size_t));
        else
            npr_text_add_string(call, text, va_arg(values, int) ? "true" : "false");
    }
    va_end(values);
}
