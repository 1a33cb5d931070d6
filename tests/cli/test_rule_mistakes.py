"""Mistakes in rule files: which ones `check` finds, and that each comes with its line and the likely fix."""

import pytest
from conftest import evaluate, npurules
from test_compile import graph_of, op
from test_open_rules import arguments, faults, refusal
from test_rule_files import rules


def action(*conditions):
    written = [f'rule "r{i}" {{ before = "kernel", when = "{when}", action = "kernel" }},'
               for i, when in enumerate(conditions)]
    return "decisions = { op_action = { " + "\n".join(written) + " } }"


@pytest.mark.parametrize(
    "body, line, message",
    [
        ("params = { l2 = 1 },\nparams = { max_rows = 9 }", 3, '"params" is given twice in one table, so what line 2'),
        ('params = { l2 = 1,\n["l2"] = 2 }', 3, '"l2" is given twice'),
        ('templates = { kernel_fucntion = "x" }', 2, 'did you mean "kernel_function"?'),
        (arguments('when = "type == \'A\'", format = "{i*}{oo}"'), 2, 'column 5: unknown word "oo"'),
        (arguments('when = "workspaces == 1", format = "{ws7}"'), 2, "no workspace {ws7}"),
        (action("rows > 10", "rows > 100"), 3, 'rule "r1" can never fire: rule "r0" at chip.lua:2'),
        (action("rows >= max_rows / 2", "type == 'A' and 64 * KiB < rows"), 3, "can never fire"),
        (action("type in ['A', 'B']", "type == 'B' and rows > 1"), 3, "can never fire"),
        (action("rows != 3", "rows < 3"), 3, "can never fire"),
        (action("rows > 100 and rows < 10"), 2, "`rows < 10` contradicts"),
        ("""decisions = { tensor_layout = { rule "dense" { layout = "'a' if graph_io else 'b'" } } }""", 2,
         "is taken as it stands"),
        (action("inputs[0].layout == 'dens'"), 2, 'no rule of tensor_layout gives the layout "dens"; did you mean'),
        (action("inputs[0].tensor.layout in ['dense', 'nhwc']"), 2, 'gives the layout "nhwc"'),
    ],
)
def test_check_finds_what_still_loads(body, line, message):
    found = faults(body)
    assert found.startswith(f"chip.lua:{line}: ") and message in found and found.count("\n") == 1
    assert "bytes" in evaluate({"op": "tensor_size", "dtype": "int8"}, "-t", "chip.lua")


@pytest.mark.parametrize(
    "body",
    [
        action("rows > 100", "rows > 10", "rows != 3", "rows == 3 and type != 'A'", "#inputs == 2", "#outputs == 2"),
        "about = (function() local a, b = 1, 2 a, b = b, a if a then b = 1 end return 'x' end)(), params = { l2 = 1 }",
        action("inputs[0].layout != 'dense'", "real(rows) > 0 and real(rows) < 1"),
        "params = { elementwise_ops = {}, view_ops = {} }",
        """decisions = { op_workspace = { rule "own" { first = true, when = "type == 'A'", bytes = 64 } },
          op_arguments = { rule "r" { first = true, when = "workspaces == 1", format = "{ws1}",
            tiling_size = 0 } } }""",
        'memory = { l1 = 1 << 62, bt = #("l1 = 2, l1 = 3") } --[[ memory = {} ]]',
    ],
)
def test_check_passes_what_only_looks_wrong(body):
    assert npurules("check", rules(body)).stderr == ""


