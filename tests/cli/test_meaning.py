"""An op is a view, overwrites or gets code only where it surely means what the rules take it to mean."""

from pathlib import Path

import pytest
from conftest import compile_graph, npurules, write
from test_compile import graph_of, op
from test_rule_files import rules

TARGETS = ["core", "portable", "ascend950", "ethos_u55"]


def middle(kind, inputs=("a",), shapes=(), tensors=(), **more):
    """The op between two others, so that nothing else keeps it from sharing bytes."""
    ops = [op("a", "F", ["x"]), op("b", "F", ["x"]), op("m", kind, list(inputs), **more), op("y", "F", ["m"])]
    graph = graph_of(ops, shapes)
    for tensor in graph["tensors"]:
        tensor.update(dict(tensors).get(tensor["name"], {}))
    return graph


def is_plain(graph, target):
    planned = compile_graph(graph, "-t", target)["ops"][2]
    return planned["action"] == "kernel" and not {"overwrites", "moves", "concat", "lowering"} & set(planned)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "kind, inputs, attrs, shapes",
    [
        ("Reshape", "a", {}, {}), ("Identity", "a", {}, {}), ("Dropout", "a", {}, {}), ("Relu", "a", {}, {}),
        ("Add", "ab", {}, {}), ("ScatterND", "abb", {}, {}), ("Concat", "ab", {"axis": 1}, {"m": [1, 64]}),
        ("Concat", "a", {"axis": 1}, {}), ("Slice", "a", {"starts": [0], "ends": [1]}, {}),
    ],
)
def test_a_namesake_of_another_domain_is_an_ordinary_kernel(kind, inputs, attrs, shapes, target):
    assert is_plain(middle(kind, inputs, shapes, attrs=attrs, domain="acme"), target)
    if target != "ethos_u55":
        assert not is_plain(middle(kind, inputs, shapes, attrs=attrs, domain="ai.onnx"), target)


def test_a_concat_of_another_domain_may_have_any_shapes():
    assert is_plain(middle("Concat", "ab", {"m": [3]}, attrs={"axis": 7}, domain="acme"), "portable")


FLAG = {"dtype": "bool", "shape": []}


@pytest.mark.parametrize("target", ["portable", "ascend950"])
@pytest.mark.parametrize(
    "inputs, tensors, attrs, trains",
    [
        (["a"], {}, {}, False), (["a", "", ""], {}, {}, False), (["a", "", "b"], {"b": FLAG}, {}, True),
        (["a", "", "w"], {"w": FLAG}, {}, True), (["a", "", "w"], {"w": {**FLAG, "data": "01"}}, {}, True),
        (["a", "", "w"], {"w": {**FLAG, "data": "00"}}, {}, False),
        (["a"], {}, {"training_mode": 0}, False), (["a"], {}, {"training_mode": 1}, True),
        (["a"], {}, {"training_mode": True}, True), (["a"], {}, {"training_mode": "yes"}, True),
        (["a"], {}, {"is_test": 0}, True), (["a"], {}, {"is_test": 1, "opset": 6}, False),
        (["a"], {}, {"opset": 6}, True),
    ],
)
def test_a_dropout_that_may_train_is_neither_a_view_nor_a_copy(inputs, tensors, attrs, trains, target):
    planned = compile_graph(middle("Dropout", inputs, (), tensors, attrs=attrs), "-t", target)["ops"][2]
    assert (planned["action"], "moves" in planned and trains) == ("kernel" if trains else "view", False)


@pytest.mark.parametrize("attrs", [{"training_mode": True}, {"training_mode": "yes"}, {"opset": 6}])
def test_a_batch_normalization_that_may_train_spares_its_input(attrs):
    assert is_plain(middle("BatchNormalization", attrs=attrs), "portable")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", ["ReduceSum", "Relu", "Reshape"])
def test_an_atomic_output_lies_in_the_region_that_the_caller_zeroes(kind, target):
    plan = compile_graph(middle(kind, atomic_outputs=[0]), "-t", target)
    offsets = {tensor["name"]: tensor["offset"] for tensor in plan["tensors"]}
    inside = {name for name in offsets if plan["arena"]["reuse_end"] <= offsets[name] < plan["arena"]["atomic_end"]}
    assert inside == {"m"}


