/* The steps of `compile`, in the order in which compile.c takes them, and the values that they hand on.
 *
 *     request -> graph -> schedule -> attempt -> plan
 *
 * Each value is made once, and only reads the ones before it. The graph (graph/dag.h) is edited only until the first
 * schedule is made. The goal is what the rules ask of every attempt. docs/architecture.md has a glossary. */
#pragma once

#include "compile/compile.h"
#include "graph/dag.h"
#include "graph/sizes.h"
#include "memory/spaces.h"

/* ---- The graph, which graph/copy.c has made from the request ---- */

/* rewrite/rewrite.c: edits it until none of the rules' rewrites fires. */
void npr_rewrite_graph(npr_call *call, npr_dag *graph);

/* ---- The goal: what the rules say of the graph, however it is lowered ---- */

typedef struct npr_tensor_goal {
    const char *layout; /* equal ones are one pointer. NULL until the rules have said */
    int64_t stored, alignment;
    uint64_t spaces; /* a bit for each that it may live in */
    npr_rule rule;   /* that gave those */
} npr_tensor_goal;

enum { NPR_MAX_LABELS = 64 };

/* A word for each op, of which there are few. */
typedef struct npr_labels {
    const char *names[NPR_MAX_LABELS];
    size_t count;
    uint8_t *of_op; /* positions in `names`; NULL if the rules give none */
} npr_labels;

typedef struct npr_goal {
    int depth;               /* of a body; 0 for the graph itself */
    double deadline;         /* 0 for none */
    const npr_list *decided; /* the names of the decisions that have rules */
    int64_t space_work, order_work, copy_trials, stripe_work;
    const char *copy_op;     /* the type of an op that copies state, or NULL */
    const npr_space *spaces; /* as declared */
    size_t space_count;
    bool arena_has_own_capacity;
    npr_labels units, streams;
    const size_t *ops_before[NPR_MAX_LABELS]; /* by unit and position in the graph: the earlier ops that it runs */
    npr_tensor_goal *tensors;                 /* by tensor */
    const npr_compile_result *const **bodies; /* by op: the plans of the graphs that run inside it */
} npr_goal;

/* goal.c: all but the bodies. */
npr_goal *npr_ask_goal(npr_call *call, const npr_dag *graph, int depth);

/* place/banks.c: narrows the spaces of operands that the rules keep apart, until no two of a pair have one in common.
 */
void npr_separate_banks(npr_call *call, const npr_dag *graph, npr_goal *goal);

/* A target leaves out a step by giving its decision no rules. */
bool npr_has_rules(const npr_goal *goal, const char *decision);

/* ---- The schedule: when each op runs ---- */

/* Time counts calls. An op that runs whole is one call, so in most schedules it counts steps too. */
typedef struct npr_schedule {
    const size_t *order;      /* of the ops */
    const npr_indices *steps; /* that order, cut into groups of ops. Those of a group run interleaved, in stripes */
    size_t step_count;
    const int64_t *step_of;   /* by op */
    const npr_strip *running; /* by op: from its first call to the end of its last */
    int64_t duration;
    bool reordered;
    /* These are NULL unless some op runs in stripes, or inputs are fed. */
    const npr_planned_call *calls;
    const npr_stripes *const *stripes; /* by op; NULL for one that runs whole */
    const npr_rows *const *rows;       /* by tensor, as in npr_placement but without addresses */
} npr_schedule;

static inline const npr_stripes *npr_stripes_of(const npr_schedule *schedule, size_t op) {
    return schedule->stripes ? schedule->stripes[op] : NULL;
}

static inline const npr_rows *npr_rows_of(const npr_schedule *schedule, size_t tensor) {
    return schedule->rows && tensor != NPR_ABSENT ? schedule->rows[tensor] : NULL;
}

static inline bool npr_lies_apart(const npr_schedule *schedule, size_t tensor) {
    return npr_rows_of(schedule, tensor) && npr_rows_of(schedule, tensor)->apart;
}

/* schedule/steps.c: each op runs whole. With a NULL order, that is the graph's. */
const npr_schedule *npr_make_schedule(npr_call *call, const npr_dag *graph, const npr_goal *goal, const size_t *order);

/* ---- An attempt: one lowering and packing of a schedule, in an arena of its own ---- */

typedef struct npr_attempt npr_attempt;

/* All that is known so far, which is what rules can read. Members are NULL until their step. */
typedef struct npr_context {
    npr_call *call;
    const npr_dag *graph;
    const npr_goal *goal;
    npr_attempt *attempt;
    npr_graph_plan *plan;
} npr_context;

