/* What the steps of `compile` share. compile.c runs them in the order below.
 *
 * Time is counted in steps: an op's step is its place in the order in which ops run. */
#pragma once

#include "compile/compile.h"
#include "core/checked.h"
#include "core/names.h"
#include "core/text.h"
#include "memory/spaces.h"

/* What holds of a tensor however the graph is lowered. */
typedef struct npr_tensor_info {
    const npr_dtype *dtype;
    int64_t bytes, elements;
    bool ragged;           /* it ends inside its last byte */
    size_t producer;       /* or NPR_ABSENT */
    npr_indices consumers; /* ascending, each once */
    bool graph_input, graph_output, grouped, atomic, fixed_addr, constant, bounded, outer, donated;
    size_t heir_of; /* the input that it must lie on, or would do well to; or NPR_ABSENT */
    /* What the rules say of it. The layout is NULL until they have. */
    const char *layout;
    int64_t stored, alignment;
    uint64_t spaces; /* a bit for each that it may live in */
} npr_tensor_info;

typedef struct npr_tensor_state {
    int64_t last_read;       /* -1 if never; the number of ops if the caller reads it */
    size_t storage;          /* or NPR_ABSENT */
    size_t root;             /* the tensor that it is a view of, directly or not; or itself */
    int64_t shift;           /* bytes into that */
    bool constant;           /* that is a constant or an outer tensor */
    size_t seen_by, seen_at; /* the latest op (plus one) to list it among its inputs, and where it first did */
} npr_tensor_state;

/* Bytes that tensors of one size share, as views of each other or by overwriting. One storage can lie in another: as a
 * part of what it is a view of, or as an input in the output of an op that is in place. */
typedef struct npr_storage {
    int64_t bytes;
    int64_t first_op, last_op;
    bool graph_input, graph_output, donated, grouped, atomic, nested;
    size_t outermost; /* some step on the way to the storage that nothing contains, or itself */
    int64_t offset;   /* in that; for an outermost one, in its block */
    /* These hold for an outermost storage, with all that it contains. */
    int64_t extent, last_of_all, alignment;
    uint64_t spaces;
    bool fixed_addr;
    size_t next, previous; /* in a continuous group, or NPR_ABSENT */
    size_t block;
    size_t seen_by;    /* the latest op (plus one) to list it among its inputs */
    size_t refused_by; /* likewise, to read it other than as it may overwrite it */
} npr_storage;

/* How an operand's bytes were shared when its op was lowered. */
typedef struct npr_sharing {
    bool constant, graph_input, graph_output, nested, grouped, atomic, repeated, read_later;
    size_t first; /* the position of the op's first input that is the same tensor */
} npr_sharing;

typedef struct npr_op_state {
    npr_sharing *sharing; /* of its inputs, and then its outputs */
    npr_record *facts;    /* kept only while someone listens, so that each decision is traced once */
    bool lowered, knows_family;
    bool may_copy;          /* the rules let it either share bytes or be a kernel */
    bool has_effects;       /* it keeps its order among others that have */
    const npr_pair *reuses; /* the overwrites that would be safe if their inputs were dead */
    size_t reuse_count;
    const char *format;
    npr_rule format_rule; /* that gave it; no name if the op did */
    npr_optional trailer_room;
    npr_region workspace_region;
    size_t first_block; /* of its workspaces that are not empty */
    int64_t function;   /* the number of its code, or -1 */
} npr_op_state;

typedef struct npr_block_needs {
    int64_t alignment;
    bool grouped, fixed_addr;
} npr_block_needs;

/* What keeps an op from sharing as the rules allow. The two in the middle make way for `shares`. */
typedef enum { NPR_SHARE_FREELY, NPR_SHARE_ONLY_VIEWS, NPR_SHARE_NOTHING, NPR_COPY_TO_SAVE } npr_restraint;

/* One way of lowering the graph. */
typedef struct npr_variant {
    const size_t *order;
    npr_restraint *restraints; /* by op */
    bool keeps_spaces;         /* no output overwrites an input that may live in other spaces than itself */
} npr_variant;

