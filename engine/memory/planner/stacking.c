/* A search that is complete whatever the gaps, windows, alignments and fixed offsets, for small problems.
 *
 * Every item sits as low as the decisions so far allow. If two pieces then collide, one of them must lie above the
 * other, and both ways are tried. */
#include "core/checked.h"
#include "memory/planner/search.h"

enum { MAX_PIECES = 1024, MAX_DEPTH = 2000, FIRST_WORK = 100 * 1000 };

/* The item `upper` starts at least `distance` above the start of `lower`. The distance can be negative. */
typedef struct {
    int32_t lower, upper;
    int64_t distance;
} relation;

typedef struct {
    relation one_way, other_way;
} pair;

typedef struct {
    npr_search *search;
    NPR_LIST(pair) pairs; /* of pieces that share time */
    relation decided[MAX_DEPTH];
    int64_t *offsets; /* those of each depth, one after another */
    int64_t period;   /* moving everything by this keeps it legal */
    int64_t capacity, work_per_attempt, work_ends;
} stacking;

static relation resting_on(const npr_piece *lower, const npr_piece *upper) {
    return (relation){.lower = lower->item, .upper = upper->item, .distance = lower->high - upper->low};
}

static stacking *new_stacking(npr_search *search) {
    const npr_problem *p = search->problem;
    stacking *s = NPR_NEW(search->call, stacking, 1);
    s->search = search;
    s->work_per_attempt = FIRST_WORK;
    s->period = npr_max(p->part_size, 1);
    s->offsets = NPR_NEW_RAW(search->call, int64_t, (MAX_DEPTH + 1) * (size_t)p->item_count);
    for (int32_t i = 0; i < p->item_count; i++) {
        int64_t alignment = p->items[i].alignment;
        if (__builtin_mul_overflow(s->period / npr_gcd(s->period, alignment), alignment, &s->period))
            s->period = INT64_MAX;
    }
    for (const npr_piece *a = p->pieces; a < p->pieces + p->piece_count; a++)
        for (const npr_piece *b = p->pieces; b < a; b++)
            if (a->item != b->item && a->first < b->last && b->first < a->last)
                *NPR_PUSH(search->call, s->pairs) = (pair){.one_way = resting_on(a, b), .other_way = resting_on(b, a)};
    return s;
}

/* How far the upper item must still rise. Offsets are at most the capacity less the size, so nothing wraps. */
static int64_t shortfall(const int64_t *offsets, relation r) {
    int64_t needed = offsets[r.lower] + r.distance;
    return needed > offsets[r.upper] ? needed - offsets[r.upper] : 0;
}

/* How much higher the upper item could go once the relation holds; negative if that is too high. */
static int64_t headroom(const stacking *s, const int64_t *offsets, relation r) {
    const npr_item *item = &s->search->problem->items[r.upper];
    int64_t highest = item->fixed != NPR_UNPLACED ? item->fixed : s->capacity - item->size;
    return highest - npr_lowest_legal(s->search->problem, item, offsets[r.upper] + shortfall(offsets, r));
}

/* Raises items until the first `count` decisions hold. False if they cannot. */
static bool settle(stacking *s, int64_t *offsets, size_t count) {
    const npr_problem *p = s->search->problem;
    int32_t support = s->decided[count - 1].lower;
    int64_t support_was = offsets[support];
    for (bool moved = true; moved && s->search->budget->spent < s->work_ends;) {
        moved = false;
        for (size_t i = count; i-- > 0;) {
            relation r = s->decided[i];
            if (shortfall(offsets, r) == 0)
                continue;
            if (headroom(s, offsets, r) < 0)
                return false;
            offsets[r.upper] = npr_lowest_legal(p, &p->items[r.upper], offsets[r.lower] + r.distance);
            moved = true;
        }
        /* The newest decision has pushed its own support up by a whole period, so it would do so for ever. */
        if (offsets[support] - support_was >= s->period)
            return false;
        s->search->budget->spent += 3 * (int64_t)count;
    }
    return true;
}

/* The colliding pair with the least room to part, its roomier way first. False if nothing collides. */
static bool tightest_collision(const stacking *s, const int64_t *offsets, pair *tightest) {
    double least = -1;
    for (size_t i = 0; i < s->pairs.count; i++) {
        pair both = s->pairs.items[i];
        if (shortfall(offsets, both.one_way) == 0 || shortfall(offsets, both.other_way) == 0)
            continue;
        int64_t one = npr_max(headroom(s, offsets, both.one_way), -1);
        int64_t other = npr_max(headroom(s, offsets, both.other_way), -1);
        double room = ((double)one + 1) * ((double)other + 1) + (one >= 0 || other >= 0);
        if (least < 0 || room < least) {
            least = room;
            *tightest = one >= other ? both : (pair){.one_way = both.other_way, .other_way = both.one_way};
        }
    }
    return least >= 0;
}

static npr_valley_outcome explore(stacking *s, size_t depth) {
    size_t count = (size_t)s->search->problem->item_count;
    int64_t *offsets = s->offsets + depth * count;
    pair both;
    if (!npr_spend(s->search->budget, 6 * (int64_t)s->pairs.count + 20) || s->search->budget->spent >= s->work_ends)
        return NPR_GAVE_UP;
    if (!tightest_collision(s, offsets, &both)) {
        npr_offer(s->search, offsets);
        return NPR_FOUND;
    }
    npr_valley_outcome outcome = depth == MAX_DEPTH ? NPR_GAVE_UP : NPR_EXHAUSTED;
    for (int way = 0; way < 2 && outcome == NPR_EXHAUSTED; way++) {
        s->decided[depth] = way == 0 ? both.one_way : both.other_way;
        for (size_t i = 0; i < count; i++)
            offsets[count + i] = offsets[i];
        if (settle(s, offsets + count, depth + 1))
            outcome = explore(s, depth + 1);
    }
    return outcome;
}

bool npr_search_stackings(npr_search *search, void **state) {
    const npr_problem *p = search->problem;
    if (p->piece_count > MAX_PIECES)
        return false;
    if (!*state)
        *state = new_stacking(search);
    stacking *s = *state;
    /* Where any plan within the goal will do, only the goal matters. Otherwise any gain does. */
    s->capacity = search->fitting ? search->goal : search->peak - 1;
    s->work_ends = npr_saturating_add(search->budget->spent, s->work_per_attempt);
    for (int32_t i = 0; i < p->item_count; i++)
        s->offsets[i] = npr_max(p->items[i].fixed, 0);
    npr_valley_outcome outcome = explore(s, 0);
    if (outcome == NPR_EXHAUSTED)
        search->bound = s->capacity + 1;
    else if (outcome == NPR_GAVE_UP)
        s->work_per_attempt = npr_saturating_add(s->work_per_attempt, s->work_per_attempt);
    return true;
}
