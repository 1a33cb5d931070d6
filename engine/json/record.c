/* Reads and writes records by their tables. */
#include "json/record.h"

#include "core/suggest.h"

#include <string.h>

static uint32_t read_choice(npr_node node, const char *const *words) {
    const char *word = npr_string(node);
    for (uint32_t i = 0; words[i]; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    npr_refuse(node, NPR_BAD_INPUT, "unknown word \"%.100s\"%s", word, npr_suggest_among(node.call, word, words));
}

void npr_read(npr_node node, const npr_kind *kind, void *to) {
    node.kind = kind;
    if (kind->read)
        kind->read(node, to);
    else if (kind->words)
        *(uint32_t *)to = read_choice(node, kind->words);
    else
        npr_read_fields(node, to);
}

void npr_read_list(npr_node node, const npr_kind *item, void *to) {
    npr_expect(node, npr_json_is(node.json, NPR_JSON_LIST), "a list");
    size_t count = npr_json_count(node.json, NPR_JSON_LIST);
    char *items = npr_take(node.call, count, item->size); /* zeroed one by one, so a bad list costs no memory */
    for (size_t i = 0; i < count; i++)
        npr_read(npr_item(&node, i), item, memset(items + i * item->size, 0, item->size));
    memcpy(to, &(npr_items){items, count}, sizeof(npr_items));
}

static void require_known(npr_node object, const char *key) {
    for (const npr_field *field = object.kind->fields; field->key; field++)
        if (field->key[0] == key[0] && strcmp(field->key, key) == 0)
            return;
    NPR_LIST(const char *) keys = {0};
    for (const npr_field *field = object.kind->fields; keys.count == 0 || field[-1].key; field++)
        *NPR_PUSH(object.call, keys) = field->key;
    npr_refuse(npr_member(&object, key), NPR_UNKNOWN_KEY, "unknown key%s",
               npr_suggest_among(object.call, key, keys.items));
}

static void read_field(npr_node node, const npr_field *field, void *to) {
    npr_expect(node, true, "there");
    if (field->list) {
        npr_read_list(node, field->kind, to);
    } else if (field->bit) {
        bool set = false;
        npr_read(node, field->kind, &set);
        *(uint32_t *)to |= set ? field->bit : 0;
    } else {
        npr_read(node, field->kind, to);
    }
}

void npr_read_fields(npr_node node, void *row) {
    if (node.json)
        npr_expect(node, npr_json_is(node.json, NPR_JSON_OBJECT), "an object");
    size_t unread = npr_json_count(node.json, NPR_JSON_OBJECT);
    for (size_t i = 0; i < unread; i++)
        require_known(node, npr_member_at(&node, i).key);
    for (int late = 0; late <= 1; late++) {
        for (const npr_field *field = node.kind->fields; field->key; field++) {
            if (field->late != late || (unread == 0 && !field->required))
                continue;
            npr_node member = npr_member(&node, field->key);
            unread -= member.json != NULL;
            if (member.json || field->required)
                read_field(member, field, (char *)row + field->offset);
        }
    }
}

void *npr_column(npr_call *call, npr_items rows, size_t row_size, size_t offset, size_t size) {
    char *column = npr_take(call, rows.count, size);
    for (size_t i = 0; i < rows.count; i++)
        memcpy(column + i * size, (const char *)rows.items + i * row_size + offset, size);
    return column;
}

static void add(npr_writer writer, const char *string) {
    npr_text_add_string(writer.call, writer.text, string);
}

bool npr_write(npr_writer writer, const npr_kind *kind, const void *from) {
    writer.kind = kind;
    if (!kind->words)
        return (kind->write ? kind->write : npr_write_fields)(writer, from);
    npr_add_json_string(writer.call, writer.text, kind->words[*(const uint32_t *)from]);
    return *(const uint32_t *)from != 0;
}

static bool write_field(npr_writer writer, const npr_field *field, const void *from) {
    npr_writer inner = writer;
    inner.lines = false;
    if (field->constant) {
        add(writer, field->constant);
        return true;
    }
    if (field->pointer)
        from = *(const void *const *)from;
    if (!field->list)
        return from && npr_write(inner, field->kind, from);
    npr_items list;
    memcpy(&list, from, sizeof list);
    add(writer, "[");
    for (size_t i = 0; i < list.count; i++) {
        add(writer, writer.lines ? (i ? ",\n" : "\n") : (i ? "," : ""));
        npr_write(inner, field->kind, (const char *)list.items + i * field->kind->size);
    }
    add(writer, "]");
    return list.count > 0 || (field->even_empty && list.items);
}

/* A short cut for most members of most rows. A name's position is no default, even if it is 0. */
static bool is_unset(const npr_field *field, const void *member) {
    if (field->required || field->always)
        return false;
    if (field->kind == &npr_optional_json && !field->list)
        return !((const npr_optional *)member)->given;
    if (field->list || (field->size == sizeof(uint64_t) && !field->kind->name))
        return memcmp(member, &(uint64_t){0}, sizeof(uint64_t)) == 0;
    return field->size == sizeof(bool) && !*(const bool *)member;
}

/* Each member is written, and taken back if it turns out to have its default. */
bool npr_write_fields(npr_writer writer, const void *row) {
    add(writer, "{");
    size_t start = writer.text->count;
    for (const npr_field *field = writer.kind->fields; field->key; field++) {
        if (is_unset(field, (const char *)row + field->offset))
            continue;
        size_t before = writer.text->count;
        add(writer, before == start ? "\"" : writer.lines ? ",\n\"" : ",\"");
        npr_text_add(writer.call, writer.text, field->key, field->key_size);
        add(writer, "\":");
        if (!write_field(writer, field, (const char *)row + field->offset) && !field->required && !field->always)
            writer.text->count = before;
    }
    add(writer, "}");
    return writer.text->count > start + 1;
}
