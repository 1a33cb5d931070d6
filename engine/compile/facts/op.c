/* An op as the rules see it. */
#include "compile/compilation.h"

#include "tiling/moves.h"
#include "tiling/tiler.h"

#include <string.h>

typedef struct {
    npr_compilation *c;
    size_t index;
    const char *name, *type, *domain;
    size_t workspaces, bodies;
    bool continuous, fixed_addr;
} op_facts;

void *npr_keep(const npr_compilation *c, const void *bytes, size_t size) {
    npr_arena *own = c->call->arena;
    c->call->arena = c->lasting;
    void *kept = npr_copy(c->call, bytes, size);
    c->call->arena = own;
    return kept;
}

const char *npr_keep_text(const npr_compilation *c, const char *text) {
    return npr_keep(c, text, strlen(text) + 1);
}

static npr_value inputs_of(const npr_question *q) {
    const op_facts *op = q->subject;
    return npr_operand_facts(op->c, op->index, false, q->record);
}

static npr_value outputs_of(const npr_question *q) {
    const op_facts *op = q->subject;
    return npr_operand_facts(op->c, op->index, true, q->record);
}

static npr_value given_axis_of(const npr_question *q) {
    const op_facts *op = q->subject;
    npr_optional axis = op->c->request->ops[op->index].concat_axis;
    return npr_integers_value(q->call, &axis.value, axis.given);
}

/* ---- Attributes ---- */

static const npr_attribute *attribute_named(const npr_question *q) {
    const op_facts *op = q->subject;
    const npr_op_extras *extras = npr_extras_of(op->c, op->index);
    npr_charge(q->call, extras->attribute_count);
    for (size_t i = 0; i < extras->attribute_count; i++)
        if (strcmp(extras->attributes[i].name, q->arguments[0].text) == 0)
            return &extras->attributes[i];
    return NULL;
}

static npr_attribute_type type_of(npr_value sample) {
    return sample.type == NPR_VALUE_LIST   ? NPR_ATTRIBUTE_INTEGERS
           : sample.type == NPR_VALUE_TEXT ? NPR_ATTRIBUTE_WORD
                                           : NPR_ATTRIBUTE_INTEGER;
}

static npr_value has(const npr_question *q) {
    const npr_attribute *found = attribute_named(q);
    return npr_boolean_value(found && (q->argument_count == 1 || found->type == type_of(q->arguments[1])));
}

static npr_value attr(const npr_question *q) {
    static const char *const types[] = {"none of the types that rules read", "an integer", "a word",
                                        "a list of integers"};
    const npr_attribute *found = attribute_named(q);
    npr_attribute_type wanted = type_of(q->arguments[1]);
    if (!found)
        return q->arguments[1];
    if (found->type != wanted)
        npr_fail(q->call, NPR_REFUSED, "the attribute \"%.200s\" is read as %s, but is %s", found->name, types[wanted],
                 types[found->type]);
    npr_charge(q->call, found->integer_count);
    return wanted == NPR_ATTRIBUTE_INTEGERS ? npr_integers_value(q->call, found->integers, found->integer_count)
           : wanted == NPR_ATTRIBUTE_WORD   ? npr_text_value(found->word)
                                            : npr_integer_value(found->integer);
}

static npr_value attr_text(const npr_question *q) {
    const npr_attribute *found = attribute_named(q);
    bool has_text = found && found->word && (found->type == NPR_ATTRIBUTE_WORD || found->type == NPR_ATTRIBUTE_OTHER);
    return npr_text_value(has_text ? found->word : "");
}

static npr_value attribute_names(const npr_question *q) {
    const op_facts *op = q->subject;
    const npr_op_extras *extras = npr_extras_of(op->c, op->index);
    npr_list *names = npr_new_list(q->call, extras->attribute_count);
    for (size_t i = 0; i < names->count; i++)
        names->items[i] = npr_text_value(extras->attributes[i].name);
    return npr_list_value(names);
}

