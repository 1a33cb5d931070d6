/* Integers as bits, in two's complement. */
#include "policy/evaluator/evaluator.h"

#include <inttypes.h>

static int64_t shift_count(npr_call *call, int64_t count) {
    if (count < 0)
        npr_fail(call, NPR_BAD_RULES, "a shift must be by 0 or more bits, not %" PRId64, count);
    return count;
}

static int64_t shifted_right(int64_t value, int64_t count) {
    return value >> (count < 63 ? count : 63);
}

static int64_t shifted_left(npr_call *call, int64_t value, int64_t count) {
    int64_t result = count < 64 ? (int64_t)((uint64_t)value << count) : 0;
    if (shifted_right(result, count) != value)
        npr_fail(call, NPR_OVERFLOW, "%" PRId64 " << %" PRId64 " does not fit 64 bits", value, count);
    return result;
}

/* Defines the operation name(a, b). */
#define BINARY(name, result)                                                                                           \
    static npr_value name(const npr_tree *node, const npr_frame *frame) {                                              \
        int64_t a = npr_integer_operand(node, 0, frame);                                                               \
        int64_t b = npr_integer_operand(node, 1, frame);                                                               \
        return npr_integer_value(result);                                                                              \
    }

BINARY(bit_and, (a & b))
BINARY(bit_or, a | b)
BINARY(bit_xor, a ^ b)
BINARY(shift_left, shifted_left(frame->call, a, shift_count(frame->call, b)))
BINARY(shift_right, shifted_right(a, shift_count(frame->call, b)))

/* bit_length(integer): of its magnitude. */
static npr_value bit_length(const npr_tree *node, const npr_frame *frame) {
    int64_t value = npr_integer_operand(node, 0, frame);
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    return npr_integer_value(magnitude == 0 ? 0 : 64 - __builtin_clzll(magnitude));
}

const npr_named_operation npr_bit_operations[] = {
    {"bit_and", bit_and},         {"bit_or", bit_or},         {"bit_xor", bit_xor}, {"shift_left", shift_left},
    {"shift_right", shift_right}, {"bit_length", bit_length}, {NULL, NULL}};
