/* One call into the engine: its memory, its rules and its way out.
 *
 * A fault does not return. npr_fail() records it and unwinds to the nearest npr_try(), as errors do in Lua. Nothing
 * leaks, because memory comes from the call's arena and anything else is registered with npr_defer(). So allocation and
 * checked arithmetic read as plain expressions, and no function below the API passes a status along. */
#pragma once

#include "core/arena.h"

#define NPR_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))
#define NPR_COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { NPR_MESSAGE_SIZE = 4096, NPR_MAX_RANK = 256 };

/* Whoever catches faults. `unwind` does not return. */
typedef struct npr_catcher {
    void (*unwind)(struct npr_catcher *catcher);
} npr_catcher;

typedef struct npr_call {
    npr_arena *arena;
    npr_arena *outer_arena; /* during npr_run_briefly(), the one that outlasts it */
    struct npr_policy *policy;
    npr_listener listener;
    const char *op;      /* the graph op in hand, for messages and the trace */
    const char *subject; /* likewise, anything else: a block, a row of a file */
    const char *place;   /* the file and line of the rule in hand */
    size_t rule_depth;   /* operations nested in the facts that are being derived */
    int64_t rule_steps;  /* spent by the rules and not yet forgiven; see policy/limits.c */
    double rule_seconds; /* likewise */
    int64_t next_check;  /* of the limits, in steps */
    int64_t rule_scale;  /* how many further times the limits the rules may take, for a question about a whole graph */
    npr_status status;
    char *message; /* NPR_MESSAGE_SIZE bytes */
    npr_catcher *catcher;
    struct npr_cleanup *cleanups;
} npr_call;

/* Runs `body`, then the cleanups that it deferred. Gives the status of its fault, if any. */
npr_status npr_try(npr_call *call, void (*body)(npr_call *call, void *data), void *data);

/* The same, with `arena` as the call's meanwhile. */
npr_status npr_try_in(npr_call *call, npr_arena *arena, void (*body)(npr_call *call, void *data), void *data);

/* Runs `body` with `arena` as the call's. If it fails, so does the call. */
void npr_run_in(npr_call *call, npr_arena *arena, void (*body)(npr_call *call, void *data), void *data);

/* Fails again with the fault that npr_try() has just given. */
_Noreturn void npr_pass_on(npr_call *call);

/* Forgets that fault, unless it is a lack of memory, which is passed on. */
void npr_forgive(npr_call *call);

/* Gives the listener as it was, for the caller to put back. Until then no decision is traced. */
static inline npr_listener npr_stop_tracing(npr_call *call) {
    npr_listener listener = call->listener;
    call->listener.trace = NULL;
    return listener;
}

/* An empty arena that is freed when the innermost npr_try() ends. */
npr_arena *npr_new_arena(npr_call *call);

/* Runs `body`, and then gives back all the memory that it took, except the copies that npr_keep() made. */
void npr_run_briefly(npr_call *call, void (*body)(npr_call *call, void *data), void *data);
void *npr_keep(npr_call *call, const void *bytes, size_t size);
const char *npr_keep_text(npr_call *call, const char *text);

/* Has `release(resource)` run when the innermost npr_try() ends, or now if that cannot be arranged. */
void npr_defer(npr_call *call, void (*release)(void *resource), void *resource);

/* Fails. The message gains the call's op, subject and place in front. */
_Noreturn void npr_fail(npr_call *call, npr_status status, const char *format, ...) NPR_PRINTF(3);

/* Fails for what a rule gave. The message goes on from the rule's place and name. */
_Noreturn void npr_fail_rule(npr_call *call, npr_rule rule, const char *format, ...) NPR_PRINTF(3);

_Noreturn void npr_fail_no_memory(npr_call *call);

/* Fails with NPR_LIMIT if `count` of `what` is more than `limit`. */
static inline void npr_limit(npr_call *call, size_t count, size_t limit, const char *what) {
    if (count > limit)
        npr_fail(call, NPR_LIMIT, "%zu %s; the limit is %zu", count, what, limit);
}

/* Fails if `pointer` is NULL although `count` items should be there. */
static inline void npr_require_present(npr_call *call, const void *pointer, size_t count, const char *name) {
    if (!pointer && count > 0)
        npr_fail(call, NPR_MISUSE, "%s: is NULL", name);
}

/* Copies a caller's struct, which starts with its size and may be from another release, into one of this release. */
void npr_read_versioned(npr_call *call, void *own, size_t own_size, const void *given);

/* Memory for `count` items from the call's arena: uninitialised, or zeroed. */
static inline void *npr_take(npr_call *call, size_t count, size_t item_size) {
    size_t bytes;
    void *memory = __builtin_mul_overflow(count, item_size, &bytes) ? NULL : npr_arena_take(call->arena, bytes);
    if (!memory)
        npr_fail_no_memory(call);
    return memory;
}

void *npr_take_zeroed(npr_call *call, size_t count, size_t item_size);
#define NPR_NEW(call, type, count) ((type *)npr_take_zeroed(call, count, sizeof(type)))
#define NPR_NEW_RAW(call, type, count) ((type *)npr_take(call, count, sizeof(type)))

/* A copy in the call's arena, or in another. */
void *npr_copy(npr_call *call, const void *bytes, size_t size);
void *npr_copy_to(npr_call *call, npr_arena *arena, const void *bytes, size_t size);

/* A list that grows in the arena. A zeroed one is empty. */
#define NPR_LIST(type)                                                                                                 \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

/* Gives `items` moved to a larger home, and raises `*capacity` to at least `needed`. */
void *npr_grow(npr_call *call, const void *items, size_t *capacity, size_t needed, size_t item_size);

/* Gives an empty list room for so many items. One that grows leaves its shorter copies behind in the arena. */
#define NPR_RESERVE(call, list, room)                                                                                  \
    ((list).items = npr_grow(call, NULL, &(list).capacity, room, sizeof((list).items[0])))

/* Adds an uninitialised item to a list, and gives its address. */
#define NPR_PUSH(call, list)                                                                                           \
    ((list).count == (list).capacity ? (void)((list).items = npr_grow(call, (list).items, &(list).capacity,            \
                                                                      (list).count + 1, sizeof((list).items[0])))      \
                                     : (void)0,                                                                        \
     &(list).items[(list).count++])

typedef NPR_LIST(size_t) npr_index_list;

static inline npr_indices npr_indices_of(npr_index_list list) {
    return (npr_indices){list.items, list.count};
}
