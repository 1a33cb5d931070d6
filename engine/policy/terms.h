/* Formulas as plain arithmetic on a few variables, with all else worked out. A search can bound these. */
#pragma once

#include "policy/facts.h"

/* A truth is 0 or 1. */
typedef enum {
    NPR_TERM_UNKNOWN,  /* it depends on the variables in some other way */
    NPR_TERM_CONSTANT, /* `value` */
    NPR_TERM_VARIABLE, /* the one at the position `value` */
    NPR_TERM_ADD,
    NPR_TERM_SUBTRACT,
    NPR_TERM_MULTIPLY,
    NPR_TERM_DIVIDE,
    NPR_TERM_DIVIDE_UP,
    NPR_TERM_ALIGN,
    NPR_TERM_MODULO,
    NPR_TERM_MIN,
    NPR_TERM_MAX,
    NPR_TERM_LESS,
    NPR_TERM_EQUAL,
    NPR_TERM_CHOICE /* the second operand if the first is false, or else the third */
} npr_term_kind;

typedef struct npr_term {
    npr_term_kind kind;
    uint32_t operands[3]; /* the positions of earlier terms */
    int64_t value;
} npr_term;

typedef struct npr_terms {
    const npr_term *items; /* each is there once */
    size_t count;
    const size_t *results; /* for each fact that was asked for, the position of its term */
    size_t result_count;
} npr_terms;

typedef struct npr_fact_names {
    const char *const *items;
    size_t count;
} npr_fact_names;

/* The record's `facts`, which are integers or truths, as terms over its `variables`. Reading one of those must fail.
 * Wherever a fact has a value, its term has the same one or is unknown. */
npr_terms npr_unfold(npr_call *call, npr_record *record, npr_fact_names variables, npr_fact_names facts);
