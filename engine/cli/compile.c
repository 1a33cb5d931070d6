#include "compile/compile.h"
#include "cli/cli.h"
#include "core/names.h"
#include "core/suggest.h"
#include "io/eval.h"
#include "io/report.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_VARIANTS_SHOWN = 8 };

typedef struct {
    cli_run *run;
    npr_bytes text;
    npr_optional capacity;
    double time_limit;
    const char *title;
    npr_compile_request graph;
    npr_compile_result result;
    size_t events;
} compiling;

static void print_event(void *user, const npr_trace_event *event) {
    compiling *job = user;
    const char *wanted = cli_value(job->run, OPT_OP);
    if (wanted && !(event->op && strcmp(event->op, wanted) == 0))
        return;
    if (job->run->json_opened)
        printf("%s\n%s", job->events++ ? "," : "", event->json);
    else
        cli_print_event(stdout, event->json);
}

static void begin_explaining(npr_call *call, compiling *job) {
    npr_suggestion suggestion = {.wrong = cli_value(job->run, OPT_OP)};
    bool found = !suggestion.wrong;
    for (size_t i = 0; i < job->graph.op_count && !found; i++) {
        found = strcmp(job->graph.ops[i].name, suggestion.wrong) == 0;
        npr_suggestion_offer(&suggestion, job->graph.ops[i].name);
    }
    if (!found)
        npr_fail(call, NPR_MISUSE, "there is no op \"%.200s\"%s", suggestion.wrong,
                 npr_suggestion_text(call, &suggestion));
    job->run->json_opened = cli_value(job->run, OPT_JSON) != NULL;
    fputs(job->run->json_opened ? "{\"trace\":[" : "", stdout);
    call->listener.trace = print_event;
    call->listener.user = job;
}

/* In an npr_try() of its own, whose end releases the document. */
static void read_graph(npr_call *call, void *data) {
    compiling *job = data;
    const char *name = NULL;
    job->graph = npr_read_graph(call, job->text, &name);
    job->title = name && *name ? name : "graph";
}

static void compile_graph(npr_call *call, void *data) {
    compiling *job = data;
    if (npr_try(call, read_graph, job) != NPR_OK)
        npr_fail(call, call->status, "%s", call->message);
    job->graph.capacity = job->capacity;
    job->graph.time_limit = job->time_limit;
    if (cli_value(job->run, OPT_EXPLAIN) || cli_value(job->run, OPT_OP))
        begin_explaining(call, job);
    cli_begin_search(call);
    job->result = npr_run_compile(call, &job->graph);
    cli_end_search();
}

static void print_concats(npr_call *call, const compiling *job) {
    const npr_compile_result *result = &job->result;
    size_t tiled = 0;
    size_t copied = 0;
    for (size_t i = 0; i < job->graph.op_count; i++) {
        tiled += result->ops[i].concat && result->ops[i].concat->tile_run_count > 0;
        copied += result->ops[i].concat && result->ops[i].concat->tile_run_count == 0;
    }
    if (tiled + copied == 0)
        return;
    printf("  concats    %zu as strided copies, %zu on the chip by %zu kernels", copied, tiled, result->kernel_count);
    npr_names variants = {0};
    size_t *counts = NPR_NEW(call, size_t, result->kernel_count);
    for (size_t i = 0; i < result->kernel_count; i++)
        counts[npr_names_add(call, &variants, npr_key(result->kernels[i].result->variant))]++;
    for (size_t i = 0; i < variants.keys.count && i < MAX_VARIANTS_SHOWN; i++)
        printf("%s%zu %s", i == 0 ? ": " : ", ", counts[i], npr_name_at(&variants, i));
    putchar('\n');
}

