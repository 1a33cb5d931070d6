/* Valley search: a complete depth-first search for a plan of the items' hulls within a capacity.
 *
 * Any plan can be pushed down until each item is as low as those under it allow, so only such plans are explored. A
 * valley is a run of sections with one floor and higher neighbours. Its candidates are the items that lie within it and
 * can start on its floor. A step places a candidate, or on backtracking bans it at that height; a valley without
 * candidates rises. Each failure carries the sections that explain it, and backtracking skips the steps that touch none
 * of them. */
#include "core/checked.h"
#include "core/random.h"
#include "memory/planner/valley_state.h"

#include <math.h>
#include <string.h>

typedef struct {
    int32_t first, last;
} range;

typedef struct {
    range sections;
    int64_t floor;
    int64_t next_floor;      /* the lower wall, or the lowest start of an item within that cannot use the floor */
    int64_t least_candidate; /* sizes; INT64_MAX if there is none */
    int64_t least_banned;
} valley;

typedef enum { PLACED, BANNED, FORCED } step_kind;

typedef struct {
    step_kind kind;
    int32_t item;
    range changed; /* the sections that it alters */
    range grounds; /* those that it rests on */
    range part;    /* that it was made in */
    size_t trail_length;
} step;

struct npr_valley {
    npr_valley_state state;
    NPR_LIST(step) steps;
    NPR_LIST(npr_bits) reasons; /* for each BANNED step in turn, why its item could not be placed */
    range part;
    double *scores; /* by item */
    bool *follows_twin;
    int32_t *candidate_steps; /* by section: how the number of candidates changes there */
    double flush_weight;
    int64_t runs;
};

/* The most constrained section so far. */
typedef struct {
    double tightness;
    int32_t section;
    valley valley;
} choice;

npr_valley *npr_new_valley(npr_search *search, double flush_weight) {
    const npr_problem *p = search->problem;
    npr_valley *v = NPR_NEW(search->call, npr_valley, 1);
    npr_init_valley_state(&v->state, search);
    v->flush_weight = flush_weight;
    v->scores = NPR_NEW(search->call, double, (size_t)p->item_count);
    v->follows_twin = NPR_NEW(search->call, bool, (size_t)p->item_count);
    v->candidate_steps = NPR_NEW(search->call, int32_t, (size_t)p->section_count + 1);
    for (int32_t i = 1; i < p->item_count; i++) {
        const npr_item *a = &p->items[i - 1];
        const npr_item *b = &p->items[i];
        v->follows_twin[i] = a->first == b->first && a->last == b->last && a->size == b->size && !p->gaps &&
                             a->alignment == b->alignment && a->fixed == NPR_UNPLACED && b->fixed == NPR_UNPLACED;
    }
    return v;
}

/* Sections that no unplaced item joins are solved apart, the part with most failures first. False if none is left. */
static bool narrow_part(npr_valley *v, range within) {
    const npr_valley_state *s = &v->state;
    double heaviest = 0;
    for (int32_t first = within.first, last = first; first < within.last; first = last) {
        double weight = s->weights[last++];
        while (s->crossing[last - 1] > 0)
            weight += s->weights[last++];
        if (s->remaining[first] > 0 && weight > heaviest) {
            heaviest = weight;
            v->part = (range){.first = first, .last = last};
        }
    }
    return heaviest > 0;
}

static int64_t floor_beside(const npr_valley *v, int32_t section) {
    return section >= v->part.first && section < v->part.last ? v->state.floors[section] : INT64_MAX;
}

static range with_walls(const npr_valley *v, range sections) {
    return (range){.first = sections.first - (sections.first > v->part.first),
                   .last = sections.last + (sections.last < v->part.last)};
}

/* Identical items are placed in their order. */
static bool is_candidate(const npr_valley *v, int32_t item, int64_t floor) {
    return v->state.starts[item] == floor && v->state.banned_at[item] != floor &&
           !(v->follows_twin[item] && npr_is_unplaced(&v->state, item - 1));
}

