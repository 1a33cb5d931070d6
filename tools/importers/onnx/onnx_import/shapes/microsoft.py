"""Shape rules for the ops that ONNX Runtime's tools write, which often have no declared shapes."""

from dataclasses import replace

from ..bounds import between
from ..calls import Call, axis_of
from ..tensors import BOOL, FLOAT32, INT32, INT64, INT8, STRING, UINT8, UINT16, UINT32, Partial, Shape, Tensor
from . import arithmetic, attention, generators, moves, sampling
from .arithmetic import dequantize, quantize
from .common import Rule, as_op, broadcast, like_input, reshaped
from .moves import concat
from .selections import unique
from .windows import convolution, pool

STANDARD = arithmetic.RULES | generators.RULES | moves.RULES | sampling.RULES


def _typed(rule: Rule, source: int) -> Rule:
    """A rule whose result has the element type of another input, or float32 if that is absent."""
    def typed(call: Call) -> list[Partial]:
        tensor = call.optional(source)
        return [Partial(tensor.dtype if tensor else FLOAT32, rule(call)[0].shape)]
    return typed


def _either_layout(rule: Rule, channels_last: int = 0) -> Rule:
    def arranged(call: Call) -> list[Partial]:
        if not call.get("channels_last", channels_last):
            return rule(call)[:1]
        data = call.input(0)
        moved = replace(data, shape=(data.shape[0], data.shape[-1], *data.shape[1:-1]), value=None)
        batch, channels, *sizes = rule(replace(call, inputs=[moved, *call.inputs[1:]]))[0].shape or ()
        return [Partial(data.dtype, [batch, *sizes, channels])]
    return arranged


def _channels_last_convolution(call: Call) -> list[Partial]:
    weights = call.input(1)
    moved = replace(weights, shape=(weights.shape[0], weights.shape[-1], *weights.shape[1:-1]), value=None)
    return convolution(replace(call, inputs=[call.input(0), moved]))


def _binary(call: Call) -> list[Partial]:
    return [Partial(call.input(0).dtype, broadcast(call.input(0).shape, call.input(3).shape))]


def _wide_product(call: Call) -> list[Partial]:
    unsigned = call.input(0).dtype == call.input(1).dtype == UINT16
    return [Partial(UINT32 if unsigned else INT32, as_op("MatMul", 13, 0, 1)(call)[0].shape)]


def _fused_product(call: Call) -> list[Partial]:
    def operand(tensor: Tensor, letter: str) -> Tensor:
        shape: Shape = tensor.shape
        if call.get("transBatch" + letter) and len(shape) > 2:  # the first axis holds the rows
            shape = (*shape[1:-1], shape[0], shape[-1])
        if call.get("trans" + letter):
            shape = shape[:-2] + shape[-2:][::-1]
        return replace(tensor, shape=shape, value=None)

    operands = [operand(call.input(0), "A"), operand(call.input(1), "B")]
    return as_op("MatMul", 13, 0, 1)(replace(call, inputs=operands, attributes={}))


def _skip_normalization(call: Call) -> list[Partial]:
    statistic = Partial(FLOAT32, (*call.input(0).shape[:-1], 1))
    return [*like_input(call), statistic, statistic, *like_input(call)]


def _simplified_normalization(call: Call) -> list[Partial]:
    return _typed(like_input, 1)(call) + STANDARD["LayerNormalization"](call)[2:]


def _embedding(call: Call, dtype: int) -> list[Partial]:
    batch, length = call.input(0).shape
    embedded = Partial(dtype, (batch, length, call.input(2).shape[1]))
    return [embedded, Partial(INT32, (batch,)), embedded]


def _gather_quantized(call: Call) -> list[Partial]:
    data = call.input(0)
    shape, axis = list(data.shape), axis_of(call.get("gather_axis", 0), len(data.shape))
    if data.dtype == UINT8:  # several elements to a byte
        shape[-1] *= 8 // call.get("bits", 4)
    return [Partial(call.input(2).dtype, (*shape[:axis], *call.input(1).shape, *shape[axis + 1:]))]


