/* One small request for each typed call. Each gives its status, and after success a number that sums up the answer. */
#pragma once

#include "support.h"

typedef struct {
    const char *name;
    npr_status (*run)(npr_engine *engine, int64_t *answer);
} workload;

static inline int64_t digest(const void *bytes, size_t size) {
    uint64_t sum = size;
    for (size_t i = 0; i < size; i++)
        sum = sum * 31 + ((const uint8_t *)bytes)[i];
    return (int64_t)(sum >> 1);
}

#define ANSWER(call, value)                                                                                            \
    npr_status status = call;                                                                                          \
    *answer = status == NPR_OK ? (int64_t)(value) : 0;                                                                 \
    return status

static inline npr_status run_split(npr_engine *engine, int64_t *answer) {
    static const npr_block blocks[] = {{0}, {512, 0, NPR_BLOCK_FIRST_CONTINUOUS}, {1024, 0, NPR_BLOCK_LAST_CONTINUOUS}};
    npr_split_request request = {sizeof request, blocks, 3, 4096, .io_end = {true, 8192}};
    const npr_split_result *result;
    ANSWER(npr_split(engine, &request, &result), result->segments[1].size + (int64_t)result->segment_count);
}

static inline npr_status run_pool(npr_engine *engine, int64_t *answer) {
    static const char large[40000];
    npr_pool_request request = {sizeof request, (npr_bytes[]){{"ab", 2}, {large, sizeof large}, {"ab", 2}}, 3};
    const npr_pool_result *result;
    size_t count = 0;
    npr_status pooled = npr_pool(engine, &request, &result);
    ANSWER(pooled == NPR_OK ? npr_unpool(engine, result->image, &count) : pooled, count);
}

static const npr_operand some_tensors[] = {{64, 2}, {96, NPR_UNKNOWN_RANK}};
static const npr_port some_ports[] = {{NPR_PORT_REQUIRED, some_tensors, 1}, {NPR_PORT_DYNAMIC, some_tensors, 2}};
static const npr_operator some_op = {some_ports, 2, some_ports, 1, 19};

static inline npr_status run_args(npr_engine *engine, int64_t *answer) {
    npr_args_request request = {sizeof request, "{i0}{i_desc1}{o*}{skn19i0}{#7}", &some_op, &some_op, 1};
    const npr_args_result *result;
    ANSWER(npr_args(engine, &request, &result), result->size + digest(result->format, strlen(result->format)) / 2);
}

static inline npr_status run_memcheck(npr_engine *engine, int64_t *answer) {
    npr_memcheck_request request = {sizeof request, "{i*}{o0*}{ws*}{t}", &some_op, .tiling_size = 6};
    const npr_memcheck_result *result;
    ANSWER(npr_memcheck(engine, &request, &result), digest(result->bytes.data, result->bytes.size));
}

static inline npr_status run_tensor_size(npr_engine *engine, int64_t *answer) {
    int64_t padded;
    ANSWER(npr_tensor_size(engine, "int4", (int64_t[]){3, 3}, 2, NULL, &padded), padded);
}

static inline npr_status run_regions(npr_engine *engine, int64_t *answer) {
    enum { COUNT = 3000 };
    int64_t offsets[COUNT];
    int64_t shapes[COUNT];
    for (int i = 0; i < COUNT; i++) {
        offsets[i] = i;
        shapes[i] = 1;
    }
    const npr_regions_result *result;
    ANSWER(npr_regions(engine, &(npr_regions_request){sizeof(npr_regions_request), offsets, shapes, 1, COUNT}, &result),
           result->continuous);
}

static inline npr_status run_concat(npr_engine *engine, int64_t *answer) {
    static const npr_extent narrow[] = {{.formula = "rows"}, {.formula = "2*a"}};
    static const npr_extent wide[] = {{.formula = "rows"}, {.formula = "4*a"}};
    npr_concat_tensor input = {.shape = narrow, .rank = 2, .padded = true};
    npr_concat_request request = {sizeof request, "int8", (npr_concat_tensor[]){input, input}, 2,
                                  .output = {.shape = wide, .rank = 2}};
    const npr_concat_result *result;
    ANSWER(npr_concat(engine, &request, &result), digest(result->code, strlen(result->code)));
}

static inline npr_status run_plan(npr_engine *engine, int64_t *answer) {
    static const npr_gap gap = {1, 3, 1, 2, true};
    static const npr_buffer buffers[] = {{.upper = 4, .size = 3, .gaps = &gap, .gap_count = 1},
                                         {.lower = 1, .upper = 3, .size = 3, .alignment = {true, 2}},
                                         {.lower = 2, .upper = 5, .size = 1, .offset = {true, 1}},
                                         {.lower = 6, .upper = 7, .size = 5, .alignment = {true, 4}},
                                         {.lower = 6, .upper = 8, .size = 5, .alignment = {true, 4}}};
    npr_plan_request request = {sizeof request, buffers, .buffer_count = NPR_COUNT(buffers)};
    const npr_plan_result *result;
    ANSWER(npr_plan(engine, &request, &result), digest(result->offsets, NPR_COUNT(buffers) * sizeof(int64_t)));
}

