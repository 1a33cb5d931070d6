/* Turns each concat that needs a kernel into tiles of whole rows that fit `ub`, or else into strided copies. */
#include "codegen/concat.h"
#include "compile/compilation.h"
#include "core/checked.h"
#include "tiling/boxes.h"

#include <string.h>

enum { MAX_TRIALS = 100 };

typedef struct {
    npr_compilation *c;
    npr_names kernel_keys; /* in step with the compilation's kernels */
    npr_text source;
    size_t *position_of; /* for each tensor, where it first stood among the inputs in hand */
} tiler;

/* How a tile lies in `ub`. */
typedef struct {
    const npr_concat_plan *plan;
    const npr_dtype *dtype;
    const size_t *first_positions; /* for each input, that of the first with the same tensor */
    bool padded, flat, contiguous, small_tail;
} tiling;

static npr_concat_tensor tile_tensor(npr_call *call, const tiling *t, const char *name, int64_t rows, int64_t width) {
    static const npr_extent flat_strides[] = {{.value = 0}, {.value = 1}};
    npr_extent shape[] = {{.value = rows}, {.value = width}};
    return (npr_concat_tensor){name, npr_copy(call, shape, sizeof shape), t->flat ? flat_strides : NULL, 2,
                               t->padded && !t->flat};
}

static npr_concat_request *tile_request(npr_call *call, const tiling *t, int64_t rows) {
    size_t count = t->plan->inputs.count;
    npr_concat_tensor *inputs = NPR_NEW_RAW(call, npr_concat_tensor, count);
    for (size_t i = 0; i < count; i++)
        inputs[i] = tile_tensor(call, t, npr_format(call, "x%zu", t->first_positions[i]), rows, t->plan->widths[i]);
    npr_concat_request request = {.struct_size = sizeof request,
                                  .dtype = npr_format(call, "%s", t->dtype->name),
                                  .inputs = inputs,
                                  .input_count = count,
                                  .output = tile_tensor(call, t, "y", rows, t->plan->width),
                                  .contiguous_inputs = t->contiguous,
                                  .small_tail = t->small_tail};
    return npr_copy(call, &request, sizeof request);
}

/* Bytes of `ub` for a tile's inputs and output, each in whole blocks. It saturates. */
static int64_t tile_bytes(const npr_call *call, const tiling *t, int64_t rows) {
    int64_t block = npr_settings_of(call)->block_bytes;
    int64_t total = 0;
    for (size_t i = 0; i <= t->plan->inputs.count; i++) {
        bool is_output = i == t->plan->inputs.count;
        int64_t bytes = (is_output ? t->plan->width : t->plan->widths[i]) * (t->dtype->bits / 8); /* part of a tensor */
        if (!is_output && t->first_positions[i] != i)
            continue;
        if (__builtin_mul_overflow(npr_saturating_add(bytes, t->padded ? npr_padding(bytes, block) : 0), rows, &bytes))
            return INT64_MAX;
        total = npr_saturating_add(total, npr_saturating_add(bytes, npr_padding(bytes, block)));
    }
    return total;
}

