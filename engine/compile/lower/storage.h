/* Which tensors share bytes. Storages form trees, which are flattened as they are walked. */
#pragma once

#include "compile/pipeline.h"

/* NULL for an absent tensor, and for one that has no address. */
static inline npr_storage *npr_storage_of(const npr_attempt *attempt, size_t tensor) {
    return tensor == NPR_ABSENT ? NULL : attempt->tensors[tensor].storage;
}

/* The storage that contains this one and that nothing contains, which may be itself; and where in that it starts. */
npr_storage *npr_outermost(npr_storage *storage);
int64_t npr_offset_in_outermost(npr_storage *storage);

void npr_give_own_storage(npr_attempt *attempt, size_t tensor, int64_t step);
void npr_join_storage(npr_attempt *attempt, size_t tensor, npr_storage *storage);

/* `inner` must be outermost so far. */
void npr_nest_storage(npr_call *call, npr_storage *inner, npr_storage *outer, int64_t offset);
