"""Shape rules for the standard ops that make a tensor out of sizes."""

import math
from collections.abc import Callable
from typing import Optional

from ..bounds import greatest
from ..calls import Call, Unknown, axis_of
from ..messages import Impossible, Refusal, quoted
from ..tensors import FLOAT32, INT64, Partial, Shape
from .common import Rule, reshaped


def _range(call: Call) -> list[Partial]:
    if any(map(call.at_run_time, range(3))):
        return [Partial(call.input(0).dtype, [None], varies=True)]
    start, limit = (call.sizes("", i)[0] if call.input(i).limits is not None else call.value(i).item() for i in (0, 1))
    step = call.value(2).item() if call.optional(2) or not call.domain else 1  # optional in com.microsoft
    if step == 0:
        raise Impossible("the step is 0")
    if isinstance(step, int):
        distance = limit - start if step > 0 else start - limit
        return reshaped(call, [greatest((distance + (abs(step) - 1)) // abs(step), 0)])
    return reshaped(call, [max(0, math.ceil((call.value(1) - call.value(0)).item() / step))])  # as doubles


def _fill(call: Call) -> list[Partial]:
    dtype = call.get("value").data_type if "value" in call.attributes else FLOAT32
    return [Partial(dtype, call.sizes("shape", 0) if call.has_sizes(0) else None, varies=call.at_run_time(0))]


def _one_hot(call: Call) -> list[Partial]:
    shape: list[Optional[int]] = list(call.input(0).shape)
    depth = call.sizes("depth", 1)[0] if call.has_sizes(1) else None
    shape.insert(axis_of(call.get("axis", -1), len(shape) + 1), depth)
    return [Partial(call.input(2).dtype, shape, varies=call.at_run_time(1))]


def _generated(operands: int, shape: Callable[..., Shape]) -> Rule:
    """For the windows and filters of signal processing, whose first inputs are sizes."""
    def rule(call: Call) -> list[Partial]:
        dtype = call.get("output_datatype", FLOAT32)
        try:
            return [Partial(dtype, shape(*(call.sizes("", index)[0] for index in range(operands))))]
        except Unknown as unknown:
            return [Partial(dtype, [None] * operands, varies=unknown.at_run_time)]
    return rule


def _shape(call: Call) -> list[Partial]:
    data = call.input(0)
    if not data.ranked:
        raise Refusal(f"reads the shape of {quoted(data.name.text)}, whose rank is known only at run time")
    return [Partial(INT64, [len(data.shape[call.get("start"):call.get("end")])])]


RULES: dict[str, Rule] = {
    **dict.fromkeys("HannWindow HammingWindow BlackmanWindow".split(), _generated(1, lambda size: (size,))),
    "MelWeightMatrix": _generated(2, lambda bins, length: (length // 2 + 1, bins)),
    "Range": _range, "ConstantOfShape": _fill, "OneHot": _one_hot, "Shape": _shape,
}
