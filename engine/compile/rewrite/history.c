/* What each new op stands for, and which rewrites made it. */
#include "compile/rewrite/rewriting.h"

#include "core/sort.h"
#include "core/text.h"

#include <string.h>

/* Each rewrite removes an op of some generation and adds only ops of the next, so with this limit rewriting ends. A
 * rule that works its way along a chain removes an original op at each step, and stays in the first generation. */
enum { MAX_GENERATIONS = 1000 };

typedef NPR_LIST(npr_rule) rule_list;

static void add_rule(npr_call *call, rule_list *rules, npr_rule rule) {
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].line == rule.line && strcmp(rules->items[i].name, rule.name) == 0)
            return;
    *NPR_PUSH(call, *rules) = rule;
}

/* The first generations may only have led to the circle. */
static _Noreturn void refuse_circle(const npr_rewriter *rewriter, npr_op_history history) {
    npr_call *call = rewriter->context.call;
    rule_list circle = {0};
    for (; history.generation > MAX_GENERATIONS / 2; history = rewriter->histories.items[history.parent])
        add_rule(call, &circle, history.rule);
    npr_text names = {0};
    for (size_t i = circle.count; i-- > 0;)
        npr_text_format(call, &names, "rule \"%s\" at %s:%" PRId64 "%s", circle.items[i].name, circle.items[i].file,
                        circle.items[i].line, i > 0 ? ", then " : "");
    npr_fail(call, NPR_BAD_RULES,
             "the rewrites never settle: %s %s again on the ops that %s; add a `when` that those ops fail",
             npr_text_string(call, &names), circle.count > 1 ? "fire" : "fires",
             circle.count > 1 ? "they make" : "it makes");
}

void npr_note_new_op(npr_rewriter *rewriter, npr_op *op, npr_op_history history) {
    npr_call *call = rewriter->context.call;
    if (history.generation > MAX_GENERATIONS)
        refuse_circle(rewriter, history);
    *NPR_PUSH(call, rewriter->histories) = history;
    rule_list rules = {0};
    for (size_t i = 0; i < history.sources.count; i++) {
        const npr_op *source = &rewriter->context.graph->ops[history.sources.items[i]];
        for (size_t k = 0; k < source->rewrite_count; k++)
            add_rule(call, &rules, source->rewrites[k]);
    }
    add_rule(call, &rules, history.rule);
    op->rewrites = rules.items;
    op->rewrite_count = rules.count;
}

/* `seen_by` has, for each op, the last for which it was reached. */
static void name_sources_of(npr_rewriter *rewriter, size_t op, size_t *seen_by, npr_index_list *pending) {
    npr_call *call = rewriter->context.call;
    npr_op *ops = rewriter->editor.graph->ops;
    NPR_LIST(npr_keyed) originals = {0};
    *NPR_PUSH(call, *pending) = op;
    while (pending->count > 0) {
        size_t next = pending->items[--pending->count];
        const npr_op_history *history = &rewriter->histories.items[next];
        if (seen_by[next] == op)
            continue;
        seen_by[next] = op;
        if (history->generation == 0)
            *NPR_PUSH(call, originals) = (npr_keyed){(int64_t)next, next};
        for (size_t i = 0; i < history->sources.count; i++)
            *NPR_PUSH(call, *pending) = history->sources.items[i];
    }
    npr_sort(call, originals.items, originals.count);
    const char **names = NPR_NEW_RAW(call, const char *, originals.count);
    for (size_t i = 0; i < originals.count; i++)
        names[i] = ops[originals.items[i].index].name;
    ops[op].from = names;
    ops[op].from_count = originals.count;
}

void npr_name_sources(npr_rewriter *rewriter) {
    size_t *seen_by = NPR_NEW(rewriter->context.call, size_t, rewriter->histories.count); /* op 0 is never a new one */
    npr_index_list pending = {0};
    for (size_t op = 0; op < rewriter->histories.count; op++)
        if (rewriter->histories.items[op].generation > 0 && !rewriter->editor.places.items[op].removed)
            name_sources_of(rewriter, op, seen_by, &pending);
}
