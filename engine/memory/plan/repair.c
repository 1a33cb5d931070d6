/* Priority repair ("squeaky wheel"). Items that share time with one that sticks out are blamed; some of them move up in
 * the order; the plan is built again, and kept unless it is worse. One lineage starts from each priority. */
#include "core/checked.h"
#include "core/random.h"
#include "core/sort.h"
#include "memory/plan/search.h"

#include <math.h>
#include <string.h>

enum { PATIENCE = 6 /* steps without gain before a lineage starts again; it grows each time */ };

typedef struct {
    int32_t *order;
    int64_t *offsets;
    int64_t peak; /* NPR_UNPLACED until it is built */
    int64_t idle_steps, restarts;
} lineage;

typedef struct {
    lineage *lineages;
    lineage trial;
    int32_t *troubled;
    npr_keyed *ranks;
} repair;

static lineage new_lineage(npr_search *search) {
    size_t count = (size_t)search->problem->item_count;
    return (lineage){.order = NPR_NEW_RAW(search->call, int32_t, count),
                     .offsets = NPR_NEW_RAW(search->call, int64_t, count),
                     .peak = NPR_UNPLACED};
}

static repair *new_repair(npr_search *search) {
    repair *r = NPR_NEW(search->call, repair, 1);
    r->lineages = NPR_NEW(search->call, lineage, search->priorities->count);
    for (size_t i = 0; i < search->priorities->count; i++)
        r->lineages[i] = new_lineage(search);
    r->trial = new_lineage(search);
    r->troubled = NPR_NEW_RAW(search->call, int32_t, (size_t)search->problem->section_count + 1);
    r->ranks = NPR_NEW_RAW(search->call, npr_keyed, (size_t)search->problem->item_count);
    return r;
}

/* One that is not built yet, or else the better of two at random. */
static size_t choose_lineage(npr_search *search, const repair *r) {
    size_t count = search->priorities->count;
    for (size_t i = 0; i < count; i++)
        if (r->lineages[i].peak == NPR_UNPLACED)
            return i;
    size_t a = npr_random_below(&search->random, count);
    size_t b = npr_random_below(&search->random, count);
    return r->lineages[b].peak < r->lineages[a].peak ? b : a;
}

void npr_count_troubled(const npr_problem *p, const int64_t *offsets, int64_t target, int32_t *troubled) {
    memset(troubled, 0, ((size_t)p->section_count + 1) * sizeof *troubled);
    for (int32_t i = 0; i < p->item_count; i++) {
        if (offsets[i] > target - p->items[i].size) {
            troubled[p->items[i].first]++;
            troubled[p->items[i].last]--;
        }
    }
    int32_t above = 0;
    int32_t before = 0;
    for (int32_t s = 0; s <= p->section_count; s++) {
        above += troubled[s];
        troubled[s] = before;
        before += above > 0;
    }
}

static void promote_blamed(npr_search *search, repair *r, const lineage *parent) {
    const npr_problem *p = search->problem;
    int64_t least = npr_max(search->bound, search->goal);
    int64_t target = least + (int64_t)(npr_random_fraction(&search->random) * 0.999 * (double)(parent->peak - least));
    npr_count_troubled(p, parent->offsets, target, r->troubled);
    double share = 0.03 * pow(16, npr_random_fraction(&search->random));
    double reach = 2 * npr_random_fraction(&search->random);
    for (int32_t rank = 0; rank < p->item_count; rank++) {
        const npr_item *item = &p->items[parent->order[rank]];
        bool blamed = r->troubled[item->last] > r->troubled[item->first];
        int64_t key = 2 * (int64_t)rank + 1;
        if (blamed && npr_random_fraction(&search->random) < share)
            key = 2 * (int64_t)(rank / exp(reach * npr_random_fraction(&search->random)));
        r->ranks[rank] = (npr_keyed){key, (size_t)parent->order[rank]};
    }
    npr_sort(search->call, r->ranks, (size_t)p->item_count);
    for (int32_t rank = 0; rank < p->item_count; rank++)
        r->trial.order[rank] = (int32_t)r->ranks[rank].index;
    npr_spend(search->budget, 20 * (int64_t)p->item_count + 200);
}

static void step(npr_search *search, void **state, npr_construction *construct) {
    repair *r = *state = *state ? *state : new_repair(search);
    size_t chosen = choose_lineage(search, r);
    lineage *parent = &r->lineages[chosen];
    bool fresh = parent->peak == NPR_UNPLACED;
    if (fresh)
        npr_order_by(search, search->priorities->items[chosen].text, r->trial.order);
    else
        promote_blamed(search, r, parent);
    if (!construct(search, r->trial.order, r->trial.offsets))
        return;
    r->trial.peak = npr_offer(search, r->trial.offsets);
    r->trial.restarts = parent->restarts;
    r->trial.idle_steps = parent->idle_steps = fresh || r->trial.peak < parent->peak ? 0 : parent->idle_steps + 1;
    if (fresh || r->trial.peak <= parent->peak) {
        lineage replaced = *parent;
        *parent = r->trial;
        r->trial = replaced;
    }
    if (parent->idle_steps > PATIENCE * (parent->restarts + 1)) {
        parent->peak = NPR_UNPLACED;
        parent->restarts++;
    }
}

void npr_repair_skyline(npr_search *search, void **state) {
    step(search, state, npr_build_skyline);
}

void npr_repair_first_fit(npr_search *search, void **state) {
    step(search, state, npr_build_first_fit);
}
