"""The scales and zero points that ops give their integer operands, as facts about those tensors."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, Optional

import numpy as np

from .calls import Call
from .encoding import numpy_type
from .evaluation import value_within
from .ops import Op, Resolved
from .tensors import STRING, Array, Json, Tensor

MAX_PARAMETER = 1 << 22  # bytes: a scale for each row of a large vocabulary fits
UNARY = {f"QLinear{op}" for op in "Sigmoid LeakyRelu Softmax AveragePool GlobalAveragePool ReduceMean".split()}

Reader = Callable[[Tensor], Optional[Array]]


class Use(NamedTuple):
    """An op's view of an operand. The zero point follows the scale."""
    operand: Optional[Tensor]
    scale: int  # the position among the inputs
    axis: Optional[int] = None  # where there may be a scale for each index


def _inputs(call: Call, *positions: int) -> list[Use]:
    return [Use(call.optional(position), position + 1) for position in positions]


def _uses(call: Call, result: Optional[Tensor]) -> list[Use]:
    first, second = call.optional(0), call.optional(3)
    if call.op in ("QuantizeLinear", "DequantizeLinear"):
        axis = None if call.get("block_size") else call.get("axis", 1)
        return [Use(result if call.op == "QuantizeLinear" else first, 1, axis)]
    if call.op == "QLinearConv":
        return [Use(first, 1), Use(second, 4, axis=0), Use(result, 6)]
    if call.op == "QLinearMatMul":
        return [Use(first, 1, axis=-2), Use(second, 4, axis=-1), Use(result, 6)]
    if call.op == "QGemm":
        return [Use(first, 1), Use(second, 4, axis=0 if call.get("transB") else 1), Use(result, 7)]
    if call.op in ("QLinearAdd", "QLinearMul"):
        return [*_inputs(call, 0, 3), Use(result, 6)]
    if call.op == "QLinearWhere":
        return [*_inputs(call, 1, 4), Use(result, 7)]
    if call.op == "QLinearConcat":
        return [*_inputs(call, *range(2, len(call.inputs), 3)), Use(result, 0)]
    return [Use(first, 1), Use(result, 3)] if call.op in UNARY else []


def _facts(call: Call, use: Use, operand: Tensor, read: Reader) -> Optional[Json]:
    """None if the parameters are not known, or are of a form that a tensor cannot hold."""
    scale, zero = call.optional(use.scale), call.optional(use.scale + 1)
    scales, zeros = read(scale) if scale else None, read(zero) if zero else np.zeros(1, int)
    if scales is None or zeros is None or not scales.size or not np.isfinite(scales).all():
        return None
    if zeros.size not in (1, scales.size) or zeros.dtype.kind not in "iu":
        return None
    facts: Json = {"scales": list(map(float, scales.flat)),
                   "zero_points": np.broadcast_to(zeros.reshape(-1), scales.size).tolist()}
    if scales.size == 1:
        return facts
    rank = len(operand.shape)
    if use.axis is None or not -rank <= use.axis < rank or operand.bounded:
        return None
    return facts | {"quantized_axis": use.axis % rank} if scales.shape == (operand.shape[use.axis],) else None


def _views(op: Op, read: Reader) -> Iterator[tuple[Tensor, Optional[Json]]]:
    if op.call and op.domain in ("", "com.microsoft") and op.outputs:
        call = replace(op.call, inputs=op.inputs)  # equal constants have become one since
        for use in _uses(call, op.outputs[0]):
            if use.operand and use.operand.dtype != STRING and numpy_type(use.operand.dtype).kind in "iu":
                yield use.operand, _facts(call, use, use.operand, read)


def quantization_of(graph: Resolved) -> dict[Tensor, Json]:
    """A tensor has none unless all the ops that scale it agree, so a rule can take its facts for those of each op."""
    read = functools.lru_cache(maxsize=None)(functools.partial(value_within, limit=MAX_PARAMETER))
    found: dict[Tensor, Optional[Json]] = {}
    for op in (op for inner in graph.nested() for op in inner.ops):
        for tensor, facts in _views(op, read):
            if found.setdefault(tensor, facts) != facts:
                found[tensor] = None
    return {tensor: facts for tensor, facts in found.items() if facts}
