#include "core/names.h"

#include "core/text.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct npr_name_slot {
    uint32_t hash;
    uint32_t number_plus_one; /* 0 in a free slot */
} slot;

static uint32_t hash_of(npr_bytes key) {
    return key.size ? (uint32_t)XXH3_64bits(key.data, key.size) : 0;
}

/* The slot that holds `key`, or the free one where it belongs. */
static slot *locate(const npr_names *names, npr_bytes key, uint32_t hash) {
    for (size_t at = hash;; at++) {
        slot *here = &names->slots[at & (names->slot_count - 1)];
        if (!here->number_plus_one)
            return here;
        if (here->hash != hash)
            continue;
        npr_bytes held = names->keys.items[here->number_plus_one - 1];
        if (held.size == key.size && npr_same_bytes(held.data, key.data, key.size))
            return here;
    }
}

void npr_names_reserve(npr_call *call, npr_names *names, size_t count) {
    if (count <= names->slot_count / 2)
        return;
    npr_limit(call, count, INT32_MAX, "distinct names or buffers");
    size_t slot_count = 16;
    while (slot_count / 2 < count)
        slot_count *= 2;
    slot *slots = NPR_NEW(call, slot, slot_count);
    for (size_t i = 0; i < names->slot_count; i++) {
        if (!names->slots[i].number_plus_one)
            continue;
        size_t at = names->slots[i].hash & (slot_count - 1);
        while (slots[at].number_plus_one)
            at = (at + 1) & (slot_count - 1);
        slots[at] = names->slots[i];
    }
    names->keys.items = npr_grow(call, names->keys.items, &names->keys.capacity, slot_count / 2, sizeof(npr_bytes));
    names->slots = slots;
    names->slot_count = slot_count;
}

void npr_names_warm(const npr_names *names, const npr_bytes *keys, size_t count) {
    enum { SHORT_KEY = 512, CACHE_LINE = 64 };
    uint32_t hashes[NPR_WARM_KEYS];
    const npr_bytes *held[NPR_WARM_KEYS];
    size_t held_count = 0;
    size_t mask = names->slot_count - 1;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = keys[i].data && keys[i].size <= SHORT_KEY ? hash_of(keys[i]) : 0;
        __builtin_prefetch(&names->slots[hashes[i] & mask]);
    }
    for (size_t i = 0; i < count; i++) {
        size_t at = hashes[i];
        while (names->slots[at & mask].number_plus_one && names->slots[at & mask].hash != hashes[i])
            at++;
        if (names->slots[at & mask].number_plus_one) {
            held[held_count] = &names->keys.items[names->slots[at & mask].number_plus_one - 1];
            __builtin_prefetch(held[held_count++]);
        }
    }
    for (size_t i = 0; i < held_count; i++)
        for (size_t at = 0; at < held[i]->size && at < SHORT_KEY; at += CACHE_LINE)
            __builtin_prefetch((const char *)held[i]->data + at);
}

size_t npr_names_find(const npr_names *names, npr_bytes key) {
    uint32_t found = names->slot_count ? locate(names, key, hash_of(key))->number_plus_one : 0;
    return found ? found - 1 : NPR_ABSENT;
}

size_t npr_names_add(npr_call *call, npr_names *names, npr_bytes key) {
    npr_names_reserve(call, names, names->keys.count + 1);
    uint32_t hash = hash_of(key);
    slot *here = locate(names, key, hash);
    if (!here->number_plus_one) {
        names->keys.items[names->keys.count++] = key;
        *here = (slot){hash, (uint32_t)names->keys.count};
    }
    return here->number_plus_one - 1;
}

bool npr_names_add_new(npr_call *call, npr_names *names, npr_bytes key) {
    size_t known = names->keys.count;
    return npr_names_add(call, names, key) == known;
}

npr_bytes npr_key(const char *string) {
    return (npr_bytes){string, strlen(string)};
}

const char *npr_name_at(const npr_names *names, size_t number) {
    return names->keys.items[number].data;
}

size_t npr_names_add_copy(npr_call *call, npr_arena *home, npr_names *names, npr_bytes key) {
    size_t number = npr_names_find(names, key);
    if (number != NPR_ABSENT)
        return number;
    npr_arena *own = call->arena;
    call->arena = home;
    number = npr_names_add(call, names, (npr_bytes){npr_copy_string(call, key.data, key.size), key.size});
    call->arena = own;
    return number;
}

uint64_t npr_digest(npr_bytes bytes) {
    return XXH3_64bits(bytes.data, bytes.size);
}
