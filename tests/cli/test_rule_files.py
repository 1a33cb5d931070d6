"""What a rule file outside the tree can change with no rebuild, and what happens when it is wrong or hostile."""

import json
import os

import pytest
from conftest import ROOT, evaluate, npurules, write

BLOCKS = {
    "op": "split",
    "reuse_end": 4096,
    "dynamic_parent": True,
    "blocks": [
        {"offset": 0},
        {"offset": 1024, "first_continuous": True},
        {"offset": 2048, "last_continuous": True},
        {"offset": 3072},
    ],
}
PAIR = {
    "op": "concat",
    "dtype": "float16",
    "inputs": [{"shape": [4, 3]}, {"shape": [4, 5]}],
    "output": {"shape": [4, 8]},
}


def rules(body, name="chip.lua", parent="ascend950"):
    """The body starts on line 2."""
    return write(name, f'return {{ extends = "{parent}",\n{body}\n}}\n')


def starts(*arguments):
    return [segment["offset"] for segment in evaluate(BLOCKS, *arguments)["segments"]]


def emitted(template, request=PAIR, status=0):
    body = (
        f"templates = {{ t = [==[{template}]==] }}, decisions = {{ concat_variant = {{ replace = true, "
        'rule "r" { use = "t" } } }'
    )
    result = evaluate(request, "--target", rules(body), status=status)
    return result["error"]["message"] if status else result["code"]


def test_a_split_threshold():
    assert starts() == [0, 1024]
    assert starts("--target", rules("params = { split_size_dynamic = 2 * KiB }")) == [0, 1024, 3072]
    assert starts("--set", "split_size_dynamic=2KiB") == [0, 1024, 3072]
    assert starts("--target", rules('decisions = { split_size = { rule "dynamic" { size = "reuse_end / 2" } } }')) == [
        0,
        1024,
        3072,
    ]


def test_how_continuous_groups_are_cut():
    assert starts("--target", rules('decisions = { split_cut = { rule "group_start" { remove = true } } }')) == [0]
    body = 'decisions = { split_cut = { rule "end" { before = "join", when = "after_group", cut = true } } }'
    assert starts("--target", rules(body)) == [0, 1024, 3072]


def test_an_argument_kind():
    target = rules(
        """arguments = { hint = { kind = "l2_hint", takes = "index", fields = { cached = true } } },
      decisions = {
        arg_size = { rule "l2" { before = "slot", when = "kind == 'l2_hint'", bytes = 24 } },
        arg_record = { rule "h" { before = "silent", when = "word == 'hint'", record = "constant", bytes = "l2" } } }"""
    )
    request = {"op": "args", "format": "{t}{hint3}", "inputs": []}
    assert "column 4" in evaluate(request, status=1)["error"]["message"]
    assert evaluate(request, "--target", target)["args"][1] == {
        "kind": "l2_hint",
        "cached": True,
        "index": 3,
        "offset": 8,
        "size": 24,
    }
    assert evaluate({**request, "op": "memcheck", "tiling_size": 8}, "--target", target)["sizes"] == [128 << 20]


def test_a_concat_variant():
    target = rules(
        """memory = { ub = 512 * KiB }, params = { vector_bytes = 512, split_size_dynamic = 1 * GiB },
      decisions = { concat_variant = {
        rule "pair" { before = "aligned", use = "pair",
          when = "#inputs == 2 and all(x.width * element_bytes <= vector_bytes for x in inputs)" },
        rule "gather" { remove = true } } },
      templates = { pair = "Pair<$ctype>($(output.name)$for(x in inputs), $(x.name)$end, $rows);\\n" }"""
    )
    assert evaluate(PAIR, "--target", target)["code"] == "Pair<half>(y, x0, x1, 4);\n"
    undecided = {**PAIR, "inputs": [{"shape": [4, "a"]}, {"shape": [4, 5]}]}
    assert evaluate(undecided, "--target", target)["variant"] == "scatter"
    assert npurules("check", target).stderr == ""


