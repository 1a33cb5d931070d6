/* Terms bound the boxes, but only the rules themselves ever say that a point is legal, and what it costs. */
#include "tiling/rule_search.h"

#include "core/checked.h"
#include "core/sort.h"
#include "core/text.h"
#include "tiling/search.h"

/* A search may bound so many terms in all. Each box counts for some more, so that short formulas are bounded too. */
enum { MAX_WORK = 24 * 1000 * 1000, WORK_PER_BOX = 50 };

/* A constraint is a limit whose need is 1 where it is broken, and whose capacity is 0. */
typedef struct {
    const char *name;
    int64_t capacity;
    bool is_memory;
} limit;

typedef struct {
    npr_call *call;
    npr_record *record;
    npr_rule rule;
    size_t variable_count, limit_count;
    const char *names[NPR_MAX_VARIABLES], *keys[NPR_MAX_VARIABLES];
    npr_candidates candidates[NPR_MAX_VARIABLES];
    limit *limits;
    const char **facts; /* the need of each limit, and then the cost */
    npr_bounder *bounder;
    size_t work_per_box;
    size_t goal; /* the fact to minimise, under the limits before it */
} search;

/* ---- What the rules give ---- */

static npr_candidates listed(npr_call *call, const npr_list *values) {
    npr_keyed *sorted = NPR_NEW_RAW(call, npr_keyed, values->count);
    for (size_t i = 0; i < values->count; i++)
        sorted[i] = (npr_keyed){values->items[i].integer, i};
    npr_sort(call, sorted, values->count);
    int64_t *distinct = NPR_NEW_RAW(call, int64_t, values->count);
    int64_t count = 0;
    for (size_t i = 0; i < values->count; i++)
        if (i == 0 || sorted[i].key != sorted[i - 1].key)
            distinct[count++] = sorted[i].key;
    return (npr_candidates){.list = distinct, .count = count};
}

static npr_candidates ranging(npr_call *call, int64_t from, int64_t to, int64_t step) {
    int64_t count = to < from ? 0 : npr_add(call, npr_subtract(call, to, from) / step, 1);
    return (npr_candidates){.first = from, .step = step, .count = count};
}

static void read_variables(search *s, const npr_list *variables) {
    enum { NAME, KEY, VALUES, FROM, TO, STEP };
    s->variable_count = variables->count;
    for (size_t v = 0; v < variables->count; v++) {
        const npr_value *given = variables->items[v].list->items;
        s->names[v] = given[NAME].text;
        s->keys[v] = given[KEY].text;
        s->candidates[v] = given[VALUES].type == NPR_VALUE_LIST
                               ? listed(s->call, given[VALUES].list)
                               : ranging(s->call, given[FROM].integer, given[TO].integer, given[STEP].integer);
    }
}

static void read_limits(search *s, const npr_list *limits) {
    enum { NAME, KEY, CAPACITY };
    s->limit_count = limits->count;
    s->limits = NPR_NEW_RAW(s->call, limit, limits->count);
    s->facts = NPR_NEW_RAW(s->call, const char *, limits->count + 1);
    for (size_t i = 0; i < limits->count; i++) {
        const npr_value *given = limits->items[i].list->items;
        npr_optional capacity = npr_optional_of(given[CAPACITY]);
        s->limits[i] = (limit){given[NAME].text, npr_value_or(capacity, 0), capacity.given};
        s->facts[i] = given[KEY].text;
    }
    s->facts[limits->count] = "@cost";
}

/* ---- Points and boxes ---- */

static void move_to(const search *s, const int64_t *values) {
    npr_forget_facts(s->record);
    for (size_t v = 0; v < s->variable_count; v++)
        npr_override(s->call, s->record, s->keys[v], npr_integer_value(values[v]));
}

static int64_t fact_here(const search *s, size_t fact) {
    return npr_ask(s->call, s->record, s->facts[fact]).integer;
}

/* The first of so many limits that the record's point breaks; or their number. */
static size_t first_broken(const search *s, size_t count) {
    size_t i = 0;
    while (i < count && fact_here(s, i) <= s->limits[i].capacity)
        i++;
    return i;
}

static npr_optional cost_of_point(void *data, const int64_t *values) {
    const search *s = data;
    move_to(s, values);
    return first_broken(s, s->goal) == s->goal ? npr_given(fact_here(s, s->goal)) : (npr_optional){0};
}

static npr_optional bound_of_box(void *data, const npr_interval *box) {
    const search *s = data;
    npr_charge_search(s->call, s->work_per_box);
    npr_enter_box(s->bounder, box);
    for (size_t i = 0; i < s->goal; i++)
        if (npr_bound_result(s->bounder, i).least > s->limits[i].capacity)
            return (npr_optional){0};
    return npr_given(npr_bound_result(s->bounder, s->goal).least);
}

/* Each halving of a box takes stack, as an operation of the rules does, and those may run another search. */
static size_t most_halvings(const search *s) {
    size_t halvings = 0;
    for (size_t v = 0; v < s->variable_count; v++)
        halvings += 64 - (size_t)__builtin_clzll((uint64_t)s->candidates[v].count);
    return halvings;
}

static npr_grid_point minimise(search *s, size_t goal) {
    npr_grid_problem problem = {.variables = s->candidates,
                                .variable_count = s->variable_count,
                                .bound = bound_of_box,
                                .cost = cost_of_point,
                                .data = s,
                                .budget = MAX_WORK / (int64_t)s->work_per_box};
    s->goal = goal;
    s->call->rule_depth += most_halvings(s);
    npr_grid_point best = npr_search_grid(&problem);
    s->call->rule_depth -= most_halvings(s);
    return best;
}

