"""If, Loop and Scan, other ops that hold graphs, and sequences."""

import subprocess
import sys

import pytest
from conftest import compile_graph, write
from onnx_models import (BOOL, INT64, MODELS, SHARED, Imported, array, body, branching, function, graphs_in, helper,
                         info, ints, node, onnx, real, refusal, save, scalar)


def wiring(graph):
    return [(op["type"], *op["inputs"], *op["outputs"]) for op in graph["ops"]]


def outer(graph):
    return {x["name"] for x in graph["tensors"] if x.get("outer")}


def test_if_keeps_what_its_bodies_read_alive():
    inner = branching([node("Neg", "early", "p")], [node("Neg", "x", "q")], outputs="e")
    chain = [node("Exp", "x", "t0"), *(node("Exp", f"t{i}", f"t{i + 1}") for i in range(9))]
    nodes = [node("Relu", "x", "early"), node("Exp", "x", "later"), branching(chain, [inner], outputs="chosen"),
             node("Add", "chosen later", "y")]
    result = Imported(save(nodes, [info("x", [1000]), info("c", [], BOOL)]))
    assert result.types == ["Relu", "Exp", "If", "Add"] and sorted(result.ops[2]["inputs"]) == ["c", "early", "x"]
    assert [(len(graph["ops"]), outer(graph)) for graph in graphs_in(result.graph)] == [
        (4, set()), (10, {"x"}), (1, {"c", "early", "x"}), (1, {"early"}), (1, {"x"})]
    plan = compile_graph(result.graph)
    spans = sorted((x["offset"], x["size"]) for x in plan["tensors"] if x["name"] in ("early", "later", "chosen"))
    assert len(spans) == 3 and all(a + size <= b for (a, size), (b, _) in zip(spans, spans[1:]))


def test_constants_of_bodies_are_hoisted_and_outputs_are_their_own():
    first = body([node("Add", "x w", "a")], [], ["a", "a", "x"], [array("w", [1, 2])])
    second = body([node("Constant", "", "w", value=array("", [3, 4])), node("Identity", "top", "b"),
                   node("Neg", "top", "folded")], [], ["w", "b", "folded"])
    nodes = [node("If", "c", "y z v", then_branch=first, else_branch=second)]
    result = Imported(save(nodes, [info("x", [2]), info("c", [], BOOL)], ["y", "z", "v"], [array("top", [5, 6])]))
    first, second = result.bodies(0).values()
    assert wiring(first) == [("Add", "x", "w", "a"), ("Identity", "a", "a/output"), ("Identity", "x", "x/output")]
    assert wiring(second) == [("Identity", "w/constant", "w"), ("Identity", "top", "b"),
                              ("Identity", "folded/constant", "folded")]
    assert result.tensors["w"]["origin"] == {"initializer": "w", "within": [{"index": 0, "body": "then_branch"}]}
    compile_graph(result.graph)


def test_names_in_bodies_never_take_those_around_them():
    def branch(value):
        return [node("Constant", "", "k", value=array("", value)), node("Add", "x k", "t")]

    nodes = [branching(branch(1), branch(2), outputs="t"), node("Neg", "t", "k"), node("Neg", "k", "y")]
    result = Imported(save(nodes, [info("x", [2]), info("c", [], BOOL)]))
    assert [wiring(x) for x in result.bodies(0).values()] == [[("Add", "x", "k#2", "t")], [("Add", "x", "k#3", "t")]]
    assert not result.tensors["k"].get("constant")


def test_a_branch_that_is_certain_takes_the_place_of_its_if():
    nodes = [node("Size", "x", "n"), node("Equal", "n three", "c"), branching(
        [node("Squeeze", "x zero", "a"), node("Neg", "a", "b", name="flip")], [node("Oops", "x", "d")], name="pick")]
    result = Imported(save(nodes, [info("x", [1, 3])], constants=[ints("zero", 0), scalar("three", 3)]))
    assert wiring(result.graph) == [("Squeeze", "x", "zero", "a"), ("Neg", "a", "y")] and result.shapes("y") == [[3]]
    assert [op["name"] for op in result.ops] == ["pick/n0", "flip"]


