/* A concat of the graph as the `concat` request sees it: rows by widths. The rules cut it into tiles; this only
 * lists those in the result, with their distinct routines as its `kernels`. */
#include "compile/emit/emit.h"

#include "codegen/concat.h"
#include "tiling/tiler.h"

#include <string.h>

static npr_concat_tensor tile_tensor(npr_call *call, const char *name, int64_t rows, int64_t width, bool padded,
                                     bool flat) {
    static const npr_extent flat_strides[] = {{.value = 0}, {.value = 1}};
    npr_extent shape[] = {{.value = rows}, {.value = width}};
    return (npr_concat_tensor){name, npr_copy(call, shape, sizeof shape), flat ? flat_strides : NULL, 2,
                               padded && !flat};
}

npr_value npr_concat_request_of(const npr_question *q) {
    enum { ROWS, ALL_ROWS, PADDED, FLAT, FIRST_OPTION };
    npr_call *call = q->call;
    const npr_op_subject *subject = q->subject;
    const npr_dag *graph = subject->context->graph;
    const npr_op *op = subject->op;
    const npr_sharing *sharing =
        subject->context->attempt ? subject->context->attempt->ops[subject->index].sharing : NULL;
    const npr_value *arguments = q->arguments;
    int64_t rows = arguments[ROWS].integer;
    int64_t all_rows = arguments[ALL_ROWS].integer;
    if (!sharing || op->outputs.count != 1 || npr_bytes_of(graph, op->outputs.items[0]) == 0 || all_rows < 1)
        npr_fail(call, NPR_BAD_RULES,
                 "concat_request() is for an op that is being lowered, with one output and some rows");
    npr_charge(call, op->inputs.count);
    npr_concat_tensor *inputs = NPR_NEW_RAW(call, npr_concat_tensor, op->inputs.count);
    const char **names = NPR_NEW_RAW(call, const char *, op->inputs.count);
    size_t count = 0;
    for (size_t i = 0; i < op->inputs.count; i++) {
        if (npr_bytes_of(graph, op->inputs.items[i]) == 0)
            continue;
        size_t first = sharing[i].first;
        names[i] = first == i ? npr_format(call, "x%zu", count) : names[first];
        inputs[count++] = tile_tensor(call, names[i], rows, graph->infos[op->inputs.items[i]].elements / all_rows,
                                      arguments[PADDED].integer, arguments[FLAT].integer);
    }
    const npr_tensor_info *output = &graph->infos[op->outputs.items[0]];
    npr_concat_request request = {
        sizeof request,
        output->dtype->name,
        inputs,
        count,
        tile_tensor(call, "y", rows, output->elements / all_rows, arguments[PADDED].integer, arguments[FLAT].integer),
        .contiguous_inputs = arguments[FIRST_OPTION].integer,
        arguments[FIRST_OPTION + 1].integer};
    return npr_record_value(npr_concat_facts(call, &request, op->name, call->subject));
}

typedef struct {
    const char *name, *first_op, *variant, *dtype_ctype, *body;
    int64_t rows, local_bytes;
    npr_value inputs;
} kernel_facts;

NPR_SOURCE(kernel, NPR_MEMBER(kernel_facts, name), NPR_MEMBER(kernel_facts, first_op),
           NPR_MEMBER(kernel_facts, variant), NPR_MEMBER(kernel_facts, dtype_ctype), NPR_MEMBER(kernel_facts, rows),
           NPR_MEMBER(kernel_facts, local_bytes), NPR_MEMBER(kernel_facts, inputs), NPR_MEMBER(kernel_facts, body));

static npr_concat_tensor copy_tensor(npr_call *call, npr_concat_tensor tensor) {
    tensor.name = npr_copy_text(call, tensor.name);
    tensor.shape = npr_copy(call, tensor.shape, tensor.rank * sizeof *tensor.shape);
    return tensor;
}

/* Copies what it is given. The tile's buffers are the distinct inputs, and then the output. */
static void add_kernel(npr_graph_plan *c, npr_concat_request request, npr_concat_result result, const npr_tile *tile,
                       int64_t scratch) {
    npr_call *call = c->context.call;
    const npr_list *offsets = tile->offsets.list;
    npr_concat_tensor *inputs = NPR_NEW_RAW(call, npr_concat_tensor, request.input_count);
    int64_t *input_offsets = NPR_NEW_RAW(call, int64_t, request.input_count);
    npr_list *names = npr_new_list(call, request.input_count);
    npr_names distinct = {0};
    for (size_t i = 0; i < request.input_count; i++) {
        inputs[i] = copy_tensor(call, request.inputs[i]);
        size_t buffer = npr_names_add(call, &distinct, npr_key(inputs[i].name));
        if (buffer + 1 >= offsets->count)
            npr_fail(call, NPR_BAD_RULES,
                     "a concat's tile needs a buffer for each distinct input, and one for the output");
        names->items[buffer] = npr_text_value(inputs[i].name);
        input_offsets[i] = offsets->items[buffer].integer;
    }
    names->count = distinct.keys.count;
    request.inputs = inputs;
    request.output = copy_tensor(call, request.output);
    result.code = npr_copy_text(call, result.code);
    result.variant = npr_copy_text(call, result.variant);
    result.caution = result.caution ? npr_copy_text(call, result.caution) : NULL;
    npr_kernel kernel = {npr_format(call, "concat_%zu", c->kernels.count),
                         npr_copy(call, &request, sizeof request),
                         npr_copy(call, &result, sizeof result),
                         tile->scratch_offset + scratch,
                         input_offsets,
                         offsets->items[names->count].integer,
                         tile->scratch_offset};
    npr_text first_op = {0};
    npr_text body = {0};
    npr_text_add_quoted(call, &first_op, call->op);
    npr_text_add_indented(call, &body, result.code);
    kernel_facts facts = {kernel.name,
                          npr_text_string(call, &first_op),
                          result.variant,
                          npr_find_dtype(call, request.dtype)->ctype,
                          npr_text_string(call, &body),
                          tile->rows,
                          kernel.local_bytes,
                          npr_list_value(names)};
    *NPR_PUSH(call, c->kernel_facts) =
        npr_new_record(call, &npr_kernel_source, npr_copy(call, &facts, sizeof facts), NULL);
    *NPR_PUSH(call, c->kernels) = kernel;
}

