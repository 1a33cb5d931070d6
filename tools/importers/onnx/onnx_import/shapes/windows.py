"""Shape rules for the ops that slide a kernel over an image."""

import functools
from collections.abc import Sequence

from ..bounds import either, is_bound, rising, same
from ..calls import Call, Unknown
from ..messages import Impossible, shape_text
from .common import Rule, reshaped
from ..tensors import INT32, INT64, Partial


def _axes(call: Call, kernel: Sequence[int]) -> list[tuple[int, int, int, int, int]]:
    """For each spatial axis: its size, the dilated kernel's width, the stride, and the pads before and after."""
    sizes, rank = call.input(0).shape[2:], len(kernel)
    strides, dilations = call.get("strides") or [1] * rank, call.get("dilations") or [1] * rank
    pads = call.get("auto_pad") != b"VALID" and call.get("pads") or [0] * 2 * rank
    if not 0 < rank == len(sizes) == len(strides) == len(dilations) == len(pads) / 2 or min(strides) < 1:
        raise Impossible(f"the kernel {shape_text(kernel)}, or its strides, dilations or pads, do not suit the input")
    widths = [(width - 1) * dilation + 1 for width, dilation in zip(kernel, dilations)]
    return list(zip(sizes, widths, strides, pads, pads[rank:]))


def _pads_to_same(call: Call) -> bool:
    return bool(call.get("auto_pad", b"NOTSET").startswith(b"SAME"))


def _count(call: Call, width: int, stride: int, before: int, after: int, size: int) -> int:
    """How many times a kernel fits along an axis."""
    room = size + before + after - width
    if _pads_to_same(call):
        return -(-size // stride)
    if call.get("ceil_mode"):
        steps = -(-room // stride)
        return steps + (steps * stride < size + before)  # no window starts in the padding at the end
    return room // stride + 1 if room >= 0 else 1 - -room // stride  # runtimes divide toward zero


def _windows(call: Call, kernel: Sequence[int]) -> list[int]:
    return [rising(functools.partial(_count, call, *window), size) for size, *window in _axes(call, kernel)]


def pool(call: Call) -> list[Partial]:
    shape = [*call.input(0).shape[:2], *_windows(call, call.required("kernel_shape"))]
    return [*reshaped(call, shape), Partial(INT64, shape)]


def convolution(call: Call, weights: int = 1) -> list[Partial]:
    data, kernel = call.input(0).shape, call.input(weights).shape
    if any(map(is_bound, kernel[2:])):
        raise Unknown(call.input(weights))
    windows, fault = _windows(call, kernel[2:]), "the weights do not suit the input"
    same([data[1], kernel[1] * call.get("group", 1)], fault)
    if 0 in windows and 0 not in data:
        raise Impossible(fault)
    return reshaped(call, [data[0], kernel[0], *windows])


def _typed_convolution(call: Call, weights: int, dtype: int) -> list[Partial]:
    try:
        return [convolution(call, weights)[0]._replace(dtype=dtype)]
    except Unknown:
        return [Partial(dtype, varies=True)]


def _transposed_convolution(call: Call) -> list[Partial]:
    data, kernel = call.input(0).shape, call.input(1).shape
    axes = _axes(call, kernel[2:])
    same([data[1], kernel[0]], "the weights do not suit the input")
    extras, given = call.get("output_padding") or [0] * len(axes), call.get("output_shape") or []
    if len(extras) != len(axes) or len(given) not in (0, len(axes), len(data)):
        raise Impossible("output_padding or output_shape does not suit the input")
    sizes = []
    for (size, width, stride, before, after), extra in zip(axes, extras):
        full = (size - 1) * stride + extra + width
        if _pads_to_same(call):  # the standard says size * stride, but ONNX Runtime never pads by less than nothing
            sizes.append(either(size * stride, full) if extra + width < stride else size * stride)
        else:
            sizes.append(full - before - after)
    return reshaped(call, [data[0], kernel[1] * call.get("group", 1), *(given[-len(axes):] or sizes)])


RULES: dict[str, Rule] = {
    "MaxPool": pool, "AveragePool": pool, "LpPool": pool, "Conv": convolution, "DeformConv": convolution,
    "ConvTranspose": _transposed_convolution, "ConvInteger": lambda call: _typed_convolution(call, 1, INT32),
    "QLinearConv": lambda call: _typed_convolution(call, 3, call.input(7).dtype),
}
