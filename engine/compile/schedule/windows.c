/* Asks the rules for each op's windows, and finds the rows that a call reads and writes. */
#include "compile/facts/facts.h"
#include "compile/schedule/stripes.h"

#include <string.h>

/* An op with more operands, or a tensor with more pieces, runs whole. Numbers within MAX_STEP cannot overflow here. */
enum { MAX_OPERANDS = 64, MAX_PIECES = 65536, MAX_STEP = 1 << 30 };

static void number_rows(npr_call *call, const npr_dag *graph, npr_windows *windows) {
    windows->first_row = NPR_NEW(call, size_t, graph->tensor_count + 1);
    for (size_t t = 0; t < graph->tensor_count; t++)
        windows->first_row[t + 1] = windows->first_row[t] + (size_t)windows->tensors[t].count;
}

npr_windows npr_no_windows(npr_call *call, const npr_dag *graph) {
    npr_windows windows = {.ops = NPR_NEW(call, const npr_stripes *, graph->op_count),
                           .tensors = NPR_NEW_RAW(call, npr_rows, graph->tensor_count)};
    for (size_t t = 0; t < graph->tensor_count; t++)
        windows.tensors[t] = (npr_rows){.axis = -1, .count = 1, .planes = 1, .bytes = graph->infos[t].bytes};
    number_rows(call, graph, &windows);
    return windows;
}

/* The op in hand. */
typedef struct {
    npr_call *call;
    const npr_context *context;
    const npr_windows *windows;
    npr_rule rule;
    npr_rows cuts[MAX_OPERANDS]; /* by operand; with no rows for one that it does not cut */
    const char *veto;
} asking;

static bool can_be_cut(const npr_context *context, size_t tensor) {
    const npr_tensor_info *info = &context->graph->infos[tensor];
    const npr_tensor_goal *goal = &context->goal->tensors[tensor];
    return info->bytes > 0 && info->dtype->bits % 8 == 0 && !context->graph->tensors[tensor].bounded &&
           strcmp(goal->layout, "dense") == 0 && goal->stored == info->bytes && goal->spaces && !info->continuous &&
           !info->atomic && !info->fixed_addr;
}

static npr_rows cut(asking *a, size_t id, int64_t axis) {
    const npr_tensor *tensor = &a->context->graph->tensors[id];
    if (axis < 0 || (size_t)axis >= tensor->rank)
        npr_fail_rule(a->call, a->rule, "cuts \"%.200s\" along axis %" PRId64 ", but it has %zu axes", tensor->name,
                      axis, tensor->rank);
    if (!can_be_cut(a->context, id)) {
        a->veto =
            npr_format(a->call, "\"%.200s\" is not plain dense bytes with an address of our choice", tensor->name);
        return (npr_rows){0};
    }
    npr_rows rows = {.axis = axis, .count = tensor->shape[axis], .planes = 1};
    for (int64_t outer = 0; outer < axis; outer++)
        rows.planes *= tensor->shape[outer];
    rows.bytes = a->context->graph->infos[id].bytes / rows.planes / rows.count;
    int64_t earlier_axis = a->windows->tensors[id].axis;
    if (rows.planes * rows.count > MAX_PIECES)
        a->veto = npr_format(a->call, "\"%.200s\" would be more than %d pieces", tensor->name, MAX_PIECES);
    else if (earlier_axis >= 0 && earlier_axis != axis)
        a->veto = npr_format(a->call, "another op cuts \"%.200s\" along axis %" PRId64, tensor->name, earlier_axis);
    return rows;
}

static int64_t ask_number(const asking *a, npr_record *facts, const char *name) {
    int64_t number = npr_ask(a->call, facts, name).integer;
    if (number < -MAX_STEP || number > MAX_STEP)
        npr_fail_rule(a->call, a->rule, "gives a window the number %" PRId64 "; the limit is %d", number, MAX_STEP);
    return number;
}

