/* Where the evaluator and Lua meet while rules run: for rule files' functions, the trace, tables and `check`.
 *
 * Lua sees a symbolic size as its text, and holds a list, an array or a record only as a handle. */
#include "policy/host.h"

npr_value npr_pop_value(npr_call *call, lua_State *L) {
    npr_value value = {0};
    int type = lua_type(L, -1);
    if (type == LUA_TBOOLEAN) {
        value = npr_boolean_value(lua_toboolean(L, -1));
    } else if (type == LUA_TNUMBER) {
        value = lua_isinteger(L, -1) ? npr_integer_value(lua_tointeger(L, -1)) : npr_real_value(lua_tonumber(L, -1));
    } else if (type == LUA_TSTRING) {
        npr_check_linked_bytes(L);
        value = npr_text_value(npr_copy_string(call, lua_tostring(L, -1), lua_rawlen(L, -1)));
    } else if (type == LUA_TLIGHTUSERDATA) {
        value.handle = lua_touserdata(L, -1);
    } else if (type == LUA_TTABLE) {
        npr_list *list = npr_new_list(call, lua_rawlen(L, -1));
        for (size_t i = 0; i < list->count; i++) {
            lua_rawgeti(L, -1, (lua_Integer)i + 1);
            list->items[i] = npr_pop_value(call, L);
        }
        value = npr_list_value(list);
    }
    lua_pop(L, 1);
    return value;
}

static int push_value(lua_State *L, npr_value value) {
    switch ((npr_value_type)value.type) {
    case NPR_VALUE_NOTHING:
    case NPR_VALUE_TERM:
        lua_pushnil(L);
        break;
    case NPR_VALUE_BOOLEAN:
        lua_pushboolean(L, (int)value.integer);
        break;
    case NPR_VALUE_INTEGER:
        lua_pushinteger(L, value.integer);
        break;
    case NPR_VALUE_REAL:
        lua_pushnumber(L, value.real);
        break;
    case NPR_VALUE_ARRAY:
        lua_pushlightuserdata(L, (void *)value.array);
        break;
    case NPR_VALUE_SYMBOLIC:
        lua_pushstring(L, npr_size_text(npr_policy_of(L)->call, npr_size_of(value)));
        break;
    case NPR_VALUE_TEXT:
        lua_pushstring(L, value.text);
        break;
    case NPR_VALUE_LIST:
    case NPR_VALUE_STRUCT:
        lua_pushlightuserdata(L, (void *)value.list);
        break;
    case NPR_VALUE_RECORD:
        lua_pushlightuserdata(L, value.record);
        break;
    }
    return 1;
}

/* ---- The evaluator calls Lua ---- */

typedef struct {
    const npr_scope *scope;
    size_t slot;
} uncompiled;

static void compile_fact(npr_call *call, lua_State *L, void *data) {
    const uncompiled *fact = data;
    (void)call;
    npr_push_entry(L, "compile_fact");
    lua_pushstring(L, fact->scope->name);
    lua_pushstring(L, npr_name_at(&fact->scope->slots, fact->slot));
    lua_call(L, 2, 0);
}

void npr_compile_fact(npr_call *call, const npr_scope *scope, size_t slot) {
    npr_host_enter(call, compile_fact, &(uncompiled){scope, slot});
}

static void call_back(npr_call *call, lua_State *L, void *data) {
    npr_value *number_then_result = data;
    npr_push_entry(L, "call_back");
    push_value(L, *number_then_result);
    lua_pushlightuserdata(L, call->policy->calling->self);
    lua_call(L, 2, 1);
    *number_then_result = npr_pop_value(call, L);
}

npr_value npr_call_back(const npr_frame *frame, int64_t number) {
    npr_policy *policy = frame->call->policy;
    const npr_frame *outer = policy->calling;
    npr_value value = npr_integer_value(number);
    policy->calling = frame;
    npr_host_enter(frame->call, call_back, &value);
    policy->calling = outer;
    return value;
}

/* ---- Lua calls the evaluator ---- */

