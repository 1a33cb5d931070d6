"""Streams and their waits, several workspaces, and banks."""

import itertools
import json
import random
import sys
from pathlib import Path

import pytest
from conftest import compile_graph, evaluate, npurules, write
from replay import replay
from test_compile import SHARED, graph_of, needs_shared, op
from test_memory import TWO_SPACES, plans_of, random_graph, spaces_of
from test_rule_files import rules

STREAMS = ", ".join(f"""rule "s{n}" {{ when = "attr('stream', 0) == {n}", stream = "s{n}" }}""" for n in (1, 2, 3))
STREAMS = 'op_stream = { %s, rule "s0" { stream = "s0" } }' % STREAMS


def with_streams(parent):
    if parent.endswith("+"):
        parent = rules(TWO_SPACES, "spaces.lua", parent[:-1])
    return rules("decisions = { %s }" % STREAMS, parent=parent)


def on(stream, name, kind, inputs, **more):
    return op(name, kind, inputs, attrs={"stream": stream, **more.pop("attrs", {})}, **more)


def random_streams(seed):
    draw, graph = random.Random(seed), random_graph(seed)
    count = draw.randint(1, 4)
    for each in graph["ops"]:
        each["attrs"] = {**each.get("attrs", {}), "stream": draw.randrange(count)}
    return graph


def touched(each, planned, placed):
    """The space, start and end of each stretch that a kernel touches, and whether it writes there."""
    for side in "inputs", "outputs":
        for tensor in (placed[name] for name in each[side] if name in placed):
            end = tensor["offset"] + tensor.get("stored", tensor["size"])
            yield tensor.get("space", "arena"), tensor["offset"], end, side == "outputs"
    offsets = planned.get("workspaces", [])
    sizes = planned.get("workspace_sizes", each.get("workspaces", []))
    for space, offset, size in zip(planned.get("workspace_spaces", ["arena"] * len(offsets)), offsets, sizes):
        yield space, offset, offset + size, True


def fewest_waits(graph, plan):
    """By brute force: the conflicts between streams that no chain of other conflicts and of stream order implies."""
    ops, placed = plan["ops"], {tensor["name"]: tensor for tensor in plan["tensors"]}
    kernels = [index for index in plan.get("order", range(len(ops))) if ops[index]["action"] == "kernel"]
    uses = {index: list(touched(graph["ops"][index], ops[index], placed)) for index in kernels}
    before, waits = {}, {}
    for index in kernels:
        direct = {other for other in before if ops[other]["stream"] == ops[index]["stream"] or any(
            a[0] == b[0] and a[1] < b[2] and b[1] < a[2] and (a[3] or b[3]) for a in uses[index] for b in uses[other])}
        implied = set().union(*(before[other] for other in direct))
        waits[index] = {other for other in direct - implied if ops[other]["stream"] != ops[index]["stream"]}
        before[index] = direct | implied
    return [sorted(waits.get(index, [])) for index in range(len(ops))]


def waits_of(plan):
    return [sorted(each.get("waits", [])) for each in plan["ops"]]


@pytest.mark.parametrize("reorder", [False, True])
@pytest.mark.parametrize("parent", ["core", "portable+"])
def test_random_graphs_get_exactly_the_waits_that_they_need(parent, reorder):
    graphs = [random_streams(f"{parent}{seed}") for seed in range(120)]
    plans = plans_of(graphs, "-t", with_streams(parent), reorder=reorder)
    for graph, plan in zip(graphs, plans):
        replay(graph, plan)
        assert [each["stream"] for each in plan["ops"]] == [f"s{each['attrs']['stream']}" for each in graph["ops"]]
        assert waits_of(plan) == fewest_waits(graph, plan)
    ops = [each for plan in plans for each in plan["ops"]]
    assert {each["action"] for each in ops} == {"kernel", "view", "in_place"}
    assert any("overwrites" in each and "waits" in each for each in ops)
    assert any("order" in plan for plan in plans) == reorder


@needs_shared
@pytest.mark.parametrize("parent", ["ascend950", "portable+"])
def test_the_shared_runner_finds_no_race(parent, monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "conformance")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for seed in range(12):
        graph = random_streams(seed)
        compile_graph(graph, "-t", with_streams(parent), *["--reorder"] * (seed % 2))
        __import__("check_run").check(graph, Path("out"))


