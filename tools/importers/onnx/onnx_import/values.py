"""The values of tensors: small ones while importing, as shapes can depend on them, and any for an image."""

import functools
import math
from collections.abc import Callable
from typing import Any, Optional

import numpy as np

from . import weights
from .calls import Call, Unknown
from .constants import Lacking, is_small, stored_value
from .encoding import as_type
from .shapes import reduced_axes, slice_range, slices, split_sizes, tile_repeats
from .tensors import Array, Tensor
from .weights import Rule

FAILURES = (Unknown, Lacking, ArithmeticError, IndexError, TypeError, ValueError)


def _all(call: Call) -> list[Array]:
    values = [call.value(index) for index in range(len(call.inputs))]
    if call.get("broadcast") and "axis" in call.attributes:  # before operator set 7, the second starts at that axis
        first, second = values
        values[1] = second.reshape(second.shape + (1,) * (first.ndim - second.ndim - call.get("axis") % first.ndim))
    return values


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    if not b.all():
        raise Unknown
    return (a - np.fmod(a, b)) // b  # ONNX rounds toward zero, NumPy down


def _slice(call: Call, _: Tensor) -> Any:
    value = call.value(0)
    for axis, cut in slices(call).items():
        value = value.take(np.array(slice_range(value.shape[axis], *cut), np.int64), axis)
    return value


def _fill(call: Call, output: Tensor) -> Any:
    value = stored_value(call.get("value"), None) if "value" in call.attributes else np.zeros(1, np.float32)
    return np.broadcast_to(value.reshape(()), output.shape)


def _scatter(call: Call, _: Tensor) -> Any:
    value, indices = call.value(0).copy(), tuple(np.moveaxis(call.value(1), -1, 0))
    combine: Any = {b"add": np.add, b"mul": np.multiply, b"min": np.minimum, b"max": np.maximum}.get(
        call.get("reduction"))
    if combine:
        combine.at(value, indices, call.value(2))
    else:
        value[indices] = call.value(2)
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
    "Relu": lambda x: np.maximum(x, 0), "Sigmoid": lambda x: 1 / (1 + np.exp(-x)), "BitwiseNot": np.invert,
    "Softplus": lambda x: np.logaddexp(x, 0), "Erf": np.vectorize(math.erf, [float]), "IsNaN": np.isnan,
    "Sin": np.sin, "Cos": np.cos, "Tan": np.tan, "Sinh": np.sinh, "Cosh": np.cosh, "Tanh": np.tanh, "Asin": np.arcsin,
    "Acos": np.arccos, "Atan": np.arctan, "Asinh": np.arcsinh, "Acosh": np.arccosh, "Atanh": np.arctanh,
}
BINARY: dict[str, Callable[..., Any]] = {
    "Add": np.add, "Sum": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": _divide, "Pow": np.power,
    "Min": np.minimum, "Max": np.maximum, "Equal": np.equal, "Less": np.less, "LessOrEqual": np.less_equal,
    "Greater": np.greater, "GreaterOrEqual": np.greater_equal, "And": np.logical_and, "Or": np.logical_or,
    "Xor": np.logical_xor, "BitwiseAnd": np.bitwise_and, "BitwiseOr": np.bitwise_or, "BitwiseXor": np.bitwise_xor,
}
RULES: dict[str, Rule] = {
    **weights.RULES,
    **{op: _applied(function) for op, function in UNARY.items()},
    **{op: _chained(function) for op, function in BINARY.items()},
    **dict.fromkeys(("Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"), lambda call, _: call.value(0)),
    "ReduceSum": _reduced(np.sum), "ReduceProd": _reduced(np.prod),
    "ReduceMin": _reduced(np.min), "ReduceMax": _reduced(np.max), "ReduceMean": _reduced(np.mean),
    "ReduceL1": _reduced(lambda x, axis: np.abs(x).sum(axis)),
    "ReduceL2": _reduced(lambda x, axis: np.sqrt(np.square(x, dtype=np.float64).sum(axis))),
    "ReduceSumSquare": _reduced(lambda x, axis: np.square(x).sum(axis)),
    "Mean": lambda call, _: sum(_all(call)) / len(call.inputs),
    "Dropout": lambda call, _: call.value(0),
    "Tile": lambda call, _: np.tile(call.value(0), tile_repeats(call)),
    "Shape": lambda call, _: call.input(0).shape[call.get("start"):call.get("end")],
    "Size": lambda call, _: call.input(0).count,
    "Gather": lambda call, _: call.value(0).take(call.value(1), call.get("axis", 0)),
    "Concat": lambda call, _: np.concatenate(_all(call), call.get("axis", 1)),
    "Transpose": lambda call, _: np.transpose(call.value(0), call.get("perm") or None),
    "Expand": lambda call, output: np.broadcast_to(call.value(0), output.shape),
    "Range": lambda call, output: call.value(0) + np.arange(output.count) * call.value(2),
    "Mod": lambda call, _: np.fmod(*_all(call)) if call.get("fmod") else np.mod(*_all(call)),
    "NonZero": lambda call, _: np.argwhere(call.value(0)).T,
    "Where": _applied(np.where), "Clip": _clip, "CumSum": _cumulative_sum,
    "Slice": _slice, "ConstantOfShape": _fill, "ScatterND": _scatter,
}


def has_rule(call: Call) -> bool:
    if call.domain:
        return call.domain == "com.microsoft" and call.op in ("QuantizeLinear", "DequantizeLinear")
    return call.op in RULES or call.op == "Split"


def elements_of(call: Call, index: int, output: Tensor) -> Any:
    if call.op == "Split":
        return np.split(call.value(0), np.cumsum(split_sizes(call)), call.get("axis", 0))[index]
    return np.ones(output.shape) if index else RULES[call.op](call, output)  # only Dropout has more: its mask


def compute(call: Call, index: int, output: Tensor) -> Array:
    """The value of an output of a call that has a rule. It may raise any of FAILURES."""
    with np.errstate(all="ignore"):
        return as_type(elements_of(call, index, output), output.dtype).reshape(output.shape)


def value_of(call: Call, index: int, output: Tensor) -> Optional[Array]:
    """The same, if it is small and can be computed."""
    if not has_rule(call) or call.bounded or output.bounded or not is_small(output.dtype, output.shape):
        return None
    if call.op not in ("Shape", "Size", "CastLike") and any(x.value is None for x in call.inputs if x):
        return None
    try:
        return compute(call, index, output)
    except FAILURES:
        return None  # this matters only if a shape depends on it, and then that node is refused
