/* An op as the `concat` request sees it: some rows of each of its inputs, and of its output. */
#include "compile/facts/facts.h"

#include "codegen/concat.h"

/* The arguments of concat_request(). */
enum { ROWS, ALL_ROWS, PADDED, FLAT, CONTIGUOUS_INPUTS, SMALL_TAIL };

static npr_concat_tensor rows_of(const npr_question *q, const char *name, const npr_tensor_info *whole) {
    static const npr_extent flat_strides[] = {{.value = 0}, {.value = 1}};
    const npr_value *arguments = q->arguments;
    bool flat = arguments[FLAT].integer;
    npr_extent shape[] = {{.value = arguments[ROWS].integer}, {.value = whole->elements / arguments[ALL_ROWS].integer}};
    return (npr_concat_tensor){.name = name,
                               .shape = npr_copy(q->call, shape, sizeof shape),
                               .strides = flat ? flat_strides : NULL,
                               .rank = NPR_COUNT(shape),
                               .padded = arguments[PADDED].integer && !flat};
}

npr_value npr_concat_request_of(const npr_question *q) {
    npr_call *call = q->call;
    const npr_op_subject *subject = q->subject;
    const npr_dag *graph = subject->context->graph;
    const npr_attempt *attempt = subject->context->attempt;
    const npr_op *op = subject->op;
    const npr_sharing *sharing = attempt ? attempt->ops[subject->index].sharing : NULL;
    bool has_one_output = op->outputs.count == 1 && npr_bytes_of(graph, op->outputs.items[0]) > 0;
    if (!sharing || !has_one_output || q->arguments[ALL_ROWS].integer < 1)
        npr_fail(call, NPR_BAD_RULES,
                 "concat_request() is for an op that is being lowered, with one output and some rows");
    npr_charge(call, op->inputs.count);

    npr_concat_tensor *inputs = NPR_NEW_RAW(call, npr_concat_tensor, op->inputs.count);
    const char **names = NPR_NEW_RAW(call, const char *, op->inputs.count); /* a repeated input keeps its name */
    size_t count = 0;
    for (size_t i = 0; i < op->inputs.count; i++) {
        if (npr_bytes_of(graph, op->inputs.items[i]) == 0)
            continue;
        size_t first = sharing[i].first;
        names[i] = first == i ? npr_format(call, "x%zu", count) : names[first];
        inputs[count++] = rows_of(q, names[i], &graph->infos[op->inputs.items[i]]);
    }
    const npr_tensor_info *output = &graph->infos[op->outputs.items[0]];
    npr_concat_request request = {.struct_size = sizeof request,
                                  .dtype = output->dtype->name,
                                  .inputs = inputs,
                                  .input_count = count,
                                  .output = rows_of(q, "y", output),
                                  .contiguous_inputs = q->arguments[CONTIGUOUS_INPUTS].integer,
                                  .small_tail = q->arguments[SMALL_TAIL].integer};
    return npr_record_value(npr_concat_facts(call, &request, op->name, call->subject));
}
