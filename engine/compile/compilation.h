/* What the steps of `compile` share. compile.c runs them in the order below. */
#pragma once

#include "compile/compile.h"
#include "core/text.h"
#include "graph/graph.h"

typedef struct npr_tensor_info {
    const npr_dtype *dtype;
    int64_t bytes;
    bool ragged;       /* it ends inside its last byte */
    size_t producer;   /* or NPR_ABSENT */
    int64_t last_read; /* -1 if never; the number of ops if the caller reads it */
    bool graph_input, graph_output, grouped, atomic, fixed_addr;
    bool constant;  /* or a view of one */
    size_t storage; /* or NPR_ABSENT */
} npr_tensor_info;

/* Bytes that tensors of one size share, as views of each other or by overwriting. */
typedef struct npr_storage {
    int64_t bytes;
    int64_t first_op, last_op; /* for an outermost one, these cover all that it contains */
    bool graph_input, graph_output, grouped, atomic, fixed_addr;
    size_t container; /* the output of the in-place concat that it lies in, or NPR_ABSENT; always a later storage */
    size_t outermost; /* some step on the way to the outermost container, or itself */
    size_t next, previous; /* in a continuous group, or NPR_ABSENT */
    size_t allocation;
    /* Marks, each the latest op (plus one) that listed it in its facts, or that reads it other than element by element.
     */
    size_t seen_by, misaligned_for;
    int64_t offset; /* in its container or allocation; in the end, in the arena */
} npr_storage;

typedef struct npr_compilation {
    npr_call *call;
    const npr_compile_request *request;
    npr_arena *scratch; /* for what one op needs only briefly */
    npr_tensor_info *tensors;
    struct {
        npr_storage *items; /* there is room for one for each tensor */
        size_t count;
    } storages;
    npr_op_plan *ops;
    struct npr_launch_choice {
        const char *format;
        npr_optional trailer_room;
    } * launch_choices; /* of the ops that are kernels */
    NPR_LIST(npr_allocation) allocations;
    NPR_LIST(npr_kernel) kernels;
    NPR_LIST(int64_t) part_starts; /* addresses at which a new segment should start, ascending */
    npr_compile_result result;
} npr_compilation;

/* liveness.c: checks the graph, and fills in `tensors`. */
void npr_analyse_graph(npr_compilation *c);

/* lower.c: gives each op its action, and each tensor its storage. */
void npr_lower_ops(npr_compilation *c);

/* groups.c: links the storages of continuous groups. */
void npr_link_groups(npr_compilation *c);

/* tile.c: turns each concat that is left into tiles or copies. */
void npr_tile_concats(npr_compilation *c);

/* arena.c: plans the regions. */
void npr_lay_out_arena(npr_compilation *c);

/* segments.c */
void npr_split_arena(npr_compilation *c);

/* launch.c: describes each kernel's arguments, and pools the trailers, formats and names. */
void npr_describe_launches(npr_compilation *c);

/* ---- Helpers ---- */

/* liveness.c: a concat's axis, counted from the front, and the product of the extents before it. */
size_t npr_concat_axis(const npr_compilation *c, const npr_op *op);
int64_t npr_concat_rows(const npr_compilation *c, const npr_op *op);

/* op_facts.c: the op as a record of the scope "op". */
npr_record *npr_op_facts(npr_compilation *c, size_t op);

static inline npr_storage *npr_storage_of(const npr_compilation *c, size_t tensor) {
    bool stored = tensor != NPR_ABSENT && c->tensors[tensor].storage != NPR_ABSENT;
    return stored ? &c->storages.items[c->tensors[tensor].storage] : NULL;
}

static inline int64_t npr_bytes_of(const npr_compilation *c, size_t tensor) {
    return tensor == NPR_ABSENT ? 0 : c->tensors[tensor].bytes;
}
