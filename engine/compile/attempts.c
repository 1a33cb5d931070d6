/* Sharing bytes and the order of ops can each make a plan larger or smaller, so a few variants are planned. */
#include "compile/compilation.h"

#include "core/clock.h"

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
    c->variant.restraints = npr_copy(c->call, variant.restraints, c->request->op_count * sizeof *variant.restraints);
    do
        npr_lower_ops(c);
    while (!npr_join_shares(c));
    npr_link_groups(c);
    npr_form_blocks(c);
}

static bool has_choice(const npr_compilation *c) {
    bool any = false;
    for (size_t i = 0; i < c->tenants.count; i++)
        any |= (c->tenants.items[i].allowed & (c->tenants.items[i].allowed - 1)) != 0;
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
    c->space_of = NPR_NEW(c->call, size_t, c->tenants.count);
    double bound = 0;
    for (size_t i = 0; i < c->tenants.count; i++) {
        c->space_of[i] = (size_t)__builtin_ctzll(c->tenants.items[i].allowed);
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
        if (!t->has_best || is_better(c, &t->best)) {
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

/* Copies in place of what the rules let share or copy: first in blocks whose strips differ in time, and then in all. */
static void try_copies(trials *t) {
    const npr_compilation base = t->best;
    size_t op_count = base.request->op_count;
    npr_variant variant = base.variant;
    variant.restraints = npr_copy(base.call, variant.restraints, op_count * sizeof *variant.restraints);
    bool above_bound = false;
    for (size_t s = 0; s < base.space_count; s++)
        above_bound |= base.spaces[s].size > base.bounds[s];
    for (int all = !above_bound; all <= 1 && (base.overfull != NPR_ABSENT || !has_choice(&base)); all++) {
        bool changed = false;
        for (size_t op = 0; op < op_count; op++) {
            npr_storage *storage = base.ops[op].may_copy && base.request->ops[op].outputs.count
                                       ? npr_storage_of(&base, base.request->ops[op].outputs.items[0])
                                       : NULL;
            if (storage && variant.restraints[op] == NPR_SHARE_FREELY &&
                (all || base.tenants.items[npr_outermost(&base, storage)->block].strip_count > 1)) {
                variant.restraints[op] = NPR_COPY_TO_SAVE;
                changed = true;
            }
        }
        if (changed)
            try_variant(t, variant);
    }
}

static void try_sharing_less(trials *t) {
    if (t->best.narrowed)
        try_variant(t, (npr_variant){t->best.variant.order, t->best.variant.restraints, .keeps_spaces = true});
    try_copies(t);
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
