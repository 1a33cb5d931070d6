"""Keeps folding from growing the constants.

The walk folds all that it can. Here equal results become one constant, and a node whose results would take more room
than what they are made from becomes an op again, just before its first reader.
"""

from collections import ChainMap, Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Optional

from .constants import Folded, Stored
from .ops import Op, Resolved, captured_by
from .origins import ancestry
from .tensors import Operands, Tensor

MAX_FREE = 16  # elements: shapes, pads and the like are always folded
MAX_MASK = 1024  # bytes that may be added by what follows from sizes alone, since its ops would take as much
# These are how a file spells out a constant, as a sparse initializer is.
LITERALS = {"ConstantOfShape", "Range", "EyeLike", "HannWindow", "HammingWindow", "BlackmanWindow", "Shape"}


def _dequantizes(op: Op) -> bool:
    """Such an op always runs, so that rules see the weights as integers with their scales."""
    return bool(op.call and op.call.op == "DequantizeLinear")


def _maker(tensor: Tensor) -> Optional[Op]:
    """The folded node behind a constant, if it might run instead."""
    source = tensor.source
    if not isinstance(source, Folded) or source.call.op in LITERALS:
        return None
    return source.op if tensor.count > MAX_FREE or _dequantizes(source.op) else None


def _makers_inputs(tensor: Tensor) -> Operands:
    op = _maker(tensor)
    return op.inputs if op else ()


def _bytes(tensors: Iterable[Tensor]) -> int:
    return sum(x.size for x in tensors)


class _Choice:
    """Which constants are stored, and which are computed at run time."""

    def __init__(self, needed: Sequence[Tensor]) -> None:
        self.twins: dict[Optional[Tensor], Optional[Tensor]] = {}  # the first constant that is equal to each
        ops = self._distinct_ops(needed)
        self.running: set[Optional[Tensor]] = set()
        kept, optional = set(map(self.twin, needed)), []
        for op in ops:
            if _dequantizes(op) or not self.running.isdisjoint(self._inputs(op)):
                self.running.update(filter(None, op.outputs))
                kept.update(self._inputs(op))
            else:
                optional.append(op)
        for group in self._groups(optional):
            self.running.update(x for op in group[self._foldable(group, kept):] for x in op.outputs if x)

    def twin(self, tensor: Tensor) -> Tensor:
        return self.twins.get(tensor) or tensor

    def runs(self, tensor: Tensor) -> bool:
        return bool(_maker(tensor)) and self.twin(tensor) in self.running

    def _inputs(self, op: Op) -> set[Tensor]:
        return {self.twin(x) for x in op.inputs if x}

    def _meaning(self, op: Op) -> object:
        """Equal for two nodes that give equal results. Exporters repeat a small operand for each node."""
        assert op.call
        operands = tuple(x and (self.twin(x) if x.count > MAX_FREE or x.value is None else
                                (x.dtype, x.shape, x.value.tobytes())) for x in op.inputs)
        attributes = frozenset((name, proto.SerializeToString()) for name, proto in op.call.attributes.items())
        return op.type, op.call.version, operands, attributes, tuple(x and x.shape for x in op.outputs)

    def _distinct_ops(self, needed: Sequence[Tensor]) -> list[Op]:
        """Each after those that it reads from. It notes the twins of the rest."""
        seen: set[Tensor] = set()
        first: dict[object, Op] = {}
        made = (_maker(x) for wanted in needed for x in ancestry(wanted, seen, _makers_inputs))
        for op in dict.fromkeys(filter(None, made)):
            same = self._inputs(op) if op.type == "Identity" else first.setdefault(self._meaning(op), op).outputs
            self.twins.update(zip(op.outputs, same))
        return list(first.values())

    def _groups(self, ops: Sequence[Op]) -> Iterable[list[Op]]:
        """The ops that are linked by large constants, each group from those nearest to the initializers on."""
        leaders: dict[object, object] = {}

        def leader(member: object) -> object:
            while leaders.setdefault(member, member) is not member:
                leaders[member] = leaders[leaders[member]]
                member = leaders[member]
            return member

        depths: dict[object, int] = {}
        for op in ops:
            depth = 1 + max((depths.get(x, 0) for x in self._inputs(op)), default=0)
            depths.update(dict.fromkeys([op, *op.outputs], depth))
            for tensor in *self._inputs(op), *op.outputs:
                if tensor and tensor.count > MAX_FREE:
                    leaders[leader(tensor)] = leader(op)
        groups: dict[object, list[Op]] = {}
        for op in sorted(ops, key=depths.__getitem__):
            groups.setdefault(leader(op), []).append(op)
        return groups.values()

    def _foldable(self, group: Sequence[Op], kept: set[Tensor]) -> int:
        """How many of a group's first ops can be folded, and store no more than if none were."""
        readers = Counter(x for op in group for x in self._inputs(op))
        has_weights = any(isinstance(x.source, Stored) and x.count > MAX_FREE for x in readers)
        growth = count = 0
        for position, op in enumerate(group):
            readers.subtract(self._inputs(op))
            growth += _bytes(x for x in op.outputs if x and (readers[x] or x in kept))
            growth -= _bytes(x for x in self._inputs(op) if not readers[x] and x not in kept)
            if growth <= (0 if has_weights else MAX_MASK):
                count = position + 1
        return count


def _rewritten(graph: Resolved, choice: _Choice, computed: ChainMap[Tensor, Tensor]) -> Resolved:
    """`computed` holds the tensors that stand for constants, from the ops so far and those around this graph."""
    ops: list[Op] = []

    def standing_for(tensor: Optional[Tensor]) -> Optional[Tensor]:
        return tensor and computed.get(tensor, choice.twin(tensor))

    def is_due(tensor: Tensor) -> bool:
        return choice.runs(tensor) and tensor not in computed

    def compute(wanted: Tensor) -> None:
        for tensor in ancestry(wanted, set(), lambda x: _makers_inputs(x) if is_due(x) else ()):
            op = _maker(tensor)
            if op and is_due(tensor):
                computed.update((x, replace(x, source=None)) for x in op.outputs if x)
                ops.append(replace(op, inputs=list(map(standing_for, op.inputs)),
                                   outputs=list(map(standing_for, op.outputs))))

    for op in graph.ops:
        for tensor in filter(is_due, filter(None, op.inputs)):
            compute(tensor)
        inputs = list(map(standing_for, op.inputs))
        bodies = {name: _rewritten(body, choice, computed.new_child()) for name, body in op.bodies.items()}
        captured = captured_by(bodies, inputs, list(map(standing_for, op.captured))) if bodies else ()
        ops.append(replace(op, inputs=inputs, bodies=bodies, captured=captured))
    return graph._replace(ops=ops)


def without_growth(graph: Resolved) -> Resolved:
    needed = [x for x in graph.tensors() if x.constant]
    return _rewritten(graph, _Choice(needed), ChainMap()) if any(map(_maker, needed)) else graph
