/* JSON requests and results. The command line, npr_eval() and the Lua module all come through here. */
#pragma once

#include "core/names.h"
#include "io/json.h"

typedef struct npr_evaluation {
    npr_bytes request;
    size_t lines_before; /* in the file that it comes from */
    bool explain;
    const char *result; /* one line; an error object if the call then fails */
} npr_evaluation;

void npr_evaluate(npr_call *call, npr_evaluation *evaluation);

/* Whether the text is a whole request by itself: an object with a known "op". */
bool npr_is_request(npr_bytes text);

/* Each op decodes its request, runs its pass, and encodes the result. They give NULL for lack of memory. */
typedef json_t *npr_operation(npr_node request);

npr_operation npr_eval_split, npr_eval_pool, npr_eval_unpool, npr_eval_target;          /* memory_json.c */
npr_operation npr_eval_plan;                                                            /* plan_json.c */
npr_operation npr_eval_args, npr_eval_memcheck, npr_eval_tensor_size, npr_eval_regions; /* tiling_json.c */
npr_operation npr_eval_concat;                                                          /* concat_json.c */
npr_operation npr_eval_graph, npr_eval_compile;                                         /* graph_json.c */

/* Pieces that more than one op uses. */

json_t *npr_segment_json(npr_segment segment);
json_t *npr_arena_json(const npr_compile_result *result);
json_t *npr_args_json(const npr_args_result *result, bool bound);
json_t *npr_concat_request_json(const npr_concat_request *request);
const char *npr_to_hex(npr_call *call, npr_bytes bytes);

/* names_json.c: lists of names, as positions in a table of names. */
void npr_declare_name(npr_names *names, npr_node name);
size_t npr_index_of(const npr_names *names, npr_node name, const char *what);
npr_indices npr_indices_of(const npr_names *names, npr_node list, const char *what, bool may_be_absent);

npr_compile_request npr_read_graph(npr_node graph);

/* compiled_json.c: the text of plan.json, with one tensor or op on a line. */
npr_text npr_plan_file(npr_call *call, const npr_compile_request *graph, const npr_compile_result *result);
