/* Lists, and loops over them. A loop's first two children are its list and its filter. */
#include "core/checked.h"
#include "policy/evaluator/evaluator.h"

#include <string.h>

enum { LIST, FILTER, BODY, START };

typedef struct {
    npr_frame frame; /* in which the filter and the body see the item */
    const npr_tree *node;
    const npr_list *list;
    size_t next;
} loop;

static inline void start(loop *l, const npr_tree *node, const npr_frame *outer) {
    l->node = node; /* one by one, or else the frame would be copied twice */
    l->list = npr_operand_of(node, LIST, outer).list;
    l->next = 0;
    l->frame = *outer;
    l->frame.outer = outer;
    npr_read_length(outer, l->list); /* for the trace */
}

/* Moves to the next item that passes the filter, if there is one. */
static inline bool advance(loop *l) {
    while (l->next < l->list->count) {
        npr_charge(l->frame.call, 1);
        l->frame.variable = npr_read_item(&l->frame, l->list, l->next++);
        const npr_tree *filter = l->node->children[FILTER];
        if ((filter->operation == npr_literal ? filter->datum : npr_value_of(filter, &l->frame)).integer)
            return true;
    }
    return false;
}

/* until[truth](list, filter, condition): that truth, if the condition ever has it; else the other. */
static npr_value until(const npr_tree *node, const npr_frame *frame) {
    loop l;
    for (start(&l, node, frame); advance(&l);)
        if (npr_operand_of(node, BODY, &l.frame).integer == node->datum.integer)
            return node->datum;
    return npr_boolean_value(!node->datum.integer);
}

/* fold[the fault if no item passes, or nothing](list, filter, step, start): each step gives the next running(). */
static npr_value fold(const npr_tree *node, const npr_frame *frame) {
    loop l;
    start(&l, node, frame);
    l.frame.running = npr_operand_of(node, START, frame);
    bool empty = true;
    for (; advance(&l); empty = false)
        l.frame.running = npr_operand_of(node, BODY, &l.frame);
    if (empty && node->datum.type == NPR_VALUE_TEXT)
        npr_fail(frame->call, NPR_BAD_RULES, "%s", node->datum.text);
    return l.frame.running;
}

/* running() */
static npr_value running(const npr_tree *node, const npr_frame *frame) {
    (void)node;
    return frame->running;
}

/* collect(list, filter, item) */
static npr_value collect(const npr_tree *node, const npr_frame *frame) {
    loop l;
    start(&l, node, frame);
    size_t room = 0; /* it grows, since the filter may pass few of very many */
    npr_list *list = npr_new_list(frame->call, room);
    for (; advance(&l); list->count++) {
        if (list->count == room) {
            room = (size_t)npr_min((int64_t)l.list->count, 4 * (int64_t)room + 8);
            list = memcpy(npr_new_list(frame->call, room), list, sizeof *list + list->count * sizeof(npr_value));
        }
        list->items[list->count] = npr_operand_of(node, BODY, &l.frame);
    }
    return npr_list_value(list);
}

/* starts(list of sizes): for each, the sum of those before it. */
static npr_value starts(const npr_tree *node, const npr_frame *frame) {
    const npr_list *sizes = npr_operand_of(node, 0, frame).list;
    npr_list *sums = npr_new_list(frame->call, sizes->count);
    npr_size sum = npr_constant(0);
    for (size_t i = 0; i < sizes->count; i++) {
        sums->items[i] = npr_size_value(sum);
        sum = npr_size_add(frame->call, sum, npr_size_of(sizes->items[i]));
    }
    return npr_list_value(sums);
}

/* list(item...) */
static npr_value list(const npr_tree *node, const npr_frame *frame) {
    npr_charge(frame->call, node->count);
    npr_list *made = npr_new_list(frame->call, node->count);
    for (size_t i = 0; i < node->count; i++)
        made->items[i] = npr_operand_of(node, i, frame);
    return npr_list_value(made);
}

/* range(start, stop, step) */
static npr_value range(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    int64_t first = npr_integer_operand(node, 0, frame);
    int64_t span = npr_subtract(call, npr_integer_operand(node, 1, frame), first);
    int64_t step = npr_integer_operand(node, 2, frame);
    if (step == 0)
        npr_fail(call, NPR_BAD_RULES, "the step of a range cannot be 0");
    bool is_empty = step > 0 ? span <= 0 : span >= 0;
    size_t count = is_empty ? 0 : (size_t)((span - (step > 0 ? 1 : -1)) / step) + 1;
    npr_limit(call, count, NPR_MAX_LIST, "items in a range");
    npr_charge(call, count);
    npr_list *made = npr_new_list(call, count);
    for (size_t i = 0; i < count; i++)
        made->items[i] = npr_integer_value(first + (int64_t)i * step);
    return npr_list_value(made);
}

