/* plan.json, and the op compile. */
#include "compile/compile.h"
#include "core/checked.h"
#include "io/eval.h"
#include "io/record.h"
#include "policy/policy.h"

static const npr_kind npr_region_json = {WORDS("reuse", "fixed", "atomic", "io")};
static const npr_kind npr_action_json = {WORDS("kernel", "view", "in_place")};

NPR_RECORD(arena, npr_compile_result) = {
    FIELD(npr_compile_result, reuse_end, natural, "The byte after the reuse region, which starts at 0.", REQUIRED),
    FIELD(npr_compile_result, atomic_end, natural, "The byte after the atomic region, which follows.", REQUIRED),
    FIELD(npr_compile_result, io_end, natural, "The byte after the I/O region: the size of the arena.", REQUIRED),
    FIELD(npr_compile_result, lower_bound, natural, "The most block bytes live at once in the reuse region.", REQUIRED),
    {0}};

typedef struct {
    npr_allocation at;
    const char *workspace_of;
} allocation_row;

NPR_RECORD(allocation, allocation_row) = {
    INNER(allocation_row, at, offset, natural, "Its first byte in the arena.", REQUIRED),
    INNER(allocation_row, at, size, natural, "Its bytes, with padding.", REQUIRED, MINIMUM(1)),
    INNER(allocation_row, at, first_op, natural, "The position of the first op that it is reserved for.", REQUIRED),
    INNER(allocation_row, at, last_op, natural, "The position of the last, which is included.", REQUIRED),
    INNER(allocation_row, at, region, region, "Where it lies; fixed is the end of the reuse region.", REQUIRED),
    FIELD(allocation_row, workspace_of, string, "The op whose scratch it is. Without this, it holds tensors."),
    {0}};

typedef struct {
    const char *name;
    npr_placement at;
} tensor_row;

NPR_RECORD(placement, tensor_row) = {
    FIELD(tensor_row, name, string, "Its name in the graph.", REQUIRED),
    INNER(tensor_row, at, offset, natural, "Its first byte in the arena.", REQUIRED),
    INNER(tensor_row, at, size, natural, "Its bytes, without padding.", REQUIRED),
    INNER(tensor_row, at, first_op, natural, "The position of the first op at which it is live.", REQUIRED),
    INNER(tensor_row, at, last_op, natural, "The position of the last, which is included.", REQUIRED),
    INNER(tensor_row, at, allocation, position, "The position of the allocation that holds it.", REQUIRED),
    {0}};

NPR_RECORD(tile_run, npr_tile_run) = {
    FIELD(npr_tile_run, kernel, position, "The position in kernels of the function that joins a tile.", REQUIRED),
    FIELD(npr_tile_run, first_row, natural, "The row at which the first tile starts.", REQUIRED),
    FIELD(npr_tile_run, rows, natural, "The rows in each tile.", REQUIRED, MINIMUM(1)),
    FIELD(npr_tile_run, count, natural, "The number of tiles, which follow each other.", REQUIRED, MINIMUM(1)),
    {0}};

typedef struct {
    int64_t input, rows, length, source_stride, offset, stride;
} copy_row;

NPR_RECORD(copy, copy_row) = {
    FIELD(copy_row, input, natural, "A position in the concat's inputs, not in the op's.", REQUIRED),
    FIELD(copy_row, rows, natural, "The number of pieces.", REQUIRED, MINIMUM(1)),
    FIELD(copy_row, length, natural, "Elements in each piece.", REQUIRED, MINIMUM(1)),
    FIELD(copy_row, source_stride, natural, "Elements from piece to piece in the input.", REQUIRED, MINIMUM(1)),
    FIELD(copy_row, offset, natural, "Elements before the first piece in the output.", REQUIRED),
    FIELD(copy_row, stride, natural, "Elements from piece to piece in the output.", REQUIRED, MINIMUM(1)),
    {0}};

typedef struct {
    npr_concat_plan plan;
    const char *output;
    npr_items inputs, widths, copies;
} concat_row;

NPR_RECORD(concat, concat_row) = {
    FIELD(concat_row, inputs, string, "The op's inputs, in order. Empty inputs are left out.", LIST, REQUIRED),
    FIELD(concat_row, output, string, "The tensor whose rows are those of the inputs side by side.", REQUIRED),
    INNER(concat_row, plan, element_bits, natural, "The bits in an element.", REQUIRED, MINIMUM(1)),
    INNER(concat_row, plan, rows, natural, "The rows of each input, and of the output.", REQUIRED),
    FIELD(concat_row, widths, natural, "Elements in a row of each of these inputs.", LIST, REQUIRED, MINIMUM(1)),
    INNER(concat_row, plan, tiles, tile_run, "Runs of tiles to join on the chip, unless there are copies.", LIST),
    FIELD(concat_row, copies, copy, "One strided copy for each input. Copies count elements, not bytes.", LIST),
    {0}};