def _packed_product(call: Call) -> list[Partial]:
    return reshaped(call, (*call.input(0).shape[:-1], call.required("N" if call.get("transB", 1) else "K")))


def _quantized_lstm(call: Call) -> list[Partial]:
    (length, batch, _), directions, hidden = call.input(0).shape, call.input(1).shape[0], call.required("hidden_size")
    return reshaped(call, (length, directions, batch, hidden)) + reshaped(call, (directions, batch, hidden)) * 2


def _position_bias(call: Call) -> list[Partial]:
    return reshaped(call, (1, call.input(0).shape[1], *call.sizes("", 1), *call.sizes("", 2)))


def _gated_position_bias(call: Call) -> list[Partial]:
    batch, length = call.input(6 if call.optional(6) else 0).shape[:2]
    return reshaped(call, (batch, call.required("num_heads"), length, length))


def _remove_padding(call: Call) -> list[Partial]:
    batch, length, hidden = call.input(0).shape
    return [Partial(call.input(0).dtype, (between(0, batch * length), hidden), varies=True),
            Partial(INT32, (batch, length)), Partial(INT32, (batch + 1,)), Partial(INT32, (1,))]


def _crop_and_resize(call: Call) -> list[Partial]:
    height, width = call.sizes("", 3) if call.has_sizes(3) else (None, None)
    shape = [call.input(1).shape[0], call.input(0).shape[1], height, width]
    return [Partial(call.input(0).dtype, shape, varies=call.at_run_time(3))]


def _search(call: Call) -> list[Partial]:
    """Text generation, whose second input is the length of the sequences, and for beams the fifth how many."""
    operands = [4, 1] if "Beam" in call.op else [1]
    known = [call.input(index).value for index in operands]
    shape = [call.input(0).shape[0], *(None if value is None else int(value.item()) for value in known)]
    varies = any(map(call.at_run_time, operands))
    return [Partial(INT32, shape, varies=varies), Partial(0, shape[:2] if "Beam" in call.op else None, varies=varies)]


def _crop(call: Call) -> list[Partial]:
    (batch, channels, height, width), (left, top, right, bottom) = call.input(0).shape, call.required("border")
    return reshaped(call, (batch, channels, *call.get("scale", (height - top - bottom, width - left - right))))


def _unfold(call: Call) -> list[Partial]:
    shape, size = list(call.input(0).shape), call.required("size")
    axis = axis_of(call.get("dim", -1), len(shape))
    shape[axis] = (shape[axis] - size) // call.get("step", 1) + 1
    return reshaped(call, (*shape, size))


