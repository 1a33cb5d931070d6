/* Sharing bytes and the order of ops can each make a plan larger or smaller, so a few attempts are made. */
#include "compile/place/placing.h"

#include "core/clock.h"

#include <math.h>

enum { COPY_LEVELS = 2 }; /* steps in which copies may take the bytes of the gaps */
enum { STRIPE_LEVELS = 3, FIT_TRIES = 8, CLOSE_ENOUGH = 100 /* one part in so many */ };
static const double negligible = 1e-4; /* a share of all traffic that is not worth an attempt */

/* Attempts are compared with the best so far, and the loser's memory is given back. */
typedef struct {
    const npr_context *context;
    int64_t least_of_losers[NPR_MAX_SPACES];
    bool cancelled;
    /* While stripes are sought, the caller hears of the whole search, not of each run of the planner. */
    npr_listener caller;
    npr_progress progress;
    double started;
} contest;

npr_attempt *npr_begin_attempt(const npr_context *context, npr_choices choices) {
    npr_attempt *attempt = NPR_NEW(context->call, npr_attempt, 1);
    attempt->context = *context;
    attempt->context.attempt = attempt;
    attempt->choices = choices;
    attempt->arena = npr_new_arena(context->call);
    return attempt;
}

static bool chooses_spaces(const npr_attempt *attempt) {
    for (size_t b = 0; b < attempt->blocks.count; b++)
        if (__builtin_popcountll(attempt->blocks.items[b].spaces) > 1)
            return true;
    return false;
}

typedef struct {
    double bytes, traffic, cost;
} totals;

static totals totals_of(const npr_attempt *attempt) {
    totals sum = {0};
    for (size_t s = 0; s < attempt->context.goal->space_count; s++) {
        const npr_space *space = &attempt->packing.spaces[s];
        sum.bytes += (double)space->size;
        sum.traffic += (double)space->traffic;
        sum.cost += (double)space->traffic * (double)space->cost;
    }
    return sum;
}

/* To fit comes first; then the cost of traffic, where spaces are chosen for it; then bytes. */
static bool is_better(const npr_attempt *a, const npr_attempt *b) {
    if (a->packing.fits != b->packing.fits)
        return a->packing.fits;
    if (a->packing.fits && chooses_spaces(a) && totals_of(a).cost != totals_of(b).cost)
        return totals_of(a).cost < totals_of(b).cost;
    return totals_of(a).bytes < totals_of(b).bytes;
}

/* Whether the live bytes alone are as many as `best` takes in all, so that packing is pointless. */
static bool is_hopeless(const npr_attempt *attempt, const npr_attempt *best) {
    if (chooses_spaces(attempt))
        return false;
    double bound = 0;
    for (size_t b = 0; b < attempt->blocks.count; b++)
        if (!npr_is_planned(&attempt->blocks.items[b]))
            bound += (double)attempt->blocks.items[b].at.size;
    for (size_t s = 0; s < attempt->context.goal->space_count; s++)
        bound += (double)npr_fullest(attempt, s).bytes;
    return bound >= totals_of(best).bytes;
}

typedef struct {
    npr_attempt *attempt;
    const npr_attempt *to_beat; /* or NULL */
} running;

static void lower_and_pack(npr_call *call, void *data) {
    const running *r = data;
    npr_late_states late = npr_lower(r->attempt);
    if (late.count > 0)
        npr_refuse_share(call, r->attempt->context.graph, late.items[0]);
    npr_form_blocks(r->attempt);
    if (!r->to_beat || !is_hopeless(r->attempt, r->to_beat))
        npr_pack_blocks(r->attempt);
}

/* The attempt; or NULL if it has failed, or had no chance. */
static npr_attempt *run_attempt(contest *c, npr_choices choices, const npr_attempt *to_beat) {
    npr_call *call = c->context->call;
    running r = {npr_begin_attempt(c->context, choices), to_beat};
    r.attempt->packing.cancelled = c->cancelled;
    npr_listener listener = call->listener;
    if (!choices.is_traced)
        call->listener.trace = NULL;
    npr_status status = npr_try_in(call, r.attempt->arena, lower_and_pack, &r);
    call->listener = listener;
    c->cancelled = r.attempt->packing.cancelled;
    if (status == NPR_OK && r.attempt->packing.spaces)
        return r.attempt;
    npr_arena_free(r.attempt->arena);
    return NULL;
}

