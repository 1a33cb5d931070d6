"""verify MODEL.tflite: what it passes, and that each kind of fault is found and laid at the right door."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import tflite_random
from conftest import BUILD, ROOT, npurules, write
from tflite_builder import Builder
from tflite_format import to_bytes
from tflite_harness import Harness

DIGITS = ROOT / "examples/digits/digits.tflite"
LOOK_UP = """for (int32_t i = 0; i < call->pixels * $out_channels; i++)
    call->out[i] = $(c_array(lookup_table))[(uint8_t)call->in[0][i]];"""


def verify(model, *arguments, status=0):
    return json.loads(npurules("verify", model, "--json", *arguments, status=status).stdout)


def small_model():
    """CONV_2D_0, TANH_1 of shape [1, 12, 4, 8], and CONV_2D_2."""
    b = Builder(0)
    b.model.outputs = [b.convolution(b.unary("TANH", b.convolution(b.input((1, 12, 4, 3)), 8, (3, 3))), 2, (3, 3))]
    return write("small.tflite", to_bytes(b.model))


def failure_with(statements, *arguments, parent="portable"):
    """What is found when the kernel of TANH has these statements after its right ones."""
    write("mine.lua", f"""return {{ extends = "{parent}", decisions = {{ kernel_variant = {{
        rule "mine" {{ first = true, when = "type == 'TANH'", use = "mine", scratch = 24 }} }} }},
        templates = {{ mine = [=[{LOOK_UP}\n{statements}\n]=] }} }}""")
    result = verify(small_model(), "-t", "mine.lua", *arguments, status=1)
    assert not result["ok"] and result["failed"] == 1
    return result["failures"][0]


def is_mine(found):
    return found["op"] == "TANH_1" and found["rules"] == [
        {"decision": "kernel_variant", "rule": "mine", "file": "mine.lua", "line": 2}]


@pytest.mark.parametrize("seed, target, flags", [
    (0, "portable", []), (1, "cortex_m0", ["--donate-all", "--reorder"]), (2, "cortex_m4", ["--set", "prefix=net"]),
    (3, "cortex_m55", []), (4, "portable", ["--smallest", "--feed"]), (5, "cortex_m4", ["--smallest"])])
def test_shipped_targets_pass(seed, target, flags):
    result = verify(write("model.tflite", to_bytes(tflite_random.network(seed))), "-t", target, *flags)
    assert result["ok"] and result["verified"] >= (1 if "--smallest" in flags else 4) and not result["skipped"]
    assert "with sanitizers" in result["note"] and ("qemu" in result["note"]) == (target != "portable")


@pytest.mark.parametrize("parent, flags", [("portable", []), ("cortex_m55", []), ("portable", ["--smallest"])])
def test_a_wrong_element_is_named(parent, flags):
    found = failure_with("call->out[21] ^= 64;", *flags, parent=parent)
    assert is_mine(found) and found["kind"] == "wrong data" and found["element"] == [0, 0, 2, 5] and found["wrong"] == 1
    assert int(found["got"]) == int(found["expected"]) ^ 64


@pytest.mark.parametrize("parent, statements, kind, message", [
    ("portable", "((char *)call->scratch)[24] = 1;", "stray write", "byte 24 of its scratch, which has 24 bytes"),
    ("cortex_m4", "((char *)call->scratch)[24] ^= 1;", "stray write", "byte 24 of its scratch, which has 24 bytes"),
    ("cortex_m0", "call->out[-1] ^= 1;", "stray write", 'byte -1 of its output'),
    ("portable", "(void)((volatile char *)call->scratch)[25];", "stray read", "byte 25 of its scratch"),
    ("portable", "(void)((const volatile int8_t *)$(c_array(lookup_table)))[call->pixels + 210];", "", "model.c:"),
    ("portable", "call->out[0] += *(char *)call->scratch;", "wrong data", "[0, 0, 0, 0]"),
    ("portable", "*(int32_t *)call->scratch = call->pixels + INT32_MAX;", "undefined behaviour", "+ INT32_MAX;"),
    ("cortex_m4", "*(int32_t *)call->scratch = call->pixels + INT32_MAX;", "crash", "undefined behaviour"),
    ("portable", "for (volatile int always = 1; always;) continue;", "hang", "processor time"),
], ids=lambda value: value[:24])
def test_a_fault_is_laid_at_its_rule(parent, statements, kind, message):
    found = failure_with(statements, parent=parent)
    assert is_mine(found) and kind in found["kind"] and message in found["message"], found


def test_a_kernel_that_fails_only_in_stripes():
    found = failure_with("if (call->pixels < 48) memset(call->out, 0, 8);", "--smallest", "--feed")
    assert found["kind"] == "wrong data" and "right on whole tensors" in found["message"] and "op" not in found


def test_a_compile_error_shows_the_compiler_s_words():
    found = failure_with("no_such_name = 1;")
    assert found["kind"] == "compile error" and re.search(r"(?m)^model.c:\d+.*no_such_name", found["message"])


def test_a_shipped_helper_that_is_changed_is_not_changed_in_the_yardstick():
    write("mine.lua", """return { extends = "portable", facts = { op = { out_max = { replace = "0" } } } }""")
    assert verify(DIGITS, "-t", "mine.lua", status=1)["failures"][0]["op"] == "CONV_2D_0"


@pytest.mark.parametrize("rewrite, op", [
    ('match = "TANH", ops = { { like = "root", type = "RELU" } }', "TANH_1"),
    ('match = "TANH(x)", outputs = "[x]"', "CONV_2D_2")], ids=["changed", "dropped"])
def test_a_wrong_rewrite_is_named(rewrite, op):
    write("mine.lua", f'return {{ extends = "portable", rewrites = {{\nrule "hasty" {{ {rewrite} }} }} }}')
    found = verify(small_model(), "-t", "mine.lua", status=1)["failures"][0]
    assert found["op"].startswith(op) and found["kind"] == "wrong data"
    assert found["rules"][1:] == [{"decision": "rewrites", "rule": "hasty", "file": "mine.lua", "line": 2}]
    assert verify("small.tflite", "-t", "mine.lua", "--set", "rewriting=false")["verified"] == 3


def test_the_ops_around_one_that_is_left_to_the_caller_are_checked():
    write("mine.lua", """return { extends = "portable", decisions = { int8_support = {
        rule "mine" { first = true, when = "type == 'TANH'", obstacle = "it is mine" } } } }""")
    result = verify(small_model(), "-t", "mine.lua")
    assert result["verified"] == 2 and result["skipped"] == [{"case": "TANH_1", "reason": "it is left to the caller"}]
    b = Builder(0)
    b.model.outputs = [b.convolution(b.unary("TANH", b.convolution(b.input((1, 4, 4, 3)), 5)), 4)]
    b.model.ops[1].type = "MY_OWN"
    result = verify(write("custom.tflite", to_bytes(b.model)), "-t", "portable")
    assert result["verified"] == 2 and len(result["skipped"]) == 1
    assert "only on whole tensors" in npurules("verify", "custom.tflite", "-tportable", "--feed", status=1).stderr


def test_the_user_names_a_compiler_and_a_runner():
    runner = Path(write("my runner", '#!/bin/sh\necho "$#" >> ran\necho Booting\nexec "$1"\n')).resolve()
    runner.chmod(0o755)
    result = verify(small_model(), "-t", "portable", "--compiler", "clang -O2", "--runner", runner)
    assert result["verified"] == 3 and "clang, without sanitizers" in result["note"]
    assert Path("ran").read_text() == "1\n1\n"


@pytest.mark.parametrize("arguments, status, message", [
    (["--compiler", "no-such-cc"], 1, "cannot run the C compiler no-such-cc"),
    (["--runner", "no-such-emulator"], 1, "cannot run no-such-emulator"),
    (["--runner", "true"], 1, "even the plain kernels do not run on this machine"),
    (["--compiler", " "], 2, "is empty"),
    (["--machine", "ascend950"], 2, "does not say how to build"),
    (["--profile"], 2, "counts no instructions"),
    (["--donate", "imag"], 2, 'did you mean "image"?'),
    (["--capacity", "16"], 1, "digits.tflite"),
    (["--bind", "n=1"], 2, "--bind is not for a .tflite"),
    (["-t", "ascend950", "--runner", "true"], 2, "--runner is only for a .tflite on a target that writes C"),
])
def test_refusals(tmp_path, arguments, status, message):
    (tmp_path / "temporary").mkdir()
    done = npurules("verify", DIGITS, "-t", "portable", *arguments, status=status,
                    env={**os.environ, "TMPDIR": str(tmp_path / "temporary")})
    assert message in done.stderr and not list((tmp_path / "temporary").iterdir())


def test_a_network_s_folder_neither_fails_nor_passes_unchecked():
    npurules("compile", DIGITS, "-t", "portable", "-o", "out")
    result = verify("out", status=1)
    assert not result["failures"] and "give verify the .tflite" in result["skipped"][0]["reason"]


def test_a_damaged_model_is_refused():
    assert "cut.tflite: " in npurules("verify", write("cut.tflite", DIGITS.read_bytes()[:999]), "-t", "portable",
                                      status=1).stderr


def test_a_profile_adds_up_to_a_run_that_is_not_watched(tmp_path):
    model = tflite_random.network(0)
    whole = Harness(tmp_path, "cortex_m4").check(model)
    profile = verify("model.tflite", "-t", "cortex_m4", "--profile")["profile"]
    assert sum(op["instructions"] for op in profile["ops"]) == pytest.approx(whole["instructions"], rel=0.03)
    assert profile["arena"] == whole["arena"] and abs(profile["stack"] - whole["stack"]) <= 64
    assert profile["plain_instructions"] > 2 * profile["instructions"]


def test_the_benchmark_prints_ops_and_totals():
    def bench(*arguments):
        return subprocess.check_output([ROOT / "bench/networks", *arguments], text=True,
                                       env={**os.environ, "NPURULES_BUILD": str(BUILD)})

    assert re.search(r"CONV_2D_1 +\w+ +1x6x6x16 +73,728 +[\d,]+ +[\d.]+% +[\d.]+ +[\d,]+", bench("-t", "portable"))
    totals = bench("--totals", "-tcortex_m55", DIGITS, small_model())
    assert re.search(r"digits .*\nsmall .*\nThe geometric mean", totals)
