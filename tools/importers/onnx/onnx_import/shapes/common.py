"""What shape rules are made of."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Optional

from ..bounds import between, either, is_bound
from ..calls import Call, axis_of
from ..inference import infer
from ..messages import Impossible
from ..tensors import Partial, Shape

Rule = Callable[[Call], list[Partial]]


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


def axes_of(call: Call, axes: Sequence[int]) -> list[int]:
    """The given axes of the first input counted from the front, or all of them."""
    rank = len(call.input(0).shape)
    return [axis_of(axis, rank) for axis in axes] or list(range(rank))


def part_of_input(call: Call, shape: Sequence[Optional[int]], dtype: int = 0) -> Partial:
    """For an op whose operands say at run time how much of the first input it keeps along the open axes."""
    data = call.input(0)
    return Partial(dtype or data.dtype, shape, varies=True, at_most=tuple(between(0, size) for size in data.shape))


def as_op(op: str, version: int, *inputs: int) -> Rule:
    """The rule of a standard op, applied to some of the inputs."""
    return lambda call: infer(replace(call, op=op, domain="", version=version, written=[True],
                                      inputs=[call.input(index) for index in inputs]))
