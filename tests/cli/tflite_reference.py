"""What TFLite Micro's reference kernels compute, in plain numpy.

A kernel gets the op and the values of its inputs. Scales are float32, and wherever a ratio is formed in double
precision its operands pass through float() first.
"""

import math

import numpy as np
from tflite_fixed_point import (ONE, divide, exp_of_negative, high_product, rescale, round_away, shift_left,
                                shift_right, split, two_over_one_plus)
from tflite_format import NONE, RELU, RELU6, RELU_N1_TO_1, SAME

KERNELS = {}
ACTIVATION_BOUNDS = {NONE: (None, None), RELU: (0, None), RELU6: (0, 6), RELU_N1_TO_1: (-1, 1)}


def kernel(*types):
    def register(function):
        KERNELS.update(dict.fromkeys(types, function))
        return function
    return register


def operand_values(op, values):
    given = [None if x is None else values.get(x, x.data) for x in op.inputs]
    return [x if x is None or x.dtype.kind == "f" else x.astype(np.int64) for x in given]


def run_op(op, values):
    """Adds the op's outputs to `values`."""
    results = KERNELS[op.type](op, *operand_values(op, values))
    for output, result in zip(op.outputs, results if isinstance(results, list) else [results], strict=True):
        values[output] = np.asarray(result).astype(output.dtype).reshape(output.shape)


def run(model, inputs):
    """The value of every tensor."""
    values = {tensor: tensor.data for tensor in model.tensors if tensor.data is not None}
    values.update(zip(model.inputs, inputs, strict=True))
    for op in model.ops:
        run_op(op, values)
    return values


def clamp(values, tensor, activation):
    limits = np.iinfo(tensor.dtype)
    low, high = (limit if bound is None else tensor.zero + round_away(np.float32(bound) / tensor.scale)
                 for bound, limit in zip(ACTIVATION_BOUNDS[activation], (limits.min, limits.max)))
    return np.clip(values, max(low, limits.min), min(high, limits.max))


def finish(op, values, activation=None):
    output = op.outputs[0]
    return clamp(values + output.zero, output, op.option("activation") if activation is None else activation)


def scales(op):
    return [x.scale for x in op.inputs + op.outputs if x is not None and len(x.scales)]


# ---- Windows ----

def window_steps(size, span, stride, padding):
    return (size - (1 if padding == SAME else span) + stride) // stride


def taps(op, image_shape, kernel_shape):
    """For each tap: its row and column, the outputs for which it is inside the image, and what those read there."""
    def along(size, length, letter):
        stride, dilation = op.option(f"stride_{letter}"), op.option(f"dilation_{letter}")
        span = (length - 1) * dilation + 1
        outputs = np.arange(window_steps(size, span, stride, op.option("padding")))
        before = max((len(outputs) - 1) * stride + span - size, 0) // 2
        for tap in range(length):
            positions = outputs * stride - before + tap * dilation
            inside = (positions >= 0) & (positions < size)
            yield tap, outputs[inside], positions[inside]

    for y, out_rows, rows in along(image_shape[1], kernel_shape[0], "h"):
        for x, out_columns, columns in along(image_shape[2], kernel_shape[1], "w"):
            yield y, x, np.s_[:, out_rows[:, None], out_columns], np.s_[:, rows[:, None], columns]