/* ---- Saying why ---- */

static const char *point_text(const search *s, const npr_grid_point *point) {
    npr_text text = {0};
    for (size_t v = 0; v < s->variable_count; v++)
        npr_text_format(s->call, &text, "%s%s = %" PRId64, v > 0 ? ", " : "", s->names[v], point->values[v]);
    return npr_text_string(s->call, &text);
}

static const char *shortfall_text(const search *s, const limit *broken, const npr_grid_point *least, bool alone) {
    const char *verdict = least->stopped_early ? "the search stopped early, and no tile that it tried" : "no tile";
    const char *others = alone ? "" : " within the other limits";
    if (!broken->is_memory || !least->cost.given)
        return npr_format(s->call, "%s meets the constraint \"%s\"%s", verdict, broken->name, others);
    return npr_format(s->call, "%s fits %s, which has %" PRId64 " bytes; the smallest need%s is %" PRId64 ", at %s",
                      verdict, broken->name, broken->capacity, others, least->cost.value, point_text(s, least));
}

/* Blames the first limit that cannot be met together with those before it. A search that had stopped early may find
 * that they all can. That gives NULL, and the point. */
static const char *why_nothing_fits(search *s, npr_grid_point *point) {
    for (size_t i = 0; i < s->limit_count; i++) {
        *point = minimise(s, i);
        if (!point->cost.given || point->cost.value > s->limits[i].capacity)
            return shortfall_text(s, &s->limits[i], point, i == 0);
    }
    point->stopped_early = true;
    return NULL;
}

static const char *what_stops(const search *s, npr_grid_point point, size_t variable) {
    if (point.indices[variable] + 1 == s->candidates[variable].count)
        return "range";
    point.values[variable] = npr_candidate(&s->candidates[variable], point.indices[variable] + 1);
    move_to(s, point.values);
    size_t broken = first_broken(s, s->limit_count);
    return broken < s->limit_count ? s->limits[broken].name : "cost";
}

/* Leaves the record at the point. Names belong to the rules, so they last. */
static const npr_search_result *result_at(const search *s, const npr_grid_point *point, npr_arena *home) {
    npr_search_variable variables[NPR_MAX_VARIABLES];
    for (size_t v = 0; v < s->variable_count; v++)
        variables[v] = (npr_search_variable){s->names[v], point->values[v], what_stops(s, *point, v)};
    move_to(s, point->values);
    npr_footprint *footprints = NPR_NEW_RAW(s->call, npr_footprint, s->limit_count);
    size_t count = 0;
    for (size_t i = 0; i < s->limit_count; i++)
        if (s->limits[i].is_memory)
            footprints[count++] = (npr_footprint){s->limits[i].name, fact_here(s, i), s->limits[i].capacity};
    npr_search_result result = {.rule = s->rule,
                                .variables =
                                    npr_copy_to(s->call, home, variables, s->variable_count * sizeof *variables),
                                .variable_count = s->variable_count,
                                .footprints = npr_copy_to(s->call, home, footprints, count * sizeof *footprints),
                                .footprint_count = count,
                                .cost = fact_here(s, s->limit_count),
                                .stopped_early = point->stopped_early};
    return npr_copy_to(s->call, home, &result, sizeof result);
}

/* The trace shows these. */
static npr_value stops_of(npr_call *call, const npr_search_result *result) {
    npr_list *stops = npr_new_list(call, result->variable_count);
    for (size_t v = 0; v < stops->count; v++)
        stops->items[v] = npr_text_value(result->variables[v].stopped_by);
    return npr_list_value(stops);
}

static const char *empty_variable(const search *s) {
    for (size_t v = 0; v < s->variable_count; v++)
        if (s->candidates[v].count == 0)
            return npr_format(s->call, "the variable %s has no values", s->names[v]);
    return NULL;
}

static const char *find_point(search *s, npr_grid_point *point) {
    npr_terms terms = npr_unfold(s->call, s->record, (npr_fact_names){s->keys, s->variable_count},
                                 (npr_fact_names){s->facts, s->limit_count + 1});
    s->bounder = npr_new_bounder(s->call, terms, s->variable_count);
    s->work_per_box = terms.count + WORK_PER_BOX;
    *point = minimise(s, s->limit_count);
    return point->cost.given ? NULL : why_nothing_fits(s, point);
}

const npr_search_result *npr_run_search(npr_call *call, npr_record *record, npr_arena *home) {
    enum { VARIABLES, LIMITS };
    search s = {call, record, .rule = npr_ask_rule(call, record, "#search")};
    const npr_value *ranges = npr_ask(call, record, "@ranges").list->items;
    read_variables(&s, ranges[VARIABLES].list);
    read_limits(&s, ranges[LIMITS].list);
    npr_override(call, record, "!refusal", npr_text_value("the search has not ended"));

    npr_grid_point point = {0};
    const char *refusal = empty_variable(&s);
    if (!refusal)
        refusal = find_point(&s, &point);
    const npr_search_result *result = refusal ? NULL : result_at(&s, &point, home);
    if (result)
        npr_override(call, record, "!stops", stops_of(call, result));
    else
        npr_forget_facts(record);
    npr_override(call, record, "!refusal", npr_text_value(refusal ? refusal : ""));
    npr_override(call, record, "!early", npr_boolean_value(point.stopped_early));
    return result;
}
