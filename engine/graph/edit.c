#include "graph/edit.h"

#include "core/sort.h"
#include "core/text.h"

#include <string.h>

npr_editor npr_begin_editing(npr_call *call, npr_dag *graph) {
    npr_editor editor = {.call = call, .graph = graph, .op_room = graph->op_count, .tensor_room = graph->tensor_count};
    npr_names_reserve(call, &editor.op_names, graph->op_count);
    npr_names_reserve(call, &editor.tensor_names, graph->tensor_count);
    NPR_RESERVE(call, editor.places, graph->op_count);
    NPR_RESERVE(call, editor.name_holders, graph->op_count);
    for (size_t op = 0; op < graph->op_count; op++) {
        *NPR_PUSH(call, editor.places) = (npr_op_place){.beside = op};
        npr_names_add(call, &editor.op_names, npr_key(graph->ops[op].name));
        *NPR_PUSH(call, editor.name_holders) = op;
    }
    for (size_t t = 0; t < graph->tensor_count; t++)
        npr_names_add(call, &editor.tensor_names, npr_key(graph->tensors[t].name));
    return editor;
}

static const char *unique_name(npr_editor *editor, npr_names *names, const char *wanted) {
    const char *name = wanted;
    while (!npr_names_add_new(editor->call, names, npr_key(name)))
        name = npr_format(editor->call, "%s.%zu", wanted, ++editor->renamed);
    return name;
}

size_t npr_add_tensor(npr_editor *editor, npr_tensor tensor) {
    npr_dag *graph = editor->graph;
    npr_limit(editor->call, graph->tensor_count + 1, NPR_MAX_OPS_OR_TENSORS, "tensors");
    if (graph->tensor_count == editor->tensor_room) {
        size_t room = editor->tensor_room;
        size_t needed = graph->tensor_count + 1;
        graph->infos = npr_grow(editor->call, graph->infos, &room, needed, sizeof *graph->infos);
        graph->tensors = npr_grow(editor->call, graph->tensors, &editor->tensor_room, needed, sizeof *graph->tensors);
    }
    tensor.name = unique_name(editor, &editor->tensor_names, tensor.name);
    graph->infos[graph->tensor_count] = npr_measure_tensor(editor->call, &tensor);
    graph->tensors[graph->tensor_count] = tensor;
    return graph->tensor_count++;
}

bool npr_same_type_and_shape(const npr_tensor *a, const npr_tensor *b) {
    return strcmp(a->dtype, b->dtype) == 0 && a->rank == b->rank && a->bounded == b->bounded &&
           npr_same_bytes(a->shape, b->shape, a->rank * sizeof *a->shape);
}

bool npr_same_kind(const npr_tensor *a, const npr_tensor *b) {
    return npr_same_type_and_shape(a, b) && a->scale_count == b->scale_count &&
           (a->scale_count <= 1 || a->quantized_axis == b->quantized_axis) &&
           npr_same_bytes(a->scales, b->scales, a->scale_count * sizeof *a->scales) &&
           npr_same_bytes(a->zero_points, b->zero_points, a->scale_count * sizeof *a->zero_points);
}

static void link_op(npr_editor *editor, size_t id) {
    const npr_op *op = &editor->graph->ops[id];
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        if (npr_operand_at(op, i) == NPR_ABSENT)
            continue;
        npr_tensor_info *info = &editor->graph->infos[npr_operand_at(op, i)];
        if (i >= op->inputs.count)
            info->writer = id;
        else if (info->readers.count == 0 || info->readers.items[info->readers.count - 1] != id)
            *NPR_PUSH(editor->call, info->readers) = id;
    }
}

/* Edits mostly concern a tensor's first reader, or the one that it has just gained. */
static void drop_reader(npr_index_list *readers, size_t op) {
    for (size_t front = 0, back = readers->count; front < back--; front++) {
        if (readers->items[back] == op) {
            readers->items[back] = readers->items[--readers->count];
            return;
        }
        if (readers->items[front] == op) {
            readers->items[front] = readers->items[0];
            *readers = (npr_index_list){readers->items + 1, readers->count - 1, readers->capacity - 1};
            return;
        }
    }
}

static void unlink_op(npr_editor *editor, size_t id) {
    const npr_op *op = &editor->graph->ops[id];
    for (size_t i = 0; i < npr_operand_count(op); i++) {
        if (npr_operand_at(op, i) == NPR_ABSENT)
            continue;
        npr_tensor_info *info = &editor->graph->infos[npr_operand_at(op, i)];
        if (i >= op->inputs.count)
            info->writer = NPR_ABSENT;
        else
            drop_reader(&info->readers, id);
    }
}

/* A name that a removed op had is given again, so that an op can be replaced by one of its name. */
static const char *op_name(npr_editor *editor, const char *wanted) {
    size_t number = npr_names_find(&editor->op_names, npr_key(wanted));
    if (number != NPR_ABSENT && editor->places.items[editor->name_holders.items[number]].removed) {
        editor->name_holders.items[number] = editor->graph->op_count;
        return wanted;
    }
    *NPR_PUSH(editor->call, editor->name_holders) = editor->graph->op_count;
    return unique_name(editor, &editor->op_names, wanted);
}

void npr_add_op(npr_editor *editor, npr_op op, size_t beside) {
    npr_dag *graph = editor->graph;
    npr_limit(editor->call, graph->op_count + 1, NPR_MAX_OPS_OR_TENSORS, "ops, with those that rewrites have removed");
    if (graph->op_count == editor->op_room)
        graph->ops = npr_grow(editor->call, graph->ops, &editor->op_room, graph->op_count + 1, sizeof *graph->ops);
    op.name = op_name(editor, op.name);
    graph->ops[graph->op_count] = op;
    *NPR_PUSH(editor->call, editor->places) = (npr_op_place){.beside = beside};
    link_op(editor, graph->op_count);
    graph->op_count++;
}

