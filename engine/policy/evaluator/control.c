/* Logic, choice and order. A decision is made of these: it picks the first rule that holds, and runs its results. */
#include "policy/evaluator/evaluator.h"

/* literal[value]() */
npr_value npr_literal(const npr_tree *node, const npr_frame *frame) {
    (void)frame;
    return node->datum;
}

/* not(truth) */
static npr_value negate(const npr_tree *node, const npr_frame *frame) {
    return npr_boolean_value(!npr_operand_of(node, 0, frame).integer);
}

/* given(value): whether it is anything but nothing. */
static npr_value given(const npr_tree *node, const npr_frame *frame) {
    return npr_boolean_value(npr_operand_of(node, 0, frame).type != NPR_VALUE_NOTHING);
}

/* The index of the first child that is `wanted`, or the number of children. */
static size_t find(const npr_tree *node, const npr_frame *frame, bool wanted) {
    size_t index = 0;
    while (index < node->count && npr_operand_of(node, index, frame).integer != wanted)
        index++;
    return index;
}

/* and(truth...) */
static npr_value conjunction(const npr_tree *node, const npr_frame *frame) {
    return npr_boolean_value(find(node, frame, false) == node->count);
}

/* or(truth...) */
static npr_value disjunction(const npr_tree *node, const npr_frame *frame) {
    return npr_boolean_value(find(node, frame, true) < node->count);
}

/* first(truth...): the index of the first that holds, or their number. */
static npr_value first(const npr_tree *node, const npr_frame *frame) {
    return npr_integer_value((int64_t)find(node, frame, true));
}

/* pick(index, choice...): that choice alone. False counts as 0 and true as 1. */
static npr_value pick(const npr_tree *node, const npr_frame *frame) {
    return npr_operand_of(node, 1 + (size_t)npr_operand_of(node, 0, frame).integer, frame);
}

/* sequence(step..., value) */
static npr_value sequence(const npr_tree *node, const npr_frame *frame) {
    for (size_t i = 0; i + 1 < node->count; i++)
        npr_operand_of(node, i, frame);
    return npr_operand_of(node, node->count - 1, frame);
}

/* let(value, body): the body, with the value as the variable of a new frame. */
static npr_value let(const npr_tree *node, const npr_frame *outer) {
    npr_frame frame = *outer;
    frame.outer = outer;
    frame.variable = npr_operand_of(node, 0, outer);
    return npr_operand_of(node, 1, &frame);
}

/* at[place](value): the value, with any fault in it blamed on that file and line. */
static npr_value at(const npr_tree *node, const npr_frame *frame) {
    const char *outer = frame->call->place;
    frame->call->place = node->datum.text;
    npr_value value = npr_operand_of(node, 0, frame);
    frame->call->place = outer;
    return value;
}

/* fail[cause](): a fault of the rules. */
static npr_value fail(const npr_tree *node, const npr_frame *frame) {
    npr_fail(frame->call, NPR_BAD_RULES, "%s", node->datum.text);
}

/* refuse[which rule](reason, whether the request makes no sense at all): a fault of the request. */
static npr_value refuse(const npr_tree *node, const npr_frame *frame) {
    const char *reason = npr_operand_of(node, 0, frame).text;
    frame->call->place = NULL;
    npr_fail(frame->call, npr_operand_of(node, 1, frame).integer ? NPR_BAD_INPUT : NPR_REFUSED, "%s (%s)", reason,
             node->datum.text);
}

/* call[number](): what that Lua function gives. */
static npr_value call(const npr_tree *node, const npr_frame *frame) {
    return npr_call_back(frame, node->datum.integer);
}

/* trace[number](): the same, if someone listens. */
static npr_value trace(const npr_tree *node, const npr_frame *frame) {
    return frame->call->listener.trace ? call(node, frame) : (npr_value){0};
}

const npr_tree *npr_built_tree(const npr_tree *node, const npr_frame *frame) {
    if (node->datum.type == NPR_VALUE_INTEGER)
        ((npr_tree *)node)->datum = call(node, frame);
    return node->datum.handle;
}

/* later[number](): the value of the tree that this Lua function gives, which then takes the node's place. */
static npr_value later(const npr_tree *node, const npr_frame *frame) {
    const npr_tree *built = npr_built_tree(node, frame);
    if (node->holder)
        *node->holder = built;
    return npr_value_of(built, frame);
}

const npr_named_operation npr_control_operations[] = {
    {"later", later},   {"let", let},           {"given", given},    {"literal", npr_literal},
    {"not", negate},    {"and", conjunction},   {"or", disjunction}, {"first", first},
    {"pick", pick},     {"sequence", sequence}, {"at", at},          {"fail", fail},
    {"refuse", refuse}, {"call", call},         {"trace", trace},    {NULL, NULL}};
