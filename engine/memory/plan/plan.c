/* Shares the budget among the independent problems, and within each among the searches that the rules choose. */
#include "core/checked.h"
#include "core/clock.h"
#include "core/sort.h"
#include "memory/plan/search.h"

#include <string.h>

typedef struct {
    npr_call *call;
    const npr_plan_request *request;
    npr_budget budget;
    const npr_list *priorities;
    int64_t least_peak; /* of the whole */
    int64_t settled;    /* the highest peak among the problems that are done with */
} planner;

int64_t npr_offer(npr_search *search, const int64_t *offsets) {
    const npr_problem *p = search->problem;
    int64_t peak = 0;
    for (int32_t i = 0; i < p->item_count; i++)
        peak = npr_max(peak, npr_saturating_add(offsets[i], p->items[i].size));
    if (peak < search->peak || search->offsets[0] == NPR_UNPLACED) {
        search->peak = search->budget->progress.peak = peak;
        memcpy(search->offsets, offsets, (size_t)p->item_count * sizeof *offsets);
    }
    return peak;
}

static bool fitting(const npr_plan_request *request) {
    return request->capacity.given && !request->minimize;
}

static bool hopeless(const planner *pl, int64_t bound) {
    return bound > npr_value_or(pl->request->capacity, INT64_MAX);
}

static int64_t goal_of(const planner *pl) {
    return fitting(pl->request) ? pl->request->capacity.value : npr_max(pl->least_peak, pl->settled);
}

static bool finished(const planner *pl, npr_search *search) {
    return search->peak <= npr_max(search->goal, search->bound) || hopeless(pl, search->bound) ||
           !npr_spend(search->budget, 0);
}

static void build_by_priority(npr_search *search, size_t priority) {
    size_t count = (size_t)search->problem->item_count;
    int32_t *order = NPR_NEW_RAW(search->call, int32_t, count);
    int64_t *offsets = NPR_NEW_RAW(search->call, int64_t, count);
    npr_order_by(search, search->priorities->items[priority].text, order);
    npr_build_skyline(search, order, offsets);
    npr_offer(search, offsets);
}

/* By the names that the decision plan_search gives them. */
static const struct {
    const char *name;
    void (*step)(npr_search *search, void **state);
} searches[] = {{"pressure", npr_press_skyline},
                {"valley", npr_search_valleys},
                {"stacking", npr_search_stackings},
                {"repair", npr_repair_skyline},
                {"first_fit", npr_repair_first_fit}};

static void improve(planner *pl, npr_search *search) {
    const npr_problem *p = search->problem;
    npr_fact facts[] = {{"buffers", npr_integer_value(p->item_count)},
                        {"sections", npr_integer_value(p->section_count)},
                        {"gaps", npr_boolean_value(p->gaps)},
                        {"constrained", npr_boolean_value(p->constrained)}};
    for (size_t i = 1; i < search->priorities->count && !finished(pl, search); i++)
        build_by_priority(search, i);
    if (finished(pl, search))
        return;
    npr_record *record = npr_new_record(pl->call, NPR_SCOPE_SUBPROBLEM, facts, NPR_COUNT(facts));
    int64_t shares[NPR_COUNT(searches)];
    for (size_t i = 0; i < NPR_COUNT(searches); i++)
        shares[i] = npr_ask(pl->call, record, searches[i].name).integer;
    void *states[NPR_COUNT(searches)] = {0};
    double turns[NPR_COUNT(searches)] = {0}; /* work done, over the share */
    while (!finished(pl, search)) {
        size_t next = NPR_ABSENT;
        for (size_t i = 0; i < NPR_COUNT(searches); i++)
            if (shares[i] > 0 && (next == NPR_ABSENT || turns[i] < turns[next]))
                next = i;
        if (next == NPR_ABSENT)
            return;
        int64_t spent_before = pl->budget.spent;
        searches[next].step(search, &states[next]);
        turns[next] += (double)(pl->budget.spent - spent_before) / (double)shares[next];
    }
}

static npr_search new_search(planner *pl, const npr_problem *problem, int64_t *offsets, int64_t peak) {
    return (npr_search){.call = pl->call,
                        .problem = problem,
                        .budget = &pl->budget,
                        .priorities = pl->priorities,
                        .offsets = offsets,
                        .peak = peak,
                        .bound = problem->lower_bound,
                        .goal = goal_of(pl)};
}

static int64_t ask_budget(planner *pl, npr_plan_options options) {
    const npr_plan_request *request = pl->request;
    npr_fact facts[] = {{"buffers", npr_integer_value((int64_t)request->buffer_count)},
                        {"fitting", npr_boolean_value(fitting(request))},
                        {"timed", npr_boolean_value(request->time_limit > 0)},
                        {"compiling", npr_boolean_value(options.compiling)}};
    npr_record *record = npr_new_record(pl->call, NPR_SCOPE_PLAN, facts, NPR_COUNT(facts));
    pl->priorities = npr_ask(pl->call, record, "priorities").list;
    if (pl->priorities->count == 0)
        npr_fail(pl->call, NPR_BAD_RULES, "plan_budget must give at least one priority");
    return npr_ask(pl->call, record, "work").integer;
}

