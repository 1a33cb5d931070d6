/* plan.json. docs/compile.md and schemas/plan.schema.json describe it. */
#include "io/document.h"
#include "io/eval.h"
#include "policy/policy.h"

enum { PLAN_VERSION = 1 };

typedef struct {
    npr_call *call;
    const npr_compile_request *graph;
    const npr_compile_result *result;
    npr_names *lists; /* the distinct lists of arguments, by their addresses */
} writer;

json_t *npr_arena_json(const npr_compile_result *result) {
    return json_pack("{sIsIsIsI}", "reuse_end", (json_int_t)result->reuse_end, "atomic_end",
                     (json_int_t)result->atomic_end, "io_end", (json_int_t)result->io_end, "lower_bound",
                     (json_int_t)result->lower_bound);
}

static json_t *segment_json(const void *data, size_t index) {
    const writer *w = data;
    return npr_segment_json(w->result->segments[index]);
}

static json_t *allocation_json(const void *data, size_t index) {
    const writer *w = data;
    static const char *const regions[] = {"reuse", "fixed", "atomic", "io"};
    const npr_allocation *a = &w->result->allocations[index];
    return json_pack("{sIsIsIsIssss*}", "offset", (json_int_t)a->offset, "size", (json_int_t)a->size, "first_op",
                     (json_int_t)a->first_op, "last_op", (json_int_t)a->last_op, "region", regions[a->region],
                     "workspace_of", a->workspace_of == NPR_ABSENT ? NULL : w->graph->ops[a->workspace_of].name);
}

static json_t *tensor_json(const void *data, size_t index) {
    const writer *w = data;
    const npr_placement *p = &w->result->tensors[index];
    if (p->allocation == NPR_ABSENT)
        return json_null();
    return json_pack("{sssIsIsIsIsI}", "name", w->graph->tensors[index].name, "offset", (json_int_t)p->offset, "size",
                     (json_int_t)p->size, "first_op", (json_int_t)p->first_op, "last_op", (json_int_t)p->last_op,
                     "allocation", (json_int_t)p->allocation);
}

static json_t *concat_json(const writer *w, const npr_op *op, const npr_concat_plan *plan) {
    json_t *inputs = json_array();
    json_t *steps = json_array();
    int64_t column = 0;
    for (size_t i = 0; i < plan->inputs.count; column += plan->widths[i++]) {
        npr_append(&inputs, json_string(w->graph->tensors[plan->inputs.items[i]].name));
        if (plan->tile_run_count == 0)
            npr_append(&steps,
                       json_pack("{sIsIsIsIsIsI}", "input", (json_int_t)i, "rows", (json_int_t)plan->rows, "length",
                                 (json_int_t)plan->widths[i], "source_stride", (json_int_t)plan->widths[i], "offset",
                                 (json_int_t)column, "stride", (json_int_t)plan->width));
    }
    for (size_t i = 0; i < plan->tile_run_count; i++) {
        const npr_tile_run *run = &plan->tiles[i];
        npr_append(&steps,
                   json_pack("{sIsIsIsI}", "kernel", (json_int_t)run->kernel, "first_row", (json_int_t)run->first_row,
                             "rows", (json_int_t)run->rows, "count", (json_int_t)run->count));
    }
    return json_pack("{sosssIsIsoso}", "inputs", inputs, "output", w->graph->tensors[op->outputs.items[0]].name,
                     "element_bits", (json_int_t)plan->element_bits, "rows", (json_int_t)plan->rows, "widths",
                     npr_json_integers(plan->widths, plan->inputs.count), plan->tile_run_count ? "tiles" : "copies",
                     steps);
}

static json_t *op_json(const void *data, size_t index) {
    const writer *w = data;
    static const char *const actions[] = {"kernel", "view", "in_place"};
    const npr_op *op = &w->graph->ops[index];
    const npr_op_plan *plan = &w->result->ops[index];
    if (plan->action != NPR_ACTION_KERNEL)
        return json_pack("{ssssss}", "name", op->name, "type", op->type, "action", actions[plan->action]);
    size_t args = npr_names_add(w->call, w->lists, (npr_bytes){&plan->args, sizeof(void *)});
    json_t *json = json_pack("{sssssssIsIsIsIsIss*}", "name", op->name, "type", op->type, "action",
                             actions[plan->action], "args", (json_int_t)args, "tiling_size",
                             (json_int_t)plan->tiling_size, "memcheck", (json_int_t)plan->memcheck_id, "format_id",
                             (json_int_t)plan->format_id, "name_id", (json_int_t)plan->name_id, "overwrites",
                             plan->overwrites == NPR_ABSENT ? NULL : w->graph->tensors[plan->overwrites].name);
    if (op->workspace_count > 0)
        npr_put(&json, "workspaces", npr_json_integers(plan->workspaces, op->workspace_count));
    if (plan->concat)
        npr_put(&json, "concat", concat_json(w, op, plan->concat));
    if (plan->lookup_mismatch)
        npr_put(&json, "warnings", json_pack("[s]", "lookup_mismatch"));
    return json;
}

static json_t *args_json(const void *data, size_t index) {
    const writer *w = data;
    return npr_args_json(*(const npr_args_result *const *)w->lists->keys.items[index].data, true);
}

static json_t *kernel_json(const void *data, size_t index) {
    const writer *w = data;
    const npr_kernel *kernel = &w->result->kernels[index];
    return json_pack("{sssssssIsIss*so}", "name", kernel->name, "variant", kernel->result->variant, "rule",
                     kernel->result->rule.name, "ub_bytes", (json_int_t)kernel->ub_bytes, "tmp_buffer_size",
                     (json_int_t)kernel->result->tmp_buffer_size, "caution", kernel->result->caution, "request",
                     npr_concat_request_json(kernel->request));
}

npr_text npr_plan_file(npr_call *call, const npr_compile_request *graph, const npr_compile_result *result) {
    npr_names lists = {0};
    writer w = {call, graph, result, &lists};
    npr_document *plan = npr_begin_document(call);
    npr_write_member(plan, "version", json_integer(PLAN_VERSION));
    npr_write_member(plan, "target", npr_json_text(call, npr_settings_of(call)->target_name));
    npr_write_member(plan, "ub", json_integer(npr_settings_of(call)->ub));
    npr_write_member(plan, "arena", npr_arena_json(result));
    npr_write_list(plan, "segments", result->segment_count, segment_json, &w);
    npr_write_list(plan, "allocations", result->allocation_count, allocation_json, &w);
    npr_write_list(plan, "tensors", graph->tensor_count, tensor_json, &w);
    npr_write_list(plan, "ops", graph->op_count, op_json, &w);
    npr_write_list(plan, "args", lists.keys.count, args_json, &w);
    npr_write_list(plan, "kernels", result->kernel_count, kernel_json, &w);
    return npr_end_document(plan);
}
