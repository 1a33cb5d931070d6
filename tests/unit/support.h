#pragma once

#include "core/call.h"
#include "core/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define assert_contains(text, part)                                                                                    \
    do {                                                                                                               \
        if (!strstr(text, part))                                                                                       \
            fail_msg("\"%s\" lacks \"%s\"", text, part);                                                               \
    } while (0)

/* A test of functions below the API, whose body runs as a call and must not fail it. */
#define CALL_TEST(name)                                                                                                \
    static void name##_body(npr_call *call);                                                                           \
    static void name##_adapter(npr_call *call, void *data) {                                                           \
        (void)data;                                                                                                    \
        name##_body(call);                                                                                             \
    }                                                                                                                  \
    static void name(void **state) {                                                                                   \
        char message[NPR_MESSAGE_SIZE] = "";                                                                           \
        npr_arena arena = {.allocator = npr_system_allocator()};                                                       \
        (void)state;                                                                                                   \
        if (npr_try(&(npr_call){.arena = &arena, .message = message}, name##_adapter, NULL) != NPR_OK)                 \
            fail_msg("%s", message);                                                                                   \
        npr_arena_free(&arena);                                                                                        \
    }                                                                                                                  \
    static void name##_body(npr_call *call)

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* The status of `body`, after which the call goes on as if all was well. */
static inline npr_status status_of(npr_call *call, void (*body)(npr_call *call, void *data), const void *data) {
    npr_status status = npr_try(call, body, (void *)data);
    call->status = NPR_OK;
    return status;
}

static inline npr_status load_text(npr_engine *engine, const char *text) {
    return npr_engine_load(
        engine,
        &(npr_rules){.struct_size = sizeof(npr_rules), .target = "test.lua", .text = text, .text_size = strlen(text)});
}

static inline npr_engine *open_target(const npr_allocator *allocator, const char *target) {
    npr_engine *engine = npr_engine_create(allocator);
    assert_int_equal(npr_engine_load(engine, &(npr_rules){.struct_size = sizeof(npr_rules), .target = target}), NPR_OK);
    return engine;
}

static inline int64_t between(uint64_t *seed, int64_t least, int64_t most) {
    return least + (int64_t)npr_random_below(seed, (size_t)(most - least + 1));
}

/* An allocator that counts, checks the sizes that it is told, and can be made to fail. */
typedef struct {
    size_t bytes, most_bytes;
    long requests;
    long fail_at; /* the number of the request that fails; 0 for none */
    bool keeps_failing, failed;
} ledger;

static inline void *ledger_resize(void *user, void *block, size_t old_size, size_t new_size) {
    enum { HEADER = 16 };
    ledger *l = user;
    char *start = block ? (char *)block - HEADER : NULL;
    if ((start ? *(size_t *)start : 0) != old_size)
        abort();
    if (new_size == 0) {
        l->bytes -= old_size;
        free(start);
        return NULL;
    }
    if (++l->requests == l->fail_at || (l->failed && l->keeps_failing)) {
        l->failed = true;
        return NULL;
    }
    start = realloc(start, HEADER + new_size);
    if (!start)
        abort();
    *(size_t *)start = new_size;
    l->bytes += new_size - old_size;
    l->most_bytes = l->bytes > l->most_bytes ? l->bytes : l->most_bytes;
    return start + HEADER;
}
