"""Shape rules for the ops that ONNX Runtime's quantizer and optimizer write, which often have no declared shapes."""

from dataclasses import replace

from .calls import Call, Unknown
from .shapes import Rule, as_op, broadcast, concat, convolution, dequantize, like_input, pool, quantize
from .tensors import FLOAT32, Partial, Shape, Tensor


def _typed(rule: Rule, source: int) -> Rule:
    """A rule whose result has the element type of another input, or float32 if that is absent."""
    def typed(call: Call) -> list[Partial]:
        tensor = call.optional(source)
        return [Partial(tensor.dtype if tensor else FLOAT32, rule(call)[0].shape)]
    return typed


def _either_layout(rule: Rule) -> Rule:
    def arranged(call: Call) -> list[Partial]:
        if not call.get("channels_last"):
            return rule(call)[:1]
        data = call.input(0)
        moved = replace(data, shape=(data.shape[0], data.shape[-1], *data.shape[1:-1]), value=None)
        batch, channels, *sizes = rule(replace(call, inputs=[moved, *call.inputs[1:]]))[0].shape or ()
        return [Partial(data.dtype, [batch, *sizes, channels])]
    return arranged


def _binary(call: Call) -> list[Partial]:
    return [Partial(call.input(0).dtype, broadcast(call.input(0).shape, call.input(3).shape))]


def _fused_product(call: Call) -> list[Partial]:
    if call.get("transBatchA") or call.get("transBatchB"):
        raise Unknown

    def operand(tensor: Tensor, transposed: int) -> Tensor:
        shape: Shape = tensor.shape[:-2] + tensor.shape[-2:][::-1] if transposed else tensor.shape
        return replace(tensor, shape=shape, value=None)

    operands = [operand(call.input(0), call.get("transA")), operand(call.input(1), call.get("transB"))]
    return as_op("MatMul", 13, 0, 1)(replace(call, inputs=operands, attributes={}))


def _skip_normalization(call: Call) -> list[Partial]:
    statistic = Partial(FLOAT32, (*call.input(0).shape[:-1], 1))
    return [*like_input(call), statistic, statistic, *like_input(call)]


MICROSOFT: dict[str, Rule] = {
    **dict.fromkeys("""Gelu FastGelu QuickGelu BiasGelu BiasSoftmax RotaryEmbedding GroupNorm QLinearSigmoid
        QLinearLeakyRelu QLinearSoftmax""".split(), like_input),
    "QuantizeLinear": quantize, "DequantizeLinear": dequantize, "QLinearAdd": _binary, "QLinearMul": _binary,
    "QLinearGlobalAveragePool": _either_layout(as_op("GlobalAveragePool", 13, 0)),
    "QLinearAveragePool": _either_layout(pool),
    "QLinearConv": _typed(_either_layout(lambda call: convolution(call, 3)), 7),
    "QLinearConcat": _typed(lambda call: concat(replace(call, inputs=call.inputs[2::3], version=13)), 1),
    "QGemm": _typed(as_op("Gemm", 13, 0, 3), 8),
    "MatMulIntegerToFloat": _typed(as_op("MatMul", 13, 0, 1), 2),
    "DynamicQuantizeMatMul": as_op("MatMul", 13, 0, 1),
    "MatMulNBits": lambda call: [Partial(call.input(0).dtype, (*call.input(0).shape[:-1], call.required("N")))],
    "FusedConv": convolution, "FusedGemm": as_op("Gemm", 13, 0, 1), "FusedMatMul": _fused_product,
    "SkipLayerNormalization": _skip_normalization, "SkipSimplifiedLayerNormalization": _skip_normalization,
}
RULES: dict[tuple[str, str], Rule] = {
    **{("com.microsoft", op): rule for op, rule in MICROSOFT.items()},
    ("", "SimplifiedLayerNormalization"): _typed(like_input, 1),  # written into the standard domain
}
