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

TEST(rules_read_the_scales_and_elements_of_a_constant) {
    npr_engine *engine = npr_engine_create(NULL);
    assert_int_equal(load_text(engine, "return { extends = 'core', files = { f = 'f' }, templates = { f = [[\n"
                                       "$let(w = ops[0].inputs[0])$(w.scales); $(w.zero_points); $(w.quantized_axis); "
                                       "$(values(w.data))]] } }"),
                     NPR_OK);
    const int64_t shape[] = {1, 2};
    npr_tensor tensors[] = {{.name = "w",
                             .dtype = "int16",
                             .shape = shape,
                             .rank = 2,
                             .constant = true,
                             .data = {"\x01\x01\xfe\xff", 4},
                             .scales = (double[]){0.5, 0.25},
                             .zero_points = (int64_t[]){3, -4},
                             .scale_count = 2,
                             .quantized_axis = 1},
                            {.name = "y", .dtype = "int16", .shape = shape, .rank = 2}};
    npr_op op = {.name = "f", .type = "F", .inputs = {(size_t[]){0}, 1}, .outputs = {(size_t[]){1}, 1}};
    npr_compile_request request = {.struct_size = sizeof request,
                                   .tensors = tensors,
                                   .tensor_count = 2,
                                   .ops = &op,
                                   .op_count = 1,
                                   .outputs = op.outputs};
    const npr_compile_result *result;
    assert_int_equal(npr_compile(engine, &request, &result), NPR_OK);
    assert_true(has_file(result, "f", "0.5, 0.25; 3, -4; 1; 257, -2"));

    tensors[0].zero_points = NULL;
    assert_int_equal(npr_compile(engine, &request, &result), NPR_OK);
    assert_true(has_file(result, "f", "0.5, 0.25; 0, 0; 1; 257, -2"));

    tensors[0].data.size = 3;
    assert_int_equal(npr_compile(engine, &request, &result), NPR_BAD_INPUT);
    assert_contains(npr_engine_message(engine), "has 3 bytes, but the shape and the dtype need 4");
    npr_engine_destroy(engine);
}

TEST(a_fed_op_runs_in_stripes) {
    npr_engine *engine = npr_engine_create(NULL);
    assert_int_equal(load_text(engine, "return { extends = 'core', decisions = { op_window = {\n"
                                       "rule 'halve' { axis = 0, size = 2, stride = 2 } } } }"),
                     NPR_OK);
    npr_tensor tensors[] = {{.name = "x", .dtype = "int8", .shape = (int64_t[]){8, 1024}, .rank = 2},
                            {.name = "y", .dtype = "int8", .shape = (int64_t[]){4, 1024}, .rank = 2}};
    npr_op op = {.name = "f", .type = "F", .inputs = {(size_t[]){0}, 1}, .outputs = {(size_t[]){1}, 1}};
    npr_compile_request request = {.struct_size = sizeof request,
                                   .tensors = tensors,
                                   .tensor_count = 2,
                                   .ops = &op,
                                   .op_count = 1,
                                   .inputs = op.inputs,
                                   .outputs = op.outputs,
                                   .smallest = true,
                                   .feed = true};
    const npr_compile_result *result;
    assert_int_equal(npr_compile(engine, &request, &result), NPR_OK);
    assert_int_equal(result->io_end, (4 + 2) * 1024);
    assert_int_equal(result->ops[0].stripes->windows[0].stride, 2);
    assert_true(result->tensors[0].rows->apart && result->tensors[0].rows->fed);
    assert_int_equal(result->call_count, 8 + 4);
    assert_true(result->calls[4].fed == 0 && result->calls[4].first_row == 3);
    assert_true(result->calls[5].op == 0 && result->calls[5].first_row == 1);

    request.smallest = false;
    request.capacity = (npr_optional){.given = true, .value = 5 * 1024};
    assert_int_not_equal(npr_compile(engine, &request, &result), NPR_OK);
    assert_contains(npr_engine_message(engine), "The smallest arena that was found has 6144 bytes");
    npr_engine_destroy(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_chip_of_ones_own), cmocka_unit_test(a_fed_op_runs_in_stripes),
                                       cmocka_unit_test(rules_read_the_scales_and_elements_of_a_constant)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
