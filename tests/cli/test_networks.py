"""The C that comes from a .tflite gives the reference's bytes. tflite_fuzz.py tries the same on more seeds."""

import json
import os
import subprocess

import pytest
import tflite_random
from conftest import BUILD, ROOT, npurules
from tflite_builder import Builder
from tflite_harness import Harness
from tflite_reference import KERNELS

MACHINES = [("portable", "sanitized"), ("portable", "m0"), ("cortex_m4", "m4"), ("cortex_m55", "m55")]
WEIGHTED = ["CONV_2D", "DEPTHWISE_CONV_2D", "CONV_2D", "FULLY_CONNECTED", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"]
OTHERS = [op_type for op_type in tflite_random.ARITHMETIC if op_type not in WEIGHTED]


@pytest.mark.parametrize("target, board", MACHINES)
@pytest.mark.parametrize("types, count", [(WEIGHTED, 30), (OTHERS, 2 * len(OTHERS))], ids=["weighted", "others"])
def test_single_ops(tmp_path, target, board, types, count):
    seed = MACHINES.index((target, board))
    Harness(tmp_path, target, board).check(tflite_random.single_ops(seed, types, count))


def test_moves(tmp_path):
    Harness(tmp_path).check(tflite_random.single_ops(0, tflite_random.MOVES, 4 * len(tflite_random.MOVES)))


@pytest.mark.parametrize("target, board", MACHINES)
@pytest.mark.parametrize("seed, flags", [(0, ()), (1, ("--donate-all",))], ids=["kept", "donated"])
def test_networks(tmp_path, target, board, seed, flags):
    Harness(tmp_path, target, board, flags).check(tflite_random.network(seed + 2 * MACHINES.index((target, board))))


def test_an_output_may_be_an_input_a_constant_or_listed_twice(tmp_path):
    b = Builder(0)
    unread, x = b.input((3,)), b.input((2, 5))
    y, shape = b.unary("TANH", x), b.add("SHAPE", [x], b.tensor((2,), dtype="int32"))
    b.model.inputs = [x, unread]
    b.model.outputs = [y, x, b.as_constant(b.fresh((7,))), y, shape, unread]
    Harness(tmp_path).check(b.model)


def test_the_harness_names_an_op_that_is_wrong(tmp_path, monkeypatch):
    b = Builder(0)
    b.model.outputs = [b.convolution(b.unary("TANH", b.convolution(b.input((1, 4, 4, 3)), 5)), 6)]
    monkeypatch.setitem(KERNELS, "TANH", lambda op, x: x)
    with pytest.raises(AssertionError, match="the first that is wrong is TANH_1"):
        Harness(tmp_path).check(b.model)


def test_the_example_reads_its_drawing():
    printed = subprocess.check_output([ROOT / "examples/digits/run", "out"], text=True,
                                      env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
    assert "It is a 3, with probability 1.00." in printed


def foldable_ops(seed):
    """Each output comes from an input of its own, by ops that the shipped rewrites make into one."""
    b = Builder(seed)
    lookups = ["RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC", "TANH"]
    for op_type in ["ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "PRELU"]:
        w, x, y, z = (b.input((1, 16, 16, 4)) for _ in range(4))
        compares = op_type in ("MAXIMUM", "MINIMUM")
        scalar = b.as_constant(b.like(w, (1,)) if compares else b.fresh((1,)))
        pairs = [(w, scalar), (x, x), (y, b.unary("RELU6" if compares else b.pick(*lookups), y)),
                 (b.unary("RELU6", z), z)]
        b.model.outputs += [b.binary(op_type, *pair) for pair in pairs]
    for op_type in lookups:
        x = b.unary(op_type, b.quantize(b.input((1024,), "uint8")))
        b.model.outputs.append(b.quantize(b.unary(b.pick(*lookups), x), b.pick("int8", "uint8")))
        x = b.dequantize(b.input((1024,), b.pick("int8", "uint8")))
        b.model.outputs.append(b.quantize(x, b.pick("int8", "uint8")))
        x = b.pad(b.pad(b.input((1, 5, 6, 3)), (b.between(0, 4), 1), (0, b.between(0, 3))), (1, 0), (2, 0))
        b.model.outputs.append(b.convolution(x, 4, b.pick((1, 1), (3, 2))) if b.chance(0.5) else b.depthwise(x))
    return b.model


@pytest.mark.parametrize("target, board", MACHINES[1:])
def test_rewrites_keep_every_byte(tmp_path, target, board):
    model = foldable_ops(MACHINES.index((target, board)))
    Harness(tmp_path, target, board).check(model)
    assert len(json.loads((tmp_path / "out/plan.json").read_text())["ops"]) == len(model.outputs)


def test_constants_that_are_compiled_in_need_no_image():
    npurules("compile", ROOT / "examples/digits/digits.tflite", "--target", "portable", "--constants", "-o", "out")
    assert not os.path.exists("out/constants.bin")
