"""A node in its scope, and what can be made of it: ops, constants, bodies, or the nodes of a body in its place."""

from collections import ChainMap
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Optional

from . import folding, opsets, semantics
from .attributes import attributes_of
from .bounds import is_bound
from .calls import Call
from .constants import Folded, Folder
from .dimensions import Dimensions
from .encoding import as_type
from .graphs import Declared, Graph, Node, text
from .guesses import check_guesses
from .limits import limits_of
from .messages import Refusal, quoted
from .ops import Op, Resolved, captured_by
from .outputs import Target, settle
from .scopes import Attribute, Scope, finish
from .tensors import DTYPES, Claim, Json, Name, Partial, Tensor, Value

MAX_UNROLLED = 4096


@dataclass
class Context:
    """What holds for the whole model."""
    dimensions: Dimensions
    folder: Folder
    reserved: Container[str]
    run: Callable[[Graph, Scope], None]
    warnings: list[str] = field(default_factory=list)
    unrolled: int = 0


def _give_value(call: Call, index: int, tensor: Tensor, computable: bool) -> None:
    if tensor.value is None and computable:
        tensor.value = folding.value_of(call, index, tensor)
    limits = limits_of(call, index, tensor) if tensor.value is None and call.bounded else None
    if limits is not None and any(map(is_bound, limits.flat)):
        tensor.limits = limits
    elif limits is not None:
        tensor.value = as_type(limits, tensor.dtype)