/* record(scope, raw facts): a handle, which lasts for the present call. */
static int record(lua_State *L) {
    npr_call *call = npr_policy_of(L)->call;
    npr_record *made = npr_empty_record(call, lua_touserdata(L, 1), NULL);
    for (lua_Integer i = 0, count = (lua_Integer)lua_rawlen(L, 2); i < count; i++) {
        lua_rawgeti(L, 2, i + 1);
        npr_settle(call, made, (size_t)i, npr_pop_value(call, L));
    }
    return push_value(L, npr_record_value(made));
}

static int push_evaluated(lua_State *L, npr_readings *readings) {
    npr_frame frame = npr_frame_of(npr_policy_of(L)->call, lua_touserdata(L, 2));
    frame.readings = readings;
    return push_value(L, npr_value_of(lua_touserdata(L, 1), &frame));
}

/* evaluate(linked tree, record) */
static int evaluate(lua_State *L) {
    return push_evaluated(L, NULL);
}

/* watch(linked tree, record, visit): the same, and then calls visit(container, key, value) for each thing it read. */
static int watch(lua_State *L) {
    npr_readings readings = {0};
    push_evaluated(L, &readings);
    for (size_t i = 0; i < readings.count; i++) {
        lua_pushvalue(L, 3);
        push_value(L, readings.items[i].container);
        push_value(L, readings.items[i].key);
        push_value(L, readings.items[i].value);
        lua_call(L, 3, 0);
    }
    return 1;
}

/* The rest serve a function that the evaluator has called, and read on its behalf. */

/* serial(): that of the record that it was called about. Handles from any other record may be gone. */
static int serial(lua_State *L) {
    return push_value(L, npr_integer_value(npr_policy_of(L)->calling->self->serial));
}

/* fact(record, slot) */
static int fact(lua_State *L) {
    return push_value(L, npr_read_fact(npr_policy_of(L)->calling, lua_touserdata(L, 1), (size_t)lua_tointeger(L, 2)));
}

/* outer(record) */
static int outer(lua_State *L) {
    return push_value(L, npr_read_outer(npr_policy_of(L)->calling, lua_touserdata(L, 1)));
}

/* invoke(record, slot, arguments) */
static int invoke(lua_State *L) {
    npr_call *call = npr_policy_of(L)->call;
    const npr_list *arguments = npr_pop_value(call, L).list;
    return push_value(L, npr_invoke(call, lua_touserdata(L, 1), (size_t)lua_tointeger(L, 2), arguments));
}

/* item(list, index from 0): nil if there is none. */
static int item(lua_State *L) {
    const npr_list *list = lua_touserdata(L, 1);
    size_t index = (size_t)lua_tointeger(L, 2);
    return push_value(L, index < list->count ? npr_read_item(npr_policy_of(L)->calling, list, index) : (npr_value){0});
}

/* length(list) */
static int length(lua_State *L) {
    return push_value(L, npr_read_length(npr_policy_of(L)->calling, lua_touserdata(L, 1)));
}

/* array(array): the name of its dtype, its shape as a list, and its number of elements. */
static int array(lua_State *L) {
    const npr_array *given = lua_touserdata(L, 1);
    push_value(L, npr_text_value(given->dtype.name));
    push_value(L, npr_integers_value(npr_policy_of(L)->call, given->shape, given->rank));
    push_value(L, npr_integer_value(given->count));
    return 3;
}

/* element(array, index from 0): nil if there is none. */
static int element(lua_State *L) {
    npr_call *call = npr_policy_of(L)->call;
    const npr_array *given = lua_touserdata(L, 1);
    int64_t index = lua_tointeger(L, 2);
    if (index < 0 || index >= given->count)
        return push_value(L, (npr_value){0});
    if (given->dtype.kind == NPR_ELEMENT_FLOAT)
        return push_value(L, npr_real_value(npr_array_real(call, given, index)));
    return push_value(L, npr_integer_value(npr_array_integer(call, given, index)));
}

const luaL_Reg npr_native_evaluation[] = {{"array", array},       {"element", element}, {"record", record},
                                          {"evaluate", evaluate}, {"watch", watch},     {"serial", serial},
                                          {"fact", fact},         {"item", item},       {"length", length},
                                          {"outer", outer},       {"invoke", invoke},   {NULL, NULL}};
