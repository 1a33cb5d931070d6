"""Shape rules for the standard ops that compute: element by element, along axes, or by products."""

import functools

from ..bounds import either, is_bound, least, lowest
from ..calls import Call, Unknown, axis_of
from ..messages import Impossible
from ..tensors import BOOL, FLOAT32, INT64, UINT8, Partial, Shape
from .common import Rule, part_of_input, as_op, axes_of, broadcast, like_input, reshaped

REDUCTIONS = [f"Reduce{kind}" for kind in "Sum Mean Min Max Prod L1 L2 LogSum LogSumExp SumSquare".split()]


def _elementwise(dtype: int = 0, typed_like: int = 0) -> Rule:
    def rule(call: Call) -> list[Partial]:
        first = call.input(0)
        shape = first.shape if call.get("broadcast") else broadcast(*(x.shape for x in call.inputs if x))
        return [Partial(dtype or call.input(typed_like).dtype, shape)]
    return rule


def _leaky(call: Call) -> list[Partial]:
    """By the standard a slope cannot enlarge the input, but ONNX Runtime lets it."""
    try:
        return (_elementwise() if call.version >= 7 else like_input)(call)
    except Impossible:  # one slope for each channel, as before operator set 7
        return like_input(call)


def _cast(call: Call) -> list[Partial]:
    return [Partial(call.element_type("to"), call.input(0).shape)]


def quantize(call: Call) -> list[Partial]:
    zero = call.optional(2)
    return [Partial(zero.dtype if zero else call.get("output_dtype") or UINT8, call.input(0).shape)]


def dequantize(call: Call) -> list[Partial]:
    return [Partial(call.get("output_dtype") or call.input(1).dtype, call.input(0).shape)]


def reduced_axes(call: Call) -> list[int]:
    axes = call.integers("axes", 1)
    return [] if not axes and call.get("noop_with_empty_axes") else axes_of(call, axes)


def _reduced_at_run_time(call: Call) -> list[Partial]:
    shape, dropped = call.input(0).shape, call.input(1).count
    if call.get("keepdims", 1):
        limits = tuple(either(size, 1) for size in shape)
    elif is_bound(dropped):
        raise Unknown(call.input(1))
    else:  # an axis of the output is the same one of the input, or one of the next few
        limits = tuple(functools.reduce(either, shape[axis:axis + dropped + 1]) for axis in range(len(shape) - dropped))
    return [Partial(call.input(0).dtype, [None] * len(limits), varies=True, at_most=limits)]


def _reduce(call: Call) -> list[Partial]:
    if call.at_run_time(1) and call.input(1).count:
        return _reduced_at_run_time(call)
    keep = call.get("keepdims", 1)
    axes = reduced_axes(call)
    return reshaped(call, [1 if axis in axes else size for axis, size in enumerate(call.input(0).shape)
                           if keep or axis not in axes])


def _top(call: Call) -> list[Partial]:
    shape = call.input(0).shape
    axis = axis_of(call.get("axis", -1), len(shape))
    before, after = shape[:axis], shape[axis + 1:]
    if call.at_run_time(1):
        return [part_of_input(call, (*before, None, *after), dtype) for dtype in (0, INT64)]
    try:
        count, = call.sizes("k", 1) if call.version >= 10 else [call.required("k")]
    except Unknown:
        return [Partial(dtype, (*before, None, *after)) for dtype in (call.input(0).dtype, INT64)]
    if lowest(count) > shape[axis]:
        raise Impossible(f"axis {axis} has fewer than {count} elements")
    kept = (*before, least(count, int(shape[axis])), *after)
    return [Partial(call.input(0).dtype, kept), Partial(INT64, kept)]


def _layer_normalization(call: Call) -> list[Partial]:
    shape = call.input(0).shape
    axis = axis_of(call.get("axis", -1), len(shape))
    statistic = Partial(call.get("stash_type", FLOAT32), shape[:axis] + (1,) * (len(shape) - axis))
    return [*like_input(call), statistic, statistic]


def _batch_normalization(call: Call) -> list[Partial]:
    return like_input(call) + [Partial(call.input(3).dtype, call.input(3).shape)] * 4


def _attention(call: Call) -> list[Partial]:
    query, key, value = (call.input(index) for index in range(3))

    def by_head(shape: Shape, heads: str) -> Shape:
        count = shape[1] if len(shape) == 4 else call.required(heads)
        return shape if len(shape) == 4 else (shape[0], count, shape[1], shape[2] // count)

    batch, heads, length, _ = by_head(query.shape, "q_num_heads")
    keys, values = by_head(key.shape, "kv_num_heads"), by_head(value.shape, "kv_num_heads")
    total = keys[2] + (call.input(4).shape[2] if call.optional(4) else 0)
    result = (batch, heads, length, values[3]) if len(query.shape) == 4 else (batch, length, heads * values[3])
    return [Partial(query.dtype, result), Partial(key.dtype, (*keys[:2], total, keys[3])),
            Partial(value.dtype, (*values[:2], total, values[3])), Partial(query.dtype, (batch, heads, length, total))]


def _einsum(call: Call) -> list[Partial]:
    terms, arrow, result = call.required("equation").decode().replace(" ", "").replace("...", ".").partition("->")
    if terms.count(",") + 1 != len(call.inputs):
        raise Impossible("the equation does not have one term for each input")
    sizes: dict[str, list[int]] = {}  # one for a letter, any number for the ellipsis
    for index, term in enumerate(terms.split(",")):
        rest = call.input(index).shape
        spare = len(rest) - len(term) + 1
        if spare < 0 or spare != 1 and "." not in term:
            raise Impossible(f"term {index} of the equation does not suit the rank of its input")
        for letter in term:
            width = spare if letter == "." else 1
            sizes[letter], rest = broadcast(tuple(sizes.get(letter, ())), rest[:width]), rest[width:]
    letters = result if arrow else sorted(x for x in sizes if x == "." or terms.count(x) == 1)
    return reshaped(call, [size for letter in letters for size in sizes[letter]])


RULES: dict[str, Rule] = {
    **dict.fromkeys("""Relu LeakyRelu Elu Selu Celu Gelu Mish Swish HardSwish Sigmoid HardSigmoid Tanh Abs Neg Ceil
        Floor Exp Log Sqrt Reciprocal Clip BitwiseNot CumProd InstanceNormalization GroupNormalization
        MeanVarianceNormalization RotaryEmbedding""".split(), like_input),
    **dict.fromkeys("Add Sub Mul Div Pow Sum Min Max Mean Mod".split(), _elementwise()),
    **dict.fromkeys("BitShift BitwiseAnd BitwiseOr BitwiseXor".split(), _elementwise()),
    **dict.fromkeys("Equal Less LessOrEqual Greater GreaterOrEqual And Or Xor".split(), _elementwise(BOOL)),
    **dict.fromkeys(REDUCTIONS, _reduce),
    "PRelu": _leaky, "Where": _elementwise(typed_like=1), "TopK": _top,
    "QuantizeLinear": quantize, "DequantizeLinear": dequantize, "Cast": _cast, "BitCast": _cast,
    "LayerNormalization": _layer_normalization, "BatchNormalization": _batch_normalization, "Attention": _attention,
    "Einsum": _einsum, "Gemm": as_op("Gemm", 13, 0, 1),
    "CastLike": lambda call: [Partial(call.input(1).dtype, call.input(0).shape)],
    "RMSNormalization": lambda call: [Partial(call.input(1).dtype, call.input(0).shape)],
    "Dropout": lambda call: like_input(call) + [
        Partial(BOOL if call.version >= 10 else call.input(0).dtype, call.input(0).shape)],
}
