/* A value that leaves 64 bits is a fault, as is a divisor below 1. So bounds saturate, and ignore such divisors. */
#include "tiling/bounds.h"

#include "core/checked.h"

static const npr_interval anything = {INT64_MIN, INT64_MAX};

static int64_t plus(int64_t a, int64_t b) {
    int64_t sum;
    return !__builtin_add_overflow(a, b, &sum) ? sum : b < 0 ? INT64_MIN : INT64_MAX;
}

static int64_t minus(int64_t a, int64_t b) {
    int64_t difference;
    return !__builtin_sub_overflow(a, b, &difference) ? difference : b > 0 ? INT64_MIN : INT64_MAX;
}

static int64_t times(int64_t a, int64_t b) {
    int64_t product;
    return !__builtin_mul_overflow(a, b, &product) ? product : (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
}

static npr_interval hull(npr_interval a, npr_interval b) {
    return (npr_interval){npr_min(a.least, b.least), npr_max(a.most, b.most)};
}

static npr_interval scaled(npr_interval a, int64_t factor) {
    return factor >= 0 ? (npr_interval){times(a.least, factor), times(a.most, factor)}
                       : (npr_interval){times(a.most, factor), times(a.least, factor)};
}

static npr_interval product(npr_interval a, npr_interval b) {
    if (a.least >= 0 && b.least >= 0)
        return (npr_interval){times(a.least, b.least), times(a.most, b.most)};
    return hull(scaled(a, b.least), scaled(a, b.most));
}

static int64_t rounded_quotient(int64_t a, int64_t b, bool up) {
    return up ? a / b + (a % b > 0) : npr_floor_divide(a, b);
}

static npr_interval as_divisor(npr_interval b) {
    return (npr_interval){npr_max(b.least, 1), npr_max(b.most, 1)};
}

static npr_interval quotient(npr_interval a, npr_interval b, bool up) {
    return (npr_interval){rounded_quotient(a.least, a.least >= 0 ? b.most : b.least, up),
                          rounded_quotient(a.most, a.most >= 0 ? b.least : b.most, up)};
}

static npr_interval aligned(npr_interval a, npr_interval b) {
    npr_interval whole = product(quotient(a, b, true), b);
    return (npr_interval){npr_max(whole.least, a.least), npr_min(whole.most, plus(a.most, b.most - 1))};
}

/* Where the quotient is the same all over the box, the rest is linear. */
static npr_interval rest(npr_interval a, npr_interval b) {
    npr_interval whole = quotient(a, b, false);
    if (a.least < 0 || whole.least != whole.most)
        return (npr_interval){0, b.most - 1};
    return (npr_interval){a.least - whole.least * b.most, a.most - whole.least * b.least};
}

static npr_interval choice(npr_interval test, npr_interval no, npr_interval yes) {
    return test.least > 0 ? yes : test.most <= 0 ? no : hull(no, yes);
}

static npr_interval bound(const npr_term *term, const npr_interval *box, const npr_interval *bounds) {
    npr_interval a = bounds[term->operands[0]];
    npr_interval b = bounds[term->operands[1]];
    switch (term->kind) {
    case NPR_TERM_CONSTANT:
        return (npr_interval){term->value, term->value};
    case NPR_TERM_VARIABLE:
        return box[term->value];
    case NPR_TERM_ADD:
        return (npr_interval){plus(a.least, b.least), plus(a.most, b.most)};
    case NPR_TERM_SUBTRACT:
        return (npr_interval){minus(a.least, b.most), minus(a.most, b.least)};
    case NPR_TERM_MULTIPLY:
        return product(a, b);
    case NPR_TERM_DIVIDE:
    case NPR_TERM_DIVIDE_UP:
        return quotient(a, as_divisor(b), term->kind == NPR_TERM_DIVIDE_UP);
    case NPR_TERM_ALIGN:
        return aligned(a, as_divisor(b));
    case NPR_TERM_MODULO:
        return rest(a, as_divisor(b));
    case NPR_TERM_MIN:
        return (npr_interval){npr_min(a.least, b.least), npr_min(a.most, b.most)};
    case NPR_TERM_MAX:
        return (npr_interval){npr_max(a.least, b.least), npr_max(a.most, b.most)};
    case NPR_TERM_LESS:
        return (npr_interval){a.most < b.least, a.least < b.most};
    case NPR_TERM_EQUAL:
        return (npr_interval){a.least == b.most && a.most == b.least, a.least <= b.most && b.least <= a.most};
    case NPR_TERM_CHOICE:
        return choice(a, b, bounds[term->operands[2]]);
    default:
        return anything;
    }
}

/* A bit for each variable, and one that every term has, for the first box. */
typedef uint32_t sides;
enum { FIRST_BOX = 1 << NPR_MAX_VARIABLES };

/* The terms that a result needs and no earlier one does. */
typedef struct {
    size_t first, end;
    sides changed; /* since they were last bounded */
} stage;

struct npr_bounder {
    npr_terms terms;
    size_t variable_count;
    npr_interval box[NPR_MAX_VARIABLES];
    npr_interval *bounds; /* by term */
    sides *reads;         /* likewise */
    stage *stages;        /* by result */
};

npr_bounder *npr_new_bounder(npr_call *call, npr_terms terms, size_t variable_count) {
    npr_bounder b = {terms, variable_count, .bounds = NPR_NEW(call, npr_interval, terms.count),
                     .reads = NPR_NEW(call, sides, terms.count), .stages = NPR_NEW(call, stage, terms.result_count)};
    for (size_t i = 0; i < terms.count; i++) {
        const npr_term *term = &terms.items[i];
        b.reads[i] = FIRST_BOX | (term->kind == NPR_TERM_VARIABLE ? 1U << term->value : 0);
        for (size_t k = 0; k < NPR_COUNT(term->operands); k++)
            b.reads[i] |= b.reads[term->operands[k]];
    }
    size_t covered = 0; /* by the stages so far */
    for (size_t i = 0; i < terms.result_count; i++) {
        size_t end = terms.results[i] < covered ? covered : terms.results[i] + 1;
        b.stages[i] = (stage){.first = covered, .end = end, .changed = FIRST_BOX};
        covered = end;
    }
    return npr_copy(call, &b, sizeof b);
}

void npr_enter_box(npr_bounder *bounder, const npr_interval *box) {
    sides changed = 0;
    for (size_t v = 0; v < bounder->variable_count; v++) {
        if (box[v].least != bounder->box[v].least || box[v].most != bounder->box[v].most)
            changed |= 1U << v;
        bounder->box[v] = box[v];
    }
    for (size_t i = 0; i < bounder->terms.result_count; i++)
        bounder->stages[i].changed |= changed;
}

npr_interval npr_bound_result(npr_bounder *bounder, size_t result) {
    const npr_term *terms = bounder->terms.items;
    const sides *reads = bounder->reads;
    npr_interval *bounds = bounder->bounds;
    stage own = bounder->stages[result];
    for (size_t i = own.first; i < own.end; i++)
        if (reads[i] & own.changed)
            bounds[i] = bound(&terms[i], bounder->box, bounds);
    bounder->stages[result].changed = 0;
    return bounds[bounder->terms.results[result]];
}
