/* Rows and calls as the rules see them. */
#include "compile/facts/facts.h"

static npr_value offsets_of(const npr_question *q) {
    const npr_rows *rows = q->subject;
    npr_charge(q->call, (size_t)rows->count);
    return npr_integers_value(q->call, rows->offsets, (size_t)rows->count);
}

NPR_SOURCE(stripe, NPR_MEMBER(npr_rows, axis), NPR_MEMBER_AS(rows, npr_rows, count), NPR_MEMBER(npr_rows, planes),
           NPR_MEMBER(npr_rows, bytes), NPR_MEMBER(npr_rows, plane_pitch), NPR_GETTER(offsets, offsets_of),
           NPR_MEMBER(npr_rows, first), NPR_MEMBER(npr_rows, apart), NPR_MEMBER(npr_rows, fed));

npr_value npr_rows_facts(npr_call *call, const npr_rows *rows) {
    static const npr_rows none = {.axis = -1};
    return npr_record_value(npr_new_record(call, &npr_stripe_source, (void *)(rows ? rows : &none), NULL));
}

typedef struct {
    int64_t op, input, first_row, rows;
} call_facts;

NPR_SOURCE(call, NPR_MEMBER(call_facts, op), NPR_MEMBER(call_facts, input), NPR_MEMBER(call_facts, first_row),
           NPR_MEMBER(call_facts, rows));

npr_value npr_list_calls(const npr_graph_plan *plan) {
    npr_call *call = plan->context.call;
    const npr_compile_result *result = &plan->result;
    int64_t *input_of = NPR_NEW(call, int64_t, result->graph->tensor_count);
    for (size_t k = result->graph->inputs.count; k-- > 0;)
        input_of[result->graph->inputs.items[k]] = (int64_t)k;
    npr_list *list = npr_new_list(call, result->call_count);
    call_facts *facts = NPR_NEW_RAW(call, call_facts, result->call_count);
    for (size_t i = 0; i < list->count; i++) {
        npr_planned_call planned = result->calls[i];
        facts[i] = (call_facts){.op = planned.op == NPR_ABSENT ? -1 : (int64_t)planned.op,
                                .input = planned.fed == NPR_ABSENT ? -1 : input_of[planned.fed],
                                .first_row = planned.first_row,
                                .rows = planned.rows};
        list->items[i] = npr_record_value(npr_new_record(call, &npr_call_source, &facts[i], NULL));
    }
    return npr_list_value(list);
}
