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
bool npr_is_request(npr_call *call, npr_bytes text);

/* graph_json.c: the graph in a JSON text. The parsed text is held until the innermost npr_try() ends. */
npr_compile_request npr_read_graph(npr_call *call, npr_bytes text);

/* The text of a graph, with one tensor or op on a line. Tensors that nothing uses are left out. */
npr_text npr_graph_file(npr_call *call, const npr_compile_request *graph);

/* compiled_json.c: the files that a result has: those of the rules, pool.bin, and graph.json if it was edited. */
typedef NPR_LIST(npr_file) npr_files;
npr_files npr_files_of(npr_call *call, const npr_compile_result *result);

/* The text of plan.json, with one tensor or op on a line. `files` are written with it, and `rules` may be NULL. */
npr_text npr_plan_file(npr_call *call, const npr_compile_result *result, npr_files files, const npr_rules *rules);

/* How it says what a file holds. */
const char *npr_digest_text(npr_call *call, npr_bytes content);

/* Its member `arena` alone. */
void npr_add_arena(npr_call *call, npr_text *text, const npr_compile_result *result);
