/* npurules: memory, tiling and code generation passes for NPU compilers, steered by Lua rule files.
 *
 * Engines. An engine holds one set of rules and serves one call at a time. Engines share nothing, so each thread can
 * have its own. The library never prints, exits, aborts or handles a signal.
 *
 * Errors. A call returns NPR_OK or the kind of fault, and npr_engine_message() says where and why. After any fault the
 * engine is as it was before the call.
 *
 * Results belong to the engine. They stay valid until the next call that takes that engine and returns a status has
 * returned, so a result can be handed straight to that call. Requests are read only during their call.
 *
 * Growth. A request starts with `struct_size`; set it to the sizeof the struct, and leave what you do not need zero:
 *
 *     npr_split_request request = {.struct_size = sizeof request, .reuse_end = 4096};
 *
 * Name the fields that you set, as here. Where a release changes a struct in any other way, the call that takes it gets
 * a new symbol, so that an older program cannot misread it, and CHANGELOG.md says what that program must do.
 *
 * docs/requests.md describes each pass. Its JSON fields have the names of the fields here.
 */
#ifndef NPURULES_H
#define NPURULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NPR_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---- */

typedef enum npr_status {
    NPR_OK,
    NPR_BAD_JSON,    /* the text is not JSON */
    NPR_BAD_INPUT,   /* a field is missing, of the wrong type or out of range, or fields contradict each other */
    NPR_UNKNOWN_KEY, /* a JSON object has a key that the request does not know */
    NPR_OVERFLOW,    /* a size does not fit 64 bits */
    NPR_LIMIT,       /* the input is past one of the limits in docs/limits.md */
    NPR_REFUSED,     /* a rule refused the request */
    NPR_BAD_RULES,   /* the rules do not load, or failed while deciding */
    NPR_IMPOSSIBLE,  /* it is proved that no plan fits */
    NPR_NOT_FOUND,   /* no plan that fits was found before the search ended */
    NPR_NO_MEMORY,   /* the allocator failed */
    NPR_MISUSE,      /* a null argument, a wrong struct_size, no rules loaded, or a call from a callback */
    NPR_IO           /* a file cannot be read or written; only the command line gives this */
} npr_status;

/* The status's stable name, as in JSON errors: "ok", "bad_json", "bad_input" and so on. */
NPR_API const char *npr_status_name(npr_status status);

/* The library's version, as "MAJOR.MINOR.PATCH". */
NPR_API const char *npr_version(void);

/* A number that may be left out. */
typedef struct npr_optional {
    bool given;
    int64_t value;
} npr_optional;

/* ---- Engines ---- */

typedef struct npr_engine npr_engine;

/* `resize` works like realloc, and is told the block's old size. It frees the block and returns NULL when `new_size`
 * is 0, and it may return NULL to fail. Everything that an engine holds comes from it, the Lua state too. */
typedef struct npr_allocator {
    void *(*resize)(void *user, void *block, size_t old_size, size_t new_size);
    void *user;
} npr_allocator;

/* Makes an engine with no rules, or gives NULL for lack of memory. With a NULL `allocator` it uses realloc and free,
 * and advises the kernel to give large blocks huge pages. */
NPR_API npr_engine *npr_engine_create(const npr_allocator *allocator);

/* Frees the engine and its results. NULL is ignored. */
NPR_API void npr_engine_destroy(npr_engine *engine);

/* Why the latest call failed, in UTF-8; "" if it did not. */
NPR_API const char *npr_engine_message(const npr_engine *engine);

/* Where rules come from. */
typedef struct npr_rules {
    size_t struct_size;
    const char *target;          /* a target's name, or a path that ends in .lua; NULL for the default target */
    const char *text;            /* if not NULL, the rule file itself; `target` then only names it in messages */
    size_t text_size;            /* bytes in `text` */
    const char *search_path;     /* folders, separated by ':', to search before the shipped rules; may be NULL */
    const char *const *settings; /* overrides of parameters, each "NAME=VALUE" */
    size_t setting_count;
} npr_rules;

