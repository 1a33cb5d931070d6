"""The plain kernels at their edges, and what model.h offers around them. test_networks.py has the random models."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tflite_random
import tflite_reference as reference
from conftest import compile_graph, npurules, write
from moving import SANITIZED, STRICT
from tflite_builder import Builder
from tflite_format import SAME, VALID, Op, to_bytes
from tflite_harness import Harness

PLAIN = ("--set", "plain_kernels=true")


def compile_model(model, *options, folder="out"):
    Path("model.tflite").write_bytes(to_bytes(model))
    return npurules("compile", "model.tflite", "--target", "portable", "-o", folder, *options).stdout


def printed_by(main, *sources, compiler="gcc"):
    write("main.c", "#include <stdio.h>\n#include <string.h>\n" + main)
    subprocess.run([compiler, *STRICT, *SANITIZED, "-Iout", "main.c", *sources, "-o", "main"], check=True)
    return subprocess.check_output(["./main"], text=True)


def in_c(values):
    return "{" + ", ".join(map(str, np.ravel(values))) + "}"


def numbers(text):
    return list(map(int, text.split()))


def first_outputs(b, *outputs, inputs):
    b.model.outputs = list(outputs)
    results, _ = Harness(Path.cwd(), board="sanitized", flags=PLAIN).run(b.model, [inputs])
    return results[0][0]


@pytest.mark.parametrize("board, flags", [("sanitized", ("--donate-all",)), ("m0", ())])
def test_the_plain_kernels_take_every_op(tmp_path, board, flags):
    model = tflite_random.single_ops(7, tflite_random.ARITHMETIC, 3 * len(tflite_random.ARITHMETIC))
    Harness(tmp_path, board=board, flags=PLAIN + flags).check(model)


def test_a_tall_window_keeps_its_rows_off_the_stack(tmp_path):
    b = Builder(0)
    x = b.input((1, 300, 2, 3))
    b.model.outputs = [b.convolution(x, 2, kernel=(290, 1), padding=VALID),
                       b.pool("AVERAGE_POOL_2D", x, (299, 1), (50, 1), SAME)]
    assert Harness(tmp_path, board="m0", flags=PLAIN).check(b.model)["stack"] < 512


def test_a_layer_over_a_batch_of_images_adds_up_rows(tmp_path):
    b = Builder(1)
    b.model.outputs = [b.fully_connected(b.input((2, 3, 4, 5)), 7, depth=60)]
    Harness(tmp_path, board="sanitized", flags=PLAIN).check(b.model)
    assert "model_dense_rows(" in Path("out/model.c").read_text()


@pytest.mark.parametrize("flags", [(), PLAIN], ids=["variants", "plain"])
def test_fully_connected_weights_may_have_a_zero_point(tmp_path, flags):
    b = Builder(2)
    x, w = b.input((3, 9)), b.as_constant(b.tensor((4, 9), 0.01, -17))
    y = b.add("FULLY_CONNECTED", [x, w], b.tensor((3, 4), 8 * x.scale))
    b.model.outputs = [y]
    Harness(tmp_path, board="sanitized", flags=flags).check(b.model)
    sums = (b.values[x].astype(int) - x.zero) @ (w.data.astype(int) + 17).T
    assert np.abs(b.values[y] - np.clip(sums / 800, -128, 127)).max() <= 1


def test_floats_beyond_the_type_saturate():
    b = Builder(0)
    y = b.add("QUANTIZE", [b.input((8,), "float32")], b.tensor((8,), 0.5, 3))
    given = np.array([np.inf, -np.inf, np.nan, 3e38, -1e20, 0.25, -0.25, 0.24999999], np.float32)
    assert first_outputs(b, y, inputs=[given])[0].tolist() == [127, -128, -128, 127, -128, 4, 2, 3]


def test_a_softmax_of_very_many_equal_values_is_all_zero():
    b = Builder(0)
    x, y = b.input((2, 9000)), b.tensor((2, 9000), 1 / 256, -128)
    x.scales = [1.0]
    b.model.ops.append(Op("SOFTMAX", [x], [y], {"beta": 1.0}))
    given = np.zeros(x.shape, np.int8)
    given[1, 5] = 100
    assert np.argwhere(first_outputs(b, y, inputs=[given])[0] != -128).tolist() == [[1, 5]]


def test_a_table_is_indexed_by_the_unsigned_byte():
    table = bytes(k * 7 % 256 for k in range(256))
    tensors = [{"name": "x", "dtype": "int8", "shape": [3]}, {"name": "y", "dtype": "uint8", "shape": [3]},
               {"name": "table", "dtype": "uint8", "shape": [256], "constant": True, "data": table.hex()}]
    op = {"name": "map", "type": "TABLE", "domain": "tflite", "inputs": ["x", "table"], "outputs": ["y"]}
    compile_graph({"inputs": ["x"], "outputs": ["y"], "tensors": tensors, "ops": [op]}, "--target", "portable")
    assert numbers(printed_by("""#include "model.h"
        static unsigned char arena[model_arena_size] __attribute__((aligned(model_arena_alignment)));
        int main(void) {
            memcpy(arena + model_offset_of_input_0, (int8_t[]){-128, -1, 5}, 3);
            model_invoke(arena);
            for (int k = 0; k < 3; k++) printf("%d ", arena[model_offset_of_output_0 + k]);
        }""", "out/model.c")) == [table[128], table[255], table[5]]


def test_a_constant_reaches_kernels_through_views_and_moves():
    def tensor(name, shape, **fields):
        return {"name": name, "dtype": "int8", "shape": shape, **fields}

    def op(kind, inputs, output, **fields):
        return {"name": output, "type": kind, "inputs": inputs, "outputs": [output], **fields}

    graph = {"inputs": ["x"], "outputs": ["y"],
             "tensors": [tensor("c", [6], constant=True, data="010203040506"), tensor("view", [2, 3]),
                         tensor("turned", [3, 2]), tensor("x", [3, 2]), tensor("y", [3, 2])],
             "ops": [op("Reshape", ["c"], "view"), op("Transpose", ["view"], "turned", attrs={"perm": [1, 0]}),
                     op("MAXIMUM", ["x", "turned"], "y", domain="tflite")]}
    compile_graph(graph, "--target", "portable")
    assert numbers(printed_by("""#include "model.h"
        static int8_t arena[model_arena_size] __attribute__((aligned(model_arena_alignment)));
        int main(void) {
            memset(arena + model_offset_of_input_0, 2, 6);
            model_invoke(arena);
            for (int k = 0; k < 6; k++) printf("%d ", arena[model_offset_of_output_0 + k]);
        }""", "out/model.c")) == [2, 4, 2, 5, 3, 6]


def test_the_header_describes_inputs_and_outputs():
    b = Builder(0)
    x = b.as_input(b.tensor((1, 2, 3), 0.1, -5))
    b.model.outputs = [b.dequantize(x)]
    compile_model(b.model)
    said = printed_by("""#include "model.h"
        int main(void) {
            const int shape[model_rank_of_input_0] = model_shape_of_input_0;
            printf("%d %d %d %s %s ", shape[0], shape[1], shape[2], model_dtype_of_input_0, model_dtype_of_output_0);
            printf("%d %d %d", model_scale_of_input_0 == 0.1f, 1 - model_zero_point_of_input_0,
                   (int)sizeof(model_type_of_output_0));
        }""")
    assert said == "1 2 3 int8 float32 1 6 4"
    assert "scale_of_output" not in Path("out/model.h").read_text()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_two_networks_in_one_file_share_an_arena(compiler):
    main, expected = "", []
    for seed, prefix in enumerate(["one", "two"]):
        model = tflite_random.network(seed, 3)
        compile_model(model, "--set", f"prefix={prefix}", folder=prefix)
        given = [np.resize(np.arange(-100, 100, 7), x.shape).astype(x.dtype) for x in model.inputs]
        expected += reference.run(model, given)[model.outputs[0]].astype(model.outputs[0].dtype).tobytes()
        for k, values in enumerate(given):
            main += f"""memcpy(arena + {prefix}_offset_of_input_{k}, ({prefix}_type_of_input_{k}[]){in_c(values)},
                               {prefix}_size_of_input_{k});\n"""
        main += f"""{prefix}_invoke(arena);
            for (int k = 0; k < {prefix}_size_of_output_0; k++)
                printf("%d ", arena[{prefix}_offset_of_output_0 + k]);\n"""
    assert numbers(printed_by(f"""#include "one/model.c"\n#include "two/model.c"
        static unsigned char arena[one_arena_size > two_arena_size ? one_arena_size : two_arena_size]
            __attribute__((aligned(16)));
        int main(void) {{ {main} }}\n""", compiler=compiler)) == expected


def test_a_custom_op_runs_between_kernels_and_the_hook_sees_each():
    b = Builder(3)
    x = b.input((2, 6))
    before, offsets = b.fully_connected(x, 5), b.as_constant(b.fresh((2, 5)))
    after = b.like(before)
    b.model.ops.append(Op("Xor", [before, offsets], [after]))
    b.values[after] = b.values[before] ^ offsets.data
    y = b.binary("ADD", after, b.as_constant(b.fresh((5,))))
    b.model.outputs = [y]
    assert "it is a custom op" in compile_model(b.model)
    assert "model_invoke" not in Path("out/model.h").read_text()
    assert numbers(printed_by(f"""#define model_after_op(spaces, op) printf("%d ", op)
        #include "model.c"
        static int8_t arena[model_arena_size] __attribute__((aligned(model_arena_alignment)));
        static void xor(void *spaces, int op) {{
            int8_t *a = model_operand(spaces, op, 0), *b = model_operand(spaces, op, 1);
            for (int k = 0; k < 10; k++) ((int8_t *)model_operand(spaces, op, 2))[k] = a[k] ^ b[k];
        }}
        int main(void) {{
            void *spaces[] = {{arena, (void *)model_constants_data}};
            memcpy(arena + model_offset_of_input_0, (int8_t[]){in_c(b.values[x])}, 12);
            model_run(spaces, xor, spaces);
            for (int k = 0; k < 10; k++) printf("%d ", arena[model_offset_of_output_0 + k]);
        }}\n""")) == [0, 1, 2, *b.values[y].ravel()]


def test_only_what_is_used_is_written_and_only_once():
    b = Builder(4)
    x = b.input((1, 6, 6, 4))
    b.model.outputs = [b.convolution(x, 3 + k, kernel=(3, 3)) for k in range(3)] + [b.unary("TANH", x) for _ in "ab"]
    compile_model(b.model, *PLAIN)
    source = Path("out/model.c").read_text()
    assert source.count("static void model_convolve(") == source.count("items[256]") == 1
    assert not re.search("depthwise|softmax|constants_data", source)
