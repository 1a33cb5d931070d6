/* The results of decisions that rules have declared `in_plan`. */
#include "compile/emit/emit.h"

#include <string.h>

npr_decided_list npr_ask_decided(npr_call *call, npr_record *facts) {
    enum { NAME, VALUE };
    const npr_list *results = npr_ask(call, facts, "@plan").list;
    npr_decided *decided = NPR_NEW_RAW(call, npr_decided, results->count);
    for (size_t i = 0; i < results->count; i++) {
        const npr_value *result = results->items[i].list->items;
        decided[i] = (npr_decided){result[NAME].text, npr_keep_text(call, npr_json_of(call, result[VALUE]))};
    }
    return (npr_decided_list){npr_keep(call, decided, results->count * sizeof *decided), results->count};
}

static void decide_op(const npr_op_subject *op, npr_record *facts, void *data) {
    (void)data;
    op->context->plan->ops[op->index].decided = npr_ask_decided(op->context->call, facts);
}

typedef struct {
    const npr_graph_plan *plan;
    size_t tensor;
} placed_tensor;

static void decide_tensor(npr_call *call, void *data) {
    const placed_tensor *t = data;
    t->plan->tensors[t->tensor].decided = npr_ask_decided(call, npr_tensor_facts(&t->plan->context, t->tensor));
}

void npr_note_decided(npr_graph_plan *plan) {
    const npr_context *context = &plan->context;
    if (npr_has_rules(context->goal, "@plan of op"))
        for (size_t i = 0; i < context->graph->op_count; i++)
            npr_visit_op(context, context->attempt->choices.schedule->order[i], decide_op, NULL);
    if (!npr_has_rules(context->goal, "@plan of placement"))
        return;
    for (size_t t = 0; t < context->graph->tensor_count; t++)
        if (!plan->tensors[t].unplaced || strcmp(plan->tensors[t].unplaced, NPR_REWRITTEN) != 0)
            npr_run_briefly(context->call, decide_tensor, &(placed_tensor){plan, t});
}
