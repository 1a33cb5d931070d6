/* Skyline construction under pressure. A skyline wastes least where the items that are placed first lie, so each
 * section has a pressure, which is high where it can afford little waste, and items are placed in order of the pressure
 * over their lives. After each plan the pressure rises in the sections that overflowed. */
#include "core/checked.h"
#include "core/random.h"
#include "core/sort.h"
#include "memory/planner/search.h"

#include <math.h>
#include <string.h>

enum { PLANS_PER_START = 30 /* by then a few sections drown out the rest */ };

typedef struct {
    double *pressures;
    double *sums; /* of the pressures before each section */
    int32_t *order;
    int32_t *overflow_steps; /* by section: how the number of items above the target changes there */
    int64_t *offsets;
    int64_t plans;
} pressing;

static pressing *new_pressing(npr_search *search) {
    npr_call *call = search->call;
    size_t items = (size_t)search->problem->item_count;
    size_t edges = (size_t)search->problem->section_count + 1;
    pressing *state = NPR_NEW_RAW(call, pressing, 1);
    *state = (pressing){.pressures = NPR_NEW_RAW(call, double, edges),
                        .sums = NPR_NEW(call, double, edges),
                        .order = NPR_NEW_RAW(call, int32_t, items),
                        .overflow_steps = NPR_NEW_RAW(call, int32_t, edges),
                        .offsets = NPR_NEW_RAW(call, int64_t, items)};
    return state;
}

static void press_by_slack(const npr_problem *p, pressing *state, int64_t target) {
    for (int32_t s = 0; s < p->section_count; s++) {
        double slack = 1.01 - (double)p->loads[s] / (double)target;
        state->pressures[s] = 1 / (slack * sqrt(slack));
    }
}

/* Size counts for little, and by chance, as does a little noise: like pressures would otherwise repeat one mistake. */
static void order_by_pressure(npr_search *search, pressing *state) {
    const npr_problem *p = search->problem;
    npr_arena before = *search->call->arena;
    npr_keyed *keyed = NPR_NEW_RAW(search->call, npr_keyed, (size_t)p->item_count);
    double size_exponent = 0.3 * npr_random_fraction(&search->random);
    double noise = 0.3 * npr_random_fraction(&search->random);
    for (int32_t s = 0; s < p->section_count; s++)
        state->sums[s + 1] = state->sums[s] + state->pressures[s];
    for (int32_t i = 0; i < p->item_count; i++) {
        const npr_item *item = &p->items[i];
        double merit = (state->sums[item->last] - state->sums[item->first]) * pow((double)item->size, size_exponent);
        keyed[i] = (npr_keyed){.key = npr_descending(merit * (1 + noise * npr_random_fraction(&search->random))),
                               .index = (size_t)i};
    }
    npr_sort(search->call, keyed, (size_t)p->item_count);
    for (int32_t rank = 0; rank < p->item_count; rank++)
        state->order[rank] = (int32_t)keyed[rank].index;
    npr_arena_rewind(search->call->arena, before);
    npr_spend(search->budget, 60 * (int64_t)p->item_count + 200);
}

static void press_overflows(npr_search *search, pressing *state, int64_t target) {
    const npr_problem *p = search->problem;
    memset(state->overflow_steps, 0, ((size_t)p->section_count + 1) * sizeof *state->overflow_steps);
    for (int32_t i = 0; i < p->item_count; i++) {
        if (state->offsets[i] > target - p->items[i].size) {
            state->overflow_steps[p->items[i].first]++;
            state->overflow_steps[p->items[i].last]--;
        }
    }
    double growth = 1 + 3 * npr_random_fraction(&search->random);
    for (int32_t s = 0, overflowing = 0; s < p->section_count; s++) {
        overflowing += state->overflow_steps[s];
        state->pressures[s] *= overflowing > 0 ? growth : 1;
    }
}

bool npr_press_skyline(npr_search *search, void **kept) {
    const npr_problem *p = search->problem;
    if (!*kept)
        *kept = new_pressing(search);
    pressing *state = *kept;
    int64_t target = npr_max(search->bound, search->goal);
    if (state->plans++ % PLANS_PER_START == 0)
        press_by_slack(p, state, target);
    order_by_pressure(search, state);
    npr_build_skyline(search, state->order, state->offsets);
    npr_offer(search, state->offsets);
    press_overflows(search, state, target);
    return true;
}