static npr_attempt *run_last_attempt(contest *c, npr_choices choices) {
    choices.is_last = true;
    choices.is_traced = c->context->call->listener.trace != NULL;
    npr_attempt *attempt = run_attempt(c, choices, NULL);
    if (!attempt)
        npr_pass_on(c->context->call);
    return attempt;
}

static npr_attempt *keep_better(contest *c, npr_attempt *best, npr_attempt *rival) {
    if (!rival)
        return best;
    npr_attempt *winner = is_better(rival, best) ? rival : best;
    const npr_attempt *loser = winner == rival ? best : rival;
    for (size_t s = 0; s < c->context->goal->space_count; s++)
        c->least_of_losers[s] = npr_min(c->least_of_losers[s], loser->packing.bounds[s]);
    npr_arena_free(loser->arena);
    return winner;
}

static bool may_go_on(const contest *c) {
    double deadline = c->context->goal->deadline;
    return !c->cancelled && (!deadline || npr_seconds(CLOCK_MONOTONIC) < deadline);
}

/* Choices that the graph or the rules refuse are merely no better. */
static npr_attempt *try_choices(contest *c, npr_choices choices, const npr_attempt *to_beat) {
    npr_attempt *attempt = may_go_on(c) ? run_attempt(c, choices, to_beat) : NULL;
    npr_forgive(c->context->call);
    return attempt;
}

static npr_attempt *challenge(contest *c, npr_attempt *best, npr_choices choices) {
    return keep_better(c, best, try_choices(c, choices, best));
}

/* Sharing hinders packing at any time, but a copy costs bytes only while it runs. So the first copies tried are those
 * that cost nothing, then those that cost less than the gaps do, and then all. */
static npr_attempt *try_copies(contest *c, npr_attempt *best) {
    if (!npr_may_copies_help(best, totals_of(best).bytes))
        return best;
    npr_copy_candidates found = npr_find_copy_candidates(best);
    npr_choices choices = best->choices;
    double gaps = totals_of(best).bytes - found.peak;
    for (int level = 0; level <= COPY_LEVELS && totals_of(best).bytes > found.peak; level++) {
        double most_load = found.peak + gaps * level / COPY_LEVELS;
        if (most_load <= totals_of(best).bytes && npr_copy_more(c->context, &found, most_load, &choices))
            best = challenge(c, best, choices);
    }
    return npr_copy_more(c->context, &found, INFINITY, &choices) ? challenge(c, best, choices) : best;
}

/* One op's copy can let another share, so where there are few, each is also tried the other way by itself. */
static npr_attempt *try_each_op(contest *c, npr_attempt *best) {
    size_t op_count = c->context->graph->op_count;
    int64_t trials = 0;
    for (size_t op = 0; op < op_count; op++)
        trials += best->ops[op].may_copy;
    for (size_t op = 0; op < op_count && trials <= c->context->goal->copy_trials; op++) {
        if (!best->ops[op].may_copy)
            continue;
        npr_choices choices = best->choices;
        bool *copies = npr_duplicate_copies(c->context, choices.copies);
        copies[op] = !copies[op];
        choices.copies = copies;
        best = challenge(c, best, choices);
    }
    return best;
}

static npr_attempt *try_sharing_less(contest *c, npr_attempt *best) {
    if (best->narrowed > (best->packing.fits ? totals_of(best).traffic * negligible : 0)) {
        npr_choices choices = best->choices;
        choices.keeps_spaces = true;
        best = challenge(c, best, choices);
    }
    if (best->packing.fits && chooses_spaces(best)) /* a copy is traffic, which comes before bytes */
        return best;
    return try_each_op(c, try_copies(c, best));
}

