/* The layout of a concat's tensors: that they fit together, and the raw facts that the rules choose by. */
#include "codegen/concat.h"

#include "core/checked.h"
#include "core/text.h"

#include <string.h>

enum { MAX_NAME_LENGTH = 1024, DEFAULT_NAME_SIZE = 8 };

typedef struct {
    const char *name;
    size_t index, rank;
    npr_size *shape, *strides;
    npr_size extent, width, room, row_pitch, line_length, line_pitch;
    int64_t least_width, least_bytes;
    bool dense, block_padded, repeated;
} tensor;

typedef struct {
    npr_concat_request request; /* first, for npr_request_of() */
    npr_call *call;
    npr_algebra *algebra;
    int64_t block_elements;
    size_t rank, axis;
    size_t input_count;
    tensor *tensors; /* the inputs, then the output */
    npr_size rows;
    int64_t least_rows, least_columns, least_tensor_bytes;
    npr_value inputs, output;
    int64_t element_bytes;
    const char *dtype_name, *ctype;
} layout;

static const char *path_of(const layout *l, size_t index) {
    return index == l->input_count ? "output" : npr_format(l->call, "inputs[%zu]", index);
}

static npr_size *read_sizes(const layout *l, size_t index, const char *field, const npr_extent *extents,
                            int64_t least) {
    npr_call *call = l->call;
    npr_size *sizes = NPR_NEW_RAW(call, npr_size, l->rank);
    for (size_t axis = 0; axis < l->rank; axis++) {
        sizes[axis] = npr_constant(extents[axis].value);
        if (!extents[axis].formula && extents[axis].value >= least)
            continue;
        call->subject = npr_format(call, "%s.%s[%zu]", path_of(l, index), field, axis);
        if (extents[axis].formula)
            sizes[axis] = npr_size_parse(call, l->algebra, extents[axis].formula);
        if (!sizes[axis].symbolic && sizes[axis].value < least)
            npr_fail(call, NPR_BAD_INPUT, "must be at least %" PRId64 ", but is %" PRId64, least, sizes[axis].value);
        call->subject = NULL;
    }
    return sizes;
}

static npr_size *standard_strides(const layout *l, const npr_size *shape, bool padded) {
    npr_size *strides = NPR_NEW_RAW(l->call, npr_size, l->rank);
    npr_size line = shape[l->rank - 1];
    strides[l->rank - 1] = npr_constant(1);
    strides[l->rank - 2] = padded ? npr_size_align(l->call, line, l->block_elements) : line;
    for (size_t axis = l->rank - 2; axis-- > 0;)
        strides[axis] = npr_size_multiply(l->call, strides[axis + 1], shape[axis + 1]);
    return strides;
}

static bool has_strides(const layout *l, const tensor *t, const npr_size *standard) {
    for (size_t axis = 0; axis < l->rank; axis++) {
        bool unused = npr_size_is(t->shape[axis], 1) && npr_size_is(t->strides[axis], 0);
        if (!unused && !npr_size_equal(t->strides[axis], standard[axis]))
            return false;
    }
    return true;
}

static const char *name_of(const layout *l, size_t index, const char *given) {
    if (given && (!given[0] || given[npr_identifier_length(given)] || strlen(given) > MAX_NAME_LENGTH))
        npr_fail(l->call, NPR_BAD_INPUT, "%s.name: \"%.100s\" is not a C identifier", path_of(l, index), given);
    if (given)
        return given;
    if (index == l->input_count)
        return "y";
    npr_text name = {.items = NPR_NEW_RAW(l->call, char, DEFAULT_NAME_SIZE), .capacity = DEFAULT_NAME_SIZE};
    npr_text_add_string(l->call, &name, "x");
    npr_text_add_unsigned(l->call, &name, index);
    return npr_text_string(l->call, &name);
}

