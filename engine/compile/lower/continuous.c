/* Links the members of continuous groups into chains. Groups that agree wherever they share members form one chain. */
#include "compile/lower/lowering.h"

typedef struct {
    npr_attempt *attempt;
    npr_storage **other_end; /* by storage; true only for the two ends of each chain */
    const char *side;
} linker;

static _Noreturn void refuse(const linker *l, size_t tensor, const char *reason) {
    npr_fail(l->attempt->context.call, NPR_BAD_INPUT,
             "continuous_%s: \"%.200s\" cannot be placed, because it %s; give the op a copy of it", l->side,
             l->attempt->context.graph->tensors[tensor].name, reason);
}

static npr_storage **other_end_of(const linker *l, const npr_storage *end) {
    return &l->other_end[end - l->attempt->storages];
}

static void link(const linker *l, size_t first, size_t second) {
    npr_storage *before = npr_storage_of(l->attempt, first);
    npr_storage *after = npr_storage_of(l->attempt, second);
    if (before->next == after)
        return;
    size_t blamed = before->next || before->atomic ? first : second;
    if (before == after || before->next || after->previous || *other_end_of(l, before) == after)
        refuse(l, blamed, "is in this group twice, or in another group that conflicts with it");
    if (before->atomic != after->atomic)
        refuse(l, blamed, "would join an atomic output with a tensor outside the atomic region");
    before->next = after;
    after->previous = before;
    npr_storage *head = *other_end_of(l, before);
    npr_storage *tail = *other_end_of(l, after);
    *other_end_of(l, head) = tail;
    *other_end_of(l, tail) = head;
}

static void link_group(linker *l, const char *side, npr_indices members) {
    l->side = side;
    size_t previous = NPR_ABSENT;
    for (size_t i = 0; i < members.count; i++) {
        size_t tensor = members.items[i];
        if (tensor == NPR_ABSENT)
            continue;
        const npr_storage *storage = npr_storage_of(l->attempt, tensor);
        if (!storage || l->attempt->tensors[tensor].constant)
            refuse(l, tensor, "is a constant");
        if (storage->graph_input && members.count > 1)
            refuse(l, tensor, "is an input of the graph");
        if (storage->parent)
            refuse(l, tensor, "lies inside another tensor");
        if (previous != NPR_ABSENT)
            link(l, previous, tensor);
        previous = tensor;
    }
}

void npr_link_continuous(npr_attempt *attempt) {
    npr_call *call = attempt->context.call;
    const npr_dag *graph = attempt->context.graph;
    linker l = {.attempt = attempt, .other_end = NPR_NEW_RAW(call, npr_storage *, attempt->storage_count)};
    for (size_t i = 0; i < attempt->storage_count; i++)
        l.other_end[i] = &attempt->storages[i];
    for (const npr_op *op = graph->ops; op && op < graph->ops + graph->op_count; op++) {
        call->op = op->name;
        if (op->continuous_inputs)
            link_group(&l, "inputs", op->inputs);
        if (op->continuous_outputs)
            link_group(&l, "outputs", op->outputs);
    }
    call->op = NULL;
}