/* ---- Moves ---- */

/* NULL unless all are dense and of known shapes. */
static const npr_extent_of_operand *movable_extents(const npr_compilation *c, const npr_op *op) {
    npr_extent_of_operand *extents = NPR_NEW(c->call, npr_extent_of_operand, npr_operand_count(op));
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        size_t tensor = npr_operand_at(op, i);
        if (tensor == NPR_ABSENT)
            continue;
        const npr_tensor_info *info = &c->infos[tensor];
        if (info->bounded || info->stored != info->bytes || strcmp(info->layout, "dense") != 0)
            return NULL;
        extents[i] = (npr_extent_of_operand){info->elements, info->dtype->bits};
    }
    return extents;
}

static void keep_moves(const npr_compilation *c, npr_moves moves, npr_op_detail *detail) {
    for (npr_move *m = moves.items; m && m < moves.items + moves.count; m++) {
        m->extents = npr_keep(c, m->extents, m->rank * sizeof(int64_t));
        m->source_strides = npr_keep(c, m->source_strides, m->rank * sizeof(int64_t));
        m->strides = npr_keep(c, m->strides, m->rank * sizeof(int64_t));
    }
    detail->moves = npr_keep(c, moves.items, moves.count * sizeof *moves.items);
    detail->move_count = moves.count;
}

static void trace_unmovable(npr_call *call, void *facts) {
    if (npr_ask(call, facts, "chosen_family").text[0])
        npr_trace_veto(call, "op_family", npr_ask_rule(call, facts, "#op_family"),
                       "it has no moves: an operand is not dense, or its shape is only a bound");
}

void npr_find_moves(npr_compilation *c, size_t index, npr_record *facts) {
    npr_call *call = c->call;
    const npr_op *op = &c->request->ops[index];
    if (!c->ops)
        npr_fail(call, NPR_BAD_RULES, "an op's family and moves are known only after all layouts are");
    const npr_extent_of_operand *extents = c->ops[index].knows_family ? NULL : movable_extents(c, op);
    if (extents && npr_ask(call, facts, "chosen_family").text[0]) {
        npr_rule family = npr_ask_rule(call, facts, "#op_family");
        npr_move_operands operands = {extents, extents + op->inputs.count, op->inputs.count, op->outputs.count};
        bool empty = true;
        for (size_t i = 0; i < op->outputs.count; i++)
            empty &= operands.outputs[i].elements == 0;
        if (!empty)
            keep_moves(c, npr_read_moves(call, npr_ask(call, facts, "@moves").list, operands, family),
                       &c->details[index]);
        c->details[index].family = family;
    } else if (!extents && !c->ops[index].knows_family && call->listener.trace) {
        c->ops[index].knows_family = true;
        if (npr_try(call, trace_unmovable, facts) == NPR_NO_MEMORY) /* any other fault would make listening matter */
            npr_fail_no_memory(call);
        call->status = NPR_OK;
        call->message[0] = '\0';
    }
    c->ops[index].knows_family = true;
}

static const npr_op_detail *moving(const npr_question *q) {
    const op_facts *op = q->subject;
    npr_find_moves(op->c, op->index, q->record);
    return &op->c->details[op->index];
}

static npr_value family_of(const npr_question *q) {
    const char *name = moving(q)->family.name;
    return npr_text_value(name ? name : "");
}

static npr_value moves_of(const npr_question *q) {
    const npr_op_detail *detail = moving(q);
    return npr_move_facts(q->call, detail->moves, detail->move_count, q->record);
}

static npr_value concat_request(const npr_question *q) {
    const op_facts *op = q->subject;
    return npr_concat_request_of(op->c, op->index, q->arguments);
}

/* ---- What is known after planning ---- */

static const op_facts *planned(const npr_question *q) {
    const op_facts *op = q->subject;
    if (!op->c->result.tensor_details)
        npr_fail(q->call, NPR_BAD_RULES, "this is known only to code and files, after planning");
    return op;
}

