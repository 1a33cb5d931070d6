#include "csv/csv_rows.h"

#include <string.h>

/* Ids are kept verbatim, so libcsv must trim nothing. */
static int never_blank(unsigned char byte) {
    (void)byte;
    return false;
}

static void close_parser(void *parser) {
    csv_free(parser);
}

npr_csv_reader *npr_open_csv(npr_call *call, npr_bytes text, char separator, size_t first_line) {
    npr_csv_reader *reader = NPR_NEW(call, npr_csv_reader, 1);
    *reader = (npr_csv_reader){.call = call, .rest = text, .next_line = first_line};
    csv_init(&reader->parser, 0);
    npr_defer(call, close_parser, &reader->parser);
    csv_set_delim(&reader->parser, (unsigned char)separator);
    csv_set_space_func(&reader->parser, never_blank);
    csv_set_blk_size(&reader->parser, (size_t)1024 * 1024); /* its buffer grows by this much, not by doubling */
    return reader;
}

static void on_field(void *bytes, size_t size, void *data) {
    npr_csv_reader *reader = data;
    if (size > 0 && memchr(bytes, '\0', size))
        reader->fault = "has a zero byte, so this is not a text file in UTF-8";
    npr_text_add(reader->call, &reader->fields, size ? bytes : "", size);
    npr_text_add(reader->call, &reader->fields, "", 1);
    reader->field_count++;
}

static void on_row(int terminator, void *data) {
    (void)terminator;
    ((npr_csv_reader *)data)->row_ended = true;
}

/* libcsv does not count lines, so it is given one at a time. */
static void feed_line(npr_csv_reader *reader) {
    const char *text = reader->rest.data;
    size_t size = 0;
    while (size < reader->rest.size && text[size] != '\n' && text[size] != '\r')
        size++;
    if (size + 1 < reader->rest.size && text[size] == '\r' && text[size + 1] == '\n')
        size += 2;
    else if (size < reader->rest.size)
        size += 1;
    if (csv_parse(&reader->parser, text, size, on_field, on_row, reader) != size)
        npr_fail_no_memory(reader->call);
    reader->rest = (npr_bytes){.data = text + size, .size = reader->rest.size - size};
    reader->next_line++;
    if (reader->rest.size > 0 || reader->row_ended || *text == '\n' || *text == '\r')
        return;
    csv_parse(&reader->parser, "\n", 1, on_field, on_row, reader); /* a last line may lack its end */
}

static bool is_blank(const npr_text *fields) {
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i] && fields->items[i] != ' ' && fields->items[i] != '\t')
            return false;
    return true;
}

bool npr_next_row(npr_csv_reader *reader) {
    while (reader->rest.size > 0) {
        const char *start = reader->rest.data;
        bool empty_line = *start == '\n' || *start == '\r';
        reader->line = reader->next_line;
        reader->fields.count = reader->field_count = 0;
        reader->row_ended = false;
        do
            feed_line(reader);
        while (!empty_line && !reader->row_ended && reader->rest.size > 0);
        if (!empty_line && !reader->row_ended)
            reader->fault = "has a quote that is never closed";
        if (reader->fault || !is_blank(&reader->fields))
            return !reader->fault;
    }
    return false;
}

const char *npr_next_field(const char *field) {
    return field + strlen(field) + 1;
}

/* Spreadsheets and web pages pad with no-break spaces too. */
static size_t blank_length(const char *text) {
    if (*text == ' ' || *text == '\t')
        return 1;
    return text[0] == '\xc2' && text[1] == '\xa0' ? 2 : 0;
}

const char *npr_trim_field(npr_call *call, const char *text) {
    while (blank_length(text) > 0)
        text += blank_length(text);
    size_t size = 0;
    for (size_t at = 0; text[at];) {
        size_t blank = blank_length(text + at);
        at += blank ? blank : 1;
        size = blank ? size : at;
    }
    if (size >= 2 && text[0] == '"' && text[size - 1] == '"') /* quotes after a blank, which CSV leaves as they are */
        return npr_copy_string(call, text + 1, size - 2);
    return text[size] ? npr_copy_string(call, text, size) : text;
}
