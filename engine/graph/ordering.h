/* What the parts of the search for an order share. The sum of all bytes and any scratch fits 64 bits. */
#pragma once

#include "graph/order.h"

typedef struct npr_ordered_step {
    npr_index_list next;  /* the steps that must wait for it */
    npr_index_list holds; /* the values, each once, that cannot die before it has run, and are not lasting */
    int64_t written;
} npr_ordered_step;

/* An order. The bytes live after some steps do not depend on their order, so a stretch can change on its own. */
typedef struct npr_sequence {
    size_t *steps;
    int64_t *loads;
    int64_t *live; /* before each place, and after the last */
} npr_sequence;

typedef struct npr_ordering {
    npr_call *call;
    const npr_order_problem *problem;
    npr_ordered_step *steps;
    size_t *holder_counts; /* by value */
    int64_t live_at_start;
    npr_sequence best;
    size_t *places;       /* by step, in `best` */
    bool *dying, *reused; /* by value; false between uses */
    int64_t work;         /* what is left */
} npr_ordering;

static inline npr_indices npr_holders_of(const npr_order_value *value) {
    return value->readers.count ? value->readers : (npr_indices){&value->writer, value->writer != NPR_ABSENT};
}

/* What a step does to the bytes that were live before it. */
typedef struct npr_effect {
    int64_t rise;   /* while it runs */
    int64_t change; /* afterwards */
    int64_t freed;
} npr_effect;

/* The caller has set `dying` for the values that die with the step, and this clears it. */
static inline npr_effect npr_effect_of(const npr_ordering *o, size_t step) {
    const npr_order_step *given = &o->problem->steps[step];
    const npr_ordered_step *s = &o->steps[step];
    npr_effect effect = {s->written + given->scratch, 0, 0};
    for (size_t i = 0; i < given->reuse_count; i++) {
        npr_order_reuse r = given->reuses[i];
        if (o->dying[r.source] && !o->reused[r.source] && !o->reused[r.result]) {
            o->reused[r.source] = o->reused[r.result] = true;
            effect.rise -= o->problem->values[r.source].bytes;
        }
    }
    for (size_t i = 0; i < given->reuse_count; i++)
        o->reused[given->reuses[i].source] = o->reused[given->reuses[i].result] = false;
    for (size_t i = 0; i < s->holds.count; i++) {
        size_t value = s->holds.items[i];
        effect.freed += o->dying[value] ? o->problem->values[value].bytes : 0;
        o->dying[value] = false;
    }
    effect.change = s->written - effect.freed;
    return effect;
}

/* ---- order_start.c ---- */

/* Runs the steps in the order wanted. Eagerly, a step also runs as soon as it frees as much as it writes. */
typedef enum { NPR_AS_WANTED, NPR_EAGERLY } npr_pace;
npr_sequence npr_run_in_order(const npr_ordering *o, const size_t *wanted, npr_pace pace);

/* Each step comes just before the first that needs it, and of those that a step needs, the deepest comes first. */
size_t *npr_order_by_need(const npr_ordering *o);

/* ---- order_beam.c ---- */

/* A search of the places [from, to) for an order whose loads are all below `limit`. Any peak up to `enough` is as good
 * as another. */
typedef struct npr_order_window {
    size_t from, to;
    size_t width; /* a power of two */
    int64_t enough, limit;
} npr_order_window;

/* Puts the order that it finds, if any, into `best`. Tells whether it proved that the window has no better. */
bool npr_search_window(npr_ordering *o, npr_order_window window);
