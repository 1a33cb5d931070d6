"""Folding gives what ONNX Runtime gives, leaves every other node as an op, and never grows the constants."""

import importlib

import pytest
from conftest import compile_graph
from onnx_models import (BOOL, FLOAT, FLOAT16, INT32, INT64, MODELS, Imported, array, branching, external, image,
                         info, ints, node, np, onnx, real, save)

folding, values, tensors = (importlib.import_module(f"onnx_import.{name}") for name in ("folding", "values", "tensors"))
BFLOAT16, E4M3, E4M3FNUZ, E5M2, UINT4, INT4 = 16, 17, 18, 19, 21, 22
draw = np.random.default_rng(1)
X, Y = draw.normal(size=(2, 2, 2, 4)).astype("float32")
UNIT = np.tanh(X)
EDGES = np.float32([0, -0.0, 0.5, 1.5, 2.5, -0.5, -2.5, 1e-3, 449, 500, 7e4, -1e30, np.inf, -np.inf])
A, B = np.int32([7, -7, 7, -7, 0, 100]), np.int32([2, 2, -2, -2, 3, 7])
P, Q = np.array([0, 0, 1, 1], bool), np.array([0, 1, 0, 1], bool)
BYTES = np.int8([[-128, -1, 0, 127], [5, 6, 7, 8]])


def i64(*numbers):
    return np.array(numbers, "int64")


def f32(*numbers):
    return np.array(numbers, "float32")


def narrow(dtype, shape, *codes):
    return onnx.TensorProto(data_type=dtype, dims=shape, raw_data=bytes(codes))


def case(op, *inputs, opset=21, outputs=1, **attributes):
    return op, inputs, opset, outputs, attributes


