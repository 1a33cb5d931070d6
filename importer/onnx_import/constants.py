"""Tensors stored in the file. Only small ones are decoded, and external data is never opened."""

import math
from typing import Optional

import numpy as np
import onnx
from onnx import numpy_helper

from .calls import Call
from .graphs import Proto
from .messages import Refusal, quoted, shape_text
from .tensors import DTYPES, FLOAT32, INT64, STRING, Array, Shape, Tensor, dtype_name

MAX_INTEGERS = 4096  # shapes have few elements, but the index ranges that they are cut from have more
MAX_FLOATS = 64  # scales and limits, but no weights
MAX_RANK = 32  # NumPy's


def is_small(dtype: int, shape: Shape) -> bool:
    """Whether a tensor is one that shapes may depend on, and so worth holding in memory."""
    kind = DTYPES[dtype]
    limit = MAX_INTEGERS if kind.bits >= 32 and "int" in kind.name or kind.name == "bool" else MAX_FLOATS
    return kind.computed and len(shape) <= MAX_RANK and math.prod(size or 1 for size in shape) <= limit


def decode(proto: Proto) -> Optional[Array]:
    if proto.data_location == onnx.TensorProto.EXTERNAL or proto.data_type not in DTYPES:
        return None
    try:
        return np.asarray(numpy_helper.to_array(proto)) if is_small(proto.data_type, tuple(proto.dims)) else None
    except (ValueError, TypeError):  # the data was stripped
        return None


def _densified(sparse: Proto) -> Optional[Array]:
    values, indices = decode(sparse.values), decode(sparse.indices)
    if values is None or indices is None:
        return None
    dense = np.zeros(tuple(sparse.dims), values.dtype)
    np.put(dense, indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), dense.shape), values)
    return dense


def stored(name: str, proto: Proto) -> Tensor:
    sparse = isinstance(proto, onnx.SparseTensorProto)
    dtype, shape = (proto.values if sparse else proto).data_type, tuple(proto.dims)
    if dtype not in DTYPES or min(shape, default=0) < 0:
        raise Refusal(f"constant {quoted(name)} is {dtype_name(dtype)} {shape_text(shape)}, which has no known size")
    read = _densified if sparse else decode
    return Tensor(name, dtype, shape, True, read(proto) if is_small(dtype, shape) else None)


def constant_of(name: str, call: Call) -> Tensor:
    """The output of a Constant node."""
    for key in call.attributes:
        content = call.get(key)
        if key in ("value", "sparse_value"):
            return stored(name, content)
        for prefix, dtype in ("value_int", INT64), ("value_float", FLOAT32), ("value_string", STRING):
            if key.startswith(prefix):
                shape = (len(content),) if key != prefix else ()
                value = np.array(content, DTYPES[dtype].name) if is_small(dtype, shape) else None
                return Tensor(name, dtype, shape, True, value)
    raise Refusal(f"constant {quoted(name)} has no value")
