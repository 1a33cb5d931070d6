"""Expressions and templates: reals, bits, records, loops, formulas with parameters, and what each refuses."""

import json
import math
import random
import struct
from pathlib import Path

import pytest
from conftest import compile_graph, evaluate, npurules, write
from test_compile import graph_of, op
from test_rule_files import rules

GRAPH = graph_of([op("y", "Odd", ["x"], attrs={"beta": 0.5, "scales": [1.5, 2.0]})])


def target_of(template, body=""):
    return rules('files = { f = "f" }, templates = { f = [==[%s]==], %s' % (template, body or "}"), parent="core")


def printed(template, body=""):
    """`body` goes on from inside `templates`."""
    compile_graph(GRAPH, "-t", target_of(template, body))
    return Path("out/f").read_text()


def refusal(template, body="", status=1):
    done = npurules("compile", write("g.json", GRAPH), "-o", "no", "-t", target_of(template, body), status=status)
    assert "chip.lua:" in done.stderr
    return done.stderr


def check_values(cases, body=""):
    found = printed("".join(f"$({source})\n" for source in cases), body).splitlines()
    assert dict(zip(cases, found)) == cases


def test_values():
    check_values({
        "1.0 / 4 + 1": "1.25", "7 / 2": "3", "real(7) / 2": "3.5", "1e22": "1.0e+22",
        "-0.0": "-0.0", "[1, 2.5]": "1.0, 2.5",
        "1 if 2.0 in [1, 2] else 0.5": "1.0", "1 < 1.5 and 2.0 >= 2 and 0.1 + 0.2 != 0.3": "true",
        "[round(2.5), round(-2.5), floor(-0.5), ceil(0.5), trunc(-1.7)]": "3, -3, -1, 1, -1",
        "round(9007199254740993)": "9007199254740993", "single(0.1)": "0.10000000149011612",
        "[sqrt(9), exp(0), log(1), pow(2, -1), abs(-1.5), min(1, 0.5), max([1.0, 3]), sum([0.5, 1])]":
            "3.0, 1.0, 0.0, 0.5, 1.5, 0.5, 3.0, 1.5",
        "[mantissa(0.99999999999, 31), exponent(0.99999999999, 31), mantissa(0.0, 8), exponent(0.0, 8)]":
            "1073741824, 1, 0, 0",
        "[0xff & ~3 | 1 << 8, 5 ^ 1, -5 >> 1, -1 >> 99, 1 + 1 << 2, -1 << 63, bit_length(255), bit_length(0)]":
            "508, 4, -3, -1, 8, -9223372036854775808, 8, 0",
        "[min([3, 2]), max([3, 2]), gcd([12, 18]), position(['a', 'b'], 'b')]": "2, 3, 6, 1",
        "[10 * i + j for i in range(2) for j in range(i, 3) if j != 1]": "0, 2, 12",
        "[i * n for i, n in enumerate([5, 6])] + [a - b for a, b in zip([4, 4], [1, 2])]": "0, 6, 3, 2",
        "min(j for i in range(3) for j in range(i))": "0", "range(5, 0, -2)": "5, 3, 1",
        "fold(2 * n + bit for bit in [1, 0, 1], n = 0)": "5",
        "fold(l + [sum(l) + k] for k in [1, 2, 3], l = [])": "1, 3, 7",
        "fold(sum(n * j for j in [1, 2]) for k in range(2), n = 1)": "9", "let(a = 2, b = a + 1, a * b)": "6",
        "[r.rows for r in [{rows: 3, name: 'a'}, {name: 'b', rows: 4}] if r.name != 'a']": "4",
        "'a' + text(1.5) + join([1, 2], '-') + hex(255, 4) + hex(-1)": "a1.51-20x00ff-0x1",
        "[identifier(t) for t in ['Conv', 'n_Conv', 'int', '9', 'Zip', '']]": "Conv, n_n_Conv, n_int, n_9, Z5Aip, n_",
        "[ops[0].attr('beta', 1.0), ops[0].attr('none', 1.0)] + ops[0].attr('scales', [0.0])": "0.5, 1.0, 1.5, 2.0",
    })


def test_a_formula_over_records_takes_an_empty_list():
    body = """marks = "$for(r in rs)!$(r.name)$end" }, formulas = { ["names(rs)"] =
      "join([r.name for r in rs] + flatten(r.more for r in rs), '-') + include(marks, rs = rs)" }"""
    check_values({"names([])": "", "names([{name: 'a', more: ['b']}])": "a-b!a"}, body)


def test_a_workspace_has_no_producer():
    body = """}, decisions = { op_workspace = { rule "some" { first = true, bytes = 64 } } }"""
    check_values({"[w.producer == '' and w.writers[0].type == ops[0].type for w in ops[0].placed_workspaces]": "true",
                  "ops[0].outputs[0].tensor.producer == ops[0].type": "true"}, body)


