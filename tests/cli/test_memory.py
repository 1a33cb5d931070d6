"""How `compile` uses memory: lifetimes, spaces, layouts, donation, state, order and bodies."""

import functools
import json
import math
import random
import sys
from pathlib import Path

import pytest
from conftest import RECOMMENDER, compile_graph, evaluate, npurules, write
from replay import replay
from test_compile import SHARED, graph_of, needs_shared, op
from test_rule_files import rules

MiB = 1 << 20
TWO_SPACES = """declare = { params = { fast_bytes = {} } }, params = { fast_bytes = 2048, rewriting = false },
  spaces = { fast = { capacity = "fast_bytes", cost = 1 }, arena = { cost = 8 } },
  decisions = {
    op_workspace = { rule "own" { first = true, when = "type == 'Conv' and index % 3 == 0", bytes = 200 } },
    tensor_layout = { rule "wide" { first = true, when = "producer == 'Conv' and index % 5 == 0 and not workspace",
      layout = "wide", stored = "2 * bytes", alignment = 128 } },
    tensor_spaces = { rule "either" { first = true, when = "not graph_io and index % 7 > 0",
      spaces = { "fast", "arena" } } } }"""


def random_graph(seed):
    """Rows of int8, which are cut, joined, viewed and overwritten, with two inputs."""
    draw = random.Random(seed)
    widths, ops = {"x": 256, "s": 128, "w": 128}, []

    def pick():
        return draw.choice(list(widths)[-5:] if draw.random() < 0.7 else list(widths))

    for index in range(draw.randint(3, 24)):
        name, source = f"t{index}", pick()
        kind = draw.choice(["Conv", "Conv", "Add", "Relu", "Reshape", "Concat", "Concat", "Slice", "Split"])
        width, operands, outputs, more = widths[source], [source], None, {}
        if kind == "Conv":
            width, operands = draw.choice([32, 128, 128, 512, 2048]), [source, pick()]
            more = draw.choice([{}] * 6 + [{"workspaces": [700]}, {"fixed_addr": True}])
        elif kind == "Add":
            operands.append(draw.choice([other for other in widths if widths[other] == width]))
        elif kind == "Concat":
            operands += [pick() for _ in range(draw.randint(1, 2))]
            width, more = sum(widths[other] for other in operands), {"attrs": {"axis": 1}}
        elif kind == "Slice":
            start, end = sorted(draw.sample(range(0, width + 1, 32), 2))
            width, more = end - start, {"attrs": {"starts": [start], "ends": [end], "axes": [1]}}
        elif kind == "Split" and width > 32:
            widths[name + "a"] = draw.randrange(32, width, 32)
            width, outputs, more = width - widths[name + "a"], [name + "a", name], {"attrs": {"axis": 1}}
        ops.append(op(name, kind, operands, outputs, **more))
        widths[name] = width
    graph = graph_of([op("start", "Conv", ["x", "s", "w"])] + ops, {name: [1, width] for name, width in widths.items()})
    graph["inputs"] = ["x", "s"]
    graph["outputs"] = sorted({*graph["outputs"], draw.choice(ops)["name"]})
    graph["donated"] = draw.sample(["x", "s"], draw.randint(0, 2))
    return graph


def plans_of(graphs, *arguments, **fields):
    results = evaluate([{"op": "compile", "graph": graph, **fields} for graph in graphs], *arguments)
    return [result["plan"] for result in results]


def target_of(name):
    return rules(TWO_SPACES, parent=name[:-1]) if name.endswith("+") else name


@pytest.mark.parametrize("reorder", [False, True])
@pytest.mark.parametrize("target", ["ascend950", "core", "portable+", "ascend910+"])
def test_random_graphs_keep_every_value(target, reorder):
    graphs = [random_graph(f"{target}{seed}") for seed in range(120)]
    plans = plans_of(graphs, "-t", target_of(target), reorder=reorder)
    for graph, plan in zip(graphs, plans):
        replay(graph, plan)
        assert all(space["size"] <= 2048 for space in plan.get("spaces", []) if space["name"] == "fast")
        assert all(tensor["offset"] % 128 == 0 for tensor in plan["tensors"] if "layout" in tensor)
        assert {t["name"] for t in plan["tensors"] + plan.get("unplaced", [])} == {t["name"] for t in graph["tensors"]}
    assert any("strips" in allocation for plan in plans for allocation in plan["allocations"])
    assert any("order" in plan for plan in plans) == reorder


