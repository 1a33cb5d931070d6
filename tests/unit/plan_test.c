/* The planner against brute force. A wrong "impossible" or "optimal" is the worst answer that it can give, so each
 * complete search is also run alone, where no other can cover for it. */
#include "core/checked.h"
#include "memory/plan/plan.h"
#include "support.h"

#include <stdio.h>

enum { MOST = 64, TIMES = 24, NO_PLAN = 1000 };
enum { ALIGNED = 1, FIXED = 2, GAPS = 4, GROUPED = 8 };

typedef struct {
    npr_buffer buffers[MOST];
    npr_gap gaps[MOST];
    npr_plan_request request;
    uint64_t masks[MOST][TIMES]; /* the bytes that each holds at each time */
} instance;

static uint64_t bytes_between(int64_t low, int64_t high) {
    return (UINT64_C(1) << high) - (UINT64_C(1) << low);
}

static void finish(instance *in, size_t count) {
    in->request = (npr_plan_request){.struct_size = sizeof in->request, .buffers = in->buffers, .buffer_count = count};
    for (size_t i = 0; i < count; i++) {
        const npr_buffer *b = &in->buffers[i];
        for (int64_t t = 0; t < TIMES; t++) {
            bool in_gap = b->gap_count && b->gaps->lower <= t && t < b->gaps->upper;
            uint64_t held =
                in_gap ? bytes_between(b->gaps->window_start, b->gaps->window_end) : bytes_between(0, b->size);
            in->masks[i][t] = b->lower <= t && t < b->upper ? held : 0;
        }
    }
}

static void random_instance(uint64_t *seed, instance *in, int features) {
    static const size_t first_two[] = {1, 0};
    static const npr_indices group = {first_two, 2};
    size_t count = (size_t)between(seed, 2, 6);
    int64_t shared_alignment = between(seed, 0, 2) ? 0 : between(seed, 2, 3);
    for (size_t i = 0; i < count; i++) {
        npr_buffer *b = &in->buffers[i];
        *b = (npr_buffer){.lower = between(seed, 0, 6), .size = between(seed, i == 4 ? 0 : 1, 4)};
        b->upper = b->lower + between(seed, i == 5 ? 0 : 1, 4);
        if (features & ALIGNED)
            b->alignment = npr_given(shared_alignment ? shared_alignment : between(seed, 1, 3));
        if ((features & FIXED) && between(seed, 0, 3) == 0)
            b->offset = npr_given(between(seed, 0, 3) * npr_value_or(b->alignment, 1));
        if ((features & GAPS) && between(seed, 0, 1)) {
            npr_gap *gap = &in->gaps[i];
            *gap = (npr_gap){.lower = between(seed, b->lower, b->upper), .windowed = between(seed, 0, 2)};
            gap->upper = between(seed, gap->lower, b->upper);
            gap->window_start = gap->windowed ? between(seed, 0, b->size) : 0;
            gap->window_end = gap->windowed ? between(seed, gap->window_start, b->size) : 0;
            b->gaps = gap;
            b->gap_count = 1;
        }
    }
    finish(in, count);
    in->request.groups = &group;
    in->request.group_count = (features & GROUPED) != 0;
}

static bool may_lie_at(const instance *in, size_t i, const int64_t *offsets) {
    const npr_buffer *b = &in->buffers[i];
    if (offsets[i] % npr_value_or(b->alignment, 1) != 0 || offsets[i] != npr_value_or(b->offset, offsets[i]))
        return false;
    int64_t end = offsets[i] + b->size;
    int64_t follower_alignment = npr_value_or(in->buffers[0].alignment, 1);
    if (in->request.group_count && i == 1 && offsets[1] % follower_alignment != 0)
        return false;
    if (in->request.group_count && i == 1 && offsets[0] != end + npr_padding(end, follower_alignment))
        return false;
    for (size_t other = 0; other < in->request.buffer_count; other++) {
        npr_optional at = other < i ? npr_given(offsets[other]) : in->buffers[other].offset;
        for (int64_t t = b->lower; t < b->upper && other != i && at.given; t++)
            if (in->masks[i][t] << offsets[i] & in->masks[other][t] << at.value)
                return false;
    }
    return true;
}

/* The least peak below `best`, trying every offset for every buffer. */
static int64_t least_peak(const instance *in, size_t i, int64_t *offsets, int64_t peak, int64_t best) {
    if (i == in->request.buffer_count)
        return peak;
    for (offsets[i] = 0; npr_max(peak, offsets[i] + in->buffers[i].size) < npr_min(best, 60); offsets[i]++)
        if (may_lie_at(in, i, offsets))
            best = least_peak(in, i + 1, offsets, npr_max(peak, offsets[i] + in->buffers[i].size), best);
    return best;
}

