/* The op plan. */
#include "core/checked.h"
#include "io/eval.h"
#include "memory/plan/plan.h"

static npr_gap read_gap(npr_node gap) {
    NPR_KEYS(gap, "lower", "upper", "window");
    npr_node window = npr_member(&gap, "window");
    size_t count;
    const int64_t *bytes = npr_integers(window, &count);
    if (window.json && count != 2)
        npr_refuse(window, NPR_BAD_INPUT, "must be [first byte, byte after the last]");
    npr_gap read = {.window_start = count ? bytes[0] : 0, .window_end = count ? bytes[1] : 0, .windowed = count > 0};
    read.lower = npr_integer(npr_member(&gap, "lower"));
    read.upper = npr_integer(npr_member(&gap, "upper"));
    return read;
}

static npr_buffer read_buffer(npr_node node, npr_names *ids) {
    NPR_KEYS(node, "id", "lower", "upper", "size", "alignment", "offset", "gaps", "hint");
    npr_declare_name(ids, npr_member(&node, "id"));
    npr_node list = npr_member(&node, "gaps");
    npr_buffer buffer = {.id = npr_string(npr_member(&node, "id")), .gap_count = npr_length(list)};
    npr_gap *gaps = NPR_NEW_RAW(node.call, npr_gap, buffer.gap_count);
    for (size_t i = 0; i < buffer.gap_count; i++)
        gaps[i] = read_gap(npr_item(&list, i));
    buffer.gaps = gaps;
    buffer.lower = npr_integer(npr_member(&node, "lower"));
    buffer.upper = npr_integer(npr_member(&node, "upper"));
    buffer.size = npr_integer(npr_member(&node, "size"));
    buffer.alignment = npr_optional_integer(npr_member(&node, "alignment"));
    buffer.offset = npr_optional_integer(npr_member(&node, "offset"));
    buffer.offset.given &= buffer.offset.value != -1; /* as in the CSV */
    npr_optional_integer(npr_member(&node, "hint"));  /* it constrains nothing */
    return buffer;
}

json_t *npr_eval_plan(npr_node request) {
    npr_call *call = request.call;
    NPR_KEYS(request, "op", "buffers", "groups", "capacity", "minimize", "time_limit");
    npr_node buffer_list = npr_required(npr_member(&request, "buffers"));
    npr_node group_list = npr_member(&request, "groups");
    npr_node time_limit = npr_member(&request, "time_limit");
    if (time_limit.json && !json_is_number(time_limit.json))
        npr_refuse(time_limit, NPR_BAD_INPUT, "must be a number of seconds");
    npr_plan_request plan = {.buffer_count = npr_length(buffer_list), .time_limit = json_number_value(time_limit.json)};
    plan.group_count = npr_length(group_list);
    plan.capacity = npr_optional_integer(npr_member(&request, "capacity"));
    plan.minimize = npr_boolean(npr_member(&request, "minimize"), false);
    npr_names ids = {0};
    npr_buffer *buffers = NPR_NEW_RAW(call, npr_buffer, plan.buffer_count);
    for (size_t i = 0; i < plan.buffer_count; i++)
        buffers[i] = read_buffer(npr_item(&buffer_list, i), &ids);
    npr_indices *groups = NPR_NEW_RAW(call, npr_indices, plan.group_count);
    for (size_t i = 0; i < plan.group_count; i++)
        groups[i] = npr_indices_of(&ids, npr_item(&group_list, i), "buffer", false);
    plan.buffers = buffers;
    plan.groups = groups;
    npr_plan_result result = npr_run_plan(call, &plan);
    return json_pack("{sssIsIso}", "status", result.optimal ? "optimal" : "feasible", "peak", (json_int_t)result.peak,
                     "lower_bound", (json_int_t)result.lower_bound, "offsets",
                     npr_json_integers(result.offsets, plan.buffer_count));
}
