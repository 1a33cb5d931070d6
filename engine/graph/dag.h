/* The graph that the engine owns: a copy of the request's, with who writes and reads each tensor.
 *
 * A tensor's position is its id, and never changes. graph/edit.h changes the graph. */
#pragma once

#include "policy/policy.h"

enum { NPR_MAX_OPS_OR_TENSORS = 4 * 1024 * 1024 };

/* What follows from the graph about one tensor. */
typedef struct npr_tensor_info {
    const npr_dtype *dtype;
    int64_t bytes, elements;
    bool ragged;            /* it ends inside its last byte */
    size_t writer;          /* an op, or NPR_ABSENT */
    npr_index_list readers; /* each op once; ascending, unless the graph is being edited */
    bool constant; /* it is one, or belongs to the graph around this; an input is not, though it has a default */
    bool graph_input, graph_output, donated, fed;
    bool continuous, atomic, fixed_addr; /* as an op that touches it demands */
    bool removed;                        /* the graph was edited, and nothing uses it */
    size_t shared_input;                 /* the input that it must lie on, or would do well to; or NPR_ABSENT */
} npr_tensor_info;

typedef struct npr_dag {
    npr_tensor *tensors;
    npr_tensor_info *infos; /* by tensor */
    size_t tensor_count;
    npr_op *ops; /* each after those that it needs */
    size_t op_count;
    npr_compile_request *request; /* the engine's own. Outside an edit, its tensors and ops are the ones above */
    bool is_body, edited;
} npr_dag;

/* copy.c: checks the request's fields and copies them all, except the graphs of bodies. Then it calls the next. */
npr_dag *npr_copy_graph(npr_call *call, const npr_compile_request *request, bool is_body);

/* check.c: checks that the ops and tensors fit together, and fills in `infos`. */
void npr_check_graph(npr_call *call, npr_dag *graph);

/* What follows from a tensor by itself. Fails if it makes no sense. */
npr_tensor_info npr_measure_tensor(npr_call *call, const npr_tensor *tensor);

/* An op's operands are its inputs, and then its outputs. */
static inline size_t npr_operand_count(const npr_op *op) {
    return op->inputs.count + op->outputs.count;
}

static inline size_t npr_operand_at(const npr_op *op, size_t position) {
    return position < op->inputs.count ? op->inputs.items[position] : op->outputs.items[position - op->inputs.count];
}

static inline size_t npr_first_of(npr_indices operands) {
    return operands.count > 0 ? operands.items[0] : NPR_ABSENT;
}

static inline int64_t npr_bytes_of(const npr_dag *graph, size_t tensor) {
    return tensor == NPR_ABSENT ? 0 : graph->infos[tensor].bytes;
}

/* The name of the op that writes it, or NULL. */
static inline const char *npr_writer_name(const npr_dag *graph, size_t tensor) {
    size_t writer = graph->infos[tensor].writer;
    return writer == NPR_ABSENT ? NULL : graph->ops[writer].name;
}

/* Whether its bytes must be as they were once the graph has run. */
static inline bool npr_survives(const npr_tensor_info *info) {
    return info->constant || (info->graph_input && !info->donated);
}
