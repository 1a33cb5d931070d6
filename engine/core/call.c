#include "core/call.h"

#include "core/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_STRUCT = 4096 };

/* Under AddressSanitizer every piece is an allocation of its own, as in arena.c. */
#ifdef NPR_SANITIZED
enum { BRIEF_BYTES = 0 };
#else
enum { BRIEF_BYTES = 8 * 1024 };
#endif

typedef struct npr_cleanup {
    struct npr_cleanup *older;
    void (*release)(void *resource);
    void *resource;
} npr_cleanup;

typedef struct {
    npr_catcher catcher;
    jmp_buf target;
} jump_catcher;

static void jump(npr_catcher *catcher) {
    longjmp(((jump_catcher *)catcher)->target, 1);
}

npr_status npr_try(npr_call *call, void (*body)(npr_call *call, void *data), void *data) {
    npr_catcher *outer = call->catcher;
    npr_arena *arena = call->arena; /* `body` may fail while it is using another */
    const npr_cleanup *earlier = call->cleanups;
    size_t rule_depth = call->rule_depth;
    jump_catcher here;
    here.catcher.unwind = jump;
    call->catcher = &here.catcher;
    call->status = NPR_OK;
    if (setjmp(here.target) == 0)
        body(call, data);
    call->catcher = outer;
    call->arena = arena;
    call->rule_depth = rule_depth;
    for (; call->cleanups != earlier; call->cleanups = call->cleanups->older)
        call->cleanups->release(call->cleanups->resource);
    return call->status;
}

npr_status npr_try_in(npr_call *call, npr_arena *arena, void (*body)(npr_call *call, void *data), void *data) {
    npr_arena *own = call->arena;
    call->arena = arena;
    npr_status status = npr_try(call, body, data);
    call->arena = own;
    return status;
}

void npr_run_in(npr_call *call, npr_arena *arena, void (*body)(npr_call *call, void *data), void *data) {
    npr_arena *own = call->arena;
    call->arena = arena;
    body(call, data);
    call->arena = own; /* after a fault, npr_try() sees to this */
}

void npr_pass_on(npr_call *call) {
    call->catcher->unwind(call->catcher);
    __builtin_unreachable();
}

void npr_forgive(npr_call *call) {
    if (call->status == NPR_NO_MEMORY)
        npr_pass_on(call);
    call->status = NPR_OK;
    call->message[0] = '\0';
}

static void free_arena(void *arena) {
    npr_arena_free(arena);
}

npr_arena *npr_new_arena(npr_call *call) {
    npr_arena *arena = NPR_NEW(call, npr_arena, 1);
    arena->allocator = call->arena->allocator;
    npr_defer(call, free_arena, arena);
    return arena;
}

void npr_run_briefly(npr_call *call, void (*body)(npr_call *call, void *data), void *data) {
    npr_arena *outer = call->outer_arena;
    _Alignas(max_align_t) char first_bytes[BRIEF_BYTES + 1]; /* which most bodies never outgrow */
    npr_arena brief = {.allocator = call->arena->allocator, .next = first_bytes, .left = BRIEF_BYTES};
    call->outer_arena = call->arena;
    npr_status status = npr_try_in(call, &brief, body, data);
    call->outer_arena = outer;
    npr_arena_free(&brief);
    if (status != NPR_OK)
        npr_pass_on(call);
}

void *npr_keep(npr_call *call, const void *bytes, size_t size) {
    npr_arena *lasting = call->outer_arena ? call->outer_arena : call->arena;
    return size > 0 ? npr_copy_to(call, lasting, bytes, size) : NULL;
}

const char *npr_keep_text(npr_call *call, const char *text) {
    return npr_keep(call, text, strlen(text) + 1);
}

void npr_defer(npr_call *call, void (*release)(void *resource), void *resource) {
    npr_cleanup *cleanup = npr_arena_take(call->arena, sizeof *cleanup);
    if (!cleanup) {
        release(resource);
        npr_fail_no_memory(call);
    }
    *cleanup = (npr_cleanup){call->cleanups, release, resource};
    call->cleanups = cleanup;
}

void npr_fail(npr_call *call, npr_status status, const char *format, ...) {
    char message[NPR_MESSAGE_SIZE]; /* apart from the call's, which may be among the arguments */
    int length = 0;
    if (call->op)
        length += snprintf(message, sizeof message, "op \"%.300s\": ", call->op);
    if (call->subject)
        length += snprintf(message + length, sizeof message - (size_t)length, "%.1000s: ", call->subject);
    if (call->place && status != NPR_NO_MEMORY)
        length += snprintf(message + length, sizeof message - (size_t)length, "%.1024s: ", call->place);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);
    npr_repair_utf8(message);
    memcpy(call->message, message, strlen(message) + 1);
    call->op = call->subject = call->place = NULL; /* so that a fault passed on with more context names them once */
    call->status = status;
    npr_pass_on(call);
}

void npr_fail_rule(npr_call *call, npr_rule rule, const char *format, ...) {
    char problem[NPR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    npr_fail(call, NPR_BAD_RULES, "%s:%lld: rule \"%s\" %s", rule.file, (long long)rule.line, rule.name, problem);
}

void npr_fail_no_memory(npr_call *call) {
    npr_fail(call, NPR_NO_MEMORY, "out of memory");
}

void npr_read_versioned(npr_call *call, void *own, size_t own_size, const void *given) {
    npr_require_present(call, given, 1, "the request");
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size || given_size > LARGEST_STRUCT)
        npr_fail(call, NPR_MISUSE, "struct_size must be the size of the struct, but is %zu", given_size);
    for (size_t i = own_size; i < given_size; i++)
        if (((const char *)given)[i] != 0)
            npr_fail(call, NPR_MISUSE, "the request uses a field that this release of npurules does not have");
    memset(own, 0, own_size);
    memcpy(own, given, given_size < own_size ? given_size : own_size);
}

void *npr_take_zeroed(npr_call *call, size_t count, size_t item_size) {
    return memset(npr_take(call, count, item_size), 0, count * item_size);
}

void *npr_copy_to(npr_call *call, npr_arena *arena, const void *bytes, size_t size) {
    void *copy = npr_arena_take(arena, size);
    if (!copy)
        npr_fail_no_memory(call);
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

void *npr_copy(npr_call *call, const void *bytes, size_t size) {
    return npr_copy_to(call, call->arena, bytes, size);
}

void *npr_grow(npr_call *call, const void *items, size_t *capacity, size_t needed, size_t item_size) {
    size_t larger = *capacity * 2 + 16; /* cannot wrap: `*capacity` items are in memory */
    if (larger < needed)
        larger = needed;
    void *moved = npr_take(call, larger, item_size);
    if (items)
        memcpy(moved, items, *capacity * item_size);
    *capacity = larger;
    return moved;
}

const char *npr_status_name(npr_status status) {
    static const char *const names[] = {"ok",        "bad_json", "bad_input", "unknown_key", "overflow",
                                        "limit",     "refused",  "bad_rules", "impossible",  "not_found",
                                        "no_memory", "misuse",   "io"};
    return (size_t)status < NPR_COUNT(names) ? names[status] : "unknown";
}
