/* Each JSON object is described once, by a table of fields that maps it to a struct, its row. The table drives reading,
 * writing and schemas/, which tools/schemas.c generates (build the target update_schemas).
 *
 * A new key is a member of the row and a line in the table, in the order of writing:
 *
 *     FIELD(op_row, may_overwrite, position, "What the schema says of it.", LIST),
 *
 * - An absent key leaves its member zero. A member that is zero, NULL, empty or not given is not written, unless the
 *   field is REQUIRED or ALWAYS. An `optional` can tell 0 from nothing.
 * - Where the JSON has more than a public struct, the row holds that beside further members. NPR_COLUMN() turns a
 * member of the rows that were read into an array.
 * - A record is a kind too, so a field can hold records, those of its own table included.
 * - What is irregular gets a kind with its own `read` or `write`; a record's hook calls npr_read_fields() or
 *   npr_write_fields() for the rest. A key that is only allowed, whatever it holds, is UNSTORED("origin", any, ...). */
#pragma once

#include "core/names.h"
#include "json/json.h"

/* JSON refers to things by name; the passes, by position. `names` are those of tensors or of buffers. */
typedef struct npr_json_names {
    npr_names names, ops;
} npr_json_names;

typedef struct npr_writer {
    npr_call *call;
    npr_text *text;
    const struct npr_kind *kind; /* what is being written */
    const npr_names *names;      /* of the tensors, where they are written by name */
    bool lines;                  /* each member of this record, and each item of its lists, gets a line */
} npr_writer;

/* One way of holding a JSON value in C. Records and choices need neither function. */
typedef struct npr_kind {
    size_t size;
    void (*read)(npr_node node, void *to);              /* `to` is zeroed */
    bool (*write)(npr_writer writer, const void *from); /* tells whether the value is other than its default */
    const char *schema;                                 /* with ' for ". For a record, what its fields cannot say */
    const char *const *words;                           /* of a choice, which is held as an enum; NULL ends them */
    const char *name;                                   /* of a record, or of what a name stands for */
    const struct npr_field *fields;                     /* of a record; {0} ends them */
    const struct npr_kind *shorthand;                   /* what `read` also takes in place of the record */
} npr_kind;

typedef struct npr_field {
    const char *key;
    size_t key_size;
    const npr_kind *kind;
    size_t offset, size;
    const char *about;
    const char *schema;   /* further keywords for the value, or for each item */
    const char *constant; /* JSON that is written as it stands, and not read */
    int least_items;      /* for the schema of a list */
    uint32_t bit;         /* a boolean that is this bit of its member */
    bool required;
    bool always;     /* written even if it has its default */
    bool list;       /* the member is a pointer that a size_t count follows, as in npr_items and the public structs */
    bool pointer;    /* the member points to the value, or is NULL; only for writing */
    bool even_empty; /* a list that is written unless its pointer is NULL */
    bool late;       /* read after the others, which declare the names that it uses */
} npr_field;

typedef struct npr_items {
    const void *items; /* NULL only if the key was absent */
    size_t count;
} npr_items;

/* Defines npr_NAME_json, which is read into a `type`. Its fields follow. */
#define NPR_RECORD(name_, type, ...)                                                                                   \
    extern const npr_field npr_##name_##_fields[];                                                                     \
    const npr_kind npr_##name_##_json = {sizeof(type), .name = #name_, .fields = npr_##name_##_fields, __VA_ARGS__};   \
    const npr_field npr_##name_##_fields[]

#define KEY(key, row, member, kind, ...)                                                                               \
    {                                                                                                                  \
        key, sizeof(key) - 1, &npr_##kind##_json, offsetof(row, member), sizeof(((row *)0)->member),                   \
            .about = __VA_ARGS__                                                                                       \
    }
#define FIELD(row, member, ...) KEY(#member, row, member, __VA_ARGS__)
#define INNER(row, part, member, ...) KEY(#member, row, part.member, __VA_ARGS__) /* NOLINT(*-macro-parentheses) */
#define UNSTORED(key, kind, ...)                                                                                       \
    { key, sizeof(key) - 1, &npr_##kind##_json, .about = __VA_ARGS__ }
#define WHOLE UNSTORED /* the kind sees the whole row */
#define OP(name) UNSTORED("op", any, "What is asked for.", .constant = "\"" #name "\"", REQUIRED)
#define REQUIRED .required = true
#define ALWAYS .always = true
#define LIST .list = true
#define MINIMUM(number) .schema = "{'minimum':" #number "}"
#define WORDS(...) sizeof(uint32_t), .words = ((const char *const[]){__VA_ARGS__, NULL})

/* kinds.c. The bounds in their schemas are enforced by the passes, which typed calls reach too. */
extern const npr_kind npr_integer_json, npr_natural_json, npr_position_json; /* int64_t, int64_t, size_t */
extern const npr_kind npr_real_json;                                         /* double */
extern const npr_kind npr_optional_json, npr_optional_boolean_json;          /* npr_optional */
extern const npr_kind npr_boolean_json, npr_string_json, npr_hex_json;       /* bool, const char *, npr_bytes */
extern const npr_kind npr_verbatim_json;                                     /* const char *, holding JSON */
extern const npr_kind npr_any_json, npr_object_json;                         /* nothing is kept */
extern const npr_kind npr_new_name_json, npr_new_op_name_json;               /* strings that enter the scope */
/* Names of the scope, each held as a size_t. An operand may be "", which is NPR_ABSENT. */
extern const npr_kind npr_tensor_name_json, npr_operand_name_json, npr_buffer_name_json, npr_op_name_json;

bool npr_is_integer(npr_node node); /* 64.0 is one */
int64_t npr_integer(npr_node node);
double npr_number(npr_node node);
const char *npr_string(npr_node node); /* not a copy */

void npr_read(npr_node node, const npr_kind *kind, void *to);
void npr_read_list(npr_node node, const npr_kind *item, void *to);
void npr_read_fields(npr_node node, void *row);
bool npr_write(npr_writer writer, const npr_kind *kind, const void *from);
bool npr_write_fields(npr_writer writer, const void *row);

/* One member of each of the rows in an npr_items, as an array. */
void *npr_column(npr_call *call, npr_items rows, size_t row_size, size_t offset, size_t size);
#define NPR_COLUMN(call, rows, row, member)                                                                            \
    npr_column(call, rows, sizeof(row), offsetof(row, member), sizeof(((row *)0)->member))

/* An op of npr_eval(). `run` is given the request's row, and fills the result's. */
typedef struct npr_eval_op {
    const char *name;
    const npr_kind *request, *result;
    void (*run)(npr_node node, void *request, void *result);
} npr_eval_op;

#define NPR_OPERATION(name)                                                                                            \
    const npr_eval_op npr_##name##_op = {#name, &npr_##name##_request_json, &npr_##name##_result_json, run_##name}

extern const npr_eval_op *const npr_eval_ops[]; /* NULL ends them */

/* Records that more than one file uses. */
extern const npr_kind npr_error_json, npr_graph_json, npr_plan_json, npr_segment_json, npr_concat_request_json,
    npr_bound_args_json, npr_warnings_json, npr_pair_json;
