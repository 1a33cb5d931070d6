"""Ops and graphs as the importer resolves them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from .calls import Call
from .tensors import Json, Name, Operands, Tensor


@dataclass(eq=False)
class Op:
    name: Name
    type: str
    inputs: Operands
    outputs: Operands
    origin: Json
    domain: str = ""
    attrs: Json = field(default_factory=dict)
    bodies: dict[str, "Resolved"] = field(default_factory=dict)
    captured: Sequence[Tensor] = ()  # what its bodies read from outside, besides its inputs
    call: Optional[Call] = None  # the node as the file has it

    @property
    def reads(self) -> Operands:
        return [*self.inputs, *self.captured]


class Resolved(NamedTuple):
    """The main graph or a body."""
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    ops: Sequence[Op]

    def tensors(self) -> list[Tensor]:
        return list(dict.fromkeys([*self.inputs, *(x for op in self.ops for x in (*op.reads, *op.outputs) if x)]))

    def outer(self) -> list[Tensor]:
        """The tensors that it neither is given nor writes, constants among them."""
        own = {*self.inputs, *(x for op in self.ops for x in op.outputs)}
        return [x for x in self.tensors() if x not in own]

    def nested(self) -> Iterator["Resolved"]:
        """This graph and every body within it."""
        yield self
        for op in self.ops:
            for body in op.bodies.values():
                yield from body.nested()


def captured_by(bodies: dict[str, Resolved], inputs: Operands, first: Sequence[object]) -> list[Tensor]:
    """What bodies need from outside that their op's `inputs` lack. Those in `first` lead, in its order."""
    needed = dict.fromkeys(x for body in bodies.values() for x in body.outer())
    leading = [x for x in first if isinstance(x, Tensor) and x in needed]
    direct = set(inputs)
    return [x for x in dict.fromkeys([*leading, *needed]) if x not in direct]