/* Loads rules. If they do not load, the earlier rules stay in force. */
NPR_API npr_status npr_engine_load(npr_engine *engine, const npr_rules *rules);

/* Examines rules without putting them in force. `faults` is a JSON list of {"file", "line", "message"}, empty for sound
 * rules. It includes faults that do not stop rules from loading, such as a rule that can never fire. */
NPR_API npr_status npr_engine_check(npr_engine *engine, const npr_rules *rules, const char **faults);

/* The rules in force as JSON: parameters, decisions, templates and so on, each with the file and line that set it. */
NPR_API npr_status npr_engine_describe(npr_engine *engine, const char **description);

/* One decision that the rules took. The strings last until the callback returns. */
typedef struct npr_trace_event {
    const char *decision;
    const char *rule; /* the rule that won */
    const char *file;
    int64_t line;
    const char *op;   /* the graph op that it was about, or NULL */
    const char *json; /* all of the above, the facts seen, the result, and why each earlier rule did not hold */
} npr_trace_event;

/* How a search for a plan stands. */
typedef struct npr_progress {
    int64_t peak;        /* of the best plan so far, or -1 */
    int64_t lower_bound; /* 0 until it is known */
    double seconds;
} npr_progress;

/* Either callback may be NULL. Both run on the calling thread, and must neither throw nor destroy the engine. */
typedef struct npr_listener {
    size_t struct_size;
    void *user;
    void (*trace)(void *user, const npr_trace_event *event);
    /* Called every few milliseconds of a search. Returning false cancels it: the call goes on with the best plan so
     * far. To cancel from another thread or a signal handler, have it read an atomic flag. */
    bool (*progress)(void *user, const npr_progress *progress);
} npr_listener;

/* Replaces the engine's callbacks; NULL removes them. */
NPR_API npr_status npr_engine_listen(npr_engine *engine, const npr_listener *listener);

/* The value of an integer parameter or the size of a local memory, such as "block_alignment". */
NPR_API npr_status npr_parameter(npr_engine *engine, const char *name, int64_t *value);

/* ---- JSON ---- */

enum { NPR_EVAL_EXPLAIN = 1 /* add a "trace" list to the result */ };

/* Answers one JSON request with one line of JSON. A refused request also has a result, {"error": {"code", "message"}};
 * `*result` is NULL only after NPR_NO_MEMORY or NPR_MISUSE. */
NPR_API npr_status npr_eval(npr_engine *engine, const char *request, size_t size, uint32_t flags, const char **result);

/* ---- split: cut an arena into segments ---- */

typedef enum npr_memory { NPR_MEMORY_HBM, NPR_MEMORY_DDR, NPR_MEMORY_P2P, NPR_MEMORY_HOST } npr_memory;

enum {
    NPR_BLOCK_FIXED_ADDR = 1,
    NPR_BLOCK_LAST_CONTINUOUS = 2,
    NPR_BLOCK_FIRST_CONTINUOUS = 4,
    NPR_BLOCK_ZERO_COPY = 8,
    NPR_BLOCK_CHILD = 16
};

typedef struct npr_block {
    int64_t offset;
    uint32_t memory; /* an npr_memory */
    uint32_t flags;  /* NPR_BLOCK_... */
} npr_block;

typedef struct npr_split_request {
    size_t struct_size;
    const npr_block *blocks; /* in address order */
    size_t block_count;
    int64_t reuse_end;
    npr_optional atomic_end;
    npr_optional io_end;
    npr_optional split_size; /* overrides the rules */
    bool dynamic_parent;
} npr_split_request;

typedef struct npr_segment {
    int64_t offset;
    int64_t size;
    bool fixed_addr;
} npr_segment;

typedef struct npr_split_result {
    const npr_segment *segments;
    size_t segment_count;
} npr_split_result;

