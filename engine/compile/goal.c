/* Asks the rules what holds for every attempt: the spaces, the units, and each tensor's layout and where it may live.
 */
#include "compile/facts/facts.h"

#include "core/names.h"

#include <stdlib.h>
#include <string.h>

static int compare_with_text(const void *text, const void *value) {
    return strcmp(text, ((const npr_value *)value)->text);
}

bool npr_has_rules(const npr_goal *goal, const char *decision) {
    return bsearch(decision, goal->decided->items, goal->decided->count, sizeof(npr_value), compare_with_text) != NULL;
}

static void require_invariants(npr_call *call, npr_record *facts) {
    enum { HOLDS, COMPLAINT };
    const npr_list *invariants = npr_ask(call, facts, "@invariants").list;
    for (size_t i = 0; i < invariants->count; i++) {
        const npr_value *invariant = invariants->items[i].list->items;
        if (!invariant[HOLDS].integer)
            npr_fail(call, NPR_BAD_RULES, "%s", invariant[COMPLAINT].text);
    }
}

static npr_optional lower_capacity(npr_optional a, npr_optional b) {
    return !b.given || (a.given && a.value <= b.value) ? a : b;
}

/* A body has only an arena, without bounds. */
static void ask_spaces(npr_call *call, const npr_dag *graph, npr_record *facts, npr_goal *goal) {
    enum { NAME, CAPACITY, ADDRESSES, COST, PLACE };
    const npr_list *declared = npr_ask(call, facts, "@spaces").list;
    goal->space_count = graph->is_body ? 1 : declared->count;
    npr_space *spaces = NPR_NEW(call, npr_space, goal->space_count);
    for (size_t s = 0; s < goal->space_count; s++) {
        const npr_value *row = declared->items[s].list->items;
        const npr_value *place = row[PLACE].list->items;
        npr_optional addresses = npr_optional_of(row[ADDRESSES]);
        spaces[s] = (npr_space){.name = row[NAME].text,
                                .capacity = lower_capacity(npr_optional_of(row[CAPACITY]), addresses),
                                .addresses = addresses,
                                .cost = row[COST].integer,
                                .declared = {.name = place[0].text, .file = place[1].text, .line = place[2].integer}};
    }
    int64_t device_memory = npr_settings_of(call)->device_memory;
    npr_optional own = spaces[0].capacity;
    npr_optional most = lower_capacity(graph->request->capacity, (npr_optional){device_memory > 0, device_memory});
    spaces[0].capacity = graph->is_body ? (npr_optional){0} : lower_capacity(own, most);
    goal->arena_has_own_capacity = own.given && own.value == spaces[0].capacity.value;
    goal->spaces = spaces;
}

typedef struct {
    const char *fact, *what;
    npr_labels labels;
} labelling;

static void ask_label(const npr_op_subject *subject, npr_record *facts, void *data) {
    labelling *job = data;
    npr_call *call = subject->context->call;
    npr_labels *labels = &job->labels;
    const char *name = npr_ask(call, facts, job->fact).text;
    size_t number = 0;
    while (number < labels->count && strcmp(labels->names[number], name) != 0)
        number++;
    npr_limit(call, number + 1, NPR_MAX_LABELS, job->what);
    if (number == labels->count)
        labels->names[labels->count++] = npr_keep_text(call, name);
    labels->of_op[subject->index] = (uint8_t)number;
}

static npr_labels ask_labels(const npr_context *context, const char *fact, const char *what) {
    labelling job = {fact, what, .labels.of_op = NPR_NEW(context->call, uint8_t, context->graph->op_count)};
    for (size_t op = 0; op < context->graph->op_count; op++)
        npr_visit_op(context, op, ask_label, &job);
    return job.labels;
}

static void ask_units(const npr_context *context, npr_goal *goal) {
    size_t op_count = context->graph->op_count;
    goal->units = ask_labels(context, "unit", "units");
    for (size_t unit = 0; unit < goal->units.count; unit++) {
        size_t *before = NPR_NEW(context->call, size_t, op_count + 1);
        for (size_t op = 0; op < op_count; op++)
            before[op + 1] = before[op] + (goal->units.of_op[op] == unit);
        goal->ops_before[unit] = before;
    }
}

uint64_t npr_allowed_spaces(const npr_context *context, npr_record *facts, bool constant) {
    npr_call *call = context->call;
    const npr_goal *goal = context->goal;
    if (context->graph->is_body)
        return constant ? 0 : 1;
    npr_rule rule = npr_ask_rule(call, facts, "#tensor_spaces");
    const npr_list *names = npr_ask(call, facts, "spaces").list;
    uint64_t allowed = 0;
    for (size_t i = 0; i < names->count; i++) {
        size_t space = 0;
        while (space < goal->space_count && strcmp(goal->spaces[space].name, names->items[i].text) != 0)
            space++;
        if (space == goal->space_count)
            npr_fail_rule(call, rule, "names the space \"%.100s\", which the target lacks", names->items[i].text);
        allowed |= UINT64_C(1) << space;
    }
    if (!allowed && !constant)
        npr_fail_rule(call, rule, "gives no space, which suits only a constant");
    return allowed;
}