static bool fixed_ones_clash(const instance *in) {
    for (size_t i = 0; i < in->request.buffer_count; i++)
        for (size_t j = 0; j < i; j++)
            for (int t = 0; t < TIMES && in->buffers[i].offset.given && in->buffers[j].offset.given; t++)
                if (in->masks[i][t] << in->buffers[i].offset.value & in->masks[j][t] << in->buffers[j].offset.value)
                    return true;
    return false;
}

static void assert_valid(const instance *in, const npr_plan_result *plan) {
    int64_t peak = 0;
    for (size_t i = 0; i < in->request.buffer_count; i++) {
        assert_true(plan->offsets[i] >= 0 && may_lie_at(in, i, plan->offsets));
        peak = npr_max(peak, plan->offsets[i] + in->buffers[i].size);
    }
    assert_int_equal(plan->peak, peak);
}

/* An engine that starts from a poor plan and has only this search; with "" none, and with NULL the shipped rules. */
static npr_engine *engine_with(const char *search) {
    char rules[512];
    npr_engine *engine = open_target(NULL, NULL);
    snprintf(rules, sizeof rules,
             "return { extends = 'base', decisions = {"
             "plan_budget = { replace = true, rule 'r' { work = 1e9, priorities = { 'end' } } },"
             "plan_search = { replace = true, rule 'r' { %s%s } } } }",
             search ? search : "", search && *search ? " = 1" : "");
    assert_true(!search || load_text(engine, rules) == NPR_OK);
    return engine;
}

static void compare_with_brute_force(const char *search, int features, int rounds) {
    npr_engine *engine = engine_with(search);
    uint64_t seed = 11 + (uint64_t)features;
    int above_bound = 0;
    for (int round = 0; round < rounds; round++) {
        instance in;
        int64_t offsets[MOST];
        const npr_plan_result *plan;
        random_instance(&seed, &in, features);
        int64_t best = fixed_ones_clash(&in) ? NO_PLAN : least_peak(&in, 0, offsets, 0, NO_PLAN);
        assert_int_equal(npr_plan(engine, &in.request, &plan), best == NO_PLAN ? NPR_IMPOSSIBLE : NPR_OK);
        if (best == NO_PLAN)
            continue;
        assert_valid(&in, plan);
        assert_int_equal(plan->peak, best);
        assert_true(plan->optimal);
        above_bound += best > plan->lower_bound;
        in.request.capacity = npr_given(best);
        assert_int_equal(npr_plan(engine, &in.request, &plan), NPR_OK);
        assert_valid(&in, plan);
        in.request.capacity = npr_given(best - 1);
        assert_int_equal(npr_plan(engine, &in.request, &plan), NPR_IMPOSSIBLE);
    }
    assert_true(features == 0 || above_bound > 0);
    npr_engine_destroy(engine);
}

TEST(valley_search_alone_is_exact_without_gaps) {
    for (int features = 0; features <= (ALIGNED | FIXED); features++)
        compare_with_brute_force("valley", features, 1500);
}

TEST(stacking_search_alone_is_exact) {
    for (int features = 0; features <= (ALIGNED | FIXED | GAPS); features++)
        compare_with_brute_force("stacking", features, 500);
}

TEST(the_shipped_rules_are_exact_on_small_problems) {
    for (int features = 0; features <= (ALIGNED | FIXED | GAPS); features++)
        compare_with_brute_force(NULL, features, 300);
    compare_with_brute_force(NULL, GROUPED | GAPS, 500);
    compare_with_brute_force(NULL, GROUPED | ALIGNED, 500);
}

/* Fills a rectangle from the bottom with boxes that leave no hole, so that its height is the optimum. */
static void random_tiling(uint64_t *seed, instance *in, int64_t height, int features) {
    int64_t floors[TIMES + 1] = {[TIMES] = height};
    size_t count = 0;
    for (; count < MOST; count++) {
        int64_t lower = 0;
        for (int64_t t = 0; t < TIMES; t++)
            lower = floors[t] < floors[lower] ? t : lower;
        int64_t floor = floors[lower];
        if (floor == height)
            break;
        npr_buffer *b = &in->buffers[count];
        *b = (npr_buffer){.lower = lower, .upper = lower, .size = npr_min(between(seed, 2, 11), height - floor)};
        for (int64_t most = between(seed, 2, 9); most > 0 && floors[b->upper] == floor; most--)
            floors[b->upper++] += b->size;
        if ((features & FIXED) && between(seed, 0, 5) == 0)
            b->offset = npr_given(floor);
        if (features & ALIGNED)
            b->alignment = npr_given(npr_gcd(floor, 6));
    }
    finish(in, count);
}

