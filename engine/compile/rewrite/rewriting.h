/* The rules' rewrites. rewrite.c finds where they fire, replace.c carries one out, and history.c keeps track of what
 * each new op stands for. */
#pragma once

#include "compile/facts/facts.h"
#include "graph/edit.h"

/* How an op came to be. All is zero for one of the request's. */
typedef struct npr_op_history {
    npr_rule rule;
    size_t generation;      /* one more than that of `parent` */
    size_t parent;          /* the oldest of the ops that were removed to make it */
    npr_index_list sources; /* the ops that it stands for, which may be new ones too */
} npr_op_history;

typedef struct npr_rewriter {
    npr_context context;
    npr_editor editor;
    npr_arena *arena;                   /* the graph's. An op's facts last only while it is looked at */
    NPR_LIST(npr_op_history) histories; /* by op */
    npr_index_list touched;             /* ops beside which the graph has just changed */
    npr_names contents;                 /* of the constants that rewrites have made */
    npr_index_list constants;           /* for each of those, the latest to have it */
    bool is_firing;
} npr_rewriter;

/* tensors.c: a record of the scope "rewrite", for the op that has these facts. */
npr_record *npr_rewrite_facts(npr_rewriter *rewriter, npr_record *op_facts);

/* new_op.c: the op that an entry of `ops` gives; the op that it is `like`, or NPR_ABSENT; and the ids of operands. */
npr_op npr_new_op(npr_call *call, const npr_dag *graph, const npr_list *entry, size_t root, bool is_alone);
size_t npr_model_of(const npr_list *entry);
npr_indices npr_tensors_of(npr_call *call, const npr_list *operands);

/* replace.c: edits the graph as the fact "@replacement" says. False if that cannot be done to the graph's outputs. */
bool npr_replace_ops(npr_rewriter *rewriter, npr_rule rule, const npr_list *replacement);

/* history.c: gives an op that is about to be added its history and its `rewrites`. Refuses rules that never settle. */
void npr_note_new_op(npr_rewriter *rewriter, npr_op *op, npr_op_history history);

/* Gives each new op its `from`. */
void npr_name_sources(npr_rewriter *rewriter);
