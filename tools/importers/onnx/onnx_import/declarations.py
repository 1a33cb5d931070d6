"""Whether a declared shape can be right. Files often keep the shapes of an export with another batch or length."""

import math
from collections.abc import Callable, Sequence
from typing import Optional

from .bounds import is_bound
from .calls import Call
from .tensors import Partial, Shape

Sizes = Optional[Sequence[Optional[int]]]
Check = Callable[[Shape, Sequence[Optional[int]]], bool]  # of the first input's shape and the declared one


def differ(a: Sizes, b: Sizes) -> bool:
    return a is not None and b is not None and (len(a) != len(b) or any(
        m != n and m is not None and n is not None for m, n in zip(a, b)))


def exact_part(shape: Sizes) -> Sizes:
    return shape and [None if is_bound(size) else size for size in shape]


def _each_axis(suits: Callable[[int, int], bool]) -> Check:
    return lambda given, declared: len(given) == len(declared) and all(
        stated is None or suits(int(size), stated) for size, stated in zip(given, declared))


def _expands(given: Shape, declared: Sequence[Optional[int]]) -> bool:
    added = len(declared) - len(given)
    return added >= 0 and _each_axis(lambda size, stated: size == 1 or size <= stated)(given, declared[added:])


def _keeps_batch(given: Shape, declared: Sequence[Optional[int]]) -> bool:
    return not differ(given[:1], declared[:1])


def _keeps_count(given: Shape, declared: Sequence[Optional[int]]) -> bool:
    return None in declared or math.prod(size or 0 for size in declared) == math.prod(given)


# What an op's output must be like, whatever the operands that are not known say. A Pad could crop, and a Resize could
# scale the batch, but a stale declaration is far more likely.
CHECKS: dict[str, Check] = {
    **dict.fromkeys("Resize Upsample MaxUnpool Col2Im DFT STFT".split(), _keeps_batch),
    **dict.fromkeys("Reshape Squeeze Unsqueeze".split(), _keeps_count),
    **dict.fromkeys("Slice Split".split(), _each_axis(lambda size, stated: stated <= size)),
    "Expand": _expands,
    "Pad": _each_axis(lambda size, stated: stated >= size),
    "Tile": _each_axis(lambda size, stated: stated % size == 0 and stated >= size if size else stated == 0),
}


def is_credible(call: Call, inferred: Partial, declared: Sizes) -> bool:
    """Whether a declaration may fill the gaps of an inferred shape. One that is wrong in part is trusted for none."""
    if declared is None or any(x.misdeclared for x in call.inputs if x):
        return False
    if differ(exact_part(inferred.shape), exact_part(declared)):
        return False
    is_open = inferred.shape is None or None in inferred.shape
    check = CHECKS.get(call.op) if is_open and not call.domain and inferred.elements is None else None
    return check is None or check(call.input(0).shape, declared)
