/* Finds a problem's header, and what its columns mean. */
#pragma once

#include "core/text.h"

typedef enum npr_column {
    NPR_COLUMN_ID,
    NPR_COLUMN_LOWER,
    NPR_COLUMN_UPPER,
    NPR_COLUMN_SIZE,
    NPR_COLUMN_ALIGNMENT, /* from here on they are optional */
    NPR_COLUMN_GAPS,
    NPR_COLUMN_OFFSET,
    NPR_COLUMN_HINT,
    NPR_COLUMN_OTHER /* any that the planner does not know */
} npr_column;

typedef struct npr_header_field {
    const char *name;
    npr_column column;
} npr_header_field;

typedef struct npr_csv_header {
    NPR_LIST(npr_header_field) fields;
    bool inclusive_end; /* the column of upper times is called "end" */
    char separator;
    size_t line, next_line;
    npr_bytes title, body; /* the text above and below it */
} npr_csv_header;

/* Fails, naming `file` and the line, if a column is missing, repeated or misspelt. */
npr_csv_header npr_read_csv_header(npr_call *call, const char *file, npr_bytes text);

const char *npr_column_name(npr_column column);
