"""Arrays in expressions, against NumPy; bit fields; and how both are printed."""

import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import compile_graph
from test_language import GRAPH, check_values, printed, refusal
from test_rule_files import rules

RANGES = {"int4": (-8, 7), "uint2": (0, 3), "int8": (-128, 127), "uint16": (0, 65535), "int32": (-2**31, 2**31 - 1)}


def random_array(draw, dtype, shape):
    values = [draw.randint(*RANGES[dtype]) for _ in range(int(np.prod(shape)))]
    return f"reshape(array({values}, '{dtype}'), {shape})", np.array(values, np.int64).reshape(shape)


def random_move(draw, dtype, source, a):
    axis = draw.randrange(-a.ndim, a.ndim)
    size, kind = a.shape[axis], draw.choice(["transpose", "pad", "slice", "take", "join"])
    if kind == "transpose":
        axes = draw.sample(range(a.ndim), a.ndim)
        return f"transpose({source}, {axes})", a.transpose(axes)
    if kind == "pad":
        before, after = ([draw.randint(0, 2) for _ in a.shape] for _ in "ab")
        value = draw.randint(*RANGES[dtype])
        return f"pad({source}, {before}, {after}, {value})", np.pad(a, list(zip(before, after)), constant_values=value)
    if kind == "slice":
        start, stop, step = draw.randint(-5, 2), draw.randint(-5, 5), draw.choice([1, 1, 2, -1])
        return f"slice({source}, {axis}, {start}, {stop}, {step})", a.compress([], axis) if size == 0 else a.take(
            np.arange(size)[start:stop:step], axis)
    if kind == "take" and size > 0:
        indices = [draw.randrange(-size, size) for _ in range(3)]
        return f"take({source}, {axis}, {indices})", a.take(indices, axis)
    shape = list(a.shape)
    shape[axis] = 2
    other, b = random_array(draw, dtype, shape)
    return f"join([{source}, {other}], {axis})", np.concatenate([a, b], axis)


