/* The page's data for a graph. page/data.js names the columns. */
#include "report/page.h"

#include "core/checked.h"
#include "core/names.h"
#include "policy/policy.h"

/* Starts the next member of an object whose last one is an open list. */
static void next_list(npr_call *call, npr_text *data, const char *key) {
    npr_add_json(call, data, "],\n%s:[", key);
}

static void add_integers(npr_call *call, npr_text *data, const int64_t *items, size_t count) {
    npr_text_add(call, data, ",[", 2);
    for (size_t i = 0; i < count; i++) {
        npr_text_add(call, data, ",", i > 0);
        npr_text_add_integer(call, data, items[i]);
    }
    npr_text_add(call, data, "]", 1);
}

/* NPR_ABSENT becomes -1. */
static void add_indices(npr_call *call, npr_text *data, npr_indices list) {
    npr_text_add(call, data, ",[", 2);
    for (size_t i = 0; i < list.count; i++) {
        npr_text_add(call, data, ",", i > 0);
        npr_text_add_integer(call, data, list.items[i] == NPR_ABSENT ? -1 : (int64_t)list.items[i]);
    }
    npr_text_add(call, data, "]", 1);
}

#define RULE_FORMAT "{\"rule\":%s,\"file\":%s,\"line\":%jd}"

static void add_rule(npr_call *call, npr_text *data, npr_rule rule) {
    npr_add_json(call, data, rule.name ? "," RULE_FORMAT : ",null", rule.name, rule.file, rule.line);
}

/* What many tensors or ops have in common is written once, and they give its number. It is known by the bytes of a
 * struct without padding, in which equal strings are one pointer. */
typedef struct {
    npr_names keys, strings;
    npr_text rows;
} common_rows;

static const char *one_pointer(npr_call *call, common_rows *common, const char *string) {
    return string ? npr_name_at(&common->strings, npr_names_add(call, &common->strings, npr_key(string))) : NULL;
}

/* Sets `*row` to where the row is to be written if it is new, and else to NULL. */
static size_t number_of(npr_call *call, common_rows *common, npr_bytes key, npr_text **row) {
    size_t known = common->keys.keys.count;
    size_t number = npr_names_add_copy(call, call->arena, &common->keys, key);
    *row = number == known ? &common->rows : NULL;
    if (*row)
        npr_text_add_string(call, *row, number == 0 ? "\n" : ",\n");
    return number;
}

static void add_common_rows(npr_call *call, npr_text *data, const char *key, common_rows *common) {
    next_list(call, data, key);
    npr_text_add_string(call, data, npr_text_string(call, &common->rows));
}

/* ---- Memory ---- */

static void add_memory(npr_call *call, npr_text *data, const npr_compile_result *result, const npr_overview *overview) {
    next_list(call, data, "spaces");
    for (size_t number = 0; number < result->space_count; number++) {
        const npr_space *s = &result->spaces[number];
        npr_add_json(call, npr_page_row(call, data), "[%s,%jd,%jd,%jd,%jd,%jd,%jd,%d", s->name, s->size,
                     npr_value_or(npr_memory_size(s), -1), npr_value_or(s->addresses, -1), s->cost, s->traffic,
                     s->fullest_op, overview->is_read_only[number]);
        add_rule(call, data, s->declared);
        for (size_t i = 0; i < s->cause_count; i++)
            npr_add_json(call, data, ",[%s,%jd]", s->causes[i].name, s->causes[i].bytes);
        npr_add_json(call, data, "]");
    }
    next_list(call, data, "segments");
    for (const npr_segment *s = result->segments; s && s < result->segments + result->segment_count; s++)
        npr_add_json(call, npr_page_row(call, data), "[%jd,%jd,%d]", s->offset, s->size, s->fixed_addr);
    next_list(call, data, "allocations");
    for (size_t i = 0; i < result->allocation_count; i++) {
        const npr_allocation *a = &result->allocations[i];
        bool for_bodies = a->workspace_of != NPR_ABSENT && result->ops[a->workspace_of].body_allocation == i;
        npr_add_json(call, npr_page_row(call, data), "[%zu,%jd,%zu,%jd,%zu", a->space, a->offset, (size_t)a->region,
                     (int64_t)a->workspace_of, (size_t)for_bodies);
        for (const npr_strip *s = a->strips; s < a->strips + a->strip_count; s++)
            npr_add_json(call, data, ",[%jd,%jd,%jd]", s->size, s->lower, s->upper);
        npr_add_json(call, data, "]");
    }
}

/* All of a tensor but its name and its place. */
typedef struct {
    const char *dtype, *layout, *unplaced, *why_here;
    npr_rule rule;
    int64_t stored, constant, donated, bounded;
    int64_t shape[NPR_MAX_RANK];
} form;

