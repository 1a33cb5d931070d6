/* Tabulated decisions: Lua is asked once for each cell that is wanted, and again only for the sake of the trace. */
#include "policy/host.h"

typedef struct {
    const char *decision;
    size_t index;
} cell_address;

/* NULL if it has not been used yet. */
static npr_table *table_of(const npr_policy *policy, const char *decision) {
    for (size_t i = 0; i < policy->tables.count; i++)
        if (policy->tables.items[i].decision == decision)
            return &policy->tables.items[i];
    return NULL;
}

static void fetch(npr_call *call, lua_State *L, void *data) {
    const cell_address *cell = data;
    npr_push_entry(L, "cell");
    lua_pushstring(L, cell->decision);
    lua_pushinteger(L, (lua_Integer)cell->index);
    lua_call(L, 2, 1);
    const npr_list *results = npr_pop_value(call, L).list;
    npr_arena *own = call->arena;
    call->arena = &call->policy->arena;
    npr_table *table = table_of(call->policy, cell->decision);
    if (!table) {
        table = NPR_PUSH(call, call->policy->tables);
        *table = (npr_table){.decision = cell->decision};
    }
    while (table->cells.count <= cell->index)
        *NPR_PUSH(call, table->cells) = NULL;
    table->cells.items[cell->index] = npr_integers_of(call, results);
    call->arena = own;
}

static __attribute__((noinline)) const int64_t *fill_cell(npr_call *call, const char *decision, size_t index) {
    npr_arena before = *call->arena;
    npr_listener listener = npr_stop_tracing(call); /* npr_trace_cell() tells of each use */
    npr_host_run(call, fetch, &(cell_address){decision, index});
    call->listener = listener;
    npr_arena_rewind(call->arena, before);
    return table_of(call->policy, decision)->cells.items[index];
}

const int64_t *npr_cell(npr_call *call, const char *decision, size_t index) {
    const npr_table *table = table_of(call->policy, decision);
    bool known = table && index < table->cells.count && table->cells.items[index];
    return known ? table->cells.items[index] : fill_cell(call, decision, index);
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