NPR_API npr_status npr_split(npr_engine *engine, const npr_split_request *request, const npr_split_result **result);

/* ---- pool: byte strings in one image ---- */

typedef struct npr_bytes {
    const void *data;
    size_t size;
} npr_bytes;

typedef struct npr_pool_request {
    size_t struct_size;
    const npr_bytes *buffers;
    size_t buffer_count;
} npr_pool_request;

typedef struct npr_pool_result {
    const int64_t *ids; /* one for each buffer of the request */
    size_t count;       /* of the buffers stored */
    npr_bytes image;
} npr_pool_result;

NPR_API npr_status npr_pool(npr_engine *engine, const npr_pool_request *request, const npr_pool_result **result);

/* Checks all of an image, and gives the number of its buffers. */
NPR_API npr_status npr_unpool(npr_engine *engine, npr_bytes image, size_t *count);

/* Finds a buffer inside an image, in constant time. False for an unknown id. Safe on a damaged image too. */
NPR_API bool npr_pool_find(npr_bytes image, int64_t id, npr_bytes *buffer);

/* ---- args, memcheck, tensor_size: what a kernel is handed ---- */

enum { NPR_UNKNOWN_RANK = -1 };

typedef struct npr_operand {
    int64_t size; /* bytes */
    int64_t rank;
} npr_operand;

typedef enum npr_port_kind { NPR_PORT_REQUIRED, NPR_PORT_OPTIONAL, NPR_PORT_DYNAMIC } npr_port_kind;

typedef struct npr_port {
    npr_port_kind kind;
    const npr_operand *tensors;
    size_t tensor_count;
} npr_port;

typedef struct npr_operator {
    const npr_port *inputs;
    size_t input_count;
    const npr_port *outputs;
    size_t output_count;
    int64_t id; /* of a sub-operator */
} npr_operator;

typedef struct npr_args_request {
    size_t struct_size;
    const char *format;
    const npr_operator *op; /* NULL leaves the format unbound: it is read literally and has no sizes */
    const npr_operator *sub_ops;
    size_t sub_op_count;
} npr_args_request;

/* What follows an argument's word in a format. */
typedef enum npr_arg_form {
    NPR_ARG_PLAIN,   /* nothing */
    NPR_ARG_INDEXED, /* an index */
    NPR_ARG_SLOT,    /* an index, which may be folded, or a wildcard */
    NPR_ARG_VALUE    /* a constant */
} npr_arg_form;

typedef struct npr_arg {
    const char *kind;
    const char *word;   /* as the canonical format spells it */
    const char *fields; /* what the rules say of every argument with this word, as a JSON object */
    npr_arg_form form;
    bool folded;
    bool all; /* a wildcard left unexpanded */
    int64_t index;
    uint64_t value;
    int64_t sub_op; /* or -1 */
    int64_t offset;
    int64_t size;
} npr_arg;

typedef struct npr_args_result {
    const char *format; /* canonical */
    const npr_arg *args;
    size_t arg_count;
    int64_t size;
} npr_args_result;

NPR_API npr_status npr_args(npr_engine *engine, const npr_args_request *request, const npr_args_result **result);

typedef struct npr_memcheck_request {
    size_t struct_size;
    const char *format;     /* NULL is the empty format */
    const npr_operator *op; /* NULL is an operator with no ports */
    const npr_operator *sub_ops;
    size_t sub_op_count;
    const int64_t *workspaces;
    size_t workspace_count;
    int64_t tiling_size;
    int64_t original_tiling_size;
    npr_optional max_tiling_size;
    bool disabled;
} npr_memcheck_request;

typedef struct npr_memcheck_result {
    npr_bytes bytes; /* the trailer */
    const int64_t *sizes;
    size_t size_count;
    int64_t padding;
    bool lookup_mismatch; /* sequential and by-port lookup disagree */
} npr_memcheck_result;

