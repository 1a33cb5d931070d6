"""Donated inputs, and state: outputs that lie on inputs."""

import json
import random
from pathlib import Path

import pytest
from conftest import compile_graph, evaluate, npurules, write
from replay import replay
from test_compile import graph_of, op
from test_memory import MiB, random_graph, target_of
from test_rule_files import rules

JOIN = {"attrs": {"axis": 1}}


def cut(start, end):
    return {"attrs": {"starts": [start], "ends": [end], "axes": [1]}}


def stateful(ops, shares, shapes=()):
    """Its inputs are x and the states, and its outputs are y and the new states."""
    graph = graph_of(ops, shapes, shares=shares, inputs=["x", *shares.values()], outputs=["y", *shares])
    known = {tensor["name"] for tensor in graph["tensors"]}
    graph["tensors"] += [{"name": name, "dtype": "int8", "shape": [1, 32]} for name in set(shares.values()) - known]
    return graph


def check_planned(graph, result):
    """Replays what was planned, requires that it is the graph with some copies, and gives how many."""
    planned = json.loads(result["files"]["graph.json"]) if "graph.json" in result["plan"]["files"] else graph
    replay(planned, result["plan"])
    copies = {each["inputs"][0]: each["outputs"][0] for each in planned["ops"] if "from" in each}
    kept = [[each["name"], *([copies.get(name, name) for name in each[side]] for side in ("inputs", "outputs"))]
            for each in planned["ops"] if "from" not in each]
    assert kept == [[each["name"], each["inputs"], each["outputs"]] for each in graph["ops"]]
    assert all(planned[key] == graph[key] for key in ("inputs", "outputs", "shares"))
    return len(copies)


@pytest.mark.parametrize("target", ["ascend950", "portable"])
@pytest.mark.parametrize(
    "ops",
    [
        [op("a", "Conv", ["x"]), op("y", "Add", ["a", "x"])],
        [op("a", "Relu", ["x"]), op("y", "Conv", ["a"])],
        [op("a", "Conv", ["x"]), op("b", "Add", ["a", "x"]), op("y", "Reshape", ["b"])],
        [op("a", "Conv", ["x"]), op("b", "Conv", ["x", "a"]), op("y", "Reshape", ["a"])],
        [op("y", "Identity", ["x"])],
        [op("y", "Custom", ["x"], may_overwrite=[[0, 0]])],
    ],
)
def test_a_shared_output_lies_on_its_input(ops, target):
    plan = compile_graph(graph_of(ops), "-t", target, "--share", "y=x")
    replay({**graph_of(ops), "shares": {"y": "x"}}, plan)
    assert plan["donated"] == ["x"]


STATES = {
    "unread": (0, [op("t", "F", ["x"]), op("y", "F", ["x"])], {"t": "s"}),
    "previous frame": (1, [op("t", "F", ["x"]), op("y", "G", ["t", "s"])], {"t": "s"}),
    "read while written": (1, [op("t", "F", ["x", "s"]), op("y", "F", ["t"])], {"t": "s"}),
    "the input itself": (0, [op("y", "G", ["x", "s"]), op("t", "Identity", ["x"])], {"t": "s"}),
    "delay line": (2, [op("t1", "Identity", ["x"]), op("t2", "Identity", ["s1"]), op("y", "G", ["x", "s1", "s2"])],
                   {"t1": "s1", "t2": "s2"}),
    "swap": (2, [op("t1", "Identity", ["s2"]), op("t2", "Identity", ["s1"]), op("y", "F", ["x"])],
             {"t1": "s1", "t2": "s2"}),
    "old state as an output": (1, [op("t", "F", ["x"]), op("y", "Reshape", ["s"])], {"t": "s"}),
    "sliding window": (1, [op("all", "Concat", ["s", "x"], **JOIN), op("t", "Slice", ["all"], **cut(32, 128)),
                           op("y", "F", ["all"])], {"t": "s"}, {"s": [1, 96], "t": [1, 96], "all": [1, 128]}),
    "shift": (1, [op("tail", "Slice", ["s"], **cut(32, 96)), op("t", "Concat", ["tail", "x"], **JOIN),
                  op("y", "F", ["t"])], {"t": "s"}, {"s": [1, 96], "t": [1, 96], "tail": [1, 64]}),
}


