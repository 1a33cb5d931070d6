"""What --dim and --shape say about the dimensions that a model leaves open."""

from collections.abc import Sequence
from typing import Optional

from .arguments import Arguments
from .bounds import identity
from .expressions import evaluate, variables
from .graphs import Declared, Graph
from .messages import Refusal, flag, listed, nearest, quoted, shape_text
from .tensors import DTYPES, Claim, Name, Partial, Shape, Tensor, dtype_name


def shape_flag(name: str, shape: Optional[Sequence[object]]) -> str:
    """A --shape for the user to complete, with N for each open size."""
    sizes = "NxN..." if shape is None else "x".join(str(int(n)) if isinstance(n, int) else "N" for n in shape)
    return flag("shape", name, sizes)


def _dtype_named(name: str) -> int:
    numbers = {dtype.name: number for number, dtype in DTYPES.items()}
    if name not in numbers:
        raise Refusal(f"--shape: ONNX has no element type {quoted(name)}" + nearest(name, numbers, list(numbers)))
    return numbers[name]


def _names(declarations: Sequence[Declared]) -> list[str]:
    return list(dict.fromkeys(dim for stated in declarations for dim in stated.shape or () if isinstance(dim, str)))


class Dimensions:
    def __init__(self, arguments: Arguments, main: Graph, functions: Sequence[Graph]) -> None:
        self.shapes = arguments.shapes
        self.declared = {name: main.declared[name] for name in main.inputs
                         if name not in main.initializers or name in self.shapes}
        self.written = {name for graph in main.nested() for node in graph.nodes for name in node.outputs}
        self._check_names(arguments, main, functions)
        implied: dict[str, set[int]] = {}
        for name, shape in self.shapes.items():
            if name in self.declared:
                self._check_shape(name, shape)
                for dim, size in zip(self.declared[name].shape or (), shape):
                    if isinstance(dim, str) and dim != "?":
                        implied.setdefault(dim, set()).add(size)
        # Exporters give one name to dimensions that differ, so a --shape that disagrees holds for its input alone.
        self.sizes = {dim: min(sizes) for dim, sizes in implied.items() if len(sizes) == 1} | arguments.dims
        self.observed: dict[str, Optional[int]] = {}
        self.evaluated: dict[str, Optional[int]] = {}
        self.of_inputs = {word for name in _names(list(self.declared.values())) for word in (name, *variables(name))}
        self.private = {dim: size for dim, size in arguments.dims.items() if dim not in self.of_inputs}
        self.dtypes = {name: _dtype_named(text) for name, text in arguments.dtypes.items()}  # and see guesses.py
        self.guessed: list[str] = []

    def _check_names(self, arguments: Arguments, main: Graph, functions: Sequence[Graph]) -> None:
        graphs = [graph for top in (main, *functions) for graph in top.nested()]
        names = _names([stated for graph in graphs for stated in graph.declared.values()])
        known = {*names, *(word for name in names for word in variables(name))}
        for name in arguments.dims:
            if name not in known:
                hint = nearest(name, known, _names(list(self.declared.values())) or names)
                raise Refusal(f"--dim: the model has no dimension {quoted(name)}"
                              + (hint or "; none has a name, so use --shape INPUT=SIZES for any that is open"))
        for name in self.shapes:
            if name in main.initializers and name not in main.inputs:
                raise Refusal(f"--shape: {quoted(name)} has an initializer, so it is a constant with a fixed shape")
            if name not in self.declared and name not in self.written:
                raise Refusal(f"--shape: the model has no input {quoted(name)}"
                              + nearest(name, self.declared, list(self.declared)))

    def _check_shape(self, name: str, shape: Shape) -> None:
        stated = self.declared[name].shape
        # Some exporters write 0 for a dimension that they do not know.
        if stated is not None and (len(stated) != len(shape) or any(
                isinstance(dim, int) and dim not in (0, size) for dim, size in zip(stated, shape))):
            raise Refusal(f"--shape gives input {quoted(name)} the shape {shape_text(shape)}, but the model "
                          f"declares {shape_text(stated)}; only its open dimensions can be chosen")

    def _size(self, dim: str) -> Optional[int]:
        if dim not in self.evaluated:
            self.evaluated[dim] = evaluate(dim, self.sizes)
        return self.evaluated[dim]

    def bind(self, stated: Declared, guess: bool = False) -> Partial:
        """A declared type with its names replaced; under `guess`, also those that only other tensors have shown."""
        if stated.shape is None:
            return Partial(stated.dtype)
        sizes = [self._size(dim) if isinstance(dim, str) else dim for dim in stated.shape]
        return Partial(stated.dtype, [self.observed.get(dim) if guess and size is None and isinstance(dim, str)
                                      else size for dim, size in zip(stated.shape, sizes)])

    def chosen(self, dim: object) -> Optional[int]:
        """What --dim says of a size that depends on data. Exporters reuse the names of the inputs' dimensions for such
        sizes, so those names say nothing."""
        return evaluate(dim, self.private) if isinstance(dim, str) else None

    def can_choose(self, dim: object) -> bool:
        return isinstance(dim, str) and self.of_inputs.isdisjoint([dim, *variables(dim)])

    def observe(self, stated: Declared, shape: Shape) -> None:
        """Notes the sizes that names turn out to have. A name seen with two sizes means nothing."""
        for dim, size in zip(stated.shape or (), shape):
            if isinstance(dim, str) and dim != "?":
                seen = self.observed.setdefault(dim, size)
                if seen is not None and identity(seen) != identity(size):
                    self.observed[dim] = None

    def inputs(self) -> list[Tensor]:
        """The graph inputs, or one refusal that names everything still open."""
        tensors = []
        problems: dict[str, str] = {}  # by the flag that mends each
        for name, stated in self.declared.items():
            if stated.kind != "tensor":
                raise Refusal(f"input {quoted(name)} is of {stated.kind} type; only tensors can be planned")
            if stated.dtype not in DTYPES:
                raise Refusal(f"input {quoted(name)} is {dtype_name(stated.dtype)} of no known width")
            if self.dtypes.get(name, stated.dtype) != stated.dtype:
                raise Refusal(f"--shape cannot change the type of input {quoted(name)}, {dtype_name(stated.dtype)}")
            shape = self.shapes.get(name, self.bind(stated).shape)
            if shape is None:
                problems[shape_flag(name, None)] = f"input {quoted(name)} has no declared shape"
                continue
            unbound = {axis: dim for axis, (dim, size) in enumerate(zip(stated.shape or (), shape)) if size is None}
            unnamed = [str(axis) for axis, dim in unbound.items() if dim is None]
            if unnamed:
                problems[shape_flag(name, shape)] = (f"input {quoted(name)} {shape_text(stated.shape)} has no size "
                                                     f"and no name for dimension {' and '.join(unnamed)}")
            for dim in unbound.values():
                if isinstance(dim, str):
                    problems.setdefault(flag("dim", dim, "N"),
                                        f"dimension {quoted(dim)} of input {quoted(name)} is not bound")
            tensors.append(Tensor(Name(name, Claim.MAIN), stated.dtype, tuple(size or 0 for size in shape)))
        if problems:
            raise Refusal(listed([f"{problem}: give {remedy}" for remedy, problem in problems.items()], "; "))
        return tensors
