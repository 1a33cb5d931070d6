"""The C that comes from a .tflite gives the reference's bytes. tflite_fuzz.py tries the same on more seeds."""

import os
import subprocess

import pytest
import tflite_random
from conftest import BUILD, ROOT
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
