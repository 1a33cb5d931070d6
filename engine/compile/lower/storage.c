/* Which tensors share bytes. Storages form trees, which are flattened as they are walked. */
#include "compile/compilation.h"

npr_storage *npr_outermost(const npr_compilation *c, npr_storage *storage) {
    npr_storage *whole = storage;
    int64_t offset = 0;
    for (; whole->nested; whole = &c->storages[whole->outermost])
        offset += whole->offset;
    while (storage != whole) {
        npr_storage *next = &c->storages[storage->outermost];
        int64_t rest = offset - storage->offset;
        storage->outermost = (size_t)(whole - c->storages);
        storage->offset = offset;
        offset = rest;
        storage = next;
    }
    return whole;
}

int64_t npr_offset_in_outermost(const npr_compilation *c, npr_storage *storage) {
    return npr_outermost(c, storage) == storage ? 0 : storage->offset;
}

void npr_join_storage(npr_compilation *c, size_t tensor, npr_storage *storage) {
    const npr_tensor_info *info = &c->infos[tensor];
    npr_tensor_state *state = &c->tensors[tensor];
    npr_storage *whole = npr_outermost(c, storage);
    bool lasts = info->constant || (info->graph_input && !info->donated);
    state->storage = (size_t)(storage - c->storages);
    storage->graph_input |= info->graph_input;
    storage->graph_output |= info->graph_output;
    storage->donated |= info->donated;
    storage->grouped |= info->grouped;
    storage->atomic |= info->atomic;
    storage->last_op = npr_max(storage->last_op, lasts ? (int64_t)c->request->op_count : state->last_read);
    whole->last_of_all = npr_max(whole->last_of_all, storage->last_op);
    whole->fixed_addr |= info->fixed_addr;
    whole->alignment = npr_lcm(c->call, whole->alignment, info->alignment);
    if (!state->constant || info->constant) /* a view of a constant goes where the constant does */
        whole->spaces &= info->spaces;
}

/* An empty tensor needs no storage, unless its address matters to a group or to the atomic region. */
void npr_give_own_storage(npr_compilation *c, size_t tensor, int64_t step) {
    const npr_tensor_info *info = &c->infos[tensor];
    if (info->bytes == 0 && !info->grouped && !info->atomic)
        return;
    npr_storage *storage = &c->storages[c->storage_count++];
    *storage = (npr_storage){info->stored,
                             step,
                             step,
                             .extent = info->stored,
                             .alignment = 1,
                             .spaces = UINT64_MAX,
                             .next = NPR_ABSENT,
                             .previous = NPR_ABSENT};
    npr_join_storage(c, tensor, storage);
}

/* `inner` must be outermost so far. */
void npr_nest_storage(npr_compilation *c, npr_storage *inner, npr_storage *outer, int64_t offset) {
    npr_storage *whole = npr_outermost(c, outer);
    inner->offset = npr_offset_in_outermost(c, outer) + offset;
    inner->outermost = (size_t)(whole - c->storages);
    inner->nested = true;
    whole->extent = npr_max(whole->extent, npr_add(c->call, inner->offset, inner->extent));
    whole->last_of_all = npr_max(whole->last_of_all, inner->last_of_all);
    whole->alignment = npr_lcm(c->call, whole->alignment, inner->alignment);
    whole->spaces &= inner->spaces;
    whole->fixed_addr |= inner->fixed_addr;
}
