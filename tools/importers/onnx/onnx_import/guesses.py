"""An output that nobody gives an element type takes that of the op's first input. A guess never beats a declaration:
where the two meet, however much later, the import starts again with the declared type."""

from .calls import Call
from .inference import schema_of


class WrongGuess(Exception):
    def __init__(self, name: str, dtype: int) -> None:
        self.name, self.dtype = name, dtype


def guess_behind(call: Call, dtype: int) -> str:
    """The guess that an inferred element type rests on, if any."""
    if call.op in ("Cast", "BitCast"):
        return ""
    return next((x.guessed_from for x in call.inputs if x and x.guessed_from and x.dtype == dtype), "")


def check_guesses(call: Call) -> None:
    """Compares guessed inputs with the others that must have their type."""
    schema = any(x and x.guessed_from for x in call.inputs) and schema_of(call.op, call.domain, call.version)
    if not schema or not schema.inputs or call.op in ("Loop", "Scan"):  # whose operands may differ under one name
        return
    formals = [schema.inputs[min(index, len(schema.inputs) - 1)] for index in range(len(call.inputs))]
    kinds = [formal.type_str if hasattr(formal, "type_str") else formal.typeStr for formal in formals]
    certain = {kind: x.dtype for kind, x in zip(kinds, call.inputs) if x and not x.guessed_from}
    for kind, tensor in zip(kinds, call.inputs):
        if tensor and tensor.guessed_from and certain.get(kind, tensor.dtype) != tensor.dtype:
            raise WrongGuess(tensor.guessed_from, certain[kind])
