"""A sequence whose length is known is a list of plain tensors, and exists only in the importer."""

from collections.abc import Callable, Sequence
from typing import Optional

import numpy as np
import onnx

from .bounds import is_bound
from .calls import Call, axis_of
from .constants import stored
from .control import one_of, scalar
from .graphs import Declared
from .messages import Impossible, Refusal, quoted
from .outputs import Target
from .sites import Site
from .tensors import BOOL, INT64, Name, Tensor, Value

MAX_LENGTH = 65536
VERSION = 11  # of the ops made here: the last operator set in which `split` and `axes` are attributes


def _emit(site: Site, op: str, inputs: Sequence[Tensor], targets: Sequence[Target], suffix: str = "",
          **attributes: object) -> list[Tensor]:
    protos = {name: onnx.helper.make_attribute(name, value) for name, value in attributes.items()}
    call = Call(op, "", VERSION, inputs, [True] * len(targets), protos)
    return [x for x in site.emit(call, targets, suffix=suffix) if x]


def _part(name: Name, suffix: object) -> Target:
    return Target(name.extended(suffix), Declared())


def _constant(site: Site, name: Name, dtype: int, number: int) -> Tensor:
    return stored(name, onnx.helper.make_tensor("", dtype, [], [number]), site.origin, site.context.folder)


def _sequence(site: Site, index: int = 0) -> list[Tensor]:
    operand = site.operands[index] if index < len(site.operands) else None
    if not isinstance(operand, list):
        raise Refusal(f"needs a sequence as its input {index}")
    return operand


def _position(site: Site, index: int, default: int, last: int) -> int:
    length = len(_sequence(site))
    position = scalar(site.call.input(index)) if site.call.optional(index) else default
    if position is None:
        raise Refusal("changes a sequence at a position that is known only at run time")
    if not -length <= position <= last:
        raise Impossible(f"position {position} is outside a sequence of length {length}")
    return position + length if position < 0 else position


