/* Asks the rules what each op becomes, and has its tensors share storage accordingly. */
#include "compile/lower/lowering.h"

#include <string.h>

/* An output, or an input that has no storage, is described by itself. */
static npr_sharing sharing_of_tensor(const npr_attempt *attempt, size_t tensor, int64_t step) {
    const npr_tensor_info *info = &attempt->context.graph->infos[tensor];
    return (npr_sharing){.constant = attempt->tensors[tensor].constant,
                         .graph_output = info->graph_output,
                         .grouped = info->continuous,
                         .atomic = info->atomic,
                         .read_later = attempt->tensors[tensor].last_read > step};
}

static npr_sharing sharing_of_input(npr_attempt *attempt, size_t op, size_t tensor, int64_t step) {
    npr_storage *storage = npr_storage_of(attempt, tensor);
    if (!storage)
        return sharing_of_tensor(attempt, tensor, step);
    npr_sharing sharing = {.constant = attempt->tensors[tensor].constant,
                           .graph_input = storage->graph_input,
                           .graph_output = storage->graph_output,
                           .nested = storage->parent != NULL,
                           .grouped = storage->continuous,
                           .atomic = storage->atomic,
                           .repeated = storage->listed_by == op,
                           .read_later = storage->last_step > step};
    storage->listed_by = op;
    return sharing;
}

static void note_sharing(npr_attempt *attempt, size_t index, int64_t step) {
    const npr_op *op = &attempt->context.graph->ops[index];
    npr_sharing *inputs = NPR_NEW(attempt->context.call, npr_sharing, npr_operand_count(op));
    npr_sharing *outputs = inputs + op->inputs.count;
    for (size_t i = 0; i < op->inputs.count; i++) {
        inputs[i].first = i;
        if (op->inputs.items[i] == NPR_ABSENT)
            continue;
        npr_tensor_state *state = &attempt->tensors[op->inputs.items[i]];
        if (state->listed_by != index) {
            state->listed_by = index;
            state->listed_at = i;
        }
        inputs[i] = sharing_of_input(attempt, index, op->inputs.items[i], step);
        inputs[i].first = state->listed_at;
    }
    for (size_t i = 0; i < op->outputs.count; i++) {
        if (op->outputs.items[i] != NPR_ABSENT)
            outputs[i] = sharing_of_tensor(attempt, op->outputs.items[i], step);
        outputs[i].first = i;
    }
    attempt->ops[index].sharing = inputs;
}

static void ask_workspaces(const npr_lowering *l) {
    npr_call *call = l->call;
    NPR_LIST(npr_workspace) all = {0};
    for (size_t k = 0; k < l->op->workspace_count; k++)
        *NPR_PUSH(call, all) = (npr_workspace){.size = l->op->workspaces[k]};
    int64_t own = npr_ask(call, l->facts, "workspace_bytes").integer;
    if (own > 0)
        *NPR_PUSH(call, all) = (npr_workspace){.size = own};
    const npr_list *further = npr_ask(call, l->facts, "further_workspaces").list;
    for (size_t k = 0; k < further->count; k++) {
        if (further->items[k].integer < 0)
            npr_fail_rule(call, npr_ask_rule(call, l->facts, "#op_workspace"), "gives a workspace a negative size");
        *NPR_PUSH(call, all) = (npr_workspace){.size = further->items[k].integer};
    }
    int64_t sums = l->plan->stripes ? l->plan->stripes->sums : 0;
    if (sums > 0 && all.count == 0)
        *NPR_PUSH(call, all) = (npr_workspace){0};
    if (sums > 0)
        all.items[0].size = npr_max(all.items[0].size, sums);
    l->plan->workspaces = l->state->workspaces = npr_keep(call, all.items, all.count * sizeof *all.items);
    l->plan->workspace_count = all.count;
    bool has_any = all.count > 0 || l->op->body_count > 0;
    if (has_any && strcmp(npr_ask(call, l->facts, "workspace_region").text, "fixed") == 0)
        l->state->workspace_region = NPR_REGION_FIXED;
}

static void ask_arguments(const npr_lowering *l) {
    npr_call *call = l->call;
    l->plan->tiling_size = npr_value_or(l->op->tiling_size, npr_ask(call, l->facts, "tiling_size").integer);
    l->state->trailer_room = npr_optional_of(npr_ask(call, l->facts, "?trailer_room"));
    l->state->format = l->op->format;
    if (l->op->format)
        return;
    l->state->format = npr_keep_text(call, npr_ask(call, l->facts, "format").text);
    l->state->format_rule = npr_ask_rule(call, l->facts, "#op_arguments");
}