@needs_shared
@pytest.mark.parametrize("target", ["ascend950", "portable+"])
def test_the_shared_runner_accepts_random_graphs(target, monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "conformance")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for seed in range(12):
        graph = random_graph(seed)
        compile_graph(graph, "-t", target_of(target), *["--reorder"] * (seed % 2))
        __import__("check_run").check(graph, Path("out"))


def test_sharing_and_reordering_never_cost_bytes():
    graphs = [random_graph(seed) for seed in range(200)]
    copying = rules(
        'decisions = { op_action = { rule "stretches" { remove = true }, rule "stacked" { remove = true } } }',
        parent="core")
    copied, shared, reordered = ([plan["arena"]["io_end"] for plan in plans] for plans in (
        plans_of(graphs, "-t", copying), plans_of(graphs, "-t", "core"), plans_of(graphs, "-t", "core", reorder=True)))
    assert all(a >= b >= c for a, b, c in zip(copied, shared, reordered))
    assert sum(copied) > 1.1 * sum(shared) > 1.1 * sum(reordered)


def test_each_member_of_a_concat_or_a_group_has_its_own_lifetime():
    ops, shapes = [], {}
    for i in range(8):
        source = f"next{i - 1}" if i else "x"
        ops += [op(f"small{i}", "Conv", [source]), op(f"large{i}", "Conv", [source]),
                op(f"both{i}", "Concat", [f"small{i}", f"large{i}"], attrs={"axis": 1}),
                op(f"next{i}", "Conv", [f"both{i}"])]
        shapes.update({f"large{i}": [1, MiB], f"both{i}": [1, MiB + 32]})
    graph = graph_of(ops + [op("y", "Conv", [f"small{i}" for i in range(8)])], shapes)
    plan = compile_graph(graph, "--capacity", "1100KiB")
    assert sum(each["action"] == "in_place" for each in plan["ops"]) == 8
    replay(graph, plan)

    forward = [op(f"a{i}", "Conv", [f"a{i - 1}" if i else "x"]) for i in range(8)]
    backward = [op(f"g{i}", "Grad", [f"a{i}"]) for i in reversed(range(8))]
    graph = graph_of(forward + backward + [op("y", "All", [f"g{i}" for i in range(8)], continuous_inputs=True)],
                     {f"{kind}{i}": [MiB - 32] for kind in "ag" for i in range(8)})
    plan = compile_graph(graph)
    assert plan["arena"]["reuse_end"] == 9 * MiB
    replay(graph, plan)


def test_one_op_is_copied_while_another_stays_in_place():
    middle = {"starts": [2 * MiB], "ends": [2 * MiB + 512], "axes": [0]}
    ops = [op("a", "F", ["x"]), op("s", "Slice", ["a"], attrs=middle),
           op("b", "F", ["s"]), op("h", "F", ["b", "s"]), op("p", "F", ["h"]), op("q", "F", ["h"]),
           op("c", "Concat", ["p", "q"], attrs={"axis": 0}), op("y", "F", ["c"])]
    sizes = {"s": [512], "p": [2 * MiB], "q": [2 * MiB], **dict.fromkeys("abc", [4 * MiB])}
    plan = compile_graph(graph_of(ops, sizes), "--capacity", "5MiB")
    assert [plan["ops"][i]["action"] for i in (1, 6)] == ["kernel", "in_place"]
    assert plan["arena"]["reuse_end"] == plan["arena"]["lower_bound"] < 4.01 * MiB


def test_a_view_is_copied_so_that_a_concat_can_be_in_place():
    ops = [op("cut", "Split", ["x"], ["a", "b"], attrs={"axis": 0}), op("c", "F", ["b", "a"]),
           op("d", "Concat", ["c", "b"], attrs={"axis": 0}), op("e", "F", ["a"]),
           op("f", "Concat", ["d", "e"], attrs={"axis": 0}), op("y", "F", ["f"])]
    sizes = {"x": [4096], "a": [1024], "b": [3072], "c": [4096], "d": [7168], "e": [1024], "f": [8192], "y": [16]}
    plan = compile_graph(graph_of(ops, sizes), "-t", "portable", "--donate-all")
    assert [plan["ops"][i]["action"] for i in (0, 2, 4)] == ["kernel", "in_place", "in_place"]


