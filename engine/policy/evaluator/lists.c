/* Lists, and loops over them. A loop's first two children are its list and its filter. */
#include "core/checked.h"
#include "policy/evaluator/evaluator.h"

#include <string.h>

enum { LIST, FILTER, BODY, START };
enum { MAX_RANGE = 4 * 1024 * 1024 };

typedef struct {
    npr_frame frame; /* in which the filter and the body see the item */
    const npr_tree *node;
    const npr_list *list;
    size_t next;
} loop;

static inline void start(loop *l, const npr_tree *node, const npr_frame *outer) {
    *l = (loop){*outer, node, npr_operand_of(node, LIST, outer).list, 0};
    l->frame.outer = outer;
    npr_read_length(outer, l->list); /* for the trace */
}

/* Moves to the next item that passes the filter, if there is one. */
static inline bool advance(loop *l) {
    while (l->next < l->list->count) {
        npr_charge(l->frame.call, 1);
        l->frame.variable = npr_read_item(&l->frame, l->list, l->next++);
        if (npr_operand_of(l->node, FILTER, &l->frame).integer)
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

/* range(count): 0, 1 and so on. */
static npr_value range(const npr_tree *node, const npr_frame *frame) {
    size_t count = (size_t)npr_max(npr_constant_of(frame->call, npr_operand_of(node, 0, frame)), 0);
    npr_limit(frame->call, count, MAX_RANGE, "items in a range");
    npr_charge(frame->call, count);
    npr_list *made = npr_new_list(frame->call, count);
    for (size_t i = 0; i < count; i++)
        made->items[i] = npr_integer_value((int64_t)i);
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
    npr_limit(frame->call, count, MAX_RANGE, "items in joined lists");
    npr_list *made = npr_new_list(frame->call, count);
    for (size_t i = 0, at = 0; i < lists->count; at += lists->items[i++].list->count)
        memcpy(made->items + at, lists->items[i].list->items, lists->items[i].list->count * sizeof(npr_value));
    return npr_list_value(made);
}

/* item(list, index): a negative index counts from the end. */
static npr_value item(const npr_tree *node, const npr_frame *frame) {
    const npr_list *items = npr_operand_of(node, 0, frame).list;
    int64_t index = npr_integer_operand(node, 1, frame);
    int64_t count = (int64_t)items->count;
    if (index < -count || index >= count)
        npr_fail(frame->call, NPR_BAD_RULES, "index %" PRId64 " is outside a list of %zu; the first is 0", index,
                 items->count);
    return npr_read_item(frame, items, (size_t)(index < 0 ? index + count : index));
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

const npr_named_operation npr_list_operations[] = {{"until", until},     {"fold", fold},     {"running", running},
                                                   {"collect", collect}, {"starts", starts}, {"list", list},
                                                   {"item", item},       {"length", length}, {"range", range},
                                                   {"flatten", flatten}, {"slice", slice},   {NULL, NULL}};