@pytest.mark.parametrize("target", ["ascend950", "portable", "ethos_u55"])
@pytest.mark.parametrize("name", STATES)
def test_state_that_cannot_stay_in_place_is_copied(name, target):
    most_copies, *parts = STATES[name]
    graph = stateful(*parts)
    assert check_planned(graph, evaluate({"op": "compile", "graph": graph}, "-t", target)) <= most_copies


def random_states(seed):
    """Up to three of its tensors are new states. Each old one is read where a tensor of its size was."""
    draw, graph = random.Random(seed), random_graph(seed)
    shapes = {tensor["name"]: tensor["shape"] for tensor in graph["tensors"]}
    written = [name for each in graph["ops"] for name in each["outputs"]]
    graph["shares"] = {name: f"{name}.old" for name in draw.sample(written, draw.randint(1, 3))}
    for new, old in graph["shares"].items():
        graph["tensors"].append({"name": old, "dtype": "int8", "shape": shapes[new]})
        graph["inputs"].append(old)
        graph["outputs"] = sorted({*graph["outputs"], new})
        for each in graph["ops"]:
            each["inputs"] = [old if shapes.get(name) == shapes[new] and draw.random() < 0.3 else name
                              for name in each["inputs"]]
    return graph


@pytest.mark.parametrize("target", ["ascend950", "core", "portable+"])
def test_any_state_can_be_shared(target):
    graphs = [random_states(f"{target}{seed}") for seed in range(150)]
    requests = [{"op": "compile", "graph": graph, "reorder": i % 2 == 1} for i, graph in enumerate(graphs)]
    results = evaluate(requests, "-t", target_of(target), status=None)
    assert [result["error"]["message"] for result in results if "error" in result] == []
    assert {0, 1, 2} <= set(map(check_planned, graphs, results))


def test_the_folder_holds_the_graph_with_its_copies():
    plan = compile_graph(stateful(*STATES["previous frame"][1:]), "-t", "portable")
    copy = json.loads(Path("out/graph.json").read_text())["ops"][-1]
    assert (copy["type"], copy["from"], copy["outputs"]) == ("Identity", ["t"], ["t"])
    assert plan["ops"][-1]["lowering"] == "copies"


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["--share", "a=x"], 1, 'op "y" still reads the input after op "a" has written the output'),
        (["--share", "y=x"], 1, 'op "y" reads the one while it writes the other'),
        (["--share", "x=y"], 1, '"y" is no input of the graph'),
        (["--share", "y"], 2, "not of the form OUTPUT=INPUT"),
        (["--donate", "xx"], 2, 'there is no tensor "xx"'),
    ],
)
def test_what_a_target_without_copies_cannot_share_is_refused(arguments, status, message):
    target = rules("decisions = { state_copy = { replace = true } }")
    graph = write("g.json", {**graph_of([op("a", "Conv", ["x"]), op("y", "Conv", ["a", "x"])]), "outputs": ["a", "y"]})
    assert message in npurules("compile", graph, "-t", target, "-o", "out", *arguments, status=status).stderr


def test_a_cache_that_grows_takes_the_bytes_of_donated_ones():
    ops = [op(f"now{i}", "Concat", [f"past{i}", "x"], attrs={"axis": 1}) for i in range(4)]
    shapes = {"x": [2, 32], **{f"past{i}": [2, MiB] for i in range(4)}, **{f"now{i}": [2, MiB + 32] for i in range(4)}}
    graph = {**graph_of(ops, shapes), "inputs": ["x"] + [f"past{i}" for i in range(4)],
             "outputs": [o["name"] for o in ops]}
    assert compile_graph(graph)["arena"]["io_end"] // MiB == 16
    assert compile_graph(graph, "--donate-all")["arena"]["io_end"] // MiB == 10
