/* The choice of spaces against brute force, with a perfect packer and with a poor one. */
#include "core/checked.h"
#include "memory/spaces.h"
#include "support.h"

enum { MOST = 3000, TIMES = 400, SPACES = 64 };

typedef struct {
    npr_choice_of_spaces problem;
    npr_block_demand blocks[MOST];
    npr_strip strips[MOST][2];
    int64_t capacities[SPACES], costs[SPACES], offsets[MOST], used[SPACES];
    size_t spaces[MOST], packed_in[MOST];
    int packs[SPACES];
    bool first_fit;
} instance;

static int64_t peak_of(const instance *in, size_t space, const size_t *spaces) {
    int64_t changes[TIMES + 1] = {0}, load = 0, peak = 0, last = 0;
    for (size_t t = 0; t < in->problem.block_count; t++)
        for (size_t i = 0; spaces[t] == space && i < in->blocks[t].strip_count; i++) {
            changes[in->strips[t][i].lower] += in->strips[t][i].size;
            changes[in->strips[t][i].upper] -= in->strips[t][i].size;
            last = npr_max(last, in->strips[t][i].upper);
        }
    for (int64_t time = 0; time < last; time++)
        peak = npr_max(peak, load += changes[time]);
    return peak;
}

static bool collide(const instance *in, size_t a, size_t b) {
    const npr_strip *x = in->strips[a], *y = in->strips[b];
    return x->lower < y->upper && y->lower < x->upper && in->offsets[a] < in->offsets[b] + y->size &&
           in->offsets[b] < in->offsets[a] + x->size;
}

/* First fit takes blocks of one strip. The perfect packer needs only the live bytes, and gives no real offsets. */
static int64_t pack(void *user, size_t space, const size_t *spaces, int64_t *offsets) {
    instance *in = user;
    int64_t used = 0;
    in->packs[space]++;
    for (size_t t = 0; t < in->problem.block_count; t++) {
        in->packed_in[t] = spaces[t] == space ? space : in->packed_in[t] == space ? NPR_ABSENT : in->packed_in[t];
        if (spaces[t] != space)
            continue;
        offsets[t] = 0;
        for (size_t other = 0; in->first_fit && other < t;)
            if (spaces[other] == space && collide(in, t, other)) {
                offsets[t] = offsets[other] + in->strips[other]->size;
                other = 0;
            } else
                other++;
        used = npr_max(used, offsets[t] + in->strips[t]->size);
    }
    return in->used[space] = in->first_fit ? used : peak_of(in, space, spaces);
}

/* Costs rise with the number of the space, and the last is unbounded. */
static instance *new_instance(npr_call *call, size_t space_count, int64_t capacity) {
    instance *in = NPR_NEW(call, instance, 1);
    in->problem =
        (npr_choice_of_spaces){in->blocks, 0, in->capacities, in->costs, space_count, 10000000, pack, in, false};
    for (size_t s = 0; s < space_count; s++) {
        in->capacities[s] = s + 1 < space_count ? capacity : INT64_MAX;
        in->costs[s] = 1 + 3 * (int64_t)s;
    }
    return in;
}

static void add(instance *in, npr_strip strip, uint64_t allowed, int64_t traffic) {
    size_t t = in->problem.block_count++;
    in->strips[t][0] = strip;
    in->blocks[t] = (npr_block_demand){in->strips[t], 1, allowed, traffic};
}

static npr_strip random_strip(uint64_t *seed, int64_t times, int64_t least_life, int64_t most_life) {
    int64_t lower = between(seed, 0, times);
    return (npr_strip){between(seed, 1, 20), lower, lower + between(seed, least_life, most_life)};
}

/* INT64_MAX if it does not fit. */
static int64_t cost_of(const instance *in, const size_t *spaces) {
    int64_t cost = 0;
    for (size_t s = 0; s < in->problem.space_count; s++)
        if (peak_of(in, s, spaces) > in->capacities[s])
            return INT64_MAX;
    for (size_t t = 0; t < in->problem.block_count; t++)
        cost += in->blocks[t].traffic * in->costs[spaces[t]];
    return cost;
}

static int64_t least_cost(const instance *in, size_t *spaces, size_t t) {
    int64_t least = t == in->problem.block_count ? cost_of(in, spaces) : INT64_MAX;
    for (size_t s = 0; t < in->problem.block_count && s < in->problem.space_count; s++)
        if (in->blocks[t].allowed >> s & 1) {
            spaces[t] = s;
            least = npr_min(least, least_cost(in, spaces, t + 1));
        }
    return least;
}

static int64_t choose(npr_call *call, instance *in) {
    npr_choose_spaces(call, &in->problem, in->spaces, in->offsets);
    for (size_t t = 0; t < in->problem.block_count; t++) {
        assert_true(in->blocks[t].allowed >> in->spaces[t] & 1);
        assert_int_equal(in->packed_in[t], in->spaces[t]);
    }
    for (size_t s = 0; s < in->problem.space_count; s++) {
        assert_true(in->packs[s] > 0);
        assert_true(in->first_fit || in->used[s] == peak_of(in, s, in->spaces));
    }
    return cost_of(in, in->spaces);
}

CALL_TEST(two_spaces_get_the_least_cost) {
    uint64_t seed = 1;
    npr_arena before = *call->arena;
    for (int trial = 0; trial < 400; trial++) {
        instance *in = new_instance(call, 2, between(&seed, 20, 60));
        for (size_t t = 0; t < 11; t++) {
            add(in, random_strip(&seed, 8, 0, 5), between(&seed, 0, 5) ? 3 : between(&seed, 1, 2),
                between(&seed, 0, 50));
            in->strips[t][1] = random_strip(&seed, 8, 1, 3);
            in->blocks[t].strip_count += in->strips[t]->size <= 4 && between(&seed, 0, 1);
            if (in->blocks[t].strip_count == 2)
                in->strips[t][1].size /= 2;
        }
        assert_int_equal(choose(call, in), least_cost(in, (size_t[11]){0}, 0));
        npr_arena_rewind(call->arena, before);
    }
}