/* What makes two kernels the same: their code, and the tile that it is run on. */
static npr_bytes kernel_key(npr_call *call, const npr_concat_request *request, const npr_tile *tile, const char *code) {
    npr_text key = {0};
    npr_text_format(call, &key, "%" PRId64 " ", tile->scratch_offset);
    npr_text_format(call, &key, "%s %" PRId64 " %d%d%d", request->dtype, request->output.shape[0].value,
                    request->output.padded, request->output.strides != NULL, request->contiguous_inputs);
    for (size_t i = 0; i < request->input_count; i++)
        npr_text_format(call, &key, " %s:%" PRId64, request->inputs[i].name, request->inputs[i].shape[1].value);
    npr_text_format(call, &key, " %s", code);
    return npr_text_bytes(key);
}

static npr_tile_run run_of(npr_graph_plan *c, npr_record *facts, npr_arena *home, npr_names *keys) {
    npr_call *call = c->context.call;
    const npr_tile *tile = npr_subject_of(facts);
    npr_value routine = npr_ask(call, facts, "?request");
    if (routine.type != NPR_VALUE_RECORD)
        npr_fail(call, NPR_BAD_RULES, "tile_limits must give a `request` for the tiles of op_concat");
    npr_concat_result result = npr_decide_concat(call, routine.record);
    int64_t scratch = npr_ask(call, facts, "scratch").integer;
    npr_bytes key = kernel_key(call, npr_request_of(routine.record), tile, result.code);
    size_t number = npr_names_find(keys, key);
    if (number == NPR_ABSENT) {
        npr_arena *own = call->arena;
        call->arena = home;
        number = npr_names_add(call, keys, (npr_bytes){npr_copy(call, key.data, key.size), key.size});
        add_kernel(c, *npr_request_of(routine.record), result, tile, scratch);
        call->arena = own;
    }
    return (npr_tile_run){number, tile->first, tile->rows, tile->count};
}

void npr_plan_concat(npr_graph_plan *c, size_t index, npr_record *facts, npr_arena *home, npr_names *kernel_keys) {
    npr_call *call = c->context.call;
    const npr_dag *graph = c->context.graph;
    const npr_op *op = &graph->ops[index];
    npr_value rows = npr_ask(call, facts, "?concat_rows");
    if (rows.type == NPR_VALUE_NOTHING || op->outputs.count != 1 || op->outputs.items[0] == NPR_ABSENT)
        return;
    size_t *inputs = NPR_NEW_RAW(call, size_t, op->inputs.count);
    int64_t *widths = NPR_NEW_RAW(call, int64_t, op->inputs.count);
    npr_concat_plan plan = {.rule = c->ops[index].rule,
                            .rows = rows.integer,
                            .element_bits = graph->infos[op->outputs.items[0]].dtype->bits};
    for (size_t i = 0; i < op->inputs.count && plan.rows > 0; i++) {
        if (npr_bytes_of(graph, op->inputs.items[i]) == 0)
            continue;
        inputs[plan.inputs.count] = op->inputs.items[i];
        widths[plan.inputs.count] = graph->infos[op->inputs.items[i]].elements / plan.rows;
        plan.width = npr_add(call, plan.width, widths[plan.inputs.count++]);
    }
    plan.inputs.items = npr_keep(call, inputs, plan.inputs.count * sizeof *inputs);
    plan.widths = npr_keep(call, widths, plan.inputs.count * sizeof *widths);

    npr_value whole = npr_ask(call, facts, "?concat_whole");
    npr_value tiling = npr_ask(call, facts, "?concat_tiling");
    if (whole.type == NPR_VALUE_RECORD)
        plan.rule = npr_ask_rule(call, whole.record, "#concat_lowering");
    const npr_list *tiles = tiling.type == NPR_VALUE_RECORD ? npr_ask(call, tiling.record, "tiles").list : NULL;
    if (tiles && tiles->count == 0) {
        c->ops[index].veto = "it is copied in strides: no row fits the local memory and the routine's limits";
        npr_trace_veto(call, "concat_lowering", plan.rule, c->ops[index].veto);
    }
    npr_tile_run runs[2];
    for (; tiles && plan.tile_run_count < tiles->count; plan.tile_run_count++)
        runs[plan.tile_run_count] = run_of(c, tiles->items[plan.tile_run_count].record, home, kernel_keys);
    plan.tiles = plan.tile_run_count ? npr_keep(call, runs, plan.tile_run_count * sizeof *runs) : NULL;
    c->ops[index].concat = npr_keep(call, &plan, sizeof plan);
}
