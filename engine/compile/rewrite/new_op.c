/* One entry of a rewrite's `ops`, as an op that owns what it points to. */
#include "compile/rewrite/rewriting.h"

#include "core/text.h"

#include <string.h>

/* The fields of `new_ops` in schemas/settings.lua, and then the attributes. */
enum { LIKE, TYPE, DOMAIN, NAME, INPUTS, OUTPUTS, ATTRIBUTES };

static npr_indices copy_of(npr_call *call, npr_indices operands) {
    return (npr_indices){npr_copy(call, operands.items, operands.count * sizeof(size_t)), operands.count};
}

npr_indices npr_tensors_of(npr_call *call, const npr_list *operands) {
    size_t *tensors = NPR_NEW_RAW(call, size_t, operands->count);
    for (size_t i = 0; i < operands->count; i++)
        tensors[i] = npr_tensor_of_operand(operands->items[i].record);
    return (npr_indices){tensors, operands->count};
}

static npr_attribute attribute_of(npr_call *call, const char *name, npr_value value) {
    npr_attribute attribute = {.name = npr_copy_text(call, name)};
    if (value.type == NPR_VALUE_TEXT) {
        attribute.type = NPR_ATTRIBUTE_WORD;
        attribute.word = npr_copy_text(call, value.text);
    } else if (value.type == NPR_VALUE_REAL) {
        attribute.type = NPR_ATTRIBUTE_REAL;
        attribute.real = value.real;
    } else if (value.type != NPR_VALUE_LIST) {
        attribute.type = NPR_ATTRIBUTE_INTEGER;
        attribute.integer = value.integer;
    } else if (value.list->count > 0 && value.list->items[0].type == NPR_VALUE_REAL) {
        attribute.type = NPR_ATTRIBUTE_REALS;
        attribute.reals = npr_reals_of(call, value.list);
        attribute.real_count = value.list->count;
    } else {
        attribute.type = NPR_ATTRIBUTE_INTEGERS;
        attribute.integers = npr_integers_of(call, value.list);
        attribute.integer_count = value.list->count;
    }
    return attribute;
}

/* Each change is a name, and its value or nothing. */
static void change_attributes(npr_call *call, npr_op *op, const npr_list *changes) {
    if (changes->count == 0)
        return;
    npr_attribute *attributes = NPR_NEW_RAW(call, npr_attribute, op->attribute_count + changes->count);
    size_t count = 0;
    for (size_t i = 0; i < op->attribute_count; i++) {
        bool stays = true;
        for (size_t k = 0; k < changes->count; k++)
            stays &= strcmp(changes->items[k].list->items[0].text, op->attributes[i].name) != 0;
        if (stays)
            attributes[count++] = op->attributes[i];
    }
    for (size_t k = 0; k < changes->count; k++) {
        const npr_value *change = changes->items[k].list->items;
        if (change[1].type != NPR_VALUE_NOTHING)
            attributes[count++] = attribute_of(call, change[0].text, change[1]);
    }
    op->attributes = attributes;
    op->attribute_count = count;
}

/* What the graph demands of a kernel, such as its workspaces, says nothing about a kernel of another type. */
static npr_op with_type(npr_call *call, const npr_op *like, const char *type) {
    if (like->type && strcmp(like->type, type) == 0)
        return *like;
    return (npr_op){.name = like->name,
                    .type = npr_copy_text(call, type),
                    .domain = like->domain,
                    .inputs = like->inputs,
                    .attributes = like->attributes,
                    .attribute_count = like->attribute_count,
                    .origin = like->origin};
}

size_t npr_model_of(const npr_list *entry) {
    npr_value like = entry->items[LIKE];
    return like.type == NPR_VALUE_NOTHING ? NPR_ABSENT : ((const npr_op_subject *)npr_subject_of(like.record))->index;
}

npr_op npr_new_op(npr_call *call, const npr_dag *graph, const npr_list *entry, size_t root, bool is_alone) {
    const npr_value *fields = entry->items;
    const npr_op *like = npr_model_of(entry) == NPR_ABSENT ? &(npr_op){0} : &graph->ops[npr_model_of(entry)];
    npr_op op = fields[TYPE].type == NPR_VALUE_TEXT ? with_type(call, like, fields[TYPE].text) : *like;
    if (fields[DOMAIN].type == NPR_VALUE_TEXT)
        op.domain = fields[DOMAIN].text[0] ? npr_copy_text(call, fields[DOMAIN].text) : NULL;
    if (fields[NAME].type == NPR_VALUE_TEXT)
        op.name = npr_copy_text(call, fields[NAME].text);
    else if (!op.name)
        op.name = is_alone ? graph->ops[root].name : npr_format(call, "%.200s.%s", graph->ops[root].name, op.type);
    op.inputs =
        fields[INPUTS].type == NPR_VALUE_LIST ? npr_tensors_of(call, fields[INPUTS].list) : copy_of(call, op.inputs);
    op.outputs = fields[OUTPUTS].type == NPR_VALUE_LIST ? npr_tensors_of(call, fields[OUTPUTS].list)
                                                        : copy_of(call, graph->ops[root].outputs);
    change_attributes(call, &op, fields[ATTRIBUTES].list);
    /* These name operands by position. */
    if (op.inputs.count != like->inputs.count || op.outputs.count != like->outputs.count)
        op.may_overwrite_count = 0;
    if (op.outputs.count != like->outputs.count)
        op.atomic_outputs.count = 0;
    return op;
}
