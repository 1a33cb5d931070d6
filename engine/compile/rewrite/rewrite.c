/* Looks at each op until no rewrite fires.
 *
 * A new op is looked at next, so that rules which go round in a circle soon show it. The neighbours of a change wait
 * their turn, so that one with many readers is not looked at for each of them. A condition can read further than that,
 * so the last step is a sweep of the whole graph in which nothing fires. */
#include "compile/rewrite/rewriting.h"

typedef struct {
    npr_rewriter rewriter;
    npr_index_list fresh; /* a stack */
    npr_index_list queue;
    NPR_LIST(bool) queued; /* by op */
    size_t firings;
    bool has_settled;
} worklist;

typedef struct {
    worklist *work;
    npr_rule rule;
    const npr_list *replacement;
} firing;

static void fire(npr_call *call, void *data) {
    const firing *f = data;
    (void)call;
    f->work->firings += npr_replace_ops(&f->work->rewriter, f->rule, f->replacement);
}

static void try_rules(const npr_op_subject *subject, npr_record *op_facts, void *data) {
    worklist *work = data;
    npr_call *call = subject->context->call;
    npr_record *facts = npr_rewrite_facts(&work->rewriter, op_facts);
    npr_rule rule = npr_ask_rule(call, facts, "#rewrites");
    if (!npr_ask(call, facts, "@fires").integer)
        return;
    work->rewriter.is_firing = true;
    npr_run_in(call, work->rewriter.arena, fire, &(firing){work, rule, npr_ask(call, facts, "@replacement").list});
    work->rewriter.is_firing = false;
}

typedef struct {
    npr_rewriter *rewriter;
    bool fires;
} probe;

static void ask_whether_it_fires(const npr_op_subject *subject, npr_record *op_facts, void *data) {
    probe *p = data;
    p->fires = npr_ask(subject->context->call, npr_rewrite_facts(p->rewriter, op_facts), "@fires").integer;
}

/* An op is looked at many times. Whoever listens hears once why no rule fires at it, after the graph has settled. */
static bool is_needless_to_trace(worklist *work, size_t op) {
    npr_call *call = work->rewriter.context.call;
    if (!call->listener.trace || work->has_settled)
        return false;
    probe p = {.rewriter = &work->rewriter};
    npr_listener listener = npr_stop_tracing(call);
    npr_visit_op(&work->rewriter.context, op, ask_whether_it_fires, &p);
    call->listener = listener;
    return !p.fires;
}

static void enqueue(worklist *work, size_t op) {
    npr_call *call = work->rewriter.context.call;
    while (work->queued.count <= op)
        *NPR_PUSH(call, work->queued) = false;
    if (!work->queued.items[op])
        *NPR_PUSH(call, work->queue) = op;
    work->queued.items[op] = true;
}

static void look_at(worklist *work, size_t op) {
    npr_rewriter *rewriter = &work->rewriter;
    const npr_dag *graph = rewriter->context.graph;
    if (rewriter->editor.places.items[op].removed || is_needless_to_trace(work, op))
        return;
    size_t first_new = graph->op_count;
    npr_visit_op(&rewriter->context, op, try_rules, work);
    for (size_t made = graph->op_count; made-- > first_new;)
        *NPR_PUSH(rewriter->context.call, work->fresh) = made;
    for (size_t i = 0; i < rewriter->touched.count; i++)
        if (rewriter->touched.items[i] < first_new)
            enqueue(work, rewriter->touched.items[i]);
    rewriter->touched.count = 0;
}

static void sweep(worklist *work) {
    for (size_t op = 0; op < work->rewriter.context.graph->op_count; op++)
        enqueue(work, op);
    for (size_t next = 0; next < work->queue.count; next++) {
        work->queued.items[work->queue.items[next]] = false;
        look_at(work, work->queue.items[next]);
        while (work->fresh.count > 0)
            look_at(work, work->fresh.items[--work->fresh.count]);
    }
    work->queue.count = 0;
}

void npr_rewrite_graph(npr_call *call, npr_dag *graph) {
    npr_goal so_far = {.decided = npr_ask(call, npr_graph_facts(call, graph), "@decided").list};
    if (!npr_settings_of(call)->rewriting || !npr_has_rules(&so_far, "rewrites"))
        return;
    worklist work = {.rewriter = {.context = {.call = call, .graph = graph},
                                  .editor = npr_begin_editing(call, graph),
                                  .arena = call->arena}};
    NPR_RESERVE(call, work.rewriter.histories, graph->op_count);
    NPR_RESERVE(call, work.queue, graph->op_count);
    for (size_t op = 0; op < graph->op_count; op++)
        *NPR_PUSH(call, work.rewriter.histories) = (npr_op_history){0};
    size_t before;
    do {
        before = work.firings;
        sweep(&work);
    } while (work.firings > before);
    work.has_settled = true;
    if (call->listener.trace)
        sweep(&work);
    if (work.firings == 0)
        return;
    npr_name_sources(&work.rewriter);
    npr_end_editing(&work.rewriter.editor);
}
