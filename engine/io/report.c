/* The data is in rows, not objects, to keep a page of 100,000 tensors small. report/data.js names the columns. */
#include "io/report.h"

#include "core/checked.h"
#include "core/embedded.h"
#include "io/document.h"
#include "io/eval.h"
#include "memory/plan/plan.h"
#include "policy/policy.h"

#include <string.h>

extern const npr_embedded npr_report_files[];

typedef struct {
    npr_call *call;
    const npr_compile_request *graph;
    const npr_compile_result *result;
    const size_t *producers; /* by tensor */
} compiled;

typedef struct {
    npr_call *call;
    const npr_plan_request *problem;
    const npr_plan_result *plan;
} planned;

/* With no `<` in it, the data can neither end its script element nor open a comment. */
static void add_data(npr_call *call, npr_text *page, const char *json) {
    for (size_t plain; *json; json += plain + (json[plain] != '\0')) {
        plain = strcspn(json, "<");
        npr_text_add(call, page, json, plain);
        npr_text_add_string(call, page, json[plain] ? "\\u003c" : "");
    }
}

/* In page.html, `{{data}}` stands for the data, and any other `{{name}}` for that file. */
static npr_text fill_page(npr_call *call, npr_document *data) {
    npr_text page = {0};
    const char *rest = npr_find_embedded(npr_report_files, "engine/io/report/page.html").data;
    for (const char *open; (open = strstr(rest, "{{")); rest = strstr(open, "}}") + 2) {
        const char *path = npr_format(call, "engine/io/report/%.*s", (int)strcspn(open + 2, "}"), open + 2);
        npr_bytes file = npr_find_embedded(npr_report_files, path);
        npr_text_add(call, &page, rest, (size_t)(open - rest));
        if (file.data)
            npr_text_add(call, &page, file.data, file.size);
        else
            add_data(call, &page, npr_end_document(data).items);
    }
    npr_text_add_string(call, &page, rest);
    return page;
}

npr_savings npr_savings_of(const npr_compile_request *graph, const npr_compile_result *result) {
    npr_savings savings = {0};
    for (size_t i = 0; i < graph->op_count; i++) {
        const npr_op_plan *plan = &result->ops[i];
        npr_tally *tally = plan->action == NPR_ACTION_VIEW       ? &savings.views
                           : plan->action == NPR_ACTION_IN_PLACE ? &savings.in_place_concats
                           : plan->overwrites != NPR_ABSENT      ? &savings.overwrites
                                                                 : NULL;
        if (tally)
            *tally = (npr_tally){
                tally->ops + 1, npr_saturating_add(tally->bytes, result->tensors[graph->ops[i].outputs.items[0]].size)};
    }
    return savings;
}

static json_t *tally_json(npr_tally tally) {
    return json_pack("[II]", (json_int_t)tally.ops, (json_int_t)tally.bytes);
}

static json_t *segment_row(const void *data, size_t index) {
    npr_segment segment = ((const compiled *)data)->result->segments[index];
    return json_pack("[IIb]", (json_int_t)segment.offset, (json_int_t)segment.size, segment.fixed_addr);
}

static json_t *allocation_row(const void *data, size_t index) {
    const npr_allocation *a = &((const compiled *)data)->result->allocations[index];
    return json_pack("[IIIIib]", (json_int_t)a->offset, (json_int_t)a->size, (json_int_t)a->first_op,
                     (json_int_t)a->last_op + 1, (int)a->region, a->workspace_of != NPR_ABSENT);
}

static json_t *op_row(const void *data, size_t index) {
    const npr_op *op = &((const compiled *)data)->graph->ops[index];
    return json_pack("[ss]", op->name, op->type);
}

static json_t *tensor_row(const void *data, size_t index) {
    const compiled *c = data;
    const npr_placement *p = &c->result->tensors[index];
    const npr_tensor *tensor = &c->graph->tensors[index];
    if (p->allocation == NPR_ABSENT)
        return json_null();
    const npr_op_plan *maker = c->producers[index] == NPR_ABSENT ? NULL : &c->result->ops[c->producers[index]];
    const char *origin =
        !maker                                                                                            ? "input"
        : maker->action == NPR_ACTION_VIEW                                                                ? "view"
        : maker->action == NPR_ACTION_IN_PLACE                                                            ? "concat"
        : maker->overwrites != NPR_ABSENT && c->graph->ops[c->producers[index]].outputs.items[0] == index ? "overwrite"
                                                                                                          : "own";
    return json_pack("[sIIIIIsso]", tensor->name, (json_int_t)p->offset, (json_int_t)p->size, (json_int_t)p->first_op,
                     (json_int_t)p->last_op + 1, (json_int_t)p->allocation, origin, tensor->dtype,
                     npr_json_integers(tensor->shape, tensor->rank));
}

