"""Builds small ONNX models and imports them. Starting Python takes far longer than a small import, so only
test_onnx.py goes through the program, and the other tests call the importer here."""

import gc
import importlib
import json
import os
import sys

import pytest
from conftest import ROOT, write

onnx = pytest.importorskip("onnx")
np = pytest.importorskip("numpy")
helper, numpy_helper = onnx.helper, pytest.importorskip("onnx.numpy_helper")
sys.path.append(str(ROOT / "tools/importers/onnx"))
arguments, bounds, messages, model = (importlib.import_module(f"onnx_import.{name}")
                                      for name in ("arguments", "bounds", "messages", "model"))
FLOAT, UINT8, INT8, INT32, INT64, STRING, BOOL, FLOAT16 = 1, 2, 3, 6, 7, 8, 9, 10
SHARED = ROOT.parent / "shared"
MODELS = SHARED / "data" / "models"
real = pytest.mark.skipif(not MODELS.is_dir(), reason="the real models are absent")


def node(op, inputs, outputs, **attributes):
    """Operands are separated by spaces, and "-" is an absent one."""
    return helper.make_node(op, *([x.strip("-") for x in names.split()] for names in (inputs, outputs)), **attributes)


def info(name, shape=None, dtype=FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def ints(name, *values):
    return helper.make_tensor(name, INT64, [len(values)], values)


def scalar(name, value, dtype=INT64):
    return helper.make_tensor(name, dtype, [], [value])


def array(name, values, dtype="float32"):
    return numpy_helper.from_array(np.asarray(values, dtype), name)


def external(name, shape, dtype=FLOAT, location="weights.bin", **entries):
    tensor = onnx.TensorProto(name=name, dims=shape, data_type=dtype, data_location=onnx.TensorProto.EXTERNAL)
    for key, value in dict(entries, location=location).items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def body(nodes, inputs, outputs, constants=(), **more):
    """An operand given by name alone has no declared type."""
    inputs, outputs = ([onnx.ValueInfoProto(name=x) if isinstance(x, str) else x for x in xs]
                       for xs in (inputs, outputs))
    return helper.make_graph(nodes, "g", inputs, outputs, constants, **more)


def save(nodes, inputs, outputs=("y",), constants=(), opset=17, functions=(), ir_version=8, **more):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("acme", 1), helper.make_opsetid("com.microsoft", 1)]
    proto = helper.make_model(body(nodes, inputs, outputs, constants, **more), opset_imports=opsets,
                              ir_version=ir_version)
    proto.functions.extend(functions)
    return write("model.onnx", proto.SerializeToString())


def branching(then_nodes, else_nodes, condition="c", outputs="y", **more):
    return node("If", condition, outputs, then_branch=body(then_nodes, [], then_nodes[-1].output),
                else_branch=body(else_nodes, [], else_nodes[-1].output), **more)


def function(name, inputs, outputs, nodes):
    return helper.make_function("acme", name, inputs.split(), outputs.split(), nodes, [helper.make_opsetid("", 17)])


def graphs_in(graph):
    yield graph
    for op in graph["ops"]:
        for inner in op.get("bodies", ()):
            yield from graphs_in(inner["graph"])


def check_wiring(graph, around=None):
    """What holds for every imported graph: names are unique, and what is read is there, in bodies too."""
    tensors = {x["name"]: x for x in graph["tensors"]}
    assert len(tensors) == len(graph["tensors"]) and len({op["name"] for op in graph["ops"]}) == len(graph["ops"])
    outer = {name for name, x in tensors.items() if x.get("outer")}
    constants = {name for name, x in tensors.items() if x.get("constant")}
    assert all("origin" in tensors[name] for name in constants - outer) and (around is None or constants <= outer)
    for name in outer:
        assert all(tensors[name].get(key) == around[name].get(key) for key in ("dtype", "shape", "bounded"))
    ready = {"", *graph["inputs"], *outer, *constants}
    for op in graph["ops"]:
        assert ready.issuperset(op["inputs"]) and not ready.intersection(filter(None, op["outputs"])) and op["origin"]
        ready.update(op["outputs"])
        for inner in op.get("bodies", ()):
            check_wiring(inner["graph"], {name: tensors[name] for name in op["inputs"] if name})
    assert ready == {"", *tensors} and len(set(graph["outputs"]) & ready - outer - constants) == len(graph["outputs"])


def import_here(path, *options):
    try:
        return model.import_model(arguments.parse_arguments([*options, "--", str(path)]))
    finally:
        gc.enable()


def image(path, offsets, size):
    with open("image", "w+b") as file:
        file.seek(size)
        file.write(b"".join(b"%d %s\0" % (offset, name.encode()) for name, offset in offsets.items()))
        file.flush()
        assert import_here(path, f"--image={os.dup(file.fileno())},{size}") == ("", [])
    return np.memmap("image", "uint8", "r", shape=size)


class Imported:
    def run(self, path, *options):
        text, warnings = import_here(path, *options)
        return text, "\n".join(warnings)

    def __init__(self, path, *options):
        text, self.warnings = self.run(path, *options)
        self.graph = json.loads(text)
        check_wiring(self.graph)
        self.ops = self.graph["ops"]
        self.types = [op["type"] for op in self.ops]
        self.attrs = [op.get("attrs", {}) for op in self.ops]
        self.tensors = {tensor["name"]: tensor for tensor in self.graph["tensors"]}
        self.bounded = {name for name, tensor in self.tensors.items() if tensor.get("bounded")}

    def shapes(self, names):
        return [self.tensors[name]["shape"] for name in names.split()]

    def bodies(self, index):
        return {inner["name"]: inner["graph"] for inner in self.ops[index]["bodies"]}


def refusal(path, *options):
    with pytest.raises(messages.Refusal) as caught:
        import_here(path, *options)
    return str(caught.value)
