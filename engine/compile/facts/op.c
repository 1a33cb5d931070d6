/* An op as the rules see it. */
#include "compile/facts/facts.h"

#include "tiling/moves.h"
#include "tiling/rule_search.h"
#include "tiling/tiler.h"

typedef struct {
    npr_op_subject subject; /* first, so that getters can take it for one */
    const char *name, *type, *domain;
    size_t workspaces, bodies;
    bool continuous, fixed_addr, rewritten, striping;
} op_facts;

static npr_value inputs_of(const npr_question *q) {
    return npr_operand_facts(q->subject, NPR_INPUTS, q->record);
}

static npr_value outputs_of(const npr_question *q) {
    return npr_operand_facts(q->subject, NPR_OUTPUTS, q->record);
}

static const npr_op_plan *plan_with_moves(const npr_question *q) {
    const npr_op_subject *op = q->subject;
    npr_find_moves(op->context, op->index, q->record);
    return &op->context->attempt->plans[op->index];
}

static npr_value family_of(const npr_question *q) {
    const char *name = plan_with_moves(q)->family.name;
    return npr_text_value(name ? name : "");
}

static npr_value moves_of(const npr_question *q) {
    const npr_op_plan *plan = plan_with_moves(q);
    return npr_move_facts(q->call, plan->moves, plan->move_count, q->record);
}

typedef struct {
    npr_op_plan *plan;
    const npr_search_result *result;
} found_search;

/* Rules may read a search at several steps, each with a record of its own. The plan has the latest result. */
static void note_search(npr_call *call, void *data) {
    const npr_search_result *found = ((const found_search *)data)->result;
    npr_op_plan *plan = ((const found_search *)data)->plan;
    npr_search_result *all = NPR_NEW_RAW(call, npr_search_result, plan->search_count + 1);
    size_t count = 0;
    for (size_t i = 0; i < plan->search_count; i++)
        if (plan->searches[i].rule.name != found->rule.name)
            all[count++] = plan->searches[i];
    all[count++] = *found;
    plan->searches = all;
    plan->search_count = count;
}

static npr_value search(const npr_question *q) {
    const npr_op_subject *op = q->subject;
    npr_attempt *attempt = op->context->attempt;
    const npr_search_result *result =
        npr_run_search(q->call, q->arguments[0].record, attempt ? attempt->arena : q->call->arena);
    if (result && attempt)
        npr_run_in(q->call, attempt->arena, note_search, &(found_search){&attempt->plans[op->index], result});
    return npr_boolean_value(result != NULL);
}

/* ---- What is known after planning ---- */

static const npr_op_plan *final_plan(const npr_question *q) {
    const npr_op_subject *op = q->subject;
    return &npr_require_plan(op->context)->ops[op->index];
}

static npr_value placed_workspaces(const npr_question *q) {
    const npr_op_subject *op = q->subject;
    const npr_op_plan *plan = final_plan(q);
    npr_list *list = npr_new_list(q->call, plan->workspace_count);
    for (size_t k = 0; k < list->count; k++)
        list->items[k] = npr_record_value(npr_workspace_facts(op->context, op->index, k, plan->workspaces[k].size));
    return npr_list_value(list);
}

static npr_value function_of(const npr_question *q) {
    const npr_op_subject *op = q->subject;
    return npr_integer_value(npr_require_plan(op->context)->function_of[op->index]);
}

static npr_value planned_of(const npr_question *q) {
    return npr_boolean_value(((const npr_op_subject *)q->subject)->context->plan != NULL);
}

static npr_value striped_of(const npr_question *q) {
    const npr_op_subject *op = q->subject;
    return npr_boolean_value(op->context->plan && final_plan(q)->stripes);
}

static npr_value waits_of(const npr_question *q) {
    npr_indices waits = final_plan(q)->waits;
    npr_list *list = npr_new_list(q->call, waits.count);
    for (size_t i = 0; i < waits.count; i++)
        list->items[i] = npr_integer_value((int64_t)waits.items[i]);
    return npr_list_value(list);
}

static npr_value waited_for_of(const npr_question *q) {
    const npr_op_subject *op = q->subject;
    const bool *waited_for = npr_require_plan(op->context)->waited_for;
    return npr_boolean_value(waited_for && waited_for[op->index]);
}

/* One list with an item for each of the op's arguments. */
static npr_value arguments_as(const npr_question *q, npr_value (*item_of)(const npr_arg *)) {
    const npr_args_result *args = final_plan(q)->args;
    npr_list *list = npr_new_list(q->call, args ? args->arg_count : 0);
    for (size_t k = 0; args && k < list->count; k++)
        list->items[k] = item_of(&args->args[k]);
    return npr_list_value(list);
}

static npr_value kind_of(const npr_arg *arg) {
    return npr_text_value(arg->kind);
}

static npr_value index_of(const npr_arg *arg) {
    return npr_integer_value(arg->index);
}

static npr_value size_of(const npr_arg *arg) {
    return npr_integer_value(arg->size);
}

