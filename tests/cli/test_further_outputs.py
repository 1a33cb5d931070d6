"""compile --output TENSOR, and how it lives with the long form of -o."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tflite_random
import tflite_reference
from conftest import ROOT, npurules, write
from tflite_builder import sample
from tflite_format import to_bytes
from tflite_harness import Harness

DIGITS = ROOT / "examples/digits/digits.tflite"


def outputs_in(folder):
    return re.findall(r'/\* "(.*)" \*/\n#define model_space_of_output', Path(folder, "model.h").read_text())


def compile_digits(*arguments, status=0):
    return npurules("compile", DIGITS, "-t", "portable", *arguments, status=status).stderr


@pytest.mark.parametrize("target, flags", [("portable", ()), ("portable", ("--donate-all",)), ("cortex_m4", ())])
def test_further_outputs_hold_the_reference_s_bytes(tmp_path, monkeypatch, target, flags):
    model = tflite_random.network(1)
    graph = json.loads(npurules("import", write("plain.tflite", to_bytes(model))).stdout)
    names = {tensor["name"] for tensor in graph["tensors"]}
    further = [y for op in reversed(model.ops) for y in op.outputs if y.name in names]
    assert len(further) > 5
    monkeypatch.setattr("tflite_harness.to_bytes", lambda _: to_bytes(model))  # the file has only its own outputs
    case = [sample(x, np.random.default_rng(0), "noise") for x in model.inputs]
    harness = Harness(tmp_path, target, flags=(*flags, *(f"--output={y.name}" for y in further)))
    [(outputs, _)], _ = harness.run(replace(model, outputs=model.outputs + further), [case])
    values = tflite_reference.run(model, case)
    assert all(np.array_equal(got, values[y]) for got, y in zip(outputs, model.outputs + further, strict=True))


@pytest.mark.parametrize("arguments, further", [
    ("-o out --output scores --output edges", ["scores", "edges"]),
    ("--output scores --folder out", ["scores"]),
    ("--output out", []),
    ("--output=scores --output out --output image", ["scores", "image"]),
    ("-o out --output probabilities --output edges/bias", ["probabilities", "edges/bias"]),
])
def test_which_value_is_the_folder(arguments, further):
    assert compile_digits(*arguments.split()) == ""
    assert outputs_in("out") == ["probabilities", *further]


def test_a_lone_value_stays_the_folder_even_if_it_names_a_tensor():
    assert '"scores" is taken for the folder' in compile_digits("--output", "scores")
    assert outputs_in("scores") == ["probabilities"]


@pytest.mark.parametrize("arguments, message", [
    ("-o out --output scors", 'there is no tensor "scors"; did you mean "scores"?'),
    ("--output out --output scors", 'there is no tensor "scors"; did you mean "scores"?'),
    ("--output scors --output out", 'there is no tensor "scors"; did you mean "scores"?'),
    ("--output out --output elsewhere", 'there is no tensor "elsewhere"'),
    ("-o out --output CONV_2D_1", 'that is an op, which writes "strokes"'),
    ("--output scores --output edges", "needs a folder"),
    ("--output=", "needs a folder"),
])
def test_a_wrong_name_is_refused(arguments, message):
    assert message in compile_digits(*arguments.split(), status=2)
    assert not list(Path().iterdir())


def test_an_onnx_model_s_graph_json_has_them():
    onnx = pytest.importorskip("onnx")
    x, z = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [64]) for name in "xz")
    nodes = [onnx.helper.make_node("Relu", ["x"], ["y"]), onnx.helper.make_node("Tanh", ["y"], ["z"])]
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "tiny", [x], [z])), "tiny.onnx")
    npurules("compile", "tiny.onnx", "-o", "before")
    npurules("compile", "tiny.onnx", "-o", "out", "--output", "y")
    before, after = (json.loads(Path(folder, "graph.json").read_text()) for folder in ("before", "out"))
    assert after == {**before, "outputs": ["z", "y"]}
    npurules("compile", "out/graph.json", "-o", "again")
    placed = [json.loads(Path(folder, "plan.json").read_text())["tensors"] for folder in ("before", "out", "again")]
    assert placed[0] != placed[1] == placed[2]