static const int64_t *keep_starts(const asking *a, const npr_list *starts, int64_t output_rows) {
    if (starts->count == 0)
        return NULL;
    if (starts->count != (size_t)output_rows)
        npr_fail_rule(a->call, a->rule, "gives %zu starts for %" PRId64 " rows", starts->count, output_rows);
    int64_t *rows = npr_integers_of(a->call, starts);
    for (size_t y = 0; y < starts->count; y++)
        if (rows[y] < (y > 0 ? rows[y - 1] : -MAX_STEP) || rows[y] > MAX_STEP)
            npr_fail_rule(a->call, a->rule, "gives starts that go backwards or past %d, at row %zu", MAX_STEP, y);
    return npr_keep(a->call, rows, starts->count * sizeof *rows);
}

static npr_window ask_window(asking *a, npr_record *input, size_t position, size_t tensor, int64_t output_rows) {
    int64_t axis = tensor == NPR_ABSENT ? -1 : npr_ask(a->call, input, "read_axis").integer;
    if (axis < 0)
        return (npr_window){0};
    a->cuts[position] = cut(a, tensor, axis);
    return (npr_window){.size = ask_number(a, input, "read_size"),
                        .stride = ask_number(a, input, "read_stride"),
                        .dilation = ask_number(a, input, "read_dilation"),
                        .pad = ask_number(a, input, "read_pad"),
                        .starts = keep_starts(a, npr_ask(a->call, input, "read_starts").list, output_rows)};
}

/* The number of rows that these operands all have; 0 if none is cut. */
static int64_t common_rows(const asking *a, size_t first, size_t end, const char *which) {
    int64_t rows = 0;
    for (size_t i = first; i < end; i++) {
        if (rows > 0 && a->cuts[i].count > 0 && a->cuts[i].count != rows)
            npr_fail_rule(a->call, a->rule, "cuts %s into different numbers of rows", which);
        rows = npr_max(rows, a->cuts[i].count);
    }
    return rows;
}

static bool cuts_one_tensor_two_ways(const asking *a, const npr_op *op) {
    for (size_t i = 0; i < op->inputs.count; i++)
        for (size_t k = 0; k < i; k++)
            if (op->inputs.items[i] == op->inputs.items[k] && a->cuts[i].count > 0 && a->cuts[k].count > 0 &&
                a->cuts[i].axis != a->cuts[k].axis)
                return true;
    return false;
}

static npr_stripes ask_stripes(asking *a, const npr_op *op, npr_record *facts, int64_t axis) {
    for (size_t i = 0; i < op->outputs.count; i++)
        if (op->outputs.items[i] != NPR_ABSENT)
            a->cuts[op->inputs.count + i] = cut(a, op->outputs.items[i], axis);
    int64_t output_rows = common_rows(a, op->inputs.count, npr_operand_count(op), "its outputs");
    if (output_rows == 0) {
        a->veto = a->veto ? a->veto : "it has no output";
        return (npr_stripes){0};
    }
    const npr_list *inputs = npr_ask(a->call, facts, "inputs").list;
    npr_window windows[MAX_OPERANDS];
    for (size_t i = 0; i < op->inputs.count; i++)
        windows[i] = ask_window(a, inputs->items[i].record, i, op->inputs.items[i], output_rows);
    npr_stripes stripes = {.windows = npr_keep(a->call, windows, op->inputs.count * sizeof *windows),
                           .rows = npr_min(npr_ask(a->call, facts, "stripe_rows").integer, output_rows),
                           .sums = npr_ask(a->call, facts, "stripe_sums").integer};
    if (!a->veto && stripes.sums > 0 && common_rows(a, 0, op->inputs.count, "the inputs of its sums") == 0)
        npr_fail_rule(a->call, a->rule, "gives sums, but no input is read by rows");
    if (cuts_one_tensor_two_ways(a, op))
        a->veto = "it cuts one tensor along two axes";
    return stripes;
}

