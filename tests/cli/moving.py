"""Graphs of ops that only move data, their meaning in numpy, and a runner for the model.c that they compile to."""

import json
import math
import re
import subprocess
from pathlib import Path

import numpy as np
from conftest import compile_graph

WIDTHS = {"bool": 1, "uint8": 1, "float16": 2, "float32": 4, "dual": 5, "int64": 8, "complex128": 16}
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
LEAST, MOST = -(2**63), 2**63 - 1

# Reads the inputs and constants from stdin, and writes the outputs. Each space is a heap block of its exact size.
RUNNER = """#include "model.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void kernel(void *user, int op) { (void)user, fprintf(stderr, "left: %s", model_ops[op].name), exit(1); }
int main(void) {
    void *spaces[model_space_count];
    const model_tensor *t;
    for (int s = 0; s < model_space_count; s++)
        spaces[s] = model_spaces[s].size ? memset(malloc(model_spaces[s].size), 0xA5, model_spaces[s].size) : NULL;
    for (int k = 0; k < 2; k++)
        for (t = k ? model_constants : model_inputs; t->name; t++)
            if (t->size && fread(model_address(spaces, t), 1, t->size, stdin) != t->size)
                return 2;
    model_run(spaces, kernel, NULL);
    for (t = model_outputs; t->name; t++)
        if (t->size)
            fwrite(model_address(spaces, t), 1, t->size, stdout);
    for (int s = 0; s < model_space_count; s++)
        free(spaces[s]);
    return 0;
}
"""


def run_model(given, command=("gcc", "-O1"), folder="out"):
    Path("runner.c").write_text(RUNNER)
    subprocess.run([*command, *STRICT, "-I", folder, "runner.c", f"{folder}/model.c", "-o", "runner"], check=True)
    return subprocess.run(["./runner"], input=given, stdout=subprocess.PIPE, check=True).stdout


def kernel_calls():
    """The ops for which model.c calls the kernel, in order."""
    return [int(op) for op in re.findall(r"^ +{NULL, (\d+), 0},$", Path("out/model.c").read_text(), re.M)]


def sliced(x, starts, ends, axes=None, steps=None):
    for axis, start, end, step in zip(axes or range(len(starts)), starts, ends, steps or [1] * len(starts)):
        n, back = x.shape[axis], step < 0
        start, end = (bound + n if bound < 0 else bound for bound in (start, end))
        picks = range(max(0, min(start, n - back)), max(-back, min(end, n - back)), step)
        x = x.take(np.array(picks if n else [], int), axis)
    return x


def padded(x, value, pads, mode="constant", axes=None):
    """Written by index, since numpy 1.24 does not wrap periodically where a pad is longer than its axis."""
    axes = range(x.ndim) if axes is None else axes
    for axis, before, after in zip(axes, pads, pads[len(axes):]):
        x = x.take(np.arange(max(-before, 0), x.shape[axis] + min(after, 0)), axis)
        n = x.shape[axis]
        at = np.arange(-max(before, 0), n + max(after, 0))
        if mode == "constant":
            filler = np.broadcast_to(value, [1 if a == axis % x.ndim else e for a, e in enumerate(x.shape)])
            x, at = np.concatenate([x, filler], axis), np.where((at < 0) | (at >= n), n, at)
        elif mode == "edge" or n <= 1:
            at = at.clip(0, n - 1)
        else:
            at = at % n if mode == "wrap" else n - 1 - abs(at % (2 * n - 2) - (n - 1))
        x = x.take(at, axis)
    return x


