"""Seeded models: many single ops with awkward parameters side by side, or one network."""

import math

import numpy as np
from tflite_builder import Builder
from tflite_format import SAME, VALID

UNARY = ["RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC", "TANH"]
POOLS = ["MAX_POOL_2D", "AVERAGE_POOL_2D"]
RESIZES = ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"]
MAKERS = {}  # each adds one op of a type, with inputs of its own


def maker(*types):
    def register(function):
        MAKERS.update(dict.fromkeys(types, function))
        return function
    return register


def channels(b):
    """Often just beside the width of a word or a vector."""
    return b.pick(1, 2, 3, 4, 5, 7, 8, 8, 12, 15, 16, 16, 17, 24, 31, 32, 33, b.between(1, 70))


def image(b, depth=None):
    height, width = (b.pick(1, 2, 3, b.between(4, 13), b.between(4, 13), b.between(4, 13)) for _ in "hw")
    return b.input((b.pick(1, 1, 1, 1, 1, 2, 3), height, width, depth or channels(b)))


def any_shape(b, least_rank=1):
    return (*(b.between(1, 5) for _ in range(b.between(least_rank, 4) - 1)), channels(b))


def kernel(b):
    return b.pick((1, 1), (1, 1), (3, 3), (3, 3), (3, 3), (5, 5), (2, 2), *[(b.between(1, 7), b.between(1, 7))] * 2)


def strides(b):
    return b.pick((1, 1), (1, 1), (1, 1), (2, 2), (2, 2), (b.between(1, 4), b.between(1, 4)))


def window(b):
    dilations = (b.between(1, 3), b.between(1, 3)) if b.chance(0.2) else (1, 1)
    return {"kernel": kernel(b), "strides": strides(b), "padding": b.pick(SAME, SAME, VALID), "dilations": dilations}


def perhaps_padded(b, x):
    return b.pad(x, *b.random.integers(0, 4, (2, 2))) if b.chance(0.2) else x


# ---- Single ops that compute ----

@maker("CONV_2D")
def convolution(b, _):
    groups = b.pick(2, 3, 4) if b.chance(0.15) else 1
    depth, filters = (channels(b) if groups == 1 else groups * b.between(1, 9) for _ in "io")
    b.convolution(perhaps_padded(b, image(b, depth)), filters, groups=groups, **window(b))


@maker("DEPTHWISE_CONV_2D")
def depthwise(b, _):
    b.depthwise(perhaps_padded(b, image(b)), b.pick(1, 1, 1, 1, 1, 2, 3, 8), **window(b))


@maker("TRANSPOSE_CONV")
def transposed_convolution(b, _):
    x = b.input((b.pick(1, 1, 2), b.between(1, 6), b.between(1, 6), channels(b)))
    b.transposed_convolution(x, channels(b), kernel(b), strides(b), b.pick(SAME, VALID))


@maker("FULLY_CONNECTED")
def fully_connected(b, _):
    x = b.input(b.pick(any_shape(b), (1, b.between(1, 700))))
    b.fully_connected(x, channels(b), b.pick(x.shape[-1], math.prod(x.shape[1:]), math.prod(x.shape)))


@maker(*POOLS)
def pool(b, op_type):
    x = perhaps_padded(b, image(b))
    if b.chance(0.2):
        b.pool(op_type, x, x.shape[1:3], b.pick((1, 1), x.shape[1:3]), VALID)
    else:
        b.pool(op_type, x, kernel(b), strides(b), b.pick(SAME, VALID))


@maker("MEAN")
def mean(b, _):
    x = b.pick(image, lambda b: b.input(any_shape(b)))(b)
    rank = len(x.shape)
    axes = [1, 2] if rank == 4 and b.chance(0.6) else [b.between(-rank, rank - 1) for _ in range(b.between(1, 3))]
    b.mean(x, axes, b.chance(0.5))


