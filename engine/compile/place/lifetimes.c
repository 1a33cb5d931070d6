/* When each kernel may be running, and so when each tensor holds something. */
#include "compile/place/placing.h"

/* The first step at which a kernel reads the op's results. `needed` has that step for the inputs of each later op. */
static int64_t first_needed(const npr_attempt *attempt, size_t op, const int64_t *needed) {
    const npr_dag *graph = attempt->context.graph;
    int64_t first = attempt->choices.schedule->duration;
    for (size_t i = 0; i < graph->ops[op].outputs.count; i++) {
        size_t output = graph->ops[op].outputs.items[i];
        for (size_t k = 0; output != NPR_ABSENT && k < graph->infos[output].readers.count; k++)
            first = npr_min(first, needed[graph->infos[output].readers.items[k]]);
    }
    return first;
}

/* A kernel may still be running until the next of its stream starts, or the first that reads its results. Were its
 * bytes given to others before that, they would have to wait for it. */
const npr_strip *npr_running_on_streams(const npr_attempt *attempt) {
    npr_call *call = attempt->context.call;
    const npr_schedule *schedule = attempt->choices.schedule;
    const npr_labels *streams = &attempt->context.goal->streams;
    npr_strip *running = npr_copy(call, schedule->running, schedule->step_count * sizeof *running);
    int64_t *needed = NPR_NEW_RAW(call, int64_t, schedule->step_count);
    int64_t next_in_stream[NPR_MAX_LABELS];
    for (size_t s = 0; s < NPR_MAX_LABELS; s++)
        next_in_stream[s] = schedule->duration;
    for (int64_t step = schedule->duration; step-- > 0;) {
        size_t op = schedule->order[step];
        needed[op] = first_needed(attempt, op, needed);
        if (attempt->plans[op].action != NPR_ACTION_KERNEL)
            continue;
        running[op].upper = npr_min(needed[op], next_in_stream[streams->of_op[op]]);
        needed[op] = next_in_stream[streams->of_op[op]] = step;
    }
    return running;
}

npr_strip npr_lifetime(const npr_attempt *attempt, size_t tensor) {
    const npr_schedule *schedule = attempt->choices.schedule;
    const npr_rows *rows = npr_rows_of(schedule, tensor);
    if (rows)
        return npr_hull(rows->lifetimes, rows->count);
    const npr_tensor_info *info = &attempt->context.graph->infos[tensor];
    npr_strip lifetime = info->writer == NPR_ABSENT ? (npr_strip){.upper = 1} : attempt->running[info->writer];
    for (size_t i = 0; i < info->readers.count; i++)
        lifetime.upper = npr_max(lifetime.upper, attempt->running[info->readers.items[i]].upper);
    if (npr_survives(info) || info->graph_output)
        lifetime.upper = npr_duration(attempt);
    return lifetime;
}
