/* A tensor or a workspace as the rules see it: as an op's operand, and as something to place. */
#include "compile/facts/facts.h"

typedef struct {
    const npr_context *context; /* of an operand, NULL: it is its op's */
    const npr_op_subject *user; /* of an operand */
    size_t tensor;              /* NPR_ABSENT for an absent operand, and for a workspace */
    size_t writer;              /* the op that writes it, or whose workspace it is; or NPR_ABSENT */
    size_t index;
    const char *name, *dtype, *ctype;
    const int64_t *shape;
    size_t rank;
    int64_t bytes, elements, element_bits, element_bytes, quantized_axis;
    bool ragged, bounded, graph_io, workspace, has_data;
    npr_sharing sharing;
} subject;

static const npr_context *context_of(const npr_question *q) {
    const subject *s = q->subject;
    return s->user ? s->user->context : s->context;
}

static subject subject_of(const npr_dag *graph, size_t id) {
    if (id == NPR_ABSENT)
        return (subject){.tensor = id, .writer = NPR_ABSENT, .name = "", .dtype = "", .ctype = ""};
    const npr_tensor *tensor = &graph->tensors[id];
    const npr_tensor_info *info = &graph->infos[id];
    int64_t bits = info->dtype->bits;
    return (subject){
        .tensor = id,
        .writer = info->writer,
        .index = id,
        .name = tensor->name,
        .dtype = info->dtype->name,
        .ctype = info->dtype->ctype ? info->dtype->ctype : "",
        .shape = tensor->shape,
        .rank = tensor->rank,
        .bytes = info->bytes,
        .elements = info->elements,
        .element_bits = bits,
        .element_bytes = bits % 8 ? 0 : bits / 8,
        .quantized_axis = tensor->quantized_axis,
        .ragged = info->ragged,
        .bounded = tensor->bounded,
        .graph_io = info->graph_input || info->graph_output,
        .has_data = info->constant && tensor->data.data,
        .sharing = {.constant = info->constant, .graph_input = info->graph_input, .graph_output = info->graph_output}};
}

/* ---- What it holds ---- */

static npr_value shape_of(const npr_question *q) {
    const subject *s = q->subject;
    return npr_integers_value(q->call, s->workspace ? &s->bytes : s->shape, s->rank);
}

/* Those of an empty tensor are 0, since its extents need not have a product. */
static npr_value strides_of(const npr_question *q) {
    const subject *s = q->subject;
    npr_list *strides = npr_new_list(q->call, s->rank);
    int64_t stride = s->elements > 0;
    for (size_t axis = s->rank; axis-- > 0;) {
        strides->items[axis] = npr_integer_value(stride);
        stride *= s->shape[axis];
    }
    return npr_list_value(strides);
}

static const npr_tensor *tensor_of(const npr_question *q) {
    static const npr_tensor none = {0};
    size_t id = ((const subject *)q->subject)->tensor;
    return id == NPR_ABSENT ? &none : &context_of(q)->graph->tensors[id];
}

static npr_value scales_of(const npr_question *q) {
    npr_charge(q->call, tensor_of(q)->scale_count);
    return npr_reals_value(q->call, tensor_of(q)->scales, tensor_of(q)->scale_count);
}

static npr_value zero_points_of(const npr_question *q) {
    npr_charge(q->call, tensor_of(q)->scale_count);
    return npr_integers_value(q->call, tensor_of(q)->zero_points, tensor_of(q)->scale_count);
}

static npr_value data_of(const npr_question *q) {
    const subject *s = q->subject;
    if (!s->has_data)
        npr_fail(q->call, NPR_REFUSED, "the graph does not give the elements of \"%.200s\"; `has_data` tells", s->name);
    return npr_tensor_array(q->call, s->dtype, s->shape, s->rank, tensor_of(q)->data);
}

/* ---- Where it lies ---- */

static npr_value layout_of(const npr_question *q) {
    const subject *s = q->subject;
    if (s->tensor == NPR_ABSENT)
        return npr_text_value("");
    const npr_goal *goal = context_of(q)->goal;
    if (!goal || !goal->tensors[s->tensor].layout)
        npr_fail(q->call, NPR_BAD_RULES, "the layout of \"%.200s\" is not decided yet; only earlier tensors' are",
                 s->name);
    return npr_text_value(goal->tensors[s->tensor].layout);
}

