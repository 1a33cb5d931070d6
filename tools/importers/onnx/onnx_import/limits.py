"""The values that follow from bounded sizes. Shape's output is not known before run time, but its limits are, and they
bound the shapes that are computed from it."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Optional

import numpy as np

from . import values
from .bounds import between, either, greatest, identity, is_bound, least, lowest
from .calls import Call, Unknown
from .constants import is_small
from .encoding import number_range, numpy_type
from .shapes.arithmetic import reduced_axes
from .tensors import BOOL, Array, Tensor

# These only rearrange the elements of their first input; Concat does so for all.
MOVES = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Gather", "Slice", "Split", "Transpose", "Expand",
         "Tile", "Cast", "CastLike", "Concat"}


def _less(a: int, b: int) -> int:
    return 0 if identity(a) == identity(b) else between(a < lowest(b), lowest(a) < b)


def _equal(a: int, b: int) -> int:
    return 1 if identity(a) == identity(b) else between(0, lowest(a) <= b and lowest(b) <= a)


def _quotient(a: int, b: int) -> int:
    if lowest(a) < 0:  # where ONNX and Python round differently
        raise Unknown
    return a // b


def _remainder(a: int, b: int) -> int:
    if min(lowest(a), lowest(b)) < 0:
        raise Unknown
    return between(0, min(a, b - 1)) if is_bound(a) or is_bound(b) else a % b


ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": operator.add, "Sub": operator.sub, "Mul": operator.mul, "Div": _quotient, "Mod": _remainder,
    "Neg": operator.neg, "Abs": lambda a: greatest(greatest(a, -a), 0), "Relu": lambda a: greatest(a, 0),
    "Min": lambda *sizes: functools.reduce(least, sizes), "Max": lambda *sizes: functools.reduce(greatest, sizes),
    "Equal": _equal, "Less": _less, "Greater": lambda a, b: _less(b, a), "LessOrEqual": lambda a, b: 1 - _less(b, a),
    "GreaterOrEqual": lambda a, b: 1 - _less(a, b), "Not": lambda a: 1 - a, "And": least, "Or": greatest,
    "Where": lambda condition, a, b: either(a, b) if is_bound(condition) else a if condition else b,
}
REDUCTIONS: dict[str, Callable[[int, int], int]] = {
    "ReduceSum": operator.add, "ReduceProd": operator.mul, "ReduceMin": least, "ReduceMax": greatest,
}


def _elements(tensor: Tensor) -> Array:
    if tensor.limits is not None:
        return tensor.limits
    if tensor.value is None or tensor.value.dtype.kind not in "iub":
        raise Unknown
    return tensor.value.astype(object)


def _computed(call: Call, index: int, output: Tensor) -> Any:
    if call.op == "Shape":
        return list(call.input(0).shape[call.get("start"):call.get("end")])
    if call.op == "Size":
        return math.prod(call.input(0).shape)
    if call.op in ELEMENTWISE and "axis" not in call.attributes:
        operands = np.broadcast_arrays(*(_elements(call.input(i)) for i in range(len(call.inputs))))
        return [ELEMENTWISE[call.op](*items) for items in zip(*(x.flat for x in operands))]
    if call.op in REDUCTIONS and output.count == 1 and reduced_axes(call):
        return functools.reduce(REDUCTIONS[call.op], _elements(call.input(0)).flat)
    if call.op not in MOVES or any(x and x.limits is not None for x in call.inputs[1:]) and call.op != "Concat":
        raise Unknown
    inputs = [replace(x, value=_elements(x)) if x and (i == 0 or call.op == "Concat") else x
              for i, x in enumerate(call.inputs)]
    return values.elements_of(replace(call, inputs=inputs), index, output)


def limits_of(call: Call, index: int, output: Tensor) -> Optional[Array]:
    """An array of ints and Bounds, for a small integer output of a standard op."""
    if call.domain or output.bounded or not is_small(output.dtype, output.shape):
        return None
    if numpy_type(output.dtype).kind not in "iub":
        return None
    try:
        limits = np.array(_computed(call, index, output), object).reshape(output.shape)
    except (Unknown, ArithmeticError, IndexError, TypeError, ValueError):
        return None
    if output.dtype == BOOL:
        return np.array([1 - _equal(item, 0) for item in limits.flat], object).reshape(output.shape)
    low, high = number_range(output.dtype)
    return limits if all(low <= lowest(item) and item <= high for item in limits.flat) else None  # else it may wrap
