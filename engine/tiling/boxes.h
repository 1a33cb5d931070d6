/* Overlap and cover of boxes. */
#pragma once

#include "core/call.h"

/* A box is `rank` pairs of half-open bounds. */
typedef struct npr_span {
    int64_t low, high;
} npr_span;

/* Finds two of `count` boxes that overlap: on every axis, each starts before the other ends. */
bool npr_find_overlap(npr_call *call, const npr_span *boxes, size_t rank, size_t count, size_t pair[2]);

npr_regions_result npr_run_regions(npr_call *call, const npr_regions_request *request);
