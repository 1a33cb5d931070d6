/* Rows of fields, read with libcsv. */
#pragma once

#include "core/text.h"

#include <csv.h>

typedef struct npr_csv_reader {
    npr_call *call;
    struct csv_parser parser;
    npr_bytes rest; /* of the text */
    size_t line;    /* on which the current row starts */
    size_t next_line;
    npr_text fields; /* of the current row, each with a terminator */
    size_t field_count;
    bool row_ended;
    const char *fault; /* why reading stopped before the end, or NULL */
} npr_csv_reader;

npr_csv_reader *npr_open_csv(npr_call *call, npr_bytes text, char separator, size_t first_line);

/* Moves to the next row that is not blank. False at the end, or at a fault. */
bool npr_next_row(npr_csv_reader *reader);

/* The field after this one. */
const char *npr_next_field(const char *field);

/* Without the blanks around it. It may be the field itself. */
const char *npr_trim_field(npr_call *call, const char *field);
