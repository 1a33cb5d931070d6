#include "cli/cli.h"

#include "core/checked.h"
#include "core/suggest.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_LONG_CODE = 256 };

static const cli_command *find_command(npr_call *call, const char *name) {
    npr_suggestion suggestion = {.wrong = name};
    for (const cli_command *command = cli_commands; command->name; command++) {
        if (strcmp(command->name, name) == 0)
            return command;
        npr_suggestion_offer(&suggestion, command->name);
    }
    npr_fail(call, NPR_MISUSE, "unknown command \"%.100s\"%s", name, npr_suggestion_text(call, &suggestion));
}

static bool accepts(const cli_run *run, int option) {
    return option == OPT_HELP || (run->command->options >> option & 1);
}

static _Noreturn void refuse_option(const cli_run *run, const char *word) {
    npr_call *call = run->setup;
    npr_suggestion suggestion = {.wrong = npr_copy_string(call, word, strcspn(word, "="))};
    for (int option = 0; option < OPTION_COUNT; option++)
        if (accepts(run, option))
            npr_suggestion_offer(&suggestion, npr_format(call, "--%s", cli_options[option].name));
    npr_fail(call, NPR_MISUSE, "%s has no option %.100s%s", run->command->name, suggestion.wrong,
             npr_suggestion_text(call, &suggestion));
}

/* Whether the first `length` bytes of `word` are in a list that has a space before and after each word. */
static bool is_among(const cli_run *run, const char *word, size_t length, const char *list) {
    return !memchr(word, ' ', length) && strcasestr(list, npr_format(run->setup, " %.*s ", (int)length, word));
}

/* MiniMalloc's switches may be written --validate=true. */
static void record(cli_run *run, int option, const char *value) {
    cli_words *words = &run->options[option];
    if (!cli_options[option].value && value && !is_among(run, value, strlen(value), " true t yes y 1 ")) {
        if (!is_among(run, value, strlen(value), " false f no n 0 "))
            npr_fail(run->setup, NPR_MISUSE, "--%s takes no value", cli_options[option].name);
        words->count = 0;
    } else {
        words->items[words->count++] = value ? value : "";
    }
}

/* The rest of MiniMalloc's command line: --noSWITCH, and what steers its own search. Tells whether that was the option.
 */
static bool take_minimalloc_option(cli_run *run, int argc, char **argv) {
    static const char switches[] =
        " print_solution canonical_only section_inference dynamic_ordering check_dominance "
        "unallocated_floor static_preordering dynamic_decomposition monotonic_floor hatless_pruning ";
    const char *word = argv[optind - 1] + strlen("--");
    size_t negation = strncmp(word, "no", 2) == 0 ? 2 : 0;
    size_t length = strcspn(word, "=");
    for (int option = OPT_MINIMIZE; option <= OPT_VALIDATE && negation; option++) {
        if (strcmp(word + negation, cli_options[option].name) == 0) {
            record(run, option, "false");
            return true;
        }
    }
    bool takes_value = is_among(run, word, length, " preordering_heuristics ");
    if (!takes_value && !is_among(run, word + negation, length - negation, switches))
        return false;
    if (takes_value && !word[length] && optind++ == argc)
        npr_fail(run->setup, NPR_MISUSE, "--%s needs a value", word);
    fprintf(stderr, "npurules: note: MiniMalloc's option --%.*s is ignored\n", (int)length, word);
    return true;
}

