/* Reading facts. A derived one is worked out when it is first read, and kept in its record. */
#include "policy/evaluator/evaluator.h"

#include <string.h>

/* A getter may ask the rules in turn, so it counts for a tree too. */
enum { GETTER_DEPTH = 20 };
enum { MAX_ARGUMENTS = 16 }; /* as in compiler/calls.lua */

/* The entry that holds the fact, or the free one where it belongs. */
static inline npr_known_fact *entry_for(const npr_record *record, size_t slot) {
    size_t at = slot & record->mask;
    while (record->known[at].slot_plus_one != slot + 1 && record->known[at].slot_plus_one != 0)
        at = (at + 1) & record->mask;
    return &record->known[at];
}

static inline npr_value value_of(const npr_known_fact *entry) {
    return (npr_value){entry->type, .integer = entry->bits};
}

__attribute__((noinline)) void npr_resize_record(npr_call *call, npr_record *record, size_t entries) {
    const npr_known_fact *old = record->known;
    uint32_t left = record->count;
    record->known = NPR_NEW(call, npr_known_fact, entries);
    record->mask = (uint32_t)(entries - 1);
    for (; left > 0; old++) {
        if (old->slot_plus_one) {
            *entry_for(record, old->slot_plus_one - 1) = *old;
            left--;
        }
    }
}

static inline npr_value settle(npr_call *call, npr_record *record, size_t slot, npr_value value) {
    enum { GROWTH = 4 };
    if (value.type == NPR_VALUE_NOTHING)
        return value;
    npr_known_fact *entry = entry_for(record, slot);
    record->count += entry->slot_plus_one == 0;
    *entry = (npr_known_fact){(npr_value_type)value.type, (uint32_t)slot + 1, value.integer};
    if (4 * record->count > 3 * (record->mask + 1))
        npr_resize_record(call, record, GROWTH * ((size_t)record->mask + 1));
    return value;
}

npr_value npr_settle(npr_call *call, npr_record *record, size_t slot, npr_value value) {
    return settle(call, record, slot, value);
}

static bool is_plain(npr_value value) {
    return value.type == NPR_VALUE_NOTHING || value.type == NPR_VALUE_BOOLEAN || value.type == NPR_VALUE_INTEGER ||
           value.type == NPR_VALUE_REAL || value.type == NPR_VALUE_TEXT;
}

/* The record itself; or for a stand-in a new one, which knows nothing that leads to a lasting record. */
static npr_record *real_record(npr_call *call, npr_record *record) {
    if (!record->maker)
        return record;
    npr_record *real = record->maker->make(record->maker->data, *(const size_t *)record->subject);
    for (const npr_known_fact *entry = record->known; entry <= record->known + record->mask; entry++)
        if (entry->slot_plus_one && is_plain(value_of(entry)))
            npr_settle(call, real, entry->slot_plus_one - 1, value_of(entry));
    return real;
}

static void descend(npr_call *call, size_t height) {
    call->rule_depth += height;
    if (call->rule_depth > NPR_MAX_NESTING)
        npr_fail(call, NPR_BAD_RULES, "more than %d operations are nested in facts that read each other",
                 NPR_MAX_NESTING);
}

static inline npr_value run_nested(const npr_frame *frame, const npr_tree *tree) {
    npr_call *call = frame->call;
    descend(call, tree->height);
    npr_value value = npr_value_of(tree, frame);
    call->rule_depth -= tree->height;
    return value;
}

/* Runs a tree in a new frame. Meanwhile the call takes the labels of that frame's record. */
static inline npr_value run_in(const npr_frame *frame, const npr_tree *tree) {
    npr_call *call = frame->call;
    const npr_record *record = frame->self;
    const char *op = call->op;
    const char *about = call->subject;
    call->op = record->op ? record->op : op;
    call->subject = record->op || record->about ? record->about : about;
    npr_value value = run_nested(frame, tree);
    call->op = op;
    call->subject = about;
    return value;
}

static inline npr_value run(npr_call *call, npr_record *record, const npr_tree *tree, npr_text *output) {
    npr_frame frame = npr_frame_of(call, record);
    frame.output = output;
    return run_in(&frame, tree);
}

