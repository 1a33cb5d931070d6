/* Carries out one rewrite, and checks what it leaves. */
#include "compile/rewrite/rewriting.h"

/* The items of "@replacement". */
enum { MATCHED, OPS, OUTPUTS };

typedef struct {
    npr_rewriter *rewriter;
    npr_call *call;
    npr_dag *graph;
    npr_rule rule;
    size_t root;
    const npr_list *entries; /* of `ops` */
    npr_op *ops;             /* that those give */
    npr_indices stand_ins;   /* `outputs`: for each of the root's, what its readers are to read; or none */
    npr_index_list removed;
    npr_index_list absorbed; /* matched ops whose work the new ones take over, though other readers may keep them */
} replacing;

static const char *name_of(const replacing *r, size_t tensor) {
    return r->graph->tensors[tensor].name;
}

static bool contains(npr_indices list, size_t item) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] == item)
            return true;
    return false;
}

static bool is_used(const npr_tensor_info *info) {
    return info->readers.count > 0 || info->graph_output;
}

static void touch(const replacing *r, size_t op) {
    if (op != NPR_ABSENT)
        *NPR_PUSH(r->call, r->rewriter->touched) = op;
}

/* ---- The matched ops ---- */

typedef struct {
    bool read, written; /* by the replacement */
    bool used;          /* by the rest of the graph */
} output_uses;

static output_uses uses_of_outputs(const replacing *r, size_t op) {
    output_uses uses = {0};
    npr_indices outputs = r->graph->ops[op].outputs;
    for (size_t i = 0; i < outputs.count; i++) {
        if (outputs.items[i] == NPR_ABSENT)
            continue;
        uses.used |= is_used(&r->graph->infos[outputs.items[i]]);
        uses.read |= contains(r->stand_ins, outputs.items[i]);
        for (size_t k = 0; k < r->entries->count; k++) {
            uses.read |= contains(r->ops[k].inputs, outputs.items[i]);
            uses.written |= contains(r->ops[k].outputs, outputs.items[i]);
        }
    }
    return uses;
}

static void remove_op(replacing *r, size_t op) {
    npr_indices inputs = r->graph->ops[op].inputs;
    npr_remove_op(&r->rewriter->editor, op);
    *NPR_PUSH(r->call, r->removed) = op;
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i] != NPR_ABSENT)
            touch(r, r->graph->infos[inputs.items[i]].writer);
}

static bool feeds(const npr_dag *graph, size_t writer, size_t reader) {
    npr_indices inputs = graph->ops[reader].inputs;
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i] != NPR_ABSENT && graph->infos[inputs.items[i]].writer == writer)
            return true;
    return false;
}

/* Each comes after a matched op that reads it. It is absorbed only if that one is. */
static void remove_matched(replacing *r, const npr_list *matched) {
    *NPR_PUSH(r->call, r->absorbed) = r->root;
    remove_op(r, r->root);
    for (size_t i = 1; i < matched->count; i++) {
        size_t op = ((const npr_op_subject *)npr_subject_of(matched->items[i].record))->index;
        if (r->rewriter->editor.places.items[op].removed)
            continue;
        output_uses uses = uses_of_outputs(r, op);
        bool feeds_absorbed = false;
        for (size_t k = 0; k < r->absorbed.count; k++)
            feeds_absorbed |= feeds(r->graph, op, r->absorbed.items[k]);
        if (uses.written || (feeds_absorbed && !uses.read))
            *NPR_PUSH(r->call, r->absorbed) = op;
        if (uses.written || !(uses.read || uses.used))
            remove_op(r, op);
    }
}

/* ---- The new ops ---- */

/* Leaves in `absorbed` the ops that no new one is like. */
static void drop_models(replacing *r) {
    for (size_t entry = 0; entry < r->entries->count; entry++)
        for (size_t i = 0; i < r->absorbed.count; i++)
            if (r->absorbed.items[i] == npr_model_of(r->entries->items[entry].list))
                r->absorbed.items[i] = r->absorbed.items[--r->absorbed.count];
}