/* These are too large for brute force, but need the deep backtracking in which a wrong explanation would lose the plan.
 */
TEST(perfect_tilings_are_found_again) {
    npr_engine *engine = engine_with("valley");
    uint64_t seed = 5;
    for (int round = 0; round < 1200; round++) {
        instance in;
        const npr_plan_result *plan;
        random_tiling(&seed, &in, 30, round % 4);
        in.request.capacity = npr_given(30);
        assert_int_equal(npr_plan(engine, &in.request, &plan), NPR_OK);
        assert_valid(&in, plan);
    }
    npr_engine_destroy(engine);
}

/* Like a training step: activations pile up and are freed in about the reverse order, among short-lived buffers. */
static npr_plan_request training_step(npr_call *call, uint64_t *seed, int64_t layers) {
    npr_buffer *buffers = NPR_NEW(call, npr_buffer, 3 * (size_t)layers);
    for (int64_t i = 0; i < layers; i++) {
        int64_t backward = 2 * layers - i;
        buffers[3 * i] =
            (npr_buffer){.lower = i, .upper = backward + between(seed, 0, 20), .size = between(seed, 1, 99)};
        buffers[3 * i + 1] = (npr_buffer){.lower = i, .upper = i + between(seed, 1, 9), .size = between(seed, 1, 400)};
        buffers[3 * i + 2] =
            (npr_buffer){.lower = backward, .upper = backward + between(seed, 1, 9), .size = between(seed, 1, 400)};
    }
    return (npr_plan_request){
        .struct_size = sizeof(npr_plan_request), .buffers = buffers, .buffer_count = 3 * (size_t)layers};
}

CALL_TEST(pressure_alone_brings_a_peaked_load_to_its_bound) {
    npr_engine *engine = engine_with("pressure");
    npr_engine *unaided = engine_with("");
    uint64_t seed = 3;
    int needed_search = 0;
    for (int round = 0; round < 10; round++) {
        const npr_plan_result *plan;
        npr_plan_request request = training_step(call, &seed, 400);
        assert_int_equal(npr_plan(unaided, &request, &plan), NPR_OK);
        needed_search += plan->peak > plan->lower_bound;
        assert_int_equal(npr_plan(engine, &request, &plan), NPR_OK);
        assert_null(npr_plan_fault(call, &request, plan->offsets));
        assert_int_equal(plan->peak, plan->lower_bound);
    }
    assert_true(needed_search >= 5);
    npr_engine_destroy(engine);
    npr_engine_destroy(unaided);
}

CALL_TEST(the_validator_names_each_kind_of_fault) {
    npr_buffer buffers[] = {{.id = "a", .upper = 4, .size = 4, .gaps = &(npr_gap){2, 4, 0, 1, true}, .gap_count = 1},
                            {.id = "b", .lower = 2, .upper = 4, .size = 2, .alignment = npr_given(2)},
                            {.id = "c", .lower = 4, .upper = 5, .size = 2, .offset = npr_given(4)}};
    npr_plan_request request = {.buffers = buffers, .buffer_count = 3};
    assert_null(npr_plan_fault(call, &request, (int64_t[]){0, 2, 4}));
    assert_contains(npr_plan_fault(call, &request, (int64_t[]){0, 0, 4}),
                    "\"a\" and buffer \"b\" hold the same bytes at time 2");
    assert_contains(npr_plan_fault(call, &request, (int64_t[]){0, 1, 4}), "not aligned");
    assert_contains(npr_plan_fault(call, &request, (int64_t[]){0, 2, 0}), "is fixed at 4");
    request.groups = &(npr_indices){(size_t[]){0, 1}, 2};
    request.group_count = 1;
    assert_contains(npr_plan_fault(call, &request, (int64_t[]){0, 2, 4}), "does not follow");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(valley_search_alone_is_exact_without_gaps),
                                       cmocka_unit_test(stacking_search_alone_is_exact),
                                       cmocka_unit_test(the_shipped_rules_are_exact_on_small_problems),
                                       cmocka_unit_test(perfect_tilings_are_found_again),
                                       cmocka_unit_test(pressure_alone_brings_a_peaked_load_to_its_bound),
                                       cmocka_unit_test(the_validator_names_each_kind_of_fault)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
