/* Checked arithmetic on sizes, and comparisons. */
#include "core/checked.h"
#include "policy/evaluator/evaluator.h"

#include <stdlib.h>
#include <string.h>

enum { SYMBOLIC_STEPS = 100 };

int64_t npr_constant_of(npr_call *call, npr_value size) {
    if (size.type == NPR_VALUE_SYMBOLIC)
        npr_fail(call, NPR_BAD_RULES, "a constant is needed, but the size is %s; test with constant(...) first",
                 npr_size_text(call, npr_size_of(size)));
    return size.integer;
}

static int64_t divisor_of(npr_call *call, npr_value size) {
    int64_t divisor = npr_constant_of(call, size);
    if (divisor <= 0)
        npr_fail(call, NPR_BAD_RULES, "a divisor must be positive, not %" PRId64, divisor);
    return divisor;
}

static int64_t magnitude_of(npr_call *call, npr_value size) {
    int64_t value = npr_constant_of(call, size);
    return value < 0 ? npr_subtract(call, 0, value) : value;
}

static npr_value paid_for(npr_call *call, npr_size size) {
    if (size.symbolic)
        npr_charge(call, SYMBOLIC_STEPS);
    return npr_size_value(size);
}

static bool both_constant(npr_value a, npr_value b) {
    return a.type != NPR_VALUE_SYMBOLIC && b.type != NPR_VALUE_SYMBOLIC;
}

