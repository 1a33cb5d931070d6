/* The whole plan as the templates of files see it. */
#include "compile/emit/emit.h"

/* A file may take the limits of one decision for every so many ops, tensors and moves of its functions, and for every
 * so many bytes of constants. */
enum { ITEMS_FOR_THE_LIMITS = 5000, BYTES_FOR_THE_LIMITS = 512 * 1024 };

typedef struct {
    npr_space space;
    size_t index;
} space_facts;

static npr_value capacity_of(const npr_question *q) {
    return npr_integer_value(npr_value_or(((const space_facts *)q->subject)->space.capacity, -1));
}

NPR_SOURCE(space, NPR_GETTER(capacity, capacity_of), NPR_MEMBER_AS(name, space_facts, space.name),
           NPR_MEMBER(space_facts, index), NPR_MEMBER_AS(size, space_facts, space.size),
           NPR_MEMBER_AS(alignment, space_facts, space.alignment), NPR_MEMBER_AS(cost, space_facts, space.cost),
           NPR_MEMBER_AS(traffic, space_facts, space.traffic));

typedef struct {
    const npr_graph_plan *plan;
    npr_arena *scratch; /* for what a template reads of one op or tensor; NULL while someone listens */
} file_facts;

static const npr_graph_plan *plan_of(const npr_question *q) {
    return ((const file_facts *)q->subject)->plan;
}

static npr_value spaces_of(const npr_question *q) {
    const npr_compile_result *result = &plan_of(q)->result;
    npr_list *list = npr_new_list(q->call, result->space_count);
    for (size_t i = 0; i < list->count; i++) {
        space_facts *facts = npr_copy(q->call, &(space_facts){result->spaces[i], i}, sizeof *facts);
        list->items[i] = npr_record_value(npr_new_record(q->call, &npr_space_source, facts, NULL));
    }
    return npr_list_value(list);
}

static npr_record *make_op(const void *context, size_t op) {
    return npr_op_facts(context, op);
}

static npr_record *make_tensor(const void *context, size_t tensor) {
    return npr_tensor_facts(context, tensor);
}

static npr_value records_of(const npr_question *q, npr_indices ids, npr_record_maker maker) {
    maker.data = &plan_of(q)->context;
    maker.scratch = ((const file_facts *)q->subject)->scratch;
    if (maker.scratch)
        return npr_list_stand_ins(q->call, npr_copy(q->call, &maker, sizeof maker), ids);
    npr_list *list = npr_new_list(q->call, ids.count);
    for (size_t i = 0; i < ids.count; i++)
        list->items[i] = npr_record_value(maker.make(maker.data, ids.items[i]));
    return npr_list_value(list);
}

extern const npr_source npr_op_source, npr_placement_source;
static const npr_record_maker op_maker = {.source = &npr_op_source, .make = make_op};
static const npr_record_maker tensor_maker = {.source = &npr_placement_source, .make = make_tensor};

static npr_value tensors_of(const npr_question *q) {
    const npr_compile_result *result = &plan_of(q)->result;
    npr_index_list placed = {0};
    for (size_t t = 0; t < result->graph->tensor_count; t++)
        if (!result->tensors[t].unplaced)
            *NPR_PUSH(q->call, placed) = t;
    return records_of(q, (npr_indices){placed.items, placed.count}, tensor_maker);
}

static npr_value inputs_of(const npr_question *q) {
    return records_of(q, plan_of(q)->result.graph->inputs, tensor_maker);
}

static npr_value outputs_of(const npr_question *q) {
    return records_of(q, plan_of(q)->result.graph->outputs, tensor_maker);
}

static npr_value ops_of(const npr_question *q) {
    const npr_context *context = &plan_of(q)->context;
    return records_of(q, (npr_indices){context->attempt->choices.schedule->order, context->graph->op_count}, op_maker);
}

static npr_value functions_of(const npr_question *q) {
    return records_of(q, (npr_indices){plan_of(q)->functions.items, plan_of(q)->functions.count}, op_maker);
}

static npr_value calls_of(const npr_question *q) {
    return npr_list_calls(plan_of(q));
}

static npr_value fed_of(const npr_question *q) {
    return npr_boolean_value(plan_of(q)->result.graph->feed);
}

static npr_value definitions_of(const npr_question *q) {
    return npr_list_definitions(plan_of(q));
}

static npr_value kernels_of(const npr_question *q) {
    npr_list *list = npr_new_list(q->call, plan_of(q)->kernel_facts.count);
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = npr_record_value(plan_of(q)->kernel_facts.items[i]);
    return npr_list_value(list);
}

NPR_SOURCE(file, NPR_GETTER(spaces, spaces_of), NPR_GETTER(tensors, tensors_of), NPR_GETTER(inputs, inputs_of),
           NPR_GETTER(outputs, outputs_of), NPR_GETTER(ops, ops_of), NPR_GETTER(functions, functions_of),
           NPR_GETTER(calls, calls_of), NPR_GETTER(fed, fed_of), NPR_GETTER(definitions, definitions_of),
           NPR_GETTER(kernels, kernels_of));

static int64_t scale_of_limits(const npr_graph_plan *plan) {
    const npr_dag *graph = plan->context.graph;
    size_t items = graph->op_count + graph->tensor_count + plan->result.call_count;
    for (size_t i = 0; i < plan->functions.count; i++)
        items += plan->ops[plan->functions.items[i]].move_count;
    size_t bytes = (size_t)plan->result.constant_bytes;
    for (size_t t = 0; t < graph->tensor_count; t++)
        bytes += graph->tensors[t].data.size;
    return (int64_t)(items / ITEMS_FOR_THE_LIMITS + bytes / BYTES_FOR_THE_LIMITS);
}

static npr_file file_of(const npr_value *row) {
    enum { NAME, CONTENT };
    if (row[CONTENT].type == NPR_VALUE_ARRAY)
        return (npr_file){.name = row[NAME].text, .content = row[CONTENT].array->bytes, .binary = true};
    return (npr_file){.name = row[NAME].text, .content = npr_key(row[CONTENT].text)};
}

void npr_render_files(npr_graph_plan *plan) {
    npr_call *call = plan->context.call;
    file_facts subject = {.plan = plan, .scratch = call->listener.trace ? NULL : npr_new_arena(call)};
    if (subject.scratch)
        npr_arena_take(subject.scratch, 1); /* opens a chunk that each op can reuse; without it they merely go slower */
    call->rule_scale = scale_of_limits(plan);
    npr_record *facts = npr_new_record(call, &npr_file_source, &subject, NULL);
    npr_ask(call, facts, "@unread");
    const npr_list *rendered = npr_ask(call, facts, "@files").list;
    if (npr_has_rules(plan->context.goal, "@plan of file"))
        plan->result.decided = npr_ask_decided(call, facts);
    call->rule_scale = 0;
    npr_file *files = NPR_NEW_RAW(call, npr_file, rendered->count);
    for (size_t i = 0; i < rendered->count; i++)
        files[i] = file_of(rendered->items[i].list->items);
    plan->result.files = files;
    plan->result.file_count = rendered->count;
}
