/* What `compile` tells a person of the plan. */
#include "cli/cli.h"
#include "core/names.h"
#include "core/sort.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_WORDS_SHOWN = 8, MAX_REASONS_SHOWN = 8, MAX_OPS_SHOWN = 8, MAX_FLAGS_SHOWN = 200 /* bytes */ };

static const char *counted(npr_call *call, int64_t count, const char *noun) {
    return npr_format(call, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *saving(npr_call *call, npr_tally saved, const char *noun) {
    return npr_format(call, "%s (%s)", counted(call, saved.ops, noun), cli_human_bytes(call, saved.bytes));
}

/* How often each word has come up. */
typedef struct {
    npr_names words;
    NPR_LIST(int64_t) counts;
    int64_t total;
} word_counts;

static void count_word(npr_call *call, word_counts *seen, const char *word) {
    size_t number = npr_names_add(call, &seen->words, npr_key(word));
    if (number == seen->counts.count)
        *NPR_PUSH(call, seen->counts) = 0;
    seen->counts.items[number]++;
    seen->total++;
}

/* Prints "3 kernels on npu, 1 kernel on cpu" or the like. Without a noun there are bare numbers. */
static void print_counts(npr_call *call, const word_counts *seen, const char *noun, const char *link) {
    for (size_t i = 0; i < seen->counts.count && i < MAX_WORDS_SHOWN; i++) {
        int64_t count = seen->counts.items[i];
        printf("%s%s %s%s", i ? ", " : "", noun ? counted(call, count, noun) : npr_format(call, "%" PRId64, count),
               link, npr_name_at(&seen->words, i));
    }
    fputs(seen->counts.count > MAX_WORDS_SHOWN ? ", ..." : "", stdout);
}

static void print_concats(npr_call *call, const npr_compile_request *graph, const npr_compile_result *result) {
    size_t tiled = 0;
    size_t copied = 0;
    for (size_t i = 0; i < graph->op_count; i++) {
        tiled += result->ops[i].concat && result->ops[i].concat->tile_run_count > 0;
        copied += result->ops[i].concat && result->ops[i].concat->tile_run_count == 0;
    }
    if (tiled + copied == 0)
        return;
    printf("  concats    %zu as strided copies, %zu on the chip by %s", copied, tiled,
           counted(call, (int64_t)result->kernel_count, "kernel"));
    word_counts variants = {0};
    for (size_t i = 0; i < result->kernel_count; i++)
        count_word(call, &variants, result->kernels[i].result->variant);
    fputs(variants.total > 0 ? ": " : "", stdout);
    print_counts(call, &variants, NULL, "");
    putchar('\n');
}

static void print_excess(npr_call *call, const npr_compile_result *r) {
    static const char *const causes[][2] = {
        {"fixed_addresses", "fixed addresses"}, {"parts", "parts"}, {"gaps", "gaps"}};
    if (r->reuse_end == r->lower_bound) {
        printf(", the lower bound for %s sharing\n", r->order ? "this order and" : "the graph's order and this");
        return;
    }
    printf(", %.2f%% above the lower bound", 100 * (double)(r->reuse_end - r->lower_bound) / (double)r->lower_bound);
    const char *separator = ":";
    for (const npr_cause *cause = r->spaces[0].causes; cause < r->spaces[0].causes + r->spaces[0].cause_count;
         cause++) {
        for (size_t i = 0; i < NPR_COUNT(causes); i++) {
            if (cause->bytes > 0 && strcmp(cause->name, causes[i][0]) == 0) {
                printf("%s %s for %s", separator, cli_human_bytes(call, cause->bytes), causes[i][1]);
                separator = ",";
            }
        }
    }
    putchar('\n');
}

/* After the name of the fastest space: how many tensors it had no place for. */
static const char *of_fastest(npr_call *call, const npr_compile_result *r) {
    int64_t elsewhere = 0;
    for (size_t t = 0; t < r->graph->tensor_count; t++)
        elsewhere += r->tensors[t].why_here != NULL;
    if (elsewhere == 0)
        return "";
    return npr_format(call, "; %s had to go to a slower one", counted(call, elsewhere, "tensor"));
}

static void print_spaces(npr_call *call, const npr_compile_result *r, const npr_overview *overview) {
    for (const npr_space *space = r->spaces; space < r->spaces + r->space_count; space++) {
        if (space > r->spaces && space->size == 0)
            continue;
        printf("  %-10s %s", space->name, cli_human_bytes(call, space->size));
        bool has_regions = space == r->spaces && (r->segment_count > 0 || r->io_end > r->reuse_end);
        if (npr_memory_size(space).given && !has_regions)
            printf(" of %s", cli_human_bytes(call, space->capacity.value));
        if (space > r->spaces) {
            putchar('\n');
        } else if (!has_regions) {
            print_excess(call, r);
        } else {
            printf(" in %s\n", counted(call, (int64_t)r->segment_count, "segment"));
            printf("    reuse    %s", cli_human_bytes(call, r->reuse_end));
            print_excess(call, r);
            printf("    atomic   %s\n", cli_human_bytes(call, r->atomic_end - r->reuse_end));
            printf("    I/O      %s\n", cli_human_bytes(call, r->io_end - r->atomic_end));
        }
    }
    if (overview->fastest != NPR_ABSENT)
        printf("  fastest    %s%s\n", r->spaces[overview->fastest].name, of_fastest(call, r));
}

/* ---- A network ---- */

static const char *human_count(npr_call *call, int64_t count) {
    if (count < 1000)
        return npr_format(call, "%" PRId64, count);
    const char *unit = "kMGTPE";
    double amount = (double)count / 1000;
    for (; amount >= 999.5; unit++)
        amount /= 1000;
    return npr_format(call, "%.*f %c", (amount < 9.995) + (amount < 99.95), amount, *unit);
}

static const char *rule_at(npr_call *call, npr_rule rule) {
    return npr_format(call, "%s at %s:%" PRId64, rule.name, npr_short_path(call, rule.file), rule.line);
}

/* The end of a long name tells more than its start, which it shares with its whole layer. */
static const char *short_name(npr_call *call, const char *name, size_t most) {
    const char *end = name + strlen(name);
    const char *start = strlen(name) > most ? end - most + strlen("...") : name;
    while ((*start & 0xc0) == 0x80)
        start++;
    npr_text quoted = {0};
    npr_text_add_quoted(call, &quoted, start > name ? npr_format(call, "...%s", start) : name);
    return npr_text_string(call, &quoted);
}

static void print_op_work(npr_call *call, const npr_op *op, const npr_op_plan *plan) {
    npr_rule kernel = plan->variant.name ? plan->variant : plan->lowering;
    printf("    %-26s %-17.17s %7s %9s", short_name(call, op->name, 24), op->type, human_count(call, plan->macs),
           cli_human_bytes(call, plan->weight_bytes));
    if (kernel.name || plan->unit)
        printf("  %s", kernel.name ? rule_at(call, kernel) : plan->unit);
    for (size_t i = 0; i < op->rewrite_count; i++)
        printf("%s%s", i ? ", " : "; made by ", op->rewrites[i].name);
    putchar('\n');
}

/* The ops with the most MACs. */
static void print_work(npr_call *call, const npr_compile_result *r, const npr_overview *overview) {
    NPR_LIST(npr_keyed) working = {0};
    for (size_t op = 0; op < r->graph->op_count; op++)
        if (r->ops[op].macs > 0 || r->ops[op].weight_bytes > 0)
            *NPR_PUSH(call, working) = (npr_keyed){-r->ops[op].macs, op};
    if (working.count == 0)
        return;
    npr_sort(call, working.items, working.count);
    printf("  work       %s MACs and %s of weights, in %s\n", human_count(call, overview->macs),
           cli_human_bytes(call, overview->weight_bytes), counted(call, (int64_t)working.count, "op"));
    printf("    %-26s %-17s %7s %9s  %s\n", "op", "type", "MACs", "weights", "kernel");
    for (size_t i = 0; i < working.count && i < MAX_OPS_SHOWN; i++)
        print_op_work(call, &r->graph->ops[working.items[i].index], &r->ops[working.items[i].index]);
    if (working.count > MAX_OPS_SHOWN)
        printf("    report.html has the other %zu\n", working.count - MAX_OPS_SHOWN);
}

static bool writes_c(const npr_compile_result *r) {
    for (size_t i = 0; i < r->file_count; i++)
        if (strrchr(r->files[i].name, '.') && strcmp(strrchr(r->files[i].name, '.'), ".c") == 0)
            return true;
    return false;
}

static void print_footprint(npr_call *call, const npr_compile_result *r, const npr_overview *overview) {
    printf("  needs      %s of RAM, besides the stack\n", cli_human_bytes(call, overview->ram));
    printf("             %s of flash for constants, besides code%s\n", cli_human_bytes(call, overview->flash),
           writes_c(r) ? " and its tables, which only a C compiler can size" : "");
}

/* ---- How ops run ---- */

static void print_order(npr_call *call, const npr_compile_result *r) {
    if (r->order)
        printf("  order      changed, as plan.json lists it, which saves %s\n",
               cli_human_bytes(call, r->reordering_saves));
    else if (r->graph->reorder)
        puts("  order      the graph's; none was found that needs less");
    else if (r->reordering_saves > r->io_end / NPR_MUCH_SAVING)
        printf("  order      --reorder would save about %s\n", cli_human_bytes(call, r->reordering_saves));
}

static void print_advice(npr_call *call, const npr_compile_result *r, const npr_overview *overview) {
    if (overview->feeding_saves > r->io_end / NPR_MUCH_SAVING)
        printf("  feeding    --smallest --feed would save about %s more\n",
               cli_human_bytes(call, overview->feeding_saves));
    if (overview->sharing_saves <= r->io_end / NPR_MUCH_SAVING)
        return;
    const char *flags = overview->shares;
    if (strlen(flags) > MAX_FLAGS_SHOWN)
        flags =
            npr_format(call, "the %s in report.html", counted(call, (int64_t)overview->share_count, "--share flag"));
    printf("  sharing    %s would save %s\n", flags, cli_human_bytes(call, overview->sharing_saves));
}

static void print_code(const npr_compile_request *graph, const npr_compile_result *r) {
    size_t kernels = 0;
    size_t generated = 0;
    for (size_t i = 0; i < graph->op_count; i++) {
        kernels += r->ops[i].action == NPR_ACTION_KERNEL;
        generated += r->ops[i].code != NULL;
    }
    printf("  kernels    %zu generated, %zu left to the caller\n", generated, kernels - generated);
}

static void print_stripes(npr_call *call, const npr_compile_result *r) {
    const npr_compile_request *graph = r->graph;
    bool *counts = NPR_NEW(call, bool, graph->op_count); /* by group */
    int64_t ops = 0;
    int64_t groups = 0;
    for (size_t i = 0; i < graph->op_count; i++) {
        if (!r->ops[i].stripes)
            continue;
        ops++;
        groups += !counts[r->ops[i].group];
        counts[r->ops[i].group] = true;
    }
    if (ops > 0)
        printf("  stripes    %s in %s, with %s", counted(call, ops, "op"), counted(call, groups, "group"),
               counted(call, (int64_t)r->call_count, "call"));
    if (ops > 0 && graph->smallest)
        printf(", which saves %s%s", cli_human_bytes(call, r->stripes_save),
               graph->feed ? " more than --feed alone" : "");
    if (ops > 0)
        putchar('\n');
    if (!graph->smallest && ops == 0 && r->stripes_save > r->io_end / NPR_MUCH_SAVING)
        printf("  stripes    --smallest would save about %s\n", cli_human_bytes(call, r->stripes_save));
}

static void print_units(npr_call *call, const npr_compile_result *r) {
    word_counts units = {0};
    for (size_t i = 0; i < r->graph->op_count; i++)
        if (r->ops[i].unit && r->ops[i].action == NPR_ACTION_KERNEL)
            count_word(call, &units, r->ops[i].unit);
    if (units.total == 0)
        return;
    fputs("  units      ", stdout);
    print_counts(call, &units, "kernel", "on ");
    puts(units.counts.count == 1 ? ", and none on any other" : "");
}

static void print_streams(npr_call *call, const npr_compile_result *r) {
    word_counts streams = {0};
    int64_t waits = 0;
    for (size_t i = 0; i < r->graph->op_count; i++) {
        if (r->ops[i].stream && r->ops[i].action == NPR_ACTION_KERNEL)
            count_word(call, &streams, r->ops[i].stream);
        waits += (int64_t)r->ops[i].waits.count;
    }
    if (streams.total == 0)
        return;
    fputs("  streams    ", stdout);
    print_counts(call, &streams, "kernel", "on ");
    printf(", with %s\n", counted(call, waits, "wait"));
}

static void print_rewrites(npr_call *call, const npr_compile_request *graph) {
    word_counts rules = {0};
    for (size_t i = 0; i < graph->op_count; i++)
        for (size_t k = 0; k < graph->ops[i].rewrite_count; k++)
            count_word(call, &rules, graph->ops[i].rewrites[k].name);
    if (rules.total == 0)
        return;
    fputs("  rewrites   ", stdout);
    print_counts(call, &rules, "op", "made by ");
    putchar('\n');
}

/* Counts each memory or constraint that has stopped a variable once. */
static void count_bounds(npr_call *call, word_counts *bounds, const npr_search_result *search) {
    npr_names seen = {0};
    for (size_t i = 0; i < search->variable_count; i++) {
        const char *bound = search->variables[i].stopped_by;
        if (strcmp(bound, "cost") != 0 && strcmp(bound, "range") != 0 && npr_names_add_new(call, &seen, npr_key(bound)))
            count_word(call, bounds, bound);
    }
}

static void print_searches(npr_call *call, const npr_compile_result *r) {
    word_counts searches = {0};
    word_counts bounds = {0};
    int64_t stopped = 0;
    for (size_t i = 0; i < r->graph->op_count; i++) {
        for (size_t k = 0; k < r->ops[i].search_count; k++) {
            count_word(call, &searches, r->ops[i].searches[k].rule.name);
            count_bounds(call, &bounds, &r->ops[i].searches[k]);
            stopped += r->ops[i].searches[k].stopped_early;
        }
    }
    if (searches.total == 0)
        return;
    fputs("  tiles      ", stdout);
    print_counts(call, &searches, NULL, "by ");
    fputs(bounds.total > 0 ? "; " : "", stdout);
    print_counts(call, &bounds, NULL, "bounded by ");
    if (stopped > 0)
        printf("; %" PRId64 " stopped early, and may not be the cheapest", stopped);
    putchar('\n');
}

/* One line for each reason that the rules give, with the first op that it is given for. */
static void print_reasons(npr_call *call, const npr_compile_result *r) {
    typedef struct {
        size_t first, count;
    } group;
    npr_names reasons = {0};
    group *groups = NPR_NEW(call, group, r->graph->op_count);
    for (size_t i = 0; i < r->graph->op_count; i++) {
        if (!r->ops[i].reason)
            continue;
        const char *key = npr_format(call, "%s %s", r->graph->ops[i].type, r->ops[i].reason);
        group *same = &groups[npr_names_add(call, &reasons, npr_key(key))];
        if (same->count++ == 0)
            same->first = i;
    }
    for (size_t k = 0; k < reasons.keys.count && k < MAX_REASONS_SHOWN; k++) {
        const npr_op *op = &r->graph->ops[groups[k].first];
        const char *more = groups[k].count > 1 ? npr_format(call, " and %zu more", groups[k].count - 1) : "";
        printf("    %.60s \"%.60s\"%s: %s\n", op->type, op->name, more, r->ops[groups[k].first].reason);
    }
    if (reasons.keys.count > MAX_REASONS_SHOWN)
        printf("    plan.json has %zu further reasons\n", reasons.keys.count - MAX_REASONS_SHOWN);
}

void cli_print_summary(npr_call *call, const char *title, const npr_compile_result *r, const npr_overview *overview) {
    const npr_compile_request *graph = r->graph;
    npr_text quoted = {0};
    npr_text_add_quoted(call, &quoted, npr_format(call, "%.60s", title));
    printf("%s on %s: %s, %s\n", npr_text_string(call, &quoted), npr_settings_of(call)->target_name,
           counted(call, (int64_t)graph->op_count, "op"), counted(call, (int64_t)graph->tensor_count, "tensor"));
    if (r->cancelled)
        puts("  Ctrl-C     the search was stopped, so this is the best plan so far");
    print_spaces(call, r, overview);
    if (overview->is_network)
        print_footprint(call, r, overview);
    print_order(call, r);
    print_stripes(call, r);
    print_advice(call, r, overview);
    printf("  no copy    %s, %s, %s\n", saving(call, overview->views, "view"),
           saving(call, overview->in_place_concats, "in-place concat"),
           saving(call, overview->overwrites, "overwrite"));
    print_units(call, r);
    print_streams(call, r);
    print_rewrites(call, graph);
    print_searches(call, r);
    print_work(call, r, overview);
    print_code(graph, r);
    print_reasons(call, r);
    print_concats(call, graph, r);
}
