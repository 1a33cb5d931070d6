/* An op as the rules see it. */
#include "graph/compilation.h"

static npr_fact operand_facts(npr_compilation *c, size_t op, size_t tensor, bool is_input) {
    static const npr_tensor_info absent = {.last_read = -1};
    const npr_tensor_info *info = tensor == NPR_ABSENT ? &absent : &c->tensors[tensor];
    npr_storage own = {.graph_output = info->graph_output,
                       .grouped = info->grouped,
                       .atomic = info->atomic,
                       .container = NPR_ABSENT,
                       .last_op = info->last_read};
    npr_storage *storage = is_input && npr_storage_of(c, tensor) ? npr_storage_of(c, tensor) : &own;
    npr_fact facts[] = {
        npr_integer_fact("bytes", info->bytes),
        npr_boolean_fact("ragged", info->ragged),
        npr_text_fact("dtype", info->dtype ? info->dtype->name : ""),
        npr_boolean_fact("constant", info->constant),
        npr_boolean_fact("graph_input", storage->graph_input),
        npr_boolean_fact("graph_output", storage->graph_output),
        npr_boolean_fact("nested", storage->container != NPR_ABSENT),
        npr_boolean_fact("grouped", storage->grouped),
        npr_boolean_fact("atomic", storage->atomic),
        npr_boolean_fact("repeated", storage->seen_by == op + 1),
        npr_boolean_fact("read_later", storage->last_op > (int64_t)op),
    };
    storage->seen_by = op + 1;
    return npr_record_fact(NULL, "operand", npr_copy(c->call, facts, sizeof facts), NPR_COUNT(facts));
}

static npr_fact operands_fact(npr_compilation *c, size_t op, npr_indices operands, bool are_inputs) {
    npr_fact *items = NPR_NEW_RAW(c->call, npr_fact, operands.count);
    for (size_t i = 0; i < operands.count; i++)
        items[i] = operand_facts(c, op, operands.items[i], are_inputs);
    return npr_list_fact(are_inputs ? "inputs" : "outputs", items, operands.count);
}

npr_fact npr_op_facts(npr_compilation *c, size_t index) {
    const npr_op *op = &c->request->ops[index];
    npr_fact facts[] = {
        npr_text_fact("type", op->type),
        operands_fact(c, index, op->inputs, true),
        operands_fact(c, index, op->outputs, false),
        npr_boolean_fact("concat", op->concat_axis.given),
        npr_integer_fact("rows", op->concat_axis.given ? npr_concat_rows(c, op) : 0),
        npr_integer_fact("workspaces", (int64_t)op->workspace_count),
        npr_boolean_fact("continuous", op->continuous_inputs || op->continuous_outputs),
        npr_boolean_fact("fixed_addr", op->fixed_addr),
    };
    return npr_record_fact(NULL, "op", npr_copy(c->call, facts, sizeof facts), NPR_COUNT(facts));
}
