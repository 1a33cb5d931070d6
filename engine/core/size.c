#include "core/size.h"

#include "core/checked.h"
#include "core/text.h"

#include <string.h>

enum { MAX_TERMS = 1024, MAX_DEGREE = 32, MAX_TEXT = 64 * 1024, MAX_BYTES = 128 * 1024 * 1024 };

typedef struct {
    int64_t coefficient;
    size_t degree;
    const uint32_t *factors; /* ascending numbers in the algebra's `factors` */
} term;

/* Ordered by compare_terms(), with no zero coefficient. */
typedef struct {
    const term *terms;
    size_t count;
} sum;

struct npr_polynomial {
    npr_algebra *algebra;
    const char *text;
    sum sum;
};

struct npr_interned {
    const npr_polynomial *polynomial;
};

static void account(npr_call *call, npr_algebra *algebra, size_t bytes) {
    algebra->bytes_used += bytes;
    npr_limit(call, algebra->bytes_used, MAX_BYTES, "bytes of symbolic sizes in one request");
}

static uint64_t magnitude(int64_t number) {
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* Higher degrees first. Multiplying two terms by a third keeps their order, so products need no sorting. */
static int compare_terms(const term *a, const term *b) {
    if (a->degree != b->degree)
        return a->degree > b->degree ? -1 : 1;
    for (size_t i = 0; i < a->degree; i++)
        if (a->factors[i] != b->factors[i])
            return a->factors[i] < b->factors[i] ? -1 : 1;
    return 0;
}

static sum sum_of(npr_call *call, npr_size size) {
    if (size.symbolic)
        return size.symbolic->sum;
    term constant = {.coefficient = size.value};
    return (sum){npr_copy(call, &constant, sizeof constant), size.value != 0};
}

static sum add_sums(npr_call *call, npr_algebra *algebra, sum a, sum b) {
    account(call, algebra, (a.count + b.count) * sizeof(term));
    term *terms = NPR_NEW_RAW(call, term, a.count + b.count);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a.count || j < b.count;) {
        int order = i == a.count ? 1 : -1; /* what is left of one sum comes last */
        if (i < a.count && j < b.count)
            order = compare_terms(&a.terms[i], &b.terms[j]);
        terms[count] = order <= 0 ? a.terms[i++] : b.terms[j++];
        if (order == 0)
            terms[count].coefficient = npr_add(call, terms[count].coefficient, b.terms[j++].coefficient);
        count += terms[count].coefficient != 0;
    }
    npr_limit(call, count, MAX_TERMS, "terms in a symbolic size");
    return (sum){terms, count};
}

static term multiply_terms(npr_call *call, npr_algebra *algebra, const term *a, const term *b) {
    size_t degree = a->degree + b->degree;
    npr_limit(call, degree, MAX_DEGREE, "factors in one term of a symbolic size");
    account(call, algebra, sizeof(term) + degree * sizeof(uint32_t));
    uint32_t *factors = NPR_NEW_RAW(call, uint32_t, degree);
    for (size_t i = 0, j = 0, k = 0; k < degree; k++) {
        bool from_a = j == b->degree || (i < a->degree && a->factors[i] <= b->factors[j]);
        factors[k] = from_a ? a->factors[i++] : b->factors[j++];
    }
    return (term){npr_multiply(call, a->coefficient, b->coefficient), degree, factors};
}

static void print_term(npr_call *call, const npr_algebra *algebra, npr_text *text, const term *printed) {
    bool shows_coefficient = printed->degree == 0 || magnitude(printed->coefficient) != 1;
    if (shows_coefficient)
        npr_text_add_unsigned(call, text, magnitude(printed->coefficient));
    for (size_t i = 0; i < printed->degree; i++) {
        npr_bytes factor = algebra->factors.keys.items[printed->factors[i]];
        if (i > 0 || shows_coefficient)
            npr_text_add_string(call, text, " * ");
        npr_text_add(call, text, factor.data, factor.size);
        npr_limit(call, text->count, MAX_TEXT, "characters in a symbolic size");
    }
}

/* Subtractions come last, so that unsigned arithmetic on the device never dips below zero. */
static const char *print_sum(npr_call *call, npr_algebra *algebra, sum printed) {
    npr_text text = {0};
    bool bare = printed.count == 1 && printed.terms[0].coefficient > 0;
    npr_text_add_string(call, &text, bare ? "" : "(");
    size_t start = text.count;
    for (int negative = 0; negative <= 1; negative++) {
        for (size_t i = 0; i < printed.count; i++) {
            if ((printed.terms[i].coefficient < 0) != negative)
                continue;
            if (text.count > start)
                npr_text_add_string(call, &text, negative ? " - " : " + ");
            else if (negative)
                npr_text_add_string(call, &text, "0 - ");
            print_term(call, algebra, &text, &printed.terms[i]);
        }
    }
    npr_text_add_string(call, &text, bare ? "" : ")");
    account(call, algebra, 2 * text.capacity);
    return npr_text_string(call, &text);
}

