"""Rule files that run away or reach outside the sandbox. After each, the engine must be as good as new.

A row of hostile.tsv holds parts of messages, one of which is expected; whether the case takes most of a second; and its
code. tests/unit/embedding_test.c runs them through the C API. NPURULES_ROUNDS sets how often the slow ones run.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, RECOMMENDER, evaluate, npurules, write

CASES = [line.split("\t") for line in Path(__file__).with_name("hostile.tsv").read_text().splitlines()]
PAIR = {"op": "concat", "dtype": "int8", "inputs": [{"shape": [4, 3]}] * 2, "output": {"shape": [4, 6]}}
GRAPH = {"op": "compile", "graph": json.loads(RECOMMENDER.read_text())}


def hostile_rules():
    """A request's tmp_buffer is the line of the case that it runs. With 1, it needs most of the memory allowed."""
    return write(
        "chip.lua",
        "local cases = {\n"
        + "".join(f"function() {code} end,\n" for _, _, code in CASES)
        + """}
        return { extends = "ascend950", decisions = { concat_scratch = { rule "indices" { bytes = function(f)
          if f.tmp_buffer > 1 then cases[f.tmp_buffer - 1]() end
          local held = {}
          for i = 1, f.tmp_buffer * 40 do held[i] = ("x"):rep(1000):rep(1000) end
          return 1024 + 32 * #held end } } } }""",
    )


def schedule(slow_rounds):
    """The lines of the cases, each as often as it runs."""
    slow_rounds = int(os.environ.get("NPURULES_ROUNDS", slow_rounds))
    return [line for line, case in enumerate(CASES, 2) for _ in range(slow_rounds if case[1] == "slow" else 3)]


def requests_of(lines):
    return [{**PAIR, "tmp_buffer": n} for line in lines for n in (line, 0)] + [{**PAIR, "tmp_buffer": 1}, GRAPH]


def check_message(message, line):
    assert message.startswith(f"chip.lua:{line}: ") and any(part in message for part in CASES[line - 2][0].split("|"))


def check_results(results, lines):
    fresh = [evaluate(request, "-t", "chip.lua") for request in requests_of(lines[:1])[1:]]
    assert results[1:-2:2] == [fresh[0]] * len(lines) and results[-2:] == fresh[1:]
    for result, line in zip(results[::2], lines):
        assert result["error"]["code"] == "bad_rules"
        check_message(result["error"]["message"], line)


def run_lua(code, lines):
    """What a program prints for each line, given an engine with the hostile rules."""
    program = f"""local engine = npurules.open "{hostile_rules()}"
      for line in io.lines() do print(npurules.encode({code})) end"""
    output = subprocess.run(
        ["lua5.4", "-l", "npurules", "-e", program],
        input="".join(json.dumps(line) + "\n" for line in lines),
        env={**os.environ, "LUA_CPATH": f"{BUILD}/lua/?.so"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        timeout=300,
    ).stdout
    return [json.loads(line) for line in output.splitlines()]


def loading(line):
    return "\n" * (line - 1) + f"return (function() {CASES[line - 2][2]} end)()"


def test_through_eval():
    lines = schedule(2)
    check_results(evaluate(requests_of(lines), "-t", hostile_rules(), status=1), lines)


@pytest.mark.unsanitized
def test_through_the_lua_module():
    lines = schedule(1)
    check_results(run_lua("engine:eval(line)", requests_of(lines)), lines)


@pytest.mark.unsanitized
def test_while_loading():
    lines = schedule(0)
    reload = 'select(2, engine:reload("chip.lua", { text = npurules.decode(line) }))'
    results = run_lua(f"{{ {reload}, engine:eval [=[{json.dumps(PAIR)}]=] }}", map(loading, lines))
    assert [after for _, after in results] == [evaluate(PAIR, "-t", "chip.lua")] * len(lines)
    for (message, _), line in zip(results, lines):
        check_message(message, line)
    check_message(npurules("check", write("chip.lua", loading(2)), status=2).stderr, 2)


def test_a_users_file_that_a_shipped_one_includes_is_counted():
    write("lib/shared/dtypes.lua", "\nwhile true do end")
    stderr = npurules("show", "--target", "ascend950", "--rules-path", "lib", status=2).stderr
    assert "lib/shared/dtypes.lua:2: the rules run too long" in stderr
