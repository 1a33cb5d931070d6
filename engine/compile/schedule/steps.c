/* Makes schedules: the steps, when each op runs, and with stripes the calls and the lifetimes of rows. */
#include "compile/schedule/stripes.h"

const npr_schedule *npr_make_schedule(npr_call *call, const npr_dag *graph, const npr_goal *goal, const size_t *order) {
    size_t *ops = NPR_NEW_RAW(call, size_t, graph->op_count);
    npr_indices *steps = NPR_NEW_RAW(call, npr_indices, graph->op_count);
    int64_t *step_of = NPR_NEW_RAW(call, int64_t, graph->op_count);
    npr_strip *running = NPR_NEW_RAW(call, npr_strip, graph->op_count);
    for (size_t step = 0; step < graph->op_count; step++) {
        ops[step] = order ? order[step] : step;
        steps[step] = (npr_indices){&ops[step], 1};
        step_of[ops[step]] = (int64_t)step;
        running[ops[step]] = (npr_strip){.lower = (int64_t)step, .upper = (int64_t)step + 1};
    }
    npr_schedule whole = {.order = ops,
                          .steps = steps,
                          .step_count = graph->op_count,
                          .step_of = step_of,
                          .running = running,
                          .duration = (int64_t)graph->op_count,
                          .reordered = order != NULL};
    if (!graph->request->feed || graph->is_body)
        return npr_copy(call, &whole, sizeof whole);
    npr_windows none = npr_no_windows(call, graph);
    npr_context context = {.call = call, .graph = graph, .goal = goal};
    return npr_schedule_groups(&context, &whole, &none, NPR_NEW(call, size_t, graph->op_count));
}

/* ---- With calls ---- */

typedef struct {
    bool by_rows, whole;
} usage;

/* How the calls touch each tensor. The caller touches its own whole. */
static usage *usages_of(npr_call *call, const npr_dag *graph, const npr_stripes *const *stripes) {
    usage *usages = NPR_NEW_RAW(call, usage, graph->tensor_count);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const npr_tensor_info *info = &graph->infos[t];
        usages[t] = (usage){.whole = info->constant || info->graph_output || (info->graph_input && !info->fed)};
    }
    for (size_t index = 0; index < graph->op_count; index++) {
        const npr_op *op = &graph->ops[index];
        for (size_t i = 0; i < npr_operand_count(op); i++) {
            if (npr_operand_at(op, i) == NPR_ABSENT)
                continue;
            bool by_rows = stripes[index] && (i >= op->inputs.count || stripes[index]->windows[i].size > 0);
            usages[npr_operand_at(op, i)].by_rows |= by_rows;
            usages[npr_operand_at(op, i)].whole |= !by_rows;
        }
    }
    return usages;
}

static const npr_rows *const *rows_of_tensors(const npr_sequencer *s, const npr_stripes *const *stripes) {
    const npr_dag *graph = s->graph;
    const usage *usages = usages_of(s->call, graph, stripes);
    const npr_rows **all = NPR_NEW(s->call, const npr_rows *, graph->tensor_count);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const npr_tensor_info *info = &graph->infos[t];
        bool is_fed = info->fed && info->bytes > 0;
        if (!usages[t].by_rows && !is_fed)
            continue;
        npr_rows rows = s->windows->tensors[t];
        npr_strip *lifetimes = &s->lifetimes[s->windows->first_row[t]];
        for (int64_t row = 0; row < rows.count; row++) {
            bool lasts = npr_survives(info) || info->graph_output;
            lifetimes[row].upper = npr_max(lasts ? (int64_t)s->calls.count : lifetimes[row].upper, 1);
        }
        rows.lifetimes = lifetimes;
        rows.apart = usages[t].by_rows && !usages[t].whole;
        rows.fed = is_fed;
        all[t] = npr_copy(s->call, &rows, sizeof rows);
    }
    return all;
}

static const npr_strip *running_times(const npr_sequencer *s) {
    npr_strip *running = NPR_NEW(s->call, npr_strip, s->graph->op_count);
    for (size_t time = 0; time < s->calls.count; time++) {
        npr_planned_call call = s->calls.items[time];
        if (call.op == NPR_ABSENT)
            continue;
        if (call.first_row == 0)
            running[call.op].lower = (int64_t)time;
        running[call.op].upper = (int64_t)time + 1;
    }
    return running;
}

const npr_schedule *npr_schedule_groups(const npr_context *context, const npr_schedule *whole,
                                        const npr_windows *windows, const size_t *group_ends) {
    npr_call *call = context->call;
    const npr_dag *graph = context->graph;
    npr_sequencer s = npr_new_sequencer(call, graph, windows);
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (graph->infos[t].fed && graph->infos[t].bytes > 0)
            s.missing[t] = windows->tensors[t].count;
    NPR_LIST(npr_indices) steps = {0};
    int64_t *step_of = NPR_NEW_RAW(call, int64_t, graph->op_count);
    const npr_stripes **stripes = NPR_NEW(call, const npr_stripes *, graph->op_count);
    for (size_t first = 0; first < graph->op_count;) {
        bool is_group = group_ends[first] > 0;
        npr_indices ops = {&whole->order[first], is_group ? group_ends[first] - first : 1};
        for (size_t i = 0; i < ops.count; i++) {
            step_of[ops.items[i]] = (int64_t)steps.count;
            stripes[ops.items[i]] = is_group ? windows->ops[ops.items[i]] : NULL;
        }
        if (is_group)
            npr_add_group(&s, ops);
        else
            npr_add_whole_op(&s, ops.items[0]);
        *NPR_PUSH(call, steps) = ops;
        first += ops.count;
    }
    for (size_t i = 0; i < graph->request->outputs.count; i++) /* an input that is only handed on */
        npr_feed_whole(&s, graph->request->outputs.items[i]);
    npr_schedule schedule = {.order = whole->order,
                             .steps = steps.items,
                             .step_count = steps.count,
                             .step_of = step_of,
                             .running = running_times(&s),
                             .duration = (int64_t)s.calls.count,
                             .reordered = whole->reordered,
                             .calls = s.calls.items,
                             .stripes = stripes,
                             .rows = rows_of_tensors(&s, stripes)};
    return npr_copy(call, &schedule, sizeof schedule);
}
