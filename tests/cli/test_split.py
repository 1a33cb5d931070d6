"""`split` against a plain walk, on seeded arenas. The engine hurries past plain blocks, and must miss no cut."""

import random

import pytest
from conftest import evaluate, write

FLAGS = ["fixed_addr", "first_continuous", "last_continuous", "child", "zero_copy"]

# The rules for split_cut, and the same in Python.
CUTS = {
    "shipped": ("", lambda block, full, in_group, fixed: not in_group and (block.get("first_continuous") or full)),
    "always": ("replace = true, rule 'all' { cut = true }", lambda block, full, in_group, fixed: True),
    "early": ("replace = true, rule 'all' { cut = 'not run_full' }", lambda block, full, in_group, fixed: not full),
    "fixed": (
        "replace = true, rule 'all' { cut = 'run_fixed and run_full' }",
        lambda block, full, in_group, fixed: fixed and full,
    ),
}


def arena(seed):
    rng = random.Random(seed)
    share, end, blocks = rng.choice([0, 0.02, 0.1, 0.4]), rng.choice([0, 64]), []
    for _ in range(rng.randrange(120)):
        blocks.append({"offset": end, **{flag: True for flag in FLAGS if rng.random() < share}})
        end += rng.choice([0, 32, 64, 700])
    return {"op": "split", "blocks": blocks, "reuse_end": end, "split_size": rng.choice([1, 64, 500, 5000])}


def walked(request, cuts):
    segments, start, in_group, fixed = [], None, False, False
    for block in request["blocks"]:
        if block.get("child") or block.get("zero_copy"):
            continue
        offset = block["offset"]
        start = offset if start is None else start
        if cuts(block, offset - start >= request["split_size"], in_group, fixed):
            if offset > start:
                segments.append({"offset": start, "size": offset - start, "fixed_addr": fixed})
            start, fixed = offset, False
        fixed = fixed or "fixed_addr" in block
        in_group = "last_continuous" not in block and (in_group or "first_continuous" in block)
    start = segments[-1]["offset"] + segments[-1]["size"] if segments else 0
    if request["reuse_end"] > start:
        segments.append({"offset": start, "size": request["reuse_end"] - start, "fixed_addr": fixed})
    return segments


@pytest.mark.parametrize("name", CUTS)
def test_segments_are_those_of_a_plain_walk(name):
    rules, cuts = CUTS[name]
    target = write("cuts.lua", f"return {{ extends = 'ascend950', decisions = {{ split_cut = {{ {rules} }} }} }}")
    requests = [arena(seed) for seed in range(300)]
    for request, result in zip(requests, evaluate(requests, "--target", target)):
        assert result["segments"] == walked(request, cuts)
