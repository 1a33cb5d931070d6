/* An operator's table of options becomes attributes. */
#include "importers/tflite/reader.h"

#include <math.h>
#include <string.h>

enum { OPTIONS_TYPE = 3, OPTIONS };

void tfl_set_integer(npr_call *call, tfl_op *op, const char *name, int64_t value) {
    *NPR_PUSH(call, op->attributes) = (npr_attribute){.name = name, .type = NPR_ATTRIBUTE_INTEGER, .integer = value};
}

void tfl_set_integers(npr_call *call, tfl_op *op, const char *name, const int64_t *values, size_t count) {
    *NPR_PUSH(call, op->attributes) = (npr_attribute){.name = name,
                                                      .type = NPR_ATTRIBUTE_INTEGERS,
                                                      .integers = npr_copy(call, values, count * sizeof *values),
                                                      .integer_count = count};
}

void tfl_set_word(npr_call *call, tfl_op *op, const char *name, const char *word) {
    *NPR_PUSH(call, op->attributes) = (npr_attribute){.name = name, .type = NPR_ATTRIBUTE_WORD, .word = word};
}

static void read_word(tfl_operator *source, fb_table table, unsigned id, const char *name, const char *const *words,
                      size_t count) {
    uint64_t code = fb_unsigned(table, id, 1);
    if (code >= count)
        TFL_REFUSE(source, "its %s is number %" PRIu64 ", which is unknown", name, code);
    tfl_set_word(source->call, &source->op, name, words[code]);
}

static void read_option(tfl_operator *source, fb_table table, unsigned id, tfl_option option) {
    static const char *const activations[] = {"none", "relu", "relu_n1_to_1", "relu6", "tanh", "sign_bit"};
    static const char *const paddings[] = {"same", "valid"};
    switch (option.kind) {
    case TFL_INT:
        tfl_set_integer(source->call, &source->op, option.name,
                        fb_signed(table, id, sizeof(int32_t), option.otherwise));
        break;
    case TFL_BYTE:
        tfl_set_integer(source->call, &source->op, option.name, fb_signed(table, id, 1, option.otherwise));
        break;
    case TFL_BOOL:
        tfl_set_integer(source->call, &source->op, option.name, fb_signed(table, id, 1, option.otherwise) != 0);
        break;
    case TFL_FLOAT:
        if (!isfinite(fb_float(table, id)))
            TFL_REFUSE(source, "its %s is not a finite number", option.name);
        *NPR_PUSH(source->call, source->op.attributes) =
            (npr_attribute){.name = option.name, .type = NPR_ATTRIBUTE_REAL, .real = fb_float(table, id)};
        break;
    case TFL_ACTIVATION:
        read_word(source, table, id, option.name, activations, NPR_COUNT(activations));
        break;
    case TFL_PADDING:
        read_word(source, table, id, option.name, paddings, NPR_COUNT(paddings));
        break;
    case TFL_UNUSED:
        break;
    }
}

void tfl_read_options(tfl_operator *source, fb_table stored, const tfl_options *options) {
    uint64_t type = fb_unsigned(stored, OPTIONS_TYPE, 1);
    if (type != 0 && type != options->type)
        TFL_REFUSE(source, "its options are of type %" PRIu64 ", but this operator takes type %u", type, options->type);
    fb_table table = type ? fb_child(stored, OPTIONS, "its table of options") : (fb_table){.file = stored.file};
    for (unsigned id = 0; id < NPR_COUNT(options->fields) && options->fields[id].name; id++)
        read_option(source, table, id, options->fields[id]);
}

const npr_attribute *tfl_attribute(const tfl_op *op, const char *name) {
    for (size_t i = 0; i < op->attributes.count; i++)
        if (strcmp(op->attributes.items[i].name, name) == 0)
            return &op->attributes.items[i];
    return NULL;
}

int64_t tfl_option_value(const tfl_operator *source, const char *name) {
    return tfl_attribute(&source->op, name)->integer;
}

bool tfl_option_is(const tfl_op *op, const char *name, const char *word) {
    const npr_attribute *option = tfl_attribute(op, name);
    return option && strcmp(option->word, word) == 0;
}

void tfl_drop_option(tfl_operator *source, const char *name) {
    tfl_attributes *attributes = &source->op.attributes;
    size_t kept = 0;
    for (size_t i = 0; i < attributes->count; i++)
        if (strcmp(attributes->items[i].name, name) != 0)
            attributes->items[kept++] = attributes->items[i];
    attributes->count = kept;
}
