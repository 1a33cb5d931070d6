/* Asks the rules what each op becomes, and has its tensors share storage accordingly.
 *
 * The rules choose; this file sees that no choice destroys a value that is still needed. An action that cannot be
 * carried out is the rule's fault. Overwriting is only a permission, so there it just looks for a safe input. */
#include "compile/compilation.h"
#include "core/checked.h"

#include <string.h>

static npr_storage *outermost(const npr_compilation *c, npr_storage *storage) {
    npr_storage *all = c->storages.items;
    while (&all[storage->outermost] != storage) {
        storage->outermost = all[storage->outermost].outermost;
        storage = &all[storage->outermost];
    }
    return storage;
}

static void join(npr_compilation *c, size_t tensor, size_t storage_index) {
    npr_tensor_info *info = &c->tensors[tensor];
    npr_storage *storage = &c->storages.items[storage_index];
    npr_storage *whole = outermost(c, storage);
    info->storage = storage_index;
    storage->graph_input |= info->graph_input;
    storage->graph_output |= info->graph_output;
    storage->grouped |= info->grouped;
    storage->atomic |= info->atomic;
    storage->last_op = npr_max(storage->last_op, info->graph_input ? (int64_t)c->request->op_count : info->last_read);
    whole->last_op = npr_max(whole->last_op, storage->last_op);
    whole->fixed_addr |= info->fixed_addr;
}

/* An empty tensor needs no storage, unless its address matters to a group or to the atomic region. */
static void give_own_storage(npr_compilation *c, size_t tensor, size_t op) {
    const npr_tensor_info *info = &c->tensors[tensor];
    if (info->bytes == 0 && !info->grouped && !info->atomic)
        return;
    size_t index = c->storages.count;
    c->storages.items[c->storages.count++] = (npr_storage){.bytes = info->bytes,
                                                           .first_op = (int64_t)op,
                                                           .last_op = (int64_t)op,
                                                           .container = NPR_ABSENT,
                                                           .outermost = index,
                                                           .next = NPR_ABSENT,
                                                           .previous = NPR_ABSENT};
    join(c, tensor, index);
}

/* This and the next two give the reason why the action is impossible, or NULL. */
static const char *alias(npr_compilation *c, size_t result, size_t source, size_t op) {
    c->tensors[result].constant = c->tensors[source].constant && c->tensors[result].bytes > 0;
    if (c->tensors[result].bytes == 0)
        give_own_storage(c, result, op);
    else if (!c->tensors[result].constant)
        join(c, result, c->tensors[source].storage);
    bool lost = c->tensors[result].constant && c->tensors[result].graph_output;
    return lost ? "an output of the graph would then be a constant, with no place in the arena" : NULL;
}

static const char *make_view(npr_compilation *c, size_t index) {
    const npr_op *op = &c->request->ops[index];
    size_t source = op->inputs.count ? op->inputs.items[0] : NPR_ABSENT;
    size_t result = op->outputs.count ? op->outputs.items[0] : NPR_ABSENT;
    if (source == NPR_ABSENT || result == NPR_ABSENT || c->tensors[source].bytes != c->tensors[result].bytes)
        return "its first input and its first output differ in size";
    for (size_t i = 1; i < op->outputs.count; i++)
        if (op->outputs.items[i] != NPR_ABSENT && c->tensors[op->outputs.items[i]].last_read >= 0)
            return "another of its outputs is read";
    return alias(c, result, source, index);
}

static const char *make_in_place(npr_compilation *c, size_t index) {
    const npr_op *op = &c->request->ops[index];
    if (!op->concat_axis.given)
        return "it is no concat";
    size_t result = op->outputs.items[0];
    size_t parts = 0;
    size_t last_part = NPR_ABSENT;
    for (size_t i = 0; i < op->inputs.count; i++) {
        if (npr_bytes_of(c, op->inputs.items[i]) > 0) {
            parts++;
            last_part = op->inputs.items[i];
        }
    }
    if (parts == 1)
        return alias(c, result, last_part, index);
    if (npr_concat_rows(c, op) > 1)
        return "its inputs are interleaved";
    give_own_storage(c, result, index);
    npr_storage *whole = npr_storage_of(c, result);
    int64_t offset = 0;
    for (size_t i = 0; i < op->inputs.count; i++) {
        npr_storage *part = npr_storage_of(c, op->inputs.items[i]);
        if (npr_bytes_of(c, op->inputs.items[i]) == 0)
            continue;
        if (!part || part->graph_input || part->container != NPR_ABSENT || part->grouped || part->atomic)
            return "the address of one of its inputs is decided already";
        if (c->tensors[op->inputs.items[i]].ragged)
            return "one of its inputs ends inside a byte";
        part->container = part->outermost = c->tensors[result].storage;
        part->offset = offset;
        offset += part->bytes;
        whole->first_op = npr_min(whole->first_op, part->first_op);
        whole->last_op = npr_max(whole->last_op, part->last_op);
        whole->fixed_addr |= part->fixed_addr;
    }
    return NULL;
}

