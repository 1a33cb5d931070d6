/* The graph that compile takes. */
#include "json/eval.h"
#include "json/record.h"

#include <string.h>

typedef struct {
    npr_tensor tensor;
    bool bounded, outer;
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
    INNER(tensor_row, tensor, constant, boolean, "It is a weight, which no op writes."),
    FIELD(tensor_row, bounded, boolean, "Its shape is only an upper bound, since its size depends on data."),
    FIELD(tensor_row, outer, boolean, "In a body: it is the tensor of this name in the graph around it."),
    UNSTORED("origin", any, "Where it came from, such as an initializer of an ONNX model. It is not read."),
    {0}};

/* `attrs` and `shares` are objects, which are held like lists: as a pointer that a count follows. */
static void expect_object(npr_node node) {
    bool empty_list = json_is_array(node.json) && json_array_size(node.json) == 0; /* as Lua's {} arrives */
    npr_expect(node, json_is_object(node.json) || empty_list, "an object");
}

static npr_attribute read_attribute(npr_node node) {
    npr_attribute attribute = {.name = npr_format(node.call, "%s", node.key)};
    bool all_integers = json_is_array(node.json);
    for (size_t i = 0; i < json_array_size(node.json); i++)
        all_integers &= npr_is_integer(npr_item(&node, i));
    if (npr_is_integer(node)) {
        attribute.type = NPR_ATTRIBUTE_INTEGER;
        attribute.integer = npr_integer(node);
    } else if (all_integers) {
        attribute.type = NPR_ATTRIBUTE_INTEGERS;
        npr_read_list(node, &npr_integer_json, (void *)&attribute.integers);
    } else if (json_is_string(node.json) && strlen(json_string_value(node.json)) == json_string_length(node.json)) {
        attribute.type = NPR_ATTRIBUTE_WORD;
        npr_read(node, &npr_string_json, (void *)&attribute.word);
    } else {
        attribute.word = npr_json_text(node.call, node.json);
    }
    return attribute;
}

static void read_attributes(npr_node node, void *to) {
    expect_object(node);
    npr_attribute *attributes = NPR_NEW_RAW(node.call, npr_attribute, json_object_size(node.json));
    size_t count = 0;
    for (void *at = json_object_iter(node.json); at; at = json_object_iter_next(node.json, at))
        attributes[count++] = read_attribute(npr_member(&node, json_object_iter_key(at)));
    memcpy(to, &(npr_items){attributes, count}, sizeof(npr_items));
}

static void read_pair(npr_node node, void *to) {
    npr_items positions;
    npr_read_list(node, &npr_position_json, &positions);
    if (positions.count != 2)
        npr_refuse(node, NPR_BAD_INPUT, "must be [output, input]");
    memcpy(to, positions.items, sizeof(npr_pair));
}

static bool write_pair(npr_writer writer, const void *from) {
    npr_add_json(writer.call, writer.text, "[%zu,%zu]", ((const npr_pair *)from)->output,
                 ((const npr_pair *)from)->input);
    return true;
}

static const npr_kind npr_attributes_json = {sizeof(void *), read_attributes,
                                             .schema = "{'type':['object','array'],'maxItems':0}"};
const npr_kind npr_pair_json = {
    sizeof(npr_pair), read_pair, write_pair,
    .schema = "{'type':'array','items':{'type':'integer','minimum':0},'minItems':2,'maxItems':2}"};

typedef struct {
    const char *name;
    npr_compile_request graph;
} body_row;

static void read_body(npr_node node, void *to) {
    body_row *row = NPR_NEW(node.call, body_row, 1);
    npr_read_fields(node, row);
    *(npr_body *)to = (npr_body){row->name, &row->graph};
}

NPR_RECORD(body, npr_body,
           .read = read_body) = {FIELD(body_row, name, string, "What it is to its op, such as then_branch.", REQUIRED),
                                 FIELD(body_row, graph, graph, "A graph with names of its own.", REQUIRED),
                                 {0}};

typedef struct {
    npr_op op;
    npr_op_extras extras;
} op_row;

