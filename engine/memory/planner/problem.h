/* The planning problem as the searches see it.
 *
 * Time is cut into sections, the maximal sets of things that are live together. An item is what moves as one: a buffer
 * or a group. It holds one or more pieces. Its hull is the rectangle around them: all its sections and all its bytes.
 */
#pragma once

#include "memory/planner/plan.h"

#define NPR_UNPLACED INT64_C(-1)

/* Here and below, `last` is one past the last section. */
typedef struct npr_piece {
    int64_t low, high; /* bytes from its item's offset */
    int32_t first, last;
    int32_t item;
} npr_piece;

typedef struct npr_item {
    int64_t size, alignment;
    int64_t fixed; /* or NPR_UNPLACED */
    double lifetime;
    int32_t first, last;
    int32_t first_piece, piece_count;
} npr_item;

/* Items that share no section with any others. Their order is by shape, not that of the request. */
typedef struct npr_problem {
    const npr_item *items; /* by first section, then last, then size */
    const npr_piece *pieces;
    const int64_t *loads; /* bytes held in each section */
    int32_t item_count, piece_count, section_count;
    int64_t part_size;
    int64_t lower_bound; /* the highest load, or the end of an item where that is higher */
    int64_t fixed_top;   /* the highest end of a fixed item */
    int64_t unit;        /* some best plan has only multiples of this for offsets and peak */
    bool gaps;           /* some item does not fill its hull */
    bool aligning;       /* alignment or parts may keep an item from resting on another */
    bool constrained;    /* that, or some item is fixed */
} npr_problem;

/* A request as independent problems. */
typedef struct npr_problems {
    npr_problem *list;
    size_t count;
    size_t item_count;  /* their items lie one after another in one array */
    int64_t most_bytes; /* held at one time */
    /* For each buffer: its item, and its distance from that. If it holds nothing ever: NPR_ABSENT, and its offset. */
    size_t *item_of;
    int64_t *shift_of;
} npr_problems;

/* groups.c: checks the request, and gives each buffer a unit and a shift in it. Units have no sections yet. */
size_t npr_form_units(npr_call *call, const npr_plan_request *request, npr_item *units, size_t *unit_of,
                      int64_t *shift_of);

/* The request with one buffer for each group, live from its first member's birth to its last one's death. */
typedef struct npr_whole_groups {
    npr_plan_request request;
    bool differs;        /* in more than form */
    size_t member_count; /* the original's buffers, each of which has one of these: */
    size_t *buffer_of;
    int64_t *shift_of;
} npr_whole_groups;

npr_whole_groups npr_reserve_groups_whole(npr_call *call, const npr_plan_request *request);

/* sections.c */
npr_problems npr_form_problems(npr_call *call, const npr_plan_request *request, int64_t part_size);
