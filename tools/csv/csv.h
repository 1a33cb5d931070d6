/* Planning problems in MiniMalloc's CSV dialect, as people and spreadsheets really save it. See docs/planner.md. */
#pragma once

#include "core/text.h"

enum { NPR_MAX_CSV_BYTES = 1024 * 1024 * 1024 };

/* A column that means nothing to the planner, and is copied through. */
typedef struct npr_csv_column {
    const char *name;
    NPR_LIST(const char *) fields; /* one for each buffer */
} npr_csv_column;

typedef struct npr_csv_problem {
    const npr_buffer *buffers;
    const int64_t *hints; /* negative for none */
    size_t count;
    const npr_csv_column *other_columns;
    size_t other_column_count;
    npr_bytes title; /* the lines above the header */
} npr_csv_problem;

/* Messages start with `file` and the line. */
npr_csv_problem npr_read_csv(npr_call *call, const char *file, npr_bytes text);

/* The header and the rows, without the title. */
npr_text npr_write_csv(npr_call *call, const npr_csv_problem *problem, const int64_t *offsets);
