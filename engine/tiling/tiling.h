/* Boxes, tensor sizes, and what a kernel is handed at launch. */
#pragma once

#include "policy/policy.h"

enum { NPR_MAX_RANK = 256 };

/* A box is `rank` pairs of half-open bounds. */
typedef struct npr_span {
    int64_t low, high;
} npr_span;

/* Finds two of `count` boxes that overlap: on every axis, each starts before the other ends. */
bool npr_find_overlap(npr_call *call, const npr_span *boxes, size_t rank, size_t count, size_t pair[2]);

npr_regions_result npr_run_regions(npr_call *call, const npr_regions_request *request);

/* Bytes of a row-major tensor, and of it with its padding. */
int64_t npr_tensor_bytes(npr_call *call, const npr_dtype *dtype, const int64_t *shape, size_t rank);
int64_t npr_padded_bytes(npr_call *call, int64_t bytes);

npr_args_result npr_run_args(npr_call *call, const npr_args_request *request);
npr_memcheck_result npr_run_memcheck(npr_call *call, const npr_memcheck_request *request);
