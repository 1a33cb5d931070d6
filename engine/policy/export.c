/* The settings: read once from what compiler/export.lua gives, and looked up without Lua from then on. */
#include "core/suggest.h"
#include "policy/host.h"

#include <stdlib.h>
#include <string.h>

/* A field of the table on top of the stack. */
static npr_value field(npr_call *call, lua_State *L, const char *name) {
    lua_getfield(L, -1, name);
    return npr_pop_value(call, L);
}

/* For structs that start with their names. */
static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const npr_parameter_value *named_values(npr_call *call, const npr_list *list, size_t *count) {
    enum { NAME, VALUE };
    npr_parameter_value *values = NPR_NEW(call, npr_parameter_value, list->count);
    for (size_t i = 0; i < list->count; i++) {
        const npr_value *row = list->items[i].list->items;
        values[i] = (npr_parameter_value){row[NAME].text, row[VALUE].integer};
    }
    *count = list->count;
    qsort(values, *count, sizeof *values, by_name);
    return values;
}

static void read_parameters(npr_call *call, lua_State *L, npr_settings *settings) {
    lua_getfield(L, -1, "params");
#define READ(name) settings->name = field(call, L, #name).integer
    READ(pool_dedup_limit);
    READ(block_alignment);
    READ(tensor_alignment);
    READ(tensor_padding);
    READ(max_rank);
    READ(max_sub_op_index);
    READ(max_tiling_size);
    READ(tiling_alignment);
    READ(tiling_capacity_alignment);
    READ(block_bytes);
    READ(device_memory);
    READ(donate_inputs);
    READ(rewriting);
#undef READ
    settings->routine_memory = npr_optional_of(field(call, L, "routine_memory"));
    settings->routine_file = field(call, L, "routine_file").text;
    settings->lookup_by_port = strcmp(field(call, L, "memcheck_lookup").text, "by_port") == 0;
    settings->symbol_prefix = field(call, L, "symbol_prefix").text;
    settings->parameters = named_values(call, npr_pop_value(call, L).list, &settings->parameter_count);
    settings->memories = named_values(call, field(call, L, "memories").list, &settings->memory_count);
}

static const npr_dtype *dtypes_of(npr_call *call, const npr_list *list, size_t *count) {
    enum { NAME, BITS, CTYPE, KIND };
    npr_dtype *dtypes = NPR_NEW(call, npr_dtype, list->count);
    for (size_t i = 0; i < list->count; i++) {
        const npr_value *row = list->items[i].list->items;
        dtypes[i] = (npr_dtype){.name = row[NAME].text,
                                .bits = row[BITS].integer,
                                .ctype = row[CTYPE].text[0] ? row[CTYPE].text : NULL,
                                .kind = (npr_element_kind)row[KIND].integer};
    }
    *count = list->count;
    qsort(dtypes, *count, sizeof *dtypes, by_name);
    return dtypes;
}

static const npr_word *words_of(npr_call *call, const npr_list *list) {
    enum { CANONICAL, KIND, FIELDS, FORM, COUNTS, WILDCARD, OUTPUT, WIDE_INDEX, WORKSPACE };
    npr_word *words = NPR_NEW(call, npr_word, list->count);
    for (size_t i = 0; i < list->count; i++) {
        const npr_value *row = list->items[i].list->items;
        words[i] = (npr_word){.canonical = row[CANONICAL].text,
                              .kind = row[KIND].text,
                              .fields = row[FIELDS].text,
                              .form = (npr_arg_form)row[FORM].integer,
                              .counts = (npr_counted)row[COUNTS].integer,
                              .wildcard = (npr_wildcard)row[WILDCARD].integer,
                              .output = row[OUTPUT].integer,
                              .wide_index = row[WIDE_INDEX].integer,
                              .workspace = row[WORKSPACE].integer};
    }
    return words;
}

void npr_read_export(npr_call *call, lua_State *L) {
    npr_settings *settings = &call->policy->settings;
    npr_arena *own = call->arena;
    call->arena = &call->policy->arena;
    read_parameters(call, L, settings);
    settings->target_name = field(call, L, "name").text;
    settings->dtypes = dtypes_of(call, field(call, L, "dtypes").list, &settings->dtype_count);
    settings->words = words_of(call, field(call, L, "words").list);
    call->arena = own;
    lua_pop(L, 1);
}

const npr_settings *npr_settings_of(const npr_call *call) {
    return &call->policy->settings;
}

const npr_dtype *npr_find_dtype(npr_call *call, const char *name) {
    const npr_settings *settings = npr_settings_of(call);
    if (!name)
        npr_fail(call, NPR_BAD_INPUT, "dtype: is missing");
    const npr_dtype *found =
        bsearch((const void *)&name, settings->dtypes, settings->dtype_count, sizeof *found, by_name);
    if (found)
        return found;
    npr_suggestion suggestion = {.wrong = name};
    for (size_t i = 0; i < settings->dtype_count; i++)
        npr_suggestion_offer(&suggestion, settings->dtypes[i].name);
    npr_fail(call, NPR_BAD_INPUT, "dtype: unknown dtype \"%.100s\"%s", name, npr_suggestion_text(call, &suggestion));
}

npr_element_type npr_element_type_of(npr_call *call, const char *name) {
    const npr_dtype *dtype = npr_find_dtype(call, name);
    return (npr_element_type){.name = dtype->name, .bits = dtype->bits, .kind = dtype->kind};
}

npr_value npr_tensor_array(npr_call *call, const char *dtype, const int64_t *shape, size_t rank, npr_bytes bytes) {
    return npr_array_value(npr_array_over(call, npr_element_type_of(call, dtype), shape, rank, bytes));
}

int64_t npr_find_parameter(npr_call *call, const char *name) {
    const npr_settings *settings = npr_settings_of(call);
    npr_suggestion suggestion = {.wrong = name};
    for (size_t i = 0; i < settings->parameter_count; i++) {
        if (strcmp(name, settings->parameters[i].name) == 0)
            return settings->parameters[i].value;
        npr_suggestion_offer(&suggestion, settings->parameters[i].name);
    }
    npr_fail(call, NPR_BAD_INPUT, "the target has no integer parameter \"%.100s\"%s", name,
             npr_suggestion_text(call, &suggestion));
}
