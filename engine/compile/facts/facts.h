/* What is being compiled, as the rules see it. A record refers to its context, which must last as long. */
#pragma once

#include "compile/pipeline.h"

/* graph.c: a record of the scope "graph". */
npr_record *npr_graph_facts(npr_call *call, const npr_dag *graph);
bool npr_may_stripe(const npr_compile_request *request);

/* op.c: a record of the scope "op", and its subject. */
npr_record *npr_op_facts(const npr_context *context, size_t op);
npr_record *npr_fresh_op_facts(const npr_context *context, size_t op); /* which knows only the op's action */

typedef struct npr_op_subject {
    const npr_context *context;
    size_t index;
    const npr_op *op;
} npr_op_subject;

/* Calls `visit` with the op's facts. Unless someone listens it runs briefly, so it must npr_keep() what is to last. */
typedef void npr_op_visitor(const npr_op_subject *subject, npr_record *facts, void *data);
void npr_visit_op(const npr_context *context, size_t op, npr_op_visitor *visit, void *data);

/* attributes.c: the facts `has`, `attr`, `attr_text` and `attribute_names`. */
npr_value npr_has_attribute(const npr_question *question);
npr_value npr_attribute_value(const npr_question *question);
npr_value npr_attribute_text(const npr_question *question);
npr_value npr_attribute_names(const npr_question *question);

/* concat.c: the op's function `concat_request`. */
npr_value npr_concat_request_of(const npr_question *question);

/* family.c: asks which family takes the op, unless that is known, and notes its moves in the op's plan. */
void npr_find_moves(const npr_context *context, size_t op, npr_record *facts);

/* tensor.c: records of the scopes "operand" and "placement". A workspace is one of its op's. */
typedef enum { NPR_INPUTS, NPR_OUTPUTS } npr_operand_side;
npr_value npr_operand_facts(const npr_op_subject *subject, npr_operand_side side, npr_record *op_facts);
npr_value npr_loose_operand(size_t tensor, npr_record *op_facts); /* one that the op does not have */
size_t npr_tensor_of_operand(const npr_record *operand);
npr_record *npr_tensor_facts(const npr_context *context, size_t tensor);
npr_record *npr_workspace_facts(const npr_context *context, size_t op, size_t number, int64_t bytes);

/* stripes.c: a record of the scope "stripe", for a tensor's rows or for NULL; and the file's fact `calls`. */
npr_value npr_rows_facts(npr_call *call, const npr_rows *rows);
npr_value npr_list_calls(const npr_graph_plan *plan);

/* goal.c: the spaces that the rules allow for a record of the scope "placement". Only a constant may have none. */
uint64_t npr_allowed_spaces(const npr_context *context, npr_record *facts, bool constant);

/* emit/definitions.c: the op's function `define`, and the file's fact `definitions`. */
npr_value npr_define(const npr_question *question);
npr_value npr_list_definitions(const npr_graph_plan *plan);

/* The plan. Fails if there is none yet. */
static inline npr_graph_plan *npr_require_plan(const npr_context *context) {
    if (!context->plan)
        npr_fail(context->call, NPR_BAD_RULES, "this is known only to code and files, after planning");
    return context->plan;
}
