/* The data is in rows, not objects, to keep a page of 100,000 tensors small. page/data.js names the columns. */
#include "report/report.h"

#include "core/checked.h"
#include "core/embedded.h"
#include "core/names.h"
#include "memory/planner/plan.h"
#include "policy/policy.h"
#include "json/eval.h"

#include <string.h>

enum { PAGE_BYTES = 128 * 1024 };            /* roughly, without the data */
enum { TRACE_BUDGET = 600, TRACE_COST = 8 }; /* for all ops; for one, besides 1 for each input, move and event */

extern const npr_embedded npr_report_files[];

/* What follows rules/ in a shipped file's path, or else the file's name. So the page does not depend on where they are.
 */
static const char *short_path(npr_call *call, const char *path) {
    while (strchr(path, '/') && !npr_find_embedded(npr_engine_files, npr_format(call, "rules/%s", path)).data)
        path = strchr(path, '/') + 1;
    return path;
}

/* With no `<` in it, the data can neither end its script element nor open a comment. */
static void add_escaped(npr_call *call, npr_text *page, const char *json, const char *end) {
    for (const char *mark; (mark = memchr(json, '<', (size_t)(end - json))); json = mark + 1) {
        npr_text_add(call, page, json, (size_t)(mark - json));
        npr_text_add_string(call, page, "\\u003c");
    }
    npr_text_add(call, page, json, (size_t)(end - json));
}

static size_t path_length(const char *json) {
    size_t length = 0;
    while (json[length] != '"')
        length += json[length] == '\\' ? 2 : 1;
    return length;
}

/* No name can be mistaken for the key of a path, since its quotes are escaped. */
static void add_data(npr_call *call, npr_text *page, const char *json) {
    static const char key[] = "\"file\":\"";
    for (const char *path; (path = strstr(json, key));) {
        path += strlen(key);
        add_escaped(call, page, json, path);
        const char *copy = npr_copy_string(call, path, path_length(path));
        json = path + (short_path(call, copy) - copy);
    }
    add_escaped(call, page, json, json + strlen(json));
}