/* How far an op may share bytes as the rules allow. The two in the middle make way for `shares`. */
typedef enum { NPR_SHARE_FREELY, NPR_SHARE_ONLY_VIEWS, NPR_SHARE_NOTHING, NPR_COPY_TO_SAVE } npr_sharing_limit;

/* What tells one attempt from another. */
typedef struct npr_choices {
    const npr_schedule *schedule;
    const bool *copies; /* by op: it is a kernel, though it could share bytes. NULL for none */
    bool keeps_spaces;  /* no output overwrites an input that may live in other spaces than itself */
    bool is_traced;
    bool is_last; /* its searches take all the time that is left, and look hard for a plan that fits */
} npr_choices;

/* Bytes that tensors of one size share, as views of each other or by overwriting. One storage can lie in another: as a
 * part of what it is a view of, or as an input in the output of an op that is in place. */
typedef struct npr_storage {
    int64_t bytes;
    int64_t first_step, last_step; /* what the caller provides is there from the step -1 */
    bool graph_input, graph_output, donated, continuous, atomic;
    struct npr_storage *parent; /* a storage that contains it, or NULL */
    int64_t offset;             /* in that; otherwise in its block */
    /* These hold for an outermost storage, with all that it contains. */
    int64_t extent, last_step_of_all, alignment;
    uint64_t spaces;
    bool fixed_addr;
    struct npr_storage *next, *previous; /* in a continuous group, or NULL */
    size_t block;
    /* Marks that spare an op with many inputs from comparing each pair. Each is an op, or NPR_ABSENT. */
    size_t listed_by, claimed_by;
} npr_storage;

typedef struct npr_tensor_state {
    int64_t last_read;           /* a step; -1 if there is none, and the number of steps if the caller reads it */
    npr_storage *storage;        /* or NULL */
    size_t root;                 /* the tensor that it is a view of, directly or not; or itself */
    int64_t shift;               /* bytes into that */
    bool constant;               /* the root is */
    size_t listed_by, listed_at; /* the latest op to have it among its inputs, and where it first did */
} npr_tensor_state;

/* How an operand's bytes were shared when its op was lowered. */
typedef struct npr_sharing {
    bool constant, graph_input, graph_output, nested, grouped, atomic, repeated, read_later;
    size_t first; /* the position of the op's first input that is the same tensor */
} npr_sharing;

typedef struct npr_op_state {
    npr_sharing_limit limit;
    npr_sharing *sharing; /* by operand */
    npr_record *facts;    /* kept only while someone listens, so that each decision is traced once */
    bool lowered, knows_family;
    bool may_copy;          /* the rules let it either share bytes or be a kernel */
    bool has_effects;       /* it keeps its order among others that have */
    const npr_pair *reuses; /* the overwrites that would be safe if their inputs were dead */
    size_t reuse_count;
    const char *format;
    npr_rule format_rule; /* that gave it; no name if the op did */
    npr_optional trailer_room;
    npr_workspace *workspaces;
    npr_region workspace_region;
    size_t *workspace_blocks; /* by workspace; until there are addresses, its offset counts from that block */
} npr_op_state;

/* What is placed as one: an outermost storage with those that follow it in its continuous group, or a workspace. */
typedef struct npr_planned_block {
    npr_allocation at;
    uint64_t spaces; /* that it may live in */
    int64_t alignment, traffic;
    bool continuous, fixed_addr;
} npr_planned_block;

/* An output of `shares` that cannot be written on its input. It can be copied there after the op `after`. */
typedef struct npr_late_state {
    npr_pair share;
    size_t after;
    const char *reason;
} npr_late_state;

typedef NPR_LIST(npr_late_state) npr_late_states;
typedef NPR_LIST(int64_t) npr_addresses;

/* Where the blocks went. */
typedef struct npr_packing {
    npr_space *spaces;
    int64_t reuse_end, atomic_end, io_end;
    npr_addresses part_starts;      /* addresses at which a new segment should start, ascending */
    int64_t bounds[NPR_MAX_SPACES]; /* by space: no packing of these blocks is smaller */
    int64_t fixed_cost, parts_cost; /* bytes of the arena */
    bool fits, cancelled;
} npr_packing;

struct npr_attempt {
    npr_context context; /* with itself, and no plan */
    npr_choices choices;
    npr_arena *arena;

    /* lower/ */
    npr_tensor_state *tensors;
    npr_storage *storages; /* there is room for one for each tensor */
    size_t storage_count;
    npr_op_state *ops;
    npr_op_plan *plans;
    double narrowed; /* the bytes of overwrites that have cost a tensor some of its spaces */

    /* place/ */
    const npr_strip *running; /* the schedule's; with streams, until each kernel has surely ended */
    NPR_LIST(npr_planned_block) blocks;
    size_t
        *first_row_block; /* by tensor, for those whose rows lie apart: one block follows for each call that writes */
    npr_packing packing;
};

