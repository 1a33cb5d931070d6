/* How a pass and the rules talk: the pass makes a record about some subject, and reads derived facts from it by name.
 * The rules read the record's raw facts, each of which is fetched from the subject when it is first needed. */
#pragma once

#include "policy/value.h"

/* What a raw fact is worked out from. Only a function, such as attr(), has arguments. */
typedef struct npr_question {
    npr_call *call;
    npr_record *record;
    void *subject;
    const npr_value *arguments;
    size_t argument_count;
} npr_question;

typedef enum {
    NPR_NO_MEMBER,
    NPR_MEMBER_BOOLEAN,
    NPR_MEMBER_INTEGER,
    NPR_MEMBER_TEXT,
    NPR_MEMBER_SIZE,
    NPR_MEMBER_VALUE
} npr_member_type;

typedef struct npr_raw_fact {
    const char *name;
    npr_value (*get)(const npr_question *question); /* or NULL for a member of the subject */
    npr_member_type member;
    uint32_t offset;
} npr_raw_fact;

/* clang-format off */
#define NPR_MEMBER_AS(fact, type, path) {                                                                              \
    #fact, NULL,                                                                                                       \
    _Generic(((type *)0)->path, bool: NPR_MEMBER_BOOLEAN, int64_t: NPR_MEMBER_INTEGER, size_t: NPR_MEMBER_INTEGER,     \
             const char *: NPR_MEMBER_TEXT, npr_size: NPR_MEMBER_SIZE, npr_value: NPR_MEMBER_VALUE),                   \
    offsetof(type, path)}
#define NPR_MEMBER(type, member) NPR_MEMBER_AS(member, type, member)
#define NPR_GETTER(fact, getter) {.name = #fact, .get = (getter)}
#define NPR_DIGIT(fact) {.name = #fact}
/* clang-format on */

/* The raw facts of a scope of schemas/facts.lua, to which they are bound by name when rules load. The list ends with a
 * NULL name. That of a tabulated scope names the digits of a cell's index, the most significant first. */
typedef struct npr_source {
    const char *scope;
    const npr_raw_fact *facts;
} npr_source;

#define NPR_SOURCE(scope, ...)                                                                                         \
    const npr_source npr_##scope##_source = {#scope, (const npr_raw_fact[]){__VA_ARGS__, {0}}}

/* It keeps what is derived in the call's arena, so a rewind to any point after its making ends it. `outer` is the
 * record that it is a part of, or NULL. */
npr_record *npr_new_record(npr_call *call, const npr_source *source, void *subject, npr_record *outer);

/* Spares a new record from growing step by step, at the price of 2 KiB. Optional. */
void npr_expect_many_facts(npr_call *call, npr_record *record);

/* What messages and the trace say that the record's facts are about. Its parts inherit this. */
void npr_label_record(npr_record *record, const char *op, const char *about);

/* Makes the record of one of very many subjects. It must have no outer one. */
typedef struct npr_record_maker {
    const npr_source *source;
    npr_record *(*make)(const void *data, size_t id);
    const void *data;
    npr_arena *scratch;
} npr_record_maker;

/* A list of small stand-ins for those records. Each is made anew in `scratch` for a template about it, or for a fact
 * that is plain, and only the result stays. `maker` and `ids` must last as long as the list. */
npr_value npr_list_stand_ins(npr_call *call, const npr_record_maker *maker, npr_indices ids);

void *npr_subject_of(const npr_record *record);

/* Empties a record, so that its facts are worked out anew. */
void npr_forget_facts(npr_record *record);

/* A fact, by one of these names. It is never one that a user's file has defined for itself. The name is known
 * again by its address, so it must last as long as the rules do.
 *
 *     name        a raw fact, or a result of a decision
 *     ?name       an optional result, which may be nothing
 *     #decision   the rule that wins, once it has had its chance to refuse
 *     @name       what a section of the rule files gives: see outputs.lua, families.lua and decisions.lua */
npr_value npr_ask(npr_call *call, npr_record *record, const char *name);

/* The same for a "#decision". */
npr_rule npr_ask_rule(npr_call *call, npr_record *record, const char *name);

/* The same for a decision that rules have named. The rule has no name if the record's scope has no such decision. */
npr_rule npr_ask_named_decision(npr_call *call, npr_record *record, const char *decision);

/* Settles a fact, named as for npr_ask(), that the rules would otherwise decide, unless the value is nothing. */
void npr_override(npr_call *call, npr_record *record, const char *name, npr_value value);

/* A value as JSON on one line. A record of facts is null, and an array has the `dtype`, `shape` and `data` of a tensor.
 */
const char *npr_json_of(npr_call *call, npr_value value);

/* Tells whoever listens why the engine did not do what a rule allowed. */
void npr_trace_veto(npr_call *call, const char *decision, npr_rule rule, const char *reason);

/* Fails if the rules have passed a limit on their steps, time or memory. */
void npr_check_limits(npr_call *call);

/* Counts work that is done for the rules against those limits. */
static inline void npr_charge(npr_call *call, size_t steps) {
    call->rule_steps += (int64_t)steps;
    if (call->rule_steps >= call->next_check)
        npr_check_limits(call);
}

/* Counts terms that a search has bounded. It has a budget of its own, so they earn the time that they take. */
void npr_charge_search(npr_call *call, size_t terms);

/* ---- Tabulated decisions ---- */

/* A decision's results for one combination of facts, in the order of schemas/decisions.lua. A boolean is 0 or 1, and a
 * choice is its position. The decision's name must be a literal, since it is known again by address. */
const int64_t *npr_cell(npr_call *call, const char *decision, size_t index);

void npr_trace_cell(npr_call *call, const char *decision, size_t index);

static inline const int64_t *npr_look_up(npr_call *call, const char *decision, size_t index) {
    const int64_t *results = npr_cell(call, decision, index);
    if (call->listener.trace)
        npr_trace_cell(call, decision, index);
    return results;
}
