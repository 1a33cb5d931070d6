"""An output that nobody gives an element type is tried with that of the op's first input. Where such a guess meets a
known type, however much later, the import starts again with that. A guess that meets none is refused."""

from typing import Optional

from .calls import Call
from .graphs import Proto
from .inference import schema_of


class TypeFound(Exception):
    def __init__(self, name: str, dtype: int) -> None:
        self.name, self.dtype = name, dtype


def _schema(call: Call) -> Optional[Proto]:
    """Of a call that reads a guess, if it says which operands have one type."""
    if not any(x and x.guessed_from for x in call.inputs) or call.op in ("Loop", "Scan"):
        return None  # the operands of those two differ under one name
    schema = schema_of(call.op, call.domain, call.version)
    return schema if schema and schema.inputs else None


def _type_name(formals: Proto, index: int) -> str:
    formal = formals[min(index, len(formals) - 1)]
    return str(formal.type_str if hasattr(formal, "type_str") else formal.typeStr)


def guess_behind(call: Call, index: int) -> str:
    """The guess that the element type of an output rests on, if any."""
    schema = _schema(call)
    return next((x.guessed_from for position, x in enumerate(call.inputs) if schema and x and x.guessed_from
                 and _type_name(schema.inputs, position) == _type_name(schema.outputs, index)), "")


def check_guesses(call: Call) -> None:
    """Looks for an input that must have the type of a guessed one."""
    schema = _schema(call)
    inputs = [(_type_name(schema.inputs, index), x) for index, x in enumerate(call.inputs) if x] if schema else []
    certain = {kind: x.dtype for kind, x in inputs if not x.guessed_from}
    for kind, tensor in inputs:
        if tensor.guessed_from and kind in certain:
            raise TypeFound(tensor.guessed_from, certain[kind])
