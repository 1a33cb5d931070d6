"""Rewrites as a rule author meets them. tests/rules/rewrites_spec.lua has the shipped ones."""

import json
from pathlib import Path

import pytest
from conftest import compile_graph, npurules, write


def graph(*ops, outputs=("y",), inputs=("x",), shape=(4, 4)):
    """Each op is "name type inputs outputs", with commas in the lists."""
    rows = [dict(zip(("name", "type", "inputs", "outputs"), op.split())) for op in ops]
    for row in rows:
        row["inputs"], row["outputs"] = ([n.strip("-") for n in row[side].split(",")] for side in ("inputs", "outputs"))
    names = dict.fromkeys([*inputs, *(n for row in rows for n in row["inputs"] + row["outputs"] if n)])
    return {"inputs": list(inputs), "outputs": list(outputs), "ops": rows,
            "tensors": [{"name": n, "dtype": "int8", "shape": list(shape)} for n in names]}


def target(rules, parent="core", name="mine.lua"):
    return write(name, f'return {{\n  extends = "{parent}",\n  rewrites = {{\n{rules}\n  }},\n}}')


def rewritten(given, rules):
    plan = compile_graph(given, "-t", target(rules))
    result = json.loads(Path("out/graph.json").read_text())
    assert [op["name"] for op in plan["ops"]] == [op["name"] for op in result["ops"]]
    assert (result["inputs"], result["outputs"]) == (given["inputs"], given["outputs"])
    return result


def lines(result):
    return [" ".join([o["name"], o["type"], *map(",".join, [o["inputs"], o["outputs"], ["from"], o.get("from", [])])])
            for o in result["ops"]]


def refusal(given, rules):
    return npurules("compile", write("graph.json", given), "-t", target(rules), "-o", "out", status=1).stderr


FUSE = 'rule "fuse" { match = "B(a: A(x))", ops = { { like = "a", type = "AB" } } },'


def test_a_matched_op_stays_for_its_other_readers():
    result = rewritten(graph("a A x t", "b B t y", "c C t z", outputs="yz"), FUSE)
    assert lines(result) == ["a A x t from ", "a.1 AB x y from a,b", "c C t z from "]


def test_nothing_is_written_where_nothing_fires():
    compile_graph(graph("a A x t", "c C t y"), "-t", target(FUSE))
    assert not Path("out/graph.json").exists()
    compile_graph(graph("a A x t", "b B t y"), "-t", target(FUSE), "--set", "rewriting=false")
    assert not Path("out/graph.json").exists()


def test_the_written_graph_compiles_to_the_same_plan():
    first = compile_graph(graph("a A x t", "b B t u", "c C u y"), "-t", target(FUSE))
    again = compile_graph("out/graph.json", "-t", target(""), folder="again")
    assert first["tensors"] == again["tensors"] and first["ops"][0]["rewrites"] == ["fuse"]


@pytest.mark.parametrize("pattern, matching", [
    ("P(a)", "1 4"), ("P(a, b)", "2 3"), ("P(a, a)", "3"), ("P(a, ...)", "1 2 3 4 5"), ("P(_, _, c)", "5"),
    ("P(a, b, c)", ""), ("P(Q(a), a)", "2"), ("P | Q(x)", "q 1 4"), ("_(Q(...), ...)", "2"), ("'P'", "1 2 3 4 5"),
    ("P()", ""), ("P(_, _: Q)", ""), ("p : P ( a , more ... )", "1 2 3 4 5"),
])
def test_patterns(pattern, matching):
    given = graph("q Q x t", "1 P x a", "2 P t,x b", "3 P x,x c", "4 P x,- d", "5 P x,-,x e", outputs="abcde")
    rule = f'rule "mark" {{ match = "{pattern}", when = "not rewritten", ops = {{ {{ like = "root" }} }} }},'
    plan = compile_graph(given, "-t", target(rule))
    assert [op["name"] for op in plan["ops"] if "from" in op] == matching.split()


def test_a_fused_op_can_write_the_outputs_of_all_that_it_matches():
    rule = '''rule "both" {
      match = "B(a: A(x))", ops = { { type = "AB", inputs = "[x]", outputs = "a.outputs + outputs" } } }'''
    result = rewritten(graph("a A x t", "c C t z", "b B t y", outputs="yz"), rule)
    assert lines(result) == ["b AB x t,y from a,b", "c C t z from "]


