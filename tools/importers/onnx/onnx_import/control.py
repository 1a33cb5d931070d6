"""If, Loop and Scan: what their bodies are given, and what their outputs are, given the bodies' results."""

import itertools
from collections.abc import Callable, Sequence
from typing import Optional

import numpy as np

from .bounds import between, either, greatest, identity, is_bound, same
from .calls import axis_of
from .messages import Impossible, Refusal, quoted, shape_text
from .sites import MAX_UNROLLED, Site
from .tensors import BOOL, INT64, Partial, Shape, Tensor, Value, dtype_name

ENDLESS = 2**31 - 1  # exporters write the largest integer as the trip count of a while loop
MAX_PASSES = 4  # over a body, in search of shapes that hold for every iteration


def scalar(tensor: Value) -> Optional[int]:
    if isinstance(tensor, Tensor) and tensor.value is not None and tensor.count == 1:
        return int(tensor.value.item())
    return None


def one_of(tensors: Sequence[Tensor]) -> Partial:
    """A tensor that can stand for any of these, which have one element type."""
    first, most = tensors[0], max(int(x.count) for x in tensors)
    if any(len(x.shape) != len(first.shape) for x in tensors):
        return Partial(first.dtype, varies=True, elements=between(0, most), ranked=False)
    shape = first.shape
    for other in tensors[1:]:
        shape = tuple(map(either, shape, other.shape))
    agree = len({None if x.value is None else (x.shape, x.value.tobytes()) for x in tensors}) == 1
    return Partial(first.dtype, shape, first.value if agree else None, elements=between(0, most),
                   ranked=all(x.ranked for x in tensors))


def _if(site: Site) -> Sequence[Value]:
    condition = scalar(site.call.input(0))
    # Exporters guard a Squeeze with a test of the shape, so the branch that is not taken is often not even valid.
    if condition is not None:
        return site.take_branch("then_branch" if condition else "else_branch")
    results, failures = [], {}
    warnings = site.context.warnings
    for branch in "then_branch", "else_branch":
        earlier = len(warnings)
        try:
            results.append(site.run(branch, []))
        except Impossible as error:
            failures[branch] = error
            del warnings[earlier:]  # they are about what is not planned
    for branch, failure in failures.items():
        if not results:
            raise failure
        site.warn(f"is planned for one branch, because its {branch} would fail on these shapes: {failure}")
    if any(len(tensors) != len(site.call.written) for tensors in results):
        raise Refusal(f"has {len(site.call.written)} outputs, but a branch with another number of results")
    for a, b in zip(results[0], results[-1]):
        if a.dtype != b.dtype:
            raise Refusal(f"gives {dtype_name(a.dtype)} in one branch and {dtype_name(b.dtype)} in the other")
    return site.emit(site.call, site.targets(), list(map(one_of, zip(*results))))


def _change(first: Partial, later: Tensor) -> Refusal:
    return Refusal(f"carries {quoted(later.name.text)}, which changes from {dtype_name(first.dtype)} "
                   f"{shape_text(first.shape)} to {dtype_name(later.dtype)} {shape_text(later.shape)} in one "
                   "iteration; a plan needs shapes that stay within fixed bounds")