static void ask_op(const npr_op_subject *subject, npr_record *facts, void *data) {
    npr_windows *windows = data;
    npr_call *call = subject->context->call;
    const npr_op *op = subject->op;
    int64_t axis = npr_ask(call, facts, "stripe_axis").integer;
    if (axis < 0)
        return;
    asking a = {
        .call = call, .context = subject->context, .windows = windows, .rule = npr_ask_rule(call, facts, "#op_window")};
    npr_stripes stripes = {0};
    if (npr_operand_count(op) > MAX_OPERANDS || op->body_count > 0)
        a.veto = "it has bodies, or too many operands";
    else
        stripes = ask_stripes(&a, op, facts, axis);
    if (a.veto) {
        npr_trace_veto(call, "op_window", a.rule, npr_format(call, "it runs whole: %s", a.veto));
        return;
    }
    windows->ops[subject->index] = npr_keep(call, &stripes, sizeof stripes);
    for (size_t i = 0; i < npr_operand_count(op); i++)
        if (a.cuts[i].count > 0)
            windows->tensors[npr_operand_at(op, i)] = a.cuts[i];
}

npr_windows npr_ask_windows(const npr_attempt *attempt) {
    const npr_context *context = &attempt->context;
    npr_windows windows = npr_no_windows(context->call, context->graph);
    for (size_t op = 0; op < context->graph->op_count; op++)
        npr_visit_op(context, op, ask_op, &windows);
    number_rows(context->call, context->graph, &windows);
    return windows;
}

/* ---- Calls ---- */

/* Those that it writes, or with sums those that it takes. */
static int64_t rows_to_go_through(const npr_dag *graph, const npr_windows *windows, size_t index) {
    const npr_op *op = &graph->ops[index];
    const npr_stripes *stripes = windows->ops[index];
    size_t position = stripes->sums > 0 ? 0 : op->inputs.count;
    while (npr_operand_at(op, position) == NPR_ABSENT || (stripes->sums > 0 && stripes->windows[position].size == 0))
        position++;
    return windows->tensors[npr_operand_at(op, position)].count;
}

npr_planned_call npr_call_from(const npr_dag *graph, const npr_windows *windows, size_t op, int64_t row) {
    const npr_stripes *stripes = windows->ops[op];
    int64_t rows = npr_min(stripes->sums > 0 ? 1 : stripes->rows, rows_to_go_through(graph, windows, op) - row);
    return (npr_planned_call){.op = op, .fed = NPR_ABSENT, .first_row = row, .rows = rows};
}

int64_t npr_call_count(const npr_dag *graph, const npr_windows *windows, size_t op) {
    return (rows_to_go_through(graph, windows, op) - 1) / npr_call_from(graph, windows, op, 0).rows + 1;
}

static int64_t first_row_under(const npr_window *window, int64_t row) {
    return window->starts ? window->starts[row] : row * window->stride - window->pad;
}

npr_row_range npr_rows_read(const npr_dag *graph, const npr_windows *windows, npr_planned_call call, size_t input) {
    int64_t count = windows->tensors[graph->ops[call.op].inputs.items[input]].count;
    const npr_stripes *stripes = windows->ops[call.op];
    if (call.rows == 0 || stripes->windows[input].size == 0)
        return (npr_row_range){0, count};
    if (stripes->sums > 0)
        return (npr_row_range){call.first_row, call.first_row + 1};
    const npr_window *window = &stripes->windows[input];
    int64_t span = (window->size - 1) * window->dilation + 1;
    npr_row_range range = {.first = npr_max(first_row_under(window, call.first_row), 0),
                           .end = npr_min(first_row_under(window, call.first_row + call.rows - 1) + span, count)};
    return range.first < range.end ? range : (npr_row_range){0};
}

npr_row_range npr_rows_written(const npr_dag *graph, const npr_windows *windows, npr_planned_call call, size_t tensor) {
    npr_row_range all = {0, windows->tensors[tensor].count};
    if (call.rows == 0)
        return all;
    if (call.op == NPR_ABSENT || windows->ops[call.op]->sums == 0)
        return (npr_row_range){call.first_row, call.first_row + call.rows};
    return call.first_row + 1 == rows_to_go_through(graph, windows, call.op) ? all : (npr_row_range){0};
}
