"""Value rules for the ops that exporters leave between a weight and its user, beyond those that shapes need."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .calls import Call, axis_of
from .encoding import SMALL_FLOATS, number_range
from .shapes.moves import pad_widths
from .tensors import Array, Tensor

# A rule gives an output's elements in order. The dtype and shape are known already, so a view has nothing to do.
Rule = Callable[[Call, Tensor], Any]


def _cast(call: Call, output: Tensor) -> Any:
    return np.clip(call.value(0), *number_range(output.dtype)) if output.dtype in SMALL_FLOATS else call.value(0)


def _spread(call: Call, index: int) -> Any:
    """A scale or zero point, ready to broadcast: one for all, one for each position on an axis, or for each block."""
    if not call.optional(index):
        return np.zeros((), np.int8)
    value, shape = call.value(index), call.input(0).shape
    if value.size == 1:
        return value.reshape(())
    axis = axis_of(call.get("axis", 1), len(shape))
    if call.get("block_size"):
        return value.take(np.arange(shape[axis]) // call.get("block_size"), axis)
    return value.reshape(-1, *[1] * (len(shape) - axis - 1))


def _dequantize(call: Call, _: Tensor) -> Any:
    value = call.value(0)
    shifted = value.astype(np.int32) - _spread(call, 2).astype(np.int32) if value.dtype.kind in "iu" else value
    return shifted.astype(np.float32) * _spread(call, 1).astype(np.float32)


def _quantize(call: Call, output: Tensor) -> Any:
    scaled = call.value(0).astype(np.float32) / _spread(call, 1).astype(np.float32)
    if output.dtype in SMALL_FLOATS:
        return np.clip(scaled, *number_range(output.dtype))
    return np.clip(np.rint(scaled).astype(np.float64) + _spread(call, 2), *number_range(output.dtype))


def _pad(call: Call, _: Tensor) -> Any:
    value, mode = call.value(0), call.get("mode", b"constant").decode()
    widths = [(0, 0)] * value.ndim
    for axis, before, after in pad_widths(call):
        value = value.take(range(max(-before, 0), value.shape[axis] - max(-after, 0)), axis)
        widths[axis] = max(before, 0), max(after, 0)
    if not widths:
        return value
    if mode != "constant":
        return np.pad(value, widths, mode)
    return np.pad(value, widths, constant_values=call.value(2).item() if call.optional(2) else call.get("value", 0))


def wide(value: Array) -> Array:
    """Sums of many terms are taken in double precision, and rounded once."""
    return value.astype(np.float64) if value.dtype.kind == "f" else value


def _gemm(call: Call, _: Tensor) -> Any:
    a, b = (wide(call.value(i).T if call.get(key) else call.value(i)) for i, key in enumerate(("transA", "transB")))
    return call.get("alpha", 1) * (a @ b) + (call.get("beta", 1) * call.value(2) if call.optional(2) else 0)


def _softmax(call: Call, _: Tensor) -> Any:
    value, axis = wide(call.value(0)), call.get("axis", -1 if call.version >= 13 else 1)
    if call.version < 13:  # which takes all axes from that one on together
        value, axis = value.reshape(math.prod(value.shape[:axis]), -1), 1
    value = value - value.max(axis, keepdims=True)
    total = np.exp(value).sum(axis, keepdims=True)
    return np.exp(value) / total if call.op == "Softmax" else value - np.log(total)


def _position_of_extreme(call: Call, _: Tensor) -> Any:
    value, axis, find = call.value(0), call.get("axis", 0), np.argmax if call.op == "ArgMax" else np.argmin
    if call.get("select_last_index"):
        return value.shape[axis] - 1 - find(np.flip(value, axis), axis)
    return find(value, axis)


def _one_hot(call: Call, output: Tensor) -> Any:
    axis = axis_of(call.get("axis", -1), len(output.shape))
    indices, depth = np.expand_dims(call.value(0).astype(np.int64), axis), output.shape[axis]
    positions = np.arange(depth).reshape(-1, *[1] * (indices.ndim - axis - 1))
    return np.where((indices == positions) | (indices == positions - depth), call.value(2)[1], call.value(2)[0])


def _window(*terms: float) -> Rule:
    """A sum of cosines, each of one more period."""
    def rule(call: Call, output: Tensor) -> Any:
        angles = np.arange(output.count) * 2 * math.pi / (output.count - (not call.get("periodic", 1)))
        return sum(term * np.cos(periods * angles) for periods, term in enumerate(terms))
    return rule


def _gather_points(call: Call, _: Tensor) -> Any:
    points = call.value(1)
    batches = np.indices(points.shape[:-1], sparse=True)[:call.get("batch_dims", 0)]
    return call.value(0)[(*batches, *np.moveaxis(points, -1, 0))]


def _triangle(call: Call, _: Tensor) -> Any:
    return (np.triu if call.get("upper", 1) else np.tril)(call.value(0), (call.integers("k", 1) or [0])[0])


def _gather_elements(call: Call, _: Tensor) -> Any:
    indices = list(np.indices(call.input(1).shape, sparse=True))
    indices[call.get("axis", 0)] = call.value(1)
    return call.value(0)[tuple(indices)]


def _rearranged(call: Call, _: Tensor) -> Any:
    (batch, channels, height, width), block = call.input(0).shape, call.required("blocksize")
    if call.op == "SpaceToDepth":
        shape, order = (batch, channels, height // block, block, width // block, block), (0, 3, 5, 1, 2, 4)
    elif call.get("mode", b"DCR") == b"DCR":
        shape, order = (batch, block, block, channels // block**2, height, width), (0, 3, 4, 1, 5, 2)
    else:
        shape, order = (batch, channels // block**2, block, block, height, width), (0, 1, 4, 2, 5, 3)
    return call.value(0).reshape(shape).transpose(order)


RULES: dict[str, Rule] = {
    "Cast": _cast, "CastLike": _cast, "DequantizeLinear": _dequantize, "QuantizeLinear": _quantize, "Pad": _pad,
    "Gemm": _gemm, "Softmax": _softmax, "Trilu": _triangle, "GatherElements": _gather_elements,
    "DepthToSpace": _rearranged, "SpaceToDepth": _rearranged,
    "LogSoftmax": _softmax, "ArgMax": _position_of_extreme, "ArgMin": _position_of_extreme, "OneHot": _one_hot,
    "GatherND": _gather_points, "HannWindow": _window(0.5, -0.5), "HammingWindow": _window(25 / 46, -21 / 46),
    "BlackmanWindow": _window(0.42, -0.5, 0.08),
    "BitShift": lambda call, _: (call.value(0) << call.value(1) if call.required("direction") == b"LEFT" else
                                 call.value(0) >> call.value(1)),
    "LeakyRelu": lambda call, _: np.where(call.value(0) < 0, call.value(0) * call.get("alpha", 0.01), call.value(0)),
    "MatMul": lambda call, _: wide(call.value(0)) @ wide(call.value(1)),
    "Einsum": lambda call, _: np.einsum(call.required("equation").decode(),
                                        *(wide(call.value(index)) for index in range(len(call.inputs)))),
    "EyeLike": lambda call, output: np.eye(output.shape[0], output.shape[1], call.get("k", 0)),
}
