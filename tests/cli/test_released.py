"""What users wrote against the release d8a5d3b, or stored with it, still works."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, TARGETS, compile_graph, evaluate, npurules
from replay import replay
from test_eval import validator

RELEASED = ROOT / "tests/released"
STORED = RELEASED / "stored"
GRAPH = STORED / "graph.json"
PLAN = json.loads((STORED / "plan.json").read_text())
ADDRESSES = {"offset", "allocation", "workspaces", "first_op", "last_op"}


def keeps(old, new):
    """Whether `new` has all that `old` has. Addresses may change, since a smaller arena is no break."""
    if isinstance(old, dict):
        return all(key in new and (key in ADDRESSES or keeps(value, new[key])) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(keeps, old, new))
    return old == new


@pytest.mark.parametrize("rules", [[], ["--rules-path", RELEASED / "rules"]], ids=["shipped", "stored"])
def test_the_stored_graph_gives_the_stored_files(rules):
    plan = compile_graph(GRAPH, "--target", "ascend950", *rules)
    replay(json.loads(GRAPH.read_text()), plan)
    for key in ("version", "target", "ub", "tensors", "ops", "args", "kernels"):
        assert keeps(PLAN[key], plan[key]), key
    assert plan["arena"]["io_end"] <= PLAN["arena"]["io_end"]
    for name in ("kernels.h", "pool.bin"):
        assert Path("out", name).read_bytes() == (STORED / name).read_bytes()


@pytest.mark.parametrize("target", TARGETS)
def test_stored_rule_files_are_sound_alone_and_over_the_shipped_ones(target):
    npurules("check", target, "--rules-path", RELEASED / "rules")
    shutil.copy(RELEASED / f"rules/{target}.lua", "mine.lua")
    npurules("check", "mine.lua")
    assert keeps(compile_graph(GRAPH, "-t", target, "--rules-path", RELEASED / "rules")["args"],
                 compile_graph(GRAPH, "-t", "mine.lua")["args"])


def test_the_stored_example_passes_its_specs_and_its_model():
    comet = RELEASED / "comet"
    npurules("check", comet / "comet.lua")
    npurules("test", "--target", comet / "comet.lua", "--min-coverage", 100, comet / "comet_spec.lua")
    npurules("verify", "--target", comet / "comet.lua", "--model", comet / "comet_model.h", GRAPH)
    assert "pair" in {kernel["variant"] for kernel in compile_graph(GRAPH, "-t", comet / "comet.lua")["kernels"]}


def test_the_stored_plan_and_pool_open():
    assert json.loads(npurules("verify", STORED, "--json").stdout)["verified"] == 8
    buffers = evaluate({"op": "unpool", "bytes": (STORED / "pool.bin").read_bytes().hex()})["buffers"]
    kernels = [op for op in PLAN["ops"] if op["action"] == "kernel"]
    assert [bytes.fromhex(buffers[op["name_id"]]) for op in kernels] == [op["name"].encode() + b"\0" for op in kernels]


@pytest.mark.unsanitized
def test_a_program_built_against_the_stored_header():
    subprocess.run(["cc", RELEASED / "program.c", f"-L{BUILD}", "-lnpurules", f"-Wl,-rpath,{BUILD}"], check=True)
    assert subprocess.check_output("./a.out") == (STORED / "program.txt").read_bytes()


def test_the_stored_plan_of_version_2_opens():
    folder = STORED / "version2"
    plan = json.loads((folder / "plan.json").read_text())
    assert plan["version"] == 2
    validator("plan.schema.json").validate(plan)
    replay(json.loads((folder / "graph.json").read_text()), plan)
    assert json.loads(npurules("verify", folder, "--json").stdout)["ok"]