/* Its space is NPR_ABSENT if it has no address. */
static npr_workspace address_of(const npr_question *q) {
    const subject *s = q->subject;
    const npr_graph_plan *plan = context_of(q)->plan;
    if (!plan)
        npr_fail(q->call, NPR_BAD_RULES, "spaces and offsets are known only to code and files, after planning");
    if (s->workspace)
        return plan->ops[s->writer].workspaces[s->index];
    if (s->tensor == NPR_ABSENT || plan->result.tensors[s->tensor].space == NPR_ABSENT)
        return (npr_workspace){.space = NPR_ABSENT};
    const npr_placement *placement = &plan->result.tensors[s->tensor];
    return (npr_workspace){.space = placement->space, .offset = placement->offset};
}

static npr_value space_of(const npr_question *q) {
    size_t space = address_of(q).space;
    return npr_text_value(space == NPR_ABSENT ? "" : context_of(q)->goal->spaces[space].name);
}

static npr_value space_index_of(const npr_question *q) {
    return npr_integer_value((int64_t)address_of(q).space);
}

static npr_value offset_of(const npr_question *q) {
    return npr_integer_value(address_of(q).offset);
}

static npr_value rows_of(const npr_question *q) {
    size_t tensor = ((const subject *)q->subject)->tensor;
    const npr_graph_plan *plan = npr_require_plan(context_of(q));
    return npr_rows_facts(q->call, tensor == NPR_ABSENT ? NULL : plan->result.tensors[tensor].rows);
}

/* ---- The ops around it ---- */

static npr_indices readers_in(const npr_question *q) {
    const subject *s = q->subject;
    if (s->tensor == NPR_ABSENT)
        return (npr_indices){0};
    return npr_indices_of(context_of(q)->graph->infos[s->tensor].readers);
}

static npr_value records_of(const npr_question *q, npr_indices ops) {
    npr_list *list = npr_new_list(q->call, ops.count);
    npr_charge(q->call, ops.count);
    for (size_t i = 0; i < ops.count; i++)
        list->items[i] = npr_record_value(npr_op_facts(context_of(q), ops.items[i]));
    return npr_list_value(list);
}

static npr_value readers_of(const npr_question *q) {
    return records_of(q, readers_in(q));
}

static npr_value writers_of(const npr_question *q) {
    const subject *s = q->subject;
    return records_of(q, (npr_indices){&s->writer, s->writer != NPR_ABSENT});
}

static npr_value reader_count_of(const npr_question *q) {
    return npr_integer_value((int64_t)readers_in(q).count);
}

static npr_value consumers_of(const npr_question *q) {
    npr_indices readers = readers_in(q);
    npr_list *types = npr_new_list(q->call, readers.count);
    npr_charge(q->call, readers.count);
    for (size_t i = 0; i < readers.count; i++)
        types->items[i] = npr_text_value(context_of(q)->graph->ops[readers.items[i]].type);
    return npr_list_value(types);
}

static npr_value producer_of(const npr_question *q) {
    const subject *s = q->subject;
    return npr_text_value(s->workspace || s->writer == NPR_ABSENT ? "" : context_of(q)->graph->ops[s->writer].type);
}

static npr_value passed_units_of(const npr_question *q) {
    const subject *s = q->subject;
    const npr_context *context = context_of(q);
    const npr_goal *goal = context->goal;
    if (!goal || (!goal->units.of_op && npr_has_rules(goal, "op_unit")))
        npr_fail(q->call, NPR_BAD_RULES, "`passed_units` is known only after op_unit is decided for all ops");
    npr_indices readers = readers_in(q);
    size_t first = s->writer == NPR_ABSENT ? 0 : s->writer + 1;
    size_t end = readers.count > 0 ? readers.items[readers.count - 1] : first;
    if (s->sharing.graph_output)
        end = context->graph->op_count;
    npr_list *names = npr_new_list(q->call, goal->units.count);
    names->count = 0;
    for (size_t u = 0; u < goal->units.count; u++)
        if (goal->ops_before[u][end] > goal->ops_before[u][first])
            names->items[names->count++] = npr_text_value(goal->units.names[u]);
    return npr_list_value(names);
}

static npr_value placement_of(const npr_question *q) {
    const subject *s = q->subject;
    if (s->tensor == NPR_ABSENT)
        npr_fail(q->call, NPR_BAD_RULES, "an absent operand has no tensor");
    return npr_record_value(npr_tensor_facts(context_of(q), s->tensor));
}

