"""What an imported op carries besides its operands: attributes and its origin."""

import math

import pytest
from conftest import compile_graph
from onnx_models import (BOOL, FLOAT, INT32, INT64, MODELS, Imported, array, branching, external, function, helper,
                         info, ints, node, np, onnx, real, save, scalar)

CONSTANTS = [ints("zero", 0), ints("one", 1), ints("two", 2), ints("end", 2**63 - 1), ints("none"), ints("pair", 1, 2),
             ints("four", 0, 1, 2, 0), ints("parts", 1, 3), scalar("third", 2), scalar("fill", 7, FLOAT),
             array("grid", [[0, -1], [2, 1]], "int32"), external("absent", [1], INT64), array("twice", 2),
             array("along", 1)]


def attrs_of(one, opset=18, outputs=("y",)):
    inputs = [info("x", [4, 6]), info("k", [1], INT64), info("ks", [2], INT64), info("i", [3], INT32)]
    return Imported(save([one], inputs, outputs, CONSTANTS, opset)).attrs[0]


def test_every_kind_of_attribute_is_valid_json():
    one = node("Odd", "x", "y", domain="acme", count=-2**63, ratio=0.1, whole=2.0, low=-math.inf, unset=math.nan,
               word="é\"", raw=b"\xff\0", counts=[1, 2], ratios=[0.5, math.inf], words=["a", "b"],
               small=array("", [1.5, math.nan]), large=array("", np.zeros((100, 100))), many=list(range(5000)),
               blob=bytes(5000), tensors=[ints("", 3)])
    one.attribute.add(name="empty", type=onnx.AttributeProto.INTS)
    assert attrs_of(one, outputs=[info("y", [1])]) == {
        "count": -2**63, "ratio": 0.1, "whole": 2, "low": "-inf", "unset": "nan", "word": "é\"", "raw": "\\xff\\x00",
        "counts": [1, 2], "ratios": [0.5, "inf"], "words": ["a", "b"], "empty": [],
        "small": {"dtype": "float32", "shape": [2], "values": [1.5, "nan"]},
        "large": {"dtype": "float32", "shape": [100, 100]}, "many": {"dtype": "int64", "shape": [5000]},
        "blob": {"dtype": "uint8", "shape": [5000]}, "tensors": [{"dtype": "int64", "shape": [1], "values": [3]}]}


@pytest.mark.parametrize("opset, one, expected", [
    (18, node("Slice", "x one end", "y"), {"starts": [1], "ends": [2**63 - 1]}),
    (18, node("Slice", "x one end - two", "y"), {"starts": [1], "ends": [2**63 - 1], "steps": [2]}),
    (18, node("Slice", "x zero two one one", "y"), {"starts": [0], "ends": [2], "axes": [1], "steps": [1]}),
    (18, node("Slice", "x zero two none none", "y"), {"starts": [0], "ends": [2]}),
    (9, node("Slice", "x", "y", starts=[1], ends=[3], axes=[1]), {"starts": [1], "ends": [3], "axes": [1]}),
    (18, node("Pad", "x pair fill one", "y"), {"pads": [1, 2], "axes": [1]}),
    (18, node("Pad", "x none - none", "y"), {"pads": [], "axes": []}),
    (11, node("Pad", "x four", "y", mode="edge"), {"pads": [0, 1, 2, 0], "mode": "edge"}),
    (2, node("Pad", "x", "y", pads=[0, 1, 2, 0], value=0.0), {"pads": [0, 1, 2, 0]}),
    (2, node("Pad", "x", "y", pads=[0, 1, 2, 0], value=1.5), {"pads": [0, 1, 2, 0], "value": 1.5}),
    (1, node("Pad", "x", "y", paddings=[0, 0, 2, 0]), {"paddings": [0, 0, 2, 0], "pads": [0, 0, 2, 0]}),
    (6, node("Tile", "x pair", "y"), {"repeats": [1, 2]}),
    (1, node("Tile", "x twice along", "y"), {"repeats": [1, 2], "opset": 1}),
    (18, node("Gather", "x grid", "y"), {"indices": [0, -1, 2, 1], "axis": 0}),
    (18, node("Gather", "x third", "y", axis=-1), {"indices": [2], "axis": -1}),
    (18, node("Gather", "x end", "y"), {"axis": 0}),
    (18, node("Gather", "x i", "y"), {"axis": 0}),
    (18, node("Split", "x parts", "y z"), {"split": [1, 3], "axis": 0}),
    (11, node("Split", "x", "y z", axis=1), {"axis": 1}),
    (18, node("Split", "x ks", "y z", axis=1), {}),
    (18, node("Transpose", "x", "y"), {"perm": [1, 0]}),
    (1, node("Concat", "x x", "y"), {"axis": 1}),
    (11, node("Softmax", "x", "y"), {"axis": 1}),
    (13, node("Softmax", "x", "y"), {"axis": -1}),
    (18, node("ReduceSum", "x one", "y", keepdims=0), {"axes": [1], "keepdims": 0}),
    (18, node("CumSum", "x one", "y"), {"axis": 1}),
    (18, node("TopK", "x two", "y z"), {"K": 2, "axis": -1}),
], ids=lambda value: getattr(value, "op_type", ""))
def test_operands_and_defaults(opset, one, expected):
    assert attrs_of(one, opset) == expected


