"""The graph JSON, one tensor or op per line."""

import json
from collections.abc import Iterable

from .arguments import MAX_SIZE
from .messages import Refusal, quoted, shape_text
from .names import Namer
from .ops import Op, Resolved
from .origins import origin_of
from .tensors import DTYPES, Json, Operands, Tensor

_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def _lines(items: Iterable[str]) -> str:
    return "[" + ",".join("\n" + item for item in items) + "\n]"


def _tensor(tensor: Tensor, name: str, is_outer: bool) -> str:
    if max(tensor.shape, default=0) > MAX_SIZE:
        raise Refusal(f"tensor {quoted(name)} has the shape {shape_text(tensor.shape)}, beyond 2^63")
    marks = {"constant": tensor.constant, "bounded": tensor.bounded, "outer": is_outer}
    entry: Json = {"name": name, "dtype": DTYPES[tensor.dtype].name, "shape": tensor.shape}
    entry.update((key, True) for key, holds in marks.items() if holds)
    return _json(entry | {"origin": origin_of(tensor)} if tensor.constant and not is_outer else entry)


def _operands(items: Operands, names: dict[Tensor, str]) -> list[str]:
    return [names[x] if x else "" for x in items]


def _op(op: Op, name: str, names: dict[Tensor, str], namer: Namer) -> str:
    entry: Json = {"name": name, "type": op.type, **({"domain": op.domain} if op.domain else {}),
                   "inputs": _operands(op.reads, names), "outputs": _operands(op.outputs, names),
                   **({"attrs": op.attrs} if op.attrs else {}),
                   "origin": {key: value for key, value in op.origin.items() if (key, value) != ("type", op.type)}}
    if not op.bodies:
        return _json(entry)
    bodies = (f'{{"name":{_json(key)},"graph":{{{_members(body, {x: names[x] for x in body.outer()}, namer, False)}}}}}'
              for key, body in op.bodies.items())
    return f'{_json(entry)[:-1]},"bodies":{_lines(bodies)}}}'


def _members(graph: Resolved, outer: dict[Tensor, str], namer: Namer, is_main: bool) -> str:
    names = namer.tensors(graph, outer, is_main)
    ops = (_op(op, name, names, namer) for op, name in zip(graph.ops, namer.ops(graph, is_main)))
    return (f'"inputs":{_json(_operands(graph.inputs, names))},"outputs":{_json(_operands(graph.outputs, names))},\n'
            f'"tensors":{_lines(_tensor(x, names[x], x in outer) for x in graph.tensors())},\n"ops":{_lines(ops)}')


def graph_json(name: str, graph: Resolved, namer: Namer) -> str:
    return f'{{"name":{_json(name)},{_members(graph, {}, namer, True)}}}\n'
