/* What `compile` tells a person of the plan. */
#include "cli/cli.h"
#include "core/names.h"
#include "report/report.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_VARIANTS_SHOWN = 8, MUCH_SAVING = 20 /* one part in so many */ };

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
        generated += r->op_details[i].code != NULL;
    }
    printf("  kernels    %zu generated, %zu left to the caller\n", generated, kernels - generated);
}

void cli_print_summary(npr_call *call, const char *title, const npr_compile_request *graph,
                       const npr_compile_result *r) {
    npr_savings saved = npr_savings_of(graph, r);
    npr_text quoted = {0};
    npr_text_add_quoted(call, &quoted, npr_format(call, "%.60s", title));
    printf("%s on %s: %s, %s\n", npr_text_string(call, &quoted), npr_settings_of(call)->target_name,
           counted(call, (int64_t)graph->op_count, "op"), counted(call, (int64_t)graph->tensor_count, "tensor"));
    print_spaces(call, r);
    if (graph->reorder)
        printf("  order      %s\n",
               r->order ? "changed, as plan.json lists it" : "the graph's; none was found that needs less");
    else if (r->reordering_saves > r->io_end / MUCH_SAVING)
        printf("  order      --reorder would save about %s\n", cli_human_bytes(call, r->reordering_saves));
    printf("  no copy    %s, %s, %s\n", saving(call, saved.views, "view"),
           saving(call, saved.in_place_concats, "in-place concat"), saving(call, saved.overwrites, "overwrite"));
    print_code(graph, r);
    print_concats(call, graph, r);
}
