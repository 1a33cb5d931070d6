"""The values of tensors: small ones while importing, as shapes can depend on them, and any for an image."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from . import weights
from .calls import Call, Unknown
from .constants import Lacking, stored_value
from .encoding import as_type, numpy_type
from .shapes.arithmetic import reduced_axes
from .shapes.moves import slice_range, slices, split_sizes, tile_repeats
from .tensors import FLOAT16, Array, Tensor
from .weights import Rule, wide

FAILURES = (Unknown, Lacking, ArithmeticError, IndexError, TypeError, ValueError)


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
    axis, step = int(call.value(1).item()), -1 if call.get("reverse") else 1
    terms = np.moveaxis(wide(call.value(0)), axis, 0)[::step]
    if call.get("exclusive"):
        terms = np.concatenate([np.zeros_like(terms[:1]), terms[:-1]])
    return np.moveaxis(terms.cumsum(0)[::step], 0, axis)


def _clip(call: Call, output: Tensor) -> Any:
    """A limit that is absent is the type's, so it clips an infinity too."""
    kind = numpy_type(output.dtype)
    widest: Any = np.finfo(kind) if kind.kind == "f" else np.iinfo(kind)
    low = call.value(1) if call.optional(1) else call.get("min", widest.min)
    high = call.value(2) if call.optional(2) else call.get("max", widest.max)
    return np.minimum(np.maximum(call.value(0), low), high)


def _range(call: Call, output: Tensor) -> Any:
    return call.value(0) + np.arange(output.count) * (call.value(2) if call.optional(2) else 1)


def _applied(function: Callable[..., Any]) -> Rule:
    return lambda call, _: function(*_all(call))


def _chained(function: Callable[..., Any]) -> Rule:
    return lambda call, _: functools.reduce(function, _all(call))


def _reduced(function: Callable[..., Any]) -> Rule:
    return lambda call, _: function(wide(call.value(0)), axis=tuple(reduced_axes(call)))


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
    "Mod": lambda call, _: np.fmod(*_all(call)) if call.get("fmod") else np.mod(*_all(call)),
    "NonZero": lambda call, _: np.argwhere(call.value(0)).T,
    "Where": _applied(np.where), "Clip": _clip, "CumSum": _cumulative_sum, "Range": _range,
    "Slice": _slice, "ConstantOfShape": _fill, "ScatterND": _scatter,
}
OPS = {*RULES, "Split"}


def operands(call: Call) -> list[Tensor]:
    """The inputs whose elements matter. The others give only a type or a shape."""
    return [x for x in call.inputs[:{"Shape": 0, "Size": 0, "EyeLike": 0, "CastLike": 1}.get(call.op)] if x]


def elements_of(call: Call, index: int, output: Tensor) -> Any:
    if call.op == "Split":
        return np.split(call.value(0), np.cumsum(split_sizes(call)), call.get("axis", 0))[index]
    return RULES[call.op](call, output)


def _in_single_precision(tensor: Tensor) -> Tensor:
    """Runtimes compute on float16 as float32, and round once."""
    is_half = tensor.dtype == FLOAT16 and tensor.value is not None
    return replace(tensor, value=np.asarray(tensor.value, np.float32)) if is_half else tensor


def compute(call: Call, index: int, output: Tensor) -> Array:
    """The value of an output of a call that folding.py accepts. It may raise any of FAILURES."""
    call = replace(call, inputs=[x and _in_single_precision(x) for x in call.inputs])
    with np.errstate(all="ignore"):
        return as_type(elements_of(call, index, output), output.dtype).reshape(output.shape)