/* In page.html, `{{data}}` stands for the data, and any other `{{name}}` for that file. */
static npr_text fill_page(npr_call *call, npr_text *data) {
    npr_text page = npr_json_room(call, data->count + PAGE_BYTES, 1);
    const char *rest = npr_find_embedded(npr_report_files, "tools/report/page/page.html").data;
    for (const char *open; (open = strstr(rest, "{{")); rest = strstr(open, "}}") + 2) {
        const char *path = npr_format(call, "tools/report/page/%.*s", (int)strcspn(open + 2, "}"), open + 2);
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

npr_savings npr_savings_of(const npr_compile_result *result) {
    const npr_compile_request *graph = result->graph;
    npr_savings savings = {0};
    for (size_t i = 0; i < graph->op_count; i++) {
        const npr_op_plan *plan = &result->ops[i];
        npr_tally *tally = plan->action == NPR_ACTION_VIEW       ? &savings.views
                           : plan->action == NPR_ACTION_IN_PLACE ? &savings.in_place_concats
                           : plan->overwrite_count > 0           ? &savings.overwrites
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

/* Starts the next member of an object whose last one is an open list. */
static void next_list(npr_call *call, npr_text *data, const char *key) {
    npr_add_json(call, data, "],\n%s:[", key);
}

/* NPR_ABSENT becomes -1. */
static void add_indices(npr_call *call, npr_text *data, npr_indices list) {
    npr_add_json(call, data, ",[");
    for (size_t i = 0; i < list.count; i++)
        npr_add_json(call, data, i ? ",%jd" : "%jd", (int64_t)list.items[i]);
    npr_add_json(call, data, "]");
}

static void add_integers(npr_call *call, npr_text *data, const int64_t *items, size_t count) {
    npr_add_json(call, data, ",[");
    for (size_t i = 0; i < count; i++)
        npr_add_json(call, data, i ? ",%jd" : "%jd", items[i]);
    npr_add_json(call, data, "]");
}

static void add_rule(npr_call *call, npr_text *data, npr_rule rule) {
    npr_add_json(call, data, rule.name ? ",{\"rule\":%s,\"file\":%s,\"line\":%jd}" : ",null", rule.name, rule.file,
                 rule.line);
}

/* ---- A graph ---- */

static void add_memory(npr_call *call, npr_text *data, const npr_compile_result *result) {
    next_list(call, data, "spaces");
    for (const npr_space *s = result->spaces; s < result->spaces + result->space_count; s++) {
        npr_add_json(call, next_row(call, data), "[%s,%jd,%jd,%jd,%jd,%jd", s->name, s->size,
                     npr_value_or(s->capacity, -1), s->cost, s->traffic, s->fullest_op);
        add_rule(call, data, s->declared);
        for (size_t i = 0; i < s->cause_count; i++)
            npr_add_json(call, data, ",[%s,%jd]", s->causes[i].name, s->causes[i].bytes);
        npr_add_json(call, data, "]");
    }
    next_list(call, data, "segments");
    for (const npr_segment *s = result->segments; s && s < result->segments + result->segment_count; s++)
        npr_add_json(call, next_row(call, data), "[%jd,%jd,%d]", s->offset, s->size, s->fixed_addr);
    next_list(call, data, "allocations");
    for (size_t i = 0; i < result->allocation_count; i++) {
        const npr_allocation *a = &result->allocations[i];
        bool for_bodies = a->workspace_of != NPR_ABSENT && result->ops[a->workspace_of].body_allocation == i;
        npr_add_json(call, next_row(call, data), "[%zu,%jd,%zu,%zu", a->space, a->offset, (size_t)a->region,
                     (size_t)(a->workspace_of != NPR_ABSENT) + for_bodies);
        for (const npr_strip *s = a->strips; s < a->strips + a->strip_count; s++)
            npr_add_json(call, data, ",[%jd,%jd,%jd]", s->size, s->lower, s->upper);
        npr_add_json(call, data, "]");
    }
}

static void add_tensor(npr_call *call, npr_text *data, const npr_tensor *tensor, const npr_placement *p) {
    npr_add_json(call, data, "[%s,%s", tensor->name, tensor->dtype);
    add_integers(call, data, tensor->shape, tensor->rank);
    npr_add_json(call, data, ",%jd,%jd,%jd,%jd,%jd", (int64_t)p->allocation, p->offset, p->size, p->first_op,
                 p->last_op + 1);
    if (p->unplaced || p->donated || tensor->bounded || tensor->constant || p->stored != p->size ||
        strcmp(p->layout, "dense") != 0)
        npr_add_json(call, data, ",%s,%jd,%d,%d,%s,%jd,%d", p->layout, p->stored, tensor->constant, p->donated,
                     p->unplaced, (int64_t)p->view_of, tensor->bounded);
    npr_add_json(call, data, "]");
}

/* An op's treatment is what was decided about it. Few differ, so each is written once. */
static void add_treatment(npr_call *call, npr_text *text, const npr_op *op, const npr_op_plan *d) {
    npr_add_json(call, text, "[%s,%zu,%s,%s,%s,%jd,%d,%zu,%zu", op->type, (size_t)d->action, d->veto, d->code, d->entry,
                 d->blocks, op->fixed_addr, op->workspace_count, d->workspace_count);
    add_rule(call, text, d->rule);
    add_rule(call, text, d->family);
    add_rule(call, text, d->lowering);
    add_rule(call, text, d->concat ? d->concat->rule : (npr_rule){0});
    for (size_t i = 0; d->concat && i < d->concat->tile_run_count; i++)
        npr_add_json(call, text, ",[%zu,%jd,%jd]", d->concat->tiles[i].kernel, d->concat->tiles[i].rows,
                     d->concat->tiles[i].count);
    npr_add_json(call, text, "]");
}

static void add_operands(npr_call *call, npr_text *data, const npr_op *op, const npr_op_plan *d) {
    add_indices(call, data, op->inputs);
    add_indices(call, data, op->outputs);
    npr_add_json(call, data, ",[");
    for (size_t i = 0; i < d->overwrite_count; i++)
        npr_add_json(call, data, i ? ",[%zu,%zu]" : "[%zu,%zu]", d->overwrites[i].output, d->overwrites[i].input);
    for (const npr_move *m = d->moves; m && m < d->moves + d->move_count; m++) {
        npr_add_json(call, data, "],[%jd,%zu,%jd,%jd", (int64_t)m->input, m->output, m->source_offset, m->offset);
        add_integers(call, data, m->extents, m->rank);
        add_integers(call, data, m->source_strides, m->rank);
        add_integers(call, data, m->strides, m->rank);
    }
    npr_add_json(call, data, "]]");
}

typedef struct {
    npr_call *call;
    npr_arena *home; /* of `data`; events come while the call uses another */
    npr_text *data;
    const char *event;
    size_t spent;
} tracing;

static void add_event(npr_call *call, void *data) {
    const tracing *t = data;
    npr_text_add_string(call, next_row(call, t->data), t->event);
}

static void hear_event(void *user, const npr_trace_event *event) {
    tracing *t = user;
    t->event = event->json;
    t->spent++;
    npr_run_in(t->call, t->home, add_event, t);
}

/* Traces ops that are more than plain kernels, while the budget lasts. */
static void add_traces(npr_call *call, npr_text *data, npr_graph_plan *plan, npr_indices ops) {
    const npr_compile_result *result = npr_result_of(plan);
    const npr_compile_request *graph = result->graph;
    tracing t = {.call = call, .home = call->arena, .data = data};
    for (const size_t *op = ops.items; op && op < ops.items + ops.count; op++) {
        const npr_op_plan *d = &result->ops[*op];
        size_t cost = TRACE_COST + graph->ops[*op].inputs.count + d->move_count;
        if (t.spent + cost <= TRACE_BUDGET &&
            (d->family.name || d->veto || d->workspace_count > graph->ops[*op].workspace_count)) {
            npr_add_json(call, next_row(call, data), "[%zu", *op);
            t.spent += cost;
            npr_retrace_op(plan, *op, (npr_listener){.user = &t, .trace = hear_event});
            npr_add_json(call, data, "]");
        }
    }
}

/* Gives the first op of each treatment. */
static npr_indices add_ops(npr_call *call, npr_text *data, const npr_compile_request *graph,
                           const npr_compile_result *result) {
    npr_names treatments = {0};
    NPR_LIST(size_t) firsts = {0};
    npr_text text = {0};
    next_list(call, data, "ops");
    for (size_t step = 0; step < graph->op_count; step++, text.count = 0) {
        size_t op = result->order ? result->order[step] : step;
        add_treatment(call, &text, &graph->ops[op], &result->ops[op]);
        size_t number = npr_names_find(&treatments, npr_text_bytes(text));
        if (number == NPR_ABSENT) {
            number = npr_names_add(call, &treatments, npr_key(npr_copy_string(call, text.items, text.count)));
            *NPR_PUSH(call, firsts) = op;
        }
        npr_add_json(call, next_row(call, data), "[%s,%zu,%zu", graph->ops[op].name, op, number);
        add_operands(call, data, &graph->ops[op], &result->ops[op]);
    }
    next_list(call, data, "treatments");
    for (size_t i = 0; i < firsts.count; i++)
        npr_text_add_string(call, next_row(call, data), npr_name_at(&treatments, i));
    return (npr_indices){firsts.items, firsts.count};
}

/* `plan` is NULL for a body, whose ops are not traced. */
static void add_graph(npr_call *call, npr_text *data, const char *title, const npr_compile_result *result,
                      npr_graph_plan *plan) {
    const npr_compile_request *graph = result->graph;
    npr_savings saved = npr_savings_of(result);
    npr_add_json(call, data, "{\"title\":%s,\"arena\":", title);
    npr_add_arena(call, data, result);
    npr_add_json(call, data, ",\n\"savings\":[[%jd,%jd],[%jd,%jd],[%jd,%jd]],\"request\":[%jd,%d,%jd", saved.views.ops,
                 saved.views.bytes, saved.in_place_concats.ops, saved.in_place_concats.bytes, saved.overwrites.ops,
                 saved.overwrites.bytes, npr_value_or(graph->capacity, -1), graph->reorder, result->reordering_saves);
    add_indices(call, data, graph->inputs);
    add_indices(call, data, graph->outputs);
    add_memory(call, data, result);
    next_list(call, data, "tensors");
    for (size_t i = 0; i < graph->tensor_count; i++)
        add_tensor(call, next_row(call, data), &graph->tensors[i], &result->tensors[i]);
    npr_indices distinct = add_ops(call, data, graph, result);
    next_list(call, data, "traces");
    if (plan)
        add_traces(call, data, plan, distinct);
    next_list(call, data, "kernels");
    for (const npr_kernel *k = result->kernels; k && k < result->kernels + result->kernel_count; k++) {
        npr_add_json(call, next_row(call, data), "[%s,%s,%jd,%s,%s", k->name, k->result->variant, k->ub_bytes,
                     k->result->code, k->result->caution);
        add_rule(call, data, k->result->rule);
        npr_add_json(call, data, "]");
    }
    next_list(call, data, "warnings");
    next_list(call, data, "bodies");
    for (size_t op = 0; op < graph->op_count; op++) {
        for (size_t i = 0; result->ops[op].bodies && i < graph->ops[op].body_count; i++) {
            npr_add_json(call, next_row(call, data), "[%zu,", op);
            add_graph(call, data, graph->ops[op].bodies[i].name, result->ops[op].bodies[i], NULL);
            npr_add_json(call, data, "]");
        }
    }
    npr_add_json(call, data, "]}");
}

npr_text npr_compile_report(npr_call *call, const char *title, npr_graph_plan *plan) {
    const npr_compile_result *result = npr_result_of(plan);
    const npr_compile_request *graph = result->graph;
    npr_text data = npr_json_room(call, graph->op_count + graph->tensor_count + result->allocation_count, 64);
    npr_add_json(call, &data, "{\"target\":%s,\n\"rules\":", npr_settings_of(call)->target_name);
    npr_text_add_string(call, &data, npr_policy_outline(call));
    npr_add_json(call, &data, ",\n\"graph\":");
    add_graph(call, &data, title, result, plan);
    npr_add_json(call, &data, "}\n");
    return fill_page(call, &data);
}

/* ---- A CSV ---- */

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
