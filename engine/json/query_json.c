/* The op graph. */
#include "graph/query.h"
#include "json/record.h"

typedef struct {
    const char *name;
    npr_graph_node node;
} node_row;

static void read_node(npr_node node, void *to) {
    node_row row = {.node.subgraph = -1};
    npr_read_fields(node, &row);
    *(npr_graph_node *)to = row.node;
}

NPR_RECORD(node, npr_graph_node,
           .read = read_node) = {FIELD(node_row, name, new_op_name, "A name that no other op has.", REQUIRED),
                                 INNER(node_row, node, inputs, tensor_name, "The tensors that it reads.", LIST),
                                 INNER(node_row, node, outputs, tensor_name, "The tensors that it writes.", LIST),
                                 INNER(node_row, node, subgraph, integer, "The subgraph that it is in; -1 by default."),
                                 {0}};

NPR_RECORD(relink, npr_relink) = {FIELD(npr_relink, op, op_name, "The op whose input is replaced.", REQUIRED),
                                  FIELD(npr_relink, input, position, "The position of that input."),
                                  FIELD(npr_relink, to, op_name, "The op whose output takes its place.", REQUIRED),
                                  FIELD(npr_relink, output, position, "The position of that output."),
                                  {0}};

typedef struct {
    npr_items tensors;
    npr_graph_request graph;
} query_row;

NPR_RECORD(graph_request,
           query_row) = {OP(graph),
                         FIELD(query_row, tensors, new_name, "The names of all tensors.", LIST, REQUIRED),
                         INNER(query_row, graph, inputs, tensor_name, "The graph's inputs.", LIST),
                         INNER(query_row, graph, outputs, tensor_name, "The graph's outputs.", LIST),
                         INNER(query_row, graph, ops, node, "The ops, in order.", LIST),
                         KEY("relink", query_row, graph.relinks, relink, "Changes to make, in order.", LIST),
                         {0}};

/* An op with its inputs, or a tensor with its consumers. */
typedef struct {
    const char *name;
    npr_items others;
    npr_role role;
    int64_t subgraph;
} link_row;

static const npr_kind npr_role_json = {WORDS("local", "input", "output")};

NPR_RECORD(linked_op, link_row) = {
    FIELD(link_row, name, string, "Its name in the request.", REQUIRED),
    KEY("inputs", link_row, others, string, "The tensors that it reads, after relinking.", LIST, REQUIRED),
    {0}};

NPR_RECORD(tensor_use,
           link_row) = {FIELD(link_row, name, string, "Its name in the request.", REQUIRED),
                        FIELD(link_row, role, role, "What it is to the graph.", REQUIRED),
                        KEY("consumers", link_row, others, string, "The ops that read it.", LIST, REQUIRED),
                        FIELD(link_row, subgraph, integer, "The subgraph that it belongs to, or -1.", REQUIRED),
                        {0}};

typedef struct {
    npr_items ops, tensors;
} answer_row;

NPR_RECORD(graph_result,
           answer_row) = {FIELD(answer_row, ops, linked_op, "One for each op of the request.", LIST, REQUIRED),
                          FIELD(answer_row, tensors, tensor_use, "One for each tensor of the request.", LIST, REQUIRED),
                          {0}};

static npr_items names_of(npr_call *call, const npr_names *names, npr_indices indices) {
    const char **list = NPR_NEW_RAW(call, const char *, indices.count);
    for (size_t i = 0; i < indices.count; i++)
        list[i] = npr_name_at(names, indices.items[i]);
    return (npr_items){list, indices.count};
}

static void run_graph(npr_node node, void *request, void *result) {
    npr_graph_request graph = ((query_row *)request)->graph;
    graph.tensor_count = ((query_row *)request)->tensors.count;
    npr_graph_result found = npr_run_graph(node.call, &graph);
    const npr_json_names *scope = node.scope;
    link_row *ops = NPR_NEW_RAW(node.call, link_row, graph.op_count);
    link_row *tensors = NPR_NEW_RAW(node.call, link_row, graph.tensor_count);
    for (size_t i = 0; i < graph.op_count; i++)
        ops[i] =
            (link_row){npr_name_at(&scope->ops, i), .others = names_of(node.call, &scope->names, found.op_inputs[i])};
    for (size_t i = 0; i < graph.tensor_count; i++)
        tensors[i] =
            (link_row){npr_name_at(&scope->names, i), names_of(node.call, &scope->ops, found.tensors[i].consumers),
                       found.tensors[i].role, found.tensors[i].subgraph};
    *(answer_row *)result = (answer_row){{ops, graph.op_count}, {tensors, graph.tensor_count}};
}

NPR_OPERATION(graph);
