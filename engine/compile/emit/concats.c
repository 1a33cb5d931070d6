/* Lists in the result the tiles that the rules have cut a concat into, with their distinct routines as its `kernels`.
 */
#include "compile/emit/emit.h"

#include "codegen/concat.h"
#include "tiling/tiler.h"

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

/* The routine that carries out one tile. */
typedef struct {
    npr_graph_plan *plan;
    const npr_tile *tile;
    npr_concat_request request;
    npr_concat_result result;
    int64_t scratch;
} routine;

static npr_record *new_kernel_facts(npr_call *call, const npr_kernel *kernel, int64_t rows, const npr_list *inputs) {
    npr_text first_op = {0};
    npr_text body = {0};
    npr_text_add_quoted(call, &first_op, call->op);
    npr_text_add_indented(call, &body, kernel->result->code);
    kernel_facts facts = {.name = kernel->name,
                          .first_op = npr_text_string(call, &first_op),
                          .variant = kernel->result->variant,
                          .dtype_ctype = npr_find_dtype(call, kernel->request->dtype)->ctype,
                          .body = npr_text_string(call, &body),
                          .rows = rows,
                          .local_bytes = kernel->local_bytes,
                          .inputs = npr_list_value(inputs)};
    return npr_new_record(call, &npr_kernel_source, npr_copy(call, &facts, sizeof facts), NULL);
}

/* Copies all that the routine points to. The tile's buffers are the distinct inputs, and then the output. */
static void add_kernel(npr_call *call, void *data) {
    routine r = *(const routine *)data;
    const npr_list *offsets = r.tile->offsets.list;
    npr_concat_tensor *inputs = NPR_NEW_RAW(call, npr_concat_tensor, r.request.input_count);
    int64_t *input_offsets = NPR_NEW_RAW(call, int64_t, r.request.input_count);
    npr_list *names = npr_new_list(call, r.request.input_count);
    npr_names distinct = {0};
    for (size_t i = 0; i < r.request.input_count; i++) {
        inputs[i] = copy_tensor(call, r.request.inputs[i]);
        size_t buffer = npr_names_add(call, &distinct, npr_key(inputs[i].name));
        if (buffer + 1 >= offsets->count)
            npr_fail(call, NPR_BAD_RULES,
                     "a concat's tile needs a buffer for each distinct input, and one for the output");
        names->items[buffer] = npr_text_value(inputs[i].name);
        input_offsets[i] = offsets->items[buffer].integer;
    }
    names->count = distinct.keys.count;
    r.request.inputs = inputs;
    r.request.output = copy_tensor(call, r.request.output);
    r.result.code = npr_copy_text(call, r.result.code);
    r.result.variant = npr_copy_text(call, r.result.variant);
    r.result.caution = npr_copy_text(call, r.result.caution);
    npr_kernel kernel = {.name = npr_format(call, "concat_%zu", r.plan->kernels.count),
                         .request = npr_copy(call, &r.request, sizeof r.request),
                         .result = npr_copy(call, &r.result, sizeof r.result),
                         .local_bytes = npr_add(call, r.tile->scratch_offset, r.scratch),
                         .input_offsets = input_offsets,
                         .output_offset = offsets->items[names->count].integer,
                         .scratch_offset = r.tile->scratch_offset};
    *NPR_PUSH(call, r.plan->kernel_facts) = new_kernel_facts(call, &kernel, r.tile->rows, names);
    *NPR_PUSH(call, r.plan->kernels) = kernel;
}

/* What makes two kernels the same: their code, and the tile that it is run on. */
static npr_bytes kernel_key(npr_call *call, const routine *r) {
    const npr_concat_request *request = &r->request;
    npr_text key = {0};
    npr_text_format(call, &key, "%" PRId64 " ", r->tile->scratch_offset);
    npr_text_format(call, &key, "%s %" PRId64 " %d%d%d", request->dtype, request->output.shape[0].value,
                    request->output.padded, request->output.strides != NULL, request->contiguous_inputs);
    for (size_t i = 0; i < request->input_count; i++)
        npr_text_format(call, &key, " %s:%" PRId64, request->inputs[i].name, request->inputs[i].shape[1].value);
    npr_text_format(call, &key, " %s", r->result.code);
    return npr_text_bytes(key);
}

