/* Shares the budget among the independent problems, and within each among the searches that the rules choose. */
#include "core/checked.h"
#include "core/clock.h"
#include "core/sort.h"
#include "memory/planner/layout.h"

#include <string.h>

enum { RESERVE_BUDGETS = 8 };

typedef struct npr_planner {
    npr_call *call;
    const npr_plan_request *request;
    npr_budget *budget;
    bool nested;
    const npr_list *priorities;
    int64_t least_peak; /* of the whole */
    int64_t rival_peak; /* the highest among the problems that are not in hand */
    int64_t reserve;    /* of work */
    double turn_ends;   /* when this share of the budget is left */
} planner;

int64_t npr_offer(npr_search *search, const int64_t *offsets) {
    const npr_problem *p = search->problem;
    int64_t peak = 0;
    for (int32_t i = 0; i < p->item_count; i++)
        peak = npr_max(peak, npr_saturating_add(offsets[i], p->items[i].size));
    if (peak < search->peak || search->offsets[0] == NPR_UNPLACED) {
        search->peak = peak;
        memcpy(search->offsets, offsets, (size_t)p->item_count * sizeof *offsets);
    }
    return peak;
}

bool npr_is_poor(const npr_search *search) {
    return (double)search->peak > 1.15 * (double)npr_max(search->goal, search->bound);
}

static bool fitting(const npr_plan_request *request) {
    return request->capacity.given && !request->minimize;
}

static bool hopeless(const planner *pl, int64_t bound) {
    return bound > npr_value_or(pl->request->capacity, INT64_MAX);
}

static int64_t goal_of(const planner *pl) {
    return fitting(pl->request) ? pl->request->capacity.value : pl->least_peak;
}

/* The problem in hand gives way to a higher one, but only after a turn that is worth the cost of starting. */
static bool finished(const planner *pl, npr_search *search) {
    if (!pl->nested)
        pl->budget->progress.peak = npr_max(search->peak, pl->rival_peak);
    return search->peak <= npr_max(search->goal, search->bound) || hopeless(pl, search->bound) ||
           !npr_spend(search->budget, 0) ||
           (search->peak < pl->rival_peak && npr_share_left(search->budget) < pl->turn_ends);
}

/* Leaves `upside_down` as it was for the best plan. */
static void build_by_priority(npr_search *search) {
    const npr_problem *p = search->problem;
    int32_t *order = NPR_NEW_RAW(search->call, int32_t, (size_t)p->item_count);
    int64_t *offsets = NPR_NEW_RAW(search->call, int64_t, (size_t)p->item_count);
    npr_order_by(search, search->priorities->items[search->built].text, order);
    npr_build_skyline(search, order, offsets);
    npr_offer(search, offsets);
    if (!p->gaps || p->constrained || search->peak <= search->goal)
        return;
    int64_t best = search->peak;
    bool was_upside_down = search->upside_down;
    search->upside_down = !was_upside_down;
    npr_build_skyline(search, order, offsets);
    if (npr_offer(search, offsets) >= best)
        search->upside_down = was_upside_down;
}

/* What most tools do, so that no plan is worse than theirs. Where the skyline is weak it may draw on a reserve. */
static void build_largest_first(planner *pl, npr_search *search) {
    npr_budget before = *pl->budget;
    npr_arena arena = *pl->call->arena;
    int64_t reserve = npr_is_poor(search) || search->problem->constrained ? pl->reserve : 0;
    pl->budget->limit = npr_saturating_add(before.limit, reserve);
    npr_layout *layout = npr_new_layout(search);
    if (npr_fill_first_fit(layout, "size", search->peak))
        npr_offer(search, layout->offsets);
    npr_reset_layout(layout, NULL); /* a skyline has one way up, but groups may taper both ways */
    if (search->problem->gaps && npr_is_poor(search) && npr_fill_first_fit(layout, "overhang", search->peak))
        npr_offer(search, layout->offsets);
    int64_t drawn = npr_min(reserve, pl->budget->spent - before.spent);
    pl->reserve -= drawn;
    pl->budget->limit = npr_saturating_add(before.limit, drawn);
    npr_arena_rewind(pl->call->arena, arena);
}

/* By the names that the decision plan_search gives them. */
static const struct {
    const char *name;
    npr_step *step;
} searches[] = {
    {.name = "pressure", .step = npr_press_skyline},    {.name = "valley", .step = npr_search_valleys},
    {.name = "stacking", .step = npr_search_stackings}, {.name = "fusion", .step = npr_fuse},
    {.name = "first_fit", .step = npr_evict},
};

typedef struct {
    int64_t buffers, sections;
    bool gaps, constrained;
} subproblem_facts;

NPR_SOURCE(subproblem, NPR_MEMBER(subproblem_facts, buffers), NPR_MEMBER(subproblem_facts, sections),
           NPR_MEMBER(subproblem_facts, gaps), NPR_MEMBER(subproblem_facts, constrained));

