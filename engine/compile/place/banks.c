/* Keeps operands in different banks, each of which is a space. That is colouring a graph: a tensor gets one space, and
 * its partners lose that one. Those with the fewest left go first, which finds a way wherever two banks allow one. */
#include "compile/facts/facts.h"

typedef struct partner {
    size_t tensor, op;
    npr_rule rule;
    const struct partner *next;
} partner;

typedef struct {
    npr_call *call;
    const npr_dag *graph;
    npr_goal *goal;
    const partner **partners; /* by tensor */
    bool *settled;
    npr_index_list forced; /* tensors that have one space left, and are not settled */
    double loads[NPR_MAX_SPACES];
} colouring;

static void add_partner(colouring *c, size_t tensor, partner added) {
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
        if (a == NPR_ABSENT || b == NPR_ABSENT || !c->goal->tensors[a].spaces || !c->goal->tensors[b].spaces)
            continue;
        add_partner(c, a, (partner){.tensor = b, .op = subject->index, .rule = rule});
        add_partner(c, b, (partner){.tensor = a, .op = subject->index, .rule = rule});
    }
}

/* The cheapest of them, and of those the one that has been given the fewest bytes. */
static size_t best_of(const colouring *c, uint64_t spaces) {
    const npr_space *declared = c->goal->spaces;
    size_t best = (size_t)__builtin_ctzll(spaces);
    for (size_t s = best + 1; s < c->goal->space_count; s++) {
        bool is_better = declared[s].cost != declared[best].cost ? declared[s].cost < declared[best].cost
                                                                 : c->loads[s] < c->loads[best];
        if ((spaces >> s & 1) && is_better)
            best = s;
    }
    return best;
}

static void settle(colouring *c, size_t tensor) {
    npr_tensor_goal *own = &c->goal->tensors[tensor];
    size_t space = best_of(c, own->spaces);
    own->spaces = UINT64_C(1) << space;
    c->settled[tensor] = true;
    c->loads[space] += (double)own->stored;
    for (const partner *p = c->partners[tensor]; p; p = p->next) {
        uint64_t *left = &c->goal->tensors[p->tensor].spaces;
        *left &= ~(UINT64_C(1) << space);
        if (!*left) {
            c->call->op = c->graph->ops[p->op].name;
            npr_fail_rule(
                c->call, p->rule,
                "keeps \"%.200s\" and \"%.200s\" apart, but other such pairs and tensor_spaces leave both only "
                "the space %s; a rewrite could copy one",
                c->graph->tensors[tensor].name, c->graph->tensors[p->tensor].name, c->goal->spaces[space].name);
        }
        if (__builtin_popcountll(*left) == 1 && !c->settled[p->tensor])
            *NPR_PUSH(c->call, c->forced) = p->tensor;
    }
}

static void settle_forced(colouring *c) {
    while (c->forced.count > 0) {
        size_t tensor = c->forced.items[--c->forced.count];
        if (!c->settled[tensor])
            settle(c, tensor);
    }
}

void npr_separate_banks(npr_call *call, const npr_dag *graph, npr_goal *goal) {
    colouring c = {.call = call,
                   .graph = graph,
                   .goal = goal,
                   .partners = NPR_NEW(call, const partner *, graph->tensor_count),
                   .settled = NPR_NEW(call, bool, graph->tensor_count)};
    npr_context context = {.call = call, .graph = graph, .goal = goal};
    for (size_t op = 0; op < graph->op_count; op++)
        npr_visit_op(&context, op, ask_pairs, &c);
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (c.partners[t] && __builtin_popcountll(goal->tensors[t].spaces) == 1)
            *NPR_PUSH(call, c.forced) = t;
    settle_forced(&c);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        if (c.partners[t] && !c.settled[t])
            settle(&c, t);
        settle_forced(&c);
    }
}
