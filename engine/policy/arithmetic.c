/* What compiled expressions and templates call: checked arithmetic on sizes, and the emission of text.
 * Their arguments were type-checked when the rules loaded. */
#include "core/checked.h"
#include "policy/host.h"

#include <string.h>

enum { SYMBOLIC_STEPS = 100, MAX_EMITTED = 16 * 1024 * 1024 };

static npr_call *call_of(lua_State *L) {
    return npr_policy_of(L)->call;
}

static int64_t constant_at(lua_State *L, int index) {
    npr_size size = npr_to_size(L, index);
    if (size.symbolic)
        luaL_error(L, "a constant is needed, but the size is %s; test with constant(...) first",
                   npr_size_text(call_of(L), size));
    return size.value;
}

static int64_t divisor_at(lua_State *L, int index) {
    int64_t divisor = constant_at(L, index);
    if (divisor <= 0)
        luaL_error(L, "a divisor must be positive, not %I", (lua_Integer)divisor);
    return divisor;
}

static int give_size(lua_State *L, npr_size size) {
    if (size.symbolic)
        npr_spend_steps(L, SYMBOLIC_STEPS);
    npr_push_size(L, size);
    return 1;
}

static int give_integer(lua_State *L, int64_t value) {
    lua_pushinteger(L, value);
    return 1;
}

static int give_boolean(lua_State *L, bool truth) {
    lua_pushboolean(L, truth);
    return 1;
}

static int add(lua_State *L) {
    return give_size(L, npr_size_add(call_of(L), npr_to_size(L, 1), npr_to_size(L, 2)));
}

static int subtract(lua_State *L) {
    return give_size(L, npr_size_subtract(call_of(L), npr_to_size(L, 1), npr_to_size(L, 2)));
}

static int multiply(lua_State *L) {
    return give_size(L, npr_size_multiply(call_of(L), npr_to_size(L, 1), npr_to_size(L, 2)));
}

static int divide(lua_State *L) {
    return give_size(L, npr_size_divide(call_of(L), npr_to_size(L, 1), divisor_at(L, 2)));
}

static int modulo(lua_State *L) {
    int64_t divisor = divisor_at(L, 2);
    int64_t rest = constant_at(L, 1) % divisor;
    return give_integer(L, rest < 0 ? rest + divisor : rest);
}

static int align(lua_State *L) {
    return give_size(L, npr_size_align(call_of(L), npr_to_size(L, 1), divisor_at(L, 2)));
}

static int multiple(lua_State *L) {
    return give_boolean(L, npr_size_is_multiple(npr_to_size(L, 1), divisor_at(L, 2)));
}

static int64_t magnitude_at(lua_State *L, int index) {
    int64_t value = constant_at(L, index);
    return value < 0 ? npr_subtract(call_of(L), 0, value) : value;
}

static int gcd(lua_State *L) {
    return give_integer(L, npr_gcd(magnitude_at(L, 1), magnitude_at(L, 2)));
}

static int min(lua_State *L) {
    return give_integer(L, npr_min(constant_at(L, 1), constant_at(L, 2)));
}

static int max(lua_State *L) {
    return give_integer(L, npr_max(constant_at(L, 1), constant_at(L, 2)));
}

static int constant(lua_State *L) {
    return give_boolean(L, lua_isinteger(L, 1));
}

static int integer(lua_State *L) {
    return give_integer(L, constant_at(L, 1));
}

/* The next three hold only where that is certain, which takes two constants. */
static bool both_constant(lua_State *L) {
    return lua_isinteger(L, 1) && lua_isinteger(L, 2);
}

static int less(lua_State *L) {
    return give_boolean(L, both_constant(L) && lua_tointeger(L, 1) < lua_tointeger(L, 2));
}

static int at_most(lua_State *L) {
    return give_boolean(L, lua_rawequal(L, 1, 2) || (both_constant(L) && lua_tointeger(L, 1) < lua_tointeger(L, 2)));
}

static int differ(lua_State *L) {
    return give_boolean(L, both_constant(L) && !lua_rawequal(L, 1, 2));
}

static int size_text(lua_State *L) {
    lua_pushstring(L, npr_size_text(call_of(L), npr_to_size(L, 1)));
    return 1;
}

static void emit_size(npr_policy *policy, npr_size size) {
    npr_call *call = policy->call;
    if (npr_size_largest_coefficient(size) > (uint64_t)policy->settings.max_printed_constant)
        npr_fail(call, NPR_OVERFLOW, "cannot print %.200s: max_printed_constant is %" PRId64, npr_size_text(call, size),
                 policy->settings.max_printed_constant);
    if (size.symbolic)
        npr_text_add_string(call, &policy->emitted, npr_size_text(call, size));
    else
        npr_text_add_integer(call, &policy->emitted, size.value);
}

static void emit_value(npr_policy *policy, lua_State *L, int index) {
    size_t size;
    const char *text;
    switch (lua_type(L, index)) {
    case LUA_TSTRING:
        text = lua_tolstring(L, index, &size);
        npr_text_add(policy->call, &policy->emitted, text, size);
        break;
    case LUA_TBOOLEAN:
        npr_text_add_string(policy->call, &policy->emitted, lua_toboolean(L, index) ? "true" : "false");
        break;
    case LUA_TTABLE:
        for (lua_Integer i = 1; lua_rawgeti(L, index, i) != LUA_TNIL; i++) {
            npr_text_add_string(policy->call, &policy->emitted, i > 1 ? ", " : "");
            emit_value(policy, L, lua_gettop(L));
            npr_spend_steps(L, 1);
            lua_pop(L, 1);
        }
        lua_pop(L, 1);
        break;
    default:
        emit_size(policy, npr_to_size(L, index));
    }
    npr_limit(policy->call, policy->emitted.count, MAX_EMITTED, "bytes of emitted text");
}

/* Templates share one buffer as a stack: mark() before, emit(...) the pieces, and take(mark) the text off again. */
static int emit(lua_State *L) {
    npr_policy *policy = npr_policy_of(L);
    int count = lua_gettop(L);
    for (int i = 1; i <= count; i++)
        emit_value(policy, L, i);
    return 0;
}

static int mark(lua_State *L) {
    return give_integer(L, (int64_t)npr_policy_of(L)->emitted.count);
}

static int take(lua_State *L) {
    npr_text *emitted = &npr_policy_of(L)->emitted;
    size_t start = (size_t)lua_tointeger(L, 1);
    size_t size = emitted->count - start;
    lua_pushlstring(L, size ? emitted->items + start : "", size);
    emitted->count = start;
    npr_spend_steps(L, (int64_t)(size / 64));
    return 1;
}

const luaL_Reg npr_native_arithmetic[] = {
    {"add", add},       {"subtract", subtract}, {"multiply", multiply}, {"divide", divide},
    {"modulo", modulo}, {"align", align},       {"multiple", multiple}, {"gcd", gcd},
    {"min", min},       {"max", max},           {"constant", constant}, {"integer", integer},
    {"less", less},     {"at_most", at_most},   {"differ", differ},     {"size_text", size_text},
    {"emit", emit},     {"mark", mark},         {"take", take},         {NULL, NULL}};
