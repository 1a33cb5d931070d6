/* The data is in rows, not objects, to keep a page of 100,000 tensors small. report/data.js names the columns. */
#include "io/report.h"

#include "core/checked.h"
#include "core/embedded.h"
#include "io/eval.h"
#include "memory/plan/plan.h"
#include "policy/policy.h"

#include <string.h>

enum { PAGE_BYTES = 128 * 1024 }; /* roughly, without the data */

extern const npr_embedded npr_report_files[];

/* With no `<` in it, the data can neither end its script element nor open a comment. */
static void add_data(npr_call *call, npr_text *page, const char *json) {
    for (size_t plain; *json; json += plain + (json[plain] != '\0')) {
        plain = strcspn(json, "<");
        npr_text_add(call, page, json, plain);
        npr_text_add_string(call, page, json[plain] ? "\\u003c" : "");
    }
}

/* In page.html, `{{data}}` stands for the data, and any other `{{name}}` for that file. */
static npr_text fill_page(npr_call *call, npr_text *data) {
    npr_text page = npr_json_room(call, data->count + PAGE_BYTES, 1);
    const char *rest = npr_find_embedded(npr_report_files, "engine/io/report/page.html").data;
    for (const char *open; (open = strstr(rest, "{{")); rest = strstr(open, "}}") + 2) {
        const char *path = npr_format(call, "engine/io/report/%.*s", (int)strcspn(open + 2, "}"), open + 2);
        npr_bytes file = npr_find_embedded(npr_report_files, path);
        npr_text_add(call, &page, rest, (size_t)(open - rest));
        if (file.data)
            npr_text_add(call, &page, file.data, file.size);
        else
            add_data(call, &page, npr_text_string(call, data));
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
        if (tally && graph->ops[i].outputs.count > 0 && graph->ops[i].outputs.items[0] != NPR_ABSENT)
            *tally = (npr_tally){
                tally->ops + 1, npr_saturating_add(tally->bytes, result->tensors[graph->ops[i].outputs.items[0]].size)};
    }
    return savings;
}

/* Starts an item of the list that is open, on a line of its own. */
static npr_text *next_row(npr_call *call, npr_text *data) {
    npr_text_add_string(call, data, data->items[data->count - 1] == '[' ? "\n" : ",\n");
    return data;
}

static void add_tensors(npr_call *call, npr_text *data, const npr_compile_request *graph,
                        const npr_compile_result *result) {
    const char **origins = NPR_NEW(call, const char *, graph->tensor_count);
    for (size_t i = 0; i < graph->op_count; i++) {
        const npr_op_plan *maker = &result->ops[i];
        for (size_t k = 0; k < graph->ops[i].outputs.count; k++)
            if (graph->ops[i].outputs.items[k] != NPR_ABSENT)
                origins[graph->ops[i].outputs.items[k]] = maker->action == NPR_ACTION_VIEW            ? "view"
                                                          : maker->action == NPR_ACTION_IN_PLACE      ? "concat"
                                                          : maker->overwrites != NPR_ABSENT && k == 0 ? "overwrite"
                                                                                                      : "own";
    }
    for (size_t i = 0; i < graph->tensor_count; i++) {
        const npr_placement *p = &result->tensors[i];
        const npr_tensor *tensor = &graph->tensors[i];
        if (p->allocation == NPR_ABSENT)
            continue;
        npr_add_json(call, next_row(call, data), "[%s,%jd,%jd,%jd,%jd,%zu,%s,%s,[", tensor->name, p->offset, p->size,
                     p->first_op, p->last_op + 1, p->allocation, origins[i] ? origins[i] : "input", tensor->dtype);
        for (size_t axis = 0; axis < tensor->rank; axis++)
            npr_add_json(call, data, axis ? ",%jd" : "%jd", tensor->shape[axis]);
        npr_add_json(call, data, "]]");
    }
}

/* Only a rule file's own name is shown, so that the page does not depend on where the rules are installed. */
static void add_concat(npr_call *call, npr_text *data, size_t index, const npr_op *op, const npr_op_plan *op_plan) {
    const npr_concat_plan *plan = op_plan->concat;
    const char *way = !plan ? "in place" : plan->tile_run_count ? "tiles" : "copies";
    npr_add_json(call, data, "[%zu,%s,%zu,[", index, way, op->inputs.count);
    for (size_t i = 0; plan && i < plan->tile_run_count; i++)
        npr_add_json(call, data, i ? ",[%zu,%jd,%jd]" : "[%zu,%jd,%jd]", plan->tiles[i].kernel, plan->tiles[i].rows,
                     plan->tiles[i].count);
    npr_add_json(call, data, "],%s,%s,%jd]", op_plan->rule.name, basename(op_plan->rule.file), op_plan->rule.line);
}