static npr_tile_run run_of(npr_graph_plan *plan, npr_record *tile_facts, npr_arena *home, npr_names *keys) {
    npr_call *call = plan->context.call;
    npr_value request = npr_ask(call, tile_facts, "?request");
    if (request.type != NPR_VALUE_RECORD)
        npr_fail(call, NPR_BAD_RULES, "tile_limits must give a `request` for the tiles of op_concat");
    routine r = {.plan = plan, .tile = npr_subject_of(tile_facts), .request = *npr_request_of(request.record)};
    r.result = npr_decide_concat(call, request.record);
    r.scratch = npr_ask(call, tile_facts, "scratch").integer;
    size_t number = npr_names_add_copy(call, home, keys, kernel_key(call, &r));
    if (number == plan->kernels.count)
        npr_run_in(call, home, add_kernel, &r);
    return (npr_tile_run){.kernel = number, .first_row = r.tile->first, .rows = r.tile->rows, .count = r.tile->count};
}

/* The op as so many rows, to each of which every input that is not empty gives its width. */
static npr_concat_plan as_rows(npr_call *call, const npr_dag *graph, const npr_op *op, int64_t rows) {
    size_t *inputs = NPR_NEW_RAW(call, size_t, op->inputs.count);
    int64_t *widths = NPR_NEW_RAW(call, int64_t, op->inputs.count);
    size_t count = 0;
    int64_t width = 0;
    for (size_t i = 0; i < op->inputs.count && rows > 0; i++) {
        if (npr_bytes_of(graph, op->inputs.items[i]) == 0)
            continue;
        inputs[count] = op->inputs.items[i];
        widths[count] = graph->infos[op->inputs.items[i]].elements / rows;
        width = npr_add(call, width, widths[count]);
        count++;
    }
    return (npr_concat_plan){.inputs = {npr_keep(call, inputs, count * sizeof *inputs), count},
                             .widths = npr_keep(call, widths, count * sizeof *widths),
                             .rows = rows,
                             .width = width,
                             .element_bits = graph->infos[op->outputs.items[0]].dtype->bits};
}

void npr_plan_concat(npr_graph_plan *plan, size_t index, npr_record *facts, npr_arena *home, npr_names *kernel_keys) {
    npr_call *call = plan->context.call;
    const npr_op *op = &plan->context.graph->ops[index];
    npr_op_plan *op_plan = &plan->ops[index];
    npr_value rows = npr_ask(call, facts, "?concat_rows");
    if (rows.type == NPR_VALUE_NOTHING || op->outputs.count != 1 || op->outputs.items[0] == NPR_ABSENT)
        return;
    npr_concat_plan concat = as_rows(call, plan->context.graph, op, rows.integer);
    npr_value whole = npr_ask(call, facts, "?concat_whole");
    npr_value tiling = npr_ask(call, facts, "?concat_tiling");
    concat.rule = whole.type == NPR_VALUE_RECORD ? npr_ask_rule(call, whole.record, "#concat_lowering") : op_plan->rule;
    if (tiling.type == NPR_VALUE_RECORD) {
        const npr_list *tiles = npr_ask(call, tiling.record, "tiles").list;
        if (tiles->count == 0) {
            op_plan->veto = "it is copied in strides: no row fits the local memory and the routine's limits";
            npr_trace_veto(call, "concat_lowering", concat.rule, op_plan->veto);
        }
        npr_tile_run *runs = NPR_NEW_RAW(call, npr_tile_run, tiles->count);
        for (size_t i = 0; i < tiles->count; i++)
            runs[i] = run_of(plan, tiles->items[i].record, home, kernel_keys);
        concat.tiles = npr_keep(call, runs, tiles->count * sizeof *runs);
        concat.tile_run_count = tiles->count;
    }
    op_plan->concat = npr_keep(call, &concat, sizeof concat);
}
