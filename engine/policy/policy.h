/* The rules in force, as the passes see them: settings, tables, and answers to questions. No Lua shows through. */
#pragma once

#include "policy/facts.h"

typedef struct npr_policy npr_policy;

/* ---- Life cycle ---- */

/* Loads rules into a new policy, which the caller owns. `sources` has one for each scope, and then NULL. */
npr_policy *npr_policy_load(npr_call *call, const npr_rules *rules, const npr_source *const *sources);
void npr_policy_destroy(npr_policy *policy);

/* JSON, as npurules.h describes it for npr_engine_check() and npr_engine_describe(). */
const char *npr_policy_check(npr_call *call, const npr_rules *rules, const npr_source *const *sources);
const char *npr_policy_describe(npr_call *call);
const char *npr_policy_outline(npr_call *call); /* for the report: see compiler/outline.lua */

/* ---- Settings ---- */

typedef struct npr_parameter_value {
    const char *name;
    int64_t value;
} npr_parameter_value;

typedef struct npr_dtype {
    const char *name;
    int64_t bits;
    const char *ctype; /* or NULL */
    npr_element_kind kind;
} npr_dtype;

typedef enum { NPR_COUNTS_NOTHING, NPR_COUNTS_PORTS, NPR_COUNTS_INSTANCES } npr_counted;
typedef enum { NPR_WILDCARD_KEEP, NPR_WILDCARD_EXPAND, NPR_WILDCARD_REFUSE } npr_wildcard;

/* An entry of the rules' `arguments`. */
typedef struct npr_word {
    const char *canonical, *kind, *fields;
    npr_arg_form form;
    npr_counted counts;
    npr_wildcard wildcard;
    bool output, wide_index, workspace;
} npr_word;

/* What the engine itself reads of schemas/settings.lua. */
typedef struct npr_settings {
    int64_t pool_dedup_limit, block_alignment, tensor_alignment, tensor_padding, max_rank, max_sub_op_index,
        max_tiling_size, tiling_alignment, tiling_capacity_alignment, block_bytes, device_memory;
    npr_optional routine_memory;
    bool lookup_by_port, donate_inputs, rewriting;
    const char *target_name, *symbol_prefix, *routine_file;
    const npr_parameter_value *parameters, *memories; /* `parameters` has all integers, the memories too */
    const npr_dtype *dtypes;                          /* in the order of strcmp */
    const npr_word *words;
    size_t parameter_count, memory_count, dtype_count;
} npr_settings;

const npr_settings *npr_settings_of(const npr_call *call);

/* These fail with the nearest known name. */
const npr_dtype *npr_find_dtype(npr_call *call, const char *name);
int64_t npr_find_parameter(npr_call *call, const char *name);

/* A tensor's elements as rules see them. It borrows the shape and the bytes, which must be as many as that needs. */
npr_value npr_tensor_array(npr_call *call, const char *dtype, const int64_t *shape, size_t rank, npr_bytes bytes);

/* ---- Args formats ---- */

typedef struct npr_format_item {
    size_t word; /* in the settings' `words` */
    int64_t column;
    int64_t sub_op;  /* or -1 */
    uint64_t number; /* the index or the value */
    bool starred, wildcard;
} npr_format_item;

typedef struct npr_parsed_format {
    const npr_format_item *items;
    size_t count;
    const char *fault; /* what is wrong after the last item, or NULL */
} npr_parsed_format;

/* Valid until the next format is parsed. */
npr_parsed_format npr_parse_format(npr_call *call, const char *text);