static void print_summary(npr_call *call, const compiling *job, const char *target) {
    const npr_compile_result *r = &job->result;
    npr_savings saved = npr_savings_of(&job->graph, r);
    npr_text title = {0};
    npr_text_add_quoted(call, &title, npr_format(call, "%.60s", job->title));
    npr_repair_utf8(npr_text_string(call, &title));
    printf("%s on %s: %zu ops, %zu tensors\n", title.items, target, job->graph.op_count, job->graph.tensor_count);
    printf("  arena      %s in %zu segment%s\n", cli_human_bytes(call, r->io_end), r->segment_count,
           r->segment_count == 1 ? "" : "s");
    printf("    reuse    %s", cli_human_bytes(call, r->reuse_end));
    if (r->reuse_end == r->lower_bound)
        puts(", the lower bound");
    else
        printf(", %.2f%% above the lower bound%s\n",
               100 * (double)(r->reuse_end - r->lower_bound) / (double)r->lower_bound,
               r->cancelled ? " when the search was stopped" : "");
    printf("    atomic   %s\n", cli_human_bytes(call, r->atomic_end - r->reuse_end));
    printf("    I/O      %s\n", cli_human_bytes(call, r->io_end - r->atomic_end));
    printf("  no copy    %" PRId64 " views (%s), %" PRId64 " in-place concats (%s), %" PRId64 " overwrites (%s)\n",
           saved.views.ops, cli_human_bytes(call, saved.views.bytes), saved.in_place_concats.ops,
           cli_human_bytes(call, saved.in_place_concats.bytes), saved.overwrites.ops,
           cli_human_bytes(call, saved.overwrites.bytes));
    print_concats(call, job);
    printf("  wrote      plan.json, kernels.h, pool.bin and report.html in %s\n", cli_value(job->run, OPT_OUTPUT));
}

static void print_warnings(const compiling *job) {
    size_t mismatches = 0;
    for (size_t i = 0; i < job->graph.op_count; i++)
        mismatches += job->result.ops[i].lookup_mismatch;
    if (mismatches > 0)
        fprintf(stderr,
                "npurules: warning: for %zu ops, sequential and by-port memcheck lookup differ; see \"warnings\" in "
                "plan.json\n",
                mismatches);
    for (const npr_kernel *kernel = job->result.kernels;
         kernel && kernel < job->result.kernels + job->result.kernel_count; kernel++) {
        if (kernel->result->caution) {
            fprintf(stderr, "npurules: warning: %s, and perhaps later kernels: %s\n", kernel->name,
                    kernel->result->caution);
            break;
        }
    }
}

static void compile(npr_call *call, void *data) {
    compiling *job = data;
    cli_run *run = job->run;
    const char *path = run->operands.items[0];
    job->text = cli_read_graph(call, run, path);
    if (npr_try(call, compile_graph, job) != NPR_OK)
        npr_fail(call, call->status, "%s: %s", path, call->message);

    const npr_compile_result *result = &job->result;
    const char *folder = cli_value(run, OPT_OUTPUT);
    const char *target = npr_settings_of(call)->target_name;
    npr_text report = npr_compile_report(call, job->title, target, &job->graph, result);
    cli_file files[] = {
        {npr_format(call, "%s/kernels.h", folder), npr_key(result->kernels_source)},
        {npr_format(call, "%s/pool.bin", folder), result->pool},
        {npr_format(call, "%s/report.html", folder), npr_text_bytes(report)},
        {npr_format(call, "%s/plan.json", folder), npr_text_bytes(npr_plan_file(call, &job->graph, result))},
    };
    cli_make_folders(call, folder);
    cli_write_files(call, files, NPR_COUNT(files));
    print_warnings(job);
    if (!cli_value(run, OPT_JSON)) {
        print_summary(call, job, target);
        return;
    }
    npr_text summary = {0};
    npr_add_arena(call, &summary, result);
    printf("%s\"arena\":%s,\"segments\":%zu,\"kernels\":%zu}\n", run->json_opened ? "]," : "{",
           npr_text_string(call, &summary), result->segment_count, result->kernel_count);
}

int cli_compile(cli_run *run) {
    const char *folder = cli_value(run, OPT_OUTPUT);
    if (!folder || !*folder)
        npr_fail(run->setup, NPR_MISUSE, "compile needs a folder to write to: -o DIR");
    compiling job = {
        .run = run, .capacity = cli_bytes(run, OPT_CAPACITY), .time_limit = cli_seconds(run, OPT_TIME_LIMIT)};
    return cli_call(run, compile, &job);
}
