"""The graph JSON, one tensor or op per line."""

import json
from collections.abc import Iterable, Iterator

from .arguments import MAX_SIZE
from .evaluation import Missing, bytes_of, evaluated, is_within
from .messages import Refusal, quoted, shape_text
from .names import Namer
from .ops import Op, Resolved
from .origins import origin_of
from .quantization import quantization_of
from .tensors import DTYPES, Json, Operands, Tensor

MAX_SMALL = 256  # bytes of a constant that has its `data` even without weights
MAX_DATA = 64 << 20  # bytes in all: as hexadecimal, half of the most JSON that the engine reads

_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def _lines(items: Iterable[str]) -> str:
    return "[" + ",".join("\n" + item for item in items) + "\n]"


def _operands(items: Operands, names: dict[Tensor, str]) -> list[str]:
    return [names[x] if x else "" for x in items]


def _given_data(graph: Resolved, with_weights: bool) -> Iterator[Tensor]:
    """The smallest go first, so that a large model still has its scales and biases."""
    room = MAX_DATA
    for tensor in sorted((x for x in graph.tensors() if x.constant and x.size), key=lambda x: x.size):
        if tensor.size <= room and (with_weights or is_within(tensor, MAX_SMALL)):
            room -= tensor.size
            yield tensor


class _Writer:
    def __init__(self, graph: Resolved, namer: Namer, with_weights: bool) -> None:
        self.namer = namer
        self.quantization = quantization_of(graph)
        self.data = {x: bytes_of(x, outcome).data.hex() for x, outcome in evaluated(_given_data(graph, with_weights))
                     if not isinstance(outcome, Missing)}

    def _tensor(self, tensor: Tensor, name: str, is_outer: bool) -> str:
        if max(tensor.shape, default=0) > MAX_SIZE:
            raise Refusal(f"tensor {quoted(name)} has the shape {shape_text(tensor.shape)}, beyond 2^63")
        marks = {"constant": tensor.constant, "bounded": tensor.bounded, "outer": is_outer}
        entry: Json = {"name": name, "dtype": DTYPES[tensor.dtype].name, "shape": tensor.shape}
        entry.update((key, True) for key, holds in marks.items() if holds)
        entry.update(self.quantization.get(tensor, {}))
        if tensor.constant and not is_outer:
            entry["origin"] = origin_of(tensor)
        if tensor in self.data and (not is_outer or tensor.size <= MAX_SMALL):  # a body would repeat its weights
            entry["data"] = self.data[tensor]
        return _json(entry)

    def _body(self, name: str, body: Resolved, names: dict[Tensor, str]) -> str:
        members = self.members(body, {x: names[x] for x in body.outer()}, is_main=False)
        return f'{{"name":{_json(name)},"graph":{{{members}}}}}'

    def _op(self, op: Op, name: str, names: dict[Tensor, str]) -> str:
        entry: Json = {"name": name, "type": op.type, **({"domain": op.domain} if op.domain else {}),
                       "inputs": _operands(op.reads, names), "outputs": _operands(op.outputs, names),
                       **({"attrs": op.attrs} if op.attrs else {}),
                       "origin": {key: value for key, value in op.origin.items() if (key, value) != ("type", op.type)}}
        if not op.bodies:
            return _json(entry)
        bodies = (self._body(key, body, names) for key, body in op.bodies.items())
        return f'{_json(entry).removesuffix("}")},"bodies":{_lines(bodies)}}}'

    def members(self, graph: Resolved, outer: dict[Tensor, str], is_main: bool) -> str:
        names = self.namer.tensors(graph, outer, is_main)
        inputs, outputs = _json(_operands(graph.inputs, names)), _json(_operands(graph.outputs, names))
        tensors = _lines(self._tensor(x, names[x], x in outer) for x in graph.tensors())
        ops = _lines(self._op(op, name, names) for op, name in zip(graph.ops, self.namer.ops(graph, is_main)))
        return f'"inputs":{inputs},"outputs":{outputs},\n"tensors":{tensors},\n"ops":{ops}'


def graph_json(name: str, graph: Resolved, namer: Namer, with_weights: bool) -> str:
    return f'{{"name":{_json(name)},{_Writer(graph, namer, with_weights).members(graph, {}, is_main=True)}}}\n'