def _part_sizes(call: Call, total: int) -> list[int]:
    split = call.input(1).value if call.optional(1) else np.array(1)
    if split is None or split.ndim == 0 and is_bound(total):
        raise Refusal("makes a sequence whose parts are known only at run time")
    if split.dtype.kind != "i" or split.ndim > 1 or split.ndim == 0 and split <= 0:
        raise Impossible("`split` must be a positive integer or a list of integers")
    if (split.size if split.ndim else -(-total // int(split))) > MAX_LENGTH:
        raise Refusal(f"makes a sequence of more than {MAX_LENGTH} tensors, which is the limit")
    return list(map(int, split)) if split.ndim else [min(int(split), total - at) for at in range(0, total, int(split))]


def _split(site: Site) -> Value:
    call, name = site.call, site.target(0).name
    data = call.input(0)
    axis = axis_of(call.get("axis", 0), len(data.shape))
    sizes = _part_sizes(call, data.shape[axis])
    targets = [_part(name, index) for index in range(len(sizes))]
    # The standard has `split` override `keepdims`. Runtimes do not if it is 1, and PyTorch's unbind relies on that.
    by_ones = not call.optional(1) or call.value(1).ndim == 0 and call.value(1) == 1
    if not sizes or not by_ones or call.get("keepdims", 1):
        return _emit(site, "Split", [data], targets, axis=axis, split=sizes) if sizes else []
    parts = _emit(site, "Split", [data], [_part(x.name, "part") for x in targets], axis=axis, split=sizes)
    return [_emit(site, "Squeeze", [part], [target], str(index), axes=[axis])[0]
            for index, (part, target) in enumerate(zip(parts, targets))]


def _joined(site: Site, parts: Sequence[Tensor], target: Target, axis: int, new_axis: bool, suffix: str = "") -> Tensor:
    if not parts:
        raise Impossible("there is nothing to join")
    if new_axis:
        parts = [_emit(site, "Unsqueeze", [part], [_part(target.name, index)], f"{suffix}/{index}".lstrip("/"),
                       axes=[axis])[0] for index, part in enumerate(parts)]
    return _emit(site, "Concat", parts, [target], suffix, axis=axis)[0]


def _at(site: Site) -> Value:
    elements, position = _sequence(site), site.call.input(1)
    if scalar(position) is None and elements:
        if len({x.dtype for x in elements}) > 1:
            raise Impossible("the elements of the sequence differ in type")
        call = Call("SequenceAt", "", site.call.version, [*elements, position], [True], {})
        return site.emit(call, [site.target(0)], [one_of(elements)._replace(value=None)])[0]
    return _emit(site, "Identity", [elements[_position(site, 1, 0, len(elements) - 1)]], [site.target(0)])[0]


def _insert(site: Site) -> Value:
    elements = _sequence(site)
    position = _position(site, 2, len(elements), len(elements))
    return [*elements[:position], site.call.input(1), *elements[position:]]


def _erase(site: Site) -> Value:
    elements = _sequence(site)
    position = _position(site, 1, -1, len(elements) - 1)
    return elements[:position] + elements[position + 1:]


def _tensors(values: Sequence[Value]) -> list[Tensor]:
    tensors = [x for x in values if isinstance(x, Tensor)]
    if len(tensors) < len(values):
        raise Refusal("needs tensors from its body, but is given sequences")
    return tensors


def _map(site: Site) -> Sequence[Value]:
    length = len(_sequence(site))
    if any(isinstance(x, list) and len(x) != length for x in site.operands):
        raise Impossible("its sequences differ in length")
    rows = [site.unroll([x[index] if isinstance(x, list) else x for x in site.operands], index)
            for index in range(length)]
    return [_tensors(column) for column in zip(*rows)] if rows else [[] for _ in site.node.outputs]


def _loop(site: Site) -> Sequence[Value]:
    """A loop that carries a sequence is unrolled, since each iteration's elements need places of their own."""
    call, state = site.call, site.operands[2:]
    limit: Optional[int] = scalar(call.input(0)) if call.optional(0) else 2**63
    going = call.optional(1) or _constant(site, site.name.extended("condition"), BOOL, 1)
    rows: list[list[Tensor]] = []
    while limit is None or len(rows) < limit and scalar(going) != 0:
        if limit is None or scalar(going) is None:
            raise Refusal("carries a sequence, but the number of iterations is known only at run time")
        counter = _constant(site, site.name.extended(f"{len(rows)}/iteration"), INT64, len(rows))
        results = site.unroll([counter, going, *state], len(rows))
        if len(results) <= len(state):
            raise Refusal(f"carries {len(state)} values, but its body returns {max(len(results) - 1, 0)}")
        going, state = _tensors(results[:1])[0], results[1:1 + len(state)]
        rows.append(_tensors(results[1 + len(state):]))
    stacked = site.targets()[len(state):]
    return [*state, *(target and _joined(site, [row[index] for row in rows if index < len(row)], target, 0, True,
                                         f"stack{index}") for index, target in enumerate(stacked))]


def _only(rule: Callable[[Site], Value]) -> Callable[[Site], Sequence[Value]]:
    return lambda site: [rule(site)] if any(site.node.outputs[:1]) else []


RULES = {
    "SplitToSequence": _only(_split), "SequenceAt": _only(_at), "SequenceInsert": _only(_insert),
    "SequenceErase": _only(_erase), "SequenceEmpty": _only(lambda _: []), "SequenceMap": _map,
    "SequenceConstruct": _only(lambda site: [site.call.input(index) for index in range(len(site.operands))]),
    "SequenceLength": _only(lambda site: _constant(site, site.target(0).name, INT64, len(_sequence(site)))),
    "ConcatFromSequence": _only(lambda site: _joined(site, _sequence(site), site.target(0), site.call.required("axis"),
                                                     site.call.get("new_axis", 0))),
}
TAKE_EITHER = {"Loop": _loop, "Identity": _only(_sequence)}  # tensors or sequences


def resolve(site: Site) -> Sequence[Value]:
    """The outputs of a node that makes or reads a sequence."""
    rule = None if site.node.domain else (RULES | TAKE_EITHER).get(site.node.op)
    if not rule:
        name = next(name for name, x in zip(site.node.inputs, site.operands) if isinstance(x, list))
        raise Refusal(f"reads {quoted(name)} of sequence type; only tensors can be planned")
    return rule(site)
