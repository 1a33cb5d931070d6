"""A node together with its resolved inputs: what shape rules and value rules look at."""

from dataclasses import dataclass
from typing import Any, Optional

import onnx

from .graphs import Proto
from .messages import Impossible, Refusal
from .tensors import Array, Operands, Tensor


class Unknown(Exception):
    """A rule needs a value that the importer does not have."""

    def __init__(self, tensor: Optional[Tensor] = None) -> None:
        self.at_run_time = bool(tensor and not tensor.constant)


@dataclass
class Call:
    op: str
    domain: str
    version: int  # of the domain's operator set
    inputs: Operands
    written: list[bool]  # for each output, whether it is present
    attributes: dict[str, Proto]

    def optional(self, index: int) -> Optional[Tensor]:
        return self.inputs[index] if index < len(self.inputs) else None

    def input(self, index: int) -> Tensor:
        tensor = self.optional(index)
        if tensor is None:
            raise Refusal(f"lacks its input {index}")
        return tensor

    def value(self, index: int) -> Array:
        value = self.input(index).value
        if value is None:
            raise Unknown(self.input(index))
        return value

    def get(self, name: str, default: Any = None) -> Any:
        return onnx.helper.get_attribute_value(self.attributes[name]) if name in self.attributes else default

    def required(self, name: str) -> Any:
        if name not in self.attributes:
            raise Refusal(f"lacks its attribute {name}")
        return self.get(name)

    def element_type(self, name: str) -> int:
        """An attribute that is a type's number, or its name in the first operator sets."""
        given = self.required(name)
        return int(onnx.TensorProto.DataType.Value(given.decode()) if isinstance(given, bytes) else given)

    def integers(self, name: str, index: int) -> list[int]:
        """A list that was an attribute in early operator sets and is an input in later ones. Empty if absent."""
        tensor = self.optional(index)
        if tensor is None:
            return [int(n) for n in self.get(name, ())]
        return [int(n) for n in self.value(index).flat] if tensor.count else []

    def sizes(self, name: str, index: int) -> list[int]:
        """The same, for a rule that can do with Bounds."""
        tensor = self.optional(index)
        return list(tensor.limits.flat) if tensor and tensor.limits is not None else self.integers(name, index)

    def has_sizes(self, index: int) -> bool:
        """Whether sizes() can read an input."""
        return self.input(index).value is not None or self.input(index).limits is not None

    def at_run_time(self, index: int) -> bool:
        """Whether an input is present, and nothing can be known of its value."""
        tensor = self.optional(index)
        return bool(tensor and not tensor.constant and tensor.value is None and tensor.limits is None)

    @property
    def bounded(self) -> bool:
        return any(x.bounded or x.limits is not None for x in self.inputs if x)


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Impossible(f"axis {axis} is outside a tensor of rank {rank}")
    return axis % rank
