/* The Lua state behind a policy. Only files in this folder include this. */
#pragma once

#include "policy/evaluator/evaluator.h"

#include <lauxlib.h>
#include <lua.h>

typedef enum { NPR_REFUSED_NOTHING, NPR_REFUSED_BY_ALLOCATOR, NPR_REFUSED_TOTAL, NPR_REFUSED_STRING } npr_refusal;

typedef struct {
    double next_reading; /* of the thread's clock, by the wall clock */
    double last_reading; /* of the thread's clock; 0 if the time since then is not the rules' */
    size_t arena_bytes;  /* that the call held at the start of this run */
    int64_t bulk_bytes;  /* of arrays, in this run */
    double seconds;      /* used in this run */
} npr_limits;

typedef struct {
    npr_arena arena;
    npr_names texts;
    NPR_LIST(npr_parsed_format) formats; /* in step with `texts` */
    size_t text_bytes;
} npr_format_cache;

typedef struct {
    const char *decision;
    NPR_LIST(const int64_t *) cells; /* NULL until one is wanted */
} npr_table;

typedef struct {
    const npr_source *source;
    const npr_scope *scope;
} npr_bound_scope;

enum { NPR_SIZE_STEP = 16, NPR_SIZE_CLASSES = 96 };

typedef struct npr_large_block {
    _Alignas(max_align_t) struct npr_large_block *previous;
    struct npr_large_block *next;
    size_t size; /* with this header */
} npr_large_block;

typedef struct {
    size_t bytes, ceiling; /* that Lua holds, and may hold */
    bool sandboxed;        /* a rule file's own code is running */
    npr_refusal refusal;   /* the latest in this run */
    char *start, *fresh, *end;
    void *free[NPR_SIZE_CLASSES]; /* each block holds the next */
    npr_large_block large;        /* joins the ends of their list */
    npr_allocator allocator;
} npr_heap;

/* Keys in the Lua registry. */
enum { NPR_SLOT_WORKER = LUA_RIDX_LAST + 2, NPR_SLOT_MAIN, NPR_SLOT_BLAME };

struct npr_policy {
    npr_arena arena; /* holds this struct, the settings and the compiled rules */
    npr_settings settings;
    NPR_LIST(npr_table) tables; /* those used so far */
    const npr_source *const *sources;
    NPR_LIST(npr_bound_scope) scopes; /* those used so far */
    int64_t records_made;
    npr_format_cache formats;
    lua_State *state;
    lua_State *worker; /* runs everything: a coroutine keeps its stack after an error, even one for lack of memory */
    npr_limits limits;
    npr_heap heap;
    bool loaded;
    int64_t run_number;
    npr_call *call;           /* NULL unless Lua is running */
    const npr_frame *calling; /* that called the Lua function in hand */
};

static inline npr_policy *npr_policy_of(lua_State *L) {
    return *(npr_policy **)lua_getextraspace(L);
}

/* host.c */

/* Gives the call's policy a Lua state with the engine's own Lua loaded. */
void npr_host_open(npr_call *call);

typedef void npr_host_body(npr_call *call, lua_State *L, void *data);

/* Runs `body` in the call's policy. It may raise Lua errors and call npr_fail(); either fails the call. */
void npr_host_run(npr_call *call, npr_host_body *body, void *data);

/* The same as part of work whose limits have started, which may be in Lua already. `body` leaves the stack as it was.
 */
void npr_host_enter(npr_call *call, npr_host_body *body, void *data);

/* Pushes a function of compiler/main.lua. */
void npr_push_entry(lua_State *L, const char *name);

/* limits.c */

void npr_limits_start(npr_call *call);
void npr_charge_lua(lua_State *L, int64_t steps);
int npr_lua_sandboxed(lua_State *L);
int npr_lua_uncounted(lua_State *L);

/* heap.c */

void npr_open_heap(npr_call *call, npr_policy *policy);
void npr_close_heap(npr_heap *heap); /* in place of lua_close(); the region goes with the policy's arena */
void *npr_lua_allocate(void *memory, void *block, size_t old_size, size_t new_size);
void npr_set_sandboxed(npr_heap *heap, bool sandboxed);
void npr_check_linked_bytes(lua_State *L);
const char *npr_refusal_text(npr_refusal refusal);
void npr_collect_if_large(lua_State *L); /* starts the collector, which is off until then */

/* bridge.c: pops a boolean, an integer, a string, a handle or a list of such, and copies it into the call's arena. */
npr_value npr_pop_value(npr_call *call, lua_State *L);

/* encode.c */
int npr_lua_json(lua_State *L);

/* export.c: pops what compiler/export.lua gives, and fills in the settings. */
void npr_read_export(npr_call *call, lua_State *L);

/* The functions of the Lua module "native". */
extern const luaL_Reg npr_native_services[], npr_native_linking[], npr_native_evaluation[], npr_native_sources[];

/* sources.c: the search path, with the shipped rules at its end. */
const char *npr_full_search_path(npr_call *call, const char *search_path);
