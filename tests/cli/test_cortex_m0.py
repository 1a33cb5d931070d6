"""What random models seldom reach in the tuned kernels of portable, as plain C and with their Thumb-1 assembly."""

import numpy as np
import pytest
import tflite_harness
import tflite_random
from test_cortex_m4 import each_kind_of_layer, layer
from tflite_builder import Builder
from tflite_format import NONE, RELU, SAME, VALID
from tflite_harness import BOARDS, Harness

on_both = pytest.mark.parametrize("board", ["sanitized", "m0"])


def check(folder, b, board, cases=None, flags=()):
    """No layer may be left to a plain kernel."""
    model, harness = tflite_random.with_loose_ends_as_outputs(b.model), Harness(folder, board=board, flags=flags)
    faults, figures = harness.compare(model, cases) if cases else ([], harness.check(model))
    assert faults == [] and figures["stack"] <= 1024
    assert "model_weighting" not in (folder / "out/model.c").read_text()


@pytest.mark.parametrize("zero, activation", [(-128, RELU), (-7, RELU), (5, NONE)])
def test_every_shift_rounds_as_the_reference_does(tmp_path, zero, activation):
    b = Builder(zero + 128)
    for exponents in [range(-33, 0), range(-4, 4)]:
        each_kind_of_layer(b, exponents, zero, activation)
    check(tmp_path, b, "sanitized")


@on_both
def test_the_largest_sums_stay_in_their_lanes(tmp_path, board):
    b = Builder(0)
    signs = [[a, c] for a in (-128, 127) for c in (-128, 127)]
    weights = np.reshape([first + second for first in signs for second in signs], (-1, 1, 1, 1))
    for pixels, depth in [(24, 64), (24, 129), (1, 256), (1, 521)]:
        layer(b, "CONV_2D", (1, 1, pixels, depth), np.repeat(weights, depth, 3), [0.003 / depth] * 64, [0] * 64,
              0, NONE)
    triples = np.ravel([[p, q, r] for p, q in signs for r in (-128, 127)])
    cases = [[np.broadcast_to(np.roll(triples, roll)[:x.shape[2], None], x.shape).astype(np.int8)
              for x in b.model.inputs] for roll in (0, 1)]
    check(tmp_path, b, board, cases)


def test_the_assembly_may_be_entered_anywhere(tmp_path):
    b = Builder(1)
    for depth in range(1, 67):
        b.convolution(b.input((1, 1, 4, depth)), 2)
    for depth in range(1, 10):
        for zero in (-128, 3):
            b.fully_connected(b.as_input(b.tensor((1, depth), 0.1, zero)), 5)
    check(tmp_path, b, "m0")


@pytest.mark.parametrize("board, flags", [("sanitized", ("--smallest",)), ("m0", ())])
def test_long_rows_and_many_channels(tmp_path, board, flags):
    b = Builder(2)
    b.convolution(b.input((1, 3, 5, 45)), 131, (3, 3))
    b.convolution(b.input((1, 3, 2, 200)), 6, (2, 3), dilations=(1, 2), groups=2)
    b.convolution(b.input((1, 4, 1, 70)), 5, (3, 1))
    b.transposed_convolution(b.input((1, 2, 3, 40)), 70, (4, 3), (2, 2), SAME)
    b.fully_connected(b.input((1, 3, 9, 33)), 7, depth=891)
    for side, stride, dilation in [(9, 1, 1), (5, 2, 1), (3, 4, 1), (3, 2, 3), (3, 4, 6)]:
        b.depthwise(b.input((1, 13, 17, 3)), 2, (side, side), (stride, stride), SAME, (dilation, dilation))
    for op_type in tflite_random.POOLS:
        b.pool(op_type, b.input((1, 9, 21, 3)), (8, 8), (1, 2), SAME)
        b.pool(op_type, b.input((1, 2, 27, 300)), (2, 27), (1, 1), VALID)
    check(tmp_path, b, board, flags=flags)


