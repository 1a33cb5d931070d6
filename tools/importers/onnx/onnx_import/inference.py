"""The onnx package's shape inference, asked about one node at a time.

Over a whole model it stops at the first computed shape and trusts wrong declarations. A model of one node, with
every known input value as an initializer, has neither problem.
"""

import functools
import re
from typing import Optional, Union

import onnx
from onnx import numpy_helper

from .bounds import between, identity, is_bound
from .calls import Call
from .graphs import Proto, read_type
from .messages import Impossible, Refusal, one_line
from .tensors import Partial

Sizes = Optional[tuple[Union[int, str, None], ...]]  # a string names a Bound
Answer = list[tuple[int, Sizes]]  # the dtype and shape of each output

_answers: dict[object, Answer] = {}  # the layers of a model repeat


@functools.lru_cache(maxsize=None)
def schema_of(op: str, domain: str, version: int) -> Optional[Proto]:
    try:
        return onnx.defs.get_schema(op, min(version, 2**31 - 1), domain)
    except (onnx.defs.SchemaError, RuntimeError):
        return None


def is_newer(call: Call) -> bool:
    """Whether the op may have changed since the installed package was released."""
    return bool(call.version > onnx.defs.C.schema_version_map()[call.domain][1])


def model_of(call: Call, shapes: tuple[Sizes, ...]) -> Proto:
    """A model of the one node, whose outputs are o0, o1 and so on."""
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
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, tensor.dtype, shapes[index]))
            if tensor.value is not None:
                model.graph.initializer.append(numpy_helper.from_array(tensor.value, name))
    return model


def _ask(call: Call, schema: Proto, shapes: tuple[Sizes, ...]) -> Answer:
    for index in range(schema.min_input):  # old packages read these without looking
        if index >= len(schema.inputs) or schema.inputs[index].option != schema.FormalParameterOption.Optional:
            call.input(index)
    try:
        inferred = onnx.shape_inference.infer_shapes(model_of(call, shapes), strict_mode=True)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, RuntimeError, ValueError,
            IndexError) as error:
        reason = re.sub(r"\[\w+Error\] |(Shape i|I)nference error\(s\): |\(op_type:[^)]*\): ", "", one_line(error))
        raise Impossible(reason) from None
    results: Answer = [(0, None)] * len(call.written)
    for info in inferred.graph.value_info:
        dtype, stated, kind = read_type(info.type)
        if kind != "tensor":
            raise Refusal(f"has an output of {kind} type; only tensors can be planned")
        # Here a negative size is the result of arithmetic, not a way to say "unknown".
        shape = tuple(dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None
                      for dim in info.type.tensor_type.shape.dim)
        if info.name.startswith("o"):
            results[int(info.name[1:])] = dtype, None if stated is None else shape
    return results


def _answer(call: Call, schema: Proto, shapes: tuple[Sizes, ...]) -> Answer:
    key = (call.op, call.domain, call.version, tuple(call.written), shapes,
           tuple((name, attribute.SerializeToString()) for name, attribute in call.attributes.items()),
           tuple(x and (x.dtype, None if x.value is None else x.value.tobytes()) for x in call.inputs))
    if key not in _answers:
        _answers[key] = _ask(call, schema, shapes)
    return _answers[key]


def _at_largest(call: Call, schema: Proto) -> list[Partial]:
    answer = _answer(call, schema, tuple(tuple(map(int, x.shape)) if x else None for x in call.inputs))
    return [Partial(dtype, None if shape is None else [size if isinstance(size, int) else None for size in shape])
            for dtype, shape in answer]


def _bounded(call: Call, schema: Proto) -> list[Partial]:
    """With names in place of Bounds, the package shows which sizes are exact and which it passes on. The rest grow
    with the inputs, so they are at most what the largest inputs give."""
    bounds = {identity(size): size for x in call.inputs if x for size in x.shape if is_bound(size)}
    names = {key: f"bound{number}" for number, key in enumerate(bounds)}
    named = {names[key]: size for key, size in bounds.items()}
    shapes = tuple(tuple(names.get(identity(size), size) for size in x.shape) if x else None for x in call.inputs)
    results = []
    for index, (dtype, shape) in enumerate(_answer(call, schema, shapes)):
        sizes = None if shape is None else [named.get(size) if isinstance(size, str) else size for size in shape]
        if call.written[index] and (sizes is None or None in sizes):
            largest = _at_largest(call, schema)[index].shape
            if largest is not None:
                sizes = [size if size is not None or most is None else between(0, most)
                         for size, most in zip(sizes or [None] * len(largest), largest)]
        results.append(Partial(dtype, sizes))
    return results


def infer(call: Call) -> list[Partial]:
    """What the package can tell of a call's outputs, which is nothing if it does not know the op."""
    schema = schema_of(call.op, call.domain, call.version)
    if schema is None:
        return []
    return _bounded(call, schema) if call.bounded else _at_largest(call, schema)
