/* The op plan. */
#include "memory/planner/plan.h"
#include "json/record.h"

static void read_window(npr_node node, void *to) {
    npr_gap *gap = to;
    npr_items window;
    npr_read_list(node, &npr_integer_json, &window);
    if (window.count != 2)
        npr_refuse(node, NPR_BAD_INPUT, "must be [first byte, byte after the last]");
    const int64_t *bytes = window.items;
    *gap = (npr_gap){gap->lower, gap->upper, bytes[0], bytes[1], true};
}

static const npr_kind npr_window_json = {
    0, read_window, .schema = "{'type':'array','items':{'type':'integer','minimum':0},'minItems':2,'maxItems':2}"};

NPR_RECORD(gap, npr_gap) = {
    FIELD(npr_gap, lower, integer, "The first time of the gap.", REQUIRED),
    FIELD(npr_gap, upper, integer, "The time after its last.", REQUIRED),
    WHOLE("window", window, "The bytes that are held meanwhile: the first, and the one after the last."),
    {0}};

typedef struct {
    npr_buffer buffer;
    int64_t hint;
} buffer_row;

static void read_buffer(npr_node node, void *to) {
    buffer_row row = {0};
    npr_read_fields(node, &row);
    row.buffer.offset.given &= row.buffer.offset.value != -1; /* as in the CSV */
    *(npr_buffer *)to = row.buffer;
}

NPR_RECORD(buffer, npr_buffer, .read = read_buffer) = {
    INNER(buffer_row, buffer, id, new_name, "A name that no other buffer has.", REQUIRED),
    INNER(buffer_row, buffer, lower, integer, "The first time at which it is live.", REQUIRED),
    INNER(buffer_row, buffer, upper, integer, "The time after the last.", REQUIRED),
    INNER(buffer_row, buffer, size, natural, "Bytes.", REQUIRED),
    INNER(buffer_row, buffer, alignment, optional, "Its offset is a multiple of this.", MINIMUM(1)),
    INNER(buffer_row, buffer, offset, optional, "A fixed position, or -1 for none.", MINIMUM(-1)),
    INNER(buffer_row, buffer, gaps, gap, "Times at which it holds less, or nothing.", LIST),
    FIELD(buffer_row, hint, integer, "Ignored."),
    {0}};

static void read_group(npr_node node, void *to) {
    npr_read_list(node, &npr_buffer_name_json, to);
}

static void read_seconds(npr_node node, void *to) {
    if (!npr_json_is_number(node.json))
        npr_refuse(node, NPR_BAD_INPUT, "must be a number of seconds");
    *(double *)to = npr_number(node);
}

static const npr_kind npr_group_json = {sizeof(npr_indices), read_group,
                                        .schema = "{'type':'array','items':{'type':'string'}}"};
static const npr_kind npr_seconds_json = {sizeof(double), read_seconds, .schema = "{'type':'number','minimum':0}"};
static const npr_kind npr_plan_status_json = {WORDS("feasible", "optimal")};

NPR_RECORD(plan_request, npr_plan_request) = {
    OP(plan),
    FIELD(npr_plan_request, buffers, buffer, "What is to be placed.", LIST, REQUIRED),
    FIELD(npr_plan_request, groups, group, "Lists of buffers that lie one after another.", LIST),
    FIELD(npr_plan_request, capacity, optional, "Stop at the first plan that fits these bytes."),
    FIELD(npr_plan_request, minimize, boolean, "Go on minimising after the capacity is met."),
    FIELD(npr_plan_request, time_limit, seconds, "Seconds; 0 for none, which makes the result repeatable."),
    {0}};

typedef struct {
    uint32_t status;
    int64_t peak, lower_bound;
    npr_items offsets;
} result_row;

NPR_RECORD(plan_result, result_row) = {
    FIELD(result_row, status, plan_status, "Optimal if it is proved that no plan has a lower peak.", REQUIRED),
    FIELD(result_row, peak, natural, "The bytes that the plan needs.", REQUIRED),
    FIELD(result_row, lower_bound, natural, "The most bytes held at one time.", REQUIRED),
    FIELD(result_row, offsets, natural, "One for each buffer.", LIST, REQUIRED),
    {0}};

static void run_plan(npr_node node, void *request, void *result) {
    npr_plan_result plan = npr_run_plan(node.call, request);
    npr_items offsets = {plan.offsets, ((npr_plan_request *)request)->buffer_count};
    *(result_row *)result = (result_row){plan.optimal, plan.peak, plan.lower_bound, offsets};
}

NPR_OPERATION(plan);
