/* A step that every other must precede or follow cuts the order into stretches that do not affect each other. Each
 * starts from the best of a few orders that take linear time. Then a window around the peak is searched, with ever more
 * effort until the peak falls, and so on with the next peak. */
#include "core/checked.h"
#include "core/random.h"
#include "graph/ordering.h"

#include <string.h>

/* The reach of a window, the width of its beam, and their product, which is the effort, are powers of two. */
enum { MOST_REACH_BITS = 10, MOST_WIDTH_BITS = 17, LEAST_EFFORT_BITS = 2, MOST_EFFORT_BITS = 24, TRIES_PER_EFFORT = 3 };

typedef struct {
    size_t from, to;
} stretch;

typedef struct {
    npr_ordering o;
    size_t count;
    stretch *stretches; /* by place */
    size_t *highest;    /* a tournament of places by load: the winner is at 1, and the places from `count` on */
    int64_t bound;      /* no order has a lower peak */
    uint64_t seed;
} search;

/* Items come in ascending order. Tells whether this one is new. */
static bool add_once(npr_call *call, npr_index_list *list, size_t item) {
    if (list->count > 0 && list->items[list->count - 1] == item)
        return false;
    *NPR_PUSH(call, *list) = item;
    return true;
}

static void link_steps(search *s) {
    npr_call *call = s->o.call;
    const npr_order_problem *p = s->o.problem;
    int64_t total = 1; /* a limit may be one more than any load */
    for (size_t v = 0; v < p->value_count; v++) {
        const npr_order_value *value = &p->values[v];
        total = npr_add(call, total, value->bytes);
        npr_indices holders = npr_holders_of(value);
        for (size_t i = 0; i < holders.count && !value->lasting; i++)
            s->o.holder_counts[v] += add_once(call, &s->o.steps[holders.items[i]].holds, v);
        if (value->writer != NPR_ABSENT)
            s->o.steps[value->writer].written += value->bytes;
        else if (value->lasting || holders.count > 0)
            s->o.live_at_start += value->bytes;
    }
    for (size_t step = 0; step < s->count; step++) {
        npr_add(call, total, p->steps[step].scratch);
        for (size_t i = 0; i < p->steps[step].after.count; i++)
            add_once(call, &s->o.steps[p->steps[step].after.items[i]].next, step);
    }
}

/* A step is a cut if each earlier one leads to a step no later than it, and each later one waits for one no earlier. */
static void find_stretches(search *s) {
    bool *cuts = NPR_NEW_RAW(s->o.call, bool, s->count);
    for (size_t step = 0, reach = 0; step < s->count; step++) {
        cuts[step] = reach <= step;
        size_t first = s->o.steps[step].next.count ? s->o.steps[step].next.items[0] : s->count;
        reach = first > reach ? first : reach;
    }
    for (int64_t step = (int64_t)s->count - 1, reach = step; step >= 0; step--) {
        cuts[step] &= reach >= step;
        npr_indices after = s->o.problem->steps[step].after;
        int64_t last = -1;
        for (size_t i = 0; i < after.count; i++)
            last = npr_max(last, (int64_t)after.items[i]);
        reach = npr_min(reach, last);
    }
    size_t from = 0;
    for (size_t to = 1; to <= s->count; to++) {
        if (to < s->count && !cuts[to] && !cuts[to - 1])
            continue;
        for (size_t place = from; place < to; place++)
            s->stretches[place] = (stretch){from, to};
        from = to;
    }
}

static int64_t peak_of(const npr_sequence *q, stretch within) {
    int64_t peak = 0;
    for (size_t place = within.from; place < within.to; place++)
        peak = npr_max(peak, q->loads[place]);
    return peak;
}

/* Takes the stretches of `q` whose peak is lower than the best so far, or no more than `enough`. */
static void take_stretches(search *s, npr_sequence q, int64_t enough) {
    for (size_t from = 0; from < s->count; from = s->stretches[from].to) {
        stretch within = s->stretches[from];
        if (peak_of(&q, within) > npr_max(enough, peak_of(&s->o.best, within) - 1))
            continue;
        for (size_t place = from; place < within.to; place++) {
            s->o.best.steps[place] = q.steps[place];
            s->o.best.loads[place] = q.loads[place];
            s->o.best.live[place] = q.live[place];
            s->o.places[q.steps[place]] = place;
        }
    }
}

/* The load of a cut never changes, and any step needs at least its own operands. */
static void find_bound(search *s) {
    for (size_t step = 0; step < s->count; step++) {
        int64_t held = 0;
        for (size_t i = 0; i < s->o.steps[step].holds.count; i++) {
            size_t v = s->o.steps[step].holds.items[i];
            s->o.dying[v] = true;
            held += s->o.problem->values[v].writer == step ? 0 : s->o.problem->values[v].bytes;
        }
        s->bound = npr_max(s->bound, held + npr_effect_of(&s->o, step).rise);
        if (s->stretches[step].to - s->stretches[step].from == 1)
            s->bound = npr_max(s->bound, s->o.best.loads[step]);
    }
}