NPR_API npr_status npr_memcheck(npr_engine *engine, const npr_memcheck_request *request,
                                const npr_memcheck_result **result);

NPR_API npr_status npr_tensor_size(npr_engine *engine, const char *dtype, const int64_t *shape, size_t rank,
                                   int64_t *bytes, int64_t *padded);

/* ---- regions: do these boxes tile one box? ---- */

typedef struct npr_regions_request {
    size_t struct_size;
    const int64_t *offsets; /* `rank` numbers for each region */
    const int64_t *shapes;  /* likewise */
    size_t rank;
    size_t region_count;
} npr_regions_request;

typedef struct npr_regions_result {
    const int64_t *volumes;
    bool overlapping;
    bool continuous;
} npr_regions_result;

NPR_API npr_status npr_regions(npr_engine *engine, const npr_regions_request *request,
                               const npr_regions_result **result);

/* ---- concat: kernel source for an on-chip concatenation ---- */

/* A number, or if `formula` is not NULL a size such as "align(2*rows + 1, 16)". */
typedef struct npr_extent {
    int64_t value;
    const char *formula;
} npr_extent;

typedef struct npr_concat_tensor {
    const char *name; /* NULL: x0, x1, ... for inputs and y for the output */
    const npr_extent *shape;
    const npr_extent *strides; /* NULL: dense, or block-padded if `padded` */
    size_t rank;
    bool padded;
} npr_concat_tensor;

typedef struct npr_concat_request {
    size_t struct_size;
    const char *dtype;
    const npr_concat_tensor *inputs;
    size_t input_count;
    npr_concat_tensor output;
    int64_t tmp_buffer;
    npr_optional tmp_buffer_size;
    bool contiguous_inputs;
    bool small_tail;
    bool trust_layout;
} npr_concat_request;

/* A rule, and where it stands. */
typedef struct npr_rule {
    const char *name;
    const char *file;
    int64_t line;
} npr_rule;

typedef struct npr_concat_result {
    const char *variant;
    npr_rule rule; /* that chose the variant */
    const char *code;
    int64_t tmp_buffer_size;
    npr_optional prefers_contiguous_inputs; /* 0 or 1, on targets that have a view */
    npr_optional prefers_small_tail;
    const char *caution; /* what the rules know to be doubtful about this call, or NULL */
} npr_concat_result;

NPR_API npr_status npr_concat(npr_engine *engine, const npr_concat_request *request, const npr_concat_result **result);

/* ---- plan: offsets for buffers with lifetimes ---- */

/* During [lower, upper) the buffer holds nothing, or if `windowed` only its bytes [window_start, window_end). */
typedef struct npr_gap {
    int64_t lower, upper;
    int64_t window_start, window_end;
    bool windowed;
} npr_gap;

typedef struct npr_buffer {
    const char *id;       /* for messages; may be NULL */
    int64_t lower, upper; /* live during [lower, upper) */
    int64_t size;
    npr_optional alignment;
    npr_optional offset; /* a fixed position */
    const npr_gap *gaps;
    size_t gap_count;
} npr_buffer;

/* Positions in a list of buffers, tensors or ops. */
typedef struct npr_indices {
    const size_t *items;
    size_t count;
} npr_indices;

typedef struct npr_plan_request {
    size_t struct_size;
    const npr_buffer *buffers;
    size_t buffer_count;
    /* A group starts on a multiple of all its members' alignments, and each of them lies at the first aligned offset
     * after the one before. */
    const npr_indices *groups;
    size_t group_count;
    npr_optional capacity; /* stop at the first plan that fits; without it, minimise the peak */
    double time_limit;     /* seconds; 0 for none, which makes the result repeatable */
    bool minimize;         /* go on minimising after the capacity is met */
} npr_plan_request;

typedef struct npr_plan_result {
    const int64_t *offsets;
    int64_t peak;
    int64_t lower_bound; /* the most bytes held at one time */
    bool optimal;        /* it is proved that no plan has a lower peak */
    bool cancelled;
} npr_plan_result;

