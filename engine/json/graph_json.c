/* The graph that compile takes. */
#include "graph/attributes.h"
#include "json/eval.h"
#include "json/record.h"

#include <math.h>
#include <string.h>

/* ---- Tensors ---- */

typedef struct {
    npr_tensor tensor;
    npr_items scales, zero_points;
} tensor_row;

static void read_tensor(npr_node node, void *to) {
    tensor_row row = {0};
    npr_read_fields(node, &row);
    if (!row.tensor.name[0])
        npr_refuse(npr_member(&node, "name"), NPR_BAD_INPUT, "must not be empty, which stands for an absent operand");
    if (row.zero_points.items && row.zero_points.count != row.scales.count)
        npr_refuse(npr_member(&node, "zero_points"), NPR_BAD_INPUT, "there are %zu, but %zu scales",
                   row.zero_points.count, row.scales.count);
    row.tensor.scales = row.scales.items;
    row.tensor.zero_points = row.zero_points.items;
    row.tensor.scale_count = row.scales.count;
    *(npr_tensor *)to = row.tensor;
}

static bool write_tensor(npr_writer writer, const void *from) {
    const npr_tensor *tensor = from;
    tensor_row row = {.tensor = *tensor,
                      .scales = {tensor->scales, tensor->scale_count},
                      .zero_points = {tensor->zero_points, tensor->zero_points ? tensor->scale_count : 0}};
    return npr_write_fields(writer, &row);
}

NPR_RECORD(tensor, npr_tensor, .read = read_tensor, .write = write_tensor) = {
    INNER(tensor_row, tensor, name, new_name, "A name that no other has.", REQUIRED, .schema = "{'minLength':1}"),
    INNER(tensor_row, tensor, dtype, string, "The type of its elements, which the target must know.", REQUIRED),
    INNER(tensor_row, tensor, shape, natural, "Elements along each axis; empty for a scalar.", LIST, REQUIRED),
    INNER(tensor_row, tensor, constant, boolean, "It is a weight, which no op writes."),
    INNER(tensor_row, tensor, bounded, boolean, "Its shape is only an upper bound, since its size depends on data."),
    INNER(tensor_row, tensor, outer, boolean, "In a body: it is the tensor of this name in the graph around it."),
    FIELD(tensor_row, scales, real, "What a step of its elements stands for: one, or one for each index on an axis.",
          LIST),
    FIELD(tensor_row, zero_points, integer, "For each scale, the element that stands for 0; by default 0.", LIST),
    INNER(tensor_row, tensor, quantized_axis, natural, "That axis."),
    INNER(tensor_row, tensor, origin, verbatim, "Where it came from, such as an initializer of an ONNX model."),
    INNER(tensor_row, tensor, data, hex, "A constant's elements in hexadecimal: dense, row-major and little-endian."),
    {0}};

/* ---- Attributes ---- */

/* `attrs` and `shares` are objects, which are held like lists: as a pointer that a count follows. */
static void expect_object(npr_node node) {
    bool empty_list = npr_json_is(node.json, NPR_JSON_LIST) &&
                      npr_json_count(node.json, NPR_JSON_LIST) == 0; /* as Lua's {} arrives */
    npr_expect(node, npr_json_is(node.json, NPR_JSON_OBJECT) || empty_list, "an object");
}

/* A whole number is an integer however it is written, unless that would lose the sign of its zero. */
static bool is_whole(npr_node node) {
    return npr_is_integer(node) && !(npr_number(node) == 0 && signbit(npr_number(node)));
}

static npr_attribute_type type_of_list(npr_node node) {
    bool whole = true;
    for (size_t i = 0; i < npr_json_count(node.json, NPR_JSON_LIST); i++) {
        if (!npr_json_is_number(npr_json_item(node.json, i)))
            return NPR_ATTRIBUTE_OTHER;
        whole &= is_whole(npr_item(&node, i));
    }
    return whole ? NPR_ATTRIBUTE_INTEGERS : NPR_ATTRIBUTE_REALS;
}

static npr_attribute_type type_of(npr_node node) {
    if (npr_json_is_number(node.json))
        return is_whole(node) ? NPR_ATTRIBUTE_INTEGER : NPR_ATTRIBUTE_REAL;
    if (npr_json_is(node.json, NPR_JSON_LIST))
        return type_of_list(node);
    bool is_word = npr_json_is(node.json, NPR_JSON_STRING) && strlen(npr_json_string(node.json)) == node.json->count;
    return is_word ? NPR_ATTRIBUTE_WORD : NPR_ATTRIBUTE_OTHER;
}

