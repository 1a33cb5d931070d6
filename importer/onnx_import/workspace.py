"""How many bytes the tensors of a body need."""

from collections.abc import Sequence

from .tensors import Op, Tensor

# The importer does not know the target, so it pads as the most demanding one does in its arena.
ALIGNMENT = 512
TAIL = 32


def _padded(size: int) -> int:
    return -(-(size + TAIL) // ALIGNMENT) * ALIGNMENT if size else 0


class _Memory:
    """Hands out addresses in constant time, reusing the latest free gap of the smallest size class that fits."""

    def __init__(self) -> None:
        self.top = self.peak = 0
        self.classes: dict[int, dict[int, None]] = {}  # the starts of the gaps, by the bit length of their size
        self.end_of: dict[int, int] = {}
        self.start_of: dict[int, int] = {}

    def _remove_gap(self, start: int) -> int:
        end = self.end_of.pop(start)
        del self.start_of[end], self.classes[(end - start).bit_length()][start]
        return end

    def take(self, size: int) -> int:
        for bits in sorted(self.classes):
            start = next(reversed(self.classes[bits]), None)
            if start is not None and self.end_of[start] - start >= size:
                self.release(start + size, self._remove_gap(start))
                return start
        self.top += size
        self.peak = max(self.peak, self.top)
        return self.top - size

    def release(self, start: int, end: int) -> None:
        if start == end:
            return
        if end in self.end_of:
            end = self._remove_gap(end)
        if start in self.start_of:
            start = self.start_of[start]
            self._remove_gap(start)
        if end == self.top:
            self.top = start
        else:
            self.end_of[start], self.start_of[end] = end, start
            self.classes.setdefault((end - start).bit_length(), {})[start] = None


def workspace_of(op: Op) -> int:
    """An op's bodies run one at a time, so they share it."""
    return max((workspace_size(body.inputs, body.ops, body.outputs) for body in op.bodies.values()), default=0)


def workspace_size(inputs: Sequence[Tensor], ops: Sequence[Op], results: Sequence[Tensor]) -> int:
    """The extent of an actual layout: the most bytes live at once might not be enough to place them.

    Inputs and results last to the end, when one iteration's results are copied to the next one's inputs.
    """
    last_use = {x: step for step, op in enumerate(ops) for x in (*op.inputs, *op.outputs)}
    last_use.update(dict.fromkeys((*inputs, *results), len(ops)))
    memory = _Memory()
    endings: dict[int, list[tuple[int, int]]] = {}

    def place(size: int, until: int) -> None:
        if size:
            start = memory.take(_padded(size))
            endings.setdefault(until, []).append((start, start + _padded(size)))

    for tensor in inputs:
        place(tensor.size, len(ops))
    for step, op in enumerate(ops):
        for output in filter(None, op.outputs):
            place(output.size, last_use[output])
        place(workspace_of(op), step)
        for start, end in endings.pop(step, ()):
            memory.release(start, end)
    return memory.peak
