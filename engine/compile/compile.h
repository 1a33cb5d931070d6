/* The `compile` pipeline, from outside. compile/pipeline.h shows its steps. */
#pragma once

#include "core/text.h"
#include "policy/policy.h"

/* Why a tensor has no address, if an edit of the graph has left it unused. */
#define NPR_REWRITTEN "rewritten"

static inline const char *npr_action_name(npr_action action) {
    static const char *const names[] = {"kernel", "view", "in_place"};
    return names[action];
}

/* A result, with all that it was made from. It lasts as long as the call's arena. */
typedef struct npr_graph_plan npr_graph_plan;

npr_graph_plan *npr_plan_graph(npr_call *call, const npr_compile_request *request);

/* The same for a request that lies in `spent`, which is emptied as soon as the engine has its own copy. With NULL,
 * nothing is. */
npr_graph_plan *npr_plan_and_release(npr_call *call, const npr_compile_request *request, npr_arena *spent);

const npr_compile_result *npr_result_of(const npr_graph_plan *plan);

/* npr_plan_graph() and npr_result_of() together. */
npr_compile_result npr_run_compile(npr_call *call, const npr_compile_request *request);

/* The trace of one op, after the fact. Listening to a whole compile plans it twice, and pays for every op's events.
 * This takes the op's decisions again, and tells `listener` of them. If the rules fail, the trace ends there. */
void npr_retrace_op(npr_graph_plan *plan, size_t op, npr_listener listener);
