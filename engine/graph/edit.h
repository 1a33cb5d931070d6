/* Changes a graph. Meanwhile ops keep their positions, new ones come last, and each tensor's writer and readers stay
 * true. At the end the ops are put in order, and the graph is checked again. */
#pragma once

#include "core/names.h"
#include "graph/dag.h"

/* Where an op stands while the graph is edited. */
typedef struct npr_op_place {
    size_t beside; /* the position, before any edit, that it is to have as nearly as its operands allow */
    bool removed;
    bool has_uses; /* its operands are among the editor's `used` */
} npr_op_place;

typedef struct npr_editor {
    npr_call *call;
    npr_dag *graph;
    NPR_LIST(npr_op_place) places; /* by op */
    size_t op_room, tensor_room;
    npr_names op_names, tensor_names;
    npr_index_list name_holders;   /* for each of `op_names`, the latest op to have it */
    npr_names used;                /* pairs of an op and a tensor, which spare an op with many operands a search */
    NPR_LIST(npr_index_list) uses; /* for each pair, the positions among the op's operands */
    size_t renamed;                /* names that were taken */
} npr_editor;

npr_editor npr_begin_editing(npr_call *call, npr_dag *graph);

/* These take over what the tensor or the op points to, and put it last. A name that is taken gains a number.
 * The first gives the tensor's id. An op's outputs must have no writer. */
size_t npr_add_tensor(npr_editor *editor, npr_tensor tensor);
void npr_add_op(npr_editor *editor, npr_op op, size_t beside);

/* The second also compares their scales and zero points. */
bool npr_same_type_and_shape(const npr_tensor *a, const npr_tensor *b);
bool npr_same_kind(const npr_tensor *a, const npr_tensor *b);

/* Frees the op's name too. */
void npr_remove_op(npr_editor *editor, size_t op);

/* Has the op, which reads or writes `tensor`, do so with `other` instead. */
void npr_replace_operand(npr_editor *editor, size_t op, size_t tensor, size_t other);

/* Fails if ops need each other in a circle. */
void npr_end_editing(npr_editor *editor);