FOLDED = [
    *(case(op, x) for op in "Neg Abs Sign Floor Ceil Round Relu Sigmoid Tanh Erf IsNaN".split() for x in (X, EDGES)),
    *(case(op, X) for op in "Exp Reciprocal Softplus Sin Cos Tan Sinh Cosh Atan Asinh Identity Size".split()),
    *(case(op, UNIT) for op in "Asin Acos Atanh".split()),
    *(case(op, abs(X) + 1) for op in "Sqrt Log Acosh".split()),
    *(case(op, *pair) for op in "Add Sub Mul Div Min Max Equal Less LessOrEqual Greater GreaterOrEqual".split()
      for pair in ((X, Y[0, 0]), (A, B), (X.astype("float16"), Y.astype("float16")))),
    *(case(op, P, Q) for op in "And Or Xor".split()), case("Not", P), case("Where", P, X, Y[0]),
    *(case(f"Bitwise{op}", A, B) for op in "And Or Xor".split()), case("BitwiseNot", A),
    *(case("BitShift", np.uint8([1, 200]), np.uint8([3, 1]), direction=way) for way in ("LEFT", "RIGHT")),
    case("Sum", X, Y, X), case("Mean", X, Y, X[0]), case("Pow", abs(X), Y), case("Pow", X, i64(3)),
    case("Pow", A, np.int32(2)), case("Pow", abs(A), f32(0.5)),
    case("Mod", A, B), case("Mod", A, B, fmod=1), case("Mod", X, Y, fmod=1),
    case("LeakyRelu", X), case("LeakyRelu", X, alpha=0.3), case("Dropout", X), case("Dropout", X, opset=10, ratio=0.3),
    case("Clip", EDGES, np.float32(-1)), case("Clip", A, None, np.int32(3)), case("Clip", EDGES, opset=10, max=2.0),
    case("Clip", X, opset=10, min=0.0), case("Clip", X, np.float32(1), np.float32(-1)),
    *(case(f"Reduce{op}", *inputs, **attributes) for op in "Sum Prod Min Max Mean L1 L2 SumSquare".split()
      for inputs, attributes in (((X,), {}), ((A,), {}), ((X, i64(0, -1)), {"keepdims": 0}),
                                 ((X,), {"opset": 11, "axes": [1]}))),
    case("ReduceSum", X, i64(), noop_with_empty_axes=1), case("ReduceSum", np.ones((4096, 2), "float16"), i64(0)),
    *(case("CumSum", f32(1, 1e8, 3, 5).reshape(2, 2), np.int64(-1), exclusive=exclusive, reverse=reverse)
      for exclusive in (0, 1) for reverse in (0, 1)),
    *(case(op, X, opset=opset, **axis) for op in ("Softmax", "LogSoftmax") for opset in (11, 13)
      for axis in ({}, {"axis": 1})),
    *(case(op, np.round(X), axis=-1, select_last_index=last) for op in ("ArgMax", "ArgMin") for last in (0, 1)),
    case("MatMul", X, Y[0].T), case("MatMul", A, B), case("Einsum", X, Y, equation="bij,bkj->bik"),
    case("Einsum", X, equation="...ji"), case("Gemm", X[0], Y[0], f32(1, 2), transB=1, alpha=0.5, beta=2.0),
    case("Gemm", X[0], Y[0], transA=1),
    *(case("Cast", EDGES, to=to) for to in (BOOL, FLOAT16, 11, BFLOAT16, E4M3, E5M2)),
    case("Cast", EDGES, to=E4M3, saturate=1), case("Cast", X * 9, to=INT32), case("Cast", A, to=2),
    case("Cast", P, to=FLOAT), case("CastLike", A, X), case("Cast", narrow(BFLOAT16, [1], 0xC1, 0xBF), to=FLOAT),
    *(case("Cast", narrow(dtype, [5], 0, 1, 0x7B, 0x7C, 0xFF), to=FLOAT) for dtype in (E4M3, E5M2)),
    case("QuantizeLinear", EDGES[:11], np.float32(1)), case("QuantizeLinear", X, np.float32(0.01), output_dtype=3),
    case("QuantizeLinear", X, f32(0.1, 0.01), np.int8([3, -4]), axis=0),
    case("QuantizeLinear", X[0], abs(Y[0, :, :2]), np.int8([[1, 2], [3, 4]]), axis=1, block_size=2),
    case("QuantizeLinear", X, np.float32(0.1), np.uint8(9), domain="com.microsoft"),
    *(case("QuantizeLinear", X, np.float32(0.2), narrow(dtype, [], 3)) for dtype in (UINT4, INT4)),
    *(case("QuantizeLinear", X, np.float32(0.002), narrow(dtype, [], 0)) for dtype in (E4M3, E5M2)),
    case("DequantizeLinear", BYTES, np.float32(0.1), np.int8(127)), case("DequantizeLinear", A, np.float32(0.1)),
    case("DequantizeLinear", BYTES, f32(1, 2, 3, 4), BYTES[1]), case("DequantizeLinear", BYTES, np.float16(0.1)),
    case("DequantizeLinear", BYTES, X[0, :, :2], block_size=2),
    case("DequantizeLinear", BYTES, f32(1, 2), axis=0, domain="com.microsoft"),
    *(case("DequantizeLinear", narrow(dtype, [2], *codes), np.float32(3))
      for dtype, *codes in ((UINT4, 0x8F), (INT4, 0x8F), (E4M3, 1, 0xC3), (E5M2, 1, 0xC3))),
    case("Reshape", X, i64(0, -1), allowzero=0), case("Flatten", X, axis=2), case("Squeeze", X[:1], i64(0)),
    case("Unsqueeze", X, i64(-1, 0)), case("Transpose", X), case("Transpose", X, perm=[1, 2, 0]),
    case("Shape", X, start=-2, end=9), case("Concat", X[0], Y[0], axis=-1), case("Expand", f32(1, 2), i64(3, 1)),
    case("Slice", X, i64(-1, 9), i64(-9, 0), i64(2, 0), i64(-2, -1)), case("Tile", X[0], i64(2, 1)),
    case("Slice", X, opset=9, starts=[1], ends=[-1], axes=[2]), case("Gather", X, i64(-1, 0), axis=2),
    case("Split", X, axis=2, num_outputs=2, outputs=2), case("Split", A, opset=11, split=[1, 5], outputs=2),
    case("GatherElements", X[0], np.int64([[-1, 0]]), axis=1), case("GatherND", X, np.int64([[1], [-2]]), batch_dims=1),
    *(case("ScatterND", A, np.int64([[1], [-2]]), B[1:3], reduction=way) for way in "none add mul min max".split()),
    *(case("Pad", A, i64(*pads), mode=mode) for mode in "constant edge reflect wrap".split()
      for pads in ((2, 3), (-1, 2))),
    case("Pad", X[0], i64(1, 2), np.float32(7), i64(-1)), case("Pad", X[0], opset=10, pads=[1, 0, 0, 1], value=2.0),
    case("Pad", X, i64(), None, i64()), case("Trilu", X), case("Trilu", X, np.int64(1), upper=0),
    *(case("DepthToSpace", X.reshape(1, 8, 1, 2), blocksize=2, mode=mode) for mode in ("DCR", "CRD")),
    case("SpaceToDepth", X.reshape(1, 2, 2, 4), blocksize=2), case("NonZero", A),
    case("OneHot", i64(0, -1, 7), np.int64(3), f32(2, 5), axis=0), case("EyeLike", X[0], k=1, dtype=INT64),
    case("Range", *i64(9, -1, -3)), case("Range", *f32(0, 1, 0.1)),
    case("Range", *np.int32([0, 5]), domain="com.microsoft"), case("ConstantOfShape", i64(2, 3)),
    case("ConstantOfShape", i64(2), value=array("", [7], "int16")),
    *(case(f"{op}Window", np.int64(9), periodic=periodic, output_datatype=FLOAT)
      for op in ("Hann", "Hamming", "Blackman") for periodic in (0, 1)),
]
LEFT_AS_OPS = [
    case("Conv", X.reshape(1, 1, 4, 4), np.ones((1, 1, 3, 3), "float32"), auto_pad="SAME_UPPER", strides=[2, 2]),
    case("BatchNormalization", X, *np.ones((4, 2), "float32"), opset=9), case("LRN", X[None], size=3),
    case("ScatterElements", f32(2, 3), i64(1), f32(10), reduction="mul"), case("Div", A, A),
    case("Cast", X, to=E4M3, saturate=0), case("Cast", X, to=E4M3FNUZ), case("Cast", X, to=INT4), case("Cast", X, to=8),
    case("Add", X, f32(1, 2), opset=6, broadcast=1, axis=0), case("Dropout", X, outputs=2),
    case("QuantizeLinear", X, np.float32(1), opset=23, precision=FLOAT16), case("Neg", narrow(BFLOAT16, [1], 0, 1)),
    case("ReduceL2", X, i64(), noop_with_empty_axes=1), case("Neg", X, domain="acme"),
]


