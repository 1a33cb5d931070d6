/* Keeps operands in different banks, each of which is a space. That is colouring a graph: a tensor gets one space, its
 * partners lose that one, and any that has only one left follows at once. At a dead end the search backs up. */
#include "compile/facts/facts.h"

typedef struct partner {
    size_t tensor, op;
    npr_rule rule;
    const struct partner *next;
} partner;

/* What a tensor had before it was settled, or lost a space. */
typedef struct {
    size_t tensor;
    uint64_t spaces;
    bool settles;
} change;

typedef struct {
    npr_call *call;
    const npr_dag *graph;
    const npr_goal *goal;
    const partner **partners; /* by tensor */
    uint64_t *left;           /* by tensor: its spaces */
    bool *settled;
    NPR_LIST(change) changes;
    npr_index_list forced;         /* tensors that have one space left */
    double *live[NPR_MAX_SPACES];  /* by op: the settled bytes there. NULL where its capacity is not minded */
    double totals[NPR_MAX_SPACES]; /* the settled bytes */
    int64_t work, one_pass;        /* that is left; and that a search takes if it meets no dead end */
    size_t clashing;               /* this tensor and that partner were the last to need one space */
    const partner *clash;
} colouring;

static void add_partner(colouring *c, size_t tensor, partner added) {
    c->one_pass += 2;
    added.next = c->partners[tensor];
    c->partners[tensor] = npr_keep(c->call, &added, sizeof added);
}

static void ask_pairs(const npr_op_subject *subject, npr_record *facts, void *data) {
    colouring *c = data;
    const npr_list *pairs = npr_ask(c->call, facts, "banked_apart").list;
    for (size_t i = 0; i < pairs->count; i++) {
        npr_rule rule = npr_ask_rule(c->call, facts, "#op_banks");
        const npr_list *pair = pairs->items[i].list;
        size_t count = npr_operand_count(subject->op);
        if (pair->count != 2 || (size_t)pair->items[0].integer >= count || (size_t)pair->items[1].integer >= count)
            npr_fail_rule(c->call, rule, "must give pairs of positions among the op's %zu operands", count);
        size_t a = npr_operand_at(subject->op, (size_t)pair->items[0].integer);
        size_t b = npr_operand_at(subject->op, (size_t)pair->items[1].integer);
        if (a == b || !npr_bytes_of(c->graph, a) || !npr_bytes_of(c->graph, b) || !c->left[a] || !c->left[b])
            continue;
        add_partner(c, a, (partner){.tensor = b, .op = subject->index, .rule = rule});
        add_partner(c, b, (partner){.tensor = a, .op = subject->index, .rule = rule});
    }
}

/* Adds a settled tensor's bytes to its space, or with a sign of -1 takes them away. False if that overfills it. */
static bool add_load(colouring *c, size_t tensor, int sign) {
    const npr_tensor_info *info = &c->graph->infos[tensor];
    size_t space = (size_t)__builtin_ctzll(c->left[tensor]);
    double bytes = sign * (double)c->goal->tensors[tensor].stored;
    c->totals[space] += bytes;
    if (!c->live[space])
        return true;
    int64_t first = info->writer == NPR_ABSENT ? 0 : (int64_t)info->writer;
    int64_t last = npr_survives(info) || info->graph_output ? (int64_t)c->graph->op_count - 1 : first;
    for (size_t i = 0; i < info->readers.count; i++)
        last = npr_max(last, (int64_t)info->readers.items[i]);
    c->work -= last - first;
    bool fits = true;
    for (int64_t op = first; op <= last; op++) {
        c->live[space][op] += bytes;
        fits &= c->live[space][op] <= (double)c->goal->spaces[space].capacity.value;
    }
    return fits;
}

static bool settle(colouring *c, size_t tensor, uint64_t space) {
    *NPR_PUSH(c->call, c->changes) = (change){tensor, c->left[tensor], .settles = true};
    c->left[tensor] = space;
    c->settled[tensor] = true;
    c->work--;
    if (!add_load(c, tensor, 1))
        return false;
    for (const partner *p = c->partners[tensor]; p; p = p->next, c->work--) {
        if (c->left[p->tensor] == space) {
            c->clashing = tensor;
            c->clash = p;
            return false;
        }
        if (!(c->left[p->tensor] & space))
            continue;
        *NPR_PUSH(c->call, c->changes) = (change){.tensor = p->tensor, .spaces = c->left[p->tensor]};
        c->left[p->tensor] &= ~space;
        if (__builtin_popcountll(c->left[p->tensor]) == 1)
            *NPR_PUSH(c->call, c->forced) = p->tensor;
    }
    return true;
}

static bool settle_with_forced(colouring *c, size_t tensor, uint64_t space) {
    c->forced.count = 0;
    bool holds = settle(c, tensor, space);
    while (holds && c->forced.count > 0) {
        size_t next = c->forced.items[--c->forced.count];
        holds = settle(c, next, c->left[next]);
    }
    return holds;
}

