/* Checks that a graph makes sense, and finds who writes and reads each tensor. */
#include "codegen/args.h"
#include "compile/compilation.h"
#include "graph/graph.h"

enum { MAX_ELEMENTS = 4 * 1024 * 1024 };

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
    job->info->elements = job->info->bytes > 0;
    for (size_t axis = 0; axis < tensor->rank; axis++)
        job->info->elements *= tensor->shape[axis];
}

static void read_tensors(npr_compilation *c) {
    npr_call *call = c->call;
    const npr_compile_request *request = c->request;
    npr_names names = {0};
    for (size_t i = 0; i < request->tensor_count; i++) {
        const npr_tensor *tensor = &request->tensors[i];
        require_unique_name(call, &names, "tensors", i, tensor->name);
        c->infos[i] = (npr_tensor_info){.producer = NPR_ABSENT, .constant = tensor->constant, .heir_of = NPR_ABSENT};
        if (npr_try(call, measure, &(measuring){tensor, &c->infos[i]}) != NPR_OK)
            npr_fail(call, call->status, "tensors[%zu] (\"%.200s\"): %s", i, tensor->name, call->message);
    }
    npr_check_indices(call, request->inputs, request->tensor_count, false, "inputs");
    npr_check_indices(call, request->outputs, request->tensor_count, false, "outputs");
    npr_check_indices(call, request->bounded, request->tensor_count, false, "bounded");
    npr_check_indices(call, request->outer, request->tensor_count, false, "outer");
    for (size_t i = 0; i < request->bounded.count; i++)
        c->infos[request->bounded.items[i]].bounded = true;
    for (size_t i = 0; i < request->outer.count; i++) {
        if (c->depth == 0)
            npr_fail(call, NPR_BAD_INPUT, "\"%.200s\" is outer, but the graph is no body",
                     npr_tensor_name(c, request->outer.items[i]));
        c->infos[request->outer.items[i]].outer = c->infos[request->outer.items[i]].constant = true;
    }
    for (size_t i = 0; i < request->inputs.count; i++) {
        c->infos[request->inputs.items[i]].graph_input = true;
        c->infos[request->inputs.items[i]].constant = false; /* the caller may replace its default */
    }
}

static void check_extras(const npr_compilation *c, const npr_op *op, const npr_op_extras *extras) {
    npr_call *call = c->call;
    npr_require_present(call, extras->attributes, extras->attribute_count, "attributes");
    npr_require_present(call, extras->may_overwrite, extras->may_overwrite_count, "may_overwrite");
    npr_require_present(call, extras->bodies, extras->body_count, "bodies");
    for (const npr_attribute *a = extras->attributes; a && a < extras->attributes + extras->attribute_count; a++) {
        npr_require_present(call, a->name, 1, "an attribute's name");
        npr_require_present(call, a->word, a->type == NPR_ATTRIBUTE_WORD, "an attribute's word");
        npr_require_present(call, a->integers, a->integer_count, "an attribute's integers");
    }
    for (size_t i = 0; i < extras->body_count; i++)
        npr_require_present(call, extras->bodies[i].name, 1, "a body's name");
    for (size_t i = 0; i < extras->may_overwrite_count; i++)
        if (extras->may_overwrite[i].output >= op->outputs.count || extras->may_overwrite[i].input >= op->inputs.count)
            npr_fail(call, NPR_BAD_INPUT, "may_overwrite[%zu]: is [output, input], but the op has %zu and %zu", i,
                     op->outputs.count, op->inputs.count);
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
}

static void mark_operands(npr_compilation *c, const npr_op *op, npr_indices operands, bool continuous) {
    for (size_t i = 0; i < operands.count; i++) {
        if (operands.items[i] == NPR_ABSENT)
            continue;
        c->infos[operands.items[i]].grouped |= continuous;
        c->infos[operands.items[i]].fixed_addr |= op->fixed_addr;
    }
}

static void record_writes(npr_compilation *c, size_t index) {
    const npr_op *op = &c->request->ops[index];
    for (size_t i = 0; i < op->outputs.count; i++) {
        size_t output = op->outputs.items[i];
        if (output == NPR_ABSENT)
            continue;
        npr_tensor_info *info = &c->infos[output];
        if (info->producer != NPR_ABSENT)
            npr_fail(c->call, NPR_BAD_INPUT, "writes \"%.200s\", as op \"%.200s\" does", npr_tensor_name(c, output),
                     c->request->ops[info->producer].name);
        if (info->constant || info->graph_input)
            npr_fail(c->call, NPR_BAD_INPUT, "writes \"%.200s\", which is %s", npr_tensor_name(c, output),
                     info->constant ? "a constant" : "an input of the graph");
        info->producer = index;
    }
    for (size_t i = 0; i < op->atomic_outputs.count; i++) {
        size_t output = op->outputs.items[op->atomic_outputs.items[i]];
        if (output == NPR_ABSENT)
            npr_fail(c->call, NPR_BAD_INPUT, "atomic_outputs[%zu]: that output is absent", i);
        c->infos[output].atomic = true;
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
            size_t producer = inputs.items[i] == NPR_ABSENT ? NPR_ABSENT : c->infos[inputs.items[i]].producer;
            if (producer != NPR_ABSENT && !seen[producer]) {
                seen[producer] = true;
                pending[count++] = producer;
            }
        }
    }
    return seen[wanted];
}

