/* Cuts a box into tiles that fit a local memory, and lays each out there. The rules give the buffers and the limits.
 *
 * A tile has the box's inner axes whole, a part of one axis, and 1 on the axes outside that. Its last extent is its
 * columns, and the product of the others its rows. */
#pragma once

#include "policy/facts.h"

/* The subject of a record of the scope "tile". */
typedef struct npr_tile {
    npr_value extents;
    int64_t rows, columns;
    int64_t first, count;     /* along the axis that is cut: where the first such tile starts, and how many follow on */
    npr_value offsets, sizes; /* of its buffers */
    int64_t buffer_bytes;     /* of one set of them */
    int64_t scratch_offset;   /* after all the sets */
} npr_tile;

/* The function tiled(purpose, number, box) of an op, which gives a record of the scope "tiling". */
npr_value npr_tile_box(const npr_question *question);