def test_kernels_that_may_run_together_get_bytes_of_their_own():
    ops = [on(0, "a", "F", ["x"]), on(0, "b", "F", ["a"], workspaces=[64]), on(1, "c", "F", ["x"], workspaces=[64]),
           on(0, "y", "F", ["b", "c"])]
    plan = compile_graph(graph_of(ops), "-t", with_streams("core"))
    assert waits_of(plan) == [[], [], [], [2]]
    assert plan["arena"]["io_end"] > compile_graph(graph_of(ops), "-t", "core")["arena"]["io_end"]


def test_a_view_does_not_end_the_kernel_before_it():
    ops = [on(0, "a", "F", ["x"]), on(0, "b", "F", ["a"], workspaces=[64]), on(0, "v", "Reshape", ["b"]),
           on(1, "c", "F", ["x"], workspaces=[64]), on(0, "y", "F", ["v", "c"])]
    assert waits_of(compile_graph(graph_of(ops), "-t", with_streams("core"))) == [[], [], [], [], [3]]


def test_a_kernel_waits_before_it_spills_into_its_padding():
    target = rules("params = { tensor_padding = 32 }", "padded.lua", with_streams("core"))
    graphs = [random_streams(seed) for seed in range(60)]
    plans = plans_of(graphs, "-t", target)
    for graph, plan in zip(graphs, plans):
        ordered = {}
        for index, planned in enumerate(plan["ops"]):
            direct = planned["waits"] + [i for i in ordered if plan["ops"][i]["stream"] == planned["stream"]]
            if planned["action"] == "kernel":
                ordered[index] = set(direct).union(*(ordered[other] for other in direct))
        assert all(set(needed) <= ordered.get(index, set()) for index, needed in enumerate(fewest_waits(graph, plan)))
    assert any(waits_of(plan) != fewest_waits(graph, plan) for graph, plan in zip(graphs, plans))


def test_ops_with_effects_keep_their_order_across_streams():
    ops = [on(0, "a", "Send", ["x"]), on(1, "b", "Send", ["x"]), on(2, "c", "F", ["x"]), on(0, "y", "F", ["a"])]
    graph = graph_of(ops, outputs=["b", "c", "y"])
    assert waits_of(compile_graph(graph, "-t", with_streams("core"))) == [[], [0], [], []]


def test_templates_read_streams_and_waits():
    target = rules("""files = { ["order.txt"] = "order" }, templates = { order = [[
$for(o in ops)$(o.stream) [$(o.waits)]$if(o.waited_for) signals$end;$end]] }""", "told.lua", with_streams("core"))
    compile_graph(graph_of([on(1, "a", "F", ["x"]), on(0, "y", "F", ["a"])]), "-t", target)
    assert Path("out/order.txt").read_text() == "s1 [] signals;s0 [0];"


def test_streams_run_whole_tensors():
    graph = write("g.json", graph_of([on(1, "y", "F", ["x"])]))
    done = npurules("compile", graph, "-t", with_streams("portable"), "--feed", "-o", "out", status=1)
    assert "no streams" in done.stderr


# ---- Workspaces ----


def test_rules_give_an_op_several_workspaces_each_in_its_own_space():
    target = rules("""spaces = { fast = { capacity = 256 } }, decisions = {
      op_workspace = { rule "three" { first = true, bytes = 100, further = "[0, 8 * inputs[0].bytes]" } },
      tensor_spaces = { rule "last" { first = true, when = "workspace and index == 3", spaces = { "fast" } } },
      tensor_layout = { rule "wide" { first = true, when = "workspace and index == 1", alignment = 1024 } } }""",
                   parent="core")
    graph = graph_of([op("y", "F", ["x"], workspaces=[48])])
    plan = compile_graph(graph, "-t", target)
    replay(graph, plan)
    assert plan["ops"][0]["workspace_sizes"] == [48, 100, 0, 256]
    assert plan["ops"][0]["workspace_spaces"] == ["arena", "arena", "arena", "fast"]
    assert plan["ops"][0]["workspaces"][1] % 1024 == 0


# ---- Banks ----