static json_t *concat_row(const void *data, size_t index) {
    const compiled *c = data;
    const npr_concat_plan *plan = c->result->ops[index].concat;
    if (!c->graph->ops[index].concat_axis.given)
        return json_null();
    json_t *runs = json_array();
    for (size_t i = 0; plan && i < plan->tile_run_count; i++)
        npr_append(&runs, json_pack("[III]", (json_int_t)plan->tiles[i].kernel, (json_int_t)plan->tiles[i].rows,
                                    (json_int_t)plan->tiles[i].count));
    npr_rule rule = c->result->ops[index].rule;
    return json_pack("[IsIosoI]", (json_int_t)index,
                     !plan                  ? "in place"
                     : plan->tile_run_count ? "tiles"
                                            : "copies",
                     (json_int_t)c->graph->ops[index].inputs.count, runs, rule.name,
                     npr_json_text(c->call, basename(rule.file)), (json_int_t)rule.line);
}

/* Only the file's own name is shown, so that the page does not depend on where the rules are installed. */
static json_t *kernel_row(const void *data, size_t index) {
    const compiled *c = data;
    const npr_kernel *kernel = &c->result->kernels[index];
    npr_rule rule = kernel->result->rule;
    return json_pack("[sssoIIss?]", kernel->name, kernel->result->variant, rule.name,
                     npr_json_text(c->call, basename(rule.file)), (json_int_t)rule.line, (json_int_t)kernel->ub_bytes,
                     kernel->result->code, kernel->result->caution);
}

npr_text npr_compile_report(npr_call *call, const char *title, const char *target, const npr_compile_request *graph,
                            const npr_compile_result *result) {
    size_t *producers = NPR_NEW_RAW(call, size_t, graph->tensor_count);
    for (size_t i = 0; i < graph->tensor_count; i++)
        producers[i] = NPR_ABSENT;
    for (size_t i = 0; i < graph->op_count; i++)
        for (size_t k = 0; k < graph->ops[i].outputs.count; k++)
            if (graph->ops[i].outputs.items[k] != NPR_ABSENT)
                producers[graph->ops[i].outputs.items[k]] = i;
    compiled c = {call, graph, result, producers};
    npr_savings savings = npr_savings_of(graph, result);
    npr_document *data = npr_begin_document(call);
    npr_write_member(data, "title", npr_json_text(call, title));
    npr_write_member(data, "target", npr_json_text(call, target));
    npr_write_member(data, "arena", npr_arena_json(result));
    npr_write_member(data, "ub", json_integer(npr_settings_of(call)->ub));
    npr_write_member(data, "savings",
                     json_pack("[ooo]", tally_json(savings.views), tally_json(savings.in_place_concats),
                               tally_json(savings.overwrites)));
    npr_write_list(data, "segments", result->segment_count, segment_row, &c);
    npr_write_list(data, "allocations", result->allocation_count, allocation_row, &c);
    npr_write_list(data, "ops", graph->op_count, op_row, &c);
    npr_write_list(data, "tensors", graph->tensor_count, tensor_row, &c);
    npr_write_list(data, "concats", graph->op_count, concat_row, &c);
    npr_write_list(data, "kernels", result->kernel_count, kernel_row, &c);
    return fill_page(call, data);
}

static json_t *buffer_row(const void *data, size_t index) {
    const planned *p = data;
    const npr_buffer *buffer = &p->problem->buffers[index];
    npr_holdings held = {0};
    if (buffer->gap_count > 0)
        npr_add_holdings(p->call, &held, buffer, index);
    json_t *pieces = buffer->gap_count > 0 ? json_array() : NULL;
    for (size_t i = 0; i < held.count; i++)
        npr_append(&pieces, json_pack("[IIII]", (json_int_t)held.items[i].lower, (json_int_t)held.items[i].upper,
                                      (json_int_t)held.items[i].low, (json_int_t)held.items[i].high));
    return json_pack("[oIIIIo*]", npr_json_text(p->call, buffer->id), (json_int_t)p->plan->offsets[index],
                     (json_int_t)buffer->size, (json_int_t)buffer->lower, (json_int_t)buffer->upper, pieces);
}

npr_text npr_plan_report(npr_call *call, const char *title, const npr_plan_request *problem,
                         const npr_plan_result *plan) {
    npr_document *data = npr_begin_document(call);
    npr_write_member(data, "title", npr_json_text(call, title));
    npr_write_member(data, "plan",
                     json_pack("{sIsIsbso*}", "peak", (json_int_t)plan->peak, "lower_bound",
                               (json_int_t)plan->lower_bound, "optimal", plan->optimal, "capacity",
                               problem->capacity.given ? json_integer(problem->capacity.value) : NULL));
    npr_write_list(data, "buffers", problem->buffer_count, buffer_row, &(planned){call, problem, plan});
    return fill_page(call, data);
}
