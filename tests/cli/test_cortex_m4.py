"""What random models seldom reach in the kernels of cortex_m4, and the compilers and flags that must build them."""

import re

import numpy as np
import pytest
import tflite_harness
import tflite_random
from tflite_builder import Builder
from tflite_format import NONE, RELU, SAME, VALID
from tflite_harness import BOARDS, Harness

M4 = ["-mthumb", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]


def check(folder, b):
    """Gives the C, in which no convolution may be left to another target's kernel."""
    Harness(folder, "cortex_m4").check(tflite_random.with_loose_ends_as_outputs(b.model))
    source = (folder / "out/model.c").read_text()
    kernels = re.findall(r"^static void model_kernel_\d+\(.*?^}", source, re.S | re.M)
    assert kernels and all("model_dsp_" in kernel for kernel in kernels)
    return source


def layer(b, op_type, shape, weights, ratios, biases, zero, activation):
    """A convolution with exactly these ratios of scales."""
    x = b.as_input(b.tensor(shape, 1, b.zero_point()))
    w = b.as_constant(b.tensor(weights.shape), weights)
    w.scales, w.zero_points = list(map(np.float32, ratios)), [0] * len(ratios)
    w.axis = 3 if op_type == "DEPTHWISE_CONV_2D" else 0
    b.add(op_type, [x, w, b.integers(biases)], b.tensor((*shape[:3], len(biases)), 1, zero),
          padding=SAME, stride_h=1, stride_w=1, activation=activation)


def each_kind_of_layer(b, exponents, zero, activation):
    """Each bias lies where the output steps from one byte to the next, however small the ratio is."""
    ratios = [np.float32(2.0 ** (exponent - b.random.random())) for exponent in exponents]
    biases = [round(np.clip(b.between(-3, 3) + 0.5, -1.5e9 * ratio, 1.5e9 * ratio) / ratio) for ratio in ratios]
    count = len(ratios)
    limits = np.clip([8 / ratio for ratio in ratios], 1, 127).astype(int)

    def weights(*shape):
        return b.random.integers(-limits, limits + 1, (*shape, count))

    for pixels, depth in [(8, 4), (8, 50), (1, 50)]:
        layer(b, "CONV_2D", (1, pixels, pixels, depth), np.moveaxis(weights(1, 1, depth), 3, 0), ratios, biases,
              zero, activation)
    for width, side in [(10, 3), (6, 5), (1, 3)]:
        layer(b, "DEPTHWISE_CONV_2D", (1, 8, width, count), weights(1, side, side), ratios, biases, zero, activation)


@pytest.mark.parametrize("zero, activation", [(-128, RELU), (-7, RELU), (5, NONE)])
def test_every_shift_rounds_as_the_reference_does(tmp_path, zero, activation):
    b = Builder(zero + 128)
    for exponents in [range(-33, 0), range(-4, 4), [-9, -8, -6, -3, -24, -26, -28, -30]]:
        each_kind_of_layer(b, exponents, zero, activation)
    source = check(tmp_path, b)
    assert ("smmla r" if activation == RELU else "lsr #31") in source


@pytest.mark.parametrize("depth, odd, even, is_paired", [
    (516, 127, 127, True), (516, -127, -127, True), (517, -127, 127, False), (40, -128, -1, False)])
def test_weights_are_paired_only_as_far_as_that_is_exact(tmp_path, depth, odd, even, is_paired):
    b = Builder(0)
    weights = np.broadcast_to(np.reshape([even, odd] * 16, (32, 1, 1, 1)), (32, 1, 1, depth))
    for pixels in (1, 5):
        layer(b, "CONV_2D", (1, 1, pixels, depth), weights, [0.006 / depth] * 32, [0] * 32, 0, NONE)
    model = tflite_random.with_loose_ends_as_outputs(b.model)
    cases = [[np.full(x.shape, value, np.int8) for x in model.inputs] for value in (-128, 127)]
    assert Harness(tmp_path, "cortex_m4").compare(model, cases)[0] == []
    assert ("asr #7" in (tmp_path / "out/model.c").read_text()) == is_paired


