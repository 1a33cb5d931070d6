/* Puts the calls of a group in order. Each op is called only when a reader needs its next rows, so few rows are live.
 */
#include "compile/schedule/stripes.h"

#include <math.h>

npr_sequencer npr_new_sequencer(npr_call *call, const npr_dag *graph, const npr_windows *windows) {
    return (npr_sequencer){.call = call,
                           .graph = graph,
                           .windows = windows,
                           .lifetimes = NPR_NEW(call, npr_strip, windows->first_row[graph->tensor_count]),
                           .member_of = NPR_NEW(call, uint8_t, graph->op_count),
                           .missing = NPR_NEW(call, int64_t, graph->tensor_count)};
}

static void note_written(npr_sequencer *s, npr_planned_call call, size_t tensor) {
    npr_row_range rows = npr_rows_written(s->graph, s->windows, call, tensor);
    npr_strip *lifetimes = &s->lifetimes[s->windows->first_row[tensor]];
    int64_t now = (int64_t)s->calls.count;
    for (int64_t row = rows.first; row < rows.end; row++)
        lifetimes[row] = (npr_strip){.lower = now, .upper = now + 1};
    if (rows.end > 0)
        s->missing[tensor] = s->windows->tensors[tensor].count - rows.end;
}

static void add_call(npr_sequencer *s, npr_planned_call call) {
    if (call.op == NPR_ABSENT) {
        note_written(s, call, call.fed);
    } else {
        const npr_op *op = &s->graph->ops[call.op];
        for (size_t i = 0; i < op->inputs.count; i++) {
            if (op->inputs.items[i] == NPR_ABSENT)
                continue;
            npr_row_range rows = npr_rows_read(s->graph, s->windows, call, i);
            npr_strip *lifetimes = &s->lifetimes[s->windows->first_row[op->inputs.items[i]]];
            for (int64_t row = rows.first; row < rows.end; row++)
                lifetimes[row].upper = (int64_t)s->calls.count + 1;
        }
        for (size_t i = 0; i < op->outputs.count; i++)
            if (op->outputs.items[i] != NPR_ABSENT)
                note_written(s, call, op->outputs.items[i]);
    }
    *NPR_PUSH(s->call, s->calls) = call;
}

void npr_feed_whole(npr_sequencer *s, size_t tensor) {
    if (tensor != NPR_ABSENT && s->missing[tensor] > 0)
        add_call(s, (npr_planned_call){.op = NPR_ABSENT, .fed = tensor});
}

void npr_add_whole_op(npr_sequencer *s, size_t op) {
    npr_indices inputs = s->graph->ops[op].inputs;
    for (size_t i = 0; i < inputs.count; i++)
        npr_feed_whole(s, inputs.items[i]);
    add_call(s, (npr_planned_call){.op = op, .fed = NPR_ABSENT});
}

/* ---- Groups ---- */

typedef struct {
    npr_planned_call next;
    int64_t calls_made, call_count;
    double lag;   /* the rows of the group's input that it is behind */
    double step;  /* those to each of its own */
    bool is_read; /* by another member */
} member;

typedef struct {
    npr_sequencer *sequencer;
    member members[NPR_MAX_GROUP];
    size_t count;
} group;

/* NULL if no member writes it. */
static member *writer_of(group *g, size_t tensor) {
    size_t writer = g->sequencer->graph->infos[tensor].writer;
    size_t position = writer == NPR_ABSENT ? g->count : g->sequencer->member_of[writer];
    return position < g->count && g->members[position].next.op == writer ? &g->members[position] : NULL;
}

static void feed_next_row(npr_sequencer *s, size_t tensor) {
    const npr_rows *rows = &s->windows->tensors[tensor];
    if (rows->axis < 0)
        npr_feed_whole(s, tensor);
    else
        add_call(s, (npr_planned_call){
                        .op = NPR_ABSENT, .fed = tensor, .first_row = rows->count - s->missing[tensor], .rows = 1});
}

/* Of the inputs that lack a row for the member's next call, the one with the least lag; or NPR_ABSENT. If the deep
 * branch of a residual went first, the rows of the shortcut would have to wait. */
