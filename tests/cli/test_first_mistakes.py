"""What someone who writes a first back end gets wrong, and whether the message says how to mend it."""

import pytest
from conftest import npurules, write
from test_compile import graph_of, op
from test_rule_files import rules


def rewrite(body):
    return 'rewrites = { rule "r" { match = "Odd(x)", %s } }' % body


def template(text):
    return 'files = { f = "f" }, templates = { f = "%s" }' % text


OPTIONAL = """declare = { decisions = { d = { scope = "op", results = { cycles = { optional = true } } } } },
  decisions = { d = { rule "any" {} } }, """


@pytest.mark.parametrize("body, message", [
    (template("$(ceil(#ops / 2))"), "down before ceil sees them; write align(a, b) / b"),
    (template("$(round(#ops / 2))"), "write round(real(a) / b)"),
    (template("$(len(ops))"), '"len"; write #a'),
    (template("$(2 ** 3)"), "a power is 1 << n or pow(a, b)\n"),
    (template("$(1 in (1, 2))"), "a list is in [ ]\n"),
    (template("${ops}"), "write $name, $(expression), or $$"),
    (template("$for(o in ops)$o.index$end"), "in brackets: $(o.NAME)"),
    (template("$for(o in ops)$endfor"), '"endfor"; write $end'),
    (OPTIONAL + template("$(ops[0].cycles)"), "give it a `default`"),
    (OPTIONAL + 'facts = { op = { twice = "2 * cycles" } }', "give it a `default`"),
    ('files = { f = "join([], 0)" }', '{ bytes = "formula" }'),
    ("params = { rewritin = true }", '"rewriting"? A new one must be in `declare`'),
    (rewrite('ops = { { type = "A", inputs = { "x" } } }'), 'write one formula, as in "[x, y]"'),
    (rewrite('ops = { { like = "root" }, { type = "A", inputs = "[q]" } }'), 'rule "r": ops[2]: unknown name "q"'),
    (rewrite('ops = {}, tensors = { t = { like = "x", dtype = "itn8" } }'), "tensors.t: it can never be \"itn8\""),
    (rewrite("""ops = { { like = "root", type = "'A'" } }"""), "so 'A' needs no quotes"),
    (rewrite('ops = { nil, { like = "root" } }'), "leave an op out with `when = false`"),
    (rewrite("ops = {}") + ', facts = { op = { size2 = "x.bytes" } }', 'unknown name "x"\n'),
    ("""searches = { s = { variables = { { name = "side", to = 2 } }, cost = 1 } }, facts = { op = { f = "side" } }""",
     "of the scope search s, and"),
])
def test_check_says_how_to_mend(body, message):
    assert message in npurules("check", rules(body, parent="core"), status=2).stderr


def test_a_fault_that_comes_twice_is_told_once():
    assert npurules("check", rules(template("$(len(ops) + len(ops))"), parent="core"), status=2).stderr.count("\n") == 1


def test_a_file_given_as_a_name():
    rules("", parent="core")
    assert "by its path, with .lua" in npurules("check", "chip", status=2).stderr


def test_scales_that_a_new_shape_leaves_behind():
    graph = graph_of([op("y", "Odd", ["x"])])
    graph["tensors"] = [{"name": name, "dtype": "int8", "shape": [2, 3], "scales": [0.5, 1.0], "zero_points": [0, 0]}
                        for name in "xy"]

    def compiled(more, status):
        body = rewrite("""tensors = { t = { like = "x", shape = "[3, 2]", %s } }, ops = {
          { type = "A", inputs = "[x]", outputs = "[t]" }, { type = "B", inputs = "[t]" } }""" % more)
        return npurules("compile", write("g.json", graph), "-o", "out", "-t", rules(body, parent="core"), status=status)

    assert "give it a `quantized_axis`" in compiled("", 1).stderr
    compiled("quantized_axis = 1", 0)
    compiled('scales = "[]"', 0)