def test_if_with_branches_of_different_ranks():
    def model(size, *later):
        nodes = [branching([node("Squeeze", "x zero", "a")], [node("Relu", "x", "b")], name="pick"), *later]
        return save(nodes, [info("x", [size, 3]), info("c", [], BOOL)], ["y"], [ints("zero", 0)])

    assert 'node "pick" (If)' in (message := refusal(model(1))) and "different shapes" in message
    assert "writes 12 bytes" in refusal(model(1), "--shape=y=2")
    assert Imported(model(1), "--shape=y=3").bounded == {"y"}
    measured = model(1, node("Neg", "y", "z"), node("Shape", "z", "s"))
    assert 'shape of "z", whose rank' in refusal(measured, "--shape=y=3")
    result = Imported(model(2))
    assert result.shapes("y") == [[2, 3]] and "then_branch would fail" in result.warnings
    assert list(result.bodies(0)) == ["else_branch"]


def loop(*steps, limit="five", condition="Identity", first="yes"):
    graph = body([node(condition, "go", "again"), *steps, node("Neg", "next", "each")], ["i", "go", "state"],
                 ["again", "next", "each"])
    nodes = [node("Loop", f"{limit} {first} x", "y all", body=graph, name="loop"), node("Shape", "all", "s")]
    return save(nodes, [info("x", [2]), info("outer", [2]), info("n", [], INT64)], ["y", "all", "s"],
                [scalar("five", 5), scalar("yes", 1, BOOL)])


ADD = node("Add", "state outer", "next")


def test_loop():
    result = Imported(loop(ADD))
    assert result.shapes("y all") == [[2], [5, 2]] and not result.warnings and not result.bounded
    graph = result.bodies(0)["body"]
    assert result.ops[0]["inputs"] == ["five", "yes", "x", "outer"] and outer(graph) == {"outer"}
    assert (graph["inputs"], graph["outputs"]) == (["i", "go", "state"], ["again", "next", "each"])
    compile_graph(result.graph)


def test_a_state_that_grows_is_bounded_by_the_trip_count():
    grow = node("Concat", "state outer", "next", axis=0)
    result = Imported(loop(grow))
    assert result.shapes("y all") == [[12], [5, 12]] and result.bounded == {"y", "all"}
    assert "from float32 [2] to float32 [4]" in refusal(loop(grow, limit="n"))


@pytest.mark.parametrize("first", ["yes", "-"])
def test_a_loop_that_may_stop_early_is_bounded(first):
    result = Imported(loop(ADD, condition="Not", first=first))
    assert "may stop early" in result.warnings and result.shapes("all") == [[5, 2]]
    assert result.bounded == {"all"} and result.types == ["Loop", "Shape"]


def test_a_loop_whose_count_comes_at_run_time():
    assert "--shape all=Nx2" in refusal(loop(ADD, limit="n"))
    assert Imported(loop(ADD, limit="n"), "--shape=all=9x2").bounded == {"all"}


def test_a_state_that_shrinks_is_bounded_from_the_first_iteration():
    result = Imported(loop(node("Size", "state", "count"), node("Cast", "state", "keep", to=BOOL),
                           node("Compress", "state keep", "next")))
    assert result.shapes("y all") == [[2], [5, 2]] and result.bounded == {"y", "all"}
    assert ("Size", "state", "count") in wiring(result.bodies(0)["body"])