static void replay_tournament(search *s, size_t from, size_t to) {
    for (size_t low = (s->count + from) / 2, high = (s->count + to - 1) / 2; high > 0; low /= 2, high /= 2)
        for (size_t node = high; node >= low && node > 0; node--) {
            size_t a = s->highest[2 * node];
            size_t b = s->highest[2 * node + 1];
            s->highest[node] = s->o.best.loads[b] > s->o.best.loads[a] ? b : a;
        }
}

/* Where the fewest bytes are live, between one and two times `reach` from the place towards `end`; or else `end`. */
static size_t edge_of(const search *s, size_t place, size_t end, size_t reach) {
    if ((end < place ? place - end : end - place) <= 2 * reach)
        return end;
    size_t first = end < place ? place - 2 * reach : place + reach;
    size_t edge = first;
    for (size_t at = first; at <= first + reach; at++)
        edge = s->o.best.live[at] < s->o.best.live[edge] ? at : edge;
    return edge;
}

static int64_t peak_now(const search *s) {
    return s->o.best.loads[s->highest[1]];
}

/* Searches a window around the peak, and tells whether its loads fell. No one shape of window or aim suits all graphs,
 * so they are drawn at random. Half the time an order with the same peak is accepted, which leads out of dead ends. */
static bool try_window(search *s, int64_t effort_bits) {
    size_t place = s->highest[1];
    stretch whole = s->stretches[place];
    int64_t peak = peak_now(s);
    int64_t size_bits = 64 - __builtin_clzll(whole.to - whole.from);
    int64_t choices = npr_min(npr_min(effort_bits, size_bits) - 1, MOST_REACH_BITS);
    int64_t reach_bits = 1 + (int64_t)npr_random_below(&s->seed, (size_t)choices);
    npr_order_window w = {.from = edge_of(s, place, whole.from, (size_t)1 << reach_bits),
                          .to = edge_of(s, place, whole.to, (size_t)1 << reach_bits),
                          .width = (size_t)1 << npr_min(effort_bits - reach_bits, MOST_WIDTH_BITS)};
    w.enough = s->bound + (int64_t)npr_random_below(&s->seed, (size_t)(peak - s->bound));
    w.limit = peak + (int64_t)npr_random_below(&s->seed, 2);
    bool exact = npr_search_window(&s->o, w);
    int64_t reached = peak_of(&s->o.best, (stretch){w.from, w.to});
    if (exact && w.from == whole.from && w.to == whole.to)
        s->bound = npr_max(s->bound, reached);
    replay_tournament(s, w.from, w.to);
    return reached < peak;
}

static void lower_peaks(search *s) {
    replay_tournament(s, 0, s->count);
    for (int64_t failures = 0; peak_now(s) > s->bound && s->o.work > 0;) {
        int64_t effort_bits = LEAST_EFFORT_BITS + failures / TRIES_PER_EFFORT;
        if (effort_bits > MOST_EFFORT_BITS)
            return;
        failures = try_window(s, effort_bits) ? 0 : failures + 1;
    }
}

npr_order_result npr_search_order(npr_call *call, const npr_order_problem *problem) {
    size_t count = problem->step_count;
    size_t *order = NPR_NEW_RAW(call, size_t, count);
    if (count == 0)
        return (npr_order_result){order, .optimal = true};
    npr_arena before = *call->arena;
    search s = {.o = {.call = call,
                      .problem = problem,
                      .steps = NPR_NEW(call, npr_ordered_step, count),
                      .holder_counts = NPR_NEW(call, size_t, problem->value_count),
                      .places = NPR_NEW_RAW(call, size_t, count),
                      .dying = NPR_NEW(call, bool, problem->value_count),
                      .reused = NPR_NEW(call, bool, problem->value_count),
                      .work = problem->work},
                .count = count,
                .stretches = NPR_NEW_RAW(call, stretch, count),
                .highest = NPR_NEW_RAW(call, size_t, 2 * count)};
    for (size_t step = 0; step < count; step++)
        order[step] = s.o.places[step] = s.highest[count + step] = step;
    link_steps(&s);
    find_stretches(&s);
    npr_sequence given = npr_run_in_order(&s.o, order, NPR_AS_WANTED);
    s.o.best = npr_run_in_order(&s.o, order, NPR_AS_WANTED);
    find_bound(&s);
    take_stretches(&s, npr_run_in_order(&s.o, order, NPR_EAGERLY), 0);
    take_stretches(&s, npr_run_in_order(&s.o, npr_order_by_need(&s.o), NPR_EAGERLY), 0);
    lower_peaks(&s);
    int64_t peak = peak_now(&s);
    take_stretches(&s, given, peak);
    memcpy(order, s.o.best.steps, count * sizeof *order);
    npr_order_result result = {
        .order = order, .peak = peak, .given_peak = peak_of(&given, (stretch){0, count}), .optimal = peak <= s.bound};
    npr_arena_rewind(call->arena, before);
    return result;
}
