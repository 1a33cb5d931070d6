"""Scales and a constant's elements reach the rules alike from every source, and a layout may be smaller than dense."""

from pathlib import Path

import pytest
from conftest import compile_graph, npurules, write
from replay import replay
from test_compile import graph_of, op
from test_rule_files import rules

TOLD = """files = { f = "f" }, templates = { f = [[$let(w = ops[0].inputs[0])$\\
$(w.scales); $(w.zero_points); $(w.quantized_axis); $(values(w.data))]] }"""
EXPECTED = "0.5, 0.25; 3, -4; 1; 1, -2, 127, -128"
WEIGHTS = {"shape": [2, 2], "data": "01fe7f80", "scales": [0.5, 0.25], "zero_points": [3, -4], "quantized_axis": 1}


def with_weights(**fields):
    graph = graph_of([op("y", "F", ["w", "x"])])
    graph["tensors"][1].update(fields)
    return graph


def test_from_json():
    compile_graph(with_weights(**WEIGHTS), "-t", rules(TOLD, parent="core"))
    assert Path("out/f").read_text() == EXPECTED


def test_from_the_lua_module():
    rules(TOLD, parent="core")
    npurules("test", write("weights_spec.lua", """it("tells", function()
      local w = { name = "w", dtype = "int8", shape = { 2, 2 }, constant = true, data = "01fe7f80",
        scales = { 0.5, 0.25 }, zero_points = { 3, -4 }, quantized_axis = 1 }
      local graph = { tensors = { w, { name = "y", dtype = "int8", shape = { 1 } } }, inputs = {}, outputs = { "y" },
        ops = { { name = "f", type = "F", inputs = { "w" }, outputs = { "y" } } } }
      assert.emits(require("npurules").open("chip.lua"):compile { graph = graph }, "%s")
    end)""" % EXPECTED))


def test_from_onnx():
    onnx = pytest.importorskip("onnx")
    make, kinds = onnx.helper, onnx.TensorProto
    constants = [make.make_tensor("w", kinds.INT8, [2, 2], [1, -2, 127, -128]),
                 make.make_tensor("s", kinds.FLOAT, [2], [0.5, 0.25]), make.make_tensor("z", kinds.INT8, [2], [3, -4])]
    nodes = [make.make_node("DequantizeLinear", ["w", "s", "z"], ["d"], axis=1),
             make.make_node("Add", ["d", "x"], ["y"])]
    x, y = (make.make_tensor_value_info(name, kinds.FLOAT, [2, 2]) for name in "xy")
    onnx.save(make.make_model(make.make_graph(nodes, "m", [x], [y], constants)), "m.onnx")
    compile_graph("m.onnx", "-t", rules(TOLD, parent="core"))
    assert Path("out/f").read_text() == EXPECTED


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"data": "01"}, "has 1 bytes, but the shape and the dtype need 4"),
        ({"scales": [1, 1, 1], "zero_points": [0, 0, 0]}, "there are 3, but axis 1 has the extent 2"),
        ({"zero_points": [0]}, "zero_points"), ({"quantized_axis": 2}, "quantized_axis"),
    ],
)
def test_what_disagrees_with_the_shape_is_refused(fields, message):
    graph = write("g.json", with_weights(**WEIGHTS | fields))
    assert message in npurules("compile", graph, "-t", "core", "-o", "out", status=1).stderr


def halving(when, parent, layout="packed"):
    return rules("""decisions = { tensor_layout = { rule "half" { first = true, when = "%s", layout = "%s",
      stored = "bytes / 2" } } }""" % (when, layout), parent=parent)


@pytest.mark.parametrize("parent", ["core", "portable", "ascend950"])
def test_a_layout_that_is_smaller_than_dense_takes_fewer_bytes(parent):
    ops = [op("a", "F", ["x"]), op("b", "Relu", ["a"]), op("c", "Reshape", ["b"]), op("y", "F", ["c", "a"])]
    graph = graph_of(ops, dict.fromkeys("abc", [4096]))
    plan = compile_graph(graph, "-t", halving("bytes > 32", parent))
    replay(graph, plan)
    assert [(tensor["size"], tensor["stored"]) for tensor in plan["tensors"][1:4]] == [(4096, 2048)] * 3
    assert plan["arena"]["io_end"] <= compile_graph(graph, "-t", parent)["arena"]["io_end"] - 4096


def test_the_dense_layout_cannot_be_smaller():
    graph = write("g.json", with_weights())
    error = npurules("compile", graph, "-t", halving("true", "core", "dense"), "-o", "out", status=1).stderr
    assert "a layout that is smaller than dense needs a name of its own" in error


def test_the_dense_bytes_of_a_constant_are_not_taken_for_its_layout():
    target = halving("constant", "portable")
    graph = write("g.json", with_weights(data="11" * 32))
    assert "layout" in npurules("compile", graph, "-t", target, "-o", "out", "--constants", status=1).stderr
    assert compile_graph(graph, "-t", target)["spaces"][1]["size"] == 16
    assert "model_constants_data" not in Path("out/model.h").read_text()