static void read_op(npr_node node, void *to) {
    npr_node name = npr_member(&node, "name");
    const char *outer = node.call->op;
    node.call->op = name.json ? npr_string(name) : NULL;
    npr_read_fields(node, to);
    node.call->op = outer;
}

NPR_RECORD(op, op_row, .read = read_op) = {
    INNER(op_row, op, name, string, "Its name in messages, the trace and the plan.", REQUIRED),
    INNER(op_row, op, type, string, "What it does, such as Relu. The rules go by this.", REQUIRED),
    INNER(op_row, op, inputs, operand_name, "The tensors that it reads; an empty name for one that is absent.", LIST),
    INNER(op_row, op, outputs, operand_name, "The tensors that it writes; likewise.", LIST),
    KEY("attrs", op_row, extras.attributes, attributes,
        "Its attributes, which rules can read if they are integers, words or lists of integers."),
    INNER(op_row, extras, domain, string, "Its domain, unless that is the standard one."),
    INNER(op_row, extras, may_overwrite, pair, "Each [output, input] that may share a place; by default the rules'.",
          LIST),
    INNER(op_row, extras, bodies, body, "Graphs that run inside it, one at a time.", LIST),
    UNSTORED("origin", any, "Where it came from, such as a node of an ONNX model. It is not read."),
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

static void read_shares(npr_node node, void *to) {
    expect_object(node);
    npr_pair *shares = NPR_NEW(node.call, npr_pair, json_object_size(node.json));
    size_t count = 0;
    for (void *at = json_object_iter(node.json); at; at = json_object_iter_next(node.json, at), count++) {
        npr_node input = npr_member(&node, json_object_iter_key(at));
        shares[count].output = npr_names_find(&node.scope->names, npr_key(input.key));
        if (shares[count].output == NPR_ABSENT)
            npr_refuse(input, NPR_BAD_INPUT, "the tensor \"%.200s\" is not declared", input.key);
        npr_read(input, &npr_tensor_name_json, &shares[count].input);
    }
    memcpy(to, &(npr_items){shares, count}, sizeof(npr_items));
}

static const npr_kind npr_shares_json = {
    sizeof(void *), read_shares,
    .schema = "{'type':['object','array'],'maxItems':0,'additionalProperties':{'type':'string'}}"};

static npr_indices positions_of(npr_call *call, const bool *marks, size_t count) {
    NPR_LIST(size_t) positions = {0};
    for (size_t i = 0; i < count; i++)
        if (marks[i])
            *NPR_PUSH(call, positions) = i;
    return (npr_indices){positions.items, positions.count};
}

static void read_graph(npr_node node, void *to) {
    graph_row row = {.graph.struct_size = sizeof row.graph};
    node.scope = &(npr_scope){0}; /* each graph has its own names */
    npr_read_fields(node, &row);
    row.graph.tensors = NPR_COLUMN(node.call, row.tensors, tensor_row, tensor);
    row.graph.tensor_count = row.tensors.count;
    row.graph.ops = NPR_COLUMN(node.call, row.ops, op_row, op);
    row.graph.op_extras = NPR_COLUMN(node.call, row.ops, op_row, extras);
    row.graph.bounded =
        positions_of(node.call, NPR_COLUMN(node.call, row.tensors, tensor_row, bounded), row.tensors.count);
    row.graph.outer = positions_of(node.call, NPR_COLUMN(node.call, row.tensors, tensor_row, outer), row.tensors.count);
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
    INNER(graph_row, graph, donated, tensor_name, "Inputs whose bytes may be reused.", LIST, .late = true),
    INNER(graph_row, graph, shares, shares, "For an output, the input that it must lie on.", .late = true),
    {0}};

npr_compile_request npr_read_graph(npr_call *call, npr_bytes text, const char **name) {
    npr_node root = npr_parse_json(call, text, 1);
    npr_compile_request graph;
    npr_read(root, &npr_graph_json, &graph);
    if (npr_member(&root, "name").json)
        npr_read(npr_member(&root, "name"), &npr_string_json, name);
    return graph;
}
