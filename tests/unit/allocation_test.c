/* Makes the Nth allocation fail, for every N, once and then for good. Only the right answer or a clean error will do, and
 * afterwards the engine must work and give back all its memory.
 *
 * Each trial is a child process forked at its allocation, so what comes before it is run only once. */
#include "workloads.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Forking is slow under sanitizers, so those builds try a sample. */
#ifdef NPR_SANITIZED
enum { STRIDE = 61 };
#else
enum { STRIDE = 1 };
#endif

typedef struct {
    ledger ledger;
    bool sweeping, in_trial;
    long trials;
} sweep;

static bool trial_passed(pid_t child) {
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void *forking_resize(void *user, void *block, size_t old_size, size_t new_size) {
    sweep *s = user;
    if (s->sweeping && new_size > 0 && s->ledger.requests % STRIDE == 0) {
        pid_t children[2];
        for (int for_good = 0; for_good <= 1; for_good++) {
            if ((children[for_good] = fork()) == 0) {
                *s = (sweep){.ledger = s->ledger, .in_trial = true};
                s->ledger.fail_at = s->ledger.requests + 1;
                s->ledger.keeps_failing = for_good;
                return ledger_resize(&s->ledger, block, old_size, new_size);
            }
        }
        for (int for_good = 0; for_good <= 1; for_good++, s->trials++)
            if (!trial_passed(children[for_good]))
                fail_msg("allocation %ld failing %s", s->ledger.requests + 1, for_good ? "for good" : "once");
    }
    return ledger_resize(&s->ledger, block, old_size, new_size);
}

static bool gives(npr_engine *engine, const workload *work, int64_t expected) {
    int64_t answer;
    return work->run(engine, &answer) == NPR_OK && answer == expected;
}

/* `again` is run after each failure, to see that the engine is still sound. */
static long sweep_over(const workload *work, const workload *again, const npr_listener *listener) {
    int64_t expected;
    int64_t expected_again;
    int64_t answer = 0;
    npr_engine *engine = open_target(NULL, NULL);
    assert_int_equal(again->run(engine, &expected_again), NPR_OK);
    assert_int_equal(work->run(engine, &expected), NPR_OK);
    npr_engine_destroy(engine);

    sweep s = {0};
    engine = open_target(&(npr_allocator){forking_resize, &s}, NULL);
    assert_true(work == again || gives(engine, again, expected_again));
    npr_engine_listen(engine, listener);
    s.sweeping = true;
    npr_status status = work->run(engine, &answer);
    s.sweeping = s.ledger.keeps_failing = false;
    bool sound = status == NPR_OK ? answer == expected : status == NPR_NO_MEMORY && npr_engine_message(engine)[0];
    if (!sound)
        fprintf(stderr, "%s: %s: %s\n", work->name, npr_status_name(status), npr_engine_message(engine));
    sound = sound && (status == NPR_OK || gives(engine, again, expected_again));
    npr_engine_destroy(engine);
    if (s.in_trial)
        _exit(sound && s.ledger.bytes == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    assert_true(sound && status == NPR_OK && s.ledger.bytes == 0);
    return s.trials;
}

TEST(every_typed_call) {
    long trials = 0;
    for (size_t i = 0; i < NPR_COUNT(workloads); i++)
        trials += sweep_over(&workloads[i], &workloads[i], NULL);
    print_message("%ld trials\n", trials);
    assert_true(trials > 100);
}

static npr_status run_load(npr_engine *engine, int64_t *answer) {
    npr_status status = load_text(engine, "return { extends = 'ascend910', params = { block_bytes = 64 }, decisions = {"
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
    assert_true(trials > 100);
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
    setvbuf(stdout, NULL, _IONBF, 0);
    const struct CMUnitTest tests[] = {cmocka_unit_test(creating), cmocka_unit_test(loading_and_tracing),
                                       cmocka_unit_test(every_typed_call)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
