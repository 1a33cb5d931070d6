/* Runs compiled rules. Every condition, formula, template and decision is a tree of the operations in this folder.
 *
 * The Lua under ../compiler parses the rules, checks their types and builds the trees, so nothing here checks a type
 * again. The comment on each operation shows its children, and its datum in brackets. An operation may do
 * nothing with a child but run it, because unfolding.c puts others in their places. */
#pragma once

#include "core/text.h"
#include "policy/policy.h"

enum { NPR_MAX_LIST = 4 * 1024 * 1024, NPR_EMITTED_BYTES = 16 * 1024 * 1024 };

/* Trees are walked on the C stack, and this keeps that to a few hundred KiB. */
enum { NPR_MAX_NESTING = 2000 };

typedef struct npr_tree npr_tree;

/* That an expression read `value` from a record or a list. The key is a name, an index, or nothing for a length. */
typedef struct {
    npr_value container, key, value;
} npr_reading;

typedef NPR_LIST(npr_reading) npr_readings;

/* What a tree can see. A derived fact starts a new frame, and a loop adds one. */
typedef struct npr_frame {
    npr_call *call;
    npr_record *self;              /* whose fact is being derived */
    npr_record *whole;             /* whose facts have bare names: the same, unless that is a part */
    npr_value variable;            /* the loop's item, or the record that a derived fact belongs to */
    npr_value running;             /* the loop's result so far */
    const struct npr_frame *outer; /* holds the variable of the enclosing loop */
    npr_text *output;              /* of the template in hand */
    npr_readings *readings;        /* NULL unless a trace wants them */
} npr_frame;

typedef npr_value npr_operation(const npr_tree *node, const npr_frame *frame);

struct npr_tree {
    npr_operation *operation;
    npr_value datum;
    uint32_t height;         /* of the tree below, with this node */
    uint32_t text_size;      /* of a datum that is text */
    const npr_tree **holder; /* where its parent points to it; NULL in a root */
    size_t count;
    const npr_tree *children[];
};

typedef struct {
    const char *name;
    npr_operation *operation;
} npr_named_operation;

/* Each ends with a NULL name. */
extern const npr_named_operation npr_arithmetic_operations[], npr_control_operations[], npr_fact_operations[],
    npr_list_operations[], npr_text_operations[], npr_real_operations[], npr_bit_operations[], npr_array_operations[],
    npr_rearranging_operations[];

npr_operation npr_literal; /* which loops and templates spare themselves from calling */

static inline npr_value npr_value_of(const npr_tree *node, const npr_frame *frame) {
    return node->operation(node, frame);
}

static inline npr_value npr_operand_of(const npr_tree *node, size_t index, const npr_frame *frame) {
    return npr_value_of(node->children[index], frame);
}

/* Where a fact comes from: a member of the record's subject, or else a tree. */
typedef struct {
    npr_member_type member;
    uint32_t offset;
    const npr_tree *tree; /* NULL until the rules compile it */
} npr_origin;

typedef struct {
    const char *name;
    size_t slot;
} npr_recent_name;

enum { NPR_RECENT_NAMES = 127 }; /* a prime, since addresses may be aligned */

/* The facts that records of one kind have. */
typedef struct npr_scope {
    const char *name;
    bool is_part;
    npr_names slots;         /* by the facts' names */
    npr_origin *origins;     /* by slot */
    npr_recent_name *recent; /* that C has asked for, by a hash of their addresses */
} npr_scope;

/* A value and its slot, in two words. */
typedef struct {
    npr_value_type type;
    uint32_t slot_plus_one; /* 0 in a free entry */
    int64_t bits;
} npr_known_fact;

/* A scope has hundreds of facts, of which most records are asked a few. So a record keeps those in a hash table, whose
 * hash is the slot itself. */
struct npr_record {
    const npr_scope *scope;
    int64_t serial; /* tells it from an earlier record at the same address */
    void *subject;
    npr_record *outer;
    const char *op, *about;
    const npr_record_maker *maker; /* NULL unless it is a stand-in, whose subject is its id */
    npr_known_fact *known;
    uint32_t count, mask; /* of the facts that are known; the number of entries less 1 */
    npr_known_fact first_entries[];
};

static inline npr_frame npr_frame_of(npr_call *call, npr_record *record) {
    return (npr_frame){call, record, record->scope->is_part ? record->outer : record,
                       .variable = npr_record_value(record)};
}

