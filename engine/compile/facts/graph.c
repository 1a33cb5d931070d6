#include "compile/facts/facts.h"

typedef struct {
    size_t op_count, tensor_count;
    bool reordering, striping;
} graph_facts;

NPR_SOURCE(graph, NPR_MEMBER(graph_facts, op_count), NPR_MEMBER(graph_facts, tensor_count),
           NPR_MEMBER(graph_facts, reordering), NPR_MEMBER(graph_facts, striping));

bool npr_may_stripe(const npr_compile_request *request) {
    return request->smallest || request->feed || request->capacity.given;
}

npr_record *npr_graph_facts(npr_call *call, const npr_dag *graph) {
    const npr_compile_request *request = graph->request;
    graph_facts facts = {.op_count = graph->op_count,
                         .tensor_count = graph->tensor_count,
                         .reordering = request->reorder || request->smallest,
                         .striping = npr_may_stripe(request)};
    return npr_new_record(call, &npr_graph_source, npr_copy(call, &facts, sizeof facts), NULL);
}