/* An op that was to share bytes but cannot becomes a kernel. */
static void share_or_veto(const npr_lowering *l) {
    const char *veto = npr_share_operands(l);
    bool has_choice = !veto || l->state->limit != NPR_SHARE_FREELY;
    l->state->may_copy = has_choice && npr_ask(l->call, l->facts, "or_copy").integer;
    if (!veto)
        return;
    l->plan->veto = npr_keep_text(l->call, npr_format(l->call, "it is a kernel: %s", veto));
    l->plan->action = NPR_ACTION_KERNEL;
    npr_trace_veto(l->call, "op_action", l->plan->rule, l->plan->veto);
    npr_override(l->call, l->facts, "action", npr_text_value(npr_action_name(NPR_ACTION_KERNEL)));
}

static void lower_op(const npr_op_subject *subject, npr_record *facts, void *unused) {
    (void)unused;
    const npr_context *context = subject->context;
    npr_call *call = context->call;
    npr_attempt *attempt = context->attempt;
    npr_lowering l = {.call = call,
                      .graph = context->graph,
                      .attempt = attempt,
                      .index = subject->index,
                      .op = subject->op,
                      .step = attempt->choices.schedule->step_of[subject->index],
                      .facts = facts,
                      .state = &attempt->ops[subject->index],
                      .plan = &attempt->plans[subject->index]};
    npr_ask(call, facts, "@checks");
    l.plan->rule = npr_ask_rule(call, facts, "#op_action");
    const char *action = npr_ask(call, facts, "action").text;
    while (strcmp(npr_action_name(l.plan->action), action) != 0)
        l.plan->action++;
    if (l.plan->action != NPR_ACTION_KERNEL)
        share_or_veto(&l);
    l.state->has_effects = npr_ask(call, facts, "effects").integer;
    npr_find_moves(context, l.index, facts);
    if (l.plan->action == NPR_ACTION_KERNEL) {
        npr_place_outputs(&l);
        ask_workspaces(&l);
        if (!l.graph->is_body && npr_has_rules(context->goal, "op_arguments"))
            ask_arguments(&l);
    }
    l.state->lowered = true;
}

static void begin_tensor(npr_attempt *attempt, size_t tensor) {
    const npr_schedule *schedule = attempt->choices.schedule;
    const npr_tensor_info *info = &attempt->context.graph->infos[tensor];
    int64_t last_read = info->graph_output ? (int64_t)schedule->step_count : -1;
    for (size_t i = 0; i < info->readers.count; i++)
        last_read = npr_max(last_read, schedule->step_of[info->readers.items[i]]);
    attempt->tensors[tensor] =
        (npr_tensor_state){.last_read = last_read, .root = tensor, .constant = info->constant, .listed_by = NPR_ABSENT};
    bool is_placed_constant = info->constant && info->bytes > 0 && attempt->context.goal->tensors[tensor].spaces;
    if (info->graph_input || is_placed_constant)
        npr_give_own_storage(attempt, tensor, -1);
}

static void lower_within(npr_attempt *attempt, const npr_sharing_limit *limits) {
    npr_call *call = attempt->context.call;
    const npr_dag *graph = attempt->context.graph;
    attempt->ops = NPR_NEW_RAW(call, npr_op_state, graph->op_count);
    attempt->plans = NPR_NEW_RAW(call, npr_op_plan, graph->op_count);
    attempt->tensors = NPR_NEW_RAW(call, npr_tensor_state, graph->tensor_count);
    attempt->storages = NPR_NEW_RAW(call, npr_storage, graph->tensor_count);
    attempt->storage_count = 0;
    for (size_t op = 0; op < graph->op_count; op++) {
        attempt->ops[op] = (npr_op_state){.limit = limits[op]};
        attempt->plans[op] = (npr_op_plan){.stripes = npr_stripes_of(attempt->choices.schedule, op),
                                           .group = (size_t)attempt->choices.schedule->step_of[op],
                                           .body_allocation = NPR_ABSENT};
    }
    for (size_t t = 0; t < graph->tensor_count; t++)
        begin_tensor(attempt, t);
    for (size_t i = 0; i < graph->op_count; i++) {
        size_t op = attempt->choices.schedule->order[i];
        note_sharing(attempt, op, attempt->choices.schedule->step_of[op]);
        npr_visit_op(&attempt->context, op, lower_op, NULL);
    }
}

npr_late_states npr_lower(npr_attempt *attempt) {
    size_t op_count = attempt->context.graph->op_count;
    npr_sharing_limit *limits = NPR_NEW(attempt->context.call, npr_sharing_limit, op_count);
    for (size_t op = 0; attempt->choices.copies && op < op_count; op++)
        limits[op] = attempt->choices.copies[op] ? NPR_COPY_TO_SAVE : NPR_SHARE_FREELY;
    npr_late_states late;
    do {
        lower_within(attempt, limits);
        late = npr_join_shares(attempt);
    } while (late.count > 0 && npr_limit_sharing(attempt, late, limits));
    if (late.count == 0)
        npr_link_continuous(attempt);
    return late;
}