def test_parents_are_found_beside_the_file_and_on_the_search_path():
    rules("memory = { ub = 1 }", "lib/ascend950.lua")
    rules("memory = { l1 = 2 }", "lib/middle.lua")
    rules("memory = { bt = 3 }", "chips/top.lua", "middle")
    memory = evaluate({"op": "target"}, "--target", "chips/top.lua", "--rules-path", "lib")["memory"]
    assert (memory["ub"], memory["l1"], memory["bt"], memory["l0a"]) == (1, 2, 3, 65536)
    listed = npurules("targets", "--json", env={**os.environ, "NPURULES_PATH": "chips:lib"}).stdout
    assert {"top": "middle", "ascend310p": "ascend910"}.items() <= {
        t["name"]: t.get("parent") for t in json.loads(listed)
    }.items()


def test_how_a_rule_file_was_saved_changes_nothing():
    text = (ROOT / "examples/comet/comet.lua").read_text()
    clean = evaluate(PAIR, "--explain", "--json", "--target", write("chip.lua", text))
    saved = write("chip.lua", "\ufeff" + text.rstrip().replace("\n", "\r\n"))
    assert evaluate(PAIR, "--explain", "--json", "--target", saved) == clean and clean["variant"] == "pair"


@pytest.mark.parametrize(
    "template, text",
    [
        ("$(2 + 3 * 4 - 10 / 3) $(-7 / 2) $(-7 % 4) $(align(33, 16)) $(gcd(12, 18)) $KiB", "11 -4 1 48 6 1024"),
        (
            "$(sum(x.width for x in inputs)) $(max(x.width for x in inputs)) $(count(x for x in inputs if x.index>0))",
            "8 5 1",
        ),
        ("$(starts(x.width for x in inputs)) / $(inputs[1].shape) / $(#cube_tile)", "0, 3 / 4, 5 / 3"),
        ("$('a' if rank == 3 else 'b') $(false if dtype in ['float16'] else true) $(not rank ~= 2)", "b false true"),
        (
            "$(count(x.index > 0 for x in inputs)) $(min(x.width for x in inputs)) $(gcd(6 * x.width for x in inputs))",
            "1 3 6",
        ),
        ("$for(x in inputs)$for(y in inputs)$(x.width * 10 + sum(y.width for x in [1])) $end$end", "33 35 53 55 "),
        ("$(rank in [9, -1, 2]) $(axis in [rank, 7]) $(output.name in ['z', 'y', 'yy'])", "true false true"),
        ("a\n  $if(rank == 2)\nb $\\\n$else\nc\n$end\n$$$()d", "a\nb $d"),
    ],
)
def test_expressions_and_templates(template, text):
    assert emitted(template) == text


def test_an_undecided_comparison_is_neither_sure_nor_impossible():
    request = {**PAIR, "inputs": [{"shape": [4, "a"]}, {"shape": [4, 5]}], "output": {"shape": [4, "a + 5"]}}
    claims = ["inputs[0].width < 9", "inputs[1].width < 9", "output.width - inputs[0].width != 5"]
    text = emitted(" ".join(f"$(surely({claim}))/$(possibly({claim}))" for claim in claims), request)
    assert text == "false/true true/true false/false"
    assert "chip.lua:2: a constant is needed" in emitted("$(max(output.width, 1))", request, status=1)


@pytest.mark.parametrize(
    "template, message",
    [
        ("$(9223372036854775807 + rank)", "does not fit 64 bits"),
        ("$(4 / (rank - 2))", "a divisor must be positive"),
        ("$(inputs[2].name)", "index 2 is outside a list of 2"),
        ("$(inputs[-3].name)", "index -3 is outside a list of 2"),
        ("$(max(x.width for x in inputs if x.index > 1))", "an empty list has no least or greatest item"),
        ("$(4 * GiB)", "max_printed_constant"),
    ],
)
def test_arithmetic_never_wraps(template, message):
    found = emitted(template, status=1)
    assert found.startswith("chip.lua:2: ") and message in found