@kernel("MAX_POOL_2D", "AVERAGE_POOL_2D")
def pool(op, x):
    shape = op.outputs[0].shape
    largest, total, count = np.full(shape, -128), np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for _, _, outputs, inputs in taps(op, x.shape, (op.option("filter_h"), op.option("filter_w"))):
        largest[outputs] = np.maximum(largest[outputs], x[inputs])
        total[outputs] += x[inputs]
        count[outputs] += 1
    average = divide(total + np.sign(total) * (count // 2), count)
    return clamp(largest if op.type == "MAX_POOL_2D" else average, op.outputs[0], op.option("activation"))


# ---- Ops with weights ----

def products(op, x, w):
    """The sums of an op with weights, before the bias. `x` is less its zero point."""
    if op.type == "FULLY_CONNECTED":
        return x.reshape(-1, w.shape[1]) @ (w - (op.inputs[1].zero if len(op.inputs[1].scales) == 1 else 0)).T
    sums = np.zeros(op.outputs[0].shape, np.int64)
    if op.type == "TRANSPOSE_CONV":
        for row, column, inputs, outputs in taps(op, sums.shape, w.shape[1:3]):
            sums[outputs] += x[inputs] @ w[:, row, column].T
        return sums
    groups = x.shape[3] // w.shape[3]
    for row, column, outputs, inputs in taps(op, x.shape, w.shape[1:3]):
        if op.type == "DEPTHWISE_CONV_2D":
            sums[outputs] += np.repeat(x[inputs], w.shape[3] // x.shape[3], axis=3) * w[0, row, column]
        else:
            pairs = zip(np.split(x[inputs], groups, axis=3), np.split(w[:, row, column], groups))
            sums[outputs] += np.concatenate([part @ filters.T for part, filters in pairs], axis=3)
    return sums


def weigh(op, source, x, w, bias):
    weights, sy = op.inputs[1], float(op.outputs[0].scale)
    if op.type == "FULLY_CONNECTED" and len(weights.scales) == 1:
        ratios = [float(source.scale * weights.scale) / sy]
    else:
        ratios = [float(source.scale) * float(np.float32(sw)) / sy for sw in weights.scales]
    sums = products(op, x - source.zero, w) + (0 if bias is None else bias)
    return finish(op, rescale(sums, *np.array([split(ratio) for ratio in ratios]).T))


@kernel("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
def convolution(op, x, w, bias=None):
    return weigh(op, op.inputs[0], x, w, bias)


@kernel("TRANSPOSE_CONV")
def transposed_convolution(op, _, w, x, bias=None):
    return weigh(op, op.inputs[2], x, w, bias)


# ---- Two inputs ----

def centred(op, *values):
    return [value - tensor.zero for value, tensor in zip(values, op.inputs)]


@kernel("ADD", "SUB")
def add(op, a, b):
    if op.outputs[0].dtype == "int32":
        return a + b if op.type == "ADD" else a - b
    precision = float if op.type == "ADD" else np.float32
    sa, sb, sy = map(precision, scales(op))
    common = precision(2) * max(sa, sb)
    a, b = (rescale(x << 20, *split(scale / common)) for x, scale in zip(centred(op, a, b), (sa, sb)))
    return finish(op, rescale(a + b if op.type == "ADD" else a - b, *split(common / (precision(2**20) * sy))))


@kernel("MUL")
def multiply(op, a, b):
    if op.outputs[0].dtype == "int32":
        return a * b
    sa, sb, sy = map(float, scales(op))
    return finish(op, rescale(np.multiply(*centred(op, a, b)), *split(sa * sb / sy)))


@kernel("PRELU")
def prelu(op, x, alpha):
    sx, sa, sy = map(float, scales(op))
    x, alpha = centred(op, x, alpha)
    return finish(op, np.where(x >= 0, rescale(x, *split(sx / sy)), rescale(x * alpha, *split(sx * sa / sy))))


KERNELS["MAXIMUM"] = lambda op, a, b: np.maximum(a, b)
KERNELS["MINIMUM"] = lambda op, a, b: np.minimum(a, b)


# ---- One input ----

@kernel("MEAN")
def mean(op, x, axes):
    sx, sy = map(float, scales(op))
    total = (x - op.inputs[0].zero).sum(axis=tuple({int(axis) % x.ndim for axis in axes.flat}))
    count = x.size // total.size
    multiplier, exponent = split(sx / sy)
    shift = min(count.bit_length() - 1, 32, 31 + exponent)
    return finish(op, rescale(total, (multiplier << shift) // count, exponent - shift))


@kernel("RELU")
def relu(op, x):
    sx, sy = scales(op)
    return finish(op, rescale(*centred(op, x), *split(sx / sy)), RELU)


KERNELS["RELU6"] = lambda op, x: clamp(x, op.inputs[0], RELU6)


@kernel("LEAKY_RELU")
def leaky_relu(op, x):
    (sx, sy), [x], alpha = scales(op), centred(op, x), np.float32(op.option("alpha"))
    below = int(np.sign(alpha)) * rescale(x, *split(sx * abs(alpha) / sy))
    return finish(op, np.where(x >= 0, rescale(x, *split(sx / sy)), below))


@kernel("HARD_SWISH")
def hard_swish(op, x):
    def short_pair(ratio):
        multiplier, exponent = split(ratio)
        return min((multiplier + 2**15) >> 16, 32767), exponent

    def product(a, b):
        return (a * b + 2**14) >> 15

    def saturate(a):
        return np.clip(a, -32768, 32767)

    (sx, sy), x = scales(op), (x - op.inputs[0].zero) * 128
    out_multiplier, out_exponent = short_pair(sx / np.float32(128) / sy)
    multiplier, exponent = short_pair(sx / np.float32(128) / np.float32(3 / 32768))
    if exponent > 0:
        ramp = saturate(2 * product(saturate(x << (exponent - 1)), multiplier))
    else:
        ramp = shift_right(product(x, multiplier), -exponent)
    gate = (ramp + 32768) >> 1
    return finish(op, shift_right(divide(gate * product(x, out_multiplier), 32768), -out_exponent))


@kernel("QUANTIZE")
def quantize(op, x):
    if x.dtype.kind == "f":
        return finish(op, round_away(x / op.outputs[0].scale))
    sx, sy = map(float, scales(op))
    return finish(op, rescale(*centred(op, x), *split(sx / sy)))


KERNELS["DEQUANTIZE"] = lambda op, x: (x - op.inputs[0].zero) * float(op.inputs[0].scale)


@kernel("SOFTMAX")
def softmax(op, x):
    multiplier, exponent = split(min(float(np.float32(op.option("beta"))) * float(op.inputs[0].scale) * 2**26, ONE))
    below = x - x.max(axis=-1, keepdims=True)
    counts = below >= -((31 << 26) >> exponent)
    powers = counts * exp_of_negative(high_product((counts * below) << exponent, multiplier), 5)
    total = shift_right(powers, 12).sum(axis=-1, keepdims=True)
    zeros = 32 - np.frexp(total)[1].astype(np.int64)
    inverse = shift_left(two_over_one_plus((total << zeros) - 2**31), 1)
    return np.clip(shift_right(high_product(inverse, powers), 35 - zeros) - 128, -128, 127)


@kernel("LOGISTIC", "TANH")
def sigmoid(op, x):
    multiplier, exponent = split(float(op.inputs[0].scale) * 2**27)
    [x], radius = centred(op, x), (15 << 27) >> exponent
    a = rescale(x * (np.abs(x) < radius), multiplier, exponent)
    if op.type == "LOGISTIC":
        positive = shift_left(two_over_one_plus(exp_of_negative(-np.abs(a), 4)), 1)
        y = shift_right(np.select([a > 0, a < 0], [positive, ONE - positive], 2**30), 23) - 128
    else:
        y = shift_right(np.sign(a) * shift_left(two_over_one_plus(exp_of_negative(-np.abs(a), 5)) - 2**29, 2), 24)
    return np.select([x <= -radius, x >= radius], [-128, 127], np.clip(y, -128, 127))


# ---- Resizing ----

def resized_axes(op, x):
    """For rows and columns: the axis, the output's indices, and the two lengths whose ratio is the step."""
    for axis in (1, 2):
        size = op.outputs[0].shape[axis]
        corner = int(op.option("align_corners") and size > 1)
        yield axis, np.arange(size), x.shape[axis] - corner, size - corner


@kernel("RESIZE_NEAREST_NEIGHBOR")
def nearest(op, x, _):
    for axis, indices, old, new in resized_axes(op, x):
        centres = (indices + 0.5 * op.option("half_pixel_centers")).astype(np.float32)
        positions = centres * (np.float32(old) / np.float32(new))
        chosen = round_away(positions) if op.option("align_corners") else positions.astype(np.int64)
        x = x.take(np.minimum(chosen, x.shape[axis] - 1), axis)
    return x


@kernel("RESIZE_BILINEAR")
def bilinear(op, x, _):
    for axis, indices, old, new in resized_axes(op, x):
        step = (1024 * old + new // 2) // new
        positions = indices * step + op.option("half_pixel_centers") * (step // 2 - 512)
        first = np.maximum(divide(positions, 1024), 0)
        second = np.minimum(divide(positions + 1023, 1024), x.shape[axis] - 1)
        weight = (positions - 1024 * first).reshape(-1, *[1] * (3 - axis))
        x = x.take(first, axis) * (1024 - weight) + x.take(second, axis) * weight
    return shift_right(x, 20)


# ---- Moves ----

@kernel("STRIDED_SLICE")
def strided_slice(op, x, begin, end, strides):
    def along(axis):
        no_begin, no_end, shrinks = (op.option(f"{mask}_mask") >> axis & 1 for mask in ("begin", "end", "shrink_axis"))
        if shrinks:
            return 0 if no_begin else begin[axis]
        return slice(None if no_begin else begin[axis], None if no_end else end[axis], strides[axis])

    return x[tuple(map(along, range(len(begin))))]


@kernel("SPLIT_V")
def split_unevenly(op, x, lengths, axis):
    lengths = np.where(lengths < 0, x.shape[int(axis)] - lengths.sum() - 1, lengths)
    return np.split(x, np.cumsum(lengths)[:-1], int(axis))


@kernel("DEPTH_TO_SPACE")
def depth_to_space(op, x):
    block, y = op.option("block_size"), np.zeros(op.outputs[0].shape, x.dtype)
    for k, part in enumerate(np.split(x, block * block, axis=3)):
        y[:, k // block::block, k % block::block] = part
    return y


@kernel("SPACE_TO_DEPTH")
def space_to_depth(op, x):
    block = op.option("block_size")
    return np.concatenate([x[:, row::block, column::block] for row in range(block) for column in range(block)], axis=3)


KERNELS.update(dict.fromkeys(["RESHAPE", "SQUEEZE", "EXPAND_DIMS"], lambda op, x, _=None: x))
KERNELS.update(
    BROADCAST_TO=lambda op, x, shape: np.broadcast_to(x, shape),
    CONCATENATION=lambda op, *parts: np.concatenate(parts, op.option("axis")),
    GATHER=lambda op, x, indices: x.take(indices, op.option("axis")),
    MIRROR_PAD=lambda op, x, pads: np.pad(x, pads, ["reflect", "symmetric"][op.option("mode")]),
    PACK=lambda op, *parts: np.stack(parts, op.option("axis")),
    PAD=lambda op, x, pads: np.pad(x, pads, constant_values=op.outputs[0].zero),
    PADV2=lambda op, x, pads, value: np.pad(x, pads, constant_values=value.item()),
    REDUCE_PROD=lambda op, x, _: math.prod(x.flat),
    REVERSE_V2=lambda op, x, axes: np.flip(x, tuple(axes)),
    SHAPE=lambda op, x: x.shape,
    SLICE=lambda op, x, begin, size: x[tuple(slice(at, None if n < 0 else at + n) for at, n in zip(begin, size))],
    SPLIT=lambda op, axis, x: np.split(x, len(op.outputs), int(axis)),
    TILE=lambda op, x, repeats: np.tile(x, repeats),
    TRANSPOSE=lambda op, x, order: x.transpose(order),
    UNPACK=lambda op, x: list(np.moveaxis(x, op.option("axis"), 0)),
)
