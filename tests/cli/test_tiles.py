"""Searches for tiles, and tiled(), against brute force."""

import itertools
import json
import math
import random
import re
from pathlib import Path

import pytest
from conftest import ROOT, compile_graph, npurules, write

GRAPH = {
    "inputs": ["x"], "outputs": ["y"],
    "tensors": [{"name": name, "dtype": "int8", "shape": [3, 5]} for name in "xy"],
    "ops": [{"name": "act", "type": "Relu", "inputs": ["x"], "outputs": ["y"]}],
}
ROWS = 'variables = { { name = "rows", to = 100 } }'


def rules(searches, text="$(s.rows)", more=""):
    return write("chip.lua", f"""return {{ extends = "core", params = {{ block_alignment = 16 }},
  declare = {{ memory = {{ l1 = {{}} }} }}, memory = {{ l1 = 1000 }},
  searches = {{ {searches} }},
  formulas = {{ ["parts(a, b)"] = "align(a, b) / b" }},
  files = {{ ["found.txt"] = "all" }}, templates = {{ all = "$for(o in ops)$include(one, o)$end", one = [[{text}]] }},
  {more} }}""")


def search(*arguments, **options):
    """The op's searches in the plan, by name."""
    plan = compile_graph(GRAPH, "--target", rules(*arguments, **options))
    return {found["name"]: found for found in plan["ops"][0].get("searches", [])}


def point(found):
    return tuple(variable["value"] for variable in found["variables"])


def stops(found):
    return [variable["stopped_by"] for variable in found["variables"]]


def refusal(*arguments, **options):
    return npurules("compile", write("graph.json", GRAPH), "--target", rules(*arguments, **options), "-o", "out",
                    status=1).stderr


# ---- Random problems ----