typedef struct npr_compilation {
    npr_call *call;
    const npr_compile_request *request;
    npr_arena *lasting, *scratch; /* the call's own arena; and one for what an op needs only briefly */
    int depth;                    /* of a body; 0 for the graph itself */
    double deadline, time_share;  /* 0 for none; and the part of the time left that a search may take */
    npr_record *facts;            /* of the scope "graph" */
    const npr_list *decided;      /* the names of the decisions that have rules */
    npr_tensor_info *infos;
    npr_space *spaces;
    size_t space_count;
    const npr_compile_result ***bodies; /* by op */

    /* The rest belongs to one attempt. */
    npr_variant variant;
    bool persists;    /* it searches long for a plan that fits */
    double narrowed;  /* the bytes of overwrites that have cost a tensor some of its spaces */
    int64_t *step_of; /* by op */
    npr_tensor_state *tensors;
    npr_storage *storages; /* there is room for one for each tensor */
    size_t storage_count;
    npr_op_state *ops;
    npr_op_plan *plans;
    npr_op_detail *details;
    /* A block is what is placed as one. These lists are in step. */
    NPR_LIST(npr_allocation) allocations;
    NPR_LIST(npr_block_demand) blocks;
    NPR_LIST(npr_block_needs) needs;
    size_t *space_of;
    NPR_LIST(int64_t) part_starts;        /* addresses at which a new segment should start, ascending */
    int64_t bounds[NPR_MAX_SPACES];       /* by space: no plan of these blocks is smaller */
    int64_t rival_bounds[NPR_MAX_SPACES]; /* the least of those for the other variants that were planned */
    int64_t fixed_cost, parts_cost;       /* bytes of the arena */
    size_t overfull;                      /* a space that passes its capacity, or NPR_ABSENT */
    NPR_LIST(size_t) functions;           /* for each distinct code, the first op that has it */
    NPR_LIST(npr_kernel) kernels;
    NPR_LIST(npr_kernel_detail) kernel_details;
    NPR_LIST(npr_record *) kernel_facts;
    NPR_LIST(const char *) warnings;
    npr_compile_result result;
} npr_compilation;

/* analyse.c: checks the graph, and fills in `infos`. */
void npr_analyse_graph(npr_compilation *c);

/* placement.c: asks for the spaces, and for each tensor's layout and where it may live. */
void npr_ask_placements(npr_compilation *c);

/* attempts.c: takes the next five steps for one variant or more, and leaves the best in `*c`. */
void npr_plan_best_variant(npr_compilation *c);

/* lower.c: gives each op its action, and each tensor its storage. */
void npr_lower_ops(npr_compilation *c);

/* shares.c: puts each output of `shares` on its input. False if it has restrained ops that were in the way instead. */
bool npr_join_shares(npr_compilation *c);

/* groups.c: links the storages of continuous groups. */
void npr_link_groups(npr_compilation *c);

/* blocks.c: makes the blocks, with their strips, regions and traffic. */
void npr_form_blocks(npr_compilation *c);

/* packing.c: gives each block its space and offset. */
void npr_pack_blocks(npr_compilation *c);

/* reorder.c: an order in which fewer bytes are live than in that of the attempt, or NULL. */
const size_t *npr_find_order(npr_compilation *c, int64_t work, int64_t *saving);

/* addresses.c: gives tensors and workspaces their addresses, and says what fills each space. Refuses an overfull one.
 */
void npr_give_addresses(npr_compilation *c);

/* segments.c */
void npr_split_arena(npr_compilation *c);

/* generate.c: has the rules write each op's code. concats.c adds what the released `kernels` list holds. */
void npr_generate_code(npr_compilation *c);
void npr_plan_concat(npr_compilation *c, size_t op, npr_record *facts, npr_names *kernel_keys);

/* launch.c: describes each kernel's arguments, and pools the trailers, formats and names. */
void npr_describe_launches(npr_compilation *c);

