/* Turns trees into terms, by running them with a term in place of each variable.
 *
 * Arithmetic on a term makes a new one. Every other operation runs as it always does, but on stand-ins for its
 * children. These unfold the real ones, and fail on a term that the operation would look at. Whatever fails is unknown.
 * So loops, lists and formulas need no second implementation, and a new operation is safe here from the start. */
#include "policy/evaluator/evaluator.h"
#include "policy/terms.h"

#include <string.h>

enum { UNKNOWN, MAX_TERMS = 4096, EVERY_LEVEL = 1000 };
enum { NESTING = 5 }; /* unfolding an operation takes as much stack as running so many */

typedef struct unfolder unfolder;
typedef struct treatment treatment;

struct treatment {
    const char *operation;
    npr_value (*unfold)(unfolder *u, const npr_tree *node, const npr_frame *frame, const treatment *how);
    npr_term_kind kind;
    /* For an operation that only passes terms on, a digit for each child: how many levels of its value the operation
     * looks at. The last one holds for any further children. */
    const char *levels;
};

struct unfolder {
    npr_call *call;
    npr_record *record;
    npr_value *slots;           /* the record's facts, as far as they are unfolded */
    npr_operation **operations; /* by treatment */
    NPR_LIST(npr_term) terms;
    npr_names keys; /* in step with those */
};

static npr_value unfold(unfolder *u, const npr_tree *node, const npr_frame *frame);

/* ---- Making terms ---- */

static const npr_value unknown = {NPR_VALUE_TERM, .integer = UNKNOWN};

static bool is_term(npr_value value) {
    return value.type == NPR_VALUE_TERM;
}

static npr_value add_term(unfolder *u, npr_term term) {
    if (u->terms.count == MAX_TERMS)
        return unknown;
    size_t position = npr_names_add_copy(u->call, u->call->arena, &u->keys, (npr_bytes){&term, sizeof term});
    if (position == u->terms.count)
        *NPR_PUSH(u->call, u->terms) = term;
    return (npr_value){NPR_VALUE_TERM, .integer = (int64_t)position};
}

static uint32_t position_of(unfolder *u, npr_value value) {
    if (value.type == NPR_VALUE_INTEGER || value.type == NPR_VALUE_BOOLEAN)
        value = add_term(u, (npr_term){NPR_TERM_CONSTANT, .value = value.integer});
    return is_term(value) ? (uint32_t)value.integer : UNKNOWN;
}

static npr_value combine(unfolder *u, npr_term_kind kind, npr_value a, npr_value b) {
    uint32_t left = position_of(u, a);
    uint32_t right = position_of(u, b);
    npr_term dividend = u->terms.items[left];
    /* Rules count tiles by `align(a, b) / b`, which has far tighter bounds as one term. */
    if (kind == NPR_TERM_DIVIDE && dividend.kind == NPR_TERM_ALIGN && dividend.operands[1] == right && right != UNKNOWN)
        return add_term(u, (npr_term){NPR_TERM_DIVIDE_UP, .operands = {dividend.operands[0], right}});
    return add_term(u, (npr_term){kind, .operands = {left, right}});
}

static npr_value negation(unfolder *u, npr_value truth) {
    return combine(u, NPR_TERM_LESS, truth, npr_boolean_value(true));
}

/* ---- Operations that run as they always do ---- */

static npr_tree *copy_node(unfolder *u, const npr_tree *node) {
    return npr_copy(u->call, node, sizeof *node + node->count * sizeof(npr_tree *));
}

static const npr_tree *leaf(unfolder *u, npr_operation *operation, npr_value datum) {
    return copy_node(u, &(npr_tree){operation, datum, .height = 1});
}

static void require_known(npr_call *call, npr_value value, int levels) {
    if (levels > 0 && is_term(value))
        npr_fail(call, NPR_BAD_RULES, "this depends on a variable");
    if (levels > 1 && (value.type == NPR_VALUE_LIST || value.type == NPR_VALUE_STRUCT)) {
        npr_charge(call, value.list->count);
        for (size_t i = 0; i < value.list->count; i++)
            require_known(call, value.list->items[i], levels - 1);
    }
}

typedef struct {
    unfolder *u;
    const npr_tree *tree;
    int levels;
} stand_in;

static npr_value run_stand_in(const npr_tree *node, const npr_frame *frame) {
    const stand_in *s = node->datum.handle;
    npr_value value = unfold(s->u, s->tree, frame);
    require_known(frame->call, value, s->levels);
    return value;
}

static const npr_tree *stand_in_for(unfolder *u, const npr_tree *tree, int levels) {
    stand_in s = {u, tree, levels};
    return leaf(u, run_stand_in, (npr_value){.handle = npr_copy(u->call, &s, sizeof s)});
}

