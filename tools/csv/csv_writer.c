#include "core/checked.h"
#include "csv/csv.h"

#include <csv.h>
#include <string.h>

static void write_id(npr_call *call, npr_text *text, const char *id) {
    size_t size = strlen(id);
    if (strpbrk(id, ",\"\r\n")) {
        char *quoted = npr_take(call, size + 1, 2);
        size = csv_write(quoted, 2 * (size + 1), id, size);
        id = quoted;
    }
    npr_text_add(call, text, id, size);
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
    npr_text_format(call, &text, "id,lower,upper,size%s%s%s,offset\n", alignments ? ",alignment" : "",
                    hints ? ",hint" : "", gaps ? ",gaps" : "");
    for (size_t i = 0; i < problem->count; i++) {
        const npr_buffer *buffer = &problem->buffers[i];
        write_id(call, &text, buffer->id);
        write_number(call, &text, ",", buffer->lower);
        write_number(call, &text, ",", buffer->upper);
        write_number(call, &text, ",", buffer->size);
        if (alignments)
            write_number(call, &text, ",", npr_value_or(buffer->alignment, 1));
        if (hints)
            write_number(call, &text, ",", npr_max(problem->hints[i], -1));
        if (gaps)
            write_gaps(call, &text, buffer);
        write_number(call, &text, ",", offsets[i]);
        npr_text_add_string(call, &text, "\n");
    }
    return text;
}
