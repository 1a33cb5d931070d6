/* Bounds on the memory and the time that rules take. docs/limits.md states them.
 *
 * Steps are counted, so that an endless loop fails alike everywhere. A clock backs them up, because one step can be
 * slow, such as comparing two long strings. Counting every instruction halves Lua's speed, so that is done only while a
 * rule file's own code runs; a tree pays a step for each item of a loop. */
#include "core/checked.h"
#include "core/clock.h"
#include "policy/host.h"

#include <math.h>

enum {
    SANDBOX_BYTES = 64 * 1024 * 1024,
    TOTAL_BYTES = 256 * 1024 * 1024,   /* higher, so that what a function hoards cannot starve later requests */
    DERIVED_BYTES = 256 * 1024 * 1024, /* of lists and text, for one answer */
    SANDBOX_ROOM = 256 * 1024,
    SANDBOX_STRING_BYTES = 1024 * 1024,
    UNCOLLECTED_BYTES = 4 * 1024 * 1024,
    MAX_STEPS = 50 * 1000 * 1000,
    STEPS_FORGIVEN = 20 * 1000, /* at each run: a large graph needs many runs, but cannot have the limit for each */
    STEPS_PER_CHECK = 50,
};
static const double max_seconds = 0.8;
static const double seconds_forgiven = 0.002;

void *npr_lua_allocate(void *policy, void *block, size_t old_size, size_t new_size) {
    npr_limits *limits = &((npr_policy *)policy)->limits;
    size_t held = block ? old_size : 0; /* for a new block, Lua passes its type in `old_size` */
    if (new_size > held) {
        size_t limit = limits->sandboxed ? limits->sandbox_bytes : TOTAL_BYTES;
        bool long_string = limits->sandboxed && !block && old_size == LUA_TSTRING && new_size > SANDBOX_STRING_BYTES;
        if (long_string || new_size > limit || limits->bytes - held > limit - new_size) {
            limits->refusal = long_string ? NPR_REFUSED_STRING : NPR_REFUSED_TOTAL;
            return NULL;
        }
    }
    if (!block && new_size == 0)
        return NULL;
    void *resized = npr_resize_block(policy, block, held, new_size);
    if (resized || new_size == 0)
        limits->bytes = limits->bytes - held + new_size;
    else
        limits->refusal = NPR_REFUSED_BY_ALLOCATOR;
    return resized;
}

const char *npr_refusal_text(npr_refusal refusal) {
    if (refusal == NPR_REFUSED_STRING)
        return "a string would pass the limit of 1 MiB";
    return refusal == NPR_REFUSED_TOTAL ? "the rules would pass their memory limit of 64 MiB" : "out of memory";
}

void npr_check_linked_bytes(lua_State *L) {
    if (npr_policy_of(L)->arena.held > SANDBOX_BYTES)
        luaL_error(L, "%s", npr_refusal_text(NPR_REFUSED_TOTAL));
}

void npr_limits_start(npr_call *call) {
    npr_limits *limits = &call->policy->limits;
    call->rule_steps = npr_max(0, call->rule_steps - STEPS_FORGIVEN);
    call->rule_seconds = fmax(0, call->rule_seconds - seconds_forgiven);
    *limits = (npr_limits){
        .bytes = limits->bytes, .arena_bytes = call->arena->held, .next_check = call->rule_steps + STEPS_PER_CHECK};
}

/* The thread's own clock ignores a busy machine, but takes a system call, so the wall clock rations its readings. */
static bool out_of_time(npr_call *call, npr_limits *limits) {
    double now = npr_seconds(CLOCK_MONOTONIC);
    bool first_check = limits->next_reading == 0;
    if (now < limits->next_reading)
        return false;
    limits->next_reading = now + 0.01;
    if (first_check)
        return false;
    double used = npr_seconds(CLOCK_THREAD_CPUTIME_ID);
    double elapsed = limits->last_reading > 0 ? used - limits->last_reading : 0;
    limits->last_reading = used;
    if (!limits->sandboxed)
        limits->seconds += elapsed;
    call->rule_seconds += elapsed;
    /* Only a rule file's own code answers for the time such code took, or an innocent rule would be blamed. */
    return (limits->sandboxed ? call->rule_seconds : limits->seconds) > max_seconds * (double)(1 + call->rule_scale);
}

/* Gives what is wrong if the rules have now passed a limit, or NULL. */
static const char *spend(npr_call *call, int64_t steps) {
    npr_limits *limits = &call->policy->limits;
    call->rule_steps += steps;
    if (call->rule_steps < limits->next_check)
        return NULL;
    limits->next_check = call->rule_steps + STEPS_PER_CHECK;
    if (call->arena->held > limits->arena_bytes + DERIVED_BYTES * (size_t)(1 + call->rule_scale))
        return "the rules make more than 256 MiB of lists and text";
    if (call->rule_steps > MAX_STEPS * (1 + call->rule_scale) || out_of_time(call, limits))
        return "the rules run too long; the limits are 50 million steps and 0.8 seconds";
    return NULL;
}

void npr_charge(npr_call *call, size_t steps) {
    const char *excess = spend(call, (int64_t)steps);
    if (excess)
        npr_fail(call, NPR_BAD_RULES, "%s", excess);
}

/* As a Lua error, so that it is blamed on the line of Lua that is running. */
void npr_charge_lua(lua_State *L, int64_t steps) {
    const char *excess = spend(npr_policy_of(L)->call, steps);
    if (excess) {
        lua_pushstring(L, excess);
        lua_error(L);
    }
}

void npr_collect_if_large(lua_State *L) {
    if (npr_policy_of(L)->limits.bytes > UNCOLLECTED_BYTES && !lua_gc(L, LUA_GCISRUNNING))
        lua_gc(L, LUA_GCRESTART);
}

static void count_steps(lua_State *L, lua_Debug *frame) {
    (void)frame;
    npr_collect_if_large(L);
    npr_charge_lua(L, STEPS_PER_CHECK);
}

static void start_counting(lua_State *L) {
    lua_sethook(L, count_steps, LUA_MASKCOUNT, STEPS_PER_CHECK);
}

/* uncounted(f, ...): within the sandbox, calls f at full speed and gives its first result. It must run no user's code,
 * and do no more work than the engine's own limits allow. */
int npr_lua_uncounted(lua_State *L) {
    lua_sethook(L, NULL, 0, 0);
    lua_call(L, lua_gettop(L) - 1, 1);
    start_counting(L);
    return 1;
}

/* sandboxed(f, ...): calls f under the tighter limits, and gives its first result. */
int npr_lua_sandboxed(lua_State *L) {
    npr_limits *limits = &npr_policy_of(L)->limits;
    bool outermost = !limits->sandboxed;
    if (outermost) {
        start_counting(L);
        /* After one function has hoarded up to the limit, the others still get a little room. */
        int64_t with_room = npr_min((int64_t)limits->bytes + SANDBOX_ROOM, 2 * SANDBOX_BYTES);
        limits->sandbox_bytes = (size_t)npr_max(SANDBOX_BYTES, with_room);
    }
    limits->sandboxed = true;
    lua_call(L, lua_gettop(L) - 1, 1);
    limits->sandboxed = !outermost;
    if (outermost)
        lua_sethook(L, NULL, 0, 0);
    return 1;
}
