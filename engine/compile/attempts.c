/* Sharing bytes and the order of ops can each make a plan larger or smaller, so a few variants are planned. */
#include "compile/compilation.h"

#include "core/clock.h"

#include <math.h>
#include <string.h>

enum { LEVELS = 2 };                   /* steps in which copies may take the bytes of the gaps */
static const double negligible = 1e-4; /* a share of all traffic that is not worth a trial */
static const double trial_share = 0.1; /* of the time that is left, for a search in a trial */

typedef struct {
    npr_compilation *c;
    const npr_compilation *fresh; /* with no attempt made */
    npr_compilation best;
    bool has_best;
    npr_variant next;
} trials;

static void lower(npr_compilation *c, const npr_compilation *fresh, npr_variant variant) {
    bool cancelled = c->result.cancelled;
    *c = *fresh;
    c->result.cancelled = cancelled;
    c->variant = variant;
    c->variant.restraints = NPR_NEW(c->call, npr_restraint, c->request->op_count);
    for (size_t op = 0; op < c->request->op_count; op++) /* what `shares` need is found anew */
        c->variant.restraints[op] = variant.restraints[op] == NPR_COPY_TO_SAVE ? NPR_COPY_TO_SAVE : NPR_SHARE_FREELY;
    do
        npr_lower_ops(c);
    while (!npr_join_shares(c));
    npr_link_groups(c);
    npr_form_blocks(c);
}

static bool has_choice(const npr_compilation *c) {
    bool any = false;
    for (size_t i = 0; i < c->blocks.count; i++)
        any |= (c->blocks.items[i].allowed & (c->blocks.items[i].allowed - 1)) != 0;
    return any;
}

static double total(const npr_compilation *c, bool cost) {
    double sum = 0;
    for (size_t s = 0; s < c->space_count; s++)
        sum += cost ? (double)c->spaces[s].traffic * (double)c->spaces[s].cost : (double)c->spaces[s].size;
    return sum;
}

/* To fit comes first; then traffic, where spaces are chosen for it; then bytes. */
static bool is_better(const npr_compilation *a, const npr_compilation *b) {
    bool fits = a->overfull == NPR_ABSENT;
    if (fits != (b->overfull == NPR_ABSENT))
        return fits;
    bool by_cost = fits && has_choice(a) && total(a, true) != total(b, true);
    return total(a, by_cost) < total(b, by_cost);
}

/* Whether the live bytes alone are as many as `best` takes in all, so that packing is pointless. */
static bool is_hopeless(npr_compilation *c, const npr_compilation *best) {
    if (has_choice(c))
        return false;
    c->space_of = NPR_NEW(c->call, size_t, c->blocks.count);
    double bound = 0;
    for (size_t i = 0; i < c->blocks.count; i++) {
        c->space_of[i] = (size_t)__builtin_ctzll(c->blocks.items[i].allowed);
        bound += c->space_of[i] == 0 && c->allocations.items[i].region > NPR_REGION_FIXED
                     ? (double)c->allocations.items[i].size
                     : 0;
    }
    for (size_t s = 0; s < c->space_count; s++)
        bound += (double)npr_fullest_step(c, s, &(int64_t){0});
    return bound >= total(best, false);
}

static void attempt(npr_call *call, void *data) {
    trials *t = data;
    npr_compilation *c = t->c;
    npr_arena before = *call->arena;
    lower(c, t->fresh, t->next);
    if (!t->has_best || !is_hopeless(c, &t->best)) {
        npr_pack_blocks(c);
        bool wins = !t->has_best || is_better(c, &t->best);
        for (size_t s = 0; s < c->space_count && t->has_best; s++)
            t->best.rival_bounds[s] = c->rival_bounds[s] =
                npr_min(t->best.rival_bounds[s], (wins ? &t->best : c)->bounds[s]);
        if (wins) {
            t->best = *c;
            t->has_best = true;
            return;
        }
    }
    npr_arena_rewind(call->arena, before);
}

static bool may_go_on(const npr_compilation *c) {
    return !c->result.cancelled && (!c->deadline || npr_seconds(CLOCK_MONOTONIC) < c->deadline);
}

/* A variant that the graph or the rules refuse is merely no better. */
static void try_variant(trials *t, npr_variant variant) {
    npr_call *call = t->c->call;
    npr_listener listener = call->listener;
    t->next = variant;
    if (may_go_on(t->c) && npr_try(call, attempt, t) == NPR_NO_MEMORY)
        npr_fail_no_memory(call);
    call->status = NPR_OK;
    call->message[0] = '\0';
    call->listener = listener;
}

/* Makes a kernel of each op that may be one, unless more bytes than `most` would then be live while it runs. With
 * `uneven`, only where the strips of its block differ in time. False if that changes nothing. */
static bool copy_within(const npr_compilation *base, const int64_t *live, double most, bool uneven,
                        npr_restraint *restraints) {
    bool changed = false;
    for (size_t op = 0; op < base->request->op_count; op++) {
        npr_indices outputs = base->request->ops[op].outputs;
        npr_storage *storage = base->ops[op].may_copy && outputs.count ? npr_storage_of(base, outputs.items[0]) : NULL;
        if (!storage || restraints[op] == NPR_COPY_TO_SAVE ||
            (uneven && base->blocks.items[npr_outermost(base, storage)->block].strip_count == 1))
            continue;
        double load = (double)live[base->step_of[op]];
        for (size_t i = 0; i < outputs.count; i++)
            load += (double)npr_bytes_of(base, outputs.items[i]);
        restraints[op] = load <= most ? NPR_COPY_TO_SAVE : restraints[op];
        changed |= load <= most;
    }
    return changed;
}

