/* What a compiler would have without npurules: the same jobs with the shipped policy written into plain C. They are in
 * a file of their own so that the optimiser cannot specialise them for the benchmark's inputs. */
#pragma once

#include "npurules.h"

/* The reuse region only. `segments` has room for one more than the blocks. Gives their number, or 0 for bad input. */
size_t baseline_split(const npr_block *blocks, size_t count, int64_t split_size, int64_t reuse_end,
                      npr_segment *segments);

/* Compares all pairs of two-dimensional regions. */
bool baseline_overlap(const int64_t *offsets, const int64_t *shapes, size_t count);
