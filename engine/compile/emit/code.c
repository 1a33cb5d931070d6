/* Has the rules write the code of each kernel that a family takes. Ops with equal code share one function. */
#include "compile/compilation.h"

typedef struct {
    npr_names codes, kernel_keys;
} generator;

static void generate(npr_compilation *c, size_t op, npr_record *facts, void *data) {
    npr_call *call = c->call;
    generator *g = data;
    npr_op_detail *detail = &c->details[op];
    if (npr_has_rules(c, "op_concat"))
        npr_plan_concat(c, op, facts, &g->kernel_keys);
    if (!npr_ask(call, facts, "lowering").text[0])
        return;
    const char *code = npr_ask(call, facts, "code").text;
    npr_arena *own = call->arena;
    call->arena = c->lasting;
    size_t number = npr_names_find(&g->codes, npr_key(code));
    if (number == NPR_ABSENT) {
        number = npr_names_add(call, &g->codes, npr_key(npr_keep_text(c, code)));
        *NPR_PUSH(call, c->functions) = op;
    }
    call->arena = own;
    c->ops[op].function = (int64_t)number;
    detail->code = npr_name_at(&g->codes, number);
    detail->lowering = npr_ask_rule(call, facts, "#op_code");
    const char *entry = npr_ask(call, facts, "entry").text;
    detail->entry = entry[0] ? npr_keep_text(c, entry) : NULL;
    detail->blocks = npr_ask(call, facts, "blocks").integer;
}

void npr_generate_code(npr_compilation *c) {
    generator g = {0};
    for (size_t step = 0; step < c->request->op_count; step++) {
        size_t op = c->variant.order[step];
        if (c->plans[op].action == NPR_ACTION_KERNEL && c->details[op].family.name)
            npr_visit_op(c, op, generate, &g);
    }
    c->result.kernels = c->kernels.items;
    c->result.kernel_details = c->kernel_details.items;
    c->result.kernel_count = c->kernels.count;
}
