/* size    = product { ("+" | "-") product }
 * product = operand { "*" operand }
 * operand = integer | symbol | "(" size ")" | "align" "(" size "," integer ")" */
#include "core/checked.h"
#include "core/size.h"
#include "core/text.h"

#include <string.h>

enum { MAX_NESTING = 64, MAX_LENGTH = 64 * 1024 };

typedef struct {
    npr_call *call;
    npr_algebra *algebra;
    const char *text, *at;
    size_t nesting;
} parser;

static char peek(parser *p) {
    p->at += strspn(p->at, " \t\r\n");
    return *p->at;
}

static bool accept(parser *p, char token) {
    if (peek(p) != token)
        return false;
    p->at++;
    return true;
}

static _Noreturn void expected(parser *p, const char *what) {
    npr_fail(p->call, NPR_BAD_INPUT, "expected %s at column %td of the size \"%.200s\"", what, p->at - p->text + 1,
             p->text);
}

static bool at_digit(parser *p) {
    return peek(p) >= '0' && peek(p) <= '9';
}

static int64_t integer(parser *p) {
    int64_t value = 0;
    for (; *p->at >= '0' && *p->at <= '9'; p->at++)
        value = npr_add(p->call, npr_multiply(p->call, value, 10), *p->at - '0');
    return value;
}

static npr_size size(parser *p);

static npr_size aligned(parser *p) {
    if (!accept(p, '('))
        expected(p, "\"(\"");
    npr_size value = size(p);
    if (!accept(p, ','))
        expected(p, "\",\"");
    int64_t unit = at_digit(p) ? integer(p) : 0;
    if (unit == 0)
        expected(p, "a positive integer");
    return npr_size_align(p->call, value, unit);
}

static npr_size operand(parser *p) {
    if (at_digit(p))
        return npr_constant(integer(p));
    const char *name = p->at;
    size_t length = npr_identifier_length(name);
    bool is_align = length == strlen("align") && strncmp(name, "align", length) == 0;
    p->at += length;
    if (length > 0 && !is_align)
        return npr_size_symbol(p->call, p->algebra, name, length);
    if (!is_align && !accept(p, '('))
        expected(p, "a number, a symbol or \"(\"");
    npr_limit(p->call, ++p->nesting, MAX_NESTING, "nested parentheses in a size");
    npr_size value = is_align ? aligned(p) : size(p);
    p->nesting--;
    if (!accept(p, ')'))
        expected(p, "\")\"");
    return value;
}

static npr_size product(parser *p) {
    npr_size value = operand(p);
    while (accept(p, '*'))
        value = npr_size_multiply(p->call, value, operand(p));
    return value;
}

static npr_size size(parser *p) {
    npr_size value = product(p);
    for (;;) {
        if (accept(p, '+'))
            value = npr_size_add(p->call, value, product(p));
        else if (accept(p, '-'))
            value = npr_size_subtract(p->call, value, product(p));
        else
            return value;
    }
}

npr_size npr_size_parse(npr_call *call, npr_algebra *algebra, const char *text) {
    npr_limit(call, strlen(text), MAX_LENGTH, "characters in a size");
    parser p = {.call = call, .algebra = algebra, .text = text, .at = text};
    npr_size value = size(&p);
    if (peek(&p) != '\0')
        expected(&p, "\"+\", \"-\", \"*\" or the end");
    return value;
}
