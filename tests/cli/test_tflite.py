"""Reading .tflite: the graph that comes out, and what is refused."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tflite_random
from conftest import PROGRAM, ROOT, npurules, write
from tflite_builder import Builder
from tflite_format import RELU, RELU6, SAME, VALID, Op, serialise, tables_of, to_bytes

DIGITS = ROOT / "examples/digits/digits.tflite"


def saved(model):
    return write("model.tflite", serialise(model) if isinstance(model, dict) else to_bytes(model))


def imported(model):
    graph = json.loads(npurules("import", saved(model)).stdout)
    return graph, {tensor["name"]: tensor for tensor in graph["tensors"]}


def finished(b):
    return tflite_random.with_loose_ends_as_outputs(b.model)


def unchecked(b, op_type, inputs, output, **options):
    """An op that the reference does not run."""
    b.model.ops.append(Op(op_type, inputs, [output], options))
    return output


def convolution():
    """Its tensors are the input, weights with three scales, the bias and the output."""
    b = Builder(0)
    x, w = b.input((1, 6, 7, 2)), b.as_constant(b.tensor((3, 3, 2, 2)))
    w.scales, w.zero_points = [0.5, 0.25, 0.125], [0, 0, 0]
    b.add("CONV_2D", [x, w, b.integers([1, -2, 3])], b.tensor((1, 3, 7, 3), 64, -5), padding=SAME, stride_h=2,
          stride_w=1, dilation_w=3, activation=RELU6)
    return finished(b)


def subgraph(root):
    return root[2][0]


# ---- What comes out ----

def test_a_convolution_has_explicit_attributes_and_its_constants():
    model = convolution()
    graph, tensors = imported(model)
    [op] = graph["ops"]
    assert (op["name"], op["type"], op["domain"]) == ("CONV_2D_0", "CONV_2D", "tflite")
    assert op["attrs"] == {"strides": [2, 1], "dilations": [1, 3], "pads": [0, 1, 1, 2], "activation": "relu6"}
    x, w, bias = (tensors[name] for name in op["inputs"])
    assert "data" not in x and x["scales"] == [float(model.inputs[0].scale)]
    assert bytes.fromhex(w["data"]) == model.tensors[1].data.tobytes() and w["scales"] == [0.5, 0.25, 0.125]
    assert bias["data"] == "01000000feffffff03000000"
    assert tensors[graph["outputs"][0]]["zero_points"] == [-5]


def test_parameters_become_attributes():
    b = Builder(0)
    x = b.input((1, 4, 5, 2))
    b.mean(x, [-2, 1, 2], True)
    b.pool("MAX_POOL_2D", x, (3, 2), (1, 2), VALID)
    b.add("RESIZE_BILINEAR", [x, b.integers([8, 3])], b.like(x, (1, 8, 3, 2)), half_pixel_centers=1)
    b.add("SOFTMAX", [x], b.tensor(x.shape, 1 / 256, -128), beta=2.0)
    b.transposed_convolution(x, 3, (4, 2), (1, 1), SAME)
    mean, pool, resize, softmax, transposed = imported(finished(b))[0]["ops"]
    assert mean["attrs"]["axes"] == [1, 2] and mean["inputs"] == resize["inputs"] == [x.name]
    assert (pool["attrs"]["kernel_shape"], pool["attrs"]["strides"]) == ([3, 2], [1, 2])
    assert resize["attrs"] == {"align_corners": 0, "half_pixel_centers": 1}
    assert softmax["attrs"] == {"beta": 2.0} and isinstance(softmax["attrs"]["beta"], float)
    assert transposed["inputs"][0] == x.name and transposed["attrs"]["pads"] == [1, 0, 2, 1]


def test_the_format_is_known_by_its_content():
    expected = json.loads(npurules("import", DIGITS).stdout)
    assert json.loads(npurules("import", write("model.bin", DIGITS.read_bytes())).stdout)["ops"] == expected["ops"]
    piped = subprocess.run([PROGRAM, "import", "-"], input=DIGITS.read_bytes(), capture_output=True, check=True)
    assert json.loads(piped.stdout)["ops"] == expected["ops"]
    assert "TFL3" in npurules("import", write("empty.tflite", b""), status=1).stderr


def test_an_imported_graph_compiles_to_the_same_code():
    npurules("import", DIGITS, "-o", "digits.json")
    npurules("compile", "digits.json", "--target", "portable", "-o", "a")
    npurules("compile", DIGITS, "--target", "portable", "-o", "b")
    assert Path("a/model.c").read_text() == Path("b/model.c").read_text()


def test_names_become_unique_and_the_first_keeps_its_own():
    b = Builder(0)
    x = b.input((4,))
    for _ in range(6):
        x = b.unary("TANH", x)
    for tensor, name in zip(b.model.tensors, ["a", "a", "", "a_1", "caf\udce9", "caf\0", "größe"]):
        tensor.name = name
    assert list(imported(finished(b))[1]) == ["a", "a_1_1", "tensor_2", "a_1", "caf?", "caf?_5", "größe"]


def test_shape_arithmetic_folds_away():
    b = Builder(0)
    x = b.input((2, 3, 4, 5))
    shape = b.add("SHAPE", [x], b.tensor((4,), dtype="int32"))
    batch = b.move("STRIDED_SLICE", [shape, *map(b.integers, ([0], [1], [1]))], shrink_axis_mask=1)
    packed = b.move("PACK", [batch, b.integers(-1)], values_count=2, axis=0)
    flat = b.add("RESHAPE", [x, packed], b.like(x, (2, 60)))
    size = b.move("MUL", [b.move("GATHER", [shape, b.integers([1, 2])], axis=0), b.integers(2)])
    larger = b.add("RESIZE_NEAREST_NEIGHBOR", [x, size], b.like(x, (2, 6, 8, 5)))
    count = b.add("REDUCE_PROD", [shape, b.integers([0])], b.tensor((1,), dtype="int32"))
    b.model.outputs = [flat, larger, b.add("RESHAPE", [x, count], b.like(x, (120,))), packed]
    graph, tensors = imported(b.model)
    assert [op["type"] for op in graph["ops"]] == ["Reshape", "RESIZE_NEAREST_NEIGHBOR", "Reshape", "Reshape"]
    assert [each["data"] for each in tensors.values() if "data" in each] == ["02000000ffffffff"]


def test_a_buffer_may_lie_after_the_tables():
    model = convolution()
    root, weights = tables_of(model), model.tensors[1].data.tobytes()
    root[4][1] = {1: ("Q", 4096), 2: ("Q", len(weights))}
    write("far.tflite", serialise(root).ljust(4096) + weights + b"PK and a list of labels")
    assert json.loads(npurules("import", "far.tflite").stdout)["tensors"] == imported(model)[0]["tensors"]


def test_what_converters_write_loosely_is_accepted():
    root = tables_of(convolution())
    x, w, bias, _ = subgraph(root)[0]
    del root[1][0][3], w[4][3]
    bias[4] = {2: np.ones(3, "<f4"), 3: np.zeros(1, "<i8"), 6: ("i", 3)}
    root[4].append({0: b"", 1: ("Q", 1)})
    x[2] = ("I", len(root[4]) - 1)
    subgraph(root)[0].append({1: ("b", 5), 5: ("b", 1)})  # unused
    graph, tensors = imported(root)
    assert graph["ops"][0]["type"] == "CONV_2D" and len(tensors) == 4 and "data" not in tensors["t0"]


def test_ops_without_kernels_are_left_to_the_caller():
    b = Builder(0)
    x, f = b.input((1, 8)), b.input((1, 8), "float32")
    unchecked(b, "Reshape", [x], b.like(x))
    unchecked(b, "GELU", [x], b.like(x), approximate=1)
    unchecked(b, "ADD", [f, f], b.like(f), activation=RELU)
    unchecked(b, "FULLY_CONNECTED", [f, b.as_constant(b.tensor((3, 8), 0.1)), None], b.like(f, (1, 3)))
    unchecked(b, "TANH", [b.input((8,), "int16")], b.fresh((8,), "int16"))
    unchecked(b, "CONCATENATION", [x, b.input((1, 8))], b.like(x, (2, 8)), axis=0)
    unchecked(b, "CONCATENATION", [x, x], b.like(x, (2, 8)), activation=RELU)
    unchecked(b, "GATHER", [x, b.as_input(b.tensor((2,), dtype="int32"))], b.like(x, (1, 2)), axis=1)
    root = tables_of(finished(b))
    subgraph(root)[3][0][5] = b"\x01\xff"
    custom, gelu, *others = imported(root)[0]["ops"]
    assert (custom["type"], custom["domain"], custom["attrs"]) == ("Reshape", "tflite.custom", {"options": [1, 255]})
    assert (gelu["type"], gelu["attrs"]) == ("GELU", {"approximate": 1})
    assert [(op["domain"], op["type"]) for op in others] == [("tflite", op.type) for op in b.model.ops[2:]]
    summary = npurules("compile", "model.tflite", "--target", "portable", "-o", "out").stdout
    assert "8 left to the caller" in summary and "void model_invoke" not in Path("out/model.h").read_text()


@pytest.mark.parametrize("target", ["ascend910b", "ethos_u55"])
def test_other_targets_take_it(target):
    npurules("compile", DIGITS, "--target", target, "-o", "out")
    assert "probabilities" in Path("out/plan.json").read_text()


# ---- What is refused ----

def refusal(model):
    done = npurules("compile", saved(model), "--target", "portable", "-o", "out", status=1)
    assert "model.tflite: " in done.stderr and not Path("out").exists()
    return done.stderr


def ints(*values):
    return np.array(values, "<i4")


X, W, BIAS, Y = ((2, 0, 0, k) for k in range(4))
OP = (2, 0, 3, 0)
DAMAGE = [  # the way from the root table to a field, its new value, and the message
    ((0,), ("I", 2), "version 2 of the schema"),
    ((2,), [], "no subgraph"),
    ((1, 0, 3), ("i", 999), "operator 0: its builtin code is 999"),
    ((1, 0, 3), ("i", 32), "custom operator with no name"),
    ((1, 0, 3), ("i", 119), r"operator 0 \(WHILE\): .*control flow"),
    ((1, 0, 3), ("i", 143), "READ_VARIABLE.*variable"),
    ((2, 0, 2), ints(4), "model's outputs: it names tensor 4, but the file has only 4"),
    ((2, 0, 1), ints(), "reads tensor 0, which is no input"),
    ((2, 0, 3), [], "tensor 3, which no operator writes"),
    ((*X, 5), ("b", 1), r'tensor 0 \("t0"\): it is a variable'),
    ((*W, 6), {}, "tensor 1 .*sparsity"),
    ((*W, 10), ("I", 1), "external buffer"),
    ((*W, 4, 4), ("B", 2), "quantization details"),
    ((*W, 2), ("I", 9), "its buffer is number 9, but the file has only 3"),
    ((4, 1), {1: ("Q", 2**64 - 8), 2: ("Q", 36)}, "cut short or damaged.* its data needs 36 at offset"),
    ((4, 1, 0), bytes(35), r"35 bytes, but int8 of shape \[3, 3, 2, 2\] takes 36"),
    ((*X, 1), ("b", 5), "its type is string"),
    ((*X, 1), ("b", 99), "its type is number 99"),
    ((*W, 1), ("b", 3), "computes in uint8"),
    ((*X, 0), ints(1, -6, 7, 2), "negative extent"),
    ((*X, 0), ints(*[2**31 - 1] * 4), "tensor 0 .*does not fit 64 bits"),
    ((*X, 0), ints(*[1] * 17), "17 axes; the limit is 16"),
    ((*X, 0), ints(6, 7, 2), "must have 4 axes"),
    ((*X, 0), ints(1, 6, 7, 3), "does not suit an input"),
    ((*X, 0), ints(1, 6, 7, 4), "does not suit an input"),
    ((*X, 0), ints(2, 6, 7, 2), r"give \[2, 3, 7, 3\]"),
    ((*Y, 0), ints(1, 4, 7, 3), r"operator 0 \(CONV_2D\): its output has the shape \[1, 4, 7, 3\]"),
    ((*Y, 4, 2), np.array([np.nan], "<f4"), "must be finite"),
    ((*Y, 4, 3), np.array([128], "<i8"), "zero point 128"),
    ((*W, 4, 3), np.zeros(2, "<i8"), "3 scales, but 2 zero points"),
    ((*W, 4, 6), ("i", 3), "3 scales, which is not the extent of its axis 3"),
    ((*W, 4, 6), ("i", 1), "scales along axis 1"),
    (BIAS, {0: ints(12), 1: ("b", 9), 2: ("I", 2)}, "its bias has 12 elements"),
    ((*OP, 0), ("I", 1), "its operator code is number 1"),
    ((*OP, 1), ints(0), "1 inputs, but takes at least 2"),
    ((*OP, 1), ints(0, -1, 2), "input 1 is omitted"),
    ((*OP, 2), ints(1), "writes tensor 1"),
    ((*OP, 2), ints(), "0 outputs"),
    ((*OP, 3), ("B", 5), "options are of type 5"),
    ((*OP, 4, 0), ("b", 2), "padding is number 2"),
    ((*OP, 4, 1), ("i", 0), "stride_w is 0"),
    ((*OP, 4, 3), ("b", 4), "activation is tanh"),
    ((*OP, 4, 3), ("b", 5), "activation is sign_bit"),
]


@pytest.mark.parametrize("way, value, message", DAMAGE, ids=[row[2] for row in DAMAGE])
def test_refusals_name_the_place_and_the_cause(way, value, message):
    table = root = tables_of(convolution())
    for key in way[:-1]:
        table = table[key]
    table[way[-1]] = value
    assert re.search(message, refusal(root))


@pytest.mark.parametrize("op_type, option", [("STRIDED_SLICE", "ellipsis_mask"), ("STRIDED_SLICE", "new_axis_mask"),
                                             ("STRIDED_SLICE", "offset"), ("FULLY_CONNECTED", "weights_format")])
def test_unsupported_options_are_named(op_type, option):
    model = tflite_random.single_ops(0, [op_type], 1)
    model.ops[0].options[option] = 1
    assert option in refusal(model)


@pytest.mark.parametrize("op_type", tflite_random.MAKERS)
def test_an_output_of_the_wrong_shape_is_refused(op_type):
    model = tflite_random.single_ops(1, [op_type], 1)
    y = model.outputs[0]
    y.shape = (*y.shape[:-1], y.shape[-1] + 1) if y.shape else (2,)
    if op_type == "BROADCAST_TO":
        model.inputs[0].shape = (*model.inputs[0].shape[:-1], y.shape[-1] + 1)
    assert f"({op_type}): " in refusal(model)


def test_a_cut_file_is_refused():
    whole = to_bytes(convolution())
    for size in range(8, len(whole) - 1, 13):  # the last byte is padding
        assert "cut short or damaged" in npurules("import", write("cut.tflite", whole[:size]), status=1).stderr


def test_a_small_file_cannot_stand_for_a_huge_model():
    root = tables_of(convolution())
    subgraph(root)[0] = [{3: b"n" * 100_000}] * 100_000
    subgraph(root)[1] = np.arange(100_000, dtype="<i4")
    assert "32 times its size" in refusal(root)
