/* The rules in force, as the passes see them: settings, tables, and answers to questions. No Lua shows through. */
#pragma once

#include "policy/value.h"

typedef struct npr_policy npr_policy;

/* ---- Life cycle ---- */

/* Loads rules into a new policy, which the caller owns. */
npr_policy *npr_policy_load(npr_call *call, const npr_rules *rules);
void npr_policy_destroy(npr_policy *policy);

/* JSON, as npurules.h describes it for npr_engine_check() and npr_engine_describe(). */
const char *npr_policy_check(npr_call *call, const npr_rules *rules);
const char *npr_policy_describe(npr_call *call);

/* ---- Tabulated decisions ---- */

enum { NPR_MAX_RESULTS = 3 };

/* A decision's results in the order of schemas/decisions.lua. A boolean is 0 or 1, and a choice is its position. */
typedef struct npr_cell {
    int64_t results[NPR_MAX_RESULTS];
} npr_cell;

typedef enum {
    NPR_SPLIT_COUNTS,
    NPR_SPLIT_CUT,
    NPR_SPLIT_GROUP,
    NPR_POOL_SHARE,
    NPR_ARG_FOLD,
    NPR_ARG_SIZE,
    NPR_ARG_RECORD,
    NPR_STORAGE_REGION,
    NPR_TABLE_COUNT
} npr_table;

/* One cell for each combination of facts, which are the digits of its index in the order of schemas/facts.lua. */
const npr_cell *npr_cells(npr_call *call, npr_table table);

void npr_trace_cell(npr_call *call, npr_table table, size_t index);

static inline const int64_t *npr_look_up(npr_call *call, npr_table table, size_t index) {
    const npr_cell *cells = npr_cells(call, table);
    if (call->listener.trace)
        npr_trace_cell(call, table, index);
    return cells[index].results;
}

/* ---- Settings ---- */

typedef struct npr_parameter_value {
    const char *name;
    int64_t value;
} npr_parameter_value;

typedef struct npr_dtype {
    const char *name;
    int64_t bits;
    const char *ctype; /* or NULL */
} npr_dtype;

typedef enum { NPR_COUNTS_NOTHING, NPR_COUNTS_PORTS, NPR_COUNTS_INSTANCES } npr_counted;
typedef enum { NPR_WILDCARD_KEEP, NPR_WILDCARD_EXPAND, NPR_WILDCARD_REFUSE } npr_wildcard;

/* An entry of the rules' `arguments`. */
typedef struct npr_word {
    const char *canonical, *kind, *fields;
    npr_arg_form form;
    npr_counted counts;
    npr_wildcard wildcard;
    bool output, wide_index;
} npr_word;

/* What schemas/settings.lua marks as required. */
typedef struct npr_settings {
    int64_t pool_dedup_limit, block_alignment, tensor_alignment, tensor_padding, max_rank, max_sub_op_index,
        max_tiling_size, tiling_alignment, tiling_capacity_alignment, block_bytes, max_printed_constant, device_memory,
        ub;
    bool lookup_by_port;
    const char *target_name, *symbol_prefix;
    const npr_parameter_value *parameters, *memories; /* `parameters` has all integers, the memories too */
    const npr_dtype *dtypes;                          /* in the order of strcmp */
    const npr_word *words;
    size_t parameter_count, memory_count, dtype_count;
} npr_settings;

const npr_settings *npr_settings_of(const npr_call *call);

/* These fail with the nearest known name. */
const npr_dtype *npr_find_dtype(npr_call *call, const char *name);
int64_t npr_find_parameter(npr_call *call, const char *name);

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

/* ---- Questions ---- */

/* As in schemas/facts.lua. */
typedef enum {
    NPR_SCOPE_ARENA,
    NPR_SCOPE_BLOCK,
    NPR_SCOPE_RUN,
    NPR_SCOPE_BUFFER,
    NPR_SCOPE_SLOT,
    NPR_SCOPE_ARGUMENT,
    NPR_SCOPE_ENTRY,
    NPR_SCOPE_CONCAT,
    NPR_SCOPE_TENSOR,
    NPR_SCOPE_KERNEL,
    NPR_SCOPE_FILE,
    NPR_SCOPE_OP,
    NPR_SCOPE_OPERAND,
    NPR_SCOPE_STORAGE,
    NPR_SCOPE_PLAN,
    NPR_SCOPE_SUBPROBLEM,
    NPR_SCOPE_COUNT
} npr_scope_id;

typedef struct npr_fact {
    const char *name; /* for the reader; it is the position that counts */
    npr_value value;
} npr_fact;

/* A record with these raw facts, which are in the order of schemas/facts.lua. It keeps what is derived from them in the
 * call's arena, so a rewind to any point after its making ends it. */
npr_record *npr_new_record(npr_call *call, npr_scope_id scope, const npr_fact *facts, size_t count);

/* Settles an integer that the rules would otherwise decide, if it is given. */
void npr_override(npr_record *record, const char *name, npr_optional value);

/* A derived fact, by one of these names:
 *
 *     name        a formula, or a result of a decision
 *     ?name       an optional result, which may be nothing
 *     #decision   the rule that wins, once it has had its chance to refuse
 *     #code       the text of the concat's variant
 *     $template   the text of a template */
npr_value npr_ask(npr_call *call, npr_record *record, const char *name);

/* The same for a "#decision". */
npr_rule npr_ask_rule(npr_call *call, npr_record *record, const char *name);
