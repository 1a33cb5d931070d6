"""The graph JSON, one tensor or op per line."""

import json
from collections.abc import Iterable

from .arguments import MAX_SIZE
from .messages import Refusal, quoted, shape_text
from .names import Namer
from .tensors import DTYPES, Json, Op, Operands, Resolved, Tensor
from .workspace import workspace_of

_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def _lines(items: Iterable[str]) -> str:
    return "[" + ",".join("\n" + item for item in items) + "\n]"


def _tensor(tensor: Tensor, name: str) -> str:
    if max(tensor.shape, default=0) > MAX_SIZE:
        raise Refusal(f"tensor {quoted(name)} has the shape {shape_text(tensor.shape)}, beyond 2^63")
    entry: Json = {"name": name, "dtype": DTYPES[tensor.dtype].name, "shape": tensor.shape}
    return _json(entry | {"constant": True} if tensor.constant else entry)


def _operands(items: Operands, names: dict[Tensor, str]) -> list[str]:
    return [names[x] if x else "" for x in items]


def _op(op: Op, name: str, names: dict[Tensor, str]) -> str:
    workspace = workspace_of(op)
    return _json({"name": name, "type": op.type, "inputs": _operands(op.inputs, names),
                  "outputs": _operands(op.outputs, names), **({"attrs": op.attrs} if op.attrs else {}),
                  **({"workspaces": [workspace]} if workspace else {})})


def graph_json(name: str, graph: Resolved, namer: Namer) -> str:
    names = namer.tensors(graph, {}, True)
    ops = (_op(op, op_name, names) for op, op_name in zip(graph.ops, namer.ops(graph, True)))
    return (f'{{"name":{_json(name)},"inputs":{_json(_operands(graph.inputs, names))},'
            f'"outputs":{_json(_operands(graph.outputs, names))},\n'
            f'"tensors":{_lines(_tensor(x, names[x]) for x in graph.tensors())},\n"ops":{_lines(ops)}}}\n')
