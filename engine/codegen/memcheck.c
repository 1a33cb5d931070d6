/* The trailer that lets a kernel check its own bounds: zeros up to the start, a word for each size, and a last word
 * that holds its own offset. */
#include "codegen/binding.h"
#include "core/checked.h"
#include "core/text.h"
#include "core/words.h"

enum { MAX_TRAILER_BYTES = 1024 * 1024 };
enum { NOTHING, CONSTANT, RESERVATION, TENSORS, NEXT, NEXT_OR_ZERO }; /* what arg_record can say */

NPR_SOURCE(entry, NPR_DIGIT(word), NPR_DIGIT(lookup), NPR_DIGIT(in_sub_op), NPR_DIGIT(empty_port));

/* What one lookup records. */
typedef struct {
    NPR_LIST(int64_t) sizes;
    size_t most;
    const npr_arg *stranded; /* the first argument that found its side's cursor past the end */
} recording;

/* A list too long for the trailer stops growing. It is then refused, or merely differs from the one in force. */
static void record(npr_call *call, recording *into, const int64_t *sizes, size_t count) {
    for (size_t i = 0; i < count && into->sizes.count <= into->most; i++)
        *NPR_PUSH(call, into->sizes) = sizes[i];
}

static void record_side(npr_call *call, const npr_binding *binding, bool output, bool by_port, recording *into) {
    static const int64_t zero = 0;
    const npr_settings *settings = npr_settings_of(call);
    const npr_side *side = &binding->sides[output];
    size_t cursor = 0;
    if (binding->entries.count == 0)
        record(call, into, side->sizes, side->instance_count);
    for (size_t i = 0; i < binding->entries.count; i++) {
        const npr_entry *entry = &binding->entries.items[i];
        const npr_word *word = &settings->words[entry->word];
        if (word->output != output)
            continue;
        bool empty_port = word->counts == NPR_COUNTS_PORTS && entry->tensor_count == 0;
        size_t index = ((entry->word * 2 + by_port) * 2 + (entry->arg.sub_op >= 0)) * 2 + empty_port;
        /* Only the lookup in force is traced. */
        const int64_t *results = by_port == settings->lookup_by_port
                                     ? npr_decide_for(call, &entry->arg, "arg_record", index)
                                     : npr_cell(call, "arg_record", index);
        if (results[0] == CONSTANT) {
            record(call, into, &results[1], 1);
        } else if (results[0] == RESERVATION) {
            record(call, into, &entry->arg.size, 1);
            cursor += entry->tensor_count;
        } else if (results[0] == TENSORS) {
            record(call, into, entry->sizes, entry->tensor_count);
        } else if (results[0] != NOTHING) {
            if (cursor >= side->instance_count && results[0] == NEXT && !into->stranded)
                into->stranded = &entry->arg;
            record(call, into, cursor < side->instance_count ? &side->sizes[cursor] : &zero, 1);
            cursor++;
        }
    }
}

static recording record_all(npr_call *call, const npr_binding *binding, const npr_memcheck_request *request,
                            bool by_port, size_t most_bytes) {
    recording all = {.most = most_bytes / NPR_WORD_BYTES};
    record_side(call, binding, false, by_port, &all);
    record_side(call, binding, true, by_port, &all);
    record(call, &all, request->workspaces, request->workspace_count);
    return all;
}

static bool differ(const recording *a, const recording *b) {
    return a->sizes.count != b->sizes.count ||
           !npr_same_bytes(a->sizes.items, b->sizes.items, a->sizes.count * sizeof(int64_t));
}

static void check_numbers(npr_call *call, const npr_memcheck_request *request) {
    npr_require_nonnegative(call, request->tiling_size, "tiling_size");
    npr_require_nonnegative(call, request->original_tiling_size, "original_tiling_size");
    npr_require_nonnegative(call, npr_value_or(request->max_tiling_size, 0), "max_tiling_size");
    for (size_t i = 0; i < request->workspace_count; i++)
        if (request->workspaces[i] < 0)
            npr_fail(call, NPR_BAD_INPUT, "workspaces[%zu]: must not be negative, but is %" PRId64, i,
                     request->workspaces[i]);
}

