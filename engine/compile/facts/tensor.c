/* A tensor or a workspace as the rules see it: as an op's operand, and as something to place. */
#include "compile/compilation.h"

typedef struct {
    npr_compilation *c;
    size_t tensor;    /* NPR_ABSENT for an absent operand, and for a workspace */
    size_t op, index; /* of an operand or a workspace: its op, and its position there */
    const char *name, *dtype, *ctype;
    const int64_t *shape;
    size_t rank;
    int64_t bytes, elements, element_bits, element_bytes;
    bool ragged, bounded, graph_io, workspace;
    npr_sharing sharing;
} occupant;

static occupant occupant_of(npr_compilation *c, size_t tensor) {
    if (tensor == NPR_ABSENT)
        return (occupant){c, tensor, .name = "", .dtype = "", .ctype = ""};
    const npr_tensor *given = &c->request->tensors[tensor];
    const npr_tensor_info *info = &c->infos[tensor];
    int64_t bits = info->dtype->bits;
    return (occupant){c,
                      tensor,
                      .op = info->producer,
                      .index = tensor,
                      given->name,
                      info->dtype->name,
                      info->dtype->ctype ? info->dtype->ctype : "",
                      given->shape,
                      given->rank,
                      info->bytes,
                      info->elements,
                      bits,
                      bits % 8 ? 0 : bits / 8,
                      info->ragged,
                      info->bounded,
                      info->graph_input || info->graph_output,
                      .sharing = {info->constant, info->graph_input, .graph_output = info->graph_output}};
}

static npr_value shape_of(const npr_question *q) {
    const occupant *o = q->subject;
    return npr_integers_value(q->call, o->workspace ? &o->bytes : o->shape, o->rank);
}

/* Those of an empty tensor are 0, since its extents need not have a product. */
static npr_value strides_of(const npr_question *q) {
    const occupant *o = q->subject;
    npr_list *strides = npr_new_list(q->call, o->rank);
    for (int64_t axis = (int64_t)o->rank - 1, stride = o->elements > 0; axis >= 0; stride *= o->shape[axis--])
        strides->items[axis] = npr_integer_value(stride);
    return npr_list_value(strides);
}

static npr_value layout_of(const npr_question *q) {
    const occupant *o = q->subject;
    const char *layout = o->tensor == NPR_ABSENT ? "" : o->c->infos[o->tensor].layout;
    if (!layout)
        npr_fail(q->call, NPR_BAD_RULES, "the layout of \"%.200s\" is not decided yet; only earlier tensors' are",
                 o->name);
    return npr_text_value(layout);
}

static size_t space_of(const npr_question *q) {
    const occupant *o = q->subject;
    if (!o->c->result.tensor_details)
        npr_fail(q->call, NPR_BAD_RULES, "spaces and offsets are known only to code and files, after planning");
    if (o->workspace)
        return o->c->details[o->op].workspace_spaces[o->index];
    return o->tensor == NPR_ABSENT ? NPR_ABSENT : o->c->result.tensor_details[o->tensor].space;
}

static npr_value space_name_of(const npr_question *q) {
    size_t space = space_of(q);
    return npr_text_value(space == NPR_ABSENT ? "" : ((const occupant *)q->subject)->c->spaces[space].name);
}

static npr_value space_index_of(const npr_question *q) {
    return npr_integer_value((int64_t)space_of(q));
}

static npr_value offset_of(const npr_question *q) {
    const occupant *o = q->subject;
    if (space_of(q) == NPR_ABSENT)
        return npr_integer_value(0);
    return npr_integer_value(o->workspace ? o->c->plans[o->op].workspaces[o->index]
                                          : o->c->result.tensors[o->tensor].offset);
}

#define SHARING(fact) NPR_MEMBER_AS(fact, occupant, sharing.fact)
#define COMMON_FACTS                                                                                                   \
    NPR_MEMBER(occupant, name), NPR_MEMBER(occupant, index), NPR_MEMBER(occupant, bytes),                              \
        NPR_MEMBER_AS(size, occupant, bytes), NPR_MEMBER(occupant, dtype), NPR_GETTER(shape, shape_of),                \
        NPR_MEMBER(occupant, rank), NPR_MEMBER(occupant, elements), NPR_MEMBER(occupant, element_bytes),               \
        NPR_MEMBER(occupant, bounded), SHARING(constant), SHARING(graph_input), SHARING(graph_output),                 \
        NPR_GETTER(space, space_name_of), NPR_GETTER(space_index, space_index_of), NPR_GETTER(offset, offset_of)