/* place/attempts.c: one that is yet to be lowered. Its arena lasts until the innermost npr_try() ends. */
npr_attempt *npr_begin_attempt(const npr_context *context, npr_choices choices);

/* lower/lower.c: gives each op its action, and each tensor its storage. Gives the `shares` that do not hold. */
npr_late_states npr_lower(npr_attempt *attempt);
_Noreturn void npr_refuse_share(npr_call *call, const npr_dag *graph, npr_late_state late);

/* place/blocks.c: makes the blocks, with their strips, regions and traffic. */
void npr_form_blocks(npr_attempt *attempt);

/* place/packing.c: gives each block its space and offset. */
void npr_pack_blocks(npr_attempt *attempt);

/* rewrite/state.c: edits the graph so that all `shares` can hold. False if it had nothing to change. */
bool npr_copy_late_states(npr_call *call, npr_dag *graph, const npr_goal *goal);

/* schedule/reorder.c: a schedule in which fewer bytes are live than in the attempt's, and how many; or NULL. */
const npr_schedule *npr_find_order(const npr_attempt *attempt, int64_t *saving);

/* Asked often during a long search, which ends early if it says no. */
typedef struct npr_watcher {
    bool (*may_go_on)(void *data);
    void *data;
} npr_watcher;

/* schedule/partition.c: the ways to cut the attempt's order into groups. NULL if no op can run in stripes. */
typedef struct npr_partitions npr_partitions;
npr_partitions *npr_study_partitions(const npr_attempt *attempt, npr_watcher watcher);

typedef struct npr_live_range {
    int64_t least;          /* the fewest bytes that any partition has live at its peak */
    int64_t whole;          /* those of whole tensors */
    int64_t without_inputs; /* the same, without the inputs that are fed */
} npr_live_range;

npr_live_range npr_range_of(const npr_partitions *partitions);
int64_t npr_least_if_fed(const npr_partitions *partitions, const npr_attempt *attempt);

/* A schedule within so many live bytes: with the fewest calls, or with the most room for the planner. NULL if it would
 * be one that was given before. */
typedef enum { NPR_FEWEST_CALLS, NPR_MOST_ROOM } npr_preference;
const npr_schedule *npr_schedule_within(npr_partitions *partitions, int64_t bytes, npr_preference preference);

/* place/attempts.c: lowers and packs with several choices. */
typedef struct npr_best_attempt {
    npr_attempt *attempt;          /* its memory has joined the call's */
    int64_t least[NPR_MAX_SPACES]; /* by space: no attempt could have been packed into less */
    int64_t reordering_saves, stripes_save, feeding_saves;
    bool cancelled;
} npr_best_attempt;

npr_best_attempt npr_find_best_attempt(const npr_context *context);

/* ---- The plan: the best attempt, with addresses, code and files ---- */

struct npr_graph_plan {
    npr_context context; /* with itself */
    npr_compile_result result;
    npr_op_plan *ops;         /* the result's */
    npr_placement *tensors;   /* likewise */
    int64_t *function_of;     /* by op: the number of its code, or -1 */
    npr_index_list functions; /* for each distinct code, the first op that has it */
    bool *waited_for;         /* by op; NULL without streams */
    struct npr_definitions *definitions;
    NPR_LIST(npr_kernel) kernels;
    NPR_LIST(npr_record *) kernel_facts;
};

/* place/addresses.c: gives tensors and workspaces their addresses. */
npr_graph_plan *npr_give_addresses(const npr_best_attempt *best);

/* place/causes.c: says what fills each space. */
void npr_explain_sizes(npr_graph_plan *plan);

/* place/overfull.c: refuses a plan that does not fit. `least` is the best attempt's. */
_Noreturn void npr_refuse_overfull(const npr_graph_plan *plan, const int64_t *least);

/* place/waits.c: has each kernel wait for those of other streams that touch its bytes. */
void npr_find_waits(npr_graph_plan *plan);

/* place/segments.c: cuts the arena into the segments that a runtime allocates. */
void npr_split_arena(npr_graph_plan *plan);

/* emit/launch.c: describes each kernel's arguments, and pools the trailers, formats and names. */
void npr_describe_launches(npr_graph_plan *plan);

/* emit/code.c: has the rules write each kernel's code. */
void npr_generate_code(npr_graph_plan *plan);

/* emit/decided.c: gives ops and tensors the results that the rules want in the plan. */
void npr_note_decided(npr_graph_plan *plan);

/* emit/files.c: has the rules write the target's files. */
void npr_render_files(npr_graph_plan *plan);
