"""TFLite Micro's fixed-point routines, on arrays of int64 that hold 32-bit numbers."""

import math

import numpy as np

ONE = 2**31 - 1


def round_away(x):
    """Halves go away from zero."""
    x = np.asarray(x, np.float64)
    return (np.sign(x) * np.floor(np.abs(x) + 0.5)).astype(np.int64)


def divide(a, b):
    """As C does, for a positive b."""
    return np.sign(a) * (np.abs(a) // b)


def high_product(a, b):
    return np.minimum((np.asarray(a, np.int64) * b + 2**30) >> 31, ONE)


def shift_right(x, n):
    """To nearest, with halves away from zero."""
    return np.sign(x) * ((np.abs(x) + ((1 << np.asarray(n, np.int64)) >> 1)) >> n)


def shift_left(x, n):
    return np.clip(x << n, -ONE - 1, ONE)


def split(ratio):
    """A multiplier m and an exponent e, with the ratio close to m * 2**(e - 31)."""
    fraction, exponent = math.frexp(float(ratio))
    multiplier = math.floor(fraction * 2**31 + 0.5)
    if multiplier == 2**31:
        multiplier, exponent = 2**30, exponent + 1
    return (multiplier, exponent) if exponent >= -31 else (0, 0)


def rescale(x, multiplier, exponent):
    widened = x << np.maximum(exponent, 0)
    assert np.all(np.abs(widened) <= ONE), "TFLite Micro's own arithmetic would overflow"
    return shift_right(high_product(widened, multiplier), np.maximum(-exponent, 0))


def exp_of_negative(a, integer_bits):
    quarter = 1 << (29 - integer_bits)
    rest = (a & (quarter - 1)) - quarter
    x = (rest << integer_bits) + 2**28
    square = high_product(x, x)
    higher = shift_right(high_product(square, square), 2) + high_product(square, x)
    series = shift_right(high_product(higher, 715827883) + square, 1)
    y = 1895147668 + high_product(1895147668, x + series)
    for k, factor in enumerate([1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242]):
        y = np.where((rest - a) & (quarter << k), high_product(y, factor), y)
    return np.where(a == 0, ONE, y)


def two_over_one_plus(a):
    half = (a + 2**31) >> 1
    x = 1515870810 + high_product(half, -1010580540)
    for _ in range(3):
        x = x + shift_left(high_product(x, 2**29 - high_product(half, x)), 2)
    return x