static npr_size intern(npr_call *call, npr_algebra *algebra, sum value) {
    if (value.count == 0 || value.terms[0].degree == 0)
        return npr_constant(value.count ? value.terms[0].coefficient : 0);
    npr_polynomial fresh = {algebra, print_sum(call, algebra, value), value};
    size_t number = npr_names_add(call, &algebra->texts, npr_key(fresh.text));
    if (number == algebra->polynomials.count)
        NPR_PUSH(call, algebra->polynomials)->polynomial = npr_copy(call, &fresh, sizeof fresh);
    return (npr_size){.symbolic = algebra->polynomials.items[number].polynomial};
}

static npr_size lone_factor(npr_call *call, npr_algebra *algebra, const char *text) {
    uint32_t number = (uint32_t)npr_names_add(call, &algebra->factors, npr_key(text));
    term only = {1, 1, npr_copy(call, &number, sizeof number)};
    return intern(call, algebra, (sum){npr_copy(call, &only, sizeof only), 1});
}

npr_size npr_size_symbol(npr_call *call, npr_algebra *algebra, const char *name, size_t length) {
    return lone_factor(call, algebra, npr_format(call, "%s%.*s", algebra->symbol_prefix, (int)length, name));
}

npr_size npr_symbolic_sum(npr_call *call, npr_size a, npr_size b, const npr_polynomial *witness) {
    npr_algebra *algebra = witness->algebra;
    return intern(call, algebra, add_sums(call, algebra, sum_of(call, a), sum_of(call, b)));
}

npr_size npr_symbolic_product(npr_call *call, npr_size a, npr_size b, const npr_polynomial *witness) {
    npr_algebra *algebra = witness->algebra;
    sum left = sum_of(call, a);
    sum right = sum_of(call, b);
    sum shorter = left.count < right.count ? left : right;
    sum longer = left.count < right.count ? right : left;
    sum product = {0};
    for (size_t i = 0; i < shorter.count; i++) {
        term *row = NPR_NEW_RAW(call, term, longer.count);
        for (size_t j = 0; j < longer.count; j++)
            row[j] = multiply_terms(call, algebra, &shorter.terms[i], &longer.terms[j]);
        product = add_sums(call, algebra, product, (sum){row, longer.count});
    }
    return intern(call, algebra, product);
}

bool npr_size_is_multiple(npr_size size, int64_t divisor) {
    for (size_t i = 0; size.symbolic && i < size.symbolic->sum.count; i++)
        if (size.symbolic->sum.terms[i].coefficient % divisor != 0)
            return false;
    return size.value % divisor == 0;
}

npr_size npr_size_divide(npr_call *call, npr_size size, int64_t divisor) {
    if (!size.symbolic)
        return npr_constant(npr_floor_divide(size.value, divisor));
    npr_algebra *algebra = size.symbolic->algebra;
    if (!npr_size_is_multiple(size, divisor))
        return lone_factor(call, algebra, npr_format(call, "(%s / %" PRId64 ")", size.symbolic->text, divisor));
    sum dividend = size.symbolic->sum;
    account(call, algebra, dividend.count * sizeof(term));
    term *terms = npr_copy(call, dividend.terms, dividend.count * sizeof(term));
    for (size_t i = 0; i < dividend.count; i++)
        terms[i].coefficient /= divisor;
    return intern(call, algebra, (sum){terms, dividend.count});
}

npr_size npr_size_align(npr_call *call, npr_size size, int64_t divisor) {
    if (!size.symbolic)
        return npr_constant(npr_align(call, size.value, divisor));
    if (npr_size_is_multiple(size, divisor))
        return size;
    /* The quotient stays opaque even where the sum divides, as in align(8*s + 1, 8): sizes are equal only if they are
     * written alike. */
    const char *raised = npr_size_text(call, npr_size_add(call, size, npr_constant(divisor - 1)));
    npr_size units = lone_factor(call, size.symbolic->algebra, npr_format(call, "(%s / %" PRId64 ")", raised, divisor));
    return npr_symbolic_product(call, units, npr_constant(divisor), size.symbolic);
}

const char *npr_size_text(npr_call *call, npr_size size) {
    return size.symbolic ? size.symbolic->text : npr_format(call, "%" PRId64, size.value);
}

uint64_t npr_size_largest_coefficient(npr_size size) {
    uint64_t largest = magnitude(size.value);
    for (size_t i = 0; size.symbolic && i < size.symbolic->sum.count; i++)
        if (magnitude(size.symbolic->sum.terms[i].coefficient) > largest)
            largest = magnitude(size.symbolic->sum.terms[i].coefficient);
    return largest;
}
