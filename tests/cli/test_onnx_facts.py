"""What rules can compute with: the quantization of tensors, and the elements of constants."""

import importlib

import pytest
from conftest import compile_graph, write
from onnx_models import BOOL, INT8, UINT8, Imported, array, branching, external, info, node, np, onnx, save

writer = importlib.import_module("onnx_import.writer")
TENTH = float(np.float32(0.1))
W = np.arange(-150, 150).astype("int8").reshape(100, 3)
CONSTANTS = [array("s", 0.1), array("same", [0.1]), array("other", 0.5), array("z", -3, "int8"), array("w", W, "int8"),
             array("u", 7, "uint8"), array("rows", np.arange(1, 101)), array("three", [1, 2, 4]), array("nan", np.nan),
             array("zeros", [5, 6, 7], "int8"), array("blocks", np.ones((50, 3))), external("absent", []),
             array("filter", np.ones((3, 1, 1, 1)), "int8")]
INPUTS = [info("x", [1, 1, 2, 100], INT8), info("f", [2, 3]), info("late", []), info("c", [], BOOL),
          info("a", [4], UINT8), info("b", [4], UINT8)]
WHOLE, HALF = {"scales": [TENTH], "zero_points": [-3]}, {"scales": [0.5], "zero_points": [-3]}
THREE = {"scales": [1, 2, 4], "zero_points": [5, 6, 7]}


def quantization(*nodes):
    result = Imported(save(nodes, INPUTS, [x.output[0] for x in nodes], CONSTANTS, 21))
    compile_graph(result.graph)
    return {name: {key: x[key] for key in ("scales", "zero_points", "quantized_axis") if key in x}
            for name, x in result.tensors.items() if "scales" in x}


@pytest.mark.parametrize("nodes, expected", [
    ([node("DequantizeLinear", "x s z", "y")], {"x": WHOLE}),
    ([node("QuantizeLinear", "f s", "y")], {"y": {"scales": [TENTH], "zero_points": [0]}}),
    ([node("QuantizeLinear", "f three zeros", "y", axis=-1)], {"y": THREE | {"quantized_axis": 1}}),
    ([node("DequantizeLinear", "w rows", "y", axis=0)],
     {"w": {"scales": list(range(1, 101)), "zero_points": [0] * 100, "quantized_axis": 0}}),
    ([node("QuantizeLinear", "f s z", "q"), node("DequantizeLinear", "q same z", "y")], {"q": WHOLE}),
    ([node("QLinearConv", "x s z filter three zeros other z", "y")],
     {"x": WHOLE, "filter": THREE | {"quantized_axis": 0}, "y": HALF}),
    ([node("QLinearMatMul", "x s z w three zeros other z", "y")],
     {"x": WHOLE, "w": THREE | {"quantized_axis": 1}, "y": HALF}),
    ([node("QLinearSigmoid", "x s z other z", "y", domain="com.microsoft")], {"x": WHOLE, "y": HALF}),
    *(([node(op, inputs, "y", domain="com.microsoft", **attributes)],
       {"a": {"scales": [TENTH], "zero_points": [0]}, "b": {"scales": [0.5], "zero_points": [7]},
        "y": {"scales": [TENTH], "zero_points": [7]}})
      for op, inputs, attributes in (("QLinearAdd", "a s - b other u s u", {}),
                                     ("QLinearConcat", "s u a s - b other u", {"axis": 0}),
                                     ("QLinearWhere", "c a s - b other u s u", {}))),
], ids=lambda value: value[-1].op_type if isinstance(value, list) else "")
def test_quantization(nodes, expected):
    assert quantization(*nodes) == expected


@pytest.mark.parametrize("nodes", [
    [node("QuantizeLinear", "f s z", "q"), node("DequantizeLinear", "q other z", "y")],
    [node("DequantizeLinear", "x s z", "d"), node("DequantizeLinear", "x s", "y")],
    [node("DequantizeLinear", "x s z", "d"), node("DequantizeLinear", "x late z", "y")],
    [node("DequantizeLinear", "x s z", "d"), branching(*[[node("DequantizeLinear", "x other z", "t")]] * 2)],
    [node("DequantizeLinear", "x absent z", "y")], [node("DequantizeLinear", "x nan z", "y")],
    [node("DequantizeLinear", "w blocks", "y", axis=0, block_size=2)], [node("DequantizeLinear", "x three", "y")],
    [node("QuantizeLinear", "f s", "y", output_dtype=17)],
])
def test_a_tensor_has_no_scale_unless_every_op_gives_it_the_same(nodes):
    assert quantization(*nodes) == {}


def data_of(*options):
    write("weights.bin", W.tobytes())
    nodes = [node("Transpose", "w", "t"), node("Neg", "three", "n"), node("ReduceMax", "stored", "most"),
             node("Use", "t n most nibbles gone", "y", domain="acme")]
    constants = [*CONSTANTS, external("stored", W.shape, INT8), external("gone", [2], location="gone.bin"),
                 onnx.TensorProto(name="nibbles", data_type=21, dims=[3], raw_data=b"\x21\x03")]
    result = Imported(save(nodes, [], [info("y", [1])], constants), *options)
    compile_graph(result.graph)
    return {name: bytes.fromhex(x["data"]) for name, x in result.tensors.items() if "data" in x}


SMALL = {"n": np.float32([-1, -2, -4]).tobytes(), "nibbles": b"\x21\x03"}


def test_small_constants_have_their_data():
    assert data_of() == SMALL


def test_weights_have_theirs_on_request_while_there_is_room(monkeypatch):
    assert data_of("--weights") == SMALL | {"most": b"\x7f", "t": W.T.tobytes()}
    monkeypatch.setattr(writer, "MAX_DATA", W.size)
    assert data_of("--weights") == SMALL | {"most": b"\x7f"}
