"""Results of users' own decisions in plan.json."""

from conftest import compile_graph, evaluate, write
from test_eval import validate

GRAPH = {
    "inputs": ["x"], "outputs": ["z"],
    "tensors": [{"name": "x", "dtype": "int8", "shape": [4, 8]}, {"name": "y", "dtype": "int8", "shape": [4, 8]},
                {"name": "w", "dtype": "int8", "shape": [8], "constant": True},
                {"name": "z", "dtype": "int8", "shape": [32]}],
    "ops": [{"name": 'a "b"', "type": "Foo", "inputs": ["x", "w"], "outputs": ["y"]},
            {"name": "flat", "type": "Reshape", "inputs": ["y"], "outputs": ["z"]}],
}
RULES = """return { extends = "core", params = { block_alignment = 16 },
  declare = { decisions = {
    op_clock = { scope = "op", results = { clock = { type = "record", in_plan = true }, private = { default = 1 },
      action_note = { type = "text", optional = true, in_plan = true } } },
    tensor_end = { scope = "placement", results = { ends = { type = "list of integer", in_plan = true } } },
    total = { scope = "file", results = { version = { type = "real", in_plan = true } } } } },
  decisions = {
    op_clock = { rule "foo" { when = "type == 'Foo'", clock = "{mhz: 800, of: name}", action_note = "$(#inputs) in" },
      rule "other" { clock = "{mhz: 0, of: ''}" } },
    tensor_end = { rule "placed" { when = "space != ''", ends = "[offset + bytes]" }, rule "other" { ends = "[]" } },
    total = { rule "all" { version = "#ops / 4.0" } } } }"""


def test_results_that_are_in_plan_are_written_apart_from_the_keys_of_the_engine():
    plan = compile_graph(GRAPH, "--target", write("chip.lua", RULES))
    validate("plan", plan)
    assert [op["decided"] for op in plan["ops"]] == [
        {"clock": {"mhz": 800, "of": 'a "b"'}, "action_note": "2 in"}, {"clock": {"mhz": 0, "of": ""}}]
    assert [t["decided"] for t in plan["tensors"]] == [{"ends": [t["offset"] + 32]} for t in plan["tensors"]]
    assert plan["unplaced"] == [{"name": "w", "reason": "constant", "decided": {"ends": []}}]
    assert plan["decided"] == {"version": 0.5} and plan["version"] == 2
    assert evaluate({"op": "compile", "graph": GRAPH}, "--target", "chip.lua")["plan"]["ops"] == plan["ops"]


def test_a_plan_without_such_results_has_no_such_key():
    plan = compile_graph(GRAPH, "--target", write("chip.lua", RULES.replace("in_plan = true", "")))
    assert "decided" not in str(plan)