typedef struct {
    const npr_context *context;
    npr_tensor_goal *tensors;
    npr_arena *home; /* of the layouts' names */
    npr_names layouts;
    size_t tensor;
} tensor_asking;

static void ask_tensor(npr_call *call, void *data) {
    tensor_asking *p = data;
    const npr_dag *graph = p->context->graph;
    const npr_tensor_info *info = &graph->infos[p->tensor];
    call->op = npr_writer_name(graph, p->tensor);
    call->subject = graph->tensors[p->tensor].name;
    npr_record *facts = npr_tensor_facts(p->context, p->tensor);
    npr_ask(call, facts, "@checks");
    npr_rule rule = npr_ask_rule(call, facts, "#tensor_layout");
    const char *layout = npr_ask(call, facts, "layout").text;
    npr_tensor_goal answer = {.stored = npr_ask(call, facts, "stored").integer,
                              .alignment = npr_ask(call, facts, "alignment").integer};
    if (answer.stored < info->bytes && (strcmp(layout, "dense") == 0 || answer.stored == 0))
        npr_fail_rule(call, rule, "stores %" PRId64 " bytes in %" PRId64 "%s", info->bytes, answer.stored,
                      answer.stored > 0 ? "; a layout that is smaller than dense needs a name of its own" : "");
    npr_block_bytes(call, npr_padded_bytes(call, answer.stored)); /* an overflow is best refused here, with the name */
    answer.spaces = npr_allowed_spaces(p->context, facts, info->constant);
    if (!graph->is_body)
        answer.rule = npr_ask_rule(call, facts, "#tensor_spaces");
    answer.layout = npr_name_at(&p->layouts, npr_names_add_copy(call, p->home, &p->layouts, npr_key(layout)));
    p->tensors[p->tensor] = answer;
    call->op = call->subject = NULL;
}

/* An op's inputs come before its outputs, whose layouts may follow theirs. */
static void ask_tensors(const npr_context *context, npr_tensor_goal *tensors) {
    const npr_dag *graph = context->graph;
    tensor_asking p = {.context = context, .tensors = tensors, .home = context->call->arena};
    for (p.tensor = 0; p.tensor < graph->tensor_count; p.tensor++) {
        if (graph->infos[p.tensor].removed)
            tensors[p.tensor] = (npr_tensor_goal){.layout = "dense", .alignment = 1};
        else if (graph->infos[p.tensor].writer == NPR_ABSENT)
            npr_run_briefly(context->call, ask_tensor, &p);
    }
    for (size_t op = 0; op < graph->op_count; op++) {
        for (size_t i = 0; i < graph->ops[op].outputs.count; i++) {
            p.tensor = graph->ops[op].outputs.items[i];
            if (p.tensor != NPR_ABSENT)
                npr_run_briefly(context->call, ask_tensor, &p);
        }
    }
}

npr_goal *npr_ask_goal(npr_call *call, const npr_dag *graph, int depth) {
    npr_record *facts = npr_graph_facts(call, graph);
    npr_ask(call, facts, "@checks");
    require_invariants(call, facts);
    npr_goal *goal = NPR_NEW(call, npr_goal, 1);
    *goal = (npr_goal){.depth = depth,
                       .decided = npr_ask(call, facts, "@decided").list,
                       .space_work = npr_ask(call, facts, "space_work").integer,
                       .order_work = npr_ask(call, facts, "order_work").integer,
                       .copy_trials = npr_ask(call, facts, "copy_trials").integer,
                       .stripe_work = npr_ask(call, facts, "stripe_work").integer,
                       .tensors = NPR_NEW(call, npr_tensor_goal, graph->tensor_count),
                       .bodies = NPR_NEW(call, const npr_compile_result *const *, graph->op_count)};
    if (graph->request->share_count > 0 && npr_has_rules(goal, "state_copy"))
        goal->copy_op = npr_ask(call, facts, "copy_type").text;
    ask_spaces(call, graph, facts, goal);
    npr_context context = {.call = call, .graph = graph, .goal = goal};
    if (npr_has_rules(goal, "op_unit"))
        ask_units(&context, goal);
    ask_tensors(&context, goal->tensors);
    if (!graph->is_body && npr_has_rules(goal, "op_banks"))
        npr_separate_banks(call, graph, goal);
    if (!graph->is_body && npr_has_rules(goal, "op_stream"))
        goal->streams = ask_labels(&context, "stream", "streams");
    if (graph->request->feed && !graph->is_body && (goal->streams.of_op || !npr_has_rules(goal, "op_window")))
        npr_fail(call, NPR_BAD_INPUT,
                 "feed: this target cannot ask for its inputs: it needs rules for op_window, and no streams");
    return goal;
}
