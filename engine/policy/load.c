/* Makes, examines and destroys policies. Each has a Lua state of its own, so a failed load touches no other. */
#include "policy/host.h"

#include <string.h>

typedef struct {
    const npr_rules *rules;
    const npr_source *const *sources;
    const char *entry; /* of compiler/main.lua */
    const char *text;  /* what an entry takes or gives */
} loading;

void npr_policy_destroy(npr_policy *policy) {
    if (!policy)
        return;
    npr_close_heap(&policy->heap);
    npr_arena_free(&policy->formats.arena);
    npr_arena arena = policy->arena;
    npr_arena_free(&arena);
}

static npr_policy *new_policy(npr_call *call) {
    npr_arena arena = {.allocator = call->arena->allocator};
    npr_policy *policy = npr_arena_take(&arena, sizeof *policy);
    if (!policy)
        npr_fail_no_memory(call);
    *policy = (npr_policy){.arena = arena, .formats.arena.allocator = arena.allocator};
    return policy;
}

static void call_with_rules(npr_call *call, lua_State *L, const loading *job, int results) {
    const npr_rules *rules = job->rules;
    npr_push_entry(L, job->entry);
    lua_pushstring(L, rules->target ? rules->target : rules->text ? "(rules)" : "default");
    if (rules->text)
        lua_pushlstring(L, rules->text, rules->text_size);
    else
        lua_pushnil(L);
    lua_pushstring(L, npr_full_search_path(call, rules->search_path));
    lua_newtable(L);
    for (size_t i = 0; i < rules->setting_count; i++) {
        lua_pushstring(L, rules->settings[i] ? rules->settings[i] : "");
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_call(L, 4, results);
}

static void load_in_lua(npr_call *call, lua_State *L, void *job) {
    call_with_rules(call, L, job, 1);
    npr_read_export(call, L);
    call->policy->loaded = true;
}

static void check_in_lua(npr_call *call, lua_State *L, void *job) {
    call_with_rules(call, L, job, 0);
}

/* Calls an entry that takes a string or nothing, and gives JSON. */
static void exchange_text(npr_call *call, lua_State *L, void *data) {
    loading *job = data;
    npr_push_entry(L, job->entry);
    lua_pushstring(L, job->text);
    lua_call(L, 1, 1);
    job->text = npr_copy_string(call, lua_tostring(L, -1), lua_rawlen(L, -1));
}

static void load(npr_call *call, void *job) {
    npr_host_open(call);
    npr_host_run(call, load_in_lua, job);
}

static void find_faults(npr_call *call, void *job) {
    npr_host_run(call, check_in_lua, job);
}

static void check(npr_call *call, void *data) {
    loading *job = data;
    npr_host_open(call);
    npr_status status = npr_try(call, find_faults, job);
    if (status == NPR_NO_MEMORY)
        npr_fail_no_memory(call);
    call->status = NPR_OK;
    call->rule_steps = 0;
    call->rule_seconds = 0;
    job->entry = "faults";
    job->text = status == NPR_OK ? NULL : call->message;
    npr_host_run(call, exchange_text, job);
    call->message[0] = '\0';
}

/* Runs `body` with a new policy in place of the call's. */
static npr_policy *with_new_policy(npr_call *call, void (*body)(npr_call *call, void *data), loading *job) {
    npr_policy *earlier = call->policy;
    npr_policy *policy = call->policy = new_policy(call);
    policy->sources = job->sources;
    call->listener.trace = NULL; /* tabulating takes decisions, but about no request */
    npr_status status = npr_try(call, body, job);
    call->policy = earlier;
    if (status != NPR_OK) {
        npr_policy_destroy(policy);
        npr_fail(call, status, "%s", call->message);
    }
    return policy;
}

npr_policy *npr_policy_load(npr_call *call, const npr_rules *rules, const npr_source *const *sources) {
    return with_new_policy(call, load, &(loading){.rules = rules, .sources = sources, .entry = "load"});
}

const char *npr_policy_check(npr_call *call, const npr_rules *rules, const npr_source *const *sources) {
    loading job = {.rules = rules, .sources = sources, .entry = "check"};
    npr_policy_destroy(with_new_policy(call, check, &job));
    return job.text;
}

const char *npr_policy_describe(npr_call *call) {
    loading job = {.entry = "describe"};
    npr_host_run(call, exchange_text, &job);
    return job.text;
}

const char *npr_policy_outline(npr_call *call) {
    loading job = {.entry = "outline"};
    npr_host_run(call, exchange_text, &job);
    return job.text;
}
