/* plan.json, and the op compile. */
#include "compile/compile.h"
#include "core/checked.h"
#include "policy/policy.h"
#include "json/eval.h"
#include "json/record.h"

#include <string.h>

static const npr_kind npr_region_json = {WORDS("reuse", "fixed", "atomic", "io")};
static const npr_kind npr_action_json = {WORDS("kernel", "view", "in_place", "stripes")};
enum { ACTION_STRIPES = NPR_ACTION_IN_PLACE + 1 };

static bool write_decided(npr_writer writer, const void *from) {
    const npr_decided_list *decided = from;
    for (size_t i = 0; i < decided->count; i++) {
        npr_add_json(writer.call, writer.text, i > 0 ? ",%s:" : "{%s:", decided->items[i].name);
        npr_text_add_string(writer.call, writer.text, decided->items[i].json);
    }
    npr_text_add_string(writer.call, writer.text, decided->count > 0 ? "}" : "{}");
    return decided->count > 0;
}

static const npr_kind npr_decided_json = {sizeof(npr_decided_list), .write = write_decided,
                                          .schema = "{'type':'object'}"};
#define DECIDED "By name, the results of decisions that the rules have declared `in_plan`."

NPR_RECORD(arena, npr_compile_result) = {
    FIELD(npr_compile_result, reuse_end, natural, "The byte after the reuse region, which starts at 0.", REQUIRED),
    FIELD(npr_compile_result, atomic_end, natural, "The byte after the atomic region, which follows.", REQUIRED),
    FIELD(npr_compile_result, io_end, natural, "The byte after the I/O region: the size of the arena.", REQUIRED),
    FIELD(npr_compile_result, lower_bound, natural, "The most block bytes live at once in the reuse region.", REQUIRED),
    {0}};

NPR_RECORD(space, npr_space) = {FIELD(npr_space, name, string, "Its name in the rules.", REQUIRED),
                                FIELD(npr_space, size, natural, "The bytes used.", REQUIRED),
                                {0}};

typedef struct {
    const char *space, *cause;
    int64_t bytes;
} cause_row;

NPR_RECORD(cause, cause_row) = {FIELD(cause_row, space, string, "The space, unless it is the arena."),
                                FIELD(cause_row, cause, string, "What the bytes are for: see docs/plan.md.", REQUIRED),
                                FIELD(cause_row, bytes, natural, "The causes of a space add up to its size.", REQUIRED),
                                {0}};

NPR_RECORD(strip, npr_strip) = {
    FIELD(npr_strip, size, natural, "Its bytes.", REQUIRED),
    FIELD(npr_strip, lower, natural, "The step of the first op that it is reserved for.", REQUIRED),
    FIELD(npr_strip, upper, natural, "The step after the last.", REQUIRED),
    {0}};

typedef struct {
    npr_allocation at;
    const char *workspace_of, *space;
    npr_items strips; /* none if there is only one */
} allocation_row;

NPR_RECORD(allocation, allocation_row) = {
    INNER(allocation_row, at, offset, natural, "Its first byte in its space.", REQUIRED),
    INNER(allocation_row, at, size, natural, "Its bytes, with padding.", REQUIRED, MINIMUM(1)),
    INNER(allocation_row, at, first_op, natural, "The step of the first op that it is reserved for.", REQUIRED),
    INNER(allocation_row, at, last_op, natural, "The step of the last, which is included.", REQUIRED),
    INNER(allocation_row, at, region, region, "Where it lies; fixed is the end of the reuse region.", REQUIRED),
    FIELD(allocation_row, workspace_of, string, "The op whose scratch it is. Without this, it holds tensors."),
    FIELD(allocation_row, space, string, "Its space, unless that is the arena."),
    FIELD(allocation_row, strips, strip,
          "Where its bytes differ in time: its parts from the lowest on, which alone are reserved.", LIST),
    {0}};

typedef struct {
    const char *name;
    npr_placement at;
    const char *space, *layout, *view_of;
    npr_optional stored;
    bool bounded;
} tensor_row;

/* A row is several times the size of its text, so each is made only while it is written. */
typedef struct {
    const struct planned *within;
    size_t index;
} listed_tensor;

static bool write_tensor(npr_writer writer, const void *from);

NPR_RECORD(placement, listed_tensor, .write = write_tensor) = {
    FIELD(tensor_row, name, string, "Its name in the graph.", REQUIRED),
    INNER(tensor_row, at, offset, natural, "Its first byte in its space.", REQUIRED),
    INNER(tensor_row, at, size, natural, "Its bytes, without padding.", REQUIRED),
    INNER(tensor_row, at, first_op, natural, "The step of the first op at which it is live.", REQUIRED),
    INNER(tensor_row, at, last_op, natural, "The step of the last, which is included.", REQUIRED),
    INNER(tensor_row, at, allocation, position, "The position of the allocation that holds it.", REQUIRED),
    FIELD(tensor_row, space, string, "Its space, unless that is the arena."),
    FIELD(tensor_row, layout, string, "Its layout, unless that is dense."),
    FIELD(tensor_row, stored, optional, "Its bytes in that layout, where they or the layout differ."),
    FIELD(tensor_row, bounded, boolean, "Its size is only an upper bound."),
    INNER(tensor_row, at, decided, decided, DECIDED),
    {0}};

