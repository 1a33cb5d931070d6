#include "core/checked.h"
#include "core/names.h"
#include "core/suggest.h"
#include "csv/csv.h"
#include "csv/csv_rows.h"
#include "json/json.h"
#include "memory/planner/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_TITLE_ROWS = 32, MAX_TITLE_BYTES = 1024 * 1024 };
typedef enum { ID, LOWER, UPPER, SIZE, REQUIRED, ALIGNMENT = REQUIRED, GAPS, OFFSET, HINT, COLUMNS } column;

static const struct {
    const char *name;
    column column;
} known_columns[] = {{"id", ID},       {"lower", LOWER},   {"upper", UPPER}, {"size", SIZE}, {"alignment", ALIGNMENT},
                     {"gaps", GAPS},   {"offset", OFFSET}, {"hint", HINT},   {"buffer", ID}, {"buffer_id", ID},
                     {"start", LOWER}, {"begin", LOWER},   {"end", UPPER}};

typedef struct {
    size_t positions[COLUMNS]; /* plus one; 0 for a column that is not there */
    size_t field_count;
    int required_found;
    bool inclusive_end;
    const char *repeated, *warning;
    char separator;
    size_t line, next_line;
    npr_bytes body;
} header;

typedef struct {
    npr_call *call;
    header header;
    npr_csv_reader *rows;
    NPR_LIST(npr_buffer) buffers;
    NPR_LIST(int64_t) hints;
    npr_names ids;
    uint64_t sizes, uppers;         /* of the rows so far, as a spreadsheet would add them up; they may wrap */
    int64_t earliest, latest;       /* of their times */
    size_t named_total, last_total; /* lines, or 0 */
} reading;

/* Spreadsheets and web pages pad with no-break spaces too. */
static size_t blank_length(const char *text) {
    return *text == ' ' || *text == '\t' ? 1 : text[0] == '\xc2' && text[1] == '\xa0' ? 2 : 0;
}

