/* Writes a large JSON object member by member, with each item of a list on a line. Only one item is ever held as a
 * tree, which would take ten times the memory of its text. */
#pragma once

#include "io/json.h"

typedef struct npr_document npr_document;

npr_document *npr_begin_document(npr_call *call);

/* Takes over `value`. */
void npr_write_member(npr_document *document, const char *key, json_t *value);

/* `item` gives json_null() for one that is left out. */
void npr_write_list(npr_document *document, const char *key, size_t count,
                    json_t *(*item)(const void *data, size_t index), const void *data);

npr_text npr_end_document(npr_document *document);
