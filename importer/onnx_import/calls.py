"""A node together with its resolved inputs: what shape rules and value rules look at."""

from dataclasses import dataclass
from typing import Any, Optional

import onnx

from .graphs import Proto
from .messages import Impossible, Refusal
from .tensors import Array, Operands, Tensor


class Unknown(Exception):
    """A rule needs a value that is not known before run time."""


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
            raise Unknown
        return value

    def get(self, name: str, default: Any = None) -> Any:
        return onnx.helper.get_attribute_value(self.attributes[name]) if name in self.attributes else default

    def required(self, name: str) -> Any:
        if name not in self.attributes:
            raise Refusal(f"lacks its attribute {name}")
        return self.get(name)

    def integers(self, name: str, index: int) -> list[int]:
        """A list that was an attribute in early operator sets and is an input in later ones. Empty if absent."""
        return [int(n) for n in (self.value(index).flat if self.optional(index) else self.get(name, ()))]


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Impossible(f"axis {axis} is outside a tensor of rank {rank}")
    return axis % rank
