"""show, diff and test; the help; and the Lua module in a stock interpreter."""

import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import BUILD, PROGRAM, RECOMMENDER, ROOT, npurules, write

COMET = ROOT / "examples/comet/comet.lua"
COMMANDS = re.findall(r"^  (\w+)  ", npurules("--help").stdout, re.M)


def test_show_gives_each_value_its_line():
    shown = json.loads(npurules("show", "--target", COMET, "--set", "max_rank=8", "--json").stdout)
    for section in ("params", "memory", "dtypes", "arguments", "templates"):
        for name, entry in shown[section].items():
            if name != "max_rank":
                line = open(entry["file"]).readlines()[entry["line"] - 1]
                assert re.search(rf'(\b|\["){re.escape(name)}("\])? =', line) and not (
                    name == "sram" and "about" in line
                )
    assert shown["params"]["max_rank"] == {"value": 8, "file": "--set", "line": 0}
    assert re.search(r"ub +\S*comet.lua:10 +524288 \(512 KiB\)", npurules("show", COMET).stdout)


def test_diff_shows_rules_decisions_and_the_arena():
    lean = write(
        "lean.lua",
        'return { extends = "ascend950", params = { tensor_padding = 0 }, decisions = {\n'
        'op_overwrite = { rule "elementwise" { remove = true } },\n'
        'split_cut = { rule "threshold" { before = "group_start", when = "run_full", cut = true } } } }',
    )
    report = json.loads(npurules("diff", "ascend950", lean, RECOMMENDER, "--json").stdout)
    assert [(change["name"], "from" in change, "to" in change) for change in report["rules"]] == [
        ("tensor_padding", True, True),
        ("split_cut", True, True),
        ("elementwise", True, False),
    ]
    change = next(change for change in report["decisions"] if change["decision"] == "op_overwrite")
    assert change["to"]["rule"] == "other" and "bottom0.relu" in change["about"]
    assert report["arena"]["to"]["reuse_end"] > report["arena"]["from"]["reuse_end"]
    assert "reuse_end" in npurules("diff", "ascend950", lean, RECOMMENDER).stdout
    requests = write("r.jsonl", '{"op":"target"}\n\n{"op":"tensor_size","dtype":"int8","shape":[32]}\n')
    assert "line 3: padded: 64 -> 32" in npurules("diff", "ascend950", lean, requests).stdout
    assert npurules("diff", "default", "ascend950").stdout == "The rules are the same.\n"


def spec(body):
    return write(
        "spec/chip_spec.lua", f'local engine = require("npurules").open()\nit("works", function() {body} end)\n'
    )


def test_test_reports_coverage_failures_and_rules_that_do_not_load():
    spec('assert.gives(engine:args { format = "{sram0}", inputs = {} }, { size = 16 })')
    done = npurules("test", "--target", COMET)
    assert "Rule coverage: 20.0% (1 of 5)" in done.stdout and 'comet.lua:20: rule "group_end"' in done.stdout
    npurules("test", "--target", COMET, "--min-coverage", "20")
    assert "below 21" in npurules("test", "--target", COMET, "--min-coverage", "21", status=1).stderr
    assert "no test ran" in npurules("test", "--filter", "nothing", status=1).stderr
    npurules("test", "--target", write("bad.lua", "return 1"), status=2)
    spec('assert.fired(engine:split { reuse_end = 1 }, "split_size", "dynamic")')
    failure = json.loads(npurules("test", "--json", status=1).stdout)["failures"][0]["message"]
    assert 'The rule "static"' in failure and "`dynamic_parent` does not hold" in failure


@pytest.mark.parametrize(
    "assertion",
    [
        "assert.gives(size, { bytes = 2 })",
        "assert.gives(engine:split {}, {})",
        "assert.refused(size)",
        'assert.refused(engine:split {}, "overflow")',
        'assert.emits(size, "x")',
        "assert.is_not.gives(size, { bytes = 1 })",
        "assert.gives(engine:split { reuse_end = 1 }, { segments = {} })",
        'assert.is_not.emits(engine:concat {}, "x")',
    ],
)
def test_an_assertion_that_should_fail_does(assertion):
    spec(f'local size = engine:tensor_size {{ dtype = "int8" }} {assertion}')
    assert "Expected" in npurules("test", status=1).stdout


@pytest.mark.parametrize(
    "slip, message",
    [
        ('assert.is_not.fired(engine:target(), "op_acton", "view")', 'no rule "view" in a decision op_acton'),
        ("engine.target {}", "chip_spec.lua:2: write engine:target with a colon"),
        ('require("npurules").open { text = "" }', "chip_spec.lua:2: the target comes first"),
    ],
)
def test_a_slip_in_a_spec_is_named(slip, message):
    spec(slip)
    assert message in npurules("test", status=1).stdout


@pytest.mark.unsanitized
@pytest.mark.skipif(not shutil.which("lua5.1"), reason="there is no other Lua")
def test_another_version_of_lua_gets_an_error():
    variables = {**os.environ, "LUA_CPATH": f"{BUILD}/lua/?.so"}
    done = subprocess.run(["lua5.1", "-e", "require 'npurules'"], capture_output=True, text=True, env=variables)
    assert done.returncode == 1 and "needs Lua 5.4" in done.stderr


@pytest.mark.unsanitized
def test_stock_busted_runs_the_shipped_specs():
    done = subprocess.run(
        ["lua5.4", "/usr/bin/busted", ROOT / "tests/rules"],
        capture_output=True,
        text=True,
        env={**os.environ, "LUA_CPATH": f"{BUILD}/lua/?.so;;"},
    )
    assert done.returncode == 0 and " 0 failures / 0 errors" in done.stdout, done.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command):
    assert re.search(rf"Example:\n.*npurules {command}", npurules(command, "--help").stdout)
    assert f".SS {command}" in npurules("manual").stdout


def test_usage():
    assert len(COMMANDS) == 12 and re.fullmatch(r"npurules \d+\.\d+\.\d+\n", npurules("--version").stdout)
    assert 'did you mean "compile"' in npurules("complie", status=2).stderr
    assert 'did you mean "--target"' in npurules("eval", "--tagret=x", status=2).stderr
    for wrong in (["compile", "g.json"], ["eval", "a", "b"], ["eval", "--target"], ["plan"], []):
        npurules(*wrong, status=2)
    page = subprocess.run(
        ["man", "--warnings", "-l", "-"], input=npurules("manual").stdout, capture_output=True, text=True
    )
    assert page.stderr == "" and "--time-limit" in page.stdout


@pytest.mark.parametrize(
    "words, offered", [("ver", "verify"), ("plan --ca", "--capacity"), ("eval --target k", "kirin9030")]
)
def test_completion(words, offered):
    script = (
        f'source <("$0" completion bash); COMP_WORDS=("$0" {words}); COMP_CWORD={len(words.split())}; '
        '_npurules; echo "${COMPREPLY[@]}"'
    )
    assert subprocess.check_output(["bash", "-c", script, PROGRAM], text=True) == offered + "\n"
