/* Arrays: making them, reading them, and arithmetic on them. rearranging.c moves their elements about. */
#include "core/array_view.h"
#include "core/checked.h"
#include "policy/evaluator/evaluator.h"

enum { MAX_FIELD_BITS = 1 << 16 };

static const npr_element_type wide = {.name = "int64", .bits = 64, .kind = NPR_ELEMENT_SIGNED};

const npr_array *npr_paid_array(npr_call *call, npr_element_type dtype, const int64_t *shape, size_t rank) {
    int64_t count = npr_element_count(call, shape, rank);
    npr_charge_bulk(call, npr_multiply(call, count, npr_align(call, dtype.bits, 8) / 8));
    return npr_new_array(call, dtype, shape, rank);
}

static npr_element_type dtype_operand(const npr_tree *node, size_t index, const npr_frame *frame) {
    return npr_element_type_of(frame->call, npr_operand_of(node, index, frame).text);
}

/* array(list of numbers, dtype) */
static npr_value from_list(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_list *list = npr_operand_of(node, 0, frame).list;
    const npr_array *made = npr_paid_array(call, dtype_operand(node, 1, frame), &(int64_t){(int64_t)list->count}, 1);
    npr_charge(call, list->count);
    for (int64_t i = 0; i < made->count; i++) {
        npr_value item = list->items[i];
        if (item.type == NPR_VALUE_REAL)
            npr_array_set_real(call, made, i, item.real);
        else
            npr_array_set_integer(call, made, i, npr_constant_of(call, item));
    }
    return npr_array_value(made);
}

/* elements[whether as reals](array): a list. */
static npr_value elements(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    npr_limit(call, (size_t)array->count, NPR_MAX_LIST, "items in a list");
    npr_charge(call, (size_t)array->count);
    npr_list *list = npr_new_list(call, (size_t)array->count);
    for (int64_t i = 0; i < array->count; i++)
        list->items[i] = node->datum.integer ? npr_real_value(npr_array_real(call, array, i))
                                             : npr_integer_value(npr_array_integer(call, array, i));
    return npr_list_value(list);
}

/* element(array, index) */
static npr_value element(const npr_tree *node, const npr_frame *frame) {
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    int64_t index = npr_index_within(frame->call, npr_integer_operand(node, 1, frame), array->count, "an array");
    return npr_integer_value(npr_array_integer(frame->call, array, index));
}

/* Defines the operation name(array). */
#define PROPERTY(name, result)                                                                                         \
    static npr_value name(const npr_tree *node, const npr_frame *frame) {                                              \
        const npr_array *array = npr_operand_of(node, 0, frame).array;                                                 \
        return result;                                                                                                 \
    }

PROPERTY(array_shape, npr_integers_value(frame->call, array->shape, array->rank))
PROPERTY(array_rank, npr_integer_value((int64_t)array->rank))
PROPERTY(array_elements, npr_integer_value(array->count))
PROPERTY(array_element_bits, npr_integer_value(array->dtype.bits))
PROPERTY(array_bytes, npr_integer_value((int64_t)array->bytes.size))
PROPERTY(array_dtype, npr_text_value(array->dtype.name))

/* same_array(array, array) */
static npr_value same_array(const npr_tree *node, const npr_frame *frame) {
    const npr_array *a = npr_operand_of(node, 0, frame).array;
    npr_charge_bulk(frame->call, (int64_t)a->bytes.size);
    return npr_boolean_value(npr_array_equal(a, npr_operand_of(node, 1, frame).array));
}

/* convert(array, dtype): the same values. */
static npr_value convert(const npr_tree *node, const npr_frame *frame) {
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    const npr_array *made = npr_paid_array(frame->call, dtype_operand(node, 1, frame), array->shape, array->rank);
    int64_t step = 1;
    npr_walk(frame->call, NPR_WALK_CONVERT, (npr_view){.array = made, .strides = &step},
             (npr_view){.array = array, .strides = &step}, &array->count, 1);
    return npr_array_value(made);
}

