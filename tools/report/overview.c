#include "report/overview.h"

#include "core/checked.h"
#include "core/embedded.h"

const char *npr_short_path(npr_call *call, const char *path) {
    while (strchr(path, '/') && !npr_find_embedded(npr_engine_files, npr_format(call, "rules/%s", path)).data)
        path = strchr(path, '/') + 1;
    return path;
}

static npr_tally *tally_for(npr_overview *overview, const npr_op_plan *plan) {
    if (plan->action != NPR_ACTION_KERNEL)
        return plan->action == NPR_ACTION_VIEW ? &overview->views : &overview->in_place_concats;
    return plan->overwrite_count > 0 ? &overview->overwrites : NULL;
}

static void count_ops(npr_overview *overview, const npr_compile_result *result) {
    for (size_t i = 0; i < result->graph->op_count; i++) {
        const npr_op_plan *plan = &result->ops[i];
        npr_indices outputs = result->graph->ops[i].outputs;
        npr_tally *tally = tally_for(overview, plan);
        if (tally && outputs.count > 0 && outputs.items[0] != NPR_ABSENT)
            *tally =
                (npr_tally){tally->ops + 1, npr_saturating_add(tally->bytes, result->tensors[outputs.items[0]].size)};
        overview->macs = npr_saturating_add(overview->macs, plan->macs);
        overview->weight_bytes = npr_saturating_add(overview->weight_bytes, plan->weight_bytes);
    }
}

static const bool *read_only_spaces(npr_call *call, const npr_compile_result *result) {
    bool *is_read_only = NPR_NEW(call, bool, result->space_count);
    for (size_t s = 1; s < result->space_count; s++)
        is_read_only[s] = result->spaces[s].size > 0;
    for (size_t t = 0; t < result->graph->tensor_count; t++) {
        const npr_placement *placement = &result->tensors[t];
        if (placement->space != NPR_ABSENT && !result->graph->tensors[t].constant)
            is_read_only[placement->space] = false;
    }
    for (size_t i = 0; i < result->allocation_count; i++)
        if (result->allocations[i].workspace_of != NPR_ABSENT)
            is_read_only[result->allocations[i].space] = false;
    return is_read_only;
}

static size_t fastest_space(const npr_compile_result *result) {
    size_t fastest = 0;
    bool differ = false;
    for (size_t s = 1; s < result->space_count; s++) {
        const npr_space *space = &result->spaces[s];
        if (space->size == 0 && npr_value_or(space->capacity, 0) == 0)
            continue;
        differ |= space->cost != result->spaces[0].cost;
        if (space->cost < result->spaces[fastest].cost)
            fastest = s;
    }
    return differ ? fastest : NPR_ABSENT;
}

static bool has_quantised_weights(const npr_compile_request *graph) {
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (graph->tensors[t].data.data && graph->tensors[t].scale_count > 0)
            return true;
    return false;
}

static int64_t unplaced_constants(npr_call *call, const npr_compile_result *result) {
    bool *is_counted = NPR_NEW(call, bool, result->graph->tensor_count);
    int64_t bytes = 0;
    for (size_t op = 0; op < result->graph->op_count; op++) {
        npr_indices inputs = result->graph->ops[op].inputs;
        if (result->ops[op].action != NPR_ACTION_KERNEL || result->ops[op].code)
            continue;
        for (size_t i = 0; i < inputs.count; i++) {
            size_t t = inputs.items[i];
            if (t == NPR_ABSENT || is_counted[t] || !result->graph->tensors[t].constant || !result->tensors[t].unplaced)
                continue;
            is_counted[t] = true;
            bytes = npr_saturating_add(bytes, result->tensors[t].size);
        }
    }
    return bytes;
}

npr_overview npr_overview_of(npr_call *call, const npr_compile_result *result) {
    npr_overview overview = {.is_read_only = read_only_spaces(call, result),
                             .unplaced = unplaced_constants(call, result),
                             .fastest = fastest_space(result)};
    overview.flash = npr_saturating_add(result->constant_bytes, overview.unplaced);
    count_ops(&overview, result);
    overview.is_network = overview.macs > 0 || overview.weight_bytes > 0 || result->constant_bytes > 0 ||
                          has_quantised_weights(result->graph);
    for (size_t s = 0; s < result->space_count; s++) {
        int64_t *total = overview.is_read_only[s] ? &overview.flash : &overview.ram;
        *total = npr_saturating_add(*total, result->spaces[s].size);
    }
    return overview;
}
