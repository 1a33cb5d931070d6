"""Tensors as the importer resolves them, and element types."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Optional, Union

from numpy.typing import NDArray

from .bounds import Bound

Array = NDArray[Any]
Shape = tuple[int, ...]  # a size may be a Bound
Json = dict[str, Any]

FLOAT32, UINT8, INT8, UINT16, INT32, INT64, STRING, BOOL, FLOAT16, UINT32 = 1, 2, 3, 4, 6, 7, 8, 9, 10, 12


class Dtype(NamedTuple):
    name: str  # in rules/shared/dtypes.lua
    bits: int
    computed: bool = False  # NumPy has it under the same name, and shapes may depend on it


# By number, because old onnx packages have no names for the later ones.
DTYPES = {
    1: Dtype("float32", 32, True), 2: Dtype("uint8", 8, True), 3: Dtype("int8", 8, True), 4: Dtype("uint16", 16, True),
    5: Dtype("int16", 16, True), 6: Dtype("int32", 32, True), 7: Dtype("int64", 64, True), 8: Dtype("string", 128),
    9: Dtype("bool", 8, True), 10: Dtype("float16", 16, True), 11: Dtype("float64", 64, True),
    12: Dtype("uint32", 32, True), 13: Dtype("uint64", 64, True), 14: Dtype("complex64", 64),
    15: Dtype("complex128", 128), 16: Dtype("bfloat16", 16), 17: Dtype("float8_e4m3fn", 8),
    18: Dtype("float8_e4m3fnuz", 8), 19: Dtype("float8_e5m2", 8), 20: Dtype("float8_e5m2fnuz", 8),
    21: Dtype("uint4", 4), 22: Dtype("int4", 4), 23: Dtype("float4_e2m1", 4), 24: Dtype("float8_e8m0", 8),
    25: Dtype("uint2", 2), 26: Dtype("int2", 2),
}


def dtype_name(dtype: int) -> str:
    return DTYPES[dtype].name if dtype in DTYPES else f"element type {dtype}" if dtype else "a tensor"


class Partial(NamedTuple):
    """What is known of a tensor so far. A dtype of 0 and a shape or size of None are not known."""
    dtype: int = 0
    shape: Optional[Sequence[Optional[int]]] = None
    value: Optional[Array] = None
    varies: bool = False  # this op makes sizes out of run-time data
    at_most: Optional[Shape] = None  # for the open sizes that nobody states
    elements: Optional[int] = None  # how many it must hold, in whatever shape
    ranked: bool = True


class Claim(IntEnum):
    """Who keeps a name that two want: the lowest."""
    MAIN = 0  # the main graph has it
    BODY = 1
    INVENTED = 2


class Name(NamedTuple):
    text: str
    claim: Claim

    def extended(self, suffix: object) -> "Name":
        return Name(f"{self.text}/{suffix}", Claim.INVENTED)


@dataclass(eq=False)
class Tensor:
    """A value may be known although an op writes the tensor at run time, and unknown although it is constant."""
    name: Name
    dtype: int
    shape: Shape
    source: Optional["Source"] = None  # a constant has one
    value: Optional[Array] = None
    limits: Optional[Array] = None  # in place of a value that follows from bounded sizes: ints and Bounds
    ranked: bool = True  # false if even the number of axes is known only at run time
    guessed_from: str = ""  # the tensor whose element type was guessed, if this one's follows from it
    misdeclared: bool = False  # the file's shape for it, or else for the last that it is made from, proved wrong

    @property
    def constant(self) -> bool:
        return self.source is not None

    @property
    def bounded(self) -> bool:
        return not self.ranked or Bound in map(type, self.shape)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> int:
        return byte_size(self.dtype, int(self.count))


def byte_size(dtype: int, count: int) -> int:
    return (count * DTYPES[dtype].bits + 7) // 8


Operands = Sequence[Optional[Tensor]]  # None is an absent optional operand
Value = Union[Tensor, list[Tensor], None]  # what a name stands for; a list is a sequence


@dataclass(eq=False)
class Source:
    """What makes constants: an initializer or a node. See constants.py for the kinds."""
    origin: Json
    inputs: Operands
