/* Checks that a graph makes sense, and finds who writes each tensor and how long it is needed. */
#include "args/args.h"
#include "compile/compilation.h"
#include "core/checked.h"

enum { MAX_ELEMENTS = 4 * 1024 * 1024 };

static const char *name_of(const npr_compilation *c, size_t tensor) {
    return c->request->tensors[tensor].name;
}

static void require_unique_name(npr_call *call, npr_names *names, const char *list, size_t index, const char *name) {
    if (!name)
        npr_fail(call, NPR_BAD_INPUT, "%s[%zu].name: is missing", list, index);
    if (!npr_names_add_new(call, names, npr_key(name)))
        npr_fail(call, NPR_BAD_INPUT, "%s[%zu].name: \"%.200s\" is used twice", list, index, name);
}

typedef struct {
    const npr_tensor *tensor;
    npr_tensor_info *info;
} measuring;

static void measure(npr_call *call, void *data) {
    const measuring *job = data;
    const npr_tensor *tensor = job->tensor;
    job->info->dtype = npr_find_dtype(call, tensor->dtype);
    int64_t spare_bits = job->info->dtype->bits % 8;
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        if (!tensor->shape || tensor->shape[axis] < 0)
            npr_fail(call, NPR_BAD_INPUT, "shape[%zu]: must be known and not negative", axis);
        spare_bits = spare_bits * (tensor->shape[axis] % 8) % 8;
    }
    job->info->ragged = spare_bits != 0;
    job->info->bytes = npr_tensor_bytes(call, job->info->dtype, tensor->shape, tensor->rank);
    npr_align(call, npr_padded_bytes(call, job->info->bytes), npr_settings_of(call)->block_alignment);
}

static void read_tensors(npr_compilation *c) {
    npr_call *call = c->call;
    const npr_compile_request *request = c->request;
    npr_names names = {0};
    for (size_t i = 0; i < request->tensor_count; i++) {
        const npr_tensor *tensor = &request->tensors[i];
        require_unique_name(call, &names, "tensors", i, tensor->name);
        c->tensors[i] = (npr_tensor_info){
            .producer = NPR_ABSENT, .last_read = -1, .constant = tensor->constant, .storage = NPR_ABSENT};
        if (npr_try(call, measure, &(measuring){tensor, &c->tensors[i]}) != NPR_OK)
            npr_fail(call, call->status, "tensors[%zu] (\"%.200s\"): %s", i, tensor->name, call->message);
    }
    npr_check_indices(call, request->inputs, request->tensor_count, false, "inputs");
    npr_check_indices(call, request->outputs, request->tensor_count, false, "outputs");
    for (size_t i = 0; i < request->inputs.count; i++) {
        c->tensors[request->inputs.items[i]].graph_input = true;
        c->tensors[request->inputs.items[i]].constant = false; /* the caller may replace its default */
    }
}

size_t npr_concat_axis(const npr_compilation *c, const npr_op *op) {
    int64_t rank = (int64_t)c->request->tensors[op->outputs.items[0]].rank;
    int64_t axis = op->concat_axis.value;
    if (axis < -rank || axis >= rank)
        npr_fail(c->call, NPR_BAD_INPUT, "the axis is %" PRId64 ", but the output has %" PRId64 " axes", axis, rank);
    return (size_t)(axis < 0 ? axis + rank : axis);
}

int64_t npr_concat_rows(const npr_compilation *c, const npr_op *op) {
    size_t output = op->outputs.items[0];
    int64_t rows = c->tensors[output].bytes > 0; /* the product cannot overflow where the whole count did not */
    for (size_t axis = npr_concat_axis(c, op); axis-- > 0;)
        rows *= c->request->tensors[output].shape[axis];
    return rows;
}

static void check_concat(const npr_compilation *c, const npr_op *op) {
    npr_call *call = c->call;
    if (op->outputs.count != 1 || op->outputs.items[0] == NPR_ABSENT)
        npr_fail(call, NPR_BAD_INPUT, "a concat has exactly one output");
    const npr_tensor *output = &c->request->tensors[op->outputs.items[0]];
    size_t joined = npr_concat_axis(c, op);
    int64_t sum = 0;
    for (size_t i = 0; i < op->inputs.count; i++) {
        if (op->inputs.items[i] == NPR_ABSENT)
            continue;
        const npr_tensor *input = &c->request->tensors[op->inputs.items[i]];
        if (c->tensors[op->inputs.items[i]].dtype != c->tensors[op->outputs.items[0]].dtype)
            npr_fail(call, NPR_BAD_INPUT, "input \"%.200s\" is %s, but the output is %s", input->name, input->dtype,
                     output->dtype);
        if (input->rank != output->rank)
            npr_fail(call, NPR_BAD_INPUT, "input \"%.200s\" has %zu axes, but the output has %zu", input->name,
                     input->rank, output->rank);
        for (size_t axis = 0; axis < output->rank; axis++)
            if (axis != joined && input->shape[axis] != output->shape[axis])
                npr_fail(call, NPR_BAD_INPUT,
                         "on axis %zu, input \"%.200s\" has %" PRId64 " but the output has %" PRId64, axis, input->name,
                         input->shape[axis], output->shape[axis]);
        sum = npr_add(call, sum, input->shape[joined]);
    }
    if (sum != output->shape[joined])
        npr_fail(call, NPR_BAD_INPUT, "on axis %zu, the inputs add up to %" PRId64 " but the output has %" PRId64,
                 joined, sum, output->shape[joined]);
}

