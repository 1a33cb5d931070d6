#!/usr/bin/env python3
"""Prints recommender.json: one device's share of a click-through model in the style of DLRM.

It has the 13 dense and 26 categorical features of the Criteo logs, with embeddings of mixed widths, sharded over eight
devices. It shows what image models do not: narrow concats in several dtypes, collectives and an atomic output.
"""

from __future__ import annotations

import json
from typing import Any

BATCH = 2048
Json = dict[str, Any]

tensors: dict[str, Json] = {}
inputs: list[str] = []
ops: list[Json] = []


def tensor(name: str, dtype: str, shape: list[int], **more: bool) -> str:
    tensors[name] = {"name": name, "dtype": dtype, "shape": shape, **more}
    return name


def graph_input(name: str, dtype: str, width: int) -> str:
    inputs.append(name)
    return tensor(name, dtype, [BATCH, width])


def op(name: str, kind: str, operands: list[str], dtype: str = "", shape: list[int] | None = None, **more: Any) -> str:
    """Adds an op whose one output has its name, and by default the dtype and shape of its first operand."""
    like = tensors[operands[0]]
    ops.append({"name": name, "type": kind, "inputs": operands, "outputs": [name], **more})
    return tensor(name, dtype or like["dtype"], shape or like["shape"])


def concat(name: str, parts: list[str], axis: int = 1) -> str:
    shape = list(tensors[parts[0]]["shape"])
    shape[axis] = sum(tensors[part]["shape"][axis] for part in parts)
    return op(name, "Concat", parts, shape=shape, attrs={"axis": axis})


def embed(name: str, ids: str, rows: int, width: int, dtype: str) -> str:
    table = tensor(f"{name}.table", dtype, [rows, width], constant=True)
    return op(name, "EmbeddingBag", [table, ids], dtype, [BATCH, width])


def mlp(name: str, x: str, widths: list[int]) -> str:
    for layer, width in enumerate(widths):
        weight = tensor(f"{name}{layer}.weight", "float16", [tensors[x]["shape"][1], width], constant=True)
        x = op(f"{name}{layer}", "MatMul", [x, weight], shape=[BATCH, width], workspaces=[256 * 1024])
        x = op(f"{name}{layer}.relu", "Relu", [x]) if width > 1 else x
    return x


def collective(name: str, kind: str, members: list[str]) -> list[str]:
    results = [tensor(f"{name}.{i}", tensors[x]["dtype"], tensors[x]["shape"]) for i, x in enumerate(members)]
    ops.append({
        "name": name, "type": kind, "inputs": members, "outputs": results, "format": "{hi.hcom0*}{i*}{o*}{ws*}{t}",
        "continuous_inputs": True, "continuous_outputs": True, "fixed_addr": True, "workspaces": [65536, 512],
    })
    return results


def embedding_groups(ids: list[str]) -> list[str]:
    """Rare features get narrow float16 vectors, frequent ones wide ones, and huge tables are quantised."""
    groups = [
        ("tiny", "float16", 100, [3, 2, 4, 3, 5, 2]),
        ("small", "float16", 10_000, [8] * 6),
        ("large", "float16", 1_000_000, [32, 64, 32, 64]),
        ("hashed", "int8", 10_000_000, [12, 20, 12, 24, 10, 18]),
        ("bias", "float32", 100_000, [1] * 4),
    ]
    features = iter(ids)
    return [
        concat(name, [embed(f"{name}{i}", next(features), rows, width, dtype) for i, width in enumerate(widths)])
        for name, dtype, rows, widths in groups
    ]


def build() -> list[str]:
    dense = graph_input("dense", "float32", 13)
    ids = [graph_input(f"feature{i}", "int64", 1) for i in range(26)]
    flags = concat("flags", [graph_input(f"{name}_flags", "bool", n) for name, n in [("user", 3), ("item", 5)]])
    weights = graph_input("sample_weights", "float32", 1)

    crossed = embed("crossed", op("cross_hash", "HashCross", [concat("cross_keys", ids[:3])], shape=[BATCH, 1]),
                    1_000_000, 16, "float16")
    exchanged = collective("exchange", "AllToAll", embedding_groups(ids))
    halves = [
        x if tensors[x]["dtype"] == "float16" else op(f"{x}.half", "Cast", [x], "float16") for x in [*exchanged, flags]
    ]
    bottom = mlp("bottom", op("dense.half", "Cast", [dense], "float16"), [512, 256, 64])
    features = concat("features", [bottom, crossed, *halves])

    towers = [op(task, "Sigmoid", [mlp(task, features, [1024, 512, 256, 1])]) for task in ("click", "purchase")]
    stacked = concat("stacked", [op(f"{x}.row", "Reshape", [x], shape=[1, BATCH]) for x in towers], axis=0)
    scores = op("scores", "Cast", [stacked], "float32")
    # An input of the graph cannot join a group, so an Identity copies it in.
    totals = collective("totals", "AllReduce", [op("scores.sum", "ReduceSum", [scores], shape=[2]),
                                                op("sample_weights.copy", "Identity", [weights])])
    return [scores, op("calibration", "Histogram", [scores, *totals], shape=[2, 256], atomic_outputs=[0])]


def main() -> None:
    outputs = build()
    print(f'{{"name":"recommender","inputs":{json.dumps(inputs)},"outputs":{json.dumps(outputs)},')
    for key, entries, end in (("tensors", tensors.values(), "],"), ("ops", ops, "]}")):
        print(f'"{key}":[\n' + ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in entries) + end)


if __name__ == "__main__":
    main()
