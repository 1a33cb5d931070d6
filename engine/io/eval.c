#include "io/eval.h"

#include <string.h>

enum { MAX_TRACE_BYTES = 512 * 1024 * 1024 };

static const char *const op_names[] = {"split",       "pool",    "unpool", "target", "plan",    "args", "memcheck",
                                       "tensor_size", "regions", "concat", "graph",  "compile", NULL};
static npr_operation *const operations[] = {npr_eval_split,   npr_eval_pool,   npr_eval_unpool,   npr_eval_target,
                                            npr_eval_plan,    npr_eval_args,   npr_eval_memcheck, npr_eval_tensor_size,
                                            npr_eval_regions, npr_eval_concat, npr_eval_graph,    npr_eval_compile};

typedef struct {
    npr_evaluation *evaluation;
    npr_text result;
    /* For --explain. The trace has its own arena, because passes rewind the call's. */
    npr_call *call;
    npr_listener outer;
    npr_arena trace_arena;
    npr_text trace;
} evaluating;

bool npr_is_request(npr_bytes text) {
    json_t *json = text.size <= NPR_MAX_JSON_BYTES / 16 ? json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL) : NULL;
    const char *op = json_string_value(json_object_get(json, "op"));
    bool known = false;
    for (size_t i = 0; op && op_names[i]; i++)
        known |= strcmp(op, op_names[i]) == 0;
    json_decref(json);
    return known;
}

static void collect_event(void *user, const npr_trace_event *event) {
    evaluating *e = user;
    npr_arena *own = e->call->arena;
    npr_limit(e->call, e->trace.count, MAX_TRACE_BYTES, "bytes of trace");
    e->call->arena = &e->trace_arena;
    npr_text_format(e->call, &e->trace, e->trace.count ? ",%s" : "%s", event->json);
    e->call->arena = own;
    if (e->outer.trace)
        e->outer.trace(e->outer.user, event);
}

static bool forward_progress(void *user, const npr_progress *progress) {
    const evaluating *e = user;
    return !e->outer.progress || e->outer.progress(e->outer.user, progress);
}

static void free_trace(void *arena) {
    npr_arena_free(arena);
}

static void answer(npr_call *call, void *data) {
    evaluating *e = data;
    npr_node request = npr_parse_json(call, e->evaluation->request, e->evaluation->lines_before + 1);
    npr_operation *operation = operations[npr_choice(npr_required(npr_member(&request, "op")), op_names, 0)];
    e->result.items = npr_grow(call, NULL, &e->result.capacity, 2048, 1); /* most results are then dumped only once */
    npr_dump_json(call, npr_own_json(call, operation(request)), &e->result);
}

void npr_evaluate(npr_call *call, npr_evaluation *evaluation) {
    evaluating *e = NPR_NEW(call, evaluating, 1);
    *e = (evaluating){.evaluation = evaluation,
                      .call = call,
                      .outer = call->listener,
                      .trace_arena.allocator = call->arena->allocator};
    if (evaluation->explain) {
        npr_defer(call, free_trace, &e->trace_arena);
        call->listener = (npr_listener){.user = e, .trace = collect_event, .progress = forward_progress};
    }
    npr_status status = npr_try(call, answer, e);
    call->listener = e->outer;
    if (status != NPR_OK) {
        json_t *error = json_pack("{s{ssss}}", "error", "code", npr_status_name(status), "message", call->message);
        e->result = (npr_text){0};
        npr_dump_json(call, npr_own_json(call, error), &e->result);
    }
    if (evaluation->explain) {
        e->result.count--; /* reopens the object */
        npr_text_add_string(call, &e->result, ",\"trace\":[");
        npr_text_add(call, &e->result, e->trace.count ? e->trace.items : "", e->trace.count);
        npr_text_add_string(call, &e->result, "]}");
    }
    evaluation->result = npr_text_string(call, &e->result);
    if (status != NPR_OK)
        npr_fail(call, status, "%s", call->message);
}
