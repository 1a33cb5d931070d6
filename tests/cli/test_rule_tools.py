"""What `diff` leaves out, and what `assert.emits` looks at."""

import json

import pytest
from conftest import RECOMMENDER, npurules, write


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
