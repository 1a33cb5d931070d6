"""Sizes that are known only at run time, within limits."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from .messages import Impossible

_serials = itertools.count()


class _Factor(NamedTuple):
    serial: int
    low: int
    high: int


class Bound(int):
    """As an int, the most that the size can be. Arithmetic gives a Bound again, so a shape rule that only adds,
    multiplies and divides is right for bounded axes as it stands. One that compares sizes must look for itself.

    It is kept as a product of unknowns, which cancel: n x 7 x 7 elements in n rows are exactly 49 in each.
    """
    low: int
    scale: int
    factors: tuple[_Factor, ...]

    def __add__(self, other: int) -> int:
        return _checked(_add, self, other)

    def __sub__(self, other: int) -> int:
        return _checked(_subtract, self, other)

    def __rsub__(self, other: int) -> int:
        return _checked(_subtract, other, self)

    def __mul__(self, other: int) -> int:
        return _checked(_multiply, self, other)

    def __floordiv__(self, other: int) -> int:
        return _checked(_divide, self, other)

    def __rfloordiv__(self, other: int) -> int:
        return _checked(_divide, other, self)

    def __neg__(self) -> int:
        return between(-int(self), -self.low)

    def __str__(self) -> str:
        return f"<={int(self)}"

    __radd__, __rmul__ = __add__, __mul__


def _checked(operation: Callable[[int, int], int], a: object, b: object) -> int:
    return operation(a, b) if isinstance(a, int) and isinstance(b, int) else cast(int, NotImplemented)


def is_bound(size: object) -> bool:
    return isinstance(size, Bound)


def lowest(size: int) -> int:
    return size.low if isinstance(size, Bound) else size


def identity(size: int) -> tuple[int, tuple[_Factor, ...]]:
    """Equal for two sizes that are sure to be equal at run time."""
    return (size.scale, size.factors) if isinstance(size, Bound) else (size, ())


def _product(scale: int, factors: Sequence[_Factor]) -> int:
    """Only a lone factor may be negative."""
    low = high = scale
    for factor in factors:
        low, high = low * factor.low, high * factor.high
    if low >= high:
        return high
    bound = Bound(high)
    bound.low, bound.scale, bound.factors = low, scale, tuple(sorted(factors))
    return bound


def between(low: int, high: int) -> int:
    """A new unknown, unless the limits leave no choice."""
    return _product(1, [_Factor(next(_serials), int(low), int(high))])


def _add(a: int, b: int) -> int:
    (m, left), (n, right) = identity(a), identity(b)
    if not m or not n:
        return a if m else b
    return _product(m + n, left) if left == right else between(lowest(a) + lowest(b), int(a) + int(b))


def _subtract(a: int, b: int) -> int:
    return 0 if identity(a) == identity(b) else _add(a, -b)


def _corners(operation: Callable[[int, int], int], a: int, b: int) -> int:
    results = [operation(m, n) for m in (lowest(a), int(a)) for n in (lowest(b), int(b))]
    return between(min(results), max(results))


def _multiply(a: int, b: int) -> int:
    (m, left), (n, right) = identity(a), identity(b)
    return _product(m * n, left + right) if min(lowest(a), lowest(b)) >= 0 else _corners(int.__mul__, a, b)


def _divide(a: int, b: int) -> int:
    (m, left), (n, right) = identity(a), identity(b)
    if lowest(b) < 0 or not n:
        raise ArithmeticError("a size is divided by what is not positive")
    if lowest(a) >= 0 and m % n == 0 and not Counter(right) - Counter(left):
        return _product(m // n, list((Counter(left) - Counter(right)).elements()))
    return _corners(int.__floordiv__, a, between(max(lowest(b), 1), b))


def least(a: int, b: int) -> int:
    if a <= lowest(b) or identity(a) == identity(b):
        return a
    return b if b <= lowest(a) else between(min(lowest(a), lowest(b)), min(a, b))


def greatest(a: int, b: int) -> int:
    if b <= lowest(a) or identity(a) == identity(b):
        return a
    return b if a <= lowest(b) else between(max(lowest(a), lowest(b)), max(a, b))


def either(a: int, b: int) -> int:
    return a if identity(a) == identity(b) else between(min(lowest(a), lowest(b)), max(a, b))


def vanishes_with(size: int, other: int) -> bool:
    """Whether the size is sure to be 0 if the other is."""
    return {factor for factor in identity(other)[1] if factor.low <= 0} <= set(identity(size)[1])


def rising(function: Callable[[int], int], size: int) -> int:
    """Applies a function that never falls as its argument grows."""
    return between(max(function(lowest(size)), 0), function(int(size))) if is_bound(size) else function(size)


def same(sizes: Sequence[int], otherwise: str) -> int:
    """The size of axes that have to be equal."""
    exact = {size for size in sizes if not is_bound(size)}
    if len(exact) > 1:
        raise Impossible(otherwise)
    return min(exact or sizes)
