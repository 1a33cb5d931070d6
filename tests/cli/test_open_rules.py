"""What a rule file can add with no C: names of its own, decisions, families, spaces and files."""

import json
import subprocess
from pathlib import Path

import pytest
from conftest import RECOMMENDER, compile_graph, evaluate, npurules, write
from test_compile import graph_of, op
from test_rule_files import PAIR, emitted, rules


def faults(body, *arguments, parent="ascend950"):
    return npurules("check", rules(body, parent=parent), *arguments, status=2).stderr


def refusal(graph, body, parent="ascend950", status=1):
    target = rules(body, parent=parent)
    return npurules("compile", write("g.json", graph), "-o", "no", "-t", target, status=status).stderr


def arguments(fields):
    return 'decisions = { op_arguments = { rule "r" { first = true, tiling_size = 0, %s } } }' % fields


def trace_of(graph, target):
    return evaluate({"op": "compile", "graph": graph}, "--explain", "--json", "-t", target)["trace"]


HEAD = """families = { head = { when = "type == 'Head'",
  moves = { { extents = "[outputs[0].elements]", source_offset = "attr('skip', 0)" } } } }"""


def test_a_decision_that_reads_an_attribute_steers_a_shipped_one_and_a_family_comes_out_as_a_view():
    target = rules(
        HEAD + """, declare = { decisions = { op_unit = { scope = "op", results = { unit = { type = "word" } } } } },
        decisions = {
          op_unit = { rule "cube" { when = "attr('group', 1) > 1", unit = "cube" }, rule "rest" { unit = "vector" } },
          op_overwrite = { rule "cube" { first = true, when = "unit == 'cube'", overwrite = true } } }"""
    )
    assert npurules("check", target).stderr == ""
    ops = [op("a", "Conv", ["x"]), op("b", "Conv", ["a"], attrs={"group": 2}), op("c", "Conv", ["b"]),
           op("d", "Head", ["c"], attrs={"skip": 64}), op("e", "Head", ["d"], attrs={"skip": 3}), op("y", "Exp", ["e"])]
    graph = graph_of(ops, {**dict.fromkeys("xabc", [128]), "d": [64], "e": [32], "y": [32]})
    plan = compile_graph(graph, "-t", target)
    at = {tensor["name"]: tensor["offset"] for tensor in plan["tensors"]}
    assert [each.get("overwrites") for each in plan["ops"][:3]] == [None, "a", None]
    assert plan["ops"][3]["action"] == "view" and at["d"] == at["c"] + 64
    assert plan["ops"][4]["action"] == "kernel" and plan["ops"][4]["moves"][0]["source_offset"] == 3
    taken = [(e["op"], e["rule"], e["facts"]) for e in trace_of(graph, target) if e["decision"] == "op_unit"]
    assert ("b", "cube", {"attr('group')": 2}) in taken and len({name for name, _, _ in taken}) == len(taken)
    assert "op_unit" in npurules("diff", "ascend950", target).stdout
    assert "source_offset" in npurules("show", target, "head").stdout


def test_a_family_is_in_place_with_no_further_rule():
    target = rules("""families = { swap = { when = "type == 'Swap'", moves = {
      { input = 1, extents = "[inputs[1].elements]" },
      { extents = "[inputs[0].elements]", offset = "inputs[1].elements" } } } }""")
    ops = [op("a", "Conv", ["x"]), op("b", "Conv", ["x"]), op("c", "Swap", ["a", "b"]), op("y", "Conv", ["c"])]
    plan = compile_graph(graph_of(ops, {"c": [64]}), "-t", target)
    at = {tensor["name"]: tensor["offset"] for tensor in plan["tensors"]}
    assert plan["ops"][2]["action"] == "in_place" and (at["b"], at["a"]) == (at["c"], at["c"] + 32)