/* Sharing hinders packing at any time, but a copy costs bytes only while it runs. So the first copies tried are those
 * that cost nothing, then those that cost less than the gaps do, and then all. */
static void try_copies(trials *t) {
    const npr_compilation base = t->best;
    size_t op_count = base.request->op_count;
    npr_variant variant = base.variant;
    variant.restraints = npr_copy(base.call, variant.restraints, op_count * sizeof *variant.restraints);
    const int64_t *live = npr_live_bytes(&base, NULL);
    double peak = 0;
    for (size_t step = 0; step < op_count; step++)
        peak = fmax(peak, (double)live[step]);
    double gaps = total(&base, false) - peak;
    for (int level = 0; level <= LEVELS && total(&t->best, false) > peak; level++) {
        double most = peak + gaps * level / LEVELS;
        if (most <= total(&t->best, false) && copy_within(&base, live, most, true, variant.restraints))
            try_variant(t, variant);
    }
    if (copy_within(&base, live, INFINITY, false, variant.restraints))
        try_variant(t, variant);
}

/* One op's copy can let another share, so where there are few, each is also tried the other way by itself. */
static void try_each_op(trials *t) {
    size_t op_count = t->best.request->op_count;
    int64_t left = npr_ask(t->best.call, t->best.facts, "copy_trials").integer;
    for (size_t op = 0; op < op_count; op++)
        left -= t->best.ops[op].may_copy;
    for (size_t op = 0; op < op_count && left >= 0; op++) {
        if (!t->best.ops[op].may_copy)
            continue;
        npr_variant variant = t->best.variant;
        variant.restraints = npr_copy(t->best.call, variant.restraints, op_count * sizeof *variant.restraints);
        variant.restraints[op] = variant.restraints[op] == NPR_COPY_TO_SAVE ? NPR_SHARE_FREELY : NPR_COPY_TO_SAVE;
        try_variant(t, variant);
    }
}

static void try_sharing_less(trials *t) {
    double traffic = 0;
    for (size_t s = 0; s < t->best.space_count && t->best.overfull == NPR_ABSENT; s++)
        traffic += (double)t->best.spaces[s].traffic;
    if (t->best.narrowed > traffic * negligible)
        try_variant(t, (npr_variant){t->best.variant.order, t->best.variant.restraints, .keeps_spaces = true});
    if (t->best.overfull == NPR_ABSENT && has_choice(&t->best)) /* a copy is traffic, which comes before bytes */
        return;
    try_copies(t);
    try_each_op(t);
}

static void try_all(npr_call *call, void *data) {
    trials *t = data;
    npr_variant plain = t->next;
    attempt(call, t);
    npr_compilation first = t->best;
    try_sharing_less(t);
    int64_t saving = 0;
    const size_t *order = may_go_on(t->c) && first.depth == 0
                              ? npr_find_order(&first, npr_ask(call, first.facts, "order_work").integer, &saving)
                              : NULL;
    t->best.result.reordering_saves = first.request->reorder ? 0 : saving;
    if (order && first.request->reorder) {
        trials reordered = {t->c, t->fresh, .has_best = false};
        try_variant(&reordered, (npr_variant){order, .restraints = plain.restraints});
        if (reordered.has_best)
            try_sharing_less(&reordered);
        if (reordered.has_best && is_better(&reordered.best, &t->best)) {
            t->best = reordered.best;
            t->best.result.order = order;
        }
    }
}

/* Trials are silent and brief. The best is planned again if someone listens, if time is left, or if it does not fit. */
void npr_plan_best_variant(npr_compilation *c) {
    npr_call *call = c->call;
    size_t *order = NPR_NEW_RAW(call, size_t, c->request->op_count);
    for (size_t i = 0; i < c->request->op_count; i++)
        order[i] = i;
    npr_ask(call, c->facts, "#compile_effort"); /* now, since the trials' memory may be given back */
    c->time_share = trial_share;
    for (size_t s = 0; s < c->space_count; s++)
        c->rival_bounds[s] = INT64_MAX;
    npr_compilation fresh = *c;
    npr_variant plain = {order, .restraints = NPR_NEW(call, npr_restraint, c->request->op_count)};
    trials t = {c, &fresh, .next = plain};
    npr_listener listener = call->listener;
    call->listener.trace = NULL;
    npr_status status = npr_try(call, try_all, &t);
    call->listener = listener;
    if (status != NPR_OK && (!listener.trace || t.has_best))
        npr_fail(call, status, "%s", call->message);
    call->status = NPR_OK;
    bool cancelled = c->result.cancelled;
    if (listener.trace || ((t.best.overfull != NPR_ABSENT || c->deadline) && may_go_on(c))) {
        fresh.time_share = 1;
        fresh.persists = true;
        memcpy(fresh.rival_bounds, t.best.rival_bounds, sizeof fresh.rival_bounds);
        lower(c, &fresh, t.has_best ? t.best.variant : plain);
        npr_pack_blocks(c);
        c->result.order = t.best.result.order;
        c->result.reordering_saves = t.best.result.reordering_saves;
        if (listener.trace || is_better(c, &t.best))
            return;
        cancelled = c->result.cancelled;
        for (size_t s = 0; s < c->space_count; s++)
            t.best.bounds[s] = c->bounds[s];
    }
    *c = t.best;
    c->result.cancelled = cancelled;
}
