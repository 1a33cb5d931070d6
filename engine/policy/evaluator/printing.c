/* Values as text: as C has them, for templates, and as JSON. */
#include "core/checked.h"
#include "core/real.h"
#include "policy/evaluator/evaluator.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LINE_WIDTH = 100, MAX_INDENT = 40, CONTINUATION_INDENT = 4 };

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

static void print_hex_digits(npr_call *call, npr_text *output, uint64_t bits, int64_t digits) {
    char text[16];
    for (int64_t i = digits; i-- > 0; bits >>= 4)
        text[i] = "0123456789abcdef"[bits & 15];
    npr_text_add(call, output, text, (size_t)digits);
}

static void print_element_bits(npr_call *call, npr_text *output, const npr_array *array, int64_t index) {
    if (array->dtype.bits > 64)
        npr_fail(call, NPR_BAD_RULES, "an element of %s is too wide to print; reinterpret it", array->dtype.name);
    npr_text_add(call, output, "0x", 2);
    print_hex_digits(call, output, npr_array_bits(array, index), (array->dtype.bits + 3) / 4);
}

static void print_element(npr_call *call, npr_text *output, const npr_array *array, int64_t index) {
    if (array->dtype.kind == NPR_ELEMENT_FLOAT) {
        print_real(call, output, npr_array_real(call, array, index));
        npr_text_add_string(call, output, array->dtype.bits < 64 ? "f" : "");
    } else if (array->dtype.kind == NPR_ELEMENT_UNSIGNED && array->dtype.bits == 64) {
        npr_text_add_unsigned(call, output, npr_array_bits(array, index));
        npr_text_add(call, output, "u", 1);
    } else {
        int64_t value = npr_array_integer(call, array, index);
        if (value == INT32_MIN || value == INT64_MIN) /* C has no negative literals, and the positive one is too wide */
            npr_text_format(call, output, "%" PRId64 " - 1", value + 1);
        else
            npr_text_add_integer(call, output, value);
    }
}

/* Weights are millions of bytes, so the text of each value is made once. */
typedef struct {
    char text[7];
    uint8_t size; /* 0 until it is first printed */
} byte_text;

typedef void element_printer(npr_call *call, npr_text *output, const npr_array *array, int64_t index);

/* Adds the element, then a comma and a space. */
static void print_item(npr_call *call, npr_text *output, const npr_array *array, int64_t index, element_printer *print,
                       byte_text texts[256]) {
    byte_text *known = array->dtype.bits == 8 ? &texts[((const uint8_t *)array->bytes.data)[index]] : NULL;
    if (known && known->size > 0 && output->capacity - output->count > sizeof *known) {
        memcpy(output->items + output->count, known, sizeof *known);
        output->count += known->size;
        return;
    }
    size_t start = output->count;
    print(call, output, array, index);
    npr_text_add(call, output, ", ", 2);
    if (known) {
        known->size = (uint8_t)(output->count - start);
        memcpy(known->text, output->items + start, known->size);
    }
}

/* Further lines start as the one in hand does, or further in if that has other text. */
void npr_print_array(npr_call *call, npr_text *output, const npr_array *array, bool in_hex) {
    size_t line = output->count;
    while (line > 0 && output->items[line - 1] != '\n' && output->count - line < LINE_WIDTH)
        line--;
    size_t indent = 0;
    while (line + indent < output->count && output->items[line + indent] == ' ' && indent < MAX_INDENT)
        indent++;
    indent += line + indent < output->count ? CONTINUATION_INDENT : 0;
    const char *line_break = npr_format(call, "\n%*s", (int)indent, "");

    int64_t widest = array->dtype.kind == NPR_ELEMENT_FLOAT ? 28 : 6 + array->dtype.bits / 3;
    npr_charge_bulk(call, npr_multiply(call, array->count, widest));
    byte_text texts[256] = {0};
    for (int64_t i = 0; i < array->count; i++) {
        if (i > 0 && output->count - line > LINE_WIDTH) {
            output->count -= strlen(" ");
            npr_text_add_string(call, output, line_break);
            line = output->count - indent;
        }
        print_item(call, output, array, i, in_hex ? print_element_bits : print_element, texts);
    }
    output->count -= array->count > 0 ? strlen(", ") : 0;
}

void npr_print(npr_call *call, npr_text *output, npr_value value, int64_t limit) {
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
    case NPR_VALUE_ARRAY:
        npr_print_array(call, output, value.array, false);
        break;
    case NPR_VALUE_LIST:
        npr_charge(call, value.list->count);
        for (size_t i = 0; i < value.list->count; i++) {
            npr_text_add_string(call, output, i > 0 ? ", " : "");
            npr_print(call, output, value.list->items[i], limit);
        }
        break;
    default:
        break;
    }
    npr_check_emitted(call, output->count);
}

/* ---- JSON ---- */

static void add_json(npr_call *call, npr_text *json, npr_value value);

static void add_json_items(npr_call *call, npr_text *json, const npr_list *list, bool is_object) {
    npr_text_add_string(call, json, is_object ? "{" : "[");
    for (size_t i = 0; i < list->count; i++) {
        if (i > 0)
            npr_text_add_string(call, json, is_object && i % 2 == 1 ? ": " : ", ");
        add_json(call, json, list->items[i]);
    }
    npr_text_add_string(call, json, is_object ? "}" : "]");
}

/* With the keys of a tensor in a graph. */
static void add_json_array(npr_call *call, npr_text *json, const npr_array *array) {
    npr_text_add_string(call, json, "{\"dtype\": ");
    npr_text_add_json(call, json, npr_key(array->dtype.name));
    npr_text_add_string(call, json, ", \"shape\": ");
    add_json(call, json, npr_integers_value(call, array->shape, array->rank));
    npr_text_add_string(call, json, ", \"data\": \"");
    for (size_t i = 0; i < array->bytes.size; i++)
        print_hex_digits(call, json, ((const uint8_t *)array->bytes.data)[i], 2);
    npr_text_add_string(call, json, "\"}");
}

static void add_json(npr_call *call, npr_text *json, npr_value value) {
    bool is_finite_real = value.type == NPR_VALUE_REAL && isfinite(value.real);
    if (value.type == NPR_VALUE_BOOLEAN || value.type == NPR_VALUE_INTEGER || is_finite_real)
        npr_print(call, json, value, 0);
    else if (value.type == NPR_VALUE_TEXT)
        npr_text_add_json(call, json, npr_key(value.text));
    else if (value.type == NPR_VALUE_SYMBOLIC)
        npr_text_add_json(call, json, npr_key(npr_size_text(call, npr_size_of(value))));
    else if (value.type == NPR_VALUE_LIST || value.type == NPR_VALUE_STRUCT)
        add_json_items(call, json, value.list, value.type == NPR_VALUE_STRUCT);
    else if (value.type == NPR_VALUE_ARRAY)
        add_json_array(call, json, value.array);
    else
        npr_text_add_string(call, json, "null");
    npr_check_emitted(call, json->count); /* lists can share their items, so a small value can have a vast text */
}

const char *npr_json_of(npr_call *call, npr_value value) {
    npr_text json = {0};
    add_json(call, &json, value);
    return npr_text_string(call, &json);
}
