#include "compile/pipeline.h"

const npr_schedule *npr_make_schedule(npr_call *call, const npr_dag *graph, const size_t *order) {
    size_t *ops = NPR_NEW_RAW(call, size_t, graph->op_count);
    npr_indices *steps = NPR_NEW_RAW(call, npr_indices, graph->op_count);
    int64_t *step_of = NPR_NEW_RAW(call, int64_t, graph->op_count);
    for (size_t step = 0; step < graph->op_count; step++) {
        ops[step] = order ? order[step] : step;
        steps[step] = (npr_indices){&ops[step], 1};
        step_of[ops[step]] = (int64_t)step;
    }
    npr_schedule schedule = {
        .order = ops, .steps = steps, .step_count = graph->op_count, .step_of = step_of, .reordered = order != NULL};
    return npr_copy(call, &schedule, sizeof schedule);
}
