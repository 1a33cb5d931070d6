/* Some items at their offsets, arranged to tell quickly where another fits among them, piece by piece. */
#pragma once

#include "memory/planner/search.h"

/* The placed pieces that touch a stretch of sections, at their addresses, from the lowest up. */
typedef struct npr_time_slice {
    npr_piece *pieces;
    size_t count;
} npr_time_slice;

/* What one piece of the item in hand has still to pass in one slice. */
typedef struct npr_cursor {
    const npr_piece *piece, *next;
    npr_time_slice *slice;
} npr_cursor;

typedef struct npr_layout {
    npr_search *search;
    int64_t *offsets; /* by item, or NPR_UNPLACED */
    npr_time_slice *slices;
    int32_t slice_width;
    int64_t top; /* nothing lies higher */
    NPR_LIST(npr_cursor) cursors;
} npr_layout;

/* It holds the fixed items. */
npr_layout *npr_new_layout(npr_search *search);

/* Starts again, with a whole plan, or for NULL with the fixed items. */
void npr_reset_layout(npr_layout *layout, const int64_t *offsets);

void npr_put_in(npr_layout *layout, int32_t index, int64_t offset);
void npr_take_out(npr_layout *layout, int32_t index);

/* Sets `cursors` to all that may share time with the item. */
void npr_open_cursors(npr_layout *layout, int32_t index);

/* The least legal offset from `floor` up at which the item collides with nothing. Among thousands that are live
 * together this takes long, so once the budget has counted `work_ends` it goes above them all. */
int64_t npr_lowest_fit(npr_layout *layout, int32_t index, int64_t floor, int64_t work_ends);

/* Gives each item in turn the lowest hole. False if the plan gets `too_high`, or takes half of the budget that is left.
 */
bool npr_fill_first_fit(npr_layout *layout, const char *priority, int64_t too_high);
