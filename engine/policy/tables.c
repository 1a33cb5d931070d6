/* Tabulated decisions: Lua is asked once for the whole table, and again only for the sake of the trace. */
#include "policy/host.h"

typedef struct {
    const char *decision;
    size_t index;
} cell_address;

static void fetch(npr_call *call, lua_State *L, void *data) {
    const char *decision = ((cell_address *)data)->decision;
    npr_push_entry(L, "table");
    lua_pushstring(L, decision);
    lua_call(L, 1, 3);
    const npr_list *filled =
        npr_pop_value(call, L).list; /* for each cell that can occur, its index and then its results */
    size_t width = (size_t)npr_pop_value(call, L).integer;
    size_t size = (size_t)npr_pop_value(call, L).integer;
    npr_arena *own = call->arena;
    call->arena = &call->policy->arena;
    npr_cell *cells = NPR_NEW(call, npr_cell, size);
    *NPR_PUSH(call, call->policy->tables) = (npr_table){decision, cells};
    call->arena = own;
    for (size_t at = 0; at < filled->count; at += 1 + width)
        for (size_t i = 0; i < width; i++)
            cells[filled->items[at].integer].results[i] = filled->items[at + 1 + i].integer;
}

const npr_cell *npr_cells(npr_call *call, const char *decision) {
    const npr_policy *policy = call->policy;
    for (size_t i = 0; i < policy->tables.count; i++)
        if (policy->tables.items[i].decision == decision)
            return policy->tables.items[i].cells;
    npr_listener listener = call->listener;
    npr_arena before = *call->arena;
    call->listener.trace = NULL; /* the combinations are no request's */
    npr_host_run(call, fetch, &(cell_address){.decision = decision});
    call->listener = listener;
    npr_arena_rewind(call->arena, before);
    return policy->tables.items[policy->tables.count - 1].cells;
}

static void replay(npr_call *call, lua_State *L, void *data) {
    const cell_address *cell = data;
    (void)call;
    npr_push_entry(L, "replay");
    lua_pushstring(L, cell->decision);
    lua_pushinteger(L, (lua_Integer)cell->index);
    lua_call(L, 2, 0);
}

void npr_trace_cell(npr_call *call, const char *decision, size_t index) {
    npr_arena before = *call->arena;
    npr_host_run(call, replay, &(cell_address){decision, index});
    npr_arena_rewind(call->arena, before);
}