static npr_attempt *try_order(contest *c, npr_attempt *best, const npr_schedule *schedule, int64_t *saving) {
    npr_attempt *reordered = try_choices(c, (npr_choices){.schedule = schedule}, NULL);
    double before = totals_of(best).bytes;
    if (reordered)
        best = keep_better(c, best, try_sharing_less(c, reordered));
    *saving = (int64_t)fmax(before - totals_of(best).bytes, 0);
    return best;
}

/* ---- Stripes ---- */

static bool report_progress(void *data) {
    contest *c = data;
    c->progress.seconds = npr_seconds(CLOCK_MONOTONIC) - c->started;
    if (c->caller.progress && !c->cancelled)
        c->cancelled = !c->caller.progress(c->caller.user, &c->progress);
    return !c->cancelled;
}

static bool relay_progress(void *data, const npr_progress *of_planner) {
    (void)of_planner;
    return report_progress(data);
}

static bool may_study_on(void *data) {
    return report_progress(data) && may_go_on(data);
}

static npr_attempt *challenge_within(contest *c, npr_attempt *best, npr_partitions *partitions, int64_t bytes,
                                     npr_preference preference) {
    npr_choices choices = {.copies = best->choices.copies, .keeps_spaces = best->choices.keeps_spaces};
    choices.schedule = may_go_on(c) ? npr_schedule_within(partitions, bytes, preference) : NULL;
    if (!choices.schedule)
        return best;
    npr_call *call = c->context->call;
    call->listener = (npr_listener){.user = c, .progress = relay_progress};
    best = challenge(c, best, choices);
    call->listener = c->caller;
    c->progress.peak = best->packing.spaces[0].size;
    return best;
}

/* The tightest partition may not pack well, so a few that leave more room are tried while they could still win. They
 * do not depend on earlier attempts, so a capacity is met whenever the smallest arena would meet it. */
static npr_attempt *seek_smallest(contest *c, npr_attempt *best, npr_partitions *partitions) {
    int64_t least = npr_range_of(partitions).least;
    best = challenge_within(c, best, partitions, least, NPR_FEWEST_CALLS);
    for (int level = 0; level < STRIPE_LEVELS; level++) {
        int64_t bytes = least + least / CLOSE_ENOUGH * level * level * 2;
        if (best->packing.spaces[0].size <= bytes + least / CLOSE_ENOUGH)
            break;
        best = challenge_within(c, best, partitions, bytes, NPR_MOST_ROOM);
    }
    return best;
}

/* The fewest calls that fit. Where the packing overshoots, the next partition is that much tighter. */
static npr_attempt *seek_fit(contest *c, npr_attempt *best, npr_partitions *partitions) {
    int64_t capacity = best->packing.spaces[0].capacity.value;
    int64_t bytes = capacity;
    for (int tries = 0; tries < FIT_TRIES && !best->packing.fits && bytes >= npr_range_of(partitions).least; tries++) {
        best = challenge_within(c, best, partitions, bytes, NPR_FEWEST_CALLS);
        bytes -= npr_max(npr_min(best->packing.spaces[0].size - capacity, capacity / FIT_TRIES / 2),
                         capacity / CLOSE_ENOUGH + 1);
    }
    return best->packing.fits ? best : seek_smallest(c, best, partitions);
}

/* Whole tensors come first, even if it takes a long search to make them fit. */
static npr_attempt *persist(contest *c, npr_attempt *best) {
    npr_choices choices = best->choices;
    choices.is_last = !c->context->goal->deadline;
    bool may_fit = best->packing.bounds[0] <= best->packing.spaces[0].capacity.value;
    return may_fit ? keep_better(c, best, try_choices(c, choices, NULL)) : best;
}

typedef struct {
    const npr_attempt *attempt;
    npr_watcher watcher;
    npr_partitions *partitions;
} studying;

static void study_partitions(npr_call *call, void *data) {
    (void)call;
    studying *job = data;
    job->partitions = npr_study_partitions(job->attempt, job->watcher);
}

/* Nobody has asked for stripes, so what the rules say of them is not traced, and cannot fail the plan. */
static npr_partitions *look_at_partitions(const npr_attempt *attempt, npr_watcher watcher) {
    npr_call *call = attempt->context.call;
    npr_listener listener = call->listener;
    studying job = {.attempt = attempt, .watcher = watcher};
    call->listener.trace = NULL;
    npr_try(call, study_partitions, &job);
    call->listener = listener;
    call->op = NULL;
    npr_forgive(call);
    return job.partitions;
}