def test_scan():
    graph = body([node("Add", "sum item", "next"), node("Mul", "next outer", "each")], ["sum", "item"],
                 ["next", "each"])
    scan = node("Scan", "zero x", "y all", body=graph, num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1])
    result = Imported(save([scan], [info("zero", [3]), info("x", [3, 7]), info("outer", [2, 1])], ["y", "all"]))
    assert result.shapes("y all") == [[3], [2, 3, 7]] and result.ops[0]["inputs"] == ["zero", "x", "outer"]
    assert result.attrs[0] == {"num_scan_inputs": 1, "scan_input_axes": [1], "scan_output_axes": [-1]}
    assert wiring(result.bodies(0)["body"]) == [("Add", "sum", "item", "next"), ("Mul", "next", "outer", "each")]


def test_a_list_of_graphs():
    cases = [body([node("Neg", name, "r")], [], ["r"]) for name in ("x", "late")]
    nodes = [node("Switch", "", "y", domain="acme", cases=cases), node("Relu", "x", "late")]
    result = Imported(save(nodes, [info("x", [2])], [info("y", [2])]))
    assert result.types == ["Relu", "Switch"] and result.ops[1]["inputs"] == ["x", "late"]
    assert {name: outer(graph) for name, graph in result.bodies(1).items()} == {"cases[0]": {"x"}, "cases[1]": {"late"}}


def test_a_graph_passed_to_a_function_reads_the_callers_names():
    choice = node("If", "flag", "out", else_branch=body([node("Neg", "t", "e")], [], ["e"]))
    choice.attribute.add(name="then_branch", ref_attr_name="action", type=onnx.AttributeProto.GRAPH)
    maybe = function("Maybe", "flag a", "out", [node("Exp", "a", "t"), choice])
    nodes = [node("Relu", "x", "t"),
             node("Maybe", "c x", "y", domain="acme", name="f", action=body([node("Abs", "t", "r")], [], ["r"]))]
    result = Imported(save(nodes, [info("x", [2]), info("c", [], BOOL)], functions=[maybe]))
    assert {name: outer(x) for name, x in result.bodies(2).items()} == {"then_branch": {"t"}, "else_branch": {"f/t"}}


SEQUENCE_CONSTANTS = [scalar("one", 1), scalar("three", 3), scalar("last", -1), ints("sizes", 5, 2),
                      scalar("yes", 1, BOOL)]


def sequences(*nodes):
    return save(nodes, [info("x", [2, 7]), info("k", [], INT64)], constants=SEQUENCE_CONSTANTS)


@pytest.mark.parametrize("nodes, shapes", [
    ([node("SplitToSequence", "x three", "y", axis=1)], [[2, 3], [2, 3], [2, 1]]),
    ([node("SplitToSequence", "x sizes", "y", axis=-1, keepdims=0)], [[2, 5], [2, 2]]),
    ([node("SplitToSequence", "x", "y", keepdims=0)], [[7], [7]]),
    ([node("SplitToSequence", "x one", "y", keepdims=0)], [[7], [7]]),
    ([node("SplitToSequence", "x three", "s", axis=1), node("SequenceAt", "s last", "y")], [[2, 1]]),
    ([node("SplitToSequence", "x three", "s", axis=1), node("SequenceErase", "s one", "t"),
      node("SequenceInsert", "t x last", "y")], [[2, 3], [2, 7], [2, 1]]),
    ([node("SequenceEmpty", "", "e"), node("SequenceInsert", "e x", "s"), node("Identity", "s", "t"),
      node("SequenceInsert", "t x", "u"), node("ConcatFromSequence", "u", "y", axis=-1, new_axis=1)], [[2, 7, 2]]),
    ([node("SequenceConstruct", "x x x", "s"), node("SequenceLength", "s", "n"), node("Range", "last n one", "y")],
     [[4]]),
    ([node("SplitToSequence", "x sizes", "s", axis=1),
      node("SequenceMap", "s", "y", body=body([node("Transpose", "a", "b")], ["a"], ["b"]))], [[5, 2], [2, 2]]),
])
def test_sequences_of_known_length_become_tensors(nodes, shapes):
    result = Imported(sequences(*nodes))
    assert result.shapes(" ".join(result.graph["outputs"])) == shapes and not result.bounded
    compile_graph(result.graph)


