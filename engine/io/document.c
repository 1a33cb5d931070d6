#include "io/document.h"

struct npr_document {
    npr_call *call;
    npr_text text;
    json_t *in_hand;
};

static void release(void *document) {
    json_decref(((npr_document *)document)->in_hand);
}

npr_document *npr_begin_document(npr_call *call) {
    npr_document *document = NPR_NEW(call, npr_document, 1);
    document->call = call;
    npr_defer(call, release, document);
    return document;
}

static void hold(npr_document *document, json_t *value) {
    json_decref(document->in_hand);
    document->in_hand = value;
}

static void write_key(npr_document *document, const char *key) {
    npr_text_format(document->call, &document->text, "%s\"%s\":", document->text.count ? ",\n" : "{", key);
}

void npr_write_member(npr_document *document, const char *key, json_t *value) {
    hold(document, value);
    write_key(document, key);
    npr_dump_json(document->call, value, &document->text);
}

void npr_write_list(npr_document *document, const char *key, size_t count,
                    json_t *(*item)(const void *data, size_t index), const void *data) {
    const char *separator = "\n";
    write_key(document, key);
    npr_text_add_string(document->call, &document->text, "[");
    for (size_t i = 0; i < count; i++) {
        hold(document, item(data, i));
        if (json_is_null(document->in_hand))
            continue;
        npr_text_add_string(document->call, &document->text, separator);
        npr_dump_json(document->call, document->in_hand, &document->text);
        separator = ",\n";
    }
    npr_text_add_string(document->call, &document->text, "]");
}

npr_text npr_end_document(npr_document *document) {
    npr_text_add_string(document->call, &document->text, "}\n");
    npr_text_string(document->call, &document->text);
    return document->text;
}
