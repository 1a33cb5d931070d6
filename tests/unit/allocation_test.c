/* Makes the Nth allocation fail, for N after N, once and then for good. Only the right answer or a clean error will do,
 * and afterwards the engine must work and give back all its memory. */
#include "workloads.h"

/* Each trial loads the rules afresh, and under sanitizers each Lua object is an allocation of its own. So a workload
 * with more allocations than NPURULES_FAILURES gets an even sample of that many. */
static long most_failures(void) {
    const char *given = getenv("NPURULES_FAILURES");
    return given ? strtol(given, NULL, 10) : 20;
}

static int64_t answer_of(npr_engine *engine, const workload *work) {
    int64_t answer;
    assert_int_equal(work->run(engine, &answer), NPR_OK);
    return answer;
}

/* `again` is run after each failure, to see that the engine is still sound. Gives the number of trials. */
static long sweep_over(const workload *work, const workload *again, const npr_listener *listener) {
    ledger count = {0};
    npr_engine *engine = open_target(&(npr_allocator){ledger_resize, &count}, NULL);
    npr_engine_listen(engine, listener);
    long before = count.requests;
    int64_t expected = answer_of(engine, work);
    long step = 1 + (count.requests - before) / most_failures();
    npr_engine_destroy(engine);
    engine = open_target(NULL, NULL);
    int64_t expected_again = answer_of(engine, again);
    npr_engine_destroy(engine);
    for (long trial = 0;; trial++) {
        ledger l = {.keeps_failing = trial % 2};
        int64_t answer;
        engine = open_target(&(npr_allocator){ledger_resize, &l}, NULL);
        npr_engine_listen(engine, listener);
        l.fail_at = l.requests + 1 + trial / 2 * step;
        npr_status status = work->run(engine, &answer);
        bool failed = l.failed;
        l = (ledger){.bytes = l.bytes};
        if (status == NPR_OK ? answer != expected : status != NPR_NO_MEMORY || !failed)
            fail_msg("%s, trial %ld: %s: %s", work->name, trial, npr_status_name(status), npr_engine_message(engine));
        assert_true(status == NPR_OK || answer_of(engine, again) == expected_again);
        npr_engine_destroy(engine);
        assert_int_equal(l.bytes, 0);
        if (!failed)
            return trial;
    }
}

TEST(every_typed_call) {
    long trials = 0;
    for (size_t i = 0; i < NPR_COUNT(workloads); i++)
        trials += sweep_over(&workloads[i], &workloads[i], NULL);
    print_message("%ld trials\n", trials);
    assert_true(trials > 20);
}

static npr_status run_eval(npr_engine *engine, int64_t *answer) {
    static const char request[] = "{\"op\":\"args\",\"format\":\"{i0}{#7}\",\"inputs\":[64]}";
    const char *result;
    ANSWER(npr_eval(engine, request, strlen(request), 0, &result), digest(result, strlen(result)));
}

TEST(json_requests) {
    workload eval = {"eval", run_eval};
    assert_true(sweep_over(&eval, &eval, NULL) > 1);
}

static npr_status run_load(npr_engine *engine, int64_t *answer) {
    npr_status status = load_text(
        engine, "return { extends = 'ascend910', params = { block_bytes = 64 }, decisions = {"
                "split_size = { rule 'static' { when = 'reuse_end > 0', size = function(f) return f.ub end } },"
                "pool_share = { rule 'large' { when = 'large or empty', share = false } } } }");
    *answer = 0;
    return status == NPR_OK ? npr_parameter(engine, "block_bytes", answer) : status;
}

static void ignore(void *user, const npr_trace_event *event) {
    (void)user;
    (void)event;
}

TEST(loading_and_tracing) {
    long trials = sweep_over(&(workload){"load", run_load}, &workloads[0], NULL) +
                  sweep_over(&workloads[0], &workloads[0], &(npr_listener){sizeof(npr_listener), .trace = ignore});
    print_message("%ld trials\n", trials);
    assert_true(trials > 20);
}

static npr_status run_own_chip(npr_engine *engine, int64_t *answer) {
    const npr_compile_result *result;
    ANSWER(compile_for_own_chip(engine, &result), digest(result->files[0].content.data, result->files[0].content.size));
}