static int64_t floor_modulo(int64_t value, int64_t divisor) {
    int64_t rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

/* Orders integers and words. Other values are only told apart: symbolic sizes by address, since they are interned. */
static inline int compare(npr_value a, npr_value b) {
    if (a.type != b.type)
        return a.type < b.type ? -1 : 1;
    if (a.type == NPR_VALUE_TEXT) /* most words differ at once */
        return *a.text != *b.text ? (unsigned char)*a.text - (unsigned char)*b.text : strcmp(a.text, b.text);
    if (a.type == NPR_VALUE_SYMBOLIC)
        return a.symbolic != b.symbolic;
    if (a.type == NPR_VALUE_REAL)
        return a.real != b.real;
    return (a.integer > b.integer) - (a.integer < b.integer);
}

/* Defines the operation name(a, b). */
#define BINARY(name, result)                                                                                           \
    static npr_value name(const npr_tree *node, const npr_frame *frame) {                                              \
        __attribute__((unused)) npr_call *call = frame->call;                                                          \
        npr_value a = npr_operand_of(node, 0, frame);                                                                  \
        npr_value b = npr_operand_of(node, 1, frame);                                                                  \
        return result;                                                                                                 \
    }

BINARY(add, paid_for(call, npr_size_add(call, npr_size_of(a), npr_size_of(b))))
BINARY(subtract, paid_for(call, npr_size_subtract(call, npr_size_of(a), npr_size_of(b))))
BINARY(multiply, paid_for(call, npr_size_multiply(call, npr_size_of(a), npr_size_of(b))))
BINARY(divide, paid_for(call, npr_size_divide(call, npr_size_of(a), divisor_of(call, b))))
BINARY(align, paid_for(call, npr_size_align(call, npr_size_of(a), divisor_of(call, b))))
BINARY(multiple, npr_boolean_value(npr_size_is_multiple(npr_size_of(a), divisor_of(call, b))))

/* Defines name(a, b) on two constants. They are checked in order, so that every compiler gives the same fault. */
#define ON_CONSTANTS(name, function, read_a, read_b)                                                                   \
    static npr_value name(const npr_tree *node, const npr_frame *frame) {                                              \
        int64_t a = read_a(frame->call, npr_operand_of(node, 0, frame));                                               \
        int64_t b = read_b(frame->call, npr_operand_of(node, 1, frame));                                               \
        return npr_integer_value(function(a, b));                                                                      \
    }

ON_CONSTANTS(modulo, floor_modulo, npr_constant_of, divisor_of)
ON_CONSTANTS(gcd, npr_gcd, magnitude_of, magnitude_of)
ON_CONSTANTS(min, npr_min, npr_constant_of, npr_constant_of)
ON_CONSTANTS(max, npr_max, npr_constant_of, npr_constant_of)

/* These hold only where that is certain, which for all but equality takes two constants. */
BINARY(equal, npr_boolean_value(compare(a, b) == 0))
BINARY(differ, npr_boolean_value(both_constant(a, b) && compare(a, b) != 0))
BINARY(less, npr_boolean_value(both_constant(a, b) && a.integer < b.integer))
BINARY(at_most, npr_boolean_value(both_constant(a, b) ? a.integer <= b.integer : compare(a, b) == 0))

/* same(list, list): of plain values. */
static npr_value same(const npr_tree *node, const npr_frame *frame) {
    const npr_list *a = npr_operand_of(node, 0, frame).list;
    const npr_list *b = npr_operand_of(node, 1, frame).list;
    bool equal = npr_read_length(frame, a).integer == npr_read_length(frame, b).integer;
    npr_charge(frame->call, a->count);
    for (size_t i = 0; equal && i < a->count; i++)
        equal = compare(npr_read_item(frame, a, i), npr_read_item(frame, b, i)) == 0;
    return npr_boolean_value(equal);
}

/* abs(size) */
static npr_value magnitude(const npr_tree *node, const npr_frame *frame) {
    return npr_integer_value(magnitude_of(frame->call, npr_operand_of(node, 0, frame)));
}

/* constant(size) */
static npr_value constant(const npr_tree *node, const npr_frame *frame) {
    return npr_boolean_value(npr_operand_of(node, 0, frame).type == NPR_VALUE_INTEGER);
}

/* at_least[name](size, least): the size, which must be a constant and no less. */
static npr_value at_least(const npr_tree *node, const npr_frame *frame) {
    int64_t value = npr_constant_of(frame->call, npr_operand_of(node, 0, frame));
    int64_t least = npr_operand_of(node, 1, frame).integer;
    if (value < least)
        npr_fail(frame->call, NPR_BAD_RULES, "%s must be at least %" PRId64 ", not %" PRId64, node->datum.text, least,
                 value);
    return npr_integer_value(value);
}

static int compare_pointed(const void *a, const void *b) {
    return compare(*(const npr_value *)a, *(const npr_value *)b);
}

/* among[ascending list](item) */
static npr_value among(const npr_tree *node, const npr_frame *frame) {
    const npr_list *list = node->datum.list;
    npr_value item = npr_operand_of(node, 0, frame);
    return npr_boolean_value(bsearch(&item, list->items, list->count, sizeof item, compare_pointed) != NULL);
}

/* position(list, item): of the first that is equal, or -1. */
static npr_value position(const npr_tree *node, const npr_frame *frame) {
    const npr_list *list = npr_operand_of(node, 0, frame).list;
    npr_value item = npr_operand_of(node, 1, frame);
    npr_charge(frame->call, (size_t)npr_read_length(frame, list).integer);
    for (size_t i = 0; i < list->count; i++)
        if (compare(npr_read_item(frame, list, i), item) == 0)
            return npr_integer_value((int64_t)i);
    return npr_integer_value(-1);
}

const npr_named_operation npr_arithmetic_operations[] = {
    {"add", add},     {"subtract", subtract}, {"multiply", multiply}, {"divide", divide},
    {"align", align}, {"multiple", multiple}, {"modulo", modulo},     {"gcd", gcd},
    {"min", min},     {"max", max},           {"equal", equal},       {"differ", differ},
    {"less", less},   {"at_most", at_most},   {"constant", constant}, {"at_least", at_least},
    {"among", among}, {"position", position}, {"same", same},         {"abs", magnitude},
    {NULL, NULL}};
