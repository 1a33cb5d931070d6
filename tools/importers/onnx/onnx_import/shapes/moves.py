"""Shape rules for the standard ops that only move elements."""

import functools
import math
from collections.abc import Sequence

from ..bounds import between, either, greatest, identity, is_bound, least, lowest, same, vanishes_with
from ..calls import Call, Unknown, axis_of
from ..inference import infer
from ..messages import Impossible, shape_text
from ..tensors import Partial
from .common import Rule, part_of_input, axes_of, broadcast, like_input, reshaped

MAX_RANK = 256  # the engine's
TO_THE_END = 2**31 - 1, 2**63 - 1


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
        return [part_of_input(call, [None if axis in cut else size for axis, size in enumerate(shape)])]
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
        return [part_of_input(call, (*before, None, *after))] * len(call.written)
    sizes = split_sizes(call)
    if is_bound(data.shape[axis]) and is_bound(sizes[-1]):  # the last may be shorter than its equals
        sizes[-1] = between(0, sizes[-1])
    return [Partial(data.dtype, (*before, size, *after)) for size in sizes]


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


def _expand(call: Call) -> list[Partial]:
    shape, length = call.input(0).shape, call.input(1).count
    if call.has_sizes(1) or is_bound(length) or length > MAX_RANK:
        return reshaped(call, broadcast(shape, tuple(call.sizes("shape", 1))))
    # Only an axis that the operand reaches can change, and only if it may be 1.
    padded = (1,) * (length - len(shape)) + shape
    sizes = [None if axis >= len(padded) - length and (size == 1 or is_bound(size)) else size
             for axis, size in enumerate(padded)]
    return [Partial(call.input(0).dtype, sizes, varies=call.at_run_time(1))]


def pad_widths(call: Call) -> list[tuple[int, int, int]]:
    """Each axis that is padded, and by how much before and after."""
    pads, given = call.sizes("pads" if call.version > 1 else "paddings", 1), call.integers("axes", 3)
    axes = [] if call.optional(3) and not given and not pads else axes_of(call, given)
    if len(pads) != 2 * len(axes):
        raise Impossible(f"{len(pads)} pads do not suit {len(axes)} axes")
    return list(zip(axes, pads, pads[len(axes):]))


def _pad(call: Call) -> list[Partial]:
    shape = list(call.input(0).shape)
    for axis, before, after in pad_widths(call):
        shape[axis] += before + after
    return reshaped(call, shape)


def _gather_points(call: Call) -> list[Partial]:
    data, (*points, depth) = call.input(0).shape, call.input(1).shape
    if is_bound(depth):  # NonZero gives an exact one
        raise Unknown(call.input(1))
    if depth + call.get("batch_dims", 0) > len(data):
        raise Impossible(f"points of {depth} coordinates do not suit the input")
    return reshaped(call, (*points, *data[call.get("batch_dims", 0) + depth:]))


RULES: dict[str, Rule] = {
    "Slice": _slice, "Split": _split, "Concat": concat, "Reshape": _reshape, "Flatten": _flatten, "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze, "Tile": _tile, "Expand": _expand, "Pad": _pad, "GatherND": _gather_points,
    "Transpose": lambda call: infer(call) if call.input(0).shape else like_input(call),
    "Identity": like_input, "TensorScatter": like_input,
}