static void read_tensor(const layout *l, size_t index, const npr_concat_tensor *given) {
    if (given->rank != l->rank || !given->shape)
        npr_fail(l->call, NPR_BAD_INPUT, "%s.shape: has %zu axes, but the output has %zu", path_of(l, index),
                 given->shape ? given->rank : 0, l->rank);
    tensor *t = &l->tensors[index];
    t->name = name_of(l, index, given->name);
    t->shape = read_sizes(l, index, "shape", given->shape, 1);
    npr_size *dense = standard_strides(l, t->shape, false);
    npr_size *padded = standard_strides(l, t->shape, true);
    t->strides = given->padded ? padded : dense;
    if (given->strides)
        t->strides = read_sizes(l, index, "strides", given->strides, 0);
    t->dense = has_strides(l, t, dense);
    t->block_padded = has_strides(l, t, padded);
}

static bool same_sizes(const layout *l, const npr_size *a, const npr_size *b) {
    for (size_t axis = 0; axis < l->rank; axis++)
        if (!npr_size_equal(a[axis], b[axis]))
            return false;
    return true;
}

/* Inputs with one name are one tensor. */
static void match_names(const layout *l) {
    npr_names names = {0};
    size_t *first_with_name = NPR_NEW_RAW(l->call, size_t, l->input_count + 1);
    for (size_t i = 0; i <= l->input_count; i++) {
        tensor *t = &l->tensors[i];
        size_t known = names.keys.count;
        size_t number = npr_names_add(l->call, &names, npr_key(t->name));
        t->repeated = number < known;
        if (!t->repeated) {
            first_with_name[number] = i;
            continue;
        }
        const tensor *first = &l->tensors[first_with_name[number]];
        if (i == l->input_count)
            npr_fail(l->call, NPR_BAD_INPUT, "output.name: an input is also called %s", t->name);
        if (!same_sizes(l, first->shape, t->shape) || !same_sizes(l, first->strides, t->strides))
            npr_fail(l->call, NPR_BAD_INPUT, "inputs[%zu]: an earlier input called %s has another shape or layout", i,
                     t->name);
    }
}

static void find_axis(layout *l) {
    npr_call *call = l->call;
    const npr_size *output = l->tensors[l->input_count].shape;
    while (l->axis < l->rank && npr_size_equal(l->tensors[0].shape[l->axis], output[l->axis]))
        l->axis++;
    if (l->axis == l->rank)
        npr_fail(call, NPR_BAD_INPUT, "output.shape: is that of inputs[0], so no axis is joined");
    if (l->axis == 0)
        npr_fail(call, NPR_BAD_INPUT, "output.shape: the first axis cannot be the joined one; put a 1 in front of it");
    npr_size sum = npr_constant(0);
    for (size_t i = 0; i < l->input_count; i++) {
        const npr_size *shape = l->tensors[i].shape;
        for (size_t axis = 0; axis < l->rank; axis++)
            if (axis != l->axis && !npr_size_equal(shape[axis], output[axis]))
                npr_fail(call, NPR_BAD_INPUT, "inputs[%zu].shape[%zu]: is %.200s, but the output has %.200s", i, axis,
                         npr_size_text(call, shape[axis]), npr_size_text(call, output[axis]));
        sum = npr_size_add(call, sum, shape[l->axis]);
    }
    if (!sum.symbolic && !output[l->axis].symbolic && sum.value != output[l->axis].value)
        npr_fail(call, NPR_BAD_INPUT, "output.shape[%zu]: is %" PRId64 ", but the inputs add up to %" PRId64, l->axis,
                 output[l->axis].value, sum.value);
}

static npr_size product(const layout *l, const npr_size *sizes, size_t from, size_t to) {
    npr_size result = npr_constant(1);
    for (size_t axis = from; axis < to; axis++)
        result = npr_size_multiply(l->call, result, sizes[axis]);
    return result;
}

static npr_size pitch_before(const tensor *t, size_t axis) {
    while (axis > 1 && npr_size_is(t->strides[axis - 1], 0))
        axis--;
    return t->strides[axis - 1];
}