static void improve(planner *pl, npr_search *search) {
    const npr_problem *p = search->problem;
    subproblem_facts facts = {
        .buffers = p->item_count, .sections = p->section_count, .gaps = p->gaps, .constrained = p->constrained};
    for (size_t count = search->priorities->count; search->built <= count && !finished(pl, search); search->built++)
        if (search->built < count)
            build_by_priority(search);
        else
            build_largest_first(pl, search);
    if (finished(pl, search))
        return;
    npr_record *record = npr_new_record(pl->call, &npr_subproblem_source, &facts, NULL);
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
        int64_t spent_before = pl->budget->spent;
        bool more = searches[next].step(search, &states[next]);
        turns[next] += (double)(pl->budget->spent - spent_before) / (double)shares[next];
        if (!more)
            shares[next] = 0;
    }
}

typedef struct {
    size_t buffers;
    bool fitting, timed, compiling, striped;
} plan_facts;

NPR_SOURCE(plan, NPR_MEMBER(plan_facts, buffers), NPR_MEMBER(plan_facts, fitting), NPR_MEMBER(plan_facts, timed),
           NPR_MEMBER(plan_facts, compiling), NPR_MEMBER(plan_facts, striped));

static int64_t ask_budget(planner *pl, npr_plan_options options) {
    const npr_plan_request *request = pl->request;
    plan_facts facts = {.buffers = request->buffer_count,
                        .fitting = fitting(request),
                        .timed = request->time_limit > 0,
                        .compiling = options.compiling,
                        .striped = options.striped};
    npr_record *record = npr_new_record(pl->call, &npr_plan_source, &facts, NULL);
    pl->priorities = npr_ask(pl->call, record, "priorities").list;
    if (pl->priorities->count == 0)
        npr_fail(pl->call, NPR_BAD_RULES, "plan_budget must give at least one priority");
    return npr_ask(pl->call, record, "work").integer;
}