def test_long_rows_and_many_channels(tmp_path):
    b = Builder(1)
    for width, side, stride in [(41, 3, 1), (97, 3, 2), (49, 5, 1), (66, 7, 2), (75, 3, 3), (70, 4, 4)]:
        x = b.input((1, 4, width, b.pick(4, 7, 66)))
        b.depthwise(x, b.pick(1, 2), (side, side), (stride, stride), b.pick(SAME, VALID))
    b.depthwise(b.input((1, 2, 60, 5)), kernel=(1, 31))
    for width, channels, side in [(17, 1365, 3), (2, 1366, 3), (9, 150, 7), (3, 150, 7), (9, 150, 8)]:
        b.depthwise(b.input((1, 3, width, channels)), kernel=(side, side))
    b.depthwise(b.input((1, 1, 8, 700)), 3)
    for width, depth in [(5, 342), (4, 1000), (7, 130)]:
        b.convolution(b.input((1, 1, width, depth)), 5)
        b.convolution(b.input((1, 2, width, depth // 3)), 6, (3, 3))
    b.fully_connected(b.input((1, 3001)), 9)
    b.fully_connected(b.input((1, 256)), 29)
    for op_type in ("ADD", "SUB"):
        x, y = b.input((1, 30, 30, 5)), b.input((1, 30, 30, 5))
        b.binary(op_type, x, y)
        b.binary(op_type, y, x)
    b.mean(b.input((1, 3, 256, 6)), [1, 2], True)
    check(tmp_path, b)


def test_a_depthwise_filter_with_one_scale_is_stored_in_about_the_bytes_of_its_file(tmp_path):
    b, channels = Builder(2), 34
    for width, kernel, ratio, zero, activation in [(15, (3, 3), 0.002, -128, RELU), (5, (2, 3), 0.003, 9, NONE),
                                                   (9, (5, 5), 0.001, -3, NONE), (4, (3, 3), 0.7, 0, NONE)]:
        weights = b.random.integers(-128, 128, (1, *kernel, channels)) // (100 if ratio > 0.5 else 1)
        biases = b.random.integers(-20 / ratio, 20 / ratio, channels)
        layer(b, "DEPTHWISE_CONV_2D", (1, 5, width, channels), weights, [ratio], biases, zero, activation)
    sizes = re.findall(r"int8_t items\[(\d+)\]", check(tmp_path, b))
    assert [int(size) // channels for size in sizes] == [16, 12, 36, 16]


def mixed_model():
    types = ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "ADD", "MUL", "PRELU", "MEAN", "MAXIMUM", "QUANTIZE",
             *tflite_random.POOLS]
    return tflite_random.single_ops(3, types, 3 * len(types))


@pytest.mark.parametrize("flags", [
    [*M4, "-O0"], [*M4, "-Os", "-fno-omit-frame-pointer"], [*M4, "-O3", "-flto"], ["-mcpu=cortex-m4"]], ids=" ".join)
def test_any_flags_give_the_same_bytes(tmp_path, monkeypatch, flags):
    monkeypatch.setitem(BOARDS, "m4", tflite_harness.emulated("mps2-an386", "mps2.ld", *flags))
    Harness(tmp_path, "cortex_m4").check(mixed_model())


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_clang_gives_the_same_bytes(tmp_path, monkeypatch, level):
    monkeypatch.setattr(tflite_harness, "build_and_run", tflite_harness.with_clang(*M4, level))
    Harness(tmp_path, "cortex_m4").check(mixed_model())


def test_another_core_is_refused_by_name(tmp_path):
    b = Builder(0)
    b.model.outputs = [b.convolution(b.input((1, 4, 4, 3)), 5)]
    with pytest.raises(AssertionError, match="#error .* a core with the DSP extension"):
        Harness(tmp_path, "cortex_m4", "m0").check(b.model)
