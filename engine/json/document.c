#include "json/document.h"

#include "core/names.h"
#include "core/text.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_VALUES = 24 * 1024 * 1024, MAX_DEPTH = 2048, FEW_MEMBERS = 16, QUOTED_BYTES = 20 };

typedef struct {
    npr_call *call;
    npr_bytes text;
    size_t first_line;
    char *copy, *at; /* the copy has a terminator, which ends every scan; strings are decoded where they lie */
    /* One array has room for all values. Those of lists and objects that have not ended are stacked from its start, and
     * move to its other end when they do. */
    npr_json *open_end, *ended;
} parser;

/* Blames the text at `at`, a place in the copy. Columns count characters. */
static _Noreturn void refuse(const parser *p, const char *at, const char *problem) {
    const char *text = p->text.data;
    size_t offset = (size_t)(at - p->copy);
    size_t line = p->first_line;
    size_t column = 1;
    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n';
        column = text[i] == '\n' ? 1 : column + ((text[i] & 0xc0) != 0x80);
    }
    if (offset == p->text.size)
        npr_fail(p->call, NPR_BAD_JSON, "line %zu, column %zu: %s near end of file", line, column, problem);
    int quoted = 0;
    while (quoted < QUOTED_BYTES && offset + quoted < p->text.size && (unsigned char)text[offset + quoted] >= ' ')
        quoted++;
    npr_fail(p->call, NPR_BAD_JSON, "line %zu, column %zu: %s%s%.*s%s", line, column, problem, quoted ? " near '" : "",
             quoted, text + offset, quoted ? "'" : "");
}

/* Passes white space, and gives the character after it. */
static char peek(parser *p) {
    while (*p->at <= ' ' && (*p->at == ' ' || *p->at == '\n' || *p->at == '\r' || *p->at == '\t'))
        p->at++;
    return *p->at;
}

static bool take(parser *p, char wanted) {
    bool found = peek(p) == wanted;
    p->at += found;
    return found;
}

/* ---- Strings ---- */

/* The four digits after the \u at p->at. */
static uint32_t read_code_unit(parser *p) {
    char digits[5] = {0};
    if (strncmp(p->at, "\\u", 2) != 0 || strspn(strncpy(digits, p->at + 2, 4), "0123456789abcdefABCDEF") != 4)
        refuse(p, p->at, "invalid Unicode escape");
    p->at += 6;
    return (uint32_t)strtoul(digits, NULL, 16);
}

static uint32_t read_code_point(parser *p) {
    const char *start = p->at;
    uint32_t high = read_code_unit(p);
    if (high < 0xd800 || high > 0xdfff)
        return high;
    uint32_t low = high < 0xdc00 && *p->at == '\\' ? read_code_unit(p) : 0;
    if (low < 0xdc00 || low > 0xdfff)
        refuse(p, start, "invalid Unicode: half of a surrogate pair");
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

/* Stores what the escape at p->at stands for, which is always shorter, and gives the end of that. */
static char *read_escape(parser *p, char *to) {
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    if (p->at[1] != 'u') {
        const char *letter = memchr(letters, p->at[1], sizeof letters - 1);
        if (!letter)
            refuse(p, p->at, "invalid escape");
        p->at += 2;
        *to = meanings[letter - letters];
        return to + 1;
    }
    uint32_t code = read_code_point(p);
    int continuations = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(leads[continuations] | code >> 6 * continuations);
    while (continuations-- > 0)
        *to++ = (char)(0x80 | (code >> 6 * continuations & 0x3f));
    return to;
}

static npr_json read_string(parser *p) {
    char *start = ++p->at;
    char *to = start;
    while (npr_is_plain_in_json(*to))
        to++;
    for (p->at = to; *p->at != '"';) {
        size_t length = npr_utf8_length(p->at);
        if (*p->at == '\\') {
            to = read_escape(p, to);
        } else if ((unsigned char)*p->at < ' ') {
            bool ended = p->at == p->copy + p->text.size;
            refuse(p, p->at, ended ? "premature end of input" : "unescaped control character in a string");
        } else if (length == 0) {
            refuse(p, p->at, "a string is not UTF-8");
        } else {
            while (length-- > 0)
                *to++ = *p->at++;
        }
    }
    p->at++;
    *to = '\0';
    return (npr_json){NPR_JSON_STRING, (uint32_t)(to - start), .string = start};
}

/* ---- Numbers and words ---- */

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static void pass_digits(parser *p, const char *number) {
    if (!is_digit(*p->at))
        refuse(p, number, "invalid number");
    while (is_digit(*p->at))
        p->at++;
}

static npr_json integer_at(const parser *p, const char *number) {
    int64_t sign = *number == '-' ? -1 : 1;
    int64_t value = 0;
    for (const char *digit = number + (sign < 0); digit < p->at; digit++)
        if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, sign * (*digit - '0'), &value))
            refuse(p, number, "too big integer");
    return (npr_json){NPR_JSON_INTEGER, .integer = value};
}

static npr_json real_at(const parser *p, const char *number) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* the host program's may have a decimal comma */
    if (!plain)
        npr_fail_no_memory(p->call);
    double value = strtod_l(number, NULL, plain);
    freelocale(plain);
    if (isinf(value))
        refuse(p, number, "real number overflow");
    return (npr_json){NPR_JSON_REAL, .real = value};
}

static npr_json read_number(parser *p) {
    const char *number = p->at;
    p->at += *p->at == '-';
    if (p->at[0] == '0' && is_digit(p->at[1]))
        refuse(p, number, "invalid number");
    pass_digits(p, number);
    const char *whole_end = p->at;
    if (*p->at == '.') {
        p->at++;
        pass_digits(p, number);
    }
    if (*p->at == 'e' || *p->at == 'E') {
        p->at += p->at[1] == '+' || p->at[1] == '-' ? 2 : 1;
        pass_digits(p, number);
    }
    return p->at == whole_end ? integer_at(p, number) : real_at(p, number);
}

