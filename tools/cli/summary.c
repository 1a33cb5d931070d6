/* What `compile` tells a person of the plan. */
#include "cli/cli.h"
#include "core/names.h"
#include "report/report.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_VARIANTS_SHOWN = 8, MAX_REASONS_SHOWN = 8, MUCH_SAVING = 20 /* one part in so many */ };

static const char *counted(npr_call *call, int64_t count, const char *noun) {
    return npr_format(call, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *saving(npr_call *call, npr_tally saved, const char *noun) {
    return npr_format(call, "%s (%s)", counted(call, saved.ops, noun), cli_human_bytes(call, saved.bytes));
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
    npr_names variants = {0};
    size_t *counts = NPR_NEW(call, size_t, result->kernel_count);
    for (size_t i = 0; i < result->kernel_count; i++)
        counts[npr_names_add(call, &variants, npr_key(result->kernels[i].result->variant))]++;
    for (size_t i = 0; i < variants.keys.count && i < MAX_VARIANTS_SHOWN; i++)
        printf("%s%zu %s", i == 0 ? ": " : ", ", counts[i], npr_name_at(&variants, i));
    putchar('\n');
}

static void print_excess(npr_call *call, const npr_compile_result *r) {
    static const char *const causes[][2] = {
        {"fixed_addresses", "fixed addresses"}, {"parts", "parts"}, {"gaps", "gaps"}};
    if (r->reuse_end == r->lower_bound) {
        printf(", the lower bound for %s sharing\n", r->order ? "this order and" : "the graph's order and this");
        return;
    }
    printf(", %.2f%% above the lower bound%s", 100 * (double)(r->reuse_end - r->lower_bound) / (double)r->lower_bound,
           r->cancelled ? " when the search was stopped" : "");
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

static void print_spaces(npr_call *call, const npr_compile_result *r) {
    for (const npr_space *space = r->spaces; space < r->spaces + r->space_count; space++) {
        if (space > r->spaces && space->size == 0)
            continue;
        printf("  %-10s %s", space->name, cli_human_bytes(call, space->size));
        bool has_regions = space == r->spaces && (r->segment_count > 0 || r->io_end > r->reuse_end);
        if (space->capacity.given && !has_regions)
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
        printf(", which saves %s", cli_human_bytes(call, r->stripes_save));
    if (ops > 0)
        putchar('\n');
    if (!graph->smallest && ops == 0 && r->stripes_save > r->io_end / MUCH_SAVING)
        printf("  stripes    --smallest would save about %s\n", cli_human_bytes(call, r->stripes_save));
    if (r->feeding_saves > r->io_end / MUCH_SAVING)
        printf("  feeding    --smallest --feed would save about %s more\n", cli_human_bytes(call, r->feeding_saves));
}

static void print_units(npr_call *call, const npr_compile_result *r) {
    npr_names units = {0};
    int64_t *counts = NPR_NEW(call, int64_t, r->graph->op_count);
    for (size_t i = 0; i < r->graph->op_count; i++)
        if (r->ops[i].unit && r->ops[i].action == NPR_ACTION_KERNEL)
            counts[npr_names_add(call, &units, npr_key(r->ops[i].unit))]++;
    if (units.keys.count == 0)
        return;
    fputs("  units      ", stdout);
    for (size_t u = 0; u < units.keys.count; u++)
        printf("%s%s on %s", u ? ", " : "", counted(call, counts[u], "kernel"), npr_name_at(&units, u));
    puts(units.keys.count == 1 ? ", and none on any other" : "");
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

void cli_print_summary(npr_call *call, const char *title, const npr_compile_result *r) {
    const npr_compile_request *graph = r->graph;
    npr_savings saved = npr_savings_of(r);
    npr_text quoted = {0};
    npr_text_add_quoted(call, &quoted, npr_format(call, "%.60s", title));
    printf("%s on %s: %s, %s\n", npr_text_string(call, &quoted), npr_settings_of(call)->target_name,
           counted(call, (int64_t)graph->op_count, "op"), counted(call, (int64_t)graph->tensor_count, "tensor"));
    print_spaces(call, r);
    if (r->order)
        printf("  order      changed, as plan.json lists it, which saves %s\n",
               cli_human_bytes(call, r->reordering_saves));
    else if (graph->reorder)
        puts("  order      the graph's; none was found that needs less");
    else if (r->reordering_saves > r->io_end / MUCH_SAVING)
        printf("  order      --reorder would save about %s\n", cli_human_bytes(call, r->reordering_saves));
    print_stripes(call, r);
    printf("  no copy    %s, %s, %s\n", saving(call, saved.views, "view"),
           saving(call, saved.in_place_concats, "in-place concat"), saving(call, saved.overwrites, "overwrite"));
    print_units(call, r);
    print_code(graph, r);
    print_reasons(call, r);
    print_concats(call, graph, r);
}