static npr_attribute read_attribute(npr_node node) {
    npr_attribute attribute = {.name = npr_copy(node.call, node.key, strlen(node.key) + 1), .type = type_of(node)};
    switch (attribute.type) {
    case NPR_ATTRIBUTE_INTEGER:
        attribute.integer = npr_integer(node);
        if (npr_json_is(node.json, NPR_JSON_REAL)) /* its text still shows that */
            attribute.word = npr_json_text(node.call, node.json);
        break;
    case NPR_ATTRIBUTE_REAL:
        attribute.real = npr_number(node);
        break;
    case NPR_ATTRIBUTE_INTEGERS:
        npr_read_list(node, &npr_integer_json, (void *)&attribute.integers);
        break;
    case NPR_ATTRIBUTE_REALS:
        npr_read_list(node, &npr_real_json, (void *)&attribute.reals);
        break;
    case NPR_ATTRIBUTE_WORD:
        npr_read(node, &npr_string_json, (void *)&attribute.word);
        break;
    default:
        attribute.word = npr_json_text(node.call, node.json);
    }
    return attribute;
}

static void read_attributes(npr_node node, void *to) {
    expect_object(node);
    size_t count = node.json->count;
    npr_attribute *attributes = NPR_NEW_RAW(node.call, npr_attribute, count);
    for (size_t i = 0; i < count; i++)
        attributes[i] = read_attribute(npr_member_at(&node, i));
    memcpy(to, &(npr_items){attributes, count}, sizeof(npr_items));
}

static bool write_attributes(npr_writer writer, const void *from) {
    npr_items list;
    memcpy(&list, from, sizeof list);
    for (size_t i = 0; i < list.count; i++) {
        const npr_attribute *attribute = (const npr_attribute *)list.items + i;
        npr_add_json(writer.call, writer.text, i ? ",%s:" : "{%s:", attribute->name);
        if (attribute->type == NPR_ATTRIBUTE_WORD)
            npr_write(writer, &npr_string_json, (const void *)&attribute->word);
        else if (attribute->word || attribute->type == NPR_ATTRIBUTE_OTHER)
            npr_write(writer, &npr_verbatim_json, (const void *)&attribute->word);
        else
            npr_add_numbers_of(writer.call, writer.text, attribute);
    }
    npr_text_add_string(writer.call, writer.text, list.count ? "}" : "{}");
    return list.count > 0;
}

static const npr_kind npr_attributes_json = {sizeof(void *), read_attributes, write_attributes,
                                             .schema = "{'type':['object','array'],'maxItems':0}"};

/* ---- Ops ---- */

static void read_pair(npr_node node, void *to) {
    npr_items positions;
    npr_read_list(node, &npr_position_json, &positions);
    if (positions.count != 2)
        npr_refuse(node, NPR_BAD_INPUT, "must be [output, input]");
    memcpy(to, positions.items, sizeof(npr_pair));
}

static bool write_pair(npr_writer writer, const void *from) {
    const npr_pair *pair = from;
    npr_add_json(writer.call, writer.text, "[%zu,%zu]", pair->output, pair->input);
    return true;
}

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

static bool write_body(npr_writer writer, const void *from) {
    const npr_body *body = from;
    return npr_write_fields(writer, &(body_row){body->name, *body->graph});
}

NPR_RECORD(body, npr_body, .read = read_body, .write = write_body) = {
    FIELD(body_row, name, string, "What it is to its op, such as then_branch.", REQUIRED),
    FIELD(body_row, graph, graph, "A graph with names of its own.", REQUIRED),
    {0}};

static void read_op(npr_node node, void *to) {
    npr_node name = npr_member(&node, "name");
    const char *outer = node.call->op;
    node.call->op = name.json ? npr_string(name) : NULL;
    npr_read_fields(node, to);
    node.call->op = outer;
}

NPR_RECORD(op, npr_op, .read = read_op) = {
    FIELD(npr_op, name, string, "Its name in messages, the trace and the plan.", REQUIRED),
    FIELD(npr_op, type, string, "What it does, such as Relu. The rules go by this.", REQUIRED),
    FIELD(npr_op, inputs, operand_name, "The tensors that it reads; an empty name for one that is absent.", LIST,
          ALWAYS),
    FIELD(npr_op, outputs, operand_name, "The tensors that it writes; likewise.", LIST, ALWAYS),
    KEY("attrs", npr_op, attributes, attributes,
        "Its attributes, which rules can read if they are words, numbers or lists of numbers."),
    FIELD(npr_op, domain, string, "Its domain, unless that is the standard one."),
    FIELD(npr_op, may_overwrite, pair, "Each [output, input] that may share a place; by default the rules'.", LIST,
          .even_empty = true),
    FIELD(npr_op, bodies, body, "Graphs that run inside it, one at a time.", LIST),
    FIELD(npr_op, origin, verbatim, "Where it came from, such as a node of an ONNX model."),
    FIELD(npr_op, from, string, "If compile made it: the names of the ops that it stands for.", LIST),
    FIELD(npr_op, format, string, "Its args format, with one port for each operand; by default the rules'."),
    FIELD(npr_op, tiling_size, optional, "Its bytes of tiling data; by default as the rules say."),
    FIELD(npr_op, workspaces, natural, "The bytes of each scratch buffer, live during this op alone.", LIST),
    FIELD(npr_op, continuous_inputs, boolean, "Its inputs lie in order, each one block after the last."),
    FIELD(npr_op, continuous_outputs, boolean, "Its outputs lie in order, each one block after the last."),
    FIELD(npr_op, atomic_outputs, position, "Positions of the outputs that go in the atomic region.", LIST),
    FIELD(npr_op, fixed_addr, boolean, "Its operands and workspaces want stable addresses."),
    {0}};

