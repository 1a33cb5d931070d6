/* Has the rules write the code of each kernel. Ops with equal code share one function. */
#include "compile/emit/emit.h"

typedef struct {
    npr_graph_plan *plan;
    npr_arena *home; /* of what ops share */
    npr_names codes, texts, kernel_keys;
} generator;

/* Equal texts are kept once. NULL for an empty one. */
static const char *keep_shared(generator *g, const char *text) {
    if (!text[0])
        return NULL;
    return npr_name_at(&g->texts, npr_names_add_copy(g->plan->context.call, g->home, &g->texts, npr_key(text)));
}

/* The rule that has won in the decision that `op_code` names; or one without a name. */
static npr_rule ask_variant(npr_call *call, npr_record *facts) {
    const char *decision = npr_ask(call, facts, "variant_decision").text;
    if (!decision[0])
        return (npr_rule){0};
    npr_rule winner = npr_ask_named_decision(call, facts, decision);
    if (!winner.name)
        npr_fail_rule(call, npr_ask_rule(call, facts, "#op_code"),
                      "gives the variant \"%.100s\", which is no decision about an op", decision);
    return winner;
}

static void ask_code(generator *g, size_t op, npr_record *facts) {
    npr_call *call = g->plan->context.call;
    npr_op_plan *plan = &g->plan->ops[op];
    size_t number = npr_names_add_copy(call, g->home, &g->codes, npr_key(npr_ask(call, facts, "code").text));
    npr_index_list *functions = &g->plan->functions;
    if (number == functions->count)
        functions->items[functions->count++] = op;
    g->plan->function_of[op] = (int64_t)number;
    plan->code = npr_name_at(&g->codes, number);
    plan->lowering = npr_ask_rule(call, facts, "#op_code");
    plan->variant = ask_variant(call, facts);
    plan->entry = keep_shared(g, npr_ask(call, facts, "entry").text);
    plan->blocks = npr_ask(call, facts, "blocks").integer;
}

static void generate(const npr_op_subject *subject, npr_record *facts, void *data) {
    generator *g = data;
    npr_call *call = subject->context->call;
    const npr_goal *goal = subject->context->goal;
    npr_op_plan *plan = &g->plan->ops[subject->index];
    if (plan->family.name && npr_has_rules(goal, "op_concat"))
        npr_plan_concat(g->plan, subject->index, facts, g->home, &g->kernel_keys);
    if (npr_ask(call, facts, "lowering").text[0])
        ask_code(g, subject->index, facts);
    else
        plan->reason = keep_shared(g, npr_ask(call, facts, "code_reason").text);
    if (goal->units.of_op && npr_ask(call, facts, "unit_reason").text[0])
        plan->reason = keep_shared(g, npr_ask(call, facts, "unit_reason").text);
    if (npr_has_rules(goal, "op_work")) {
        plan->macs = npr_ask(call, facts, "macs").integer;
        plan->weight_bytes = npr_ask(call, facts, "weight_bytes").integer;
    }
}

void npr_generate_code(npr_graph_plan *plan) {
    npr_call *call = plan->context.call;
    size_t op_count = plan->context.graph->op_count;
    generator g = {.plan = plan, .home = call->arena};
    plan->functions = (npr_index_list){.items = NPR_NEW_RAW(call, size_t, op_count), .capacity = op_count};
    npr_open_definitions(plan);
    for (size_t i = 0; i < op_count; i++) {
        size_t op = plan->context.attempt->choices.schedule->order[i];
        if (plan->ops[op].action == NPR_ACTION_KERNEL)
            npr_visit_op(&plan->context, op, generate, &g);
    }
    plan->result.kernels = plan->kernels.items;
    plan->result.kernel_count = plan->kernels.count;
}
