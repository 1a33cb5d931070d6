/* The public function of each pass. */
#include "api/engine.h"
#include "codegen/args.h"
#include "codegen/concat.h"
#include "compile/compile.h"
#include "graph/query.h"
#include "memory/memory.h"
#include "memory/planner/plan.h"
#include "tiling/boxes.h"
#include "json/eval.h"

typedef struct {
    const void *request;
    const void *result;
} exchange;

#define REQUIRE(array, count) npr_require_present(call, request.array, request.count, #array)

/* Defines npr_NAME(), which reads the caller's request, checks its arrays, and keeps the result of npr_run_NAME(). */
#define PASS(name, checks)                                                                                             \
    static void name##_body(npr_call *call, void *data) {                                                              \
        exchange *both = data;                                                                                         \
        npr_##name##_request request;                                                                                  \
        npr_require_rules(call);                                                                                       \
        npr_read_versioned(call, &request, sizeof request, both->request);                                             \
        checks;                                                                                                        \
        npr_##name##_result result = npr_run_##name(call, &request);                                                   \
        both->result = npr_copy(call, &result, sizeof result);                                                         \
    }                                                                                                                  \
    npr_status npr_##name(npr_engine *engine, const npr_##name##_request *request,                                     \
                          const npr_##name##_result **result) {                                                        \
        exchange both = {.request = request};                                                                          \
        npr_status status = npr_engine_run(engine, name##_body, &both);                                                \
        if (result)                                                                                                    \
            *result = both.result;                                                                                     \
        return status;                                                                                                 \
    }

PASS(split, REQUIRE(blocks, block_count))
PASS(pool, REQUIRE(buffers, buffer_count))
PASS(args, REQUIRE(sub_ops, sub_op_count))
PASS(memcheck, (REQUIRE(sub_ops, sub_op_count), REQUIRE(workspaces, workspace_count)))
PASS(regions, (request.rank ? (REQUIRE(offsets, region_count), REQUIRE(shapes, region_count)) : (void)0))
PASS(concat, REQUIRE(inputs, input_count))
PASS(plan, (REQUIRE(buffers, buffer_count), REQUIRE(groups, group_count)))
PASS(graph, (REQUIRE(ops, op_count), REQUIRE(relinks, relink_count)))
PASS(compile, (void)0)

typedef struct {
    npr_bytes image;
    size_t count;
} unpooling;

static void unpool(npr_call *call, void *data) {
    unpooling *job = data;
    job->count = npr_run_unpool(call, job->image);
}

npr_status npr_unpool(npr_engine *engine, npr_bytes image, size_t *count) {
    unpooling job = {.image = image};
    npr_status status = npr_engine_run(engine, unpool, &job);
    if (count)
        *count = job.count;
    return status;
}

typedef struct {
    const char *name; /* of a dtype or a parameter */
    const int64_t *shape;
    size_t rank;
    int64_t value, padded;
} measuring;

static void measure_tensor(npr_call *call, void *data) {
    measuring *job = data;
    npr_require_rules(call);
    npr_require_present(call, job->shape, job->rank, "shape");
    job->value = npr_tensor_bytes(call, npr_find_dtype(call, job->name), job->shape, job->rank);
    job->padded = npr_padded_bytes(call, job->value);
}

npr_status npr_tensor_size(npr_engine *engine, const char *dtype, const int64_t *shape, size_t rank, int64_t *bytes,
                           int64_t *padded) {
    measuring job = {.name = dtype, .shape = shape, .rank = rank};
    npr_status status = npr_engine_run(engine, measure_tensor, &job);
    if (bytes)
        *bytes = job.value;
    if (padded)
        *padded = job.padded;
    return status;
}

static void find_parameter(npr_call *call, void *data) {
    measuring *job = data;
    npr_require_rules(call);
    npr_require_present(call, job->name, 1, "name");
    job->value = npr_find_parameter(call, job->name);
}

npr_status npr_parameter(npr_engine *engine, const char *name, int64_t *value) {
    measuring job = {.name = name};
    npr_status status = npr_engine_run(engine, find_parameter, &job);
    if (value)
        *value = job.value;
    return status;
}

static void evaluate(npr_call *call, void *data) {
    npr_evaluation *job = data;
    npr_require_rules(call);
    npr_require_present(call, job->request.data, 1, "request");
    npr_evaluate(call, job);
}

npr_status npr_eval(npr_engine *engine, const char *request, size_t size, uint32_t flags, const char **result) {
    npr_evaluation job = {.request = {request, size}, .explain = flags & NPR_EVAL_EXPLAIN};
    npr_status status = npr_engine_run(engine, evaluate, &job);
    if (result)
        *result = job.result;
    return status;
}
