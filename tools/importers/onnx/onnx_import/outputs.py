"""Settles the type of a node's output from what was inferred, what the file declares and what the user gave."""

import math
from collections.abc import Callable
from typing import NamedTuple, Optional

import onnx

from .bounds import between, is_bound, lowest
from .calls import Call
from .declarations import Sizes, differ, exact_part, is_credible
from .dimensions import Dimensions, shape_flag
from .graphs import Declared
from .guesses import TypeFound, guess_behind
from .messages import Impossible, Refusal, flag, listed, quoted, shape_text
from .semantics import is_known, shape_rule
from .tensors import DTYPES, FLOAT32, Name, Partial, Shape, Tensor, byte_size, dtype_name


class Target(NamedTuple):
    name: Name
    stated: Declared


def _text(dtype: int, shape: Sizes) -> str:
    return f"{dtype_name(dtype)} {shape_text(shape)}"


def _cause(call: Call, inferred: Partial) -> str:
    if not is_known(call):
        return f"onnx {onnx.__version__} does not know this op" + (f" of {quoted(call.domain)}" if call.domain else "")
    if not inferred.ranked:
        return "its branches give different shapes" if call.op == "If" else "the choices differ in rank"
    if not call.domain and call.op == "Loop":
        return "the number of iterations is known only at run time"
    if inferred.varies:
        return "it depends on values known only at run time"
    missing = [quoted(x.name.text) for x in call.inputs if x and x.constant and x.value is None and len(x.shape) <= 1]
    if missing:
        return f"it may depend on the value of {listed(missing)}, which is not in the file or cannot be computed"
    return f"onnx {onnx.__version__} cannot infer it"


def _remedy(name: str, stated: Declared, shape: Sizes, varies: bool, dimensions: Dimensions) -> str:
    if stated.shape is not None and shape is not None and len(stated.shape) == len(shape):
        dims = list(dict.fromkeys(dim for dim, size in zip(stated.shape, shape) if size is None))
        if all(dimensions.can_choose(dim) if varies else isinstance(dim, str) for dim in dims):
            return "give " + " ".join(flag("dim", str(dim), "N") for dim in dims)
    return (f"declare {'the most that it can be' if varies else 'it'} in the model"
            + (f", or give {shape_flag(name, shape)}" if name in dimensions.written else ""))


def _within(size: int, chosen: Optional[int], may_shrink: bool) -> int:
    """A Bound that was derived, and what the user says of it."""
    return size if chosen is None or chosen == size or chosen < size and not may_shrink else between(0, chosen)


def _limited(limit: int, chosen: Optional[int], declared: Optional[int], varies: bool) -> int:
    """An open size that the op itself limits. A declaration may be of one run, so it does not lower the limit."""
    if chosen is not None:
        return limit if chosen < lowest(limit) else between(lowest(limit), chosen)
    if varies or declared is None:
        return limit
    # A cache that is declared as long as the old one is updated in place.
    return declared if declared == lowest(limit) else between(lowest(limit), max(declared, limit))


def _declared_size(call: Call, inferred: Partial, dim: object, size: Optional[int]) -> Optional[int]:
    """An open size that only the file tells of, as the number or name `dim`. Exporters reuse names."""
    if size is None or isinstance(dim, int) and not inferred.varies:
        return size
    if inferred.varies:
        is_checked = inferred.elements is not None  # the count will show if a name misleads
        return between(0, size) if isinstance(dim, int) or is_checked else None
    # With a rule, the size is fixed, and only the value of a constant was lacking.
    return size if shape_rule(call) and not call.bounded else between(0, size)


def _sizes(call: Call, inferred: Partial, given: Optional[Shape], stated: Declared, dimensions: Dimensions) -> Sizes:
    """Fills the gaps of an inferred shape."""
    declared = dimensions.bind(stated, guess=True).shape
    ranked = next((x for x in (inferred.shape, given, declared) if x is not None), None)
    if ranked is None:
        return None
    unknown = [None] * len(ranked)
    dims = stated.shape if stated.shape is not None and len(stated.shape) == len(ranked) else unknown
    if not declared or len(declared) != len(ranked) or not is_credible(call, inferred, declared):
        declared = unknown
    sizes: list[Optional[int]] = []
    for axis, size in enumerate(inferred.shape or unknown):
        chosen = given[axis] if given else None
        if not given and (inferred.varies or size is None):
            chosen = dimensions.chosen(dims[axis])
        if size is not None:
            sizes.append(_within(size, chosen, inferred.elements is None) if is_bound(size) else size)
        elif inferred.at_most:
            sizes.append(_limited(inferred.at_most[axis], chosen, declared[axis], inferred.varies))
        elif chosen is not None:
            sizes.append(between(0, chosen) if inferred.varies or call.bounded else chosen)
        else:
            sizes.append(_declared_size(call, inferred, dims[axis], declared[axis]))
    return sizes


