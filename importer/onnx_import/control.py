"""If, Loop and Scan: what their bodies are given, and what their outputs are, given the bodies' results."""

from collections.abc import Callable, Sequence
from typing import Optional, Protocol

import numpy as np

from .calls import Call, axis_of
from .messages import Impossible, Refusal, quoted, shape_text
from .tensors import BOOL, INT64, Partial, Tensor, dtype_name

ENDLESS = 2**31 - 1  # exporters write the largest integer as the trip count of a while loop


class Bodies(Protocol):
    least_sizes: list[int]  # of the first outputs, where their shapes are left to a declaration

    def run(self, attribute: str, inputs: Sequence[Partial]) -> list[Tensor]:
        """Resolves a body and returns its results. What `inputs` leave open is taken from its declarations."""

    def warn(self, text: str) -> None:
        """Warns about the node."""


def _scalar(tensor: Optional[Tensor]) -> Optional[int]:
    return int(tensor.value.item()) if tensor and tensor.value is not None and tensor.count == 1 else None


def _either(a: Tensor, b: Tensor) -> Partial:
    if a.dtype != b.dtype:
        raise Refusal(f"gives {dtype_name(a.dtype)} in one branch and {dtype_name(b.dtype)} in the other")
    if len(a.shape) != len(b.shape):
        return Partial(a.dtype)
    agree = a.value is not None and b.value is not None and np.array_equal(a.value, b.value)
    return Partial(a.dtype, [m if m == n else None for m, n in zip(a.shape, b.shape)], a.value if agree else None)


def _if(call: Call, bodies: Bodies) -> list[Partial]:
    condition = _scalar(call.input(0))
    # Exporters guard a Squeeze with a test of the shape, so the branch that is not taken is often not even valid.
    branches = ["then_branch", "else_branch"] if condition is None else ["then_branch" if condition else "else_branch"]
    results, failures = [], {}
    for branch in branches:
        try:
            results.append(bodies.run(branch, []))
        except Impossible as error:
            failures[branch] = error
    for branch, failure in failures.items():
        if not results:
            raise failure
        bodies.warn(f"is planned for one branch, because its {branch} would fail on these shapes: {failure}")
    if any(len(tensors) != len(call.written) for tensors in results):
        raise Refusal(f"has {len(call.written)} outputs, but a branch with another number of results")
    bodies.least_sizes = [max(a.size, b.size) for a, b in zip(results[0], results[-1])]
    return [_either(a, b) for a, b in zip(results[0], results[-1])]


def _carried(before: Sequence[Partial], after: Sequence[Tensor]) -> list[Partial]:
    if len(after) < len(before):
        raise Refusal(f"carries {len(before)} values, but its body returns {len(after)}")
    for first, later in zip(before, after):
        if (first.dtype, first.shape) != (later.dtype, later.shape):
            raise Refusal(f"carries {quoted(later.name)}, which changes from {dtype_name(first.dtype)} "
                          f"{shape_text(first.shape)} to {dtype_name(later.dtype)} {shape_text(later.shape)} in "
                          "one iteration; a plan needs fixed shapes")
    return list(before)


def _loop(call: Call, bodies: Bodies) -> list[Partial]:
    state = [Partial(x.dtype, x.shape) for x in map(call.input, range(2, len(call.inputs)))]
    condition = call.optional(1)
    flag = Partial(BOOL, condition.shape, np.ones(condition.shape, bool)) if condition and condition.count == 1 else \
        Partial(BOOL)  # inside the body, the condition has just held
    results = bodies.run("body", [Partial(INT64), flag, *state])
    finals, stacked = _carried(state, results[1:]), results[1 + len(state):]
    limit = _scalar(call.optional(0))
    trips = None if limit is None or limit >= ENDLESS else max(limit, 0)
    if stacked and trips and condition and not (_scalar(condition) and _scalar(results[0])):
        bodies.warn(f"may stop early; its outputs are planned for all {trips} iterations")
    return finals + [Partial(x.dtype, (trips, *x.shape)) for x in stacked]


def _scan(call: Call, bodies: Bodies) -> list[Partial]:
    batched = int(call.version < 9)  # the first form has a batch axis, and the lengths as its first input
    inputs = [call.input(index) for index in range(batched, len(call.inputs))]
    count = call.required("num_scan_inputs")
    if not 0 < count <= len(inputs):
        raise Refusal(f"scans {count} of its {len(inputs)} inputs")
    state = [Partial(x.dtype, x.shape[batched:]) for x in inputs[:-count]]
    slices, lengths = [], set()
    for tensor, axis in zip(inputs[-count:], call.get("scan_input_axes") or [0] * count):
        shape = list(tensor.shape[batched:])
        lengths.add(shape.pop(axis_of(axis, len(shape))))
        slices.append(Partial(tensor.dtype, tuple(shape)))
    if len(lengths) > 1:
        raise Refusal(f"scans inputs of different lengths, {shape_text(sorted(lengths))}")
    results = bodies.run("body", state + slices)
    outputs, stacked = _carried(state, results), results[len(state):]
    for tensor, axis in zip(stacked, call.get("scan_output_axes") or [0] * len(stacked)):
        shape = list(tensor.shape)
        shape.insert(axis_of(axis, len(shape) + 1), min(lengths))
        outputs.append(Partial(tensor.dtype, shape))
    return [Partial(x.dtype, (*inputs[0].shape[:batched], *(x.shape or ()))) for x in outputs]


RULES: dict[str, Callable[[Call, Bodies], list[Partial]]] = {"If": _if, "Loop": _loop, "Scan": _scan}