/* An op stands for the one that it is like, or else for the root; and for the absorbed ops that none is like. */
static npr_op_history history_of(const replacing *r, size_t entry) {
    const npr_op_history *histories = r->rewriter->histories.items;
    npr_op_history history = {.rule = r->rule, .parent = r->root};
    for (size_t i = 0; i < r->removed.count; i++)
        if (histories[r->removed.items[i]].generation < histories[history.parent].generation)
            history.parent = r->removed.items[i];
    history.generation = histories[history.parent].generation + 1;
    size_t model = npr_model_of(r->entries->items[entry].list);
    *NPR_PUSH(r->call, history.sources) = model == NPR_ABSENT ? r->root : model;
    for (size_t i = 0; i < r->absorbed.count; i++)
        *NPR_PUSH(r->call, history.sources) = r->absorbed.items[i];
    return history;
}

static void require_writable(const replacing *r, const npr_op *op) {
    for (size_t i = 0; i < op->outputs.count; i++) {
        size_t tensor = op->outputs.items[i];
        if (tensor == NPR_ABSENT)
            continue;
        npr_tensor_info *info = &r->graph->infos[tensor];
        if (info->constant || info->graph_input)
            npr_fail_rule(r->call, r->rule, "has its %.200s write \"%.200s\", which is %s", op->type,
                          name_of(r, tensor), info->constant ? "a constant" : "an input of the graph");
        if (info->writer != NPR_ABSENT)
            npr_fail_rule(r->call, r->rule, "gives \"%.200s\" a second writer; an op with no `outputs` has the root's",
                          name_of(r, tensor));
        info->writer = r->graph->op_count;
    }
}

static void add_op(replacing *r, size_t entry) {
    npr_editor *editor = &r->rewriter->editor;
    npr_op *op = &r->ops[entry];
    require_writable(r, op);
    npr_note_new_op(r->rewriter, op, history_of(r, entry));
    npr_add_op(editor, *op, editor->places.items[r->root].beside);
    for (size_t i = 0; i < op->outputs.count; i++) {
        size_t output = op->outputs.items[i];
        for (size_t k = 0; output != NPR_ABSENT && k < r->graph->infos[output].readers.count; k++)
            touch(r, r->graph->infos[output].readers.items[k]);
    }
}

/* ---- Tensors that stand in for the root's outputs ---- */

/* An output of the graph keeps its name, so the stand-in has to take it. Gives why it cannot, or NULL. */
static const char *obstacle_to_renaming(const replacing *r, size_t position) {
    size_t output = r->graph->ops[r->root].outputs.items[position];
    size_t stand_in = r->stand_ins.items[position];
    const npr_tensor_info *info = &r->graph->infos[stand_in];
    if (info->constant || info->graph_input || info->graph_output ||
        contains((npr_indices){r->stand_ins.items, position}, stand_in))
        return "the op stays: an output of the graph cannot be an input, a constant or another output";
    if (!npr_same_kind(&r->graph->tensors[output], &r->graph->tensors[stand_in]))
        return "the op stays: an output of the graph keeps its scales";
    return NULL;
}

static bool stand_ins_fit(const replacing *r) {
    npr_indices outputs = r->graph->ops[r->root].outputs;
    if (r->stand_ins.count != outputs.count)
        npr_fail_rule(r->call, r->rule, "gives %zu `outputs`, but the op has %zu", r->stand_ins.count, outputs.count);
    for (size_t i = 0; i < outputs.count; i++) {
        size_t output = outputs.items[i];
        size_t stand_in = r->stand_ins.items[i];
        if (output == NPR_ABSENT || output == stand_in || !is_used(&r->graph->infos[output]))
            continue;
        if (stand_in == NPR_ABSENT ||
            !npr_same_type_and_shape(&r->graph->tensors[output], &r->graph->tensors[stand_in]))
            npr_fail_rule(r->call, r->rule, "has a tensor of another type or shape stand in for \"%.200s\"",
                          name_of(r, output));
        const char *obstacle = r->graph->infos[output].graph_output ? obstacle_to_renaming(r, i) : NULL;
        if (obstacle) {
            npr_trace_veto(r->call, "rewrites", r->rule, obstacle);
            return false;
        }
    }
    return true;
}