def depth_to_space(x, blocksize, mode="DCR"):
    (n, c, h, w), b = x.shape, blocksize
    parts = x.reshape(n, b, b, c // b**2, h, w).transpose(0, 3, 4, 1, 5, 2)
    if mode == "CRD":
        parts = x.reshape(n, c // b**2, b, b, h, w).transpose(0, 1, 4, 2, 5, 3)
    return parts.reshape(n, c // b**2, h * b, w * b)


def space_to_depth(x, blocksize):
    (n, c, h, w), b = x.shape, blocksize
    return x.reshape(n, c, h // b, b, w // b, b).transpose(0, 3, 5, 1, 2, 4).reshape(n, c * b * b, h // b, w // b)


MEANINGS = {
    "Transpose": lambda x, perm: x.transpose(perm),
    "Slice": sliced,
    "Split": lambda x, axis, split: np.split(x, np.cumsum(split)[:-1], axis),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Pad": lambda x, _=None, value=None, **attrs: padded(x, np.zeros((), x.dtype) if value is None else value, **attrs),
    "Tile": lambda x, repeats: np.tile(x, repeats),
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "DepthToSpace": depth_to_space,
    "SpaceToDepth": space_to_depth,
    "Gather": lambda x, indices, axis: x.take(np.array(indices, int), axis),
    "Reshape": lambda x, shape: x.reshape(shape),
}


class Graph:
    """A graph with the value of each tensor. An element is a string of random bytes."""

    def __init__(self):
        self.json = {"inputs": [], "outputs": [], "tensors": [], "ops": []}
        self.values, self.dtypes, self.noise = {}, {}, np.random.default_rng(1)

    def tensor(self, value, dtype, **fields):
        name = f"t{len(self.values)}"
        self.values[name], self.dtypes[name] = value, dtype
        self.json["tensors"].append({"name": name, "dtype": dtype, "shape": list(value.shape), **fields})
        return name

    def input(self, shape, dtype="float32", constant=False):
        value = np.frombuffer(self.noise.bytes(math.prod(shape) * WIDTHS[dtype]), f"V{WIDTHS[dtype]}").reshape(shape)
        name = self.tensor(value, dtype, constant=constant)
        self.json["inputs"] += [] if constant else [name]
        return name

    def op(self, kind, *inputs, output=True, **attrs):
        """Adds an op, and gives its outputs."""
        values = MEANINGS[kind](*map(self.values.get, inputs), **attrs)
        values = values if isinstance(values, list) else [values]
        outputs = [self.tensor(np.asarray(value), self.dtypes[inputs[0]]) for value in values]
        if kind == "Gather":
            attrs["indices"] = np.array(attrs["indices"], int).ravel().tolist()
        self.json["ops"].append(dict(name=outputs[0], type=kind, inputs=inputs, outputs=outputs, attrs=attrs))
        self.json["outputs"] += outputs if output else []
        return outputs

    def compile(self, *options):
        return compile_graph(self.json, *(options if "--target" in options else ("--target", "portable", *options)))

    def check(self, *command):
        """Builds and runs what `compile` wrote, which must leave nothing to a kernel and give numpy's outputs."""
        constants = [tensor["name"] for tensor in self.json["tensors"] if tensor.get("constant")]
        given = b"".join(self.values[name].tobytes() for name in self.json["inputs"] + constants)
        found, at = run_model(given, command), 0
        for name in self.json["outputs"]:
            expected = self.values[name].tobytes()
            agrees, at = found[at:at + len(expected)] == expected, at + len(expected)
            assert agrees, json.dumps([[op, self.values[op["inputs"][0]].shape, self.dtypes[name]]
                                       for op in self.json["ops"] if name in op["outputs"]])
        assert at == len(found)


def add_random_op(graph, draw, x, output):
    """Applies some valid op to the tensor x, and gives its outputs."""
    shape, dtype = graph.values[x].shape, graph.dtypes[x]
    rank, small = len(shape), graph.values[x].size < 400
    kinds = ["Transpose", "Slice", "Reshape"] + ["Split", "Gather"] * (rank > 0)
    kinds += (["Pad", "Pad", "Tile", "Expand"] + ["Concat"] * (rank > 0)) * small
    blocks = [b for b in (3, 2, 1) if rank == 4]
    kind = draw.choice(kinds + ["DepthToSpace", "SpaceToDepth"] * 2 * (rank == 4))
    axes = [a - draw.choice([0, rank]) for a in draw.sample(range(rank), draw.randint(min(rank, 1), min(rank, 3)))]
    axis, inputs = axes[0] if axes else 0, [x]
    if kind == "Transpose":
        attrs = {"perm": draw.sample(range(rank), rank)}
    elif kind == "Reshape":
        attrs = {"shape": draw.sample(shape, rank)}
    elif kind == "Slice":
        steps = [draw.choice([1, 1, 1, 2, 3, -1, -1, -2, LEAST, MOST]) for _ in axes]
        bounds = [[draw.choice([far, far, -far // 2, draw.randint(-shape[a] - 1, shape[a] + 1)][:: draw.choice([1, 3])])
                   for far in ([LEAST, MOST] if step > 0 else [MOST, LEAST])] for a, step in zip(axes, steps)]
        attrs = {"starts": [b[0] for b in bounds], "ends": [b[1] for b in bounds], "axes": axes, "steps": steps}
    elif kind == "Split":
        cuts = sorted(draw.randint(0, shape[axis]) for _ in range(draw.randint(0, 3)))
        attrs = {"axis": axis, "split": np.diff([0, *cuts, shape[axis]]).tolist()}
    elif kind == "Gather":
        n, of_indices = shape[axis], draw.choice([[], [1], [2], [5], [2, 3], [40], [0]] if small else [[], [2]])
        of_indices = of_indices if n else [0]
        indices = np.array([draw.randrange(-n, n) for _ in range(math.prod(of_indices))], int).reshape(of_indices)
        attrs = {"axis": axis, "indices": indices}
    elif kind == "Pad":
        mode = draw.choice(["constant", "edge", "reflect", "wrap"]) if all(shape) else "constant"
        crop = [shape[a] // 2 if mode == "constant" else (shape[a] - 1) // 2 for a in axes]
        pads = [draw.choice([0, 1, 2, -most, draw.randint(0, 24 // len(axes))]) for most in crop * 2]
        attrs = {"pads": pads, "mode": mode, "axes": axes}
        inputs += ["", graph.input([], dtype, draw.random() < 0.5)] if draw.random() < 0.5 else []
    elif kind == "Tile":
        attrs = {"repeats": [draw.choice([1, 1, 2, 3] * 5 + [0]) for _ in shape]}
    elif kind == "Expand":
        grown = [draw.choice([1, 2, 3, 9]) if n == 1 else draw.choice([1, n]) for n in shape]
        attrs = {"shape": draw.choice([[], [1], [2]]) + grown}
    elif kind == "Concat":
        other = [draw.randint(0, 4) if a == axis % rank else n for a, n in enumerate(shape)]
        inputs += [draw.choice([x, graph.input(other, dtype, draw.random() < 0.3)]) for _ in range(draw.randint(0, 3))]
        attrs = {"axis": axis}
    elif kind == "DepthToSpace":
        attrs = {"blocksize": next(b for b in blocks if shape[1] % b**2 == 0), "mode": draw.choice(["DCR", "CRD"])}
    else:
        attrs = {"blocksize": next(b for b in blocks if shape[2] % b == shape[3] % b == 0)}
    return graph.op(kind, *inputs, output=output, **attrs)


def random_chains(draw, count):
    graph = Graph()
    for _ in range(count):
        shape = [draw.choice([1, 1, 2, 2, 3, 4, 4, 6, 9] * 4 + [0]) for _ in range(draw.choice([0, 1, 2, 3, 4, 4, 5]))]
        x = graph.input(shape, draw.choice(list(WIDTHS)), draw.random() < 0.1)
        for left in reversed(range(draw.randint(1, 5))):
            x = draw.choice(add_random_op(graph, draw, x, left == 0 or draw.random() < 0.4))
    return graph
