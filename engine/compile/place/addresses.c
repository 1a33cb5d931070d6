/* Turns the packed blocks into the result: each tensor's and workspace's address, and what fills each space. */
#include "compile/compilation.h"

#include "core/sort.h"
#include "memory/planner/plan.h"

enum { MAX_NAMED = 8 };

static const char *why_unplaced(const npr_compilation *c, size_t tensor) {
    const npr_tensor_info *info = &c->infos[tensor];
    const npr_tensor_state *state = &c->tensors[tensor];
    return info->bytes == 0        ? "empty"
           : !state->constant      ? "unused"
           : state->root != tensor ? "view"
           : info->outer           ? "outer"
                                   : "constant";
}

/* Tells the listener why a tensor is not in the cheapest space that its rule allows. */
static void trace_space(npr_compilation *c, size_t tensor, size_t block) {
    npr_call *call = c->call;
    const npr_tensor_info *info = &c->infos[tensor];
    size_t best = c->space_of[block];
    for (size_t s = 0; s < c->space_count; s++)
        best = (info->spaces >> s & 1) && c->spaces[s].cost < c->spaces[best].cost ? s : best;
    if (best == c->space_of[block])
        return;
    npr_listener listener = call->listener;
    call->listener.trace = NULL;
    npr_rule rule = npr_ask_rule(call, npr_tensor_facts(c, tensor), "#tensor_spaces");
    call->listener = listener;
    const char *why = !(c->blocks.items[block].allowed >> best & 1) ? "cannot hold a tensor that shares its bytes"
                      : c->allocations.items[block].size > npr_value_or(c->spaces[best].capacity, INT64_MAX)
                          ? "is smaller than its block"
                          : "is taken by what has to be there, or saves more traffic";
    call->op = info->producer == NPR_ABSENT ? NULL : c->request->ops[info->producer].name;
    call->subject = npr_tensor_name(c, tensor);
    npr_trace_veto(
        call, "tensor_spaces", rule,
        npr_format(call, "it is in %s: %s %s", c->spaces[c->space_of[block]].name, c->spaces[best].name, why));
    call->op = call->subject = NULL;
}

static void place_tensors(npr_compilation *c) {
    size_t count = c->request->tensor_count;
    npr_placement *placements = NPR_NEW_RAW(c->call, npr_placement, count);
    npr_tensor_detail *details = NPR_NEW_RAW(c->call, npr_tensor_detail, count);
    for (size_t t = 0; t < count; t++) {
        const npr_tensor_info *info = &c->infos[t];
        const npr_tensor_state *state = &c->tensors[t];
        npr_storage *storage = npr_storage_of(c, t);
        details[t] = (npr_tensor_detail){NPR_ABSENT,    info->layout, info->stored, .view_of = NPR_ABSENT,
                                         info->donated, info->bounded};
        if (!storage) {
            placements[t] = (npr_placement){NPR_ABSENT, state->shift, .size = info->bytes};
            details[t].unplaced = why_unplaced(c, t);
            details[t].view_of = state->constant && state->root != t ? state->root : NPR_ABSENT;
            continue;
        }
        const npr_storage *whole = npr_outermost(c, storage);
        const npr_allocation *block = &c->allocations.items[whole->block];
        bool lasts = info->constant || (info->graph_input && !info->donated);
        int64_t first_op = info->producer == NPR_ABSENT ? 0 : c->step_of[info->producer];
        int64_t last_op = lasts ? block->last_op : npr_min(npr_max(first_op, state->last_read), block->last_op);
        placements[t] =
            (npr_placement){whole->block, block->offset + whole->offset + npr_offset_in_outermost(c, storage),
                            info->bytes, first_op, last_op};
        details[t].space = c->space_of[whole->block];
        if (c->call->listener.trace)
            trace_space(c, t, whole->block);
    }
    c->result.tensors = placements;
    c->result.tensor_details = details;
}

static void place_workspaces(npr_compilation *c) {
    for (size_t op = 0; op < c->request->op_count; op++) {
        npr_op_detail *detail = &c->details[op];
        if (detail->workspace_count == 0)
            continue;
        int64_t *offsets = NPR_NEW(c->call, int64_t, detail->workspace_count);
        size_t *spaces = NPR_NEW(c->call, size_t, detail->workspace_count);
        for (size_t k = 0, block = c->ops[op].first_block; k < detail->workspace_count; k++) {
            if (detail->workspace_sizes[k] > 0) {
                offsets[k] = c->allocations.items[block].offset;
                spaces[k] = c->space_of[block++];
            }
        }
        c->plans[op].workspaces = offsets;
        detail->workspace_spaces = spaces;
    }
}

static bool is_planned_at(const npr_compilation *c, size_t space, size_t block, int64_t first_op, int64_t last_op) {
    int64_t step = c->spaces[space].fullest_op;
    return block != NPR_ABSENT && c->space_of[block] == space && first_op <= step && step <= last_op &&
           (space > 0 || c->allocations.items[block].region <= NPR_REGION_FIXED);
}

/* The tensors that are live when the space is fullest, by address. */
static npr_keyed *live_tensors(const npr_compilation *c, size_t space, size_t *count) {
    npr_keyed *live = NPR_NEW_RAW(c->call, npr_keyed, c->request->tensor_count);
    *count = 0;
    for (size_t t = 0; t < c->request->tensor_count; t++) {
        const npr_placement *p = &c->result.tensors[t];
        if (is_planned_at(c, space, p->allocation, p->first_op, p->last_op))
            live[(*count)++] = (npr_keyed){p->offset, t};
    }
    npr_sort(c->call, live, *count);
    return live;
}

typedef enum { CONSTANTS, GRAPH_IO, ALL } kinds; /* each with those before it */