@pytest.mark.parametrize(
    "move, message",
    [
        ('extents = "[32]", source_offset = 1', "leaves its input, which has 32 elements: it reaches element 32"),
        ('extents = "[32]", source_strides = "[-1]"', "reaches element -31"),
        ('extents = "[32]", strides = "[4611686018427387904]"', "beyond 64 bits"),
        ('extents = "[31]"', "its moves write 31 elements of output 0, which has 32"),
        ('extents = "[2, 16]", strides = "[0, 1]"', "more than once"),
        ('extents = "[32]", strides = "[1, 1]"', "has 1 extents, but 2 strides"),
        ('extents = "[32]", input = 1', "names input 1, but the op has 1"),
        ('extents = "[-32]"', "has the extent -32"),
    ],
)
def test_wrong_moves_are_refused_with_the_family_its_line_and_the_op(move, message):
    family = 'families = { odd = { when = true,\nmoves = { { %s } } } }' % move
    found = refusal(graph_of([op("y", "Odd", ["x"])]), family)
    assert 'op "y": chip.lua:2: family "odd": ' in found and message in found
    assert "the move at chip.lua:3" in found or "its moves" in found


def test_a_family_with_a_type_is_tried_and_explained_only_for_that_type():
    target = rules("""families = {
      head = { type = "Head", when = true, moves = { { extents = "[outputs[0].elements]" } } },
      tail = { type = "Tail", when = "inputs[0].elements == 7", moves = { { extents = "[7]" } } } }""")
    assert npurules("check", target).stderr == ""
    graph = graph_of([op("a", "Head", ["x"]), op("b", "Tail", ["a"]), op("y", "Exp", ["b"])])
    assert [each.get("family") for each in compile_graph(graph, "-t", target)["ops"]] == ["head", None, None]
    trace = json.loads(npurules("compile", "graph.json", "-t", target, "-o", "out", "--explain", "--json").stdout)
    skipped = {event["op"]: {each["rule"]: each["failed"] for each in event["skipped"]}
               for event in trace["trace"] if event["decision"] == "op_family"}
    assert skipped["b"]["tail"] == "inputs[0].elements == 7" and "head" not in skipped["b"]
    assert not {"head", "tail", "transpose"} & set(skipped["y"])
    assert "type: Tail" in npurules("show", target, "tail").stdout


def test_moves_are_simplified():
    target = rules("""families = { f = { when = true, moves = { { extents = "[0, 5]" },
      { extents = "[4, 1, 2, 4]", offset = 24, strides = "[-8, 9, 4, 1]", source_strides = "[1, 7, 16, 4]" } } } }""")
    assert compile_graph(graph_of([op("y", "F", ["x"])]), "-t", target)["ops"][0]["moves"] == [
        {"input": 0, "output": 0, "extents": [4, 8], "source_offset": 3, "source_strides": [-1, 4], "offset": 0,
         "strides": [8, 1]}]


def test_attributes_have_types():
    attrs = {"n": 3, "whole": 2.0, "f": 0.5, "w": "edge", "l": [1, 2], "none": [], "words": ["a"], "null": None}
    graph = graph_of([op("y", "F", ["x"], attrs=attrs)])

    def said(text):
        return refusal(graph, 'decisions = { op_check = { rule "say" { first = true, refuse = [==[%s]==] } } }' % text)

    assert "3 2 edge 1, 2 0 7" in said("$(attr('n', 0)) $(attr('whole', 0)) $(attr('w', '')) $(attr('l', [0])) "
                                       "$(#attr('none', [5])) $(attr('absent', 7))")
    assert "true, true, false, false, true, false" in said(
        "$([has('f'), has('null'), has('f', 0), has('words', [0]), has('l', [0]), has('absent')])")
    assert 'op "y": chip.lua:2: the attribute "f" is read as an integer, but is a real' in said("$(attr('f', 0))")
    function = 'decisions = { op_workspace = { rule "none" { bytes = function(f) return f.attr("l", {})[2] end } } }'
    assert compile_graph(graph, "-t", rules(function))["ops"][0]["workspace_sizes"] == [2]


def test_lists():
    text = "$(range(3) + [7]) $(product(k + 1 for k in range(4))) $(product([])) $(flatten([k, k] for k in [1, 2]))"
    text += " $(position([4, 5], 5)) $([1] == [1]) $(#range(-1))"
    assert emitted(text) == "0, 1, 2, 7 24 1 1, 1, 2, 2 1 true 0"


def test_a_list_can_be_appended_to_and_a_number_can_follow_another():
    target = rules('params = { view_ops = { append = { "Alias" } }, gather_max_bytes = "vector_bytes" }')
    ops = [op("a", "Alias", ["x"]), op("y", "Reshape", ["a"])]
    assert [each["action"] for each in compile_graph(graph_of(ops), "-t", target)["ops"]] == ["view", "view"]
    shown = json.loads(npurules("show", target, "--json", "--set", "vector_bytes=64").stdout)
    assert shown["params"]["gather_max_bytes"]["value"] == 64
    assert "max_rows, which follows l2, must be at least 1" in faults('params = { max_rows = "l2", l2 = 0 }')