static npr_json read_word(parser *p, const char *word, npr_json_type type) {
    if (strncmp(p->at, word, strlen(word)) != 0)
        refuse(p, p->at, "invalid token");
    p->at += strlen(word);
    return (npr_json){.type = type};
}

/* ---- Lists and objects ---- */

static npr_json read_value(parser *p, int depth);

static void keep(parser *p, npr_json value) {
    *p->open_end++ = value;
}

/* Moves what has been kept from `first` on to where it stays. */
static const npr_json *gather(parser *p, npr_json *first) {
    size_t count = (size_t)(p->open_end - first);
    p->open_end = first;
    p->ended -= count;
    return memmove(p->ended, first, count * sizeof *first);
}

static npr_json read_list(parser *p, int depth) {
    npr_json *first = p->open_end;
    uint32_t count = 0;
    for (p->at++; !take(p, ']'); count++) {
        if (count > 0 && !take(p, ','))
            refuse(p, p->at, "',' or ']' expected");
        keep(p, read_value(p, depth + 1));
    }
    return (npr_json){NPR_JSON_LIST, count, .items = gather(p, first)};
}

/* The first few keys of an object are compared with each other, and only the rest go into `later_keys`. */
static bool is_new_key(const parser *p, npr_json key, const npr_json *first, size_t count, npr_names *later_keys) {
    for (size_t i = 0; i < count && i < FEW_MEMBERS; i++) {
        const npr_json *earlier = &first[2 * i];
        if (earlier->count == key.count && memcmp(earlier->string, key.string, key.count) == 0)
            return false;
    }
    return count < FEW_MEMBERS || npr_names_add_new(p->call, later_keys, npr_key(key.string));
}

static npr_json read_object(parser *p, int depth) {
    npr_json *first = p->open_end;
    uint32_t count = 0;
    npr_names later_keys = {0};
    for (p->at++; !take(p, '}'); count++) {
        if (count > 0 && !take(p, ','))
            refuse(p, p->at, "',' or '}' expected");
        if (peek(p) != '"')
            refuse(p, p->at, "a key in double quotes expected");
        npr_json key = read_string(p);
        if (strlen(key.string) != key.count)
            refuse(p, key.string - 1, "U+0000 in a key");
        if (!is_new_key(p, key, first, count, &later_keys))
            refuse(p, key.string - 1, "duplicate object key");
        if (!take(p, ':'))
            refuse(p, p->at, "':' expected");
        keep(p, key);
        keep(p, read_value(p, depth + 1));
    }
    return (npr_json){NPR_JSON_OBJECT, count, .items = gather(p, first)};
}

static npr_json read_value(parser *p, int depth) {
    char first = peek(p);
    if (depth > MAX_DEPTH)
        refuse(p, p->at, npr_format(p->call, "the limit is %d levels, and nesting goes deeper", MAX_DEPTH));
    switch (first) {
    case '{':
        return read_object(p, depth);
    case '[':
        return read_list(p, depth);
    case '"':
        return read_string(p);
    case 't':
        return read_word(p, "true", NPR_JSON_TRUE);
    case 'f':
        return read_word(p, "false", NPR_JSON_FALSE);
    case 'n':
        return read_word(p, "null", NPR_JSON_NULL);
    default:
        if (first != '-' && !is_digit(first))
            refuse(p, p->at, "a value expected");
        return read_number(p);
    }
}

/* ---- Documents ---- */

/* Each value but the root follows a comma or a bracket, and may have a key. */
static size_t most_values(npr_call *call, npr_bytes text) {
    uint32_t commas = 0;
    uint32_t brackets = 0;
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        commas += *at == ',';
        brackets += *at == '[' || *at == '{';
    }
    npr_limit(call, commas + 2 * (size_t)brackets, MAX_VALUES, "values or so in one JSON document");
    return 1 + 2 * ((size_t)commas + brackets);
}

const npr_json *npr_parse_document(npr_call *call, npr_bytes text, size_t first_line) {
    npr_limit(call, text.size, NPR_MAX_JSON_BYTES, "bytes of JSON");
    parser p = {.call = call, .text = npr_skip_byte_order_mark(call, text), .first_line = first_line};
    if (p.text.size == 0)
        npr_fail(call, NPR_BAD_JSON, "it is empty");
    size_t room = most_values(call, p.text);
    npr_json *values = p.open_end = NPR_NEW_RAW(call, npr_json, room);
    p.ended = values + room;
    p.at = p.copy = npr_copy_string(call, p.text.data, p.text.size);
    keep(&p, read_value(&p, 1));
    peek(&p);
    if (p.at != p.copy + p.text.size)
        refuse(&p, p.at, "end of file expected");
    return values;
}

npr_bytes npr_skip_byte_order_mark(npr_call *call, npr_bytes text) {
    const char *bytes = text.data;
    if (text.size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        npr_fail(call, NPR_BAD_INPUT, "the text is UTF-16; save it as UTF-8");
    return text.size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? (npr_bytes){bytes + 3, text.size - 3} : text;
}

const npr_json *npr_json_get(const npr_json *object, const char *key) {
    for (size_t i = 0; i < npr_json_count(object, NPR_JSON_OBJECT); i++) {
        const char *held = object->items[2 * i].string;
        if (held[0] == key[0] && strcmp(held, key) == 0)
            return &object->items[2 * i + 1];
    }
    return NULL;
}