/* A plan that does not fit is NPR_IMPOSSIBLE or NPR_NOT_FOUND, with the bytes needed and available in the message. */
NPR_API npr_status npr_plan(npr_engine *engine, const npr_plan_request *request, const npr_plan_result **result);

/* ---- graph: roles, consumers, subgraphs and relinking ---- */

typedef struct npr_graph_node {
    npr_indices inputs, outputs;
    int64_t subgraph; /* or -1 */
} npr_graph_node;

/* Every use by `op` of its input number `input` becomes output number `output` of the op `to`. */
typedef struct npr_relink {
    size_t op, input, to, output;
} npr_relink;

typedef struct npr_graph_request {
    size_t struct_size;
    size_t tensor_count;
    npr_indices inputs, outputs;
    const npr_graph_node *ops;
    size_t op_count;
    const npr_relink *relinks;
    size_t relink_count;
} npr_graph_request;

typedef enum npr_role { NPR_ROLE_LOCAL, NPR_ROLE_INPUT, NPR_ROLE_OUTPUT } npr_role;

typedef struct npr_tensor_use {
    npr_role role;
    npr_indices consumers;
    int64_t subgraph;
} npr_tensor_use;

typedef struct npr_graph_result {
    const npr_indices *op_inputs;  /* for each op, after relinking */
    const npr_tensor_use *tensors; /* for each tensor */
} npr_graph_result;

NPR_API npr_status npr_graph(npr_engine *engine, const npr_graph_request *request, const npr_graph_result **result);

/* ---- compile: a graph to its memory plan, code and files (docs/compile.md) ---- */

#define NPR_ABSENT SIZE_MAX /* in place of an index: no such operand, op or allocation */

typedef struct npr_tensor {
    const char *name;
    const char *dtype;
    const int64_t *shape;
    size_t rank;
    bool constant;
    bool bounded; /* its shape is only an upper bound */
    bool outer;   /* in a body: it is the tensor of this name in the graph around it */
    /* A constant's elements: dense, row-major and little-endian. Without them it is planned, but rules cannot read it.
     */
    npr_bytes data;
    /* An element stands for scale * (element - zero point). There is one pair, or one for each index on the axis. */
    const double *scales;
    const int64_t *zero_points; /* NULL: all 0 */
    size_t scale_count;
    int64_t quantized_axis;
    const char *origin; /* where it came from, as JSON; may be NULL */
} npr_tensor;

typedef enum npr_attribute_type {
    NPR_ATTRIBUTE_OTHER, /* `word` may hold it as JSON, which is all that rules can read of it */
    NPR_ATTRIBUTE_INTEGER,
    NPR_ATTRIBUTE_WORD,
    NPR_ATTRIBUTE_INTEGERS,
    NPR_ATTRIBUTE_REAL,
    NPR_ATTRIBUTE_REALS
} npr_attribute_type;

typedef struct npr_attribute {
    const char *name;
    npr_attribute_type type;
    int64_t integer;
    const char *word;
    const int64_t *integers;
    size_t integer_count;
    double real;
    const double *reals;
    size_t real_count;
} npr_attribute;

/* Positions among an op's outputs and inputs; in `shares`, tensors. */
typedef struct npr_pair {
    size_t output, input;
} npr_pair;

/* A graph that runs inside an op, such as a branch. An op runs one of its bodies at a time. */
typedef struct npr_body {
    const char *name;
    const struct npr_compile_request *graph;
} npr_body;