static npr_bytes write_trailer(npr_call *call, const npr_memcheck_request *request, const npr_memcheck_result *result,
                               size_t most_bytes) {
    const npr_settings *settings = npr_settings_of(call);
    int64_t size_bytes = (int64_t)result->size_count * NPR_WORD_BYTES;
    int64_t length = npr_add(call, result->padding, size_bytes + NPR_WORD_BYTES);
    int64_t room = npr_value_or(request->max_tiling_size, settings->max_tiling_size);
    room = npr_saturating_add(room, npr_padding(room, settings->tiling_capacity_alignment));
    npr_limit(call, (size_t)length, most_bytes, "bytes or more in a memcheck trailer");
    if (length > room)
        npr_fail(call, NPR_BAD_INPUT, "max_tiling_size: the trailer needs %" PRId64 " bytes, but has room for %" PRId64,
                 length, room);
    uint8_t *bytes = npr_take(call, (size_t)length, 1);
    uint8_t *words = (uint8_t *)memset(bytes, 0, (size_t)result->padding) + result->padding;
    for (size_t i = 0; i < result->size_count; i++)
        npr_store_word(words, i, (uint64_t)result->sizes[i]);
    npr_store_word(words, result->size_count, (uint64_t)npr_add(call, request->tiling_size, length - NPR_WORD_BYTES));
    return (npr_bytes){bytes, (size_t)length};
}

static npr_memcheck_result trailer_of(npr_call *call, const npr_binding *binding, const npr_memcheck_request *request,
                                      size_t most_bytes) {
    const npr_settings *settings = npr_settings_of(call);
    if (request->disabled || request->tiling_size == 0)
        return (npr_memcheck_result){.bytes.data = ""};

    int64_t start = request->original_tiling_size ? request->original_tiling_size
                                                  : npr_align(call, request->tiling_size, settings->tiling_alignment);
    if (start < request->tiling_size)
        npr_fail(call, NPR_BAD_INPUT, "original_tiling_size: %" PRId64 " lies inside the tiling data", start);
    recording chosen = record_all(call, binding, request, settings->lookup_by_port, most_bytes);
    recording other = record_all(call, binding, request, !settings->lookup_by_port, most_bytes);
    if (chosen.stranded)
        npr_fail(call, NPR_BAD_INPUT, "format: the lookup has run out of tensors at {%s%" PRId64 "}",
                 chosen.stranded->word, chosen.stranded->index);
    npr_memcheck_result result = {.sizes = chosen.sizes.items,
                                  .size_count = chosen.sizes.count,
                                  .padding = start - request->tiling_size,
                                  .lookup_mismatch = other.stranded || differ(&chosen, &other)};
    result.bytes = write_trailer(call, request, &result, most_bytes);
    return result;
}

/* An op of a graph may have any number of operands, and so the limit does not count their words. */
npr_memcheck_result npr_memcheck_of(npr_call *call, const npr_binding *binding, const npr_memcheck_request *request) {
    size_t operands = binding->sides[0].instance_count + binding->sides[1].instance_count + request->workspace_count;
    return trailer_of(call, binding, request, MAX_TRAILER_BYTES + operands * NPR_WORD_BYTES);
}

npr_memcheck_result npr_run_memcheck(npr_call *call, const npr_memcheck_request *request) {
    static const npr_operator no_ports = {0};
    check_numbers(call, request);
    npr_binding binding = npr_bind(call, &(npr_args_request){.format = request->format,
                                                             .op = request->op ? request->op : &no_ports,
                                                             .sub_ops = request->sub_ops,
                                                             .sub_op_count = request->sub_op_count});
    return trailer_of(call, &binding, request, MAX_TRAILER_BYTES);
}
