/* Turns the rows under the header into buffers. */
#include "core/checked.h"
#include "core/names.h"
#include "csv/csv.h"
#include "csv/csv_header.h"
#include "csv/csv_rows.h"
#include "memory/planner/plan.h"
#include "json/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    npr_call *call;
    npr_csv_header header;
    npr_csv_reader *rows;
    NPR_LIST(npr_buffer) buffers;
    NPR_LIST(int64_t) hints;
    NPR_LIST(size_t) lines; /* of the buffers */
    NPR_LIST(npr_csv_column) other_columns;
    npr_names ids;
} reading;

static const char *why_no_integer(const char *text, const char *rest) {
    if (!*text)
        return "is empty";
    if (rest > text && strpbrk(rest, "eE") && strspn(rest, "0123456789.,eE+-") == strlen(rest))
        return "is in scientific notation, which may have lost digits; format the column as a whole number";
    /* In UTF-8, the no-break and thin spaces start with the last two of these bytes. */
    if (rest > text && strchr(",.' _\t\xc2\xe2", *rest) && strpbrk(rest, "0123456789"))
        return "is ambiguous: it has a fraction or a thousands separator; write plain digits";
    return "is not an integer";
}

static int64_t integer(npr_call *call, const char *const *fields, npr_column which) {
    const char *text = npr_trim_field(call, fields[which]);
    char *rest;
    errno = 0;
    int64_t value = strtoll(text, &rest, 10);
    /* A spreadsheet's 4096.00 is clear, but 4.000 could be four thousand. */
    size_t zeros = *rest == '.' || *rest == ',' ? strspn(rest + 1, "0") : 0;
    bool whole = !*rest || (zeros > 0 && zeros != 3 && !rest[1 + zeros]);
    if (rest == text || !whole || errno == ERANGE)
        npr_fail(call, NPR_BAD_INPUT, "%s: \"%.100s\" %s", npr_column_name(which), text,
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
    const char *text = npr_trim_field(r->call, field);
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

static npr_optional optional_integer(npr_call *call, const char *const *fields, npr_column which) {
    bool given = *npr_trim_field(call, fields[which]);
    return (npr_optional){.given = given, .value = given ? integer(call, fields, which) : 0};
}

/* ---- Rows of totals. To leave out a buffer that was taken for one would be unsafe, so they are refused. ---- */

/* Such as "Total", "GRAND TOTAL:" and "Sum (bytes)", but not "total_loss". */
static bool is_called_total(npr_call *call, const char *id) {
    static const char *const names[] = {"total", "totals", "sum", "subtotal", "grand total"};
    const char *name = npr_trim_field(call, id);
    for (size_t i = 0; i < NPR_COUNT(names); i++)
        if (strncasecmp(name, names[i], strlen(names[i])) == 0 && strchr(": ", name[strlen(names[i])]))
            return true;
    return false;
}

static _Noreturn void refuse_total(npr_call *call, const char *id) {
    npr_fail(call, NPR_BAD_INPUT,
             "the row \"%.100s\" looks like a spreadsheet's total, and not like a buffer; delete it or, if it is a "
             "buffer, give it another name and move it above the last row",
             id);
}

/* What a spreadsheet would make of some rows. The sums may wrap. */
typedef struct {
    size_t count;
    uint64_t sizes, uppers;
    int64_t earliest, latest, largest;
} totals;

static void add_to_totals(const reading *r, totals *to, const npr_buffer *buffer) {
    to->earliest = to->count ? npr_min(to->earliest, buffer->lower) : buffer->lower;
    to->latest = to->count ? npr_max(to->latest, buffer->upper) : buffer->upper;
    to->largest = npr_max(to->largest, buffer->size);
    to->sizes += (uint64_t)buffer->size;
    to->uppers += (uint64_t)buffer->upper - r->header.inclusive_end;
    to->count++;
}

/* A name alone proves nothing, since tensors are called "sum" too. The last row needs none, as in other languages. */
static bool is_total(const reading *r, const npr_buffer *row, const totals *above, const totals *all) {
    uint64_t size = (uint64_t)row->size;
    bool named = is_called_total(r->call, row->id);
    bool adds_up_above = above->count >= 2 && size == above->sizes;
    bool adds_up_others = all->count > 2 && size == all->sizes - size;
    if (named && size > 0 && (adds_up_above || adds_up_others))
        return true;
    bool is_last = above->count + 1 == all->count;
    bool spans = row->lower <= above->earliest && row->upper >= above->latest;
    bool adds_up_times = (uint64_t)row->upper - r->header.inclusive_end == above->uppers;
    if (!is_last || !(spans || adds_up_times) || row->size <= above->largest)
        return false;
    return named ? above->count >= 2 : adds_up_above && above->count >= 3;
}

static void refuse_totals(const reading *r, const char *file) {
    totals all = {0};
    totals above = {0};
    for (size_t i = 0; i < r->buffers.count; i++)
        add_to_totals(r, &all, &r->buffers.items[i]);
    for (size_t i = 0; i < r->buffers.count; i++) {
        const npr_buffer *row = &r->buffers.items[i];
        if (is_total(r, row, &above, &all)) {
            r->call->subject = npr_format(r->call, "%s:%zu", file, r->lines.items[i]);
            refuse_total(r->call, row->id);
        }
        add_to_totals(r, &above, row);
    }
}

/* ---- Rows ---- */

/* Gives the fields of the known columns, and keeps the others. A column that is not there is as good as empty. */
static void sort_fields(reading *r, const char *fields[NPR_COLUMN_OTHER]) {
    size_t expected = r->header.fields.count;
    size_t found = r->rows->field_count;
    /* Even an empty extra field is refused: an unquoted 1,024 moves the later fields along. */
    if (found != expected)
        npr_fail(r->call, NPR_BAD_INPUT, "has %zu fields, but the header has %zu%s", found, expected,
                 found > expected && r->header.separator == ','
                     ? "; is there a thousands separator, as in 1,024, or a comma in an id without quotes?"
                     : "");
    for (npr_column column = 0; column < NPR_COLUMN_OTHER; column++)
        fields[column] = "";
    const char *field = r->rows->fields.items;
    for (size_t i = 0, others = 0; i < found; i++, field = npr_next_field(field)) {
        npr_column column = r->header.fields.items[i].column;
        if (column != NPR_COLUMN_OTHER) {
            fields[column] = field;
            continue;
        }
        npr_csv_column *other = &r->other_columns.items[others++];
        *NPR_PUSH(r->call, other->fields) = *field ? npr_copy_string(r->call, field, strlen(field)) : "";
    }
}

static void read_row(reading *r) {
    npr_call *call = r->call;
    const char *fields[NPR_COLUMN_OTHER];
    sort_fields(r, fields);
    npr_buffer buffer = {.id = npr_copy_string(call, fields[NPR_COLUMN_ID], strlen(fields[NPR_COLUMN_ID]))};
    if (!*fields[NPR_COLUMN_LOWER] && is_called_total(call, buffer.id))
        refuse_total(call, buffer.id);
    buffer.lower = integer(call, fields, NPR_COLUMN_LOWER);
    buffer.upper = npr_add(call, integer(call, fields, NPR_COLUMN_UPPER), r->header.inclusive_end);
    buffer.size = integer(call, fields, NPR_COLUMN_SIZE);
    buffer.alignment = optional_integer(call, fields, NPR_COLUMN_ALIGNMENT);
    buffer.offset = optional_integer(call, fields, NPR_COLUMN_OFFSET);
    buffer.offset.given &= buffer.offset.value != -1;
    read_gaps(r, fields[NPR_COLUMN_GAPS], &buffer);
    npr_check_buffer(call, &buffer);
    if (!npr_names_add_new(call, &r->ids, npr_key(buffer.id)))
        npr_fail(call, NPR_BAD_INPUT, "id: \"%.200s\" is used twice", buffer.id);
    *NPR_PUSH(call, r->buffers) = buffer;
    *NPR_PUSH(call, r->hints) = npr_value_or(optional_integer(call, fields, NPR_COLUMN_HINT), -1);
    *NPR_PUSH(call, r->lines) = r->rows->line;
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
    reading r = {.call = call, .header = npr_read_csv_header(call, file, text)};
    for (size_t i = 0; i < r.header.fields.count; i++)
        if (r.header.fields.items[i].column == NPR_COLUMN_OTHER)
            *NPR_PUSH(call, r.other_columns) = (npr_csv_column){.name = r.header.fields.items[i].name};
    r.rows = npr_open_csv(call, r.header.body, r.header.separator, r.header.next_line);
    if (npr_try(call, read_rows, &r) != NPR_OK)
        npr_fail(call, call->status, "%s:%zu: %s", file, r.rows->line, call->message);
    refuse_totals(&r, file);
    return (npr_csv_problem){.buffers = r.buffers.items,
                             .hints = r.hints.items,
                             .count = r.buffers.count,
                             .other_columns = r.other_columns.items,
                             .other_column_count = r.other_columns.count,
                             .title = r.header.title};
}
