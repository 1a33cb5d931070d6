"""Shape rules for the standard ops that select from their input, so that its data decides how much comes out."""

import math

import numpy as np

from ..bounds import between, least
from ..calls import Call, axis_of
from .common import Rule
from ..tensors import INT64, STRING, UINT8, Partial, Shape, Tensor


def _how_many_set(tensor: Tensor) -> int:
    return between(0, tensor.count) if tensor.value is None else int(np.count_nonzero(tensor.value))


def _non_zero(call: Call) -> list[Partial]:
    data = call.input(0)
    rank = len(data.shape) or between(0, 1)  # of a scalar: 0 by the standard, and 1 in ONNX Runtime
    return [Partial(INT64, [rank, _how_many_set(data)], varies=True)]


def _around_axis(call: Call) -> tuple[Shape, int, Shape]:
    """The first input's shape, cut at `axis`. Without one, the input is flattened."""
    shape = call.input(0).shape
    if "axis" not in call.attributes:
        return (), math.prod(shape), ()
    axis = axis_of(call.get("axis"), len(shape))
    return shape[:axis], shape[axis], shape[axis + 1:]


def _compress(call: Call) -> list[Partial]:
    before, size, after = _around_axis(call)
    kept = least(_how_many_set(call.input(1)), size)
    if call.input(1).value is not None:  # a condition may be longer than the axis
        kept = least(int(np.count_nonzero(call.value(1)[:size])), between(0, size) if call.bounded else size)
    return [Partial(call.input(0).dtype, (*before, kept, *after), varies=True)]


def unique(call: Call) -> list[Partial]:
    before, size, after = _around_axis(call)
    kept = between(0, size)
    each = Partial(INT64, [kept], varies=True)
    return [Partial(call.input(0).dtype, (*before, kept, *after), varies=True), each, Partial(INT64, [size]), each]


def _suppression(call: Call) -> list[Partial]:
    batch, classes, boxes = call.input(1).shape
    if not call.optional(2):
        boxes = 0  # the default selects nothing
    elif call.has_sizes(2):
        boxes = least(boxes, max(int(call.sizes("", 2)[0]), 0))
    return [Partial(INT64, [between(0, batch * classes * boxes), 3], varies=True)]


def _without_stop_words(call: Call) -> list[Partial]:
    *rows, words = call.input(0).shape  # if all go, one empty string is left
    return [Partial(STRING, [*rows, between(1, max(words, 1)) if call.get("stopwords") else words], varies=True)]


def _split_strings(call: Call) -> list[Partial]:
    shape, cuts = call.input(0).shape, call.get("maxsplit", -1)
    return [Partial(STRING, [*shape, between(0, cuts + 1) if cuts >= 0 else None], varies=True), Partial(INT64, shape)]


def _decoded_image(call: Call) -> list[Partial]:
    return [Partial(UINT8, [None, None, 1 if call.get("pixel_format") == b"Grayscale" else 3], varies=True)]


RULES: dict[str, Rule] = {
    "NonZero": _non_zero, "Compress": _compress, "Unique": unique, "NonMaxSuppression": _suppression,
    "StringNormalizer": _without_stop_words, "StringSplit": _split_strings, "ImageDecoder": _decoded_image,
}
