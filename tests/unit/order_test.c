/* The search for an order against a plain table over all sets of steps. */
#include "core/checked.h"
#include "graph/order.h"
#include "support.h"

enum { CELL = 16 };

typedef struct {
    npr_call *call;
    NPR_LIST(npr_order_value) values;
    NPR_LIST(npr_order_step) steps;
} graph;

static void append(npr_call *call, npr_indices *list, size_t item) {
    size_t *items = NPR_NEW_RAW(call, size_t, list->count + 1);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    items[list->count] = item;
    *list = (npr_indices){items, list->count + 1};
}

static npr_order_step *add_step(graph *g) {
    npr_order_step *step = NPR_PUSH(g->call, g->steps);
    *step = (npr_order_step){0};
    return step;
}

/* The latest step writes it, if there is one. */
static size_t add_value(graph *g, int64_t bytes) {
    *NPR_PUSH(g->call, g->values) =
        (npr_order_value){bytes, g->steps.count ? g->steps.count - 1 : NPR_ABSENT, {0}, false};
    return g->values.count - 1;
}

static void add_read(graph *g, size_t v) {
    append(g->call, &g->values.items[v].readers, g->steps.count - 1);
    if (g->values.items[v].writer != NPR_ABSENT)
        append(g->call, &g->steps.items[g->steps.count - 1].after, g->values.items[v].writer);
}

static size_t add_op(graph *g, size_t input, size_t other_input, int64_t bytes) {
    add_step(g);
    add_read(g, input);
    if (other_input != NPR_ABSENT)
        add_read(g, other_input);
    return add_value(g, bytes);
}

/* Its steps read from the latest `span` values, sometimes one twice. If `rich`, it has all that a problem can have. */
static graph random_graph(npr_call *call, uint64_t *seed, size_t steps, int64_t span, bool rich) {
    graph g = {.call = call};
    for (int inputs = 0; inputs < 2; inputs++)
        add_value(&g, between(seed, 1, 4) * 8);
    while (g.steps.count < steps) {
        npr_order_step *step = add_step(&g);
        npr_order_reuse *reuses = NPR_NEW(call, npr_order_reuse, 6);
        int64_t known = (int64_t)g.values.count, reads = between(seed, !rich, 3);
        size_t inputs[3];
        for (int64_t i = 0; i < reads; i++)
            add_read(&g, inputs[i] = (size_t)between(seed, npr_max(known - span, 0), known - 1));
        for (int64_t outputs = rich ? between(seed, 0, 2) : 1; outputs > 0; outputs--) {
            size_t v = add_value(&g, rich ? between(seed, 0, 4) * 8 : between(seed, 1, 100));
            g.values.items[v].lasting = between(seed, 0, (int64_t)steps) == 0;
            for (int64_t i = 0; rich && i < reads; i++)
                if (g.values.items[inputs[i]].bytes == g.values.items[v].bytes && between(seed, 0, 3))
                    reuses[step->reuse_count++] = (npr_order_reuse){v, inputs[i]};
        }
        step->reuses = reuses;
        step->scratch = rich && between(seed, 0, 3) == 0 ? between(seed, 1, 40) : 0;
        if (rich && g.steps.count > 1 && between(seed, 0, 7) == 0)
            append(call, &step->after, npr_random_below(seed, g.steps.count - 1));
    }
    return g;
}

static bool all_in(npr_indices steps, const bool *done, size_t except) {
    for (size_t i = 0; i < steps.count; i++)
        if (!done[steps.items[i]] && steps.items[i] != except)
            return false;
    return true;
}

static int64_t load_of(const graph *g, const bool *done, size_t step) {
    const npr_order_step *s = &g->steps.items[step];
    int64_t load = s->scratch;
    for (const npr_order_value *v = g->values.items; v < g->values.items + g->values.count; v++)
        if (v->writer == step ||
            ((v->writer == NPR_ABSENT || done[v->writer]) && (v->lasting || !all_in(v->readers, done, NPR_ABSENT))))
            load += v->bytes;
    bool applied[6] = {0};
    for (size_t i = 0; i < s->reuse_count; i++) {
        const npr_order_value *source = &g->values.items[s->reuses[i].source];
        applied[i] = !source->lasting && all_in(source->readers, done, step);
        for (size_t j = 0; j < i; j++)
            applied[i] &= !applied[j] ||
                          (s->reuses[j].source != s->reuses[i].source && s->reuses[j].result != s->reuses[i].result);
        load -= applied[i] ? source->bytes : 0;
    }
    return load;
}

/* `known` holds one more than the answer for each set, or 0. */
static int64_t least_peak(const graph *g, bool *done, size_t set, int64_t *known) {
    if (known[set])
        return known[set] - 1;
    int64_t least = set + 1 == (size_t)1 << g->steps.count ? 0 : INT64_MAX - 1;
    for (size_t step = 0; step < g->steps.count; step++)
        if (!done[step] && all_in(g->steps.items[step].after, done, NPR_ABSENT)) {
            int64_t load = load_of(g, done, step);
            done[step] = true;
            least = npr_min(least, npr_max(load, least_peak(g, done, set | (size_t)1 << step, known)));
            done[step] = false;
        }
    known[set] = least + 1;
    return least;
}

