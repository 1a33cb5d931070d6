#include "json/eval.h"

#include "json/record.h"

#include <string.h>

enum { MAX_TRACE_BYTES = 512 * 1024 * 1024 };

extern const npr_eval_op npr_split_op, npr_pool_op, npr_unpool_op, npr_target_op, npr_plan_op, npr_args_op,
    npr_memcheck_op, npr_tensor_size_op, npr_regions_op, npr_concat_op, npr_graph_op, npr_compile_op;

const npr_eval_op *const npr_eval_ops[] = {&npr_split_op,
                                           &npr_pool_op,
                                           &npr_unpool_op,
                                           &npr_target_op,
                                           &npr_plan_op,
                                           &npr_args_op,
                                           &npr_memcheck_op,
                                           &npr_tensor_size_op,
                                           &npr_regions_op,
                                           &npr_concat_op,
                                           &npr_graph_op,
                                           &npr_compile_op,
                                           NULL};

typedef struct {
    const char *code, *message;
} fault_row;

NPR_RECORD(fault, fault_row) = {
    FIELD(fault_row, code, string, "The kind of fault, which stays the same between releases.", REQUIRED),
    FIELD(fault_row, message, string, "Where and why.", REQUIRED, .schema = "{'minLength':1}"),
    {0}};

NPR_RECORD(error, fault_row) = {WHOLE("error", fault, "Why the request was refused.", REQUIRED), {0}};

typedef struct {
    npr_evaluation *evaluation;
    npr_text result;
    /* For --explain. The trace has its own arena, because passes rewind the call's. */
    npr_call *call;
    npr_listener outer;
    npr_arena trace_arena;
    npr_text trace;
} evaluating;

typedef struct {
    npr_bytes text;
    bool known;
} probe;

static void find_op(npr_call *call, void *data) {
    probe *request = data;
    const char *op = npr_json_string(npr_json_get(npr_parse_json(call, request->text, 1).json, "op"));
    for (size_t i = 0; op && npr_eval_ops[i]; i++)
        request->known |= strcmp(op, npr_eval_ops[i]->name) == 0;
}

bool npr_is_request(npr_call *call, npr_bytes text) {
    probe request = {.text = text};
    if (npr_try(call, find_op, &request) != NPR_OK)
        npr_forgive(call);
    return request.known;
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
    npr_expect(request, npr_json_is(request.json, NPR_JSON_OBJECT), "an object");
    const char *names[NPR_COUNT(npr_eval_ops)] = {0};
    for (size_t i = 0; npr_eval_ops[i]; i++)
        names[i] = npr_eval_ops[i]->name;
    uint32_t chosen = 0;
    npr_read(npr_member(&request, "op"), &(npr_kind){.words = names}, &chosen);
    const npr_eval_op *operation = npr_eval_ops[chosen];
    void *asked = npr_take_zeroed(call, 1, operation->request->size);
    void *answered = npr_take_zeroed(call, 1, operation->result->size);
    request.scope = NPR_NEW(call, npr_json_names, 1);
    npr_read(request, operation->request, asked);
    operation->run(request, asked, answered);
    npr_write((npr_writer){call, .text = &e->result}, operation->result, answered);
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
        e->result = (npr_text){0};
        npr_write((npr_writer){call, .text = &e->result}, &npr_error_json,
                  &(fault_row){npr_status_name(status), call->message});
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
