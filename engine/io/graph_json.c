/* The graph that compile takes. */
#include "io/eval.h"
#include "io/record.h"

#include <string.h>

typedef struct {
    npr_tensor tensor;
} tensor_row;

static void read_tensor(npr_node node, void *to) {
    npr_read_fields(node, to);
    if (!((tensor_row *)to)->tensor.name[0])
        npr_refuse(npr_member(&node, "name"), NPR_BAD_INPUT, "must not be empty, which stands for an absent operand");
}

NPR_RECORD(tensor, tensor_row, .read = read_tensor) = {
    INNER(tensor_row, tensor, name, new_name, "A name that no other has.", REQUIRED, .schema = "{'minLength':1}"),
    INNER(tensor_row, tensor, dtype, string, "The type of its elements, which the target must know.", REQUIRED),
    INNER(tensor_row, tensor, shape, natural, "Elements along each axis; empty for a scalar.", LIST, REQUIRED),
    INNER(tensor_row, tensor, constant, boolean, "It is a weight, which no op writes and the arena does not hold."),
    {0}};

NPR_RECORD(concat_attrs, npr_optional) = {WHOLE("axis", optional, "The axis to join along.", REQUIRED), {0}};

typedef struct {
    npr_op op;
} op_row;

static void read_op(npr_node node, void *to) {
    npr_op *op = &((op_row *)to)->op;
    npr_node name = npr_member(&node, "name");
    const char *outer = node.call->op;
    node.call->op = name.json ? npr_string(name) : NULL;
    npr_read_fields(node, to);
    if (strcmp(op->type, "Concat") == 0)
        npr_read(npr_member(&node, "attrs"), &npr_concat_attrs_json, &op->concat_axis);
    node.call->op = outer;
}

NPR_RECORD(op, op_row, .read = read_op,
           .schema = "{'if':{'properties':{'type':{'const':'Concat'}}},'then':{'required':['attrs'],'properties':"
                     "{'attrs':{'required':['axis'],'maxProperties':1,'additionalProperties':{'type':'integer'}}}}}") =
    {INNER(op_row, op, name, string, "Its name in messages, the trace and the plan.", REQUIRED),
     INNER(op_row, op, type, string, "What it does, such as Relu. The rules go by this.", REQUIRED),
     INNER(op_row, op, inputs, operand_name, "The tensors that it reads; an empty name for one that is absent.", LIST),
     INNER(op_row, op, outputs, operand_name, "The tensors that it writes; likewise.", LIST),
     UNSTORED("attrs", object, "A Concat has only its axis here. Other ops' attributes are ignored."),
     INNER(op_row, op, format, string, "Its args format, with one port for each operand; by default the rules'."),
     INNER(op_row, op, tiling_size, optional, "Its bytes of tiling data; by default as the rules say."),
     INNER(op_row, op, workspaces, natural, "The bytes of each scratch buffer, live during this op alone.", LIST),
     INNER(op_row, op, continuous_inputs, boolean, "Its inputs lie in order, each one block after the last."),
     INNER(op_row, op, continuous_outputs, boolean, "Its outputs lie in order, each one block after the last."),
     INNER(op_row, op, atomic_outputs, position, "Positions of the outputs that go in the atomic region.", LIST),
     INNER(op_row, op, fixed_addr, boolean, "Its operands and workspaces want stable addresses."),
     {0}};

typedef struct {
    const char *name;
    npr_compile_request graph;
    npr_items tensors, ops;
} graph_row;

static void read_graph(npr_node node, void *to) {
    graph_row row = {0};
    node.scope = &(npr_scope){0}; /* each graph has its own names */
    npr_read_fields(node, &row);
    row.graph.tensors = NPR_COLUMN(node.call, row.tensors, tensor_row, tensor);
    row.graph.tensor_count = row.tensors.count;
    row.graph.ops = NPR_COLUMN(node.call, row.ops, op_row, op);
    row.graph.op_count = row.ops.count;
    *(npr_compile_request *)to = row.graph;
}

NPR_RECORD(graph, npr_compile_request, .read = read_graph) = {
    FIELD(graph_row, name, string, "The title of the summary and the report."),
    INNER(graph_row, graph, inputs, tensor_name, "The tensors that the caller provides.", LIST, .late = true),
    INNER(graph_row, graph, outputs, tensor_name, "The tensors that the caller gets.", LIST, .late = true),
    FIELD(graph_row, tensors, tensor, "Every tensor that the graph names.", LIST, REQUIRED),
    FIELD(graph_row, ops, op, "The ops, in the order in which they run.", LIST, REQUIRED),
    INNER(graph_row, graph, dynamic_parent, boolean, "It is part of a dynamic graph, so the large split size applies."),
    {0}};

npr_compile_request npr_read_graph(npr_call *call, npr_bytes text, const char **name) {
    npr_node root = npr_parse_json(call, text, 1);
    npr_compile_request graph;
    npr_read(root, &npr_graph_json, &graph);
    if (npr_member(&root, "name").json)
        npr_read(npr_member(&root, "name"), &npr_string_json, name);
    return graph;
}
