/* Carries facts from C to the rules, and answers back. In Lua a symbolic size is a light userdata. */
#include "policy/host.h"

typedef struct {
    const npr_fact *facts;
    npr_fact *answers;
    size_t count;
} question;

/* Where ask() keeps what it needs on the Lua stack. */
enum { SCOPES = 1, ROOT };
enum { FIRST_SLOT = 1 };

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

/* A record is a list of slots. Its scope gives the number of slots at [1], that of raw facts at [2], and each fact by
 * name. The first slot holds the scope for the whole, and the whole for a part. */
static void push_record(lua_State *L, const npr_fact *record) {
    bool is_root = lua_gettop(L) < ROOT;
    lua_getfield(L, SCOPES, record->scope);
    lua_rawgeti(L, -1, 1);
    lua_rawgeti(L, -2, 2);
    size_t raw_count = (size_t)lua_tointeger(L, -1);
    int slot_count = (int)lua_tointeger(L, -2);
    lua_pop(L, 2);
    lua_createtable(L, slot_count, 0);
    lua_insert(L, -2);
    lua_pushvalue(L, is_root ? -1 : ROOT);
    lua_rawseti(L, -3, FIRST_SLOT);
    for (size_t i = 0; i < record->count; i++) {
        const npr_fact *fact = &record->items[i];
        if (i < raw_count) {
            push_fact(L, fact);
            lua_rawseti(L, -3, FIRST_SLOT + 1 + (lua_Integer)i);
        } else if (fact->type != NPR_FACT_ABSENT) {
            lua_getfield(L, -1, fact->name);
            lua_getfield(L, -1, "slot");
            push_fact(L, fact);
            lua_rawset(L, -5);
            lua_pop(L, 1);
        }
    }
    lua_pop(L, 1);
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
    luaL_checkstack(L, 32, NULL);
    lua_rawgeti(L, LUA_REGISTRYINDEX, NPR_SLOT_SCOPES);
    if (asked->facts) {
        push_record(L, asked->facts);
        lua_pushvalue(L, ROOT);
        lua_rawseti(L, LUA_REGISTRYINDEX, NPR_SLOT_FACTS);
    } else {
        lua_rawgeti(L, LUA_REGISTRYINDEX, NPR_SLOT_FACTS);
    }
    lua_rawgeti(L, ROOT, FIRST_SLOT);
    for (size_t i = 0; i < asked->count; i++) {
        lua_getfield(L, -1, asked->answers[i].name);
        lua_getfield(L, -1, "run");
        lua_pushvalue(L, ROOT);
        lua_call(L, 1, 1);
        asked->answers[i] = npr_pop_fact(call, L);
        lua_pop(L, 1);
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