@pytest.mark.parametrize(
    "body, message",
    [
        (action("run_full"), "it is a fact of the scope run, and this is the scope op"),
        (action("bytes > 3"), "it is a fact of each operand, as in inputs[0].bytes"),
        (action("type == Conv"), "a word needs quotes, as in 'Conv'"),
        (action("type in ['A', Conv]"), "a word needs quotes, as in 'Conv'"),
        (action("concat && rows > 1"), "write `and`"),
        (action("concat || rows > 1"), "write `or`"),
        (action("!concat"), "write `not`"),
        (action("rows = 1"), "write `==`"),
        (action("rows // 2 > 1"), "write `/`, which rounds down"),
        (action("family == 'transpos'"), 'did you mean "transpose"?'),
        ('decisions = { op_action = { rule "kernel" { action = kernel } } }', "a word or a formula needs quotes"),
        ('decisions = { tensor_spaces = { rule "arena" { spaces = { "arna" } } } }', 'did you mean "arena"?'),
        ('families = { f = { when = true, moves = { { extent = "[1]" } } } }', 'did you mean "extents"?'),
        ('families = { f = { when = true, moves = { { extents = "1" } } } }', "must be a list of integer"),
        *[('families = { f = { when = "%s", moves = { { extents = "[1]" } } } }' % when, "depends on itself")
          for when in ("#moves > 0", "family == ''", "action == 'view'")],
        ('files = { a = "kernel_header", ["a/b"] = "kernel_header" }', "its folder is a file too"),
        ('declare = { decisions = { d = { scope = "opp" } } }', 'did you mean "op"?'),
        ('files = { f = "f" }, templates = { f = "$for(o in ops)$(o.name)$end" }', "through quoted(...) or identifier"),
        ('files = { f = "f" }, templates = { f = "$for(o in ops)$(o.attr(\'a\', \'\') if true else \'\')$end" }',
         "quoted"),
        ('files = { f = "f" }, templates = { f = "$for(o in ops)$(o.format)$end" }, ' + arguments('format = "$type"'),
         "quoted"),
        *[('files = { ["%s"] = "kernel_header" }' % name, "cannot name a file") for name in
          ("../up", "/abs", "a/../../b", "", "plan.json", ".hidden", "a//b")],
    ],
)
def test_a_mistake_comes_with_its_line_and_the_likely_fix(body, message):
    done = npurules("eval", "-t", rules(body), stdin="", status=2)
    assert done.stderr.startswith("chip.lua:2: ") and message in done.stderr


def test_a_format_that_names_a_missing_workspace_is_refused():
    graph = graph_of([op("y", "A", ["x"], workspaces=[8])])
    found = refusal(graph, arguments('when = "type == \'A\'", format = "{ws0}{ws7}"'))
    assert 'op "y": chip.lua:2: rule "r" gives a format that names {ws7}, but the op has 1 workspace' in found


@pytest.mark.parametrize("body, fact", [
    (action("inputs[0].space == 'arena'"), "space"),
    (action("late > 0") + ', facts = { op = { late = "at(outputs[0])" } }, formulas = { ["at(t)"] = "t.offset" }',
     "offset"),
    (action("define('k', '').number > 0"), "define"),
    ('decisions = { op_workspace = { rule "none" { bytes = "n" } }, d = { rule "r" { n = "inputs[0].offset" } } }'
     ', declare = { decisions = { d = { scope = "op", results = { n = {} } } } }', "offset"),
    ('families = { f = { when = "bodies > 0", moves = { { extents = "[inputs[0].offset]" } } } }', "offset"),
])
def test_what_only_a_plan_has_cannot_be_read_before_planning(body, fact):
    found = faults(body)
    assert found.startswith("chip.lua:2: ") and "before planning" in found and found.endswith(f"cannot read {fact}\n")


def test_a_fault_in_a_file_has_the_line_of_its_field():
    body = 'files = { f = "f" }, templates = { f = [[\n$for(o in ops)\n$(o.index)\n$(o.inputs[1].offset)\n$end]] }'
    assert "chip.lua:5: " in refusal(graph_of([op("y", "F", ["x"])]), body, parent="core")


@pytest.mark.parametrize("body, hint", [
    ('spaces = { fast = { capacity = "8MiB" } }', "as in 8 * MiB"),
    ("spaces = { fast = { size = 8 } }", "the keys are addresses, capacity, cost"),
    ("memory = { sram = 8 }", "belongs in `spaces`"),
    ('families = { f = { when = true, moves = { { extents = { "n", 1 } } } } }', 'as in "[n, 1]"'),
    ('facts = { tensor = { big = "bytes > 8 and graph_io" } }', "have the scope placement"),
    ('files = { f = "f" }, templates = { f = "$if(true)1$end0" }', "write $() between them"),
])
def test_a_slip_gets_a_hint(body, hint):
    assert hint in faults(body, parent="core")
