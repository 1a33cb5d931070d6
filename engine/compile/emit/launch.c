/* What a runtime needs to launch each kernel: its arguments, and in the pool its name, format and memcheck trailer. */
#include "compile/emit/emit.h"

#include "codegen/binding.h"
#include "memory/memory.h"

#include <string.h>

typedef struct {
    npr_graph_plan *plan;
    npr_arena *home;
    npr_names signatures;          /* most kernels have one of a few lists of arguments */
    const npr_args_result **lists; /* in step with those */
    size_t op;                     /* in hand */
    npr_bytes trailer;             /* of that */
} launches;

static const npr_port *ports_of(const npr_context *context, npr_indices operands, npr_port_kind if_absent) {
    npr_port *ports = NPR_NEW_RAW(context->call, npr_port, operands.count);
    npr_operand *tensors = NPR_NEW_RAW(context->call, npr_operand, operands.count);
    for (size_t i = 0; i < operands.count; i++) {
        size_t tensor = operands.items[i];
        ports[i] = (npr_port){.kind = if_absent};
        if (tensor == NPR_ABSENT)
            continue;
        tensors[i] = (npr_operand){.size = context->goal->tensors[tensor].stored,
                                   .rank = (int64_t)context->graph->tensors[tensor].rank};
        ports[i] = (npr_port){.kind = NPR_PORT_REQUIRED, .tensors = &tensors[i], .tensor_count = 1};
    }
    return ports;
}

/* The format and the sizes decide all else about a list. */
static const npr_args_result *keep_list(launches *l, npr_args_result args) {
    npr_call *call = l->plan->context.call;
    npr_text signature = {0};
    npr_text_add(call, &signature, args.format, strlen(args.format) + 1);
    for (size_t i = 0; i < args.arg_count; i++)
        npr_text_add(call, &signature, (const char *)&args.args[i].size, sizeof args.args[i].size);
    size_t number = npr_names_add_copy(call, l->home, &l->signatures, npr_text_bytes(signature));
    if (!l->lists[number]) {
        args.format = npr_name_at(&l->signatures, number);
        args.args = npr_keep(call, args.args, args.arg_count * sizeof *args.args);
        l->lists[number] = npr_keep(call, &args, sizeof args);
    }
    return l->lists[number];
}

/* The kernel would be handed an address that the plan does not have. */
static void require_workspaces(const launches *l, const npr_binding *binding) {
    npr_call *call = l->plan->context.call;
    size_t count = l->plan->ops[l->op].workspace_count;
    for (size_t i = 0; i < binding->entries.count; i++) {
        const npr_arg *arg = &binding->entries.items[i].arg;
        bool names_one = npr_settings_of(call)->words[binding->entries.items[i].word].workspace && !arg->all;
        if (!names_one || arg->sub_op >= 0 || (size_t)arg->index < count)
            continue;
        const char *problem = npr_format(
            call, "names {%s%" PRId64 "}, but the op has %zu workspace%s; the first is {%s0}, and {%s*} is all of them",
            arg->word, arg->index, count, count == 1 ? "" : "s", arg->word, arg->word);
        npr_rule rule = l->plan->context.attempt->ops[l->op].format_rule;
        if (rule.name)
            npr_fail_rule(call, rule, "gives a format that %s", problem);
        npr_fail(call, NPR_BAD_INPUT, "format: %s", problem);
    }
}

static void describe(npr_call *call, void *data) {
    launches *l = data;
    const npr_context *context = &l->plan->context;
    const npr_op *op = &context->graph->ops[l->op];
    const npr_op_state *state = &context->attempt->ops[l->op];
    npr_op_plan *plan = &l->plan->ops[l->op];
    npr_operator ports = {.inputs = ports_of(context, op->inputs, NPR_PORT_OPTIONAL),
                          .input_count = op->inputs.count,
                          .outputs = ports_of(context, op->outputs, NPR_PORT_DYNAMIC),
                          .output_count = op->outputs.count};
    npr_binding binding = npr_bind(call, &(npr_args_request){.format = state->format, .op = &ports});
    require_workspaces(l, &binding);
    plan->args = keep_list(l, npr_args_of(call, &binding));

    int64_t *sizes = NPR_NEW_RAW(call, int64_t, plan->workspace_count);
    for (size_t k = 0; k < plan->workspace_count; k++)
        sizes[k] = plan->workspaces[k].size;
    npr_memcheck_request request = {.workspaces = sizes,
                                    .workspace_count = plan->workspace_count,
                                    .tiling_size = plan->tiling_size,
                                    .max_tiling_size = state->trailer_room};
    npr_memcheck_result memcheck = npr_memcheck_of(call, &binding, &request);
    plan->lookup_mismatch = memcheck.lookup_mismatch && !npr_settings_of(call)->lookup_by_port;
    l->trailer = (npr_bytes){npr_keep(call, memcheck.bytes.data, memcheck.bytes.size), memcheck.bytes.size};
}

static npr_bytes with_terminator(const char *text) {
    return (npr_bytes){text, strlen(text) + 1};
}

void npr_describe_launches(npr_graph_plan *plan) {
    npr_call *call = plan->context.call;
    const npr_dag *graph = plan->context.graph;
    launches l = {.plan = plan, .home = call->arena, .lists = NPR_NEW(call, const npr_args_result *, graph->op_count)};
    npr_pool_builder pool = {0};
    for (l.op = 0; l.op < graph->op_count; l.op++) {
        npr_op_plan *op = &plan->ops[l.op];
        if (op->action != NPR_ACTION_KERNEL)
            continue;
        call->op = graph->ops[l.op].name;
        npr_run_briefly(call, describe, &l);
        op->memcheck_id = npr_pool_add(call, &pool, l.trailer);
        op->format_id = npr_pool_add(call, &pool, with_terminator(op->args->format));
        op->name_id = npr_pool_add(call, &pool, with_terminator(graph->ops[l.op].name));
    }
    call->op = NULL;
    plan->result.pool = npr_pool_image(call, &pool);
}