def test_slices_are_as_in_python():
    bounds = ["", "-7", "-2", "0", "1", "5", "9"]
    sources = [f"[1, 2, 3, 4, 5][{a}:{b}:{step}]" for a in bounds for b in bounds for step in ("", "2", "-1", "-3")]
    check_values({source: ", ".join(map(str, eval(source))) for source in sources})


def test_reals_print_exactly_and_split_as_frexp_does():
    draw = random.Random(1)
    reals = [struct.unpack("d", struct.pack("Q", draw.getrandbits(64) % (2047 << 52)))[0] for _ in range(200)]
    lines = printed("".join(f"$({r!r}) $(mantissa({r!r}, 31)) $(exponent({r!r}, 31))\n" for r in reals)).splitlines()
    assert len(lines) == len(reals)
    for real, line in zip(reals, lines):
        text, mantissa, exponent = line.split()
        fraction, power = math.frexp(real)
        assert (float(text), int(mantissa), int(exponent)) == (real, math.floor(fraction * 2**31 + 0.5), power)


@pytest.mark.parametrize("source, message", [
    ("1 << 63", "does not fit 64 bits"), ("1 << -1", "0 or more bits"), ("1.0 / 0", "not a finite number"),
    ("log(0)", "not a finite number"), ("round(1e19)", "does not fit 64 bits"), ("single(1e39)", "not a finite"),
    ("[1][-2]", "index -2 is outside"), ("[1][::0]", "cannot be 0"), ("[a for a, b in zip([1], [])]", "cannot zip"),
])
def test_values_that_do_not_exist(source, message):
    assert message in refusal(f"$({source})")


@pytest.mark.parametrize("template, message", [
    ("$(1.5 % 2)", "expected an integer, but found a real"), ("$(2 ^ 10)", "^ is exclusive or"),
    ("$(true & false)", "write `and`"), ("$(0x10000000000000000)", "does not fit 64 bits"),
    ("$(position(['a'], 1))", "expected a word, but found an integer"), ("$({a: 1}.b)", 'has no field "b"'),
    ("$(#[{a: 1}, {a: 1.0}])", "one type"), ("$(fold(n + 0.5 for k in [1], n = 0))", "n starts as integer"),
    ("$([a for a, b in [1]])", "goes over zip(...)"), ("$(let())", "let takes names"),
    ("$(min(a = 1))", "cannot be named"),
    ("$if(true)$let(a = 1)$end$a", 'unknown name "a"'), ("$if(true)$else$elseif(true)$end", "$elseif without $if"),
    ("$('a' + ops[0].name)", "text from a graph"), ("$({n: ops[0].name}.n)", "text from a graph"),
    ("$(text(ops[0].name))", "text from a graph"), ("$(join([o.name for o in ops], ''))", "text from a graph"),
    ("$(fold(t + o.name for o in ops, t = ''))", "text from a graph"), ("$include(f, n = 1)", "depends on itself"),
    ("$let(a = 1)" * 200, "more than 100 names"),
])
def test_what_does_not_load(template, message):
    assert message in refusal(template, status=2)


def test_templates_share_fragments():
    template = """{
$for(i, name in enumerate(['a', 'b', 'c']))
    $let(last = i == 2)
    $if(i == 0)
    first;
    $elseif(not last)
        $include(step, sum = name, by = 0.5)
    $else
    $include(step, sum = name + '2', by = i)
    $end
$end
}"""
    body = 'step = "$sum *= $by;\\n\\n$sum++;" }'
    assert printed(template, body) == "{\n    first;\n        b *= 0.5;\n\n        b++;\n    c2 *= 2;\n\n    c2++;\n}"
    assert "text from a graph" in refusal("$include(step, sum = ops[0].name, by = 1)", body, status=2)
    assert printed("$(quoted(include(kind, ops[0], n = 2)))", 'kind = "$(identifier(type))$n" }') == '"Odd2"'


def test_formulas_serve_every_scope_and_type_and_the_files_children():
    rules("""formulas = { ["twice(x)"] = "x + x", ["per_input(n)"] = "twice(n) * #inputs", ["abs(x)"] = "'mine'" },
      facts = { op = { six = "per_input(3)" } }""", "parent.lua", "core")
    uses = 'files = { f = "f" }, templates = { f = "$(ops[0].six) $(twice(0.25)) $(twice([1])) $(abs(1))" }'
    compile_graph(GRAPH, "-t", rules(uses, parent="parent"))
    assert Path("out/f").read_text() == "6 0.5 1, 1 mine"
    compile_graph(GRAPH, "-t", rules(uses + ', formulas = { ["twice(y)"] = "y" }', parent="parent"))
    assert Path("out/f").read_text() == "3 0.25 1 mine"
    assert json.loads(npurules("show", "chip.lua", "--json").stdout)["formulas"]["twice(y)"]["value"] == "y"