def test_a_lua_function_is_the_escape_hatch():
    body = """decisions = { concat_scratch = { rule "odd" { before = "indices",
        when = function(f) return f.inputs[1].width % 2 == 1 and not f.any_gapped end,
        bytes = function(f) return f.block_bytes * 16 * #f.inputs end } } }"""
    assert evaluate(PAIR, "--target", rules(body))["tmp_buffer_size"] == 1024
    wrong = evaluate(PAIR, "--target", rules(body.replace("f.any_gapped", "f.any_gaped")), status=1)
    assert wrong["error"]["message"] == 'chip.lua:3: unknown fact "any_gaped"; did you mean "any_gapped"?'


def test_check_reports_every_fault_in_one_run():
    faults = [
        ("params = { block_alignment = 0,", "block_alignment must be at least 1"),
        ('  max_rank = "8",', "max_rank must be an integer"),
        ("  gather_max_byte = 1,", 'did you mean "gather_max_bytes"?'),
        ("  l2 = 2 * Mib },", 'did you mean "MiB"?'),
        ("memroy = {},", 'did you mean "memory"?'),
        ('facts = { concat = { loop = "not loop",', "loop depends on itself"),
        ('  vague = "output.width > 4" } },', "put it in surely(...) or possibly(...)"),
        ("templates = { t = [[", None),
        ("fine $rows", None),
        ("$(output.widht)]] },", 'did you mean "width"?'),
        ("decisions = { concat_variant = {", None),
        ('  rule "gahter" { use = "t" },', '`first = true`, `before` or `after`; did you mean "gather"?'),
        ('  rule "a" { before = "wide", when = "rank + 1", use = "t" },', "expected true or false"),
        ('  rule "b" { before = "wide", when = "rank ==", use = "t" },', "it ends too early"),
        ('  rule "c" { before = "wide", when = "dtype == \'flaot16\'", use = "t" },', 'did you mean "float16"?'),
        ('  rule "z" { before = "wide", when = "dtype == \'int8\\0\'", use = "t" },', "cannot read"),
        ('  rule "d" { before = "wide", use = "scater" },', 'did you mean "scatter"?'),
        ('  rule "e" { after = "gapped", when = "tile and any_gapped", use = "t" },', 'can never fire: rule "gapped"'),
        ("}, split_cut = {", None),
        (
            '  rule "f" { after = "threshold", when = "run_full and fixed_addr", cut = false },',
            'such as rule "threshold"',
        ),
        ('}, pool_share = { rule "small" { remove = true },', "a gap: no rule holds when large = false, empty = false"),
        ('}, op_overwrite = { rule "other" { remove = true } } },', "op_overwrite may have a gap"),
    ]
    target = rules("\n".join(line for line, _ in faults))
    lines = npurules("check", target, status=2).stderr.splitlines()
    expected = [(number, message) for number, (_, message) in enumerate(faults, 2) if message]
    assert len(lines) == len(expected)
    for line, (number, message) in zip(lines, expected):
        assert line.startswith(f"chip.lua:{number}: ") and message in line
    assert [
        f"{f['file']}:{f['line']}: {f['message']}".replace("\0", "\\u0000")
        for f in json.loads(npurules("check", target, "--json", status=2).stdout)
    ] == lines
    assert npurules("eval", "--target", target, stdin="", status=2).stderr.startswith("chip.lua:2: ")


def test_changing_what_a_shipped_rule_reads_is_checked_at_load():
    target = rules('facts = { concat = { any_gapped = { replace = "1" } } }')
    done = npurules("eval", "--target", target, stdin="", status=2)
    assert "registers.lua" in done.stderr and "any_gapped is an integer" in done.stderr


