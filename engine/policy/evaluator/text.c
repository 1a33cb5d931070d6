/* Templates. Their loops and conditions are the ordinary ones, around operations that emit and give nothing. */
#include "core/real.h"
#include "policy/evaluator/evaluator.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_EMITTED = 16 * 1024 * 1024, BYTES_PER_STEP = 64 };

/* A limit of 0 is none. */
static void print_size(npr_call *call, npr_text *output, npr_size size, int64_t limit) {
    if (limit > 0 && npr_size_largest_coefficient(size) > (uint64_t)limit)
        npr_fail(call, NPR_OVERFLOW, "cannot print %.200s: max_printed_constant is %" PRId64, npr_size_text(call, size),
                 limit);
    if (size.symbolic)
        npr_text_add_string(call, output, npr_size_text(call, size));
    else
        npr_text_add_integer(call, output, size.value);
}

static void print_real(npr_call *call, npr_text *output, double real) {
    if (!isfinite(real))
        npr_fail(call, NPR_BAD_INPUT, "cannot print a real that is not a finite number");
    npr_text_add_string(call, output, npr_real_text(real, (char[NPR_REAL_TEXT_SIZE]){0}));
}

static void print(npr_call *call, npr_text *output, npr_value value, int64_t limit) {
    switch (value.type) {
    case NPR_VALUE_TEXT:
        npr_text_add_string(call, output, value.text);
        break;
    case NPR_VALUE_BOOLEAN:
        npr_text_add_string(call, output, value.integer ? "true" : "false");
        break;
    case NPR_VALUE_INTEGER:
    case NPR_VALUE_SYMBOLIC:
        print_size(call, output, npr_size_of(value), limit);
        break;
    case NPR_VALUE_REAL:
        print_real(call, output, value.real);
        break;
    case NPR_VALUE_LIST:
        npr_charge(call, value.list->count);
        for (size_t i = 0; i < value.list->count; i++) {
            npr_text_add_string(call, output, i > 0 ? ", " : "");
            print(call, output, value.list->items[i], limit);
        }
        break;
    default:
        break;
    }
    npr_limit(call, output->count, MAX_EMITTED * (size_t)(1 + call->rule_scale), "bytes of emitted text");
}

/* emit[largest number](piece...): adds each to the template in hand. */
static npr_value emit(const npr_tree *node, const npr_frame *frame) {
    for (size_t i = 0; i < node->count; i++)
        print(frame->call, frame->output, npr_operand_of(node, i, frame), node->datum.integer);
    return (npr_value){0};
}

/* template[largest number](piece...): their text. */
static npr_value template(const npr_tree *node, const npr_frame *outer) {
    npr_text output = {0};
    npr_frame frame = *outer;
    frame.output = &output;
    emit(node, &frame);
    npr_charge(frame.call, output.count / BYTES_PER_STEP);
    return npr_text_value(npr_text_string(frame.call, &output));
}

static npr_value rewritten(const npr_tree *node, const npr_frame *frame,
                           void (*add)(npr_call *, npr_text *, const char *)) {
    npr_text text = {0};
    add(frame->call, &text, npr_operand_of(node, 0, frame).text);
    npr_charge(frame->call, 1 + text.count);
    return npr_text_value(npr_text_string(frame->call, &text));
}

/* Letters, digits and "_" stand for themselves, except for "Z", which starts any other byte in hexadecimal. The prefix
 * keeps the name apart from keywords and numbers. */
static void add_identifier(npr_call *call, npr_text *text, const char *string) {
    npr_text_add_string(call, text, "n_");
    for (; *string; string++) {
        if (*string != 'Z' && npr_identifier_length((char[]){'_', *string, '\0'}) == 2)
            npr_text_add(call, text, string, 1);
        else
            npr_text_format(call, text, "Z%02X", (unsigned char)*string);
    }
}

/* quoted(text) */
static npr_value quoted(const npr_tree *node, const npr_frame *frame) {
    return rewritten(node, frame, npr_text_add_quoted);
}

/* identifier(text) */
static npr_value identifier(const npr_tree *node, const npr_frame *frame) {
    return rewritten(node, frame, add_identifier);
}

/* indented(text) */
static npr_value indented(const npr_tree *node, const npr_frame *frame) {
    return rewritten(node, frame, npr_text_add_indented);
}

const npr_named_operation npr_text_operations[] = {{"emit", emit},         {"template", template},
                                                   {"quoted", quoted},     {"identifier", identifier},
                                                   {"indented", indented}, {NULL, NULL}};
