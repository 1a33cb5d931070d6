#include "json/eval.h"
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

static void print_event(void *user, const npr_trace_event *event) {
    (void)user;
    cli_print_event(stderr, event->json);
}

static void evaluate(npr_call *call, void *evaluation) {
    npr_evaluate(call, evaluation);
}

int cli_eval(cli_run *run) {
    const char *path = run->operands.count ? run->operands.items[0] : "-";
    npr_evaluation evaluation = {.explain = cli_value(run, OPT_EXPLAIN) != NULL};
    cli_load_rules(run);
    if (evaluation.explain && !cli_value(run, OPT_JSON))
        npr_engine_listen(run->engine, &(npr_listener){.struct_size = sizeof(npr_listener), .trace = print_event});
    cli_requests *requests = cli_open_requests(run->setup, path);
    int status = EXIT_SUCCESS;
    while (!ferror(stdout) && cli_next_request(requests, &evaluation.request, &evaluation.lines_before)) {
        evaluation.result = NULL;
        if (npr_engine_run(run->engine, evaluate, &evaluation) != NPR_OK) {
            fprintf(stderr, "npurules: %s:%zu: %s\n", strcmp(path, "-") == 0 ? "standard input" : path,
                    evaluation.lines_before + 1, npr_engine_message(run->engine));
            status = EXIT_REFUSED;
        }
        puts(evaluation.result ? evaluation.result
                               : "{\"error\":{\"code\":\"no_memory\",\"message\":\"out of memory\"}}");
        fflush(stdout); /* the other end of a pipe may wait for this before it sends more */
    }
    return status;
}