def test_an_element_chosen_at_run_time():
    result = Imported(sequences(node("SplitToSequence", "x sizes", "s", axis=1), node("SequenceAt", "s k", "y")))
    assert wiring(result.graph)[1] == ("SequenceAt", "s/0", "s/1", "k", "y")
    assert result.shapes("y") == [[2, 5]] and result.bounded == {"y"}


def collecting(limit):
    step = body([node("Gather", "x i", "column", axis=1), node("SequenceInsert", "so_far column", "more")],
                ["i", "go", "so_far"], ["go", "more", "column"])
    return sequences(node("SequenceEmpty", "", "e"), node("Loop", f"{limit} yes e", "s all", body=step, name="loop"),
                     node("ConcatFromSequence", "s", "y", axis=0))


def test_a_loop_that_collects_a_sequence_is_unrolled():
    result = Imported(collecting("three"))
    assert [attrs["indices"] for attrs in result.attrs[:3]] == [[0], [1], [2]]
    assert result.shapes("y all") == [[6], [3, 2]]
    assert result.ops[2]["origin"]["within"] == [{"index": 1, "node": "loop", "body": "body", "iteration": 2}]
    assert "iterations is known only at run time" in refusal(collecting("k"))
    assert "only 4096 such iterations" in refusal(collecting("-"))


@pytest.mark.parametrize("nodes, words", [
    ([node("SplitToSequence", "x k", "y")], "known only at run time"),
    ([node("SequenceConstruct", "x", "s"), node("SequenceAt", "s one", "y")], "outside a sequence of length 1"),
    ([node("SequenceConstruct", "x", "s"), node("SequenceErase", "s k", "y")], "position that is known only at run"),
    ([node("SequenceConstruct", "x", "s"), node("Relu", "s", "y")], 'reads "s" of sequence type'),
    ([node("SequenceConstruct", "x k", "s"), node("SequenceAt", "s k", "y")], "differ in type"),
    ([node("SplitToSequence", "x last", "y")], "must be a positive integer"),
    ([node("SequenceAt", "x one", "y")], "needs a sequence as its input 0"),
    ([branching(*[[node("SequenceConstruct", "x", "s")]] * 2, "k")], 'returns the sequence "s"'),
])
def test_sequences_that_cannot_be_planned(nodes, words):
    assert words in refusal(sequences(*nodes))


def test_a_sequence_as_an_input_is_refused():
    inputs = [helper.make_tensor_sequence_value_info("s", 1, [2])]
    assert 'input "s" is of sequence type' in refusal(save([node("SequenceLength", "s", "y")], inputs))


@real
@pytest.mark.parametrize("name, arguments, shapes, counted", [
    ("qlstm_scan", ["--shape=input=5x3"], [[5, 3]], {"Scan": 1}),
    ("silero_vad", ["--shape=input=1x288", "--shape=state=2x1x128"], [[1, 1], [2, 1, 128]], {"Conv": 12, "LSTM": 2}),
    # The network for 8 kHz cannot take so many samples.
    ("silero_vad", ["--shape=input=1x576", "--shape=state=2x1x128"], [[1, 1], [2, 1, 128]], {"Conv": 6, "LSTM": 1}),
])
def test_real_models_with_bodies_come_out_whole(name, arguments, shapes, counted):
    result = Imported(MODELS / f"{name}.onnx", *arguments)
    assert result.shapes(" ".join(result.graph["outputs"])) == shapes
    types = [op["type"] for graph in graphs_in(result.graph) for op in graph["ops"]]
    assert {kind: types.count(kind) for kind in counted} == counted and len(types) > len(result.ops) + 20
    compile_graph(MODELS / f"{name}.onnx", *arguments)
    judge = [sys.executable, "-B", SHARED / "conformance" / "check_run.py", write("graph.json", result.graph), "out"]
    assert subprocess.run(judge).returncode == 0
