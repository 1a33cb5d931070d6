/* Texts and arrays that ops define for the files, such as helper functions and packed weights. Each is kept once. */
#include "compile/emit/emit.h"

#include <string.h>

enum { MAX_KINDS = 1024 };

typedef struct {
    const char *kind, *first_op;
    int64_t number, offset, bytes;
    const char *text; /* "" for an array */
    const char *dtype;
    npr_bytes data;
    int64_t elements;
} definition;

/* The definitions of one kind so far. */
typedef struct {
    int64_t count, bytes;
} tally;

typedef struct npr_definitions {
    npr_arena *home;
    npr_names kinds;
    tally tallies[MAX_KINDS];
    npr_names keys;           /* each a kind, a dtype or "", and the value; with a terminator after the first two */
    NPR_LIST(definition) all; /* in step with `keys` */
    bool listed;              /* a file has read them, so it is too late for more */
} npr_definitions;

void npr_open_definitions(npr_graph_plan *plan) {
    plan->definitions = NPR_NEW(plan->context.call, npr_definitions, 1);
    plan->definitions->home = plan->context.call->arena;
}

/* That of a text is its bytes. */
static npr_value data_of(const npr_question *q) {
    const definition *d = q->subject;
    return npr_tensor_array(q->call, d->dtype, &d->elements, 1, d->data);
}

NPR_SOURCE(definition, NPR_MEMBER(definition, kind), NPR_MEMBER(definition, number), NPR_MEMBER(definition, offset),
           NPR_MEMBER(definition, bytes), NPR_MEMBER(definition, first_op), NPR_MEMBER(definition, text),
           NPR_MEMBER(definition, dtype), NPR_GETTER(data, data_of));

static npr_value facts_of(npr_call *call, const definition *d) {
    return npr_record_value(npr_new_record(call, &npr_definition_source, npr_copy(call, d, sizeof *d), NULL));
}

typedef struct {
    npr_graph_plan *plan;
    const char *op;
    npr_value value;
    npr_bytes key;
} defining;

static void add_definition(npr_call *call, void *data) {
    const defining *job = data;
    npr_definitions *definitions = job->plan->definitions;
    const char *kind = npr_copy_string(call, job->key.data, job->key.size);
    const char *dtype = kind + strlen(kind) + 1;
    const char *value = dtype + strlen(dtype) + 1;
    size_t size = job->key.size - (size_t)(value - kind);
    size_t kind_number = npr_names_add(call, &definitions->kinds, npr_key(kind));
    npr_limit(call, kind_number + 1, MAX_KINDS, "kinds of definition");
    tally *so_far = &definitions->tallies[kind_number];
    bool is_array = job->value.type == NPR_VALUE_ARRAY;
    *NPR_PUSH(call, definitions->all) = (definition){.kind = kind,
                                                     .first_op = job->op,
                                                     .number = so_far->count,
                                                     .offset = so_far->bytes,
                                                     .bytes = (int64_t)size,
                                                     .text = is_array ? "" : value,
                                                     .dtype = is_array ? dtype : "uint8",
                                                     .data = {value, size},
                                                     .elements = is_array ? job->value.array->count : (int64_t)size};
    npr_names_add(call, &definitions->keys, (npr_bytes){kind, job->key.size});
    so_far->count++;
    so_far->bytes = npr_add(call, so_far->bytes, (int64_t)size);
    job->plan->result.constant_bytes += is_array ? (int64_t)size : 0;
}

static npr_bytes key_of(npr_call *call, const char *kind, npr_value value) {
    bool is_array = value.type == NPR_VALUE_ARRAY;
    const char *dtype = is_array ? value.array->dtype.name : "";
    npr_bytes bytes = is_array ? value.array->bytes : npr_key(value.text);
    npr_text key = {0};
    npr_text_add(call, &key, kind, strlen(kind) + 1);
    npr_text_add(call, &key, dtype, strlen(dtype) + 1);
    npr_text_add(call, &key, bytes.data, bytes.size);
    return npr_text_bytes(key);
}

npr_value npr_define(const npr_question *q) {
    enum { KIND, VALUE, BYTES_FOR_A_STEP = 256 };
    npr_call *call = q->call;
    const npr_op_subject *op = q->subject;
    npr_graph_plan *plan = npr_require_plan(op->context);
    npr_definitions *definitions = plan->definitions;
    defining job = {.plan = plan, .op = op->op->name, .value = q->arguments[VALUE]};
    job.key = key_of(call, q->arguments[KIND].text, job.value);
    npr_charge(call, 1 + job.key.size / BYTES_FOR_A_STEP);
    size_t number = npr_names_find(&definitions->keys, job.key);
    if (number == NPR_ABSENT && definitions->listed)
        npr_fail(call, NPR_BAD_RULES,
                 "something new is defined after a file has read `definitions`; define it in the op's code");
    if (number == NPR_ABSENT) {
        number = definitions->all.count;
        npr_run_in(call, definitions->home, add_definition, &job);
    }
    return facts_of(call, &definitions->all.items[number]);
}

npr_value npr_list_definitions(const npr_graph_plan *plan) {
    npr_definitions *definitions = plan->definitions;
    definitions->listed = true;
    npr_list *list = npr_new_list(plan->context.call, definitions->all.count);
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = facts_of(plan->context.call, &definitions->all.items[i]);
    return npr_list_value(list);
}
