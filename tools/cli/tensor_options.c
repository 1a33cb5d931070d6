/* The options of `compile` that name tensors. */
#include "cli/cli.h"
#include "core/suggest.h"

#include <string.h>

static size_t find_tensor(const npr_compile_request *graph, const char *name) {
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (strcmp(graph->tensors[t].name, name) == 0)
            return t;
    return NPR_ABSENT;
}

static npr_suggestion nearest_tensor(const npr_compile_request *graph, const char *name) {
    npr_suggestion suggestion = {.wrong = name};
    for (size_t t = 0; t < graph->tensor_count; t++)
        npr_suggestion_offer(&suggestion, graph->tensors[t].name);
    return suggestion;
}

static size_t tensor_named(npr_call *call, const npr_compile_request *graph, const char *option, const char *name) {
    size_t tensor = find_tensor(graph, name);
    if (tensor != NPR_ABSENT)
        return tensor;
    npr_suggestion suggestion = nearest_tensor(graph, name);
    const char *advice = npr_suggestion_text(call, &suggestion);
    for (const npr_op *op = graph->ops; op && op < graph->ops + graph->op_count; op++)
        if (strcmp(op->name, name) == 0 && op->outputs.count > 0 && op->outputs.items[0] < graph->tensor_count)
            advice =
                npr_format(call, "; that is an op, which writes \"%.200s\"", graph->tensors[op->outputs.items[0]].name);
    npr_fail(call, NPR_MISUSE, "--%s: there is no tensor \"%.200s\"%s", option, name, advice);
}

static npr_indices with_tensors(npr_call *call, const npr_compile_request *graph, npr_indices earlier,
                                const char *option, cli_words names) {
    size_t *items = NPR_NEW_RAW(call, size_t, earlier.count + names.count);
    for (size_t i = 0; i < earlier.count + names.count; i++)
        items[i] =
            i < earlier.count ? earlier.items[i] : tensor_named(call, graph, option, names.items[i - earlier.count]);
    return (npr_indices){items, earlier.count + names.count};
}

/* Names may hold "=" too, so it is the first one that follows a tensor's name. */
static npr_pair read_share(npr_call *call, const npr_compile_request *graph, const char *text) {
    const char *sign = strchr(text, '=');
    if (!sign)
        npr_fail(call, NPR_MISUSE, "--share: \"%.200s\" is not of the form OUTPUT=INPUT", text);
    while (strchr(sign + 1, '=') &&
           find_tensor(graph, npr_copy_string(call, text, (size_t)(sign - text))) == NPR_ABSENT)
        sign = strchr(sign + 1, '=');
    size_t output = tensor_named(call, graph, "share", npr_copy_string(call, text, (size_t)(sign - text)));
    return (npr_pair){output, tensor_named(call, graph, "share", sign + 1)};
}

static size_t distance_from_tensors(const npr_compile_request *graph, const char *name) {
    npr_suggestion suggestion = nearest_tensor(graph, name);
    return suggestion.best ? suggestion.distance : SIZE_MAX;
}

/* --output is also the long form of -o. So without -o, the folder is its only value, or else the one that is no tensor.
 * Of several such, the least like a tensor's name is, and the others are misspelt. Takes the folder off the list. */
static const char *take_folder(npr_call *call, const npr_compile_request *graph, cli_words *values) {
    const char *folder = NULL;
    for (size_t i = 0; i < values->count; i++) {
        const char *value = values->items[i];
        bool is_candidate = values->count == 1 || find_tensor(graph, value) == NPR_ABSENT;
        if (is_candidate && (!folder || distance_from_tensors(graph, value) > distance_from_tensors(graph, folder)))
            folder = value;
    }
    if (!folder || !*folder)
        npr_fail(call, NPR_MISUSE, "compile needs a folder to write to: -o DIR");
    if (find_tensor(graph, folder) != NPR_ABSENT)
        fprintf(stderr, "npurules: note: \"%s\" is taken for the folder; to make that tensor an output, give -o too\n",
                folder);
    NPR_LIST(const char *) others = {0};
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i] != folder)
            *NPR_PUSH(call, others) = values->items[i];
    *values = (cli_words){others.items, others.count};
    return folder;
}

const char *cli_apply_tensor_options(npr_call *call, const cli_run *run, npr_compile_request *graph) {
    cli_words outputs = run->options[OPT_FURTHER_OUTPUT];
    const char *folder = cli_value(run, OPT_FOLDER) ? cli_value(run, OPT_FOLDER) : take_folder(call, graph, &outputs);
    graph->outputs = with_tensors(call, graph, graph->outputs, "output", outputs);
    graph->donated = with_tensors(call, graph, graph->donated, "donate", run->options[OPT_DONATE]);
    cli_words shares = run->options[OPT_SHARE];
    npr_pair *pairs = NPR_NEW_RAW(call, npr_pair, graph->share_count + shares.count);
    for (size_t i = 0; i < graph->share_count + shares.count; i++)
        pairs[i] = i < shares.count ? read_share(call, graph, shares.items[i]) : graph->shares[i - shares.count];
    graph->shares = pairs;
    graph->share_count += shares.count;
    return folder;
}