/* Restores a heap whose first key has grown. */
static void sink(npr_keyed *heap, size_t count) {
    for (size_t at = 0, child = 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && heap[child + 1].key < heap[child].key)
            child++;
        if (heap[at].key <= heap[child].key)
            return;
        npr_keyed parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

/* The keys of the heap are the negated peaks. */
static int64_t second_highest_peak(const npr_keyed *heap, size_t count) {
    int64_t peak = 0;
    for (size_t child = 1; child <= 2 && child < count; child++)
        peak = npr_max(peak, -heap[child].key);
    return peak;
}

/* Gives every problem a first plan, and then improves whichever is highest, for as long as it can be lowered. */
static void solve(planner *pl, const npr_problems *all, int64_t work, int64_t *offsets) {
    npr_call *call = pl->call;
    NPR_LIST(npr_search) open = {0};
    for (const npr_problem *p = all->list; p < all->list + all->count; p++) {
        npr_search search = {.call = call,
                             .problem = p,
                             .planner = pl,
                             .nested = pl->nested,
                             .budget = pl->budget,
                             .priorities = pl->priorities,
                             .offsets = offsets + (p->items - all->list[0].items),
                             .peak = INT64_MAX,
                             .bound = p->lower_bound,
                             .goal = goal_of(pl),
                             .fitting = fitting(pl->request)};
        npr_arena before = *call->arena;
        search.offsets[0] = NPR_UNPLACED;
        build_by_priority(&search);
        search.built++;
        npr_arena_rewind(call->arena, before);
        if (search.peak > search.goal)
            *NPR_PUSH(call, open) = search;
    }
    npr_keyed *highest = NPR_NEW_RAW(call, npr_keyed, open.count);
    for (size_t i = 0; i < open.count; i++)
        highest[i] = (npr_keyed){.key = -open.items[i].peak, .index = i};
    npr_sort(call, highest, open.count);

    pl->reserve = pl->nested ? 0 : RESERVE_BUDGETS * npr_min(work, INT64_MAX / RESERVE_BUDGETS);
    pl->budget->work = work;
    pl->budget->limit = npr_saturating_add(pl->budget->spent, work);
    while (open.count > 0 && -highest->key > goal_of(pl) && !hopeless(pl, pl->least_peak)) {
        npr_search *search = &open.items[highest->index];
        npr_arena before = *call->arena;
        search->goal = goal_of(pl);
        search->indexes = (npr_indexes){0};
        /* When fitting, every problem must reach the goal, so none gives way. */
        pl->rival_peak = search->fitting ? 0 : second_highest_peak(highest, open.count);
        pl->turn_ends = npr_share_left(pl->budget) * (1 - 0.5 / (double)open.count);
        improve(pl, search);
        npr_arena_rewind(call->arena, before);
        pl->least_peak = npr_max(pl->least_peak, search->bound);
        if (search->peak == -highest->key)
            return;
        highest->key = -search->peak;
        sink(highest, open.count);
    }
}

int64_t *npr_plan_within(npr_search *search, const npr_plan_request *request, int64_t work) {
    planner inner = *search->planner;
    inner.nested = true;
    inner.least_peak = npr_max(inner.least_peak, search->bound);
    npr_budget outer = *inner.budget;
    int64_t *offsets = NPR_NEW_RAW(inner.call, int64_t, request->buffer_count);
    npr_problems all = npr_form_problems(inner.call, request, 0);
    int64_t *item_offsets = NPR_NEW_RAW(inner.call, int64_t, all.item_count);
    solve(&inner, &all, npr_max(npr_min(work, outer.limit - outer.spent), 0), item_offsets);
    inner.budget->work = outer.work;
    inner.budget->limit = outer.limit;
    for (size_t i = 0; i < request->buffer_count; i++)
        offsets[i] = item_offsets[all.item_of[i]];
    return offsets;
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

static npr_plan_outcome plan_as_given(npr_call *call, const npr_plan_request *request, npr_plan_options options) {
    int64_t *offsets = NPR_NEW_RAW(call, int64_t, request->buffer_count);
    npr_arena before = *call->arena;
    npr_budget budget = {.call = call, .started = npr_seconds(CLOCK_MONOTONIC), .time_limit = request->time_limit};
    planner pl = {.call = call, .request = request, .budget = &budget};
    npr_problems all = npr_form_problems(call, request, options.part_size);
    require_fixed_apart(call, request, &all, offsets);
    for (size_t i = 0; i < all.count; i++)
        pl.least_peak = npr_max(pl.least_peak, all.list[i].lower_bound);
    for (size_t i = 0; i < request->buffer_count; i++)
        if (all.item_of[i] == NPR_ABSENT)
            pl.least_peak = npr_max(pl.least_peak, all.shift_of[i] + request->buffers[i].size);
    budget.progress = (npr_progress){.peak = -1, .lower_bound = all.most_bytes};

    int64_t *item_offsets = NPR_NEW_RAW(call, int64_t, all.item_count);
    solve(&pl, &all, ask_budget(&pl, options), item_offsets);
    npr_plan_result result = {.offsets = offsets, .lower_bound = all.most_bytes, .cancelled = budget.cancelled};
    for (size_t i = 0; i < request->buffer_count; i++) {
        offsets[i] = npr_add(call, all.item_of[i] == NPR_ABSENT ? 0 : item_offsets[all.item_of[i]], all.shift_of[i]);
        result.peak = npr_max(result.peak, npr_add(call, offsets[i], request->buffers[i].size));
    }
    npr_arena_rewind(call->arena, before);
    return (npr_plan_outcome){.result = result, .least_peak = pl.least_peak};
}

typedef struct {
    npr_whole_groups whole;
    npr_plan_options options;
    npr_plan_result *best;
} whole_groups_job;

static void plan_whole(npr_call *call, void *data) {
    whole_groups_job *job = data;
    npr_whole_groups *whole = &job->whole;
    if (job->best->peak <= npr_plan_lower_bound(call, &whole->request))
        return;
    npr_plan_result other = plan_as_given(call, &whole->request, job->options).result;
    job->best->cancelled = other.cancelled;
    if (other.peak >= job->best->peak)
        return;
    for (size_t i = 0; i < whole->member_count; i++)
        whole->shift_of[i] += other.offsets[whole->buffer_of[i]];
    job->best->offsets = whole->shift_of;
    job->best->peak = other.peak;
}

/* A plan that reserves each group whole is a plan too. The searches do best on rectangles, so it may be the lower. */
npr_plan_outcome npr_search_plan(npr_call *call, const npr_plan_request *request, npr_plan_options options) {
    npr_plan_request stepped = *request;
    whole_groups_job job = {.whole = npr_reserve_groups_whole(call, request), .options = options};
    if (job.whole.differs)
        stepped.time_limit /= 2;
    job.whole.request.time_limit = stepped.time_limit;
    npr_plan_outcome outcome = plan_as_given(call, &stepped, options);
    job.best = &outcome.result;
    int64_t enough = npr_max(fitting(request) ? request->capacity.value : 0, outcome.least_peak);
    if (job.whole.differs && job.best->peak > enough && !job.best->cancelled) {
        npr_status status = npr_try(call, plan_whole, &job);
        if (status != NPR_OK && status != NPR_IMPOSSIBLE && status != NPR_OVERFLOW) /* as whole groups may well be */
            npr_fail(call, status, "%s", call->message);
        call->status = NPR_OK;
    }
    job.best->optimal = job.best->peak <= outcome.least_peak;
    return outcome;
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
