/* The kinds of value that are not records: numbers, strings, bytes and names. */
#include "core/checked.h"
#include "core/real.h"
#include "core/suggest.h"
#include "json/record.h"

#include <math.h>
#include <string.h>

#define NATURAL "{'type':'integer','minimum':0}"
#define STRING "{'type':'string'}"

/* From 2^53 on, a float may have been rounded from another whole number. */
bool npr_is_integer(npr_node node) {
    if (!npr_json_is(node.json, NPR_JSON_REAL))
        return npr_json_is(node.json, NPR_JSON_INTEGER);
    return fabs(node.json->real) < 0x1p53 && node.json->real == trunc(node.json->real);
}

int64_t npr_integer(npr_node node) {
    npr_expect(node, npr_is_integer(node), "an integer");
    return node.json->type == NPR_JSON_REAL ? (int64_t)node.json->real : node.json->integer;
}

double npr_number(npr_node node) {
    npr_expect(node, npr_json_is_number(node.json), "a number");
    return node.json->type == NPR_JSON_REAL ? node.json->real : (double)node.json->integer;
}

static void read_integer(npr_node node, void *to) {
    *(int64_t *)to = npr_integer(node);
}

static bool write_integer(npr_writer writer, const void *from) {
    npr_text_add_integer(writer.call, writer.text, *(const int64_t *)from);
    return *(const int64_t *)from != 0;
}

static void read_real(npr_node node, void *to) {
    *(double *)to = npr_number(node);
}

static bool write_real(npr_writer writer, const void *from) {
    char digits[NPR_REAL_TEXT_SIZE];
    npr_text_add_string(writer.call, writer.text, npr_real_text(*(const double *)from, digits));
    return *(const double *)from != 0;
}

static void read_position(npr_node node, void *to) {
    int64_t value = npr_integer(node);
    if (value < 0)
        npr_refuse(node, NPR_BAD_INPUT, "must not be negative, but is %" PRId64, value);
    *(size_t *)to = (size_t)value;
}

static bool write_position(npr_writer writer, const void *from) {
    npr_text_add_unsigned(writer.call, writer.text, *(const size_t *)from);
    return *(const size_t *)from != 0;
}

static void read_optional(npr_node node, void *to) {
    *(npr_optional *)to = npr_given(npr_integer(node));
}

static bool write_optional(npr_writer writer, const void *from) {
    write_integer(writer, &((const npr_optional *)from)->value);
    return ((const npr_optional *)from)->given;
}

static void read_boolean(npr_node node, void *to) {
    npr_expect(node, npr_json_is(node.json, NPR_JSON_TRUE) || npr_json_is(node.json, NPR_JSON_FALSE), "true or false");
    *(bool *)to = npr_json_is(node.json, NPR_JSON_TRUE);
}

static bool write_boolean(npr_writer writer, const void *from) {
    npr_add_json(writer.call, writer.text, "%d", *(const bool *)from);
    return *(const bool *)from;
}

static bool write_optional_boolean(npr_writer writer, const void *from) {
    npr_add_json(writer.call, writer.text, "%d", ((const npr_optional *)from)->value != 0);
    return ((const npr_optional *)from)->given;
}

const char *npr_string(npr_node node) {
    npr_expect(node, npr_json_is(node.json, NPR_JSON_STRING), "a string");
    const char *string = npr_json_string(node.json);
    if (strlen(string) != node.json->count)
        npr_refuse(node, NPR_BAD_INPUT, "has U+0000 at column %zu, which would cut it short", strlen(string) + 1);
    return string;
}

/* Rows have their own copies of strings, since the document, which is far larger, is released once it is read. */
static void read_string(npr_node node, void *to) {
    const char *string = npr_string(node);
    *(const char **)to = npr_copy_string(node.call, string, node.json->count);
}

static bool write_string(npr_writer writer, const void *from) {
    npr_add_json_string(writer.call, writer.text, *(const char *const *)from);
    return *(const char *const *)from != NULL;
}

static void read_hex(npr_node node, void *to) {
    const char *hex = npr_string(node);
    size_t digits = strspn(hex, "0123456789abcdefABCDEF");
    if (hex[digits])
        npr_refuse(node, NPR_BAD_INPUT, "column %zu is no hexadecimal digit", digits + 1);
    if (digits % 2)
        npr_refuse(node, NPR_BAD_INPUT, "has an odd number of hexadecimal digits");
    uint8_t *bytes = npr_take_zeroed(node.call, digits / 2, 1);
    for (size_t i = 0; i < digits; i++)
        bytes[i / 2] = (uint8_t)(bytes[i / 2] << 4 | (hex[i] <= '9' ? hex[i] - '0' : (hex[i] | 0x20) - 'a' + 10));
    *(npr_bytes *)to = (npr_bytes){bytes, digits / 2};
}