npr_text npr_compile_report(npr_call *call, const char *title, const char *target, const npr_compile_request *graph,
                            const npr_compile_result *result) {
    npr_savings saved = npr_savings_of(graph, result);
    npr_text room = npr_json_room(call, graph->op_count + graph->tensor_count + result->allocation_count, 64);
    npr_text *data = &room;
    npr_add_json(call, data, "{\"title\":%s,\n\"target\":%s,\n\"arena\":", title, target);
    npr_add_arena(call, data, result);
    npr_add_json(call, data, ",\n\"ub\":%jd,\n\"savings\":[[%jd,%jd],[%jd,%jd],[%jd,%jd]],\n\"segments\":[",
                 npr_settings_of(call)->ub.value, saved.views.ops, saved.views.bytes, saved.in_place_concats.ops,
                 saved.in_place_concats.bytes, saved.overwrites.ops, saved.overwrites.bytes);
    for (size_t i = 0; i < result->segment_count; i++) {
        const npr_segment *s = &result->segments[i];
        npr_add_json(call, next_row(call, data), "[%jd,%jd,%d]", s->offset, s->size, s->fixed_addr);
    }
    npr_add_json(call, data, "],\n\"allocations\":[");
    for (size_t i = 0; i < result->allocation_count; i++) {
        const npr_allocation *a = &result->allocations[i];
        npr_add_json(call, next_row(call, data), "[%jd,%jd,%jd,%jd,%zu,%d]", a->offset, a->size, a->first_op,
                     a->last_op + 1, (size_t)a->region, a->workspace_of != NPR_ABSENT);
    }
    npr_add_json(call, data, "],\n\"ops\":[");
    for (size_t i = 0; i < graph->op_count; i++)
        npr_add_json(call, next_row(call, data), "[%s,%s]", graph->ops[i].name, graph->ops[i].type);
    npr_add_json(call, data, "],\n\"tensors\":[");
    add_tensors(call, data, graph, result);
    npr_add_json(call, data, "],\n\"concats\":[");
    for (size_t i = 0; i < graph->op_count; i++)
        if (result->op_details[i].family.name && strcmp(result->op_details[i].family.name, "concat") == 0)
            add_concat(call, next_row(call, data), i, &graph->ops[i], &result->ops[i]);
    npr_add_json(call, data, "],\n\"kernels\":[");
    for (size_t i = 0; i < result->kernel_count; i++) {
        const npr_concat_result *made = result->kernels[i].result;
        npr_add_json(call, next_row(call, data), "[%s,%s,%s,%s,%jd,%jd,%s,%s]", result->kernels[i].name, made->variant,
                     made->rule.name, basename(made->rule.file), made->rule.line, result->kernels[i].ub_bytes,
                     made->code, made->caution);
    }
    npr_add_json(call, data, "]}\n");
    return fill_page(call, data);
}

static void add_pieces(npr_call *call, npr_text *data, const npr_buffer *buffer) {
    npr_holdings held = {0};
    npr_add_holdings(call, &held, buffer, 0);
    npr_add_json(call, data, ",[");
    for (size_t i = 0; i < held.count; i++)
        npr_add_json(call, data, i ? ",[%jd,%jd,%jd,%jd]" : "[%jd,%jd,%jd,%jd]", held.items[i].lower,
                     held.items[i].upper, held.items[i].low, held.items[i].high);
    npr_add_json(call, data, "]");
}

npr_text npr_plan_report(npr_call *call, const char *title, const npr_plan_request *problem,
                         const npr_plan_result *plan) {
    npr_text *data = &(npr_text){0};
    npr_add_json(call, data, "{\"title\":%s,\n\"plan\":{\"peak\":%jd,\"lower_bound\":%jd,\"optimal\":%d", title,
                 plan->peak, plan->lower_bound, plan->optimal);
    if (problem->capacity.given)
        npr_add_json(call, data, ",\"capacity\":%jd", problem->capacity.value);
    npr_add_json(call, data, "},\n\"buffers\":[");
    for (size_t i = 0; i < problem->buffer_count; i++) {
        const npr_buffer *b = &problem->buffers[i];
        npr_add_json(call, next_row(call, data), "[%s,%jd,%jd,%jd,%jd", b->id, plan->offsets[i], b->size, b->lower,
                     b->upper);
        if (b->gap_count > 0)
            add_pieces(call, data, b);
        npr_add_json(call, data, "]");
    }
    npr_add_json(call, data, "]}\n");
    return fill_page(call, data);
}