static inline npr_value member_of(const npr_origin *origin, const char *subject) {
    const void *member = subject + origin->offset;
    switch (origin->member) {
    case NPR_MEMBER_BOOLEAN:
        return npr_boolean_value(*(const bool *)member);
    case NPR_MEMBER_INTEGER:
        return npr_integer_value(*(const int64_t *)member);
    case NPR_MEMBER_TEXT:
        return npr_text_value(*(const char *const *)member);
    case NPR_MEMBER_SIZE:
        return npr_size_value(*(const npr_size *)member);
    default:
        return *(const npr_value *)member;
    }
}

/* The definition of a raw fact, which is its datum. */
static npr_value raw(const npr_tree *node, const npr_frame *frame) {
    const npr_raw_fact *fact = node->datum.handle;
    return fact->get(&(npr_question){.call = frame->call, .record = frame->self, .subject = frame->self->subject});
}

npr_origin npr_raw_origin(npr_call *call, const npr_raw_fact *fact) {
    npr_tree tree = {raw, {.handle = fact}, .height = GETTER_DEPTH};
    return (npr_origin){fact->member, fact->offset, fact->get ? npr_copy(call, &tree, sizeof tree) : NULL};
}

npr_value npr_invoke(npr_call *call, npr_record *record, size_t slot, const npr_list *arguments) {
    record = real_record(call, record);
    const npr_raw_fact *function = record->scope->origins[slot].tree->datum.handle;
    const char *op = call->op;
    call->op = record->op;
    descend(call, GETTER_DEPTH);
    npr_value value = function->get(&(npr_question){call, record, record->subject, arguments->items, arguments->count});
    call->rule_depth -= GETTER_DEPTH;
    call->op = op;
    return value;
}

static inline npr_value stored_in(const npr_record *record, size_t slot) {
    const npr_known_fact *entry = entry_for(record, slot);
    return entry->slot_plus_one ? value_of(entry) : (npr_value){0};
}

static npr_value result_in(npr_call *call, npr_record *record, const npr_tree *node) {
    enum { DECISION, RESULT };
    const npr_value *slots = node->datum.list->items;
    npr_fact_of(call, record, (size_t)slots[DECISION].integer);
    return stored_in(record, (size_t)slots[RESULT].integer);
}

/* result[slot of a decision, slot of its result](): takes the decision, and gives what that has stored. */
static npr_value result(const npr_tree *node, const npr_frame *frame) {
    return result_in(frame->call, frame->self, node);
}

/* Most of what C asks for is a result, which needs no frame of its own. */
static __attribute__((noinline)) npr_value derive(npr_call *call, npr_record *record, size_t slot) {
    const npr_tree *tree = npr_tree_of(call, record->scope, slot);
    if (tree->operation == result)
        return result_in(call, record, tree);
    return settle(call, record, slot, run(call, record, tree, NULL));
}

/* Outside all loops, a fact that reads another of its own record has just the frame which that one needs. */
static __attribute__((noinline)) npr_value derive_in(const npr_frame *frame, size_t slot) {
    npr_record *record = frame->self;
    return settle(frame->call, record, slot, run_nested(frame, npr_tree_of(frame->call, record->scope, slot)));
}

static npr_value value_for_stand_in(npr_call *call, npr_record *stand_in, size_t slot);

/* `reader` may be NULL. */
static inline npr_value value_for(npr_call *call, const npr_frame *reader, npr_record *record, size_t slot) {
    const npr_known_fact *entry = entry_for(record, slot);
    if (entry->slot_plus_one)
        return value_of(entry);
    if (record->maker)
        return value_for_stand_in(call, record, slot);
    const npr_origin *origin = &record->scope->origins[slot];
    if (origin->member)
        return member_of(origin, record->subject);
    return reader && reader->self == record && !reader->outer ? derive_in(reader, slot) : derive(call, record, slot);
}

npr_value npr_fact_of(npr_call *call, npr_record *record, size_t slot) {
    return value_for(call, NULL, record, slot);
}

