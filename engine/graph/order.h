/* Finds an order of steps in which fewer bytes are live at the peak. It asks no rules.
 *
 * The load at a step is the live values, its own inputs and outputs among them, plus its scratch, less what it
 * overwrites. A view is a step that writes nothing, and whose readers also read the value of its source. */
#pragma once

#include "core/call.h"

typedef struct npr_order_value {
    int64_t bytes;
    size_t writer;       /* a step, or NPR_ABSENT if it is live from the start */
    npr_indices readers; /* it dies after the last of them, or with its writer if there are none */
    bool lasting;        /* it lives to the end; else, with neither writer nor readers, it is never live */
} npr_order_value;

/* Values of equal size. The step may write `result` over `source`, if that dies with the step. Each source and each
 * result is used once, and the first reuse that applies wins. */
typedef struct npr_order_reuse {
    size_t result, source;
} npr_order_reuse;

typedef struct npr_order_step {
    npr_indices after; /* the steps that must come first, the writers of what it reads among them */
    int64_t scratch;
    const npr_order_reuse *reuses;
    size_t reuse_count;
} npr_order_step;

/* The steps are given in a valid order. */
typedef struct npr_order_problem {
    const npr_order_value *values;
    size_t value_count;
    const npr_order_step *steps;
    size_t step_count;
    int64_t work; /* the budget; a unit is about a nanosecond */
} npr_order_problem;

typedef struct npr_order_result {
    const size_t *order; /* the given one, unless another has a lower peak */
    int64_t peak, given_peak;
    bool optimal; /* it is proved that no order has a lower peak */
} npr_order_result;

npr_order_result npr_search_order(npr_call *call, const npr_order_problem *problem);
