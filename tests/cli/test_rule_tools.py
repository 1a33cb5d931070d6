"""What `diff` leaves out, what `show` and `--op` pick, and what `assert.emits` looks at."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import RECOMMENDER, ROOT, TARGETS, npurules, write
from test_compile import graph_of, op
from test_rule_files import rules


def test_diff_shows_only_what_changed():
    write("a.lua", """return { extends = "ascend950", decisions = {
      split_cut = { rule "threshold" { when = "run_full", cut = true } } } }""")
    write("b.lua", """return { extends = "ascend950", memory = { ub = 512 * KiB }, decisions = {
      split_cut = { rule "threshold" { when = "run_full or run_full", cut = true } } } }""")
    shown = npurules("diff", "a.lua", "b.lua", RECOMMENDER).stdout
    assert "  ~ ub: 253952 (248 KiB) -> 524288 (512 KiB)  [b.lua:1]\n" in shown
    assert '  ~ threshold: when "run_full" -> "run_full or run_full"  [b.lua:2]\n' in shown
    changes = [line for line in shown.splitlines() if "253952 -> 524288" in line]
    assert changes and len(set(changes)) == len(changes) and "alignment" not in shown
    assert shown.endswith("\nThe arena is the same.\n")


def test_diff_leaves_out_decisions_that_only_follow_from_others():
    write("copies.lua", """return { extends = "core", decisions = {
      op_action = { rule "always" { first = true, action = "kernel" } } } }""")
    shown = npurules("diff", "core", "copies.lua", RECOMMENDER).stdout
    assert '-> "always" (action = "kernel"' in shown and "not taken" not in shown
    changes = json.loads(npurules("diff", "core", "copies.lua", RECOMMENDER, "--json").stdout)["decisions"]
    assert any("from" not in change for change in changes)


@pytest.mark.parametrize("assertion, status", [
    ('assert.emits(result, "model_arena_size")', 0),
    ('assert.emits(result, "#define model_arena_size", "model.h")', 0),
    ('assert.is_not.emits(result, "#define model_arena_size", "model.c")', 0),
    ('assert.is_not.emits(result, "model_arena_size")', 1),
    ('assert.is_not.emits(result, "x", "modle.c")', 1),
])
def test_emits_reads_the_files_of_a_compiled_graph(assertion, status):
    write("spec/a_spec.lua", """it("emits", function()
      local result = require("npurules").open("portable"):compile { graph = { inputs = { "x" }, outputs = { "y" },
        tensors = { { name = "x", dtype = "int8", shape = { 8 } }, { name = "y", dtype = "int8", shape = { 8 } } },
        ops = { { name = "relu", type = "Relu", inputs = { "x" }, outputs = { "y" } } } } }
      %s end)""" % assertion)
    assert ("Expected" in npurules("test", status=status).stdout) == (status == 1)


PREFETCH = """rewrites = { rule "prefetch" { match = "Odd(x)", tensors = { near = { like = "x" } }, ops = {
  { type = "Load", inputs = "[x]", outputs = "[near]" }, { type = "Use", name = "user", inputs = "[near]" } } } },
  files = { ["stream.bin"] = { bytes = "array([0x12, 0x00, 0x34], 'uint8')" } }"""
TWO_OPS = graph_of([op("y", "Odd", ["x"]), op("y.1", "Even", ["y"])])


@pytest.mark.parametrize("wanted, ops", [("y", {"y", "y.Load"}), ("y.Load", {"y.Load"}), ("user", {"user"})])
def test_explain_finds_the_ops_that_rewrites_make(wanted, ops):
    done = npurules("compile", write("g.json", TWO_OPS), "-t", rules(PREFETCH, parent="core"), "-o", "out", "--json",
                    "--op", wanted)
    assert {event["op"] for event in json.loads(done.stdout)["trace"]} == ops


def test_explain_refuses_an_op_that_never_was():
    done = npurules("compile", write("g.json", TWO_OPS), "-t", rules(PREFETCH, parent="core"), "-o", "out",
                    "--op", "y.Lod", status=2)
    assert 'did you mean "y.Load"?' in done.stderr and not Path("out").exists()


def test_show_finds_a_rule_by_its_name():
    shown = npurules("show", rules(PREFETCH, parent="core"), "prefetch").stdout
    assert "decision rewrites\n  prefetch" in shown and shown.count("decision ") == 1


SHIPPED = [*TARGETS, "ethos_u55", "ethos_u65", "portable", "cortex_m4", "cortex_m55"]


@pytest.mark.parametrize("target", SHIPPED)
def test_show_is_the_same_in_every_run(target):
    assert len({npurules("show", target, "--json").stdout for _ in range(6)}) == 1


@pytest.mark.parametrize("target", SHIPPED)
def test_shipped_files_give_what_checked_copies_of_them_give(target):
    """A shipped file's values are not checked as it loads, and its lines come from an index."""
    copy = Path(shutil.copytree(ROOT / "rules", "rules")).resolve()
    # cortex_m55 has more files than a user's target may. Those that it inherits are edited for cortex_m4.
    edited = [copy / "cortex_m/cortex_m55.lua", *(copy / "cortex_m/helium").rglob("*.lua")]
    for file in edited if target == "cortex_m55" else copy.rglob("*.lua"):
        file.write_text(file.read_text() + "-- edited\n")
    checked = npurules("show", target, "--json", "--rules-path", copy).stdout
    assert str(copy) in checked
    checked = json.loads(checked.replace(str(copy), str(ROOT / "rules")))
    shipped = json.loads(npurules("show", target, "--json").stdout)
    del checked["search_path"], shipped["search_path"]
    assert json.dumps(checked) == json.dumps(shipped)  # as text, in which 1.0 is not 1


def test_diff_leaves_out_effort_that_follows_from_a_rewrite():
    arguments = "diff", "core", rules(PREFETCH, parent="core"), write("g.json", TWO_OPS)
    assert "compile_effort" in npurules(*arguments, "--json").stdout
    assert "compile_effort" not in npurules(*arguments).stdout


@pytest.mark.parametrize("call, status, message", [
    (r'assert.emits(chip:compile { graph = graph }, "\0\x34", "stream.bin")', 0, "1 passed"),
    (r'assert.emits(chip:compile { graph = graph }, "\x20", "stream.bin")', 1, "contain: 20\n  stream.bin is:"),
    ('chip:compile "model.tflite"', 1, "a_spec.lua:3: engine:compile takes a table"),
])
def test_a_spec_of_a_binary_stream(call, status, message):
    write("spec/a_spec.lua", f"""local npurules = require "npurules"
      local chip, graph = npurules.open(), npurules.decode [==[{json.dumps(TWO_OPS)}]==]
      it("emits", function() {call} end)""")
    assert message in npurules("test", "-t", rules(PREFETCH, parent="core"), status=status).stdout
