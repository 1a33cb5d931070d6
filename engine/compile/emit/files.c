/* The whole plan as the templates of files see it. */
#include "compile/compilation.h"

#include <string.h>

/* A file may take the limits of one decision for every so many ops, tensors and moves of its functions. */
enum { ITEMS_FOR_THE_LIMITS = 5000 };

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

static npr_value spaces_of(const npr_question *q) {
    const npr_compilation *c = q->subject;
    npr_list *list = npr_new_list(q->call, c->space_count);
    for (size_t i = 0; i < list->count; i++) {
        space_facts *facts = npr_copy(q->call, &(space_facts){c->spaces[i], i}, sizeof *facts);
        list->items[i] = npr_record_value(npr_new_record(q->call, &npr_space_source, facts, NULL));
    }
    return npr_list_value(list);
}

static npr_value records_of(const npr_question *q, const size_t *items, size_t count,
                            npr_record *(*record_of)(npr_compilation *, size_t)) {
    npr_list *list = npr_new_list(q->call, count);
    npr_compilation *c = q->subject;
    for (size_t i = 0; i < count; i++) {
        list->items[i] = npr_record_value(record_of(c, items[i]));
        npr_lend_scratch(list->items[i].record, q->call->listener.trace ? NULL : c->scratch);
    }
    return npr_list_value(list);
}

static npr_value tensors_of(const npr_question *q) {
    const npr_compilation *c = q->subject;
    size_t *placed = NPR_NEW_RAW(q->call, size_t, c->request->tensor_count);
    size_t count = 0;
    for (size_t t = 0; t < c->request->tensor_count; t++)
        if (!c->result.tensor_details[t].unplaced)
            placed[count++] = t;
    return records_of(q, placed, count, npr_tensor_facts);
}

static npr_value inputs_of(const npr_question *q) {
    npr_indices inputs = ((const npr_compilation *)q->subject)->request->inputs;
    return records_of(q, inputs.items, inputs.count, npr_tensor_facts);
}

static npr_value outputs_of(const npr_question *q) {
    npr_indices outputs = ((const npr_compilation *)q->subject)->request->outputs;
    return records_of(q, outputs.items, outputs.count, npr_tensor_facts);
}

static npr_value ops_of(const npr_question *q) {
    const npr_compilation *c = q->subject;
    return records_of(q, c->variant.order, c->request->op_count, npr_op_facts);
}

static npr_value functions_of(const npr_question *q) {
    const npr_compilation *c = q->subject;
    return records_of(q, c->functions.items, c->functions.count, npr_op_facts);
}

static npr_value kernels_of(const npr_question *q) {
    const npr_compilation *c = q->subject;
    npr_list *list = npr_new_list(q->call, c->kernel_facts.count);
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = npr_record_value(c->kernel_facts.items[i]);
    return npr_list_value(list);
}

NPR_SOURCE(file, NPR_GETTER(spaces, spaces_of), NPR_GETTER(tensors, tensors_of), NPR_GETTER(inputs, inputs_of),
           NPR_GETTER(outputs, outputs_of), NPR_GETTER(ops, ops_of), NPR_GETTER(functions, functions_of),
           NPR_GETTER(kernels, kernels_of));

void npr_render_files(npr_compilation *c) {
    npr_call *call = c->call;
    size_t items = c->request->op_count + c->request->tensor_count;
    for (size_t i = 0; i < c->functions.count; i++)
        items += c->details[c->functions.items[i]].move_count;
    call->rule_scale = (int64_t)(items / ITEMS_FOR_THE_LIMITS);
    npr_record *plan = npr_new_record(call, &npr_file_source, c, NULL);
    npr_ask(call, plan, "@unread");
    const npr_list *rendered = npr_ask(call, plan, "@files").list;
    call->rule_scale = 0;
    npr_file *files = NPR_NEW_RAW(call, npr_file, rendered->count);
    c->result.kernels_source = "";
    for (size_t i = 0; i < rendered->count; i++) {
        const npr_value *row = rendered->items[i].list->items;
        files[i] = (npr_file){row[0].text, npr_key(row[1].text)};
        if (strcmp(files[i].name, "kernels.h") == 0)
            c->result.kernels_source = row[1].text;
    }
    c->result.files = files;
    c->result.file_count = rendered->count;
}
