/* JSON requests and results. The command line, npr_eval() and the Lua module all come through here. */
#pragma once

#include "json/json.h"

typedef struct npr_evaluation {
    npr_bytes request;
    size_t lines_before; /* in the file that it comes from */
    bool explain;
    const char *result; /* one line; an error object if the call then fails */
} npr_evaluation;

void npr_evaluate(npr_call *call, npr_evaluation *evaluation);

/* Whether the text is a whole request by itself: an object with a known "op". */
bool npr_is_request(npr_bytes text);

/* graph_json.c: the graph in a JSON text, and its name or NULL. The parsed text is held until npr_try() ends. */
npr_compile_request npr_read_graph(npr_call *call, npr_bytes text, const char **name);

/* compiled_json.c: the text of plan.json, with one tensor or op on a line; and its member `arena` alone.
 * `files` are the names of those that are written with it. */
npr_text npr_plan_file(npr_call *call, const npr_compile_request *graph, const npr_compile_result *result,
                       const char *const *files, size_t file_count);
void npr_add_arena(npr_call *call, npr_text *text, const npr_compile_result *result);
