/* Lua values to JSON and back. */
#include "module/module.h"

#include <lauxlib.h>
#include <math.h>
#include <string.h>

enum { MAX_DEPTH = 64 };

static const char holder_name[] = "npurules.json";

static int release(lua_State *L) {
    json_t **held = lua_touserdata(L, 1);
    json_decref(*held);
    *held = NULL;
    return 0;
}

/* A place for a document that is released when the function ends, even by an error. */
static json_t **push_holder(lua_State *L) {
    json_t **held = (json_t **)lua_newuserdatauv(L, sizeof(void *), 0);
    *held = NULL;
    if (luaL_newmetatable(L, holder_name)) {
        lua_pushcfunction(L, release);
        lua_setfield(L, -2, "__close");
    }
    lua_setmetatable(L, -2);
    lua_toclose(L, -1);
    return held;
}

static bool is_list(lua_State *L, int table) {
    lua_Unsigned count = 0;
    for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
        count++;
    if (count == 0 && luaL_getmetafield(L, table, "object") != LUA_TNIL) {
        lua_pop(L, 1);
        return false;
    }
    return count == lua_rawlen(L, table);
}

/* The value on top of the stack, still empty if it is a table. 2^20 is a float in Lua, but people mean an integer. */
static json_t *shell_of(lua_State *L) {
    int is_integer;
    lua_Integer integer = lua_tointegerx(L, -1, &is_integer);
    if (integer == 0 && signbit(lua_tonumber(L, -1))) /* -0.0 is no integer: as a fill value it has other bits */
        is_integer = false;
    json_t *json = NULL;
    if (lua_type(L, -1) == LUA_TBOOLEAN)
        json = json_boolean(lua_toboolean(L, -1));
    else if (lua_type(L, -1) == LUA_TNUMBER)
        json = is_integer ? json_integer(integer) : json_real(lua_tonumber(L, -1));
    else if (lua_type(L, -1) == LUA_TSTRING)
        json = json_stringn(lua_tostring(L, -1), lua_rawlen(L, -1));
    else if (lua_type(L, -1) == LUA_TTABLE)
        json = is_list(L, lua_gettop(L)) ? json_array() : json_object();
    if (!json)
        luaL_error(L, "this %s has no JSON form; strings must be UTF-8 and numbers finite", luaL_typename(L, -1));
    return json;
}

/* Each value joins the document before it is filled, so an error loses nothing. */
static void fill(lua_State *L, json_t *json, int depth) {
    luaL_checkstack(L, 4, NULL);
    if (depth > MAX_DEPTH)
        luaL_error(L, "tables are nested more than %d deep, or contain themselves", MAX_DEPTH);
    for (lua_Integer i = 1; json_is_array(json) && i <= (lua_Integer)lua_rawlen(L, -1); i++) {
        lua_rawgeti(L, -1, i);
        json_t *item = shell_of(L);
        if (json_array_append_new(json, item) != 0)
            luaL_error(L, "not enough memory");
        fill(L, item, depth + 1);
        lua_pop(L, 1);
    }
    if (!json_is_object(json))
        return;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING)
            luaL_error(L, "a table must be a list without holes, or have only strings for keys");
        if (strlen(lua_tostring(L, -2)) != lua_rawlen(L, -2))
            luaL_error(L, "a key must not hold NUL, as the one that starts with \"%s\" does", lua_tostring(L, -2));
        json_t *member = shell_of(L);
        if (json_object_set_new(json, lua_tostring(L, -2), member) != 0)
            luaL_error(L, "keys must be UTF-8");
        fill(L, member, depth + 1);
    }
}

static int add_to_buffer(const char *bytes, size_t size, void *buffer) {
    luaL_addlstring(buffer, bytes, size);
    return 0;
}

int npr_lua_encode(lua_State *L) {
    lua_settop(L, 1);
    json_t **held = push_holder(L);
    lua_pushvalue(L, 1);
    *held = shell_of(L);
    fill(L, *held, 0);
    luaL_Buffer text;
    luaL_buffinit(L, &text);
    json_dump_callback(*held, add_to_buffer, &text, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    luaL_pushresult(&text);
    return 1;
}

static void push_json(lua_State *L, json_t *json) {
    const char *key;
    json_t *member;
    luaL_checkstack(L, 4, NULL);
    if (json_is_array(json)) {
        lua_createtable(L, (int)json_array_size(json), 0);
        for (size_t i = 0; i < json_array_size(json); i++) {
            push_json(L, json_array_get(json, i));
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
    } else if (json_is_object(json)) {
        lua_createtable(L, 0, (int)json_object_size(json));
        json_object_foreach(json, key, member) {
            push_json(L, member);
            lua_setfield(L, -2, key);
        }
        if (json_object_size(json) == 0) { /* so that it does not come back as an empty list */
            luaL_newmetatable(L, "npurules.object");
            lua_pushboolean(L, true);
            lua_setfield(L, -2, "object");
            lua_setmetatable(L, -2);
        }
    } else if (json_is_string(json)) {
        lua_pushlstring(L, json_string_value(json), json_string_length(json));
    } else if (json_is_integer(json)) {
        lua_pushinteger(L, json_integer_value(json));
    } else if (json_is_real(json)) {
        lua_pushnumber(L, json_real_value(json));
    } else if (json_is_boolean(json)) {
        lua_pushboolean(L, json_is_true(json));
    } else {
        lua_pushnil(L);
    }
}

int npr_lua_decode(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    json_t **held = push_holder(L);
    json_error_t error;
    *held = json_loadb(text, size, JSON_ALLOW_NUL | JSON_DECODE_ANY, &error);
    if (*held) {
        push_json(L, *held);
        return 1;
    }
    lua_pushnil(L);
    lua_pushfstring(L, "line %d, column %d: %s", error.line, error.column, error.text);
    return 2;
}
