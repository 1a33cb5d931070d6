/* Arithmetic on reals. As an integer may not wrap, so a real may not become infinite or no number. */
#include "core/real.h"
#include "policy/evaluator/evaluator.h"

#include <inttypes.h>
#include <math.h>

static npr_value finite_value(npr_call *call, double result, const char *operation) {
    if (!isfinite(result))
        npr_fail(call, NPR_BAD_RULES, "the result of %s is not a finite number", operation);
    return npr_real_value(result);
}

static npr_value integer_value(npr_call *call, double whole) {
    finite_value(call, whole, "rounding");
    if (whole < -0x1p63 || whole >= 0x1p63)
        npr_fail(call, NPR_OVERFLOW, "%s does not fit 64 bits", npr_real_text(whole, (char[NPR_REAL_TEXT_SIZE]){0}));
    return npr_integer_value((int64_t)whole);
}

static npr_value widened(npr_call *call, npr_value value) {
    if (value.type == NPR_VALUE_REAL)
        return value;
    if (value.type != NPR_VALUE_LIST)
        return npr_real_value((double)npr_constant_of(call, value));
    npr_charge(call, value.list->count);
    npr_list *list = npr_new_list(call, value.list->count);
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = widened(call, value.list->items[i]);
    return npr_list_value(list);
}

/* real(number, or list of them) */
static npr_value real(const npr_tree *node, const npr_frame *frame) {
    return widened(frame->call, npr_operand_of(node, 0, frame));
}

/* Defines the operation name(a). */
#define UNARY(name, result)                                                                                            \
    static npr_value name(const npr_tree *node, const npr_frame *frame) {                                              \
        __attribute__((unused)) npr_call *call = frame->call;                                                          \
        double a = npr_operand_of(node, 0, frame).real;                                                                \
        return result;                                                                                                 \
    }

UNARY(real_negate, npr_real_value(-a))
UNARY(real_abs, npr_real_value(fabs(a)))
UNARY(real_single, finite_value(call, (float)a, "single"))
UNARY(real_exp, finite_value(call, exp(a), "exp"))
UNARY(real_log, finite_value(call, log(a), "log"))
UNARY(real_sqrt, finite_value(call, sqrt(a), "sqrt"))
UNARY(real_round, integer_value(call, round(a)))
UNARY(real_floor, integer_value(call, floor(a)))
UNARY(real_ceil, integer_value(call, ceil(a)))
UNARY(real_trunc, integer_value(call, trunc(a)))

/* Defines the operation name(a, b). */
#define BINARY(name, result)                                                                                           \
    static npr_value name(const npr_tree *node, const npr_frame *frame) {                                              \
        __attribute__((unused)) npr_call *call = frame->call;                                                          \
        double a = npr_operand_of(node, 0, frame).real;                                                                \
        double b = npr_operand_of(node, 1, frame).real;                                                                \
        return result;                                                                                                 \
    }

BINARY(real_add, finite_value(call, a + b, "+"))
BINARY(real_subtract, finite_value(call, a - b, "-"))
BINARY(real_multiply, finite_value(call, (a * b), "*"))
BINARY(real_divide, finite_value(call, a / b, "/"))
BINARY(real_pow, finite_value(call, pow(a, b), "pow"))
BINARY(real_min, npr_real_value(b < a ? b : a))
BINARY(real_max, npr_real_value(b > a ? b : a))
BINARY(real_less, npr_boolean_value(a < b))
BINARY(real_at_most, npr_boolean_value(a <= b))

typedef struct {
    int64_t mantissa, exponent;
} split_real;

/* The real is nearest to mantissa * 2^(exponent - bits), and the mantissa's magnitude has exactly that many bits. */
static split_real split(const npr_tree *node, const npr_frame *frame) {
    double value = finite_value(frame->call, npr_operand_of(node, 0, frame).real, "splitting a real").real;
    int64_t bits = npr_constant_of(frame->call, npr_operand_of(node, 1, frame));
    if (bits < 1 || bits > 63)
        npr_fail(frame->call, NPR_BAD_RULES, "a mantissa has from 1 to 63 bits, not %" PRId64, bits);
    int exponent;
    double mantissa = round(ldexp(frexp(value, &exponent), (int)bits));
    if (fabs(mantissa) == ldexp(1, (int)bits))
        return (split_real){.mantissa = (int64_t)(mantissa / 2), .exponent = exponent + 1};
    return (split_real){.mantissa = (int64_t)mantissa, .exponent = exponent};
}

/* mantissa(real, bits) */
static npr_value mantissa(const npr_tree *node, const npr_frame *frame) {
    return npr_integer_value(split(node, frame).mantissa);
}

/* exponent(real, bits) */
static npr_value exponent(const npr_tree *node, const npr_frame *frame) {
    return npr_integer_value(split(node, frame).exponent);
}

const npr_named_operation npr_real_operations[] = {{"real", real},
                                                   {"real_negate", real_negate},
                                                   {"real_abs", real_abs},
                                                   {"single", real_single},
                                                   {"exp", real_exp},
                                                   {"log", real_log},
                                                   {"sqrt", real_sqrt},
                                                   {"round", real_round},
                                                   {"floor", real_floor},
                                                   {"ceil", real_ceil},
                                                   {"trunc", real_trunc},
                                                   {"real_add", real_add},
                                                   {"real_subtract", real_subtract},
                                                   {"real_multiply", real_multiply},
                                                   {"real_divide", real_divide},
                                                   {"pow", real_pow},
                                                   {"real_min", real_min},
                                                   {"real_max", real_max},
                                                   {"real_less", real_less},
                                                   {"real_at_most", real_at_most},
                                                   {"mantissa", mantissa},
                                                   {"exponent", exponent},
                                                   {NULL, NULL}};
