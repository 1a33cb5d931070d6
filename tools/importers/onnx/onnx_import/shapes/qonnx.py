"""Shape rules for QONNX, which Brevitas, FINN and hls4ml write. Its quantizers give floats again."""

from ..calls import Call
from ..tensors import Partial
from .common import Rule, as_op, broadcast, like_input, reshaped

DOMAINS = "qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas"  # the last two are its earlier names


def _quantizer(call: Call) -> list[Partial]:
    return reshaped(call, broadcast(*(x.shape for x in call.inputs if x)))


def _average_pool(call: Call) -> list[Partial]:
    shape, kernel, stride = list(call.input(0).shape), call.required("kernel"), call.required("stride")
    for axis in (1, 2) if call.get("data_layout") == b"NHWC" else (2, 3):
        shape[axis] = (shape[axis] - kernel) // stride + 1
    return reshaped(call, shape)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("Quant", "IntQuant", "FloatQuant", "BipolarQuant", "Trunc"), _quantizer),
    "MultiThreshold": like_input, "QuantAvgPool2d": _average_pool, "XnorPopcountMatMul": as_op("MatMul", 13, 0, 1),
}
