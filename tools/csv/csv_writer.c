#include "core/checked.h"
#include "csv/csv.h"

#include <csv.h>
#include <string.h>

static void write_field(npr_call *call, npr_text *text, const char *before, const char *field) {
    size_t size = strlen(field);
    if (strpbrk(field, ",\"\r\n")) {
        char *quoted = npr_take(call, size + 1, 2);
        size = csv_write(quoted, 2 * (size + 1), field, size);
        field = quoted;
    }
    npr_text_add_string(call, text, before);
    npr_text_add(call, text, field, size);
}

/* Separators at the ends of lines make columns that hold nothing. */
static bool is_empty(const npr_csv_column *column) {
    for (size_t i = 0; i < column->fields.count; i++)
        if (*column->fields.items[i])
            return false;
    return !*column->name;
}

static void write_number(npr_call *call, npr_text *text, const char *before, int64_t number) {
    npr_text_add_string(call, text, before);
    npr_text_add_integer(call, text, number);
}

static void write_gaps(npr_call *call, npr_text *text, const npr_buffer *buffer) {
    npr_text_add_string(call, text, ",");
    for (size_t i = 0; i < buffer->gap_count; i++) {
        npr_gap gap = buffer->gaps[i];
        write_number(call, text, i > 0 ? " " : "", gap.lower);
        write_number(call, text, "-", gap.upper);
        if (gap.windowed) {
            write_number(call, text, "@", gap.window_start);
            write_number(call, text, ":", gap.window_end);
        }
    }
}

npr_text npr_write_csv(npr_call *call, const npr_csv_problem *problem, const int64_t *offsets) {
    bool alignments = false;
    bool hints = false;
    bool gaps = false;
    for (size_t i = 0; i < problem->count; i++) {
        alignments |= npr_value_or(problem->buffers[i].alignment, 1) != 1;
        hints |= problem->hints[i] >= 0;
        gaps |= problem->buffers[i].gap_count > 0;
    }
    npr_text text = {0};
    npr_text_format(call, &text, "id,lower,upper,size%s%s%s", alignments ? ",alignment" : "", hints ? ",hint" : "",
                    gaps ? ",gaps" : "");
    NPR_LIST(npr_csv_column) others = {0};
    for (size_t k = 0; k < problem->other_column_count; k++)
        if (!is_empty(&problem->other_columns[k])) {
            *NPR_PUSH(call, others) = problem->other_columns[k];
            write_field(call, &text, ",", problem->other_columns[k].name);
        }
    npr_text_add_string(call, &text, ",offset\n");
    for (size_t i = 0; i < problem->count; i++) {
        const npr_buffer *buffer = &problem->buffers[i];
        write_field(call, &text, "", buffer->id);
        write_number(call, &text, ",", buffer->lower);
        write_number(call, &text, ",", buffer->upper);
        write_number(call, &text, ",", buffer->size);
        if (alignments)
            write_number(call, &text, ",", npr_value_or(buffer->alignment, 1));
        if (hints)
            write_number(call, &text, ",", npr_max(problem->hints[i], -1));
        if (gaps)
            write_gaps(call, &text, buffer);
        for (size_t k = 0; k < others.count; k++)
            write_field(call, &text, ",", others.items[k].fields.items[i]);
        write_number(call, &text, ",", offsets[i]);
        npr_text_add_string(call, &text, "\n");
    }
    return text;
}
