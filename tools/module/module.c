/* The thin C half of the module: engines that take and give JSON text. npurules.lua makes it pleasant. */
#include "module/module.h"

#include "core/embedded.h"

#include <dlfcn.h>
#include <lauxlib.h>
#include <string.h>

extern const npr_embedded npr_module_files[];

static const char engine_name[] = "npurules.engine";

static npr_engine *engine_at(lua_State *L) {
    npr_engine *engine = *(npr_engine **)luaL_checkudata(L, 1, engine_name);
    luaL_argcheck(L, engine, 1, "the engine is closed");
    return engine;
}

static int create(lua_State *L) {
    enum { ENGINE_KIB = 1024 };
    lua_gc(L, LUA_GCSTEP, ENGINE_KIB); /* the collector cannot see an engine's size, and would let them pile up */
    npr_engine **engine = (npr_engine **)lua_newuserdatauv(L, sizeof(void *), 0);
    *engine = NULL;
    luaL_setmetatable(L, engine_name);
    *engine = npr_engine_create(NULL);
    return *engine ? 1 : luaL_error(L, "not enough memory");
}

static int destroy(lua_State *L) {
    npr_engine **engine = (npr_engine **)luaL_checkudata(L, 1, engine_name);
    npr_engine_destroy(*engine);
    *engine = NULL;
    return 0;
}

/* An argument that C will read up to its first NUL, or NULL for nil. */
static const char *whole_string(lua_State *L, int position, const char *what) {
    size_t size;
    const char *string = luaL_optlstring(L, position, NULL, &size);
    if (string && strlen(string) != size)
        luaL_error(L, "%s must not hold NUL", what);
    return string;
}

/* From the arguments: engine, target, text, search path, setting... */
static npr_rules rules_from(lua_State *L) {
    enum { FIRST_SETTING = 5 };
    npr_rules rules = {.struct_size = sizeof rules, .target = whole_string(L, 2, "the target")};
    rules.text = luaL_optlstring(L, 3, NULL, &rules.text_size);
    rules.search_path = whole_string(L, 4, "rules_path");
    rules.setting_count = (size_t)lua_gettop(L) - (FIRST_SETTING - 1);
    const char **settings = (const char **)lua_newuserdatauv(L, rules.setting_count * sizeof(char *), 0);
    for (size_t i = 0; i < rules.setting_count; i++)
        settings[i] = whole_string(L, FIRST_SETTING + (int)i, "a setting");
    rules.settings = settings;
    return rules;
}

/* Gives the text, or nil and the engine's message. */
static int give(lua_State *L, const char *text) {
    lua_pushstring(L, text);
    lua_pushstring(L, npr_engine_message(engine_at(L)));
    return 2;
}

static int load(lua_State *L) {
    npr_rules rules = rules_from(L);
    return give(L, npr_engine_load(engine_at(L), &rules) == NPR_OK ? "" : NULL);
}

static int check(lua_State *L) {
    npr_rules rules = rules_from(L);
    const char *faults = NULL;
    npr_engine_check(engine_at(L), &rules, &faults);
    return give(L, faults);
}

static int describe(lua_State *L) {
    const char *description = NULL;
    npr_engine_describe(engine_at(L), &description);
    return give(L, description);
}

static int eval(lua_State *L) {
    size_t size;
    const char *request = luaL_checklstring(L, 2, &size);
    const char *result = NULL;
    npr_eval(engine_at(L), request, size, lua_toboolean(L, 3) ? NPR_EVAL_EXPLAIN : 0, &result);
    return give(L, result);
}

static void push_chunk(lua_State *L, const char *path) {
    npr_bytes source = npr_find_embedded(npr_module_files, path + 1);
    if (luaL_loadbuffer(L, source.data, source.size, path) != LUA_OK)
        lua_error(L);
}

/* Debian's `lua` and `busted` are Lua 5.1. Any call of ours would crash on such a state, so the host's own functions
 * raise the error. */
static void refuse_other_versions(lua_State *L) {
    void *host = dlopen(NULL, RTLD_LAZY);
    void (*push_string)(lua_State *, const char *) = (void (*)(lua_State *, const char *))dlsym(host, "lua_pushstring");
    int (*raise)(lua_State *) = (int (*)(lua_State *))dlsym(host, "lua_error");
    bool other_version = push_string && raise && !dlsym(host, "lua_newuserdatauv");
    dlclose(host);
    if (other_version) {
        push_string(L, "npurules needs Lua 5.4; use `npurules test`, or `lua5.4 /usr/bin/busted`");
        raise(L);
    }
}

int luaopen_npurules(lua_State *L) {
    static const luaL_Reg functions[] = {{"create", create},         {"destroy", destroy},       {"load", load},
                                         {"check", check},           {"describe", describe},     {"eval", eval},
                                         {"encode", npr_lua_encode}, {"decode", npr_lua_decode}, {NULL, NULL}};
    refuse_other_versions(L);
    luaL_newmetatable(L, engine_name);
    lua_pushcfunction(L, destroy);
    lua_setfield(L, -2, "__gc");
    push_chunk(L, "=tools/module/npurules.lua");
    luaL_newlib(L, functions);
    lua_pushstring(L, npr_version());
    push_chunk(L, "=tools/module/assertions.lua");
    lua_call(L, 3, 1);
    return 1;
}
