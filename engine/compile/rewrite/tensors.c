/* The scope "rewrite", and the tensors that a rewrite makes. Each joins the graph when a formula first reads it. */
#include "compile/rewrite/rewriting.h"

#include "core/text.h"

#include <string.h>

/* The arguments of "@tensor": the fields of `new_tensors` in schemas/settings.lua, and then the entry's name. */
enum { LIKE, DTYPE, SHAPE, SCALES, ZERO_POINTS, QUANTIZED_AXIS, DATA, NAME };

typedef struct {
    npr_rewriter *rewriter;
    npr_record *op_facts;
    npr_value root;
} subject;

typedef struct {
    npr_rewriter *rewriter;
    const npr_value *fields;
    const char *op_name;
    size_t id;
} making;

static bool is_given(npr_value field) {
    return field.type != NPR_VALUE_NOTHING;
}

/* A tensor with the type, shape and quantisation of another. */
static npr_tensor tensor_like(npr_call *call, const npr_dag *graph, npr_value like) {
    if (!is_given(like))
        return (npr_tensor){0};
    size_t id = npr_tensor_of_operand(like.record);
    if (id == NPR_ABSENT)
        npr_fail(call, NPR_BAD_RULES, "like: that operand is absent");
    const npr_tensor *model = &graph->tensors[id];
    return (npr_tensor){.dtype = model->dtype,
                        .shape = model->shape,
                        .rank = model->rank,
                        .bounded = model->bounded,
                        .scales = model->scales,
                        .zero_points = model->zero_points,
                        .scale_count = model->scale_count,
                        .quantized_axis = model->quantized_axis};
}

static void set_elements(npr_call *call, npr_tensor *tensor, const npr_array *array) {
    tensor->constant = true;
    tensor->bounded = false;
    tensor->dtype = npr_copy_text(call, array->dtype.name);
    tensor->shape = npr_copy(call, array->shape, array->rank * sizeof *array->shape);
    tensor->rank = array->rank;
    tensor->data = array->bytes;
}

static bool keeps_quantized_axis(const npr_tensor *tensor) {
    size_t axis = (size_t)tensor->quantized_axis;
    return axis < tensor->rank && (size_t)tensor->shape[axis] == tensor->scale_count;
}

static void set_quantization(npr_call *call, npr_tensor *tensor, const npr_value *fields) {
    size_t zero_point_count = tensor->scale_count;
    if (is_given(fields[SCALES])) {
        tensor->scales = npr_reals_of(call, fields[SCALES].list);
        tensor->scale_count = fields[SCALES].list->count;
    }
    if (is_given(fields[ZERO_POINTS])) {
        tensor->zero_points = npr_integers_of(call, fields[ZERO_POINTS].list);
        zero_point_count = fields[ZERO_POINTS].list->count;
    } else if (zero_point_count == 0 || tensor->scale_count == 0) {
        tensor->zero_points = NPR_NEW(call, int64_t, tensor->scale_count);
        zero_point_count = tensor->scale_count;
    }
    if (zero_point_count != tensor->scale_count)
        npr_fail(call, NPR_BAD_RULES, "there are %zu scales, but %zu zero points", tensor->scale_count,
                 zero_point_count);
    if (is_given(fields[QUANTIZED_AXIS]))
        tensor->quantized_axis = fields[QUANTIZED_AXIS].integer;
    else if (!is_given(fields[SCALES]) && tensor->scale_count > 1 && !keeps_quantized_axis(tensor))
        npr_fail(call, NPR_BAD_RULES,
                 "`like` gives it %zu scales along axis %" PRId64
                 ", which its shape does not have; give it a `quantized_axis`, or scales = \"[]\"",
                 tensor->scale_count, tensor->quantized_axis);
}

static size_t add_constant(npr_rewriter *rewriter, npr_tensor tensor) {
    npr_call *call = rewriter->context.call;
    const npr_dag *graph = rewriter->context.graph;
    size_t number = npr_names_add_copy(call, call->arena, &rewriter->contents, tensor.data);
    if (number == rewriter->constants.count)
        *NPR_PUSH(call, rewriter->constants) = NPR_ABSENT;
    size_t *holder = &rewriter->constants.items[number];
    tensor.data = rewriter->contents.keys.items[number];
    if (*holder == NPR_ABSENT || !npr_same_kind(&graph->tensors[*holder], &tensor))
        *holder = npr_add_tensor(&rewriter->editor, tensor);
    return *holder;
}

static void make_tensor(npr_call *call, void *data) {
    making *m = data;
    const npr_value *fields = m->fields;
    npr_tensor tensor = tensor_like(call, m->rewriter->context.graph, fields[LIKE]);
    tensor.name = npr_format(call, "%s.%s", m->op_name, fields[NAME].text);
    if (is_given(fields[DATA]))
        set_elements(call, &tensor, fields[DATA].array);
    if (is_given(fields[DTYPE]))
        tensor.dtype = npr_copy_text(call, fields[DTYPE].text);
    if (is_given(fields[SHAPE])) {
        npr_limit(call, fields[SHAPE].list->count, NPR_MAX_RANK, "axes");
        tensor.shape = npr_integers_of(call, fields[SHAPE].list);
        tensor.rank = fields[SHAPE].list->count;
    }
    set_quantization(call, &tensor, fields);
    m->id = tensor.constant ? add_constant(m->rewriter, tensor) : npr_add_tensor(&m->rewriter->editor, tensor);
}

static npr_value new_tensor(const npr_question *q) {
    const subject *s = q->subject;
    const npr_op_subject *root = npr_subject_of(s->op_facts);
    if (!s->rewriter->is_firing)
        npr_fail(q->call, NPR_BAD_RULES, "%s is made only when its rule fires, so `when` cannot read it",
                 q->arguments[NAME].text);
    making m = {.rewriter = s->rewriter, .fields = q->arguments, .op_name = root->op->name};
    const char *outer_subject = q->call->subject;
    q->call->subject = q->arguments[NAME].text;
    npr_status status = npr_try_in(q->call, s->rewriter->arena, make_tensor, &m);
    q->call->subject = outer_subject;
    if (status == NPR_BAD_INPUT) /* the graph's own checks, which here find a fault of the rule's */
        q->call->status = NPR_BAD_RULES;
    if (status != NPR_OK)
        npr_pass_on(q->call);
    return npr_loose_operand(m.id, s->op_facts);
}

static npr_value absent_of(const npr_question *q) {
    return npr_loose_operand(NPR_ABSENT, ((const subject *)q->subject)->op_facts);
}

NPR_SOURCE(rewrite, NPR_MEMBER(subject, root), NPR_GETTER(absent, absent_of), {.name = "@tensor", .get = new_tensor});

npr_record *npr_rewrite_facts(npr_rewriter *rewriter, npr_record *op_facts) {
    npr_call *call = rewriter->context.call;
    subject facts = {rewriter, op_facts, npr_record_value(op_facts)};
    return npr_new_record(call, &npr_rewrite_source, npr_copy(call, &facts, sizeof facts), op_facts);
}
