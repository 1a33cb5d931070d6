#include "compile/retrace.h"

#include "compile/compilation.h"

typedef struct {
    npr_compilation *c;
    size_t op;
    npr_text *events;
    size_t count;
} retracing;

/* The arena in use is rewound after each event, so the text grows in the lasting one. */
static void add_event(void *user, const npr_trace_event *event) {
    retracing *r = user;
    r->count++;
    npr_call *call = r->c->call;
    call->arena = r->c->lasting;
    npr_text_add_string(call, r->events, ",\n");
    npr_text_add_string(call, r->events, event->json);
    call->arena = r->c->scratch;
}

/* The op's state keeps how its operands were shared when it was lowered, so the rules see what they saw then. */
static void ask_again(npr_call *call, void *data) {
    npr_compilation *c = ((const retracing *)data)->c;
    size_t op = ((const retracing *)data)->op;
    const npr_op_detail kept = c->details[op];
    c->ops[op].facts = NULL;
    c->details[op].code = NULL; /* so that it is written again, with the decisions that it takes */
    npr_record *facts = npr_op_facts(c, op);
    c->details[op] = kept;
    if (kept.family.name && c->plans[op].action == NPR_ACTION_KERNEL)
        npr_ask(call, facts, "#op_family");
    npr_ask(call, facts, "#op_action");
    if (c->plans[op].workspaces)
        npr_ask(call, facts, "#op_workspace");
    npr_value tiling = c->plans[op].concat ? npr_ask(call, facts, "?concat_tiling") : (npr_value){0};
    if (tiling.type == NPR_VALUE_RECORD) {
        const npr_list *tiles = npr_ask(call, tiling.record, "tiles").list;
        for (size_t i = 0; i < tiles->count; i++)
            npr_ask(call, tiles->items[i].record, "scratch");
    }
    if (kept.code)
        npr_ask(call, facts, "code");
}

size_t npr_retrace_op(npr_call *call, const npr_compile_result *result, size_t op, npr_text *events) {
    retracing r = {(npr_compilation *)((const char *)result - offsetof(npr_compilation, result)), op, events, 0};
    npr_listener listener = call->listener;
    call->listener = (npr_listener){.user = &r, .trace = add_event};
    call->arena = r.c->scratch;
    npr_status status = npr_try(call, ask_again, &r);
    call->arena = r.c->lasting;
    call->listener = listener;
    npr_arena_free(r.c->scratch);
    if (status == NPR_NO_MEMORY)
        npr_fail_no_memory(call);
    call->status = NPR_OK;
    call->message[0] = '\0';
    return r.count;
}
