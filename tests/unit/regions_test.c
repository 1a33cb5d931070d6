#include "support.h"

enum { MOST_BOXES = 160, MOST_AXES = 4 };

typedef struct {
    int64_t offsets[MOST_BOXES * MOST_AXES], shapes[MOST_BOXES * MOST_AXES];
    size_t rank, count;
} boxes;

static bool overlap(const boxes *b, size_t i, size_t j) {
    for (size_t axis = 0; axis < b->rank; axis++) {
        size_t x = i * b->rank + axis;
        size_t y = j * b->rank + axis;
        if (b->offsets[x] >= b->offsets[y] + b->shapes[y] || b->offsets[y] >= b->offsets[x] + b->shapes[x])
            return false;
    }
    return true;
}

static npr_regions_result by_definition(const boxes *b, int64_t *volumes) {
    npr_regions_result expected = {volumes, false, false};
    int64_t total = 0;
    int64_t bounding = 1;
    for (size_t i = 0; i < b->count; total += volumes[i++]) {
        volumes[i] = 1;
        for (size_t axis = 0; axis < b->rank; axis++)
            volumes[i] *= b->shapes[i * b->rank + axis];
        for (size_t j = 0; j < i; j++)
            expected.overlapping |= overlap(b, i, j);
    }
    for (size_t axis = 0; axis < b->rank; axis++) {
        int64_t low = INT32_MAX;
        int64_t high = INT32_MIN;
        for (size_t at = axis; at < b->count * b->rank; at += b->rank) {
            low = b->offsets[at] < low ? b->offsets[at] : low;
            high = b->offsets[at] + b->shapes[at] > high ? b->offsets[at] + b->shapes[at] : high;
        }
        bounding *= high - low;
    }
    expected.continuous = !expected.overlapping && total == bounding;
    return expected;
}

/* A tiling made by cutting boxes in two, sometimes at their very ends, and then perhaps one small change. */
static void random_boxes(uint64_t *seed, boxes *b) {
    b->rank = (size_t)between(seed, 1, MOST_AXES);
    for (size_t axis = 0; axis < b->rank; axis++) {
        b->offsets[axis] = -7;
        b->shapes[axis] = 40;
    }
    size_t wanted = (size_t)between(seed, 1, MOST_BOXES);
    for (b->count = 1; b->count < wanted; b->count++) {
        size_t from = npr_random_below(seed, b->count) * b->rank;
        size_t to = b->count * b->rank;
        size_t axis = npr_random_below(seed, b->rank);
        memcpy(b->offsets + to, b->offsets + from, b->rank * sizeof(int64_t));
        memcpy(b->shapes + to, b->shapes + from, b->rank * sizeof(int64_t));
        b->shapes[from + axis] = between(seed, 0, b->shapes[from + axis]);
        b->offsets[to + axis] += b->shapes[from + axis];
        b->shapes[to + axis] -= b->shapes[from + axis];
    }
    (between(seed, 0, 1) ? b->offsets : b->shapes)[npr_random_below(seed, b->count * b->rank)] += between(seed, 0, 2);
}

TEST(answers_agree_with_the_definitions) {
    npr_engine *engine = open_target(NULL, NULL);
    uint64_t seed = 3;
    int seen[3] = {0};
    for (int round = 0; round < 3000; round++) {
        boxes b;
        int64_t volumes[MOST_BOXES];
        const npr_regions_result *result;
        random_boxes(&seed, &b);
        npr_regions_result expected = by_definition(&b, volumes);
        npr_regions_request request = {sizeof request, b.offsets, b.shapes, b.rank, b.count};
        assert_int_equal(npr_regions(engine, &request, &result), NPR_OK);
        assert_int_equal(result->overlapping, expected.overlapping);
        assert_int_equal(result->continuous, expected.continuous);
        assert_memory_equal(result->volumes, volumes, b.count * sizeof *volumes);
        seen[expected.continuous + 2 * expected.overlapping]++;
    }
    assert_true(seen[0] > 100 && seen[1] > 100 && seen[2] > 100);
    npr_engine_destroy(engine);
}

TEST(volumes_are_exact_beyond_64_bits) {
    npr_engine *engine = open_target(NULL, NULL);
    const int64_t half = INT64_C(1) << 62;
    const npr_regions_result *result;
    int64_t offsets[] = {-2 * half, -half, 0};
    int64_t shapes[] = {half, half, half};
    npr_regions_request request = {sizeof request, offsets, shapes, 1, 3};
    assert_int_equal(npr_regions(engine, &request, &result), NPR_OK);
    assert_true(result->continuous);
    offsets[2] = 1;
    assert_int_equal(npr_regions(engine, &request, &result), NPR_OK);
    assert_false(result->continuous);
    offsets[2] = half;
    assert_int_equal(npr_regions(engine, &request, &result), NPR_OVERFLOW);
    npr_engine_destroy(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(answers_agree_with_the_definitions),
                                       cmocka_unit_test(volumes_are_exact_beyond_64_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
