"""Tensors and ops as the importer resolves them, and element types."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Optional

from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

FLOAT32, UINT8, INT32, INT64, STRING, BOOL = 1, 2, 6, 7, 8, 9


class Dtype(NamedTuple):
    name: str  # in rules/shared/dtypes.lua
    bits: int
    computed: bool = False  # NumPy has it under the same name, and shapes may depend on it


# By number, because old onnx packages have no names for the later ones. The rules lack the two FNUZ formats (18, 20)
# and uint4 (21); a plan needs only the width, so their siblings stand in.
DTYPES = {
    1: Dtype("float32", 32, True), 2: Dtype("uint8", 8, True), 3: Dtype("int8", 8, True), 4: Dtype("uint16", 16, True),
    5: Dtype("int16", 16, True), 6: Dtype("int32", 32, True), 7: Dtype("int64", 64, True), 8: Dtype("string", 128),
    9: Dtype("bool", 8, True), 10: Dtype("float16", 16, True), 11: Dtype("float64", 64, True),
    12: Dtype("uint32", 32, True), 13: Dtype("uint64", 64, True), 14: Dtype("complex64", 64),
    15: Dtype("complex128", 128), 16: Dtype("bfloat16", 16), 17: Dtype("float8_e4m3fn", 8),
    18: Dtype("float8_e4m3fn", 8), 19: Dtype("float8_e5m2", 8), 20: Dtype("float8_e5m2", 8), 21: Dtype("int4", 4),
    22: Dtype("int4", 4), 23: Dtype("float4_e2m1", 4), 24: Dtype("float8_e8m0", 8), 25: Dtype("uint2", 2),
    26: Dtype("int2", 2),
}


def dtype_name(dtype: int) -> str:
    return DTYPES[dtype].name if dtype in DTYPES else f"element type {dtype}" if dtype else "a tensor"


class Partial(NamedTuple):
    """What is known of a tensor so far. A dtype of 0 and a shape or size of None are not known."""
    dtype: int = 0
    shape: Optional[Sequence[Optional[int]]] = None
    value: Optional[Array] = None


@dataclass(eq=False)
class Tensor:
    """A value may be known although an op writes the tensor at run time, and unknown although it is constant."""
    name: str
    dtype: int
    shape: Shape
    constant: bool = False
    value: Optional[Array] = None

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> int:
        return (self.count * DTYPES[self.dtype].bits + 7) // 8


Operands = Sequence[Optional[Tensor]]  # None is an absent optional operand


@dataclass
class Op:
    name: str
    type: str
    inputs: Operands
    outputs: Operands
    axis: Optional[int] = None
    workspace: int = 0