DROP = 'rule "drop" { match = "I(x)", outputs = "[x]" },'


@pytest.mark.parametrize("ops, outputs, left", [
    (["i I x t", "j I t u", "a A u,t y"], "y", ["a A x,x y from "]),
    (["a A x t", "b B t z", "i I t y"], "yz", ["a A x y from ", "b B y z from "]),
    (["a A x t", "i I t y", "j I t z"], "yz", ["a A x y from ", "j I y z from "]),
])
def test_dropping_keeps_the_names_of_outputs(ops, outputs, left):
    assert lines(rewritten(graph(*ops, outputs=outputs), DROP)) == left


def test_an_op_between_an_input_and_an_output_stays():
    done = npurules("compile", write("graph.json", graph("i I x y")), "-t", target(DROP), "-o", "out", "--explain")
    assert "is vetoed, so the op stays" in done.stdout + done.stderr and not Path("out/graph.json").exists()


def test_attributes_and_constants():
    given = graph("a A x t", "b A t y")
    given["ops"][0]["attrs"] = {"old": 1, "kept": "yes", "changed": 1}
    result = rewritten(given, '''rule "make" {
      match = "A(x)",
      tensors = { w = { data = "array([1, -2], 'int16')", scales = { 0.5 } } },
      ops = { { like = "root", inputs = "[x, absent, w]", domain = "my.$(x.rank)", attrs = {
        old = false, changed = "x.shape", real = 0.5, reals = "[1.5, 2]", list = { 1, 2 },
        flag = true, word = "name" } } },
    }''')
    assert result["ops"][0]["attrs"] == {"kept": "yes", "changed": [4, 4], "real": 0.5, "reals": [1.5, 2],
                                         "list": [1, 2], "flag": 1, "word": "a"}
    assert [op["inputs"] for op in result["ops"]] == [["x", "", "a.w"], ["t", "", "a.w"]]
    assert result["ops"][0]["domain"] == "my.2"
    assert result["tensors"][-1] == {"name": "a.w", "dtype": "int16", "shape": [2], "constant": True, "scales": [0.5],
                                     "zero_points": [0], "data": "0100feff"}


def test_ops_in_bodies_are_rewritten():
    given = graph("loop If x y")
    given["ops"][0]["bodies"] = [{"name": "then", "graph": graph("a A x t", "b B t y")}]
    assert lines(rewritten(given, FUSE)["ops"][0]["bodies"][0]["graph"]) == ["a AB x y from a,b"]


def chain(types):
    ops = (f"o{i} {kind} t{i} t{i + 1}" for i, kind in enumerate(types))
    return graph(*ops, inputs=["t0"], outputs=[f"t{len(types)}"])


def test_long_chains_settle():
    join = 'rule "join" { match = "A(first: A(x))", ops = { { like = "first" } } },'
    assert len(rewritten(chain("A" * 3000), join)["ops"][0]["from"]) == 3000
    hoist = '''rule "hoist" { match = "T(a: A(x))", tensors = { t = { like = "x" } },
      ops = { { like = "root", inputs = "[x]", outputs = "[t]" }, { like = "a", inputs = "[t]" } } },'''
    ops = rewritten(chain("A" * 3000 + "T"), hoist)["ops"]
    assert [op["from"] for op in ops] == [[f"o{i}"] for i in [3000, *range(3000)]]


