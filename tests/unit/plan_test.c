/* The planner against brute force. A wrong "impossible" or "optimal" is the worst answer that it can give, so each
 * complete search is also run alone, where no other can cover for it. */
#include "core/checked.h"
#include "memory/planner/plan.h"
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
static npr_engine *engine_with_work(const char *search, const char *work) {
    char rules[512];
    npr_engine *engine = open_target(NULL, NULL);
    snprintf(rules, sizeof rules,
             "return { extends = 'base', decisions = {"
             "plan_budget = { replace = true, rule 'r' { work = %s, priorities = { 'end' } } },"
             "plan_search = { replace = true, rule 'r' { %s%s } } } }",
             work, search ? search : "", search && *search ? " = 1" : "");
    assert_true(!search || load_text(engine, rules) == NPR_OK);
    return engine;
}

static npr_engine *engine_with(const char *search) {
    return engine_with_work(search, "1e9");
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

/* These prove little, so they use all their work; but what they do claim must be true. */
TEST(each_incomplete_search_is_sound) {
    static const char *const searches[] = {"", "first_fit", "pressure", "fusion"};
    int missed[NPR_COUNT(searches)] = {0};
    for (size_t s = 0; s < NPR_COUNT(searches); s++) {
        npr_engine *engine = engine_with_work(searches[s], "2e5");
        uint64_t seed = 17;
        for (int round = 0; round < 1600; round++) {
            instance in;
            int64_t offsets[MOST];
            const npr_plan_result *plan;
            random_instance(&seed, &in, round % 16 & (round & GROUPED ? ~FIXED : ~0));
            int64_t best = fixed_ones_clash(&in) ? NO_PLAN : least_peak(&in, 0, offsets, 0, NO_PLAN);
            assert_int_equal(npr_plan(engine, &in.request, &plan), best == NO_PLAN ? NPR_IMPOSSIBLE : NPR_OK);
            if (best == NO_PLAN)
                continue;
            assert_valid(&in, plan);
            assert_true(plan->peak == best || !plan->optimal);
            missed[s] += plan->peak > best;
        }
        npr_engine_destroy(engine);
    }
    assert_true(4 * missed[1] < missed[0]);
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

enum { HEIGHT = 1 << 16 };

/* Cuts a rectangle right across, and each half again, into `count` pieces or fewer. Each knows its place. */
static size_t cut(uint64_t *seed, npr_buffer whole, size_t count, npr_buffer *pieces) {
    npr_buffer first = *pieces = whole;
    npr_buffer second = whole;
    double share = (double)between(seed, 10, 90) / 100;
    if (between(seed, 0, 1)) {
        first.upper = second.lower = whole.lower + (int64_t)(share * (double)(whole.upper - whole.lower));
    } else {
        first.size = (int64_t)(share * (double)whole.size);
        second.size -= first.size;
        second.offset.value += first.size;
    }
    if (count == 1 || first.size == 0 || first.upper == first.lower)
        return 1;
    size_t made = cut(seed, first, 1 + (size_t)(share * (double)(count - 1)), pieces);
    return made + cut(seed, second, count - made, pieces + made);
}

static npr_plan_request cut_rectangle(npr_call *call, uint64_t seed, size_t count, int percent_fixed) {
    npr_buffer *pieces = NPR_NEW(call, npr_buffer, count);
    count = cut(&seed, (npr_buffer){.upper = (int64_t)count, .size = HEIGHT}, count, pieces);
    for (size_t i = 0; i < count; i++)
        pieces[i].offset.given = between(&seed, 0, 99) < percent_fixed;
    return (npr_plan_request){.struct_size = sizeof(npr_plan_request), .buffers = pieces, .buffer_count = count};
}

static int64_t valid_peak(npr_call *call, npr_engine *engine, const npr_plan_request *request) {
    const npr_plan_result *plan;
    assert_int_equal(npr_plan(engine, request, &plan), NPR_OK);
    assert_null(npr_plan_fault(call, request, plan->offsets));
    return plan->peak;
}

CALL_TEST(fusion_puts_a_cut_rectangle_together_again) {
    npr_engine *engine = engine_with(NULL);
    for (uint64_t seed = 0; seed < 4; seed++) {
        npr_plan_request request = cut_rectangle(call, seed, 4000, 0);
        assert_int_equal(valid_peak(call, engine, &request), HEIGHT);
    }
    npr_engine_destroy(engine);
}

/* The definition, in cubic time. Sizes must differ. */
static int64_t largest_first_peak(npr_call *call, const npr_plan_request *request) {
    npr_buffer *all = npr_copy(call, request->buffers, request->buffer_count * sizeof *all);
    npr_buffer *end = all + request->buffer_count;
    for (int64_t peak = 0;;) {
        npr_buffer *next = NULL;
        for (npr_buffer *b = all; b < end; b++) {
            peak = b->offset.given ? npr_max(peak, b->offset.value + b->size) : peak;
            next = !b->offset.given && (!next || b->size > next->size) ? b : next;
        }
        if (!next)
            return peak;
        int64_t at = 0;
        for (npr_buffer *b = all; b < end;) {
            bool collides = b->offset.given && b->lower < next->upper && next->lower < b->upper &&
                            b->offset.value < at + next->size && at < b->offset.value + b->size;
            at = collides ? b->offset.value + b->size : at;
            b = collides ? all : b + 1;
        }
        next->offset = npr_given(at);
    }
}

CALL_TEST(no_plan_loses_to_first_fit_and_eviction_beats_it) {
    npr_engine *unaided = engine_with("");
    npr_engine *evicting = engine_with_work("first_fit", "5e7");
    for (uint64_t seed = 0; seed < 6; seed++) {
        npr_plan_request request = cut_rectangle(call, seed, 500, 5);
        for (size_t i = 0; i < request.buffer_count; i++) {
            npr_buffer *piece = (npr_buffer *)&request.buffers[i];
            piece->size = 1000 * piece->size - (int64_t)i;
            piece->offset.value *= 1000;
        }
        int64_t baseline = largest_first_peak(call, &request);
        assert_true(valid_peak(call, unaided, &request) <= baseline);
        assert_true(valid_peak(call, evicting, &request) - 1000 * HEIGHT <= (baseline - 1000 * HEIGHT) * 2 / 3);
    }
    npr_engine_destroy(unaided);
    npr_engine_destroy(evicting);
}

CALL_TEST(easy_stretches_leave_the_budget_to_the_one_that_sets_the_peak) {
    enum { STRETCHES = 1000, EACH = 12, HARD = 300 };
    npr_engine *engine = engine_with_work("valley", "3e8");
    npr_buffer *buffers = NPR_NEW(call, npr_buffer, HARD + STRETCHES * EACH);
    uint64_t seed = 2;
    size_t count = cut(&seed, (npr_buffer){.lower = -HARD, .size = HEIGHT}, HARD, buffers);
    for (int64_t i = 0; i < STRETCHES; i++)
        count +=
            cut(&seed, (npr_buffer){.lower = 50 * i, .upper = 50 * i + 50, .size = HEIGHT - 1}, EACH, buffers + count);
    npr_plan_request request = {.struct_size = sizeof request, .buffers = buffers, .buffer_count = count};
    assert_int_equal(valid_peak(call, engine, &request), HEIGHT);
    npr_engine_destroy(engine);
}

/* Groups of `width` buffers in a row. */
static npr_plan_request in_groups(npr_call *call, npr_buffer *buffers, size_t count, size_t width, size_t group_count,
                                  bool reversed) {
    size_t *members = NPR_NEW(call, size_t, count);
    npr_indices *groups = NPR_NEW(call, npr_indices, group_count);
    for (size_t i = 0; i < width * group_count; i++) {
        members[i] = reversed ? width * group_count - 1 - i : i;
        groups[i / width] = (npr_indices){members + i - i % width, width};
    }
    return (npr_plan_request){.struct_size = sizeof(npr_plan_request),
                              .buffers = buffers,
                              .buffer_count = count,
                              .groups = groups,
                              .group_count = group_count};
}

CALL_TEST(thousands_of_stepped_groups_interlock_either_way_up) {
    enum { PAIRS = 10000, COUNT = 2 * PAIRS, LARGE = 1 << 20 };
    npr_engine *engine = engine_with(NULL);
    npr_buffer *tails = NPR_NEW(call, npr_buffer, COUNT);
    npr_buffer *training = NPR_NEW(call, npr_buffer, COUNT); /* gradients take the place of activations */
    for (int64_t i = 0; i < PAIRS; i++) {
        tails[2 * i] = (npr_buffer){.lower = 4 * i, .upper = 4 * PAIRS + 1, .size = 16};
        tails[2 * i + 1] = (npr_buffer){.lower = 4 * i + 1, .upper = 4 * i + 4, .size = LARGE};
        training[i] = (npr_buffer){.lower = PAIRS + i, .upper = COUNT + 1, .size = LARGE};
        training[PAIRS + i] = (npr_buffer){.lower = i, .upper = COUNT - i, .size = LARGE};
    }
    for (int reversed = 0; reversed < 2; reversed++) {
        npr_plan_request request = in_groups(call, tails, COUNT, 2, PAIRS, reversed);
        assert_int_equal(valid_peak(call, engine, &request), 16 * PAIRS + LARGE);
        request = in_groups(call, training, COUNT, PAIRS, 1, reversed);
        assert_int_equal(valid_peak(call, engine, &request), (PAIRS + 1) * (int64_t)LARGE);
    }
    for (size_t i = 0; i < 1000; i += 4) {
        npr_buffer small = tails[i];
        tails[i] = tails[i + 1];
        tails[i + 1] = small;
    }
    npr_engine *unaided = engine_with("");
    npr_plan_request mixed = in_groups(call, tails, 1000, 2, 500, false);
    assert_int_equal(valid_peak(call, unaided, &mixed), 16 * 500 + LARGE);
    npr_engine_destroy(unaided);
    npr_engine_destroy(engine);
}

CALL_TEST(steps_never_cost_more_than_whole_groups) {
    enum { GROUPS = 40 };
    npr_engine *engine = engine_with_work("pressure", "1e5");
    uint64_t seed = 9;
    for (int round = 0; round < 100; round++) {
        npr_buffer whole[GROUPS];
        npr_buffer members[2 * GROUPS];
        for (size_t i = 0; i < GROUPS; i++) {
            whole[i] = (npr_buffer){.lower = between(&seed, 0, 99), .size = between(&seed, 2, 999)};
            whole[i].upper = whole[i].lower + between(&seed, 2, 30);
            members[2 * i] = members[2 * i + 1] = whole[i];
            members[2 * i].size -= members[2 * i + 1].size = between(&seed, 1, whole[i].size - 1);
            members[2 * i + i % 2].lower++;
        }
        npr_plan_request stepped = in_groups(call, members, 2 * GROUPS, 2, GROUPS, false);
        npr_plan_request reserved = in_groups(call, whole, GROUPS, 1, GROUPS, false);
        assert_true(valid_peak(call, engine, &stepped) <= valid_peak(call, engine, &reserved));
    }
    npr_engine_destroy(engine);
}

CALL_TEST(fixed_groups_may_interlock_where_whole_ones_could_not) {
    npr_buffer buffers[] = {{.upper = 9, .size = 1, .offset = npr_given(0)},
                            {.upper = 2, .size = 4},
                            {.lower = 3, .upper = 9, .size = 1, .offset = npr_given(1)},
                            {.lower = 4, .upper = 6, .size = 4},
                            {.upper = 9, .size = 20, .alignment = npr_given(16)}};
    npr_engine *engine = engine_with("");
    npr_plan_request request = in_groups(call, buffers, 5, 2, 2, false);
    assert_int_equal(valid_peak(call, engine, &request), 36);
    npr_engine_destroy(engine);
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
                                       cmocka_unit_test(each_incomplete_search_is_sound),
                                       cmocka_unit_test(fusion_puts_a_cut_rectangle_together_again),
                                       cmocka_unit_test(no_plan_loses_to_first_fit_and_eviction_beats_it),
                                       cmocka_unit_test(easy_stretches_leave_the_budget_to_the_one_that_sets_the_peak),
                                       cmocka_unit_test(thousands_of_stepped_groups_interlock_either_way_up),
                                       cmocka_unit_test(steps_never_cost_more_than_whole_groups),
                                       cmocka_unit_test(fixed_groups_may_interlock_where_whole_ones_could_not),
                                       cmocka_unit_test(the_validator_names_each_kind_of_fault)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
