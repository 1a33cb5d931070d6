/* Gives each item of a format its meaning for one operator: checks indices, expands wildcards, and reserves room. */
#include "codegen/binding.h"

#include "core/checked.h"
#include "core/text.h"

enum { PORT_CHOICES = 4 };
enum { SPARE_ENTRIES = 256 * 1024 }; /* besides one for each port: repeated wildcards multiply the two */
enum { SIZE_ONCE, SIZE_PER_TENSOR, SIZE_PER_DIMENSION }; /* the results of arg_size */

typedef struct npr_port_summary {
    size_t first_instance;
    int64_t dimensions; /* of all its tensors */
} port_summary;

typedef struct {
    npr_side sides[2];
} bound_operator;

typedef struct {
    npr_call *call;
    const npr_settings *settings;
    bool bound;
    size_t max_entries;
    npr_names sub_op_ids;
    bound_operator *sub_ops;
    npr_binding *binding;
} binder;

static _Noreturn void refuse_port(npr_call *call, size_t sub_op, bool output, size_t port, const char *problem) {
    const char *owner = sub_op == NPR_ABSENT ? "" : npr_format(call, "sub_ops[%zu].", sub_op);
    npr_fail(call, NPR_BAD_INPUT, "%s%s[%zu]: %s", owner, output ? "outputs" : "inputs", port, problem);
}

static const char *port_problem(const npr_port *port, bool output) {
    if (port->kind > NPR_PORT_DYNAMIC || (port->tensor_count > 0 && !port->tensors))
        return "is no valid port";
    if (port->kind == NPR_PORT_REQUIRED && port->tensor_count != 1)
        return "a required port holds exactly one tensor";
    if (port->kind == NPR_PORT_OPTIONAL && (output || port->tensor_count > 1))
        return output ? "an output cannot be optional" : "an optional port holds at most one tensor";
    for (size_t i = 0; i < port->tensor_count; i++)
        if (port->tensors[i].size < 0 || port->tensors[i].rank < NPR_UNKNOWN_RANK)
            return "a tensor's size or rank is negative";
    return NULL;
}

static npr_side read_side(const binder *b, const npr_operator *op, size_t sub_op, bool output) {
    npr_side side = {.ports = output ? op->outputs : op->inputs,
                     .port_count = output ? op->output_count : op->input_count};
    port_summary *summaries = NPR_NEW_RAW(b->call, port_summary, side.port_count);
    for (size_t i = 0; i < side.port_count; i++) {
        const char *problem = side.ports ? port_problem(&side.ports[i], output) : "is missing";
        if (problem)
            refuse_port(b->call, sub_op, output, i, problem);
        summaries[i] = (port_summary){.first_instance = side.instance_count};
        side.instance_count += side.ports[i].tensor_count;
    }
    int64_t *sizes = NPR_NEW_RAW(b->call, int64_t, side.instance_count);
    for (size_t i = 0; i < side.port_count; i++) {
        for (size_t j = 0; j < side.ports[i].tensor_count; j++) {
            npr_operand tensor = side.ports[i].tensors[j];
            int64_t dimensions = tensor.rank == NPR_UNKNOWN_RANK ? b->settings->max_rank : npr_max(tensor.rank, 1);
            summaries[i].dimensions = npr_add(b->call, summaries[i].dimensions, dimensions);
            sizes[summaries[i].first_instance + j] = tensor.size;
        }
    }
    side.sizes = sizes;
    side.summaries = summaries;
    return side;
}

static void read_sub_ops(binder *b, const npr_args_request *request) {
    b->sub_ops = NPR_NEW_RAW(b->call, bound_operator, request->sub_op_count);
    for (size_t i = 0; i < request->sub_op_count; i++) {
        const npr_operator *op = &request->sub_ops[i];
        if (op->id < 0 || op->id > INT32_MAX)
            npr_fail(b->call, NPR_BAD_INPUT, "sub_ops[%zu].id: must be in 0..%d, but is %" PRId64, i, INT32_MAX,
                     op->id);
        if (!npr_names_add_new(b->call, &b->sub_op_ids, (npr_bytes){&op->id, sizeof op->id}))
            npr_fail(b->call, NPR_BAD_INPUT, "sub_ops[%zu].id: %" PRId64 " is used twice", i, op->id);
        b->sub_ops[i] = (bound_operator){{read_side(b, op, i, false), read_side(b, op, i, true)}};
    }
}

NPR_SOURCE(slot, NPR_DIGIT(word), NPR_DIGIT(port), NPR_DIGIT(bound), NPR_DIGIT(starred));
NPR_SOURCE(argument, NPR_DIGIT(word), NPR_DIGIT(port), NPR_DIGIT(folded), NPR_DIGIT(wildcard));

void npr_trace_argument(npr_call *call, const npr_arg *arg, const char *decision, size_t index) {
    bool numbered = arg->form != NPR_ARG_PLAIN && !arg->all;
    uint64_t number = arg->form == NPR_ARG_VALUE ? arg->value : (uint64_t)arg->index;
    call->subject = numbered ? npr_format(call, "{%s%" PRIu64 "}", arg->word, number)
                             : npr_format(call, "{%s%s}", arg->word, arg->all ? "*" : "");
    npr_trace_cell(call, decision, index);
    call->subject = NULL;
}

static _Noreturn void refuse_item(const binder *b, const npr_format_item *item, const char *problem) {
    npr_fail(b->call, NPR_BAD_INPUT, "format: column %" PRId64 ": %s", item->column, problem);
}

