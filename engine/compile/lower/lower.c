/* Asks the rules what each op becomes, and has its tensors share storage accordingly. */
#include "compile/lowering.h"

#include <string.h>

static void note_sharing(npr_compilation *c, size_t index) {
    const npr_op *op = &c->request->ops[index];
    npr_sharing *all = c->ops[index].sharing = NPR_NEW(c->call, npr_sharing, npr_operand_count(op));
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        size_t tensor = npr_operand_at(op, i);
        bool is_input = i < op->inputs.count;
        all[i].first = is_input ? i : i - op->inputs.count;
        if (tensor == NPR_ABSENT)
            continue;
        const npr_tensor_info *info = &c->infos[tensor];
        npr_tensor_state *state = &c->tensors[tensor];
        npr_storage own = {.graph_output = info->graph_output,
                           .grouped = info->grouped,
                           .atomic = info->atomic,
                           .last_op = state->last_read};
        npr_storage *storage = is_input && npr_storage_of(c, tensor) ? npr_storage_of(c, tensor) : &own;
        state->seen_at = state->seen_by == index + 1 ? state->seen_at : all[i].first;
        all[i] = (npr_sharing){
            state->constant,  storage->graph_input, storage->graph_output,         storage->nested,
            storage->grouped, storage->atomic,      storage->seen_by == index + 1, storage->last_op > c->step_of[index],
            state->seen_at};
        storage->seen_by = state->seen_by = index + 1;
    }
}

static void ask_launch(const npr_lowering *l) {
    npr_compilation *c = l->c;
    npr_call *call = c->call;
    const npr_op *op = l->op;
    npr_op_state *state = &c->ops[l->index];
    int64_t own = npr_ask(call, l->facts, "workspace_bytes").integer;
    size_t count = c->details[l->index].workspace_count = op->workspace_count + (own > 0);
    int64_t *sizes = NPR_NEW_RAW(call, int64_t, count);
    for (size_t k = 0; k < count; k++)
        sizes[k] = k < op->workspace_count ? op->workspaces[k] : own;
    c->details[l->index].workspace_sizes = npr_keep(c, sizes, count * sizeof *sizes);
    if (count > 0 || c->bodies[l->index])
        state->workspace_region = strcmp(npr_ask(call, l->facts, "workspace_region").text, "fixed") == 0
                                      ? NPR_REGION_FIXED
                                      : NPR_REGION_REUSE;
    if (c->depth > 0 || !npr_has_rules(c, "op_arguments"))
        return;
    c->plans[l->index].tiling_size = npr_value_or(op->tiling_size, npr_ask(call, l->facts, "tiling_size").integer);
    state->format = op->format ? op->format : npr_keep_text(c, npr_ask(call, l->facts, "format").text);
    state->format_rule = op->format ? (npr_rule){0} : npr_ask_rule(call, l->facts, "#op_arguments");
    state->trailer_room = npr_optional_of(npr_ask(call, l->facts, "?trailer_room"));
}

static void lower(npr_compilation *c, size_t index, npr_record *facts, void *unused) {
    (void)unused;
    npr_call *call = c->call;
    npr_lowering l = {c, index, &c->request->ops[index], c->step_of[index], .facts = facts};
    npr_op_plan *plan = &c->plans[index];
    npr_op_detail *detail = &c->details[index];
    npr_ask(call, facts, "@checks");
    detail->rule = l.rule = npr_ask_rule(call, facts, "#op_action");
    l.action = npr_ask(call, facts, "action").text;
    plan->action = strcmp(l.action, "kernel") == 0 ? NPR_ACTION_KERNEL
                   : strcmp(l.action, "view") == 0 ? NPR_ACTION_VIEW
                                                   : NPR_ACTION_IN_PLACE;
    const char *veto =
        plan->action == NPR_ACTION_KERNEL ? NULL : npr_share_operands(&l, plan->action == NPR_ACTION_VIEW);
    bool has_choice = plan->action != NPR_ACTION_KERNEL && (!veto || c->variant.restraints[index] != NPR_SHARE_FREELY);
    c->ops[index].may_copy = has_choice && npr_ask(call, facts, "or_copy").integer;
    if (veto) {
        detail->veto = npr_keep_text(c, npr_format(call, "it is a kernel: %s", veto));
        npr_trace_veto(call, "op_action", l.rule, detail->veto);
        plan->action = NPR_ACTION_KERNEL;
        npr_override(facts, "action", npr_text_value("kernel"));
    }
    c->ops[index].has_effects = npr_ask(call, facts, "effects").integer;
    npr_find_moves(c, index, facts);
    if (plan->action == NPR_ACTION_KERNEL) {
        npr_place_outputs(&l);
        ask_launch(&l);
    }
    plan->rule = l.op->concat_axis.given || detail->family.name ? l.rule : plan->rule;
    c->ops[index].lowered = true;
}

static void begin_attempt(npr_compilation *c) {
    npr_call *call = c->call;
    const npr_compile_request *request = c->request;
    c->step_of = NPR_NEW_RAW(call, int64_t, request->op_count);
    c->ops = NPR_NEW(call, npr_op_state, request->op_count);
    c->plans = NPR_NEW(call, npr_op_plan, request->op_count);
    c->details = NPR_NEW(call, npr_op_detail, request->op_count);
    for (size_t step = 0; step < request->op_count; step++) {
        c->step_of[c->variant.order[step]] = (int64_t)step;
        c->plans[step].overwrites = c->details[step].body_allocation = NPR_ABSENT;
        c->ops[step].function = -1;
    }
    c->storages = NPR_NEW_RAW(call, npr_storage, request->tensor_count);
    c->storage_count = 0;
    c->tensors = NPR_NEW_RAW(call, npr_tensor_state, request->tensor_count);
    for (size_t t = 0; t < request->tensor_count; t++) {
        const npr_tensor_info *info = &c->infos[t];
        int64_t last_read = info->graph_output ? (int64_t)request->op_count : -1;
        for (size_t i = 0; i < info->consumers.count; i++)
            last_read = npr_max(last_read, c->step_of[info->consumers.items[i]]);
        c->tensors[t] = (npr_tensor_state){last_read, NPR_ABSENT, t, .constant = info->constant};
        if (info->graph_input || (info->constant && info->spaces && info->bytes > 0))
            npr_give_own_storage(c, t, 0);
    }
}

void npr_lower_ops(npr_compilation *c) {
    begin_attempt(c);
    for (size_t step = 0; step < c->request->op_count; step++) {
        note_sharing(c, c->variant.order[step]);
        npr_visit_op(c, c->variant.order[step], lower, NULL);
    }
}