static void read_options(cli_run *run, int argc, char **argv) {
    struct option known[OPTION_COUNT + 1] = {0};
    for (int option = 0, count = 0; option < OPTION_COUNT; option++) {
        run->options[option].items = NPR_NEW(run->setup, const char *, (size_t)argc);
        if (accepts(run, option))
            known[count++] = (struct option){cli_options[option].name,
                                             cli_options[option].value ? required_argument : optional_argument, NULL,
                                             FIRST_LONG_CODE + option};
    }
    run->operands.items = NPR_NEW(run->setup, const char *, (size_t)argc);
    opterr = 0;
    for (int code; (code = getopt_long(argc, argv, "-:ho:t:", known, NULL)) != -1;) {
        int option = code - FIRST_LONG_CODE;
        for (int i = 0; i < OPTION_COUNT; i++)
            option = cli_options[i].letter == code && accepts(run, i) ? i : option;
        if (code == 1)
            run->operands.items[run->operands.count++] = optarg;
        else if (code == ':')
            npr_fail(run->setup, NPR_MISUSE, "%s needs a value", argv[optind - 1]);
        else if (code == '?' && !optopt && accepts(run, OPT_INPUT) && take_minimalloc_option(run, argc, argv))
            continue;
        else if (option < 0)
            refuse_option(run, code == '?' && !optopt ? argv[optind - 1]
                                                      : npr_format(run->setup, "-%c", code == '?' ? optopt : code));
        else
            record(run, option, optarg);
    }
    while (optind < argc)
        run->operands.items[run->operands.count++] = argv[optind++];
}

void cli_parse(cli_run *run, int argc, char **argv) {
    bool wants_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0;
    if (wants_help && argc == 2)
        return;
    run->command = find_command(run->setup, argv[1 + wants_help]);
    read_options(run, argc - 1, argv + 1);
    if (wants_help)
        record(run, OPT_HELP, NULL);
    const cli_command *command = run->command;
    size_t count = run->operands.count;
    if (!cli_value(run, OPT_HELP) && (count < command->least_operands || count > command->most_operands))
        npr_fail(run->setup, NPR_MISUSE, "usage: npurules %s %s [OPTION...]", command->name, command->operands);
}

const char *cli_value(const cli_run *run, cli_option option) {
    return run->options[option].count ? run->options[option].items[run->options[option].count - 1] : NULL;
}

npr_optional cli_bytes(const cli_run *run, cli_option option) {
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    const char *text = cli_value(run, option);
    if (!text)
        return (npr_optional){0};
    char *unit;
    errno = 0;
    int64_t number = strtoll(text, &unit, 10);
    for (size_t i = 0; i < NPR_COUNT(units) && unit > text && errno == 0; i++)
        if (strcmp(unit, units[i]) == 0 && number >= 0 && number <= INT64_MAX >> (10 * i))
            return npr_given(number << (10 * i));
    npr_fail(run->setup, NPR_MISUSE, "--%s: \"%.100s\" is no number of bytes, such as 65536 or 64KiB",
             cli_options[option].name, text);
}

/* A number of seconds, or a duration such as 1m30s. "inf" is no limit, which is 0. */
double cli_seconds(const cli_run *run, cli_option option) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
    const char *text = cli_value(run, option);
    if (!text || strcmp(text, "inf") == 0)
        return 0;
    double total = 0;
    char *at = (char *)text;
    do {
        const char *start = at;
        double number = strtod(start, &at);
        size_t unit = 0;
        while (unit < NPR_COUNT(units) && strncmp(at, units[unit].name, strlen(units[unit].name)) != 0)
            unit++;
        bool bare = start == text && !*at;
        if (at == start || !isfinite(number) || number < 0 || (unit == NPR_COUNT(units) && !bare))
            npr_fail(run->setup, NPR_MISUSE, "--%s: \"%.100s\" is no time, such as 10, 0.5s or 1m30s",
                     cli_options[option].name, text);
        total += bare ? number : number * units[unit].seconds;
        at += bare ? 0 : strlen(units[unit].name);
    } while (*at);
    return fmax(total, 1e-9);
}

const char *cli_search_path(const cli_run *run) {
    npr_text path = {0};
    for (size_t i = 0; i < run->options[OPT_RULES_PATH].count; i++)
        npr_text_format(run->setup, &path, "%s:", run->options[OPT_RULES_PATH].items[i]);
    const char *from_environment = getenv("NPURULES_PATH");
    npr_text_add_string(run->setup, &path, from_environment ? from_environment : "");
    return npr_text_string(run->setup, &path);
}
