"""An op's `attrs`: the node's attributes, the defaults that rules need, and small integer operands."""

import math
from typing import Any

import numpy as np
import onnx

from . import opsets
from .calls import Call
from .constants import small_value, type_of
from .graphs import Proto, text
from .shapes.arithmetic import REDUCTIONS
from .shapes.moves import tile_repeats
from .tensors import Json, Shape, dtype_name

MAX_OPERAND = 1024  # elements
MAX_LENGTH = 4096  # items of a list or bytes of a string: some ops keep their weights there

# The inputs that say what an op does, as opposed to those that it does it to.
OPERANDS: dict[str, dict[int, str]] = {
    "Slice": {1: "starts", 2: "ends", 3: "axes", 4: "steps"}, "Pad": {1: "pads", 3: "axes"}, "Tile": {1: "repeats"},
    "Split": {1: "split"}, "Reshape": {1: "shape"}, "Expand": {1: "shape"}, "Resize": {3: "sizes"},
    "CumSum": {1: "axis"}, "CumProd": {1: "axis"}, "TopK": {1: "K"}, "Trilu": {1: "k"}, "DFT": {2: "axis"},
    **dict.fromkeys("Gather GatherElements GatherND Scatter ScatterElements ScatterND".split(), {1: "indices"}),
    **dict.fromkeys(["Squeeze", "Unsqueeze", *REDUCTIONS], {1: "axes"}),
}
SINGLE = {"axis", "K", "k"}  # integers; the others are lists
EMPTY_MEANS_ABSENT = {"axes", "steps", "split", "sizes"}
DEFAULT_AXES = {  # of the latest operator set
    **dict.fromkeys("ArgMax ArgMin Gather GatherElements Scatter ScatterElements Split".split(), 0),
    **dict.fromkeys("LayerNormalization RMSNormalization LpNormalization OneHot TopK".split(), -1),
    **dict.fromkeys("Softmax LogSoftmax Hardmax".split(), -1),
    "Flatten": 1, "QuantizeLinear": 1, "DequantizeLinear": 1, "TensorScatter": -2, "DFT": -2,
}


def _number(number: Any) -> Any:
    """The shortest decimal that gives the same float back. JSON has none for inf and nan, so they are words."""
    if isinstance(number, np.floating):
        return float(str(number)) if math.isfinite(number) else str(number)
    return int(number) if -2**63 <= int(number) < 2**63 else str(number)


def _summary(dtype: str, shape: Shape) -> Json:
    return {"dtype": dtype, "shape": list(shape)}


def _item(item: Any) -> Any:
    if isinstance(item, int):
        return item
    if isinstance(item, float):
        return _number(np.float32(item))
    if isinstance(item, bytes):
        return text(item) if len(item) <= MAX_LENGTH else _summary("uint8", (len(item),))
    if isinstance(item, (onnx.TensorProto, onnx.SparseTensorProto)):
        (dtype, shape), value = type_of(item), small_value(item)
        values = {} if value is None or value.size > MAX_OPERAND else {"values": list(map(_number, value.flat))}
        return _summary(dtype_name(dtype), shape) | values
    return {}  # a type


def _plain(attribute: Proto) -> Any:
    content = onnx.helper.get_attribute_value(attribute) if attribute.type else None
    if not isinstance(content, list):
        return _item(content)
    if len(content) <= MAX_LENGTH:
        return list(map(_item, content))
    return _summary("int64" if attribute.ints else "float32" if attribute.floats else "string", (len(content),))


def _operands(call: Call, names: dict[int, str]) -> Json:
    """All of them or none: a rule that sees `starts` may rely on `steps` being there if it matters."""
    found: Json = {}
    for index, name in names.items():
        tensor = call.optional(index)
        if tensor:
            value = tensor.value
            if value is None or value.dtype.kind not in "iu" or value.size > MAX_OPERAND:
                return {}
            if value.size or name not in EMPTY_MEANS_ABSENT or found.get("pads") == []:
                numbers = list(map(_number, value.flat))
                found[name] = numbers[0] if name in SINGLE and len(numbers) == 1 else numbers
    return found


def _add_operands(call: Call, attrs: Json, exact: bool) -> None:
    names = OPERANDS.get(call.op, {})
    if call.op == "Tile" and call.version < 6:
        if exact and all(x and x.value is not None for x in call.inputs[1:]):
            attrs["repeats"] = tile_repeats(call)
    elif any(map(call.optional, names)):
        for name in names.values():
            attrs.pop(name, None)
        attrs.update(_operands(call, names) if exact else {})


def _add_defaults(call: Call, attrs: Json) -> None:
    axis_is_operand = call.op == "DFT" and call.optional(2)
    has_no_axis = call.op in ("QuantizeLinear", "DequantizeLinear") and call.version < 13
    if call.op in DEFAULT_AXES and not axis_is_operand and not has_no_axis:
        attrs.setdefault("axis", DEFAULT_AXES[call.op])
    if call.op == "Transpose" and not attrs.get("perm"):
        attrs["perm"] = list(reversed(range(len(call.input(0).shape))))


def _remove_misleading(call: Call, attrs: Json) -> None:
    if call.op == "Split" and call.optional(1) and call.input(1).value is None:
        del attrs["axis"]  # with it, the outputs' shapes would be taken to say where the cuts are
    if call.op == "Gather" and "indices" in attrs and call.optional(1):
        size = call.input(0).shape[attrs["axis"]]
        if not all(index in range(-size, size) for index in call.integers("indices", 1)):
            del attrs["indices"]  # what lies outside the input is the kernel's to refuse
    if call.op == "Pad" and str(attrs.get("value")) in ("0", "0.0"):  # but not -0.0
        del attrs["value"]


def attributes_of(call: Call, exact: bool) -> Json:
    """Operands are left out unless the op's shapes are `exact`, since they would not agree with mere bounds."""
    graphs = onnx.AttributeProto.GRAPH, onnx.AttributeProto.GRAPHS
    attrs = {name: _plain(attribute) for name, attribute in call.attributes.items() if attribute.type not in graphs}
    opsets.upgrade(call, attrs)
    if not call.domain:
        _add_operands(call, attrs, exact)
        _add_defaults(call, attrs)
        _remove_misleading(call, attrs)
    return attrs
