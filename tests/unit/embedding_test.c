#include "workloads.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

static int64_t parameter(npr_engine *engine, const char *name) {
    int64_t value;
    assert_int_equal(npr_parameter(engine, name, &value), NPR_OK);
    return value;
}

TEST(a_bad_file_leaves_the_old_rules_in_force) {
    npr_engine *engine = open_target(NULL, "ascend910b");
    assert_int_equal(
        load_text(engine, "return { extends = 'base', memory = { ub = 1 },\n params = { block_byte = 1 } }"),
        NPR_BAD_RULES);
    assert_string_equal(
        npr_engine_message(engine),
        "test.lua:2: unknown parameter \"block_byte\"; did you mean \"block_bytes\"? A new one must be in "
        "`declare` first");
    assert_int_equal(parameter(engine, "ub"), 196608);
    assert_int_equal(load_text(engine, "return { extends = 'base', memory = { ub = 1 } }"), NPR_OK);
    assert_int_equal(parameter(engine, "ub"), 1);
    npr_engine_destroy(engine);
}

TEST(requests_from_older_and_newer_callers_work) {
    npr_engine *engine = open_target(NULL, NULL);
    const npr_split_result *result;
    struct {
        npr_split_request known;
        int64_t from_the_future;
    } request = {{.struct_size = offsetof(npr_split_request, io_end), .reuse_end = 1024, .io_end = {true, -1}}, 0};
    assert_int_equal(npr_split(engine, &request.known, &result), NPR_OK); /* io_end is beyond it, so it is not read */
    assert_int_equal(result->segment_count, 1);
    request.known = (npr_split_request){.struct_size = sizeof request, .reuse_end = 1024};
    assert_int_equal(npr_split(engine, &request.known, &result), NPR_OK);
    request.from_the_future = 1;
    assert_int_equal(npr_split(engine, &request.known, &result), NPR_MISUSE);
    assert_null(result);
    npr_engine_destroy(engine);
}

TEST(misuse_is_a_status) {
    npr_engine *engine = npr_engine_create(NULL);
    npr_split_request request = {.struct_size = sizeof request};
    assert_int_equal(npr_split(engine, &request, NULL), NPR_MISUSE);
    assert_contains(npr_engine_message(engine), "no rules");
    assert_int_equal(npr_engine_load(engine, NULL), NPR_OK);
    assert_int_equal(npr_split(NULL, &request, NULL), NPR_MISUSE);
    assert_int_equal(npr_split(engine, NULL, NULL), NPR_MISUSE);
    assert_int_equal(npr_split(engine, &(npr_split_request){0}, NULL), NPR_MISUSE);
    request.block_count = 1;
    assert_int_equal(npr_split(engine, &request, NULL), NPR_MISUSE);
    assert_string_equal(npr_status_name(NPR_MISUSE), "misuse");
    npr_engine_destroy(engine);
}

TEST(a_pool_finds_buffers_by_id) {
    npr_engine *engine = open_target(NULL, NULL);
    const npr_pool_result *pool;
    npr_bytes found;
    npr_pool_request request = {sizeof request, (npr_bytes[]){{"abc", 3}, {NULL, 0}, {"abc", 3}, {"z", 1}}, 4};
    assert_int_equal(npr_pool(engine, &request, &pool), NPR_OK);
    assert_memory_equal(pool->ids, ((int64_t[]){0, 1, 0, 2}), 4 * sizeof(int64_t));
    assert_true(npr_pool_find(pool->image, 2, &found) && found.size == 1 && *(const char *)found.data == 'z');
    assert_true(npr_pool_find(pool->image, 1, &found) && found.size == 0);
    assert_false(npr_pool_find(pool->image, 3, &found) || npr_pool_find(pool->image, -1, &found));
    assert_false(npr_pool_find((npr_bytes){pool->image.data, pool->image.size - 1}, 2, &found));
    npr_engine_destroy(engine);
}

typedef struct {
    npr_engine *engine;
    char variant_rule[32];
    int polls;
} watcher;

static void watch(void *user, const npr_trace_event *event) {
    watcher *w = user;
    assert_int_equal(npr_parameter(w->engine, "ub", NULL), NPR_MISUSE);
    assert_contains(event->json, event->rule);
    if (strcmp(event->decision, "concat_variant") == 0 && event->line > 0)
        snprintf(w->variant_rule, sizeof w->variant_rule, "%s", event->rule);
}

static bool stop_soon(void *user, const npr_progress *progress) {
    return progress->peak < 0 || ++((watcher *)user)->polls < 20;
}

TEST(a_listener_sees_decisions_and_can_cancel) {
    enum { COUNT = 400 };
    watcher w = {.engine = open_target(NULL, "ascend950")};
    int64_t answer;
    npr_engine_listen(w.engine, &(npr_listener){sizeof(npr_listener), &w, watch, stop_soon});
    assert_int_equal(run_concat(w.engine, &answer), NPR_OK);
    assert_string_equal(w.variant_rule, "gapped");

    npr_buffer buffers[COUNT];
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++)
        buffers[i] = (npr_buffer){.lower = i % 40,
                                  .upper = i % 40 + between(&seed, 1, 20),
                                  .size = between(&seed, 1, 999),
                                  .alignment = {true, between(&seed, 1, 99)}};
    npr_plan_request request = {sizeof request, buffers, COUNT, .time_limit = 1e6};
    const npr_plan_result *plan;
    assert_int_equal(npr_plan(w.engine, &request, &plan), NPR_OK);
    assert_true(plan->cancelled && !plan->optimal && plan->peak > plan->lower_bound);
    assert_int_equal(w.polls, 20);
    request.capacity = (npr_optional){true, plan->lower_bound + 500};
    assert_int_equal(npr_plan(w.engine, &request, &plan), NPR_NOT_FOUND);
    assert_contains(npr_engine_message(w.engine), "stopped");
    npr_engine_destroy(w.engine);
}