static npr_value list_of(npr_call *call, const npr_size *sizes, size_t count) {
    npr_list *list = npr_new_list(call, count);
    for (size_t axis = 0; axis < count; axis++)
        list->items[axis] = npr_size_value(sizes[axis]);
    return npr_list_value(list);
}

static npr_value shape_of(const npr_question *q) {
    const tensor *t = q->subject;
    return list_of(q->call, t->shape, t->rank);
}

static npr_value strides_of(const npr_question *q) {
    const tensor *t = q->subject;
    return list_of(q->call, t->strides, t->rank);
}

NPR_SOURCE(tensor, NPR_MEMBER(tensor, name), NPR_MEMBER(tensor, index), NPR_MEMBER(tensor, repeated),
           NPR_GETTER(shape, shape_of), NPR_GETTER(strides, strides_of), NPR_MEMBER(tensor, extent),
           NPR_MEMBER(tensor, width), NPR_MEMBER(tensor, room), NPR_MEMBER(tensor, row_pitch),
           NPR_MEMBER(tensor, line_length), NPR_MEMBER(tensor, line_pitch), NPR_MEMBER(tensor, dense),
           NPR_MEMBER(tensor, block_padded), NPR_MEMBER(tensor, least_width), NPR_MEMBER(tensor, least_bytes));

NPR_SOURCE(concat, NPR_MEMBER_AS(dtype, layout, dtype_name), NPR_MEMBER_AS(dtype_ctype, layout, ctype),
           NPR_MEMBER(layout, element_bytes), NPR_MEMBER(layout, rank), NPR_MEMBER(layout, axis),
           NPR_MEMBER(layout, rows), NPR_MEMBER(layout, least_rows), NPR_MEMBER(layout, least_columns),
           NPR_MEMBER(layout, least_tensor_bytes), NPR_MEMBER(layout, inputs), NPR_MEMBER(layout, output),
           NPR_MEMBER_AS(contiguous_inputs, layout, request.contiguous_inputs),
           NPR_MEMBER_AS(small_tail, layout, request.small_tail),
           NPR_MEMBER_AS(trust_layout, layout, request.trust_layout),
           NPR_MEMBER_AS(tmp_buffer, layout, request.tmp_buffer));

static npr_value tensor_facts(const layout *l, size_t index, npr_record *whole) {
    tensor *t = &l->tensors[index];
    t->index = index;
    t->rank = l->rank;
    t->extent = t->shape[l->axis];
    t->width = product(l, t->shape, l->axis, l->rank);
    t->room = npr_size_multiply(l->call, t->extent, l->tensors[l->input_count].strides[l->axis]);
    t->row_pitch = pitch_before(t, l->axis);
    t->line_length = t->shape[l->rank - 1];
    t->line_pitch = pitch_before(t, l->rank - 1);
    return npr_record_value(npr_new_record(l->call, &npr_tensor_source, t, whole));
}

/* The least that a * b can be, a symbol being at least 1. It is capped far above any chip's limits, so that neither
 * this file nor the rules' formulas overflow. */
static int64_t least_product(npr_size a, npr_size b) {
    const int64_t cap = INT64_C(1) << 40;
    int64_t product = 1;
    bool overflows = !a.symbolic && !b.symbolic && __builtin_mul_overflow(a.value, b.value, &product);
    return overflows ? cap : npr_min(product, cap);
}

/* Contiguous inputs lie at one distance, so all but the last take as much as the largest. */
static int64_t least_input_bytes(const layout *l) {
    int64_t distinct = 0;
    int64_t total = 0;
    int64_t largest = 0;
    int64_t last = 0;
    for (const tensor *t = l->tensors; t < l->tensors + l->input_count; t++) {
        if (t->repeated)
            continue;
        last = t->least_bytes;
        largest = npr_max(largest, last);
        total = npr_add(l->call, total, last);
        distinct++;
    }
    return l->request.contiguous_inputs ? npr_add(l->call, npr_multiply(l->call, largest, distinct - 1), last) : total;
}