/* reinterpret(array, dtype): the same bits. The last axis grows or shrinks. */
static npr_value reinterpret(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    npr_element_type dtype = dtype_operand(node, 1, frame);
    size_t last = array->rank > 0 ? array->rank - 1 : 0;
    int64_t *shape = npr_copy(call, array->rank > 0 ? array->shape : &array->count, (last + 1) * sizeof *shape);
    int64_t bits = npr_multiply(call, shape[last], array->dtype.bits);
    if (bits % dtype.bits != 0)
        npr_fail(call, NPR_BAD_RULES, "a last axis of %" PRId64 " bits is not whole elements of %s; pad it first", bits,
                 dtype.name);
    shape[last] = bits / dtype.bits;
    return npr_array_value(npr_array_over(call, dtype, shape, last + 1, array->bytes));
}

static const npr_array *as_array(npr_call *call, npr_value value) {
    if (value.type == NPR_VALUE_ARRAY)
        return value.array;
    const npr_array *scalar = npr_new_array(call, wide, NULL, 0);
    npr_array_set_integer(call, scalar, 0, npr_constant_of(call, value));
    return scalar;
}

static npr_value combine(npr_walk_kind kind, const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_array *a = as_array(call, npr_operand_of(node, 0, frame));
    const npr_array *b = as_array(call, npr_operand_of(node, 1, frame));
    const npr_array *longer = a->rank > b->rank ? a : b;
    const npr_array *shorter = a->rank > b->rank ? b : a;
    size_t rank = longer->rank;
    int64_t *shape = NPR_NEW_RAW(call, int64_t, rank);
    for (size_t axis = 0, added = rank - shorter->rank; axis < rank; axis++)
        shape[axis] = longer->shape[axis] == 1 && axis >= added ? shorter->shape[axis - added] : longer->shape[axis];
    const npr_array *made = npr_paid_array(call, wide, shape, rank);
    npr_view whole = npr_view_of(call, made);
    npr_walk(call, NPR_WALK_CONVERT, whole, npr_broadcast_view(call, a, shape, rank), shape, rank);
    npr_walk(call, kind, whole, npr_broadcast_view(call, b, shape, rank), shape, rank);
    return npr_array_value(made);
}

/* Defines the operation name(array or integer, array or integer). */
#define ELEMENTWISE(name, kind)                                                                                        \
    static npr_value name(const npr_tree *node, const npr_frame *frame) {                                              \
        return combine(kind, node, frame);                                                                             \
    }

ELEMENTWISE(array_add, NPR_WALK_ADD)
ELEMENTWISE(array_multiply, NPR_WALK_MULTIPLY)
ELEMENTWISE(array_divide, NPR_WALK_DIVIDE)
ELEMENTWISE(array_min, NPR_WALK_MIN)
ELEMENTWISE(array_max, NPR_WALK_MAX)

/* array_sum(array, list of axes): it has the other axes. */
static npr_value array_sum(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_array *array = npr_operand_of(node, 0, frame).array;
    const npr_list *axes = npr_operand_of(node, 1, frame).list;
    bool *summed = NPR_NEW(call, bool, array->rank);
    npr_charge(call, axes->count);
    for (size_t i = 0; i < axes->count; i++)
        summed[npr_axis_of(call, array, axes->items[i].integer)] = true;
    int64_t *shape = NPR_NEW_RAW(call, int64_t, array->rank);
    int64_t *kept = NPR_NEW_RAW(call, int64_t, array->rank);
    size_t rank = 0;
    for (size_t axis = 0; axis < array->rank; axis++) {
        shape[axis] = summed[axis] ? 1 : array->shape[axis];
        if (!summed[axis])
            kept[rank++] = array->shape[axis];
    }
    const npr_array *sums = npr_paid_array(call, wide, shape, array->rank);
    npr_charge_bulk(call, array->count);
    npr_walk(call, NPR_WALK_ADD, npr_broadcast_view(call, sums, array->shape, array->rank), npr_view_of(call, array),
             array->shape, array->rank);
    return npr_array_value(npr_array_over(call, wide, kept, rank, sums->bytes));
}

