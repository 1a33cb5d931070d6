/* Cuts a stream into requests. A request is a line, unless its brackets stay open and the next lines carry on, as in a
 * pretty-printed file. So a line that was cut short is one error, and the lines after it still count. */
#include "cli/cli.h"
#include "json/eval.h"

#include <errno.h>
#include <string.h>

struct cli_requests {
    npr_call *call;
    const char *path;
    FILE *file;
    npr_text request;
    npr_text line;
    bool line_waits; /* it was read ahead */
    size_t lines_read;
    bool one_per_line; /* an earlier request was whole on one line */
};

static void close_stream(void *file) {
    fclose(file);
}

cli_requests *cli_open_requests(npr_call *call, const char *path) {
    bool standard = strcmp(path, "-") == 0;
    cli_requests *r = NPR_NEW(call, cli_requests, 1);
    *r = (cli_requests){
        .call = call, .path = standard ? "standard input" : path, .file = standard ? stdin : fopen(path, "re")};
    if (!r->file)
        npr_fail(call, NPR_IO, "cannot read %s: %s", path, strerror(errno));
    if (!standard)
        npr_defer(call, close_stream, r->file);
    return r;
}

static bool read_line(cli_requests *r) {
    if (r->line_waits) {
        r->line_waits = false;
        return true;
    }
    r->line.count = 0;
    for (int byte = 0; byte != '\n' && (byte = getc_unlocked(r->file)) != EOF;) {
        npr_text_add(r->call, &r->line, &(char){(char)byte}, 1);
        if (r->line.count + r->request.count > NPR_MAX_JSON_BYTES || byte == '\0') {
            r->call->subject = npr_format(r->call, "%s:%zu", r->path, r->lines_read + 1);
            npr_skip_byte_order_mark(r->call, npr_text_bytes(r->line));
            npr_limit(r->call, r->line.count + r->request.count, NPR_MAX_JSON_BYTES, "bytes or more in one request");
            r->call->subject = NULL;
        }
    }
    if (ferror(r->file))
        npr_fail(r->call, NPR_IO, "cannot read %s: %s", r->path, strerror(errno));
    r->lines_read++;
    return r->line.count > 0;
}

static bool is_blank(cli_requests *r) {
    const char *text = npr_text_string(r->call, &r->line);
    size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return mark + strspn(text + mark, " \t\r\n") == r->line.count;
}

static long brackets_opened(const npr_text *line) {
    long depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < line->count; i++) {
        char byte = line->items[i];
        if (byte == '"')
            quoted = !quoted;
        else if (quoted && byte == '\\')
            i++;
        else if (!quoted && (byte == '{' || byte == '['))
            depth++;
        else if (!quoted && (byte == '}' || byte == ']'))
            depth--;
    }
    return depth;
}

static bool carries_on(cli_requests *r) {
    if (r->line.items[0] == '{')
        return !r->one_per_line && !npr_is_request(r->call, npr_text_bytes(r->line));
    return strchr(r->one_per_line ? " \t\r\n\"}]" : " \t\r\n\"}],[-0123456789", r->line.items[0]) != NULL;
}

bool cli_next_request(cli_requests *r, npr_bytes *text, size_t *lines_before) {
    r->request.count = 0;
    do {
        if (!read_line(r))
            return false;
    } while (is_blank(r));
    *lines_before = r->lines_read - 1;
    for (long depth = 0;;) {
        npr_text_add(r->call, &r->request, r->line.items, r->line.count);
        depth += brackets_opened(&r->line);
        r->one_per_line |= depth <= 0 && r->lines_read == *lines_before + 1;
        if (depth <= 0 || !read_line(r))
            break;
        r->line_waits = !carries_on(r);
        if (r->line_waits)
            break;
    }
    while (r->request.count > 0 &&
           (r->request.items[r->request.count - 1] == '\n' || r->request.items[r->request.count - 1] == '\r'))
        r->request.count--; /* so that a request that ends too early is blamed on its own last line */
    *text = npr_text_bytes(r->request);
    return true;
}