/* Work in a stand-in's scratch. It must reach no lasting record, which would remember what is gone afterwards. */
typedef struct {
    npr_arena *own, *outer, *scratch;
    npr_arena empty;
    npr_text text;
} detour;

static detour begin_detour(npr_call *call, const npr_record *stand_in) {
    npr_arena *scratch = stand_in->maker->scratch;
    detour d = {.own = call->arena, .outer = call->outer_arena, .scratch = scratch, .empty = *scratch};
    call->outer_arena = d.outer ? d.outer : d.own; /* for what a getter keeps */
    call->arena = d.scratch;
    return d;
}

/* Keeps the text that was emitted, and the value if it is plain. */
static npr_value end_detour(npr_call *call, const detour *d, npr_text *output, npr_value value) {
    call->arena = d->own;
    call->outer_arena = d->outer;
    if (d->text.count > 0)
        npr_text_add(call, output, d->text.items, d->text.count);
    if (value.type == NPR_VALUE_TEXT)
        value.text = npr_copy_string(call, value.text, strlen(value.text));
    npr_arena_rewind(d->scratch, d->empty);
    return value;
}

/* What is not plain may lead to all that was derived on the way, so it is derived again where that can stay. */
static __attribute__((noinline)) npr_value value_for_stand_in(npr_call *call, npr_record *stand_in, size_t slot) {
    detour d = begin_detour(call, stand_in);
    npr_value value = end_detour(call, &d, NULL, npr_fact_of(call, real_record(call, stand_in), slot));
    if (!is_plain(value))
        value = npr_fact_of(call, real_record(call, stand_in), slot);
    return npr_settle(call, stand_in, slot, value);
}

void npr_keep_reading(const npr_frame *frame, npr_reading reading) {
    npr_charge(frame->call, 1);
    *NPR_PUSH(frame->call, *frame->readings) = reading;
}

__attribute__((noinline)) npr_value npr_read_fact(const npr_frame *frame, npr_record *record, size_t slot) {
    npr_value value = npr_fact_of(frame->call, record, slot);
    if (!frame->readings)
        return value;
    npr_value name = npr_text_value(npr_name_at(&record->scope->slots, slot));
    return npr_note_reading(frame, npr_record_value(record), name, value);
}

/* Nearly every read has no one watching, and then needs no stack frame. */
static inline npr_value read_slot(const npr_tree *node, const npr_frame *frame, npr_record *record) {
    size_t slot = (size_t)node->datum.integer;
    return frame->readings ? npr_read_fact(frame, record, slot) : value_for(frame->call, frame, record, slot);
}

/* fact[slot](): a fact of the whole. */
static npr_value fact(const npr_tree *node, const npr_frame *frame) {
    return read_slot(node, frame, frame->whole);
}

/* field[slot](part) */
static npr_value field(const npr_tree *node, const npr_frame *frame) {
    return read_slot(node, frame, npr_operand_of(node, 0, frame).record);
}

/* own[slot](): the same for the frame's own variable, as most fields are. */
static npr_value own(const npr_tree *node, const npr_frame *frame) {
    return read_slot(node, frame, frame->variable.record);
}

/* store[slot](value): sets a result of a decision. */
static npr_value store(const npr_tree *node, const npr_frame *frame) {
    return settle(frame->call, frame->self, (size_t)node->datum.integer, npr_operand_of(node, 0, frame));
}

/* stored[slot](): that result, or nothing. */
static npr_value stored(const npr_tree *node, const npr_frame *frame) {
    return stored_in(frame->self, (size_t)node->datum.integer);
}

/* variable[frames outward]() */
static npr_value variable(const npr_tree *node, const npr_frame *frame) {
    for (int64_t outward = node->datum.integer; outward > 0; outward--)
        frame = frame->outer;
    return frame->variable;
}

/* self() */
static npr_value self(const npr_tree *node, const npr_frame *frame) {
    (void)node;
    return npr_record_value(frame->self);
}

/* whole() */
static npr_value whole(const npr_tree *node, const npr_frame *frame) {
    (void)node;
    return npr_record_value(frame->whole);
}

