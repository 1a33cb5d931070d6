/* What the engine's own Lua needs from C, apart from trees and files. Rule files reach none of it. */
#include "core/checked.h"
#include "core/suggest.h"
#include "policy/host.h"

#include <string.h>

/* fail(message, place): a fault of the rules, by default at the place of the tree that is running, if any. */
static int fail(lua_State *L) {
    npr_call *call = npr_policy_of(L)->call;
    call->place = luaL_optstring(L, 2, call->place);
    npr_fail(call, NPR_BAD_RULES, "%s", luaL_checkstring(L, 1));
}

/* blame(place): where a limit that is hit from now on will be reported, if no rule's own code is running. */
static int blame(lua_State *L) {
    lua_rawseti(L, LUA_REGISTRYINDEX, NPR_SLOT_BLAME);
    return 0;
}

static int run_number(lua_State *L) {
    lua_pushinteger(L, npr_policy_of(L)->run_number);
    return 1;
}

/* calling_line(): that of the rule file from which the present call came. */
static int calling_line(lua_State *L) {
    lua_Debug frame = {.currentline = 0};
    for (int level = 1; lua_getstack(L, level, &frame); level++)
        if (lua_getinfo(L, "Sl", &frame) && frame.source[0] == '@')
            break;
    lua_pushinteger(L, frame.currentline);
    return 1;
}

/* line_at(text, position) */
static int line_at(lua_State *L) {
    const char *at = lua_tostring(L, 1);
    const char *end = at + npr_min(lua_tointeger(L, 2), (int64_t)lua_rawlen(L, 1));
    lua_Integer line = 1;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        line++;
    lua_pushinteger(L, line);
    return 1;
}

/* suggest(wrong, table...): a hint that names the nearest key, or "". */
static int suggest(lua_State *L) {
    npr_suggestion suggestion = {.wrong = luaL_checkstring(L, 1)};
    for (int table = 2, count = lua_gettop(L); table <= count; table++) {
        for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
            npr_charge_lua(L, 100);
            const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
            size_t length = npr_identifier_length(key);
            if (length > 0) /* a user's own name has a mark; see compiler/names.lua */
                npr_suggestion_offer(&suggestion,
                                     key[length] == '\'' ? npr_copy_string(npr_policy_of(L)->call, key, length) : key);
        }
    }
    lua_pushstring(L, npr_suggestion_text(npr_policy_of(L)->call, &suggestion));
    return 1;
}

/* before(a, b): an order on keys that does not depend on addresses or, as Lua's `<` does, on the locale. */
static int before(lua_State *L) {
    int a_type = lua_type(L, 1);
    int b_type = lua_type(L, 2);
    npr_charge_lua(L, 10);
    if (a_type > LUA_TSTRING || b_type > LUA_TSTRING)
        return luaL_error(L, "keys must be strings, numbers or booleans, so that they have an order");
    if (a_type != b_type) {
        lua_pushboolean(L, a_type < b_type);
    } else if (a_type == LUA_TSTRING) {
        size_t a_size = lua_rawlen(L, 1);
        size_t b_size = lua_rawlen(L, 2);
        int order = memcmp(lua_tostring(L, 1), lua_tostring(L, 2), a_size < b_size ? a_size : b_size);
        lua_pushboolean(L, order < 0 || (order == 0 && a_size < b_size));
    } else {
        lua_pushboolean(L, a_type == LUA_TNUMBER ? lua_compare(L, 1, 2, LUA_OPLT)
                                                 : lua_toboolean(L, 1) < lua_toboolean(L, 2));
    }
    return 1;
}

/* subject(): the op and the other subject that the call has in hand. */
static int subject(lua_State *L) {
    const npr_call *call = npr_policy_of(L)->call;
    lua_pushstring(L, call->op);
    lua_pushstring(L, call->subject);
    return 2;
}

/* trace(decision, rule, file, line, json) */
static int trace(lua_State *L) {
    npr_policy *policy = npr_policy_of(L);
    npr_call *call = policy->call;
    npr_arena before_event = *call->arena;
    npr_trace_event event = {lua_tostring(L, 1),  lua_tostring(L, 2), lua_tostring(L, 3),
                             lua_tointeger(L, 4), call->op,           lua_tostring(L, 5)};
    call->listener.trace(call->listener.user, &event);
    npr_arena_rewind(call->arena, before_event);
    policy->limits.last_reading = 0; /* the listener's time is not the rules' */
    return 0;
}

const luaL_Reg npr_native_services[] = {{"fail", fail},
                                        {"blame", blame},
                                        {"run_number", run_number},
                                        {"calling_line", calling_line},
                                        {"suggest", suggest},
                                        {"before", before},
                                        {"line_at", line_at},
                                        {"json", npr_lua_json},
                                        {"subject", subject},
                                        {"trace", trace},
                                        {"sandboxed", npr_lua_sandboxed},
                                        {"uncounted", npr_lua_uncounted},
                                        {NULL, NULL}};
