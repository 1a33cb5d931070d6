/* Takes the scopes and trees that the engine's Lua has compiled into the policy's arena, for the evaluator. */
#include "policy/host.h"

#include <string.h>

/* NULL if only rules know the scope. */
static const npr_source *source_of(const npr_policy *policy, const char *scope) {
    const npr_source *const *source = policy->sources;
    while (*source && strcmp((*source)->scope, scope) != 0)
        source++;
    return *source;
}

/* raw_facts(scope): the names of those that C has, in its order. */
static int raw_facts(lua_State *L) {
    const npr_source *source = source_of(npr_policy_of(L), lua_tostring(L, 1));
    lua_newtable(L);
    for (lua_Integer i = 0; source && source->facts[i].name; i++) {
        lua_pushstring(L, source->facts[i].name);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* scope(name, whether it is a part, names of its facts): a handle. Its raw facts are bound here. */
static int scope(lua_State *L) {
    npr_policy *policy = npr_policy_of(L);
    npr_call *call = policy->call;
    npr_arena *own = call->arena;
    call->arena = &policy->arena;
    const npr_list *names = npr_pop_value(call, L).list;
    npr_scope *made = NPR_NEW(call, npr_scope, 1);
    made->is_part = npr_pop_value(call, L).integer;
    made->name = npr_pop_value(call, L).text;
    made->origins = NPR_NEW(call, npr_origin, names->count);
    made->recent = NPR_NEW(call, npr_recent_name, NPR_RECENT_NAMES);
    npr_names_reserve(call, &made->slots, names->count);
    for (size_t i = 0; i < names->count; i++)
        npr_names_add(call, &made->slots, npr_key(names->items[i].text));
    const npr_source *source = source_of(policy, made->name);
    for (const npr_raw_fact *fact = source ? source->facts : NULL; fact && fact->name; fact++) {
        size_t slot = npr_names_find(&made->slots, npr_key(fact->name));
        if (slot == NPR_ABSENT)
            npr_fail(call, NPR_BAD_RULES, "the scope %s does not declare the fact %s", made->name, fact->name);
        made->origins[slot] = npr_raw_origin(call, fact);
    }
    call->arena = own;
    lua_pushlightuserdata(L, made);
    return 1;
}

/* Pops a tree. The table at index 1 has the operations by name. */
static const npr_tree *pop_tree(npr_call *call, lua_State *L, const npr_tree **holder) {
    luaL_checkstack(L, 4, NULL);
    npr_check_linked_bytes(L);
    size_t count = lua_rawlen(L, -1) - 1;
    npr_tree *node = npr_take(call, 1, sizeof *node + count * sizeof(npr_tree *));
    lua_rawgeti(L, -1, 1);
    lua_rawget(L, 1);
    const npr_named_operation *named = lua_touserdata(L, -1);
    lua_pop(L, 1);
    size_t text_size = lua_getfield(L, -1, "datum") == LUA_TSTRING ? strlen(lua_tostring(L, -1)) : 0;
    *node = (npr_tree){named->operation, npr_pop_value(call, L), 1, (uint32_t)text_size, holder, count};
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, -1, (lua_Integer)i + 2);
        node->children[i] = pop_tree(call, L, &node->children[i]);
        if (node->children[i]->height >= node->height)
            node->height = node->children[i]->height + 1;
    }
    lua_pop(L, 1);
    return node;
}

/* link(operations, tree): a handle. */
static int link_tree(lua_State *L) {
    npr_call *call = npr_policy_of(L)->call;
    npr_arena *own = call->arena;
    call->arena = &call->policy->arena;
    const npr_tree *node = pop_tree(call, L, NULL);
    call->arena = own;
    lua_pushlightuserdata(L, (void *)node);
    return 1;
}

static const npr_named_operation *const groups[] = {
    npr_arithmetic_operations, npr_control_operations, npr_fact_operations,
    npr_list_operations,       npr_text_operations,    npr_real_operations,
    npr_bit_operations,        npr_array_operations,   npr_rearranging_operations};

npr_operation *npr_operation_named(const char *name) {
    for (size_t i = 0; i < NPR_COUNT(groups); i++)
        for (const npr_named_operation *named = groups[i]; named->name; named++)
            if (named->name[0] == name[0] && strcmp(named->name, name) == 0)
                return named->operation;
    return NULL;
}

/* operations(): what link() needs. */
static int operations(lua_State *L) {
    lua_newtable(L);
    for (size_t i = 0; i < NPR_COUNT(groups); i++) {
        for (const npr_named_operation *named = groups[i]; named->name; named++) {
            lua_pushlightuserdata(L, (void *)named);
            lua_setfield(L, -2, named->name);
        }
    }
    return 1;
}

/* define(scope, slot, linked tree) */
static int define(lua_State *L) {
    const npr_scope *within = lua_touserdata(L, 1);
    within->origins[lua_tointeger(L, 2)].tree = lua_touserdata(L, 3);
    return 0;
}

const luaL_Reg npr_native_linking[] = {{"raw_facts", raw_facts},   {"scope", scope},   {"link", link_tree},
                                       {"operations", operations}, {"define", define}, {NULL, NULL}};
