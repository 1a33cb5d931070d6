"""Goes through the nodes once, in order, and resolves each into constants or ops."""

from collections import ChainMap
from collections.abc import Container, Sequence

from . import control, crashes, sequences
from .constants import Folder, constant_of, stored
from .dimensions import Dimensions
from .graphs import Function, FunctionKey, Graph, read_bodies
from .messages import Impossible, Refusal, listed, quoted, shape_text
from .scopes import Attribute, Scope
from .sites import Context, Site
from .tensors import Tensor, Value


class Placed(Refusal):
    """A refusal that names its node already."""


class PlacedImpossible(Placed, Impossible):
    """The same, of a node that cannot run."""


class Walker:
    def __init__(self, dimensions: Dimensions, functions: dict[FunctionKey, Function], folder: Folder,
                 reserved: Container[str]) -> None:
        self.functions = functions
        self.context = Context(dimensions, folder, reserved, self.run)

    def run(self, graph: Graph, scope: Scope) -> None:
        for name, proto in graph.initializers.items():
            if name not in scope.tensors.maps[0]:
                scope.tensors[name] = stored(scope.name_of(name), proto, scope.origin({"initializer": name}),
                                             self.context.folder)
        for node in graph.nodes:
            label = f"node {quoted(scope.prefix + node.name)} ({node.op}){scope.within}"
            crashes.note_place(label)
            try:
                results = self._resolve(Site(self.context, node, scope, label))
            except Placed:
                raise
            except Impossible as error:
                inputs = [x for x in map(scope.find, node.inputs) if isinstance(x, Tensor)]
                # What fails at the bounds may well run below them, so that is no reason to drop a branch.
                kind = Placed if any(x.bounded or x.limits is not None for x in inputs) else PlacedImpossible
                raise kind(f"{label} cannot run on the shapes {listed([shape_text(x.shape) for x in inputs])}: "
                           f"{error}") from None
            except Refusal as error:
                raise Placed(f"{label} {error}") from None
            if any(node.outputs[len(results):]):
                raise Placed(f"{label} has {len(node.outputs)} outputs, but gives only {len(results)}")
            for name, result in zip(node.outputs, results):
                if name:
                    scope.tensors[name], scope.positions[name] = result, len(scope.ops)

    def _resolve(self, site: Site) -> Sequence[Value]:
        node = site.node
        if (node.domain, node.op, node.overload) in self.functions:
            return self._call(site)
        if not node.domain and node.op == "Constant":
            return [target and constant_of(target.name, site.call, site.origin, self.context.folder)
                    for target in site.targets()]
        if not node.domain and node.op in sequences.RULES or any(isinstance(x, list) for x in site.operands):
            return sequences.resolve(site)
        if not node.domain and node.op in control.RULES:
            return control.RULES[node.op](site)
        for name in site.bodies:  # of an op that we know nothing about, so declarations must tell all
            site.run(name, None)
        return site.emit(site.call, site.targets())

    def _call(self, site: Site) -> list[Value]:
        node, scope = site.node, site.scope
        key = node.domain, node.op, node.overload
        graph, opsets, defaults = self.functions[key]
        if key in scope.callers:
            raise Refusal("calls a function from within itself")
        if len(node.inputs) > len(graph.inputs) or len(node.outputs) > len(graph.outputs):
            raise Refusal(f"has more operands than its function, which takes {len(graph.inputs)} inputs and gives "
                          f"{len(graph.outputs)} outputs")
        step = site.place | {"function": ".".join(filter(None, key))}
        arguments = {name: Attribute(proto, read_bodies(proto), None) for name, proto in defaults.items()}
        return site.inline(graph, Scope(
            ChainMap(dict.fromkeys(graph.inputs) | dict(zip(graph.inputs, site.operands))), {}, scope.opsets | opsets,
            [], scope.within, (*scope.path, step), prefix=f"{site.name.text}/", arguments=arguments | site.attributes,
            callers=(*scope.callers, key)))
