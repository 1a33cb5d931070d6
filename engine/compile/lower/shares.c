/* State that stays put: an output of the graph that must lie on one of its inputs. */
#include "compile/lower/lowering.h"

/* The last op of a step. */
static size_t op_at(const npr_attempt *attempt, int64_t step) {
    npr_indices ops = attempt->choices.schedule->steps[step];
    return ops.items[ops.count - 1];
}

static const char *name_at(const npr_attempt *attempt, int64_t step) {
    return attempt->context.graph->ops[op_at(attempt, step)].name;
}

/* Why the output cannot simply be put on the input, or NULL. `born` is the first step of all that lies in the output.
 */
static const char *obstacle(const npr_attempt *attempt, const npr_storage *output, const npr_storage *input,
                            int64_t born) {
    if (output->continuous || output->atomic || input->continuous)
        return "one is atomic, or in a continuous group";
    if (!(output->spaces & input->spaces))
        return "they have no space in common";
    if (output->parent || output->graph_input)
        return "it lies on another tensor already";
    if (input->last_step_of_all >= (int64_t)attempt->choices.schedule->step_count)
        return "the caller gets that input's bytes as another output";
    if (input->last_step_of_all < born)
        return NULL;
    npr_call *call = attempt->context.call;
    if (input->last_step_of_all == born)
        return npr_format(call, "op \"%.200s\" reads the one while it writes the other, and may not overwrite",
                          name_at(attempt, born));
    return npr_format(call, "op \"%.200s\" still reads the input after op \"%.200s\" has written the output",
                      name_at(attempt, input->last_step_of_all), name_at(attempt, born));
}

/* For each outermost storage, the first step of all that lies in it. */
static int64_t *births(const npr_attempt *attempt) {
    int64_t *born = NPR_NEW_RAW(attempt->context.call, int64_t, attempt->storage_count);
    for (size_t i = 0; i < attempt->storage_count; i++)
        born[i] = attempt->storages[i].first_step;
    for (size_t i = 0; i < attempt->storage_count; i++) {
        int64_t *of_whole = &born[npr_outermost(&attempt->storages[i]) - attempt->storages];
        *of_whole = npr_min(*of_whole, born[i]);
    }
    return born;
}

/* After this op the input is dead and the output is written; or it is the last op. NPR_ABSENT if there are none. */
static size_t op_to_follow(const npr_attempt *attempt, const npr_storage *input, size_t output) {
    const npr_schedule *schedule = attempt->choices.schedule;
    size_t writer = attempt->context.graph->infos[output].writer;
    if (writer == NPR_ABSENT)
        return NPR_ABSENT;
    int64_t step = npr_max(input->last_step_of_all, schedule->step_of[writer]);
    return op_at(attempt, npr_min(step, (int64_t)schedule->step_count - 1));
}

npr_late_states npr_join_shares(npr_attempt *attempt) {
    npr_call *call = attempt->context.call;
    const npr_dag *graph = attempt->context.graph;
    npr_late_states late = {0};
    const int64_t *born = graph->request->share_count > 0 ? births(attempt) : NULL;
    for (size_t i = 0; born && i < graph->request->share_count; i++) {
        npr_pair share = graph->request->shares[i];
        npr_storage *output = npr_storage_of(attempt, share.output);
        npr_storage *input = npr_storage_of(attempt, share.input);
        if (npr_bytes_of(graph, share.output) == 0 && npr_bytes_of(graph, share.input) == 0)
            continue;
        if (!output || !input || attempt->tensors[share.output].constant)
            npr_refuse_share(call, graph, (npr_late_state){.share = share, .reason = "one is empty or a constant"});
        if (npr_outermost(output) == input && npr_offset_in_outermost(output) == 0)
            continue;
        const char *reason = obstacle(attempt, output, input, born[output - attempt->storages]);
        if (reason)
            *NPR_PUSH(call, late) = (npr_late_state){share, op_to_follow(attempt, input, share.output), reason};
        else
            npr_nest_storage(call, output, input, 0);
    }
    return late;
}

void npr_refuse_share(npr_call *call, const npr_dag *graph, npr_late_state late) {
    npr_fail(call, NPR_BAD_INPUT, "shares: \"%.200s\" cannot lie on \"%.200s\": %s",
             graph->tensors[late.share.output].name, graph->tensors[late.share.input].name, late.reason);
}

/* Raises to `most` the limits of the ops that put tensors into the marked storages. */
static bool raise_limits(const npr_attempt *attempt, const bool *marked, npr_sharing_limit most,
                         npr_sharing_limit *limits) {
    const npr_dag *graph = attempt->context.graph;
    bool changed = false;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        size_t op = graph->infos[t].writer;
        npr_storage *storage = npr_storage_of(attempt, t);
        if (op == NPR_ABSENT || !storage || !marked[npr_outermost(storage) - attempt->storages])
            continue;
        const npr_op_plan *plan = &attempt->plans[op];
        bool is_view = plan->action == NPR_ACTION_VIEW || attempt->tensors[t].root != t;
        bool shares_bytes = plan->action != NPR_ACTION_KERNEL || plan->overwrite_count > 0;
        npr_sharing_limit needed = is_view ? NPR_SHARE_NOTHING : NPR_SHARE_ONLY_VIEWS;
        if (shares_bytes && needed <= most && limits[op] < needed) {
            limits[op] = needed;
            changed = true;
        }
    }
    return changed;
}

/* Views cost nothing, so they are given up last. */
bool npr_limit_sharing(npr_attempt *attempt, npr_late_states late, npr_sharing_limit *limits) {
    bool *marked = NPR_NEW(attempt->context.call, bool, attempt->storage_count);
    for (size_t i = 0; i < late.count; i++) {
        marked[npr_outermost(npr_storage_of(attempt, late.items[i].share.output)) - attempt->storages] = true;
        marked[npr_storage_of(attempt, late.items[i].share.input) - attempt->storages] = true;
    }
    return raise_limits(attempt, marked, NPR_SHARE_ONLY_VIEWS, limits) ||
           raise_limits(attempt, marked, NPR_SHARE_NOTHING, limits);
}
