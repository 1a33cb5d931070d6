/* Finds overlapping boxes without comparing all pairs.
 *
 * Two boxes picked at random either overlap, which ends the search, or have a plane between them. Of a few such planes
 * the one that divides the boxes best is taken, and each side is searched on its own; a box that the plane cuts goes to
 * both. This needs no grid, and it works in any rank. */
#include "core/random.h"
#include "tiling/boxes.h"

enum { FEW_BOXES = 12, SAMPLE = 32 };
enum { BELOW = 1, ABOVE = 2 };

typedef struct {
    npr_call *call;
    const npr_span *boxes;
    size_t rank;
    uint64_t random;
    size_t *pair;
} search;

/* A box of extent 0 that lies in the plane can meet only boxes that the plane cuts, so either side will do for it.
 * Going by its number lets a plane divide such boxes too. */
typedef struct {
    size_t axis;
    int64_t at;
    size_t flat_below; /* flat boxes with a lower number go below */
} plane;

static npr_span span_of(const search *s, size_t box, size_t axis) {
    return s->boxes[box * s->rank + axis];
}

/* The first axis from `start` round on which the boxes are apart. If there is none, it records them and gives `rank`.
 */
static size_t parting_axis(search *s, size_t a, size_t b, size_t start) {
    for (size_t i = 0, axis = start; i < s->rank; i++, axis = axis + 1 == s->rank ? 0 : axis + 1)
        if (span_of(s, a, axis).high <= span_of(s, b, axis).low || span_of(s, b, axis).high <= span_of(s, a, axis).low)
            return axis;
    s->pair[0] = a < b ? a : b;
    s->pair[1] = a < b ? b : a;
    return s->rank;
}

static plane plane_between(const search *s, size_t a, size_t b, size_t axis) {
    bool a_first = span_of(s, a, axis).high <= span_of(s, b, axis).low;
    npr_span lower = span_of(s, a_first ? a : b, axis);
    npr_span upper = span_of(s, a_first ? b : a, axis);
    bool lower_flat = lower.low == upper.low;
    bool upper_flat = upper.high == upper.low;
    size_t between = a < b ? b : a;
    return (plane){axis, upper.low, lower_flat && upper_flat ? between : lower_flat ? SIZE_MAX : 0};
}

static int sides_of(const search *s, plane cut, size_t box) {
    npr_span span = span_of(s, box, cut.axis);
    int sides = (span.low < cut.at) * BELOW | (span.high > cut.at) * ABOVE;
    return sides ? sides : box < cut.flat_below ? BELOW : ABOVE;
}

/* In proportion to the pairs that would be left to compare, judged from a sample. */
static size_t cost_of(const search *s, plane cut, const size_t *sample, size_t count) {
    size_t below = 0;
    size_t above = 0;
    for (size_t i = 0; i < count; i++) {
        int sides = sides_of(s, cut, sample[i]);
        below += (sides & BELOW) != 0;
        above += (sides & ABOVE) != 0;
    }
    return below * below + above * above;
}

/* Gives false if it came upon an overlap instead. */
static bool choose_plane(search *s, const size_t *members, size_t count, plane *best) {
    size_t sample[SAMPLE];
    size_t sampled = count < SAMPLE ? count : SAMPLE;
    for (size_t i = 0; i < sampled; i++)
        sample[i] = members[count == sampled ? i : npr_random_below(&s->random, count)];
    size_t least = SIZE_MAX;
    for (int tries = count > 1024 ? 24 : count > 64 ? 6 : 3; tries > 0; tries--) {
        size_t first = npr_random_below(&s->random, count);
        size_t a = members[first];
        size_t second = npr_random_below(&s->random, count - 1);
        size_t b = members[second + (second >= first)];
        size_t axis = parting_axis(s, a, b, npr_random_below(&s->random, s->rank));
        if (axis == s->rank)
            return false;
        plane cut = plane_between(s, a, b, axis);
        size_t cost = cost_of(s, cut, sample, sampled);
        if (cost < least) {
            least = cost;
            *best = cut;
        }
    }
    return true;
}

static bool compare_all(search *s, const size_t *members, size_t count) {
    for (size_t i = 1; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (parting_axis(s, members[i], members[j], 0) == s->rank)
                return true;
    return false;
}

/* Recursion goes into the smaller side and the larger is kept in place, so the depth is logarithmic. */
static bool search_among(search *s, size_t *members, size_t count) {
    while (count > FEW_BOXES) {
        plane cut = {0};
        if (!choose_plane(s, members, count, &cut))
            return true;
        npr_arena before = *s->call->arena;
        size_t *lower = NPR_NEW_RAW(s->call, size_t, count);
        size_t *upper = NPR_NEW_RAW(s->call, size_t, count);
        size_t below = 0;
        size_t above = 0;
        for (size_t i = 0; i < count; i++) {
            int sides = sides_of(s, cut, members[i]);
            lower[below] = upper[above] = members[i];
            below += (sides & BELOW) != 0;
            above += (sides & ABOVE) != 0;
        }
        /* Where planes cut most boxes, dividing would only multiply the work. */
        if ((double)below * (double)below + (double)above * (double)above > (double)count * (double)count)
            return compare_all(s, members, count);
        count = below > above ? below : above;
        for (size_t i = 0; i < count; i++)
            members[i] = below > above ? lower[i] : upper[i];
        if (below > above ? search_among(s, upper, above) : search_among(s, lower, below))
            return true;
        npr_arena_rewind(s->call->arena, before);
    }
    return compare_all(s, members, count);
}

bool npr_find_overlap(npr_call *call, const npr_span *boxes, size_t rank, size_t count, size_t pair[2]) {
    npr_arena before = *call->arena;
    size_t *members = NPR_NEW_RAW(call, size_t, count);
    for (size_t i = 0; i < count; i++)
        members[i] = i;
    pair[0] = pair[1] = NPR_ABSENT;
    bool found = search_among(&(search){.call = call, .boxes = boxes, .rank = rank, .pair = pair}, members, count);
    npr_arena_rewind(call->arena, before);
    return found;
}
