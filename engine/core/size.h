/* Sizes that may depend on symbols: polynomials with integer coefficients.
 *
 * A factor is a symbol or an opaque quotient such as `(s + 7) / 8`. Polynomials are kept expanded and are interned, so
 * two sizes are equal exactly when their fields are. */
#pragma once

#include "core/checked.h"
#include "core/names.h"

typedef struct npr_polynomial npr_polynomial;

typedef struct npr_size {
    int64_t value;                  /* 0 if it is symbolic */
    const npr_polynomial *symbolic; /* NULL for a constant */
} npr_size;

/* The symbolic sizes of one request. Start with only `symbol_prefix` set. */
typedef struct npr_algebra {
    const char *symbol_prefix; /* printed before each symbol */
    npr_names factors;
    npr_names texts;
    NPR_LIST(struct npr_interned) polynomials; /* in step with `texts` */
    size_t bytes_used;
} npr_algebra;

static inline npr_size npr_constant(int64_t value) {
    return (npr_size){.value = value};
}

static inline bool npr_size_equal(npr_size a, npr_size b) {
    return a.value == b.value && a.symbolic == b.symbolic;
}

static inline bool npr_size_is(npr_size size, int64_t value) {
    return npr_size_equal(size, npr_constant(value));
}

npr_size npr_size_symbol(npr_call *call, npr_algebra *algebra, const char *name, size_t length);

/* Reads decimal integers, symbols, + - *, parentheses and align(size, k). */
npr_size npr_size_parse(npr_call *call, npr_algebra *algebra, const char *text);

/* Of two sizes, given a polynomial of their algebra. Most have none, so the functions after these are inline. */
npr_size npr_symbolic_sum(npr_call *call, npr_size a, npr_size b, const npr_polynomial *witness);
npr_size npr_symbolic_product(npr_call *call, npr_size a, npr_size b, const npr_polynomial *witness);

static inline npr_size npr_size_add(npr_call *call, npr_size a, npr_size b) {
    if (a.symbolic || b.symbolic)
        return npr_symbolic_sum(call, a, b, a.symbolic ? a.symbolic : b.symbolic);
    return npr_constant(npr_add(call, a.value, b.value));
}

static inline npr_size npr_size_multiply(npr_call *call, npr_size a, npr_size b) {
    if (a.symbolic || b.symbolic)
        return npr_symbolic_product(call, a, b, a.symbolic ? a.symbolic : b.symbolic);
    return npr_constant(npr_multiply(call, a.value, b.value));
}

static inline npr_size npr_size_subtract(npr_call *call, npr_size a, npr_size b) {
    if (a.symbolic || b.symbolic)
        return npr_size_add(call, a, npr_size_multiply(call, b, npr_constant(-1)));
    return npr_constant(npr_subtract(call, a.value, b.value));
}

/* Rounds down. Here and below, `divisor` is positive. */
npr_size npr_size_divide(npr_call *call, npr_size size, int64_t divisor);
npr_size npr_size_align(npr_call *call, npr_size size, int64_t divisor);

/* Whether `divisor` divides every coefficient. */
bool npr_size_is_multiple(npr_size size, int64_t divisor);

/* A C expression that binds at least as tightly as a product. */
const char *npr_size_text(npr_call *call, npr_size size);

/* The largest magnitude among the coefficients. */
uint64_t npr_size_largest_coefficient(npr_size size);
