"""What names mean within one graph, body or call of a function, and how a graph's outputs get tensors of their own."""

from collections import ChainMap
from dataclasses import dataclass, field
from typing import NamedTuple, Optional

from .constants import Folded
from .graphs import Declared, FunctionKey, Graph, Node, Proto
from .messages import Refusal, quoted
from .ops import Op
from .tensors import Claim, Json, Name, Tensor, Value


class Attribute(NamedTuple):
    proto: Proto
    bodies: dict[str, Graph]
    scope: Optional["Scope"]  # where it was written, which is where its bodies look for names; None for a default


@dataclass
class Scope:
    tensors: ChainMap[str, Value]  # None is an optional input that the caller left out
    declared: dict[str, Declared]
    opsets: dict[str, int]
    ops: list[Op]
    within: str = ""  # for messages: the nodes whose bodies these are
    path: tuple[Json, ...] = ()  # the same for origins, with the calls of functions
    claim: Claim = Claim.MAIN
    prefix: str = ""  # keeps apart the names of two calls of one function, or of two iterations
    host: str = ""  # the same for the nameless nodes of a branch that takes the place of its If
    renamed: dict[str, Name] = field(default_factory=dict)  # the outputs of what is inlined take the caller's names
    arguments: dict[str, Attribute] = field(default_factory=dict)  # what the function was given
    callers: tuple[FunctionKey, ...] = ()
    positions: dict[str, int] = field(default_factory=dict)  # for each output of a node, how many ops it comes after

    def name_of(self, name: str) -> Name:
        return self.renamed.get(name) or Name(self.prefix + name, Claim.INVENTED if self.prefix else self.claim)

    def name_of_node(self, node: Node) -> Name:
        prefix = self.prefix if node.name == node.given_name else self.host or self.prefix
        return Name(prefix + node.name, Claim.INVENTED if prefix else self.claim)

    def origin(self, origin: Json) -> Json:
        return origin | {"within": self.path} if self.path else origin

    def find(self, name: str) -> Value:
        if name and name not in self.tensors:
            raise Refusal(f"reads {quoted(name)}, which is not an input, an initializer or the output of a node")
        return self.tensors[name] if name else None


def _uncopied(tensor: Tensor) -> Tensor:
    """A body passes on a constant with an Identity. Folding that, only to copy the result, would store it twice."""
    source = tensor.source
    return source.call.input(0) if isinstance(source, Folded) and source.call.op == "Identity" else tensor


class _Outputs:
    def __init__(self, graph: Graph, scope: Scope) -> None:
        self.scope = scope
        self.tensors: dict[Tensor, None] = {}
        self.last_read = {x: position for position, op in enumerate(scope.ops) for x in op.reads}
        self.own = {*(x for op in scope.ops for x in op.outputs),
                    *(x for x in map(scope.tensors.maps[0].get, graph.inputs) if isinstance(x, Tensor))}
        self.named: set[Name] = set()
        self.copies: dict[int, list[Op]] = {}  # by the position of the op that they precede

    def add(self, output: str, name: Name, source: Tensor) -> None:
        """An output needs a place of its own in the arena, so a constant or a borrowed tensor is copied."""
        if source.name == name and source in self.own and not source.constant and source not in self.tensors:
            self.tensors[source] = None
            self.named.add(name)
            return
        op_name, position = name.extended("output"), len(self.scope.ops)
        if output not in self.scope.positions or name in self.named:  # the name stays with what it stands for
            name = op_name
        elif self.last_read.get(source, -1) >= self.scope.positions[output]:
            position = self.scope.positions[output]  # so that the name never has readers before its writer
        self.named.add(name)
        if source.constant and source.name == name:
            source.name = name.extended("constant")
        copy = Tensor(name, source.dtype, source.shape, value=source.value, ranked=source.ranked)
        self.tensors[copy] = None
        self.copies.setdefault(position, []).append(Op(
            op_name, "Identity", [_uncopied(source) if self.scope.within else source], [copy],
            self.scope.origin({"output": output})))


def finish(graph: Graph, scope: Scope, names: list[str]) -> list[Tensor]:
    """The tensors of these outputs, and of each element of a sequence. It adds the ops that they need."""
    outputs = _Outputs(graph, scope)
    for name in names:
        value = scope.tensors.get(name)
        if value is None:
            raise Refusal(f"{'has a body whose' if scope.within else 'graph'} output {quoted(name)} is not written by "
                          "any node")
        if isinstance(value, Tensor):
            outputs.add(name, scope.name_of(name), value)
        elif scope.within:
            raise Refusal(f"returns the sequence {quoted(name)} from a body, so its length is known only at run time")
        else:
            for index, element in enumerate(value):
                outputs.add(name, scope.name_of(name).extended(index), element)
    scope.ops[:] = [op for position in range(len(scope.ops) + 1)
                    for op in (*outputs.copies.get(position, ()), *scope.ops[position:position + 1])]
    return list(outputs.tensors)