def _pinned(shape: Shape, stated: Declared, elements: int) -> Shape:
    """A reshaped tensor keeps its count, which settles one axis where the others are declared."""
    fixed = sum(isinstance(dim, int) and dim == size for dim, size in zip(stated.shape or (), shape))
    settled = not is_bound(elements) and math.prod(shape) == elements and len(shape) - fixed <= 1
    return tuple(map(int, shape)) if settled else shape


def _shape(call: Call, target: Target, inferred: Partial, dimensions: Dimensions) -> Shape:
    name, stated = target.name.text, target.stated
    if any(size is not None and size < 0 for size in inferred.shape or ()):
        raise Impossible(f"{quoted(name)} would have the shape {shape_text(inferred.shape)}")
    given = dimensions.shapes.get(name)
    if differ(exact_part(inferred.shape), given):
        raise Refusal(f"gives {quoted(name)} the shape {shape_text(inferred.shape)}, but --shape says "
                      f"{shape_text(given)}")
    sizes = _sizes(call, inferred, given, stated, dimensions)
    if sizes is not None and inferred.elements is not None and not is_bound(inferred.elements):
        rest = math.prod(int(size) for size in sizes if size is not None)
        if list(sizes).count(None) == 1 and rest:
            sizes = [between(0, inferred.elements // rest) if size is None else size for size in sizes]
    if sizes is None or None in sizes:
        declared = dimensions.bind(stated).shape
        stale = "" if declared is None or is_credible(call, inferred, declared) else (
            f", and its declared shape {shape_text(declared)} is for other inputs than these")
        raise Refusal(f"has an output {quoted(name)} whose shape cannot be resolved: {_cause(call, inferred)}{stale}; "
                      + _remedy(name, stated, sizes, inferred.varies, dimensions))
    shape = tuple(between(0, size) if lowest(size) < 0 else size for size in sizes if size is not None)
    if inferred.elements is None:
        return shape
    if math.prod(given or shape) < inferred.elements:
        raise Refusal(f"{'has a branch that ' if call.op == 'If' else ''}writes "
                      f"{byte_size(inferred.dtype, int(inferred.elements))} bytes to {quoted(name)}, more than its "
                      f"shape {shape_text(given or shape)} holds")
    return _pinned(shape, stated, inferred.elements)


def _dtype(call: Call, index: int, target: Target, inferred: Partial, dimensions: Dimensions) -> tuple[int, str]:
    """The element type, and the tensor whose guessed type it is, if any."""
    name, stated = target.name.text, target.stated.dtype
    given = dimensions.dtypes.get(name, 0)
    guess = guess_behind(call, index) if inferred.dtype else ""
    if guess and (given or stated):
        raise TypeFound(guess, given or stated)
    if given and inferred.dtype not in (0, given):
        raise Refusal(f"gives {quoted(name)} as {dtype_name(inferred.dtype)}, but --shape says {dtype_name(given)}")
    dtype = inferred.dtype or given or stated
    if not dtype and name in dimensions.shapes:
        dimensions.guessed.append(name)
        return (call.input(0).dtype if call.optional(0) else FLOAT32), name
    if dtype not in DTYPES:
        raise Refusal(f"has an output {quoted(name)} that is {dtype_name(dtype)} of no known width")
    return dtype, guess


def settle(call: Call, index: int, target: Target, inferred: Partial, dimensions: Dimensions,
           warn: Callable[[str], None]) -> Tensor:
    """An output as a tensor. Like a refusal, a warning continues a sentence about the node."""
    name, stated = target.name.text, target.stated
    if stated.kind != "tensor":
        raise Refusal(f"writes {quoted(name)} of {stated.kind} type; only tensors can be planned")
    shape = _shape(call, target, inferred, dimensions)
    dtype, guess = _dtype(call, index, target, inferred, dimensions)
    tensor = Tensor(target.name, dtype, shape, value=inferred.value, guessed_from=guess)
    inputs = [x for x in call.inputs if x]
    tensor.ranked = inferred.ranked and not (tensor.bounded and any(not x.ranked for x in inputs))
    declared = dimensions.bind(stated)
    contradicted = differ(exact_part(shape), declared.shape)
    tensor.misdeclared = any(x.misdeclared for x in inputs) if declared.shape is None else contradicted
    if declared.dtype not in (0, dtype) or differ(shape, declared.shape):
        warn(f"gives {quoted(name)} as {_text(dtype, shape)}, which is used, but the model declares "
             f"{_text(declared.dtype, declared.shape)}")
    else:
        dimensions.observe(stated, shape)
    return tensor