def test_a_view_is_copied_so_that_an_output_can_overwrite_its_input():
    ops = [op("s", "Slice", ["x"], attrs={"starts": [0], "ends": [256], "axes": [0]}), op("a", "F", ["x"]),
           op("y", "Add", ["a", "x"])]
    graph = graph_of(ops, {"s": [256], **dict.fromkeys("xay", [1024])}, outputs=["s", "y"], shares={"y": "x"})
    assert compile_graph(graph, "-t", "portable")["ops"][2]["overwrites"] == "x"


def test_reordering_counts_the_bytes_of_a_view_once():
    ops = [op("s", "Slice", ["x"], attrs={"starts": [0], "ends": [3072], "axes": [0]}), op("a", "F", ["s"]),
           op("b", "F", ["s", "x"]), op("c", "F", ["s", "a"]), op("y", "F", ["b", "c"])]
    graph = graph_of(ops, {"s": [3072], "c": [16384], "y": [16], **dict.fromkeys("xab", [4096])})
    plan = compile_graph(graph, "-t", "portable", "--donate-all", "--reorder")
    assert (plan["order"], plan["arena"]["io_end"]) == ([0, 1, 3, 2, 4], 24576)


def test_other_tensors_use_the_idle_bytes_of_fixed_segments():
    ops = [op("a", "Conv", ["x"]), op("b", "Conv", ["a"]), op("c", "Conv", ["b"]),
           op("d", "Send", ["c"], fixed_addr=True),
           op("y", "Conv", ["d"])]
    graph = graph_of(ops, {"a": [MiB - 32], "d": [MiB - 32]})
    plan = compile_graph(graph)
    replay(graph, plan)
    assert plan["arena"]["reuse_end"] <= MiB + 1024
    assert sum(segment["size"] for segment in plan["segments"] if segment["fixed_addr"]) == MiB + 512


def test_a_plan_above_its_bound_says_what_each_cause_costs():
    done = npurules("compile", RECOMMENDER, "-o", "out")
    plan = json.loads(Path("out/plan.json").read_text())
    causes = {cause["cause"]: cause["bytes"] for cause in plan["causes"]}
    assert causes["fixed_addresses"] == plan["arena"]["reuse_end"] - plan["arena"]["lower_bound"] > 0
    assert "KiB for fixed addresses" in done.stdout


def test_an_atomic_output_keeps_its_fixed_address():
    both = op("a", "Conv", ["x"], fixed_addr=True, atomic_outputs=[0])
    plan = compile_graph(graph_of([both, op("y", "Conv", ["a"])]))
    offset = next(tensor["offset"] for tensor in plan["tensors"] if tensor["name"] == "a")
    assert [s["fixed_addr"] for s in plan["segments"] if s["offset"] <= offset < s["offset"] + s["size"]] == [True]


def test_a_refusal_names_the_space_its_bytes_and_what_is_live():
    body = """spaces = { sram = { capacity = 4096 } },
      decisions = { tensor_spaces = { rule "arena" { spaces = { "sram" } } } }"""
    graph = write("g.json", graph_of([op("a", "Conv", ["x"]), op("y", "Conv", ["a"])], {"a": [4000], "y": [1600]}))
    error = npurules("compile", graph, "-o", "out", "-t", rules(body, parent="core"), status=1).stderr
    assert "the space sram does not fit" in error and "at least 5632 bytes are needed, but 4096 are available" in error
    assert 'fullest at op "y", with "a" (4000 bytes), "y" (1600 bytes), "x" (32 bytes)' in error
    assert "assumes the ops in the graph's order" in error


def test_the_fast_space_takes_what_saves_the_most_traffic():
    """By bytes or by traffic alone, `big` would come first, and leave room for neither of the others."""
    ops = [op("big", "F", ["x"]), op("p", "F", ["big"]), op("q", "F", ["big", "p"]), op("r", "F", ["p", "q"]),
           op("y", "F", ["p", "q"])]
    target = rules(TWO_SPACES.replace(" and index % 7 > 0", ""), parent="core")
    plan = compile_graph(graph_of(ops, {"big": [1600], "p": [1024], "q": [1024], "r": [4096]}), "-t", target)
    assert [tensor["name"] for tensor in plan["tensors"] if tensor.get("space") == "fast"] == ["p", "q"]


