"""Writes the bytes of constants into an image.

The caller passes an open file that holds the image, all zeros, and then what to put there: for each constant its offset
in decimal, a space, its name and a zero byte. So neither the names nor the bytes need fit a command line or a pipe.
"""

import importlib
import importlib.util
from collections import Counter
from dataclasses import replace
from typing import BinaryIO

import onnx

from . import values
from .calls import Call
from .constants import Folded, Lacking, Stored, stored_bytes, stored_value
from .encoding import as_type, encode, numpy_type
from .inference import model_of
from .messages import Refusal, one_line, quoted
from .origins import ancestry
from .tensors import DTYPES, STRING, Array, Tensor


def _needed(tensor: Tensor) -> list[Tensor]:
    """The constants whose values that of `tensor` is computed from."""
    source = tensor.source
    if tensor.value is not None or not isinstance(source, Folded):
        return []
    return [x for x in source.inputs[:{"EyeLike": 0, "CastLike": 1}.get(source.call.op)] if x]  # the rest give a type


def _by_reference(call: Call, index: int, output: Tensor) -> Array:
    """The reference implementation, which came with onnx 1.13, knows all the ops that are rare among weights."""
    if not importlib.util.find_spec("onnx.reference"):
        raise Lacking(f"is the result of a {call.op}, which only onnx 1.13 and later can compute")
    if not all(DTYPES[x.dtype].name == numpy_type(x.dtype).name for x in (*call.inputs, output) if x):
        raise Lacking(f"is the result of a {call.op}, which cannot be computed for its element types")
    model = model_of(call, tuple(x.shape if x else None for x in call.inputs))
    model.graph.output.add(name=f"o{index}")
    try:
        result, = importlib.import_module("onnx.reference").ReferenceEvaluator(model).run(None, {})
        return as_type(result, output.dtype).reshape(output.shape)
    except MemoryError:
        raise
    except Exception as error:  # each op has its own ways to fail
        raise Lacking(f"is the result of a {call.op} that cannot be computed: {one_line(error)}") from None


def _value(tensor: Tensor, known: dict[Tensor, Array]) -> Array:
    source = tensor.source
    if tensor.value is not None:
        return tensor.value
    if tensor.dtype == STRING:
        raise Lacking("is string, which has no dense form")
    if isinstance(source, Stored):
        return stored_value(source.proto, source.folder)
    assert isinstance(source, Folded)
    call = replace(source.call, inputs=[x and replace(x, value=known.get(x)) for x in source.inputs])
    if not values.has_rule(call):
        return _by_reference(call, source.index, tensor)
    try:
        return values.compute(call, source.index, tensor)
    except values.FAILURES as error:
        reason = one_line(error) or "its form is not supported, or it divides by zero"
        raise Lacking(f"is the result of a {call.op} that cannot be computed: {reason}") from None


def _bytes(tensor: Tensor, value: Array) -> Array:
    source = tensor.source
    if isinstance(source, Stored) and isinstance(source.proto, onnx.TensorProto) and not DTYPES[tensor.dtype].computed:
        return stored_bytes(source.proto, source.folder)  # decoding would merge the kinds of NaN
    return encode(value, tensor.dtype)


def _requests(file: BinaryIO, size: int, constants: dict[str, Tensor]) -> dict[Tensor, list[int]]:
    file.seek(size)
    offsets: dict[Tensor, list[int]] = {}
    for record in file.read().split(b"\0")[:-1]:
        offset, _, name = record.decode(errors="replace").partition(" ")
        if name not in constants:
            raise Refusal(f"the model has no constant {quoted(name)}")
        if not 0 <= int(offset) <= size - constants[name].size:
            raise Refusal(f"constant {quoted(name)} has {constants[name].size} bytes, which do not fit at offset "
                          f"{offset} of an image of {size}")
        offsets.setdefault(constants[name], []).append(int(offset))
    return offsets


def write_image(descriptor: int, size: int, names: dict[Tensor, str]) -> None:
    """Each value is computed once and dropped after its last use, so few are in memory at a time."""
    with open(descriptor, "r+b") as file:
        offsets = _requests(file, size, {name: x for x, name in names.items() if x.constant})
        seen: set[Tensor] = set()
        steps = [(wanted, x) for wanted in offsets if wanted.size for x in ancestry(wanted, seen, _needed)]
        uses = Counter(x for _, tensor in steps for x in _needed(tensor))
        known: dict[Tensor, Array] = {}
        for wanted, tensor in steps:
            try:
                known[tensor] = _value(tensor, known)
                for offset in offsets.get(tensor, ()):
                    file.seek(offset)
                    file.write(_bytes(tensor, known[tensor]).data)
            except Lacking as reason:
                via = "" if tensor is wanted else f"is made from {quoted(tensor.name.text)}, which "
                raise Refusal(f"constant {quoted(names[wanted])} {via}{reason}") from None
            uses.subtract(_needed(tensor))
            for spent in tensor, *_needed(tensor):
                if not uses[spent]:
                    known.pop(spent, None)