typedef struct {
    const char *name, *type, *overwrites;
    npr_action action;
    npr_optional args, tiling_size, memcheck, format_id, name_id;
    npr_items workspaces;
    const concat_row *concat;
    bool warnings;
} op_row;

NPR_RECORD(op_plan, op_row) = {
    FIELD(op_row, name, string, "Its name in the graph.", REQUIRED),
    FIELD(op_row, type, string, "Its type in the graph.", REQUIRED),
    FIELD(op_row, action, action, "Only a kernel runs, and has the keys below. The others need no copy.", REQUIRED),
    FIELD(op_row, args, optional, "The position of its arguments in the plan's args."),
    FIELD(op_row, tiling_size, optional, "Its bytes of tiling data."),
    FIELD(op_row, memcheck, optional, "The id of its memcheck trailer in pool.bin."),
    FIELD(op_row, format_id, optional, "The id of its args format in pool.bin."),
    FIELD(op_row, name_id, optional, "The id of its name in pool.bin."),
    FIELD(op_row, overwrites, string, "The input whose place its first output takes."),
    FIELD(op_row, workspaces, natural, "The first byte in the arena of each of its workspaces.", LIST),
    FIELD(op_row, concat, concat, "How to carry it out, if it is a concatenation.", .pointer = true),
    FIELD(op_row, warnings, warnings, "lookup_mismatch: sequential and by-port memcheck lookup differ."),
    {0}};

typedef struct {
    npr_kernel kernel;
    npr_concat_result result;
} kernel_row;

NPR_RECORD(kernel, kernel_row) = {
    INNER(kernel_row, kernel, name, string, "The name of its function.", REQUIRED),
    INNER(kernel_row, result, variant, string, "The routine that it calls.", REQUIRED),
    KEY("rule", kernel_row, result.rule.name, string, "The rule that chose the routine.", REQUIRED),
    INNER(kernel_row, kernel, ub_bytes, natural, "Bytes of ub for inputs, output and scratch.", REQUIRED, MINIMUM(1)),
    INNER(kernel_row, result, tmp_buffer_size, natural, "Bytes of scratch.", REQUIRED),
    INNER(kernel_row, result, caution, string, "What the rules know to be doubtful about this call."),
    INNER(kernel_row, kernel, request, concat_request, "The layout of a tile in ub.", REQUIRED, .pointer = true),
    {0}};

typedef struct {
    const char *target;
    int64_t ub;
    npr_compile_result arena;
    NPR_LIST(npr_args_result) args;
    npr_items allocations, tensors, ops, kernels;
} plan_row;

NPR_RECORD(plan, plan_row) = {
    UNSTORED("version", any, "The version of this format.", .constant = "1", REQUIRED),
    FIELD(plan_row, target, string, "The target that the plan was made for.", REQUIRED),
    FIELD(plan_row, ub, natural, "The bytes of that target's ub.", REQUIRED),
    FIELD(plan_row, arena, arena, "The regions of the one stretch of device memory that the plan needs.", REQUIRED),
    INNER(plan_row, arena, segments, segment, "Parts of the arena that can be allocated apart.", LIST, REQUIRED),
    FIELD(plan_row, allocations, allocation, "The stretches that were planned.", LIST, REQUIRED),
    FIELD(plan_row, tensors, placement, "The tensors that are in the arena, in the graph's order.", LIST, REQUIRED),
    FIELD(plan_row, ops, op_plan, "One for each op of the graph, in its order.", LIST, REQUIRED),
    FIELD(plan_row, args, bound_args, "The distinct lists of kernel arguments.", LIST, REQUIRED),
    FIELD(plan_row, kernels, kernel, "The functions of kernels.h.", LIST, REQUIRED),
    {0}};

static const concat_row *concat_row_of(npr_call *call, const npr_tensor *tensors, const npr_op *op,
                                       const npr_concat_plan *plan) {
    size_t count = plan->inputs.count;
    const char **inputs = NPR_NEW_RAW(call, const char *, count);
    copy_row *copies = NPR_NEW_RAW(call, copy_row, count);
    for (int64_t i = 0, column = 0; i < (int64_t)count; column += plan->widths[i++]) {
        inputs[i] = tensors[plan->inputs.items[i]].name;
        copies[i] = (copy_row){i, plan->rows, plan->widths[i], plan->widths[i], column, plan->width};
    }
    concat_row row = {*plan, tensors[op->outputs.items[0]].name, .inputs = {inputs, count},
                      .widths = {plan->widths, count}, .copies = {copies, plan->tile_run_count ? 0 : count}};
    return npr_copy(call, &row, sizeof row);
}