def test_wider_blocks_keep_concats_in_place_safe():
    ops = [op("a", "Conv", ["x"]), op("b", "Conv", ["x"]), op("c", "Concat", ["a", "b"], attrs={"axis": 1})]
    graph = graph_of(ops, {"c": [1, 64]})
    assert compile_graph(graph)["ops"][2]["action"] == "in_place"
    assert compile_graph(graph, "--set", "block_bytes=64")["ops"][2]["action"] == "kernel"
    assert "block_bytes = 64, concat_alignment = 32" in faults("params = { concat_alignment = 32, block_bytes = 64 }")


# ---- Names ----

# Each of these names is also built in, or shipped.
SAME_NAMES = """declare = {
    params = { rank = {}, moves = {}, max_moves = {}, ub_reserve = {}, family = { type = "word" } },
    memory = { layout = {} } },
  params = { rank = 7, moves = 2, max_moves = 0, ub_reserve = 1000000, family = "mine" }, memory = { layout = 5 },
  facts = { op = { data = "3", result = "#outputs", name = "'n'", effects = "11" }, operand = { shape = "x.bytes" },
    concat = { code = "rank + moves + layout + max_moves" } },
  templates = { kernel_header = "$code", scatter = { replace = "$include(kernel_header) $family $(#inputs)" } },
  decisions = {
    op_arguments = { rule "standard" { format = "{i*}{o*}{t}",
      tiling_size = "data + result + effects + inputs[0].shape" } },
    op_action = { rule "stretches" { after = "view", when = "name == 'never' and type == 'A'", action = "kernel" } },
    op_overwrite = { rule "training" { before = "other", when = "type == 'Odd'", overwrite = true } } }"""


def test_no_release_takes_a_users_name():
    target = rules(SAME_NAMES)
    assert npurules("check", target).stderr == ""
    assert evaluate(PAIR, "-t", target)["code"] == "14 mine 2"
    assert evaluate(PAIR, "-t", target, "--set", "max_moves=100")["code"] == "114 mine 2"
    ops = [op("a", "Conv", ["x"]), op("b", "Transpose", ["a"], attrs={"perm": [1, 0]}), op("c", "Odd", ["b"]),
           op("d", "BatchNormalization", ["c"], attrs={"training_mode": 1}),
           op("y", "Concat", ["d", "d"], attrs={"axis": 1})]
    plan = compile_graph(graph_of(ops, {**dict.fromkeys("bcd", [32, 1]), "y": [32, 2]}), "-t", target)
    assert plan["ops"][0]["tiling_size"] == 3 + 1 + 11 + 32 and plan["ops"][1]["action"] == "view"
    assert [each.get("overwrites") for each in plan["ops"][2:4]] == ["b", None] and plan["ops"][4]["concat"]["tiles"]
    assert Path("out/kernels.h").read_text().startswith("// Concat kernels")
    shown = json.loads(npurules("show", target, "--json").stdout)["params"]
    assert (shown["max_moves"]["value"], shown["max_moves (hidden)"]["value"]) == (0, 1024)


def test_a_name_is_hidden_for_children_and_included_files_but_not_for_parents():
    rules('decisions = { op_workspace = { rule "none" { bytes = "outputs[0].rank" } } }', "parent.lua")
    write("part.lua", 'return { facts = { op = { doubled = "2 * outputs[0].rank" } } }')
    rules('include = { "part" }, facts = { operand = { rank = "50" } }', "middle.lua", "parent")
    body = """decisions = { op_arguments = {
        rule "standard" { format = "", tiling_size = "doubled + inputs[0].rank" } } }"""
    planned = compile_graph(graph_of([op("y", "F", ["x"])]), "-t", rules(body, parent="middle"))["ops"][0]
    assert (planned["workspace_sizes"], planned["tiling_size"]) == ([2], 150)


def test_a_users_decision_hides_a_shipped_one():
    target = rules("""declare = { decisions = { op_workspace = { scope = "op", results = { workspace_bytes = {} } } } },
      decisions = { op_workspace = { rule "mine" { workspace_bytes = 24 } },
        op_arguments = { rule "standard" { format = "", tiling_size = "workspace_bytes" } } }""")
    planned = compile_graph(graph_of([op("y", "F", ["x"])]), "-t", target)["ops"][0]
    assert planned["tiling_size"] == 24 and "workspaces" not in planned