NPR_RECORD(unplaced, listed_tensor, .write = write_tensor) = {
    FIELD(tensor_row, name, string, "Its name in the graph.", REQUIRED),
    KEY("reason", tensor_row, at.unplaced, string, "empty, constant, outer, view (of one of those two), or unused.",
        REQUIRED),
    FIELD(tensor_row, view_of, string, "The constant or outer tensor that it lies in."),
    INNER(tensor_row, at, offset, natural, "Its first byte in that, unless it is 0."),
    INNER(tensor_row, at, decided, decided, DECIDED),
    {0}};

typedef struct {
    const char *name, *space;
    npr_rows rows;
    npr_optional axis;
    npr_items offsets, first_calls, last_calls;
    npr_decided_list decided;
} rows_row;

NPR_RECORD(rows, rows_row) = {
    FIELD(rows_row, name, string, "The tensor's name.", REQUIRED),
    FIELD(rows_row, space, string, "Its space, unless that is the arena."),
    FIELD(rows_row, axis, optional, "The axis along which rows are counted. Without it, the tensor is one row."),
    INNER(rows_row, rows, planes, natural, "The pieces of a row: one for each index of the axes before that.",
          REQUIRED),
    INNER(rows_row, rows, bytes, natural, "The bytes of a piece.", REQUIRED),
    INNER(rows_row, rows, plane_pitch, natural, "The bytes from one piece of a row to the next.", REQUIRED),
    INNER(rows_row, rows, apart, boolean, "Each row has a place of its own."),
    INNER(rows_row, rows, fed, boolean, "It is an input that the caller provides when a call asks."),
    FIELD(rows_row, offsets, natural, "Where each row starts.", LIST, REQUIRED),
    FIELD(rows_row, first_calls, natural, "For each row, the first call at which it is live.", LIST, REQUIRED),
    FIELD(rows_row, last_calls, natural, "The last, which is included.", LIST, REQUIRED),
    FIELD(rows_row, decided, decided, DECIDED),
    {0}};

typedef struct {
    npr_window window;
    npr_items starts;
} window_row;

NPR_RECORD(window, window_row) = {
    INNER(window_row, window, size, natural,
          "The rows that an output row reads. Without it, calls read the input whole."),
    INNER(window_row, window, stride, natural, "Output row y reads from the row y * stride - pad on."),
    INNER(window_row, window, dilation, natural, "The rows from one of those to the next."),
    INNER(window_row, window, pad, integer, "Rows outside the input are padding."),
    FIELD(window_row, starts, integer, "If there, the first row for each output row instead.", LIST),
    {0}};

typedef struct {
    npr_optional op;
    const char *feed;
    npr_optional row;
    int64_t rows;
} call_row;

NPR_RECORD(call, call_row) = {
    FIELD(call_row, op, optional, "The position of the op that runs."),
    FIELD(call_row, feed, string, "Or the input that the caller provides."),
    FIELD(call_row, row, optional, "The first row that is written, or with sums taken. Without it, all are."),
    FIELD(call_row, rows, natural, "How many, unless that is 1."),
    {0}};

typedef struct {
    npr_move move;
    npr_optional input;
    npr_items extents, source_strides, strides;
} move_row;