def _iterate(site: Site, before: list[Partial], state: list[Partial], after: list[Partial],
             skipped: int, trips: Optional[int]) -> tuple[list[Partial], Sequence[Tensor]]:
    """Resolves a body whose inputs are `before`, `state` and `after`, and whose results hold the next state after the
    first `skipped`. An axis that changes is bounded and tried again, until it holds or all `trips` are covered. Gives
    the last state, and the results."""
    widened: set[object] = set()
    faults: list[Refusal] = []

    def holding(size: int, later: int) -> int:
        if identity(size) != identity(later) and (identity(size) not in widened or later > size):
            size = between(0, max(size, later))
            widened.add(identity(size))
        return size

    def final(shape: Shape) -> Shape:  # which need not be the size of any one iteration's input
        return tuple(between(0, size) if identity(size) in widened else size for size in shape)

    earlier = len(site.context.warnings)
    for done in itertools.count(1):
        del site.context.warnings[earlier:]
        results = site.run("body", before + state + after)
        if len(results) < skipped + len(state):
            raise Refusal(f"carries {len(state)} values, but its body returns {max(len(results) - skipped, 0)}")
        changes = len(faults)
        for index, (first, later) in enumerate(zip(state, results[skipped:])):
            shape = _shape(first)
            if first.dtype != later.dtype or len(shape) != len(later.shape):
                raise _change(first, later)
            state[index] = Partial(first.dtype, tuple(map(holding, shape, later.shape)),
                                   ranked=first.ranked and later.ranked)
            if list(map(identity, shape)) != list(map(identity, _shape(state[index]))):
                faults.append(_change(first, later))
        if len(faults) == changes or done == trips:
            break
        site.context.unrolled += done >= MAX_PASSES
        if done >= MAX_PASSES and (trips is None or site.context.unrolled + trips - done > MAX_UNROLLED):
            raise faults[0]
    return [x._replace(shape=final(_shape(x))) for x in state], results


def _shape(known: Partial) -> Shape:
    return tuple(size for size in known.shape or () if size is not None)


def _trip_limit(site: Site) -> Optional[int]:
    if not site.call.optional(0) or not site.call.has_sizes(0):
        return None
    trips = site.call.sizes("M", 0)[0]
    return greatest(trips, 0) if trips < ENDLESS else None


def _loop(site: Site) -> Sequence[Value]:
    call = site.call
    state = [Partial(x.dtype, x.shape, ranked=x.ranked) for x in map(call.input, range(2, len(call.inputs)))]
    condition = call.optional(1)
    shape = condition.shape if condition and condition.count == 1 and not condition.bounded else ()
    held = Partial(BOOL, shape, np.ones(shape, bool))  # inside the body, the condition has just held
    trips = _trip_limit(site)
    most = None if trips is None else max(int(trips), 1)
    finals, results = _iterate(site, [Partial(INT64), held], state, [], 1, most)
    stacked = results[1 + len(state):]
    # ONNX Runtime heeds the body's condition even where the node has none.
    if stacked and trips and not ((not condition or scalar(condition)) and scalar(results[0])):
        site.warn(f"may stop early; its outputs are planned for all {int(trips)} iterations")
        trips = between(0, trips)
    varies = trips is None and (not call.optional(0) or not call.input(0).constant or not scalar(results[0]))
    return site.emit(call, site.targets(), finals + [
        Partial(x.dtype, (trips, *x.shape), varies=varies or is_bound(trips), ranked=x.ranked) for x in stacked])


def _scan(site: Site) -> Sequence[Value]:
    call = site.call
    batched = int(call.version < 9)  # the first form has a batch axis, and the lengths as its first input
    inputs = [call.input(index) for index in range(batched, len(call.inputs))]
    count = call.required("num_scan_inputs")
    if not 0 < count <= len(inputs):
        raise Refusal(f"scans {count} of its {len(inputs)} inputs")
    state = [Partial(x.dtype, x.shape[batched:], ranked=x.ranked) for x in inputs[:-count]]
    slices, lengths = [], []
    for tensor, axis in zip(inputs[-count:], call.get("scan_input_axes") or [0] * count):
        shape = list(tensor.shape[batched:])
        lengths.append(shape.pop(axis_of(axis, len(shape))))
        slices.append(Partial(tensor.dtype, tuple(shape), ranked=tensor.ranked))
    length = same(lengths, f"it scans inputs of different lengths, {shape_text(sorted(set(lengths)))}")
    outputs, results = _iterate(site, [], state, slices, 0, None)
    stacked = results[len(state):]
    for tensor, axis in zip(stacked, call.get("scan_output_axes") or [0] * len(stacked)):
        shape = list(tensor.shape)
        shape.insert(axis_of(axis, len(shape) + 1), length)
        outputs.append(Partial(tensor.dtype, shape, ranked=tensor.ranked))
    return site.emit(call, site.targets(), [x._replace(shape=inputs[0].shape[:batched] + _shape(x)) for x in outputs])


RULES: dict[str, Callable[[Site], Sequence[Value]]] = {"If": _if, "Loop": _loop, "Scan": _scan}
