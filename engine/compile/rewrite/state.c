/* Where an output of `shares` is written before its input is dead, it is written elsewhere and copied when it can be.
 */
#include "compile/facts/facts.h"

#include "graph/edit.h"

#include <string.h>

typedef struct {
    npr_context context;
    npr_late_states late;
} trial;

static void find_late_states(npr_call *call, void *data) {
    trial *t = data;
    npr_choices plain = {.schedule = npr_make_schedule(call, t->context.graph, t->context.goal, NULL)};
    t->late = npr_lower(npr_begin_attempt(&t->context, plain));
}

static void add_copy(npr_editor *editor, npr_late_state late, const char *type) {
    npr_call *call = editor->call;
    const npr_dag *graph = editor->graph;
    size_t output = late.share.output;
    size_t writer = graph->infos[output].writer;
    npr_tensor early = graph->tensors[output];
    early.name = npr_format(call, "%s.early", early.name);
    size_t *operands = NPR_NEW_RAW(call, size_t, 2);
    operands[0] = npr_add_tensor(editor, early);
    operands[1] = output;
    npr_replace_operand(editor, writer, output, operands[0]);
    while (graph->infos[output].readers.count > 0)
        npr_replace_operand(editor, graph->infos[output].readers.items[0], output, operands[0]);
    npr_op copy = {.name = npr_format(call, "%s.copy", graph->tensors[output].name),
                   .type = type,
                   .inputs = {&operands[0], 1},
                   .outputs = {&operands[1], 1},
                   .from = (const char *const *)npr_copy(call, (const void *)&graph->ops[writer].name, sizeof(char *)),
                   .from_count = 1};
    npr_add_op(editor, copy, late.after);
}

/* A second copy would not do what the first has not. */
static bool is_copied(const npr_dag *graph, size_t output, const char *type) {
    const npr_op *writer = &graph->ops[graph->infos[output].writer];
    return writer->from_count > 0 && strcmp(writer->type, type) == 0 && writer->inputs.count == 1 &&
           graph->infos[writer->inputs.items[0]].writer != NPR_ABSENT &&
           strcmp(npr_writer_name(graph, writer->inputs.items[0]), writer->from[0]) == 0;
}

bool npr_copy_late_states(npr_call *call, npr_dag *graph, const npr_goal *goal) {
    if (graph->request->share_count == 0)
        return false;
    trial t = {.context = {.call = call, .graph = graph, .goal = goal}};
    npr_listener listener = npr_stop_tracing(call);
    npr_status status = npr_try(call, find_late_states, &t);
    call->listener = listener;
    if (status != NPR_OK) {
        npr_forgive(call); /* the first attempt meets the same fault, and traces the way there */
        return false;
    }
    if (t.late.count == 0)
        return false;
    const char *type = goal->copy_op;
    npr_editor editor = npr_begin_editing(call, graph);
    bool edited = false;
    for (size_t i = 0; i < t.late.count; i++) {
        npr_late_state late = t.late.items[i];
        if (late.after == NPR_ABSENT || !type || is_copied(graph, late.share.output, type))
            continue;
        add_copy(&editor, late, type);
        edited = true;
    }
    if (!edited)
        npr_refuse_share(call, graph, t.late.items[0]);
    npr_end_editing(&editor);
    return true;
}
