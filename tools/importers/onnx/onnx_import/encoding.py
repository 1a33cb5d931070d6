"""Elements as bytes: dense and little-endian, with narrow ones packed from the low bits up.

NumPy lacks some element types. Their arrays hold the same numbers in float32, int8 or uint8.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from .tensors import DTYPES, Array, Shape

BFLOAT16, EXPONENT8 = 16, 24
NARROW_INTEGERS = {21: "uint8", 22: "int8", 25: "uint8", 26: "int8"}


class SmallFloat(NamedTuple):
    fraction_bits: int
    bias: int
    largest: int  # the code of the largest finite number
    nan: int
    infinite: bool = False  # the code after `largest` is infinity


SMALL_FLOATS = {
    17: SmallFloat(3, 7, 0x7E, 0x7F), 18: SmallFloat(3, 8, 0x7F, 0x80), 19: SmallFloat(2, 15, 0x7B, 0x7F, True),
    20: SmallFloat(2, 16, 0x7F, 0x80), 23: SmallFloat(1, 1, 0x7, 0x7),
}


def numpy_type(dtype: int) -> "np.dtype[Any]":
    wide = dtype in SMALL_FLOATS or dtype in (BFLOAT16, EXPONENT8)
    return np.dtype("float32" if wide else NARROW_INTEGERS.get(dtype, DTYPES[dtype].name)).newbyteorder("<")


@functools.lru_cache(maxsize=None)
def _numbers(dtype: int) -> Array:
    """What each code of a float of at most 8 bits stands for."""
    if dtype == EXPONENT8:
        return np.array([2.0 ** (code - 127) for code in range(255)] + [math.nan], np.float32)
    form, half = SMALL_FLOATS[dtype], 1 << DTYPES[dtype].bits - 1
    exponent, fraction = np.divmod(np.arange(half), 1 << form.fraction_bits)
    numbers = (fraction / (1 << form.fraction_bits) + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - form.bias)
    numbers[form.largest + 1:] = math.nan
    if form.infinite:
        numbers[form.largest + 1] = math.inf
    both: Array = np.concatenate([numbers, -numbers]).astype(np.float32)
    if form.nan == half:
        both[half] = math.nan
    return both


def number_range(dtype: int) -> tuple[float, float]:
    """The least and the greatest finite number of an integer type or a small float."""
    if dtype in SMALL_FLOATS:
        largest = float(_numbers(dtype)[SMALL_FLOATS[dtype].largest])
        return -largest, largest
    span = 1 << DTYPES[dtype].bits
    return (0, span - 1) if numpy_type(dtype).kind == "u" else (-span // 2, span // 2 - 1)


def _small_float_codes(values: Array, dtype: int) -> Array:
    """Rounds to the nearest, ties to even. A finite number beyond the range becomes the largest."""
    form, sign = SMALL_FLOATS[dtype], 1 << DTYPES[dtype].bits - 1
    steps = _numbers(dtype)[:form.largest + 1]
    middles, magnitudes = (steps[1:] + steps[:-1]) / 2, np.abs(values)
    below, above = np.searchsorted(middles, magnitudes, "left"), np.searchsorted(middles, magnitudes, "right")
    codes = np.where(below % 2, above, below) + (np.isinf(values) & form.infinite)
    negative = np.signbit(values) & ((codes > 0) | (form.nan != sign))
    return np.where(np.isnan(values), form.nan, codes + negative * sign).astype(np.uint8)


def _codes(values: Array, dtype: int) -> Array:
    if dtype in SMALL_FLOATS:
        return _small_float_codes(values, dtype)
    if dtype == EXPONENT8:  # only exact powers of two come here
        return np.searchsorted(_numbers(dtype), values).astype(np.uint8)
    if dtype == BFLOAT16:
        bits = values.view("<u4")
        return np.where(np.isnan(values), bits >> 16 | 0x40, bits + 0x7FFF + (bits >> 16 & 1) >> 16).astype("<u2")
    return values


def encode(values: Array, dtype: int) -> Array:
    """The bytes of the elements, in order."""
    codes = _codes(np.ascontiguousarray(values, numpy_type(dtype)).reshape(-1), dtype).view(np.uint8)
    bits = DTYPES[dtype].bits
    if bits >= 8:
        return codes
    groups = np.pad(codes & (1 << bits) - 1, (0, -codes.size % (8 // bits))).reshape(-1, 8 // bits)
    return np.asarray((groups << np.arange(0, 8, bits, np.uint8)).sum(1, np.uint8))


def decode(data: Array, dtype: int, shape: Shape) -> Array:
    bits = DTYPES[dtype].bits
    if bits < 8:
        data = (data[:, None] >> np.arange(0, 8, bits, np.uint8) & (1 << bits) - 1).reshape(-1)[:math.prod(shape)]
    if dtype in SMALL_FLOATS or dtype == EXPONENT8:
        data = _numbers(dtype)[data]
    elif dtype == BFLOAT16:
        data = data.view("<u2").astype("<u4") << 16
    elif bits < 8:
        data = (data << 8 - bits).view(numpy_type(dtype)) >> 8 - bits  # which extends a sign
    return data.view(numpy_type(dtype)).reshape(shape)


def as_type(values: Any, dtype: int) -> Array:
    """Converts numbers, and rounds them to what the element type can hold."""
    array = np.asarray(values).astype(numpy_type(dtype), copy=False)
    return array if DTYPES[dtype].computed else decode(encode(array, dtype), dtype, array.shape)