static bool same_shape(const npr_compilation *c, size_t a, size_t b) {
    const npr_tensor *x = &c->request->tensors[a];
    const npr_tensor *y = &c->request->tensors[b];
    return c->tensors[a].bytes == c->tensors[b].bytes && x->rank == y->rank &&
           (x->rank == 0 || memcmp(x->shape, y->shape, x->rank * sizeof *x->shape) == 0);
}

/* The input whose place the first output can take, or NPR_ABSENT. */
static size_t overwritable_input(npr_compilation *c, size_t index) {
    const npr_op *op = &c->request->ops[index];
    size_t result = op->outputs.count ? op->outputs.items[0] : NPR_ABSENT;
    if (npr_bytes_of(c, result) == 0 || c->tensors[result].atomic)
        return NPR_ABSENT;
    /* An element is written just after it is read, which is safe only for inputs that line up with the output. */
    for (size_t i = 0; i < op->inputs.count; i++) {
        npr_storage *storage = npr_storage_of(c, op->inputs.items[i]);
        if (storage && (storage->container != NPR_ABSENT || !same_shape(c, op->inputs.items[i], result)))
            outermost(c, storage)->misaligned_for = index + 1;
    }
    for (size_t i = 0; i < op->inputs.count; i++) {
        const npr_storage *storage = npr_storage_of(c, op->inputs.items[i]);
        if (storage && storage->container == NPR_ABSENT && storage->misaligned_for != index + 1 &&
            storage->last_op == (int64_t)index && !storage->grouped && !storage->atomic && !storage->fixed_addr)
            return op->inputs.items[i];
    }
    return NPR_ABSENT;
}

static void make_kernel(npr_compilation *c, size_t index, npr_record *facts) {
    npr_call *call = c->call;
    const npr_op *op = &c->request->ops[index];
    npr_op_plan *plan = &c->ops[index];
    plan->overwrites = npr_ask(call, facts, "overwrite").integer ? overwritable_input(c, index) : NPR_ABSENT;
    plan->tiling_size = npr_value_or(op->tiling_size, npr_ask(call, facts, "tiling_size").integer);
    c->launch_choices[index].format = op->format ? op->format : npr_ask(call, facts, "format").text;
    c->launch_choices[index].trailer_room = npr_optional_of(npr_ask(call, facts, "?trailer_room"));
    for (size_t i = 0; i < op->outputs.count; i++) {
        if (i == 0 && plan->overwrites != NPR_ABSENT)
            join(c, op->outputs.items[0], c->tensors[plan->overwrites].storage);
        else if (op->outputs.items[i] != NPR_ABSENT)
            give_own_storage(c, op->outputs.items[i], index);
    }
}

static void carry_out_action(npr_compilation *c, size_t index) {
    npr_call *call = c->call;
    npr_record *facts = npr_op_facts(c, index);
    npr_rule rule = npr_ask_rule(call, facts, "#op_action");
    const char *action = npr_ask(call, facts, "action").text;
    bool is_kernel = strcmp(action, "kernel") == 0;
    bool is_view = strcmp(action, "view") == 0;
    c->ops[index] = (npr_op_plan){.action = is_kernel ? NPR_ACTION_KERNEL
                                            : is_view ? NPR_ACTION_VIEW
                                                      : NPR_ACTION_IN_PLACE,
                                  .overwrites = NPR_ABSENT};
    const char *obstacle = is_kernel ? NULL : is_view ? make_view(c, index) : make_in_place(c, index);
    if (obstacle)
        npr_fail(call, NPR_BAD_RULES, "%s:%" PRId64 ": rule \"%s\" chose %s, but %s", rule.file, rule.line, rule.name,
                 action, obstacle);
    if (c->request->ops[index].concat_axis.given)
        c->ops[index].rule = rule;
    if (is_kernel)
        make_kernel(c, index, facts);
}

/* Of all that the rules work out about an op, only its format has to last. */
static void lower(npr_compilation *c, size_t index) {
    npr_call *call = c->call;
    npr_arena *own = call->arena;
    npr_arena empty = *c->scratch;
    call->arena = c->scratch;
    carry_out_action(c, index);
    call->arena = own;
    const char **format = &c->launch_choices[index].format;
    if (*format)
        *format = npr_copy_string(call, *format, strlen(*format));
    npr_arena_rewind(c->scratch, empty);
}

void npr_lower_ops(npr_compilation *c) {
    const npr_compile_request *request = c->request;
    c->storages.items = NPR_NEW_RAW(c->call, npr_storage, request->tensor_count);
    c->launch_choices = NPR_NEW(c->call, struct npr_launch_choice, request->op_count);
    for (size_t i = 0; i < request->inputs.count; i++)
        if (c->tensors[request->inputs.items[i]].storage == NPR_ABSENT)
            give_own_storage(c, request->inputs.items[i], 0);
    for (size_t i = 0; i < request->op_count; i++) {
        c->call->op = request->ops[i].name;
        lower(c, i);
    }
    c->call->op = NULL;
}
