/* Chooses the capacities that the valley search tries, and when it starts afresh.
 *
 * Two tracks take turns. One tries the goal itself, since a tight capacity prunes hardest and success ends the search.
 * The other tries somewhere between that and the best peak so far. With slack to spend, a mistake shows later, so
 * there the runs are longer, and flush fits count for more. */
#include "core/checked.h"
#include "core/random.h"
#include "memory/planner/search.h"

typedef struct {
    npr_valley *valley;
    int64_t runs, work;
} track;

typedef struct {
    track at_goal, under_best;
    int64_t hull_bound; /* no plan of the hulls is lower; with gaps, other plans may be */
} targets;

/* 1, 1, 2, 1, 1, 2, 4, 1, ...: the best schedule of restarts when run times are unknown. */
static int64_t luby(int64_t run) {
    for (;;) {
        int64_t power = INT64_C(1) << (63 - __builtin_clzll((uint64_t)run + 1));
        if (power == run + 1)
            return power / 2;
        run -= power - 1;
    }
}

bool npr_search_valleys(npr_search *search, void **state) {
    const npr_problem *p = search->problem;
    if (!*state)
        *state = NPR_NEW(search->call, targets, 1);
    targets *t = *state;
    int64_t least = npr_max(npr_max(search->goal, search->bound), t->hull_bound);
    int64_t highest = search->peak - 1;
    if (least > highest)
        return false;
    /* A goal that has long resisted is likely out of reach, so its share of the work falls. */
    double goal_work = (double)t->at_goal.work;
    bool at_goal = search->fitting || goal_work * (1 + goal_work / 1e8) <= (double)t->under_best.work;
    track *chosen = at_goal ? &t->at_goal : &t->under_best;
    double gain = npr_random_fraction(&search->random) * 0.8 * (double)(highest - least);
    int64_t capacity = at_goal ? least : highest - (int64_t)gain;
    capacity -= capacity % p->unit;

    if (!chosen->valley)
        chosen->valley = npr_new_valley(search, at_goal ? 1 : 2);
    int64_t spent_before = search->budget->spent;
    /* Under the best peak, runs of one length find most; the occasional long one is there to finish a proof. */
    int64_t run = ++chosen->runs;
    int64_t length = at_goal ? luby(run) : 3 * (run % 4 == 0 ? luby(run / 4) : 1);
    int64_t max_nodes = 2 * ((int64_t)p->item_count + 50) * length;
    npr_valley_outcome outcome = npr_run_valley(chosen->valley, capacity, max_nodes);
    npr_spend(search->budget, 100 * (int64_t)p->item_count);
    chosen->work += search->budget->spent - spent_before;
    if (outcome == NPR_EXHAUSTED)
        t->hull_bound = npr_max(t->hull_bound, npr_saturating_add(capacity, p->unit));
    if (!p->gaps)
        search->bound = npr_max(search->bound, t->hull_bound);
    return true;
}
