/* Args formats, parsed by compiler/format.lua and cached: a compiler uses a few formats many times. */
#include "policy/host.h"

#include <string.h>

enum { MAX_FORMAT_BYTES = 256 * 1024, CACHED_FORMATS = 1024, CACHED_BYTES = 64 * 1024 };

typedef struct {
    const char *text;
    const npr_list *items;
    npr_value fault;
} parsing;

static void parse(npr_call *call, lua_State *L, void *data) {
    parsing *job = data;
    npr_push_entry(L, "parse_format");
    lua_pushstring(L, job->text);
    lua_call(L, 1, 2);
    job->fault = npr_pop_value(call, L);
    job->items = npr_pop_value(call, L).list;
}

static npr_parsed_format keep(npr_call *call, const parsing *job) {
    enum { WORD, COLUMN, SUB_OP, NUMBER, STARRED, WILDCARD };
    npr_format_item *items = NPR_NEW_RAW(call, npr_format_item, job->items->count);
    for (size_t i = 0; i < job->items->count; i++) {
        const npr_value *row = job->items->items[i].list->items;
        items[i] = (npr_format_item){.word = (size_t)row[WORD].integer,
                                     .column = row[COLUMN].integer,
                                     .sub_op = row[SUB_OP].integer,
                                     .number = (uint64_t)row[NUMBER].integer,
                                     .starred = row[STARRED].integer,
                                     .wildcard = row[WILDCARD].integer};
    }
    const char *fault = job->fault.type == NPR_VALUE_TEXT ? npr_copy_text(call, job->fault.text) : NULL;
    return (npr_parsed_format){items, job->items->count, fault};
}

npr_parsed_format npr_parse_format(npr_call *call, const char *text) {
    npr_format_cache *cache = &call->policy->formats;
    npr_bytes key = npr_key(text);
    size_t found = npr_names_find(&cache->texts, key);
    if (found != NPR_ABSENT)
        return cache->formats.items[found];

    npr_limit(call, key.size, MAX_FORMAT_BYTES, "bytes in an args format");
    parsing job = {.text = text};
    npr_host_run(call, parse, &job);
    if (cache->formats.count >= CACHED_FORMATS || cache->text_bytes + key.size > CACHED_BYTES) {
        npr_arena_free(&cache->arena);
        *cache = (npr_format_cache){.arena = cache->arena};
    }
    npr_arena *own = call->arena;
    call->arena = &cache->arena;
    cache->text_bytes += key.size;
    npr_parsed_format format = keep(call, &job);
    key.data = npr_copy(call, key.data, key.size);
    npr_names_reserve(call, &cache->texts, cache->formats.count + 1); /* first, so that the two stay in step */
    *NPR_PUSH(call, cache->formats) = format;
    npr_names_add(call, &cache->texts, key);
    call->arena = own;
    return format;
}