@pytest.mark.parametrize("formulas, message", [
    ('["g(x)"] = "g([x])"', "g depends on itself"), ('["g(x, y)"] = "x"', "takes the arguments (x, y)"),
    ('["g(x)"] = "x and true"', "formula g(x: integer): expected true or false"), ('g = "1"', 'as in ["g(a, b)"]'),
    ('["g(x)"] = "x", ["unused(x)"] = "x +"', "it ends too early"), ('["g(x, x)"] = "x"', "a name of its own"),
])
def test_faults_in_formulas(formulas, message):
    assert message in refusal("$(g(1))", "}, formulas = { %s }" % formulas, status=2)


def test_formulas_that_call_each_other_run_out_of_steps():
    doubling = ", ".join(f'["g{n + 1}(x)"] = "g{n}(g{n}(x))"' for n in range(40))
    assert "run too long" in refusal("$(g40(1))", '}, formulas = { ["g0(x)"] = "x", %s }' % doubling)


DECLARED = """declare = { params = { gain = { type = "real" } }, decisions = { op_tile = { scope = "op", results = {
    tile = { type = "record", in_plan = true }, factors = { type = "list of real" },
    note = { type = "word", optional = true, in_plan = true } } } } },
  params = { gain = 2 },
  facts = { op = { table = "array([4, -5], 'int8')" } },
  decisions = {
    op_tile = { rule "small" { when = "gain < 1", tile = "{rows: 1, name: ''}", factors = { 1, 2.5 }, note = "small" },
      rule "any" { when = "gain > 0.5", tile = "{rows: 3, name: type}", factors = "[gain, 1]" },
      rule "rest" { refuse = "no" } },
    op_workspace = { rule "seen" { first = true, bytes = function(f)
      return f.tile.rows * f.factors[1] * f.table[1] * #f.table * f.table.shape[1] * f.attr("beta", 1.0) end } } }"""


def test_reals_records_and_arrays_in_parameters_results_traces_and_functions():
    target = rules(DECLARED, parent="core")
    assert compile_graph(GRAPH, "-t", target)["ops"][0]["workspace_sizes"] == [48]
    assert compile_graph(GRAPH, "-t", target, "--set", "gain=0.75")["ops"][0]["workspace_sizes"] == [8]
    trace = evaluate({"op": "compile", "graph": GRAPH}, "--explain", "--json", "-t", target)["trace"]
    event = next(event for event in trace if event["decision"] == "op_tile")
    assert (event["facts"], event["result"]) == ({"gain": 2.0}, {"tile": {"rows": 3, "name": "Odd"}, "factors": [2, 1]})
    other_fields = rules(DECLARED.replace("rows: 3", "columns: 3"), parent="core")
    assert "in an earlier rule" in npurules("check", other_fields, status=2).stderr


@pytest.mark.parametrize("code", [
    "(1 << 62) * 4 // 8", "math.maxinteger + 1", "-2 - math.maxinteger", "1 << 63", "1 << 64", "0x1ffffffffffffffff",
    "GiB * GiB --[[ ]] * GiB", "'4611686018427387904' * 2", "tonumber('0x1ffffffffffffffff')",
    "tonumber('8000000000000000', 16)",
])
def test_luas_integers_never_wrap(code):
    at_load = npurules("eval", "-t", rules(f"\nparams = {{ l2 = {code} }}"), stdin="", status=2).stderr
    assert at_load.startswith("chip.lua:3: ") and "does not fit 64 bits" in at_load
    body = '}, decisions = { op_workspace = { rule "r" { first = true, bytes = function() return %s end } } }' % code
    assert "does not fit 64 bits" in refusal("", body)


def test_luas_arithmetic_is_otherwise_as_it_was():
    code = """(function(...) local a, t = 7, { 2 } return a-1, a - -1, -a*2, 2^-1, a--[[ - ]]-t[1]*3+#t, 1e+1-0x1p-1,
      (a)-a, a<<1>>2, 1 << -1, -1 << -1, a//2*2%4, "1+1-" .. 1+1, [=[*]=], 0xe-1, ... -1, 1e300*10 end)(5)"""
    target = rules('files = { f = "f" }, templates = { f = table.concat({ %s }, " ") }' % code, parent="core")
    compile_graph(GRAPH, "-t", target)
    assert Path("out/f").read_text() == "6 8 -14 0.5 2 9.5 0 3 0 9223372036854775807 2 1+1-2 * 13 4 1e+301"