/* ---- Bit fields ---- */

static void check_field(npr_call *call, const npr_list *field, size_t number) {
    if (field->count != 2)
        npr_fail(call, NPR_BAD_RULES, "field %zu must be [value, bits], but has %zu items", number, field->count);
    int64_t value = field->items[0].integer;
    int64_t bits = field->items[1].integer;
    if (bits < 0 || bits > MAX_FIELD_BITS)
        npr_fail(call, NPR_BAD_RULES, "field %zu cannot have %" PRId64 " bits; the limit is %d", number, bits,
                 MAX_FIELD_BITS);
    if (value < 0 ? bits != 64 : bits < 63 && value >> bits != 0)
        npr_fail(call, NPR_OVERFLOW, "%" PRId64 " does not fit field %zu, which has %" PRId64 " bits%s", value, number,
                 bits, value < 0 ? "; one that may be negative is written signed(value, bits)" : "");
}

/* packed(list of [value, bits], whether the most significant bit comes first): an array of bytes. */
static npr_value packed(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    const npr_list *fields = npr_operand_of(node, 0, frame).list;
    bool big_endian = npr_operand_of(node, 1, frame).integer;
    npr_charge(call, fields->count);
    int64_t total = 0;
    for (size_t i = 0; i < fields->count; i++) {
        check_field(call, fields->items[i].list, i);
        total += fields->items[i].list->items[1].integer;
    }
    if (total % 8 != 0)
        npr_fail(call, NPR_BAD_RULES, "the fields have %" PRId64 " bits, which are not whole bytes", total);
    const npr_array *made = npr_paid_array(call, NPR_BYTE, &(int64_t){total / 8}, 1);
    uint8_t *bytes = (uint8_t *)made->bytes.data;
    int64_t start = 0;
    for (size_t i = 0; i < fields->count; i++) {
        int64_t bits = fields->items[i].list->items[1].integer;
        for (uint64_t ones = (uint64_t)fields->items[i].list->items[0].integer; ones != 0; ones &= ones - 1) {
            int64_t bit = __builtin_ctzll(ones);
            int64_t at = start + (big_endian ? bits - 1 - bit : bit);
            bytes[at / 8] |= 1U << (big_endian ? 7 - at % 8 : at % 8);
        }
        start += bits;
    }
    return npr_array_value(made);
}

/* signed(value, bits): the field that holds it in two's complement. */
static npr_value signed_field(const npr_tree *node, const npr_frame *frame) {
    int64_t value = npr_integer_operand(node, 0, frame);
    int64_t bits = npr_integer_operand(node, 1, frame);
    if (bits < 1 || bits > 64)
        npr_fail(frame->call, NPR_BAD_RULES, "a signed field has from 1 to 64 bits, not %" PRId64, bits);
    if ((value < 0 ? ~value : value) >> (bits - 1) != 0)
        npr_fail(frame->call, NPR_OVERFLOW, "%" PRId64 " does not fit a signed field of %" PRId64 " bits", value, bits);
    int64_t field[] = {(int64_t)((uint64_t)value & (UINT64_MAX >> (64 - bits))), bits};
    return npr_integers_value(frame->call, field, NPR_COUNT(field));
}

const npr_named_operation npr_array_operations[] = {{"array", from_list},
                                                    {"elements", elements},
                                                    {"element", element},
                                                    {"array_shape", array_shape},
                                                    {"array_rank", array_rank},
                                                    {"array_elements", array_elements},
                                                    {"array_element_bits", array_element_bits},
                                                    {"array_bytes", array_bytes},
                                                    {"array_dtype", array_dtype},
                                                    {"same_array", same_array},
                                                    {"convert", convert},
                                                    {"reinterpret", reinterpret},
                                                    {"array_add", array_add},
                                                    {"array_multiply", array_multiply},
                                                    {"array_divide", array_divide},
                                                    {"array_min", array_min},
                                                    {"array_max", array_max},
                                                    {"array_sum", array_sum},
                                                    {"packed", packed},
                                                    {"signed", signed_field},
                                                    {NULL, NULL}};
