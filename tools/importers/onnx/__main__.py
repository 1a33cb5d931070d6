"""Prints the graph JSON of an ONNX model: python3 importer [--dim=NAME=N]... [--shape=INPUT=1x2]... -- MODEL

Status 0: the graph is on standard output, and warnings are on standard error. Status 1 (refused) and 2 (wrong
usage): the reason is on standard output, for the caller to word. Status 3: this Python lacks the onnx package.

The program adds --reserved=TYPE,TYPE, the op types that its rules know; --weights, for a graph that holds the elements
of large constants too; or --image=FILE,SIZE, to get the bytes of constants in place of the graph.
"""

import importlib
import os
import sys
import warnings

from onnx_import import crashes
from onnx_import.arguments import parse_arguments
from onnx_import.messages import Misuse, Refusal, one_line

DONE, REFUSED, MISUSED, LACKS_ONNX = range(4)


def answer(status: int, text: str) -> int:
    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
    sys.stdout.buffer.flush()
    return status


def run() -> int:
    warnings.simplefilter("ignore")  # standard error is for warnings about the model
    try:
        importlib.import_module("onnx")
    except Exception:  # a package that does not match its protobuf or NumPy raises more than ImportError
        return LACKS_ONNX
    from onnx_import.model import import_model
    try:
        arguments = parse_arguments(sys.argv[1:])
        graph, notes = import_model(arguments)
    except Refusal as refusal:
        return answer(MISUSED if isinstance(refusal, Misuse) else REFUSED, str(refusal))
    except MemoryError:
        return answer(REFUSED, "there is not enough memory to read the model")
    except Exception as error:  # a damaged file can break any assumption, ours or the onnx package's
        return answer(REFUSED, f"{crashes.place()} cannot be imported: {type(error).__name__}: {one_line(error)}")
    for note in notes:
        sys.stderr.buffer.write(b"npurules: %s: warning: %s\n" % (os.fsencode(arguments.model), note.encode()))
    sys.stderr.buffer.flush()
    return answer(DONE, graph)


if __name__ == "__main__":
    try:
        sys.exit(crashes.supervise(run))
    except Refusal as crash:
        sys.exit(answer(REFUSED, str(crash)))
