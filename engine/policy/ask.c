#include "policy/host.h"

#include <string.h>

enum { FIRST_ENTRIES = 8, ENTRIES_OF_STAND_IN = 2, MANY_ENTRIES = 128 };

static inline npr_record *record_with_room(npr_call *call, const npr_scope *scope, uint32_t entries) {
    npr_record *record = npr_take(call, 1, sizeof *record + entries * sizeof(npr_known_fact));
    *record = (npr_record){
        .scope = scope, .serial = ++call->policy->records_made, .known = record->first_entries, .mask = entries - 1};
    for (uint32_t i = 0; i < entries; i++)
        record->first_entries[i] = (npr_known_fact){0};
    return record;
}

npr_record *npr_empty_record(npr_call *call, const npr_scope *scope, npr_record *outer) {
    npr_record *record = record_with_room(call, scope, FIRST_ENTRIES);
    record->outer = outer;
    if (outer)
        npr_label_record(record, outer->op, outer->about);
    return record;
}

/* What a raw fact asks in turn counts towards the first question. */
static void begin_question(npr_call *call) {
    if (call->rule_depth == 0)
        npr_limits_start(call);
}

static void bind_scope(npr_call *call, lua_State *L, void *source) {
    npr_push_entry(L, "scope");
    lua_pushstring(L, ((const npr_source *)source)->scope);
    lua_call(L, 1, 1);
    npr_bound_scope bound = {source, npr_pop_value(call, L).handle};
    npr_arena *own = call->arena;
    call->arena = &call->policy->arena;
    *NPR_PUSH(call, call->policy->scopes) = bound;
    call->arena = own;
}

static const npr_scope *scope_of(npr_call *call, const npr_source *source) {
    const npr_policy *policy = call->policy;
    size_t number = 0;
    while (number < policy->scopes.count && policy->scopes.items[number].source != source)
        number++;
    if (number == policy->scopes.count) {
        begin_question(call);
        npr_host_enter(call, bind_scope, (void *)source);
    }
    return policy->scopes.items[number].scope;
}

npr_record *npr_new_record(npr_call *call, const npr_source *source, void *subject, npr_record *outer) {
    npr_record *record = npr_empty_record(call, scope_of(call, source), outer);
    record->subject = subject;
    return record;
}

void npr_expect_many_facts(npr_call *call, npr_record *record) {
    if (record->known == record->first_entries)
        npr_resize_record(call, record, MANY_ENTRIES);
}

void npr_label_record(npr_record *record, const char *op, const char *about) {
    record->op = op;
    record->about = about;
}

npr_value npr_list_stand_ins(npr_call *call, const npr_record_maker *maker, npr_indices ids) {
    const npr_scope *scope = scope_of(call, maker->source);
    npr_list *list = npr_new_list(call, ids.count);
    for (size_t i = 0; i < ids.count; i++) {
        npr_record *stand_in = record_with_room(call, scope, ENTRIES_OF_STAND_IN);
        stand_in->subject = (void *)&ids.items[i];
        stand_in->maker = maker;
        list->items[i] = npr_record_value(stand_in);
    }
    return npr_list_value(list);
}

void *npr_subject_of(const npr_record *record) {
    return record->subject;
}

static size_t slot_of(const npr_record *record, const char *name) {
    npr_recent_name *recent = &record->scope->recent[(uintptr_t)name % NPR_RECENT_NAMES];
    if (recent->name != name)
        *recent = (npr_recent_name){name, npr_names_find(&record->scope->slots, npr_key(name))};
    return recent->slot;
}

void npr_override(npr_call *call, npr_record *record, const char *name, npr_value value) {
    npr_settle(call, record, slot_of(record, name), value);
}

void npr_forget_facts(npr_record *record) {
    memset(record->known, 0, ((size_t)record->mask + 1) * sizeof *record->known);
    record->count = 0;
}

npr_value npr_ask(npr_call *call, npr_record *record, const char *name) {
    begin_question(call);
    return npr_fact_of(call, record, slot_of(record, name));
}

npr_rule npr_ask_rule(npr_call *call, npr_record *record, const char *name) {
    const npr_value *rule = npr_ask(call, record, name).list->items;
    return (npr_rule){rule[0].text, rule[1].text, rule[2].integer};
}

npr_rule npr_ask_named_decision(npr_call *call, npr_record *record, const char *decision) {
    static const char *const marks[] = {"", "'"}; /* of a shipped name and a user's: see compiler/names.lua */
    for (size_t i = 0; i < NPR_COUNT(marks); i++) {
        const char *name = npr_format(call, "#%s%s", decision, marks[i]);
        size_t slot = npr_names_find(&record->scope->slots, npr_key(name));
        if (slot != NPR_ABSENT)
            return npr_ask_rule(call, record, npr_name_at(&record->scope->slots, slot));
    }
    return (npr_rule){0};
}

typedef struct {
    const char *decision, *reason;
    npr_rule rule;
} veto;

static void trace_veto(npr_call *call, lua_State *L, void *data) {
    const veto *v = data;
    (void)call;
    npr_push_entry(L, "veto");
    lua_pushstring(L, v->decision);
    lua_pushstring(L, v->rule.name);
    lua_pushstring(L, v->rule.file);
    lua_pushinteger(L, v->rule.line);
    lua_pushstring(L, v->reason);
    lua_call(L, 5, 0);
}

void npr_trace_veto(npr_call *call, const char *decision, npr_rule rule, const char *reason) {
    if (call->listener.trace)
        npr_host_enter(call, trace_veto, &(veto){decision, reason, rule});
}