RULES: dict[str, Rule] = {
    **dict.fromkeys("""Gelu FastGelu QuickGelu BiasGelu BiasSoftmax RotaryEmbedding GroupNorm QLinearSigmoid
        QLinearLeakyRelu QLinearSoftmax BiasAdd MoE QMoE LongformerAttention QOrderedGelu QOrderedLayerNormalization
        QOrderedLongformerAttention Inverse Trilu""".split(), like_input),
    **dict.fromkeys(("BeamSearch", "WhisperBeamSearch", "GreedySearch", "Sampling"), _search),
    **attention.RULES, **attention.ALSO_STANDARD,
    "QuantizeLinear": quantize, "DequantizeLinear": dequantize, "QLinearAdd": _binary, "QLinearMul": _binary,
    "QLinearGlobalAveragePool": _either_layout(as_op("GlobalAveragePool", 13, 0)),
    "QLinearAveragePool": _either_layout(pool),
    "QLinearConv": _typed(_either_layout(lambda call: convolution(call, 3)), 7),
    "QLinearConcat": _typed(lambda call: concat(replace(call, inputs=call.inputs[2::3], version=13)), 1),
    "QGemm": _typed(as_op("Gemm", 13, 0, 3), 8),
    "MatMulIntegerToFloat": _typed(as_op("MatMul", 13, 0, 1), 2),
    "DynamicQuantizeMatMul": as_op("MatMul", 13, 0, 1),
    "MatMulNBits": _packed_product, "MatMulBnb4": _packed_product, "GatherBlockQuantized": _gather_quantized,
    "GemmFastGelu": as_op("MatMul", 13, 0, 1), "TransposeMatMul": _fused_product,
    "FusedMatMulActivation": _fused_product, "DynamicQuantizeLSTM": _quantized_lstm,
    "QOrderedMatMul": lambda call: reshaped(call, (*call.input(0).shape[:-1], call.input(2).shape[-1])),
    "QuantizeWithOrder": lambda call: [Partial(INT8, call.input(0).shape)],
    "DequantizeWithOrder": lambda call: [Partial(call.required("to"), call.input(0).shape)],
    "QLinearWhere": lambda call: [Partial(call.input(1).dtype, broadcast(*(call.input(i).shape for i in (0, 1, 4))))],
    "QLinearReduceMean": lambda call: STANDARD["ReduceMean"](replace(call, inputs=call.inputs[:1])),
    "EmbedLayerNormalization": lambda call: _embedding(call, call.input(2).dtype),
    "QEmbedLayerNormalization": lambda call: _embedding(call, call.input(8).dtype),
    "RelativePositionBias": _position_bias, "GatedRelativePositionBias": _gated_position_bias,
    "RemovePadding": _remove_padding, "CropAndResize": _crop_and_resize,
    "RestorePadding": lambda call: reshaped(call, (*call.input(1).shape, call.input(0).shape[1])),
    "BiasSplitGelu": lambda call: reshaped(call, (*call.input(0).shape[:-1], call.input(0).shape[-1] // 2)),
    "BiasDropout": lambda call: [*like_input(call), Partial(BOOL, call.input(0).shape)],
    "SkipGroupNorm": lambda call: like_input(call) * 2,
    "GemmaRotaryEmbedding": lambda call: [Partial(x.dtype, x.shape) for x in (call.input(1), call.input(3))],
    "NGramRepeatBlock": lambda call: [Partial(call.input(1).dtype, call.input(1).shape)],
    "NhwcConv": _either_layout(_channels_last_convolution, 1), "NhwcMaxPool": _either_layout(pool, 1),
    "NhwcFusedConv": _either_layout(_channels_last_convolution, 1),
    "Unique": lambda call: [unique(call)[0], Partial(INT64, [call.input(0).count]), unique(call)[3]],
    **{op: STANDARD[op] for op in ("Range", "GatherND", "GridSample")},
    "ExpandDims": STANDARD["Unsqueeze"], "UnfoldTensor": _unfold, "MaxpoolWithMask": pool,
    "CDist": lambda call: reshaped(call, (call.input(0).shape[0], call.input(1).shape[0])),
    "MurmurHash3": lambda call: [Partial(UINT32 if call.get("positive", 1) else INT32, call.input(0).shape)],
    "MatMulInteger16": _wide_product,
    "Pad": lambda call: STANDARD["Pad"](replace(call, version=11)),
    "Tokenizer": lambda call: [Partial(STRING, [*call.input(0).shape, None], varies=True)],
    "FusedConv": convolution, "FusedGemm": as_op("Gemm", 13, 0, 1), "FusedMatMul": _fused_product,
    "SkipLayerNormalization": _skip_normalization, "SkipSimplifiedLayerNormalization": _skip_normalization,
}
# Of ONNX Runtime's optimizer, and of early exporters.
IN_STANDARD_DOMAIN: dict[str, Rule] = {
    **dict.fromkeys("Affine ImageScaler ParametricSoftplus Scale ScaledTanh".split(), like_input),
    "SimplifiedLayerNormalization": _simplified_normalization, "DynamicSlice": STANDARD["Slice"], "Crop": _crop,
}
