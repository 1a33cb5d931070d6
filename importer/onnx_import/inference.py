"""The onnx package's shape inference, asked about one node at a time.

Over a whole model it stops at the first computed shape and trusts wrong declarations. A model of one node, with
every known input value as an initializer, has neither problem.
"""

import functools
import re
from typing import Optional

import onnx
from onnx import numpy_helper

from .calls import Call
from .graphs import Proto, read_type
from .messages import Impossible, Refusal, one_line
from .tensors import Partial

_answers: dict[object, list[Partial]] = {}  # the layers of a model repeat


@functools.lru_cache(maxsize=None)
def schema_of(op: str, domain: str, version: int) -> Optional[Proto]:
    try:
        return onnx.defs.get_schema(op, min(version, 2**31 - 1), domain)
    except (onnx.defs.SchemaError, RuntimeError):
        return None


def is_newer(call: Call) -> bool:
    """Whether the op may have changed since the installed package was released."""
    return bool(call.version > onnx.defs.C.schema_version_map()[call.domain][1])


def _model_of(call: Call) -> Proto:
    model = onnx.ModelProto(ir_version=8)
    model.opset_import.add(domain=call.domain, version=call.version)
    node = model.graph.node.add(op_type=call.op, domain=call.domain)
    node.output.extend(f"o{index}" if present else "" for index, present in enumerate(call.written))
    for name, attribute in call.attributes.items():
        node.attribute.append(attribute)
        node.attribute[-1].name = name  # one that a function passed on still has the caller's name for it
    for index, tensor in enumerate(call.inputs):
        name = f"i{index}" if tensor else ""
        node.input.append(name)
        if tensor:
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, tensor.dtype, tensor.shape))
            if tensor.value is not None:
                model.graph.initializer.append(numpy_helper.from_array(tensor.value, name))
    return model


def _ask(call: Call, schema: Proto) -> list[Partial]:
    for index in range(schema.min_input):  # old packages read these without looking
        if index >= len(schema.inputs) or schema.inputs[index].option != schema.FormalParameterOption.Optional:
            call.input(index)
    try:
        inferred = onnx.shape_inference.infer_shapes(_model_of(call), strict_mode=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError, ValueError,
            IndexError) as error:
        reason = re.sub(r"\[\w+Error\] |(Shape i|I)nference error\(s\): |\(op_type:[^)]*\): ", "", one_line(error))
        raise Impossible(reason) from None
    results = [Partial()] * len(call.written)
    for info in inferred.graph.value_info:
        dtype, stated, kind = read_type(info.type)
        if kind != "tensor":
            raise Refusal(f"has an output of {kind} type; only tensors can be planned")
        # Here a negative size is the result of arithmetic, not a way to say "unknown".
        shape = [dim.dim_value if dim.HasField("dim_value") else None for dim in info.type.tensor_type.shape.dim]
        if info.name.startswith("o"):
            results[int(info.name[1:])] = Partial(dtype, None if stated is None else shape)
    return results


def infer(call: Call) -> list[Partial]:
    """What the package can tell of a call's outputs, which is nothing if it does not know the op."""
    schema = schema_of(call.op, call.domain, call.version)
    if schema is None:
        return []
    key = (call.op, call.domain, call.version, tuple(call.written),
           tuple((name, attribute.SerializeToString()) for name, attribute in call.attributes.items()),
           tuple(x and (x.dtype, x.shape, None if x.value is None else x.value.tobytes()) for x in call.inputs))
    if key not in _answers:
        _answers[key] = _ask(call, schema)
    return _answers[key]