@pytest.mark.parametrize("target", TARGETS)
def test_an_atomic_output_of_the_graph_is_zeroed_too(target):
    plan = compile_graph(graph_of([op("y", "ReduceSum", ["x"], atomic_outputs=[0])]), "-t", target)
    assert plan["arena"]["reuse_end"] <= plan["tensors"][1]["offset"] < plan["arena"]["atomic_end"]


@pytest.mark.parametrize("value, is_zero", [("0", True), ("0.0", True), ("-0.0", False), ("1e-50", False)])
def test_a_pad_stores_zero_bytes_only_for_a_positive_zero(value, is_zero):
    graph = middle("Pad", shapes={"m": [1, 34]}, attrs={"pads": [0, 1, 0, 1], "value": "VALUE"})
    write("g.json", Path(write("g.json", graph)).read_text().replace('"VALUE"', value))
    assert ("moves" in compile_graph("g.json", "-t", "portable")["ops"][2]) == is_zero


def test_attr_text_gives_whole_reals_too():
    target = rules("""files = { f = "f" }, templates = { f = [[
$for(n in ops[0].attribute_names)$(quoted(ops[0].attr_text(n))) $end]] }""", parent="core")
    compile_graph(graph_of([op("y", "F", ["x"], attrs={"a": 1.0, "b": -0.0, "c": 1e30, "d": True})]), "-t", target)
    assert [float(text) for text in Path("out/f").read_text().replace('"', "").replace("true", "1").split()] == [
        1, 0, 1e30, 1]


def test_a_rule_that_lets_moves_overwrite_is_told_why_they_do_not():
    target = rules("""decisions = { op_reuse = { rule "any" { first = true, may_overwrite = "[[0, 0]]" } } }""",
                   parent="portable")
    graph = middle("Transpose", shapes=dict.fromkeys("am", [8, 8]), attrs={"perm": [1, 0]})
    explained = npurules("compile", write("g.json", graph), "-t", target, "-o", "out", "--explain", "--op", "m")
    assert "its moves need their input and their output apart" in explained.stdout + explained.stderr


@pytest.mark.parametrize(
    "moves",
    [
        '{ extents = "[16]", source_offset = 16 }, { extents = "[16]" }',
        '{ extents = "[2, 16]", strides = "[8, 1]" }',
        '{ extents = "[16]", strides = "[2]" }, { extents = "[16]", offset = 2, strides = "[1]" }',
        '{ extents = "[31]" }, { extents = "[1]", zeros = true }',
    ],
)
def test_moves_that_write_an_element_twice_are_refused(moves):
    target = rules("""families = { swap = { when = "type == 'Swap'", moves = { %s } } }""" % moves, parent="portable")
    error = npurules("compile", write("g.json", middle("Swap")), "-t", target, "-o", "out", status=None).stderr
    assert 'op "m": chip.lua:2: family "swap": its moves overlap' in error
    assert not Path("out").exists()


@pytest.mark.parametrize("kind", ["Split", "Concat"])
def test_an_op_of_very_many_operands_is_an_ordinary_kernel(kind):
    parts = [f"p{i}" for i in range(9)]
    ops = [op("m", kind, *((["x"], parts) if kind == "Split" else (parts, ["x2"])), attrs={"axis": 1})]
    graph = graph_of(ops, {"x": [1, 288], "x2": [1, 288]}, inputs=["x"] + parts * (kind == "Concat"))
    assert "family" in compile_graph(graph, "-t", "portable", "--set", "max_operands=9")["ops"][0]
    assert "family" not in compile_graph(graph, "-t", "portable", "--set", "max_operands=8")["ops"][0]


def test_a_refusal_blames_the_space_that_is_full():
    target = rules("""spaces = { near = { capacity = 64, cost = 1 }, far = { capacity = 1024, cost = 2 } },
      decisions = { tensor_spaces = { replace = true, rule "io" { when = "graph_io", spaces = { "arena" } },
        rule "large" { when = "bytes > 1000", spaces = { "far" } }, rule "any" { spaces = { "near", "far" } } } }""",
                   parent="core")
    graph = write("g.json", middle("G", "ab", {"a": [2000], "b": [64], "m": [64]}))
    assert "the space far does not fit" in npurules("compile", graph, "-t", target, "-o", "out", status=1).stderr