typedef struct npr_op {
    const char *name;
    const char *type;
    npr_indices inputs, outputs; /* tensors */
    const char *domain;          /* NULL for the standard one */
    const npr_attribute *attributes;
    size_t attribute_count;
    const npr_pair *may_overwrite; /* NULL: as the rules say */
    size_t may_overwrite_count;
    const npr_body *bodies;
    size_t body_count;
    const char *format; /* NULL: as the rules say */
    npr_optional tiling_size;
    const int64_t *workspaces;
    size_t workspace_count;
    npr_indices atomic_outputs; /* positions in `outputs` */
    bool continuous_inputs, continuous_outputs;
    bool fixed_addr;
    const char *origin;      /* where it came from, as JSON; may be NULL */
    const char *const *from; /* if it was made while compiling: the names of the ops that it stands for */
    size_t from_count;
    const npr_rule *rewrites; /* in a result's graph: the rules that made it, each once */
    size_t rewrite_count;
} npr_op;

typedef struct npr_compile_request {
    size_t struct_size;
    const npr_tensor *tensors;
    size_t tensor_count;
    const npr_op *ops; /* in the order in which they run */
    size_t op_count;
    npr_indices inputs, outputs;
    const char *name;      /* may be NULL */
    npr_optional capacity; /* for the whole arena; the target's device memory applies too */
    double time_limit;     /* seconds for planning; 0 for none */
    bool dynamic_parent;
    npr_indices donated;    /* inputs whose bytes may be reused */
    const npr_pair *shares; /* each of these outputs must lie on its input */
    size_t share_count;
    bool donate_all;
    bool reorder;  /* ops may run in any order that their operands allow */
    bool smallest; /* they may also run in stripes, wherever that makes the arena smaller */
    bool feed;     /* inputs have no place of their own: the plan asks for them piece by piece */
} npr_compile_request;

typedef enum npr_region { NPR_REGION_REUSE, NPR_REGION_FIXED, NPR_REGION_ATOMIC, NPR_REGION_IO } npr_region;

/* Bytes that are held during the times [lower, upper). Times count the result's `calls`, or else ops as they run. */
typedef struct npr_strip {
    int64_t size, lower, upper;
} npr_strip;

/* A stretch of a space that is reserved from the time `first_op` to the time `last_op`, both included. */
typedef struct npr_allocation {
    size_t space;
    int64_t offset, size;
    int64_t first_op, last_op;
    npr_region region;
    size_t workspace_of;     /* an op, or NPR_ABSENT if it holds tensors */
    const npr_strip *strips; /* its bytes from the lowest on. Outside its strip's time, a byte may serve others */
    size_t strip_count;
} npr_allocation;

/* A tensor as rows along one axis. A row is a piece of `bytes` in each plane: in each index of the axes before. */
typedef struct npr_rows {
    int64_t axis, count, planes, bytes;
    int64_t plane_pitch;        /* bytes from piece to piece of a row */
    const int64_t *offsets;     /* by row, in the tensor's space */
    const npr_strip *lifetimes; /* by row */
    int64_t first;              /* the rows of the tensors before it, for a runtime with one table of offsets */
    bool apart;                 /* each row has a place of its own, so the tensor has no allocation and no offset */
    bool fed;
} npr_rows;

/* A result of a decision that the rules have declared `in_plan`. */
typedef struct npr_decided {
    const char *name;
    const char *json;
} npr_decided;

typedef struct npr_decided_list {
    const npr_decided *items;
    size_t count;
} npr_decided_list;

typedef struct npr_placement {
    size_t allocation, space; /* NPR_ABSENT for a tensor that has no address */
    int64_t offset, size;
    int64_t first_op, last_op;
    const char *layout;
    int64_t stored;       /* bytes in that layout */
    npr_rule rule;        /* that gave the spaces that it may live in */
    const char *why_here; /* why it is not in the cheapest of those, or NULL */
    const char *unplaced; /* why it has no address, or NULL */
    size_t view_of;       /* the unplaced tensor that it lies in, at `offset`; or NPR_ABSENT */
    bool donated;
    const npr_rows *rows; /* NULL unless it is fed, or an op in stripes reads or writes its rows */
    npr_decided_list decided;
} npr_placement;