static npr_value scratch_of(const npr_question *q) {
    const op_facts *op = planned(q);
    const npr_op_detail *detail = &op->c->details[op->index];
    npr_list *list = npr_new_list(q->call, detail->workspace_count);
    for (size_t k = 0; k < list->count; k++)
        list->items[k] = npr_record_value(npr_workspace_facts(op->c, op->index, k, detail->workspace_sizes[k]));
    return npr_list_value(list);
}

static npr_value function_of(const npr_question *q) {
    const op_facts *op = planned(q);
    return npr_integer_value(op->c->ops[op->index].function);
}

/* One list with an item for each of the op's arguments. */
static npr_value arguments_as(const npr_question *q, npr_value (*item_of)(const npr_arg *)) {
    const op_facts *op = planned(q);
    const npr_args_result *args = op->c->plans[op->index].args;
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

NPR_SOURCE(op, NPR_MEMBER(op_facts, index), NPR_MEMBER(op_facts, name), NPR_MEMBER(op_facts, type),
           NPR_MEMBER(op_facts, domain), NPR_GETTER(inputs, inputs_of), NPR_GETTER(outputs, outputs_of),
           NPR_MEMBER(op_facts, workspaces), NPR_MEMBER(op_facts, bodies), NPR_MEMBER(op_facts, continuous),
           NPR_MEMBER(op_facts, fixed_addr), NPR_GETTER(given_axis, given_axis_of), NPR_GETTER(has, has),
           NPR_GETTER(attr, attr), NPR_GETTER(attr_text, attr_text), NPR_GETTER(attribute_names, attribute_names),
           NPR_GETTER(family, family_of), NPR_GETTER(moves, moves_of), NPR_GETTER(tiled, npr_tile_box),
           NPR_GETTER(concat_request, concat_request), NPR_GETTER(placed_workspaces, scratch_of),
           NPR_GETTER(function, function_of), NPR_GETTER(argument_kinds, argument_kinds),
           NPR_GETTER(argument_indices, argument_indices), NPR_GETTER(argument_sizes, argument_sizes));

npr_record *npr_op_facts(npr_compilation *c, size_t index) {
    static const char *const actions[] = {"kernel", "view", "in_place"};
    const npr_op *op = &c->request->ops[index];
    const npr_op_extras *extras = npr_extras_of(c, index);
    npr_record *record = c->ops ? c->ops[index].facts : NULL;
    if (!record) {
        op_facts facts = {c,
                          index,
                          op->name,
                          op->type,
                          extras->domain ? extras->domain : "",
                          op->workspace_count,
                          extras->body_count,
                          op->continuous_inputs || op->continuous_outputs,
                          op->fixed_addr};
        record = npr_new_record(c->call, &npr_op_source, npr_copy(c->call, &facts, sizeof facts), NULL);
        npr_label_record(record, op->name, NULL);
    }
    if (c->ops && c->ops[index].lowered)
        npr_override(record, "action", npr_text_value(actions[c->plans[index].action]));
    if (c->ops && c->details[index].code) /* which spares a file from having it written again */
        npr_override(record, "code", npr_text_value(c->details[index].code));
    if (c->ops && c->details[index].entry)
        npr_override(record, "entry", npr_text_value(c->details[index].entry));
    return record;
}

void npr_visit_op(npr_compilation *c, size_t op,
                  void (*visit)(npr_compilation *c, size_t op, npr_record *facts, void *data), void *data) {
    npr_call *call = c->call;
    npr_arena empty = *c->scratch;
    call->arena = call->listener.trace ? c->lasting : c->scratch;
    call->op = c->request->ops[op].name;
    npr_record *facts = npr_op_facts(c, op);
    c->ops[op].facts = call->listener.trace ? facts : NULL;
    visit(c, op, facts, data);
    call->op = NULL;
    call->arena = c->lasting;
    npr_arena_rewind(c->scratch, empty);
}