static valley survey(npr_valley *v, range sections) {
    npr_valley_state *s = &v->state;
    int64_t walls = npr_min(floor_beside(v, sections.first - 1), floor_beside(v, sections.last));
    valley here = {.sections = sections,
                   .floor = s->floors[sections.first],
                   .next_floor = walls,
                   .least_candidate = INT64_MAX,
                   .least_banned = INT64_MAX};
    memset(v->candidate_steps + sections.first, 0, (size_t)(sections.last - sections.first + 1) * sizeof(int32_t));
    NPR_EACH_UNPLACED(s, i, s->items_before[sections.first], s->items_before[sections.last]) {
        const npr_item *item = &s->problem->items[i];
        s->work += 5;
        if (item->last > sections.last)
            continue;
        if (is_candidate(v, i, here.floor)) {
            here.least_candidate = npr_min(here.least_candidate, s->sizes[i]);
            v->candidate_steps[item->first]++;
            v->candidate_steps[item->last]--;
        } else if (s->starts[i] > here.floor) {
            here.next_floor = npr_min(here.next_floor, s->starts[i]);
        } else {
            here.least_banned = npr_min(here.least_banned, s->sizes[i]);
        }
    }
    return here;
}

static bool fail_in(npr_valley *v, const valley *here, int32_t section) {
    range grounds = with_walls(v, here->sections);
    npr_valley_blame(&v->state, section);
    npr_valley_implicate(&v->state, grounds.first, grounds.last);
    return false;
}

/* Looks for the section with the fewest ways forward. False if one has none. */
static bool weigh_sections(npr_valley *v, const valley *here, choice *best) {
    const npr_valley_state *s = &v->state;
    int64_t least_rise = npr_min(here->next_floor - here->floor, here->least_candidate);
    double slack_weight = 8 / (double)s->ceiling;
    int32_t candidates = 0;
    for (int32_t section = here->sections.first; section < here->sections.last; section++) {
        int64_t slack = s->ceiling - here->floor - s->remaining[section];
        bool may_stay_empty = slack >= least_rise;
        candidates += v->candidate_steps[section];
        if (candidates == 0 && !may_stay_empty)
            return fail_in(v, here, section);
        double ways = candidates - 0.9 + slack_weight * (double)slack + may_stay_empty;
        if (candidates > 0 && ways < best->tightness * s->weights[section])
            *best = (choice){.tightness = ways / s->weights[section], .section = section, .valley = *here};
    }
    return true;
}

static void push_step(npr_valley *v, step_kind kind, int32_t item, range changed, range grounds) {
    *NPR_PUSH(v->state.search->call, v->steps) = (step){.kind = kind,
                                                        .item = item,
                                                        .changed = changed,
                                                        .grounds = grounds,
                                                        .part = v->part,
                                                        .trail_length = v->state.trail.count};
}

static bool rise(npr_valley *v, const valley *here) {
    /* If a banned item fitted into the space that is lost, it could be moved there, and that case has failed. */
    if (here->next_floor == INT64_MAX || here->least_banned <= here->next_floor - here->floor)
        return fail_in(v, here, here->sections.first);
    push_step(v, FORCED, -1, here->sections, with_walls(v, here->sections));
    return npr_valley_raise(&v->state, here->sections.first, here->sections.last, here->next_floor);
}

/* Ends that meet the valley's, and tops that are level with a wall, leave a simpler skyline. */
static double flushness(const npr_valley *v, const valley *here, int32_t index) {
    const npr_item *item = &v->state.problem->items[index];
    int64_t top = here->floor + v->state.sizes[index];
    return (item->first == here->sections.first) + (item->last == here->sections.last) +
           (floor_beside(v, item->first - 1) == top) + (floor_beside(v, item->last) == top);
}

