/* Templates. Their loops and conditions are the ordinary ones, around operations that emit and give nothing. */
#include "policy/evaluator/evaluator.h"

#include <inttypes.h>
#include <string.h>

enum { BYTES_PER_STEP = 64 };

static void emit_value(npr_call *call, npr_text *output, npr_value value, int64_t limit) {
    if (value.type == NPR_VALUE_TEXT)
        npr_text_add_string(call, output, value.text);
    else if (value.type == NPR_VALUE_INTEGER && value.integer >= 0 && (limit == 0 || value.integer <= limit))
        npr_text_add_unsigned(call, output, (uint64_t)value.integer);
    else if (value.type != NPR_VALUE_NOTHING)
        npr_print(call, output, value, limit);
}

/* emit[largest number](piece...): adds each to the template in hand. */
static npr_value emit(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    npr_text *output = frame->output;
    for (size_t i = 0; i < node->count; i++) {
        const npr_tree *piece = node->children[i];
        if (piece->operation == npr_literal && piece->text_size > 0) /* as most are */
            npr_text_add(call, output, piece->datum.text, piece->text_size);
        else
            emit_value(call, output, npr_value_of(piece, frame), node->datum.integer);
        npr_check_emitted(call, output->count);
    }
    return (npr_value){0};
}

/* emit_hex(array): adds the bits of its elements. */
static npr_value emit_hex(const npr_tree *node, const npr_frame *frame) {
    npr_print_array(frame->call, frame->output, npr_operand_of(node, 0, frame).array, true);
    return (npr_value){0};
}

/* emit_lines[indentation](text): adds each line, indented unless it is empty, and ended. */
static npr_value emit_lines(const npr_tree *node, const npr_frame *frame) {
    const char *lines = npr_operand_of(node, 0, frame).text;
    for (size_t length; *lines; lines += length + (lines[length] != '\0')) {
        length = strcspn(lines, "\n");
        npr_text_add_string(frame->call, frame->output, length > 0 ? node->datum.text : "");
        npr_text_add(frame->call, frame->output, lines, length);
        npr_text_add(frame->call, frame->output, "\n", 1);
        npr_check_emitted(frame->call, frame->output->count);
    }
    return (npr_value){0};
}

/* hex(integer, least number of digits) */
static npr_value hex(const npr_tree *node, const npr_frame *frame) {
    int64_t value = npr_integer_operand(node, 0, frame);
    int64_t digits = npr_integer_operand(node, 1, frame);
    if (digits < 1 || digits > 16)
        npr_fail(frame->call, NPR_BAD_RULES, "hex gives from 1 to 16 digits, not %" PRId64, digits);
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    return npr_text_value(npr_format(frame->call, "%s0x%0*" PRIx64, value < 0 ? "-" : "", (int)digits, magnitude));
}

/* join_text(list, separator) */
static npr_value join_text(const npr_tree *node, const npr_frame *frame) {
    const npr_list *items = npr_operand_of(node, 0, frame).list;
    const char *separator = npr_operand_of(node, 1, frame).text;
    npr_text text = {0};
    for (size_t i = 0; i < items->count; i++) {
        npr_text_add_string(frame->call, &text, i > 0 ? separator : "");
        npr_print(frame->call, &text, items->items[i], 0);
    }
    npr_charge(frame->call, items->count + text.count / BYTES_PER_STEP);
    return npr_text_value(npr_text_string(frame->call, &text));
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
 * keeps the name apart from numbers, keywords and the functions of the C library, none of which starts with a capital.
 */
static void add_identifier(npr_call *call, npr_text *text, const char *string) {
    npr_text_add_string(call, text, *string >= 'A' && *string <= 'Z' ? "" : "n_");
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

const npr_named_operation npr_text_operations[] = {
    {"emit", emit},     {"emit_hex", emit_hex},     {"emit_lines", emit_lines},
    {"hex", hex},       {"join_text", join_text},   {"template", template},
    {"quoted", quoted}, {"identifier", identifier}, {"indented", indented},
    {NULL, NULL}};