def with_banks(**spaces):
    """Each tensor's name starts with the letters of the spaces that it may have, which end at an underscore."""
    declared = ", ".join(f"{name} = {{ {fields} }}" for name, fields in spaces.items())
    sets = ["".join(some) for count in (1, 2, 3) for some in itertools.combinations(spaces, count)]
    allowed = ", ".join("""rule "%s" { first = true, when = "producer == '%s'", spaces = { %s } }"""
                        % (some, some, ", ".join(map(json.dumps, some))) for some in sets)
    return rules("""spaces = { %s }, decisions = { tensor_spaces = { %s },
      op_banks = { rule "pair" { when = "type == 'Pair'", apart = "[[0, 1]]" }, rule "any" {} } }"""
                 % (declared, allowed), parent="core")


def banked(allowed, pairs, shapes=()):
    """The type of the op that writes tensor i is the letters of the spaces that it may have."""
    ops = [op(f"t{i}", some, ["x"]) for i, some in enumerate(allowed)]
    return graph_of(ops + [op(f"y{k}", "Pair", [f"t{i}", f"t{j}"]) for k, (i, j) in enumerate(pairs)], shapes)


@pytest.mark.parametrize("choices", [["ab"], ["ab", "ab", "a", "b"], ["ab", "ac", "bc"], ["abc", "abc", "abc", "ab"]])
def test_banks_are_found_wherever_they_exist(choices):
    cases = []
    for draw in map(random.Random, range(150)):
        allowed = [draw.choice(choices) for _ in range(draw.randint(2, 8))]
        cases.append((allowed, [draw.sample(range(len(allowed)), 2) for _ in range(draw.randint(1, 2 * len(allowed)))]))
    results = evaluate([{"op": "compile", "graph": banked(*case)} for case in cases],
                       "-t", with_banks(a="", b="", c=""), status=1)
    for (allowed, pairs), result in zip(cases, results):
        exists = any(all(way[i] != way[j] for i, j in pairs) for way in itertools.product(*allowed))
        assert ("plan" in result) == exists, (allowed, pairs, result)
        if exists:
            way = [spaces_of(result["plan"])[f"t{i}"] for i in range(len(allowed))]
            assert all(way[i] != way[j] for i, j in pairs) and all(map(str.__contains__, allowed, way))
        else:
            assert 'rule "pair" keeps "t' in result["error"]["message"]


def test_banks_respect_capacities():
    target = with_banks(a="capacity = 64, cost = 1", b="capacity = 256, cost = 1", c="cost = 9")
    plan = compile_graph(banked(["ab", "ab"], [(0, 1)], {"t0": [256]}), "-t", target)
    assert [spaces_of(plan)[name] for name in ("t0", "t1")] == ["b", "a"]
    plan = compile_graph(banked(["abc"] * 4, [(0, 1), (2, 3)], {f"t{i}": [64 if i % 2 else 256] for i in range(4)}),
                         "-t", target)
    spaces = spaces_of(plan)
    assert spaces["t0"] != spaces["t1"] and spaces["t2"] != spaces["t3"]


def test_a_tensor_is_not_kept_apart_from_itself():
    assert spaces_of(compile_graph(banked(["ab"], [(0, 0)]), "-t", with_banks(a="", b="")))["t0"] in "ab"


def test_operands_in_different_banks_never_share_bytes():
    target = rules("""spaces = { a = {}, b = {} }, decisions = {
      tensor_spaces = { rule "arena" { spaces = { "a", "b" } } },
      op_banks = { rule "through" { when = "type == 'Relu'", apart = "[[0, 1]]" }, rule "any" {} } }""", parent="core")
    ops = [op("a", "F", ["x"]), op("b", "Relu", ["a"]), op("v", "Reshape", ["b"]), op("c", "Relu", ["v"]),
           op("w2", "Reshape", ["c"]), op("d", "Relu", ["w2"]), op("y", "F", ["d"])]
    plan = compile_graph(graph_of(ops), "-t", target)
    spaces = spaces_of(plan)
    assert spaces["a"] != spaces["b"] == spaces["v"] != spaces["c"] == spaces["w2"] != spaces["d"]
    assert not any("overwrites" in each for each in plan["ops"])
