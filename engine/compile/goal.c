/* Asks the rules for the target's spaces, and for each tensor's layout and the spaces that it may live in. */
#include "compile/compilation.h"

#include "codegen/args.h"

#include <string.h>

typedef struct {
    size_t op_count, tensor_count;
    bool reordering;
} graph_facts;

NPR_SOURCE(graph, NPR_MEMBER(graph_facts, op_count), NPR_MEMBER(graph_facts, tensor_count),
           NPR_MEMBER(graph_facts, reordering));

static void check_invariants(npr_compilation *c) {
    const npr_list *invariants = npr_ask(c->call, c->facts, "@invariants").list;
    for (size_t i = 0; i < invariants->count && c->depth == 0; i++)
        if (!invariants->items[i].list->items[0].integer)
            *NPR_PUSH(c->call, c->warnings) = npr_keep_text(c, invariants->items[i].list->items[1].text);
}

static void ask_spaces(npr_compilation *c) {
    npr_call *call = c->call;
    const npr_list *declared = npr_ask(call, c->facts, "@spaces").list;
    c->space_count = c->depth == 0 ? declared->count : 1;
    c->spaces = NPR_NEW(call, npr_space, c->space_count);
    for (size_t i = 0; i < c->space_count; i++) {
        const npr_value *row = declared->items[i].list->items;
        const npr_value *place = row[3].list->items;
        c->spaces[i] = (npr_space){row[0].text, .capacity = npr_optional_of(row[1]), .cost = row[2].integer,
                                   .declared = {place[0].text, place[1].text, place[2].integer}};
    }
    int64_t device_memory = npr_settings_of(call)->device_memory;
    int64_t most = npr_min(device_memory ? device_memory : INT64_MAX, npr_value_or(c->request->capacity, INT64_MAX));
    most = npr_min(most, npr_value_or(c->spaces[0].capacity, INT64_MAX));
    c->spaces[0].capacity = (npr_optional){most < INT64_MAX && c->depth == 0, most};
}

uint64_t npr_allowed_spaces(npr_compilation *c, npr_record *facts, bool may_be_unplaced) {
    npr_call *call = c->call;
    if (c->depth > 0)
        return !may_be_unplaced;
    npr_rule rule = npr_ask_rule(call, facts, "#tensor_spaces");
    const npr_list *names = npr_ask(call, facts, "spaces").list;
    uint64_t allowed = 0;
    for (size_t i = 0; i < names->count; i++) {
        size_t space = 0;
        while (space < c->space_count && strcmp(c->spaces[space].name, names->items[i].text) != 0)
            space++;
        if (space == c->space_count)
            npr_fail(call, NPR_BAD_RULES,
                     "%s:%" PRId64 ": rule \"%s\" names the space \"%.100s\", which the target lacks", rule.file,
                     rule.line, rule.name, names->items[i].text);
        allowed |= UINT64_C(1) << space;
    }
    if (!allowed && !may_be_unplaced)
        npr_fail(call, NPR_BAD_RULES, "%s:%" PRId64 ": rule \"%s\" gives no space, which suits only a constant",
                 rule.file, rule.line, rule.name);
    return allowed;
}

static void ask_placement(npr_compilation *c, size_t tensor, npr_names *layouts) {
    npr_call *call = c->call;
    if (tensor == NPR_ABSENT || c->infos[tensor].layout)
        return;
    npr_tensor_info *info = &c->infos[tensor];
    npr_arena empty = *c->scratch;
    call->arena = c->scratch;
    call->op = info->producer == NPR_ABSENT ? NULL : c->request->ops[info->producer].name;
    call->subject = npr_tensor_name(c, tensor);
    npr_record *facts = npr_tensor_facts(c, tensor);
    npr_ask(call, facts, "@checks");
    npr_rule rule = npr_ask_rule(call, facts, "#tensor_layout");
    const char *layout = npr_ask(call, facts, "layout").text;
    info->stored = npr_ask(call, facts, "stored").integer;
    info->alignment = npr_ask(call, facts, "alignment").integer;
    if (info->stored < info->bytes)
        npr_fail(call, NPR_BAD_RULES, "%s:%" PRId64 ": rule \"%s\" stores %" PRId64 " bytes in %" PRId64, rule.file,
                 rule.line, rule.name, info->bytes, info->stored);
    npr_align(call, npr_padded_bytes(call, info->stored), npr_settings_of(call)->block_alignment);
    info->spaces = npr_allowed_spaces(c, facts, info->constant);
    call->arena = c->lasting;
    if (npr_names_find(layouts, npr_key(layout)) == NPR_ABSENT)
        npr_names_add(call, layouts, npr_key(npr_keep_text(c, layout)));
    info->layout =
        npr_name_at(layouts, npr_names_find(layouts, npr_key(layout))); /* so equal layouts are one pointer */
    call->op = call->subject = NULL;
    npr_arena_rewind(c->scratch, empty);
}

/* An op's inputs come before its outputs, whose layouts may follow theirs. */
void npr_ask_placements(npr_compilation *c) {
    const npr_compile_request *request = c->request;
    graph_facts facts = {request->op_count, request->tensor_count, request->reorder};
    c->facts = npr_new_record(c->call, &npr_graph_source, npr_keep(c, &facts, sizeof facts), NULL);
    npr_ask(c->call, c->facts, "@checks");
    check_invariants(c);
    ask_spaces(c);
    bool donate_all = request->donate_all || (c->depth == 0 && npr_settings_of(c->call)->donate_inputs);
    npr_names layouts = {0};
    for (size_t t = 0; t < request->tensor_count; t++) {
        c->infos[t].donated |= donate_all && c->infos[t].graph_input;
        if (c->infos[t].producer == NPR_ABSENT)
            ask_placement(c, t, &layouts);
    }
    for (size_t op = 0; op < request->op_count; op++)
        for (size_t k = 0; k < request->ops[op].outputs.count; k++)
            ask_placement(c, request->ops[op].outputs.items[k], &layouts);
}