static npr_value argument_kinds(const npr_question *q) {
    return arguments_as(q, kind_of);
}

static npr_value argument_indices(const npr_question *q) {
    return arguments_as(q, index_of);
}

static npr_value argument_sizes(const npr_question *q) {
    return arguments_as(q, size_of);
}

// clang-format off
NPR_SOURCE(op,
           NPR_MEMBER_AS(index, op_facts, subject.index),
           NPR_MEMBER(op_facts, name),
           NPR_MEMBER(op_facts, type),
           NPR_MEMBER(op_facts, domain),
           NPR_MEMBER(op_facts, workspaces),
           NPR_MEMBER(op_facts, bodies),
           NPR_MEMBER(op_facts, continuous),
           NPR_MEMBER(op_facts, fixed_addr),
           NPR_MEMBER(op_facts, rewritten),
           NPR_MEMBER(op_facts, striping),
           NPR_GETTER(inputs, inputs_of),
           NPR_GETTER(outputs, outputs_of),
           NPR_GETTER(has, npr_has_attribute),
           NPR_GETTER(attr, npr_attribute_value),
           NPR_GETTER(attr_text, npr_attribute_text),
           NPR_GETTER(attribute_names, npr_attribute_names),
           NPR_GETTER(family, family_of),
           NPR_GETTER(moves, moves_of),
           {.name = "@search", .get = search},
           NPR_GETTER(tiled, npr_tile_box),
           NPR_GETTER(concat_request, npr_concat_request_of),
           NPR_GETTER(placed_workspaces, placed_workspaces),
           NPR_GETTER(argument_kinds, argument_kinds),
           NPR_GETTER(argument_indices, argument_indices),
           NPR_GETTER(argument_sizes, argument_sizes),
           NPR_GETTER(planned, planned_of),
           NPR_GETTER(striped, striped_of),
           NPR_GETTER(waits, waits_of),
           NPR_GETTER(waited_for, waited_for_of),
           NPR_GETTER(function, function_of),
           NPR_GETTER(define, npr_define));
// clang-format on

static npr_record *new_record(const npr_context *context, size_t index) {
    const npr_op *op = &context->graph->ops[index];
    op_facts facts = {.subject = {context, index, op},
                      .name = op->name,
                      .type = op->type,
                      .domain = op->domain ? op->domain : "",
                      .workspaces = op->workspace_count,
                      .bodies = op->body_count,
                      .continuous = op->continuous_inputs || op->continuous_outputs,
                      .fixed_addr = op->fixed_addr,
                      .rewritten = op->from_count > 0 || op->rewrite_count > 0,
                      .striping = npr_may_stripe(context->graph->request)};
    npr_record *record =
        npr_new_record(context->call, &npr_op_source, npr_copy(context->call, &facts, sizeof facts), NULL);
    npr_label_record(record, op->name, NULL);
    return record;
}

npr_record *npr_fresh_op_facts(const npr_context *context, size_t index) {
    npr_record *record = new_record(context, index);
    if (context->attempt && context->attempt->ops[index].lowered)
        npr_override(context->call, record, "action",
                     npr_text_value(npr_action_name(context->attempt->plans[index].action)));
    return record;
}

npr_record *npr_op_facts(const npr_context *context, size_t index) {
    npr_record *record = context->attempt ? context->attempt->ops[index].facts : NULL;
    if (record)
        ((npr_op_subject *)npr_subject_of(record))->context = context; /* which knows more than its first did */
    else
        record = npr_fresh_op_facts(context, index);
    const npr_op_plan *plan = context->plan ? &context->plan->ops[index] : NULL;
    if (plan) { /* a record that was made before planning has said no */
        npr_override(context->call, record, "planned", npr_boolean_value(true));
        npr_override(context->call, record, "striped", npr_boolean_value(plan->stripes != NULL));
    }
    if (plan && plan->code) /* which spares a file from having it written again */
        npr_override(context->call, record, "code", npr_text_value(plan->code));
    if (plan && plan->entry)
        npr_override(context->call, record, "entry", npr_text_value(plan->entry));
    return record;
}

typedef struct {
    const npr_context *context;
    size_t op;
    npr_op_visitor *visit;
    void *data;
} visiting;

static void run_visitor(npr_call *call, void *data) {
    const visiting *v = data;
    npr_record *facts = npr_op_facts(v->context, v->op);
    if (!call->listener.trace)
        npr_expect_many_facts(call, facts);
    else if (v->context->attempt)
        v->context->attempt->ops[v->op].facts = facts;
    v->visit(npr_subject_of(facts), facts, v->data);
}

void npr_visit_op(const npr_context *context, size_t op, npr_op_visitor *visit, void *data) {
    npr_call *call = context->call;
    visiting v = {context, op, visit, data};
    call->op = context->graph->ops[op].name;
    if (call->listener.trace)
        run_visitor(call, &v);
    else
        npr_run_briefly(call, run_visitor, &v);
    call->op = NULL;
}
