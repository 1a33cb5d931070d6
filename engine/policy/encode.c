/* The engine's Lua values as JSON, for trace events and descriptions. */
#include "core/real.h"
#include "policy/host.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 100, MAX_BYTES = 256 * 1024 * 1024 };

typedef struct {
    npr_call *call;
    lua_State *L;
    npr_text json;
} encoder;

static void add_popped(encoder *e, size_t depth);

static void add(encoder *e, const char *string) {
    npr_text_add_string(e->call, &e->json, string);
}

static npr_bytes string_at(lua_State *L, int index) {
    npr_bytes string;
    string.data = lua_tolstring(L, index, &string.size);
    return string;
}

static void add_list(encoder *e, size_t depth) {
    add(e, "[");
    for (lua_Integer i = 1; lua_rawgeti(e->L, -1, i) != LUA_TNIL; i++) {
        add(e, i > 1 ? "," : "");
        add_popped(e, depth + 1);
    }
    lua_pop(e->L, 1);
    add(e, "]");
}

static int by_text(const void *a, const void *b) {
    return strcmp(((const npr_bytes *)a)->data, ((const npr_bytes *)b)->data);
}

/* In the order of its keys, since that of a hash table varies between runs. */
static void add_object(encoder *e, size_t depth) {
    lua_State *L = e->L;
    NPR_LIST(npr_bytes) keys = {0};
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        luaL_checktype(L, -2, LUA_TSTRING);
        *NPR_PUSH(e->call, keys) = string_at(L, -2);
    }
    if (keys.count > 1)
        qsort(keys.items, keys.count, sizeof *keys.items, by_text);
    add(e, "{");
    for (size_t i = 0; i < keys.count; i++) {
        add(e, i > 0 ? "," : "");
        npr_text_add_json(e->call, &e->json, keys.items[i]);
        add(e, ":");
        lua_pushlstring(L, keys.items[i].data, keys.items[i].size);
        lua_rawget(L, -2);
        add_popped(e, depth + 1);
    }
    add(e, "}");
}

static bool is_list(lua_State *L) {
    if (!lua_getmetatable(L, -1))
        return lua_rawlen(L, -1) > 0;
    lua_pop(L, 1);
    return true;
}

static void add_popped(encoder *e, size_t depth) {
    lua_State *L = e->L;
    npr_limit(e->call, depth, MAX_DEPTH, "levels of JSON");
    npr_limit(e->call, e->json.count, MAX_BYTES, "bytes of JSON");
    luaL_checkstack(L, 3, NULL);
    int type = lua_type(L, -1);
    if (type == LUA_TSTRING)
        npr_text_add_json(e->call, &e->json, string_at(L, -1));
    else if (type == LUA_TTABLE)
        (is_list(L) ? add_list : add_object)(e, depth);
    else if (type == LUA_TBOOLEAN)
        add(e, lua_toboolean(L, -1) ? "true" : "false");
    else if (lua_isinteger(L, -1))
        npr_text_add_integer(e->call, &e->json, lua_tointeger(L, -1));
    else if (type == LUA_TNUMBER && isfinite(lua_tonumber(L, -1)))
        add(e, npr_real_text(lua_tonumber(L, -1), (char[NPR_REAL_TEXT_SIZE]){0}));
    else
        add(e, "null");
    lua_pop(L, 1);
}

/* json(value): its text. An empty table is an object, unless tables.as_list has marked it. */
int npr_lua_json(lua_State *L) {
    encoder e = {.call = npr_policy_of(L)->call, .L = L};
    npr_arena before = *e.call->arena;
    add_popped(&e, 0);
    lua_pushlstring(L, e.json.items, e.json.count);
    npr_arena_rewind(e.call->arena, before);
    return 1;
}