@maker("ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "PRELU")
def binary(b, op_type):
    def thinned(shape):
        return tuple(b.pick(extent, 1) for extent in shape)[b.between(0, len(shape) - 1):]

    shape = any_shape(b)
    other = b.pick(shape, shape, shape, shape[-1:], (), thinned(shape), thinned(shape))
    x = b.input(thinned(shape) if b.chance(0.2) and op_type != "PRELU" else shape)
    y = b.like(x, other) if op_type in ("MAXIMUM", "MINIMUM") or b.chance(0.1) else b.fresh(other)
    if op_type == "PRELU":
        y.scales = [b.around(0.004, 2)]
        b.binary(op_type, x, b.as_constant(y))
        return
    b.pick(b.as_input, b.as_input, b.as_constant)(y)
    b.binary(op_type, *b.pick((x, y), (x, y), (x, y), (y, x), (y, x), (x, x)))


@maker(*UNARY, "SOFTMAX")
def unary(b, op_type):
    b.unary(op_type, b.input(b.pick(any_shape(b), (2, b.between(100, 400)))))


@maker("QUANTIZE")
def quantize(b, _):
    source, result = b.pick(("float32", "int8"), ("int8", "int8"), ("uint8", "int8"), ("int8", "uint8"))
    b.quantize(b.input(any_shape(b), source), result)


@maker("DEQUANTIZE")
def dequantize(b, _):
    b.dequantize(b.input(any_shape(b), b.pick("int8", "int8", "uint8")))


@maker(*RESIZES)
def resize(b, op_type):
    x = image(b)
    b.resize(op_type, x, b.pick([2 * extent for extent in x.shape[1:3]], [b.between(1, 17) for _ in "hw"]))


ARITHMETIC = list(MAKERS)


# ---- Single ops that move ----

def any_axis(b, shape):
    return b.between(-len(shape), len(shape) - 1)


def with_extent(shape, axis, extent):
    return [extent if k == axis % len(shape) else each for k, each in enumerate(shape)]


@maker("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
def reshape(b, op_type):
    shape = any_shape(b)
    if op_type == "RESHAPE":
        b.reshape(b.input(shape), shape[::-1])
    elif op_type == "SQUEEZE":
        x = b.input((*shape, 1))
        b.add(op_type, [x], b.like(x, [extent for extent in shape if extent != 1]))
    else:
        x = b.input(shape)
        b.add(op_type, [x, b.integers(-1)], b.like(x, (*shape, 1)))


@maker("CONCATENATION", "PACK")
def join(b, op_type):
    x = b.input(any_shape(b))
    axis = any_axis(b, (*x.shape, 1) if op_type == "PACK" else x.shape)
    shapes = [x.shape if op_type == "PACK" else with_extent(x.shape, axis, b.between(1, 9))
              for _ in range(b.between(0, 3))]
    b.move(op_type, [x] + [b.pick(b.as_input, b.as_constant)(b.like(x, shape)) for shape in shapes], axis=axis)


@maker("SPLIT", "SPLIT_V", "UNPACK")
def split(b, op_type):
    shape, count = any_shape(b), b.between(1, 4)
    axis = any_axis(b, shape)
    lengths = {"SPLIT": [b.between(1, 5)] * count, "SPLIT_V": [b.between(1, 5) for _ in range(count)],
               "UNPACK": [1] * count}[op_type]
    x = b.input(with_extent(shape, axis, sum(lengths)))
    if op_type == "UNPACK":
        b.add(op_type, [x], [b.like(x, np.delete(shape, axis)) for _ in lengths], num=count, axis=axis)
        return
    parts = [b.like(x, with_extent(shape, axis, length)) for length in lengths]
    given = b.pick(lengths, with_extent(lengths, any_axis(b, lengths), -1))
    operands = [b.integers(axis), x] if op_type == "SPLIT" else [x, b.integers(given), b.integers(axis)]
    b.add(op_type, operands, parts, num_splits=count)


@maker("STRIDED_SLICE")
def strided_slice(b, op_type):
    x = b.input(any_shape(b))
    rows, masks = [], dict.fromkeys(["begin_mask", "end_mask", "shrink_axis_mask"], 0)
    for axis, extent in enumerate(x.shape):
        step, begin = b.pick(1, 1, 2, 3, -1, -2), b.between(0, extent - 1)
        end = begin + b.between(1, extent + 2) * np.sign(step)
        rows.append((begin - b.pick(0, extent), end if end >= 0 else end - extent, step))
        for mask in masks:
            masks[mask] |= (b.chance(0.25) and (step > 0 or mask != "shrink_axis_mask")) << axis
    b.move(op_type, [x, *map(b.integers, zip(*rows))], **masks)


@maker("SLICE")
def plain_slice(b, op_type):
    x = b.input(any_shape(b))
    begin = [b.between(0, extent - 1) for extent in x.shape]
    size = [b.pick(-1, b.between(1, extent - first)) for extent, first in zip(x.shape, begin)]
    b.move(op_type, [x, b.integers(begin), b.integers(size)])


@maker("PAD", "PADV2", "MIRROR_PAD")
def pad(b, op_type):
    x = b.input(any_shape(b))
    if op_type == "MIRROR_PAD":
        mode = b.pick(0, 1)
        pads = [[b.between(0, min(extent - 1 + mode, 3)) for _ in "ab"] for extent in x.shape]
        b.move(op_type, [x, b.integers(pads)], mode=mode)
    else:
        fill = [b.as_constant(b.like(x, ()))] if op_type == "PADV2" else []
        b.move(op_type, [x, b.integers(b.random.integers(0, 3, (len(x.shape), 2))), *fill])


@maker("TRANSPOSE", "TILE", "REVERSE_V2", "BROADCAST_TO")
def rearrange(b, op_type):
    x = b.input(any_shape(b))
    parameter = {"TRANSPOSE": b.random.permutation(len(x.shape)), "TILE": [b.between(1, 2) for _ in x.shape],
                 "REVERSE_V2": [any_axis(b, x.shape)],
                 "BROADCAST_TO": [2, *(3 if extent == 1 else extent for extent in x.shape)]}[op_type]
    b.move(op_type, [x, b.integers(parameter)])


@maker("GATHER")
def gather(b, op_type):
    x = b.input(any_shape(b))
    axis = any_axis(b, x.shape)
    b.move(op_type, [x, b.integers(b.random.integers(0, x.shape[axis], b.pick((), (4,), (2, 3))))], axis=axis)


@maker("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")
def blocks(b, op_type):
    block, (batch, height, width, depth) = b.between(2, 3), b.random.integers(1, 4, 4)
    shapes = [(batch, height, width, depth * block**2), (batch, height * block, width * block, depth)]
    source, result = shapes if op_type == "DEPTH_TO_SPACE" else shapes[::-1]
    x = b.input(source)
    b.add(op_type, [x], b.like(x, result), block_size=block)


MOVES = [op_type for op_type in MAKERS if op_type not in ARITHMETIC]


def with_loose_ends_as_outputs(model):
    read = {x for op in model.ops for x in op.inputs}
    model.outputs += [y for op in model.ops for y in op.outputs if y not in read and y not in model.outputs]
    return model


def single_ops(seed, types, count):
    """`count` ops that do not depend on each other, of each of the types in turn."""
    b = Builder(seed)
    for k in range(count):
        op_type = types[(seed * count + k) % len(types)]
        MAKERS[op_type](b, op_type)
    return with_loose_ends_as_outputs(b.model)


# ---- Networks: each block takes an image and gives one ----

def plain_block(b, x):
    x = b.convolution(perhaps_padded(b, x), channels(b), **(window(b) if x.shape[1] > 12 else {"kernel": kernel(b)}))
    for _ in range(b.pick(0, 0, 1, 2)):
        x = b.unary(b.pick(*UNARY), x)
    return x


def separable_block(b, x):
    y = b.pad(x, (b.pick(0, 1), 1), (b.pick(0, 1), 1))
    return b.convolution(b.depthwise(y, strides=b.pick((1, 1), (2, 2)), padding=VALID), channels(b))


def residual_block(b, x):
    y = b.depthwise(b.convolution(x, channels(b)), kernel=b.pick((3, 3), (5, 5)))
    y = b.convolution(y, x.shape[3], b.pick((1, 1), (3, 3)))
    return b.binary(b.pick("ADD", "ADD", "SUB"), *b.pick((x, y), (y, x)))


def squeeze_and_excite_block(b, x):
    pooled = b.mean(x, [1, 2], True) if b.chance(0.5) else b.pool("AVERAGE_POOL_2D", x, x.shape[1:3], (1, 1), VALID)
    gate = b.unary("LOGISTIC", b.convolution(b.convolution(pooled, b.between(2, 8)), x.shape[3]))
    return b.binary("MUL", x, gate)


def branching_block(b, x):
    branches = [b.convolution(x, b.between(1, 16), b.pick((1, 1), (3, 3))) for _ in range(b.between(1, 2))]
    return b.concatenate([*branches, b.pick(lambda: x, lambda: b.pool(b.pick(*POOLS), x, (3, 3), (1, 1), SAME))()], 3)


def pyramid_block(b, x):
    small = b.convolution(b.pool(b.pick(*POOLS), x, (2, 2), (2, 2), SAME), x.shape[3], (3, 3))
    return b.binary("ADD", x, b.resize(b.pick(*RESIZES), small, x.shape[1:3]))


def enlarging_block(b, x):
    step = 2 if max(x.shape[1:3]) <= 12 else 1
    return b.transposed_convolution(x, b.between(1, 12), b.pick((2, 2), (3, 3), (4, 4)), (step, step), SAME)


def channelwise_block(b, x):
    return b.binary(b.pick("PRELU", "MUL", "ADD"), x, b.as_constant(b.tensor(x.shape[3:], 0.004, b.between(-20, 20))))


BLOCKS = [plain_block, plain_block, separable_block, separable_block, residual_block, residual_block,
          squeeze_and_excite_block, branching_block, pyramid_block, enlarging_block, channelwise_block]


def network(seed, blocks=6):
    """A CNN. Its last image is an output beside the classifier's answer, which would hide small errors."""
    b = Builder(seed)
    ends = b.pick("int8", "int8", "int8", "float32", "uint8")
    x = b.input((b.pick(1, 1, 1, 1, 1, 2), b.between(10, 32), b.between(6, 20), b.pick(1, 3, 3, 4)), ends)
    x = x if ends == "int8" else b.quantize(x)
    for _ in range(blocks):
        x = b.pick(*BLOCKS)(b, x)
        if b.chance(0.1):
            b.model.outputs.append(x)
    if x not in b.model.outputs:
        b.model.outputs.append(x)
    flat = b.mean(x, [1, 2], False) if b.chance(0.5) else b.reshape(x, (x.shape[0], math.prod(x.shape[1:])))
    answer = b.fully_connected(flat, b.between(2, 12))
    answer = b.unary("SOFTMAX", answer) if b.chance(0.5) else answer
    if ends != "int8":
        answer = b.dequantize(answer) if ends == "float32" else b.quantize(answer, ends)
    b.model.outputs.append(answer)
    return b.model