TEST(the_hosts_lua_is_left_alone) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    npr_engine *engine = open_target(NULL, NULL);
    const char *result;
    const char request[] = "{\"op\":\"tensor_size\",\"dtype\":\"int4\",\"shape\":[3,3]}";
    assert_int_equal(npr_eval(engine, request, strlen(request), 0, &result), NPR_OK);
    assert_string_equal(result, "{\"bytes\":5,\"padded\":64}");
    assert_int_equal(npr_eval(engine, request, 5, 0, &result), NPR_BAD_JSON);
    assert_contains(result, "\"code\":\"bad_json\"");
    npr_engine_destroy(engine);
    assert_int_equal(luaL_dostring(L, "assert(('abc'):find('b+') == 2 and not rule and not debug.gethook())"), LUA_OK);
    lua_close(L);
}

/* The requests include refusals and ever new formats, which must not pile up in the cache. */
TEST(memory_stays_flat) {
#ifdef NPR_SANITIZED
    enum { REQUESTS = 40 * 1000 };
#else
    enum { REQUESTS = 1000 * 1000 };
#endif
    ledger l = {0};
    npr_engine *engine = open_target(&(npr_allocator){ledger_resize, &l}, NULL);
    size_t early_peak = 0;
    for (int i = 0; i < REQUESTS; i++) {
        char format[32];
        int64_t answer;
        snprintf(format, sizeof format, i % 8 ? "{#%d}" : "{#%d", i);
        if (i % 2)
            assert_int_equal(workloads[i / 2 % (i % 999 ? 7 : 10)].run(engine, &answer), NPR_OK);
        else
            assert_int_equal(npr_args(engine, &(npr_args_request){sizeof(npr_args_request), .format = format}, NULL),
                             i % 8 ? NPR_OK : NPR_BAD_INPUT);
        early_peak = i < REQUESTS / 4 ? l.most_bytes : early_peak;
    }
    print_message("peak of %zu bytes after a quarter of the requests, and %zu after all\n", early_peak, l.most_bytes);
    assert_true(l.most_bytes <= early_peak + early_peak / 8);
    npr_engine_destroy(engine);
    assert_int_equal(l.bytes, 0);
}

/* See tests/cli/test_hostile.py. The rules run the code for every other request, starting with the first. */
TEST(hostile_code_leaves_the_engine_as_good_as_new) {
    ledger l = {0};
    npr_engine *engine = open_target(&(npr_allocator){ledger_resize, &l}, "ascend950");
    FILE *cases = fopen(SOURCE_DIR "/tests/cli/hostile.tsv", "r");
    assert_non_null(cases);
    const char *slow_rounds = getenv("NPURULES_ROUNDS");
    char speed[8];
    char code[256];
    int count = 0;
    int64_t fresh;
    assert_int_equal(load_text(engine, "return { extends = 'ascend950', params = { split_size_static = 512 } }"),
                     NPR_OK);
    assert_int_equal(run_split(engine, &fresh), NPR_OK);
    for (; fscanf(cases, " %*[^\t] %7s %255[^\n]", speed, code) == 2; count++) {
        char rules[1024];
        snprintf(
            rules, sizeof rules,
            "local n = 0 return { extends = 'ascend950', decisions = { split_size = { rule 'mine' { first = true,\n"
            "size = function() n = n + 1 if n %% 2 == 1 then %s end return 512 end } } } }",
            code);
        assert_int_equal(load_text(engine, rules), NPR_OK);
        long rounds = strcmp(speed, "slow") != 0 ? 3 : slow_rounds ? strtol(slow_rounds, NULL, 10) : 1;
        for (long round = 0; round < rounds; round++) {
            int64_t answer;
            assert_int_equal(run_split(engine, &answer), NPR_BAD_RULES);
            assert_contains(npr_engine_message(engine), "test.lua:2: ");
            assert_int_equal(run_split(engine, &answer), NPR_OK);
            assert_int_equal(answer, fresh);
            assert_string_equal(npr_engine_message(engine), "");
        }
        assert_true(l.bytes < 72 * 1024 * 1024); /* the garbage of one run, not of all */
    }
    assert_true(count > 0 && feof(cases));
    fclose(cases);
    npr_engine_destroy(engine);
    assert_int_equal(l.bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_bad_file_leaves_the_old_rules_in_force),
                                       cmocka_unit_test(requests_from_older_and_newer_callers_work),
                                       cmocka_unit_test(misuse_is_a_status),
                                       cmocka_unit_test(a_pool_finds_buffers_by_id),
                                       cmocka_unit_test(a_listener_sees_decisions_and_can_cancel),
                                       cmocka_unit_test(the_hosts_lua_is_left_alone),
                                       cmocka_unit_test(memory_stays_flat),
                                       cmocka_unit_test(hostile_code_leaves_the_engine_as_good_as_new)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
