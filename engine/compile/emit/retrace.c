#include "compile/emit/emit.h"

typedef struct {
    const npr_graph_plan *plan;
    size_t op;
} retracing;

/* The op's state keeps how its operands were shared when it was lowered, so the rules see what they saw then. */
static void ask_again(npr_call *call, void *data) {
    const retracing *r = data;
    const npr_op_plan *plan = &r->plan->ops[r->op];
    npr_record *facts = npr_fresh_op_facts(&r->plan->context, r->op);
    if (plan->family.name && plan->action == NPR_ACTION_KERNEL)
        npr_ask(call, facts, "#op_family");
    npr_ask(call, facts, "#op_action");
    if (plan->workspace_count > 0)
        npr_ask(call, facts, "#op_workspace");
    npr_value tiling = plan->concat ? npr_ask(call, facts, "?concat_tiling") : (npr_value){0};
    if (tiling.type == NPR_VALUE_RECORD) {
        const npr_list *tiles = npr_ask(call, tiling.record, "tiles").list;
        for (size_t i = 0; i < tiles->count; i++)
            npr_ask(call, tiles->items[i].record, "scratch");
    }
    if (plan->code)
        npr_ask(call, facts, "code");
}

static void ask_again_briefly(npr_call *call, void *data) {
    npr_run_briefly(call, ask_again, data);
}

void npr_retrace_op(npr_graph_plan *plan, size_t op, npr_listener listener) {
    npr_call *call = plan->context.call;
    npr_listener own = call->listener;
    call->listener = listener;
    npr_try(call, ask_again_briefly, &(retracing){plan, op});
    call->listener = own;
    npr_forgive(call);
}