static size_t form_of(npr_call *call, common_rows *forms, const npr_tensor *tensor, const npr_placement *p) {
    form key; /* most of whose shape is never read */
    key.dtype = one_pointer(call, forms, tensor->dtype);
    key.layout = p->layout;
    key.unplaced = p->unplaced;
    key.why_here = one_pointer(call, forms, p->why_here);
    key.rule = p->rule;
    key.stored = p->stored;
    key.constant = tensor->constant;
    key.donated = p->donated;
    key.bounded = tensor->bounded;
    for (size_t axis = 0; axis < tensor->rank; axis++)
        key.shape[axis] = tensor->shape[axis];
    npr_text *row;
    size_t number =
        number_of(call, forms, (npr_bytes){&key, offsetof(form, shape) + tensor->rank * sizeof(int64_t)}, &row);
    if (row) {
        npr_add_json(call, row, "[%s,%jd,%s,%jd,%d,%d,%d,%s,%s", key.dtype, p->size, p->layout, p->stored,
                     tensor->constant, p->donated, tensor->bounded, p->unplaced, p->why_here);
        add_rule(call, row, p->rule);
        add_integers(call, row, tensor->shape, tensor->rank);
        npr_add_json(call, row, "]");
    }
    return number;
}

static void add_rows_of(npr_call *call, npr_text *data, size_t tensor, const npr_placement *p) {
    const npr_rows *rows = p->rows;
    npr_add_json(call, data, "[%zu,%zu,%jd,%jd,%jd,%d,%d", tensor, p->space, rows->planes, rows->bytes,
                 rows->plane_pitch, rows->apart, rows->fed);
    for (int64_t row = 0; row < rows->count; row++)
        npr_add_json(call, data, ",[%jd,%jd,%jd]", rows->offsets[row], rows->lifetimes[row].lower,
                     rows->lifetimes[row].upper);
    npr_add_json(call, data, "]");
}

static void add_tensors(npr_call *call, npr_text *data, const npr_compile_result *result) {
    const npr_compile_request *graph = result->graph;
    common_rows forms = {0};
    next_list(call, data, "tensors");
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const npr_placement *p = &result->tensors[t];
        npr_add_json(call, npr_page_row(call, data), "[%s,%zu", graph->tensors[t].name,
                     form_of(call, &forms, &graph->tensors[t], p));
        if (!p->unplaced)
            npr_add_json(call, data, ",%jd,%jd,%jd,%jd", p->offset, (int64_t)p->allocation, p->first_op,
                         p->last_op + 1);
        else if (p->view_of != NPR_ABSENT)
            npr_add_json(call, data, ",%jd,%zu", p->offset, p->view_of);
        npr_text_add(call, data, "]", 1);
    }
    add_common_rows(call, data, "forms", &forms);
    next_list(call, data, "rows");
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (result->tensors[t].rows)
            add_rows_of(call, npr_page_row(call, data), t, &result->tensors[t]);
}

/* ---- Ops ---- */

/* What was decided about an op. */
typedef struct {
    const char *type, *veto, *reason, *unit, *stream, *code, *entry;
    npr_rule rule, family, lowering, variant;
    const npr_concat_plan *concat;
    int64_t action, blocks, fixed_addr, macs, weight_bytes;
    uint64_t given_workspaces, workspaces;
} treatment;

static void add_treatment(npr_call *call, npr_text *row, const treatment *t) {
    npr_add_json(call, row, "[%s,%jd,%s,%s,%s,%s,%s,%s,%jd,%jd,%zu,%zu,%jd,%jd", t->type, t->action, t->veto, t->reason,
                 t->unit, t->stream, t->code, t->entry, t->blocks, t->fixed_addr, (size_t)t->given_workspaces,
                 (size_t)t->workspaces, t->macs, t->weight_bytes);
    add_rule(call, row, t->rule);
    add_rule(call, row, t->family);
    add_rule(call, row, t->lowering);
    add_rule(call, row, t->variant);
    add_rule(call, row, t->concat ? t->concat->rule : (npr_rule){0});
    for (size_t i = 0; t->concat && i < t->concat->tile_run_count; i++)
        npr_add_json(call, row, ",[%zu,%jd,%jd]", t->concat->tiles[i].kernel, t->concat->tiles[i].rows,
                     t->concat->tiles[i].count);
    npr_add_json(call, row, "]");
}