class Site:
    def __init__(self, context: Context, node: Node, scope: Scope, label: str) -> None:
        if not node.domain and "" not in scope.opsets:
            raise Refusal("is a standard op, but the model does not say of which operator set")
        self.context, self.node, self.scope, self.label = context, node, scope, label
        given = {key: scope.arguments.get(text(proto.ref_attr_name)) if proto.ref_attr_name else
                 Attribute(proto, node.bodies.get(key, {}), scope) for key, proto in node.attributes.items()}
        self.attributes = {key: attribute for key, attribute in given.items() if attribute}
        self.bodies = {key + suffix: (graph, attribute.scope or scope) for key, attribute in self.attributes.items()
                       for suffix, graph in attribute.bodies.items()}
        self.resolved: dict[str, Resolved] = {}
        self.operands = [scope.find(name) for name in node.inputs]
        self.call = Call(node.op, node.domain, scope.opsets.get(node.domain, 1),
                         [x if isinstance(x, Tensor) else None for x in self.operands], list(map(bool, node.outputs)),
                         {key: attribute.proto for key, attribute in self.attributes.items()})
        self.name = scope.name_of_node(node)
        self.place: Json = {"index": node.index} | ({"node": node.given_name} if node.given_name else {})
        self.origin = scope.origin(self.place | {"type": node.op, "opset": self.call.version})

    def warn(self, text: str) -> None:
        """The text continues a sentence about the node, as that of a refusal does."""
        self.context.warnings.append(f"{self.label} {text}")

    def target(self, index: int) -> Target:
        name = self.node.outputs[index]
        return Target(self.scope.name_of(name), self.scope.declared.get(name, Declared()))

    def targets(self) -> list[Optional[Target]]:
        return [self.target(index) if name else None for index, name in enumerate(self.node.outputs)]

    def _outputs(self, call: Call, targets: Sequence[Optional[Target]],
                 inferred: Sequence[Partial]) -> list[Optional[Tensor]]:
        known = [*inferred, *[Partial()] * (len(targets) - len(inferred))]
        return [target and settle(call, index, target, known[index], self.context.dimensions, self.warn)
                for index, target in enumerate(targets)]

    def emit(self, call: Call, targets: Sequence[Optional[Target]], inferred: Optional[list[Partial]] = None,
             suffix: str = "") -> list[Optional[Tensor]]:
        """Adds an op with the bodies resolved so far, or folds it into constants. Gives its outputs."""
        check_guesses(call)
        captured = captured_by(self.resolved, call.inputs, list(map(self.scope.tensors.get, self.node.captures)))
        outputs = self._outputs(replace(call, inputs=[*call.inputs, *captured]) if captured else call, targets,
                                semantics.output_types(call) if inferred is None else inferred)
        written = [(index, tensor) for index, tensor in enumerate(outputs) if tensor]
        computable = folding.can_compute(call, outputs) and not semantics.drops(call)
        for index, tensor in written:
            _give_value(call, index, tensor, computable)
        exact = not call.bounded and not any(tensor.bounded for _, tensor in written)
        op = Op(self.name.extended(suffix) if suffix else self.name, semantics.op_type(call, self.context.reserved),
                opsets.inputs_of(call), outputs, self.origin, domain=call.domain, attrs=attributes_of(call, exact),
                bodies=self.resolved, captured=captured, call=call)
        if computable and folding.folds(call, outputs):
            for index, tensor in written:
                tensor.source = Folded(self.origin, call.inputs, call, index, op)
        else:
            self.scope.ops.append(op)
        return outputs

    def _body(self, name: str, inputs: Sequence[Value], step: Json) -> tuple[Graph, Scope]:
        formal = self._formal_inputs(name, len(inputs))
        graph, home = self.bodies[name]
        outside = home.tensors.maps + (self.scope.tensors.maps if home is not self.scope else [])
        return graph, Scope(
            ChainMap(dict(zip(formal, inputs)), *outside), graph.declared, home.opsets, [],
            f" in the {name} of {self.label}", (*self.scope.path, self.place | {"body": name} | step), Claim.BODY,
            self.scope.prefix, arguments=home.arguments, callers=home.callers)

    def _formal_inputs(self, name: str, given: Optional[int]) -> list[str]:
        if name not in self.bodies:
            raise Refusal(f"lacks its {name}")
        graph = self.bodies[name][0]
        formal = [x for index, x in enumerate(graph.inputs) if index < (given or 0) or x not in graph.initializers]
        if given not in (None, len(formal)):
            raise Refusal(f"gives its {name} {given} inputs, but that takes {len(formal)}")
        return formal

    def _inputs(self, name: str, given: Optional[Sequence[Partial]]) -> list[Tensor]:
        formals = self._formal_inputs(name, None if given is None else len(given))
        tensors, prefix = [], self.scope.prefix
        for formal, known in zip(formals, given or [Partial()] * len(formals)):
            stated = self.context.dimensions.bind(self.bodies[name][0].declared[formal])
            dtype, shape = known.dtype or stated.dtype, stated.shape if known.shape is None else known.shape
            if given is None and (dtype not in DTYPES or shape is None or None in shape):
                raise Refusal(f"has a {name} whose input {quoted(formal)} has no fixed type and shape")
            # Only a loop's counter and condition can still be open, and they have one element.
            sizes = tuple(1 if size is None else size for size in shape or ())
            tensors.append(Tensor(Name(prefix + formal, Claim.INVENTED if prefix else Claim.BODY), dtype, sizes,
                                  value=known.value, ranked=known.ranked))
        return tensors

    def run(self, name: str, given: Optional[Sequence[Partial]]) -> Sequence[Tensor]:
        """Resolves a body as a graph of its own, and gives its outputs. Its declarations fill the gaps of `given`."""
        inputs = self._inputs(name, given)
        graph, scope = self._body(name, inputs, {})
        self.context.run(graph, scope)
        self.resolved[name] = Resolved(inputs, finish(graph, scope, graph.outputs), scope.ops)
        return self.resolved[name].outputs

    def inline(self, graph: Graph, scope: Scope) -> list[Value]:
        """Resolves a graph in the node's place. Its outputs are the node's."""
        results = [(formal, actual) for formal, actual in zip(graph.outputs, self.node.outputs) if actual]
        scope.ops = self.scope.ops
        scope.renamed = {formal: self.scope.name_of(actual) for formal, actual in reversed(results)
                         if formal not in graph.initializers}
        scope.declared = graph.declared | {formal: self.scope.declared[actual] for formal, actual in results
                                           if actual in self.scope.declared}
        self.context.run(graph, scope)
        return [scope.find(formal) if actual else None for formal, actual in zip(graph.outputs, self.node.outputs)]

    def take_branch(self, name: str) -> list[Value]:
        graph, scope = self._body(name, [], {})
        if len(graph.outputs) != len(self.node.outputs):
            raise Refusal(f"has {len(self.node.outputs)} outputs, but a branch with another number of results")
        scope.host = f"{self.name.text}/"
        return self.inline(graph, scope)

    def unroll(self, inputs: Sequence[Value], iteration: int) -> list[Value]:
        """Adds the ops of one iteration of the body, and gives its results."""
        self.context.unrolled += 1
        if self.context.unrolled > MAX_UNROLLED:
            raise Refusal(f"must be unrolled for its sequences, but a model may have only {MAX_UNROLLED} such "
                          "iterations")
        graph, scope = self._body("body", inputs, {"iteration": iteration})
        scope.ops, scope.prefix = self.scope.ops, f"{self.name.text}/{iteration}/"
        scope.declared = {name: stated._replace(shape=None) if name in graph.outputs else stated
                          for name, stated in graph.declared.items()}  # they may differ between iterations
        self.context.run(graph, scope)
        return [scope.find(name) for name in graph.outputs]