@on_both
def test_resizes_by_whole_ratios(tmp_path, board):
    b = Builder(6)
    for op_type in tflite_random.RESIZES:
        for width, stretched, channels in [(1, 4, 3), (2, 16, 2), (7, 14, 8), (5, 20, 1), (3, 6, 64)]:
            for centres in (0, 1):
                x = b.input((1, 2, width, channels))
                b.add(op_type, [x, b.integers([3, stretched])], b.like(x, (1, 3, stretched, channels)),
                      align_corners=0, half_pixel_centers=centres)
    check(tmp_path, b, board)
    assert "model_interpolate" not in (tmp_path / "out/model.c").read_text()


def test_estimated_shares_round_as_the_reference_does(tmp_path):
    """Where inputs hardly differ, 171 and 511 classes have shares close to 1.5 and 0.5."""
    b = Builder(7)
    for classes in (1, 2, 3, 21, 171, 511):
        for scale in (0.00002, 0.003, 0.02, 0.3):
            b.unary("SOFTMAX", b.as_input(b.tensor((9000 // classes, classes), scale)))
    check(tmp_path, b, "sanitized")
    assert "model_softmax" not in (tmp_path / "out/model.c").read_text()


def test_every_pair_of_bytes(tmp_path):
    """Scales that are powers of two make many ties."""
    b = Builder(3)
    x, y = b.input((256, 1)), b.input((256,))
    for op_type in ("ADD", "SUB", "MUL", "PRELU"):
        b.binary(op_type, x, y)
    for scale in (0.5, 0.37):
        x, y = (b.as_input(b.tensor(shape, scale, b.zero_point())) for shape in [(256, 1), (256,)])
        for op_type, ratio in [("ADD", 2), ("SUB", 4), ("ADD", 1 / 16), ("ADD", 300), ("MUL", 32), ("PRELU", 2)]:
            b.add(op_type, [x, y], b.tensor((256, 256), scale * ratio, b.between(-20, 20)))
    check(tmp_path, b, "sanitized", [[np.arange(-128, 128, dtype=np.int8).reshape(x.shape) for x in b.model.inputs]])
    assert "model_pair " not in (tmp_path / "out/model.c").read_text()


@on_both
def test_floats_on_either_side_of_each_half(tmp_path, board):
    b, case = Builder(4), []
    for scale in np.float32([1 / 64, 1 / 255, 0.0371, 3e-12, 7e9]):
        halves = np.float32(np.arange(-300.5, 300) * scale)
        near = (halves.view(np.int32)[:, None] + np.int32([-900, -40, -2, -1, 0, 1, 2, 40, 900])).view(np.float32)
        case.append(np.append(near, np.float32([0, -0.0, 1e-42, scale / 1e6, scale * 1e3, -scale * 1e6])))
        for dtype, zero in [("int8", -128), ("uint8", 255)]:
            x = b.model.inputs[-1] if dtype == "uint8" else b.input(case[-1].shape, "float32")
            b.dequantize(b.add("QUANTIZE", [x], b.tensor(x.shape, scale, zero, dtype)))
    check(tmp_path, b, board, [case])


def mixed_model():
    return tflite_random.single_ops(5, tflite_random.ARITHMETIC, 2 * len(tflite_random.ARITHMETIC))


@pytest.mark.parametrize("flags", [["-O0"], ["-Os", "-fno-omit-frame-pointer"], ["-O3", "-flto"]], ids=" ".join)
def test_any_flags_give_the_same_bytes(tmp_path, monkeypatch, flags):
    monkeypatch.setitem(BOARDS, "m0", tflite_harness.emulated("mps2-an385", "mps2.ld", "-mcpu=cortex-m0", *flags))
    Harness(tmp_path, board="m0").check(mixed_model())


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_clang_gives_the_same_bytes(tmp_path, monkeypatch, level):
    monkeypatch.setattr(tflite_harness, "build_and_run", tflite_harness.with_clang("-mcpu=cortex-m0", level))
    Harness(tmp_path, board="m0").check(mixed_model())
