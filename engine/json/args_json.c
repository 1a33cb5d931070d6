/* The ops args, memcheck and tensor_size. */
#include "codegen/args.h"
#include "core/checked.h"
#include "json/record.h"

#include <string.h>

typedef struct {
    size_t size;
    npr_items shape;
    bool unknown_rank;
} operand_row;

static void read_operand(npr_node node, void *to) {
    operand_row row = {0};
    if (npr_is_integer(node))
        npr_read(node, &npr_position_json, &row.size);
    else
        npr_read_fields(node, &row);
    npr_node shape = npr_member(&node, "shape");
    for (size_t i = 0; i < row.shape.count; i++)
        if (((const int64_t *)row.shape.items)[i] < -1)
            npr_refuse(npr_item(&shape, i), NPR_BAD_INPUT, "must be at least -1");
    if (row.unknown_rank && shape.json)
        npr_refuse(shape, NPR_BAD_INPUT, "cannot go with unknown_rank");
    *(npr_operand *)to = (npr_operand){.size = (int64_t)row.size,
                                       .rank = row.unknown_rank ? NPR_UNKNOWN_RANK : (int64_t)row.shape.count};
}

NPR_RECORD(operand, npr_operand, .read = read_operand, .shorthand = &npr_natural_json,
           .schema = "{'dependentSchemas':{'shape':{'properties':{'unknown_rank':{'const':false}}}}}") = {
    FIELD(operand_row, size, position, "Bytes. A bare number stands for an operand of that size."),
    FIELD(operand_row, shape, integer, "Its axes, of which only the number matters.", LIST, MINIMUM(-1)),
    FIELD(operand_row, unknown_rank, boolean, "The number of its axes is not known."),
    {0}};

static void read_port(npr_node node, void *to) {
    if (npr_json_get(node.json, "kind") || npr_json_get(node.json, "tensors")) {
        npr_read_fields(node, to);
        return;
    }
    npr_operand *only = NPR_NEW(node.call, npr_operand, 1);
    npr_read(node, &npr_operand_json, only);
    *(npr_port *)to = (npr_port){.kind = NPR_PORT_REQUIRED, .tensors = only, .tensor_count = 1};
}

static const npr_kind npr_port_kind_json = {WORDS("required", "optional", "dynamic")};

NPR_RECORD(port, npr_port, .read = read_port, .shorthand = &npr_operand_json) = {
    FIELD(npr_port, kind, port_kind, "It takes one tensor, at most one, or any number.", REQUIRED),
    FIELD(npr_port, tensors, operand, "The tensors that it has.", LIST),
    {0}};

NPR_RECORD(sub_op, npr_operator) = {
    FIELD(npr_operator, id, natural, "Its number in the format.", REQUIRED, .schema = "{'maximum':2147483647}"),
    FIELD(npr_operator, inputs, port, "Its input ports, in order.", LIST),
    FIELD(npr_operator, outputs, port, "Its output ports, in order.", LIST),
    {0}};

typedef struct {
    npr_args_request args;
    npr_operator op;
} args_row;

NPR_RECORD(args_request, args_row) = {
    OP(args),
    INNER(args_row, args, format, string, "What the kernel is handed.", REQUIRED),
    INNER(args_row, op, inputs, port, "Input ports. With no ports and no sub_ops, the format is unbound.", LIST),
    INNER(args_row, op, outputs, port, "Output ports.", LIST),
    INNER(args_row, args, sub_ops, sub_op, "The operators that were fused into this one.", LIST),
    {0}};

typedef struct {
    const char *kind, *fields, *value;
    bool all;
    npr_optional index, folded, sub_op, offset, size;
} arg_row;

static void add_member(npr_call *call, npr_text *text, const npr_json *key) {
    npr_add_json(call, text, ",%s:", key->string);
    npr_add_json_value(call, text, key + 1);
}

/* The keys that the rules give follow `kind`, and yield to ours where the names are the same. */
static bool write_arg(npr_writer writer, const void *from) {
    const char *fields = ((const arg_row *)from)->fields;
    npr_call *call = writer.call;
    npr_text *text = writer.text;
    size_t start = text->count;
    npr_write_fields(writer, from);
    if (strcmp(fields, "{}") == 0)
        return true;
    const npr_json *ours = npr_parse_document(call, (npr_bytes){text->items + start, text->count - start}, 1);
    const npr_json *theirs = npr_parse_document(call, npr_key(fields), 1);
    text->count = start;
    npr_add_json(call, text, "{\"kind\":%s", ((const arg_row *)from)->kind);
    for (size_t i = 0; i < theirs->count; i++)
        if (!npr_json_get(ours, theirs->items[2 * i].string))
            add_member(call, text, &theirs->items[2 * i]);
    for (size_t i = 1; i < ours->count; i++)
        add_member(call, text, &ours->items[2 * i]);
    npr_text_add_string(call, text, "}");
    return true;
}

NPR_RECORD(arg, arg_row, .write = write_arg,
           .schema = "{'additionalProperties':true,'description':'The rules may add keys, such as bits.'}") = {
    FIELD(arg_row, kind, string, "What the argument is, as the rules name it.", REQUIRED),
    FIELD(arg_row, all, boolean, "It is a wildcard that was left unexpanded."),
    FIELD(arg_row, index, optional, "Which one of its kind it is."),
    FIELD(arg_row, folded, optional_boolean,
          "A folded dynamic port takes 8 bytes more; a * after the index unfolds it."),
    FIELD(arg_row, value, string, "A constant, in decimal, since it may take all of 64 bits."),
    FIELD(arg_row, sub_op, optional, "The id of the sub-operator that it belongs to."),
    FIELD(arg_row, offset, optional, "Its first byte among the arguments, if the format is bound."),
    FIELD(arg_row, size, optional, "Its bytes, if the format is bound."),
    {0}};