/* ---- Graphs ---- */

static void read_shares(npr_node node, void *to) {
    expect_object(node);
    size_t count = node.json->count;
    npr_pair *shares = NPR_NEW(node.call, npr_pair, count);
    for (size_t i = 0; i < count; i++) {
        npr_node input = npr_member_at(&node, i);
        shares[i].output = npr_names_find(&node.scope->names, npr_key(input.key));
        if (shares[i].output == NPR_ABSENT)
            npr_refuse(input, NPR_BAD_INPUT, "the tensor \"%.200s\" is not declared", input.key);
        npr_read(input, &npr_tensor_name_json, &shares[i].input);
    }
    memcpy(to, &(npr_items){shares, count}, sizeof(npr_items));
}

static bool write_shares(npr_writer writer, const void *from) {
    npr_items list;
    memcpy(&list, from, sizeof list);
    npr_names written = {0}; /* a request may name a share twice, which an object may not */
    for (size_t i = 0; i < list.count; i++) {
        const npr_pair *share = (const npr_pair *)list.items + i;
        const char *output = npr_name_at(writer.names, share->output);
        if (npr_names_add_new(writer.call, &written, npr_key(output)))
            npr_add_json(writer.call, writer.text, i ? ",%s:%s" : "{%s:%s", output,
                         npr_name_at(writer.names, share->input));
    }
    npr_text_add_string(writer.call, writer.text, list.count ? "}" : "{}");
    return list.count > 0;
}

static const npr_kind npr_shares_json = {
    sizeof(void *), read_shares, write_shares,
    .schema = "{'type':['object','array'],'maxItems':0,'additionalProperties':{'type':'string'}}"};

static void read_graph(npr_node node, void *to) {
    node.scope = &(npr_json_names){0}; /* each graph has its own */
    npr_names_reserve(node.call, &node.scope->names, npr_json_count(npr_json_get(node.json, "tensors"), NPR_JSON_LIST));
    *(npr_compile_request *)to = (npr_compile_request){.struct_size = sizeof(npr_compile_request)};
    npr_read_fields(node, to);
}

static void mark_used(bool *used, npr_indices tensors) {
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.items[i] != NPR_ABSENT)
            used[tensors.items[i]] = true;
}

static bool write_graph(npr_writer writer, const void *from) {
    npr_compile_request graph = *(const npr_compile_request *)from;
    bool *used = NPR_NEW(writer.call, bool, graph.tensor_count);
    mark_used(used, graph.inputs);
    mark_used(used, graph.outputs);
    for (size_t op = 0; op < graph.op_count; op++) {
        mark_used(used, graph.ops[op].inputs);
        mark_used(used, graph.ops[op].outputs);
    }
    npr_names names = {0};
    NPR_LIST(npr_tensor) tensors = {0};
    for (size_t t = 0; t < graph.tensor_count; t++) {
        npr_names_add(writer.call, &names, npr_key(graph.tensors[t].name));
        if (used[t])
            *NPR_PUSH(writer.call, tensors) = graph.tensors[t];
    }
    graph.tensors = tensors.items;
    graph.tensor_count = tensors.count;
    writer.names = &names;
    return npr_write_fields(writer, &graph);
}

NPR_RECORD(graph, npr_compile_request, .read = read_graph, .write = write_graph) = {
    FIELD(npr_compile_request, name, string, "The title of the summary and the report."),
    FIELD(npr_compile_request, inputs, tensor_name, "The tensors that the caller provides.", LIST, ALWAYS,
          .late = true),
    FIELD(npr_compile_request, outputs, tensor_name, "The tensors that the caller gets.", LIST, ALWAYS, .late = true),
    FIELD(npr_compile_request, tensors, tensor, "Every tensor that the graph names.", LIST, REQUIRED),
    FIELD(npr_compile_request, ops, op, "The ops, in the order in which they run.", LIST, REQUIRED),
    FIELD(npr_compile_request, dynamic_parent, boolean,
          "It is part of a dynamic graph, so the large split size applies."),
    FIELD(npr_compile_request, donated, tensor_name, "Inputs whose bytes may be reused.", LIST, .late = true),
    FIELD(npr_compile_request, shares, shares, "For an output, the input that it must lie on.", .late = true),
    {0}};

npr_compile_request npr_read_graph(npr_call *call, npr_bytes text) {
    npr_compile_request graph;
    npr_read(npr_parse_json(call, text, 1), &npr_graph_json, &graph);
    return graph;
}

npr_text npr_graph_file(npr_call *call, const npr_compile_request *graph) {
    npr_text text = {0};
    npr_write((npr_writer){.call = call, .text = &text, .lines = true}, &npr_graph_json, graph);
    npr_text_add_string(call, &text, "\n");
    return text;
}