static op_row op_row_of(npr_call *call, const npr_tensor *tensors, const npr_op *op, const npr_op_plan *plan) {
    op_row row = {op->name, op->type, .action = plan->action};
    if (plan->action != NPR_ACTION_KERNEL)
        return row;
    row.tiling_size = npr_given(plan->tiling_size);
    row.memcheck = npr_given(plan->memcheck_id);
    row.format_id = npr_given(plan->format_id);
    row.name_id = npr_given(plan->name_id);
    row.overwrites = plan->overwrites == NPR_ABSENT ? NULL : tensors[plan->overwrites].name;
    row.workspaces = (npr_items){plan->workspaces, op->workspace_count};
    row.concat = plan->concat ? concat_row_of(call, tensors, op, plan->concat) : NULL;
    row.warnings = plan->lookup_mismatch;
    return row;
}

static plan_row plan_row_of(npr_call *call, const npr_compile_request *graph, const npr_compile_result *result) {
    plan_row plan = {npr_settings_of(call)->target_name, npr_settings_of(call)->ub, .arena = *result};
    allocation_row *allocations = NPR_NEW_RAW(call, allocation_row, result->allocation_count);
    for (size_t i = 0; i < result->allocation_count; i++) {
        size_t op = result->allocations[i].workspace_of;
        allocations[i] = (allocation_row){result->allocations[i], op == NPR_ABSENT ? NULL : graph->ops[op].name};
    }
    tensor_row *tensors = NPR_NEW_RAW(call, tensor_row, graph->tensor_count);
    for (size_t i = 0; i < graph->tensor_count; i++)
        if (result->tensors[i].allocation != NPR_ABSENT)
            tensors[plan.tensors.count++] = (tensor_row){graph->tensors[i].name, result->tensors[i]};
    op_row *ops = NPR_NEW_RAW(call, op_row, graph->op_count);
    npr_names lists = {0}; /* the distinct lists of arguments, by their addresses */
    for (size_t i = 0; i < graph->op_count; i++) {
        ops[i] = op_row_of(call, graph->tensors, &graph->ops[i], &result->ops[i]);
        if (ops[i].action == NPR_ACTION_KERNEL)
            ops[i].args =
                npr_given((int64_t)npr_names_add(call, &lists, (npr_bytes){&result->ops[i].args, sizeof(void *)}));
        if (lists.keys.count > plan.args.count)
            *NPR_PUSH(call, plan.args) = *result->ops[i].args;
    }
    kernel_row *kernels = NPR_NEW_RAW(call, kernel_row, result->kernel_count);
    for (size_t i = 0; i < result->kernel_count; i++)
        kernels[i] = (kernel_row){result->kernels[i], *result->kernels[i].result};
    plan.allocations = (npr_items){allocations, result->allocation_count};
    plan.tensors.items = tensors;
    plan.ops = (npr_items){ops, graph->op_count};
    plan.kernels = (npr_items){kernels, result->kernel_count};
    return plan;
}

npr_text npr_plan_file(npr_call *call, const npr_compile_request *graph, const npr_compile_result *result) {
    npr_text text = npr_json_room(call, graph->op_count + graph->tensor_count + result->allocation_count, 128);
    plan_row plan = plan_row_of(call, graph, result);
    npr_write((npr_writer){call, &text, .lines = true}, &npr_plan_json, &plan);
    npr_text_add_string(call, &text, "\n");
    return text;
}

void npr_add_arena(npr_call *call, npr_text *text, const npr_compile_result *result) {
    npr_write((npr_writer){call, .text = text}, &npr_arena_json, result);
}

NPR_RECORD(compile_request, npr_compile_request) = {
    OP(compile),
    WHOLE("graph", graph, "What is to be compiled.", REQUIRED),
    FIELD(npr_compile_request, capacity, optional, "The most bytes that the arena may have."),
    {0}};

NPR_RECORD(compile_result,
           plan_row) = {WHOLE("plan", plan, "What plan.json would hold.", REQUIRED),
                        INNER(plan_row, arena, kernels_source, string, "What kernels.h would hold.", REQUIRED),
                        INNER(plan_row, arena, pool, hex, "What pool.bin would hold.", REQUIRED),
                        {0}};

static void run_compile(npr_node node, void *request, void *result) {
    npr_compile_result compiled = npr_run_compile(node.call, request);
    *(plan_row *)result = plan_row_of(node.call, request, &compiled);
}

NPR_OPERATION(compile);