def placing(*written):
    return rules("""spaces = { fast = { capacity = 1100, cost = 1 }, rom = {}, arena = { cost = 8 } },
      decisions = { tensor_spaces = { replace = true, rule "io" { when = "graph_io", spaces = { "arena" } }, %s,
        rule "rest" { spaces = { "fast", "arena" } } } }""" % ", ".join(written), parent="core")


def spaces_of(plan):
    return {tensor["name"]: tensor.get("space", "arena") for tensor in plan["tensors"]}


def test_an_overwrite_costs_no_tensor_its_better_space():
    target = placing("""rule "must" { when = "'Gemm' in consumers", spaces = { "fast" } }""")
    ops = [op("a", "Conv", ["x"]), op("b", "Relu", ["a"]), op("y", "Relu", ["b"])]
    plan = compile_graph(graph_of(ops, dict.fromkeys("xaby", [1024])), "-t", target)
    assert spaces_of(plan) == {"x": "arena", "a": "fast", "b": "fast", "y": "arena"}
    ops = [op("a", "Conv", ["x"]), op("b", "Conv", ["x"]), op("c", "Gemm", ["b"]), op("d", "Add", ["a", "x"]),
           op("y", "Gemm", ["d", "c"])]
    plan = compile_graph(graph_of(ops, dict.fromkeys("xabdy", [1024])), "-t", target)
    assert [spaces_of(plan)[name] for name in "abd"] == ["arena", "fast", "fast"]


@pytest.mark.parametrize("of_weights, action", [('"rom", "arena"', "view"), ('"arena"', "kernel"), ("", "kernel")])
def test_a_view_of_a_constant_lives_where_its_own_rule_allows(of_weights, action):
    target = placing("""rule "mac" { when = "'Conv' in consumers", spaces = { "rom" } }""",
                     'rule "weights" { when = "constant", spaces = { %s } }' % of_weights)
    plan = compile_graph(graph_of([op("v", "Reshape", ["w"]), op("y", "Conv", ["x", "v"])]), "-t", target)
    assert (plan["ops"][0]["action"], spaces_of(plan)["v"]) == (action, "rom")


@pytest.mark.parametrize("shape, action", [([2, 2, 12], "view"), ([2, 4, 6], "kernel")])
def test_a_view_in_a_layout_keeps_its_shape(shape, action):
    target = rules("""decisions = { tensor_layout = { rule "c8" { first = true, when = "rank == 3",
      layout = "c8", stored = "bytes / shape[2] * align(shape[2], 8)" } } }""", parent="portable")
    ops = [op("a", "F", ["x"]), op("b", "Reshape", ["a"]), op("y", "F", ["b"])]
    assert compile_graph(graph_of(ops, {"a": [2, 2, 12], "b": shape}), "-t", target)["ops"][1]["action"] == action


def test_what_has_no_address_is_listed_with_the_reason():
    ops = [op("part", "Slice", ["w"], attrs={"starts": [32], "ends": [64], "axes": [1]}), op("none", "F", ["part"]),
           op("y", "F", ["x"])]
    assert compile_graph(graph_of(ops, {"w": [1, 64], "none": [0]}))["unplaced"] == [
        {"name": "w", "reason": "constant"}, {"name": "part", "reason": "view", "view_of": "w", "offset": 32},
        {"name": "none", "reason": "empty"}]


def test_a_bounded_tensor_is_never_aliased_or_moved():
    ops = [op("a", "NonZero", ["x"]), op("b", "Reshape", ["a"]), op("c", "Relu", ["b"]), op("d", "Conv", ["x"]),
           op("y", "Concat", ["c", "d"], attrs={"axis": 1})]
    graph = graph_of(ops, {"y": [1, 64]})
    for tensor in graph["tensors"]:
        tensor["bounded"] = tensor["name"] in "abcy"
    plan = compile_graph(graph)
    assert all(each["action"] == "kernel" and not {"overwrites", "moves", "concat"} & set(each) for each in plan["ops"])
    assert [tensor["name"] for tensor in plan["tensors"] if tensor.get("bounded")] == list("abcy")


# ---- Order ----


def least_peak(graph):
    size = {tensor["name"]: math.prod(tensor["shape"]) for tensor in graph["tensors"]}
    ops = graph["ops"]

    @functools.cache
    def best(done):
        left = [each for i, each in enumerate(ops) if not done >> i & 1]
        made = {"x"} | {each["name"] for each in ops if each not in left}
        live = sum(size[name] for name in made & {*graph["outputs"], *(n for each in left for n in each["inputs"])})
        return min((max(live + size[each["name"]], best(done | 1 << ops.index(each)))
                    for each in left if made.issuperset(each["inputs"])), default=0)

    return best(0)


