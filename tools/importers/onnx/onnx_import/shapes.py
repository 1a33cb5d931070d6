"""Shape rules for the standard ops that onnx 1.12 lacks, gets wrong, knows only in an earlier form, or cannot bound.

They take precedence under every release, so that a model's graph does not depend on which is installed.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Optional

import numpy as np

from .bounds import between, either, greatest, identity, is_bound, least, lowest, rising, same, vanishes_with
from .calls import Call, Unknown, axis_of
from .inference import infer
from .messages import Impossible, Refusal, quoted, shape_text
from .tensors import BOOL, FLOAT32, INT64, UINT8, Partial, Shape

Rule = Callable[[Call], list[Partial]]

REDUCTIONS = [f"Reduce{kind}" for kind in "Sum Mean Min Max Prod L1 L2 LogSum LogSumExp SumSquare".split()]
MAX_RANK = 256  # the engine's
TO_THE_END = 2**31 - 1, 2**63 - 1


def like_input(call: Call) -> list[Partial]:
    return [Partial(call.input(0).dtype, call.input(0).shape)]


def reshaped(call: Call, shape: Sequence[Optional[int]]) -> list[Partial]:
    return [Partial(call.input(0).dtype, shape)]


def broadcast(*shapes: Shape) -> list[int]:
    result = []
    for axis in range(-max(map(len, shapes)), 0):
        sizes = [shape[axis] for shape in shapes if len(shape) >= -axis]
        exact = {size for size in sizes if not is_bound(size)} - {1}
        if len(exact) > 1:
            raise Impossible("the shapes do not broadcast")
        result.append(min(exact) if exact else functools.reduce(either, list(filter(is_bound, sizes)) or [1]))
    return result


def _elementwise(dtype: int = 0, typed_like: int = 0) -> Rule:
    def rule(call: Call) -> list[Partial]:
        first = call.input(0)
        shape = first.shape if call.get("broadcast") else broadcast(*(x.shape for x in call.inputs if x))
        return [Partial(dtype or call.input(typed_like).dtype, shape)]
    return rule


def _leaky(call: Call) -> list[Partial]:
    """By the standard a slope cannot enlarge the input, but ONNX Runtime lets it."""
    try:
        return (_elementwise() if call.version >= 7 else like_input)(call)
    except Impossible:  # one slope for each channel, as before operator set 7
        return like_input(call)


def axes_of(call: Call, axes: Sequence[int]) -> list[int]:
    """The given axes of the first input counted from the front, or all of them."""
    rank = len(call.input(0).shape)
    return [axis_of(axis, rank) for axis in axes] or list(range(rank))


def reduced_axes(call: Call) -> list[int]:
    axes = call.integers("axes", 1)
    return [] if not axes and call.get("noop_with_empty_axes") else axes_of(call, axes)


def _reduce(call: Call) -> list[Partial]:
    keep = call.get("keepdims", 1)
    if keep and call.at_run_time(1):
        shape = call.input(0).shape
        return [Partial(call.input(0).dtype, [None] * len(shape), varies=True,
                        at_most=tuple(either(size, 1) for size in shape))]
    axes = reduced_axes(call)
    return reshaped(call, [1 if axis in axes else size for axis, size in enumerate(call.input(0).shape)
                           if keep or axis not in axes])


def _stated_by_data(call: Call, shape: Sequence[Optional[int]], dtype: int = 0) -> Partial:
    """For an op whose operands say at run time how much of the first input it keeps along the open axes."""
    data = call.input(0)
    return Partial(dtype or data.dtype, shape, varies=True, at_most=tuple(between(0, size) for size in data.shape))


def slices(call: Call) -> dict[int, tuple[int, int, int]]:
    """The start, end and step along each axis that is cut."""
    starts, ends = call.sizes("starts", 1), call.sizes("ends", 2)
    axes = call.integers("axes", 3) or list(range(len(starts)))
    steps = call.integers("steps", 4) or [1] * len(starts)
    if not len(starts) == len(ends) == len(axes) == len(steps) or 0 in steps:
        raise Impossible("starts, ends, axes and steps must be equally many, and no step may be 0")
    return dict(zip(axes_of(call, axes), zip(starts, ends, steps)))


def slice_range(size: int, start: int, end: int, step: int) -> range:
    return range(size)[max(start, -size):end:step]  # unlike Python, a backward slice starts at 0 at least


def _slice_length(size: int, start: int, end: int, step: int) -> int:
    if step < 0 and end in TO_THE_END:  # nothing by the standard, but ONNX Runtime goes back to the first element
        return between(0, _slice_length(size, start, -2**63, step))
    if is_bound(start) or is_bound(end):
        if step < 0 or min(lowest(start), lowest(end)) < 0:
            return between(0, (size + abs(step) - 1) // abs(step))
        return (greatest(least(end, size) - start, 0) + (step - 1)) // step
    if not is_bound(size):
        return len(slice_range(size, start, end, step))
    if (start, step) == (0, 1) and end >= size:
        return size
    # Between the sizes at which the start or the end meets an edge, the length only rises or only falls.
    turns = {min(max(abs(edge) + past, 0), int(size)) for edge in (0, start, end, int(size)) for past in (-1, 0, 1)}
    return between(0, max(len(slice_range(turn, start, end, step)) for turn in turns))


def _slice(call: Call) -> list[Partial]:
    shape = call.input(0).shape
    if any(map(call.at_run_time, range(1, 5))):
        cut = range(len(shape)) if call.at_run_time(3) else axes_of(
            call, call.integers("axes", 3) or range(call.input(1).count))
        return [_stated_by_data(call, [None if axis in cut else size for axis, size in enumerate(shape)])]
    cuts = slices(call)
    return reshaped(call, [_slice_length(size, *cuts[axis]) if axis in cuts else size
                           for axis, size in enumerate(shape)])


def split_sizes(call: Call) -> list[int]:
    shape, count = call.input(0).shape, len(call.written)
    total = shape[axis_of(call.get("axis", 0), len(shape))]
    part = -(-total // count)
    last = part if is_bound(total) else total - part * (count - 1)
    sizes = call.sizes("split", 1) or [part] * (count - 1) + [last]
    if len(sizes) != count or sum(sizes) != total and not call.bounded:
        raise Impossible(f"the parts {shape_text(sizes)} do not split {total} into {count} outputs")
    return sizes


def _split(call: Call) -> list[Partial]:
    data = call.input(0)
    axis = axis_of(call.get("axis", 0), len(data.shape))
    before, after = data.shape[:axis], data.shape[axis + 1:]
    if call.at_run_time(1):
        return [_stated_by_data(call, (*before, None, *after))] * len(call.written)
    sizes = split_sizes(call)
    if is_bound(data.shape[axis]) and is_bound(sizes[-1]):  # the last may be shorter than its equals
        sizes[-1] = between(0, sizes[-1])
    return [Partial(data.dtype, (*before, size, *after)) for size in sizes]


def _top(call: Call) -> list[Partial]:
    shape = call.input(0).shape
    axis = axis_of(call.get("axis", -1), len(shape))
    before, after = shape[:axis], shape[axis + 1:]
    if call.at_run_time(1):
        return [_stated_by_data(call, (*before, None, *after), dtype) for dtype in (0, INT64)]
    try:
        count, = call.sizes("k", 1) if call.version >= 10 else [call.required("k")]
    except Unknown:
        return [Partial(dtype, (*before, None, *after)) for dtype in (call.input(0).dtype, INT64)]
    if lowest(count) > shape[axis]:
        raise Impossible(f"axis {axis} has fewer than {count} elements")
    kept = (*before, least(count, int(shape[axis])), *after)
    return [Partial(call.input(0).dtype, kept), Partial(INT64, kept)]


def concat(call: Call) -> list[Partial]:
    parts = [call.input(index) for index in range(len(call.inputs) or 1)]
    first = parts[0]
    axis = axis_of(call.get("axis", 1) if call.version < 4 else call.required("axis"), len(first.shape))
    fault = f"the inputs may differ only along axis {axis}"
    if len({(x.dtype, len(x.shape)) for x in parts}) > 1:
        raise Impossible(fault)
    filled = [lowest(x.count) > 0 for x in parts]

    def common(sizes: Sequence[int]) -> int:
        """ONNX Runtime lets an empty input have any shape, so only one that is never empty can settle a Bound."""
        same(sizes, fault)
        certain = [size for size, is_filled in zip(sizes, filled) if is_filled]
        return same(certain, fault) if certain else functools.reduce(either, sizes)

    return reshaped(call, [sum(sizes) if index == axis else common(sizes)
                           for index, sizes in enumerate(zip(*(x.shape for x in parts)))])


def _reshape(call: Call) -> list[Partial]:
    data = call.input(0)
    if call.at_run_time(1):
        rank = call.input(1).count
        opened = None if is_bound(rank) or rank > MAX_RANK else [None] * rank
        return [Partial(data.dtype, opened, varies=True, elements=data.count)]
    target = call.sizes("shape", 1)
    if any(is_bound(size) and lowest(size) < 0 for size in target):
        raise Unknown(call.input(1))
    shape = list(target)
    for axis, size in enumerate([] if call.get("allowzero") else target[:len(data.shape)]):
        if lowest(size) == 0 and (size == 0 or not vanishes_with(data.count, size)):  # 0 stands for the input's size
            shape[axis] = either(size, data.shape[axis]) if size else data.shape[axis]
    if shape.count(-1) == 1 and 0 not in shape:
        shape[shape.index(-1)] = data.count // math.prod(size for size in shape if size != -1)
    if math.prod(shape) != data.count and not call.bounded or min(shape, default=0) < 0:
        raise Impossible(f"{data.count} elements do not fill the shape {shape_text(target)}")
    return reshaped(call, shape)


def _flatten(call: Call) -> list[Partial]:
    shape, axis = call.input(0).shape, call.get("axis", 1)
    axis = axis if axis == len(shape) else axis_of(axis, len(shape))
    return reshaped(call, [math.prod(shape[:axis]), math.prod(shape[axis:])])


def _squeeze(call: Call) -> list[Partial]:
    shape, given = call.input(0).shape, call.integers("axes", 1)
    axes = axes_of(call, given) if given else [axis for axis, size in enumerate(shape) if identity(size) == (1, ())]
    if any(not lowest(shape[axis]) <= 1 <= shape[axis] for axis in axes):
        raise Impossible(f"the axes {shape_text(given)} must have size 1")
    kept = [size for axis, size in enumerate(shape) if axis not in axes]
    may_lose_more = not given and any(lowest(size) <= 1 <= size for size in kept)
    return [Partial(call.input(0).dtype, kept, ranked=not may_lose_more)]


def _unsqueeze(call: Call) -> list[Partial]:
    shape, given = list(call.input(0).shape), call.integers("axes", 1)
    axes = {axis_of(axis, len(shape) + len(given)) for axis in given}
    if len(axes) < len(given):
        raise Impossible(f"the axes {shape_text(given)} hold one twice")
    for axis in sorted(axes):
        shape.insert(axis, 1)
    return reshaped(call, shape)


def tile_repeats(call: Call) -> list[int]:
    rank = len(call.input(0).shape)
    if call.version >= 6:
        return call.sizes("repeats", 1)
    (count,), (along,) = call.integers("tiles", 1), call.integers("axis", 2)
    return [count if axis == axis_of(along, rank) else 1 for axis in range(rank)]


def _tile(call: Call) -> list[Partial]:
    shape, repeats = call.input(0).shape, tile_repeats(call)
    if len(repeats) != len(shape):
        raise Impossible(f"{len(repeats)} repeats do not suit {len(shape)} axes")
    return reshaped(call, [size * count for size, count in zip(shape, repeats)])


def _range(call: Call) -> list[Partial]:
    if any(map(call.at_run_time, range(3))):
        return [Partial(call.input(0).dtype, [None], varies=True)]
    start, limit = (call.sizes("", i)[0] if call.input(i).limits is not None else call.value(i).item() for i in (0, 1))
    step = call.value(2).item()
    if step == 0:
        raise Impossible("the step is 0")
    if isinstance(step, int):
        distance = limit - start if step > 0 else start - limit
        return reshaped(call, [greatest((distance + (abs(step) - 1)) // abs(step), 0)])
    return reshaped(call, [max(0, math.ceil((call.value(1) - call.value(0)).item() / step))])  # as doubles


def _pad(call: Call) -> list[Partial]:
    shape = list(call.input(0).shape)
    pads, axes = call.sizes("pads" if call.version > 1 else "paddings", 1), axes_of(call, call.integers("axes", 3))
    if len(pads) != 2 * len(axes):
        raise Impossible(f"{len(pads)} pads do not suit {len(axes)} axes")
    for axis, before, after in zip(axes, pads, pads[len(axes):]):
        shape[axis] += before + after
    return reshaped(call, shape)


def _scaled(size: int, scale: float) -> int:
    """Runtimes multiply in single precision, where 10 * 0.7 is 7 and not just below it."""
    return size if scale == 1 else rising(lambda n: math.floor(np.float32(n) * np.float32(scale)), size)


def _resized(call: Call, axes: Sequence[int]) -> list[int]:
    shape = call.input(0).shape
    scales = call.get("scales") or (  # the first Upsample has one attribute for each
        [1, 1, call.get("height_scale"), call.required("width_scale")] if "height_scale" in call.attributes else
        list(call.value(1 if call.version < 11 else 2).flat))
    if len(scales) != len(axes):
        raise Impossible(f"{len(scales)} scales do not suit {len(axes)} axes")
    sizes = [_scaled(shape[axis], scale) for axis, scale in zip(axes, scales)]
    if call.get("coordinate_transformation_mode") != b"tf_crop_and_resize" or not call.optional(1):
        return sizes
    # The standard scales only the region of interest, and ONNX Runtime the whole input.
    starts, ends = call.value(1).astype(np.float32).reshape(2, len(axes))
    return [either(whole, _scaled(shape[axis], max(end - start, 0) * scale))
            for whole, axis, scale, start, end in zip(sizes, axes, scales, starts, ends)]


def _resize(call: Call) -> list[Partial]:
    shape, axes = call.input(0).shape, axes_of(call, call.get("axes", ()))
    given = call.optional(3)
    if not given or not given.count:
        return _with_sizes(call, axes, _resized(call, axes))
    sizes, policy = call.sizes("sizes", 3), call.get("keep_aspect_ratio_policy", b"stretch")
    if policy != b"stretch" and any(map(is_bound, [*sizes, *(shape[axis] for axis in axes)])):
        if policy != b"not_larger":
            raise Unknown(call.input(0))
        sizes = [between(0, size) for size in sizes]
    elif policy != b"stretch":
        ratios = [size / shape[axis] for axis, size in zip(axes, sizes)]
        ratio = min(ratios) if policy == b"not_larger" else max(ratios)
        sizes = [math.floor(ratio * shape[axis] + 0.5) for axis in axes]
    return _with_sizes(call, axes, sizes)


def _with_sizes(call: Call, axes: Sequence[int], sizes: Sequence[int]) -> list[Partial]:
    if len(sizes) != len(axes):
        raise Impossible(f"{len(sizes)} sizes do not suit {len(axes)} axes")
    chosen = dict(zip(axes, sizes))
    return reshaped(call, [chosen.get(axis, size) for axis, size in enumerate(call.input(0).shape)])


def quantize(call: Call) -> list[Partial]:
    zero = call.optional(2)
    return [Partial(zero.dtype if zero else call.get("output_dtype") or UINT8, call.input(0).shape)]


def dequantize(call: Call) -> list[Partial]:
    return [Partial(call.get("output_dtype") or call.input(1).dtype, call.input(0).shape)]


def _fill(call: Call) -> list[Partial]:
    dtype = call.get("value").data_type if "value" in call.attributes else FLOAT32
    known = call.input(0).value is not None or call.input(0).limits is not None
    return [Partial(dtype, call.sizes("shape", 0) if known else None, varies=call.at_run_time(0))]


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
    return reshaped(call, [*shape[:-1], 1 if to_real else 2])


def _short_fourier(call: Call) -> list[Partial]:
    batch, samples = call.input(0).shape[:2]
    length = call.integers("frame_length", 3)[0] if call.optional(3) else call.input(2).shape[0]
    frames = (samples - length) // call.integers("frame_step", 1)[0] + 1
    return reshaped(call, [batch, frames, length // 2 + 1 if call.get("onesided", 1) else length, 2])


def _columns_to_image(call: Call) -> list[Partial]:
    batch, rows, _ = call.input(0).shape
    return reshaped(call, [batch, rows // math.prod(call.integers("block", 2)), *call.integers("image", 1)])


def _affine_grid(call: Call) -> list[Partial]:
    batch, _, *sizes = call.sizes("size", 1)
    return reshaped(call, [batch, *sizes, len(sizes)])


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
    return reshaped(call, [size for letter in letters for size in sizes[letter]])


def _one_hot(call: Call) -> list[Partial]:
    shape: list[Optional[int]] = list(call.input(0).shape)
    known = call.input(1).value is not None or call.input(1).limits is not None
    shape.insert(axis_of(call.get("axis", -1), len(shape) + 1), call.sizes("depth", 1)[0] if known else None)
    return [Partial(call.input(2).dtype, shape, varies=call.at_run_time(1))]


def _generated(operands: int, shape: Callable[..., Shape]) -> Rule:
    """For the windows and filters of signal processing, whose first inputs are sizes."""
    def rule(call: Call) -> list[Partial]:
        dtype = call.get("output_datatype", FLOAT32)
        try:
            return [Partial(dtype, shape(*(call.sizes("", index)[0] for index in range(operands))))]
        except Unknown as unknown:
            return [Partial(dtype, [None] * operands, varies=unknown.at_run_time)]
    return rule


def _gather_points(call: Call) -> list[Partial]:
    data, (*points, depth) = call.input(0).shape, call.input(1).shape
    if is_bound(depth):  # NonZero gives an exact one
        raise Unknown(call.input(1))
    if depth + call.get("batch_dims", 0) > len(data):
        raise Impossible(f"points of {depth} coordinates do not suit the input")
    return reshaped(call, (*points, *data[call.get("batch_dims", 0) + depth:]))


def _shape(call: Call) -> list[Partial]:
    data = call.input(0)
    if not data.ranked:
        raise Refusal(f"reads the shape of {quoted(data.name.text)}, whose rank is known only at run time")
    return [Partial(INT64, [len(data.shape[call.get("start"):call.get("end")])])]


def _cast(call: Call) -> list[Partial]:
    if not isinstance(call.required("to"), int):
        raise Refusal("names its element type as operator sets before 6 do, which is not supported")
    return [Partial(call.get("to"), call.input(0).shape)]


def as_op(op: str, version: int, *inputs: int) -> Rule:
    """The rule of a standard op, applied to some of the inputs."""
    return lambda call: infer(replace(call, op=op, domain="", version=version, written=[True],
                                      inputs=[call.input(index) for index in inputs]))


RULES: dict[str, Rule] = {
    **dict.fromkeys("""Identity Relu LeakyRelu Elu Selu Celu Gelu Mish Swish HardSwish Sigmoid HardSigmoid Tanh
        Abs Neg Ceil Floor Exp Log Sqrt Reciprocal Clip BitwiseNot CumProd InstanceNormalization GroupNormalization
        MeanVarianceNormalization RotaryEmbedding TensorScatter""".split(), like_input),
    **dict.fromkeys("Add Sub Mul Div Pow Sum Min Max Mean Mod".split(), _elementwise()),
    **dict.fromkeys("BitShift BitwiseAnd BitwiseOr BitwiseXor".split(), _elementwise()),
    **dict.fromkeys("Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor".split(), _elementwise(BOOL)),
    **dict.fromkeys(REDUCTIONS, _reduce),
    **dict.fromkeys("HannWindow HammingWindow BlackmanWindow".split(), _generated(1, lambda size: (size,))),
    "GatherND": _gather_points, "PRelu": _leaky,
    "Transpose": lambda call: infer(call) if call.input(0).shape else like_input(call),
    "MelWeightMatrix": _generated(2, lambda bins, length: (length // 2 + 1, bins)),
    "Where": _elementwise(typed_like=1), "Flatten": _flatten, "Unsqueeze": _unsqueeze, "Tile": _tile, "TopK": _top,
    "Slice": _slice, "Split": _split, "Concat": concat, "Reshape": _reshape, "Squeeze": _squeeze, "Range": _range,
    "Pad": _pad, "Resize": _resize, "Upsample": _resize, "ConstantOfShape": _fill, "Shape": _shape,
    "QuantizeLinear": quantize, "DequantizeLinear": dequantize, "Cast": _cast, "BitCast": _cast,
    "LayerNormalization": _layer_normalization, "BatchNormalization": _batch_normalization, "Attention": _attention,
    "DFT": _fourier, "STFT": _short_fourier, "Col2Im": _columns_to_image, "AffineGrid": _affine_grid,
    "Einsum": _einsum, "OneHot": _one_hot, "Gemm": as_op("Gemm", 13, 0, 1),
    "MaxUnpool": lambda call: reshaped(call, call.sizes("output_shape", 2)) if call.optional(2) else infer(call),
    "Expand": lambda call: reshaped(call, broadcast(call.input(0).shape, tuple(call.sizes("shape", 1)))),
    "CastLike": lambda call: [Partial(call.input(1).dtype, call.input(0).shape)],
    "RMSNormalization": lambda call: [Partial(call.input(1).dtype, call.input(0).shape)],
    "GridSample": lambda call: reshaped(call, call.input(0).shape[:2] + call.input(1).shape[1:-1]),
    "CenterCropPad": lambda call: _with_sizes(call, axes_of(call, call.get("axes", ())), call.sizes("shape", 1)),
    "Dropout": lambda call: like_input(call) + [
        Partial(BOOL if call.version >= 10 else call.input(0).dtype, call.input(0).shape)],
}
