#include "report/page.h"

#include "core/embedded.h"
#include "core/names.h"

#include <string.h>

extern const npr_embedded npr_report_files[];

npr_text *npr_page_row(npr_call *call, npr_text *data) {
    npr_text_add_string(call, data, data->items[data->count - 1] == '[' ? "\n" : ",\n");
    return data;
}

/* With no `<` in it, the data can neither end its script element nor open a comment. */
static void add_escaped(npr_call *call, npr_text *page, const char *json, const char *end) {
    for (const char *mark; (mark = memchr(json, '<', (size_t)(end - json))); json = mark + 1) {
        npr_text_add(call, page, json, (size_t)(mark - json));
        npr_text_add_string(call, page, "\\u003c");
    }
    npr_text_add(call, page, json, (size_t)(end - json));
}

static size_t path_length(const char *json) {
    size_t length = 0;
    while (json[length] != '"')
        length += json[length] == '\\' ? 2 : 1;
    return length;
}

/* No name can be mistaken for the key of a path, since its quotes are escaped. */
static void add_data(npr_call *call, npr_text *page, const char *json) {
    static const char key[] = "\"file\":\"";
    npr_names paths = {0};
    NPR_LIST(size_t) skipped = {0}; /* the bytes at the start of each that are left out */
    for (const char *path; (path = strstr(json, key));) {
        path += strlen(key);
        add_escaped(call, page, json, path);
        size_t number = npr_names_add_copy(call, call->arena, &paths, (npr_bytes){path, path_length(path)});
        const char *copy = npr_name_at(&paths, number);
        if (number >= skipped.count)
            *NPR_PUSH(call, skipped) = (size_t)(npr_short_path(call, copy) - copy);
        json = path + skipped.items[number];
    }
    add_escaped(call, page, json, json + strlen(json));
}

/* In page.html, `{{data}}` stands for the data, and any other `{{name}}` for that file. */
npr_text npr_fill_page(npr_call *call, npr_text *data) {
    npr_text page = {0};
    const char *rest = npr_find_embedded(npr_report_files, "tools/report/page/page.html").data;
    for (const char *open; (open = strstr(rest, "{{")); rest = strstr(open, "}}") + 2) {
        const char *path = npr_format(call, "tools/report/page/%.*s", (int)strcspn(open + 2, "}"), open + 2);
        npr_bytes file = npr_find_embedded(npr_report_files, path);
        npr_text_add(call, &page, rest, (size_t)(open - rest));
        if (file.data)
            npr_text_add(call, &page, file.data, file.size);
        else
            add_data(call, &page, npr_text_string(call, data));
    }
    npr_text_add_string(call, &page, rest);
    return page;
}