/* files.c */
void npr_render_files(npr_compilation *c);

/* ---- Helpers ---- */

/* compile.c: a target leaves out a step by giving its decision no rules. */
bool npr_has_rules(const npr_compilation *c, const char *decision);

/* op_facts.c: the op as a record of the scope "op". */
npr_record *npr_op_facts(npr_compilation *c, size_t op);

/* Calls `visit` with the op's facts. Unless someone listens, what it allocates is gone afterwards; npr_keep() copies.
 */
void npr_visit_op(npr_compilation *c, size_t op,
                  void (*visit)(npr_compilation *c, size_t op, npr_record *facts, void *data), void *data);
void *npr_keep(const npr_compilation *c, const void *bytes, size_t size);
const char *npr_keep_text(const npr_compilation *c, const char *text);

/* Asks which family takes the op, unless that is known, and notes its moves in the op's details. */
void npr_find_moves(npr_compilation *c, size_t op, npr_record *facts);

/* tensor_facts.c: records of the scopes "operand" and "placement". A workspace is one of its op's. */
npr_value npr_operand_facts(npr_compilation *c, size_t op, bool outputs, npr_record *whole);
npr_record *npr_tensor_facts(npr_compilation *c, size_t tensor);
npr_record *npr_workspace_facts(npr_compilation *c, size_t op, size_t number, int64_t bytes);

/* concats.c: the function concat_request() of an op. */
npr_value npr_concat_request_of(npr_compilation *c, size_t op, const npr_value *arguments);

/* placement.c: the spaces that the rules allow for a record of the scope "placement". */
uint64_t npr_allowed_spaces(npr_compilation *c, npr_record *facts, bool may_be_unplaced);

/* storage.c: the storage that contains this one and that nothing contains. Afterwards `offset` counts from that. */
npr_storage *npr_outermost(const npr_compilation *c, npr_storage *storage);
int64_t npr_offset_in_outermost(const npr_compilation *c, npr_storage *storage);
void npr_give_own_storage(npr_compilation *c, size_t tensor, int64_t step);
void npr_join_storage(npr_compilation *c, size_t tensor, npr_storage *storage);
void npr_nest_storage(npr_compilation *c, npr_storage *inner, npr_storage *outer, int64_t offset);

/* packing.c: for each step, the bytes that these blocks hold, or for NULL all. */
int64_t *npr_live_bytes(const npr_compilation *c, const npr_indices *blocks);

/* The most bytes of a space's planned blocks that are live at once, and the first step at which they are. */
int64_t npr_fullest_step(const npr_compilation *c, size_t space, int64_t *step);

static inline npr_storage *npr_storage_of(const npr_compilation *c, size_t tensor) {
    bool stored = tensor != NPR_ABSENT && c->tensors[tensor].storage != NPR_ABSENT;
    return stored ? &c->storages[c->tensors[tensor].storage] : NULL;
}

static inline int64_t npr_bytes_of(const npr_compilation *c, size_t tensor) {
    return tensor == NPR_ABSENT ? 0 : c->infos[tensor].bytes;
}

static inline const char *npr_tensor_name(const npr_compilation *c, size_t tensor) {
    return c->request->tensors[tensor].name;
}

/* The op's inputs, and then its outputs. */
static inline size_t npr_operand_count(const npr_op *op) {
    return op->inputs.count + op->outputs.count;
}

static inline size_t npr_operand_at(const npr_op *op, size_t position) {
    return position < op->inputs.count ? op->inputs.items[position] : op->outputs.items[position - op->inputs.count];
}

static inline const npr_op_extras *npr_extras_of(const npr_compilation *c, size_t op) {
    static const npr_op_extras none = {0};
    return c->request->op_extras ? &c->request->op_extras[op] : &none;
}

static inline int64_t npr_lcm(npr_call *call, int64_t a, int64_t b) {
    return npr_multiply(call, a / npr_gcd(a, b), b);
}