CALL_TEST(three_spaces_come_near_the_least_cost) {
    uint64_t seed = 2;
    int64_t found = 0, least = 0, possible = 0, missed = 0;
    npr_arena before = *call->arena;
    for (int trial = 0; trial < 1000; trial++) {
        instance *in = new_instance(call, 3, between(&seed, 20, 40));
        in->capacities[2] = trial % 2 ? 30 : INT64_MAX;
        for (size_t t = 0; t < 9; t++)
            add(in, random_strip(&seed, 5, 1, 4), (uint64_t[]){7, 7, 7, 3, 3, 5, 6, 2}[between(&seed, 0, 7)],
                between(&seed, 0, 50));
        int64_t cost = choose(call, in), best = least_cost(in, (size_t[9]){0}, 0);
        possible += best < INT64_MAX;
        missed += best < INT64_MAX && cost == INT64_MAX;
        found += cost < INT64_MAX ? cost : 0;
        least += cost < INT64_MAX ? best : 0;
        npr_arena_rewind(call->arena, before);
    }
    assert_true(found * 100 <= least * 102);
    assert_true(missed * 100 <= possible);
}

CALL_TEST(blocks_with_only_bounded_spaces_find_room_first) {
    instance *in = new_instance(call, 3, 10);
    add(in, (npr_strip){10, 0, 2}, 5, 1000000);
    add(in, (npr_strip){6, 0, 2}, 3, 0);
    add(in, (npr_strip){6, 1, 3}, 3, 1);
    assert_int_equal(choose(call, in), 7 * 1000000 + 1);
}

CALL_TEST(without_a_choice_each_space_is_packed_once) {
    instance *in = new_instance(call, 4, 10);
    in->capacities[2] = INT64_MAX;
    add(in, (npr_strip){11, 0, 2}, 1, 5);
    add(in, (npr_strip){5, 0, 2}, 12, 5);
    assert_int_equal(choose(call, in), INT64_MAX);
    assert_int_equal(in->spaces[1], 2);
    assert_memory_equal(in->packs, ((int[]){1, 1, 1, 1}), 4 * sizeof(int));
}

CALL_TEST(the_busiest_blocks_get_the_cheapest_of_64_spaces) {
    instance *in = new_instance(call, SPACES, 8);
    for (int64_t t = 0; t < SPACES; t++)
        add(in, (npr_strip){8, 0, 1}, UINT64_MAX, 100 - t);
    choose(call, in);
    for (size_t t = 0; t < SPACES; t++)
        assert_int_equal(in->spaces[t], t);
}

CALL_TEST(a_crowd_fills_the_space_with_its_best) {
    instance *in = new_instance(call, 2, 1000);
    for (int64_t t = 0; t < MOST; t++)
        add(in, (npr_strip){1, t % 100, TIMES - t % 77}, 3, t);
    choose(call, in);
    for (size_t t = 0; t < MOST; t++)
        assert_int_equal(in->spaces[t], t < MOST - 1000);
}

CALL_TEST(a_poor_packer_costs_little_and_never_overflows) {
    uint64_t seed = 3;
    npr_arena before = *call->arena;
    for (int trial = 0; trial < 40; trial++) {
        instance *in = new_instance(call, 2, 80);
        add(in, (npr_strip){9, 20, 30}, 1, 0);
        for (size_t t = 0; t < 150; t++)
            add(in, random_strip(&seed, 100, 1, 12), 3, between(&seed, 1, 50));
        int64_t ideal = choose(call, in);
        in->first_fit = true;
        in->problem.trimmable = trial % 2 ? UINT64_MAX : 0;
        in->problem.work = trial % 4 < 2 ? in->problem.work : 0;
        int64_t cost = choose(call, in);
        assert_true(cost <= 2 * ideal);
        assert_true(in->packs[0] <= 10);
        assert_true(in->problem.trimmable || in->used[0] <= 80);
        for (size_t t = 0; t < in->problem.block_count; t++) {
            assert_true(in->spaces[t] == 1 || in->offsets[t] + in->strips[t]->size <= 80);
            for (size_t other = 0; other < t; other++)
                assert_false(in->spaces[t] == in->spaces[other] && collide(in, t, other));
        }
        npr_arena_rewind(call->arena, before);
    }
}

static void choose_only(npr_call *call, void *in) {
    choose(call, in);
}

CALL_TEST(sizes_that_overflow_are_refused) {
    instance *in = new_instance(call, 2, 10);
    add(in, (npr_strip){INT64_MAX, 0, 1}, 3, 1);
    add(in, (npr_strip){1, 0, 1}, 3, 1);
    assert_int_equal(status_of(call, choose_only, in), NPR_OVERFLOW);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_spaces_get_the_least_cost),
        cmocka_unit_test(three_spaces_come_near_the_least_cost),
        cmocka_unit_test(blocks_with_only_bounded_spaces_find_room_first),
        cmocka_unit_test(without_a_choice_each_space_is_packed_once),
        cmocka_unit_test(the_busiest_blocks_get_the_cheapest_of_64_spaces),
        cmocka_unit_test(a_crowd_fills_the_space_with_its_best),
        cmocka_unit_test(a_poor_packer_costs_little_and_never_overflows),
        cmocka_unit_test(sizes_that_overflow_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
