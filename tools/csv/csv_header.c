#include "csv/csv_header.h"

#include "core/suggest.h"
#include "csv/csv_rows.h"

#include <string.h>
#include <strings.h>

enum { MAX_TITLE_ROWS = 32, MAX_TITLE_BYTES = 1024 * 1024, REQUIRED_COLUMNS = NPR_COLUMN_ALIGNMENT };

/* The main names come first, in the order of their columns. */
static const npr_header_field known_names[] = {
    {.name = "id", .column = NPR_COLUMN_ID},
    {.name = "lower", .column = NPR_COLUMN_LOWER},
    {.name = "upper", .column = NPR_COLUMN_UPPER},
    {.name = "size", .column = NPR_COLUMN_SIZE},
    {.name = "alignment", .column = NPR_COLUMN_ALIGNMENT},
    {.name = "gaps", .column = NPR_COLUMN_GAPS},
    {.name = "offset", .column = NPR_COLUMN_OFFSET},
    {.name = "hint", .column = NPR_COLUMN_HINT},
    {.name = "buffer", .column = NPR_COLUMN_ID},
    {.name = "buffer_id", .column = NPR_COLUMN_ID},
    {.name = "start", .column = NPR_COLUMN_LOWER},
    {.name = "begin", .column = NPR_COLUMN_LOWER},
    {.name = "end", .column = NPR_COLUMN_UPPER},
};

const char *npr_column_name(npr_column column) {
    return known_names[column].name;
}

static npr_column column_called(const char *name) {
    for (size_t i = 0; i < NPR_COUNT(known_names); i++)
        if (strcasecmp(name, known_names[i].name) == 0)
            return known_names[i].column;
    return NPR_COLUMN_OTHER;
}

static size_t times_named(const npr_csv_header *header, npr_column column) {
    size_t count = 0;
    for (size_t i = 0; i < header->fields.count; i++)
        count += header->fields.items[i].column == column;
    return count;
}

static int required_columns_in(const npr_csv_header *header) {
    int count = 0;
    for (int column = 0; column < REQUIRED_COLUMNS; column++)
        count += times_named(header, column) > 0;
    return count;
}

/* The current row as a header. It starts at `start` in the text. */
static npr_csv_header header_at(npr_call *call, const npr_csv_reader *rows, npr_bytes text, const char *start) {
    size_t through_header = (size_t)((const char *)rows->rest.data - (const char *)text.data);
    npr_csv_header header = {.line = rows->line,
                             .next_line = rows->next_line,
                             .title = {.data = text.data, .size = (size_t)(start - (const char *)text.data)},
                             .body = {.data = rows->rest.data, .size = text.size - through_header}};
    const char *field = rows->fields.items;
    for (size_t i = 0; i < rows->field_count; i++, field = npr_next_field(field)) {
        const char *name = npr_trim_field(call, field);
        *NPR_PUSH(call, header.fields) =
            (npr_header_field){.name = npr_copy_string(call, name, strlen(name)), .column = column_called(name)};
        header.inclusive_end |= strcasecmp(name, "end") == 0;
    }
    return header;
}

/* The header is the first row, under any of the separators, that names the most required columns. */
static npr_csv_header find_header(npr_call *call, npr_bytes text) {
    npr_bytes top = {.data = text.data, .size = text.size < MAX_TITLE_BYTES ? text.size : MAX_TITLE_BYTES};
    npr_csv_header best = {.line = 1};
    int most = 0;
    for (const char *separator = ",;\t"; *separator && most < REQUIRED_COLUMNS; separator++) {
        npr_csv_reader *rows = npr_open_csv(call, top, *separator, 1);
        for (int row = 0; row < MAX_TITLE_ROWS && most < REQUIRED_COLUMNS; row++) {
            const char *start = rows->rest.data;
            if (!npr_next_row(rows))
                break;
            npr_csv_header header = header_at(call, rows, text, start);
            header.separator = *separator;
            if (required_columns_in(&header) > most) {
                best = header;
                most = required_columns_in(&header);
            }
        }
    }
    return best;
}

static bool is_slip_for(const char *name, const char *right) {
    npr_suggestion suggestion = {.wrong = name};
    npr_suggestion_offer(&suggestion, right);
    size_t slips = strncasecmp(name, right, 2) == 0 ? strlen(right) / 3 : 0;
    return suggestion.best && (suggestion.distance <= 1 || suggestion.distance <= slips);
}

static bool speaks_of_alignment(npr_call *call, const char *name) {
    if (strcasestr(name, "align"))
        return !strcasestr(name, "aligned");
    char *rest;
    for (const char *word = strtok_r(npr_format(call, "%s", name), " _-", &rest); word;
         word = strtok_r(NULL, " _-", &rest))
        if (is_slip_for(word, "alignment") || is_slip_for(word, "align"))
            return true;
    return false;
}

/* Whether a name is plainly meant for a column, as "ofset", "Offset (bytes)" and "byte_aligment" are. Names that are
 * merely near, as "tags" is to "gaps" and "aligned_size" to "alignment", are the user's own. */
static bool is_meant_for(npr_call *call, const char *name, npr_column column) {
    const char *without_unit = npr_trim_field(call, npr_copy_string(call, name, strcspn(name, "([")));
    return is_slip_for(without_unit, npr_column_name(column)) ||
           (column == NPR_COLUMN_ALIGNMENT && speaks_of_alignment(call, without_unit));
}

static void check_column(npr_call *call, const npr_csv_header *header, npr_column column) {
    const char *name = npr_column_name(column);
    size_t count = times_named(header, column);
    if (count > 1)
        npr_fail(call, NPR_BAD_INPUT, "the column \"%s\" is there twice, perhaps under another name", name);
    if (count == 1)
        return;
    for (size_t i = 0; i < header->fields.count; i++) {
        npr_header_field field = header->fields.items[i];
        if (field.column == NPR_COLUMN_OTHER && is_meant_for(call, field.name, column))
            npr_fail(call, NPR_BAD_INPUT,
                     "there is a column \"%.100s\"; did you mean \"%s\"? If it means something else, give it a name "
                     "that is less like that",
                     field.name, name);
    }
    if (column < NPR_COLUMN_ALIGNMENT)
        npr_fail(call, NPR_BAD_INPUT,
                 "the column \"%s\" is missing; the header must name id, lower, upper and size, and lie within the "
                 "first %d rows and %d bytes",
                 name, MAX_TITLE_ROWS, MAX_TITLE_BYTES);
}

/* A spreadsheet's line "sep=;" speaks of the file's form, and so is no part of its title. */
static npr_bytes without_separator_line(npr_bytes title) {
    const char *text = title.data;
    size_t size = title.size > strlen("sep=;") && strncmp(text, "sep=", 4) == 0 ? strlen("sep=;") : 0;
    while (size < title.size && (text[size] == '\r' || text[size] == '\n'))
        size++;
    return (npr_bytes){.data = text + size, .size = title.size - size};
}

npr_csv_header npr_read_csv_header(npr_call *call, const char *file, npr_bytes text) {
    npr_csv_header header = find_header(call, text);
    call->subject = npr_format(call, "%s:%zu", file, header.line);
    for (npr_column column = 0; column < NPR_COLUMN_OTHER; column++)
        check_column(call, &header, column);
    call->subject = NULL;
    header.title = without_separator_line(header.title);
    return header;
}
