"""Traces a constant back to the initializers and nodes that made it."""

from collections.abc import Callable, Iterator

from .tensors import Json, Operands, Tensor

MAX_TRACED = 256  # so that many constants at the end of one long chain do not make the graph quadratic


def ancestry(tensor: Tensor, seen: set[Tensor], inputs_of: Callable[[Tensor], Operands]) -> Iterator[Tensor]:
    """The constants that a constant is made from, each after its own inputs, and then itself. It adds them to `seen`,
    and leaves out what was there."""
    stack = [(tensor, False)]
    while stack:
        tensor, is_ready = stack.pop()
        if is_ready:
            yield tensor
        elif tensor.source and tensor not in seen:
            seen.add(tensor)
            stack.append((tensor, True))
            stack.extend((x, False) for x in reversed(inputs_of(tensor)) if x)


def origin_of(constant: Tensor) -> Json:
    seen: set[Tensor] = set()

    def inputs_of(tensor: Tensor) -> Operands:
        return tensor.source.inputs if tensor.source and len(seen) <= MAX_TRACED else ()

    traced = [x.source.origin for x in ancestry(constant, seen, inputs_of) if x.source]
    if "initializer" in traced[-1]:
        return traced[-1]
    initializers = [origin["initializer"] for origin in traced if "initializer" in origin]
    nodes = {id(origin): origin for origin in traced if "initializer" not in origin}  # one may have several outputs
    return ({"nodes": list(nodes.values())} | ({"initializers": initializers} if initializers else {})
            | ({"truncated": True} if len(seen) > MAX_TRACED else {}))
