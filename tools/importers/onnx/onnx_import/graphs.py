"""The structure of a model, read once from its protobuf messages: named nodes in an order in which they can run."""

import heapq
import importlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Optional, Union

import onnx

from .messages import Refusal, quoted

Proto = Any  # a protobuf message, whose fields differ from one onnx release to the next
FunctionKey = tuple[str, str, str]  # domain, name, overload

MAX_NODES = 4_000_000


class Declared(NamedTuple):
    """A type as the file states it. A dimension is a size, a name, or None."""
    dtype: int = 0
    shape: Optional[tuple[Union[int, str, None], ...]] = None
    kind: str = "tensor"


@dataclass
class Node:
    name: str  # unique in its graph
    given_name: str  # the file's
    index: int  # in the file
    op: str
    domain: str  # "" for the standard one
    overload: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Proto]
    bodies: dict[str, dict[str, "Graph"]]  # for each attribute that has any, what read_bodies() gives
    captures: list[str]  # the names from outside that its bodies read


@dataclass
class Graph:
    inputs: list[str]
    outputs: list[str]
    initializers: dict[str, Proto]
    declared: dict[str, Declared]
    nodes: list[Node]
    captures: list[str] = field(default_factory=list)

    def nested(self) -> Iterator["Graph"]:
        """This graph and every body within it."""
        yield self
        for node in self.nodes:
            for bodies in node.bodies.values():
                for body in bodies.values():
                    yield from body.nested()

    def names(self) -> set[str]:
        return {*self.inputs, *self.initializers, *(name for node in self.nodes for name in node.outputs)}


class Function(NamedTuple):
    graph: Graph
    opsets: dict[str, int]
    defaults: dict[str, Proto]


def text(name: Union[str, bytes]) -> str:
    """Protobuf hands over bytes where a string is not UTF-8, and C strings cannot hold a zero."""
    return (name if isinstance(name, str) else name.decode(errors="backslashreplace")).replace("\0", "\\x00")


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else text(name)


def read_opsets(owner: Proto) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in owner.opset_import}


def read_type(proto: Proto) -> Declared:
    kind = proto.WhichOneof("value")
    if kind not in (None, "tensor_type"):
        return Declared(kind=kind.removesuffix("_type").replace("_", " "))
    tensor = proto.tensor_type
    shape = tuple(dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else text(dim.dim_param) or None
                  for dim in tensor.shape.dim)
    return Declared(tensor.elem_type, shape if tensor.HasField("shape") else None)


def _later_field(message: Proto, name: str, number: int) -> list[bytes]:
    """The encoded items of a field that an old onnx package may keep without knowing it."""
    if hasattr(message, name):
        items = getattr(message, name)
        return [text(items).encode()] if isinstance(items, (str, bytes)) else [x.SerializeToString() for x in items]
    try:
        unknown = importlib.import_module("google.protobuf.unknown_fields").UnknownFieldSet(message)
    except ImportError:  # before protobuf 4
        unknown = message.UnknownFields()
    return [bytes(item.data) for item in unknown if item.field_number == number]


def _overload(message: Proto, number: int) -> str:
    return text(b"".join(_later_field(message, "overload", number)))


def read_bodies(attribute: Proto) -> dict[str, Graph]:
    """The graphs in an attribute, by what follows its name in theirs: nothing, or an index in brackets."""
    if attribute.HasField("g"):
        return {"": read_graph(attribute.g)}
    return {f"[{index}]": read_graph(proto) for index, proto in enumerate(attribute.graphs)}


def _read_nodes(protos: Sequence[Proto]) -> list[Node]:
    names = [text(proto.name) for proto in protos]
    uses = Counter(names)
    nodes = []
    for index, (name, proto) in enumerate(zip(names, protos)):
        if not name or uses[name] > 1:
            name = f"n{index}"
            while name in uses:
                name += "_"
        if not proto.op_type:
            raise Refusal(f"node {quoted(name)} has no op type")
        attributes = {text(attribute.name): attribute for attribute in proto.attribute}
        bodies = {key: graphs for key, attribute in attributes.items() if (graphs := read_bodies(attribute))}
        captures = list(dict.fromkeys(outer for graphs in bodies.values() for body in graphs.values()
                                      for outer in body.captures))
        domain = _domain(proto.domain)
        nodes.append(Node(name, names[index], index, text(proto.op_type), domain, _overload(proto, 8) if domain else "",
                          list(map(text, proto.input)), list(map(text, proto.output)), attributes, bodies, captures))
    return nodes