/* Output row y reads `size` rows of an input, `dilation` apart, from `y * stride - pad` on; or from `starts[y]`, where
 * there are any. Rows outside the input are padding. With a size of 0, every call reads the input whole. */
typedef struct npr_window {
    int64_t size, stride, dilation, pad;
    const int64_t *starts;
} npr_window;

/* How an op runs in stripes. */
typedef struct npr_stripes {
    const npr_window *windows; /* one for each input */
    int64_t rows;              /* that a call writes, at most */
    /* If not 0, each call takes one input row and the last writes the outputs. The first workspace has at least so many
     * bytes, and workspaces keep their contents from call to call. */
    int64_t sums;
} npr_stripes;

/* An op writes some rows, or with sums takes one; or the caller provides some rows of an input. */
typedef struct npr_planned_call {
    size_t op;               /* or NPR_ABSENT */
    size_t fed;              /* or NPR_ABSENT */
    int64_t first_row, rows; /* no rows: the op or the input as a whole */
} npr_planned_call;

/* `count` tiles of `rows` rows each, one after another from `first_row`. */
typedef struct npr_tile_run {
    size_t kernel;
    int64_t first_row, rows, count;
} npr_tile_run;

/* A concat seen as rows: each row of the output is one row of each input in turn. It is carried out by `tiles`, or if
 * there are none by one strided copy for each input. */
typedef struct npr_concat_plan {
    npr_rule rule;         /* that chose tiles or copies */
    npr_indices inputs;    /* the tensors that are not empty */
    const int64_t *widths; /* elements in a row of each */
    int64_t rows, width;
    int64_t element_bits;
    const npr_tile_run *tiles;
    size_t tile_run_count;
} npr_concat_plan;

typedef struct npr_kernel {
    const char *name; /* of its function */
    const npr_concat_request *request;
    const npr_concat_result *result;
    int64_t local_bytes;          /* of the routine's memory, for its inputs, output and scratch */
    const int64_t *input_offsets; /* one for each input of its request */
    int64_t output_offset, scratch_offset;
} npr_kernel;

/* For each index i within `extents`, counting elements:
 * outputs[output][offset + i . strides] = inputs[input][source_offset + i . source_strides] */
typedef struct npr_move {
    size_t input; /* NPR_ABSENT: it stores zero bytes */
    size_t output;
    const int64_t *extents, *source_strides, *strides;
    size_t rank;
    int64_t source_offset, offset;
} npr_move;

typedef struct npr_workspace {
    size_t space;
    int64_t offset, size;
} npr_workspace;

typedef struct npr_search_variable {
    const char *name;
    int64_t value;
    const char *stopped_by; /* what rules out its next larger value: a constraint, a memory, "cost" or "range" */
} npr_search_variable;

typedef struct npr_footprint {
    const char *memory;
    int64_t bytes, capacity;
} npr_footprint;

/* The point that an entry of the rules' `searches` has found for an op: see docs/tiles.md. */
typedef struct npr_search_result {
    npr_rule rule; /* the entry */
    const npr_search_variable *variables;
    size_t variable_count;
    const npr_footprint *footprints;
    size_t footprint_count;
    int64_t cost;
    bool stopped_early; /* the point is legal, but a cheaper one may exist */
} npr_search_result;

typedef enum npr_action { NPR_ACTION_KERNEL, NPR_ACTION_VIEW, NPR_ACTION_IN_PLACE } npr_action;