def model_of(op, inputs, opset, outputs, attributes):
    """Its outputs are the node's results cast to float64, which ONNX Runtime can hand over whatever they were."""
    constants = [x if x is None or isinstance(x, onnx.TensorProto) else array("", x, x.dtype) for x in inputs]
    for index, constant in enumerate(constants):
        if constant:
            constant.name = f"i{index}"
    results = [f"o{index}" for index in range(outputs)]
    nodes = [node(op, " ".join(x.name if x else "-" for x in constants), " ".join(results), **attributes)]
    constants = [*filter(None, constants), array("one", 1)]
    for name in results:
        zero = inputs[-1] if op == "QuantizeLinear" else None
        is_nibbles = getattr(zero, "data_type", 0) in (UINT4, INT4)
        nodes += [node("DequantizeLinear", f"{name} one", f"{name}w") if is_nibbles else
                  node("Cast", name, f"{name}w", to=FLOAT), node("Cast", f"{name}w", f"{name}y", to=11)]
    declared = [info("o0", X.shape)] if attributes.get("domain") == "acme" else []
    return save(nodes, [], [info(f"{name}y", None, 11) for name in results], constants, opset, value_info=declared)


def named(cases):
    return pytest.mark.parametrize("one", cases, ids=lambda one: one[0])


@named(FOLDED)
def test_folding_gives_what_onnx_runtime_gives(one):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    path = model_of(*one)
    result = Imported(path)
    assert set(result.types) == {"Identity"}
    for op, expected in zip(result.ops, runtime.InferenceSession(path, options).run(None, {}), strict=True):
        name, = op["inputs"]
        found = image(path, {name: 0}, expected.nbytes).view("float64").reshape(result.tensors[name]["shape"])
        assert found.shape == expected.shape
        # Before a Cast, ONNX Runtime does not round the result of arithmetic to float16.
        is_half = any(getattr(x, "dtype", None) == "float16" for x in one[1])
        np.testing.assert_allclose(found, expected, rtol=2**-11 if is_half else 1e-5, atol=1e-6)


def test_all_that_is_folded_has_a_case():
    assert {op for op, *_, attributes in FOLDED if "domain" not in attributes} == values.OPS
    assert {op for op, *_, attributes in FOLDED if "domain" in attributes} == folding.MICROSOFT
    assert {name for *_, attributes in FOLDED for name in attributes} == {"domain", *folding.ATTRIBUTES}