typedef struct {
    const char *format;
    npr_optional size;
    npr_items args;
} layout_row;

NPR_RECORD(args_result,
           layout_row) = {FIELD(layout_row, format, string, "The format in its canonical spelling.", REQUIRED),
                          FIELD(layout_row, size, optional, "The bytes of all the arguments, if the format is bound."),
                          FIELD(layout_row, args, arg, "The arguments, in order.", LIST, REQUIRED),
                          {0}};

static layout_row layout_of(npr_call *call, npr_args_result result, bool bound) {
    arg_row *rows = NPR_NEW_RAW(call, arg_row, result.arg_count);
    for (size_t i = 0; i < result.arg_count; i++) {
        const npr_arg *arg = &result.args[i];
        rows[i] =
            (arg_row){.kind = arg->kind,
                      .fields = arg->fields,
                      .all = arg->all,
                      .value = arg->form == NPR_ARG_VALUE ? npr_format(call, "%" PRIu64, arg->value) : NULL,
                      .index = {!arg->all && (arg->form == NPR_ARG_INDEXED || arg->form == NPR_ARG_SLOT), arg->index},
                      .folded = {arg->form == NPR_ARG_SLOT, arg->folded},
                      .sub_op = {arg->sub_op >= 0, arg->sub_op},
                      .offset = {bound, arg->offset},
                      .size = {bound, arg->size}};
    }
    return (layout_row){.format = result.format, .size = {bound, result.size}, .args = {rows, result.arg_count}};
}

static bool write_bound_args(npr_writer writer, const void *from) {
    layout_row row = layout_of(writer.call, *(const npr_args_result *)from, true);
    return npr_write_fields(writer, &row);
}

const npr_kind npr_bound_args_json = {
    .size = sizeof(npr_args_result), .write = write_bound_args, .name = "args", .fields = npr_args_result_fields};

static void run_args(npr_node node, void *request, void *result) {
    args_row *row = request;
    row->args.op = row->op.inputs || row->op.outputs || row->args.sub_ops ? &row->op : NULL;
    *(layout_row *)result = layout_of(node.call, npr_run_args(node.call, &row->args), row->args.op != NULL);
}

typedef struct {
    npr_memcheck_request check;
    npr_operator op;
    bool enabled;
} memcheck_row;

NPR_RECORD(memcheck_request, memcheck_row) = {
    OP(memcheck),
    INNER(memcheck_row, check, tiling_size, natural, "The bytes of tiling data before the trailer.", REQUIRED),
    FIELD(memcheck_row, enabled, boolean, "False gives no trailer; true by default."),
    INNER(memcheck_row, check, original_tiling_size, natural, "If not 0, zeros fill the tiling data up to this."),
    INNER(memcheck_row, check, max_tiling_size, optional, "The room for tiling data."),
    INNER(memcheck_row, check, format, string, "The kernel's args format."),
    INNER(memcheck_row, op, inputs, port, "Its input ports, in order.", LIST),
    INNER(memcheck_row, op, outputs, port, "Its output ports, in order.", LIST),
    INNER(memcheck_row, check, sub_ops, sub_op, "The operators that were fused into this one.", LIST),
    INNER(memcheck_row, check, workspaces, natural, "The bytes of each workspace.", LIST),
    {0}};

static bool write_warnings(npr_writer writer, const void *mismatch) {
    npr_text_add_string(writer.call, writer.text, *(const bool *)mismatch ? "[\"lookup_mismatch\"]" : "[]");
    return *(const bool *)mismatch;
}

const npr_kind npr_warnings_json = {
    .size = sizeof(bool), .write = write_warnings, .schema = "{'type':'array','items':{'enum':['lookup_mismatch']}}"};

NPR_RECORD(memcheck_result, npr_memcheck_result) = {
    FIELD(npr_memcheck_result, bytes, hex, "The trailer.", REQUIRED),
    FIELD(npr_memcheck_result, sizes, natural, "The sizes in it.", LIST, REQUIRED),
    FIELD(npr_memcheck_result, padding, natural, "The bytes before the first of them.", REQUIRED),
    KEY("warnings", npr_memcheck_result, lookup_mismatch, warnings, "Whether two ways of lookup differ.", REQUIRED),
    {0}};

static void run_memcheck(npr_node node, void *request, void *result) {
    memcheck_row *row = request;
    row->check.op = &row->op;
    row->check.disabled = npr_member(&node, "enabled").json && !row->enabled;
    *(npr_memcheck_result *)result = npr_run_memcheck(node.call, &row->check);
}

NPR_RECORD(tensor_size_request, npr_tensor) = {
    OP(tensor_size),
    FIELD(npr_tensor, dtype, string, "The type of the elements.", REQUIRED),
    FIELD(npr_tensor, shape, integer, "Elements along each axis; -1 where that is not known.", LIST, MINIMUM(-1)),
    {0}};

typedef struct {
    int64_t bytes, padded;
} size_row;

NPR_RECORD(tensor_size_result,
           size_row) = {FIELD(size_row, bytes, natural, "What the elements take, rounded up to a byte.", REQUIRED),
                        FIELD(size_row, padded, natural, "What is reserved for them.", REQUIRED, MINIMUM(1)),
                        {0}};

static void run_tensor_size(npr_node node, void *request, void *result) {
    const npr_tensor *tensor = request;
    int64_t bytes = npr_tensor_bytes(node.call, npr_find_dtype(node.call, tensor->dtype), tensor->shape, tensor->rank);
    *(size_row *)result = (size_row){.bytes = bytes, .padded = npr_padded_bytes(node.call, bytes)};
}

NPR_OPERATION(args);
NPR_OPERATION(memcheck);
NPR_OPERATION(tensor_size);
