#include "compile/facts/facts.h"

typedef struct {
    size_t op_count, tensor_count;
    bool reordering;
} graph_facts;

NPR_SOURCE(graph, NPR_MEMBER(graph_facts, op_count), NPR_MEMBER(graph_facts, tensor_count),
           NPR_MEMBER(graph_facts, reordering));

npr_record *npr_graph_facts(npr_call *call, const npr_dag *graph) {
    graph_facts facts = {graph->op_count, graph->tensor_count, graph->request->reorder};
    return npr_new_record(call, &npr_graph_source, npr_copy(call, &facts, sizeof facts), NULL);
}