static void record_read(npr_compilation *c, size_t reader, size_t tensor) {
    npr_tensor_info *info = &c->infos[tensor];
    if (info->producer == NPR_ABSENT && !info->constant && !info->graph_input)
        npr_fail(c->call, NPR_BAD_INPUT, "%s \"%.200s\", which no op writes and which is no input or constant",
                 reader == c->request->op_count ? "outputs: has" : "reads", npr_tensor_name(c, tensor));
    if (info->producer != NPR_ABSENT && info->producer >= reader)
        npr_fail(c->call, NPR_BAD_INPUT, "reads \"%.200s\" before op \"%.200s\" writes it: %s",
                 npr_tensor_name(c, tensor), c->request->ops[info->producer].name,
                 depends_on(c, info->producer, reader)
                     ? "the graph has a cycle"
                     : "the ops are out of order; list each after those that it needs");
    info->consumers.count += reader < c->request->op_count;
}

static void list_consumers(npr_compilation *c) {
    const npr_compile_request *request = c->request;
    for (size_t t = 0; t < request->tensor_count; t++)
        c->infos[t].consumers = (npr_indices){NPR_NEW_RAW(c->call, size_t, c->infos[t].consumers.count), 0};
    for (size_t op = 0; op < request->op_count; op++) {
        for (size_t k = 0; k < request->ops[op].inputs.count; k++) {
            size_t tensor = request->ops[op].inputs.items[k];
            npr_indices *consumers = tensor == NPR_ABSENT ? NULL : &c->infos[tensor].consumers;
            if (consumers && (consumers->count == 0 || consumers->items[consumers->count - 1] != op))
                ((size_t *)consumers->items)[consumers->count++] = op;
        }
    }
}

static void donate(npr_compilation *c, const char *key, size_t tensor) {
    if (!c->infos[tensor].graph_input)
        npr_fail(c->call, NPR_BAD_INPUT, "%s: \"%.200s\" is no input of the graph", key, npr_tensor_name(c, tensor));
    c->infos[tensor].donated = true;
}

static void read_donations(npr_compilation *c) {
    npr_call *call = c->call;
    const npr_compile_request *request = c->request;
    npr_check_indices(call, request->donated, request->tensor_count, false, "donated");
    npr_require_present(call, request->shares, request->share_count, "shares");
    for (size_t i = 0; i < request->donated.count; i++)
        donate(c, "donated", request->donated.items[i]);
    bool *has_heir = NPR_NEW(call, bool, request->tensor_count);
    for (size_t i = 0; i < request->share_count; i++) {
        npr_pair share = request->shares[i];
        npr_check_indices(call, (npr_indices){(size_t[]){share.output, share.input}, 2}, request->tensor_count, false,
                          "shares");
        donate(c, "shares", share.input);
        npr_tensor_info *output = &c->infos[share.output];
        if (!output->graph_output)
            npr_fail(call, NPR_BAD_INPUT, "shares: \"%.200s\" is no output of the graph",
                     npr_tensor_name(c, share.output));
        if (output->heir_of != share.input && (output->heir_of != NPR_ABSENT || has_heir[share.input]))
            npr_fail(call, NPR_BAD_INPUT, "shares: \"%.200s\" is named twice",
                     npr_tensor_name(c, has_heir[share.input] ? share.input : share.output));
        output->heir_of = share.input;
        has_heir[share.input] = true;
    }
    /* What a shared output may turn out to be a view of had best overwrite the same input. */
    for (size_t i = request->op_count; i-- > 0 && request->share_count > 0;) {
        const npr_op *op = &request->ops[i];
        size_t source = op->inputs.count ? op->inputs.items[0] : NPR_ABSENT;
        size_t result = op->outputs.count ? op->outputs.items[0] : NPR_ABSENT;
        if (npr_bytes_of(c, source) > 0 && npr_bytes_of(c, source) == npr_bytes_of(c, result) &&
            c->infos[source].heir_of == NPR_ABSENT)
            c->infos[source].heir_of = c->infos[result].heir_of;
    }
}

void npr_analyse_graph(npr_compilation *c) {
    npr_call *call = c->call;
    const npr_compile_request *request = c->request;
    npr_require_present(call, request->tensors, request->tensor_count, "tensors");
    npr_require_present(call, request->ops, request->op_count, "ops");
    npr_limit(call, request->tensor_count, MAX_ELEMENTS, "tensors");
    npr_limit(call, request->op_count, MAX_ELEMENTS, "ops");
    npr_require_nonnegative(call, npr_value_or(request->capacity, 0), "capacity");
    if (!(request->time_limit >= 0))
        npr_fail(call, NPR_BAD_INPUT, "time_limit: must not be negative");
    c->infos = NPR_NEW_RAW(call, npr_tensor_info, request->tensor_count);
    npr_arena before = *call->arena;
    read_tensors(c);
    npr_names names = {0};
    for (size_t i = 0; i < request->op_count; i++) {
        call->op = NULL;
        require_unique_name(call, &names, "ops", i, request->ops[i].name);
        call->op = request->ops[i].name;
        check_fields(c, &request->ops[i]);
        check_extras(c, &request->ops[i], npr_extras_of(c, i));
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
        c->infos[request->outputs.items[i]].graph_output = true;
    }
    read_donations(c);
    npr_arena_rewind(call->arena, before);
    list_consumers(c);
}