static size_t lacking_input(group *g, const member *m) {
    const npr_sequencer *s = g->sequencer;
    npr_indices inputs = s->graph->ops[m->next.op].inputs;
    size_t chosen = NPR_ABSENT;
    double least_lag = INFINITY;
    for (size_t i = 0; i < inputs.count; i++) {
        size_t tensor = inputs.items[i];
        if (tensor == NPR_ABSENT || s->missing[tensor] == 0 ||
            npr_rows_read(s->graph, s->windows, m->next, i).end <=
                s->windows->tensors[tensor].count - s->missing[tensor])
            continue;
        const member *writer = writer_of(g, tensor);
        double lag = writer ? writer->lag : 0;
        if (chosen == NPR_ABSENT || lag < least_lag) {
            chosen = tensor;
            least_lag = lag;
        }
    }
    return chosen;
}

static void pull(group *g, member *m) {
    npr_sequencer *s = g->sequencer;
    for (size_t tensor; (tensor = lacking_input(g, m)) != NPR_ABSENT;) {
        member *writer = writer_of(g, tensor);
        if (writer)
            pull(g, writer);
        else
            feed_next_row(s, tensor);
    }
    add_call(s, m->next);
    m->calls_made++;
    m->next = npr_call_from(s->graph, s->windows, m->next.op, m->next.first_row + m->next.rows);
}

static void add_member(group *g, size_t index) {
    npr_sequencer *s = g->sequencer;
    const npr_op *op = &s->graph->ops[index];
    member m = {.next = npr_call_from(s->graph, s->windows, index, 0),
                .call_count = npr_call_count(s->graph, s->windows, index),
                .step = 1};
    int64_t own_rows = 1;
    for (size_t i = 0; i < op->outputs.count; i++)
        if (op->outputs.items[i] != NPR_ABSENT)
            own_rows = s->missing[op->outputs.items[i]] = s->windows->tensors[op->outputs.items[i]].count;
    for (size_t i = 0; i < op->inputs.count; i++) {
        size_t tensor = op->inputs.items[i];
        if (tensor == NPR_ABSENT || s->graph->infos[tensor].constant)
            continue;
        member outside = {.step = 1};
        member *source = writer_of(g, tensor) ? writer_of(g, tensor) : &outside;
        source->is_read = true;
        int64_t rows = s->windows->tensors[tensor].count;
        int64_t needed = s->windows->ops[index]->sums > 0 ? rows : npr_rows_read(s->graph, s->windows, m.next, i).end;
        m.lag = fmax(m.lag, source->lag + (double)(needed - 1) * source->step);
        m.step = fmax(m.step, source->step * (double)rows / (double)own_rows);
    }
    s->member_of[index] = (uint8_t)g->count;
    g->members[g->count++] = m;
}

/* Of the members that no other reads and that have calls left, the one that is least far along; or NULL. */
static member *slowest_sink(group *g) {
    member *slowest = NULL;
    for (member *m = g->members; m < g->members + g->count; m++)
        if (!m->is_read && m->calls_made < m->call_count &&
            (!slowest || m->calls_made * slowest->call_count < slowest->calls_made * m->call_count))
            slowest = m;
    return slowest;
}

void npr_add_group(npr_sequencer *s, npr_indices ops) {
    group g = {.sequencer = s};
    for (size_t i = 0; i < ops.count; i++)
        add_member(&g, ops.items[i]);
    for (member *sink; (sink = slowest_sink(&g));)
        pull(&g, sink);
    /* What is left are rows that no window reaches. Readers go first, so that they free what they still hold. */
    for (size_t i = ops.count; i-- > 0;) {
        while (g.members[i].calls_made < g.members[i].call_count)
            pull(&g, &g.members[i]);
    }
    for (size_t i = 0; i < ops.count; i++) {
        npr_indices inputs = s->graph->ops[ops.items[i]].inputs;
        for (size_t k = 0; k < inputs.count; k++)
            while (inputs.items[k] != NPR_ABSENT && s->missing[inputs.items[k]] > 0)
                feed_next_row(s, inputs.items[k]);
    }
}
