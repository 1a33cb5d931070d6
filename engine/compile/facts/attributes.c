/* An op's attributes as the rules see them. A rule says by a sample which type it expects. */
#include "compile/facts/facts.h"

#include "graph/attributes.h"

#include <math.h>
#include <string.h>

static const npr_attribute *attribute_named(const npr_question *q) {
    const npr_op *op = ((const npr_op_subject *)q->subject)->op;
    npr_charge(q->call, op->attribute_count);
    for (size_t i = 0; i < op->attribute_count; i++)
        if (strcmp(op->attributes[i].name, q->arguments[0].text) == 0)
            return &op->attributes[i];
    return NULL;
}

static npr_attribute_type type_of(npr_value sample) {
    switch (sample.type) {
    case NPR_VALUE_TEXT:
        return NPR_ATTRIBUTE_WORD;
    case NPR_VALUE_REAL:
        return NPR_ATTRIBUTE_REAL;
    case NPR_VALUE_LIST:
        return sample.list->count > 0 && sample.list->items[0].type == NPR_VALUE_REAL ? NPR_ATTRIBUTE_REALS
                                                                                      : NPR_ATTRIBUTE_INTEGERS;
    default:
        return NPR_ATTRIBUTE_INTEGER;
    }
}

/* A whole number serves as a real too. Rules have only finite reals. */
static bool is_readable(const npr_attribute *attribute, npr_attribute_type wanted) {
    bool finite = attribute->type != NPR_ATTRIBUTE_REAL || isfinite(attribute->real);
    for (size_t i = 0; attribute->type == NPR_ATTRIBUTE_REALS && i < attribute->real_count; i++)
        finite &= isfinite(attribute->reals[i]) != 0;
    return finite &&
           (attribute->type == wanted || (attribute->type == NPR_ATTRIBUTE_INTEGER && wanted == NPR_ATTRIBUTE_REAL) ||
            (attribute->type == NPR_ATTRIBUTE_INTEGERS && wanted == NPR_ATTRIBUTE_REALS));
}

npr_value npr_has_attribute(const npr_question *q) {
    const npr_attribute *found = attribute_named(q);
    return npr_boolean_value(found && (q->argument_count == 1 || is_readable(found, type_of(q->arguments[1]))));
}

static npr_value reals_of(npr_call *call, const npr_attribute *attribute) {
    if (attribute->type == NPR_ATTRIBUTE_REALS)
        return npr_reals_value(call, attribute->reals, attribute->real_count);
    npr_list *list = npr_new_list(call, attribute->integer_count);
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = npr_real_value((double)attribute->integers[i]);
    return npr_list_value(list);
}

npr_value npr_attribute_value(const npr_question *q) {
    static const char *const types[] = {[NPR_ATTRIBUTE_OTHER] = "none of the types that rules read",
                                        [NPR_ATTRIBUTE_INTEGER] = "an integer",
                                        [NPR_ATTRIBUTE_WORD] = "a word",
                                        [NPR_ATTRIBUTE_INTEGERS] = "a list of integers",
                                        [NPR_ATTRIBUTE_REAL] = "a real",
                                        [NPR_ATTRIBUTE_REALS] = "a list of reals"};
    const npr_attribute *found = attribute_named(q);
    if (!found)
        return q->arguments[1];
    npr_attribute_type wanted = type_of(q->arguments[1]);
    if (!is_readable(found, wanted))
        npr_fail(q->call, NPR_REFUSED, "the attribute \"%.200s\" is read as %s, but is %s", found->name, types[wanted],
                 found->type == wanted ? "not finite" : types[found->type]);
    npr_charge(q->call, found->integer_count + found->real_count);
    switch (wanted) {
    case NPR_ATTRIBUTE_WORD:
        return npr_text_value(found->word);
    case NPR_ATTRIBUTE_INTEGERS:
        return npr_integers_value(q->call, found->integers, found->integer_count);
    case NPR_ATTRIBUTE_REAL:
        return npr_real_value(found->type == NPR_ATTRIBUTE_REAL ? found->real : (double)found->integer);
    case NPR_ATTRIBUTE_REALS:
        return reals_of(q->call, found);
    default:
        return npr_integer_value(found->integer);
    }
}

npr_value npr_attribute_text(const npr_question *q) {
    const npr_attribute *found = attribute_named(q);
    if (!found)
        return npr_text_value("");
    if (found->word) /* the word itself, or the value as it was written */
        return npr_text_value(found->word);
    npr_text text = {0};
    npr_charge(q->call, found->integer_count + found->real_count);
    npr_add_numbers_of(q->call, &text, found);
    return npr_text_value(npr_text_string(q->call, &text));
}

npr_value npr_attribute_names(const npr_question *q) {
    const npr_op *op = ((const npr_op_subject *)q->subject)->op;
    npr_list *names = npr_new_list(q->call, op->attribute_count);
    for (size_t i = 0; i < names->count; i++)
        names->items[i] = npr_text_value(op->attributes[i].name);
    return npr_list_value(names);
}
