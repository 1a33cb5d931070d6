#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_DIGITS = 20, SPARE_BYTES = 48, LONG_TEXT = 4096 };

void npr_text_grow(npr_call *call, npr_text *text, size_t further) {
    size_t needed = text->count + further + SPARE_BYTES; /* cannot wrap: both are sizes of what is in memory */
    if (needed < LONG_TEXT && !text->block) {
        text->items = npr_grow(call, text->items, &text->capacity, needed, 1);
        return;
    }
    size_t capacity = needed > 2 * text->capacity ? needed : 2 * text->capacity;
    npr_growing *block = text->block ? text->block : npr_arena_take_growing(call->arena);
    if (!block || !npr_arena_resize(call->arena, block, capacity))
        npr_fail_no_memory(call);
    if (!text->block && text->count > 0)
        memcpy(block->bytes, text->items, text->count);
    *text = (npr_text){block->bytes, text->count, capacity, block};
}

void npr_text_add_unsigned(npr_call *call, npr_text *text, uint64_t number) {
    size_t length = 1; /* by hand: emitted code is mostly numbers, and snprintf would be a third of its cost */
    for (uint64_t power = 10; length < MAX_DIGITS && number >= power; power *= 10)
        length++;
    char *digit = npr_text_reserve(call, text, length) + length;
    text->count += length;
    do
        *--digit = (char)('0' + number % 10);
    while (number /= 10);
}

void npr_text_add_integer(npr_call *call, npr_text *text, int64_t number) {
    if (number < 0)
        npr_text_add(call, text, "-", 1);
    npr_text_add_unsigned(call, text, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

static void add_formatted(npr_call *call, npr_text *text, const char *format, va_list arguments) {
    va_list measured;
    va_copy(measured, arguments);
    int size = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (size < 0)
        npr_fail_no_memory(call);
    vsnprintf(npr_text_reserve(call, text, (size_t)size), (size_t)size + 1, format, arguments);
    text->count += (size_t)size;
}

void npr_text_format(npr_call *call, npr_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_formatted(call, text, format, arguments);
    va_end(arguments);
}

char *npr_format(npr_call *call, const char *format, ...) {
    npr_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    add_formatted(call, &text, format, arguments);
    va_end(arguments);
    return text.items;
}

size_t npr_utf8_length(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf8 ? 0 : bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : bytes[0] >= 0xc0 ? 2 : 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : length;
}

/* The controls from U+0080 to U+009F, the line separators, and what changes the direction of text. */
static bool is_invisible(const unsigned char *at) {
    return (at[0] == 0xc2 && at[1] < 0xa0) || (at[0] == 0xe2 && at[1] == 0x80 && at[2] >= 0xa8 && at[2] <= 0xae) ||
           (at[0] == 0xe2 && at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9);
}

static bool is_plain_in_c(char byte) {
    return (signed char)byte >= ' ' && byte != 0x7f && byte != '"' && byte != '\\' && byte != '/' && byte != '?';
}

void npr_text_add_quoted(npr_call *call, npr_text *text, const char *string) {
    npr_text_add(call, text, "\"", 1);
    size_t plain = 0; /* a short cut, which takes most names whole */
    while (is_plain_in_c(string[plain]))
        plain++;
    npr_text_add(call, text, string, plain);
    unsigned char before = plain > 0 ? (unsigned char)string[plain - 1] : '\0';
    for (const unsigned char *at = (const unsigned char *)string + plain; *at; before = at[-1]) {
        size_t length = npr_utf8_length((const char *)at);
        bool in_comment_mark = *at == '/' && (at[1] == '*' || before == '*');
        bool in_trigraph = *at == '?' && before == '?';
        if (*at == '"' || *at == '\\' || in_trigraph) {
            npr_text_format(call, text, "\\%c", *at++);
        } else if (*at == '\n') {
            npr_text_add_string(call, text, "\\n");
            at++;
        } else if (*at < ' ' || *at == 0x7f || in_comment_mark || length == 0 || is_invisible(at)) {
            npr_text_format(call, text, "\\%03o", *at++); /* the rest of a sequence is then invalid, and follows suit */
        } else {
            npr_text_add(call, text, (const char *)at, length);
            at += length;
        }
    }
    npr_text_add(call, text, "\"", 1);
}

void npr_text_add_json(npr_call *call, npr_text *text, npr_bytes bytes) {
    static const char escaped[] = "\"\\\b\f\n\r\t";
    const char *string = bytes.data;
    const char *end = string + bytes.size;
    npr_text_add(call, text, "\"", 1);
    for (const char *plain = string;; plain = string) {
        while (npr_is_plain_in_json(*string))
            string++;
        npr_text_add(call, text, plain, (size_t)(string - plain));
        if (string == end)
            break;
        const char *known = memchr(escaped, *string, sizeof escaped - 1);
        size_t length = npr_utf8_length(string);
        if (known)
            npr_text_add(call, text, (char[]){'\\', "\"\\bfnrt"[known - escaped]}, 2);
        else if (length == 1)
            npr_text_format(call, text, "\\u%04X", *string);
        else
            npr_text_add(call, text, length ? string : "?", length ? length : 1);
        string += length ? length : 1;
    }
    npr_text_add(call, text, "\"", 1);
}

void npr_text_add_indented(npr_call *call, npr_text *text, const char *lines) {
    for (size_t length; *lines; lines += length + (lines[length] != '\0')) {
        length = strcspn(lines, "\n");
        npr_text_add_string(call, text, "    ");
        npr_text_add(call, text, lines, length);
        npr_text_add_string(call, text, "\n");
    }
}

char *npr_text_string(npr_call *call, npr_text *text) {
    *npr_text_reserve(call, text, 0) = '\0';
    return text->items;
}

char *npr_copy_string(npr_call *call, const char *bytes, size_t size) {
    char *copy = memcpy(npr_take(call, size + 1, 1), bytes, size);
    copy[size] = '\0';
    return copy;
}

char *npr_copy_text(npr_call *call, const char *text) {
    return text ? npr_copy(call, text, strlen(text) + 1) : NULL;
}

static bool starts_identifier(char c) { /* not isalpha, which follows the host program's locale */
    return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

size_t npr_identifier_length(const char *text) {
    size_t length = 0;
    while (starts_identifier(text[length]) || (length > 0 && text[length] >= '0' && text[length] <= '9'))
        length++;
    return length;
}

void npr_repair_utf8(char *string) {
    while (*string) {
        size_t length = npr_utf8_length(string);
        if (length == 0)
            *string++ = '?';
        string += length;
    }
}
