/* The library's reader of JSON, against Jansson. */
#include "core/names.h"
#include "support.h"
#include "json/json.h"

#include <jansson.h>

static const char *const samples[] = {
    "{\"name\":\"a\\n\\\"b\\\\\\/\\b\\f\\r\\t\",\"shape\":[1,-20,0,-0],\"on\":true,\"off\":false,\"none\":null}",
    "[0.5,-0.0,1e3,1E-3,2.5e+10,1e308,4e-324,0.1,9223372036854775807,-9223372036854775808,[],{},[[{}]]]",
    " [\"\\u0000\\u007f\\u0080\\u07FF\\u0800\\uffff\\ud83d\\ude00\",\r\n\t\"\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80\"] ",
    ("{\"a\":0,\"b\":1,\"c\":2,\"d\":3,\"e\":4,\"f\":5,\"g\":6,\"h\":7,\"i\":8,\"j\":9,\"k\":0,\"l\":1,\"m\":2,\"n\":3,"
     "\"o\":4,\"p\":5,\"q\":6,\"r\":7,\"s\":8,\"t\":9,\"\\u0030\":{\"a\":1,\"\":2}}")};

static void rewrite(npr_call *call, void *data) {
    const char **text = data;
    *text = npr_json_text(call, npr_parse_json(call, npr_key(*text), 1).json);
}

/* Tells whether the text is JSON. */
static bool agree_on(npr_call *call, const char *text) {
    enum { FLAGS = JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY };
    json_t *theirs = json_loads(text, FLAGS, NULL);
    const char *rewritten = text;
    npr_status status = status_of(call, rewrite, (void *)&rewritten);
    json_t *ours = status == NPR_OK ? json_loads(rewritten, FLAGS, NULL) : NULL;
    if (status != (theirs ? NPR_OK : NPR_BAD_JSON) || (theirs && !json_equal(ours, theirs)))
        fail_msg("%s gives %s", text, status == NPR_OK ? rewritten : call->message);
    json_decref(theirs);
    json_decref(ours);
    return status == NPR_OK;
}

CALL_TEST(damaged_samples_mean_what_they_mean_to_jansson) {
    enum { TRIALS = 10000 };
    static const char bytes[] = "\"\\{}[],:-+.eE0189uadqrx \n\x01\x7f\x80\xa0\xc0\xe0\xed\xf4\xff";
    uint64_t seed = 1;
    for (size_t s = 0; s < NPR_COUNT(samples); s++) {
        size_t size = strlen(samples[s]);
        int accepted = 0;
        assert_true(agree_on(call, samples[s]));
        for (size_t length = 0; length < size; length++)
            agree_on(call, npr_copy_string(call, samples[s], length));
        for (int trial = 0; trial < TRIALS; trial++) {
            char *text = npr_copy_string(call, samples[s], size);
            for (int changes = 1 + trial % 2; changes > 0; changes--)
                text[npr_random_below(&seed, size)] = bytes[npr_random_below(&seed, strlen(bytes))];
            accepted += agree_on(call, text);
        }
        assert_in_range(accepted, TRIALS / 50, TRIALS / 2);
    }
}

CALL_TEST(a_fault_names_its_line_and_column) {
    static const char *const cases[][2] = {
        {"[1,\n\"\xc3\xa9\\n\" 2]", "line 2, column 7: ',' or ']' expected near '2]'"},
        {"{\"a\":1,\n \"\\u0061\":2}", "line 2, column 2: duplicate object key near '\"\\u0061\":2}'"},
        {"[1,]", "line 1, column 4: a value expected near ']'"},
        {"{\"a\":", "line 1, column 6: a value expected near end of file"},
        {"[9223372036854775808]", "line 1, column 2: too big integer near '9223372036854775808]'"},
        {"\"\\ud800x\"", "line 1, column 2: invalid Unicode: half of a surrogate pair near '\\ud800x\"'"},
        {"1 2", "line 1, column 3: end of file expected near '2'"}};
    for (size_t i = 0; i < NPR_COUNT(cases); i++) {
        const char *text = cases[i][0];
        assert_int_equal(status_of(call, rewrite, (void *)&text), NPR_BAD_JSON);
        assert_string_equal(call->message, cases[i][1]);
    }
}

static void parse_bytes(npr_call *call, void *bytes) {
    npr_parse_json(call, *(npr_bytes *)bytes, 1);
}

CALL_TEST(a_zero_byte_does_not_end_the_text) {
    assert_int_equal(status_of(call, parse_bytes, &(npr_bytes){"[1]\0[", 5}), NPR_BAD_JSON);
    assert_int_equal(status_of(call, parse_bytes, &(npr_bytes){"\"a\0\"", 4}), NPR_BAD_JSON);
    assert_int_equal(status_of(call, parse_bytes, &(npr_bytes){"12x", 2}), NPR_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(damaged_samples_mean_what_they_mean_to_jansson),
                                       cmocka_unit_test(a_fault_names_its_line_and_column),
                                       cmocka_unit_test(a_zero_byte_does_not_end_the_text)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
