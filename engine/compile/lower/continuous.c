/* Links the members of continuous groups into chains. Groups that agree wherever they share members form one chain. */
#include "compile/compilation.h"

static _Noreturn void refuse(const npr_compilation *c, const char *side, size_t tensor, const char *reason) {
    npr_fail(c->call, NPR_BAD_INPUT,
             "continuous_%s: \"%.200s\" cannot be placed, because it %s; copy it through an Identity", side,
             c->request->tensors[tensor].name, reason);
}

/* `other_end` is kept for the two ends of each chain. Gives the reason why the link is impossible, or NULL. */
static const char *link(npr_compilation *c, size_t *other_end, size_t first, size_t second) {
    npr_storage *before = &c->storages[first];
    npr_storage *after = &c->storages[second];
    if (before->next == second)
        return NULL;
    if (first == second || before->next != NPR_ABSENT || after->previous != NPR_ABSENT || other_end[first] == second)
        return "is in this group twice, or in another group that conflicts with it";
    if (before->atomic != after->atomic)
        return "would join an atomic output with a tensor outside the atomic region";
    before->next = second;
    after->previous = first;
    size_t head = other_end[first];
    size_t tail = other_end[second];
    other_end[head] = tail;
    other_end[tail] = head;
    return NULL;
}

static void link_group(npr_compilation *c, size_t *other_end, const char *side, npr_indices members) {
    size_t previous = NPR_ABSENT;
    for (size_t i = 0; i < members.count; i++) {
        size_t tensor = members.items[i];
        const npr_storage *storage = npr_storage_of(c, tensor);
        if (tensor == NPR_ABSENT)
            continue;
        if (!storage || c->tensors[tensor].constant)
            refuse(c, side, tensor, "is a constant");
        if (storage->graph_input && members.count > 1)
            refuse(c, side, tensor, "is an input of the graph");
        if (storage->nested)
            refuse(c, side, tensor, "lies inside another tensor");
        if (previous != NPR_ABSENT) {
            const npr_storage *before = npr_storage_of(c, previous);
            const char *reason = link(c, other_end, c->tensors[previous].storage, c->tensors[tensor].storage);
            if (reason)
                refuse(c, side, before->next != NPR_ABSENT || before->atomic ? previous : tensor, reason);
        }
        previous = tensor;
    }
}

void npr_link_groups(npr_compilation *c) {
    size_t *other_end = NPR_NEW_RAW(c->call, size_t, c->storage_count);
    for (size_t i = 0; i < c->storage_count; i++)
        other_end[i] = i;
    for (size_t i = 0; i < c->request->op_count; i++) {
        const npr_op *op = &c->request->ops[i];
        c->call->op = op->name;
        if (op->continuous_inputs)
            link_group(c, other_end, "inputs", op->inputs);
        if (op->continuous_outputs)
            link_group(c, other_end, "outputs", op->outputs);
    }
    c->call->op = NULL;
}
