/* What npr_compile() takes and gives. */
#include "workloads.h"

static bool has_file(const npr_compile_result *result, const char *name, const char *text) {
    for (size_t i = 0; i < result->file_count; i++)
        if (strcmp(result->files[i].name, name) == 0)
            return strstr(result->files[i].content.data, text) != NULL;
    return false;
}

TEST(a_chip_of_ones_own) {
    npr_engine *engine = npr_engine_create(NULL);
    const npr_compile_result *result;
    if (compile_for_own_chip(engine, &result) != NPR_OK) {
        fail_msg("%s", npr_engine_message(engine));
        return;
    }

    assert_true(result->tensors[0].donated);
    assert_int_equal(result->ops[0].overwrite_count, 1);
    assert_string_equal(result->spaces[result->tensors[2].space].name, "fast");
    assert_int_equal(result->spaces[result->tensors[2].space].size, 256);

    const npr_op_plan *turn = &result->ops[1];
    assert_string_equal(turn->family.name, "transpose");
    assert_int_equal(turn->move_count, 1);
    assert_memory_equal(turn->moves[0].extents, ((int64_t[]){32, 8}), 2 * sizeof(int64_t));
    assert_memory_equal(turn->moves[0].source_strides, ((int64_t[]){1, 32}), 2 * sizeof(int64_t));
    assert_int_equal(result->ops[2].bodies[0]->tensors[1].size, 256);

    assert_true(has_file(result, "model.c", "model_run"));
    assert_false(has_file(result, "kernels.h", ""));
    assert_int_equal(result->pool.size, 0);
    npr_engine_destroy(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_chip_of_ones_own)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
