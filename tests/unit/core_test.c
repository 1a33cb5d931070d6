#include "core/checked.h"
#include "core/names.h"
#include "core/sort.h"
#include "core/suggest.h"
#include "core/text.h"
#include "support.h"

static void add_pair(npr_call *call, void *pair) {
    npr_add(call, ((int64_t *)pair)[0], ((int64_t *)pair)[1]);
}

static void multiply_pair(npr_call *call, void *pair) {
    npr_multiply(call, ((int64_t *)pair)[0], ((int64_t *)pair)[1]);
}

static void align_pair(npr_call *call, void *pair) {
    npr_align(call, ((int64_t *)pair)[0], ((int64_t *)pair)[1]);
}

CALL_TEST(arithmetic_fails_exactly_at_the_edge) {
    assert_int_equal(status_of(call, add_pair, (int64_t[]){INT64_MAX - 1, 1}), NPR_OK);
    assert_int_equal(status_of(call, add_pair, (int64_t[]){INT64_MAX, 1}), NPR_OVERFLOW);
    assert_int_equal(status_of(call, multiply_pair, (int64_t[]){INT64_C(1) << 31, INT64_C(1) << 31}), NPR_OK);
    assert_int_equal(status_of(call, multiply_pair, (int64_t[]){INT64_C(1) << 32, INT64_C(1) << 31}), NPR_OVERFLOW);
    assert_int_equal(status_of(call, align_pair, (int64_t[]){INT64_MAX - 511, 512}), NPR_OK);
    assert_int_equal(status_of(call, align_pair, (int64_t[]){INT64_MAX - 510, 512}), NPR_OVERFLOW);
}

CALL_TEST(alignment_rounds_up_to_any_unit) {
    assert_int_equal(npr_align(call, 0, 32), 0);
    assert_int_equal(npr_align(call, 33, 32), 64);
    assert_int_equal(npr_align(call, 10, 7), 14);
    assert_int_equal(npr_align(call, -10, 7), -7);
}

static void count_release(void *count) {
    ++*(int *)count;
}

static void defer_and_fail(npr_call *call, void *count) {
    npr_defer(call, count_release, count);
    call->op = "conv";
    npr_fail(call, NPR_LIMIT, "bad \xff byte");
}

CALL_TEST(a_fault_runs_cleanups_and_names_its_op) {
    int released = 0;
    assert_int_equal(status_of(call, defer_and_fail, &released), NPR_LIMIT);
    assert_int_equal(released, 1);
    assert_string_equal(call->message, "op \"conv\": bad ? byte");
}

static void take_too_much(npr_call *call, void *data) {
    (void)data;
    npr_take(call, SIZE_MAX / 2, 4);
}

CALL_TEST(a_size_that_wraps_is_out_of_memory) {
    assert_int_equal(status_of(call, take_too_much, NULL), NPR_NO_MEMORY);
}

CALL_TEST(names_are_numbered_in_order_of_arrival) {
    npr_names names = {0};
    for (size_t round = 0; round < 2; round++)
        for (size_t i = 0; i < 5000; i++)
            assert_int_equal(npr_names_add(call, &names, npr_key(npr_format(call, "name%zu", i))), i);
    assert_int_equal(npr_names_find(&names, npr_key("name4999")), 4999);
    assert_int_equal(npr_names_find(&names, npr_key("name5000")), NPR_ABSENT);
    assert_true(npr_names_add_new(call, &names, (npr_bytes){0}));
    assert_false(npr_names_add_new(call, &names, npr_key("")));
}

CALL_TEST(sorting_is_stable_and_handles_signs) {
    uint64_t seed = 1;
    for (size_t count = 0; count < 300; count += 7) {
        npr_keyed *items = NPR_NEW(call, npr_keyed, count);
        size_t index_sum = 0;
        for (size_t i = 0; i < count; i++)
            items[i] = (npr_keyed){between(&seed, -4, 4) * (i % 2 ? INT64_MAX / 4 : 1), i};
        npr_sort(call, items, count);
        for (size_t i = 0; i < count; index_sum += items[i++].index)
            assert_true(i == 0 || items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].index < items[i].index));
        assert_int_equal(2 * index_sum, count * (count - 1));
    }
}

CALL_TEST(text_prints_extremes_and_quotes_safely) {
    npr_text text = {0};
    npr_text_add_integer(call, &text, INT64_MIN);
    npr_text_add_quoted(call, &text, "a\"\\\n*/ 张");
    assert_string_equal(npr_text_string(call, &text), "-9223372036854775808\"a\\\"\\\\\\n*\\057 张\"");
    char damaged[] = "张\xe5\xbc \xc0\xaf \xed\xa0\x80";
    npr_repair_utf8(damaged);
    assert_string_equal(damaged, "张?? ?? ???");
}

CALL_TEST(suggestions_are_near_or_list_everything) {
    const char *const known[] = {"offset", "fixed_addr", "memory", NULL};
    assert_string_equal(npr_suggest_among(call, "ofsfet", known), "; did you mean \"offset\"?");
    assert_string_equal(npr_suggest_among(call, "fixed", known), "; did you mean \"fixed_addr\"?");
    assert_string_equal(npr_suggest_among(call, "colour", known), "; expected offset, fixed_addr or memory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_fails_exactly_at_the_edge),
        cmocka_unit_test(alignment_rounds_up_to_any_unit),
        cmocka_unit_test(a_fault_runs_cleanups_and_names_its_op),
        cmocka_unit_test(a_size_that_wraps_is_out_of_memory),
        cmocka_unit_test(names_are_numbered_in_order_of_arrival),
        cmocka_unit_test(sorting_is_stable_and_handles_signs),
        cmocka_unit_test(text_prints_extremes_and_quotes_safely),
        cmocka_unit_test(suggestions_are_near_or_list_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
