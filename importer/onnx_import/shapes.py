"""Shape rules for the standard ops that onnx 1.12 lacks, gets wrong, or knows only in an earlier form.

They take precedence under every release, so that a model's graph does not depend on which is installed.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Optional

import numpy as np

from .calls import Call, axis_of
from .inference import infer
from .messages import Impossible, Refusal, shape_text
from .tensors import BOOL, FLOAT32, INT64, UINT8, Partial, Shape

Rule = Callable[[Call], list[Partial]]


def like_input(call: Call) -> list[Partial]:
    return [Partial(call.input(0).dtype, call.input(0).shape)]


def _reshaped(call: Call, shape: Sequence[Optional[int]]) -> list[Partial]:
    return [Partial(call.input(0).dtype, shape)]


def broadcast(*shapes: Shape) -> list[int]:
    result = []
    for axis in range(-max(map(len, shapes)), 0):
        sizes = {shape[axis] for shape in shapes if len(shape) >= -axis} - {1}
        if len(sizes) > 1:
            raise Impossible("the shapes do not broadcast")
        result.append(min(sizes, default=1))
    return result


def _elementwise(dtype: int = 0) -> Rule:
    def rule(call: Call) -> list[Partial]:
        first = call.input(0)
        shape = first.shape if call.get("broadcast") else broadcast(*(x.shape for x in call.inputs if x))
        return [Partial(dtype or first.dtype, shape)]
    return rule


def _axes(call: Call, axes: Sequence[int]) -> list[int]:
    """The given axes of the first input counted from the front, or all of them."""
    rank = len(call.input(0).shape)
    return [axis_of(axis, rank) for axis in axes] or list(range(rank))


def reduced_axes(call: Call) -> list[int]:
    axes = call.integers("axes", 1)
    return [] if not axes and call.get("noop_with_empty_axes") else _axes(call, axes)


def _reduce(call: Call) -> list[Partial]:
    axes, keep = reduced_axes(call), call.get("keepdims", 1)
    return _reshaped(call, [1 if axis in axes else size for axis, size in enumerate(call.input(0).shape)
                            if keep or axis not in axes])


def slice_ranges(call: Call) -> dict[int, range]:
    starts, ends = call.integers("starts", 1), call.integers("ends", 2)
    axes = call.integers("axes", 3) or list(range(len(starts)))
    steps = call.integers("steps", 4) or [1] * len(starts)
    if not len(starts) == len(ends) == len(axes) == len(steps) or 0 in steps:
        raise Impossible("starts, ends, axes and steps must be equally many, and no step may be 0")
    ranges = {}
    for axis, start, end, step in zip(_axes(call, axes), starts, ends, steps):
        size = call.input(0).shape[axis]
        ranges[axis] = range(size)[max(start, -size):end:step]  # unlike Python, a backward slice starts at 0 at least
    return ranges


def _slice(call: Call) -> list[Partial]:
    ranges = slice_ranges(call)
    return _reshaped(call, [len(ranges[axis]) if axis in ranges else size
                            for axis, size in enumerate(call.input(0).shape)])


def split_sizes(call: Call) -> list[int]:
    shape, count = call.input(0).shape, len(call.written)
    total = shape[axis_of(call.get("axis", 0), len(shape))]
    part = -(-total // count)
    sizes = call.integers("split", 1) or [part] * (count - 1) + [total - part * (count - 1)]
    if len(sizes) != count or sum(sizes) != total:
        raise Impossible(f"the parts {shape_text(sizes)} do not split {total} into {count} outputs")
    return sizes


def _split(call: Call) -> list[Partial]:
    data = call.input(0)
    axis = axis_of(call.get("axis", 0), len(data.shape))
    return [Partial(data.dtype, (*data.shape[:axis], size, *data.shape[axis + 1:])) for size in split_sizes(call)]


def concat(call: Call) -> list[Partial]:
    parts = [call.input(index) for index in range(len(call.inputs) or 1)]
    first = parts[0]
    axis = axis_of(call.get("axis", 1) if call.version < 4 else call.required("axis"), len(first.shape))
    if len({(x.dtype, len(x.shape), x.shape[:axis], x.shape[axis + 1:]) for x in parts}) > 1:
        raise Impossible(f"the inputs may differ only along axis {axis}")
    return _reshaped(call, (*first.shape[:axis], sum(x.shape[axis] for x in parts), *first.shape[axis + 1:]))


def _reshape(call: Call) -> list[Partial]:
    data, target = call.input(0), call.integers("shape", 1)
    shape = [data.shape[axis] if size == 0 and axis < len(data.shape) and not call.get("allowzero") else size
             for axis, size in enumerate(target)]
    if shape.count(-1) == 1 and 0 not in shape:
        shape[shape.index(-1)] = data.count // -math.prod(shape)
    if math.prod(shape) != data.count or min(shape, default=0) < 0:
        raise Impossible(f"{data.count} elements do not fill the shape {shape_text(target)}")
    return _reshaped(call, shape)


def _squeeze(call: Call) -> list[Partial]:
    shape, given = call.input(0).shape, call.integers("axes", 1)
    axes = _axes(call, given)
    if given and any(shape[axis] != 1 for axis in axes):
        raise Impossible(f"the axes {shape_text(given)} must have size 1")
    return _reshaped(call, [size for axis, size in enumerate(shape) if size != 1 or axis not in axes])


def _range(call: Call) -> list[Partial]:
    start, limit, step = (call.value(index).item() for index in range(3))
    if step == 0:
        raise Impossible("the step is 0")
    return _reshaped(call, [max(0, -((start - limit) // step) if isinstance(step, int)
                                else math.ceil((call.value(1) - call.value(0)).item() / call.value(2).flat[0]))])


def _pad(call: Call) -> list[Partial]:
    shape = list(call.input(0).shape)
    pads, axes = call.integers("pads" if call.version > 1 else "paddings", 1), _axes(call, call.integers("axes", 3))
    if len(pads) != 2 * len(axes):
        raise Impossible(f"{len(pads)} pads do not suit {len(axes)} axes")
    for axis, before, after in zip(axes, pads, pads[len(axes):]):
        shape[axis] += before + after
    return _reshaped(call, shape)


def _resize(call: Call) -> list[Partial]:
    shape, axes = list(call.input(0).shape), _axes(call, call.get("axes", ()))
    given = call.optional(3)
    if given and given.count:
        sizes = call.integers("sizes", 3)
        policy = call.get("keep_aspect_ratio_policy", b"stretch")
        if policy != b"stretch":
            ratios = [size / shape[axis] for axis, size in zip(axes, sizes)]
            ratio = min(ratios) if policy == b"not_larger" else max(ratios)
            sizes = [math.floor(ratio * shape[axis] + 0.5) for axis in axes]
    else:
        scales = call.get("scales") or call.value(1 if call.version < 11 else 2).ravel()
        if len(scales) != len(axes):
            raise Impossible(f"{len(scales)} scales do not suit {len(axes)} axes")
        # Runtimes multiply in single precision, where 10 * 0.7 is 7 and not just below it.
        sizes = [math.floor(np.float32(shape[axis]) * np.float32(scale)) for axis, scale in zip(axes, scales)]
    return _with_sizes(call, axes, sizes)


def _with_sizes(call: Call, axes: Sequence[int], sizes: Sequence[int]) -> list[Partial]:
    if len(sizes) != len(axes):
        raise Impossible(f"{len(sizes)} sizes do not suit {len(axes)} axes")
    chosen = dict(zip(axes, sizes))
    return _reshaped(call, [chosen.get(axis, size) for axis, size in enumerate(call.input(0).shape)])


def _windows(call: Call, kernel: Sequence[int]) -> list[int]:
    """How many times a kernel fits along each spatial axis."""
    sizes, rank = call.input(0).shape[2:], len(kernel)
    strides, dilations = call.get("strides") or [1] * rank, call.get("dilations") or [1] * rank
    pads, mode = call.get("pads") or [0] * 2 * rank, call.get("auto_pad", b"NOTSET")
    if not 0 < rank == len(sizes) == len(strides) == len(dilations) == len(pads) / 2 or min(strides) < 1:
        raise Impossible(f"the kernel {shape_text(kernel)}, or its strides, dilations or pads, do not suit the input")
    counts = []
    for size, width, stride, dilation, before, after in zip(sizes, kernel, strides, dilations, pads, pads[rank:]):
        room = size + before + after - (width - 1) * dilation - 1
        if mode.startswith(b"SAME"):
            counts.append(-(-size // stride))
        elif call.get("ceil_mode"):
            steps = -(-room // stride)
            counts.append(steps + (steps * stride < size + before))  # no window starts in the padding at the end
        else:
            counts.append(room // stride + 1 if room >= 0 else 1 - -room // stride)  # runtimes divide toward zero
    return counts


def pool(call: Call) -> list[Partial]:
    shape = [*call.input(0).shape[:2], *_windows(call, call.required("kernel_shape"))]
    return [*_reshaped(call, shape), Partial(INT64, shape)]


def convolution(call: Call, weights: int = 1) -> list[Partial]:
    data, kernel = call.input(0).shape, call.input(weights).shape
    windows = _windows(call, kernel[2:])
    if data[1] != kernel[1] * call.get("group", 1) or 0 in windows and 0 not in data:
        raise Impossible("the weights do not suit the input")
    return _reshaped(call, [data[0], kernel[0], *windows])


def quantize(call: Call) -> list[Partial]:
    zero = call.optional(2)
    return [Partial(zero.dtype if zero else call.get("output_dtype") or UINT8, call.input(0).shape)]


def dequantize(call: Call) -> list[Partial]:
    return [Partial(call.get("output_dtype") or call.input(1).dtype, call.input(0).shape)]


def _fill(call: Call) -> list[Partial]:
    dtype = call.get("value").data_type if "value" in call.attributes else FLOAT32
    known = call.input(0).value is not None
    return [Partial(dtype, call.integers("shape", 0) if known else None)]


def _non_zero(call: Call) -> list[Partial]:
    data = call.input(0)
    return [Partial(INT64, [len(data.shape), None if data.value is None else int(np.count_nonzero(data.value))])]


def _layer_normalization(call: Call) -> list[Partial]:
    shape = call.input(0).shape
    axis = axis_of(call.get("axis", -1), len(shape))
    statistic = Partial(call.get("stash_type", FLOAT32), shape[:axis] + (1,) * (len(shape) - axis))
    return [*like_input(call), statistic, statistic]


def _batch_normalization(call: Call) -> list[Partial]:
    return like_input(call) + [Partial(call.input(3).dtype, call.input(3).shape)] * 4


def _attention(call: Call) -> list[Partial]:
    query, key, value = (call.input(index) for index in range(3))

    def by_head(shape: Shape, heads: str) -> Shape:
        count = shape[1] if len(shape) == 4 else call.required(heads)
        return shape if len(shape) == 4 else (shape[0], count, shape[1], shape[2] // count)

    batch, heads, length, _ = by_head(query.shape, "q_num_heads")
    keys, values = by_head(key.shape, "kv_num_heads"), by_head(value.shape, "kv_num_heads")
    total = keys[2] + (call.input(4).shape[2] if call.optional(4) else 0)
    result = (batch, heads, length, values[3]) if len(query.shape) == 4 else (batch, length, heads * values[3])
    return [Partial(query.dtype, result), Partial(key.dtype, (*keys[:2], total, keys[3])),
            Partial(value.dtype, (*values[:2], total, values[3])), Partial(query.dtype, (batch, heads, length, total))]


def _fourier(call: Call) -> list[Partial]:
    shape = list(call.input(0).shape)
    given = call.integers("axes", 2) or [call.get("axis", 1 if call.version < 20 else -2)]
    axis = axis_of(given[0], len(shape))
    to_real = call.get("onesided") and call.get("inverse")
    length = (call.integers("dft_length", 1) or [2 * (shape[axis] - 1) if to_real else shape[axis]])[0]
    shape[axis] = length // 2 + 1 if call.get("onesided") and not to_real else length
    return _reshaped(call, [*shape[:-1], 1 if to_real else 2])


def _short_fourier(call: Call) -> list[Partial]:
    batch, samples = call.input(0).shape[:2]
    length = int(call.value(3).item()) if call.optional(3) else call.input(2).shape[0]
    frames = (samples - length) // int(call.value(1).item()) + 1
    return _reshaped(call, [batch, frames, length // 2 + 1 if call.get("onesided", 1) else length, 2])


def _columns_to_image(call: Call) -> list[Partial]:
    batch, rows, _ = call.input(0).shape
    return _reshaped(call, [batch, rows // math.prod(call.integers("block", 2)), *call.integers("image", 1)])


def _affine_grid(call: Call) -> list[Partial]:
    batch, _, *sizes = call.integers("size", 1)
    return _reshaped(call, [batch, *sizes, len(sizes)])


def _einsum(call: Call) -> list[Partial]:
    terms, arrow, result = call.required("equation").decode().replace(" ", "").replace("...", ".").partition("->")
    if terms.count(",") + 1 != len(call.inputs):
        raise Impossible("the equation does not have one term for each input")
    sizes: dict[str, list[int]] = {}  # one for a letter, any number for the ellipsis
    for index, term in enumerate(terms.split(",")):
        rest = call.input(index).shape
        spare = len(rest) - len(term) + 1
        if spare < 0 or spare != 1 and "." not in term:
            raise Impossible(f"term {index} of the equation does not suit the rank of its input")
        for letter in term:
            width = spare if letter == "." else 1
            sizes[letter], rest = broadcast(tuple(sizes.get(letter, ())), rest[:width]), rest[width:]
    letters = result if arrow else sorted(x for x in sizes if x == "." or terms.count(x) == 1)
    return _reshaped(call, [size for letter in letters for size in sizes[letter]])


def _one_hot(call: Call) -> list[Partial]:
    shape: list[Optional[int]] = list(call.input(0).shape)
    depth = call.input(1).value
    shape.insert(axis_of(call.get("axis", -1), len(shape) + 1), None if depth is None else int(depth.item()))
    return [Partial(call.input(2).dtype, shape)]


def _cast(call: Call) -> list[Partial]:
    if not isinstance(call.required("to"), int):
        raise Refusal("names its element type as operator sets before 6 do, which is not supported")
    return [Partial(call.get("to"), call.input(0).shape)]


def as_op(op: str, version: int, *inputs: int) -> Rule:
    """The rule of a standard op, applied to some of the inputs."""
    return lambda call: infer(replace(call, op=op, domain="", version=version, written=[True],
                                      inputs=[call.input(index) for index in inputs]))


RULES: dict[str, Rule] = {
    **dict.fromkeys("""Identity Relu LeakyRelu PRelu Elu Selu Celu Gelu Mish Swish HardSwish Sigmoid HardSigmoid Tanh
        Abs Neg Ceil Floor Exp Log Sqrt Reciprocal Clip BitwiseNot CumProd InstanceNormalization GroupNormalization
        MeanVarianceNormalization RotaryEmbedding TensorScatter""".split(), like_input),
    **dict.fromkeys("Add Sub Mul Div Pow Sum Min Max Mean BitwiseAnd BitwiseOr BitwiseXor".split(), _elementwise()),
    **dict.fromkeys("Equal Less LessOrEqual Greater GreaterOrEqual".split(), _elementwise(BOOL)),
    **{f"Reduce{kind}": _reduce for kind in "Sum Mean Min Max Prod L1 L2 LogSum LogSumExp SumSquare".split()},
    "Slice": _slice, "Split": _split, "Concat": concat, "Reshape": _reshape, "Squeeze": _squeeze, "Range": _range,
    "Pad": _pad, "Resize": _resize, "Upsample": _resize, "ConstantOfShape": _fill, "NonZero": _non_zero,
    "MaxPool": pool, "AveragePool": pool, "LpPool": pool, "Conv": convolution, "DeformConv": convolution,
    "QuantizeLinear": quantize, "DequantizeLinear": dequantize, "Cast": _cast, "BitCast": _cast,
    "LayerNormalization": _layer_normalization, "BatchNormalization": _batch_normalization, "Attention": _attention,
    "DFT": _fourier, "STFT": _short_fourier, "Col2Im": _columns_to_image, "AffineGrid": _affine_grid,
    "Einsum": _einsum, "OneHot": _one_hot, "Gemm": as_op("Gemm", 13, 0, 1),
    "MaxUnpool": lambda call: _reshaped(call, call.integers("output_shape", 2)) if call.optional(2) else infer(call),
    "Expand": lambda call: _reshaped(call, broadcast(call.input(0).shape, tuple(call.integers("shape", 1)))),
    "CastLike": lambda call: [Partial(call.input(1).dtype, call.input(0).shape)],
    "RMSNormalization": lambda call: [Partial(call.input(1).dtype, call.input(0).shape)],
    "GridSample": lambda call: _reshaped(call, call.input(0).shape[:2] + call.input(1).shape[1:-1]),
    "CenterCropPad": lambda call: _with_sizes(call, _axes(call, call.get("axes", ())), call.integers("shape", 1)),
    "Dropout": lambda call: like_input(call) + [
        Partial(BOOL if call.version >= 10 else call.input(0).dtype, call.input(0).shape)],
}
