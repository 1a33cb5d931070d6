/* How a pass asks the rules: it makes a record of raw facts, and reads derived ones from it by name. */
#include "policy/host.h"

npr_record *npr_empty_record(npr_call *call, const npr_scope *scope) {
    npr_record *record = npr_take_zeroed(call, 1, sizeof *record + scope->slots.keys.count * sizeof(npr_value));
    record->scope = scope;
    record->serial = ++call->policy->records_made;
    return record;
}

npr_record *npr_new_record(npr_call *call, npr_scope_id scope, const npr_fact *facts, size_t count) {
    npr_record *record = npr_empty_record(call, &call->policy->scopes[scope]);
    for (size_t i = 0; i < count; i++)
        record->slots[i] = facts[i].value;
    return record;
}

static size_t slot_of(const npr_record *record, const char *name) {
    return npr_names_find(&record->scope->slots, npr_key(name));
}

void npr_override(npr_record *record, const char *name, npr_optional value) {
    if (value.given)
        record->slots[slot_of(record, name)] = npr_integer_value(value.value);
}

npr_value npr_ask(npr_call *call, npr_record *record, const char *name) {
    npr_limits_start(call);
    return npr_read_fact(&(npr_frame){.call = call, .whole = record}, record, slot_of(record, name));
}

npr_rule npr_ask_rule(npr_call *call, npr_record *record, const char *name) {
    const npr_value *rule = npr_ask(call, record, name).list->items;
    return (npr_rule){rule[0].text, rule[1].text, rule[2].integer};
}
