/* tools/test also runs this under ThreadSanitizer. */
#include "workloads.h"

#include <pthread.h>

enum { THREADS = 4 };

/* Gives a sum of all the answers, or -1. */
static void *work(void *sum) {
    static const char request[] = "{\"op\":\"split\",\"reuse_end\":512}";
    int64_t total = 0;
    npr_engine *engine = npr_engine_create(NULL);
    for (int round = 0; round < 3 && total >= 0; round++) {
        const char *result;
        bool sound = npr_engine_load(engine, NULL) == NPR_OK && load_text(engine, "error 'no'") == NPR_BAD_RULES &&
                     npr_eval(engine, request, strlen(request), NPR_EVAL_EXPLAIN, &result) == NPR_OK;
        for (size_t i = 0; sound && i < NPR_COUNT(workloads); i++) {
            int64_t answer;
            sound = workloads[i].run(engine, &answer) == NPR_OK;
            total += answer % 1000003;
        }
        total = sound ? total : -1;
    }
    npr_engine_destroy(engine);
    *(int64_t *)sum = total;
    return NULL;
}

TEST(engines_on_threads_agree_with_one_alone) {
    pthread_t threads[THREADS];
    int64_t sums[THREADS];
    int64_t alone;
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &sums[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    work(&alone);
    assert_true(alone > 0);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(sums[i], alone);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(engines_on_threads_agree_with_one_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