static void estimate_savings(const npr_attempt *best, const npr_partitions *partitions, npr_best_attempt *found) {
    npr_live_range range = npr_range_of(partitions);
    found->stripes_save = range.whole - range.least;
    if (!best->context.graph->request->feed)
        found->feeding_saves = range.least - npr_least_if_fed(partitions, best);
}

static npr_attempt *try_stripes(contest *c, npr_attempt *best, npr_best_attempt *found) {
    const npr_compile_request *request = c->context->graph->request;
    bool is_wanted = request->smallest || request->feed || (request->capacity.given && !best->packing.fits);
    npr_watcher watcher = {may_study_on, c};
    c->progress = (npr_progress){.peak = is_wanted ? best->packing.spaces[0].size : -1};
    npr_partitions *partitions = is_wanted ? npr_study_partitions(best, watcher) : look_at_partitions(best, watcher);
    if (!partitions)
        return best;
    c->progress.lower_bound = npr_range_of(partitions).least;
    estimate_savings(best, partitions, found);
    if (request->smallest) {
        double whole = totals_of(best).bytes;
        best = seek_smallest(c, best, partitions);
        found->stripes_save = (int64_t)fmax(whole - totals_of(best).bytes, 0);
        return best;
    }
    if (request->feed) { /* just so many stripes that the inputs do not set the size */
        npr_live_range range = npr_range_of(partitions);
        best = challenge_within(c, best, partitions, npr_max(range.least, range.without_inputs), NPR_FEWEST_CALLS);
    }
    if (request->capacity.given && !best->packing.fits)
        best = persist(c, best);
    if (request->capacity.given && !best->packing.fits)
        best = seek_fit(c, best, partitions);
    return best;
}

/* The best is planned again if someone listens, if time is left, or if it does not fit. */
static npr_attempt *finish(contest *c, npr_attempt *best) {
    bool is_traced = c->context->call->listener.trace != NULL;
    bool may_improve = (!best->packing.fits || c->context->goal->deadline) && may_go_on(c);
    if (!is_traced && !may_improve)
        return best;
    npr_attempt *last = run_last_attempt(c, best->choices);
    if (is_traced || is_better(last, best))
        return last;
    for (size_t s = 0; s < c->context->goal->space_count; s++)
        best->packing.bounds[s] = last->packing.bounds[s]; /* of the same blocks, after a longer search */
    return best;
}

npr_best_attempt npr_find_best_attempt(const npr_context *context) {
    npr_call *call = context->call;
    contest c = {.context = context, .caller = call->listener, .started = npr_seconds(CLOCK_MONOTONIC)};
    for (size_t s = 0; s < NPR_MAX_SPACES; s++)
        c.least_of_losers[s] = INT64_MAX;
    npr_choices plain = {.schedule = npr_make_schedule(call, context->graph, context->goal, NULL)};
    npr_attempt *best = run_attempt(&c, plain, NULL);
    if (!best && call->listener.trace)
        best = run_last_attempt(&c, plain); /* which shows the way to the fault */
    if (!best)
        npr_pass_on(call);

    npr_best_attempt found = {0};
    bool may_reorder = !context->graph->is_body && may_go_on(&c);
    const npr_schedule *other_order = may_reorder ? npr_find_order(best, &found.reordering_saves) : NULL;
    best = try_sharing_less(&c, best);
    if (other_order && (context->graph->request->reorder || context->graph->request->smallest))
        best = try_order(&c, best, other_order, &found.reordering_saves);
    if (!context->graph->is_body && may_go_on(&c))
        best = try_stripes(&c, best, &found);
    found.attempt = finish(&c, best);
    found.cancelled = c.cancelled;
    for (size_t s = 0; s < context->goal->space_count; s++)
        found.least[s] = npr_min(c.least_of_losers[s], found.attempt->packing.bounds[s]);
    npr_arena_adopt(call->arena, found.attempt->arena);
    found.attempt->arena = call->arena;
    return found;
}
