/* The op concat. */
#include "codegen/concat.h"
#include "json/record.h"

static void read_extent(npr_node node, void *to) {
    if (npr_json_is(node.json, NPR_JSON_STRING))
        npr_read(node, &npr_string_json, &((npr_extent *)to)->formula);
    else
        ((npr_extent *)to)->value = npr_integer(node);
}

static bool write_extent(npr_writer writer, const void *from) {
    const npr_extent *extent = from;
    return extent->formula ? npr_write(writer, &npr_string_json, &extent->formula)
                           : npr_write(writer, &npr_integer_json, &extent->value);
}

static const npr_kind npr_extent_json = {
    .size = sizeof(npr_extent), .read = read_extent, .write = write_extent, .schema = "{'type':['integer','string']}"};

typedef struct {
    const char *name;
    npr_items shape, strides;
    bool padded;
} tensor_row;

static void read_tensor(npr_node node, void *to) {
    tensor_row row = {0};
    npr_read_fields(node, &row);
    if (row.strides.items && row.strides.count != row.shape.count)
        npr_refuse(npr_member(&node, "strides"), NPR_BAD_INPUT, "has %zu axes, but the shape has %zu",
                   row.strides.count, row.shape.count);
    *(npr_concat_tensor *)to = (npr_concat_tensor){.name = row.name,
                                                   .shape = row.shape.items,
                                                   .strides = row.strides.items,
                                                   .rank = row.shape.count,
                                                   .padded = row.padded};
}

static bool write_tensor(npr_writer writer, const void *from) {
    const npr_concat_tensor *t = from;
    npr_items strides = {t->strides, t->strides ? t->rank : 0};
    tensor_row row = {.name = t->name, .shape = {t->shape, t->rank}, .strides = strides, .padded = t->padded};
    return npr_write_fields(writer, &row);
}

NPR_RECORD(concat_tensor, npr_concat_tensor, .read = read_tensor, .write = write_tensor) = {
    FIELD(tensor_row, name, string, "Its name in the code.", .schema = "{'pattern':'^[A-Za-z_][A-Za-z0-9_]*$'}"),
    FIELD(tensor_row, shape, extent, "Elements along each axis: numbers, or formulas of symbols.", LIST, REQUIRED),
    FIELD(tensor_row, strides, extent, "Elements between neighbours along each axis; dense by default.", LIST),
    FIELD(tensor_row, padded, boolean, "Without strides: each row is padded to whole blocks."),
    {0}};

NPR_RECORD(concat_request, npr_concat_request) = {
    OP(concat),
    FIELD(npr_concat_request, dtype, string, "The type of the elements.", REQUIRED),
    FIELD(npr_concat_request, inputs, concat_tensor, "In order.", LIST, REQUIRED, .least_items = 2),
    FIELD(npr_concat_request, output, concat_tensor, "The inputs joined.", REQUIRED),
    FIELD(npr_concat_request, contiguous_inputs, boolean, "The inputs lie in order at one distance.", ALWAYS),
    FIELD(npr_concat_request, small_tail, boolean, "Asks for the routine for narrow rows.", ALWAYS),
    FIELD(npr_concat_request, tmp_buffer, natural, "The number in the name of the scratch buffer."),
    FIELD(npr_concat_request, tmp_buffer_size, optional, "The bytes of scratch that there are."),
    FIELD(npr_concat_request, trust_layout, boolean,
          "Gives the code even if the routine would misread the layout or pass a limit."),
    {0}};

NPR_RECORD(concat_result, npr_concat_result) = {
    FIELD(npr_concat_result, variant, string, "The routine that the rules chose.", REQUIRED),
    FIELD(npr_concat_result, code, string, "The source that calls it.", REQUIRED),
    FIELD(npr_concat_result, tmp_buffer_size, natural, "The bytes of scratch that it needs.", REQUIRED),
    FIELD(npr_concat_result, prefers_contiguous_inputs, optional_boolean, "The rules' advice on contiguous_inputs."),
    FIELD(npr_concat_result, prefers_small_tail, optional_boolean, "The rules' advice on small_tail."),
    FIELD(npr_concat_result, caution, string, "What the rules know to be doubtful about this call."),
    {0}};

static void run_concat(npr_node node, void *request, void *result) {
    *(npr_concat_result *)result = npr_run_concat(node.call, request);
}

NPR_OPERATION(concat);
