/* Text that grows in a call's arena, and small helpers for strings. */
#pragma once

#include "core/call.h"

#include <string.h>

/* A zeroed one is empty. Adding to it ends all pointers into it. */
typedef struct npr_text {
    char *items;
    size_t count, capacity;
    npr_growing *block; /* of a long one, which would otherwise leave the arena with all that it outgrows */
} npr_text;

void npr_text_grow(npr_call *call, npr_text *text, size_t further);

/* Makes room for `size` more bytes and a terminator, and gives its start. */
static inline char *npr_text_reserve(npr_call *call, npr_text *text, size_t size) {
    if (text->capacity - text->count <= size)
        npr_text_grow(call, text, size);
    return text->items + text->count;
}

/* These two are inline since most pieces are a few bytes that the compiler knows. */
static inline void npr_text_add(npr_call *call, npr_text *text, const char *bytes, size_t size) {
    char *room = npr_text_reserve(call, text, size);
    text->count += size;
    memcpy(room, bytes, size);
}

static inline void npr_text_add_string(npr_call *call, npr_text *text, const char *string) {
    npr_text_add(call, text, string, strlen(string));
}

void npr_text_add_unsigned(npr_call *call, npr_text *text, uint64_t number);
void npr_text_add_integer(npr_call *call, npr_text *text, int64_t number);
void npr_text_format(npr_call *call, npr_text *text, const char *format, ...) NPR_PRINTF(3);

/* Adds `string` as a C string literal that is also safe in a comment and on a terminal. */
void npr_text_add_quoted(npr_call *call, npr_text *text, const char *string);

/* Adds the bytes, which a terminator must follow, as a JSON string. Each one that is not UTF-8 becomes '?'. */
void npr_text_add_json(npr_call *call, npr_text *text, npr_bytes bytes);

/* Whether a JSON string holds this byte as it is, and as a character by itself. */
static inline bool npr_is_plain_in_json(char byte) {
    static const bool plain[256] = {[' ' ... '!'] = true, ['#' ... '['] = true, [']' ... 0x7f] = true};
    return plain[(unsigned char)byte];
}

/* Adds each line with four spaces before it and a line break after it. */
void npr_text_add_indented(npr_call *call, npr_text *text, const char *lines);

/* The text so far, with a terminator. */
char *npr_text_string(npr_call *call, npr_text *text);

static inline npr_bytes npr_text_bytes(npr_text text) {
    return (npr_bytes){text.items, text.count};
}

char *npr_format(npr_call *call, const char *format, ...) NPR_PRINTF(2);

/* Terminated copies: of so many bytes, and of a whole string. That of NULL is NULL. */
char *npr_copy_string(npr_call *call, const char *bytes, size_t size);
char *npr_copy_text(npr_call *call, const char *text);

/* Unlike memcmp(), this takes NULL where there are no bytes. */
static inline bool npr_same_bytes(const void *a, const void *b, size_t size) {
    return size == 0 || memcmp(a, b, size) == 0;
}

/* The length of the C identifier that `text` starts with; 0 if none. */
size_t npr_identifier_length(const char *text);

/* The length of the valid UTF-8 sequence that `text` starts with, or 0. */
size_t npr_utf8_length(const char *text);

/* Replaces each byte that is not part of valid UTF-8 by '?'. */
void npr_repair_utf8(char *string);