def test_inheritance_cycles_and_missing_parents():
    rules("", "b.lua", "a")
    assert (
        "b.lua:1: inheritance cycle: a.lua -> b.lua -> a.lua"
        in npurules("check", rules("", "a.lua", "b"), status=2).stderr
    )
    assert "cycle" in npurules("check", rules("", "c.lua", "c"), status=2).stderr
    assert 'did you mean "ascend950"?' in npurules("check", rules("", parent="acsend950"), status=2).stderr
    assert "--set: unknown parameter" in npurules("eval", "--set", "u=1", stdin="", status=2).stderr


def test_hostile_expressions_and_files():
    wide = {**PAIR, "inputs": [{"shape": [4, 1]}] * 500, "output": {"shape": [4, 500]}}
    nested = "$(sum(sum(sum(sum(1 for a in inputs) for b in inputs) for c in inputs) for d in inputs))"
    assert "chip.lua:2: the rules run too long" in emitted(nested, wide, status=1)
    assert "bytes of emitted text" in emitted(
        "$for(a in inputs)$for(b in inputs)" + "x" * 999 + "$end$end", wide, status=1
    )
    for text in ("(" * 5000 + "1" + ")" * 5000, "+".join(["1"] * 5000), "not " * 5000 + "true"):
        assert "chip.lua:2: " in npurules("check", rules(f'facts = {{ op = {{ deep = "{text}" }} }}'), status=2).stderr
    assert "binary" in npurules("check", write("chip.lua", b"\x1bLuaT\x00"), status=2).stderr
    assert "the limit" in npurules("check", rules("--" + "x" * 300_000), status=2).stderr
    os.mkfifo("pipe.lua")
    assert "not a regular file" in npurules("check", rules("", parent="pipe"), status=2).stderr


def chain_of_facts(length):
    """f1 reads f0, and so on, and the scratch size reads the last."""
    return write(
        "chip.lua",
        f"""local facts = {{ f0 = "424" }} for i = 1, {length} do facts["f" .. i] = "f" .. i - 1 .. " + 1" end
      return {{ extends = "ascend950", facts = {{ concat = facts }},
        decisions = {{ concat_scratch = {{ rule "indices" {{ bytes = "f{length}" }} }} }} }}""",
    )


def test_facts_that_read_each_other_have_limits():
    assert evaluate(PAIR, "--target", chain_of_facts(600))["tmp_buffer_size"] == 1024
    deep, after = evaluate([PAIR, BLOCKS], "--target", chain_of_facts(1500), status=1)
    assert deep["error"]["message"].startswith("chip.lua:2: more than 2000 operations are nested")
    assert len(after["segments"]) == 2
    assert "at most 2000 formulas" in npurules("check", chain_of_facts(2500), status=2).stderr
    own = 'decisions = { concat_scratch = { rule "indices" { bytes = function(f) return f.tmp_buffer_size end } } }'
    assert evaluate(PAIR, "--target", rules(own), status=1)["error"]["message"].startswith("chip.lua:2: ")


@pytest.mark.unsanitized
def test_what_expressions_make_has_limits():
    wide = {**PAIR, "inputs": [{"shape": [4, 1]}] * 400, "output": {"shape": [4, 400]}}
    cube = "$(#list(list(list(1 for a in inputs) for b in inputs) for c in inputs))"
    assert "chip.lua:2: the rules make more than 256 MiB" in emitted(cube, wide, status=1)
    sparse = "$(#list(list(list(1 for a in inputs if false) for b in inputs) for c in inputs if c.index < 110))"
    assert emitted(sparse, wide) == "110"
    repeated = """declare = { params = { long = { type = "word" } } }, params = { long = ("x"):rep(1000000) },
      templates = { t = ("$long"):rep(100) }"""
    done = npurules("eval", "--target", rules(repeated), stdin="", status=2)
    assert done.stderr.startswith("chip.lua:3: the rules would pass their memory limit")


