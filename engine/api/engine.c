/* Engines: their life, their rules and their calls. */
#include "api/engine.h"

/* Each pass defines the raw facts of its scopes beside the code that has them. */
// clang-format off
#define SCOPES(EACH) \
    EACH(graph) EACH(rewrite) EACH(op) EACH(operand) EACH(placement) EACH(storage) EACH(block) EACH(run) EACH(buffer) \
    EACH(move) EACH(tiling) EACH(tile) EACH(concat) EACH(tensor) EACH(kernel) EACH(definition) EACH(stripe) EACH(call) EACH(file) EACH(space) EACH(arena) \
    EACH(slot) EACH(argument) EACH(entry) EACH(plan) EACH(subproblem)
// clang-format on
#define DECLARE(scope) extern const npr_source npr_##scope##_source;
#define LIST(scope) &npr_##scope##_source,
SCOPES(DECLARE)
static const npr_source *const sources[] = {SCOPES(LIST) NULL};

const char *npr_version(void) {
    return NPR_VERSION;
}

npr_engine *npr_engine_create(const npr_allocator *allocator) {
    npr_allocator chosen = allocator && allocator->resize ? *allocator : npr_system_allocator();
    npr_engine *engine = chosen.resize(chosen.user, NULL, 0, sizeof *engine);
    if (!engine)
        return NULL;
    *engine = (npr_engine){.arenas = {{.allocator = chosen}, {.allocator = chosen}}};
    for (int i = 0; i < 2; i++) {
        if (!npr_arena_take(&engine->arenas[i], 1)) {
            npr_engine_destroy(engine);
            return NULL;
        }
        engine->emptied[i] = engine->arenas[i];
    }
    return engine;
}

void npr_engine_destroy(npr_engine *engine) {
    if (!engine)
        return;
    npr_allocator allocator = engine->arenas[0].allocator;
    npr_policy_destroy(engine->policy);
    npr_arena_free(&engine->arenas[0]);
    npr_arena_free(&engine->arenas[1]);
    allocator.resize(allocator.user, engine, sizeof *engine, 0);
}

const char *npr_engine_message(const npr_engine *engine) {
    return engine ? engine->message : "there is no engine";
}

npr_status npr_engine_run(npr_engine *engine, void (*body)(npr_call *call, void *data), void *data) {
    if (!engine || engine->busy)
        return NPR_MISUSE;
    int previous = engine->turn;
    engine->turn = !previous;
    engine->busy = true;
    engine->message[0] = '\0';
    npr_call call = {.arena = &engine->arenas[engine->turn],
                     .policy = engine->policy,
                     .listener = engine->listener,
                     .message = engine->message};
    npr_status status = npr_try(&call, body, data);
    npr_arena_rewind(&engine->arenas[previous], engine->emptied[previous]);
    engine->busy = false;
    return status;
}

void npr_require_rules(npr_call *call) {
    if (!call->policy)
        npr_fail(call, NPR_MISUSE, "the engine has no rules; call npr_engine_load first");
}

typedef struct {
    npr_engine *engine;
    const void *given;
    const char **text;
} job;

static npr_rules read_rules(npr_call *call, const npr_rules *given) {
    npr_rules rules = {0};
    if (given)
        npr_read_versioned(call, &rules, sizeof rules, given);
    npr_require_present(call, (const void *)rules.settings, rules.setting_count, "settings");
    return rules;
}

static void load(npr_call *call, void *data) {
    const job *j = data;
    npr_rules rules = read_rules(call, j->given);
    npr_policy *loaded = npr_policy_load(call, &rules, sources);
    npr_policy_destroy(j->engine->policy);
    j->engine->policy = loaded;
}

npr_status npr_engine_load(npr_engine *engine, const npr_rules *rules) {
    return npr_engine_run(engine, load, &(job){.engine = engine, .given = rules});
}

static void check(npr_call *call, void *data) {
    const job *j = data;
    npr_rules rules = read_rules(call, j->given);
    npr_require_present(call, (const void *)j->text, 1, "faults");
    *j->text = npr_policy_check(call, &rules, sources);
}

npr_status npr_engine_check(npr_engine *engine, const npr_rules *rules, const char **faults) {
    return npr_engine_run(engine, check, &(job){.given = rules, .text = faults});
}

static void describe(npr_call *call, void *data) {
    const job *j = data;
    npr_require_rules(call);
    npr_require_present(call, (const void *)j->text, 1, "description");
    *j->text = npr_policy_describe(call);
}

npr_status npr_engine_describe(npr_engine *engine, const char **description) {
    return npr_engine_run(engine, describe, &(job){.text = description});
}

static void listen(npr_call *call, void *data) {
    const job *j = data;
    npr_listener listener = {0};
    if (j->given)
        npr_read_versioned(call, &listener, sizeof listener, j->given);
    j->engine->listener = listener;
}

npr_status npr_engine_listen(npr_engine *engine, const npr_listener *listener) {
    return npr_engine_run(engine, listen, &(job){.engine = engine, .given = listener});
}
