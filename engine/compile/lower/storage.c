#include "compile/lower/storage.h"

npr_storage *npr_outermost(npr_storage *storage) {
    npr_storage *whole = storage;
    int64_t offset = 0;
    for (; whole->parent; whole = whole->parent)
        offset += whole->offset;
    while (storage != whole) {
        npr_storage *parent = storage->parent;
        int64_t offset_of_parent = offset - storage->offset;
        storage->parent = whole;
        storage->offset = offset;
        offset = offset_of_parent;
        storage = parent;
    }
    return whole;
}

int64_t npr_offset_in_outermost(npr_storage *storage) {
    return npr_outermost(storage) == storage ? 0 : storage->offset;
}

void npr_join_storage(npr_attempt *attempt, size_t tensor, npr_storage *storage) {
    const npr_tensor_info *info = &attempt->context.graph->infos[tensor];
    const npr_tensor_goal *goal = &attempt->context.goal->tensors[tensor];
    npr_tensor_state *state = &attempt->tensors[tensor];
    int64_t last_step = npr_survives(info) ? (int64_t)attempt->choices.schedule->step_count : state->last_read;
    state->storage = storage;
    storage->graph_input |= info->graph_input;
    storage->graph_output |= info->graph_output;
    storage->donated |= info->donated;
    storage->continuous |= info->continuous;
    storage->atomic |= info->atomic;
    storage->last_step = npr_max(storage->last_step, last_step);

    npr_storage *whole = npr_outermost(storage);
    whole->last_step_of_all = npr_max(whole->last_step_of_all, storage->last_step);
    whole->fixed_addr |= info->fixed_addr;
    whole->alignment = npr_lcm(attempt->context.call, whole->alignment, goal->alignment);
    bool is_view_of_constant = state->constant && !info->constant; /* and so goes where that does */
    if (!is_view_of_constant)
        whole->spaces &= goal->spaces;
}

/* An empty tensor needs no storage, unless its address matters to a group or to the atomic region. Nor
 * does one whose rows lie apart. */
void npr_give_own_storage(npr_attempt *attempt, size_t tensor, int64_t step) {
    const npr_tensor_info *info = &attempt->context.graph->infos[tensor];
    if (info->bytes == 0 && !info->continuous && !info->atomic)
        return;
    if (npr_lies_apart(attempt->choices.schedule, tensor))
        return;
    int64_t stored = attempt->context.goal->tensors[tensor].stored;
    npr_storage *storage = &attempt->storages[attempt->storage_count++];
    *storage = (npr_storage){.bytes = stored,
                             .first_step = step,
                             .last_step = step,
                             .extent = stored,
                             .last_step_of_all = step,
                             .alignment = 1,
                             .spaces = UINT64_MAX,
                             .listed_by = NPR_ABSENT,
                             .claimed_by = NPR_ABSENT};
    npr_join_storage(attempt, tensor, storage);
}

void npr_nest_storage(npr_call *call, npr_storage *inner, npr_storage *outer, int64_t offset) {
    npr_storage *whole = npr_outermost(outer);
    inner->offset = npr_offset_in_outermost(outer) + offset;
    inner->parent = whole;
    whole->extent = npr_max(whole->extent, npr_add(call, inner->offset, inner->extent));
    whole->last_step_of_all = npr_max(whole->last_step_of_all, inner->last_step_of_all);
    whole->alignment = npr_lcm(call, whole->alignment, inner->alignment);
    whole->spaces &= inner->spaces;
    whole->fixed_addr |= inner->fixed_addr;
}
