/* The rule author's tools are Lua programs over the same module that users have. This runs one, and gives it the global
 * table `cli`: its options and operands, and what stock Lua cannot do without a shell. */
#include "cli/cli.h"
#include "core/embedded.h"
#include "module/module.h"

#include <dirent.h>
#include <lauxlib.h>
#include <limits.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>

extern const npr_embedded npr_cli_files[];

typedef struct {
    npr_catcher catcher; /* first, so that a catcher leads back to its script */
    lua_State *L;
} script;

static cli_run *run_of(lua_State *L) {
    return lua_touserdata(L, lua_upvalueindex(1));
}

static void unwind_through_lua(npr_catcher *catcher) {
    lua_State *L = ((script *)catcher)->L;
    lua_pushnil(L);
    lua_error(L);
}

static int push_bytes(lua_State *L, npr_bytes bytes) {
    lua_pushlstring(L, bytes.data, bytes.size);
    return 1;
}

/* fail(status, message): "misuse", "bad_rules", or anything else for a refusal. */
static int fail(lua_State *L) {
    const char *status = luaL_checkstring(L, 1);
    npr_fail(run_of(L)->setup,
             strcmp(status, "misuse") == 0      ? NPR_MISUSE
             : strcmp(status, "bad_rules") == 0 ? NPR_BAD_RULES
                                                : NPR_BAD_INPUT,
             "%s", luaL_checkstring(L, 2));
}

static int embedded(lua_State *L) {
    npr_bytes file = npr_find_embedded(npr_cli_files, luaL_checkstring(L, 1));
    return file.data ? push_bytes(L, file) : 0;
}

static int read_graph(lua_State *L) {
    return push_bytes(L, cli_read_graph(run_of(L)->setup, run_of(L), luaL_checkstring(L, 1)));
}

/* read_requests(path): a list of { text, line }. */
static int read_requests(lua_State *L) {
    cli_requests *requests = cli_open_requests(run_of(L)->setup, luaL_checkstring(L, 1));
    npr_bytes text;
    size_t lines_before;
    lua_newtable(L);
    for (lua_Integer i = 1; cli_next_request(requests, &text, &lines_before); i++) {
        lua_newtable(L);
        push_bytes(L, npr_skip_byte_order_mark(run_of(L)->setup, text));
        lua_setfield(L, -2, "text");
        lua_pushinteger(L, (lua_Integer)lines_before + 1);
        lua_setfield(L, -2, "line");
        lua_rawseti(L, -2, i);
    }
    return 1;
}

/* list(folder): the names in it, in order, or nil if it is no folder. */
static int list(lua_State *L) {
    struct dirent **entries;
    int count = scandir(luaL_checkstring(L, 1), &entries, NULL, alphasort);
    if (count < 0)
        return 0;
    lua_newtable(L);
    for (int i = 0; i < count; i++) {
        lua_pushstring(L, entries[i]->d_name);
        lua_rawseti(L, -2, i + 1);
        free(entries[i]);
    }
    free((void *)entries);
    return 1;
}

static int real_path(lua_State *L) {
    char real[PATH_MAX];
    lua_pushstring(L, realpath(luaL_checkstring(L, 1), real));
    return 1;
}

static int temporary_folder(lua_State *L) {
    lua_pushstring(L, cli_temporary_folder(run_of(L)->setup));
    return 1;
}

static double seconds_of_children(void) {
    struct rusage used = {0};
    getrusage(RUSAGE_CHILDREN, &used);
    timeradd(&used.ru_utime, &used.ru_stime, &used.ru_utime);
    return (double)used.ru_utime.tv_sec + (double)used.ru_utime.tv_usec / 1e6;
}

