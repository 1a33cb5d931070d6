/* Runs Lua for the engine, and turns whatever goes wrong there into a fault with a file and a line. */
#include "policy/host.h"

#include "core/embedded.h"

#include <lualib.h>
#include <stdio.h>
#include <string.h>

int luaopen_lpeg(lua_State *L);

enum { DEEPEST_FRAME = 100 };

typedef struct {
    npr_catcher catcher; /* first, so that a catcher leads back to its run */
    lua_State *worker;
    npr_host_body *body;
    void *data;
} run;

/* Inside Lua a fault has to leave as a Lua error: jumping over the interpreter's frames would corrupt it. */
static void unwind_through_lua(npr_catcher *catcher) {
    lua_State *L = ((run *)catcher)->worker;
    lua_settop(L, 0);
    lua_pushnil(L);
    lua_error(L);
}

static int run_body(lua_State *L) {
    npr_policy *policy = npr_policy_of(L);
    const run *current = (run *)policy->call->catcher;
    current->body(policy->call, L, current->data);
    return 0;
}

/* Finds the innermost frame of a rule file's own code, whose source is named "@file". Moves `*message` past the
 * position that Lua put there, whose path may be cut short. */
static bool locate_frame(lua_State *L, char *place, size_t size, const char **message) {
    lua_Debug frame;
    for (int level = 0; level < DEEPEST_FRAME && lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sl", &frame);
        size_t length = strlen(frame.short_src);
        if (strncmp(*message, frame.short_src, length) == 0 && (*message)[length] == ':') {
            const char *after_line = *message + length + 1 + strspn(*message + length + 1, "-0123456789");
            *message = after_line + strspn(after_line, ": ");
        }
        if (frame.source[0] == '@')
            return snprintf(place, size, "%s:%d", frame.source + 1, frame.currentline) > 0;
    }
    return false;
}

static int push_blamed_place(lua_State *L) {
    if (lua_rawgeti(L, LUA_REGISTRYINDEX, NPR_SLOT_BLAME) != LUA_TTABLE)
        return 0;
    lua_getfield(L, 1, "file");
    lua_getfield(L, 1, "line");
    lua_pushfstring(L, "%s:%I", lua_tostring(L, -2), lua_tointeger(L, -1));
    return 1;
}

/* A limit can also be hit in the engine's own Lua, while it works on a rule file. That says what it is working on. */
static void locate_blame(npr_policy *policy, char *place, size_t size) {
    lua_pushcfunction(policy->state, push_blamed_place);
    if (lua_pcall(policy->state, 0, 1, 0) == LUA_OK && lua_type(policy->state, -1) == LUA_TSTRING)
        snprintf(place, size, "%s", lua_tostring(policy->state, -1));
    lua_settop(policy->state, 0);
}

static _Noreturn void fail_run(npr_call *call, int lua_status) {
    npr_policy *policy = call->policy;
    lua_State *L = policy->worker;
    npr_refusal refusal = policy->heap.refusal;
    npr_status status = call->status;
    const char *message = call->message;
    if (status == NPR_OK) {
        status = NPR_BAD_RULES;
        message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "an error without a message";
        /* Lua's libraries have their own words for a buffer or a stack that could not grow. */
        bool starved = lua_status == LUA_ERRMEM || strstr(message, "memory") || strstr(message, "stack overflow");
        if (refusal != NPR_REFUSED_NOTHING && starved) {
            status = refusal == NPR_REFUSED_BY_ALLOCATOR ? NPR_NO_MEMORY : NPR_BAD_RULES;
            message = npr_refusal_text(refusal);
        }
    }
    bool located = call->status != NPR_OK || status == NPR_NO_MEMORY; /* npr_fail() has seen to the place */
    char place[1024] = "";
    char cause[NPR_MESSAGE_SIZE];
    bool in_rule = !located && locate_frame(L, place, sizeof place, &message);
    snprintf(cause, sizeof cause, "%s", message);
    policy->worker = NULL; /* after an error inside a hook, even a thread that is reset never runs a hook again */
    lua_pushboolean(policy->state, false);
    lua_rawseti(policy->state, LUA_REGISTRYINDEX, NPR_SLOT_WORKER);
    npr_set_sandboxed(&policy->heap, false);
    if (refusal != NPR_REFUSED_NOTHING || lua_gc(policy->state, LUA_GCISRUNNING)) /* or the next rule would pay */
        lua_gc(policy->state, LUA_GCCOLLECT);
    if (!located && !in_rule && !policy->loaded)
        locate_blame(policy, place, sizeof place);
    call->place = place[0] ? place : call->place;
    npr_fail(call, status, "%s", cause);
}

