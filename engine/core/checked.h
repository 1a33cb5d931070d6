/* Arithmetic on sizes. A result that leaves int64 fails the call. */
#pragma once

#include "core/call.h"

#include <inttypes.h>

static inline _Noreturn void npr_fail_overflow(npr_call *call, int64_t a, char sign, int64_t b) {
    npr_fail(call, NPR_OVERFLOW, "%" PRId64 " %c %" PRId64 " does not fit 64 bits", a, sign, b);
}

static inline int64_t npr_add(npr_call *call, int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        npr_fail_overflow(call, a, '+', b);
    return sum;
}

static inline int64_t npr_subtract(npr_call *call, int64_t a, int64_t b) {
    int64_t difference;
    if (__builtin_sub_overflow(a, b, &difference))
        npr_fail_overflow(call, a, '-', b);
    return difference;
}

static inline int64_t npr_multiply(npr_call *call, int64_t a, int64_t b) {
    int64_t product;
    if (__builtin_mul_overflow(a, b, &product))
        npr_fail_overflow(call, a, '*', b);
    return product;
}

/* What must be added to `value` to reach a multiple of `unit`, which is positive. */
static inline int64_t npr_padding(int64_t value, int64_t unit) {
    int64_t rest = value % unit;
    return rest > 0 ? unit - rest : -rest;
}

static inline int64_t npr_align(npr_call *call, int64_t value, int64_t unit) {
    return npr_add(call, value, npr_padding(value, unit));
}

/* The divisor must be positive. */
static inline int64_t npr_floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

/* These two are for searches, where a result too large to hold is merely a bad choice. Neither number is negative. */
static inline int64_t npr_saturating_add(int64_t a, int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static inline int64_t npr_saturating_multiply(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static inline int64_t npr_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t npr_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Neither number is negative. */
static inline int64_t npr_gcd(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Both numbers are positive. */
static inline int64_t npr_lcm(npr_call *call, int64_t a, int64_t b) {
    return npr_multiply(call, a / npr_gcd(a, b), b);
}

static inline void npr_require_nonnegative(npr_call *call, int64_t value, const char *field) {
    if (value < 0)
        npr_fail(call, NPR_BAD_INPUT, "%s: must not be negative, but is %" PRId64, field, value);
}

static inline int64_t npr_value_or(npr_optional optional, int64_t otherwise) {
    return optional.given ? optional.value : otherwise;
}

static inline npr_optional npr_given(int64_t value) {
    return (npr_optional){true, value};
}
