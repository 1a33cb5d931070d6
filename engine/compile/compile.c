#include "compile/compilation.h"

#include "core/clock.h"

#include <string.h>

enum { MAX_NESTING = 64 };

static void free_scratch(void *arena) {
    npr_arena_free(arena);
}

bool npr_has_rules(const npr_compilation *c, const char *decision) {
    for (size_t i = 0; i < c->decided->count; i++)
        if (strcmp(c->decided->items[i].text, decision) == 0)
            return true;
    return false;
}

static void plan(npr_call *call, void *compilation);

/* A body is a graph of its own, all of whose tensors lie in one workspace of its op. */
static const npr_compile_result *plan_body(const npr_compilation *c, size_t op, npr_body body) {
    npr_call *call = c->call;
    npr_limit(call, (size_t)c->depth + 1, MAX_NESTING, "bodies within each other");
    npr_compile_request *graph = NPR_NEW(call, npr_compile_request, 1);
    npr_read_versioned(call, graph, sizeof *graph, body.graph);
    npr_compilation *inner = NPR_NEW(call, npr_compilation, 1);
    *inner = (npr_compilation){call, graph, c->lasting, c->scratch, .depth = c->depth + 1};
    if (npr_try(call, plan, inner) != NPR_OK)
        npr_fail(call, call->status, "op \"%.200s\": body \"%.200s\": %s", c->request->ops[op].name, body.name,
                 call->message);
    return npr_copy(call, &inner->result, sizeof inner->result);
}

static void plan(npr_call *call, void *compilation) {
    npr_compilation *c = compilation;
    npr_analyse_graph(c);
    npr_ask_placements(c);
    c->decided = npr_ask(call, c->facts, "@decided").list;
    c->bodies = NPR_NEW(call, const npr_compile_result **, c->request->op_count);
    for (size_t op = 0; op < c->request->op_count; op++) {
        const npr_op_extras *extras = npr_extras_of(c, op);
        if (extras->body_count > 0)
            c->bodies[op] = NPR_NEW(call, const npr_compile_result *, extras->body_count);
        for (size_t i = 0; i < extras->body_count; i++)
            c->bodies[op][i] = plan_body(c, op, extras->bodies[i]);
    }
    npr_plan_best_variant(c);
    npr_give_addresses(c);
}

const npr_compile_result *npr_run_compile(npr_call *call, const npr_compile_request *request) {
    npr_compilation *c = NPR_NEW(call, npr_compilation, 1);
    *c = (npr_compilation){call, request, .lasting = call->arena, .scratch = NPR_NEW(call, npr_arena, 1)};
    c->deadline = request->time_limit > 0 ? npr_seconds(CLOCK_MONOTONIC) + request->time_limit : 0;
    c->scratch->allocator = call->arena->allocator;
    npr_defer(call, free_scratch, c->scratch);
    npr_arena_take(c->scratch, 1); /* opens a chunk that every op can then reuse; without it they merely go slower */
    plan(call, c);
    if (npr_has_rules(c, "split_cut"))
        npr_split_arena(c);
    if (npr_has_rules(c, "op_arguments"))
        npr_describe_launches(c);
    npr_generate_code(c);
    npr_render_files(c);
    c->result.warnings = c->warnings.items;
    c->result.warning_count = c->warnings.count;
    return &c->result;
}
