/* Orders that take linear time. They make the far moves that a window cannot. */
#include "core/checked.h"
#include "core/sort.h"
#include "graph/ordering.h"

typedef struct {
    size_t waits;   /* for so many steps; NPR_ABSENT once it has run */
    int64_t change; /* in the live bytes, if it ran now */
} pending;

typedef struct {
    pending *steps;
    size_t *holders; /* that have yet to run */
    size_t *stack;   /* of steps that have become ready, and free as much as they write */
    size_t height;
} progress;

/* If one holder of the value is left, that one will free it. */
static void credit_last_holder(const npr_ordering *o, progress *p, size_t v) {
    const npr_order_value *value = &o->problem->values[v];
    npr_indices holders = npr_holders_of(value);
    for (size_t i = 0; p->holders[v] == 1 && i < holders.count; i++) {
        pending *last = &p->steps[holders.items[i]];
        if (last->waits == NPR_ABSENT)
            continue;
        if (last->waits == 0 && last->change > 0 && last->change <= value->bytes)
            p->stack[p->height++] = holders.items[i];
        last->change -= value->bytes;
        break;
    }
}

static void finish_step(const npr_ordering *o, progress *p, size_t step) {
    const npr_ordered_step *s = &o->steps[step];
    p->steps[step].waits = NPR_ABSENT;
    for (size_t i = 0; i < s->holds.count; i++) {
        p->holders[s->holds.items[i]]--;
        credit_last_holder(o, p, s->holds.items[i]);
    }
    for (size_t i = s->next.count; i-- > 0;)
        if (--p->steps[s->next.items[i]].waits == 0 && p->steps[s->next.items[i]].change <= 0)
            p->stack[p->height++] = s->next.items[i];
}

npr_sequence npr_run_in_order(const npr_ordering *o, const size_t *wanted, npr_pace pace) {
    size_t count = o->problem->step_count;
    npr_sequence q = {.steps = NPR_NEW_RAW(o->call, size_t, count),
                      .loads = NPR_NEW_RAW(o->call, int64_t, count),
                      .live = NPR_NEW_RAW(o->call, int64_t, count + 1)};
    npr_arena before = *o->call->arena;
    progress p = {.steps = NPR_NEW(o->call, pending, count),
                  .holders = npr_copy(o->call, o->holder_counts, o->problem->value_count * sizeof(size_t)),
                  .stack = NPR_NEW_RAW(o->call, size_t, count)};
    for (size_t step = 0; step < count; step++) {
        p.steps[step].change = o->steps[step].written;
        for (size_t i = 0; i < o->steps[step].next.count; i++)
            p.steps[o->steps[step].next.items[i]].waits++;
    }
    for (size_t v = 0; v < o->problem->value_count; v++)
        credit_last_holder(o, &p, v);
    q.live[0] = o->live_at_start;
    for (size_t place = 0, turn = 0; place < count;) {
        size_t step = pace == NPR_EAGERLY && p.height > 0 ? p.stack[--p.height] : wanted[turn++];
        if (p.steps[step].waits == NPR_ABSENT)
            continue;
        for (size_t i = 0; i < o->steps[step].holds.count; i++)
            o->dying[o->steps[step].holds.items[i]] = p.holders[o->steps[step].holds.items[i]] == 1;
        npr_effect e = npr_effect_of(o, step);
        q.steps[place] = step;
        q.loads[place] = q.live[place] + e.rise;
        q.live[place + 1] = q.live[place] + e.change;
        place++;
        finish_step(o, &p, step);
    }
    npr_arena_rewind(o->call->arena, before);
    return q;
}

/* Builds it from its end. */
size_t *npr_order_by_need(const npr_ordering *o) {
    size_t count = o->problem->step_count;
    npr_call *call = o->call;
    const npr_order_step *steps = o->problem->steps;
    size_t *order = NPR_NEW_RAW(call, size_t, count);
    size_t *needs = NPR_NEW(call, size_t, count); /* by step: those that wait for it and have no place yet */
    int64_t *depths = NPR_NEW(call, int64_t, count);
    npr_keyed *stack = NPR_NEW_RAW(call, npr_keyed, count);
    size_t height = 0;
    for (size_t step = 0; step < count; step++) {
        for (size_t i = 0; i < steps[step].after.count; i++) {
            depths[step] = npr_max(depths[step], depths[steps[step].after.items[i]] + 1);
            needs[steps[step].after.items[i]]++;
        }
        if (o->steps[step].next.count == 0)
            stack[height++].index = step;
    }
    for (size_t place = count; place-- > 0;) {
        order[place] = stack[--height].index;
        npr_indices after = steps[order[place]].after;
        size_t first = height;
        for (size_t i = 0; i < after.count; i++)
            if (--needs[after.items[i]] == 0)
                stack[height++] = (npr_keyed){-depths[after.items[i]], after.items[i]};
        npr_sort(call, stack + first, height - first);
    }
    return order;
}
