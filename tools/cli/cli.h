/* The command line. A command runs as a call of the engine, so it too fails with npr_fail(); NPR_MISUSE is wrong usage.
 */
#pragma once

#include "api/engine.h"
#include "report/overview.h"
#include "json/eval.h"

#include <stdio.h>

enum { EXIT_REFUSED = 1, EXIT_USAGE = 2 };

/* ---- commands.c: what there is ---- */

typedef enum {
    OPT_TARGET,
    OPT_SET,
    OPT_RULES_PATH,
    OPT_OUTPUT,
    OPT_FOLDER,
    OPT_FURTHER_OUTPUT,
    OPT_CAPACITY,
    OPT_TIME_LIMIT,
    OPT_DONATE,
    OPT_DONATE_ALL,
    OPT_SHARE,
    OPT_REORDER,
    OPT_SMALLEST,
    OPT_FEED,
    OPT_CONSTANTS,
    OPT_DIM,
    OPT_SHAPE,
    OPT_EXPLAIN,
    OPT_OP,
    OPT_REPORT,
    OPT_INPUT,
    OPT_TIMEOUT,
    OPT_MINIMIZE,
    OPT_VALIDATE,
    OPT_COVERAGE,
    OPT_FILTER,
    OPT_SWEEP,
    OPT_SEED,
    OPT_BIND,
    OPT_MODEL,
    OPT_MACHINE,
    OPT_COMPILER,
    OPT_RUNNER,
    OPT_PROFILE,
    OPT_JSON,
    OPT_HELP,
    OPTION_COUNT
} cli_option;

typedef struct {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* its name in the help; NULL for a switch */
    const char *help;
} cli_option_info;

typedef struct cli_run cli_run;

typedef struct {
    const char *name, *operands, *summary, *details, *example;
    size_t least_operands, most_operands;
    uint64_t options; /* a bit for each cli_option */
    int (*run)(cli_run *run);
} cli_command;

extern const cli_option_info cli_options[OPTION_COUNT];
extern const cli_command cli_commands[]; /* the last has no name */

/* ---- options.c: what was asked for ---- */

typedef struct {
    const char **items;
    size_t count;
} cli_words;

struct cli_run {
    const cli_command *command;
    cli_words options[OPTION_COUNT]; /* a switch has "" for each time that it was given */
    cli_words operands;
    npr_engine *engine;
    bool json_opened; /* standard output is inside the list of `{"trace":[` */
    npr_call *setup;  /* its memory lasts as long as the program */
};

void cli_parse(cli_run *run, int argc, char **argv);

/* The option's last value, or NULL. */
const char *cli_value(const cli_run *run, cli_option option);
npr_optional cli_bytes(const cli_run *run, cli_option option);
double cli_seconds(const cli_run *run, cli_option option);

/* --rules-path, then NPURULES_PATH. */
const char *cli_search_path(const cli_run *run);

/* ---- main.c ---- */

/* Loads the rules that the options name. */
void cli_load_rules(cli_run *run);

/* Loads the rules, runs `body` as a call of the engine, prints its fault if any, and gives the exit status. */
int cli_call(cli_run *run, void (*body)(npr_call *call, void *data), void *data);

/* ---- help.c ---- */

void cli_print_help(FILE *to, const cli_command *command); /* NULL for the overview */

/* ---- streams.c ---- */

/* Puts a filter before stdout and stderr that escapes control characters. False for lack of memory. */
bool cli_open_streams(void);

/* Flushes stdout, and gives NULL or why something was lost. If more is `needed`, also why that would be lost. */
const char *cli_stdout_fault(bool needed);

/* As it is, except to a terminal. False with errno set. */
bool cli_write_all(int file, npr_bytes content);

/* ---- files.c ---- */

/* A whole file, or standard input for "-". */
npr_bytes cli_read_file(npr_call *call, const char *path, size_t limit);
npr_bytes cli_read_all(npr_call *call, int file, const char *name, size_t limit);

typedef struct {
    const char *path;
    npr_bytes content;
} cli_file;

/* Replaces all of the files or, if one cannot be written, none. */
void cli_write_files(npr_call *call, const cli_file *files, size_t count);
bool cli_replaced_files(void);

/* Fails early for paths that cli_write_files() would refuse, such as two for one file. Tells whether one is stdout. */
bool cli_check_outputs(npr_call *call, const cli_file *files, size_t count);

/* Whether both name one regular file. */
bool cli_is_same_file(const char *a, const char *b);

/* Fails if the output, which may be NULL, is the input. */
void cli_spare_input(npr_call *call, const char *input, const char *output);
void cli_make_folders(npr_call *call, const char *path);

/* ---- tensor_options.c ---- */

/* Adds --output, --donate and --share to the graph. Gives the folder to write to, which --output may have named. */
const char *cli_apply_tensor_options(npr_call *call, const cli_run *run, npr_compile_request *graph);

/* ---- folder.c ---- */

/* Writes `files` and then plan.json into the output folder, and removes those that only an earlier plan there had. */
void cli_write_folder(npr_call *call, const cli_run *run, const char *folder, npr_files files,
                      const npr_compile_result *result);

/* ---- summary.c ---- */

void cli_print_summary(npr_call *call, const char *title, const npr_compile_result *result,
                       const npr_overview *overview);

/* ---- requests.c: one request, or JSON Lines of them ---- */

typedef struct cli_requests cli_requests;

cli_requests *cli_open_requests(npr_call *call, const char *path);

/* The next request and the number of lines before it. False at the end. */
bool cli_next_request(cli_requests *requests, npr_bytes *text, size_t *lines_before);

/* ---- process.c ---- */

/* Runs a program, found on the PATH, with no shell. Gives its exit status, 128 plus a signal, or -1 if it did not
 * start. It is killed after `seconds` of processor time, unless that is 0. */
int cli_spawn(npr_call *call, const char *const *argv, bool capture_errors, unsigned seconds, npr_bytes *output);

/* A new folder, or NULL. It is removed when the program ends, by a signal too. */
const char *cli_temporary_folder(npr_call *call);

/* ---- terminal.c ---- */

/* Such as "1.25 MiB". */
const char *cli_human_bytes(npr_call *call, int64_t bytes);

/* From now until cli_end_search(), a search shows its progress on a terminal, and Ctrl-C stops it. */
void cli_begin_search(npr_call *call);
void cli_end_search(void);

/* ---- explain.c ---- */

/* Prints a trace event for people. */
void cli_print_event(FILE *to, const char *json);

/* ---- The commands ---- */

/* import.c: the text of a graph file, or of the graph in a model's file. */
npr_bytes cli_read_graph(npr_call *call, const cli_run *run, const char *path);

int cli_compile(cli_run *run);
int cli_eval(cli_run *run);
int cli_plan(cli_run *run);
int cli_import(cli_run *run);
int cli_script(cli_run *run); /* the command is lua/NAME.lua */
int cli_manual(cli_run *run);
int cli_completion(cli_run *run);
