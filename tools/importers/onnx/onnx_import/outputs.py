"""Settles the type of a node's output from what was inferred, what the file declares and what the user gave."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Optional

import onnx

from .bounds import between, is_bound, lowest
from .calls import Call
from .dimensions import Dimensions, shape_flag
from .graphs import Declared
from .guesses import WrongGuess, guess_behind
from .messages import Impossible, Refusal, flag, listed, quoted, shape_text
from .semantics import is_known
from .tensors import DTYPES, Name, Partial, Shape, Tensor, byte_size, dtype_name

Sizes = Optional[Sequence[Optional[int]]]


class Target(NamedTuple):
    name: Name
    stated: Declared


def _text(dtype: int, shape: Sizes) -> str:
    return f"{dtype_name(dtype)} {shape_text(shape)}"


def _differ(a: Sizes, b: Sizes) -> bool:
    return a is not None and b is not None and (len(a) != len(b) or any(
        m != n and m is not None and n is not None for m, n in zip(a, b)))


def _exact(shape: Sizes) -> Sizes:
    return shape and [None if is_bound(size) else size for size in shape]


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


def _sizes(call: Call, inferred: Partial, given: Optional[Shape], stated: Declared, dimensions: Dimensions) -> Sizes:
    """Fills the gaps of an inferred shape. A declaration that contradicts it cannot be trusted for the rest."""
    declared = dimensions.bind(stated, guess=True).shape
    shape = next((x for x in (inferred.shape, given and [None] * len(given), declared and [None] * len(declared))
                  if x is not None), None)
    if shape is None:
        return None
    if declared is None or stated.shape is None or _differ(_exact(shape), _exact(declared)):
        declared, stated = [None] * len(shape), Declared(shape=(None,) * len(shape))
    names_hold = not inferred.varies or inferred.elements is not None  # the count will show if they are wrong
    sizes: list[Optional[int]] = []
    for axis, (size, dim, named) in enumerate(zip(shape, stated.shape or (), declared)):
        chosen = given[axis] if given else dimensions.chosen(dim) if inferred.varies else None
        if size is not None:
            sizes.append(_within(size, chosen, inferred.elements is None) if is_bound(size) else size)
            continue
        if chosen is None and (names_hold or isinstance(dim, int)):
            chosen = named
        limit = inferred.at_most[axis] if inferred.at_most else None
        if limit is not None:
            chosen = limit if chosen is None or chosen < lowest(limit) else between(lowest(limit), chosen)
        elif chosen is not None and (inferred.varies or call.bounded and not isinstance(dim, int)):
            chosen = between(0, chosen)
        sizes.append(chosen)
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
    if _differ(_exact(inferred.shape), given):
        raise Refusal(f"gives {quoted(name)} the shape {shape_text(inferred.shape)}, but --shape says "
                      f"{shape_text(given)}")
    sizes = _sizes(call, inferred, given, stated, dimensions)
    if sizes is not None and inferred.elements is not None and not is_bound(inferred.elements):
        rest = math.prod(int(size) for size in sizes if size is not None)
        if list(sizes).count(None) == 1 and rest:
            sizes = [between(0, inferred.elements // rest) if size is None else size for size in sizes]
    if sizes is None or None in sizes:
        raise Refusal(f"has an output {quoted(name)} whose shape cannot be resolved: {_cause(call, inferred)}; "
                      + _remedy(name, stated, sizes, inferred.varies, dimensions))
    shape = tuple(between(0, size) if lowest(size) < 0 else size for size in sizes if size is not None)
    if inferred.elements is None:
        return shape
    if math.prod(given or shape) < inferred.elements:
        raise Refusal(f"{'has a branch that ' if call.op == 'If' else ''}writes "
                      f"{byte_size(inferred.dtype, int(inferred.elements))} bytes to {quoted(name)}, more than its "
                      f"shape {shape_text(given or shape)} holds")
    return _pinned(shape, stated, inferred.elements)


def settle(call: Call, target: Target, inferred: Partial, dimensions: Dimensions,
           warn: Callable[[str], None]) -> Tensor:
    """The output as a tensor. Like a refusal, a warning continues a sentence about the node."""
    name, stated = target.name.text, target.stated
    if stated.kind != "tensor":
        raise Refusal(f"writes {quoted(name)} of {stated.kind} type; only tensors can be planned")
    tensor = Tensor(target.name, inferred.dtype or stated.dtype or dimensions.dtypes.get(name, 0),
                    _shape(call, target, inferred, dimensions), value=inferred.value,
                    guessed_from=guess_behind(call, inferred.dtype))
    tensor.ranked = inferred.ranked and not (tensor.bounded and any(x and not x.ranked for x in call.inputs))
    if not tensor.dtype and name in dimensions.shapes and call.optional(0):
        tensor.dtype, tensor.guessed_from = call.input(0).dtype, name
        warn(f"has no declared type for {quoted(name)}; that of its first input, {dtype_name(tensor.dtype)}, is used")
    if tensor.dtype not in DTYPES:
        raise Refusal(f"has an output {quoted(name)} that is {dtype_name(tensor.dtype)} of no known width")
    declared = dimensions.bind(stated)
    if declared.dtype not in (0, tensor.dtype) and tensor.guessed_from:
        raise WrongGuess(tensor.guessed_from, declared.dtype)
    if declared.dtype not in (0, tensor.dtype) or _differ(tensor.shape, declared.shape):
        warn(f"gives {quoted(name)} as {_text(tensor.dtype, tensor.shape)}, which is used, but the model declares "
             f"{_text(declared.dtype, declared.shape)}")
    else:
        dimensions.observe(stated, tensor.shape)
    return tensor