static npr_tree *with_stand_ins(unfolder *u, const npr_tree *node, const char *levels) {
    npr_tree *copy = copy_node(u, node);
    for (size_t i = 0; i < node->count; i++) {
        copy->children[i] = stand_in_for(u, node->children[i], levels ? *levels - '0' : EVERY_LEVEL);
        if (levels && levels[1])
            levels++;
    }
    return copy;
}

static npr_value pass_on(unfolder *u, const npr_tree *node, const npr_frame *frame, const treatment *how) {
    return npr_value_of(node->count > 0 ? with_stand_ins(u, node, how->levels) : node, frame);
}

static npr_value apply(unfolder *u, const npr_tree *node, const npr_frame *frame, const treatment *how) {
    npr_tree *copy = with_stand_ins(u, node, how->levels);
    copy->datum.handle = stand_in_for(u, node->datum.handle, 0);
    return npr_value_of(copy, frame);
}

static npr_value later(unfolder *u, const npr_tree *node, const npr_frame *frame, const treatment *how) {
    (void)how;
    return unfold(u, npr_built_tree(node, frame), frame);
}

/* ---- Facts ---- */

static npr_value fact_of(unfolder *u, npr_value record, size_t slot) {
    require_known(u->call, record, 1);
    if (record.record != u->record)
        return npr_fact_of(u->call, record.record, slot);
    if (u->slots[slot].type == NPR_VALUE_NOTHING) {
        npr_frame frame = npr_frame_of(u->call, u->record);
        u->slots[slot] = unfold(u, npr_tree_of(u->call, u->record->scope, slot), &frame);
    }
    return u->slots[slot];
}

static npr_value read_fact(unfolder *u, const npr_tree *node, const npr_frame *frame, const treatment *how) {
    (void)how;
    npr_value record = node->count > 0 ? unfold(u, node->children[0], frame) : npr_record_value(frame->whole);
    return fact_of(u, record, (size_t)node->datum.integer);
}

static npr_value read_own(unfolder *u, const npr_tree *node, const npr_frame *frame, const treatment *how) {
    (void)how;
    return fact_of(u, frame->variable, (size_t)node->datum.integer);
}

/* ---- Arithmetic and logic ---- */

static npr_value give_datum(const npr_tree *node, const npr_frame *frame) {
    (void)frame;
    return node->datum;
}

/* Gives whether any operand is a term. If none is, the first becomes the operation's result. */
static bool has_term(unfolder *u, const npr_tree *node, const npr_frame *frame, npr_value operands[2]) {
    npr_tree *copy = copy_node(u, node);
    bool found = false;
    for (size_t i = 0; i < node->count; i++) {
        operands[i] = unfold(u, node->children[i], frame);
        copy->children[i] = leaf(u, give_datum, operands[i]);
        found |= is_term(operands[i]);
    }
    if (!found)
        operands[0] = npr_value_of(copy, frame);
    return found;
}

/* Defines how to unfold an operation on `a`, or on `a` and `b`, of which one is a term. */
#define ON_TERMS(name, result)                                                                                         \
    static npr_value name(unfolder *u, const npr_tree *node, const npr_frame *frame, const treatment *how) {           \
        npr_value operands[2] = {0};                                                                                   \
        bool found = has_term(u, node, frame, operands);                                                               \
        npr_value a = operands[0];                                                                                     \
        __attribute__((unused)) npr_value b = operands[1];                                                             \
        (void)how;                                                                                                     \
        return found ? (result) : a;                                                                                   \
    }

ON_TERMS(plain, combine(u, how->kind, a, b))
ON_TERMS(differ, negation(u, combine(u, NPR_TERM_EQUAL, a, b)))
ON_TERMS(at_most, negation(u, combine(u, NPR_TERM_LESS, b, a)))
ON_TERMS(multiple, negation(u, combine(u, NPR_TERM_MODULO, a, b)))
ON_TERMS(negate, negation(u, a))
ON_TERMS(at_least, a)

/* `and` is the least of its truths, and `or` the greatest. */
static npr_value logic(unfolder *u, const npr_tree *node, const npr_frame *frame, const treatment *how) {
    bool settling = how->kind == NPR_TERM_MAX;
    npr_value result = npr_boolean_value(!settling);
    for (size_t i = 0; i < node->count; i++) {
        npr_value truth = unfold(u, node->children[i], frame);
        if (is_term(truth))
            result = is_term(result) ? combine(u, how->kind, result, truth) : truth;
        else if (truth.integer == settling)
            return truth;
    }
    return result;
}

static npr_value pick(unfolder *u, const npr_tree *node, const npr_frame *frame, const treatment *how) {
    npr_value index = unfold(u, node->children[0], frame);
    if (!is_term(index))
        return unfold(u, node->children[1 + index.integer], frame);
    if (node->count != 3)
        return unknown;
    npr_term choice = {how->kind, .operands = {position_of(u, index)}};
    for (size_t i = 1; i < node->count; i++)
        choice.operands[i] = position_of(u, unfold(u, node->children[i], frame));
    return add_term(u, choice);
}