static void redirect_readers(const replacing *r, size_t tensor, size_t other) {
    const npr_index_list *readers = &r->graph->infos[tensor].readers;
    while (readers->count > 0) {
        touch(r, readers->items[0]);
        npr_replace_operand(&r->rewriter->editor, readers->items[0], tensor, other);
    }
}

static void require_source(const replacing *r, size_t tensor) {
    const npr_tensor_info *info = tensor == NPR_ABSENT ? NULL : &r->graph->infos[tensor];
    if (info && is_used(info) && info->writer == NPR_ABSENT && !info->constant && !info->graph_input)
        npr_fail_rule(r->call, r->rule, "leaves \"%.200s\" with no op that writes it, though %s", name_of(r, tensor),
                      info->graph_output ? "it is an output of the graph" : "it is read");
}

static void put_stand_ins(const replacing *r) {
    for (size_t i = 0; i < r->stand_ins.count; i++) {
        size_t output = r->graph->ops[r->root].outputs.items[i];
        size_t stand_in = r->stand_ins.items[i];
        if (output == NPR_ABSENT || output == stand_in || !is_used(&r->graph->infos[output]))
            continue;
        size_t writer = r->graph->infos[stand_in].writer;
        if (writer != NPR_ABSENT && contains(r->graph->ops[writer].inputs, output))
            npr_fail_rule(r->call, r->rule, "makes a cycle: op \"%.200s\" would read its own result",
                          r->graph->ops[writer].name);
        if (!r->graph->infos[output].graph_output) {
            redirect_readers(r, output, stand_in);
        } else if (writer != NPR_ABSENT && r->graph->infos[output].writer == NPR_ABSENT) {
            npr_replace_operand(&r->rewriter->editor, writer, stand_in, output);
            redirect_readers(r, stand_in, output);
        }
        require_source(r, stand_in);
    }
}

bool npr_replace_ops(npr_rewriter *rewriter, npr_rule rule, const npr_list *replacement) {
    npr_call *call = rewriter->context.call;
    const npr_list *matched = replacement->items[MATCHED].list;
    replacing r = {.rewriter = rewriter,
                   .call = call,
                   .graph = rewriter->editor.graph,
                   .rule = rule,
                   .root = ((const npr_op_subject *)npr_subject_of(matched->items[0].record))->index,
                   .entries = replacement->items[OPS].list};
    if (replacement->items[OUTPUTS].type != NPR_VALUE_NOTHING) {
        r.stand_ins = npr_tensors_of(call, replacement->items[OUTPUTS].list);
        if (!stand_ins_fit(&r))
            return false;
    }
    r.ops = NPR_NEW_RAW(call, npr_op, r.entries->count);
    for (size_t i = 0; i < r.entries->count; i++)
        r.ops[i] = npr_new_op(call, r.graph, r.entries->items[i].list, r.root, r.entries->count == 1);
    remove_matched(&r, matched);
    drop_models(&r);
    for (size_t i = 0; i < r.entries->count; i++)
        add_op(&r, i);
    put_stand_ins(&r);

    for (size_t i = 0; i < r.entries->count; i++)
        for (size_t k = 0; k < r.ops[i].inputs.count; k++)
            require_source(&r, r.ops[i].inputs.items[k]);
    for (size_t i = 0; i < r.removed.count; i++)
        for (size_t k = 0; k < r.graph->ops[r.removed.items[i]].outputs.count; k++)
            require_source(&r, r.graph->ops[r.removed.items[i]].outputs.items[k]);
    return true;
}