def test_a_shipped_formula_or_template_is_replaced_only_by_saying_so():
    compile_graph(RECOMMENDER, "-t", rules('templates = { kernel_header = { replace = "mine" } }'))
    assert Path("out/kernels.h").read_text() == "mine"
    replacing = 'facts = { op = { has_routine = { replace = "false" } } }'
    assert not compile_graph(RECOMMENDER, "-t", rules(replacing))["kernels"]
    assert 'no "has_rutine" to replace; did you mean' in faults(replacing.replace("routine", "rutine"))


@pytest.mark.parametrize("name, body", [
    ("kernel_header", 'templates = { kernel_header = "mine" }'),
    ("usable_ub", 'facts = { op = { usable_ub = "1024" } }'),
    ("usable_ub", 'facts = { tiling = { usable_ub = "1024" } }'),
])
def test_what_only_hides_something_shipped_does_not_load(name, body):
    for target in rules(body), rules("", "child.lua", "chip"):
        found = npurules("eval", "-t", target, stdin="", status=2).stderr
        assert found.startswith("chip.lua:2: nothing reads") and f"write {name} = {{ replace = ... }}" in found


@pytest.mark.parametrize("reader", ['"usable_ub"', "function(f) return f.usable_ub end"])
def test_hiding_is_harmless_if_the_name_is_read_or_built_in(reader):
    target = rules("""facts = { op = { usable_ub = "64", bodies = "9" } },
      decisions = { op_workspace = { rule "r" { first = true, bytes = %s } } }""" % reader)
    assert compile_graph(graph_of([op("y", "F", ["x"])]), "-t", target)["ops"][0]["workspace_sizes"] == [64]


def test_a_shipped_rule_moves_only_by_saying_so():
    def variants(keys):
        target = rules('decisions = { concat_variant = { rule "gather" { %s, use = "gather" } } }' % keys)
        decisions = json.loads(npurules("show", target, "--json").stdout)["decisions"]
        return [rule["name"] for each in decisions if each["name"] == "concat_variant" for rule in each["rules"]]

    added, moved = variants("first = true"), variants("first = true, replace = true")
    assert (added[0], added.count("gather"), moved[0], moved.count("gather")) == ("gather", 2, "gather", 1)


# ---- Plans, and their explanations ----


def test_contiguous_inputs_are_counted_as_they_are_laid_out():
    target = rules('decisions = { concat_lowering = { rule "dense" { lower = "tiles", contiguous_inputs = true } } }')
    shapes = {"x": [4096, 3], "a": [4096, 5], "b": [4096, 301], "y": [4096, 309]}
    ops = [op("a", "Conv", ["x"]), op("b", "Conv", ["x"]), op("y", "Concat", ["x", "a", "b"], attrs={"axis": 1})]
    plan = compile_graph(graph_of(ops, shapes), "-t", target)
    kernel, rows = plan["kernels"][0], plan["ops"][2]["concat"]["tiles"][0]["rows"]
    distance = -(-301 * rows // 32) * 32
    assert kernel["input_offsets"] == [0, distance, 2 * distance] and kernel["output_offset"] == 3 * distance
    assert kernel["scratch_offset"] + kernel["tmp_buffer_size"] == kernel["ub_bytes"] <= plan["ub"]
    npurules("verify", "out")


def test_explain_says_why_the_engine_vetoed_a_rule():
    ops = [op("a", "Relu", ["x"]), op("b", "Relu", ["a"]), op("c", "Conv", ["a", "b"]),
           op("y", "Concat", ["c", "c"], attrs={"axis": 1})]
    graph = graph_of(ops, {"c": [2, 200_000], "y": [2, 400_000]})
    vetoes = {event["op"]: event["vetoed"] for event in trace_of(graph, "ascend950") if "vetoed" in event}
    assert "is not donated" in vetoes["a"] and '"a" is read later' in vetoes["b"] and "no row fits" in vetoes["y"]
    explained = npurules("compile", write("g.json", graph), "-o", "o", "--op", "b").stdout
    assert "is vetoed, so it overwrites nothing" in explained


def test_diff_is_not_misled_by_one_more_event():
    longer = arguments('format = "{t}{i*}{o*}{ws*}{t}"').replace("= 0", "= 64")
    target = rules('arguments = { t = { kind = "tiling" } }, ' + longer)
    changes = json.loads(npurules("diff", "ascend950", target, RECOMMENDER, "--json").stdout)["decisions"]
    assert {change["decision"] for change in changes} == {"op_arguments"}


# ---- Files ----

NAMES = ["a b", "a_b", "aZ20b", "int", "9", '"\\', "*/ /*", "??/", "\n#error", "\u202e\u009b", "张量"]


def test_text_from_a_graph_stays_text_in_a_file():
    template = """$for(t in tensors)const char $(identifier(t.name))[] = $(quoted(t.name)); /* $(quoted(t.name)) */
$end int puts(const char *); int main(void) { $for(t in tensors)puts($(identifier(t.name)));$end }"""
    body = 'files = { ["src/names.c"] = "names" }, templates = { names = [==[%s]==] }' % template
    target = rules(body, parent="core")
    compile_graph(graph_of([op(name, "F", ["x"]) for name in NAMES]), "-t", target)
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "out/src/names.c"], check=True)
    assert subprocess.check_output("./a.out").decode() == "\n".join(["x", *NAMES, ""])