@named(LEFT_AS_OPS)
def test_other_nodes_stay_ops(one):
    assert Imported(model_of(*one)).types[0].endswith(one[0])


def stored_bytes(result):
    bits = {dtype.name: dtype.bits for dtype in tensors.DTYPES.values()}
    return sum(int(np.prod(x["shape"])) * bits[x["dtype"]] // 8 for x in result.tensors.values() if x.get("constant"))


WEIGHTS = [external("w", [64, 64]), external("half", [64, 64], FLOAT16), external("q", [64, 64], 3), array("s", 0.5),
           ints("size", 64, 64), ints("same", 64, 64), ints("flat", -1)]


@pytest.mark.parametrize("nodes, used, types, size", [
    ([node("DequantizeLinear", "q s", "a")], "a", ["DequantizeLinear"], 4100),
    ([node("Transpose", "q", "t"), node("DequantizeLinear", "t s", "d"), node("Neg", "d", "a")], "a",
     ["DequantizeLinear", "Neg"], 4100),
    ([node("QuantizeLinear", "w s", "t"), node("DequantizeLinear", "t s", "a")], "a", ["DequantizeLinear"], 4100),
    ([node("Transpose", "half", "t"), node("Cast", "t", "a", to=FLOAT)], "a", ["Cast"], 8192),
    ([node("Cast", "half", "t", to=FLOAT), node("Mul", "t s", "m"), node("Cast", "m", "a", to=FLOAT16)], "a", [], 8192),
    ([node("Transpose", "w", "a"), node("Transpose", "w", "b")], "a b", [], 16384),
    ([node("Reshape", "w size", "a"), node("Reshape", "w same", "b")], "a b", [], 16384),
    ([node("Identity", "w", "a")], "w a", [], 16384),
    ([node("Transpose", "w", "a")], "w a", ["Transpose"], 16384),
    ([node("Neg", "w", "a"), node("Abs", "w", "b")], "a b", ["Neg", "Abs"], 16384),
    ([node("Split", "w", "a b")], "a b", [], 16384),
    ([node("Split", "w", "a b")], "w b a", ["Split"], 16384),
    ([node("Expand", "s size", "a")], "a", ["Expand"], 20),
    ([node("Concat", "w w", "a", axis=0)], "a", ["Concat"], 16384),
    ([node("ConstantOfShape", "size", "t"), node("Reshape", "t flat", "a")], "a", [], 16384),
])
def test_folding_never_grows_the_constants(nodes, used, types, size):
    result = Imported(save([*nodes, node("Use", used, "y", domain="acme")], [], [info("y", [1])], WEIGHTS))
    assert (result.types, stored_bytes(result)) == ([*types, "Use"], size)
    compile_graph(result.graph)


def test_a_weight_is_widened_just_before_it_is_read():
    nodes = [node("Cast", "half", "a", to=FLOAT), node("DequantizeLinear", "q s", "b"), node("MatMul", "x b", "t"),
             node("MatMul", "t a", "y")]
    result = Imported(save(nodes, [info("x", [1, 64])], constants=WEIGHTS))
    assert [op["outputs"] for op in result.ops] == [["b"], ["t"], ["a"], ["y"]]


def test_a_body_widens_what_only_it_reads():
    nodes = [node("Cast", "half", "a", to=FLOAT), node("DequantizeLinear", "q s", "b"), node("Add", "b x", "first"),
             branching([node("Sum", "a b x", "p")], [node("Add", "a x", "r")])]
    result = Imported(save(nodes, [info("c", [], BOOL), info("x", [1])], constants=WEIGHTS))
    assert result.types == ["DequantizeLinear", "Add", "If"] and sorted(result.ops[2]["inputs"]) == ["b", "c", "half",
                                                                                                     "x"]
    assert [graph["ops"][0]["type"] for graph in result.bodies(2).values()] == ["Cast", "Cast"]
    compile_graph(result.graph)


@real
def test_albert_stores_its_shared_weights_once():
    graph = onnx.load(MODELS / "albert.onnx", load_external_data=False).graph
    size = sum(tensors.byte_size(x.data_type, int(np.prod(x.dims))) for x in graph.initializer)
    assert stored_bytes(Imported(MODELS / "albert.onnx")) <= size
