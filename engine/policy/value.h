/* What passes and rules tell each other. A value points into the call's arena or into the loaded rules. */
#pragma once

#include "core/array.h"
#include "core/size.h"

typedef struct npr_list npr_list;

/* The facts of one occasion, or of a part of it: the raw ones, and those derived so far. */
typedef struct npr_record npr_record;

typedef enum {
    NPR_VALUE_NOTHING,
    NPR_VALUE_BOOLEAN,
    NPR_VALUE_INTEGER,
    NPR_VALUE_SYMBOLIC,
    NPR_VALUE_TEXT,
    NPR_VALUE_LIST,
    NPR_VALUE_RECORD,
    NPR_VALUE_REAL,
    NPR_VALUE_ARRAY,
    NPR_VALUE_TERM,  /* only within evaluator/unfolding.c */
    NPR_VALUE_STRUCT /* a record that an expression wrote: a list in which each field's value follows its name */
} npr_value_type;

/* Two words, so that it travels in registers. A zeroed one is nothing. */
typedef struct npr_value {
    uint64_t type; /* an npr_value_type. With padding after it, GCC would make no tail calls between operations. */
    union {
        int64_t integer; /* 0 or 1 for a boolean */
        const npr_polynomial *symbolic;
        double real;
        const npr_array *array;
        const char *text;
        const npr_list *list;
        npr_record *record;
        const void *handle; /* only in a tree's datum */
    };
} npr_value;

struct npr_list {
    size_t count;
    npr_value items[];
};

static inline npr_value npr_boolean_value(bool truth) {
    return (npr_value){NPR_VALUE_BOOLEAN, .integer = truth};
}

static inline npr_value npr_integer_value(int64_t integer) {
    return (npr_value){NPR_VALUE_INTEGER, .integer = integer};
}

static inline npr_value npr_real_value(double real) {
    return (npr_value){NPR_VALUE_REAL, .real = real};
}

static inline npr_value npr_array_value(const npr_array *array) {
    return (npr_value){NPR_VALUE_ARRAY, .array = array};
}

static inline npr_value npr_size_value(npr_size size) {
    return size.symbolic ? (npr_value){NPR_VALUE_SYMBOLIC, .symbolic = size.symbolic} : npr_integer_value(size.value);
}

static inline npr_value npr_text_value(const char *text) {
    return (npr_value){NPR_VALUE_TEXT, .text = text};
}

static inline npr_value npr_list_value(const npr_list *list) {
    return (npr_value){NPR_VALUE_LIST, .list = list};
}

static inline npr_value npr_record_value(npr_record *record) {
    return (npr_value){NPR_VALUE_RECORD, .record = record};
}

static inline npr_value npr_optional_value(npr_optional number) {
    return number.given ? npr_integer_value(number.value) : (npr_value){0};
}

/* Of an integer or a symbolic value. */
static inline npr_size npr_size_of(npr_value value) {
    return value.type == NPR_VALUE_SYMBOLIC ? (npr_size){.symbolic = value.symbolic} : npr_constant(value.integer);
}

/* Of an integer, a boolean or nothing. */
static inline npr_optional npr_optional_of(npr_value value) {
    return (npr_optional){value.type != NPR_VALUE_NOTHING, value.integer};
}

/* A list whose items are not yet set. Its header takes the room of one more. */
static inline npr_list *npr_new_list(npr_call *call, size_t count) {
    npr_list *list = npr_take(call, count < SIZE_MAX ? count + 1 : count, sizeof(npr_value));
    list->count = count;
    return list;
}

static inline npr_value npr_integers_value(npr_call *call, const int64_t *integers, size_t count) {
    npr_list *list = npr_new_list(call, count);
    for (size_t i = 0; i < count; i++)
        list->items[i] = npr_integer_value(integers[i]);
    return npr_list_value(list);
}

static inline npr_value npr_reals_value(npr_call *call, const double *reals, size_t count) {
    npr_list *list = npr_new_list(call, count);
    for (size_t i = 0; i < count; i++)
        list->items[i] = npr_real_value(reals[i]);
    return npr_list_value(list);
}

static inline double *npr_reals_of(npr_call *call, const npr_list *list) {
    double *reals = NPR_NEW_RAW(call, double, list->count);
    for (size_t i = 0; i < list->count; i++)
        reals[i] = list->items[i].real;
    return reals;
}

static inline int64_t *npr_integers_of(npr_call *call, const npr_list *list) {
    int64_t *integers = NPR_NEW_RAW(call, int64_t, list->count);
    for (size_t i = 0; i < list->count; i++)
        integers[i] = list->items[i].integer;
    return integers;
}