static int create_worker(lua_State *L) {
    lua_State *worker = lua_newthread(L);
    lua_rawseti(L, LUA_REGISTRYINDEX, NPR_SLOT_WORKER);
    npr_policy_of(L)->worker = worker;
    return 0;
}

void npr_host_enter(npr_call *call, npr_host_body *body, void *data) {
    npr_policy *policy = call->policy;
    npr_collect_if_large(policy->state);
    if (policy->call) {
        luaL_checkstack(policy->worker, LUA_MINSTACK, NULL);
        body(call, policy->worker, data);
        return;
    }
    if (!policy->worker) {
        lua_pushcfunction(policy->state, create_worker);
        lua_pcall(policy->state, 0, 0, 0);
        lua_settop(policy->state, 0);
        if (!policy->worker)
            npr_fail_no_memory(call);
    }
    npr_catcher *outer = call->catcher;
    run current = {{unwind_through_lua}, policy->worker, body, data};
    policy->call = call;
    policy->run_number++;
    call->catcher = &current.catcher;
    lua_pushcfunction(policy->worker, run_body);
    int results;
    int lua_status = lua_resume(policy->worker, policy->state, 0, &results);
    call->catcher = outer;
    policy->call = NULL;
    if (lua_status != LUA_OK)
        fail_run(call, lua_status);
}

void npr_host_run(npr_call *call, npr_host_body *body, void *data) {
    npr_limits_start(call);
    npr_host_enter(call, body, data);
}

void npr_push_entry(lua_State *L, const char *name) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, NPR_SLOT_MAIN);
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
}

/* `require`, for the modules that are built in: "name" is compiler/name.lua, and "schemas.name" is schemas/name.lua. */
static int require_embedded(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    if (lua_getfield(L, 2, name) != LUA_TNIL)
        return 1;
    const char *dot = strchr(name, '.');
    const char *path =
        lua_pushfstring(L, dot ? "=schemas/%s.lua" : "=engine/policy/compiler/%s.lua", dot ? dot + 1 : name);
    npr_bytes source = npr_find_embedded(npr_engine_files, path + 1);
    if (luaL_loadbufferx(L, source.data, source.size, path, "b") != LUA_OK)
        return lua_error(L);
    lua_call(L, 0, 1);
    lua_pushvalue(L, -1);
    lua_setfield(L, 2, name);
    return 1;
}

static int open_native(lua_State *L) {
    lua_newtable(L);
    luaL_setfuncs(L, npr_native_services, 0);
    luaL_setfuncs(L, npr_native_linking, 0);
    luaL_setfuncs(L, npr_native_evaluation, 0);
    luaL_setfuncs(L, npr_native_sources, 0);
    return 1;
}

static void open_libraries(npr_call *call, lua_State *L, void *data) {
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base}, {"string", luaopen_string}, {"table", luaopen_table}, {"math", luaopen_math},
        {"utf8", luaopen_utf8},    {"lpeg", luaopen_lpeg},     {"native", open_native}};
    (void)call;
    (void)data;
    for (size_t i = 0; i < NPR_COUNT(libraries); i++)
        luaL_requiref(L, libraries[i].name, libraries[i].func, true);
    lua_register(L, "require", require_embedded);
    lua_pushcfunction(L, require_embedded);
    lua_pushliteral(L, "main");
    lua_call(L, 1, 1);
    lua_rawseti(L, LUA_REGISTRYINDEX, NPR_SLOT_MAIN);
}

void npr_host_open(npr_call *call) {
    npr_policy *policy = call->policy;
    npr_open_heap(call, policy);
    policy->state = lua_newstate(npr_lua_allocate, &policy->heap);
    if (!policy->state)
        npr_fail_no_memory(call);
    *(npr_policy **)lua_getextraspace(policy->state) = policy;
    lua_gc(policy->state, LUA_GCSTOP); /* most engines make little garbage; heap.c sees to those that make more */
    npr_host_run(call, open_libraries, NULL);
}