/* arithmetic.c: fails unless the size is a constant. */
int64_t npr_constant_of(npr_call *call, npr_value size);

static inline int64_t npr_integer_operand(const npr_tree *node, size_t index, const npr_frame *frame) {
    return npr_constant_of(frame->call, npr_operand_of(node, index, frame));
}

/* control.c: the tree that a node `later` stands for. */
const npr_tree *npr_built_tree(const npr_tree *node, const npr_frame *frame);

/* lists.c: the items that `[start:stop:step]` takes of so many. The bounds are children, from the one at `first` on. */
typedef struct {
    int64_t start, count, step;
} npr_slice;

npr_slice npr_slice_of(const npr_tree *node, size_t first, const npr_frame *frame, int64_t length);

/* A position from 0, of an index that may count from the end. `what` is that which has so many items. */
int64_t npr_index_within(npr_call *call, int64_t index, int64_t count, const char *what);

/* arrays.c: a new array, which is charged to the limits first. */
const npr_array *npr_paid_array(npr_call *call, npr_element_type dtype, const int64_t *shape, size_t rank);

/* rearranging.c: a position from 0, of an axis that may count from the end. */
size_t npr_axis_of(npr_call *call, const npr_array *array, int64_t axis);

/* printing.c: no integer may be larger than `limit`, unless that is 0. */
void npr_print(npr_call *call, npr_text *output, npr_value value, int64_t limit);
void npr_print_array(npr_call *call, npr_text *output, const npr_array *array, bool in_hex);

/* facts.c */

void npr_resize_record(npr_call *call, npr_record *record, size_t entries);             /* to a greater power of two */
npr_value npr_settle(npr_call *call, npr_record *record, size_t slot, npr_value value); /* gives the value */
npr_origin npr_raw_origin(npr_call *call, const npr_raw_fact *fact);
npr_value npr_invoke(npr_call *call, npr_record *record, size_t slot, const npr_list *arguments);
npr_value npr_fact_of(npr_call *call, npr_record *record, size_t slot); /* of which no trace takes note */
npr_value npr_read_outer(const npr_frame *frame, npr_record *record);
npr_value npr_read_fact(const npr_frame *frame, npr_record *record, size_t slot);
void npr_keep_reading(const npr_frame *frame, npr_reading reading);

static inline npr_value npr_note_reading(const npr_frame *frame, npr_value container, npr_value key, npr_value value) {
    if (frame->readings)
        npr_keep_reading(frame, (npr_reading){container, key, value});
    return value;
}

static inline npr_value npr_read_item(const npr_frame *frame, const npr_list *list, size_t index) {
    return npr_note_reading(frame, npr_list_value(list), npr_integer_value((int64_t)index), list->items[index]);
}

static inline npr_value npr_read_length(const npr_frame *frame, const npr_list *list) {
    return npr_note_reading(frame, npr_list_value(list), (npr_value){0}, npr_integer_value((int64_t)list->count));
}

/* ---- What the evaluator needs from the host ---- */

/* Counts bytes of arrays that are about to be read, made or printed. They have a limit of their own. */
void npr_charge_bulk(npr_call *call, int64_t bytes);

/* Fails if a text of this size is past the limit, which is at least NPR_EMITTED_BYTES. */
void npr_limit_emitted(npr_call *call, size_t size);

static inline void npr_check_emitted(npr_call *call, size_t size) {
    if (size > NPR_EMITTED_BYTES)
        npr_limit_emitted(call, size);
}

/* Fails with the nearest known name. */
npr_element_type npr_element_type_of(npr_call *call, const char *name);

npr_operation *npr_operation_named(const char *name);

/* A record with no facts yet. */
npr_record *npr_empty_record(npr_call *call, const npr_scope *scope, npr_record *outer);

/* Has the rules compile a fact that has no tree yet. */
void npr_compile_fact(npr_call *call, const npr_scope *scope, size_t slot);

static inline const npr_tree *npr_tree_of(npr_call *call, const npr_scope *scope, size_t slot) {
    if (!scope->origins[slot].tree)
        npr_compile_fact(call, scope, slot);
    return scope->origins[slot].tree;
}

/* The result of the Lua function with this number, which may read the frame's facts. */
npr_value npr_call_back(const npr_frame *frame, int64_t number);