/* flatten(list of lists): their items. */
static npr_value flatten(const npr_tree *node, const npr_frame *frame) {
    const npr_list *lists = npr_operand_of(node, 0, frame).list;
    size_t count = 0;
    for (size_t i = 0; i < lists->count; i++) {
        npr_charge(frame->call, 1 + lists->items[i].list->count);
        count += lists->items[i].list->count;
    }
    npr_limit(frame->call, count, NPR_MAX_LIST, "items in joined lists");
    npr_list *made = npr_new_list(frame->call, count);
    for (size_t i = 0, at = 0; i < lists->count; at += lists->items[i++].list->count)
        memcpy(made->items + at, lists->items[i].list->items, lists->items[i].list->count * sizeof(npr_value));
    return npr_list_value(made);
}

int64_t npr_index_within(npr_call *call, int64_t index, int64_t count, const char *what) {
    if (index < -count || index >= count)
        npr_fail(call, NPR_BAD_RULES, "index %" PRId64 " is outside %s of %" PRId64 "; the first is 0", index, what,
                 count);
    return index < 0 ? index + count : index;
}

/* item(list, index) */
static npr_value item(const npr_tree *node, const npr_frame *frame) {
    const npr_list *items = npr_operand_of(node, 0, frame).list;
    int64_t index = npr_index_within(frame->call, npr_integer_operand(node, 1, frame), (int64_t)items->count, "a list");
    return npr_read_item(frame, items, (size_t)index);
}

/* struct(name, value, name, value...) */
static npr_value structure(const npr_tree *node, const npr_frame *frame) {
    return (npr_value){NPR_VALUE_STRUCT, .list = list(node, frame).list};
}

/* member[position](struct, or the list that holds several variables) */
static npr_value member(const npr_tree *node, const npr_frame *frame) {
    npr_value whole = npr_operand_of(node, 0, frame);
    const npr_value *value = &whole.list->items[node->datum.integer];
    return whole.type == NPR_VALUE_STRUCT ? npr_note_reading(frame, whole, value[-1], *value) : *value;
}

/* zip[whether positions come first](list of lists): for each position, a list of their items there. */
static npr_value zip(const npr_tree *node, const npr_frame *frame) {
    const npr_list *lists = npr_operand_of(node, 0, frame).list;
    size_t first = (size_t)node->datum.integer;
    size_t count = lists->items[0].list->count;
    for (size_t k = 1; k < lists->count; k++)
        if (lists->items[k].list->count != count)
            npr_fail(frame->call, NPR_BAD_RULES, "cannot zip a list of %zu with one of %zu", count,
                     lists->items[k].list->count);
    npr_list *rows = npr_new_list(frame->call, count);
    for (size_t i = 0; i < count; i++) {
        npr_charge(frame->call, lists->count);
        npr_list *row = npr_new_list(frame->call, first + lists->count);
        row->items[0] = npr_integer_value((int64_t)i);
        for (size_t k = 0; k < lists->count; k++)
            row->items[first + k] = npr_read_item(frame, lists->items[k].list, i);
        rows->items[i] = npr_list_value(row);
    }
    return npr_list_value(rows);
}

npr_slice npr_slice_of(const npr_tree *node, size_t first, const npr_frame *frame, int64_t length) {
    npr_value given[] = {npr_operand_of(node, first, frame), npr_operand_of(node, first + 1, frame)};
    int64_t step = npr_integer_operand(node, first + 2, frame);
    if (step == 0)
        npr_fail(frame->call, NPR_BAD_RULES, "the step of a slice cannot be 0");
    step = npr_max(-length - 1, npr_min(step, length + 1));
    int64_t low = step > 0 ? 0 : -1;
    int64_t high = low + length;
    int64_t bounds[] = {step > 0 ? low : high, step > 0 ? high : low};
    for (size_t i = 0; i < NPR_COUNT(bounds); i++) {
        if (given[i].type == NPR_VALUE_NOTHING)
            continue;
        int64_t bound = npr_constant_of(frame->call, given[i]);
        bounds[i] = npr_max(low, npr_min(bound < 0 ? bound + length : bound, high));
    }
    int64_t count = (bounds[1] - bounds[0] + step - (step > 0 ? 1 : -1)) / step;
    return (npr_slice){.start = bounds[0], .count = npr_max(count, 0), .step = step};
}

/* slice(list, start or nothing, stop or nothing, step) */
static npr_value slice(const npr_tree *node, const npr_frame *frame) {
    const npr_list *items = npr_operand_of(node, 0, frame).list;
    npr_slice taken = npr_slice_of(node, 1, frame, npr_read_length(frame, items).integer);
    npr_charge(frame->call, (size_t)taken.count);
    npr_list *made = npr_new_list(frame->call, (size_t)taken.count);
    for (int64_t i = 0; i < taken.count; i++)
        made->items[i] = npr_read_item(frame, items, (size_t)(taken.start + i * taken.step));
    return npr_list_value(made);
}

/* length(list) */
static npr_value length(const npr_tree *node, const npr_frame *frame) {
    return npr_read_length(frame, npr_operand_of(node, 0, frame).list);
}

const npr_named_operation npr_list_operations[] = {
    {"until", until}, {"fold", fold},        {"running", running}, {"collect", collect}, {"starts", starts},
    {"list", list},   {"item", item},        {"length", length},   {"range", range},     {"flatten", flatten},
    {"slice", slice}, {"struct", structure}, {"member", member},   {"zip", zip},         {NULL, NULL}};
