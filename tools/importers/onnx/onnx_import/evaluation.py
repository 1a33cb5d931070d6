"""The elements of constants of any size, read from the model or computed from those that are."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Optional, Union

import onnx

from . import values
from .constants import Folded, Lacking, Stored, stored_bytes, stored_value
from .encoding import encode
from .messages import one_line, quoted
from .origins import ancestry
from .tensors import DTYPES, STRING, Array, Tensor

Outcome = Union[Array, "Missing"]


class Missing:
    """Why the elements of a constant cannot be had: its own fault, or that of one that it is made from."""

    def __init__(self, culprit: Tensor, reason: Lacking) -> None:
        self.culprit, self.reason = culprit, str(reason)

    def about(self, tensor: Tensor) -> str:
        """It continues a sentence about that constant."""
        via = "" if tensor is self.culprit else f"is made from {quoted(self.culprit.name.text)}, which "
        return via + self.reason


def _needed(tensor: Tensor) -> list[Tensor]:
    """The constants whose values that of `tensor` is computed from."""
    return values.operands(tensor.source.call) if tensor.value is None and isinstance(tensor.source, Folded) else []


def _value(tensor: Tensor, known: dict[Tensor, Array]) -> Array:
    source = tensor.source
    if tensor.value is not None:
        return tensor.value
    if tensor.dtype == STRING:
        raise Lacking("is string, which has no dense form")
    if isinstance(source, Stored):
        return stored_value(source.proto, source.folder)
    assert isinstance(source, Folded)
    call = replace(source.call, inputs=[x and replace(x, value=known.get(x)) for x in source.inputs])
    try:
        return values.compute(call, source.index, tensor)
    except values.FAILURES as error:
        reason = one_line(error) or "it divides by zero"
        raise Lacking(f"is the result of a {call.op} that cannot be computed: {reason}") from None


def evaluated(wanted: Iterable[Tensor]) -> Iterator[tuple[Tensor, Outcome]]:
    """Each value is computed once and dropped after its last use, so few are in memory at a time."""
    asked, seen = dict.fromkeys(wanted), set[Tensor]()
    steps = [x for tensor in asked for x in ancestry(tensor, seen, _needed)]
    uses = Counter(x for tensor in steps for x in _needed(tensor))
    known: dict[Tensor, Array] = {}
    missing: dict[Tensor, Missing] = {}
    for tensor in steps:
        causes = [missing[x] for x in _needed(tensor) if x in missing]
        try:
            if causes:
                missing[tensor] = causes[0]
            else:
                known[tensor] = _value(tensor, known)
        except Lacking as reason:
            missing[tensor] = Missing(tensor, reason)
        if tensor in asked:
            yield tensor, missing.get(tensor) or known[tensor]
        uses.subtract(_needed(tensor))
        for spent in tensor, *_needed(tensor):
            if not uses[spent]:
                known.pop(spent, None)


def is_within(tensor: Tensor, limit: int) -> bool:
    """Whether a constant can be had without reading or computing any of more than `limit` bytes."""
    return all(x.size <= limit for x in ancestry(tensor, set(), lambda x: _needed(x) if x.size <= limit else ()))


def value_within(tensor: Tensor, limit: int) -> Optional[Array]:
    if not tensor.constant or not is_within(tensor, limit):
        return tensor.value
    (_, outcome), = evaluated([tensor])
    return None if isinstance(outcome, Missing) else outcome


def bytes_of(tensor: Tensor, value: Array) -> Array:
    source = tensor.source
    if isinstance(source, Stored) and isinstance(source.proto, onnx.TensorProto) and not DTYPES[tensor.dtype].computed:
        return stored_bytes(source.proto, source.folder)  # decoding would merge the kinds of NaN
    return encode(value, tensor.dtype)