NPR_RECORD(move, move_row) = {
    FIELD(move_row, input, optional, "A position in the op's inputs. Without it, the move stores zero bytes."),
    INNER(move_row, move, output, position, "A position in the op's outputs.", REQUIRED),
    FIELD(move_row, extents, natural, "The box. A move counts elements, not bytes.", LIST, REQUIRED),
    INNER(move_row, move, source_offset, natural, "The element of the input at the box's origin.", REQUIRED),
    FIELD(move_row, source_strides, integer, "Elements from step to step in the input.", LIST, REQUIRED),
    INNER(move_row, move, offset, natural, "The element of the output at the box's origin.", REQUIRED),
    FIELD(move_row, strides, natural, "Elements from step to step in the output.", LIST, REQUIRED),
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

NPR_RECORD(search_variable, npr_search_variable) = {
    FIELD(npr_search_variable, name, string, "Its name in the rules.", REQUIRED),
    FIELD(npr_search_variable, value, integer, "Its value.", REQUIRED),
    FIELD(npr_search_variable, stopped_by, string,
          "What rules out its next larger value: a constraint, a memory, cost or range.", REQUIRED),
    {0}};

NPR_RECORD(footprint, npr_footprint) = {FIELD(npr_footprint, memory, string, "A local memory.", REQUIRED),
                                        FIELD(npr_footprint, bytes, natural, "What the point takes of it.", REQUIRED),
                                        FIELD(npr_footprint, capacity, natural, "What it has.", REQUIRED),
                                        {0}};

NPR_RECORD(search, npr_search_result) = {
    INNER(npr_search_result, rule, name, string, "Its name in the rules.", REQUIRED),
    FIELD(npr_search_result, variables, search_variable, "The point.", LIST, REQUIRED),
    FIELD(npr_search_result, cost, integer, "Its cost.", REQUIRED),
    FIELD(npr_search_result, footprints, footprint, "Its footprints.", LIST),
    FIELD(npr_search_result, stopped_early, boolean, "The point is legal, but a cheaper one may exist."),
    {0}};

typedef struct {
    const char *name, *space;
    int64_t offset, size;
    npr_items tensors, unplaced, ops;
} body_row;

extern const npr_kind npr_op_plan_json;

NPR_RECORD(body_plan, body_row) = {
    FIELD(body_row, name, string, "Its name in the graph.", REQUIRED),
    FIELD(body_row, space, string, "The space of all its tensors and workspaces, unless that is the arena."),
    FIELD(body_row, offset, natural, "The first byte there of the stretch that it has while its op runs.", REQUIRED),
    FIELD(body_row, size, natural, "The bytes of that stretch.", REQUIRED),
    FIELD(body_row, tensors, placement, "Its own tensors. Their offsets count from the start of the space.", LIST,
          REQUIRED),
    FIELD(body_row, unplaced, unplaced, "Those with no address of their own.", LIST),
    FIELD(body_row, ops, op_plan, "One for each of its ops, in their order.", LIST, REQUIRED),
    {0}};

typedef struct {
    const char *name, *type, *overwrites, *family, *lowering, *variant, *entry, *unit, *reason, *stream;
    uint32_t action;
    npr_optional group;
    int64_t sums;
    npr_items windows, waits, from, rewrites;
    npr_optional args, tiling_size, memcheck, format_id, name_id, blocks;
    npr_items workspaces, workspace_sizes, workspace_spaces, overwritten, moves, searches, bodies;
    npr_items inputs, outputs, operand_sizes, element_bits;
    int64_t macs, weight_bytes;
    const concat_row *concat;
    npr_decided_list decided;
    bool warnings;
} op_row;

/* As with a listed_tensor. */
typedef struct {
    const struct planned *within;
    size_t index;
    npr_optional args;
    npr_items bodies;
} listed_op;

static bool write_op(npr_writer writer, const void *from);

NPR_RECORD(op_plan, listed_op, .write = write_op) = {
    FIELD(op_row, name, string, "Its name in the graph.", REQUIRED),
    FIELD(op_row, type, string, "Its type in the graph.", REQUIRED),
    FIELD(op_row, action, action,
          "A kernel runs whole, and stripes run row by row; both have the keys below. The others need no copy.",
          REQUIRED),
    FIELD(op_row, from, string, "If compile made it: the names of the original ops that it stands for.", LIST),
    FIELD(op_row, rewrites, string, "The rewrites that made it.", LIST),
    FIELD(op_row, group, optional, "In stripes: ops that run interleaved have one number."),
    FIELD(op_row, windows, window, "In stripes: how it reads each input.", LIST),
    FIELD(op_row, sums, natural,
          "In stripes: each call takes one input row, and its first workspace keeps so many bytes."),
    FIELD(op_row, stream, string, "The stream that runs it, on targets that have streams."),
    FIELD(op_row, waits, position, "The positions of kernels of other streams that must have ended before it starts.",
          LIST, .even_empty = true),
    FIELD(op_row, args, optional, "The position of its arguments in the plan's args."),
    FIELD(op_row, tiling_size, optional, "Its bytes of tiling data."),
    FIELD(op_row, memcheck, optional, "The id of its memcheck trailer in pool.bin."),
    FIELD(op_row, format_id, optional, "The id of its args format in pool.bin."),
    FIELD(op_row, name_id, optional, "The id of its name in pool.bin."),
    FIELD(op_row, overwrites, string, "The input whose place its first output takes."),
    FIELD(op_row, workspaces, natural, "The first byte of each of its workspaces; the graph's own come first.", LIST),
    FIELD(op_row, workspace_sizes, natural,
          "Their bytes, where the rules add one or use another space, or there are calls.", LIST),
    FIELD(op_row, workspace_spaces, string, "Their spaces, likewise.", LIST),
    FIELD(op_row, concat, concat, "How to carry it out, if it is a concatenation.", .pointer = true),
    FIELD(op_row, warnings, warnings, "lookup_mismatch: sequential and by-port memcheck lookup differ."),
    FIELD(op_row, overwritten, pair, "Each [output, input] that shares a place, where `overwrites` does not say all.",
          LIST),
    FIELD(op_row, inputs, string, "If it has a family or is no kernel: its inputs, with \"\" for an absent one.", LIST),
    FIELD(op_row, outputs, string, "Likewise its outputs.", LIST),
    FIELD(op_row, operand_sizes, natural, "The bytes of each of those inputs, and then of each output.", LIST),
    FIELD(op_row, element_bits, natural, "For each output, the bits in an element.", LIST),
    FIELD(op_row, family, string, "The family of moves that takes it."),
    FIELD(op_row, moves, move, "What it does, in that case.", LIST),
    FIELD(op_row, searches, search, "The searches that the rules have read for it.", LIST),
    FIELD(op_row, lowering, string, "The rule that chose its generated code. Without this it is left to the caller."),
    FIELD(op_row, variant, string, "The rule that chose its kernel, where that is a decision of its own."),
    FIELD(op_row, unit, string, "The part of the chip that runs it, on targets that tell parts apart."),
    FIELD(op_row, reason, string, "Why it is on that unit, or is left to the caller."),
    FIELD(op_row, macs, natural, "Its multiplications, as the rules count them."),
    FIELD(op_row, weight_bytes, natural, "The bytes of its weights, likewise."),
    FIELD(op_row, entry, string, "The name under which that code is launched."),
    FIELD(op_row, blocks, optional, "The blocks of that launch."),
    FIELD(op_row, decided, decided, DECIDED),
    FIELD(op_row, bodies, body_plan, "The plans of the graphs that run inside it.", LIST),
    {0}};

typedef struct {
    npr_kernel kernel;
    npr_concat_result result;
    npr_items input_offsets;
} kernel_row;

NPR_RECORD(kernel, kernel_row) = {
    INNER(kernel_row, kernel, name, string, "The name of its function.", REQUIRED),
    INNER(kernel_row, result, variant, string, "The routine that it calls.", REQUIRED),
    KEY("rule", kernel_row, result.rule.name, string, "The rule that chose the routine.", REQUIRED),
    KEY("ub_bytes", kernel_row, kernel.local_bytes, natural, "Bytes of local memory for inputs, output and scratch.",
        REQUIRED, MINIMUM(1)),
    INNER(kernel_row, result, tmp_buffer_size, natural, "Bytes of scratch.", REQUIRED),
    INNER(kernel_row, result, caution, string, "What the rules know to be doubtful about this call."),
    INNER(kernel_row, kernel, request, concat_request, "The layout of a tile there.", REQUIRED, .pointer = true),
    FIELD(kernel_row, input_offsets, natural, "The first byte there of each input of the request.", LIST),
    INNER(kernel_row, kernel, output_offset, natural, "The same for the output.", ALWAYS),
    INNER(kernel_row, kernel, scratch_offset, natural, "The same for the scratch buffer.", ALWAYS),
    {0}};

NPR_RECORD(rules, npr_rules) = {FIELD(npr_rules, target, string, "The target's name or path, as it was given."),
                                FIELD(npr_rules, settings, string, "Each NAME=VALUE that was set.", LIST),
                                {0}};

/* A reader that knows only whole tensors must not take a plan with calls for one that it can run. */
enum { VERSION = 2, VERSION_WITH_CALLS = 3 };

typedef struct {
    const char *target;
    const npr_rules *rules;
    int64_t version;
    npr_optional routine_memory;
    npr_compile_result arena;
    NPR_LIST(npr_args_result) args;
    NPR_LIST(cause_row) causes;
    NPR_LIST(const char *) donated;
    NPR_LIST(rows_row) rows;
    npr_items calls, files, digests, spaces, space_alignments, order, allocations, tensors, unplaced, ops, kernels;
} plan_row;

NPR_RECORD(plan, plan_row) = {
    FIELD(plan_row, version, natural,
          "2, or 3 if it has calls. A stored plan of version 1 has no order, and only the arena and the dense layout.",
          REQUIRED, .schema = "{'enum':[1,2,3]}"),
    FIELD(plan_row, target, string, "The target that the plan was made for.", REQUIRED),
    FIELD(plan_row, rules, rules, "How the rules were chosen, where a command was told.", .pointer = true),
    KEY("ub", plan_row, routine_memory, optional, "That target's `routine_memory`, if it has one."),
    FIELD(plan_row, files, string, "The other files that belong to this plan.", LIST, ALWAYS),
    FIELD(plan_row, digests, string, "For each of those, the XXH3-64 of what was written, in hexadecimal.", LIST),
    FIELD(plan_row, arena, arena, "The regions of the first space.", REQUIRED),
    FIELD(plan_row, spaces, space, "The address ranges that the plan needs, if the arena is not the only one.", LIST),
    FIELD(plan_row, space_alignments, natural, "For each space, what its base address must be a multiple of.", LIST),
    FIELD(plan_row, causes, cause, "What the bytes of each space are for.", LIST),
    FIELD(plan_row, order, position, "For each step, the position of the op that runs; by default the graph's order.",
          LIST),
    FIELD(plan_row, donated, string, "Inputs that may not survive the run.", LIST),
    INNER(plan_row, arena, segments, segment,
          "Parts of the arena that can be allocated apart, on targets that split it.", LIST, REQUIRED),
    FIELD(plan_row, allocations, allocation, "The stretches that were planned.", LIST, REQUIRED),
    FIELD(plan_row, tensors, placement, "The tensors that have addresses, in the graph's order.", LIST, REQUIRED),
    FIELD(plan_row, unplaced, unplaced, "All other tensors.", LIST),
    FIELD(plan_row, rows, rows,
          "The tensors that are fed, or that ops in stripes cut. Those that are fed or lie apart are only here.", LIST),
    FIELD(plan_row, calls, call, "If there are rows: all that happens, in order. Times then count these.", LIST),
    FIELD(plan_row, ops, op_plan, "One for each op of the graph, in its order.", LIST, REQUIRED),
    FIELD(plan_row, args, bound_args, "The distinct lists of kernel arguments.", LIST, REQUIRED),
    INNER(plan_row, arena, decided, decided, DECIDED),
    FIELD(plan_row, kernels, kernel, "The concat routines of the target's `routine_file`.", LIST, REQUIRED),
    {0}};

/* A graph or a body, with its result. */
typedef struct planned {
    npr_call *call;
    const npr_compile_request *graph;
    const npr_compile_result *result;
    const npr_space *spaces; /* of the whole plan */
    size_t home;             /* for a body, the space and the offset at which it lies; otherwise NPR_ABSENT and 0 */
    int64_t start;
    plan_row *plan;
} planned;

/* NULL for the arena. */
static const char *space_name(const planned *p, size_t space) {
    space = p->home == NPR_ABSENT ? space : p->home;
    return space > 0 ? p->spaces[space].name : NULL;
}

static rows_row rows_row_of(const planned *p, size_t tensor) {
    const npr_rows *rows = p->result->tensors[tensor].rows;
    size_t count = (size_t)rows->count;
    int64_t *firsts = NPR_NEW_RAW(p->call, int64_t, count);
    int64_t *lasts = NPR_NEW_RAW(p->call, int64_t, count);
    for (size_t row = 0; row < count; row++) {
        firsts[row] = rows->lifetimes[row].lower;
        lasts[row] = rows->lifetimes[row].upper - 1;
    }
    return (rows_row){.name = p->graph->tensors[tensor].name,
                      .space = space_name(p, p->result->tensors[tensor].space),
                      .rows = *rows,
                      .decided = p->result->tensors[tensor].decided,
                      .axis = {rows->axis >= 0, rows->axis},
                      .offsets = {rows->offsets, count},
                      .first_calls = {firsts, count},
                      .last_calls = {lasts, count}};
}

static npr_items calls_of(npr_call *call, const npr_compile_result *result) {
    call_row *rows = NPR_NEW_RAW(call, call_row, result->call_count);
    for (size_t i = 0; i < result->call_count; i++) {
        npr_planned_call c = result->calls[i];
        rows[i] = (call_row){.op = {c.op != NPR_ABSENT, (int64_t)c.op},
                             .feed = c.fed == NPR_ABSENT ? NULL : result->graph->tensors[c.fed].name,
                             .row = {c.rows > 0, c.first_row},
                             .rows = c.rows > 1 ? c.rows : 0};
    }
    return (npr_items){rows, result->call_count};
}

static void describe_stripes(const planned *p, size_t index, op_row *row) {
    const npr_op *op = &p->graph->ops[index];
    const npr_op_plan *plan = &p->result->ops[index];
    size_t output = 0;
    while (op->outputs.items[output] == NPR_ABSENT)
        output++;
    size_t output_rows = (size_t)p->result->tensors[op->outputs.items[output]].rows->count;
    window_row *windows = NPR_NEW_RAW(p->call, window_row, op->inputs.count);
    for (size_t i = 0; i < op->inputs.count; i++) {
        npr_window window = plan->stripes->windows[i];
        windows[i] = (window_row){window, {window.starts, window.starts ? output_rows : 0}};
    }
    row->action = ACTION_STRIPES;
    row->group = npr_given((int64_t)plan->group);
    row->windows = (npr_items){windows, op->inputs.count};
    row->sums = plan->stripes->sums;
}

static bool write_tensor(npr_writer writer, const void *from) {
    const listed_tensor *listed = from;
    const planned *p = listed->within;
    const npr_tensor *tensor = &p->graph->tensors[listed->index];
    const npr_placement *detail = &p->result->tensors[listed->index];
    tensor_row row = {.name = tensor->name, .at = *detail, .bounded = tensor->bounded};
    if (detail->unplaced) {
        row.view_of = detail->view_of == NPR_ABSENT ? NULL : p->graph->tensors[detail->view_of].name;
    } else {
        row.at.offset += p->start;
        row.space = space_name(p, detail->space);
        row.layout = strcmp(detail->layout, "dense") != 0 ? detail->layout : NULL;
        row.stored = (npr_optional){row.layout || detail->stored != row.at.size, detail->stored};
    }
    return npr_write_fields(writer, &row);
}

static void list_tensors(const planned *p, npr_items *placed, npr_items *unplaced) {
    const planned *lasting = npr_copy(p->call, p, sizeof *p);
    NPR_LIST(listed_tensor) lists[2] = {0};
    for (size_t t = 0; t < p->graph->tensor_count; t++) {
        const npr_placement *detail = &p->result->tensors[t];
        if (detail->unplaced && strcmp(detail->unplaced, NPR_REWRITTEN) == 0)
            continue;
        if (detail->donated)
            *NPR_PUSH(p->call, p->plan->donated) = p->graph->tensors[t].name;
        if (detail->rows)
            *NPR_PUSH(p->call, p->plan->rows) = rows_row_of(p, t);
        if (!detail->rows || !(detail->rows->apart || detail->rows->fed))
            *NPR_PUSH(p->call, lists[detail->unplaced != NULL]) = (listed_tensor){lasting, t};
    }
    *placed = (npr_items){lists[0].items, lists[0].count};
    *unplaced = (npr_items){lists[1].items, lists[1].count};
}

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

static void list_workspaces(const planned *p, size_t op, op_row *row) {
    const npr_workspace *workspaces = p->result->ops[op].workspaces;
    size_t count = p->result->ops[op].workspace_count;
    int64_t *sizes = NPR_NEW_RAW(p->call, int64_t, count);
    int64_t *offsets = NPR_NEW_RAW(p->call, int64_t, count);
    const char **spaces = NPR_NEW_RAW(p->call, const char *, count);
    bool plain = count == p->graph->ops[op].workspace_count && !p->result->calls;
    for (size_t k = 0; k < count; k++) {
        offsets[k] = p->start + workspaces[k].offset;
        sizes[k] = workspaces[k].size;
        spaces[k] = space_name(p, workspaces[k].space);
        plain &= !spaces[k];
        spaces[k] = spaces[k] ? spaces[k] : p->spaces[0].name;
    }
    row->workspaces = (npr_items){offsets, count};
    row->workspace_sizes = (npr_items){sizes, plain ? 0 : count};
    row->workspace_spaces = (npr_items){(const void *)spaces, plain ? 0 : count};
}

static npr_items moves_of(npr_call *call, const npr_op_plan *detail) {
    move_row *rows = NPR_NEW_RAW(call, move_row, detail->move_count);
    for (size_t i = 0; i < detail->move_count; i++) {
        npr_move m = detail->moves[i];
        rows[i] = (move_row){m,
                             {m.input != NPR_ABSENT, (int64_t)m.input},
                             {m.extents, m.rank},
                             {m.source_strides, m.rank},
                             {m.strides, m.rank}};
    }
    return (npr_items){rows, detail->move_count};
}

/* What it takes to check an op's moves against its addresses or its code. */
static void describe_moves(const planned *p, size_t index, op_row *row) {
    const npr_op *op = &p->graph->ops[index];
    size_t inputs = op->inputs.count;
    size_t count = inputs + op->outputs.count;
    const char **names = NPR_NEW_RAW(p->call, const char *, count);
    int64_t *sizes = NPR_NEW(p->call, int64_t, count);
    int64_t *bits = NPR_NEW(p->call, int64_t, op->outputs.count);
    for (size_t i = 0; i < count; i++) {
        size_t t = i < inputs ? op->inputs.items[i] : op->outputs.items[i - inputs];
        names[i] = t == NPR_ABSENT ? "" : p->graph->tensors[t].name;
        sizes[i] = t == NPR_ABSENT ? 0 : p->result->tensors[t].size;
        if (i >= inputs && t != NPR_ABSENT)
            bits[i - inputs] = npr_find_dtype(p->call, p->graph->tensors[t].dtype)->bits;
    }
    row->inputs = (npr_items){(const void *)names, inputs};
    row->outputs = (npr_items){(const void *)(names + inputs), op->outputs.count};
    row->operand_sizes = (npr_items){sizes, count};
    row->element_bits = (npr_items){bits, op->outputs.count};
    row->family = p->result->ops[index].family.name;
    row->moves = moves_of(p->call, &p->result->ops[index]);
}

static npr_items ops_of(const planned *p);

static npr_items bodies_of(const planned *p, size_t op) {
    const npr_op_plan *detail = &p->result->ops[op];
    size_t count = detail->bodies ? p->graph->ops[op].body_count : 0;
    body_row *rows = NPR_NEW_RAW(p->call, body_row, count);
    for (size_t i = 0; i < count; i++) {
        planned inner = *p;
        inner.graph = p->graph->ops[op].bodies[i].graph;
        inner.result = detail->bodies[i];
        if (detail->body_allocation != NPR_ABSENT) {
            inner.home = p->home == NPR_ABSENT ? p->result->allocations[detail->body_allocation].space : p->home;
            inner.start += p->result->allocations[detail->body_allocation].offset;
        }
        rows[i] = (body_row){p->graph->ops[op].bodies[i].name, space_name(&inner, 0), inner.start, inner.result->io_end,
                             .ops = ops_of(&inner)};
        list_tensors(&inner, &rows[i].tensors, &rows[i].unplaced);
    }
    return (npr_items){rows, count};
}

static void describe_kernel(const planned *p, size_t op, op_row *row) {
    const npr_op_plan *plan = &p->result->ops[op];
    bool launched = plan->args != NULL;
    row->tiling_size = (npr_optional){launched, plan->tiling_size};
    row->memcheck = (npr_optional){launched, plan->memcheck_id};
    row->format_id = (npr_optional){launched, plan->format_id};
    row->name_id = (npr_optional){launched, plan->name_id};
    if (plan->overwrite_count > 0 && plan->overwrites[0].output == 0)
        row->overwrites = p->graph->tensors[p->graph->ops[op].inputs.items[plan->overwrites[0].input]].name;
    if (plan->overwrite_count > (row->overwrites ? 1 : 0))
        row->overwritten = (npr_items){plan->overwrites, plan->overwrite_count};
    list_workspaces(p, op, row);
    row->concat = plan->concat ? concat_row_of(p->call, p->graph->tensors, &p->graph->ops[op], plan->concat) : NULL;
    row->warnings = plan->lookup_mismatch;
    row->lowering = plan->lowering.name;
    row->variant = plan->variant.name;
    row->entry = plan->entry;
    row->blocks = (npr_optional){plan->entry != NULL, plan->blocks};
    if (plan->stripes)
        describe_stripes(p, op, row);
    row->unit = plan->unit;
    row->reason = plan->reason;
    row->macs = plan->macs;
    row->weight_bytes = plan->weight_bytes;
}

static void describe_making(npr_call *call, const npr_op *op, op_row *row) {
    const char **rewrites = NPR_NEW_RAW(call, const char *, op->rewrite_count);
    for (size_t i = 0; i < op->rewrite_count; i++)
        rewrites[i] = op->rewrites[i].name;
    row->from = (npr_items){(const void *)op->from, op->from_count};
    row->rewrites = (npr_items){(const void *)rewrites, op->rewrite_count};
}

static bool write_op(npr_writer writer, const void *from) {
    const listed_op *listed = from;
    const planned *p = listed->within;
    const npr_op *op = &p->graph->ops[listed->index];
    const npr_op_plan *plan = &p->result->ops[listed->index];
    op_row row = {.name = op->name,
                  .type = op->type,
                  .action = plan->action,
                  .stream = plan->stream,
                  .decided = plan->decided,
                  .args = listed->args,
                  .bodies = listed->bodies,
                  .searches = {plan->searches, plan->search_count}};
    if (plan->stream)
        row.waits = (npr_items){plan->waits.count > 0 ? (const void *)plan->waits.items : "", plan->waits.count};
    describe_making(p->call, op, &row);
    if (plan->action == NPR_ACTION_KERNEL)
        describe_kernel(p, listed->index, &row);
    if (plan->action != NPR_ACTION_KERNEL || plan->family.name || p->result->calls)
        describe_moves(p, listed->index, &row);
    return npr_write_fields(writer, &row);
}

static npr_items ops_of(const planned *p) {
    const planned *lasting = npr_copy(p->call, p, sizeof *p);
    listed_op *ops = NPR_NEW_RAW(p->call, listed_op, p->graph->op_count);
    npr_names lists = {0}; /* the distinct lists of arguments, by their addresses */
    for (size_t i = 0; i < p->graph->op_count; i++) {
        const npr_op_plan *plan = &p->result->ops[i];
        ops[i] = (listed_op){.within = lasting, .index = i};
        if (plan->action == NPR_ACTION_KERNEL)
            ops[i].bodies = bodies_of(p, i);
        if (plan->args)
            ops[i].args = npr_given(
                (int64_t)npr_names_add(p->call, &lists, (npr_bytes){(const void *)&plan->args, sizeof(void *)}));
        if (plan->args && lists.keys.count > p->plan->args.count)
            *NPR_PUSH(p->call, p->plan->args) = *plan->args;
    }
    return (npr_items){ops, p->graph->op_count};
}

static void list_spaces(const planned *p) {
    const npr_compile_result *result = p->result;
    int64_t *alignments = NPR_NEW_RAW(p->call, int64_t, result->space_count);
    for (size_t s = 0; s < result->space_count; s++) {
        const npr_space *space = &result->spaces[s];
        alignments[s] = space->alignment;
        for (const npr_cause *cause = space->causes; cause < space->causes + space->cause_count; cause++)
            if (cause->bytes > 0)
                *NPR_PUSH(p->call, p->plan->causes) =
                    (cause_row){s > 0 ? space->name : NULL, cause->name, cause->bytes};
    }
    p->plan->spaces = (npr_items){result->spaces, result->space_count > 1 ? result->space_count : 0};
    p->plan->space_alignments = (npr_items){alignments, result->space_count};
    allocation_row *allocations = NPR_NEW_RAW(p->call, allocation_row, result->allocation_count);
    for (size_t i = 0; i < result->allocation_count; i++) {
        size_t op = result->allocations[i].workspace_of;
        npr_allocation detail = result->allocations[i];
        allocations[i] = (allocation_row){result->allocations[i],
                                          op == NPR_ABSENT ? NULL : p->graph->ops[op].name,
                                          space_name(p, detail.space),
                                          {detail.strips, detail.strip_count > 1 ? detail.strip_count : 0}};
    }
    p->plan->allocations = (npr_items){allocations, result->allocation_count};
}

static plan_row plan_row_of(npr_call *call, const npr_compile_result *result, npr_files files) {
    const npr_compile_request *graph = result->graph;
    plan_row plan = {.version = result->calls ? VERSION_WITH_CALLS : VERSION,
                     .calls = result->calls ? calls_of(call, result) : (npr_items){0},
                     .target = npr_settings_of(call)->target_name,
                     .routine_memory = npr_settings_of(call)->routine_memory,
                     .arena = *result,
                     .files = {NPR_COLUMN(call, ((npr_items){files.items, files.count}), npr_file, name), files.count}};
    planned p = {call, graph, result, result->spaces, NPR_ABSENT, 0, &plan};
    list_spaces(&p);
    list_tensors(&p, &plan.tensors, &plan.unplaced);
    plan.order = (npr_items){result->order, result->order ? graph->op_count : 0};
    plan.ops = ops_of(&p);
    kernel_row *kernels = NPR_NEW_RAW(call, kernel_row, result->kernel_count);
    for (size_t i = 0; i < result->kernel_count; i++)
        kernels[i] = (kernel_row){result->kernels[i],
                                  *result->kernels[i].result,
                                  {result->kernels[i].input_offsets, result->kernels[i].request->input_count}};
    plan.kernels = (npr_items){kernels, result->kernel_count};
    return plan;
}

npr_files npr_files_of(npr_call *call, const npr_compile_result *result) {
    npr_files files = {0};
    for (size_t i = 0; i < result->file_count; i++)
        *NPR_PUSH(call, files) = result->files[i];
    if (result->pool.size > 0)
        *NPR_PUSH(call, files) = (npr_file){.name = "pool.bin", .content = result->pool, .binary = true};
    if (result->edited || result->calls) {
        npr_text graph = npr_graph_file(call, result->graph);
        *NPR_PUSH(call, files) = (npr_file){.name = "graph.json", .content = npr_key(npr_text_string(call, &graph))};
    }
    return files;
}

const char *npr_digest_text(npr_call *call, npr_bytes content) {
    return npr_format(call, "%016" PRIx64, npr_digest(content));
}

npr_text npr_plan_file(npr_call *call, const npr_compile_result *result, npr_files files, const npr_rules *rules) {
    npr_text text = {0};
    plan_row plan = plan_row_of(call, result, files);
    const char **digests = NPR_NEW_RAW(call, const char *, files.count);
    for (size_t i = 0; i < files.count; i++)
        digests[i] = npr_digest_text(call, files.items[i].content);
    plan.digests = (npr_items){(const void *)digests, files.count};
    plan.rules = rules;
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
    FIELD(npr_compile_request, donate_all, boolean, "All inputs are donated."),
    FIELD(npr_compile_request, reorder, boolean, "Ops may run in any order that their operands allow."),
    FIELD(npr_compile_request, smallest, boolean,
          "They may also run in stripes, wherever that makes the arena smaller."),
    FIELD(npr_compile_request, feed, boolean,
          "Inputs have no place of their own: the plan asks for them piece by piece."),
    {0}};

typedef struct {
    plan_row plan;
    npr_files files;
    const char *kernels_source;
} result_row;

/* The pool has a key of its own. */
static bool write_files_of_kind(npr_writer writer, const npr_files *files, bool binary) {
    size_t written = 0;
    for (const npr_file *file = files->items; file && file < files->items + files->count; file++) {
        if (file->binary != binary || strcmp(file->name, "pool.bin") == 0)
            continue;
        npr_add_json(writer.call, writer.text, written++ ? ",%s:" : "{%s:", file->name);
        npr_write(writer, binary ? &npr_hex_json : &npr_string_json, &file->content);
    }
    npr_text_add_string(writer.call, writer.text, written ? "}" : "{}");
    return written > 0;
}

static bool write_text_files(npr_writer writer, const void *from) {
    return write_files_of_kind(writer, from, false);
}

static bool write_binary_files(npr_writer writer, const void *from) {
    return write_files_of_kind(writer, from, true);
}

#define FILES_SCHEMA "{'type':'object','additionalProperties':{'type':'string'}}"
static const npr_kind npr_text_files_json = {sizeof(npr_files), .write = write_text_files, .schema = FILES_SCHEMA};
static const npr_kind npr_binary_files_json = {sizeof(npr_files), .write = write_binary_files, .schema = FILES_SCHEMA};

NPR_RECORD(compile_result, result_row) = {
    FIELD(result_row, plan, plan, "What plan.json would hold.", REQUIRED),
    FIELD(result_row, kernels_source, string, "The text of the target's `routine_file`, if it has one.", REQUIRED),
    KEY("pool", result_row, plan.arena.pool, hex, "What pool.bin would hold, if the target has one.", REQUIRED),
    FIELD(result_row, files, text_files,
          "The text of each file that the rules write; and of graph.json, if the graph was rewritten or has calls.",
          ALWAYS),
    KEY("binary_files", result_row, files, binary_files,
        "The bytes of each binary file that they write, in hexadecimal."),
    {0}};

static void run_compile(npr_node node, void *request, void *result) {
    const npr_compile_result *compiled = npr_result_of(npr_plan_graph(node.call, request));
    result_row *row = result;
    row->files = npr_files_of(node.call, compiled);
    row->plan = plan_row_of(node.call, compiled, row->files);
    row->kernels_source = "";
    for (size_t i = 0; i < compiled->file_count; i++)
        if (strcmp(compiled->files[i].name, npr_settings_of(node.call)->routine_file) == 0 &&
            !compiled->files[i].binary)
            row->kernels_source = compiled->files[i].content.data;
}

NPR_OPERATION(compile);