static npr_value placement_of(const npr_question *q) {
    const occupant *o = q->subject;
    if (o->tensor == NPR_ABSENT)
        npr_fail(q->call, NPR_BAD_RULES, "an absent operand has no tensor");
    return npr_record_value(npr_tensor_facts(o->c, o->tensor));
}

NPR_SOURCE(operand, COMMON_FACTS, NPR_MEMBER(occupant, ctype), NPR_MEMBER(occupant, element_bits),
           NPR_MEMBER(occupant, ragged), NPR_GETTER(strides, strides_of), NPR_GETTER(layout, layout_of),
           NPR_GETTER(tensor, placement_of), SHARING(nested), SHARING(grouped), SHARING(atomic), SHARING(repeated),
           SHARING(read_later), SHARING(first));

npr_value npr_operand_facts(npr_compilation *c, size_t op, bool outputs, npr_record *whole) {
    const npr_op *given = &c->request->ops[op];
    npr_indices operands = outputs ? given->outputs : given->inputs;
    const npr_sharing *sharing = c->ops ? c->ops[op].sharing : NULL;
    npr_list *list = npr_new_list(c->call, operands.count);
    occupant *subjects = NPR_NEW_RAW(c->call, occupant, operands.count);
    npr_charge(c->call, operands.count);
    for (size_t i = 0; i < operands.count; i++) {
        subjects[i] = occupant_of(c, operands.items[i]);
        subjects[i].index = i;
        if (sharing)
            subjects[i].sharing = sharing[outputs ? given->inputs.count + i : i];
        list->items[i] = npr_record_value(npr_new_record(c->call, &npr_operand_source, &subjects[i], whole));
    }
    return npr_list_value(list);
}

static npr_value ops_as(const npr_question *q, npr_indices ops, bool records) {
    npr_compilation *c = ((const occupant *)q->subject)->c;
    npr_list *list = npr_new_list(q->call, ops.count);
    npr_charge(q->call, ops.count);
    for (size_t i = 0; i < ops.count; i++)
        list->items[i] = records ? npr_record_value(npr_op_facts(c, ops.items[i]))
                                 : npr_text_value(c->request->ops[ops.items[i]].type);
    return npr_list_value(list);
}

static npr_indices readers(const occupant *o) {
    return o->workspace ? (npr_indices){0} : o->c->infos[o->tensor].consumers;
}

static npr_value consumers_of(const npr_question *q) {
    return ops_as(q, readers(q->subject), false);
}

static npr_value reader_count_of(const npr_question *q) {
    return npr_integer_value((int64_t)readers(q->subject).count);
}

static npr_value readers_of(const npr_question *q) {
    return ops_as(q, readers(q->subject), true);
}

static npr_value writers_of(const npr_question *q) {
    const occupant *o = q->subject;
    return ops_as(q, (npr_indices){&o->op, o->op != NPR_ABSENT}, true);
}

static npr_value producer_of(const npr_question *q) {
    const occupant *o = q->subject;
    return npr_text_value(o->op == NPR_ABSENT ? "" : o->c->request->ops[o->op].type);
}

NPR_SOURCE(placement, COMMON_FACTS, NPR_MEMBER(occupant, graph_io), NPR_MEMBER(occupant, workspace),
           NPR_GETTER(producer, producer_of), NPR_GETTER(consumers, consumers_of), NPR_GETTER(writers, writers_of),
           NPR_GETTER(readers, readers_of), NPR_GETTER(reader_count, reader_count_of));

static npr_record *placement_facts(npr_compilation *c, occupant subject) {
    npr_record *record =
        npr_new_record(c->call, &npr_placement_source, npr_copy(c->call, &subject, sizeof subject), NULL);
    npr_label_record(record, subject.op == NPR_ABSENT ? NULL : c->request->ops[subject.op].name, subject.name);
    return record;
}

npr_record *npr_tensor_facts(npr_compilation *c, size_t tensor) {
    const npr_tensor_info *info = &c->infos[tensor];
    npr_record *record = placement_facts(c, occupant_of(c, tensor));
    if (info->layout) {
        npr_override(record, "layout", npr_text_value(info->layout));
        npr_override(record, "stored", npr_integer_value(info->stored));
        npr_override(record, "alignment", npr_integer_value(info->alignment));
    }
    return record;
}

npr_record *npr_workspace_facts(npr_compilation *c, size_t op, size_t number, int64_t bytes) {
    return placement_facts(c, (occupant){c, NPR_ABSENT, op, number, npr_format(c->call, "workspace %zu", number), "",
                                         "", .rank = 1, bytes, bytes, 8, 1, .workspace = true});
}