static const size_t in_order[] = {0, 1, 2, 3, 4};

static inline npr_status run_graph(npr_engine *engine, int64_t *answer) {
    npr_graph_node ops[] = {{.outputs = {in_order + 1, 1}}, {.inputs = {in_order, 1}, .subgraph = 4}};
    npr_graph_request request = {sizeof request,   5000, .ops = ops, .op_count = 2, .relinks = &(npr_relink){.op = 1},
                                 .relink_count = 1};
    const npr_graph_result *result;
    ANSWER(npr_graph(engine, &request, &result), result->tensors[1].consumers.count);
}

static inline npr_status run_compile(npr_engine *engine, int64_t *answer) {
    static const int64_t narrow[] = {9000, 5};
    static const int64_t wide[] = {9000, 10};
    static const npr_tensor tensors[] = {{"x", "float16", narrow, .rank = 2},
                                         {"a", "float16", narrow, .rank = 2},
                                         {"b", "float16", narrow, .rank = 2},
                                         {"c", "float16", wide, .rank = 2},
                                         {"y", "float16", wide, .rank = 2}};
    npr_attribute axis = {.name = "axis", .type = NPR_ATTRIBUTE_INTEGER, .integer = -1};
    npr_op ops[] = {{"split",
                     "Split",
                     {in_order, 1},
                     {in_order + 1, 2},
                     .continuous_outputs = true,
                     .workspaces = narrow,
                     .workspace_count = 2,
                     .fixed_addr = true},
                    {"join", "Concat", {in_order + 1, 2}, {in_order + 3, 1}, .attributes = &axis, .attribute_count = 1},
                    {"act", "Relu", {in_order + 3, 1}, .outputs = {in_order + 4, 1}}};
    npr_compile_request request = {sizeof request, tensors, 5, ops, 3, {in_order, 1}, .outputs = {in_order + 4, 1}};
    const npr_compile_result *result;
    ANSWER(npr_compile(engine, &request, &result),
           result->io_end + digest(result->files[1].content.data, result->files[1].content.size) / 4 +
               digest(result->pool.data, result->pool.size) / 4);
}

/* Loads a chip with two spaces, and compiles for it a graph with attributes, a body and a donated input. */
static inline npr_status compile_for_own_chip(npr_engine *engine, const npr_compile_result **result) {
    static const int64_t wide[] = {8, 32};
    static const int64_t tall[] = {32, 8};
    static const int64_t swap[] = {1, 0};
    static const npr_tensor tensors[] = {{"x", "int8", wide, .rank = 2},
                                         {"a", "int8", wide, .rank = 2},
                                         {"b", "int8", tall, .rank = 2},
                                         {"y", "int8", tall, .rank = 2}};
    static const npr_tensor inner[] = {{"b", "int8", tall, 2, .outer = true}, {"y", "int8", tall, .rank = 2}};
    npr_op act = {"act", "Relu", {in_order, 1}, .outputs = {in_order + 1, 1}};
    npr_compile_request branch = {sizeof branch, inner, 2, &act, 1, .outputs = {in_order + 1, 1}};
    npr_attribute perm = {"perm", NPR_ATTRIBUTE_INTEGERS, .integers = swap, .integer_count = 2};
    npr_body then = {"then", &branch};
    npr_op ops[] = {
        act,
        {"turn", "Transpose", {in_order + 1, 1}, {in_order + 2, 1}, .attributes = &perm, .attribute_count = 1},
        {"choose", "If", {in_order + 2, 1}, {in_order + 3, 1}, .bodies = &then, .body_count = 1}};
    npr_compile_request request = {
        sizeof request,           tensors,        4, ops, 3, {in_order, 1}, .outputs = {in_order + 3, 1},
        .donated = {in_order, 1}, .reorder = true};
    npr_status status =
        load_text(engine, "return { extends = 'portable', spaces = { fast = { capacity = 256, cost = 0 } },"
                          "decisions = { tensor_spaces = { rule 'tall' { first = true,"
                          "when = 'not graph_io and shape[0] == 32', spaces = { 'fast', 'arena' } } } } }");
    return status == NPR_OK ? npr_compile(engine, &request, result) : status;
}

static const workload workloads[] = {{"split", run_split},
                                     {"pool", run_pool},
                                     {"args", run_args},
                                     {"memcheck", run_memcheck},
                                     {"tensor_size", run_tensor_size},
                                     {"concat", run_concat},
                                     {"plan", run_plan},
                                     {"regions", run_regions},
                                     {"graph", run_graph},
                                     {"compile", run_compile}};
