/* Running ops row by row: what the files of this folder share. docs/stripes.md gives the method. */
#pragma once

#include "compile/pipeline.h"

enum { NPR_MAX_GROUP = 48 }; /* ops */

/* windows.c: which ops can run in stripes, and so how each tensor is cut. */
typedef struct npr_windows {
    const npr_stripes **ops; /* NULL for one that cannot */
    npr_rows *tensors;       /* without lifetimes. One that no op cuts is a single row */
    size_t *first_row;       /* by tensor, and for the end: where its rows start in a list of all tensors' */
} npr_windows;

/* Each op runs whole. */
npr_windows npr_no_windows(npr_call *call, const npr_dag *graph);

/* `attempt` has lowered whole ops, which the rules may ask about. */
npr_windows npr_ask_windows(const npr_attempt *attempt);

/* The calls that an op takes. */
int64_t npr_call_count(const npr_dag *graph, const npr_windows *windows, size_t op);

/* The call that goes on from this row. It has no rows if there are none left. */
npr_planned_call npr_call_from(const npr_dag *graph, const npr_windows *windows, size_t op, int64_t row);

/* The rows [first, end) of a tensor. */
typedef struct npr_row_range {
    int64_t first, end;
} npr_row_range;

/* What a call reads of the op's input at this position, with the rows that a dilation skips; and what it writes. */
npr_row_range npr_rows_read(const npr_dag *graph, const npr_windows *windows, npr_planned_call call, size_t input);
npr_row_range npr_rows_written(const npr_dag *graph, const npr_windows *windows, npr_planned_call call, size_t tensor);

/* calls.c: puts the calls of groups in order, one group after another. */
typedef struct npr_sequencer {
    npr_call *call;
    const npr_dag *graph;
    const npr_windows *windows;
    NPR_LIST(npr_planned_call) calls;
    npr_strip *lifetimes; /* of all tensors' rows, as far as those calls go */
    uint8_t *member_of;   /* by op: its position in the latest group that had it */
    int64_t *missing;     /* by tensor: the rows at its end that are yet to be written, or fed */
} npr_sequencer;

/* No row is missing yet, and none has a lifetime. */
npr_sequencer npr_new_sequencer(npr_call *call, const npr_dag *graph, const npr_windows *windows);

/* Feeds an input as a whole, if it is missing. */
void npr_feed_whole(npr_sequencer *sequencer, size_t tensor);
void npr_add_whole_op(npr_sequencer *sequencer, size_t op);

/* Adds the calls of ops that run interleaved, with those that feed their missing inputs. */
void npr_add_group(npr_sequencer *sequencer, npr_indices ops);

/* steps.c: a schedule in that order. `group_ends` has, for each position at which a group starts, the position after
 * it; and 0 where an op runs whole. */
const npr_schedule *npr_schedule_groups(const npr_context *context, const npr_schedule *whole,
                                        const npr_windows *windows, const size_t *group_ends);