/* The last is for all other operations. */
static const treatment treatments[] = {{"add", plain, .kind = NPR_TERM_ADD},
                                       {"subtract", plain, .kind = NPR_TERM_SUBTRACT},
                                       {"multiply", plain, .kind = NPR_TERM_MULTIPLY},
                                       {"divide", plain, .kind = NPR_TERM_DIVIDE},
                                       {"align", plain, .kind = NPR_TERM_ALIGN},
                                       {"modulo", plain, .kind = NPR_TERM_MODULO},
                                       {"min", plain, .kind = NPR_TERM_MIN},
                                       {"max", plain, .kind = NPR_TERM_MAX},
                                       {"less", plain, .kind = NPR_TERM_LESS},
                                       {"equal", plain, .kind = NPR_TERM_EQUAL},
                                       {"and", logic, .kind = NPR_TERM_MIN},
                                       {"or", logic, .kind = NPR_TERM_MAX},
                                       {"pick", pick, .kind = NPR_TERM_CHOICE},
                                       {"differ", .unfold = differ},
                                       {"at_most", .unfold = at_most},
                                       {"multiple", .unfold = multiple},
                                       {"not", .unfold = negate},
                                       {"at_least", .unfold = at_least},
                                       {"fact", .unfold = read_fact},
                                       {"field", .unfold = read_fact},
                                       {"own", .unfold = read_own},
                                       {"later", .unfold = later},
                                       {"apply", apply, .levels = "10"},
                                       {"at", pass_on, .levels = "0"},
                                       {"let", pass_on, .levels = "0"},
                                       {"sequence", pass_on, .levels = "0"},
                                       {"list", pass_on, .levels = "0"},
                                       {"struct", pass_on, .levels = "0"},
                                       {"member", pass_on, .levels = "1"},
                                       {"item", pass_on, .levels = "1"},
                                       {"length", pass_on, .levels = "1"},
                                       {"slice", pass_on, .levels = "1"},
                                       {"flatten", pass_on, .levels = "2"},
                                       {"zip", pass_on, .levels = "2"},
                                       {"fold", pass_on, .levels = "110"},
                                       {"collect", pass_on, .levels = "110"},
                                       {.unfold = pass_on}};

enum { NAMED_TREATMENTS = NPR_COUNT(treatments) - 1 };

typedef struct {
    unfolder *u;
    const npr_tree *node;
    const npr_frame *frame;
    npr_value value;
} unfolding;

static void treat(npr_call *call, void *data) {
    unfolding *job = data;
    size_t i = 0;
    while (i < NAMED_TREATMENTS && job->u->operations[i] != job->node->operation)
        i++;
    (void)call;
    job->value = treatments[i].unfold(job->u, job->node, job->frame, &treatments[i]);
}

/* A true fault is not lost by this: it comes again at each point that reads so far. */
static npr_value unfold(unfolder *u, const npr_tree *node, const npr_frame *frame) {
    npr_call *call = u->call;
    npr_charge(call, 1);
    if (call->rule_depth + NESTING > NPR_MAX_NESTING)
        return unknown;
    const char *op = call->op;
    const char *subject = call->subject;
    const char *place = call->place;
    unfolding job = {u, node, frame, unknown};
    call->rule_depth += NESTING;
    if (npr_try(call, treat, &job) != NPR_OK)
        npr_forgive(call);
    call->rule_depth -= NESTING;
    call->op = op;
    call->subject = subject;
    call->place = place;
    return job.value;
}

npr_terms npr_unfold(npr_call *call, npr_record *record, npr_fact_names variables, npr_fact_names facts) {
    const npr_names *slots = &record->scope->slots;
    unfolder u = {call, record, NPR_NEW(call, npr_value, slots->keys.count),
                  .operations = NPR_NEW_RAW(call, npr_operation *, NAMED_TREATMENTS)};
    for (size_t i = 0; i < NAMED_TREATMENTS; i++)
        u.operations[i] = npr_operation_named(treatments[i].operation);
    add_term(&u, (npr_term){.kind = NPR_TERM_UNKNOWN});
    for (size_t i = 0; i < variables.count; i++)
        u.slots[npr_names_find(slots, npr_key(variables.items[i]))] =
            add_term(&u, (npr_term){NPR_TERM_VARIABLE, .value = (int64_t)i});
    size_t *results = NPR_NEW_RAW(call, size_t, facts.count);
    for (size_t i = 0; i < facts.count; i++)
        results[i] =
            position_of(&u, fact_of(&u, npr_record_value(record), npr_names_find(slots, npr_key(facts.items[i]))));
    return (npr_terms){u.terms.items, u.terms.count, results, facts.count};
}