static int64_t rows_within(const npr_call *call, const tiling *t, int64_t room, int64_t most) {
    int64_t least = 0;
    while (least < most) {
        int64_t middle = most - (most - least) / 2;
        if (tile_bytes(call, t, middle) <= room)
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}

static int64_t allowed_rows(npr_call *call, const tiling *t, npr_record *facts, int64_t most) {
    int64_t room = npr_settings_of(call)->ub - npr_ask(call, facts, "tmp_buffer_size").integer;
    return rows_within(call, t, room, npr_min(most, npr_ask(call, facts, "tile_rows").integer));
}

/* The most rows, up to `rows`, that suit `ub` and the routine. Only a trial that leaves none is traced. */
static int64_t fitting_rows(npr_call *call, const tiling *t, int64_t rows) {
    const npr_settings *settings = npr_settings_of(call);
    npr_listener listener = call->listener;
    npr_arena before = *call->arena;
    call->listener.trace = NULL;
    rows = rows_within(call, t, settings->ub, npr_min(rows, t->flat ? 1 : settings->max_printed_constant));
    /* The variant, and with it the scratch size and the limit, may change with the rows. */
    for (int64_t tried = 0, trials = 0; rows != tried && rows > 0; trials++) {
        if (trials == MAX_TRIALS)
            npr_fail(call, NPR_BAD_RULES, "concat_tile and concat_scratch do not settle on a number of rows");
        tried = rows;
        npr_record *facts = npr_concat_facts(call, tile_request(call, t, tried));
        npr_ask(call, facts, "#concat_limits");
        rows = allowed_rows(call, t, facts, tried);
        if (rows == 0 && listener.trace) {
            call->listener = listener;
            allowed_rows(call, t, npr_concat_facts(call, tile_request(call, t, tried)), tried);
        }
        npr_arena_rewind(call->arena, before);
    }
    call->listener = listener;
    return rows;
}

static const char *indented(npr_call *call, const char *code) {
    npr_text text = {0};
    for (size_t length; *code; code += length + (code[length] != '\0')) {
        length = strcspn(code, "\n");
        npr_text_format(call, &text, "    %.*s\n", (int)length, code);
    }
    return npr_text_string(call, &text);
}

static void write_function(tiler *tr, const tiling *t, const npr_kernel *kernel, int64_t rows) {
    npr_call *call = tr->c->call;
    npr_text first_op = {0};
    npr_text_add_quoted(call, &first_op, call->op);
    npr_repair_utf8(npr_text_string(call, &first_op));
    npr_list *names = npr_new_list(call, t->plan->inputs.count);
    names->count = 0;
    for (size_t i = 0; i < t->plan->inputs.count; i++)
        if (t->first_positions[i] == i)
            names->items[names->count++] = npr_text_value(kernel->request->inputs[i].name);
    npr_fact facts[] = {{"name", npr_text_value(kernel->name)},
                        {"first_op", npr_text_value(first_op.items)},
                        {"variant", npr_text_value(kernel->result->variant)},
                        {"dtype_ctype", npr_text_value(t->dtype->ctype)},
                        {"rows", npr_integer_value(rows)},
                        {"ub_bytes", npr_integer_value(kernel->ub_bytes)},
                        {"inputs", npr_list_value(names)},
                        {"body", npr_text_value(indented(call, kernel->result->code))}};
    npr_record *record = npr_new_record(call, NPR_SCOPE_KERNEL, facts, NPR_COUNT(facts));
    npr_text_add_string(call, &tr->source, npr_ask(call, record, "$kernel_function").text);
}

/* What makes two kernels the same: their code, and the tile that it is run on. */
static npr_bytes kernel_key(npr_call *call, const tiling *t, int64_t rows, const char *code) {
    npr_text key = {0};
    npr_text_format(call, &key, "%s %" PRId64 " %d%d%d", t->dtype->name, rows, t->padded, t->flat, t->contiguous);
    for (size_t i = 0; i < t->plan->inputs.count; i++)
        npr_text_format(call, &key, " %zu:%" PRId64, t->first_positions[i], t->plan->widths[i]);
    npr_text_format(call, &key, " %s", code);
    return npr_text_bytes(key);
}

static size_t kernel_for(tiler *tr, const tiling *t, int64_t rows) {
    npr_call *call = tr->c->call;
    npr_arena before = *call->arena;
    call->subject = npr_format(call, "tile of %" PRId64 " rows", rows);
    const npr_concat_request *request = tile_request(call, t, rows);
    npr_record *facts = npr_concat_facts(call, request);
    npr_concat_result result = npr_decide_concat(call, facts);
    npr_ask(call, facts, "tile_rows"); /* for the trace */
    call->subject = NULL;
    npr_bytes key = kernel_key(call, t, rows, result.code);
    size_t index = npr_names_find(&tr->kernel_keys, key);
    if (index != NPR_ABSENT) {
        npr_arena_rewind(call->arena, before);
        return index;
    }
    index = npr_names_add(call, &tr->kernel_keys, key);
    npr_kernel kernel = {npr_format(call, "concat_%zu", index), request, npr_copy(call, &result, sizeof result),
                         tile_bytes(call, t, rows) + result.tmp_buffer_size};
    *NPR_PUSH(call, tr->c->kernels) = kernel;
    write_function(tr, t, &kernel, rows);
    return index;
}

static void confirm_cover(npr_call *call, const npr_concat_plan *plan) {
    int64_t offsets[4] = {0};
    int64_t shapes[4] = {0};
    for (size_t i = 0; i < plan->tile_run_count; i++) {
        offsets[2 * i] = plan->tiles[i].first_row;
        shapes[2 * i] = npr_multiply(call, plan->tiles[i].rows, plan->tiles[i].count);
        shapes[2 * i + 1] = plan->width;
    }
    npr_regions_request runs = {.offsets = offsets, .shapes = shapes, .rank = 2, .region_count = plan->tile_run_count};
    if (!npr_run_regions(call, &runs).continuous || offsets[0] != 0 || shapes[0] + shapes[2] != plan->rows)
        npr_fail(call, NPR_BAD_RULES, "the tiles do not cover the output");
}

/* Leaves the plan without tiles if it has to be copies. */
static void try_tiles(tiler *tr, tiling t, npr_concat_plan *plan, npr_rule *rule) {
    npr_call *call = tr->c->call;
    npr_arena before = *call->arena;
    npr_record *facts = npr_concat_facts(call, tile_request(call, &t, plan->rows));
    *rule = npr_ask_rule(call, facts, "#concat_lowering");
    bool on_chip = strcmp(npr_ask(call, facts, "lowering").text, "tiles") == 0;
    t.padded = npr_ask(call, facts, "tiles_padded").integer;
    t.flat = npr_ask(call, facts, "tiles_flat").integer;
    t.contiguous = npr_ask(call, facts, "tiles_contiguous").integer;
    t.small_tail = npr_ask(call, facts, "tiles_small_tail").integer;
    npr_arena_rewind(call->arena, before);
    int64_t rows = on_chip ? fitting_rows(call, &t, plan->rows) : 0;
    int64_t tail = rows > 0 ? plan->rows % rows : 0;
    if (rows == 0 || fitting_rows(call, &t, tail) != tail)
        return;
    npr_tile_run *runs = NPR_NEW_RAW(call, npr_tile_run, 2);
    plan->tiles = runs;
    runs[plan->tile_run_count++] = (npr_tile_run){kernel_for(tr, &t, rows), 0, rows, plan->rows / rows};
    if (tail > 0)
        runs[plan->tile_run_count++] = (npr_tile_run){kernel_for(tr, &t, tail), plan->rows - tail, tail, 1};
    confirm_cover(call, plan);
}

static int64_t row_width(const npr_tensor *tensor, size_t axis) {
    int64_t width = 1;
    for (; axis < tensor->rank; axis++)
        width *= tensor->shape[axis]; /* the tensor is not empty, so this is at most its checked count */
    return width;
}

static const npr_concat_plan *plan_concat(tiler *tr, const npr_op *op, npr_rule *rule) {
    npr_compilation *c = tr->c;
    npr_call *call = c->call;
    const npr_dtype *dtype = c->tensors[op->outputs.items[0]].dtype;
    size_t *inputs = NPR_NEW_RAW(call, size_t, op->inputs.count);
    size_t *first_positions = NPR_NEW_RAW(call, size_t, op->inputs.count);
    int64_t *widths = NPR_NEW_RAW(call, int64_t, op->inputs.count);
    npr_concat_plan *plan = NPR_NEW(call, npr_concat_plan, 1);
    size_t count = 0;
    for (size_t i = 0; i < op->inputs.count; i++) {
        size_t tensor = op->inputs.items[i];
        if (npr_bytes_of(c, tensor) == 0)
            continue;
        size_t *position = &tr->position_of[tensor];
        *position = *position < count && inputs[*position] == tensor ? *position : count;
        first_positions[count] = *position;
        widths[count] = row_width(&c->request->tensors[tensor], npr_concat_axis(c, op));
        plan->width += widths[count];
        inputs[count++] = tensor;
    }
    plan->inputs = (npr_indices){inputs, count};
    plan->widths = widths;
    plan->rows = npr_concat_rows(c, op);
    plan->element_bits = dtype->bits;
    if (npr_has_routines(call, dtype) && count >= 2 && count <= NPR_MAX_CONCAT_INPUTS)
        try_tiles(tr, (tiling){.plan = plan, .dtype = dtype, .first_positions = first_positions}, plan, rule);
    return plan;
}

void npr_tile_concats(npr_compilation *c) {
    npr_call *call = c->call;
    tiler tr = {.c = c, .position_of = NPR_NEW(call, size_t, c->request->tensor_count)};
    npr_record *no_kernel = npr_new_record(call, NPR_SCOPE_FILE, NULL, 0);
    npr_text_add_string(call, &tr.source, npr_ask(call, no_kernel, "$kernel_file").text);
    for (size_t i = 0; i < c->request->op_count; i++) {
        call->op = c->request->ops[i].name;
        if (c->request->ops[i].concat_axis.given && c->ops[i].action == NPR_ACTION_KERNEL)
            c->ops[i].concat = plan_concat(&tr, &c->request->ops[i], &c->ops[i].rule);
    }
    call->op = NULL;
    c->result.kernels_source = npr_text_string(call, &tr.source);
}
