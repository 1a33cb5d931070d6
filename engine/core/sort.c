#include "core/sort.h"

#include <string.h>

enum { FEW = 48, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void insertion_sort(npr_keyed *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        npr_keyed item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static size_t digit_of(npr_keyed item, int shift) {
    uint64_t ordered = (uint64_t)item.key ^ (UINT64_C(1) << 63); /* negative keys first */
    return (ordered >> shift) % DIGITS;
}

static void distribute(const npr_keyed *from, npr_keyed *to, size_t count, int shift) {
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[digit_of(from[i], shift) + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[digit_of(from[i], shift)]++] = from[i];
}

void npr_sort(npr_call *call, npr_keyed *items, size_t count) {
    if (count <= FEW) {
        insertion_sort(items, count);
        return;
    }
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= (uint64_t)items[i].key ^ (uint64_t)items[0].key;
    npr_arena before = *call->arena;
    npr_keyed *sorted = items;
    npr_keyed *spare = NPR_NEW_RAW(call, npr_keyed, count);
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGITS == 0)
            continue;
        npr_keyed *unsorted = sorted;
        distribute(unsorted, spare, count, shift);
        sorted = spare;
        spare = unsorted;
    }
    if (sorted != items)
        memcpy(items, sorted, count * sizeof *items);
    npr_arena_rewind(call->arena, before);
}