/* A rule here has a NULL name where there was none. */
typedef struct npr_op_plan {
    npr_action action;
    npr_rule rule;    /* that chose the action */
    const char *veto; /* why the engine did not do what the rules allowed, or NULL */
    npr_rule family;  /* that takes the op */
    const npr_move *moves;
    size_t move_count;
    const char *unit;                  /* the part of the chip that runs it, or NULL */
    const npr_search_result *searches; /* those that the rules have read for it */
    size_t search_count;
    npr_decided_list decided;

    /* The rest describes a kernel. */
    const npr_stripes *stripes; /* NULL if it runs whole */
    size_t group;               /* ops that run interleaved have one number */
    const char *stream;         /* NULL on a target that has none */
    npr_indices waits;          /* kernels of other streams that must have ended before it starts */
    const npr_pair *overwrites; /* each output that takes the place of an input */
    size_t overwrite_count;
    const npr_workspace *workspaces; /* the graph's own come first */
    size_t workspace_count;
    const struct npr_compile_result *const *bodies;
    size_t body_allocation; /* the bodies' offsets count from its start; or NPR_ABSENT */

    const npr_args_result *args; /* its arguments; NULL on a target that describes none */
    int64_t tiling_size;
    int64_t name_id, format_id, memcheck_id; /* in the pool */
    bool lookup_mismatch;

    npr_rule lowering;  /* that chose its code; none if it is left to the caller */
    npr_rule variant;   /* that chose its kernel, where `lowering` leaves that to another decision */
    const char *reason; /* what the rules say of why it is on that unit, or has no code; or NULL */
    const char *code;   /* which equal ops share */
    const char *entry;  /* the name under which the code is launched, or NULL */
    int64_t blocks;     /* of that launch */
    int64_t macs, weight_bytes;
    const npr_concat_plan *concat; /* or NULL */
} npr_op_plan;

/* Some of a space's bytes, and what they are for: see docs/plan.md. */
typedef struct npr_cause {
    const char *name;
    int64_t bytes;
} npr_cause;

typedef struct npr_space {
    const char *name;
    int64_t size;      /* bytes used */
    int64_t alignment; /* that its base address needs */
    npr_optional capacity;
    npr_optional addresses;  /* the bytes that can be addressed; the capacity is at most this */
    int64_t cost, traffic;   /* for each byte that kernels move; and those bytes */
    const npr_cause *causes; /* they add up to `size` */
    size_t cause_count;
    int64_t fullest_op; /* where the most bytes are live */
    npr_rule declared;
} npr_space;

typedef struct npr_file {
    const char *name;
    npr_bytes content; /* with a terminator after it, unless it is binary */
    bool binary;
} npr_file;

typedef struct npr_compile_result {
    /* The graph that was planned. The request's tensors keep their positions in it. Unless it is `edited`, so do ops.
     */
    const npr_compile_request *graph;
    bool edited;
    const npr_placement *tensors;  /* one for each of that graph's tensors */
    const npr_op_plan *ops;        /* one for each of its ops */
    const size_t *order;           /* the ops in the order in which they run; NULL if that is the graph's */
    const npr_planned_call *calls; /* if any op runs in stripes or any input is fed: all that happens, in order */
    size_t call_count;
    const npr_space *spaces; /* the arena is first */
    size_t space_count;
    int64_t reuse_end, atomic_end, io_end;
    int64_t lower_bound; /* the most block bytes live at once in the reuse region */
    const npr_allocation *allocations;
    size_t allocation_count;
    const npr_segment *segments;
    size_t segment_count;
    const npr_kernel *kernels;
    size_t kernel_count;
    npr_bytes pool;        /* pool.bin; empty on a target that has none */
    const npr_file *files; /* that the rules write */
    size_t file_count;
    npr_decided_list decided;            /* of the plan as a whole */
    int64_t constant_bytes;              /* of the constants that rules have derived for those files */
    int64_t reordering_saves;            /* bytes. Without `reorder`, what a quick look found that it would */
    int64_t stripes_save, feeding_saves; /* likewise for `smallest`, and for `feed` on top of that */
    bool cancelled;
} npr_compile_result;

#define npr_compile npr_compile_v2
NPR_API npr_status npr_compile(npr_engine *engine, const npr_compile_request *request,
                               const npr_compile_result **result);

#ifdef __cplusplus
}
#endif

#endif