def _sorted(nodes: list[Node], writers: dict[str, int]) -> list[Node]:
    """The order of the file decides lifetimes, so a node is only delayed, and only until its inputs exist."""
    needs = [{writers[name] for name in node.inputs + node.captures if name in writers} for node in nodes]
    readers: list[list[int]] = [[] for _ in nodes]
    for index, needed in enumerate(needs):
        for writer in needed:
            readers[writer].append(index)
    ready = [index for index, needed in enumerate(needs) if not needed]
    order = []
    while ready:
        index = heapq.heappop(ready)
        order.append(nodes[index])
        for reader in readers[index]:
            needs[reader].remove(index)
            if not needs[reader]:
                heapq.heappush(ready, reader)
    if len(order) < len(nodes):
        index, seen = next(index for index, needed in enumerate(needs) if needed), set()
        while index not in seen:  # the first waiting node may be merely downstream of the cycle
            seen.add(index)
            index = min(needs[index])
        raise Refusal(f"node {quoted(nodes[index].name)} ({nodes[index].op}) is part of a cycle")
    return order


def _linked(graph: Graph) -> Graph:
    given = {*graph.inputs, *graph.initializers}
    writers: dict[str, int] = {}
    for index, node in enumerate(graph.nodes):
        for name in filter(None, node.outputs):
            if name in writers or name in given:
                raise Refusal(f"node {quoted(node.name)} ({node.op}) writes {quoted(name)}, which is already defined")
            writers[name] = index
    read = [name for node in graph.nodes for name in node.inputs + node.captures] + graph.outputs
    graph.captures = [name for name in dict.fromkeys(read) if name and name not in writers and name not in given]
    graph.nodes = _sorted(graph.nodes, writers)
    return graph


def _declarations(infos: Sequence[Proto]) -> dict[str, Declared]:
    """A later entry replaces an earlier one, unless it says less."""
    declared: dict[str, Declared] = {}
    for info in infos:
        name, stated = text(info.name), read_type(info.type)
        if name not in declared or stated.shape is not None:
            declared[name] = stated
    return declared


def read_graph(proto: Proto) -> Graph:
    initializers = {text(tensor.name): tensor for tensor in proto.initializer}
    initializers.update((text(sparse.values.name), sparse) for sparse in proto.sparse_initializer)
    return _linked(Graph([text(info.name) for info in proto.input], [text(info.name) for info in proto.output],
                         initializers, _declarations([*proto.value_info, *proto.output, *proto.input]),
                         _read_nodes(proto.node)))


def check_inlined_size(main: Graph, functions: dict[FunctionKey, Function]) -> None:
    """A few functions that each call the next twice stand for more nodes than could ever be resolved."""
    sizes: dict[FunctionKey, int] = {}

    def size_of(graph: Graph) -> int:
        total = 0
        for node in (node for inner in graph.nested() for node in inner.nodes):
            key = node.domain, node.op, node.overload
            if key in functions and key not in sizes:
                sizes[key] = 0  # a function that calls itself is refused where it does so
                sizes[key] = size_of(functions[key].graph)
            total += 1 + sizes.get(key, 0)
        return total

    if functions and size_of(main) > MAX_NODES:
        raise Refusal(f"with its functions inlined, the model has more than {MAX_NODES} nodes, which is the limit")


def read_functions(model: Proto) -> dict[FunctionKey, Function]:
    functions = {}
    for proto in model.functions:
        defaults = [onnx.AttributeProto.FromString(item) for item in _later_field(proto, "attribute_proto", 11)]
        infos = [onnx.ValueInfoProto.FromString(item) for item in _later_field(proto, "value_info", 12)]
        graph = Graph(list(map(text, proto.input)), list(map(text, proto.output)), {}, _declarations(infos),
                      _read_nodes(proto.node))
        functions[_domain(proto.domain), text(proto.name), _overload(proto, 13)] = Function(
            _linked(graph), read_opsets(proto), {text(attribute.name): attribute for attribute in defaults})
    return functions