@pytest.mark.unsanitized
def test_one_long_loop_runs_out_of_time():
    target = write(
        "chip.lua",
        """local many = {} for i = 1, 100000 do many[i] = i end
      return { extends = "ascend950", declare = { params = { many = { type = "list of integer" } } },
        params = { many = many },
        templates = { scatter = { replace = "$(count(1 for x in many if x > 0" .. (" and x * 2 > 0"):rep(2000) .. "))"
        } } }""",
    )
    assert "chip.lua:4: the rules run too long" in evaluate(PAIR, "--target", target, status=1)["error"]["message"]


def test_a_function_that_reads_a_faulty_fact_hides_no_fault():
    target = rules(
        """facts = { run = { b = "run_ful" } }, decisions = {
      split_cut = { rule "q" { before = "join", when = function(f) return f.b or f.after_group end, cut = true } },
      pool_share = { rule "small" { remove = true } } }"""
    )
    for command in ("check", target), ("eval", "--target", target):
        typo, gap = npurules(*command, stdin="", status=2).stderr.splitlines()
        assert 'did you mean "run_full"?' in typo and "pool_share has a gap" in gap


def test_a_gap_that_a_request_meets_names_its_decision():
    target = rules(
        """decisions = { concat_limits = { rule "accept" { when = "tmp_buffer_size > 0" } },
      concat_scratch = { rule "indices" { remove = true } } }"""
    )
    assert evaluate(PAIR, "--target", target, status=1)["error"]["message"] == (
        "chip.lua:3: no rule of concat_scratch holds"
    )


def test_a_refusal_is_worked_out_once():
    target = write(
        "chip.lua",
        """local n = 0 return { extends = "ascend950", decisions = { concat_limits = {
      rule "accept" { refuse = function() n = n + 1 return "number " .. n end } } } }""",
    )
    result = evaluate(PAIR, "--explain", "--json", "--target", target, status=1)
    assert result["trace"][-1]["result"] == {"refuse": "number 1"}
    assert result["error"]["message"].startswith("number 1 ")


def test_slow_decisions_add_up():
    slow = "local a, b = ('\\0'):rep(500000), ('\\0'):rep(500000) for _ = 1, 100 do local _ = a < b end"
    slow += " return false"
    target = rules(f'decisions = {{ op_overwrite = {{ rule "other" {{ overwrite = function() {slow} end }} }} }}')
    done = npurules("compile", ROOT / "examples/recommender.json", "-o", "out", "-t", target, status=1)
    assert "chip.lua:2: the rules run too long" in done.stderr


def test_a_function_can_neither_starve_nor_change_later_requests():
    hoarder = write(
        "chip.lua",
        """local hoard, chunk, kept = {}, ("x"):rep(60000)
      return { extends = "ascend950", decisions = { concat_scratch = { rule "indices" { bytes = function(f)
        if f.tmp_buffer == 1 then while true do hoard[#hoard + 1] = chunk .. #hoard end end
        if f.tmp_buffer == 2 then f.inputs[1].width = 9 end
        if f.tmp_buffer == 3 then return kept.rank end
        kept = f return 1024 + 0 * #(chunk .. chunk) end } } } }""",
    )
    results = evaluate([{**PAIR, "tmp_buffer": n} for n in (0, 2, 3, 1, 0)], "--target", hoarder, status=1)
    assert [result.get("error", {}).get("message", "fine").split(": ")[-1] for result in results] == [
        "fine",
        "facts and parameters cannot be changed",
        "these facts belong to an earlier request",
        "the rules would pass their memory limit of 64 MiB",
        "fine",
    ]


def test_iteration_is_the_same_in_every_process():
    target = write(
        "chip.lua",
        """local text = ""
      for key in pairs { zeta = 1, alpha = 1, [2] = 1, mid = 1, Beta = 1, [1.5] = 1 } do text = text .. key .. " " end
      return { extends = "ascend950", templates = { scatter = { replace = text } } }""",
    )
    assert {evaluate(PAIR, "--target", target)["code"] for _ in range(5)} == {"1.5 2 Beta alpha mid zeta "}
