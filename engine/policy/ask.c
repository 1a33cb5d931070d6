/* Carries facts from C to the rules, and answers back. In Lua a symbolic size is a light userdata. */
#include "policy/host.h"

typedef struct {
    const npr_fact *facts;
    npr_fact *answers;
    size_t count;
} question;

/* Where ask() keeps what it needs on the Lua stack. */
enum { SCOPES = 1, ROOT = 2 };

/* Room in a table of facts for the derived ones, which spares it from growing. */
enum { DERIVED_PER_ROOT = 20, DERIVED_PER_PART = 2 };

void npr_push_size(lua_State *L, npr_size size) {
    if (size.symbolic)
        lua_pushlightuserdata(L, (void *)size.symbolic);
    else
        lua_pushinteger(L, size.value);
}

npr_size npr_to_size(lua_State *L, int index) {
    int is_integer;
    int64_t value = lua_tointegerx(L, index, &is_integer);
    return is_integer ? npr_constant(value) : (npr_size){.symbolic = lua_touserdata(L, index)};
}

static void push_fact(lua_State *L, const npr_fact *fact);

static void push_record(lua_State *L, const npr_fact *record) {
    bool is_root = lua_gettop(L) < ROOT;
    lua_createtable(L, 0, (int)record->count + (is_root ? DERIVED_PER_ROOT : DERIVED_PER_PART));
    for (size_t i = 0; i < record->count; i++) {
        push_fact(L, &record->items[i]);
        lua_setfield(L, -2, record->items[i].name);
    }
    if (!is_root) {
        lua_pushvalue(L, ROOT);
        lua_setfield(L, -2, "root");
    }
    lua_getfield(L, SCOPES, record->scope);
    lua_setmetatable(L, -2);
}

static void push_fact(lua_State *L, const npr_fact *fact) {
    switch (fact->type) {
    case NPR_FACT_ABSENT:
        lua_pushnil(L);
        break;
    case NPR_FACT_BOOLEAN:
        lua_pushboolean(L, fact->truth);
        break;
    case NPR_FACT_SIZE:
        npr_push_size(L, fact->size);
        break;
    case NPR_FACT_TEXT:
        lua_pushstring(L, fact->text);
        break;
    case NPR_FACT_LIST:
        lua_createtable(L, (int)fact->count, 0);
        for (size_t i = 0; i < fact->count; i++) {
            push_fact(L, &fact->items[i]);
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
        break;
    case NPR_FACT_RECORD:
        push_record(L, fact);
        break;
    }
}

npr_fact npr_pop_fact(npr_call *call, lua_State *L) {
    npr_fact fact = {0};
    int type = lua_type(L, -1);
    if (type == LUA_TBOOLEAN) {
        fact = npr_boolean_fact(NULL, lua_toboolean(L, -1));
    } else if (type == LUA_TNUMBER) {
        fact = npr_integer_fact(NULL, lua_tointeger(L, -1));
    } else if (type == LUA_TSTRING) {
        fact = npr_text_fact(NULL, npr_copy_string(call, lua_tostring(L, -1), lua_rawlen(L, -1)));
    } else if (type == LUA_TTABLE) {
        size_t count = lua_rawlen(L, -1);
        npr_fact *items = NPR_NEW_RAW(call, npr_fact, count);
        for (size_t i = 0; i < count; i++) {
            lua_rawgeti(L, -1, (lua_Integer)i + 1);
            items[i] = npr_pop_fact(call, L);
        }
        fact = npr_list_fact(NULL, items, count);
    }
    lua_pop(L, 1);
    return fact;
}

static void ask(npr_call *call, lua_State *L, void *data) {
    const question *asked = data;
    lua_rawgeti(L, LUA_REGISTRYINDEX, NPR_SLOT_SCOPES);
    if (asked->facts) {
        push_record(L, asked->facts);
        lua_pushvalue(L, ROOT);
        lua_rawseti(L, LUA_REGISTRYINDEX, NPR_SLOT_FACTS);
    } else {
        lua_rawgeti(L, LUA_REGISTRYINDEX, NPR_SLOT_FACTS);
    }
    for (size_t i = 0; i < asked->count; i++) {
        lua_getfield(L, ROOT, asked->answers[i].name);
        asked->answers[i] = npr_pop_fact(call, L);
    }
}

void npr_ask(npr_call *call, const npr_fact *facts, npr_fact *answers, size_t count) {
    npr_host_run(call, ask, &(question){facts, answers, count});
}

npr_fact npr_ask_one(npr_call *call, const npr_fact *facts, const char *name) {
    npr_fact answer = {.name = name};
    npr_ask(call, facts, &answer, 1);
    return answer;
}

typedef struct {
    const char *decision;
    size_t index;
} cell_address;

static void replay(npr_call *call, lua_State *L, void *data) {
    const cell_address *cell = data;
    (void)call;
    npr_push_entry(L, "replay");
    lua_pushstring(L, cell->decision);
    lua_pushinteger(L, (lua_Integer)cell->index);
    lua_call(L, 2, 0);
}

void npr_trace_cell(npr_call *call, const npr_table *table, size_t index) {
    npr_host_run(call, replay, &(cell_address){table->decision, index});
}
