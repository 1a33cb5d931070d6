"""From a file to graph JSON: read the structure, bind the inputs, resolve the nodes, write."""

import gc
import os
from collections import ChainMap
from pathlib import Path

import onnx

from . import crashes
from .arguments import Arguments
from .dimensions import Dimensions
from .graphs import Proto, read_functions, read_graph, read_opsets, text
from .messages import Refusal, quoted
from .tensors import Op, Tensor
from .walker import Scope, Walker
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


def _output(name: str, scope: Scope) -> Tensor:
    """A graph output needs its own name and a place in the arena, so a constant or an alias is copied into it."""
    source = scope.tensors.get(name)
    if source is None:
        raise Refusal(f"graph output {quoted(name)} is not written by any node")
    if source.name == name and not source.constant:
        return source
    if source.name == name:
        source.name += "/constant"
    output = Tensor(name, source.dtype, source.shape)
    scope.ops.append(Op(f"{name}/output", "Identity", [source], [output]))
    return output


def import_model(arguments: Arguments) -> tuple[str, list[str]]:
    """The graph JSON and the warnings."""
    gc.disable()  # nearly everything made here lives to the end, so collecting would only rescan it
    model = _load(arguments.model)
    graph, functions = read_graph(model.graph), read_functions(model)
    if "" in graph.inputs:
        raise Refusal("a graph input has no name")
    dimensions = Dimensions(arguments, graph, [function.graph for function in functions.values()])
    inputs = dimensions.inputs()
    opsets = ({"": 1} if model.ir_version in (1, 2) else {}) | read_opsets(model)  # they came with version 3
    scope = Scope(ChainMap({x.name: x for x in inputs}), graph.declared, opsets, [])
    walker = Walker(dimensions, functions)
    walker.run(graph, scope)
    crashes.note_place("")
    outputs = [_output(name, scope) for name in dict.fromkeys(graph.outputs)]
    warnings = list(dict.fromkeys(walker.warnings))
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [f"{len(warnings) - MAX_WARNINGS} more warnings are not shown"]
    return graph_json(text(os.fsencode(Path(arguments.model).stem)), inputs, outputs, scope.ops), warnings
