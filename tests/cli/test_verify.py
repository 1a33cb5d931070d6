"""`npurules verify`: that it passes sound code, and that it catches and places each kind of fault."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import RECOMMENDER, ROOT, compile_graph, npurules, write

SHARED_MODELS = ROOT.parent / "shared" / "data" / "models"
VARIANTS = {"ascend950": {"one_axis", "aligned", "gather", "dynamic", "scatter"},
            "ascend910b": {"small_tail", "small_tail_dynamic", "aligned", "generic"}}

PAIR_MODEL = """
template <typename T>
void JoinPair(LocalTensor<T> &y, LocalTensor<T> &a, LocalTensor<T> &b, uint32_t rows, uint32_t wa, uint32_t wb) {
    uint32_t cols = wa + wb;
    NPR_REQUIRE(cols * sizeof(T) <= 64, "rows of %u elements", cols);
    for (uint32_t row = 0; row < rows; row++)
        for (uint32_t k = 0; k < cols; k++)
            y.SetValue(row * cols + k, k < wa ? a.GetValue(row * wa + k) : b.GetValue(row * wb + k - wa));
}
"""
PAIR_CALL = "JoinPair($(output.name), $for(x in inputs)$(x.name), $end$rows$for(x in inputs), $(x.width)$end);"


def verify(*arguments, status=0, **options):
    return json.loads(npurules("verify", "--json", *arguments, status=status, **options).stdout)


def request(*widths, rows=7, dtype="float16", total=None, **fields):
    return {"op": "concat", "dtype": dtype, "inputs": [{"shape": [rows, width]} for width in widths],
            "output": {"shape": [rows, total or sum(widths)]}, **fields}


def requests(*items):
    return write("requests.jsonl", "".join(json.dumps(item) + "\n" for item in items))


def own_variants(**variants):
    """A target with further variants, each given as its condition and its template."""
    rules = "".join(f'rule "{name}" {{ before = "one_axis", when = "{when}", use = "{name}" }},'
                    for name, (when, _) in variants.items())
    templates = "".join(f"{name} = [==[{text}\n]==]," for name, (_, text) in variants.items())
    return write("chip.lua", f'return {{ extends = "ascend950", decisions = {{ concat_variant = {{ {rules} }} }},'
                             f"templates = {{ {templates} }} }}")


def edited_rules(name, old, new):
    """The options that choose a copy of the shipped rules with one change."""
    shutil.copytree(ROOT / "rules", "rules")
    text = Path("rules", name).read_text()
    assert old in text
    Path("rules", name).write_text(text.replace(old, new))
    return "--rules-path", "rules"


def outcomes(summary):
    return {(failure.get("variant"), failure["kind"]) for failure in summary["failures"]}


def graph_of(*shapes, dtype="float16", name="join"):
    inputs = [f"{name} in {i}" for i in range(len(shapes))]
    output = [shapes[0][0], sum(shape[1] for shape in shapes)]
    return {"inputs": inputs, "outputs": ["out"],
            "tensors": [{"name": n, "dtype": dtype, "shape": s} for n, s in zip(inputs + ["out"], [*shapes, output])],
            "ops": [{"name": name, "type": "Concat", "inputs": inputs, "outputs": ["out"], "attrs": {"axis": -1}}]}


@pytest.mark.parametrize("target", VARIANTS)
def test_sweep_reaches_every_variant(target):
    summary = verify("-t", target)
    assert set(summary["variants"]) == VARIANTS[target]
    assert (summary["verified"], summary["failed"], summary["unreached"]) == (300, 0, [])
    assert summary["symbolic"] > 50 and summary["kernel_runs"] > 500


def test_sweep_follows_its_seed_and_names_what_it_missed():
    first, again, other = (verify("--sweep", 30, "--seed", seed) for seed in (5, 5, 6))
    assert first == again and first["variants"] != other["variants"]
    text = npurules("verify", "--sweep", 2).stdout
    assert "never reached: aligned, dynamic, gather, one_axis" in text and "not on hardware" in text


def test_nothing_verified_is_a_failure():
    assert "no on-chip concat routine" in npurules("verify", "-t", "kirin9030", status=1).stdout
    assert "give a graph" in npurules("verify", "-t", "portable", status=2).stderr
    assert len(verify(requests({"op": "target"}), status=1)["skipped"]) == 1


def test_raised_threshold_is_caught_and_reproduced():
    setting = "vector_bytes=512"
    summary = verify("--set", setting, "--sweep", 60, status=1)
    assert outcomes(summary) == {("one_axis", "precondition")}
    failure = summary["failures"][0]
    bind = [f"--bind={symbol}={value}" for symbol, value in failure.get("bindings", {}).items()]
    again = verify("--set", setting, requests(failure["request"]), *bind, status=1)
    assert again["failures"][0]["message"] == failure["message"]


@pytest.mark.parametrize("target, file, old, new, outcome", [
    ("ascend950", "ascend/concat/registers_text.lua", "$(first.scaled_width)", "$(first.width)",
     ("gather", "wrong data")),
    ("ascend950", "ascend/concat/registers_text.lua", ", true$end", "$end", ("dynamic", "wrong data")),
    ("ascend950", "ascend/concat/registers_text.lua", ".dst_col_offsets", ".offsets", ("one_axis", "compile error")),
    ("ascend950", "ascend/concat/registers.lua", "not contiguous_inputs or ", "", ("gather", "precondition")),
    ("ascend950", "ascend/concat/registers.lua", " or any(x.repeated for x in inputs)", "", ("gather", "precondition")),
    ("ascend950", "ascend/common/concat.lua", "($rows, concat", "($rows + 1, concat", ("aligned", "stray write")),
    ("ascend910b", "ascend/concat/transposing_text.lua", "pass_repeats * offset", "offset",
     ("small_tail", "precondition")),
    ("ascend910b", "ascend/concat/transposing_text.lua", "&$(x.name)$else", "nullptr$else",
     ("small_tail", "precondition")),
])
def test_broken_rules_are_caught(target, file, old, new, outcome):
    summary = verify("-t", target, *edited_rules(file, old, new), "--sweep", 150, status=1)
    assert outcome in outcomes(summary) and summary["verified"] > 20


def test_too_little_scratch_is_caught():
    summary = verify("-t", "ascend910b", "--set", "tmp_unit_bytes=8KiB", "--sweep", 150, status=1)
    assert ("generic", "precondition") in outcomes(summary) and summary["verified"] > 20


def test_sweep_has_small_tails_of_several_passes():
    one_pass = 'NPR_REQUIRE(concat_context.total_row_num <= tiling.max_orig_row_num); ConcatExtendV2(concat'
    rules = edited_rules("ascend/concat/transposing_text.lua", "ConcatExtendV2(concat", one_pass)
    assert outcomes(verify("-t", "ascend910b", *rules, "--sweep", 60, status=1)) == {("small_tail", "precondition")}


@pytest.mark.parametrize("compiler", ["c++", "clang++"])
def test_each_fault_is_blamed_on_its_own_case(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    faults = [("Unknown(y);", "compile error"), ("if (true) {", "compile error"), ("Picky<half>();", "compile error"),
              ("Picky<half>();", "compile error"), ("Undefined();", "compile error"),
              ("NPR_REQUIRE(5 % 2 == 0);", "precondition"), ("__builtin_trap();", "crash"), ("exit(0);", "crash"),
              ("for (;;) getpid();", "hang"), ("((half *)y.GetPhyAddr())[-1] = {};", "stray write"),
              ("*(half *)y.GetPhyAddr(y.GetSize()) = {};", "stray write"), ("*y.GetPhyAddr() = {};", "compile error"),
              ("x1.SetValue(0, {});", "stray write"),
              ('puts("verdict 1 0 passed:");', "wrong data")]
    target = own_variants(**{f"v{i}": (f"surely(rows == {i + 1})", text) for i, (text, _) in enumerate(faults)})
    model = write("model.h", "void Undefined();\ntemplate <class T> void Picky() { static_assert(sizeof(T) == 1); }")
    file = requests(*(request(3, 5, rows=rows) for i in range(len(faults)) for rows in (i + 1, 99)))
    summary = verify("-t", target, "--model", model, file, status=1, env={**os.environ, "CXX": compiler})
    assert [(f["case"], f["variant"], f["kind"], f["request"]) for f in summary["failures"]] == [
        (f"requests.jsonl:{2 * i + 1}", f"v{i}", kind, request(3, 5, rows=i + 1)) for i, (_, kind) in enumerate(faults)]
    assert summary["verified"] == len(faults)


def test_blame_does_not_depend_on_the_compilers_wording():
    os.chmod(write("silent", '#!/bin/sh\nexec c++ "$@" 2>/dev/null\n'), 0o755)
    target = own_variants(broken=("surely(rows == 2)", "Unknown();"))
    file = requests(*(request(3, 5, rows=rows) for rows in (1, 2, 3)))
    summary = verify("-t", target, file, status=1, env={**os.environ, "CXX": "./silent"})
    assert [failure["case"] for failure in summary["failures"]] == ["requests.jsonl:2"] and summary["verified"] == 2


def test_users_model():
    def target(limit):
        when = f"#inputs == 2 and not any_gapped and surely(output.width * element_bytes <= {limit})"
        return own_variants(pair=(when, PAIR_CALL))
    model = write("my models/pair.h", PAIR_MODEL)
    assert verify("-t", target(64), "--model", model, "--sweep", 80)["variants"]["pair"]["verified"] > 3
    assert outcomes(verify("-t", target(64), "--sweep", 80, status=1)) == {("pair", "compile error")}
    summary = verify("-t", target(128), "--model", model, "--sweep", 80, status=1)
    assert summary["failures"][0]["message"].startswith("JoinPair needs cols * sizeof(T) <= 64: rows of ")
    assert "bad.h:1" in npurules("verify", "--sweep", 1, "--model", write("bad.h", "nonsense"), status=1).stderr


def test_symbols():
    open_sum = requests(request("a", "2*b+1", rows="rows", total="align(c,8)", contiguous_inputs=True))
    assert verify(open_sum)["kernel_runs"] >= 3
    assert verify(open_sum, "--bind", "a=5", "--bind", "b=1", "--bind", "c=8", "--bind", "rows=2")["kernel_runs"] == 1
    assert outcomes(verify(open_sum, "--bind", "a=50", "--bind", "c=8", status=1)) == {("dynamic", "not run")}
    text = npurules("verify", open_sum, "--bind", "rows=70000", status=1).stdout
    assert "--bind rows=70000" in text and "70000 rows" in text
    assert verify(open_sum, "--set", "symbol_prefix=size_")["symbolic"] == 1


def test_chosen_values_stay_within_a_smaller_scratch_buffer():
    file = requests(*[request("a", "b", total="a+b", small_tail=True)] * 10)
    assert verify("-t", "ascend910b", "--set", "small_tail_tmp_max_bytes=32KiB", file)["verified"] == 10


def test_users_names_never_become_code():
    named = request("errno", "int", total="errno+int")
    named["inputs"][0]["name"], named["inputs"][1]["name"], named["output"]["name"] = "class", "t", "concat_tiling"
    assert verify(requests(named))["verified"] == 1
    graph = graph_of([4, 3], [4, 5], name='*/ concat_0( "\n#error \\')
    compile_graph(graph)
    assert verify("graph.json")["verified"] == verify("out")["verified"] == 1


def test_refusals_are_skipped_but_bad_requests_fail():
    refused = request(3, 5, output={"shape": [7, 8], "padded": True})
    summary = verify(requests(refused, request(3, 5)))
    assert summary["verified"] == 1 and "must be dense" in summary["skipped"][0]["reason"]
    huge = request(3, 5, rows=1 << 30, trust_layout=True)
    summary = verify(requests(request(3, 5, smal_tail=True), [], request(3, 5), huge), status=1)
    assert [failure["kind"] for failure in summary["failures"]] == ["bad request", "bad request", "not run"]
    assert summary["verified"] == 1


def test_a_hazard_is_refused_and_if_trusted_is_a_warning():
    gapped = request(3, 5, dtype="int8")
    gapped["inputs"][0]["padded"] = True
    assert "misplaces gapped rows" in verify(requests(gapped), status=1)["skipped"][0]["reason"]
    trusted = requests({**gapped, "trust_layout": True})
    assert "warning: requests.jsonl:1: only trust_layout lets" in npurules("verify", trusted).stderr
    assert verify("requests.jsonl")["warnings"][0]["cases"] == ["requests.jsonl:1"]


@pytest.mark.parametrize("target", ["ascend950", "ascend910b", "kirin9030"])
def test_every_concat_of_the_recommender(target):
    concats = [op["concat"] for op in compile_graph(RECOMMENDER, "-t", target)["ops"] if "concat" in op]
    summary = verify("-t", target, RECOMMENDER)
    assert summary == verify("-t", target, "out")
    assert summary["families"] == {"concat": {"verified": 8, "failed": 0}, "copy": {"verified": 1, "failed": 0}}
    assert (summary["verified"], summary["addresses"], summary["skipped"]) == (9, 3, [])
    assert summary["entries"] == (0 if target == "kirin9030" else 9)
    assert summary["kernel_runs"] == sum(run["count"] for concat in concats for run in concat.get("tiles", []))
    assert summary["copies"] == sum(len(concat.get("copies", [])) for concat in concats)


def test_graph_without_concats_passes():
    graph = graph_of([4, 3], [4, 5])
    graph["ops"][0]["type"] = "Add"
    assert "no concats" in npurules("verify", write("graph.json", graph)).stdout


def test_copies_of_elements_smaller_than_a_byte():
    assert verify(write("graph.json", graph_of([4, 6], [4, 2], dtype="int4")))["copies"] == 2


@pytest.mark.parametrize("target, path, value, message", [
    ("ascend950", "tiles 0 count", 3, "those before end at row"),
    ("ascend950", "tiles 1 count", 2, "the tiles cover"),
    ("ascend950", "tiles 1 kernel", 0, "made for other rows"),
    ("ascend950", "tiles 1 kernel", 7, "there is no kernel 7"),
    ("ascend950", "tiles 0 rows", "many", "rows must be a whole number"),
    ("ascend950", "widths 0", 31, "made for other rows, widths"),
    ("kirin9030", "copies 1 offset", 29, "column 29 should hold column 29 of input 0"),
    ("kirin9030", "copies 1 offset", 31, "writes past the end"),
    ("kirin9030", "copies 0 source_stride", 31, "reads past its end"),
    ("kirin9030", "copies 0 rows", 1999, "row 1999, column 0 should hold column 0 of input 0, but was never written"),
])
def test_corrupted_plan(target, path, value, message):
    plan = compile_graph(graph_of([2000, 30], [2000, 50]), "-t", target)
    *parents, last = [int(key) if key.isdigit() else key for key in path.split()]
    member = plan["ops"][0]["concat"]
    for key in parents:
        member = member[key]
    member[last] = value
    write("out/plan.json", plan)
    assert message in verify("-t", target, "out", status=1)["failures"][0]["message"]


def test_a_folder_is_checked_against_its_own_target():
    compile_graph(RECOMMENDER, "--target", "ascend910b")
    assert verify("out")["target"] == "ascend910b"


def test_a_folder_is_checked_against_its_own_rule_file_and_settings():
    rules = write("chips/mine.lua", 'return { extends = "ascend910b", memory = { ub = 64 * KiB } }')
    plan = compile_graph(graph_of([9000, 32], [9000, 64]), "-t", rules, "--set", "ub_reserve=0")
    assert verify("out")["target"] == "mine"
    assert verify("out", "--set", "ub_reserve=32KiB", status=1)["failed"] == 1
    write("out/plan.json", {**plan, "rules": {"target": rules, "settings": ["ub_reserve=32KiB"]}})
    assert verify("out", status=1)["failed"] == 1
    write("out/plan.json", plan)
    Path("chips").rename("moved")
    assert "made with the target chips/mine.lua, which does not load" in npurules("verify", "out", status=1).stderr
    assert verify("out", "-t", "moved/mine.lua")["verified"] == 1
    write(rules, 'return { extends = "ascend910b" }')
    assert "made for a ub of 65536 bytes" in npurules("verify", "out", status=1).stderr


def test_a_plan_that_names_no_rules_keeps_its_targets_reserve():
    plan = compile_graph(graph_of([2, 24000], [2, 24000]), "-t", "ascend910b", "--set", "ub_reserve=0")
    del plan["rules"]
    write("out/plan.json", plan)
    assert verify("out", status=1)["failed"] == 1 and verify("out", "--set", "ub_reserve=0")["ok"]
    write("out/plan.json", {**plan, "target": "elsewhere"})
    assert "name its file with --target" in npurules("verify", "out", status=1).stderr


def test_folder_is_checked_as_it_lies():
    plan = compile_graph(RECOMMENDER)
    assert "this target's ub has 65536" in npurules("verify", "out", "--set", "ub=64KiB", status=1).stdout
    source = Path("out/kernels.h").read_text()
    a_row_short = re.sub(r"(?s)(void concat_4\(.*?uint32_t>\(\d+)", r"\1 - 1", source)
    write("out/kernels.h", a_row_short.replace("{3, 5, }", "{3, five, }"))
    summary = verify("out", status=1)
    assert [(f["case"], f["kernel"], f["kind"]) for f in summary["failures"]] == [
        ("op flags", "concat_0", "compile error"), ("op small", "concat_4", "wrong data")]
    line = source[:source.index("{3, 5, }")].count("\n") + 1
    assert summary["failures"][0]["message"].startswith(f"kernels.h:{line}:")
    assert summary["failures"][1]["request"] == plan["kernels"][4]["request"] and summary["verified"] == 7
    write("out/plan.json", {**plan, "ops": [None, *plan["ops"]]})
    assert "not a plan" in npurules("verify", "out", status=1).stderr
    write("out/plan.json", "{")
    assert "plan.json: line 1" in npurules("verify", "out", status=1).stderr


@pytest.mark.parametrize("arguments", [["--sweep", "0"], ["--seed", "x"], ["--bind", "n"], ["--bind", "n=0"],
                                       [RECOMMENDER, "--sweep", "5"], [RECOMMENDER, "--bind", "n=2"]])
def test_misuse(arguments):
    assert arguments[-2] in npurules("verify", *arguments, status=2).stderr


def test_compiles_once_and_cleans_up(tmp_path):
    Path("scratch space").mkdir()
    write("counting", '#!/bin/sh\necho run >> runs\nexec c++ "$@"\n')
    os.chmod("counting", 0o755)
    env = {**os.environ, "TMPDIR": str(tmp_path / "scratch space")}
    verify("--sweep", 40, env={**env, "CXX": "./counting -g0"})
    assert Path("runs").read_text() == "run\n"
    assert "name it in CXX" in npurules("verify", "--sweep", 1, status=1, env={**env, "CXX": "./absent"}).stderr
    assert os.listdir("scratch space") == []


def test_headers_are_free_of_warnings():
    includes = "".join(f'#include "{header}"\n' for header in sorted((ROOT / "model").glob("*.h")))
    subprocess.run(["c++", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", write("all.cpp", includes)],
                   check=True)


@pytest.mark.skipif(not SHARED_MODELS.is_dir(), reason="the example networks are not at hand")
@pytest.mark.parametrize("target", VARIANTS)
def test_example_networks(target):
    for name in ("fastestdet", "ultraface"):
        assert verify("-t", target, SHARED_MODELS / f"{name}.json")["entries"] > 0