// clang-format off
#define SHARING(fact) NPR_MEMBER_AS(fact, subject, sharing.fact)
#define COMMON_FACTS \
    NPR_MEMBER(subject, name), NPR_MEMBER(subject, index), NPR_MEMBER(subject, dtype), \
    NPR_MEMBER(subject, bytes), NPR_MEMBER_AS(size, subject, bytes), NPR_MEMBER(subject, element_bytes), \
    NPR_GETTER(shape, shape_of), NPR_MEMBER(subject, rank), NPR_MEMBER(subject, elements), NPR_MEMBER(subject, bounded), \
    NPR_GETTER(scales, scales_of), NPR_GETTER(zero_points, zero_points_of), NPR_MEMBER(subject, quantized_axis), \
    NPR_MEMBER(subject, has_data), NPR_GETTER(data, data_of), \
    SHARING(constant), SHARING(graph_input), SHARING(graph_output), \
    NPR_GETTER(writers, writers_of), NPR_GETTER(readers, readers_of), NPR_GETTER(reader_count, reader_count_of), \
    NPR_GETTER(space, space_of), NPR_GETTER(space_index, space_index_of), NPR_GETTER(offset, offset_of), \
    NPR_GETTER(stripe, rows_of)

NPR_SOURCE(operand, COMMON_FACTS,
           NPR_MEMBER(subject, ctype), NPR_MEMBER(subject, element_bits), NPR_MEMBER(subject, ragged),
           NPR_GETTER(strides, strides_of), NPR_GETTER(layout, layout_of), NPR_GETTER(tensor, placement_of),
           SHARING(nested), SHARING(grouped), SHARING(atomic), SHARING(repeated), SHARING(read_later), SHARING(first));

NPR_SOURCE(placement, COMMON_FACTS,
           NPR_MEMBER(subject, graph_io), NPR_MEMBER(subject, workspace), NPR_GETTER(producer, producer_of),
           NPR_GETTER(consumers, consumers_of), NPR_GETTER(passed_units, passed_units_of));
// clang-format on

npr_value npr_operand_facts(const npr_op_subject *user, npr_operand_side side, npr_record *op_facts) {
    const npr_context *context = user->context;
    npr_indices operands = side == NPR_INPUTS ? user->op->inputs : user->op->outputs;
    const npr_sharing *sharing = context->attempt ? context->attempt->ops[user->index].sharing : NULL;
    size_t first = side == NPR_INPUTS ? 0 : user->op->inputs.count;
    npr_list *list = npr_new_list(context->call, operands.count);
    subject *subjects = NPR_NEW_RAW(context->call, subject, operands.count);
    npr_charge(context->call, operands.count);
    for (size_t i = 0; i < operands.count; i++) {
        subjects[i] = subject_of(context->graph, operands.items[i]);
        subjects[i].user = user;
        subjects[i].index = i;
        if (sharing)
            subjects[i].sharing = sharing[first + i];
        list->items[i] = npr_record_value(npr_new_record(context->call, &npr_operand_source, &subjects[i], op_facts));
    }
    return npr_list_value(list);
}

npr_value npr_loose_operand(size_t tensor, npr_record *op_facts) {
    const npr_op_subject *user = npr_subject_of(op_facts);
    npr_call *call = user->context->call;
    subject s = subject_of(user->context->graph, tensor);
    s.user = user;
    s.index = 0;
    return npr_record_value(npr_new_record(call, &npr_operand_source, npr_copy(call, &s, sizeof s), op_facts));
}

size_t npr_tensor_of_operand(const npr_record *operand) {
    return ((const subject *)npr_subject_of(operand))->tensor;
}

static npr_record *placement_facts(const npr_context *context, subject s) {
    s.context = context;
    npr_record *record =
        npr_new_record(context->call, &npr_placement_source, npr_copy(context->call, &s, sizeof s), NULL);
    npr_label_record(record, s.writer == NPR_ABSENT ? NULL : context->graph->ops[s.writer].name, s.name);
    return record;
}

npr_record *npr_tensor_facts(const npr_context *context, size_t tensor) {
    npr_record *record = placement_facts(context, subject_of(context->graph, tensor));
    const npr_tensor_goal *goal = context->goal ? &context->goal->tensors[tensor] : NULL;
    if (goal && goal->layout) {
        npr_override(context->call, record, "layout", npr_text_value(goal->layout));
        npr_override(context->call, record, "stored", npr_integer_value(goal->stored));
        npr_override(context->call, record, "alignment", npr_integer_value(goal->alignment));
    }
    return record;
}

npr_record *npr_workspace_facts(const npr_context *context, size_t op, size_t number, int64_t bytes) {
    return placement_facts(context, (subject){.tensor = NPR_ABSENT,
                                              .writer = op,
                                              .index = number,
                                              .name = npr_format(context->call, "workspace %zu", number),
                                              .dtype = "",
                                              .ctype = "",
                                              .rank = 1,
                                              .bytes = bytes,
                                              .elements = bytes,
                                              .element_bits = 8,
                                              .element_bytes = 1,
                                              .workspace = true});
}