static treatment treatment_of(npr_call *call, common_rows *treatments, const npr_op *op, const npr_op_plan *d) {
    return (treatment){.type = one_pointer(call, treatments, op->type),
                       .veto = one_pointer(call, treatments, d->veto),
                       .reason = d->reason,
                       .unit = d->unit,
                       .stream = d->stream,
                       .code = d->code,
                       .entry = d->entry,
                       .rule = d->rule,
                       .family = d->family,
                       .lowering = d->lowering,
                       .variant = d->variant,
                       .concat = d->concat,
                       .action = d->action,
                       .blocks = d->blocks,
                       .fixed_addr = op->fixed_addr,
                       .macs = d->macs,
                       .weight_bytes = d->weight_bytes,
                       .given_workspaces = op->workspace_count,
                       .workspaces = d->workspace_count};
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

/* Gives the first op of each treatment. */
static npr_indices add_ops(npr_call *call, npr_text *data, const npr_compile_result *result) {
    const npr_compile_request *graph = result->graph;
    common_rows treatments = {0};
    NPR_LIST(size_t) firsts = {0};
    next_list(call, data, "ops");
    for (size_t op = 0; op < graph->op_count; op++) {
        treatment how = treatment_of(call, &treatments, &graph->ops[op], &result->ops[op]);
        npr_text *row;
        size_t number = number_of(call, &treatments, (npr_bytes){&how, sizeof how}, &row);
        if (row) {
            add_treatment(call, row, &how);
            *NPR_PUSH(call, firsts) = op;
        }
        npr_add_json(call, npr_page_row(call, data), "[%s,%zu", graph->ops[op].name, number);
        add_operands(call, data, &graph->ops[op], &result->ops[op]);
    }
    add_common_rows(call, data, "treatments", &treatments);
    return (npr_indices){firsts.items, firsts.count};
}

static void add_stripes(npr_call *call, npr_text *data, size_t op, const npr_op_plan *d, size_t input_count) {
    npr_add_json(call, data, "[%zu,%zu,%jd,%jd", op, d->group, d->stripes->rows, d->stripes->sums);
    for (const npr_window *w = d->stripes->windows; w && w < d->stripes->windows + input_count; w++)
        npr_add_json(call, data, ",[%jd,%jd,%jd,%d]", w->size, w->stride, w->dilation, w->starts != NULL);
    npr_add_json(call, data, "]");
}

/* When ops run. */
static void add_schedule(npr_call *call, npr_text *data, const npr_compile_result *result) {
    const npr_compile_request *graph = result->graph;
    next_list(call, data, "order");
    for (size_t step = 0; result->order && step < graph->op_count; step++)
        npr_add_json(call, data, step ? ",%zu" : "%zu", result->order[step]);
    next_list(call, data, "calls");
    for (const npr_planned_call *c = result->calls; c && c < result->calls + result->call_count; c++)
        npr_add_json(call, npr_page_row(call, data), "[%jd,%jd,%jd,%jd]", (int64_t)c->op, (int64_t)c->fed, c->first_row,
                     c->rows);
    next_list(call, data, "stripes");
    for (size_t op = 0; op < graph->op_count; op++)
        if (result->ops[op].stripes)
            add_stripes(call, npr_page_row(call, data), op, &result->ops[op], graph->ops[op].inputs.count);
    next_list(call, data, "waits");
    for (size_t op = 0; op < graph->op_count; op++) {
        if (result->ops[op].waits.count == 0)
            continue;
        npr_add_json(call, npr_page_row(call, data), "[%zu", op);
        add_indices(call, data, result->ops[op].waits);
        npr_add_json(call, data, "]");
    }
}

static size_t cite(npr_call *call, common_rows *cited, npr_rule rule) {
    npr_text *row;
    size_t number = number_of(call, cited, (npr_bytes){&rule, sizeof rule}, &row);
    if (row)
        npr_add_json(call, row, RULE_FORMAT, rule.name, rule.file, rule.line);
    return number;
}

static void add_origin(npr_call *call, npr_text *data, size_t op, const npr_op *made, common_rows *cited) {
    npr_add_json(call, data, "[%zu,[", op);
    for (size_t i = 0; i < made->from_count; i++)
        npr_add_json(call, data, i ? ",%s" : "%s", made->from[i]);
    npr_add_json(call, data, "]");
    for (size_t i = 0; i < made->rewrite_count; i++)
        npr_add_json(call, data, ",%zu", cite(call, cited, made->rewrites[i]));
    npr_add_json(call, data, "]");
}

static void add_search(npr_call *call, npr_text *data, size_t op, const npr_search_result *s, common_rows *cited) {
    npr_add_json(call, data, "[%zu,%zu,%jd,%d,[", op, cite(call, cited, s->rule), s->cost, s->stopped_early);
    for (size_t i = 0; i < s->variable_count; i++)
        npr_add_json(call, data, i ? ",[%s,%jd,%s]" : "[%s,%jd,%s]", s->variables[i].name, s->variables[i].value,
                     s->variables[i].stopped_by);
    npr_add_json(call, data, "]");
    for (size_t i = 0; i < s->footprint_count; i++)
        npr_add_json(call, data, ",[%s,%jd,%jd]", s->footprints[i].memory, s->footprints[i].bytes,
                     s->footprints[i].capacity);
    npr_add_json(call, data, "]");
}

/* What rewrites made each op, and what searches found for it. */
static void add_histories(npr_call *call, npr_text *data, const npr_compile_result *result) {
    const npr_compile_request *graph = result->graph;
    common_rows cited = {0};
    next_list(call, data, "origins");
    for (size_t op = 0; op < graph->op_count; op++)
        if (graph->ops[op].from_count > 0 || graph->ops[op].rewrite_count > 0)
            add_origin(call, npr_page_row(call, data), op, &graph->ops[op], &cited);
    next_list(call, data, "searches");
    for (size_t op = 0; op < graph->op_count; op++)
        for (size_t i = 0; i < result->ops[op].search_count; i++)
            add_search(call, npr_page_row(call, data), op, &result->ops[op].searches[i], &cited);
    add_common_rows(call, data, "cited", &cited);
}

/* ---- A graph ---- */

static void add_overview(npr_call *call, npr_text *data, const npr_compile_result *result, const npr_overview *o) {
    const npr_compile_request *graph = result->graph;
    npr_add_json(call, data, ",\n\"asked\":{\"capacity\":%jd,\"reorder\":%d,\"smallest\":%d,\"feed\":%d}",
                 npr_value_or(graph->capacity, -1), graph->reorder, graph->smallest, graph->feed);
    npr_add_json(call, data, ",\n\"saves\":{\"reordering\":%jd,\"stripes\":%jd,\"feeding\":%jd,\"sharing\":%jd}",
                 result->reordering_saves, result->stripes_save, o->feeding_saves, o->sharing_saves);
    npr_add_json(call, data, ",\n\"shares\":%s,\"fastest\":%jd", o->shares, (int64_t)o->fastest);
    if (o->is_network)
        npr_add_json(call, data,
                     ",\n\"network\":{\"ram\":%jd,\"flash\":%jd,\"unplaced\":%jd,\"macs\":%jd,\"weightBytes\":%jd}",
                     o->ram, o->flash, o->unplaced, o->macs, o->weight_bytes);
    npr_add_json(call, data, ",\n\"savings\":[[%jd,%jd],[%jd,%jd],[%jd,%jd]]", o->views.ops, o->views.bytes,
                 o->in_place_concats.ops, o->in_place_concats.bytes, o->overwrites.ops, o->overwrites.bytes);
}

/* `plan` is NULL for a body, whose ops are not traced. */
static void add_graph(npr_call *call, npr_text *data, const char *title, const npr_compile_result *result,
                      const npr_overview *overview, npr_graph_plan *plan) {
    const npr_compile_request *graph = result->graph;
    npr_add_json(call, data, "{\"arena\":");
    npr_add_arena(call, data, result);
    add_overview(call, data, result, overview);
    npr_add_json(call, data, ",\n\"header\":[%s", title);
    add_indices(call, data, graph->inputs);
    add_indices(call, data, graph->outputs);
    add_memory(call, data, result, overview);
    add_tensors(call, data, result);
    npr_indices distinct = add_ops(call, data, result);
    add_schedule(call, data, result);
    add_histories(call, data, result);
    next_list(call, data, "traces");
    if (plan)
        npr_add_traces(call, data, plan, distinct);
    next_list(call, data, "kernels");
    for (const npr_kernel *k = result->kernels; k && k < result->kernels + result->kernel_count; k++) {
        npr_add_json(call, npr_page_row(call, data), "[%s,%s,%jd,%s,%s", k->name, k->result->variant, k->local_bytes,
                     k->result->code, k->result->caution);
        add_rule(call, data, k->result->rule);
        npr_add_json(call, data, "]");
    }
    next_list(call, data, "bodies");
    for (size_t op = 0; op < graph->op_count; op++) {
        for (size_t i = 0; result->ops[op].bodies && i < graph->ops[op].body_count; i++) {
            const npr_compile_result *body = result->ops[op].bodies[i];
            npr_overview of_body = npr_overview_of(call, body);
            npr_add_json(call, npr_page_row(call, data), "[%zu,", op);
            add_graph(call, data, graph->ops[op].bodies[i].name, body, &of_body, NULL);
            npr_add_json(call, data, "]");
        }
    }
    npr_add_json(call, data, "]}");
}

npr_text npr_compile_report(npr_call *call, const char *title, npr_graph_plan *plan, const npr_overview *overview) {
    const npr_compile_result *result = npr_result_of(plan);
    npr_text data = {0};
    npr_add_json(call, &data, "{\"target\":%s,\n\"rules\":", npr_settings_of(call)->target_name);
    npr_text_add_string(call, &data, npr_policy_outline(call));
    npr_add_json(call, &data, ",\n\"graph\":");
    add_graph(call, &data, title, result, overview, plan);
    npr_add_json(call, &data, "}\n");
    return npr_fill_page(call, &data);
}
