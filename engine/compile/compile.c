#include "compile/pipeline.h"

#include "core/clock.h"

enum { MAX_NESTING = 64 };

typedef struct {
    const npr_compile_request *request;
    npr_arena *spent; /* or NULL */
    int depth;
    double deadline;
    npr_graph_plan *plan;
} job;

static void plan_memory(npr_call *call, void *data);

/* A body is a graph of its own, all of whose tensors lie in one workspace of its op. */
static const npr_compile_result *const *plan_bodies(npr_call *call, const job *outer, const npr_op *op) {
    npr_limit(call, (size_t)outer->depth + 1, MAX_NESTING, "bodies within each other");
    const npr_compile_result **results = NPR_NEW(call, const npr_compile_result *, op->body_count);
    for (size_t i = 0; i < op->body_count; i++) {
        npr_body *body = (npr_body *)&op->bodies[i]; /* the graph's own */
        job inner = {.request = body->graph, .depth = outer->depth + 1};
        if (npr_try(call, plan_memory, &inner) != NPR_OK)
            npr_fail(call, call->status, "op \"%.200s\": body \"%.200s\": %s", op->name, body->name, call->message);
        results[i] = &inner.plan->result;
        body->graph = results[i]->graph;
    }
    return results;
}

static void plan_memory(npr_call *call, void *data) {
    job *j = data;
    npr_dag *graph = npr_copy_graph(call, j->request, j->depth > 0);
    npr_rewrite_graph(call, graph);
    npr_goal *goal = npr_ask_goal(call, graph, j->depth);
    while (npr_copy_late_states(call, graph, goal))
        goal = npr_ask_goal(call, graph, j->depth);
    goal->deadline = j->deadline;
    for (size_t op = 0; op < graph->op_count; op++) {
        if (graph->ops[op].body_count > 0)
            goal->bodies[op] = plan_bodies(call, j, &graph->ops[op]);
        for (size_t i = 0; i < graph->ops[op].body_count; i++)
            graph->edited |= goal->bodies[op][i]->edited;
    }
    if (j->spent)
        npr_arena_free(j->spent);

    npr_best_attempt best = npr_find_best_attempt(&(npr_context){.call = call, .graph = graph, .goal = goal});
    j->plan = npr_give_addresses(&best);
    npr_explain_sizes(j->plan);
    if (!best.attempt->packing.fits)
        npr_refuse_overfull(j->plan, best.least);
}

npr_graph_plan *npr_plan_graph(npr_call *call, const npr_compile_request *request) {
    return npr_plan_and_release(call, request, NULL);
}

npr_graph_plan *npr_plan_and_release(npr_call *call, const npr_compile_request *request, npr_arena *spent) {
    job whole = {.request = request, .spent = spent};
    if (request->time_limit > 0)
        whole.deadline = npr_seconds(CLOCK_MONOTONIC) + request->time_limit;
    plan_memory(call, &whole);
    npr_graph_plan *plan = whole.plan;
    if (plan->context.goal->streams.of_op)
        npr_find_waits(plan);
    if (npr_has_rules(plan->context.goal, "split_cut"))
        npr_split_arena(plan);
    if (npr_has_rules(plan->context.goal, "op_arguments"))
        npr_describe_launches(plan);
    npr_generate_code(plan);
    npr_note_decided(plan);
    npr_render_files(plan);
    return plan;
}

const npr_compile_result *npr_result_of(const npr_graph_plan *plan) {
    return &plan->result;
}

npr_compile_result npr_run_compile(npr_call *call, const npr_compile_request *request) {
    return npr_plan_graph(call, request)->result;
}
