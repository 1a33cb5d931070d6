"""The graph JSON, one tensor or op per line."""

import json
from collections.abc import Iterable, Sequence

from .arguments import MAX_SIZE
from .messages import Refusal, quoted, shape_text
from .tensors import DTYPES, Op, Operands, Tensor

_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _distinct(names: Sequence[str]) -> list[str]:
    """The names, with a number after each repetition: those made up for inlined functions can meet any other."""
    taken, repeats = set(names), dict.fromkeys(names, 0)
    result = []
    for name in names:
        chosen = name
        while repeats[name] and chosen in taken:
            repeats[name] += 1
            chosen = f"{name}#{repeats[name]}"
        repeats[name] = repeats[name] or 1
        taken.add(chosen)
        result.append(chosen)
    return result


def _lines(items: Iterable[object]) -> str:
    return "[" + ",".join("\n" + _json(item) for item in items) + "\n]"


def graph_json(name: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor], ops: Sequence[Op]) -> str:
    tensors = list(dict.fromkeys([*inputs, *(x for op in ops for x in (*op.inputs, *op.outputs) if x)]))
    by_right = list(dict.fromkeys([*inputs, *outputs, *tensors]))  # callers know the first two by name
    names = dict(zip(by_right, _distinct([x.name for x in by_right])))

    def operands(items: Operands) -> list[str]:
        return [names[x] if x else "" for x in items]

    def tensor_entry(tensor: Tensor) -> dict[str, object]:
        if max(tensor.shape, default=0) > MAX_SIZE:
            raise Refusal(f"tensor {quoted(tensor.name)} has the shape {shape_text(tensor.shape)}, beyond 2^63")
        entry: dict[str, object] = {"name": names[tensor], "dtype": DTYPES[tensor.dtype].name, "shape": tensor.shape}
        return entry | {"constant": True} if tensor.constant else entry

    def op_entry(op: Op, name: str) -> dict[str, object]:
        entry: dict[str, object] = {"name": name, "type": op.type, "inputs": operands(op.inputs),
                                    "outputs": operands(op.outputs)}
        if op.axis is not None:
            entry["attrs"] = {"axis": op.axis}
        if op.workspace > MAX_SIZE:
            raise Refusal(f"node {quoted(name)} ({op.type}) needs a workspace of {op.workspace} bytes, beyond 2^63")
        return entry | {"workspaces": [op.workspace]} if op.workspace else entry

    return (f'{{"name":{_json(name)},"inputs":{_json(operands(inputs))},"outputs":{_json(operands(outputs))},\n'
            f'"tensors":{_lines(map(tensor_entry, tensors))},\n'
            f'"ops":{_lines(map(op_entry, ops, _distinct([op.name for op in ops])))}}}\n')
