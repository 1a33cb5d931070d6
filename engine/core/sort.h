/* A stable sort by integer keys. qsort is not stable, and allocates behind the caller's allocator. */
#pragma once

#include "core/call.h"

typedef struct npr_keyed {
    int64_t key;
    size_t index;
} npr_keyed;

/* Sorts by ascending key. To sort by several keys, sort by the least significant first. */
void npr_sort(npr_call *call, npr_keyed *items, size_t count);