/* NULL is the given order. */
static int64_t checked_peak(const graph *g, const size_t *order) {
    bool *done = NPR_NEW(g->call, bool, g->steps.count);
    int64_t peak = 0;
    for (size_t place = 0; place < g->steps.count; place++) {
        size_t step = order ? order[place] : place;
        assert_true(step < g->steps.count && !done[step] && all_in(g->steps.items[step].after, done, NPR_ABSENT));
        peak = npr_max(peak, load_of(g, done, step));
        done[step] = true;
    }
    return peak;
}

static npr_order_result search(const graph *g, int64_t work) {
    npr_order_result result = npr_search_order(
        g->call, &(npr_order_problem){g->values.items, g->values.count, g->steps.items, g->steps.count, work});
    assert_int_equal(result.peak, checked_peak(g, result.order));
    assert_int_equal(result.given_peak, checked_peak(g, NULL));
    assert_true(result.peak <= result.given_peak);
    for (size_t place = 0; result.peak == result.given_peak && place < g->steps.count; place++)
        assert_int_equal(result.order[place], place);
    return result;
}

CALL_TEST(cells_get_the_optimum_and_no_budget_claims_a_false_one) {
    uint64_t seed = 1;
    npr_arena before = *call->arena;
    for (size_t trial = 0; trial < 1500; trial++) {
        graph g = random_graph(call, &seed, trial % 3 ? trial % CELL : CELL, between(&seed, 2, 20), trial % 4 > 0);
        int64_t least = least_peak(&g, (bool[CELL]){0}, 0, NPR_NEW(call, int64_t, (size_t)1 << g.steps.count));
        npr_order_result full = search(&g, 100000000), hasty = search(&g, between(&seed, 0, 20000));
        assert_int_equal(full.peak, least);
        assert_true(full.optimal);
        assert_true(!hasty.optimal || hasty.peak == least);
        npr_arena_rewind(call->arena, before);
    }
}

CALL_TEST(large_graphs_get_valid_orders_that_repeat_and_gain_from_work) {
    uint64_t seed = 2;
    for (int trial = 0; trial < 6; trial++) {
        graph g = random_graph(call, &seed, 400, trial < 3 ? 30 : 400, trial % 2);
        npr_order_result idle = search(&g, 0), first = search(&g, 10000000), again = search(&g, 10000000);
        assert_true(first.peak < idle.peak);
        assert_memory_equal(first.order, again.order, g.steps.count * sizeof(size_t));
    }
}

/* The lean branch must go first, since its hill is higher, though it is the shallower and the later. */
static size_t add_cell(graph *g, size_t input, int64_t scale) {
    size_t fat =
        add_op(g, add_op(g, add_op(g, input, NPR_ABSENT, 4 * scale), NPR_ABSENT, 5 * scale), NPR_ABSENT, 5 * scale);
    size_t lean = add_op(g, add_op(g, input, NPR_ABSENT, 10 * scale), NPR_ABSENT, scale);
    return add_op(g, fat, lean, 1);
}

CALL_TEST(only_the_cells_that_set_the_peak_change) {
    graph g = {.call = call};
    size_t value = add_value(&g, 1);
    for (int cell = 0; cell < 300; cell++)
        value = add_cell(&g, value, cell % 2 ? 100 : 10);
    npr_order_result result = search(&g, 10000000);
    assert_int_equal(result.given_peak, 1600);
    assert_int_equal(result.peak, 1101);
    assert_true(result.optimal);
    for (size_t place = 0; place < g.steps.count; place += 6)
        assert_int_equal(result.order[place], place % 12 ? place + 3 : place);
}

CALL_TEST(without_work_weights_are_still_made_just_in_time) {
    enum { LAYERS = 1000 };
    graph g = {.call = call};
    size_t value = add_value(&g, 1);
    for (int layer = 0; layer < LAYERS; layer++) {
        add_step(&g);
        add_value(&g, 100);
    }
    for (size_t layer = 0; layer < LAYERS; layer++)
        value = add_op(&g, 1 + layer, value, 1);
    assert_int_equal(search(&g, 0).peak, 102);
}

CALL_TEST(without_work_steps_that_free_bytes_still_run_early) {
    enum { LAYERS = 1000 };
    graph g = {.call = call};
    size_t value = add_value(&g, 100);
    for (int layer = 0; layer < LAYERS; layer++)
        value = add_op(&g, value, NPR_ABSENT, 100);
    for (size_t layer = LAYERS; layer-- > 0;)
        add_op(&g, layer, NPR_ABSENT, 1);
    assert_int_equal(search(&g, 0).peak, 200);
}

static void search_only(npr_call *call, void *g) {
    (void)call;
    search(g, 0);
}

CALL_TEST(sizes_that_overflow_are_refused) {
    graph g = {.call = call};
    add_op(&g, add_value(&g, INT64_MAX / 2), NPR_ABSENT, 1);
    g.steps.items[0].scratch = INT64_MAX / 2 + 1;
    assert_int_equal(status_of(call, search_only, &g), NPR_OVERFLOW);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_get_the_optimum_and_no_budget_claims_a_false_one),
        cmocka_unit_test(large_graphs_get_valid_orders_that_repeat_and_gain_from_work),
        cmocka_unit_test(only_the_cells_that_set_the_peak_change),
        cmocka_unit_test(without_work_weights_are_still_made_just_in_time),
        cmocka_unit_test(without_work_steps_that_free_bytes_still_run_early),
        cmocka_unit_test(sizes_that_overflow_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