TEST(spaces_families_and_files) {
    workload own_chip = {"own chip", run_own_chip};
    assert_true(sweep_over(&own_chip, &own_chip, NULL) > 10);
}

static npr_status run_rewrites(npr_engine *engine, int64_t *answer) {
    static const int64_t shape[] = {4};
    static const npr_tensor tensors[] = {{"x", "int8", shape, .rank = 1},
                                         {"a", "int8", shape, .rank = 1},
                                         {"b", "int8", shape, .rank = 1},
                                         {"y", "int8", shape, .rank = 1}};
    npr_op ops[] = {{"a", "A", {in_order, 1}, .outputs = {in_order + 1, 1}},
                    {"b", "B", {in_order + 1, 1}, .outputs = {in_order + 2, 1}},
                    {"c", "C", {in_order + 2, 1}, .outputs = {in_order + 3, 1}}};
    npr_compile_request request = {sizeof request, tensors, 4, ops, 3, {in_order, 1}, .outputs = {in_order + 3, 1}};
    const npr_compile_result *result;
    npr_status loaded =
        load_text(engine, "return { extends = 'core', rewrites = { rule 'drop' { match = 'C(x)', outputs = '[x]' },"
                          "rule 'fuse' { match = 'B(a: A(x))', tensors = { w = { data = 'array([1, 2], x.dtype)' } },"
                          "ops = { { like = 'a', type = 'F', inputs = '[x, w]', attrs = { n = 1 } } } } } }");
    ANSWER(loaded == NPR_OK ? npr_compile(engine, &request, &result) : loaded,
           10 * result->graph->op_count + result->graph->ops[0].from_count);
}

TEST(rewriting) {
    workload rewrites = {"rewrites", run_rewrites};
    npr_engine *engine = open_target(NULL, NULL);
    assert_int_equal(answer_of(engine, &rewrites), 12);
    npr_engine_destroy(engine);
    assert_true(sweep_over(&rewrites, &rewrites, NULL) > 10);
}

static npr_status run_search(npr_engine *engine, int64_t *answer) {
    static const int64_t shape[] = {40};
    static const npr_tensor tensors[] = {{"x", "int8", shape, .rank = 1}, {"y", "int8", shape, .rank = 1}};
    npr_op op = {"a", "A", {in_order, 1}, .outputs = {in_order + 1, 1}};
    npr_compile_request request = {sizeof request, tensors, 2, &op, 1, {in_order, 1}, .outputs = {in_order + 1, 1}};
    const npr_compile_result *result;
    npr_status loaded = load_text(
        engine, "return { extends = 'core', searches = { s = { variables = { { name = 'n', to = 'inputs[0].bytes' } },"
                "footprints = { m = { bytes = 'sum([n, n, n])', capacity = 100 } }, cost = '-#range(n * n)' } },"
                "declare = { decisions = { d = { scope = 'op', results = { part = { in_plan = true } } } } },"
                "decisions = { d = { rule 'all' { part = 's.n' } } } }");
    ANSWER(loaded == NPR_OK ? npr_compile(engine, &request, &result) : loaded,
           100 * result->ops[0].searches[0].variables[0].value +
               strtol(result->ops[0].decided.items[0].json, NULL, 10));
}

TEST(searching) {
    workload search = {"search", run_search};
    npr_engine *engine = open_target(NULL, NULL);
    assert_int_equal(answer_of(engine, &search), 3333);
    npr_engine_destroy(engine);
    assert_true(sweep_over(&search, &search, NULL) > 10);
}

TEST(creating) {
    npr_engine *engine = NULL;
    ledger l = {0};
    for (long n = 1; !engine; n++) {
        assert_int_equal(l.bytes, 0);
        l = (ledger){.fail_at = n};
        engine = npr_engine_create(&(npr_allocator){ledger_resize, &l});
    }
    assert_true(l.fail_at > 1);
    npr_engine_destroy(engine);
    assert_int_equal(l.bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(creating),
                                       cmocka_unit_test(loading_and_tracing),
                                       cmocka_unit_test(every_typed_call),
                                       cmocka_unit_test(json_requests),
                                       cmocka_unit_test(spaces_families_and_files),
                                       cmocka_unit_test(rewriting),
                                       cmocka_unit_test(searching)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
