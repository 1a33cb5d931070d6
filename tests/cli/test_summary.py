"""What `compile` prints of a plan, and that its advice holds."""

import json
import random
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import ROOT, compile_graph, npurules, write
from report_page import BRANCHES, DIGITS, NPU, cited, graph_of

UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20}


def summary(graph, *arguments):
    path = write("graph.json", graph) if isinstance(graph, dict) else graph
    return npurules("compile", path, "-o", "out", *arguments).stdout


def bytes_in(pattern, text):
    amount, unit = re.search(pattern.replace("SIZE", r"([\d.]+) (\w+)"), text).groups()
    return float(amount) * UNITS[unit]


def written(name):
    return Path("out", name).read_text(encoding="utf-8")


def test_a_network_has_its_ram_and_its_heaviest_ops():
    text = summary(DIGITS, "-t", "cortex_m4")
    plan = json.loads(written("plan.json"))
    assert bytes_in("SIZE of RAM", text) == pytest.approx(plan["arena"]["io_end"], rel=0.01)
    rows = [line for line in text.split("\n") if line.startswith('    "')]
    ops = sorted((op for op in plan["ops"] if "macs" in op), key=lambda op: -op["macs"])
    assert [shlex.split(row)[0] for row in rows] == [op["name"] for op in ops]
    assert [cited(row.replace(" at ", " ")) for row in rows] == [{op["variant"]} for op in ops]
    assert "127 k MACs" in text and ops[0]["macs"] == 6 * 6 * 16 * 4 * 4 * 8


@pytest.mark.skipif(not (shutil.which("cc") and shutil.which("nm")), reason="needs cc and nm")
def test_flash_is_the_arrays_that_a_compiler_stores():
    text = summary(DIGITS, "-t", "portable")
    subprocess.run(["cc", "-c", "out/model.c"], check=True)
    symbols = subprocess.run(["nm", "-S", "model.o"], check=True, capture_output=True, text=True).stdout
    stored = sum(int(line.split()[1], 16) for line in symbols.split("\n") if "model_array_" in line)
    assert bytes_in("SIZE of flash for constants, besides code", text) == pytest.approx(stored, rel=0.01)


def test_flash_has_the_weights_of_ops_that_are_left_to_the_caller():
    weights = bytes_in("SIZE of weights", summary(DIGITS, "-t", "portable"))
    assert bytes_in("SIZE of flash", summary(DIGITS, "-t", "ascend950")) == weights


def test_a_space_of_constants_is_flash_and_an_address_range_is_no_capacity():
    text = summary(DIGITS, "-t", "ethos_u65", "--set", "sram=1200")
    assert bytes_in("SIZE of flash", text) == bytes_in("dram +SIZE", text)
    written_spaces = bytes_in("arena +SIZE", text) + bytes_in("sram +SIZE", text)
    assert bytes_in("SIZE of RAM", text) == pytest.approx(written_spaces, rel=0.01)
    assert "TiB" not in text and re.search(r"fastest +sram; \d tensors? had to go to a slower one", text)
    assert re.search("arena .* of 1.00 MiB", summary(DIGITS, "-t", "ethos_u65", "--capacity", "1MiB"))


def test_a_back_end_of_the_users_has_the_same_figures():
    text = summary(DIGITS, "-t", ROOT / "examples" / "kestrel" / "kestrel.lua")
    assert bytes_in("SIZE of flash for constants, besides code\n", text) == bytes_in("rom +SIZE", text)
    assert "127 k MACs" in text and re.search(r"layer at stream.lua:\d+; made by convolution", text)
    assert "256 MiB" not in text


def test_streams_rewrites_and_tiles():
    assert """
  streams    2 kernels on mac, 2 kernels on vector, with 2 waits
  rewrites   1 op made by fuse
  tiles      2 by tile; 2 bounded by l1, 2 bounded by short
""" in summary(BRANCHES, "-t", write("npu.lua", NPU))


@pytest.mark.parametrize("target", ["portable", "ascend950"])
@pytest.mark.parametrize("kind, fields, shape, reason", [
    ("Transpose", {}, [3, 2], "the graph does not give its `perm`"),
    ("Slice", {"attrs": {"starts": [0]}}, [1, 3], "the graph does not give its `ends`"),
    ("Transpose", {"attrs": {"perm": [0, 1]}}, [3, 2], "disagree with its shapes"),
    ("Tile", {"domain": "com.example"}, [4, 3], "another domain"),
])
def test_an_op_that_no_family_takes_says_why(target, kind, fields, shape, reason):
    text = summary(graph_of({"x": [2, 3], "y": shape}, [(kind, ["x"], "y", fields)]), "-t", target)
    assert re.search(f'{kind} "make y": .*{reason}', text)


def test_a_variant_names_a_decision():
    write("odd.lua", """return { extends = "core", templates = { nothing = ";" }, decisions = { op_code = {
        rule "odd" { first = true, when = "type == 'F'", use = "nothing", variant = "up" } } } }""")
    graph = write("graph.json", graph_of({"x": [2], "y": [2]}, [("F", ["x"], "y", {})]))
    done = npurules("compile", graph, "-o", "out", "-t", "odd.lua", status=1)
    assert re.search('odd.lua:2.*"up", which is no decision about an op', done.stderr)


def stateful(seed):
    """Up to three states, each updated by an op that may or may not work in place, and perhaps read afterwards."""
    draw, shapes, ops, inputs, outputs = random.Random(seed), {"x": [16]}, [], ["x"], ["y"]
    for i in range(draw.randint(1, 3)):
        old, new = f"old's {i}", f"new {i}"
        shapes[old] = shapes[new] = [1024 * draw.randint(1, 8)]
        fields = draw.choice([{}, {}, {}, {"atomic_outputs": [0]}])
        ops.append((draw.choice(["ScatterND", "Add", "Gemm"]), [old, "x"], new, fields))
        inputs.append(old)
        outputs += [new, old] if draw.random() < 0.15 else [new]
    ops.append(("Gemm", ["x", *(name for name in shapes if name != "x" and draw.random() < 0.3)], "y", {}))
    return graph_of({**shapes, "y": [4]}, ops, inputs=inputs, outputs=outputs)


@pytest.mark.parametrize("target", ["portable", "ascend950"])
def test_an_advised_share_is_accepted_and_saves_what_is_said(target):
    advised = 0
    for seed in range(24):
        text = summary(stateful(seed), "-t", target)
        data = json.loads(re.search('type="application/json">(.*?)</script>', written("report.html"), re.DOTALL)[1])
        flags, saving = data["graph"]["shares"], data["graph"]["saves"]["sharing"]
        assert "--share" not in text or f"{flags} would save " in text
        if flags:
            shared = compile_graph(stateful(seed), "-t", target, *shlex.split(flags))
            assert data["graph"]["arena"]["io_end"] - shared["arena"]["io_end"] == saving > 0
            advised += 1
    assert 4 <= advised < 24


def test_a_share_that_the_rules_would_refuse_is_not_advised():
    graph = graph_of({"old": [1024], "new": [1024]}, [("Add", ["old", "old"], "new", {})])
    assert "--share new=old would save 4.00 KiB" in summary(graph, "-t", "core")
    write("apart.lua", """return { extends = "core", spaces = { other = {} }, decisions = { tensor_spaces = {
        rule "apart" { first = true, when = "name == 'new'", spaces = { "other" } } } } }""")
    npurules("compile", "graph.json", "-o", "out", "-t", "apart.lua", "--share", "new=old", status=1)
    assert "--share" not in summary(graph, "-t", "apart.lua") and "--share new" not in written("report.html")
