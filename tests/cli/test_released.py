"""What users stored with a release still opens, and a rule file that followed its guide still works."""

import json
import re
from pathlib import Path

from conftest import ROOT, compile_graph, evaluate, npurules, write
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


def test_the_stored_graph_gives_the_stored_files():
    plan = compile_graph(GRAPH, "--target", "ascend950", "--set", "max_entry_moves=0")  # It had no entries.
    replay(json.loads(GRAPH.read_text()), plan)
    for key in ("target", "ub", "tensors", "ops", "args", "kernels"):
        assert keeps(PLAN[key], plan[key]), key
    assert plan["arena"]["io_end"] <= PLAN["arena"]["io_end"]
    assert Path("out/pool.bin").read_bytes() == (STORED / "pool.bin").read_bytes()
    linkage = re.compile(r"^(inline namespace .*\n|} // namespace .*\n|static (?=__aicore__))", re.MULTILINE)
    assert linkage.sub("", Path("out/kernels.h").read_text()) == (STORED / "kernels.h").read_text()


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


def test_the_stored_folder_with_entries_opens():
    folder = STORED / "folder"
    plan = json.loads((folder / "plan.json").read_text())
    validator("plan.schema.json").validate(plan)
    replay(json.loads(GRAPH.read_text()), plan)
    summary = json.loads(npurules("verify", folder, "--json").stdout)
    assert summary["ok"] and summary["verified"] >= 8


def test_the_stored_plan_of_version_2_opens():
    folder = STORED / "version2"
    plan = json.loads((folder / "plan.json").read_text())
    assert plan["version"] == 2
    validator("plan.schema.json").validate(plan)
    replay(json.loads((folder / "graph.json").read_text()), plan)
    assert json.loads(npurules("verify", folder, "--json").stdout)["ok"]


def test_a_template_of_the_release_can_still_be_replaced():
    rules = 'return { extends = "portable", templates = { model_op = { replace = "/* op $index */" } } }'
    compile_graph(GRAPH, "-t", write("mine.lua", rules))
    assert "/* op 0 */" in Path("out/model.c").read_text()
