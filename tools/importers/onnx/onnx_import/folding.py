"""Which nodes the importer can compute. Each op, attribute and element type here is tested against ONNX Runtime, and
any other form stays an op."""

from collections.abc import Callable
from typing import Optional

from . import values
from .bounds import is_bound
from .calls import Call
from .constants import is_small
from .encoding import BFLOAT16
from .tensors import DTYPES, STRING, Array, Operands, Tensor

ATTRIBUTES = set("""allowzero alpha axes axis batch_dims beta block_size blocksize direction dtype end ends equation
    exclusive fmod k keepdims max min mode noop_with_empty_axes num_outputs output_datatype output_dtype pads periodic
    perm ratio reduction reverse saturate select_last_index split start starts to transA transB upper value""".split())
MICROSOFT = {"QuantizeLinear", "DequantizeLinear", "Range"}
# These never look at an element, so its type does not matter.
MOVES = set("Identity Reshape Flatten Squeeze Unsqueeze Transpose Slice Split Concat Gather Expand Tile".split())
FLOAT8, NIBBLES = {17, 19}, {21, 22}
# The element types beyond NumPy's that an op may read, and those that it may write.
NARROW_TYPES: dict[str, tuple[set[int], set[int]]] = {
    **dict.fromkeys(("Cast", "CastLike"), ({BFLOAT16, *FLOAT8}, {BFLOAT16, *FLOAT8})),
    **dict.fromkeys(("QuantizeLinear", "DequantizeLinear"), (FLOAT8 | NIBBLES, FLOAT8 | NIBBLES)),
    "ConstantOfShape": (set(), {BFLOAT16}),
}
# The forms on which the standard and ONNX Runtime differ, or that the rules do not cover.
DOUBTFUL: dict[str, Callable[[Call], bool]] = {
    **dict.fromkeys(("Cast", "CastLike", "QuantizeLinear"), lambda call: not call.get("saturate", 1)),
    **dict.fromkeys(("ReduceL1", "ReduceL2", "ReduceSumSquare"), lambda call: bool(call.get("noop_with_empty_axes"))),
    "Dropout": lambda call: any(call.written[1:]),
    "OneHot": lambda call: call.version < 11,
}


def _measures(call: Call) -> bool:
    return not call.domain and call.op in ("Shape", "Size")


def _types_suit(call: Call, outputs: Operands) -> bool:
    if call.op in MOVES:
        return all(x.dtype != STRING for x in outputs if x)
    read, written = NARROW_TYPES.get(call.op, (set(), set()))
    return (all(DTYPES[x.dtype].computed or x.dtype in read for x in call.inputs if x)
            and all(DTYPES[x.dtype].computed or x.dtype in written for x in outputs if x))


def can_compute(call: Call, outputs: Operands) -> bool:
    if _measures(call):
        return True
    has_rule = call.op in MICROSOFT if call.domain == "com.microsoft" else not call.domain and call.op in values.OPS
    return (has_rule and ATTRIBUTES.issuperset(call.attributes) and _types_suit(call, outputs)
            and not (call.op in DOUBTFUL and DOUBTFUL[call.op](call)))


def _has_operands(call: Call) -> bool:
    return _measures(call) or all(x.value is not None for x in values.operands(call))


def _is_computed_now(call: Call, output: Tensor) -> bool:
    return not call.bounded and not output.bounded and is_small(output.dtype, output.shape) and _has_operands(call)


def value_of(call: Call, index: int, output: Tensor) -> Optional[Array]:
    """Of an output of a call that can be computed, if it is small enough for shapes to depend on it."""
    try:
        return values.compute(call, index, output) if _is_computed_now(call, output) else None
    except values.FAILURES:
        return None


def folds(call: Call, outputs: Operands) -> bool:
    """Whether the outputs of a call that can be computed are constants, once they have been given their values."""
    if any(x.bounded for x in outputs if x):
        return False
    if _measures(call):
        return not any(map(is_bound, call.input(0).shape[call.get("start"):call.get("end")]))
    failed = any(x.value is None and _is_computed_now(call, x) for x in outputs if x)  # as by dividing by zero
    return all(x.constant for x in call.inputs if x) and not failed