static const char *trimmed(npr_call *call, const char *text) {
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

static void read_column_name(npr_call *call, header *h, const char *name) {
    npr_suggestion suggestion = {.wrong = name};
    h->field_count++;
    for (size_t k = 0; k < NPR_COUNT(known_columns); k++) {
        column which = known_columns[k].column;
        if (k >= REQUIRED && k < COLUMNS)
            npr_suggestion_offer(&suggestion, known_columns[k].name);
        if (strcasecmp(name, known_columns[k].name) != 0)
            continue;
        if (h->positions[which])
            h->repeated = known_columns[which].name;
        h->required_found += which < REQUIRED && !h->positions[which];
        h->positions[which] = h->field_count;
        h->inclusive_end |= strcasecmp(name, "end") == 0;
        return;
    }
    if (suggestion.best)
        h->warning = npr_format(call, "the column \"%s\" is ignored%s", name, npr_suggestion_text(call, &suggestion));
}

/* The header is the first row, under any of the separators, that names the most required columns. */
static header find_header(npr_call *call, npr_bytes text) {
    header best = {.line = 1};
    for (const char *separator = ",;\t"; *separator && best.required_found < REQUIRED; separator++) {
        npr_bytes top = {text.data, text.size < MAX_TITLE_BYTES ? text.size : MAX_TITLE_BYTES};
        npr_csv_reader *rows = npr_open_csv(call, top, *separator, 1);
        for (int row = 0; row < MAX_TITLE_ROWS && best.required_found < REQUIRED && npr_next_row(rows); row++) {
            header h = {.separator = *separator, .line = rows->line, .next_line = rows->next_line};
            h.body = (npr_bytes){rows->rest.data, rows->rest.size + text.size - top.size};
            const char *field = rows->fields.items;
            for (size_t i = 0; i < rows->field_count; i++, field = npr_next_field(field))
                read_column_name(call, &h, trimmed(call, field));
            if (h.required_found > best.required_found)
                best = h;
        }
    }
    return best;
}

static const char *why_no_integer(const char *text, const char *rest) {
    if (!*text)
        return "is empty";
    if (rest > text && strpbrk(rest, "eE") && strspn(rest, "0123456789.,eE+-") == strlen(rest))
        return "is in scientific notation, which may have lost digits; format the column as a whole number";
    if (rest > text && (strchr(",.' _", *rest) || blank_length(rest)) && strpbrk(rest, "0123456789"))
        return "is ambiguous: it has a fraction or a thousands separator; write plain digits";
    return "is not an integer";
}

static int64_t integer(npr_call *call, const char *field, column which) {
    const char *text = trimmed(call, field);
    char *rest;
    errno = 0;
    int64_t value = strtoll(text, &rest, 10);
    /* A spreadsheet's 4096.00 is clear, but 4.000 could be four thousand. */
    size_t zeros = *rest == '.' || *rest == ',' ? strspn(rest + 1, "0") : 0;
    bool whole = !*rest || (zeros > 0 && zeros != 3 && !rest[1 + zeros]);
    if (rest == text || !whole || errno == ERANGE)
        npr_fail(call, NPR_BAD_INPUT, "%s: \"%.100s\" %s", known_columns[which].name, text,
                 errno == ERANGE ? "does not fit 64 bits" : why_no_integer(text, rest));
    return value;
}

static bool read_number(const char **at, char before, int64_t *value) {
    if (before && **at != before)
        return false;
    const char *digits = *at + (before != '\0');
    digits += *digits == '+';
    errno = 0;
    *value = strtoll(digits, (char **)at, 10);
    return *digits >= '0' && *digits <= '9' && errno == 0;
}

static void read_gaps(const reading *r, const char *field, npr_buffer *buffer) {
    const char *text = trimmed(r->call, field);
    size_t most = 0;
    for (const char *at = text; *at; at++)
        most += *at == '-';
    npr_gap *gaps = NPR_NEW_RAW(r->call, npr_gap, most);
    buffer->gaps = gaps;
    for (const char *at = text; *at; at += strspn(at, " \t")) {
        npr_gap gap = {0};
        bool sound = read_number(&at, '\0', &gap.lower) && read_number(&at, '-', &gap.upper);
        gap.windowed = *at == '@';
        if (sound && gap.windowed)
            sound = read_number(&at, '@', &gap.window_start) && read_number(&at, ':', &gap.window_end);
        if (!sound || !strchr(" \t", *at))
            npr_fail(r->call, NPR_BAD_INPUT, "gaps: \"%.100s\" is not of the form L-U or L-U@A:B", text);
        gap.upper = npr_add(r->call, gap.upper, r->header.inclusive_end);
        gaps[buffer->gap_count++] = gap;
    }
}

static npr_optional optional_integer(npr_call *call, const char *const *fields, column which) {
    bool given = *trimmed(call, fields[which]);
    return (npr_optional){given, given ? integer(call, fields[which], which) : 0};
}

/* A row of totals is known by its name or, in any language, by being the last and adding up the others. */
static void notice_total(reading *r, const npr_buffer *buffer) {
    static const char *const names[] = {"total", "totals", "sum", "subtotal", "grand total"};
    const char *id = trimmed(r->call, buffer->id);
    for (size_t i = 0; i < NPR_COUNT(names) && !r->named_total; i++)
        if (strncasecmp(id, names[i], strlen(names[i])) == 0 && strcspn(id, ":") == strlen(names[i]))
            r->named_total = r->rows->line;
    uint64_t upper = (uint64_t)buffer->upper - r->header.inclusive_end;
    bool spans = upper == r->uppers || (buffer->lower <= r->earliest && buffer->upper >= r->latest);
    r->last_total = r->buffers.count > 2 && (uint64_t)buffer->size == r->sizes && spans ? r->rows->line : 0;
    r->earliest = r->buffers.count ? npr_min(r->earliest, buffer->lower) : buffer->lower;
    r->latest = r->buffers.count ? npr_max(r->latest, buffer->upper) : buffer->upper;
    r->sizes += (uint64_t)buffer->size;
    r->uppers += upper;
}

static void read_row(reading *r) {
    npr_call *call = r->call;
    const header *h = &r->header;
    const char *fields[COLUMNS] = {"", "", "", "", "", "", "", ""}; /* a column that is not there is as good as empty */
    const char *field = r->rows->fields.items;
    for (size_t position = 1; position <= r->rows->field_count; position++, field = npr_next_field(field)) {
        for (int which = 0; which < COLUMNS; which++)
            fields[which] = h->positions[which] == position ? field : fields[which];
    }
    /* Even an empty extra field is refused: an unquoted 1,024 moves the later fields along. */
    if (r->rows->field_count != h->field_count)
        npr_fail(call, NPR_BAD_INPUT, "has %zu fields, but the header has %zu%s", r->rows->field_count, h->field_count,
                 r->rows->field_count > h->field_count && h->separator == ','
                     ? "; is there a thousands separator, as in 1,024, or a comma in an id without quotes?"
                     : "");
    npr_buffer buffer = {.id = npr_copy_string(call, fields[ID], strlen(fields[ID]))};
    buffer.lower = integer(call, fields[LOWER], LOWER);
    buffer.upper = npr_add(call, integer(call, fields[UPPER], UPPER), h->inclusive_end);
    buffer.size = integer(call, fields[SIZE], SIZE);
    buffer.alignment = optional_integer(call, fields, ALIGNMENT);
    buffer.offset = optional_integer(call, fields, OFFSET);
    buffer.offset.given &= buffer.offset.value != -1;
    read_gaps(r, fields[GAPS], &buffer);
    npr_check_buffer(call, &buffer);
    if (!npr_names_add_new(call, &r->ids, npr_key(buffer.id)))
        npr_fail(call, NPR_BAD_INPUT, "id: \"%.200s\" is used twice", buffer.id);
    notice_total(r, &buffer);
    *NPR_PUSH(call, r->buffers) = buffer;
    *NPR_PUSH(call, r->hints) = npr_value_or(optional_integer(call, fields, HINT), -1);
}

static void read_rows(npr_call *call, void *data) {
    reading *r = data;
    while (npr_next_row(r->rows))
        read_row(r);
    if (r->rows->fault)
        npr_fail(call, NPR_BAD_INPUT, "%s", r->rows->fault);
}

npr_csv_problem npr_read_csv(npr_call *call, const char *file, npr_bytes text) {
    call->subject = file;
    text = npr_skip_byte_order_mark(call, text);
    if (text.size == 0)
        npr_fail(call, NPR_BAD_INPUT, "it is empty");
    reading r = {.call = call, .header = find_header(call, text)};
    call->subject = NULL;
    for (int which = 0; which < REQUIRED; which++)
        if (!r.header.positions[which])
            npr_fail(call, NPR_BAD_INPUT,
                     "%s:%zu: the column \"%s\" is missing; the header must name id, lower, upper and size, and lie "
                     "within the first %d rows and %d bytes",
                     file, r.header.line, known_columns[which].name, MAX_TITLE_ROWS, MAX_TITLE_BYTES);
    if (r.header.repeated)
        npr_fail(call, NPR_BAD_INPUT, "%s:%zu: the column \"%s\" is there twice, perhaps under another name", file,
                 r.header.line, r.header.repeated);
    r.rows = npr_open_csv(call, r.header.body, r.header.separator, r.header.next_line);
    if (npr_try(call, read_rows, &r) != NPR_OK)
        npr_fail(call, call->status, "%s:%zu: %s", file, r.rows->line, call->message);
    const char *warning = r.header.warning;
    if (r.named_total || r.last_total)
        warning =
            npr_format(call, "%s%sthe row on line %zu looks like a spreadsheet's Total, but is planned as a buffer",
                       warning ? warning : "", warning ? "; " : "", r.last_total ? r.last_total : r.named_total);
    return (npr_csv_problem){r.buffers.items, r.hints.items, r.buffers.count, warning};
}
