"""Settles the type of a node's output from what was inferred, what the file declares and what the user gave."""

import onnx

from .calls import Call
from .dimensions import Dimensions, shape_flag
from .graphs import Declared
from .messages import Impossible, Refusal, flag, listed, quoted, shape_text
from .semantics import is_known
from .tensors import DTYPES, Partial, Tensor, dtype_name


def _text(known: Partial) -> str:
    return f"{dtype_name(known.dtype)} {shape_text(known.shape)}"


def _shapes_differ(a: Partial, b: Partial) -> bool:
    return a.shape is not None and b.shape is not None and (len(a.shape) != len(b.shape) or any(
        m != n and m is not None and n is not None for m, n in zip(a.shape, b.shape)))


def _completed(known: Partial, other: Partial) -> Partial:
    """Fills the gaps of `known` from `other`, unless that contradicts it and so cannot be trusted for the rest."""
    shape = known.shape if known.shape is not None else other.shape
    if known.shape is not None and other.shape is not None and not _shapes_differ(known, other):
        shape = [m if m is not None else n for m, n in zip(known.shape, other.shape)]
    return Partial(known.dtype or other.dtype, shape, known.value)


def _cause(call: Call) -> str:
    if not is_known(call):
        return f"onnx {onnx.__version__} does not know this op" + (f" of {quoted(call.domain)}" if call.domain else "")
    if not call.domain and call.op == "If":
        return "its branches give different shapes"
    if not call.domain and call.op == "Loop":
        return "the number of iterations is known only at run time"
    missing = [quoted(x.name) for x in call.inputs if x and x.constant and x.value is None and len(x.shape) <= 1]
    if missing:
        return f"it may depend on the value of {listed(missing)}, which is not in the file or cannot be computed"
    if all(x.value is not None for x in call.inputs if x):
        return f"onnx {onnx.__version__} cannot infer it"
    return "it depends on values known only at run time, or onnx cannot infer it"


def _remedy(name: str, stated: Declared, known: Partial, given_by_name: bool) -> str:
    if stated.shape is not None and known.shape is not None and len(stated.shape) == len(known.shape):
        dims = list(dict.fromkeys(dim for dim, size in zip(stated.shape, known.shape) if size is None))
        if all(isinstance(dim, str) for dim in dims):
            return "give " + " ".join(flag("dim", str(dim), "N") for dim in dims)
    return "declare it in the model" + (f", or give {shape_flag(name, known.shape)}" if given_by_name else "")


def settle(call: Call, name: str, inferred: Partial, stated: Declared, dimensions: Dimensions,
           notes: list[str]) -> Tensor:
    """The output as a tensor. Like a refusal, each text added to `notes` continues a sentence about the node."""
    if stated.kind != "tensor":
        raise Refusal(f"writes {quoted(name)} of {stated.kind} type; only tensors can be planned")
    if any(size is not None and size < 0 for size in inferred.shape or ()):
        raise Impossible(f"{quoted(name)} would have the shape {shape_text(inferred.shape)}")
    given = Partial(shape=dimensions.shapes.get(name))
    if _shapes_differ(inferred, given):
        raise Refusal(f"gives {quoted(name)} the shape {shape_text(inferred.shape)}, but --shape says "
                      f"{shape_text(given.shape)}")
    known = _completed(_completed(inferred, given), dimensions.bind(stated, guess=True))
    if known.shape is None or None in known.shape:
        remedy = _remedy(name, stated, known, name in dimensions.written)
        raise Refusal(f"has an output {quoted(name)} whose shape cannot be resolved: {_cause(call)}; {remedy}")
    dtype = known.dtype
    if not dtype and given.shape is not None and call.optional(0):
        dtype = call.input(0).dtype
        notes.append(f"has no declared type for {quoted(name)}; that of its first input, {dtype_name(dtype)}, is used")
    if dtype not in DTYPES:
        raise Refusal(f"has an output {quoted(name)} that is {dtype_name(dtype)} of no known width")
    tensor = Tensor(name, dtype, tuple(size or 0 for size in known.shape), value=known.value)
    declared = dimensions.bind(stated)
    if declared.dtype not in (0, dtype) or _shapes_differ(known, declared):
        notes.append(f"gives {quoted(name)} as {_text(known)}, which is used, but the model declares "
                     f"{_text(declared)}")
    else:
        dimensions.observe(stated, tensor.shape)
    return tensor
