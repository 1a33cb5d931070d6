/* A user's program, built against the header beside it. It prints what it reads from the arrays of a result. */
#include "npurules.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_result(const npr_compile_request *graph, const npr_compile_result *result) {
    for (size_t i = 0; i < graph->op_count; i++) {
        const npr_op_plan *op = &result->ops[i];
        npr_bytes name = {"-", 2};
        if (op->action == NPR_ACTION_KERNEL)
            npr_pool_find(result->pool, op->name_id, &name);
        printf("op %s: action %d, %zu runs of tiles\n", (const char *)name.data, (int)op->action,
               op->concat ? op->concat->tile_run_count : 0);
    }
    for (size_t i = 0; i < graph->tensor_count; i++)
        printf("tensor %s: %" PRId64 " bytes\n", graph->tensors[i].name, result->tensors[i].size);
    for (size_t i = 0; i < result->kernel_count; i++)
        printf("kernel %s: %s, in the source: %d\n", result->kernels[i].name, result->kernels[i].result->variant,
               strstr(result->kernels_source, result->kernels[i].name) != NULL);
    printf("arena: %" PRId64 " bytes\n", result->io_end);
}

int main(void) {
    static const int64_t narrow[] = {4, 3};
    static const int64_t wide[] = {4, 6};
    static const size_t t[] = {0, 1, 2, 3, 4};
    const npr_tensor tensors[] = {{"x", "float16", narrow, 2, false},
                                  {"a", "float16", narrow, 2, false},
                                  {"b", "float16", wide, 2, false},
                                  {"c", "float16", wide, 2, false},
                                  {"y", "float16", narrow, 2, false}};
    /* It is `concat_axis` that makes a concat, and not the type. */
    const npr_op ops[] = {
        {.name = "first", .type = "Conv", .inputs = {t, 1}, .outputs = {t + 1, 1}},
        {.name = "join", .type = "Glue", .inputs = {t, 2}, .outputs = {t + 2, 1}, .concat_axis = {true, -1}},
        {.name = "view", .type = "Reshape", .inputs = {t + 2, 1}, .outputs = {t + 3, 1}},
        {.name = "other", .type = "Concat", .inputs = {t + 3, 1}, .outputs = {t + 4, 1}}};
    npr_compile_request graph;
    memset(&graph, 0xff, sizeof graph); /* so that its padding is not zero */
    graph.struct_size = sizeof graph;
    graph.tensors = tensors;
    graph.tensor_count = 5;
    graph.ops = ops;
    graph.op_count = 4;
    graph.inputs = (npr_indices){t, 1};
    graph.outputs = (npr_indices){t + 4, 1};
    graph.capacity.given = graph.dynamic_parent = false;
    graph.time_limit = 0;

    npr_engine *engine = npr_engine_create(NULL);
    const npr_compile_result *result = NULL;
    npr_status status = npr_engine_load(engine, &(npr_rules){.struct_size = sizeof(npr_rules), .target = "ascend950"});
    if (status == NPR_OK)
        status = npr_compile(engine, &graph, &result);
    if (status == NPR_OK)
        print_result(&graph, result);
    else
        puts(npr_engine_message(engine));
    npr_engine_destroy(engine);
    return status != NPR_OK;
}