static bool place_best(npr_valley *v, const choice *chosen) {
    npr_valley_state *s = &v->state;
    const valley *here = &chosen->valley;
    int32_t best = 0;
    double best_score = -INFINITY;
    step_kind kind = PLACED;
    NPR_EACH_UNPLACED(s, i, s->items_before[here->sections.first], s->items_before[chosen->section + 1]) {
        const npr_item *item = &s->problem->items[i];
        if (item->last <= chosen->section || !is_candidate(v, i, here->floor))
            continue;
        /* One that spans its part can trade places with everything under it, so it may as well go first. */
        bool spans = item->first == v->part.first && item->last == v->part.last && !s->problem->constrained;
        double score = spans ? INFINITY : v->scores[i] + v->flush_weight * flushness(v, here, i);
        if (score > best_score) {
            best = i;
            best_score = score;
            kind = spans ? FORCED : PLACED;
        }
    }
    range sections = {.first = s->problem->items[best].first, .last = s->problem->items[best].last};
    push_step(v, kind, best, sections, sections);
    return npr_valley_place(s, best);
}

/* Takes one step in the current part. False on a failure. */
static bool advance(npr_valley *v) {
    const int64_t *floors = v->state.floors;
    choice best = {.tightness = INFINITY};
    for (int32_t first = v->part.first, last = first; first < v->part.last; first = last) {
        while (last < v->part.last && floors[last] == floors[first])
            last++;
        if (floor_beside(v, first - 1) < floors[first] || floor_beside(v, last) < floors[first])
            continue;
        valley here = survey(v, (range){.first = first, .last = last});
        if (!weigh_sections(v, &here, &best))
            return false;
        if (here.least_candidate == INT64_MAX)
            return rise(v, &here);
    }
    return place_best(v, &best);
}

/* Goes back to the latest placement that had a part in the failure, and bans it. False if there is none. */
static bool backtrack(npr_valley *v) {
    npr_valley_state *s = &v->state;
    for (; v->steps.count > 0; v->steps.count--) {
        step *latest = &v->steps.items[v->steps.count - 1];
        if (latest->kind == BANNED)
            v->reasons.count -= s->reason_words;
        if (!npr_valley_implicates(s, latest->changed.first, latest->changed.last))
            continue;
        npr_valley_implicate(s, latest->grounds.first, latest->grounds.last);
        for (size_t i = 0; latest->kind == BANNED && i < s->reason_words; i++)
            s->reason[i] |= v->reasons.items[v->reasons.count + i];
        if (latest->kind != PLACED)
            continue;
        for (size_t i = 0; i < s->reason_words; i++)
            *NPR_PUSH(s->search->call, v->reasons) = s->reason[i];
        npr_valley_undo(s, latest->trail_length);
        npr_valley_ban(s, latest->item);
        latest->kind = BANNED;
        v->part = latest->part;
        return true;
    }
    return false;
}

/* Runs take turns among the priorities, and after the first round add noise. */
static void score_items(npr_valley *v) {
    static const char *const priorities[] = {"lifetime", "area", "slim", "size"};
    npr_search *search = v->state.search;
    const char *priority = priorities[(size_t)v->runs % NPR_COUNT(priorities)];
    double noise = (size_t)v->runs++ >= NPR_COUNT(priorities) ? 0.5 : 0;
    for (int32_t i = 0; i < search->problem->item_count; i++)
        v->scores[i] =
            log(npr_merit(&search->problem->items[i], priority) + 1e-9) + noise * npr_random_fraction(&search->random);
    v->state.work += 40 * (int64_t)search->problem->item_count;
}

npr_valley_outcome npr_run_valley(npr_valley *v, int64_t capacity, int64_t max_nodes) {
    npr_valley_state *s = &v->state;
    range everything = {.last = s->problem->section_count};
    score_items(v);
    v->steps.count = v->reasons.count = 0;
    v->part = everything;
    if (!npr_valley_reset(s, capacity))
        return NPR_EXHAUSTED;
    for (int64_t nodes = 0; narrow_part(v, v->part) || narrow_part(v, everything); nodes++) {
        int64_t work = s->work + 6 * (int64_t)(v->part.last - v->part.first) + 100;
        s->work = 0;
        if (!npr_spend(s->search->budget, work) || nodes == max_nodes)
            return NPR_GAVE_UP;
        if (!advance(v) && !backtrack(v))
            return NPR_EXHAUSTED;
    }
    npr_offer(s->search, s->starts);
    return NPR_FOUND;
}
