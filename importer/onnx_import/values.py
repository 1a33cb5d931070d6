"""The values of small tensors, as far as shapes can depend on them."""

import functools
from collections.abc import Callable
from typing import Any, Optional

import numpy as np

from .calls import Call, Unknown
from .constants import decode, is_small
from .shapes import reduced_axes, slice_ranges, split_sizes
from .tensors import DTYPES, Array, Tensor

# A rule gives an output's elements in order. The dtype and shape are known already, so a view has nothing to do.
Rule = Callable[[Call, Tensor], Any]


def _all(call: Call) -> list[Array]:
    return [call.value(index) for index in range(len(call.inputs))]


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    if not b.all():
        raise Unknown
    return (a - np.fmod(a, b)) // b  # ONNX rounds toward zero, NumPy down


def _slice(call: Call, _: Tensor) -> Any:
    value = call.value(0)
    for axis, indices in slice_ranges(call).items():
        value = value.take(np.array(indices, np.int64), axis)
    return value


def _fill(call: Call, output: Tensor) -> Any:
    value = decode(call.get("value")) if "value" in call.attributes else np.zeros(1)
    if value is None:
        raise Unknown
    return np.full(output.shape, value.item())


def _scatter(call: Call, _: Tensor) -> Any:
    if call.get("reduction", b"none") != b"none":
        raise Unknown
    value = call.value(0).copy()
    value[tuple(np.moveaxis(call.value(1), -1, 0))] = call.value(2)
    return value


def _cumulative_sum(call: Call, _: Tensor) -> Any:
    value, axis = call.value(0), int(call.value(1).item())
    total = np.flip(np.flip(value, axis).cumsum(axis), axis) if call.get("reverse") else value.cumsum(axis)
    return total - value if call.get("exclusive") else total


def _clip(call: Call, _: Tensor) -> Any:
    low, high = (call.value(i) if call.optional(i) else call.get(key) for i, key in ((1, "min"), (2, "max")))
    value = call.value(0) if low is None else np.maximum(call.value(0), low)
    return value if high is None else np.minimum(value, high)


def _applied(function: Callable[..., Any]) -> Rule:
    return lambda call, _: function(*_all(call))


def _chained(function: Callable[..., Any]) -> Rule:
    return lambda call, _: functools.reduce(function, _all(call))


def _reduced(function: Callable[..., Any]) -> Rule:
    return lambda call, _: function(call.value(0), axis=tuple(reduced_axes(call)))


UNARY: dict[str, Callable[..., Any]] = {
    "Neg": np.negative, "Abs": np.abs, "Sign": np.sign, "Floor": np.floor, "Ceil": np.ceil, "Round": np.rint,
    "Sqrt": np.sqrt, "Exp": np.exp, "Log": np.log, "Reciprocal": np.reciprocal, "Not": np.logical_not,
    "Relu": lambda x: np.maximum(x, 0),
}
BINARY: dict[str, Callable[..., Any]] = {
    "Add": np.add, "Sum": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": _divide, "Pow": np.power,
    "Min": np.minimum, "Max": np.maximum, "Equal": np.equal, "Less": np.less, "LessOrEqual": np.less_equal,
    "Greater": np.greater, "GreaterOrEqual": np.greater_equal, "And": np.logical_and, "Or": np.logical_or,
    "Xor": np.logical_xor, "BitwiseAnd": np.bitwise_and, "BitwiseOr": np.bitwise_or, "BitwiseXor": np.bitwise_xor,
}
RULES: dict[str, Rule] = {
    **{op: _applied(function) for op, function in UNARY.items()},
    **{op: _chained(function) for op, function in BINARY.items()},
    **dict.fromkeys(("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast", "CastLike"),
                    lambda call, _: call.value(0)),
    "ReduceSum": _reduced(np.sum), "ReduceProd": _reduced(np.prod),
    "ReduceMin": _reduced(np.min), "ReduceMax": _reduced(np.max),
    "Shape": lambda call, _: call.input(0).shape[call.get("start"):call.get("end")],
    "Size": lambda call, _: call.input(0).count,
    "Gather": lambda call, _: call.value(0).take(call.value(1), call.get("axis", 0)),
    "Concat": lambda call, _: np.concatenate(_all(call), call.get("axis", 1)),
    "Transpose": lambda call, _: np.transpose(call.value(0), call.get("perm")),
    "Expand": lambda call, output: np.broadcast_to(call.value(0), output.shape),
    "Range": lambda call, output: call.value(0) + np.arange(output.count) * call.value(2),
    "Mod": lambda call, _: np.fmod(*_all(call)) if call.get("fmod") else np.mod(*_all(call)),
    "NonZero": lambda call, _: np.argwhere(call.value(0)).T,
    "Where": _applied(np.where), "Tile": _applied(np.tile), "Clip": _clip, "CumSum": _cumulative_sum,
    "Slice": _slice, "ConstantOfShape": _fill, "ScatterND": _scatter,
}


def _part(call: Call, index: int) -> Array:
    return np.split(call.value(0), np.cumsum(split_sizes(call)), call.get("axis", 0))[index]


def value_of(call: Call, index: int, output: Tensor) -> Optional[Array]:
    """The value of a call's output, if it is small and can be computed."""
    if call.domain or call.op not in RULES and call.op != "Split" or not is_small(output.dtype, output.shape):
        return None
    if "broadcast" in call.attributes and "axis" in call.attributes:  # the broadcasting of operator sets before 7
        return None
    try:
        with np.errstate(all="ignore"):
            result = _part(call, index) if call.op == "Split" else RULES[call.op](call, output)
            return np.asarray(result).astype(DTYPES[output.dtype].name).reshape(output.shape)
    except (Unknown, ArithmeticError, IndexError, TypeError, ValueError):
        return None  # this matters only if a shape depends on it, and then that node is refused
