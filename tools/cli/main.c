#include "cli/cli.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
    int argc;
    char **argv;
    cli_run run;
    int status;
} program;

void cli_load_rules(cli_run *run) {
    npr_rules rules = {.struct_size = sizeof rules,
                       .target = cli_value(run, OPT_TARGET),
                       .search_path = cli_search_path(run),
                       .settings = run->options[OPT_SET].items,
                       .setting_count = run->options[OPT_SET].count};
    npr_status status = npr_engine_load(run->engine, &rules);
    if (status != NPR_OK)
        npr_fail(run->setup, status, "%s", npr_engine_message(run->engine));
}

static int report(const cli_run *run, npr_status status, const char *message) {
    fflush(stdout);
    fprintf(stderr, "npurules: %s\n", message);
    if (status == NPR_MISUSE)
        fprintf(stderr, "Try 'npurules %s%s--help'.\n", run->command ? run->command->name : "",
                run->command ? " " : "");
    return status == NPR_MISUSE ? EXIT_USAGE : EXIT_REFUSED;
}

int cli_call(cli_run *run, void (*body)(npr_call *call, void *data), void *data) {
    cli_load_rules(run);
    if (cli_stdout_fault(true))
        return report(run, NPR_IO, cli_stdout_fault(true));
    npr_status status = npr_engine_run(run->engine, body, data);
    cli_end_search();
    const char *message = npr_engine_message(run->engine);
    if (status != NPR_OK && cli_value(run, OPT_JSON)) {
        /* A trace that is being printed has opened the object already. */
        npr_text error = {0};
        npr_add_json(run->setup, &error, "{\"code\":%s,\"message\":%s}", npr_status_name(status), message);
        printf("%s\"error\":%s}\n", run->json_opened ? "]," : "{", npr_text_string(run->setup, &error));
    }
    return status == NPR_OK ? EXIT_SUCCESS : report(run, status, message);
}

static void run_command(npr_call *call, void *data) {
    program *p = data;
    p->run.setup = call;
    p->run.engine = npr_engine_create(NULL);
    if (!p->run.engine)
        npr_fail_no_memory(call);
    cli_parse(&p->run, p->argc, p->argv);
    if (!p->run.command || cli_value(&p->run, OPT_HELP))
        cli_print_help(stdout, p->run.command);
    else
        p->status = p->run.command->run(&p->run);
}

enum { MIB = 1024 * 1024, HEAP_STEP = 12 * MIB };

/* Passes take and free much memory in turn. By default it would go back to the system and be faulted in each time. */
static void keep_freed_memory(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
    mallopt(M_TOP_PAD, HEAP_STEP);
#endif
}

/* A small compile would spend a tenth of its time faulting in the heap page by page. The gap makes the rest of the
 * heap start at a huge page, and is not touched. All of this is only advice. */
static void *prefer_huge_heap(void) {
    char *first = malloc(1);
    if (!first)
        return NULL;
    size_t gap = npr_bytes_to_huge_page(first);
    madvise(first + gap, HEAP_STEP - NPR_HUGE_PAGE, MADV_HUGEPAGE);
    char *grown = realloc(first, gap + 1);
    return grown ? grown : first;
}

int main(int argc, char **argv) {
    keep_freed_memory();
    /* A closed pipe or a full quota should be an error that is reported, after which nothing is left half done. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if our parent ignores it, no child's status could be had */
    if (!cli_open_streams())
        return EXIT_REFUSED;
    if (argc < 2) {
        cli_print_help(stderr, NULL);
        return EXIT_USAGE;
    }
    void *gap = prefer_huge_heap();
    program p = {.argc = argc, .argv = argv};
    char message[NPR_MESSAGE_SIZE];
    npr_arena arena = {.allocator = npr_system_allocator()};
    npr_call setup = {.arena = &arena, .message = message};
    if (strcmp(argv[1], "--version") == 0) {
        printf("npurules %s\n", npr_version());
    } else if (npr_try(&setup, run_command, &p) == NPR_BAD_RULES) {
        fprintf(stderr, "%s\n", message); /* each line starts with its file, as editors expect */
        p.status = EXIT_USAGE;
    } else if (setup.status != NPR_OK) {
        p.status = report(&p.run, setup.status, message);
    }
    const char *loss = cli_stdout_fault(false);
    if (loss && cli_replaced_files()) /* a failure would say that the earlier files are still there */
        fprintf(stderr, "npurules: warning: the files are written, but the summary is lost: %s\n", loss);
    else if (loss && p.status == EXIT_SUCCESS)
        p.status = report(&p.run, NPR_IO, loss);
    npr_engine_destroy(p.run.engine);
    npr_arena_free(&arena);
    free(gap);
    return p.status;
}
