"""Shape rules for the standard ops that resample an image or a signal."""

import math
from collections.abc import Sequence

import numpy as np

from ..bounds import between, either, is_bound, rising
from ..calls import Call, Unknown, axis_of
from ..inference import infer
from ..messages import Impossible
from ..tensors import Partial
from .common import Rule, axes_of, reshaped


def _scaled(size: int, scale: float) -> int:
    """Runtimes multiply in single precision, where 10 * 0.7 is 7 and not just below it."""
    return size if scale == 1 else rising(lambda n: math.floor(np.float32(n) * np.float32(scale)), size)


def _resized(call: Call, axes: Sequence[int]) -> list[int]:
    shape = call.input(0).shape
    scales = call.get("scales") or (  # the first Upsample has one attribute for each
        [1, 1, call.get("height_scale"), call.required("width_scale")] if "height_scale" in call.attributes else
        list(call.value(1 if call.version < 11 else 2).flat))
    if len(scales) != len(axes):
        raise Impossible(f"{len(scales)} scales do not suit {len(axes)} axes")
    sizes = [_scaled(shape[axis], scale) for axis, scale in zip(axes, scales)]
    if call.get("coordinate_transformation_mode") != b"tf_crop_and_resize" or not call.optional(1):
        return sizes
    # The standard scales only the region of interest, and ONNX Runtime the whole input.
    starts, ends = call.value(1).astype(np.float32).reshape(2, len(axes))
    return [either(whole, _scaled(shape[axis], max(end - start, 0) * scale))
            for whole, axis, scale, start, end in zip(sizes, axes, scales, starts, ends)]


def _resize(call: Call) -> list[Partial]:
    shape, axes = call.input(0).shape, axes_of(call, call.get("axes", ()))
    given = call.optional(3)
    if not given or not given.count:
        return _with_sizes(call, axes, _resized(call, axes))
    sizes, policy = call.sizes("sizes", 3), call.get("keep_aspect_ratio_policy", b"stretch")
    if policy != b"stretch" and any(map(is_bound, [*sizes, *(shape[axis] for axis in axes)])):
        if policy != b"not_larger":
            raise Unknown(call.input(0))
        sizes = [between(0, size) for size in sizes]
    elif policy != b"stretch":
        ratios = [size / shape[axis] for axis, size in zip(axes, sizes)]
        ratio = min(ratios) if policy == b"not_larger" else max(ratios)
        sizes = [math.floor(ratio * shape[axis] + 0.5) for axis in axes]
    return _with_sizes(call, axes, sizes)


def _with_sizes(call: Call, axes: Sequence[int], sizes: Sequence[int]) -> list[Partial]:
    if len(sizes) != len(axes):
        raise Impossible(f"{len(sizes)} sizes do not suit {len(axes)} axes")
    chosen = dict(zip(axes, sizes))
    return reshaped(call, [chosen.get(axis, size) for axis, size in enumerate(call.input(0).shape)])


def _fourier(call: Call) -> list[Partial]:
    shape = list(call.input(0).shape)
    given = call.integers("axes", 2) or [call.get("axis", 1 if call.version < 20 else -2)]
    axis = axis_of(given[0], len(shape))
    to_real = call.get("onesided") and call.get("inverse")
    length = (call.integers("dft_length", 1) or [2 * (shape[axis] - 1) if to_real else shape[axis]])[0]
    shape[axis] = length // 2 + 1 if call.get("onesided") and not to_real else length
    return reshaped(call, [*shape[:-1], 1 if to_real else 2])


def _short_fourier(call: Call) -> list[Partial]:
    batch, samples = call.input(0).shape[:2]
    length = call.integers("frame_length", 3)[0] if call.optional(3) else call.input(2).shape[0]
    frames = (samples - length) // call.integers("frame_step", 1)[0] + 1
    return reshaped(call, [batch, frames, length // 2 + 1 if call.get("onesided", 1) else length, 2])


def _columns_to_image(call: Call) -> list[Partial]:
    batch, rows, _ = call.input(0).shape
    return reshaped(call, [batch, rows // math.prod(call.integers("block", 2)), *call.integers("image", 1)])


def _affine_grid(call: Call) -> list[Partial]:
    batch, _, *sizes = call.sizes("size", 1)
    return reshaped(call, [batch, *sizes, len(sizes)])


RULES: dict[str, Rule] = {
    "Resize": _resize, "Upsample": _resize, "DFT": _fourier, "STFT": _short_fourier, "Col2Im": _columns_to_image,
    "AffineGrid": _affine_grid,
    "MaxUnpool": lambda call: reshaped(call, call.sizes("output_shape", 2)) if call.optional(2) else infer(call),
    "GridSample": lambda call: reshaped(call, call.input(0).shape[:2] + call.input(1).shape[1:-1]),
    "CenterCropPad": lambda call: _with_sizes(call, axes_of(call, call.get("axes", ())), call.sizes("shape", 1)),
}