static void reserve(const binder *b, npr_entry *entry, size_t word_and_port, int64_t dimensions) {
    npr_call *call = b->call;
    npr_arg *arg = &entry->arg;
    const int64_t *bytes = npr_decide_for(call, arg, "arg_size", (word_and_port * 2 + arg->folded) * 2 + arg->all);
    int64_t for_tensors = npr_multiply(call, bytes[SIZE_PER_TENSOR], (int64_t)entry->tensor_count);
    int64_t for_dimensions = npr_multiply(call, bytes[SIZE_PER_DIMENSION], dimensions);
    arg->size = npr_add(call, bytes[SIZE_ONCE], npr_add(call, for_tensors, for_dimensions));
    arg->offset = b->binding->size;
    b->binding->size = npr_add(call, arg->offset, arg->size);
}

static void add_entry(const binder *b, const npr_format_item *item, const npr_side *side) {
    const npr_word *word = &b->settings->words[item->word];
    bool indexed = word->form == NPR_ARG_INDEXED || (word->form == NPR_ARG_SLOT && !item->wildcard);
    if (item->sub_op >= 0 && indexed && !word->wide_index && item->number > (uint64_t)b->settings->max_sub_op_index)
        refuse_item(b, item, "the index is larger than max_sub_op_index");
    npr_limit(b->call, b->binding->entries.count + 1, b->max_entries, "arguments");
    npr_entry *entry = NPR_PUSH(b->call, b->binding->entries);
    *entry = (npr_entry){.word = item->word,
                         .arg = {.kind = word->kind,
                                 .word = word->canonical,
                                 .fields = word->fields,
                                 .form = word->form,
                                 .all = item->wildcard,
                                 .index = indexed ? (int64_t)item->number : 0,
                                 .value = word->form == NPR_ARG_VALUE ? item->number : 0,
                                 .sub_op = item->sub_op}};
    size_t word_and_port = item->word * PORT_CHOICES;
    int64_t dimensions = 0;
    if (b->bound && indexed && word->counts == NPR_COUNTS_PORTS) {
        word_and_port += 1 + side->ports[item->number].kind;
        dimensions = side->summaries[item->number].dimensions;
        entry->sizes = side->sizes + side->summaries[item->number].first_instance;
        entry->tensor_count = side->ports[item->number].tensor_count;
    } else if (b->bound && indexed && word->counts == NPR_COUNTS_INSTANCES) {
        entry->sizes = side->sizes + item->number;
        entry->tensor_count = 1;
    }
    if (word->form == NPR_ARG_SLOT && indexed) {
        size_t index = (word_and_port * 2 + b->bound) * 2 + item->starred;
        entry->arg.folded = npr_decide_for(b->call, &entry->arg, "arg_fold", index)[0];
    }
    if (b->bound)
        reserve(b, entry, word_and_port, dimensions);
}

static const npr_side *side_of(const binder *b, const npr_format_item *item, bool output) {
    if (item->sub_op < 0)
        return &b->binding->sides[output];
    size_t found = npr_names_find(&b->sub_op_ids, (npr_bytes){&item->sub_op, sizeof item->sub_op});
    if (found == NPR_ABSENT)
        refuse_item(b, item, npr_format(b->call, "there is no sub-operator %" PRId64, item->sub_op));
    return &b->sub_ops[found].sides[output];
}

static void bind_item(const binder *b, const npr_format_item *item) {
    const npr_word *word = &b->settings->words[item->word];
    const npr_side *side = side_of(b, item, word->output);
    bool of_ports = word->counts == NPR_COUNTS_PORTS;
    size_t available = of_ports ? side->port_count : side->instance_count;
    if (!b->bound || (item->wildcard ? word->wildcard == NPR_WILDCARD_KEEP : word->counts == NPR_COUNTS_NOTHING)) {
        add_entry(b, item, side);
    } else if (!item->wildcard) {
        if (item->number >= available)
            refuse_item(b, item,
                        npr_format(b->call, "there is no %s %s %" PRIu64 ": the operator has %zu",
                                   word->output ? "output" : "input", of_ports ? "port" : "instance", item->number,
                                   available));
        add_entry(b, item, side);
    } else if (word->wildcard == NPR_WILDCARD_REFUSE) {
        refuse_item(b, item, npr_format(b->call, "\"%s\" needs an index once the format is bound", word->canonical));
    } else if (item->sub_op >= 0 && available != 1) {
        refuse_item(b, item, npr_format(b->call, "a sub-operator's item must give one entry, not %zu", available));
    } else {
        npr_format_item single = {.word = item->word, .column = item->column, .sub_op = item->sub_op};
        for (; single.number < available; single.number++)
            add_entry(b, &single, side);
    }
}

npr_binding npr_bind(npr_call *call, const npr_args_request *request) {
    npr_binding binding = {0};
    binder b = {.call = call,
                .settings = npr_settings_of(call),
                .bound = request->op || request->sub_op_count > 0,
                .binding = &binding};
    for (int output = 0; request->op && output <= 1; output++)
        binding.sides[output] = read_side(&b, request->op, NPR_ABSENT, output);
    b.max_entries = SPARE_ENTRIES + binding.sides[0].port_count + binding.sides[1].port_count;
    read_sub_ops(&b, request);
    npr_parsed_format format = npr_parse_format(call, request->format ? request->format : "");
    for (size_t i = 0; i < format.count; i++)
        bind_item(&b, &format.items[i]);
    if (format.fault) /* only now, because an earlier item may be the first bad one */
        npr_fail(call, NPR_BAD_INPUT, "format: %s", format.fault);
    return binding;
}