# Each form as the rules write it, and as Python does where that differs. # is a number and ? a condition.
NUMBERS = [
    "(# + #)", "(# - #)", "(# * #)", "min(#, #)", "max(#, #)", "(# if ? else #)", "(# % max(#, 1))", "abs(#)",
    "align(#, max(#, 1))", "parts(#, max(#, 1))", "sum([#, #, #])", "[#, #][1]", "[#, #][# % 2]", "(# >> 1)",
    "sum(k * # for k in range(3))", "sum(k for k in [#, #] if k > 2)", "max([#] + [#])", "sum([#, #, #][1:])",
    "sum(j * k for j, k in zip([#, #], [#, 2]))", "sum(range(# % 4))", "([#, 1] if ? else [2, #])[0]",
    ("(# / max(#, 1))", "(# // max(#, 1))"), ("let(k = #, k * k)", "pow(#, 2)"), ("{p: #, q: #}.q", "[#, #][1]"),
    ("floor(min(real(#), 5.5) / 2)", "floor(min(#, 5.5) / 2)"), ("count([?, ?])", "sum([?, ?])"),
    ("(# * outputs[0].shape[1])", "(# * 5)"),
]
CONDITIONS = [
    "(# < #)", "(# <= #)", "(# == #)", "(# != #)", "(# > #)", "(? and ?)", "(? or ?)", "(not ?)", "(# in [1, 2, 4])",
    "multiple(#, max(#, 1))", "any([?, ?])", "(('p' if ? else 'q') == 'p')", "([#, 1] == [#, 1])",
]
FUNCTIONS = {"align": lambda a, b: -(-a // b) * b, "parts": lambda a, b: -(-a // b), "floor": math.floor,
             "multiple": lambda a, b: a % b == 0}


def formula(rng, names, kind, depth):
    if kind == "#" and (depth <= 0 or rng.random() < 0.1):
        return [rng.choice(names) if rng.random() < 0.7 else f"({rng.randint(-4, 9)})"] * 2
    forms = NUMBERS[:10] * 3 + NUMBERS if kind == "#" else CONDITIONS if depth > 0 else CONDITIONS[:5]
    form = rng.choice(forms)
    form = form if isinstance(form, tuple) else (form, form)
    parts = [formula(rng, names, hole, depth - 1) for hole in re.findall("[#?]", form[0])]
    return [re.sub("[#?]", lambda _, each=iter(parts): next(each)[side], form[side]) for side in (0, 1)]


def random_problem(rng):
    """The text of a search, and the cheapest legal point with its cost and what stops each variable, if any."""
    names, axes, variables = ["a", "b", "c"][:rng.randint(1, 3)], [], []
    for name in names:
        start, step, count = rng.randint(-3, 3), rng.randint(1, 3), rng.randint(1, 9)
        values = [rng.randint(-5, 20) for _ in range(count)]
        if rng.random() < 0.3:
            axes.append(sorted(set(values)))
            variables.append(f'{{ name = "{name}", values = "{values}" }}')
        else:
            axes.append(list(range(start, start + 2 * count + 1, step)))
            variables.append(f'{{ name = "{name}", from = {start}, step = {step}, to = {start + 2 * count} }}')
    fact = formula(rng, names, "#", 2)
    holds, need, cost = (formula(rng, names + ["f"], kind, 3) for kind in "?##")
    capacity = rng.randint(0, 40)
    text = f"""{{ variables = {{ {", ".join(variables)} }}, facts = {{ f = "{fact[0]}" }}, cost = "{cost[0]}",
      constraints = {{ fine = "{holds[0]}" }},
      footprints = {{ ub = {{ bytes = "max({need[0]}, 0)", capacity = {capacity} }} }} }}"""
    judge = eval(f"""lambda {", ".join(names)}: (lambda f:
        'fine' if not {holds[1]} else 'ub' if {need[1]} > {capacity} else {cost[1]})({fact[1]})""", dict(FUNCTIONS))
    verdicts = {values: judge(*values) for values in itertools.product(*axes)}
    legal = [values for values, verdict in verdicts.items() if not isinstance(verdict, str)]
    if not legal:
        return text, None
    best = max(legal, key=lambda values: (-verdicts[values], values))
    stopped_by = []
    for v, axis in enumerate(axes):
        larger = [verdicts[best[:v] + (value,) + best[v + 1:]] for value in axis if value > best[v]]
        stopped_by.append("range" if not larger else larger[0] if isinstance(larger[0], str) else "cost")
    return text, (best, verdicts[best], stopped_by)


@pytest.mark.parametrize("seed", range(6))
def test_a_search_agrees_with_brute_force(seed):
    rng = random.Random(seed)
    problems = {f"s{i}": random_problem(rng) for i in range(60)}
    found = search(",\n".join(f"{name} = {text}" for name, (text, _) in problems.items()),
                   "".join(f"$({name}.fits) " for name in problems))
    assert Path("out/found.txt").read_text().split() == [json.dumps(bool(best)) for _, best in problems.values()]
    assert len(found) > 20
    for name, result in found.items():
        assert (point(result), result["cost"], stops(result)) == problems[name][1], problems[name][0]
        assert "stopped_early" not in result


@pytest.mark.parametrize("side, channels, filters, l1", [(56, 32, 32, 16384), (14, 96, 160, 9000), (37, 3, 48, 4000)])
def test_the_convolution_of_the_manual_gets_its_cheapest_tile(side, channels, filters, l1):
    files = dict(re.findall(r"^```\w+ file=(\S+)\n(.*?)^```", (ROOT / "docs/tiles.md").read_text(), re.M | re.S))
    graph = json.loads(files["conv.json"])
    for tensor, shape in zip(graph["tensors"], [[1, side, side, channels], [1, side, side, filters],
                                                [filters, 3, 3, channels]]):
        tensor["shape"] = shape
    plan = compile_graph(graph, "--target", write("tiles.lua", files["tiles.lua"]), "--set", f"l1={l1}")
    costs = {}
    for tile in itertools.product(range(1, min(side, 30) + 1), range(1, side + 1), range(16, filters + 16, 16),
                                  range(16, channels + 16, 16), [1, 2]):
        rows, columns, outs, ins, buffers = tile
        load = (rows + 2) * (columns + 2) * ins + 9 * ins * outs
        if buffers * load <= l1 and 4 * rows * columns * outs <= 32768:
            loads = math.prod(map(FUNCTIONS["parts"], [side, side, filters, channels], tile))
            costs[tile] = loads * (load + (2000 if buffers == 1 else 0))
    [found] = plan["ops"][0]["searches"]
    assert point(found) == max(costs, key=lambda tile: (-costs[tile], tile)) and found["cost"] == min(costs.values())
    assert "stopped_early" not in found


# ---- Large problems ----

def test_bounds_settle_a_range_that_no_one_could_go_through():
    found = search("""s = { variables = { { name = "rows", to = "1 << 62" }, { name = "sets", values = { 2, 1 } } },
      footprints = { l1 = { bytes = "sum(n * rows for n in [3, 4]) * sets", capacity = "1 << 50" } },
      cost = "parts(1 << 60, rows)" }""")["s"]
    assert point(found) == ((1 << 50) // 7, 1) and stops(found) == ["l1", "l1"] and "stopped_early" not in found
    assert found["footprints"] == [{"memory": "l1", "bytes": (1 << 50) // 7 * 7, "capacity": 1 << 50}]


def test_a_search_that_cannot_bound_its_cost_stops_early_at_a_good_legal_point():
    text = """s = { variables = { { name = "rows", to = 1000000 }, { name = "columns", to = 1000000 } },
      constraints = { apart = "columns > rows" }, cost = "round(pow(rows - 1234, 2) + pow(columns - 56789, 2))" }"""
    found = search(text, "$(s.stopped_early)")["s"]
    assert point(found) == (1234, 56789) and found["stopped_early"] and Path("out/found.txt").read_text() == "true"
    assert "stopped early" in npurules("compile", "graph.json", "--target", "chip.lua", "-o", "out", "--explain").stdout


def test_a_search_that_stops_early_with_nothing_does_not_claim_that_nothing_fits():
    assert 'the search stopped early, and no tile that it tried meets the constraint "odd"' in refusal(
        """s = { variables = { { name = "rows", to = "1 << 40" } }, constraints = { odd = "rows ^ 5 == 77777777" },
          cost = 0 }""")


def test_a_long_chain_of_searches_is_refused_before_it_fills_the_stack():
    wide = ", ".join(f'{{ name = "v{v}", to = "1 << 62" }}' for v in range(16))
    chain = [f's{n} = {{ variables = {{ {wide} }}, cost = "s{n + 1}.v0 if v0 ^ 0 > 0 else 0" }}' for n in range(30)]
    assert re.search("operations are nested|run too long",
                     refusal(", ".join(chain) + f", s30 = {{ variables = {{ {wide} }}, cost = 0 }}", "$(s0.v0)"))


# ---- Refusals ----

@pytest.mark.parametrize("fields, message", [
    ('footprints = { l1 = "2000 + abs(rows - 7)" }',
     "no tile fits l1, which has 1000 bytes; the smallest need is 2000, at rows = 7"),
    ('footprints = { l1 = "20 * rows" }, constraints = { long = "rows > 60" }',
     "no tile fits l1, which has 1000 bytes; the smallest need within the other limits is 1220, at rows = 61"),
    ('footprints = { l1 = "rows" }, constraints = { long = "rows > 100" }', 'no tile meets the constraint "long"'),
])
def test_a_refusal_names_the_op_the_limit_and_the_smallest_need(fields, message):
    assert f'op "act": {message} (search "s" at chip.lua:3)' in refusal(f"s = {{ {ROWS}, {fields}, cost = 0 }}")


def test_an_empty_range_fits_nothing():
    text = 's = { variables = { { name = "rows", step = 8, to = "inputs[0].shape[0]" } }, cost = "rows" }'
    assert search(text, "$(s.fits)") == {} and Path("out/found.txt").read_text() == "false"
    assert "the variable rows has no values" in refusal(text, "$(s.cost)")


def test_a_fault_at_a_point_is_reported_unless_a_constraint_rules_the_point_out():
    text = f's = {{ {ROWS}, cost = "-1000 / (50 - rows)"'
    assert "chip.lua:3: a divisor must be positive" in refusal(text + "}")
    assert point(search(text + ', constraints = { short = "rows < 50" } }')["s"]) == (49,)


@pytest.mark.parametrize("text, message", [
    (f"s = {{ {ROWS} }}", "s.cost"),
    ("s = { variables = {}, cost = 0 }", "variables must be a list of 1 to 16"),
    ('s = { variables = { { name = "rows", to = 3, values = { 1 } } }, cost = 0 }', "give either `values`, or `to`"),
    ('s = { variables = { { name = "rows", too = 3 } }, cost = 0 }', 'unknown key "too"; did you mean "to"?'),
    ('s = { variables = { { name = "rows", to = 3, step = 0 } }, cost = 0 }', "step must be at least 1"),
    ('s = { variables = { { name = "rows", to = 3 }, { name = "rows", to = 3 } }, cost = 0 }', "rows is taken"),
    ('s = { variables = { { name = "rows", to = 3 }, { name = "b", to = "twice" } }, facts = { twice = "2 * rows" }, '
     "cost = 0 }", "a range or a capacity cannot depend on the variable rows"),
    (f's = {{ {ROWS}, cost = "rows / 2.0" }}', "expected an integer"),
    (f"s = {{ {ROWS}, cost = function() return 1 end }}", "cost must be"),
    (f's = {{ {ROWS}, cost = "1 if fits else 0" }}', "depends on itself"),
    (f's = {{ {ROWS}, cost = "s.rows" }}', "s depends on itself"),
    (f's = {{ {ROWS}, cost = 0, facts = {{ unread = "row" }} }}', 'unknown name "row"'),
    (f's = {{ {ROWS}, cost = 0, footprints = {{ l9 = "rows" }} }}', 'unknown name "l9"'),
    (f's = {{ {ROWS}, cost = 0, constraints = {{ even = "rows" }} }}', "expected true or false"),
    (f's = {{ {ROWS}, cost = 0, constraints = {{ range = "true" }} }}', 'the name "range" is taken'),
    ("s = false", "there is no"),
])
def test_check_finds_faults_in_a_search(text, message):
    done = npurules("check", rules(text), status=2)
    assert re.search(f"chip.lua:3: .*{re.escape(message)}", done.stdout + done.stderr), done.stdout + done.stderr


def test_an_early_decision_cannot_read_a_search_that_reads_the_plan():
    done = npurules("check", rules(f's = {{ {ROWS}, cost = "rows * inputs[0].offset" }}', more="""
      decisions = { op_workspace = { rule "tile" { first = true, bytes = "s.rows" } } }"""), status=2)
    assert "op_workspace is decided before planning, so it cannot read offset" in done.stdout + done.stderr


# ---- With the other tools ----

LARGEST = f's = {{ {ROWS}, facts = {{ bytes = "30 * rows" }}, footprints = {{ l1 = "bytes" }}, cost = "-rows" }}'


def test_a_search_that_only_an_early_decision_reads_is_in_the_plan():
    plan = compile_graph(GRAPH, "--target", rules(LARGEST, "", """
      decisions = { op_workspace = { rule "tile" { first = true, bytes = function(f) return f.s.bytes end } } }"""))
    assert plan["ops"][0]["workspace_sizes"] == [990] and point(plan["ops"][0]["searches"][0]) == (33,)


def test_one_search_can_read_another():
    found = search(LARGEST + ', t = { variables = { { name = "part", to = "s.rows - 1" } }, cost = "-part", '
                   'constraints = { even = "multiple(s.rows, part)" } }', "$(t.part)")
    assert point(found["t"]) == (11,) and stops(found["t"]) == ["even"] and point(found["s"]) == (33,)


def test_a_child_replaces_a_search_and_diff_says_how():
    rules(LARGEST)
    write("next.lua", f'return {{ extends = "chip.lua", searches = {{ {LARGEST.replace("30", "50")} }} }}')
    compile_graph(GRAPH, "--target", "next.lua")
    assert Path("out/found.txt").read_text() == "20"
    assert re.search(r"searches\n  ~ s: facts.bytes .*30 \* rows.* -> .*50 \* rows",
                     npurules("diff", "chip.lua", "next.lua", status=None).stdout)
    assert "variables[0].to = 100" in npurules("show", "next.lua", "searches").stdout


# ---- tiled() ----

def tiles_of(box, room, per_row, most_rows=1000):
    compile_graph(GRAPH, "--target", rules("", f"$for(t in tiled('mine', 0, {box}).tiles)$(t.extents);$end", f"""
      decisions = {{
        tile_buffers = {{ rule "all" {{ first = true, room = {room}, widths = "[1]" }} }},
        tile_limits = {{ rule "all" {{ first = true, scratch = "{per_row} * tile_rows", most_rows = {most_rows} }} }},
      }}"""))
    return [json.loads(f"[{tile}]") for tile in Path("out/found.txt").read_text().split(";")[:-1]]


def test_scratch_counts_only_for_the_tile_that_is_taken():
    assert tiles_of([500, 10], 1000, 10) == [[50, 10]]
    assert tiles_of([500, 10], 1000, 9) == [[52, 10], [32, 10]]


@pytest.mark.parametrize("seed", range(25))
def test_tiled_gives_the_largest_tile_that_fits(seed):
    rng = random.Random(seed)
    box = [rng.randint(1, 12) for _ in range(rng.randint(1, 3))]
    room, per_row, most_rows = rng.randint(1, math.prod(box) + 20), rng.randint(0, 12), rng.randint(1, 30)
    shapes = [[1] * axis + [part] + box[axis + 1:] for axis in range(len(box)) for part in range(1, box[axis] + 1)]
    fitting = [shape for shape in shapes
               if math.prod(shape[:-1]) <= most_rows and math.prod(shape[:-1]) * (shape[-1] + per_row) <= room]
    assert tiles_of(box, room, per_row, most_rows)[:1] == sorted(fitting, key=math.prod)[-1:]
