/* What a runtime needs to launch each kernel: its arguments, and in the pool its name, format and memcheck trailer. */
#include "codegen/binding.h"
#include "compile/compilation.h"
#include "memory/memory.h"

#include <string.h>

typedef struct {
    npr_compilation *c;
    npr_pool_builder pool;
    npr_names signatures; /* most kernels have one of a few lists of arguments */
    NPR_LIST(npr_args_result) lists;
    size_t *list_of; /* by op */
} launches;

static const npr_port *ports_of(const npr_compilation *c, npr_indices operands, npr_port_kind if_absent) {
    npr_port *ports = NPR_NEW_RAW(c->call, npr_port, operands.count);
    npr_operand *tensors = NPR_NEW_RAW(c->call, npr_operand, operands.count);
    for (size_t i = 0; i < operands.count; i++) {
        size_t tensor = operands.items[i];
        ports[i] = (npr_port){.kind = if_absent};
        if (tensor == NPR_ABSENT)
            continue;
        tensors[i] = (npr_operand){c->infos[tensor].stored, (int64_t)c->request->tensors[tensor].rank};
        ports[i] = (npr_port){NPR_PORT_REQUIRED, &tensors[i], 1};
    }
    return ports;
}

/* The format and the sizes decide all else about a list. */
static npr_bytes signature_of(npr_call *call, const npr_args_result *args) {
    npr_text key = {0};
    npr_text_add(call, &key, args->format, strlen(args->format) + 1);
    for (size_t i = 0; i < args->arg_count; i++)
        npr_text_add(call, &key, (const char *)&args->args[i].size, sizeof args->args[i].size);
    return npr_text_bytes(key);
}

static size_t keep_list(launches *l, npr_args_result args, npr_bytes signature) {
    npr_call *call = l->c->call;
    size_t number = npr_names_find(&l->signatures, signature);
    if (number != NPR_ABSENT)
        return number;
    args.format = npr_format(call, "%s", args.format);
    args.args = npr_copy(call, args.args, args.arg_count * sizeof *args.args);
    *NPR_PUSH(call, l->lists) = args;
    return npr_names_add(call, &l->signatures,
                         (npr_bytes){npr_copy(call, signature.data, signature.size), signature.size});
}

static int64_t pool_text(launches *l, const char *text) {
    return npr_pool_add(l->c->call, &l->pool, (npr_bytes){text, strlen(text) + 1});
}

static void warn_of_missing_workspace(npr_compilation *c, size_t op, const npr_binding *binding) {
    enum { MAX_WARNINGS = 20 };
    npr_call *call = c->call;
    npr_rule rule = c->ops[op].format_rule;
    size_t count = c->details[op].workspace_count;
    for (size_t i = 0; i < binding->entries.count && c->warnings.count < MAX_WARNINGS; i++) {
        const npr_arg *arg = &binding->entries.items[i].arg;
        if (!npr_settings_of(call)->words[binding->entries.items[i].word].workspace || arg->all || arg->sub_op >= 0 ||
            (size_t)arg->index < count)
            continue;
        npr_text text = {0};
        if (rule.name)
            npr_text_format(call, &text, "%s:%" PRId64 ": rule \"%s\": ", rule.file, rule.line, rule.name);
        npr_text_add_string(call, &text, "op ");
        npr_text_add_quoted(call, &text, npr_format(call, "%.200s", call->op));
        npr_text_format(call, &text,
                        " has %zu workspace%s, but its format names {%s%" PRId64
                        "}; the first is {%s0}, and {%s*} is all of them",
                        count, count == 1 ? "" : "s", arg->word, arg->index, arg->word, arg->word);
        *NPR_PUSH(call, c->warnings) = text.items;
        return;
    }
}

static void describe(launches *l, size_t index) {
    npr_compilation *c = l->c;
    npr_call *call = c->call;
    const npr_op *op = &c->request->ops[index];
    npr_op_plan *plan = &c->plans[index];
    npr_arena *own = call->arena;
    npr_arena empty = *c->scratch;
    call->arena = c->scratch;
    npr_operator ports = {.inputs = ports_of(c, op->inputs, NPR_PORT_OPTIONAL),
                          .input_count = op->inputs.count,
                          .outputs = ports_of(c, op->outputs, NPR_PORT_DYNAMIC),
                          .output_count = op->outputs.count};
    npr_binding binding = npr_bind(call, &(npr_args_request){.format = c->ops[index].format, .op = &ports});
    npr_args_result args = npr_args_of(call, &binding);
    npr_memcheck_result memcheck =
        npr_memcheck_of(call, &binding,
                        &(npr_memcheck_request){.workspaces = c->details[index].workspace_sizes,
                                                .workspace_count = c->details[index].workspace_count,
                                                .tiling_size = plan->tiling_size,
                                                .max_tiling_size = c->ops[index].trailer_room});
    npr_bytes signature = signature_of(call, &args);
    call->arena = own;

    warn_of_missing_workspace(c, index, &binding);
    l->list_of[index] = keep_list(l, args, signature);
    plan->lookup_mismatch = memcheck.lookup_mismatch;
    npr_bytes trailer = {npr_copy(call, memcheck.bytes.data, memcheck.bytes.size), memcheck.bytes.size};
    plan->memcheck_id = npr_pool_add(call, &l->pool, trailer);
    plan->format_id = pool_text(l, l->lists.items[l->list_of[index]].format);
    plan->name_id = pool_text(l, op->name);
    npr_arena_rewind(c->scratch, empty);
}

void npr_describe_launches(npr_compilation *c) {
    npr_call *call = c->call;
    launches l = {.c = c, .list_of = NPR_NEW(call, size_t, c->request->op_count)};
    for (size_t i = 0; i < c->request->op_count; i++) {
        call->op = c->request->ops[i].name;
        if (c->plans[i].action == NPR_ACTION_KERNEL)
            describe(&l, i);
    }
    call->op = NULL;
    for (size_t i = 0; i < c->request->op_count; i++) /* only now has the list stopped moving */
        if (c->plans[i].action == NPR_ACTION_KERNEL)
            c->plans[i].args = &l.lists.items[l.list_of[i]];
    c->result.pool = npr_pool_image(call, &l.pool);
}
