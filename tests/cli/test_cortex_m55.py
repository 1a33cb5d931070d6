"""What random models seldom reach in the kernels of cortex_m55, and the compilers and flags that must build them."""

import numpy as np
import pytest
import tflite_harness
import tflite_random
from test_cortex_m4 import each_kind_of_layer, layer
from tflite_builder import Builder
from tflite_format import NONE, RELU, SAME, VALID
from tflite_harness import BOARDS, Harness

M55 = ["-mcpu=cortex-m55", "-mfloat-abi=hard"]


def check(folder, b):
    Harness(folder, "cortex_m55").check(tflite_random.with_loose_ends_as_outputs(b.model))
    assert "model_dsp_" not in (folder / "out/model.c").read_text()


@pytest.mark.parametrize("zero, activation", [(-7, RELU), (5, NONE)])
def test_every_shift_rounds_as_the_reference_does(tmp_path, zero, activation):
    b = Builder(zero + 128)
    for exponents in [range(-33, 0), range(-4, 4), range(-3, 0)]:
        each_kind_of_layer(b, exponents, zero, activation)
    layer(b, "DEPTHWISE_CONV_2D", (1, 8, 8, 6), b.random.integers(-1, 2, (1, 11, 11, 6)),
          [1 / 64, 1 / 32, 0.02, 0.6, 1.5, 2.0 ** -31], [0] * 6, zero, activation)
    check(tmp_path, b)


def test_long_rows_and_many_channels(tmp_path):
    b = Builder(1)
    for width, side, stride in [(41, 3, 1), (97, 3, 2), (49, 5, 1), (66, 7, 2), (75, 3, 3), (70, 4, 7), (30, 9, 1)]:
        x = b.input((1, 4, width, b.pick(4, 7, 66, 132)))
        b.depthwise(x, b.pick(1, 2), (side, side), (stride, stride), b.pick(SAME, VALID))
    for multiplier in (1, 3):
        b.depthwise(b.input((1, 2, 60, 5)), multiplier, (2, 31), dilations=(1, multiplier))
    b.depthwise(b.input((1, 2, 50, 20)), dilations=(2, 4), strides=(1, 2))
    b.depthwise(b.input((1, 2, 5, 4100)))
    for width, depth, filters in [(3, 4200, 5), (3, 2, 4100), (300, 3, 6), (45, 16, 9), (7, 130, 5)]:
        b.convolution(b.input((1, 1, width, depth)), filters)
        b.convolution(b.input((1, 2, width, depth)), filters, (3, 3))
    b.convolution(b.input((1, 20, 9, 1)), 4, (20, 3))
    for kernel, strides in [((3, 3), (2, 2)), ((5, 4), (3, 3)), ((2, 7), (3, 4))]:
        b.transposed_convolution(b.input((1, 3, 40, 20)), 6, kernel, strides, SAME)
    check(tmp_path, b)


def test_large_windows_and_sums(tmp_path):
    b = Builder(2)
    for op_type in tflite_random.POOLS:
        b.pool(op_type, b.input((1, 20, 21, 9)), (17, 18), (3, 2), SAME)
        b.pool(op_type, b.input((1, 11, 300, 17)), (11, 300), (1, 1), VALID)
    b.mean(b.input((1, 2, 600, 6)), [1, 2], True)
    b.mean(b.input((2, 600, 11)), [1], True)
    b.unary("SOFTMAX", b.input((37, 3)))
    check(tmp_path, b)


def test_transposes_of_every_lane_width(tmp_path):
    b = Builder(3)
    for shape in [(3, 37), (37, 3), (196, 40), (9, 9500), (21, 19, 2), (21, 19, 3)]:
        b.move("TRANSPOSE", [b.input(shape), b.integers([1, 0, 2][:len(shape)])])
    check(tmp_path, b)


def test_floats_beside_every_half_step_round_as_a_division_does(tmp_path):
    b = Builder(4)
    case = []
    for scale in [b.around(0.02, 1000) for _ in range(24)] + [np.nextafter(np.float32(1), np.float32(0)), 2e-15, 9e14]:
        halves = ((np.arange(-140, 140) + 0.5) * scale).astype(np.float32)
        case.append((halves.view(np.int32)[:, None] + np.arange(-2, 3, dtype=np.int32)).view(np.float32))
        x = b.input(case[-1].shape, "float32")
        b.values[x] = case[-1]
        b.model.outputs.append(b.add("QUANTIZE", [x], b.tensor(x.shape, scale, b.between(-9, 9))))
    assert Harness(tmp_path, "cortex_m55").compare(b.model, [case])[0] == []


def mixed_model():
    types = tflite_random.ARITHMETIC + ["TRANSPOSE", "PAD", "CONCATENATION"]
    return tflite_random.single_ops(3, types, len(types))


@pytest.mark.parametrize("flags", [
    [*M55, "-O0"], [*M55, "-Os", "-fno-omit-frame-pointer"], [*M55, "-O3", "-flto"],
    ["-mcpu=cortex-m55+nomve.fp", "-mfloat-abi=hard"]], ids=" ".join)
def test_any_flags_give_the_same_bytes(tmp_path, monkeypatch, flags):
    monkeypatch.setitem(BOARDS, "m55", tflite_harness.emulated("mps3-an547", "mps3.ld", *flags))
    Harness(tmp_path, "cortex_m55").check(mixed_model())


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_clang_gives_the_same_bytes(tmp_path, monkeypatch, level):
    monkeypatch.setattr(tflite_harness, "build_and_run", tflite_harness.with_clang(*M55, level))
    Harness(tmp_path, "cortex_m55").check(mixed_model())


def test_another_core_is_refused_by_name(tmp_path):
    b = Builder(0)
    b.model.outputs = [b.convolution(b.input((1, 4, 4, 3)), 5)]
    with pytest.raises(AssertionError, match="#error .* needs little-endian Helium"):
        Harness(tmp_path, "cortex_m55", "m4").check(b.model)
