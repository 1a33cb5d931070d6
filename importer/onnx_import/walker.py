"""Goes through the nodes once, in order, and resolves each into constants or an op."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Optional

from . import control, crashes, semantics
from .calls import Call
from .constants import constant_of, stored
from .dimensions import Dimensions
from .graphs import Declared, Function, FunctionKey, Graph, Node, Proto, text
from .messages import Impossible, Refusal, listed, quoted, shape_text
from .outputs import settle
from .tensors import DTYPES, Op, Partial, Tensor
from .values import value_of
from .workspace import workspace_size


@dataclass
class Scope:
    """One graph, body or call of a function."""
    tensors: ChainMap[str, Optional[Tensor]]  # None is an optional input that the caller left out
    declared: dict[str, Declared]
    opsets: dict[str, int]
    ops: list[Op]
    within: str = ""  # for messages: the nodes whose bodies these are
    prefix: str = ""  # keeps apart the names of two calls of one function
    renamed: dict[str, str] = field(default_factory=dict)  # a function's outputs take the caller's names
    arguments: dict[str, Proto] = field(default_factory=dict)  # the attributes that the function was given
    callers: tuple[FunctionKey, ...] = ()

    def name_of(self, name: str) -> str:
        return self.renamed.get(name, self.prefix + name)

    def find(self, name: str) -> Optional[Tensor]:
        if name and name not in self.tensors:
            raise Refusal(f"reads {quoted(name)}, which is not an input, an initializer or the output of a node")
        return self.tensors[name] if name else None


class Placed(Refusal):
    """A refusal that names its node already."""


class PlacedImpossible(Placed, Impossible):
    """The same, of a node that cannot run."""


class Walker:
    def __init__(self, dimensions: Dimensions, functions: dict[FunctionKey, Function]) -> None:
        self.dimensions = dimensions
        self.functions = functions
        self.warnings: list[str] = []
        self.impure_nodes = 0  # a body is pure if this does not grow while it is resolved

    def run(self, graph: Graph, scope: Scope) -> None:
        for name, proto in graph.initializers.items():
            if name not in scope.tensors.maps[0]:
                scope.tensors[name] = stored(scope.name_of(name), proto)
        for node in graph.nodes:
            label = f"node {quoted(scope.prefix + node.name)} ({node.op}){scope.within}"
            crashes.note_place(label)
            try:
                self._resolve(node, scope, label)
            except Placed:
                raise
            except Impossible as error:
                shapes = listed([shape_text(x.shape) for x in map(scope.find, node.inputs) if x])
                raise PlacedImpossible(f"{label} cannot run on the shapes {shapes}: {error}") from None
            except Refusal as error:
                raise Placed(f"{label} {error}") from None

    def _resolve(self, node: Node, scope: Scope, label: str) -> None:
        attributes = {key: scope.arguments.get(text(proto.ref_attr_name)) if proto.ref_attr_name else proto
                      for key, proto in node.attributes.items()}
        if not node.domain and "" not in scope.opsets:
            raise Refusal("is a standard op, but the model does not say of which operator set")
        call = Call(node.op, node.domain, scope.opsets.get(node.domain, 1), [scope.find(name) for name in node.inputs],
                    [bool(name) for name in node.outputs],
                    {key: proto for key, proto in attributes.items() if proto is not None})
        if (node.domain, node.op, node.overload) in self.functions:
            self._inline(node, call, scope)
        elif not node.domain and node.op == "Constant":
            for name in filter(None, node.outputs):
                scope.tensors[name] = constant_of(scope.name_of(name), call)
        else:
            self._add(node, call, scope, label)

    def _inline(self, node: Node, call: Call, scope: Scope) -> None:
        key = node.domain, node.op, node.overload
        graph, opsets, defaults = self.functions[key]
        if key in scope.callers:
            raise Refusal("calls a function from within itself")
        if len(node.inputs) > len(graph.inputs) or len(node.outputs) > len(graph.outputs):
            raise Refusal(f"has more operands than its function, which takes {len(graph.inputs)} inputs and gives "
                          f"{len(graph.outputs)} outputs")
        results = [(formal, actual) for formal, actual in zip(graph.outputs, node.outputs) if actual]
        inner = Scope(
            ChainMap({name: call.optional(index) for index, name in enumerate(graph.inputs)}),
            graph.declared | {formal: scope.declared[actual] for formal, actual in results if actual in scope.declared},
            scope.opsets | opsets, scope.ops, scope.within, f"{scope.prefix}{node.name}/",
            {formal: scope.name_of(actual) for formal, actual in results}, defaults | call.attributes,
            (*scope.callers, key))
        self.run(graph, inner)
        for formal, actual in results:
            scope.tensors[actual] = inner.find(formal)

    def _add(self, node: Node, call: Call, scope: Scope, label: str) -> None:
        captured = [x for x in dict.fromkeys(map(scope.find, node.captures)) if x]
        impure_before = self.impure_nodes
        self.impure_nodes += not semantics.is_pure(call)
        bodies = NodeBodies(self, node, scope, label)
        if not node.domain and node.op in control.RULES:
            inferred = control.RULES[node.op](call, bodies)
        elif node.bodies:  # of an op that we know nothing about, so declarations must tell all
            inferred = []
            for attribute in node.bodies:
                bodies.run(attribute, None)
        else:
            inferred = semantics.output_types(call)
        direct = set(call.inputs)
        inputs = [*call.inputs, *(x for x in captured if x not in direct)]
        folded = semantics.reads_only_shape(call) or (
            self.impure_nodes == impure_before and all(x.constant for x in inputs if x))

        outputs: list[Optional[Tensor]] = [None] * len(node.outputs)
        for index, name in enumerate(node.outputs):
            if name:
                tensor = settle(call, scope.name_of(name), inferred[index] if index < len(inferred) else Partial(),
                                scope.declared.get(name, Declared()), self.dimensions, bodies.notes)
                if index < len(bodies.least_sizes) and tensor.size < bodies.least_sizes[index]:
                    raise Refusal(f"has a branch that writes {bodies.least_sizes[index]} bytes to {quoted(name)}, "
                                  f"more than its shape {shape_text(tensor.shape)} holds")
                tensor.constant = folded
                if tensor.value is None:
                    tensor.value = value_of(call, index, tensor)
                outputs[index] = scope.tensors[name] = tensor
        self.warnings.extend(f"{label} {note}" for note in bodies.notes)
        if not folded:
            kind = semantics.op_type(call)
            scope.ops.append(Op(scope.prefix + node.name, kind, inputs, outputs,
                                call.get("axis", 1) if kind == "Concat" else None, bodies.workspace))


@dataclass
class NodeBodies:
    """Resolves the bodies of one node. They run one at a time, so they share its workspace."""
    walker: Walker
    node: Node
    outer: Scope
    label: str
    workspace: int = 0
    least_sizes: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        self.notes.append(text)

    def _inputs(self, attribute: str, given: Optional[Sequence[Partial]]) -> list[Tensor]:
        graph = self.node.bodies[attribute]
        names = [name for index, name in enumerate(graph.inputs)
                 if index < len(given or ()) or name not in graph.initializers]
        if given is not None and len(given) != len(names):
            raise Refusal(f"gives its {attribute} {len(given)} inputs, but that takes {len(names)}")
        tensors = []
        for name, known in zip(names, given or [Partial()] * len(names)):
            stated = self.walker.dimensions.bind(graph.declared[name])
            dtype, shape = known.dtype or stated.dtype, stated.shape if known.shape is None else known.shape
            if given is None and (dtype not in DTYPES or shape is None or None in shape):
                raise Refusal(f"has a {attribute} whose input {quoted(name)} has no fixed type and shape")
            # Only a loop's counter and condition can still be open, and they have one element.
            sizes = tuple(1 if size is None else size for size in shape or ())
            tensors.append(Tensor(name, dtype, sizes, value=known.value))
        return tensors

    def run(self, attribute: str, inputs: Optional[Sequence[Partial]]) -> list[Tensor]:
        if attribute not in self.node.bodies:
            raise Refusal(f"lacks its {attribute}")
        graph, given = self.node.bodies[attribute], self._inputs(attribute, inputs)
        scope = replace(self.outer, tensors=self.outer.tensors.new_child({x.name: x for x in given}), ops=[],
                        declared=graph.declared, renamed={}, within=f" in the {attribute} of {self.label}")
        results: list[Tensor] = []
        try:
            self.walker.run(graph, scope)
            results = [x for x in map(scope.find, graph.outputs) if x]
        finally:  # a branch that is bound to fail still runs up to that point
            self.workspace = max(self.workspace, workspace_size(given, scope.ops, results))
        return results
