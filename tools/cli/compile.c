#include "compile/compile.h"
#include "cli/cli.h"
#include "cli/import.h"
#include "core/names.h"
#include "core/suggest.h"
#include "report/report.h"
#include "json/eval.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    cli_run *run;
    npr_arena *input; /* holds the next two until the engine has copied them */
    cli_model model;
    npr_compile_request graph;
    npr_optional capacity;
    double time_limit;
    npr_graph_plan *plan;
    const npr_compile_result *result;
    const char *folder;
    bool has_further_outputs;
    size_t events;
} compiling;

static bool has_op(const npr_compile_request *graph, const char *name) {
    for (size_t i = 0; i < graph->op_count; i++)
        if (strcmp(graph->ops[i].name, name) == 0)
            return true;
    return false;
}

/* The ops that a rewrite makes of `conv` are called `conv.Load` and so on, unless its rule names them. */
static bool is_about(const compiling *job, const char *op, const char *wanted) {
    size_t length = strlen(wanted);
    return op && strncmp(op, wanted, length) == 0 &&
           (op[length] == '\0' || (op[length] == '.' && !has_op(&job->graph, op)));
}

static void print_event(void *user, const npr_trace_event *event) {
    compiling *job = user;
    const char *wanted = cli_value(job->run, OPT_OP);
    if (wanted && !is_about(job, event->op, wanted))
        return;
    if (job->run->json_opened)
        printf("%s\n%s", job->events ? "," : "", event->json);
    else
        cli_print_event(stdout, event->json);
    job->events++;
}

/* Only after planning are the names known that rewrites give. */
static void check_wanted_op(npr_call *call, const compiling *job) {
    npr_suggestion suggestion = {.wrong = cli_value(job->run, OPT_OP)};
    if (!suggestion.wrong || job->events > 0 || has_op(&job->graph, suggestion.wrong))
        return;
    for (size_t i = 0; i < job->result->graph->op_count; i++)
        npr_suggestion_offer(&suggestion, job->result->graph->ops[i].name);
    npr_fail(call, NPR_MISUSE, "there is no op \"%.200s\"%s", suggestion.wrong, npr_suggestion_text(call, &suggestion));
}

static void begin_explaining(npr_call *call, compiling *job) {
    job->run->json_opened = cli_value(job->run, OPT_JSON) != NULL;
    fputs(job->run->json_opened ? "{\"trace\":[" : "", stdout);
    call->listener.trace = print_event;
    call->listener.user = job;
}

static void read_model(npr_call *call, void *data) {
    compiling *job = data;
    job->model = cli_read_model(call, job->run, job->run->operands.items[0]);
}

/* In an npr_try() of its own, whose end releases the document. */
static void read_graph(npr_call *call, void *data) {
    compiling *job = data;
    job->graph = job->model.graph ? *job->model.graph : npr_read_graph(call, job->model.text);
}

static void apply_options(npr_call *call, compiling *job) {
    npr_compile_request *graph = &job->graph;
    size_t own_outputs = graph->outputs.count;
    job->folder = cli_apply_tensor_options(call, job->run, graph);
    job->has_further_outputs = graph->outputs.count > own_outputs;
    graph->donate_all = cli_value(job->run, OPT_DONATE_ALL) != NULL;
    graph->reorder = cli_value(job->run, OPT_REORDER) != NULL;
    graph->smallest = cli_value(job->run, OPT_SMALLEST) != NULL;
    graph->feed = cli_value(job->run, OPT_FEED) != NULL;
}

static void compile_graph(npr_call *call, void *data) {
    compiling *job = data;
    if (npr_try_in(call, job->input, read_graph, job) != NPR_OK)
        npr_fail(call, call->status, "%s", call->message);
    apply_options(call, job);
    job->graph.capacity = job->capacity;
    job->graph.time_limit = job->time_limit;
    if (cli_value(job->run, OPT_EXPLAIN) || cli_value(job->run, OPT_OP))
        begin_explaining(call, job);
    cli_begin_search(call);
    bool needs_names = cli_value(job->run, OPT_OP) != NULL; /* of the ops as they were before any rewrite */
    job->plan = npr_plan_and_release(call, &job->graph, needs_names ? NULL : job->input);
    job->result = npr_result_of(job->plan);
    cli_end_search();
    check_wanted_op(call, job);
}

static void print_warnings(const compiling *job) {
    size_t mismatches = 0;
    for (size_t i = 0; i < job->result->graph->op_count; i++)
        mismatches += job->result->ops[i].lookup_mismatch;
    if (mismatches > 0)
        fprintf(stderr,
                "npurules: warning: for %zu ops, sequential and by-port memcheck lookup differ; see \"warnings\" in "
                "plan.json\n",
                mismatches);
    for (const npr_kernel *kernel = job->result->kernels;
         kernel && kernel < job->result->kernels + job->result->kernel_count; kernel++) {
        if (kernel->result->caution) {
            fprintf(stderr, "npurules: warning: %s, and perhaps later kernels: %s\n", kernel->name,
                    kernel->result->caution);
            break;
        }
    }
}