@pytest.mark.parametrize("rules, message", [
    ('ops = { { like = "root" } }', 'never settle: rule "bad" at mine.lua:4 fires again'),
    ('tensors = { t = { like = "x" } }, ops = { { like = "root", outputs = "[t]" }, '
     '{ like = "root", inputs = "[t]" } }', "never settle"),
    ("ops = {}", 'mine.lua:4: rule "bad" leaves "t" with no op that writes it'),
    ('ops = { { type = "C", inputs = "[x]" }, { type = "D", inputs = "[x]" } }', 'gives "t" a second writer'),
    ('ops = { { type = "C", inputs = "[]", outputs = "[x]" } }', '"x", which is an input of the graph'),
    ('ops = { { type = "C", inputs = "outputs[0].readers[0].outputs" } }', 'rule "bad" makes a cycle'),
    ('outputs = "outputs[0].readers[0].outputs"', "makes a cycle"),
    ('tensors = { t = { like = "x" } }, ops = { { type = "C", inputs = "[t]" } }', 'leaves "a.t" with no op'),
    ('tensors = { t = { like = "x" } }, outputs = "[t]"', 'leaves "a.t" with no op'),
    ('tensors = { t = { like = "x", shape = { 16 } } }, outputs = "[t]"', "another type or shape"),
    ('tensors = { t = { like = "x", shape = "[-1]" } }, outputs = "[t]"', "mine.lua:4: "),
    ('tensors = { t = { like = "x", dtype = "int$(9)" } }, outputs = "[t]"', "int9"),
    ('tensors = { t = { like = "x", zero_points = { 1 } } }, outputs = "[t]"', "0 scales, but 1 zero points"),
    ('when = "t.rank > 0", tensors = { t = { like = "x" } }, ops = {}', "t is made only when its rule fires"),
    ('outputs = "[x, x]"', "gives 2 `outputs`, but the op has 1"),
    ('when = "x.layout == \'dense\'", ops = {}', "is not decided yet"),
    ('refuse = "$(x.name) is too plain"', "x is too plain"),
])
def test_bad_results_are_refused(rules, message):
    assert message in refusal(graph("a A x t", "b B t y"), f'rule "bad" {{ match = "A(x)", {rules} }},')
    assert not Path("out").exists()


@pytest.mark.parametrize("rule, message", [
    ('match = "A(x", ops = {}', "it ends too early"),
    ('match = "A(x y)", ops = {}', 'it makes no sense from "y)"'),
    ('match = "x: A(x)", ops = {}', "x stands for two different things"),
    ('match = "A(x)"', "it needs `ops` or `outputs`"),
    ('ops = {}', "match"),
    ('match = "A", op = {}', 'unknown key "op"'),
    ('match = "A", ops = { like = "root" }', "ops must be a list"),
    ('match = "A", ops = { { type = "B" } }', "it needs `like`"),
    ('match = "A(x)", ops = { { like = "x" } }', "like must be an op, but this is an operand"),
    ('match = "A(x)", ops = { { like = "root", inputs = "x" } }', "inputs must be a list of operand"),
    ('match = "A(x)", ops = { { like = "root", attrs = { mode = "edge" } } }', "a word needs quotes"),
    ('match = "A(x)", ops = { { like = "root", attrs = { mode = "x" } } }', "must be a word, a number or a list"),
    ('match = "A(x)", when = "y.rank > 1", ops = {}', 'unknown name "y"'),
    ('match = "A(x)", when = "x.offset > 1", ops = {}', "before planning"),
    ('match = "A(x)", tensors = { t = { like = "x", shape = "[x.offset]" } }, outputs = "[t]"', "before planning"),
    ('match = "A(x)", tensors = { x = { like = "x" } }, ops = {}', "the name x is taken"),
    ('match = "A", ops = {} }, rule "late" { match = "A", ops = {}', 'rule "late" can never fire'),
])
def test_check_finds_faults(rule, message):
    done = npurules("check", target(f'rule "bad" {{ {rule} }},'), status=2)
    assert "mine.lua:4: " in done.stdout + done.stderr and message in done.stdout + done.stderr


def test_the_tools_know_rewrites():
    parent = target(FUSE + DROP, name="parent.lua")
    rules = FUSE.replace("AB", "BA") + 'rule "drop" { remove = true }, rule "new" { match = "N", ops = {} }'
    child = target(rules, parent)
    npurules("check", child)
    shown = npurules("show", child, "rewrites").stdout
    assert shown.index("new ") < shown.index('match B(a: A(x)) -> ops[0].like = "a", ops[0].type = "BA"')
    changes = npurules("diff", parent, child).stdout
    assert '~ fuse: ops[0].type "AB" -> "BA"' in changes and "- drop: match I(x)" in changes
    done = npurules("compile", write("graph.json", graph("c C x t", "b B t y")), "-t", child, "-o", "out", "--explain")
    assert (done.stdout + done.stderr).count('not "fuse" at mine.lua:4: `B(a: A(x))` does not hold') == 1
    assert 'not "new"' not in done.stdout + done.stderr
