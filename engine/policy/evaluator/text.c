/* Templates. Their loops and conditions are the ordinary ones, around operations that emit and give nothing. */
#include "policy/evaluator/evaluator.h"

#include <inttypes.h>

enum { MAX_EMITTED = 16 * 1024 * 1024, BYTES_PER_STEP = 64 };

static void print_size(npr_call *call, npr_text *output, npr_size size) {
    int64_t limit = npr_settings_of(call)->max_printed_constant;
    if (npr_size_largest_coefficient(size) > (uint64_t)limit)
        npr_fail(call, NPR_OVERFLOW, "cannot print %.200s: max_printed_constant is %" PRId64, npr_size_text(call, size),
                 limit);
    if (size.symbolic)
        npr_text_add_string(call, output, npr_size_text(call, size));
    else
        npr_text_add_integer(call, output, size.value);
}

static void print(npr_call *call, npr_text *output, npr_value value) {
    switch (value.type) {
    case NPR_VALUE_TEXT:
        npr_text_add_string(call, output, value.text);
        break;
    case NPR_VALUE_BOOLEAN:
        npr_text_add_string(call, output, value.integer ? "true" : "false");
        break;
    case NPR_VALUE_INTEGER:
    case NPR_VALUE_SYMBOLIC:
        print_size(call, output, npr_size_of(value));
        break;
    case NPR_VALUE_LIST:
        npr_charge(call, value.list->count);
        for (size_t i = 0; i < value.list->count; i++) {
            npr_text_add_string(call, output, i > 0 ? ", " : "");
            print(call, output, value.list->items[i]);
        }
        break;
    default:
        break;
    }
    npr_limit(call, output->count, MAX_EMITTED, "bytes of emitted text");
}

/* emit(piece...): adds each to the template in hand. */
static npr_value emit(const npr_tree *node, const npr_frame *frame) {
    for (size_t i = 0; i < node->count; i++)
        print(frame->call, frame->output, npr_operand_of(node, i, frame));
    return (npr_value){0};
}

/* template(piece...): their text. */
static npr_value template(const npr_tree *node, const npr_frame *outer) {
    npr_text output = {0};
    npr_frame frame = *outer;
    frame.output = &output;
    emit(node, &frame);
    npr_charge(frame.call, output.count / BYTES_PER_STEP);
    return npr_text_value(npr_text_string(frame.call, &output));
}

const npr_named_operation npr_text_operations[] = {{"emit", emit}, {"template", template}, {NULL, NULL}};