static bool write_hex(npr_writer writer, const void *from) {
    const uint8_t *bytes = ((const npr_bytes *)from)->data;
    size_t size = ((const npr_bytes *)from)->size;
    npr_text_add(writer.call, writer.text, "\"", 1);
    char *digits = npr_text_reserve(writer.call, writer.text, 2 * size);
    for (size_t i = 0; i < size; i++) {
        digits[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
        digits[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
    }
    writer.text->count += 2 * size;
    npr_text_add(writer.call, writer.text, "\"", 1);
    return bytes != NULL;
}

static void read_verbatim(npr_node node, void *to) {
    *(const char **)to = npr_json_text(node.call, node.json);
}

static bool write_verbatim(npr_writer writer, const void *from) {
    const char *json = *(const char *const *)from;
    npr_text_add_string(writer.call, writer.text, json ? json : "null");
    return json != NULL;
}

static void ignore(npr_node node, void *to) {
    (void)to;
    npr_expect(node, node.kind == &npr_any_json || npr_json_is(node.json, NPR_JSON_OBJECT), "an object");
}

static void declare_name(npr_node node, void *to) {
    npr_names *names = node.kind == &npr_new_op_name_json ? &node.scope->ops : &node.scope->names;
    read_string(node, to);
    if (!npr_names_add_new(node.call, names, npr_key(*(const char **)to)))
        npr_refuse(node, NPR_BAD_INPUT, "\"%.200s\" is used twice", npr_string(node));
}

static void find_name(npr_node node, void *to) {
    const npr_names *names = node.kind == &npr_op_name_json ? &node.scope->ops : &node.scope->names;
    npr_suggestion suggestion = {.wrong = npr_string(node)};
    *(size_t *)to = npr_names_find(names, npr_key(suggestion.wrong));
    if (*(size_t *)to != NPR_ABSENT || (node.kind == &npr_operand_name_json && !suggestion.wrong[0]))
        return;
    for (size_t i = 0; i < names->keys.count; i++)
        npr_suggestion_offer(&suggestion, npr_name_at(names, i));
    npr_refuse(node, NPR_BAD_INPUT, "the %s \"%.200s\" is not declared%s", node.kind->name, suggestion.wrong,
               npr_suggestion_text(node.call, &suggestion));
}

static bool write_name(npr_writer writer, const void *from) {
    size_t number = *(const size_t *)from;
    npr_add_json_string(writer.call, writer.text, number == NPR_ABSENT ? "" : npr_name_at(writer.names, number));
    return true;
}

const npr_kind npr_real_json = {sizeof(double), read_real, write_real, .schema = "{'type':'number'}"};
const npr_kind npr_verbatim_json = {sizeof(char *), read_verbatim, write_verbatim, .schema = "{}"};
const npr_kind npr_integer_json = {sizeof(int64_t), read_integer, write_integer, .schema = "{'type':'integer'}"};
const npr_kind npr_natural_json = {sizeof(int64_t), read_integer, write_integer, .schema = NATURAL};
const npr_kind npr_position_json = {sizeof(size_t), read_position, write_position, .schema = NATURAL};
const npr_kind npr_optional_json = {sizeof(npr_optional), read_optional, write_optional, .schema = NATURAL};
const npr_kind npr_boolean_json = {sizeof(bool), read_boolean, write_boolean, .schema = "{'type':'boolean'}"};
const npr_kind npr_optional_boolean_json = {sizeof(npr_optional), NULL, write_optional_boolean,
                                            .schema = "{'type':'boolean'}"};
const npr_kind npr_string_json = {sizeof(char *), read_string, write_string, .schema = STRING};
const npr_kind npr_hex_json = {sizeof(npr_bytes), read_hex, write_hex,
                               .schema = "{'type':'string','pattern':'^([0-9a-fA-F]{2})*$'}"};
const npr_kind npr_any_json = {0, ignore, .schema = "{}"};
const npr_kind npr_object_json = {0, ignore, .schema = "{'type':'object'}"};
const npr_kind npr_new_name_json = {sizeof(char *), declare_name, write_string, .schema = STRING};
const npr_kind npr_new_op_name_json = {sizeof(char *), declare_name, .schema = STRING};
const npr_kind npr_tensor_name_json = {sizeof(size_t), find_name, write_name, .schema = STRING, .name = "tensor"};
const npr_kind npr_operand_name_json = {sizeof(size_t), find_name, write_name, .schema = STRING, .name = "tensor"};
const npr_kind npr_buffer_name_json = {sizeof(size_t), find_name, .schema = STRING, .name = "buffer"};
const npr_kind npr_op_name_json = {sizeof(size_t), find_name, .schema = STRING, .name = "op"};