static void check_fields(const npr_compilation *c, const npr_op *op) {
    npr_call *call = c->call;
    if (!op->type)
        npr_fail(call, NPR_BAD_INPUT, "type: is missing");
    npr_check_indices(call, op->inputs, c->request->tensor_count, true, "inputs");
    npr_check_indices(call, op->outputs, c->request->tensor_count, true, "outputs");
    npr_check_indices(call, op->atomic_outputs, op->outputs.count, false, "atomic_outputs");
    npr_require_nonnegative(call, npr_value_or(op->tiling_size, 0), "tiling_size");
    for (size_t i = 0; i < op->workspace_count; i++)
        npr_require_nonnegative(call, op->workspaces ? op->workspaces[i] : -1, "workspaces");
    if (op->concat_axis.given)
        check_concat(c, op);
}

static void mark_operands(npr_compilation *c, const npr_op *op, npr_indices operands, bool continuous) {
    for (size_t i = 0; i < operands.count; i++) {
        if (operands.items[i] == NPR_ABSENT)
            continue;
        c->tensors[operands.items[i]].grouped |= continuous;
        c->tensors[operands.items[i]].fixed_addr |= op->fixed_addr;
    }
}

static void record_writes(npr_compilation *c, size_t index) {
    const npr_op *op = &c->request->ops[index];
    for (size_t i = 0; i < op->outputs.count; i++) {
        size_t output = op->outputs.items[i];
        if (output == NPR_ABSENT)
            continue;
        npr_tensor_info *info = &c->tensors[output];
        if (info->producer != NPR_ABSENT)
            npr_fail(c->call, NPR_BAD_INPUT, "writes \"%.200s\", as op \"%.200s\" does", name_of(c, output),
                     c->request->ops[info->producer].name);
        if (info->constant || info->graph_input)
            npr_fail(c->call, NPR_BAD_INPUT, "writes \"%.200s\", which is %s", name_of(c, output),
                     info->constant ? "a constant" : "an input of the graph");
        info->producer = index;
    }
    for (size_t i = 0; i < op->atomic_outputs.count; i++) {
        size_t output = op->outputs.items[op->atomic_outputs.items[i]];
        if (output == NPR_ABSENT)
            npr_fail(c->call, NPR_BAD_INPUT, "atomic_outputs[%zu]: that output is absent", i);
        c->tensors[output].atomic = true;
    }
    mark_operands(c, op, op->inputs, op->continuous_inputs);
    mark_operands(c, op, op->outputs, op->continuous_outputs);
}

/* Whether the op `from` needs, directly or not, something that the op `wanted` writes. */
static bool depends_on(const npr_compilation *c, size_t from, size_t wanted) {
    bool *seen = NPR_NEW(c->call, bool, c->request->op_count);
    size_t *pending = NPR_NEW_RAW(c->call, size_t, c->request->op_count + 1);
    size_t count = 0;
    for (pending[count++] = from; count > 0 && !seen[wanted];) {
        npr_indices inputs = c->request->ops[pending[--count]].inputs;
        for (size_t i = 0; i < inputs.count; i++) {
            size_t producer = inputs.items[i] == NPR_ABSENT ? NPR_ABSENT : c->tensors[inputs.items[i]].producer;
            if (producer != NPR_ABSENT && !seen[producer]) {
                seen[producer] = true;
                pending[count++] = producer;
            }
        }
    }
    return seen[wanted];
}

static void record_read(npr_compilation *c, size_t reader, size_t tensor) {
    npr_tensor_info *info = &c->tensors[tensor];
    if (info->producer == NPR_ABSENT && !info->constant && !info->graph_input)
        npr_fail(c->call, NPR_BAD_INPUT, "%s \"%.200s\", which no op writes and which is no input or constant",
                 reader == c->request->op_count ? "outputs: has" : "reads", name_of(c, tensor));
    if (info->producer != NPR_ABSENT && info->producer >= reader)
        npr_fail(c->call, NPR_BAD_INPUT, "reads \"%.200s\" before op \"%.200s\" writes it: %s", name_of(c, tensor),
                 c->request->ops[info->producer].name,
                 depends_on(c, info->producer, reader)
                     ? "the graph has a cycle"
                     : "the ops are out of order; list each after those that it needs");
    info->last_read = (int64_t)reader;
}

void npr_analyse_graph(npr_compilation *c) {
    npr_call *call = c->call;
    const npr_compile_request *request = c->request;
    npr_limit(call, request->tensor_count, MAX_ELEMENTS, "tensors");
    npr_limit(call, request->op_count, MAX_ELEMENTS, "ops");
    npr_require_nonnegative(call, npr_value_or(request->capacity, 0), "capacity");
    c->tensors = NPR_NEW_RAW(call, npr_tensor_info, request->tensor_count);
    npr_arena before = *call->arena;
    read_tensors(c);
    npr_names names = {0};
    for (size_t i = 0; i < request->op_count; i++) {
        call->op = NULL;
        require_unique_name(call, &names, "ops", i, request->ops[i].name);
        call->op = request->ops[i].name;
        check_fields(c, &request->ops[i]);
        record_writes(c, i);
    }
    for (size_t i = 0; i < request->op_count; i++) {
        call->op = request->ops[i].name;
        for (size_t k = 0; k < request->ops[i].inputs.count; k++)
            if (request->ops[i].inputs.items[k] != NPR_ABSENT)
                record_read(c, i, request->ops[i].inputs.items[k]);
    }
    call->op = NULL;
    for (size_t i = 0; i < request->outputs.count; i++) {
        record_read(c, request->op_count, request->outputs.items[i]);
        c->tensors[request->outputs.items[i]].graph_output = true;
    }
    npr_arena_rewind(call->arena, before);
}
