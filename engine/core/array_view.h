/* All bulk work on arrays is one walk: through a box, from a strided view of one array to a view of another. */
#pragma once

#include "core/array.h"

typedef struct npr_view {
    const npr_array *array;
    int64_t offset;   /* the element at the box's origin */
    int64_t *strides; /* elements from step to step on each of the box's axes */
} npr_view;

/* The view of an array's own shape. */
npr_view npr_view_of(npr_call *call, const npr_array *array);

/* The view that repeats an array to fill a box. Their axes line up at the right. */
npr_view npr_broadcast_view(npr_call *call, const npr_array *array, const int64_t *extents, size_t rank);

typedef enum {
    NPR_WALK_COPY,    /* the bits, between dtypes of one width */
    NPR_WALK_CONVERT, /* the value */
    NPR_WALK_ADD,     /* to the integer that is there */
    NPR_WALK_MULTIPLY,
    NPR_WALK_DIVIDE, /* by a positive integer, rounding down */
    NPR_WALK_MIN,
    NPR_WALK_MAX
} npr_walk_kind;

/* Both views must stay inside their arrays, and `to` must be of a new one. Fails if a result does not fit. */
void npr_walk(npr_call *call, npr_walk_kind kind, npr_view to, npr_view from, const int64_t *extents, size_t rank);
