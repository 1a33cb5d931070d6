/* Exports from Keras compute shapes at run time. Every shape is known here, so those ops become constants. */
#include "importers/tflite/reader.h"

#include <string.h>

enum { MAX_VALUES = 2 * TFL_MAX_RANK };

static bool is_short_list(const tfl_tensor *tensor) {
    return tensor && (tfl_is(tensor, "int32") || tfl_is(tensor, "int64")) && tensor->described.scale_count == 0 &&
           tensor->described.rank <= 1 && tensor->elements <= MAX_VALUES;
}

bool tfl_fold_shape(tfl_operator *source) {
    tfl_require_operands(source, 1, 1, 1);
    const npr_tensor *input = &tfl_input(source, 0)->described;
    tfl_require_result(source, tfl_output(source), (tfl_shape){.rank = 1, .dims = {(int64_t)input->rank}});
    if (!is_short_list(tfl_output(source)))
        TFL_REFUSE(source, "its output must be a plain list of int32 or int64");
    tfl_set_values(source->reader, tfl_output(source), input->shape);
    return true;
}

static bool is(const tfl_op *op, const char *domain, const char *type) {
    return strcmp(op->domain ? op->domain : "", domain) == 0 && strcmp(op->type, type) == 0;
}

/* Element `i` of the output. The op's shapes have been checked, and `values` has those of its inputs end to end. */
static npr_optional element(npr_call *call, const tfl_op *op, const int64_t *values, int64_t i) {
    if (is(op, "", "Reshape") || is(op, "", "Concat"))
        return npr_given(values[i]);
    if (is(op, "", "Gather"))
        return npr_given(values[tfl_attribute(op, "indices")->integers[i]]);
    if (is(op, "", "Slice") && op->inputs.items[0]->described.rank == 1)
        return npr_given(values[*tfl_attribute(op, "starts")->integers + i * *tfl_attribute(op, "steps")->integers]);
    bool adds = is(op, "tflite", "ADD"), subtracts = is(op, "tflite", "SUB"), multiplies = is(op, "tflite", "MUL");
    if (!(adds || subtracts || multiplies) || !tfl_option_is(op, "activation", "none"))
        return (npr_optional){0};
    int64_t first_count = op->inputs.items[0]->elements;
    int64_t a = values[i % first_count];
    int64_t b = values[first_count + i % op->inputs.items[1]->elements];
    if (multiplies)
        return npr_given(npr_multiply(call, a, b));
    return npr_given(adds ? npr_add(call, a, b) : npr_subtract(call, a, b));
}

bool tfl_fold(tfl_reader *reader, const tfl_op *op) {
    if (op->outputs.count != 1 || !is_short_list(op->outputs.items[0]) || op->outputs.items[0]->elements == 0)
        return false;
    NPR_LIST(int64_t) values = {0};
    for (size_t k = 0; k < op->inputs.count; k++) {
        if (!is_short_list(op->inputs.items[k]) || !tfl_is_known(op->inputs.items[k]))
            return false;
        tfl_numbers own = tfl_values(reader, op->inputs.items[k]);
        for (size_t i = 0; i < own.count; i++)
            *NPR_PUSH(reader->call, values) = own.items[i];
    }
    if (values.count == 0)
        return false;
    int64_t results[MAX_VALUES];
    for (int64_t i = 0; i < op->outputs.items[0]->elements; i++) {
        npr_optional result = element(reader->call, op, values.items, i);
        if (!result.given)
            return false;
        results[i] = result.value;
    }
    tfl_set_values(reader, op->outputs.items[0], results);
    return true;
}