/* spawn({program, argument...} [, most seconds]): its exit status, all that it printed, and its processor time. */
static int spawn(lua_State *L) {
    npr_call *call = run_of(L)->setup;
    size_t count = (size_t)luaL_len(L, 1);
    const char **argv = NPR_NEW(call, const char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        lua_geti(L, 1, (lua_Integer)i + 1);
        argv[i] = npr_format(call, "%s", luaL_checkstring(L, -1));
        lua_pop(L, 1);
    }
    npr_bytes output;
    double before = seconds_of_children();
    lua_pushinteger(L, cli_spawn(call, argv, true, (unsigned)luaL_optinteger(L, 2, 0), &output));
    push_bytes(L, output);
    lua_pushnumber(L, seconds_of_children() - before);
    return 3;
}

static int human_bytes(lua_State *L) {
    lua_pushstring(L, cli_human_bytes(run_of(L)->setup, luaL_checkinteger(L, 1)));
    return 1;
}

static void push_words(lua_State *L, cli_words words) {
    lua_newtable(L);
    for (size_t i = 0; i < words.count; i++) {
        lua_pushstring(L, words.items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

/* So that `require "cli.name"` gives cli/lua/name.lua, and `require "verify.name"` gives verify/name.lua. */
static void preload_scripts(lua_State *L) {
    static const char folder[] = "tools/";
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    for (const npr_embedded *file = npr_cli_files; file->path; file++) {
        if (strncmp(file->path, folder, strlen(folder)) != 0 || !strstr(file->path, ".lua"))
            continue;
        const char *name = file->path + strlen(folder);
        lua_pushlstring(L, name, strcspn(name, "/"));
        lua_pushstring(L, ".");
        lua_pushlstring(L, basename(name), strcspn(basename(name), "."));
        lua_concat(L, 3);
        if (luaL_loadbuffer(L, file->content.data, file->content.size, lua_pushfstring(L, "=%s", file->path)) != LUA_OK)
            lua_error(L);
        lua_remove(L, -2);
        lua_rawset(L, -3);
    }
    lua_pushcfunction(L, luaopen_npurules);
    lua_setfield(L, -2, "npurules");
}

static int run_script(lua_State *L) {
    static const luaL_Reg functions[] = {{"fail", fail},
                                         {"embedded", embedded},
                                         {"read_graph", read_graph},
                                         {"read_requests", read_requests},
                                         {"list", list},
                                         {"real_path", real_path},
                                         {"temporary_folder", temporary_folder},
                                         {"spawn", spawn},
                                         {"human_bytes", human_bytes},
                                         {NULL, NULL}};
    cli_run *run = lua_touserdata(L, 1);
    luaL_openlibs(L);
    preload_scripts(L);
    lua_newtable(L);
    lua_pushvalue(L, 1);
    luaL_setfuncs(L, functions, 1);
    lua_newtable(L);
    for (int option = 0; option < OPTION_COUNT; option++) {
        push_words(L, run->options[option]);
        lua_setfield(L, -2, cli_options[option].name);
    }
    lua_setfield(L, -2, "options");
    push_words(L, run->operands);
    lua_setfield(L, -2, "operands");
    lua_setglobal(L, "cli");
    lua_getglobal(L, "require");
    lua_pushfstring(L, "cli.%s", run->command->name);
    lua_call(L, 1, 1);
    return 1;
}

static void close_state(void *L) {
    lua_close(L);
}

/* A script returns its exit status. */
int cli_script(cli_run *run) {
    npr_call *call = run->setup;
    script running = {{unwind_through_lua}, luaL_newstate()};
    lua_State *L = running.L;
    if (!L)
        npr_fail_no_memory(call);
    npr_defer(call, close_state, L);
    npr_catcher *outer = call->catcher;
    call->catcher = &running.catcher;
    lua_pushcfunction(L, run_script);
    lua_pushlightuserdata(L, run);
    int lua_status = lua_pcall(L, 1, 1, 0);
    call->catcher = outer;
    if (lua_status != LUA_OK && call->status != NPR_OK)
        npr_fail(call, call->status, "%s", call->message);
    if (lua_status != LUA_OK)
        npr_fail(call, NPR_BAD_INPUT, "%s", luaL_tolstring(L, -1, NULL));
    return (int)lua_tointeger(L, -1);
}