static void find_least_sizes(layout *l) {
    const npr_size one = npr_constant(1);
    for (tensor *t = l->tensors; t <= l->tensors + l->input_count; t++) {
        int64_t span = 0;
        for (size_t axis = 0; axis < l->rank; axis++)
            span = npr_max(span, least_product(t->shape[axis], t->strides[axis]));
        t->least_bytes = npr_multiply(l->call, npr_align(l->call, span, l->block_elements), l->element_bytes);
        t->least_width = least_product(t->width, one);
    }
    for (const tensor *t = l->tensors; t < l->tensors + l->input_count; t++)
        l->least_columns += t->least_width;
    const tensor *output = &l->tensors[l->input_count];
    l->least_tensor_bytes = npr_add(l->call, least_input_bytes(l), output->least_bytes);
    l->least_columns = npr_max(l->least_columns, output->least_width);
    l->least_rows = least_product(l->rows, one);
}

static const npr_dtype *check_request(npr_call *call, const npr_concat_request *request) {
    const npr_dtype *dtype = npr_find_dtype(call, request->dtype);
    if (!dtype->ctype || npr_settings_of(call)->block_bytes % (dtype->bits / 8) != 0)
        npr_fail(call, NPR_BAD_INPUT, "dtype: no concat routine takes %s, because %s", dtype->name,
                 dtype->ctype ? "its elements do not fill block_bytes exactly" : "the rules give it no ctype");
    if (request->input_count < 2)
        npr_fail(call, NPR_BAD_INPUT, "inputs: a concat needs at least two");
    if (request->output.rank < 2)
        npr_fail(call, NPR_BAD_INPUT, "output.shape: needs at least two axes; write [1, n] for a flat concat");
    npr_limit(call, request->input_count, NPR_MAX_CONCAT_INPUTS, "inputs of a concat");
    npr_limit(call, request->output.rank, NPR_MAX_RANK, "axes");
    npr_require_nonnegative(call, request->tmp_buffer, "tmp_buffer");
    npr_require_nonnegative(call, npr_value_or(request->tmp_buffer_size, 0), "tmp_buffer_size");
    return dtype;
}

npr_record *npr_concat_facts(npr_call *call, const npr_concat_request *request, const char *op, const char *about) {
    const npr_settings *settings = npr_settings_of(call);
    const npr_dtype *dtype = check_request(call, request);
    size_t count = request->input_count;
    layout *l = NPR_NEW_RAW(call, layout, 1);
    *l = (layout){.request = *request,
                  .call = call,
                  .algebra = NPR_NEW(call, npr_algebra, 1),
                  .block_elements = settings->block_bytes / (dtype->bits / 8),
                  .rank = request->output.rank,
                  .input_count = count,
                  .tensors = NPR_NEW(call, tensor, count + 1),
                  .element_bytes = dtype->bits / 8,
                  .dtype_name = dtype->name,
                  .ctype = dtype->ctype};
    l->algebra->symbol_prefix = settings->symbol_prefix;
    bool any_named = false;
    for (size_t i = 0; i <= count; i++) {
        const npr_concat_tensor *given = i < count ? &request->inputs[i] : &request->output;
        read_tensor(l, i, given);
        any_named = any_named || given->name;
    }
    if (any_named) /* the default names all differ */
        match_names(l);
    find_axis(l);

    npr_record *record = npr_new_record(call, &npr_concat_source, l, NULL);
    npr_expect_many_facts(call, record);
    npr_label_record(record, op, about);
    npr_list *inputs = npr_new_list(call, count);
    for (size_t i = 0; i < count; i++)
        inputs->items[i] = tensor_facts(l, i, record);
    l->inputs = npr_list_value(inputs);
    l->output = tensor_facts(l, count, record);
    l->rows = product(l, l->tensors[count].shape, 0, l->axis);
    find_least_sizes(l);
    npr_override(call, record, "tmp_buffer_size", npr_optional_value(request->tmp_buffer_size));
    return record;
}

const npr_concat_request *npr_request_of(const npr_record *facts) {
    return npr_subject_of(facts);
}
