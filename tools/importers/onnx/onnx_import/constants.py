"""Where constants come from, and the reading of those that are stored. Importing reads only small ones."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Optional

import numpy as np
import onnx

from .calls import Call
from .encoding import decode
from .graphs import Proto, text
from .messages import Refusal, quoted, shape_text
from .ops import Op
from .tensors import DTYPES, FLOAT32, INT64, STRING, Array, Json, Name, Shape, Source, Tensor, byte_size, dtype_name

MAX_INTEGERS = 4096  # shapes have few elements, but the index ranges that they are cut from have more
MAX_FLOATS = 64  # scales and limits, but no weights
MAX_RANK = 32  # NumPy's
# Where there is no raw_data. All other types have their bit patterns in int32_data.
TYPED_FIELDS = {1: ("float_data", "<f4"), 14: ("float_data", "<f4"), 11: ("double_data", "<f8"),
                15: ("double_data", "<f8"), 7: ("int64_data", "<i8"), 12: ("uint64_data", "<u4"),
                13: ("uint64_data", "<u8")}


class Lacking(Exception):
    """A constant's bytes cannot be had. The text continues a sentence about the constant."""


class Folder(NamedTuple):
    """A model's, with links followed. The two differ where the model is a link, as in Hugging Face's cache."""
    named: Path
    real: Path


def folder_of(model: str) -> Folder:
    return Folder(Path(os.path.realpath(Path(model).parent)), Path(os.path.realpath(model)).parent)


@dataclass(eq=False)
class Stored(Source):
    proto: Proto  # a tensor, perhaps sparse
    folder: Folder


@dataclass(eq=False)
class Folded(Source):
    call: Call
    index: int  # of the output
    op: Op  # what the node would be if it ran


def is_small(dtype: int, shape: Shape) -> bool:
    """Whether a tensor is one that shapes may depend on, and so worth holding in memory."""
    kind = DTYPES[dtype]
    limit = MAX_INTEGERS if kind.bits >= 32 and "int" in kind.name or kind.name == "bool" else MAX_FLOATS
    return kind.computed and len(shape) <= MAX_RANK and math.prod(int(size) or 1 for size in shape) <= limit


def _external_bytes(proto: Proto, size: int, folder: Optional[Folder]) -> Array:
    entries = {text(entry.key): text(entry.value) for entry in proto.external_data}
    location, offset, length = entries.get("location", ""), entries.get("offset", "0"), entries.get("length", str(size))
    where = f"is stored in {quoted(location)}"
    path = Path(os.path.realpath(folder.named / location)) if folder else None
    if not path or set(folder or ()).isdisjoint(path.parents) or os.path.isabs(location):
        raise Lacking(f"{where}, which is not in the model's folder")
    if not (offset + length).isascii() or not offset.isdigit() or length != str(size):
        raise Lacking(f"{where} with the offset {quoted(offset)} and the length {quoted(length)}, but has {size} bytes")
    try:
        if not path.is_file():  # opening a pipe would wait for ever
            raise Lacking(f"{where}, which is {'not a regular file' if path.exists() else 'absent'}")
        if len(offset) > 19 or path.stat().st_size < int(offset) + size:
            raise Lacking(f"{where}, which ends before its {size} bytes at offset {offset}")
        return np.fromfile(path, np.uint8, size, offset=int(offset))
    except OSError as error:
        raise Lacking(f"{where}, which cannot be read: {error.strerror}") from None


def stored_bytes(proto: Proto, folder: Optional[Folder]) -> Array:
    """Of a dense tensor. External data is read only from within `folder`."""
    if proto.data_type == STRING or proto.data_type not in DTYPES:
        raise Lacking(f"is {dtype_name(proto.data_type)}, which has no dense form")
    if min(proto.dims, default=0) < 0:
        raise Lacking(f"has the shape {shape_text(proto.dims)}")
    size = byte_size(proto.data_type, math.prod(proto.dims))
    if proto.data_location == onnx.TensorProto.EXTERNAL and size:
        data = _external_bytes(proto, size, folder)
    elif proto.HasField("raw_data"):
        data = np.frombuffer(proto.raw_data, np.uint8)
    elif proto.data_type in TYPED_FIELDS:
        name, kind = TYPED_FIELDS[proto.data_type]
        data = np.array(getattr(proto, name), "<u8" if name == "uint64_data" else kind).astype(kind).view(np.uint8)
    else:
        data = np.array(proto.int32_data, np.int32).astype(f"<u{byte_size(proto.data_type, 1)}").view(np.uint8)
    if data.size != size:
        raise Lacking(f"has {data.size or 'none'} of its {size} bytes in the model")
    return data


def stored_value(proto: Proto, folder: Optional[Folder]) -> Array:
    if not isinstance(proto, onnx.SparseTensorProto):
        return decode(stored_bytes(proto, folder), proto.data_type, tuple(proto.dims))
    values, indices = stored_value(proto.values, folder), stored_value(proto.indices, folder)
    dense = np.zeros(tuple(proto.dims), values.dtype)
    try:
        np.put(dense, indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape), values)
    except (IndexError, TypeError, ValueError):
        raise Lacking("is sparse, with indices that do not suit its shape") from None
    return dense


def type_of(proto: Proto) -> tuple[int, Shape]:
    return (proto.values if isinstance(proto, onnx.SparseTensorProto) else proto).data_type, tuple(proto.dims)


def small_value(proto: Proto, folder: Optional[Folder] = None) -> Optional[Array]:
    dtype, shape = type_of(proto)
    try:
        return stored_value(proto, folder) if dtype in DTYPES and is_small(dtype, shape) else None
    except Lacking:  # which matters only if a shape depends on it, and then that node is refused
        return None


def stored(name: Name, proto: Proto, origin: Json, folder: Folder) -> Tensor:
    dtype, shape = type_of(proto)
    if dtype not in DTYPES or min(shape, default=0) < 0:
        raise Refusal(f"constant {quoted(name.text)} is {dtype_name(dtype)} {shape_text(shape)}, which has no known "
                      "size")
    return Tensor(name, dtype, shape, Stored(origin, (), proto, folder), small_value(proto, folder))


def constant_of(name: Name, call: Call, origin: Json, folder: Folder) -> Tensor:
    """The output of a Constant node."""
    for key in call.attributes:
        content = call.get(key)
        if key in ("value", "sparse_value"):
            return stored(name, content, origin, folder)
        for prefix, dtype in ("value_int", INT64), ("value_float", FLOAT32), ("value_string", STRING):
            if key.startswith(prefix):
                shape, items = ([len(content)], content) if key != prefix else ([], [content])
                return stored(name, onnx.helper.make_tensor("", dtype, shape, items), origin, folder)
    raise Refusal(f"constant {quoted(name.text)} has no value")