def random_arithmetic(draw, source, a):
    if draw.random() < 0.5:
        axes = draw.sample(range(a.ndim), draw.randint(0, a.ndim))
        return f"sum({source}, {axes})", a.sum(tuple(axes))
    other, b = random_array(draw, "int8", [draw.choice([1, n]) for n in a.shape[draw.randrange(a.ndim):]])
    return draw.choice([
        (f"(3 - {other} * {source})", 3 - b * a),
        (f"({source} / max({other}, 1))", a // np.maximum(b, 1)),
        (f"min(5, max({source}, {other}))", np.minimum(5, np.maximum(a, b))),
    ])


def test_random_chains_agree_with_numpy():
    draw, cases = random.Random(7), {}
    for _ in range(150):
        dtype = draw.choice(list(RANGES))
        source, a = random_array(draw, dtype, [draw.randint(1, 3) for _ in range(draw.randint(1, 3))])
        for _ in range(2):
            source, a = random_move(draw, dtype, source, a)
        if draw.random() < 0.5:
            source, a = random_arithmetic(draw, source, a)
        cases[f"let(a = {source}, a.shape + [-1] + values(a))"] = ", ".join(map(str, [*a.shape, -1, *a.flat]))
    check_values(cases)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_round_as_numpys_do(dtype):
    draw = random.Random(3)
    reals = [0.0, -0.0, 65504.0, 2049.0, 2051.0, 2.0**-25, 5e-324, 1e-40]
    reals += [draw.uniform(-1, 1) * 2.0 ** draw.randint(-30, 15) for _ in range(100)]
    bits, back = printed(f"$let(a = array({reals}, '{dtype}'))$(hex(a));$(reals(a))").split(";")
    expected = np.array(reals, dtype)
    assert [int(each, 16) for each in bits.split(",")] == expected.view(f"u{expected.itemsize}").tolist()
    assert [float(each) for each in back.split(",")] == expected.tolist()


def test_bit_fields_and_binary_files():
    draw = random.Random(5)
    widths = [draw.randint(1, 64) for _ in range(40)]
    widths.append(104 - sum(widths) % 8)
    fields, little, big = [], 0, 0
    for position, bits in enumerate(widths):
        is_signed = position % 2 == 1
        value = draw.getrandbits(min(bits, 63)) - (1 << min(bits, 63) - 1 if is_signed else 0)
        fields.append(f"signed({value}, {bits})" if is_signed else f"[{value}, {bits}]")
        little |= value % (1 << bits) << sum(widths[:position])
        big = big << bits | value % (1 << bits)
    listed = ", ".join(fields)
    files = ", ".join(f"""{order} = {{ bytes = "packed([{listed}], '{order}')" }}""" for order in ("little", "big"))
    compile_graph(GRAPH, "-t", rules("files = { %s }" % files, parent="core"))
    assert Path("out/little").read_bytes() == little.to_bytes(sum(widths) // 8, "little")
    assert Path("out/big").read_bytes() == big.to_bytes(sum(widths) // 8, "big")


def test_widths():
    check_values({
        "hex(reinterpret(array([1, -2, 3, 4], 'int4'), 'uint16'))": "0x43e1",
        "convert(reinterpret(array([0xe1], 'uint8'), 'int4'), 'int8')": "1, -2",
        "reinterpret(reshape(array(range(8), 'int8'), [2, 4]), 'int16').shape": "2, 2",
        "array([1, 2], 'int8')[::-1] == array([2, 1], 'int8')": "true",
        "let(a = array([1, 2, 3], 'int4'), [a.bytes, #a, a.rank, a.element_bits, a[-1]])": "2, 3, 1, 4, 3",
    })


def test_arrays_are_placed_in_any_order():
    parts = "[array([0x201], 'int16'), array([], 'int8'), array([3, 4], 'int4'), array([5], 'int8')]"
    check_values({f"placed({parts}, [3, 4, 0, 5], 7)": "67, 0, 0, 1, 2, 5, 0", "#placed([], [], 0)": "0"})


def test_printed_arrays_are_c():
    text = printed("""#include <stdint.h>
const int32_t a[] = {$(array([-2147483648] + range(500), 'int32'))};
const int64_t b[] = {$(array([-1 << 63], 'int64'))};
const uint64_t c[] = {$(reinterpret(array([-1], 'int64'), 'uint64'))};
const float d[] = {$(array([0.1, 3], 'float32'))};
int main(void) { return !(a[0] == INT32_MIN && a[500] == 499 && b[0] == INT64_MIN && c[0] + 1 == 0 && d[0] == 0.1f); }
""")
    assert max(map(len, text.splitlines())) <= 120
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wconversion", "-pedantic", "-Werror", "-x", "c", "out/f"], check=True)
    subprocess.run("./a.out", check=True)


def test_weights_may_be_larger_than_other_text():
    assert printed("$(pad(array([], 'int8'), [0], [4000000], -100))").count("-100") == 4_000_000


@pytest.mark.parametrize("source, message", [
    ("array([128], 'int8')", "128 does not fit int8, at element 0"), ("array([-1], 'uint64')", "does not fit"),
    ("convert(A, 'int2')", "2 does not fit int2, at element 1"), ("array([0.5], 'int8')", "round it first"),
    ("array([65520], 'float16')", "too large for float16"), ("array([1], 'bfloat16')", "has no `kind`"),
    ("values(array([1], 'float32'))", "not integers"), ("reshape(A, [2, -1])", "cannot have the shape [2, -1]"),
    ("transpose(A, [1])", "has no axis 1"), ("transpose(reshape(A, [1, 3]), [0, 0])", "twice"),
    ("pad(A, [-1], [0], 0)", "cannot be negative"), ("pad(A, [], [], 0)", "has 1 axes"), ("take(A, 0, [3])", "index 3"),
    ("join([A, convert(A, 'int16')], 0)", "cannot join arrays of int8 and int16"), ("A + A[1:]", "cannot be repeated"),
    ("A * (1 << 62)", "does not fit 64 bits"), ("reinterpret(A, 'int16')", "pad it first"),
    ("pad(A, [0], [2 * GiB], 0)", "bytes of arrays for one answer"),
    ("A / (A - 1)", "a divisor must be positive, not 0"), ("placed([A], [], 9)", "1 arrays, but 0 offsets"),
    ("placed([A, A], [2, 0], 9)", "array 1 ends at 3, but array 0 starts at 2"), ("placed([], [], -1)", "extent -1"),
    ("placed([A], [7], 9)", "lies outside the 9 bytes"), ("placed([A], [-1], 9)", "lies outside"),
    ("packed([[16, 4], [0, 4]], 'big')", "16 does not fit"),
    ("packed([[-1, 8]], 'big')", "signed(value, bits)"), ("packed([signed(8, 4), [0, 4]], 'big')", "8 does not fit"),
    ("packed([[1, 7]], 'little')", "not whole bytes"), ("packed([[1]], 'little')", "must be [value, bits]"),
])
def test_refusals(source, message):
    assert message in refusal(f"$let(A = array([1, 2, 3], 'int8'))$({source})")


def test_misspelt_words_do_not_load():
    found = refusal("$(array([1], 'itn8')) $(packed([], 'litle'))", status=2)
    assert 'did you mean "int8"?' in found and 'did you mean "little"?' in found
