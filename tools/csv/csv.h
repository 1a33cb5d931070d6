/* Planning problems in MiniMalloc's CSV dialect, as people and spreadsheets really save it. See docs/planner.md. */
#pragma once

#include "core/text.h"

enum { NPR_MAX_CSV_BYTES = 1024 * 1024 * 1024 };

typedef struct npr_csv_problem {
    const npr_buffer *buffers;
    const int64_t *hints; /* negative for none */
    size_t count;
    const char *warning; /* about a column that looks misspelt or a row that looks like a total, or NULL */
} npr_csv_problem;

/* Messages start with `file` and the line. */
npr_csv_problem npr_read_csv(npr_call *call, const char *file, npr_bytes text);

npr_text npr_write_csv(npr_call *call, const npr_csv_problem *problem, const int64_t *offsets);
