/* An op as the rules see it. */
#include "compile/compilation.h"

static npr_record *operand_facts(npr_compilation *c, size_t op, size_t tensor, bool is_input) {
    static const npr_tensor_info absent = {.last_read = -1};
    const npr_tensor_info *info = tensor == NPR_ABSENT ? &absent : &c->tensors[tensor];
    npr_storage own = {.graph_output = info->graph_output,
                       .grouped = info->grouped,
                       .atomic = info->atomic,
                       .container = NPR_ABSENT,
                       .last_op = info->last_read};
    npr_storage *storage = is_input && npr_storage_of(c, tensor) ? npr_storage_of(c, tensor) : &own;
    npr_fact facts[] = {
        {"bytes", npr_integer_value(info->bytes)},
        {"ragged", npr_boolean_value(info->ragged)},
        {"dtype", npr_text_value(info->dtype ? info->dtype->name : "")},
        {"constant", npr_boolean_value(info->constant)},
        {"graph_input", npr_boolean_value(storage->graph_input)},
        {"graph_output", npr_boolean_value(storage->graph_output)},
        {"nested", npr_boolean_value(storage->container != NPR_ABSENT)},
        {"grouped", npr_boolean_value(storage->grouped)},
        {"atomic", npr_boolean_value(storage->atomic)},
        {"repeated", npr_boolean_value(storage->seen_by == op + 1)},
        {"read_later", npr_boolean_value(storage->last_op > (int64_t)op)},
    };
    storage->seen_by = op + 1;
    return npr_new_record(c->call, NPR_SCOPE_OPERAND, facts, NPR_COUNT(facts));
}

static npr_value list_of(npr_compilation *c, size_t op, npr_indices operands, bool are_inputs) {
    npr_list *list = npr_new_list(c->call, operands.count);
    for (size_t i = 0; i < operands.count; i++)
        list->items[i] = npr_record_value(operand_facts(c, op, operands.items[i], are_inputs));
    return npr_list_value(list);
}

npr_record *npr_op_facts(npr_compilation *c, size_t index) {
    const npr_op *op = &c->request->ops[index];
    npr_fact facts[] = {
        {"type", npr_text_value(op->type)},
        {"inputs", list_of(c, index, op->inputs, true)},
        {"outputs", list_of(c, index, op->outputs, false)},
        {"concat", npr_boolean_value(op->concat_axis.given)},
        {"rows", npr_integer_value(op->concat_axis.given ? npr_concat_rows(c, op) : 0)},
        {"workspaces", npr_integer_value((int64_t)op->workspace_count)},
        {"continuous", npr_boolean_value(op->continuous_inputs || op->continuous_outputs)},
        {"fixed_addr", npr_boolean_value(op->fixed_addr)},
    };
    return npr_new_record(c->call, NPR_SCOPE_OP, facts, NPR_COUNT(facts));
}
