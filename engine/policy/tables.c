/* Tabulated decisions: Lua is asked once for the whole table, and again only for the sake of the trace. */
#include "policy/host.h"

static const char *const decisions[NPR_TABLE_COUNT] = {"split_counts", "split_cut", "split_group", "pool_share",
                                                       "arg_fold",     "arg_size",  "arg_record",  "storage_region"};

typedef struct {
    npr_table table;
    size_t index;
} cell_address;

static void fetch(npr_call *call, lua_State *L, void *data) {
    npr_table table = *(npr_table *)data;
    npr_push_entry(L, "table");
    lua_pushstring(L, decisions[table]);
    lua_call(L, 1, 3);
    const npr_list *filled =
        npr_pop_value(call, L).list; /* for each cell that can occur, its index and then its results */
    size_t width = (size_t)npr_pop_value(call, L).integer;
    size_t size = (size_t)npr_pop_value(call, L).integer;
    npr_arena *own = call->arena;
    call->arena = &call->policy->arena;
    npr_cell *cells = NPR_NEW(call, npr_cell, size);
    call->arena = own;
    for (size_t at = 0; at < filled->count; at += 1 + width)
        for (size_t i = 0; i < width; i++)
            cells[filled->items[at].integer].results[i] = filled->items[at + 1 + i].integer;
    call->policy->tables[table] = cells;
}

const npr_cell *npr_cells(npr_call *call, npr_table table) {
    if (!call->policy->tables[table]) {
        npr_listener listener = call->listener;
        npr_arena before = *call->arena;
        call->listener.trace = NULL; /* the combinations are no request's */
        npr_host_run(call, fetch, &table);
        call->listener = listener;
        npr_arena_rewind(call->arena, before);
    }
    return call->policy->tables[table];
}

static void replay(npr_call *call, lua_State *L, void *data) {
    const cell_address *cell = data;
    (void)call;
    npr_push_entry(L, "replay");
    lua_pushstring(L, decisions[cell->table]);
    lua_pushinteger(L, (lua_Integer)cell->index);
    lua_call(L, 2, 0);
}

void npr_trace_cell(npr_call *call, npr_table table, size_t index) {
    npr_arena before = *call->arena;
    npr_host_run(call, replay, &(cell_address){table, index});
    npr_arena_rewind(call->arena, before);
}
