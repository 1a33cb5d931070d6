/* A hash table that numbers byte strings in order of arrival. It keeps pointers to them, not copies. */
#pragma once

#include "core/call.h"

/* A zeroed one is empty. */
typedef struct npr_names {
    NPR_LIST(npr_bytes) keys; /* by number */
    struct npr_name_slot *slots;
    size_t slot_count; /* 0 or a power of two */
} npr_names;

/* Makes room for `count` keys in all. Optional. */
void npr_names_reserve(npr_call *call, npr_names *names, size_t count);

enum { NPR_WARM_KEYS = 32 };

/* Brings into the cache what looking up these keys, at most NPR_WARM_KEYS, will touch. In a large table each look-up is
 * a chain of three cache misses, and this lets the chains overlap. Optional; the table must have room reserved. */
void npr_names_warm(const npr_names *names, const npr_bytes *keys, size_t count);

/* The key's number, or NPR_ABSENT. */
size_t npr_names_find(const npr_names *names, npr_bytes key);

/* The key's number. If it was not there, that is the number of keys before the call. */
size_t npr_names_add(npr_call *call, npr_names *names, npr_bytes key);

/* Adds the key, and tells whether it was new. */
bool npr_names_add_new(npr_call *call, npr_names *names, npr_bytes key);

/* npr_names_add() for a key that will not last. The table grows in `home`, with a terminated copy of a new key. */
size_t npr_names_add_copy(npr_call *call, npr_arena *home, npr_names *names, npr_bytes key);

/* The key with this number, which was a string. */
const char *npr_name_at(const npr_names *names, size_t number);

/* A hash that is the same on every machine and in every release. */
uint64_t npr_digest(npr_bytes bytes);

/* A string as a key, without its terminator. */
npr_bytes npr_key(const char *string);
