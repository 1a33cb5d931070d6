"""From a file to graph JSON: read the structure, bind the inputs, resolve the nodes, write."""

import gc
import os
from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path

import onnx

from . import crashes
from .arguments import Arguments
from .constants import folder_of
from .dimensions import Dimensions
from .graphs import Graph, Proto, check_inlined_size, read_functions, read_graph, read_opsets, text
from .guesses import TypeFound
from .image import write_image
from .messages import Refusal, flag, listed, quoted, shape_text
from .names import Namer
from .ops import Resolved
from .scopes import Scope, finish
from .storage import without_growth
from .tensors import STRING
from .walker import Walker
from .writer import graph_json

MAX_FILE_BYTES = 2**31  # protobuf's limit
MAX_WARNINGS = 20  # one wrong dimension name makes every declaration after it wrong


def _load(path: str) -> Proto:
    """Parses the bytes itself, since onnx.load guesses formats and looks for external data."""
    try:
        if os.path.getsize(path) >= MAX_FILE_BYTES:
            raise Refusal("an ONNX file must be below 2 GiB; save the model with its weights as external data")
        data = Path(path).read_bytes()
    except OSError as error:
        raise Refusal(f"cannot be read: {error.strerror}") from None
    if not data:
        raise Refusal("the file is empty")
    if data.startswith(b"version https://git-lfs"):
        raise Refusal("this is a Git LFS pointer; fetch the model with `git lfs pull`")
    try:
        model = onnx.ModelProto.FromString(data)
    except MemoryError:
        raise
    except Exception:  # each implementation of protobuf raises its own kinds
        raise Refusal("this is not an ONNX model, or it is damaged or cut short") from None
    if not model.graph.output:
        raise Refusal("this is not a whole ONNX model: it has no graph with outputs")
    return model


def _surprises(model: Proto, graph: Graph, resolved: Resolved) -> Iterator[str]:
    """What is planned as the file says, although that is rarely what its user wants."""
    for tensor in resolved.inputs:
        if tensor.shape[:1] == (0,) or 0 in tensor.shape and 0 in (graph.declared[tensor.name.text].shape or ()):
            yield (f"input {quoted(tensor.name.text)} has the shape {shape_text(tensor.shape)}, so it is empty and "
                   "gets no memory; if 0 stands for an open size, such as the batch, give it with --shape or --dim")
    tensors = dict.fromkeys(x for inner in resolved.nested() for x in inner.tensors())
    strings = [quoted(x.name.text) for x in tensors if x.dtype == STRING]
    if strings:
        yield f"string tensors are planned as fixed-size handles, without room for their text: {listed(strings)}"
    # Before version 4 of the format, every initializer had to be listed as an input.
    given = {x.name.text for x in resolved.inputs}
    defaults = [quoted(name) for name in graph.inputs if name not in given]
    if defaults and model.ir_version >= 4:
        yield ("inputs that have an initializer are planned as constants, so a caller cannot override them: "
               f"{listed(defaults)}; --shape makes one an input")


def _resolve(model: Proto, graph: Graph, arguments: Arguments) -> tuple[Resolved, list[str]]:
    functions, folder = read_functions(model), folder_of(arguments.model)
    check_inlined_size(graph, functions)
    opsets = ({"": 1} if model.ir_version in (1, 2) else {}) | read_opsets(model)  # they came with version 3
    dimensions = Dimensions(arguments, graph, [function.graph for function in functions.values()])
    inputs = dimensions.inputs()
    while True:  # each pass but the last settles one guess, and each guess is for a --shape
        scope = Scope(ChainMap({x.name.text: x for x in inputs}), graph.declared, opsets, [])
        walker = Walker(dimensions, functions, folder, arguments.reserved)
        try:
            walker.run(graph, scope)
            break
        except TypeFound as found:
            dimensions.dtypes[found.name] = found.dtype
            dimensions.guessed.clear()
            dimensions.observed.clear()
    crashes.note_place("")
    for name in dimensions.guessed:
        example = flag("shape", name, "float32:" + "x".join(map(str, dimensions.shapes[name])))
        raise Refusal(f"nothing tells the element type of {quoted(name)}; declare it, or give it as in {example}")
    outputs = finish(graph, scope, list(dict.fromkeys(graph.outputs)))
    return without_growth(Resolved(inputs, outputs, scope.ops)), walker.context.warnings


def import_model(arguments: Arguments) -> tuple[str, list[str]]:
    """The graph JSON and the warnings; or neither, where the arguments ask for an image."""
    gc.disable()  # nearly everything made here lives to the end, so collecting would only rescan it
    model = _load(arguments.model)
    graph = read_graph(model.graph)
    if "" in graph.inputs:
        raise Refusal("a graph input has no name")
    resolved, notes = _resolve(model, graph, arguments)
    if arguments.image:
        write_image(*arguments.image, Namer(graph).tensors(resolved, {}, True))
        return "", []
    warnings = list(dict.fromkeys([*_surprises(model, graph, resolved), *notes]))
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [f"{len(warnings) - MAX_WARNINGS} more warnings are not shown"]
    name = text(os.fsencode(Path(arguments.model).stem))
    return graph_json(name, resolved, Namer(graph), arguments.with_weights), warnings