void npr_remove_op(npr_editor *editor, size_t op) {
    unlink_op(editor, op);
    editor->places.items[op].removed = true;
}

/* The positions at which an op has a tensor. */
static npr_index_list *uses_of(npr_editor *editor, size_t op, size_t tensor) {
    size_t key[] = {op, tensor};
    size_t number = npr_names_add_copy(editor->call, editor->call->arena, &editor->used, (npr_bytes){key, sizeof key});
    if (number == editor->uses.count)
        *NPR_PUSH(editor->call, editor->uses) = (npr_index_list){0};
    return &editor->uses.items[number];
}

static void note_use(npr_editor *editor, size_t op, size_t position) {
    npr_index_list *uses = uses_of(editor, op, npr_operand_at(&editor->graph->ops[op], position));
    *NPR_PUSH(editor->call, *uses) = position;
}

void npr_replace_operand(npr_editor *editor, size_t op, size_t tensor, size_t other) {
    const npr_op *changed = &editor->graph->ops[op];
    for (size_t i = 0; !editor->places.items[op].has_uses && i < npr_operand_count(changed); i++)
        note_use(editor, op, i);
    editor->places.items[op].has_uses = true;

    npr_tensor_info *infos = editor->graph->infos;
    if (infos[tensor].writer == op) {
        infos[tensor].writer = NPR_ABSENT;
        infos[other].writer = op;
    } else {
        drop_reader(&infos[tensor].readers, op);
        if (uses_of(editor, op, other)->count == 0)
            *NPR_PUSH(editor->call, infos[other].readers) = op;
    }
    npr_index_list positions = *uses_of(editor, op, tensor);
    *uses_of(editor, op, tensor) = (npr_index_list){0};
    for (size_t i = 0; i < positions.count; i++) {
        size_t at = positions.items[i];
        const size_t *operand = at < changed->inputs.count ? &changed->inputs.items[at]
                                                           : &changed->outputs.items[at - changed->inputs.count];
        *(size_t *)operand = other; /* each op owns its lists */
        note_use(editor, op, at);
    }
}

/* ---- Putting the ops in order ---- */

typedef enum { UNREACHED, ON_THE_PATH, LISTED } progress;

typedef struct {
    size_t op, next_input;
} visit;

typedef struct {
    const npr_editor *editor;
    npr_op *ops;
    size_t count;
    progress *states; /* by op, as it stood during the edit */
    NPR_LIST(visit) path;
} ordering;

/* The cycle is the end of the path, from `op` on. */
static _Noreturn void refuse_cycle(const ordering *o, size_t op) {
    const npr_op *ops = o->editor->graph->ops;
    for (size_t i = o->path.count; i-- > 0;) {
        const npr_op *member = &ops[o->path.items[i].op];
        if (member->rewrite_count > 0)
            npr_fail_rule(o->editor->call, member->rewrites[member->rewrite_count - 1],
                          "makes a cycle: op \"%.200s\" needs its own result", member->name);
        if (member == &ops[op])
            break;
    }
    npr_fail(o->editor->call, NPR_BAD_RULES, "the rewrites make a cycle: op \"%.200s\" needs its own result",
             ops[op].name);
}

static void reach(ordering *o, size_t op) {
    if (o->states[op] == ON_THE_PATH)
        refuse_cycle(o, op);
    if (o->states[op] == LISTED)
        return;
    o->states[op] = ON_THE_PATH;
    *NPR_PUSH(o->editor->call, o->path) = (visit){.op = op};
}

/* Lists the op, after whatever it needs that is not yet listed. */
static void list_op(ordering *o, size_t wanted) {
    const npr_dag *graph = o->editor->graph;
    reach(o, wanted);
    while (o->path.count > 0) {
        visit *top = &o->path.items[o->path.count - 1];
        const npr_op *op = &graph->ops[top->op];
        if (top->next_input == op->inputs.count) {
            o->states[top->op] = LISTED;
            o->ops[o->count++] = *op;
            o->path.count--;
            continue;
        }
        size_t input = op->inputs.items[top->next_input++];
        if (input != NPR_ABSENT && graph->infos[input].writer != NPR_ABSENT)
            reach(o, graph->infos[input].writer);
    }
}

void npr_end_editing(npr_editor *editor) {
    npr_call *call = editor->call;
    npr_dag *graph = editor->graph;
    ordering o = {.editor = editor,
                  .ops = NPR_NEW_RAW(call, npr_op, graph->op_count),
                  .states = NPR_NEW(call, progress, graph->op_count)};
    npr_keyed *wanted = NPR_NEW_RAW(call, npr_keyed, graph->op_count);
    for (size_t op = 0; op < graph->op_count; op++)
        wanted[op] = (npr_keyed){(int64_t)editor->places.items[op].beside, op};
    npr_sort(call, wanted, graph->op_count);
    for (size_t i = 0; i < graph->op_count; i++)
        if (!editor->places.items[wanted[i].index].removed)
            list_op(&o, wanted[i].index);

    graph->request->ops = graph->ops = o.ops;
    graph->request->op_count = graph->op_count = o.count;
    graph->request->tensors = graph->tensors;
    graph->request->tensor_count = graph->tensor_count;
    graph->edited = true;
    npr_check_graph(call, graph);
    for (npr_tensor_info *info = graph->infos; info < graph->infos + graph->tensor_count; info++)
        info->removed =
            info->writer == NPR_ABSENT && info->readers.count == 0 && !info->graph_input && !info->graph_output;
}