def test_only_the_files_that_an_earlier_plan_lists_are_removed():
    def listing():
        return sorted(path.name for path in Path("out").iterdir())

    compile_graph(RECOMMENDER, "-t", rules('files = { ["extra.txt"] = "kernel_file" }'))
    write("out/notes.txt", "mine")
    assert {"extra.txt", "kernels.h", "pool.bin"} < set(listing())
    assert compile_graph(RECOMMENDER, "-t", rules('files = { ["model.h"] = false }', parent="portable"))["version"] == 2
    assert listing() == ["model.c", "notes.txt", "plan.json", "report.html"]
    write("out/plan.json", '{"version":1,\n"files":["../g.json","notes.txt/../../g.json"]}')
    compile_graph(write("g.json", RECOMMENDER.read_text()), "-t", "core")
    assert Path("g.json").exists()
    write("out/plan.json", '{"version":1,\n"target":"ascend950"}')
    write("out/pool.bin", "of a plan with no list")
    compile_graph(RECOMMENDER, "-t", "core")
    assert "pool.bin" in listing()


def test_any_attribute_can_be_written_to_a_file():
    target = rules("""files = { ["attrs.txt"] = "attrs" }, templates = { attrs = [[
$for(o in ops)$for(n in o.attribute_names)$(quoted(n)) $(quoted(o.attr_text(n)));$end$end]] }""", parent="core")
    attrs = {"alpha": 0.25, "mode": "a\"b", "axis": 1, "scales": [1, 1.5]}
    compile_graph(graph_of([op("y", "Odd", ["x"], attrs=attrs)], {"x": [8], "y": [8]}), "-t", target)
    assert Path("out/attrs.txt").read_text() == r'"alpha" "0.25";"mode" "a\"b";"axis" "1";"scales" "[1.0,1.5]";'


def test_moves_never_overwrite_what_they_read():
    turn = op("y", "Transpose", ["a"], attrs={"perm": [1, 0]}, may_overwrite=[[0, 0]])
    plan = compile_graph(graph_of([op("a", "Odd", ["x"]), turn], dict.fromkeys("xay", [8, 8])), "-t", "portable")
    assert plan["ops"][1]["family"] == "transpose"
    assert len({t["offset"] for t in plan["tensors"] if t["name"] in "ay"}) == 2


def test_a_broken_invariant_fails_check_and_compile():
    said = 'invariant "any other tensor does too" does not hold: `multiple(block_alignment, block_bytes)`, with'
    assert said in npurules("check", "ascend950", "--set", "block_alignment=48", status=2).stderr
    assert said in npurules("compile", RECOMMENDER, "-o", "out", "--set", "block_alignment=48", status=1).stderr
    assert npurules("compile", RECOMMENDER, "-o", "out").stderr == ""