/* Gives every problem a first plan, and then improves the highest ones for as long as that lowers the whole. */
static void solve(planner *pl, const npr_problems *all, int64_t work, int64_t *offsets) {
    npr_call *call = pl->call;
    npr_budget *budget = &pl->budget;
    npr_keyed *by_peak = NPR_NEW_RAW(call, npr_keyed, all->count);
    npr_arena before = *call->arena;
    for (size_t i = 0; i < all->count; i++) {
        npr_search search =
            new_search(pl, &all->list[i], offsets + (all->list[i].items - all->list[0].items), INT64_MAX);
        search.offsets[0] = NPR_UNPLACED;
        build_by_priority(&search, 0);
        by_peak[i] = (npr_keyed){-search.peak, i};
        npr_arena_rewind(call->arena, before);
    }
    npr_sort(call, by_peak, all->count);

    int64_t work_ends = npr_saturating_add(budget->spent, work);
    double time_ends = pl->request->time_limit > 0 ? budget->started + pl->request->time_limit : 0;
    size_t waiting = all->count;
    for (size_t i = 0; i < all->count; i++) {
        while (waiting > i + 1 && -by_peak[waiting - 1].key <= goal_of(pl))
            waiting--;
        /* When fitting, one problem that fails fails the whole, so each may use all that is left. */
        int64_t sharers = fitting(pl->request) || waiting <= i ? 1 : (int64_t)(waiting - i);
        double now = time_ends > 0 ? npr_seconds(CLOCK_MONOTONIC) : 0;
        budget->limit = budget->spent + (work_ends - budget->spent) / sharers;
        budget->deadline = now + (time_ends - now) / (double)sharers;
        budget->late = time_ends > 0 && now >= time_ends;
        budget->progress.peak = -by_peak[i].key;

        const npr_problem *problem = &all->list[by_peak[i].index];
        npr_search search = new_search(pl, problem, offsets + (problem->items - all->list[0].items), -by_peak[i].key);
        if (!hopeless(pl, pl->least_peak))
            improve(pl, &search);
        pl->least_peak = npr_max(pl->least_peak, search.bound);
        pl->settled = npr_max(pl->settled, search.peak);
        npr_arena_rewind(call->arena, before);
    }
}

/* The searches take it for granted that fixed buffers leave each other alone. */
static void require_fixed_apart(npr_call *call, const npr_plan_request *request, const npr_problems *all,
                                int64_t *offsets) {
    for (size_t i = 0; i < request->buffer_count; i++) {
        int64_t fixed = all->item_of[i] == NPR_ABSENT ? NPR_UNPLACED : all->list[0].items[all->item_of[i]].fixed;
        offsets[i] = fixed == NPR_UNPLACED ? NPR_UNPLACED : fixed + all->shift_of[i];
    }
    const char *fault = npr_plan_fault(call, request, offsets);
    if (fault)
        npr_fail(call, NPR_IMPOSSIBLE, "no plan exists: at their fixed offsets, %s", fault);
}

npr_plan_outcome npr_search_plan(npr_call *call, const npr_plan_request *request, npr_plan_options options) {
    int64_t *offsets = NPR_NEW_RAW(call, int64_t, request->buffer_count);
    npr_arena before = *call->arena;
    planner pl = {.call = call, .request = request};
    pl.budget = (npr_budget){.call = call, .started = npr_seconds(CLOCK_MONOTONIC)};
    npr_problems all = npr_form_problems(call, request, options.part_size);
    require_fixed_apart(call, request, &all, offsets);
    for (size_t i = 0; i < all.count; i++)
        pl.least_peak = npr_max(pl.least_peak, all.list[i].lower_bound);
    for (size_t i = 0; i < request->buffer_count; i++)
        if (all.item_of[i] == NPR_ABSENT)
            pl.least_peak = npr_max(pl.least_peak, all.shift_of[i] + request->buffers[i].size);
    pl.budget.progress = (npr_progress){.peak = -1, .lower_bound = all.most_bytes};

    int64_t *item_offsets = NPR_NEW_RAW(call, int64_t, all.item_count);
    solve(&pl, &all, ask_budget(&pl, options), item_offsets);
    npr_plan_result result = {.offsets = offsets, .lower_bound = all.most_bytes, .cancelled = pl.budget.cancelled};
    for (size_t i = 0; i < request->buffer_count; i++) {
        offsets[i] = npr_add(call, all.item_of[i] == NPR_ABSENT ? 0 : item_offsets[all.item_of[i]], all.shift_of[i]);
        result.peak = npr_max(result.peak, npr_add(call, offsets[i], request->buffers[i].size));
    }
    result.optimal = result.peak <= pl.least_peak;
    npr_arena_rewind(call->arena, before);
    return (npr_plan_outcome){result, pl.least_peak};
}

void npr_require_fit(npr_call *call, const npr_plan_outcome *outcome, int64_t capacity) {
    if (outcome->least_peak > capacity)
        npr_fail(call, NPR_IMPOSSIBLE,
                 "proved impossible: at least %" PRId64 " bytes are needed, but %" PRId64
                 " are available (the best plan found needs %" PRId64 ")",
                 outcome->least_peak, capacity, outcome->result.peak);
    if (outcome->result.peak > capacity)
        npr_fail(call, NPR_NOT_FOUND,
                 "not found %s: the best plan needs %" PRId64 " bytes, but %" PRId64
                 " are available; one may exist, since the lower bound is %" PRId64,
                 outcome->result.cancelled ? "before the search was stopped" : "within the budget",
                 outcome->result.peak, capacity, outcome->least_peak);
}

npr_plan_result npr_run_plan(npr_call *call, const npr_plan_request *request) {
    npr_plan_outcome outcome = npr_search_plan(call, request, (npr_plan_options){0});
    npr_require_fit(call, &outcome, npr_value_or(request->capacity, INT64_MAX));
    return outcome.result;
}