/* To the trace, a name that starts with "~" adds nothing to a path. */
npr_value npr_read_outer(const npr_frame *frame, npr_record *record) {
    return npr_note_reading(frame, npr_record_value(record), npr_text_value("~"), npr_record_value(record->outer));
}

/* outer(record) */
static npr_value outer(const npr_tree *node, const npr_frame *frame) {
    return npr_read_outer(frame, npr_operand_of(node, 0, frame).record);
}

/* part[scope](): a new part of the whole, with no raw facts. */
static npr_value part(const npr_tree *node, const npr_frame *frame) {
    return npr_record_value(npr_empty_record(frame->call, node->datum.handle, frame->whole));
}

/* about[template](record): adds that template's text for the record to the one in hand. */
static npr_value about(const npr_tree *node, const npr_frame *frame) {
    npr_call *call = frame->call;
    npr_record *record = npr_operand_of(node, 0, frame).record;
    npr_charge(call, 1);
    if (!record->maker)
        return run(call, record, node->datum.handle, frame->output);
    detour d = begin_detour(call, record);
    run(call, real_record(call, record), node->datum.handle, &d.text);
    return end_detour(call, &d, frame->output, (npr_value){0});
}

static npr_value run_with(const npr_tree *node, const npr_frame *frame, npr_record *record, const npr_list *arguments,
                          npr_text *output) {
    npr_frame outer = npr_frame_of(frame->call, real_record(frame->call, record));
    outer.readings = frame->readings;
    outer.output = output;
    npr_frame inner = outer;
    inner.outer = &outer;
    inner.variable = npr_list_value(arguments);
    npr_charge(frame->call, node->count);
    descend(frame->call, GETTER_DEPTH);
    npr_value value = run_in(&inner, node->datum.handle);
    frame->call->rule_depth -= GETTER_DEPTH;
    return value;
}

/* As with a stand-in's facts. Only a formula has a value that may not be plain, and it has emitted nothing. */
static __attribute__((noinline)) npr_value run_for_stand_in(const npr_tree *node, const npr_frame *frame,
                                                            npr_record *stand_in, const npr_list *arguments) {
    for (size_t i = 0; i < arguments->count; i++)
        if (!is_plain(arguments->items[i]))
            return run_with(node, frame, stand_in, arguments, frame->output);
    detour d = begin_detour(frame->call, stand_in);
    npr_value value = end_detour(frame->call, &d, frame->output, run_with(node, frame, stand_in, arguments, &d.text));
    return is_plain(value) ? value : run_with(node, frame, stand_in, arguments, frame->output);
}

/* apply[formula or template](record, argument...): runs it in a loop whose one item is the list of arguments. */
static npr_value apply(const npr_tree *node, const npr_frame *frame) {
    union {
        npr_list list;
        npr_value room[1 + MAX_ARGUMENTS];
    } arguments;
    npr_record *record = npr_operand_of(node, 0, frame).record;
    arguments.list.count = node->count - 1;
    for (size_t i = 1; i < node->count; i++)
        arguments.list.items[i - 1] = npr_operand_of(node, i, frame);
    return record->maker ? run_for_stand_in(node, frame, record, &arguments.list)
                         : run_with(node, frame, record, &arguments.list, frame->output);
}

/* invoke[slot](record, list of arguments): a function of the record. */
static npr_value invoke(const npr_tree *node, const npr_frame *frame) {
    npr_record *record = npr_operand_of(node, 0, frame).record;
    return npr_invoke(frame->call, record, (size_t)node->datum.integer, npr_operand_of(node, 1, frame).list);
}

/* noted[name](value): the value, which the trace shows under that name. */
static npr_value noted(const npr_tree *node, const npr_frame *frame) {
    return npr_note_reading(frame, npr_record_value(frame->whole), node->datum, npr_operand_of(node, 0, frame));
}

const npr_named_operation npr_fact_operations[] = {
    {"fact", fact},     {"field", field},       {"own", own},       {"store", store},
    {"stored", stored}, {"variable", variable}, {"whole", whole},   {"outer", outer},
    {"part", part},     {"about", about},       {"invoke", invoke}, {"noted", noted},
    {"self", self},     {"apply", apply},       {"result", result}, {NULL, NULL}};
