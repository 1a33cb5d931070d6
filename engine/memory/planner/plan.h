/* Static memory planning: offsets for buffers with lifetimes. docs/planner.md gives the overview. */
#pragma once

#include "policy/policy.h"

/* What `compile` asks beyond a public request. */
typedef struct npr_plan_options {
    bool compiling, striped;
    /* If not 0, a buffer crosses no multiple of this, unless it is larger and starts on one. */
    int64_t part_size;
} npr_plan_options;

typedef struct npr_plan_outcome {
    npr_plan_result result;
    int64_t least_peak; /* no plan has a lower one: the lower bound, or more if a search proved it */
} npr_plan_outcome;

/* The best plan found, whether or not it fits the request's capacity. */
npr_plan_outcome npr_search_plan(npr_call *call, const npr_plan_request *request, npr_plan_options options);

/* Fails with NPR_IMPOSSIBLE or NPR_NOT_FOUND if the plan's peak is above `capacity`. */
void npr_require_fit(npr_call *call, const npr_plan_outcome *outcome, int64_t capacity);

/* The two together. */
npr_plan_result npr_run_plan(npr_call *call, const npr_plan_request *request);

/* The most bytes that the request's buffers hold at one time. */
int64_t npr_plan_lower_bound(npr_call *call, const npr_plan_request *request);

/* ---- validate.c, which knows nothing of the search ---- */

/* Fails if a buffer's own fields make no sense. */
void npr_check_buffer(npr_call *call, const npr_buffer *buffer);

/* How messages refer to a buffer. */
const char *npr_buffer_name(npr_call *call, const npr_plan_request *request, size_t index);

/* During [lower, upper) a buffer holds its bytes [low, high). */
typedef struct npr_holding {
    int64_t lower, upper, low, high;
    size_t buffer;
} npr_holding;
typedef NPR_LIST(npr_holding) npr_holdings;

/* Adds what a checked buffer holds. None of it is empty. */
void npr_add_holdings(npr_call *call, npr_holdings *holdings, const npr_buffer *buffer, size_t index);

/* What is wrong with these offsets, or NULL. A buffer with a negative offset is left out. Ignores the capacity. */
const char *npr_plan_fault(npr_call *call, const npr_plan_request *request, const int64_t *offsets);