/* The bytes that these tensors hold, counting shared ones once. */
static int64_t bytes_held(const npr_compilation *c, const npr_keyed *live, size_t count, kinds wanted) {
    int64_t bytes = 0;
    for (int64_t i = 0, reach = 0; i < (int64_t)count; i++) {
        const npr_tensor_info *info = &c->infos[live[i].index];
        if ((info->constant ? CONSTANTS : info->graph_input || info->graph_output ? GRAPH_IO : ALL) > wanted)
            continue;
        bytes += npr_max(live[i].key + info->bytes - npr_max(reach, live[i].key), 0);
        reach = npr_max(reach, live[i].key + info->bytes);
    }
    return bytes;
}

static void explain_size(npr_compilation *c, size_t index) {
    npr_space *space = &c->spaces[index];
    const npr_compile_result *r = &c->result;
    int64_t bound = npr_fullest_step(c, index, &space->fullest_op);
    size_t count;
    const npr_keyed *live = live_tensors(c, index, &count);
    int64_t constants = bytes_held(c, live, count, CONSTANTS);
    int64_t given = bytes_held(c, live, count, GRAPH_IO);
    int64_t tensors = bytes_held(c, live, count, ALL);
    int64_t workspaces = 0;
    for (size_t b = 0; b < c->allocations.count; b++) {
        const npr_allocation *a = &c->allocations.items[b];
        if (a->workspace_of != NPR_ABSENT && is_planned_at(c, index, b, a->first_op, a->last_op))
            workspaces += c->blocks.items[b].traffic;
    }
    bool is_arena = index == 0;
    int64_t above = (is_arena ? r->reuse_end : space->size) - bound;
    int64_t parts = is_arena ? npr_min(c->parts_cost, above) : 0;
    int64_t fixed = is_arena ? npr_min(c->fixed_cost, above - parts) : 0;
    npr_cause causes[] = {{"live", tensors - given},
                          {"workspaces", workspaces},
                          {"constants", constants},
                          {"padding", bound - tensors - workspaces},
                          {"inputs_outputs", given - constants + (is_arena ? r->io_end - r->atomic_end : 0)},
                          {"atomic", is_arena ? r->atomic_end - r->reuse_end : 0},
                          {"fixed_addresses", fixed},
                          {"parts", parts},
                          {"gaps", above - parts - fixed}};
    space->causes = npr_copy(c->call, causes, sizeof causes);
    space->cause_count = NPR_COUNT(causes);
    c->result.lower_bound = is_arena ? bound : r->lower_bound;
}

static void require_fit(npr_call *call, void *compilation) {
    const npr_compilation *c = compilation;
    const npr_space *space = &c->spaces[c->overfull];
    int64_t least = npr_min(c->bounds[c->overfull], c->rival_bounds[c->overfull]);
    npr_plan_outcome outcome = {{.peak = space->size, .cancelled = c->result.cancelled}, least};
    npr_require_fit(call, &outcome, space->capacity.value);
}

static _Noreturn void refuse(npr_compilation *c) {
    npr_call *call = c->call;
    const npr_space *space = &c->spaces[c->overfull];
    size_t count;
    npr_keyed *live = live_tensors(c, c->overfull, &count);
    for (size_t i = 0; i < count; i++)
        live[i].key = -c->infos[live[i].index].stored;
    npr_sort(call, live, count);
    npr_text text = {0};
    if (count > 0 && c->request->op_count > 0)
        npr_text_format(call, &text, "\nIt is fullest at op \"%.200s\", with",
                        c->request->ops[c->variant.order[space->fullest_op]].name);
    for (size_t i = 0; i < count && i < MAX_NAMED && text.count > 0; i++)
        npr_text_format(call, &text, "%s \"%.200s\" (%" PRId64 " bytes)", i ? "," : "",
                        npr_tensor_name(c, live[i].index), -live[i].key);
    if (count > MAX_NAMED && text.count > 0)
        npr_text_format(call, &text, " and %zu more", count - MAX_NAMED);
    const char *what = c->overfull > 0 ? npr_format(call, "the space %s does not fit its capacity", space->name)
                       : space->capacity.value == npr_settings_of(call)->device_memory
                           ? "the arena does not fit the target's device_memory"
                           : "the arena does not fit the capacity";
    if (c->overfull > 0 || npr_ask(call, c->facts, "@spaces").list->items[0].list->items[1].type != NPR_VALUE_NOTHING)
        npr_text_format(call, &text, "\nIts capacity is declared at %s:%" PRId64, space->declared.file,
                        space->declared.line);
    npr_status status = npr_try(call, require_fit, c);
    npr_fail(call, status,
             "%s: %s. That assumes the ops in %s, with the rules' padding, and the mixes of sharing and copying that "
             "were tried.%s",
             what, call->message, c->request->reorder ? "the best order found" : "the graph's order",
             npr_text_string(call, &text));
}

void npr_give_addresses(npr_compilation *c) {
    npr_allocation_detail *details = NPR_NEW_RAW(c->call, npr_allocation_detail, c->allocations.count);
    for (size_t i = 0; i < c->allocations.count; i++)
        details[i] = (npr_allocation_detail){c->space_of[i], c->blocks.items[i].strips, c->blocks.items[i].strip_count};
    c->result.allocations = c->allocations.items;
    c->result.allocation_details = details;
    c->result.allocation_count = c->allocations.count;
    c->result.spaces = c->spaces;
    c->result.space_count = c->space_count;
    c->result.ops = c->plans;
    c->result.op_details = c->details;
    place_tensors(c);
    place_workspaces(c);
    for (size_t s = 0; s < c->space_count; s++)
        explain_size(c, s);
    if (c->overfull != NPR_ABSENT)
        refuse(c);
}
