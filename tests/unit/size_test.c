#include "core/size.h"
#include "core/text.h"
#include "support.h"

#include <lauxlib.h>

static npr_algebra algebra;

static npr_size parse(npr_call *call, const char *text) {
    return npr_size_parse(call, &algebra, text);
}

static bool equal(npr_call *call, const char *a, const char *b) {
    return npr_size_equal(parse(call, a), parse(call, b));
}

CALL_TEST(sizes_are_equal_when_their_expansions_are) {
    algebra = (npr_algebra){.symbol_prefix = "t->"};
    assert_true(equal(call, "(a + b) * (a - b)", "a*a - b*b"));
    assert_true(equal(call, "align(16*s, 8)", "16 * s"));
    assert_true(equal(call, "align(a + b, 8)", "align(b + a, 8)"));
    assert_true(npr_size_is(parse(call, "s + 2*4 - s"), 8));
    assert_false(equal(call, "align(s, 8)", "align(s, 16)"));
    assert_false(equal(call, "s", "s + 1"));
    assert_true(npr_size_is_multiple(parse(call, "16*a + 16*b"), 16));
    assert_true(npr_size_is_multiple(parse(call, "align(s, 8)"), 4));
    assert_false(npr_size_is_multiple(parse(call, "s*s + s"), 2));
    assert_string_equal(npr_size_text(call, parse(call, "align(s, 8)")), "8 * ((t->s + 7) / 8)");
    assert_string_equal(npr_size_text(call, parse(call, "5 - s")), "(5 - t->s)");
}

static void parse_only(npr_call *call, void *text) {
    parse(call, text);
}

CALL_TEST(bad_sizes_are_refused) {
    static const char *const malformed[] = {"",           "a/2",        "2*(a+1", "-1", "2a",
                                            "align(a,0)", "align(a,b)", "align",  "a b"};
    algebra = (npr_algebra){.symbol_prefix = ""};
    for (size_t i = 0; i < NPR_COUNT(malformed); i++)
        assert_int_equal(status_of(call, parse_only, malformed[i]), NPR_BAD_INPUT);
    assert_int_equal(status_of(call, parse_only, "9223372036854775808"), NPR_OVERFLOW);
    assert_int_equal(status_of(call, parse_only, "4611686018427387904*a*2"), NPR_OVERFLOW);
    npr_text growing = {0};
    for (int i = 0; i < 12; i++)
        npr_text_format(call, &growing, "(a%d+b%d)*", i, i);
    assert_int_equal(status_of(call, parse_only, npr_format(call, "%s1", growing.items)), NPR_LIMIT);
}

/* Writes a random size, and gives its value with a = 3, b = 5 and c = 16. No part of it is negative. */
static int64_t random_size(npr_call *call, uint64_t *seed, npr_text *text, int depth) {
    int64_t kind = between(seed, 0, depth == 0 ? 1 : 5);
    int64_t number = between(seed, 1, 12);
    if (kind <= 1) {
        npr_text_format(call, text, kind ? "%d" : "%c", kind ? (int)number : 'a' + (int)(number % 3));
        return kind ? number : (int64_t[]){3, 5, 16}[number % 3];
    }
    npr_text_add_string(call, text, kind == 2 ? "align(" : "(");
    int64_t left = random_size(call, seed, text, depth - 1);
    if (kind == 2) {
        npr_text_format(call, text, ", %d)", (int)number);
        return (left + number - 1) / number * number;
    }
    npr_text_add_string(call, text, kind == 3 ? " * " : kind == 4 ? " + " : " + a*c - ");
    int64_t right = random_size(call, seed, text, kind == 5 ? 0 : depth - 1);
    npr_text_add_string(call, text, ")");
    return kind == 3 ? left * right : kind == 4 ? left + right : left + 48 - right;
}

/* Lua serves as an independent evaluator of the printed C. */
static int64_t value_of(npr_call *call, lua_State *L, npr_size size) {
    const char *program = npr_format(call, "local a, b, c = 3, 5, 16 return %s", npr_size_text(call, size));
    assert_int_equal(luaL_dostring(L, luaL_gsub(L, program, "/", "//")), LUA_OK);
    int64_t value = lua_tointeger(L, -1);
    lua_settop(L, 0);
    return value;
}

CALL_TEST(printed_sizes_have_the_value_of_what_was_written) {
    uint64_t seed = 7;
    lua_State *L = luaL_newstate();
    for (int round = 0; round < 3000; round++) {
        npr_text text = {0};
        algebra = (npr_algebra){.symbol_prefix = ""};
        int64_t expected = random_size(call, &seed, &text, 3);
        int64_t divisor = between(&seed, 1, 8);
        npr_size size = parse(call, npr_text_string(call, &text));
        assert_int_equal(value_of(call, L, size), expected);
        assert_int_equal(value_of(call, L, npr_size_divide(call, size, divisor)), expected / divisor);
        assert_true(!npr_size_is_multiple(size, divisor) || expected % divisor == 0);
    }
    lua_close(L);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_are_equal_when_their_expansions_are),
                                       cmocka_unit_test(bad_sizes_are_refused),
                                       cmocka_unit_test(printed_sizes_have_the_value_of_what_was_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