static void undo_changes(colouring *c, size_t kept) {
    while (c->changes.count > kept) {
        change last = c->changes.items[--c->changes.count];
        if (last.settles) {
            add_load(c, last.tensor, -1);
            c->settled[last.tensor] = false;
        }
        c->left[last.tensor] = last.spaces;
    }
}

/* The spaces of the input whose bytes the tensor might share, as a view or by overwriting; or none. */
static uint64_t spaces_of_source(const colouring *c, size_t tensor) {
    size_t writer = c->graph->infos[tensor].writer;
    size_t source = writer == NPR_ABSENT ? NPR_ABSENT : npr_first_of(c->graph->ops[writer].inputs);
    return npr_bytes_of(c->graph, source) == npr_bytes_of(c->graph, tensor) ? c->left[source] : 0;
}

/* The cheapest of them; then one that its source has; then the one that has been given the fewest bytes. */
static uint64_t best_of(const colouring *c, size_t tensor, uint64_t spaces) {
    const npr_space *declared = c->goal->spaces;
    uint64_t near = spaces_of_source(c, tensor);
    size_t best = (size_t)__builtin_ctzll(spaces);
    for (size_t s = best + 1; s < c->goal->space_count; s++) {
        bool is_better = c->totals[s] < c->totals[best];
        if (declared[s].cost != declared[best].cost)
            is_better = declared[s].cost < declared[best].cost;
        else if ((near >> s & 1) != (near >> best & 1))
            is_better = near >> s & 1;
        if ((spaces >> s & 1) && is_better)
            best = s;
    }
    return UINT64_C(1) << best;
}

typedef struct {
    size_t tensor, changes_before;
    uint64_t untried;
} choice;

/* False if there is no way, or the work has run out; all is then as it was. */
static bool settle_all(colouring *c) {
    NPR_LIST(choice) choices = {0};
    for (size_t t = 0; t < c->graph->tensor_count; t++) {
        if (!c->partners[t] || c->settled[t])
            continue;
        *NPR_PUSH(c->call, choices) = (choice){t, c->changes.count, c->left[t]};
        for (bool holds = false; !holds;) {
            if (choices.count == 0)
                return false;
            choice *latest = &choices.items[choices.count - 1];
            undo_changes(c, latest->changes_before);
            if (!latest->untried || c->work < 0) {
                choices.count--;
                continue;
            }
            t = latest->tensor;
            uint64_t space = best_of(c, t, latest->untried);
            latest->untried &= ~space;
            holds = settle_with_forced(c, t, space);
        }
    }
    return true;
}

/* Sharing may leave more room than this count does, so it is for the planner to say that something does not fit. */
static void settle_or_refuse(colouring *c) {
    for (size_t s = 0; s < c->goal->space_count; s++)
        if (c->goal->spaces[s].capacity.given)
            c->live[s] = NPR_NEW(c->call, double, c->graph->op_count);
    c->work = c->goal->space_work;
    if (settle_all(c))
        return;
    for (size_t s = 0; s < c->goal->space_count; s++)
        c->live[s] = NULL;
    c->work = npr_saturating_add(c->goal->space_work, c->one_pass);
    if (settle_all(c))
        return;
    c->call->op = c->graph->ops[c->clash->op].name;
    npr_fail_rule(c->call, c->clash->rule,
                  "keeps \"%.200s\" and \"%.200s\" apart, but %s with the other such pairs and tensor_spaces; a "
                  "rewrite could copy one",
                  c->graph->tensors[c->clashing].name, c->graph->tensors[c->clash->tensor].name,
                  c->work < 0 ? "no way was found within space_work to do that" : "that cannot be done");
}

void npr_separate_banks(npr_call *call, const npr_dag *graph, npr_goal *goal) {
    colouring c = {.call = call,
                   .graph = graph,
                   .goal = goal,
                   .partners = NPR_NEW(call, const partner *, graph->tensor_count),
                   .left = NPR_NEW_RAW(call, uint64_t, graph->tensor_count),
                   .settled = NPR_NEW(call, bool, graph->tensor_count)};
    for (size_t t = 0; t < graph->tensor_count; t++)
        c.left[t] = goal->tensors[t].spaces;
    npr_context context = {.call = call, .graph = graph, .goal = goal};
    for (size_t op = 0; op < graph->op_count; op++)
        npr_visit_op(&context, op, ask_pairs, &c);
    settle_or_refuse(&c);
    for (size_t t = 0; t < graph->tensor_count; t++) { /* each keeps what no partner has, as somewhere to spill to */
        for (const partner *p = c.partners[t]; p; p = p->next)
            goal->tensors[t].spaces &= ~c.left[p->tensor];
        c.left[t] = goal->tensors[t].spaces;
    }
}
