/* Bounds on the work and the time that rules take. docs/limits.md states them.
 *
 * Steps are counted, so that an endless loop fails alike everywhere. A clock backs them up, because one step can be
 * slow, such as comparing two long strings. Counting every instruction halves Lua's speed, so that is done only while a
 * rule file's own code runs; a tree pays a step for each item of a loop. */
#include "core/checked.h"
#include "core/clock.h"
#include "policy/host.h"

enum {
    DERIVED_BYTES = 256 * 1024 * 1024, /* of lists and text, for one answer */
    BULK_BYTES = 1024 * 1024 * 1024,   /* of arrays and their text, for one answer */
    COPIES_OF_BULK = 8,                /* that text may make, as it grows and passes from template to template */
    MAX_STEPS = 50 * 1000 * 1000,
    STEPS_FORGIVEN = 20 * 1000, /* at each run: a large graph needs many runs, but cannot have the limit for each */
    STEPS_PER_CHECK = 50,
    TERMS_PER_STEP = 50,
};
static const double max_seconds = 0.8;
static const double seconds_forgiven = 0.002;
static const double seconds_per_bulk_byte = 10e-9;
static const double seconds_per_term = 20e-9;

void npr_limits_start(npr_call *call) {
    call->rule_steps = npr_max(0, call->rule_steps - STEPS_FORGIVEN);
    call->rule_seconds = call->rule_seconds > seconds_forgiven ? call->rule_seconds - seconds_forgiven : 0;
    call->next_check = call->rule_steps + STEPS_PER_CHECK;
    call->policy->limits = (npr_limits){.arena_bytes = call->arena->held};
    call->policy->heap.refusal = NPR_REFUSED_NOTHING;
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
    bool sandboxed = call->policy->heap.sandboxed;
    if (!sandboxed)
        limits->seconds += elapsed;
    call->rule_seconds += elapsed;
    /* Only a rule file's own code answers for the time such code took, or an innocent rule would be blamed. */
    return (sandboxed ? call->rule_seconds : limits->seconds) > max_seconds * (double)(1 + call->rule_scale);
}

/* Gives what is wrong if the rules have now passed a limit, or NULL. */
static const char *excess_of(npr_call *call) {
    npr_limits *limits = &call->policy->limits;
    call->next_check = call->rule_steps + STEPS_PER_CHECK;
    size_t allowed = DERIVED_BYTES * (size_t)(1 + call->rule_scale) + COPIES_OF_BULK * (size_t)limits->bulk_bytes;
    if (call->arena->held > limits->arena_bytes + allowed)
        return "the rules make more than 256 MiB of lists and text";
    if (call->rule_steps > MAX_STEPS * (1 + call->rule_scale) || out_of_time(call, limits))
        return "the rules run too long; the limits are 50 million steps and 0.8 seconds";
    return NULL;
}

void npr_check_limits(npr_call *call) {
    const char *excess = excess_of(call);
    if (excess)
        npr_fail(call, NPR_BAD_RULES, "%s", excess);
}

/* A model's weights are as large as they are, so work on them earns the time and the memory that it takes. */
void npr_charge_bulk(npr_call *call, int64_t bytes) {
    npr_limits *limits = &call->policy->limits;
    limits->bulk_bytes = npr_saturating_add(limits->bulk_bytes, bytes);
    npr_limit(call, (size_t)limits->bulk_bytes, BULK_BYTES, "bytes of arrays for one answer");
    limits->seconds -= seconds_per_bulk_byte * (double)bytes;
    call->rule_seconds -= seconds_per_bulk_byte * (double)bytes;
    npr_charge(call, 1);
}

void npr_charge_search(npr_call *call, size_t terms) {
    call->policy->limits.seconds -= seconds_per_term * (double)terms;
    call->rule_seconds -= seconds_per_term * (double)terms;
    npr_charge(call, terms / TERMS_PER_STEP);
}

void npr_limit_emitted(npr_call *call, size_t size) {
    size_t allowed = NPR_EMITTED_BYTES * (size_t)(1 + call->rule_scale) + (size_t)call->policy->limits.bulk_bytes;
    npr_limit(call, size, allowed, "bytes of emitted text");
}

/* As a Lua error, so that it is blamed on the line of Lua that is running. */
void npr_charge_lua(lua_State *L, int64_t steps) {
    npr_call *call = npr_policy_of(L)->call;
    call->rule_steps += steps;
    const char *excess = call->rule_steps >= call->next_check ? excess_of(call) : NULL;
    if (excess) {
        lua_pushstring(L, excess);
        lua_error(L);
    }
}

static void count_steps(lua_State *L, lua_Debug *frame) {
    (void)frame;
    npr_collect_if_large(L);
    npr_charge_lua(L, STEPS_PER_CHECK);
}

/* Calls the function at the bottom of the stack with the rest, and with that hook. Gives its first result. */
static int call_with_hook(lua_State *L, lua_Hook hook) {
    lua_Hook outer = lua_gethook(L);
    if (hook != outer) /* setting it starts the count anew, by which a loop of nested calls would go free */
        lua_sethook(L, hook, LUA_MASKCOUNT, STEPS_PER_CHECK);
    lua_call(L, lua_gettop(L) - 1, 1);
    if (hook != outer)
        lua_sethook(L, outer, LUA_MASKCOUNT, STEPS_PER_CHECK);
    return 1;
}

/* uncounted(f, ...): calls f at full speed, even within the sandbox. It must run a user's code only through
 * sandboxed(), and do no more work than the engine's own limits allow. */
int npr_lua_uncounted(lua_State *L) {
    return call_with_hook(L, NULL);
}

/* sandboxed(f, ...): calls f under the tighter limits. */
int npr_lua_sandboxed(lua_State *L) {
    npr_heap *heap = &npr_policy_of(L)->heap;
    bool outermost = !heap->sandboxed;
    if (outermost)
        npr_set_sandboxed(heap, true);
    call_with_hook(L, count_steps);
    if (outermost)
        npr_set_sandboxed(heap, false);
    return 1;
}
