/* An args format bound to an operator: what args.c reports and memcheck.c reads. */
#pragma once

#include "codegen/args.h"

/* The inputs or the outputs of an operator. */
typedef struct npr_side {
    const npr_port *ports;
    size_t port_count;
    const int64_t *sizes; /* of its instances: its tensors in port order */
    size_t instance_count;
    const struct npr_port_summary *summaries;
} npr_side;

typedef struct npr_entry {
    npr_arg arg;
    size_t word;          /* in the settings' `words` */
    const int64_t *sizes; /* of the tensors that it names */
    size_t tensor_count;
} npr_entry;

typedef struct npr_binding {
    NPR_LIST(npr_entry) entries;
    npr_side sides[2]; /* of the request's own operator: inputs, then outputs */
    int64_t size;
} npr_binding;

npr_binding npr_bind(npr_call *call, const npr_args_request *request);

/* The second halves of npr_run_args() and npr_run_memcheck(), for a caller that wants both. This trailer
 * may pass the limit of a request by a word for each tensor and workspace. */
npr_args_result npr_args_of(npr_call *call, const npr_binding *binding);
npr_memcheck_result npr_memcheck_of(npr_call *call, const npr_binding *binding, const npr_memcheck_request *request);

void npr_trace_argument(npr_call *call, const npr_arg *arg, const char *decision, size_t index);

/* npr_look_up() for a decision about an argument, which the trace then names. */
static inline const int64_t *npr_decide_for(npr_call *call, const npr_arg *arg, const char *decision, size_t index) {
    if (call->listener.trace)
        npr_trace_argument(call, arg, decision, index);
    return npr_cell(call, decision, index);
}