@pytest.mark.parametrize("operands", ["x k two", "x zero k", "x zero two k", "x zero two zero k", "x zero two absent"])
def test_one_unknown_operand_leaves_out_all(operands):
    assert attrs_of(node("Slice", operands, "y", starts=[0]), outputs=[info("y", [2, 6])]) == {}


def test_floats_stay_floats():
    attrs = attrs_of(node("Odd", "x", "y", domain="acme", one=1.0, zero=-0.0, large=1e20, both=[2.0, 0.5]),
                     outputs=[info("y", [1])])
    assert repr(attrs) == repr({"both": [2.0, 0.5], "large": 1e20, "one": 1.0, "zero": -0.0})


@pytest.mark.parametrize("number, name", [
    (17, "float8_e4m3fn"), (18, "float8_e4m3fnuz"), (19, "float8_e5m2"), (20, "float8_e5m2fnuz"), (21, "uint4"),
    (22, "int4"), (23, "float4_e2m1"), (24, "float8_e8m0"), (25, "uint2"), (26, "int2"),
])
def test_narrow_types_keep_their_names(number, name):
    result = Imported(save([node("Cast", "x", "y", to=FLOAT)], [info("x", [8], number)], opset=25))
    assert result.tensors["x"]["dtype"] == name
    compile_graph(result.graph)


def test_a_pad_keeps_negative_zero():
    assert math.copysign(1, attrs_of(node("Pad", "x", "y", pads=[0, 1, 2, 0], value=-0.0), 2)["value"]) == -1


@pytest.mark.parametrize("count, kept", [(1024, True), (1025, False)])
def test_how_many_indices_are_kept(count, kept):
    nodes = [node("Range", "first count step", "all"), node("Gather", "x all", "y")]
    constants = [scalar("first", 0), scalar("count", count), scalar("step", 1)]
    result = Imported(save(nodes, [info("x", [2000])], constants=constants))
    assert result.attrs[0].get("indices") == (list(range(count)) if kept else None)
    assert result.ops[0]["inputs"] == ["x", "all"]


def test_origins_lead_through_functions_and_branches():
    inner = function("Inner", "a", "b", [node("Constant", "", "yes", value=scalar("", 1, BOOL)), branching(
        [node("Abs", "a", "p"), node("Neg", "p", "q", name="flip")], [node("Exp", "a", "r")], "yes", "b", name="pick")])
    outer = function("Outer", "a", "b", [node("Inner", "a", "b", domain="acme")])
    outer.opset_import.append(helper.make_opsetid("acme", 1))
    nodes = [node("Outer", "t", "y", domain="acme", name="call"), node("Relu", "x", "t", name="act")]
    result = Imported(save(nodes, [info("x", [2])], functions=[inner, outer]))
    path = [{"index": 0, "node": "call", "function": "acme.Outer"}, {"index": 0, "function": "acme.Inner"},
            {"index": 1, "node": "pick", "body": "then_branch"}]
    assert [op["origin"] for op in result.ops] == [
        {"index": 1, "node": "act", "opset": 17}, {"index": 0, "opset": 17, "within": path},
        {"index": 1, "node": "flip", "opset": 17, "within": path}]


def test_origins_of_constants():
    nodes = [node("Constant", "", "axes", value=ints("", 0)), node("Unsqueeze", "w axes", "u", name="lift"),
             node("Mul", "u gain", "scaled"), node("Sum", "x scaled w", "y")]
    tensors = Imported(save(nodes, [info("x", [1, 8])], constants=[external("w", [8]), array("gain", 2)])).tensors
    assert tensors["w"]["origin"] == {"initializer": "w"}
    assert tensors["scaled"]["origin"] == {"initializers": ["w", "gain"], "nodes": [
        {"index": 0, "type": "Constant", "opset": 17}, {"index": 1, "node": "lift", "type": "Unsqueeze", "opset": 17},
        {"index": 2, "type": "Mul", "opset": 17}]}


def test_a_long_chain_is_traced_in_part():
    nodes = [*(node("Neg", f"c{i}", f"c{i + 1}") for i in range(3000)), node("Add", "x c3000", "y")]
    origin = Imported(save(nodes, [info("x", [1])], constants=[array("c0", 1)])).tensors["c3000"]["origin"]
    assert origin["truncated"] and [x["index"] for x in origin["nodes"]] == list(range(2743, 3000))


@real
def test_every_constant_of_densenet_leads_to_what_writes_it():
    graph = onnx.load(MODELS / "densenet121.onnx").graph
    constants = [x for x in Imported(MODELS / "densenet121.onnx").tensors.values() if x.get("constant")]
    initializers = {x.name for x in graph.initializer}
    assert len(constants) == 848
    for constant in constants:
        origin = constant["origin"]
        if "initializer" in origin:
            assert origin["initializer"] == constant["name"] in initializers
        else:
            nodes = [graph.node[x["index"]] for x in origin["nodes"]]
            read, written = ({name for x in nodes for name in getattr(x, key)} for key in ("input", "output"))
            assert written - read == {constant["name"]} and read - written == set(origin["initializers"])