/* Those whose elements the graph has are stored from there, and the others by the importer. */
static npr_bytes image_of(npr_call *call, const compiling *job, size_t space) {
    const npr_compile_result *result = job->result;
    const npr_compile_request *graph = result->graph;
    NPR_LIST(const char *) names = {0};
    NPR_LIST(int64_t) offsets = {0};
    NPR_LIST(size_t) given = {0};
    for (size_t t = 0; t < graph->tensor_count; t++) {
        if (!graph->tensors[t].constant || result->tensors[t].space != space)
            continue;
        if (strcmp(result->tensors[t].layout, "dense") != 0)
            npr_fail(call, NPR_BAD_INPUT,
                     "--constants: \"%.200s\" has the layout %s, whose order of bytes only the rules know; they can "
                     "write the image as a file, with placed(...)",
                     graph->tensors[t].name, result->tensors[t].layout);
        if (graph->tensors[t].data.data) {
            *NPR_PUSH(call, given) = t;
        } else {
            *NPR_PUSH(call, names) = graph->tensors[t].name;
            *NPR_PUSH(call, offsets) = result->tensors[t].offset;
        }
    }
    const char *path = job->run->operands.items[0];
    if (names.count > 0 && !cli_is_onnx(path))
        npr_fail(call, NPR_BAD_INPUT, "%s: --constants: the graph has no `data` for \"%.200s\"", path, names.items[0]);
    if (names.count + given.count == 0)
        return (npr_bytes){0};
    npr_bytes image =
        cli_constant_image(call, job->run, path, names.items, offsets.items, names.count, result->spaces[space].size);
    for (size_t i = 0; i < given.count; i++) {
        npr_bytes data = graph->tensors[given.items[i]].data;
        memcpy((char *)image.data + result->tensors[given.items[i]].offset, data.data, data.size);
    }
    return image;
}

static bool leaves_constant_to_caller(const npr_compile_result *result, size_t op) {
    npr_indices inputs = result->graph->ops[op].inputs;
    for (size_t i = 0; i < inputs.count && !result->ops[op].lowering.name; i++)
        if (inputs.items[i] != NPR_ABSENT && result->graph->tensors[inputs.items[i]].constant &&
            result->tensors[inputs.items[i]].size > 0)
            return true;
    return false;
}

/* An image of each space that holds constants. */
static void add_images(npr_call *call, const compiling *job, npr_files *files) {
    const npr_compile_result *result = job->result;
    size_t files_before = files->count;
    for (size_t s = 0; s < result->space_count; s++) {
        npr_file file = {npr_format(call, "%s.bin", result->spaces[s].name), image_of(call, job, s), .binary = true};
        if (file.content.data)
            *NPR_PUSH(call, *files) = file;
    }
    for (size_t op = 0; op < result->graph->op_count && files->count == files_before; op++)
        if (leaves_constant_to_caller(result, op))
            npr_fail(call, NPR_MISUSE,
                     "--constants: the target places no constant; its rules' tensor_spaces could give them a space");
}

static void compile(npr_call *call, void *data) {
    compiling *job = data;
    cli_run *run = job->run;
    const char *path = run->operands.items[0];
    job->input = npr_new_arena(call);
    npr_arena *home = cli_is_onnx(path) ? call->arena : job->input; /* the importer's text becomes graph.json */
    if (npr_try_in(call, home, read_model, job) != NPR_OK)
        npr_pass_on(call);
    if (npr_try(call, compile_graph, job) != NPR_OK)
        npr_fail(call, call->status, "%s: %s", path, call->message);

    const npr_compile_result *result = job->result;
    const char *title = result->graph->name && result->graph->name[0] ? result->graph->name : "graph";
    npr_files files = npr_files_of(call, result);
    if (cli_is_onnx(path) && !result->edited && !result->calls) {
        npr_bytes graph =
            job->has_further_outputs ? npr_text_bytes(npr_graph_file(call, result->graph)) : job->model.text;
        *NPR_PUSH(call, files) = (npr_file){.name = "graph.json", .content = graph};
    }
    if (cli_value(run, OPT_CONSTANTS))
        add_images(call, job, &files);
    npr_overview overview = npr_overview_of(call, result);
    npr_add_advice(call, &overview, result);
    npr_text report = npr_compile_report(call, title, job->plan, &overview);
    *NPR_PUSH(call, files) = (npr_file){.name = "report.html", .content = npr_text_bytes(report)};
    cli_write_folder(call, run, job->folder, files, result);
    print_warnings(job);
    if (!cli_value(run, OPT_JSON)) {
        cli_print_summary(call, title, result, &overview);
        fputs("  wrote      plan.json", stdout);
        for (size_t i = 0; i < files.count; i++)
            printf("%s%s", i + 1 < files.count ? ", " : " and ", files.items[i].name);
        printf(" in %s\n", job->folder);
        return;
    }
    npr_text summary = {0};
    npr_add_arena(call, &summary, result);
    printf("%s\"arena\":%s,\"segments\":%zu,\"kernels\":%zu}\n", run->json_opened ? "]," : "{",
           npr_text_string(call, &summary), result->segment_count, result->kernel_count);
}

int cli_compile(cli_run *run) {
    const char *folder = cli_value(run, cli_value(run, OPT_FOLDER) ? OPT_FOLDER : OPT_FURTHER_OUTPUT);
    if (!folder || !*folder)
        npr_fail(run->setup, NPR_MISUSE, "compile needs a folder to write to: -o DIR");
    compiling job = {
        .run = run, .capacity = cli_bytes(run, OPT_CAPACITY), .time_limit = cli_seconds(run, OPT_TIME_LIMIT)};
    return cli_call(run, compile, &job);
}
