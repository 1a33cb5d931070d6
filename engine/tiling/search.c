/* Boxes are halved depth first, the more promising half first, and dropped once their bound cannot beat the best point.
 * Here a box holds the indices of candidates. */
#include "tiling/search.h"

#include "core/checked.h"

enum { BOUNDS_PER_COST = 8, BUDGET_PER_LOCAL_STEPS = 4 };

typedef struct {
    const npr_grid_problem *problem;
    npr_interval box[NPR_MAX_VARIABLES], values[NPR_MAX_VARIABLES];
    npr_grid_point best;
    int64_t budget;
} searcher;

static void set_side(searcher *s, size_t variable, npr_interval side) {
    const npr_candidates *candidates = &s->problem->variables[variable];
    s->box[variable] = side;
    s->values[variable] = (npr_interval){npr_candidate(candidates, side.least), npr_candidate(candidates, side.most)};
}

static npr_optional bound_box(searcher *s) {
    s->budget--;
    return s->problem->bound(s->problem->data, s->values);
}

/* Whether a point of the box with this cost could take the place of the best. */
static bool could_win(const searcher *s, npr_optional cost) {
    if (!cost.given || !s->best.cost.given)
        return cost.given;
    if (cost.value != s->best.cost.value)
        return cost.value < s->best.cost.value;
    for (size_t v = 0; v < s->problem->variable_count; v++)
        if (s->box[v].most != s->best.indices[v])
            return s->box[v].most > s->best.indices[v];
    return false;
}

/* For a box of one point. Gives whether that is now the best. */
static bool try_point(searcher *s) {
    npr_grid_point point = {.stopped_early = s->best.stopped_early};
    for (size_t v = 0; v < s->problem->variable_count; v++) {
        point.indices[v] = s->box[v].least;
        point.values[v] = s->values[v].least;
    }
    s->budget -= BOUNDS_PER_COST;
    point.cost = s->problem->cost(s->problem->data, point.values);
    if (!could_win(s, point.cost))
        return false;
    s->best = point;
    return true;
}

/* Tile sizes mostly multiply, so bounds are loosest along the side whose ends have the largest ratio. */
static size_t widest_side(const searcher *s) {
    size_t widest = NPR_ABSENT;
    double largest = 0;
    for (size_t v = 0; v < s->problem->variable_count; v++) {
        double ratio = (double)(s->box[v].most - s->box[v].least) / (double)(s->box[v].least + 1);
        if (ratio > largest) {
            largest = ratio;
            widest = v;
        }
    }
    return widest;
}

/* A side can be halved 63 times, which bounds the depth. */
static void explore(searcher *s) {
    if (s->budget <= 0) {
        s->best.stopped_early = true;
        return;
    }
    size_t variable = widest_side(s);
    if (variable == NPR_ABSENT) {
        try_point(s);
        return;
    }
    npr_interval side = s->box[variable];
    int64_t middle = side.least + (side.most - side.least) / 2;
    npr_interval halves[] = {{middle + 1, side.most}, {side.least, middle}};
    npr_optional bounds[2];
    for (size_t i = 0; i < 2; i++) {
        set_side(s, variable, halves[i]);
        bounds[i] = bound_box(s);
    }
    size_t first = bounds[1].value < bounds[0].value;
    for (size_t turn = 0; turn < 2; turn++) {
        set_side(s, variable, halves[turn ^ first]);
        if (could_win(s, bounds[turn ^ first]))
            explore(s);
    }
    set_side(s, variable, side);
}

/* ---- Local steps, for a search that has stopped early ---- */

/* Tries the best point, or the least if there is none, with one variable raised and one lowered. Either may be past
 * the last. Each moves by its index over 2^shift, or by 1. */
static bool try_step(searcher *s, size_t raised, size_t lowered, int shift) {
    for (size_t v = 0; v < s->problem->variable_count; v++) {
        int64_t index = s->best.indices[v];
        int64_t stride = npr_max(1, index >> shift);
        if (v == raised)
            index = npr_min(npr_saturating_add(index, stride), s->problem->variables[v].count - 1);
        else if (v == lowered)
            index = npr_max(index - npr_max(1, stride / 2), 0);
        set_side(s, v, (npr_interval){index, index});
    }
    return s->budget > 0 && could_win(s, bound_box(s)) && try_point(s);
}

static bool try_steps(searcher *s, int shift) {
    bool improved = false;
    for (size_t raised = 0; raised <= s->problem->variable_count; raised++)
        for (size_t lowered = 0; lowered <= s->problem->variable_count; lowered++)
            improved |= try_step(s, raised, lowered, shift);
    return improved;
}

static void improve_locally(searcher *s) {
    s->budget = s->problem->budget / BUDGET_PER_LOCAL_STEPS;
    for (int shift = 0; shift < 63 && s->budget > 0;)
        shift = try_steps(s, shift) ? 0 : shift + 1;
}

npr_grid_point npr_search_grid(const npr_grid_problem *problem) {
    searcher s = {problem, .budget = problem->budget};
    for (size_t v = 0; v < problem->variable_count; v++)
        set_side(&s, v, (npr_interval){0, problem->variables[v].count - 1});
    if (bound_box(&s).given)
        explore(&s);
    if (s.best.stopped_early)
        improve_locally(&s);
    return s.best;
}
