/* Kestrel's arithmetic on 32-bit fractions. It rounds as TensorFlow Lite Micro does. */
#pragma once

#include <stdint.h>

static inline int64_t clamped(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

static inline int64_t wrapped(int64_t value) {
    return (int32_t)(uint32_t)value;
}

/* a * b / 2^31, with halves upward. */
static inline int64_t high_product(int64_t a, int64_t b) {
    return clamped((a * b + (1 << 30)) >> 31, INT32_MIN, INT32_MAX);
}

/* value / 2^bits, with halves away from zero. */
static inline int64_t rounded_shift(int64_t value, int64_t bits) {
    return bits == 0 ? value : (value + ((int64_t)1 << (bits - 1)) - (value < 0)) >> bits;
}

/* value * multiplier * 2^(shift - 31), rounded twice. The shifter moves by 31 places at most. */
static inline int64_t scaled(int64_t value, int64_t multiplier, int64_t shift) {
    int64_t raised = wrapped(wrapped(value) * ((int64_t)1 << clamped(shift, 0, 31)));
    return rounded_shift(high_product(raised, multiplier), clamped(-shift, 0, 31));
}
