"""The Ethos-U targets, on whole graphs."""

import random
import subprocess
import sys

import pytest
from conftest import ROOT, compile_graph, npurules, write

SHARED = ROOT.parent / "shared"
MODES = ["sram_only", "shared_sram", "dedicated_sram"]
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="needs ../shared")


def convolutions(*channels, side=48):
    names = [f"t{i}" for i in range(len(channels))]
    return {
        "inputs": names[:1],
        "outputs": names[-1:],
        "tensors": [{"name": n, "dtype": "int8", "shape": [1, side, side, c]} for n, c in zip(names, channels)],
        "ops": [{"name": "to_" + b, "type": "Conv", "inputs": [a], "outputs": [b]} for a, b in zip(names, names[1:])],
    }


def sizes(plan):
    return {space["name"]: space["size"] for space in plan["spaces"]}


def check_run(graph, *arguments):
    plan = compile_graph(graph, *arguments)
    done = subprocess.run([sys.executable, "-B", SHARED / "conformance/check_run.py", graph, "out"],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return plan


@pytest.mark.parametrize("target", ["ethos_u55", "ethos_u65"])
@pytest.mark.parametrize("mode", MODES[:2])
def test_an_arena_in_sram_must_fit(target, mode):
    graph, needed = write("net.json", convolutions(3, 8, 8, 1)), 2 * 48 * 48 * 16
    flags = "--target", target, "--set", f"memory_mode={mode}", "--set"
    plan = compile_graph(graph, *flags, f"sram={needed}")
    assert sizes(plan)["arena"] == needed and plan["donated"] == ["t0"] and plan["version"] == 2
    message = npurules("compile", graph, "-o", "small", *flags, f"sram={needed - 1}", status=1).stderr
    for part in "arena", str(needed), str(needed - 1), '"to_t2"', '"t1"', '"t2"':
        assert part in message


@pytest.mark.parametrize("setting, cached", [([], 1), (["sram=0"], 0), (["sram=511KiB"], 1), (["sram=512KiB"], 2)])
def test_a_dedicated_sram_holds_what_fits(setting, cached):
    flags = [part for value in setting for part in ("--set", value)]
    plan = compile_graph(convolutions(1, 16, 16, 1, side=128), "--target", "ethos_u65", *flags)
    assert sizes(plan)["sram"] == cached * 256 * 1024


@pytest.mark.parametrize("setting, words", [
    ("memory_mode=sram", "sram_only"),
    ("sram=5GiB", "address all of sram"),
    ("cpu_tensor_alignment=48", "power of two"),
])
def test_check_finds_bad_settings(setting, words):
    assert words in npurules("check", "ethos_u55", "--set", setting, status=2).stderr


@needs_shared
@pytest.mark.parametrize("name, vela", [("kws", 16000), ("resnet8", 49152), ("vww", 73728), ("ad", 768)])
def test_tiny_models_need_no_more_than_vela(name, vela):
    plan = check_run(SHARED / f"data/tiny/{name}.json", "--target", "ethos_u55", "--set", "memory_mode=sram_only")
    assert sizes(plan)["arena"] <= vela and sizes(plan)["sram"] == 0


@needs_shared
@pytest.mark.parametrize("name, vela", [("kws", 16000), ("resnet8", 49152), ("vww", 73728), ("ad", 768)])
def test_tflite_models_run_on_the_npu_in_the_arena_of_vela(name, vela):
    plan = compile_graph(SHARED / f"data/networks/{name}.tflite", "--target", "ethos_u55")
    assert sizes(plan)["arena"] == vela
    assert {op["unit"] for op in plan["ops"] if op["action"] == "kernel"} == {"npu"}


def test_the_summary_says_which_ops_are_left_to_the_cpu():
    graph = convolutions(3, 8, 8, 1)
    graph["ops"][1]["type"] = "QLinearConv"
    summary = npurules("compile", write("net.json", graph), "--target", "ethos_u55", "-o", "out").stdout
    assert "2 kernels on npu, 1 kernel on cpu" in summary and 'QLinearConv "to_t2": the NPU has no such op' in summary


def mixed_graph(seed):
    """Ops for the NPU and the CPU, and moves between them, with channels on and off the bricks."""
    draw, shapes, ops = random.Random(seed), {"t0": [1, 4, 4, 16]}, []

    def add(kind, inputs, *outputs, **attrs):
        names = [f"t{len(shapes) + i}" for i in range(len(outputs))]
        shapes.update(zip(names, outputs))
        ops.append({"name": names[0], "type": kind, "inputs": inputs, "outputs": names, "attrs": attrs})

    for _ in range(300):
        x = draw.choice(list(shapes)[-4:])
        n, h, w, c = shape = shapes[x]
        twin, cut = draw.choice([name for name in shapes if shapes[name] == shape][-3:]), c // 2
        kind = draw.choice(["Conv"] * 4 + "Add Relu Erf Identity Reshape Transpose Concat Split Slice".split())
        if kind == "Conv" or c < 2:
            add("Conv", [x], [1, 4, 4, draw.choice([3, 8, 16, 32, 40])])
        elif kind == "Reshape":
            add(kind, [x], [n, h * w, 1, c])
        elif kind == "Transpose":
            add(kind, [x], [n, w, h, c], perm=[0, 2, 1, 3])
        elif kind == "Concat":
            axis = draw.choice([1, 3])
            add(kind, [x, twin], [extent * (1 + (a == axis)) for a, extent in enumerate(shape)], axis=axis)
        elif kind == "Split":
            add(kind, [x], [n, h, w, cut], [n, h, w, c - cut], axis=3)
        elif kind == "Slice":
            add(kind, [x], [n, h - h // 2, w, c], starts=[h // 2], ends=[h], axes=[1])
        else:
            add(kind, [x, twin] if kind == "Add" else [x], shape)
    tensors = [{"name": name, "dtype": "int8", "shape": shape} for name, shape in shapes.items()]
    return {"inputs": ["t0"], "outputs": list(shapes)[-2:], "tensors": tensors, "ops": ops}


@needs_shared
@pytest.mark.parametrize("target", ["ethos_u55", "ethos_u65"])
@pytest.mark.parametrize("mode", MODES)
def test_mixed_graphs_run(target, mode):
    graph = mixed_graph(target + mode)
    small = ["--set", "sram=2KiB"] if mode == "dedicated_sram" else []
    plan = check_run(write("net.json", graph), "--target", target, "--set", f"memory_mode={mode}", *small)
    assert {tensor.get("layout", "dense") for tensor in plan["tensors"]} == {"dense", "nhcwb16"}
    assert (0 < sizes(plan)["sram"] <= 2048) if small else sizes(plan)["sram"] == 0
    assert {op["action"] for op in plan["ops"] if op["type"] in ("Identity", "Reshape")} == {"view"}
