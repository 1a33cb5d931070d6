/* Flags that would make a plan smaller. A `--share` is advised only after a compile with it has shown what it saves. */
#include "report/overview.h"

#include "core/checked.h"

#include <string.h>

static const double trial_share = 0.05; /* of a time limit */

typedef NPR_LIST(npr_pair) pairs;

static bool are_alike(const npr_tensor *a, const npr_tensor *b) {
    return strcmp(a->dtype, b->dtype) == 0 && a->rank == b->rank &&
           (a->rank == 0 || memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0);
}

/* A terminal does not show a control as it is, and an "=" could be taken for that of OUTPUT=INPUT. */
static bool can_be_typed(npr_call *call, const char *name) {
    npr_text quoted = {0};
    npr_text_add_quoted(call, &quoted, name);
    return !strpbrk(npr_text_string(call, &quoted), "\\=");
}

typedef enum { TAKEN, FREE_INPUT, FREE_OUTPUT } availability;

static availability *free_ends(npr_call *call, const npr_compile_result *result) {
    const npr_compile_request *graph = result->graph;
    availability *ends = NPR_NEW(call, availability, graph->tensor_count);
    for (size_t i = 0; i < graph->inputs.count; i++)
        ends[graph->inputs.items[i]] = FREE_INPUT;
    for (size_t i = 0; i < graph->outputs.count; i++)
        ends[graph->outputs.items[i]] = ends[graph->outputs.items[i]] == FREE_INPUT ? TAKEN : FREE_OUTPUT;
    for (size_t i = 0; i < graph->share_count; i++)
        ends[graph->shares[i].output] = ends[graph->shares[i].input] = TAKEN;
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (ends[t] != TAKEN &&
            (result->tensors[t].allocation == NPR_ABSENT || !can_be_typed(call, graph->tensors[t].name)))
            ends[t] = TAKEN;
    return ends;
}

static bool is_free(const availability *ends, size_t tensor, availability kind) {
    return tensor != NPR_ABSENT && ends[tensor] == kind;
}

/* Each output whose op reads an input of its type and shape, as when it updates a cache. The largest is first. */
static pairs likely_states(npr_call *call, const npr_compile_result *result) {
    const npr_compile_request *graph = result->graph;
    availability *ends = free_ends(call, result);
    pairs found = {0};
    for (const npr_op *op = graph->ops; op && op < graph->ops + graph->op_count; op++) {
        for (size_t o = 0; o < op->outputs.count; o++) {
            size_t output = op->outputs.items[o];
            for (size_t i = 0; i < op->inputs.count && is_free(ends, output, FREE_OUTPUT); i++) {
                size_t input = op->inputs.items[i];
                if (!is_free(ends, input, FREE_INPUT) || !are_alike(&graph->tensors[output], &graph->tensors[input]) ||
                    result->tensors[output].allocation == result->tensors[input].allocation)
                    continue;
                ends[output] = ends[input] = TAKEN;
                npr_pair *added = NPR_PUSH(call, found);
                *added = (npr_pair){output, input};
                if (result->tensors[output].size > result->tensors[found.items[0].output].size) {
                    *added = found.items[0];
                    found.items[0] = (npr_pair){output, input};
                }
            }
        }
    }
    return found;
}

static int64_t bytes_in_all(const npr_compile_result *result) {
    int64_t bytes = 0;
    for (size_t s = 0; s < result->space_count; s++)
        bytes = npr_saturating_add(bytes, result->spaces[s].size);
    return bytes;
}

typedef struct {
    npr_compile_request request;
    int64_t bytes;
} trial;

static void compile_trial(npr_call *call, void *data) {
    trial *t = data;
    t->bytes = bytes_in_all(npr_result_of(npr_plan_graph(call, &t->request)));
}

static void compile_in_own_arena(npr_call *call, void *data) {
    npr_run_in(call, npr_new_arena(call), compile_trial, data);
}

/* What the request takes with these further shares; INT64_MAX if it is refused. */
static int64_t bytes_with(npr_call *call, const npr_compile_request *request, pairs further) {
    pairs all = {0};
    for (size_t i = 0; i < further.count + request->share_count; i++)
        *NPR_PUSH(call, all) = i < further.count ? further.items[i] : request->shares[i - further.count];
    trial t = {.request = *request, .bytes = INT64_MAX};
    t.request.shares = all.items;
    t.request.share_count = all.count;
    t.request.time_limit *= trial_share;
    npr_call before = *call;
    call->listener = (npr_listener){0};
    before.status = npr_try(call, compile_in_own_arena, &t);
    *call = before; /* a refusal leaves it with the names of what was in hand */
    npr_forgive(call);
    return t.bytes;
}

static void add_shell_word(npr_call *call, npr_text *text, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:@%+,=-";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    npr_text_add_string(call, text, quote);
    for (; *word; word++)
        npr_text_add_string(call, text, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
    npr_text_add_string(call, text, quote);
}

static const char *as_flags(npr_call *call, const npr_tensor *tensors, pairs shares) {
    npr_text flags = {0};
    for (size_t i = 0; i < shares.count; i++) {
        npr_pair share = shares.items[i];
        npr_text_add_string(call, &flags, i ? " --share " : "--share ");
        add_shell_word(call, &flags, npr_format(call, "%s=%s", tensors[share.output].name, tensors[share.input].name));
    }
    return npr_text_string(call, &flags);
}

static bool advise_shares(npr_call *call, npr_overview *overview, const npr_compile_result *result, pairs shares) {
    int64_t at_most = 0;
    for (size_t i = 0; i < shares.count; i++)
        at_most = npr_saturating_add(at_most, result->tensors[shares.items[i].output].stored);
    if (at_most <= result->io_end / NPR_MUCH_SAVING)
        return false;
    int64_t saving = bytes_in_all(result) - bytes_with(call, result->graph, shares);
    if (saving <= 0)
        return false;
    overview->shares = as_flags(call, result->graph->tensors, shares);
    overview->share_count = shares.count;
    overview->sharing_saves = saving;
    return true;
}

void npr_add_advice(npr_call *call, npr_overview *overview, const npr_compile_result *result) {
    const npr_compile_request *request = result->graph;
    overview->feeding_saves = request->share_count > 0 ? 0 : result->feeding_saves; /* state cannot be fed */
    if (request->feed || result->cancelled)
        return;
    pairs shares = likely_states(call, result);
    if (!advise_shares(call, overview, result, shares) && shares.count > 1)
        advise_shares(call, overview, result, (pairs){.items = shares.items, .count = 1});
}