def test_explain_says_why_a_tensor_is_not_in_the_fast_space():
    target = rules("""spaces = { fast = { capacity = 256, cost = 0 } }, decisions = { tensor_spaces = {
        rule "either" { first = true, when = "not graph_io", spaces = { "fast", "arena" } } } }""", parent="core")
    ops = [op("huge", "F", ["x"]), op("a", "F", ["huge"]), op("b", "F", ["a"]), op("y", "F", ["b", "b", "b"])]
    graph = graph_of(ops, {"x": [8], "huge": [4096], "a": [256], "b": [256], "y": [8]})
    for tensor in graph["tensors"]:
        tensor["dtype"] = "int8"
    reasons = [event["vetoed"] for event in trace_of(graph, target) if "vetoed" in event]
    assert reasons == ["it is in arena: fast is smaller than its block",
                       "it is in arena: fast is full of tensors that have to be there or that save more traffic"]


def test_explain_says_why_a_family_does_not_take_an_op():
    target = rules("""decisions = { tensor_layout = {
        rule "padded" { first = true, when = "name == 'a'", layout = "padded", stored = "2 * bytes" } } }""",
                   parent="portable")
    ops = [op("a", "F", ["x"]), op("y", "Transpose", ["a"], attrs={"perm": [1, 0]})]
    [veto] = [event for event in trace_of(graph_of(ops, dict.fromkeys("xay", [8, 8])), target) if "vetoed" in event]
    assert (veto["op"], veto["rule"]) == ("y", "transpose") and "not dense" in veto["vetoed"]


@pytest.mark.parametrize("results, gives", [("", ""), (", results = { n = {} }", "n = 1")])
@pytest.mark.parametrize("scope, when", [
    ("graph", "op_count == 2"), ("op", "type == 'Transpose'"), ("operand", "x.name == 'a'"), ("move", "rank == 2"),
    ("placement", "name == 'a'"), ("space", "size > 0"), ("file", "#ops == 2"),
])
def test_a_decision_that_nothing_reads_is_taken_all_the_same(scope, when, results, gives):
    graph = graph_of([op("a", "F", ["x"]), op("y", "Transpose", ["a"], attrs={"perm": [1, 0]})],
                     dict.fromkeys("xay", [8, 8]))
    body = """declare = { decisions = { d = { scope = "%s" %s } } },
      decisions = { d = { rule "hit" { when = "%s", %s }, rule "rest" { %s } } }"""
    assert "not here" in refusal(graph, body % (scope, results, when, 'refuse = "not here"', gives), parent="portable")
    target = rules(body % (scope, results, when, gives, gives), parent="portable")
    assert "hit" in [event["rule"] for event in trace_of(graph, target) if event["decision"] == "d"]


def test_a_decision_that_is_read_is_taken_only_then():
    target = rules("""declare = { decisions = { d = { scope = "op", results = { n = {} } } } }, decisions = {
      d = { rule "conv" { when = "type == 'Conv'", n = 64 }, rule "other" { refuse = "no convolution" } },
      op_workspace = { rule "conv" { first = true, when = "type == 'Conv'", bytes = "n" } } }""")
    plan = compile_graph(graph_of([op("a", "Conv", ["x"]), op("y", "F", ["a"])]), "-t", target)
    assert plan["ops"][0]["workspace_sizes"] == [64]


@pytest.mark.parametrize("body", [
    'decisions = { op_action = { rule "view" { remove = true }, rule "single_part" { remove = true } } }',
    'facts = { op = { view_shaped = { replace = "false" } } }, '
    'decisions = { op_action = { rule "single_part" { remove = true } } }',
])
def test_views_that_a_file_turns_off_stay_off(body):
    ops = [op("a", "F", ["x"]), op("b", "Reshape", ["a"]), op("c", "Concat", ["b"], attrs={"axis": 1}),
           op("y", "F", ["c"])]
    assert "view" not in [each["action"] for each in compile_graph(graph_of(ops), "-t", rules(body))["ops"]]


def test_a_template_about_an_op_and_the_file_around_it_read_the_same():
    target = rules("""files = { f = "f" }, facts = { operand = { twice = "list(2 * n for n in x.shape)" } },
      templates = { row = "$(inputs[0].twice);", f = [[$for(o in ops)$(#o.inputs) $include(row, o)$end
$for(o in ops)$(#o.inputs) $(o.inputs[0].twice);$end]] }""", parent="core")
    compile_graph(graph_of([op("a", "F", ["x"]), op("y", "F", ["a", "x"])], {"a": [3, 4]}), "-t", target)
    assert Path("out/f").read_text().split("\n") == ["1 2, 64;2 6, 8;"] * 2