def test_reordering_finds_the_optimum_of_random_cells():
    graphs = []
    for draw in map(random.Random, range(12)):
        ops = [op(f"t{i}", "F", sorted({f"t{draw.randrange(i)}" if i else "x" for _ in range(2)})) for i in range(15)]
        ops.append(op("y", "F", [each["name"] for each in ops if not any(each["name"] in o["inputs"] for o in ops)]))
        graphs.append(graph_of(ops, {each["name"]: [16 * draw.randint(1, 99)] for each in ops}))
    for graph, plan in zip(graphs, plans_of(graphs, "-t", "core", reorder=True, donate_all=True)):
        assert plan["arena"]["io_end"] == least_peak(graph)


def test_the_summary_suggests_reordering_only_where_it_pays():
    ops = [op("a", "F", ["x"]), op("b", "F", ["x"]), op("c", "F", ["a"]), op("d", "F", ["b"]), op("y", "F", ["c", "d"])]
    graph = write("g.json", graph_of(ops, {"a": [MiB], "b": [MiB]}))
    assert "--reorder would save about 1.00 MiB" in npurules("compile", graph, "-o", "out").stdout
    assert "--reorder" not in npurules("compile", write("g.json", graph_of(ops)), "-o", "out", "-t", "core").stdout


@needs_shared
@pytest.mark.parametrize(
    "name, arguments, most",
    [
        ("faults/tail24", [], 2.1 * MiB), ("faults/early3", [], 2.1 * MiB), ("faults/ddp_group", [], 51 * MiB),
        ("models/phi35_decoder", ["--donate-all"], 62 * MiB), ("tiny/vww", ["-t", "portable", "--donate-all"], 55_296),
        ("order/swiftnet", ["-t", "portable", "--donate-all", "--reorder"], 275_968),
        ("order/nasnetalarge", ["-t", "portable", "--donate-all", "--reorder"], 26_381_920),
        ("order/hrnet_w18_small", ["-t", "portable", "--donate-all", "--reorder"], 4_014_080),
    ],
)
def test_the_shared_graphs_reach_their_figures(name, arguments, most):
    assert compile_graph(SHARED / f"data/{name}.json", *arguments)["arena"]["io_end"] <= most


# ---- Bodies ----


def test_bodies_are_planned_under_the_targets_rules_inside_their_ops_bytes():
    def body(name, ops, shapes=()):
        graph = {**graph_of(ops, shapes), "inputs": []}
        graph["tensors"][0]["outer"] = True
        return {"name": name, "graph": graph}

    inner = body("loop", [op("i", "Conv", ["x"])], {"i": [3000]})
    first = body("then", [op("v", "Reshape", ["x"]), op("a", "Conv", ["v"]), op("b", "Relu", ["a"]),
                          op("c", "Loop", ["b", "x"], bodies=[inner])])
    second = body("else", [op("e", "Conv", ["x"])])
    graph = graph_of([op("kept", "Conv", ["x"]), op("z", "If", ["x"], bodies=[first, second]),
                      op("y", "Add", ["kept", "z"])])
    for target, size in ("ascend950", 512 + 512 + 3072), ("core", 32 + 32 + 3008):
        plan = compile_graph(graph, "-t", target)
        then, otherwise = plan["ops"][1]["bodies"]
        assert then["size"] == size and then["offset"] == otherwise["offset"]
        assert [each.get("overwrites", each["action"]) for each in then["ops"]] == ["view", "kernel", "a", "kernel"]
        assert then["unplaced"] == [{"name": "x", "reason": "outer"}, {"name": "v", "reason": "view", "view_of": "x"}]
        own = then["tensors"] + then["ops"][3]["bodies"][0]["tensors"]
        assert all(then["offset"] <= t["offset"] <= then["offset"] + size - t["size"] for t in own)
        assert len({t["offset"] for t in own}) == 3
        assert not any(0 <= t["offset"] - then["offset"] < size for t in plan["tensors"] if t["name"] != "y")
    first["graph"]["ops"][1]["inputs"] = ["b"]
    assert 'op "z": body "then": op "a": reads "b" before' in npurules(
        "compile", write("g.json", graph), "-o", "no", status=1).stderr
