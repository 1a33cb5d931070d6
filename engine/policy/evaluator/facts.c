/* Reading facts. A derived one is worked out when it is first read, and kept in its slot. */
#include "policy/evaluator/evaluator.h"

/* Trees are walked on the C stack, and this keeps that to a few hundred KiB. */
enum { MAX_DEPTH = 2000 };

static npr_value derive(const npr_frame *reader, npr_record *record, size_t slot) {
    npr_call *call = reader->call;
    if (!record->scope->definitions[slot])
        npr_compile_fact(call, record->scope, slot);
    const npr_tree *definition = record->scope->definitions[slot];
    call->rule_depth += definition->height;
    if (call->rule_depth > MAX_DEPTH)
        npr_fail(call, NPR_BAD_RULES, "more than %d operations are nested in facts that read each other", MAX_DEPTH);
    npr_frame frame = {.call = call, .whole = reader->whole, .variable = npr_record_value(record)};
    npr_value value = npr_value_of(definition, &frame);
    call->rule_depth -= definition->height;
    return record->slots[slot] = value;
}

void npr_keep_reading(const npr_frame *frame, npr_reading reading) {
    npr_charge(frame->call, 1);
    *NPR_PUSH(frame->call, *frame->readings) = reading;
}

npr_value npr_read_fact(const npr_frame *frame, npr_record *record, size_t slot) {
    npr_value value = record->slots[slot].type == NPR_VALUE_NOTHING ? derive(frame, record, slot) : record->slots[slot];
    if (!frame->readings)
        return value;
    npr_value name = npr_text_value(npr_name_at(&record->scope->slots, slot));
    return npr_note_reading(frame, npr_record_value(record), name, value);
}

/* Nearly every read is of a fact that is there, with no one watching. */
static inline npr_value read_slot(const npr_tree *node, const npr_frame *frame, npr_record *record) {
    size_t slot = (size_t)node->datum.integer;
    bool plain = record->slots[slot].type != NPR_VALUE_NOTHING && !frame->readings;
    return plain ? record->slots[slot] : npr_read_fact(frame, record, slot);
}

/* fact[slot](): a fact of the whole. */
static npr_value fact(const npr_tree *node, const npr_frame *frame) {
    return read_slot(node, frame, frame->whole);
}

/* field[slot](part) */
static npr_value field(const npr_tree *node, const npr_frame *frame) {
    return read_slot(node, frame, npr_operand_of(node, 0, frame).record);
}

/* store[slot](value): sets a result of a decision. */
static npr_value store(const npr_tree *node, const npr_frame *frame) {
    npr_value value = npr_operand_of(node, 0, frame);
    return frame->whole->slots[node->datum.integer] = value;
}

/* stored[slot](): that result, or nothing. */
static npr_value stored(const npr_tree *node, const npr_frame *frame) {
    return frame->whole->slots[node->datum.integer];
}

/* variable[frames outward]() */
static npr_value variable(const npr_tree *node, const npr_frame *frame) {
    for (int64_t outward = node->datum.integer; outward > 0; outward--)
        frame = frame->outer;
    return frame->variable;
}

const npr_named_operation npr_fact_operations[] = {{"fact", fact},     {"field", field},       {"store", store},
                                                   {"stored", stored}, {"variable", variable}, {NULL, NULL}};
