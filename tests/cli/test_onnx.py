"""The ONNX importer, through the program. NPURULES_PYTHON chooses the onnx package under test."""

import json
import os
import subprocess
import sys

import pytest
from conftest import ROOT, compile_graph, npurules, write

onnx = pytest.importorskip("onnx")
helper = onnx.helper
FLOAT, INT64, BOOL = 1, 7, 9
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


def external(name, shape, dtype=FLOAT):
    tensor = onnx.TensorProto(name=name, dims=shape, data_type=dtype, data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="weights.bin")
    return tensor


def body(nodes, inputs, outputs, constants=(), **more):
    """An operand given by name alone has no declared type."""
    inputs, outputs = ([onnx.ValueInfoProto(name=x) if isinstance(x, str) else x for x in xs]
                       for xs in (inputs, outputs))
    return helper.make_graph(nodes, "g", inputs, outputs, constants, **more)


def save(nodes, inputs, outputs=("y",), constants=(), opset=17, functions=(), **more):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("acme", 1), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(body(nodes, inputs, outputs, constants, **more), opset_imports=opsets)
    model.functions.extend(functions)
    return write("model.onnx", model.SerializeToString())


class Imported:
    def __init__(self, path, *arguments):
        done = npurules("import", path, *arguments)
        self.warnings, self.graph = done.stderr, json.loads(done.stdout)
        self.ops = self.graph["ops"]
        self.types = [op["type"] for op in self.ops]
        self.tensors = {tensor["name"]: tensor for tensor in self.graph["tensors"]}

    def shapes(self, names):
        return [self.tensors[name]["shape"] for name in names.split()]


def refusal(path, *arguments, status=1):
    done = npurules("import", path, *arguments, status=status)
    assert done.stdout == "" and "Traceback" not in done.stderr and done.stderr.count("\n") <= 2
    return done.stderr


def test_weights_are_never_opened_or_materialised():
    os.mkfifo("weights.bin")  # opening it would block
    sparse = helper.make_sparse_tensor(helper.make_tensor("s", FLOAT, [1], [1]), ints("at", 3), [2**20])
    stripped = onnx.TensorProto(name="b", dims=[1], data_type=FLOAT)
    nodes = [node("Transpose", "w", "t"), node("MatMul", "x t", "m"), node("ConstantOfShape", "size", "huge"),
             node("MatMul", "m huge", "p"), node("Constant", "", "c", value=external("", [1])),
             node("Sum", "p s b c", "y")]
    result = Imported(save(nodes, [info("x", [1, 8]), info("w", [2**20, 8])], sparse_initializer=[sparse],
                           constants=[external("w", [2**20, 8]), ints("size", 2**20, 2**20), stripped]))
    assert result.graph["inputs"] == ["x"] and result.types == ["MatMul", "MatMul", "Sum"]
    assert {name: x["shape"] for name, x in result.tensors.items() if x.get("constant")} == {
        "t": [8, 2**20], "huge": [2**20, 2**20], "s": [2**20], "b": [1], "c": [1]}


def test_shape_arithmetic_is_folded():
    nodes = [node("Shape", "x", "s"), node("Gather", "s one", "n"), node("Range", "one n one", "r"),  # 1..5
             node("Slice", "r last first zero back", "odd"), node("Div", "minus7 two", "q"), node("Neg", "q", "three"),
             node("Cast", "three", "f", to=FLOAT), node("Cast", "f", "i", to=INT64),
             node("Concat", "odd i last", "target", axis=0), node("Reshape", "x target", "y")]
    constants = [scalar("one", 1), ints("last", -1), ints("first", -2**63), ints("zero", 0), ints("back", -2),
                 ints("minus7", -7), ints("two", 2)]
    result = Imported(save(nodes, [info("x", [15, 6])], constants=constants))
    assert result.types == ["Reshape"] and result.shapes("y") == [[5, 3, 1, 3, 2]]


def test_ops_that_old_packages_do_not_know():
    nodes = [node("ReduceMean", "x axis", "mean", keepdims=0), node("Split", "x", "a b", axis=3, num_outputs=2),
             node("Pad", "x pads - axis", "padded"), node("Resize", "x - - size", "resized", axes=[2]),
             node("AveragePool", "x", "pooled", kernel_shape=[2, 2], dilations=[3, 3]), node("Gelu", "x", "g"),
             node("Einsum", "x g", "e", equation="...ij,...kj->...ik"), node("Cast", "x", "y", to=17)]
    result = Imported(save(nodes, [info("x", [1, 2, 5, 7])], opset=20,
                           constants=[ints("axis", 1), ints("pads", 1, 2), ints("size", 9)]))
    assert result.shapes("mean a b padded resized pooled e") == [
        [1, 5, 7], [1, 2, 5, 4], [1, 2, 5, 3], [1, 5, 5, 7], [1, 2, 9, 7], [1, 2, 2, 4], [1, 2, 5, 5]]
    assert result.tensors["y"]["dtype"] == "float8_e4m3fn"


def open_model():
    inputs = [info("x", ["batch", "cache+seq"]), info("mask", ["batch", "cache+seq"]),
              info("z", ["a=b", "0+cache_length+cache+seq"]), info("u", [-1, None, 3])]
    return save([node("Relu", "x", "y")], inputs)


def test_dimensions_are_bound_by_name_expression_and_shape():
    result = Imported(open_model(), "--dim", "cache+seq=2", "--dim", "a=b=5", "--dim", "cache_length=7",
                      "--shape", "mask=4x9", "--shape", "u=1x2x3")
    assert result.shapes("x mask z u y") == [[4, 2], [4, 9], [5, 9], [1, 2, 3], [4, 2]] and not result.warnings


@pytest.mark.parametrize("arguments, status, words", [
    ([], 1, ['dimension "batch" of input "x"', "--dim batch=N", "--dim cache+seq=N", "--shape u=NxNx3"]),
    (["--dim", "bacth=1"], 1, ['no dimension "bacth"; did you mean "batch"?']),
    (["--shape", "Mask=1x1"], 1, ['no input "Mask"; did you mean "mask"?']),
    (["--shape", "u=1x2x4"], 1, ["[1,2,4]", "[?,?,3]"]),
    (["--dim", "batch=-1"], 2, ["NAME=N", '"batch=-1"']),
    (["--shape", "u=1xx3"], 2, ["1x3x224x224"]),
    (["--dim", "batch=1", "--dim", "batch=2"], 2, ["two different values"]),
])
def test_bad_bindings(arguments, status, words):
    message = refusal(open_model(), *arguments, status=status)
    assert all(word in message for word in words), message


def test_wrong_declaration_warns():
    result = Imported(save([node("Relu", "x", "y", name="act")], [info("x", [2, 3])], [info("y", [6])]))
    assert result.shapes("y") == [[2, 3]]
    assert result.warnings == ('npurules: model.onnx: warning: node "act" (Relu) gives "y" as float32 [2,3], which is '
                               "used, but the model declares float32 [6]\n")


def test_shape_that_depends_on_data():
    path = save([node("NonZero", "x", "y", name="find")], [info("x", [4, 4])], [info("y", [2, "hits"], INT64)])
    assert Imported(path).shapes("y") == [[2, 16]]
    assert Imported(path, "--dim", "hits=9").shapes("y") == [[2, 9]]


def test_other_domains():
    nodes = [node("Concat", "x x", "c", domain="acme"), node("Reshape", "c", "r", domain="acme"),
             node("Counter", "", "n", domain="acme"), node("QuantizeLinear", "r scale", "q"),
             node("QLinearGlobalAveragePool", "q scale - scale -", "y", domain="com.microsoft", channels_last=1)]
    path = save(nodes, [info("x", ["b", 4])], constants=[scalar("scale", 1, FLOAT)],
                value_info=[info("c", ["2*b", 4]), info("n", [], INT64)])
    assert 'node "n1" (Reshape)' in (message := refusal(path, "--dim", "b=3")) and "--shape r=" in message
    result = Imported(path, "--dim", "b=3", "--shape", "r=1x2x3x4")
    assert result.types == ["acme.Concat", "acme.Reshape", "Counter", "QuantizeLinear", "QLinearGlobalAveragePool"]
    assert result.shapes("c y") == [[6, 4], [1, 1, 1, 4]] and result.tensors["y"]["dtype"] == "uint8"
    assert {op["action"] for op in compile_graph(result.graph)["ops"]} == {"kernel"}


def test_random_ops_are_neither_folded_nor_views():
    nodes = [node("RandomNormal", "", "r", shape=[4]), node("Dropout", "w half yes", "d -"),
             node("Dropout", "r half no", "a"), node("Dropout", "a half training", "y mask")]
    constants = [external("w", [4]), scalar("half", 0.5, FLOAT), scalar("yes", 1, BOOL), scalar("no", 0, BOOL)]
    result = Imported(save(nodes, [info("training", [], BOOL)], ["y", "d"], constants))
    assert result.types == ["RandomNormal", "TrainingDropout", "Dropout", "TrainingDropout"]
    assert result.ops[1]["outputs"] == ["d", ""] and result.tensors["mask"]["dtype"] == "bool"


def test_names_order_and_odd_outputs():
    odd = '输出"*/\\'
    nodes = [node("Neg", "b", odd, name="same"), node("Relu", "x", "a", name="same"), node("Abs", "a", "b"),
             node("Shape", "x", "s"), node("Exp", "x", "e", name="n2")]
    result = Imported(save(nodes, [info("x", [4])], [odd, "s", "x", odd]))
    assert [op["name"] for op in result.ops] == ["n1", "n2_", "n0", "n2", "s/output"]
    assert result.graph["outputs"] == [odd, "s", "x"]
    assert {odd, "s", "x"} <= {tensor["name"] for tensor in compile_graph(result.graph)["tensors"]}


def test_functions_are_inlined():
    joined = node("Concat", "t a", "out")
    joined.attribute.add(name="axis", ref_attr_name="along", type=onnx.AttributeProto.INT)
    function = helper.make_function("acme", "Twice", ["a", "low"], ["out"], [node("Clip", "a low", "t"), joined],
                                    [helper.make_opsetid("", 17)])
    default = helper.make_attribute("along", 1).SerializeToString()
    function.MergeFromString(bytes([11 << 3 | 2, len(default)]) + default)  # attribute_proto, which 1.12 cannot name
    nodes = [node("Twice", "x", "f/t", domain="acme", name="f", along=0), node("Twice", "f/t", "y", domain="acme")]
    result = Imported(save(nodes, [info("x", [2, 3])], functions=[function]))
    assert [op["name"] for op in result.ops] == ["f/n0", "f/n1", "n1/n0", "n1/n1"]
    assert result.ops[0]["inputs"] == ["x", ""] and result.shapes("y") == [[4, 6]] and len(result.tensors) == 5
    function.node[0].CopyFrom(node("Twice", "a", "t", domain="acme"))
    assert "from within itself" in refusal(save(nodes, [info("x", [2, 3])], functions=[function]))


def branching(then_nodes, else_nodes, condition="c", outputs="y", **more):
    return node("If", condition, outputs, then_branch=body(then_nodes, [], then_nodes[-1].output),
                else_branch=body(else_nodes, [], else_nodes[-1].output), **more)


def test_if_keeps_what_its_bodies_read_alive():
    inner = branching([node("Neg", "early", "p")], [node("Neg", "x", "q")], outputs="e")
    chain = [node("Exp", "x", "t0"), *(node("Exp", f"t{i}", f"t{i + 1}") for i in range(9))]
    nodes = [node("Relu", "x", "early"), node("Exp", "x", "later"), branching(chain, [inner], outputs="chosen"),
             node("Add", "chosen later", "y")]
    result = Imported(save(nodes, [info("x", [1000]), info("c", [], BOOL)]))
    assert result.types == ["Relu", "Exp", "If", "Add"] and sorted(result.ops[2]["inputs"]) == ["c", "early", "x"]
    assert result.ops[2]["workspaces"] == [4096 + 4608]  # "e" and the inner If's padded workspace; the chain needs less
    plan = compile_graph(result.graph)
    spans = sorted([(x["offset"], x["size"]) for x in plan["tensors"] if x["name"] in ("early", "later", "chosen")]
                   + [(plan["ops"][2]["workspaces"][0], 4096 + 4608)])
    assert len(spans) == 4 and all(a + size <= b for (a, size), (b, _) in zip(spans, spans[1:]))


def test_if_with_branches_of_different_shapes():
    def model(condition, size):
        nodes = [branching([node("Squeeze", "x zero", "a")], [node("Relu", "x", "b")], condition, name="pick")]
        return save(nodes, [info("x", [size, 3]), info("c", [], BOOL)], ["y"], [ints("zero", 0), scalar("k", 1, BOOL)])

    assert Imported(model("k", 1)).shapes("y") == [[3]]
    assert 'node "pick" (If)' in (message := refusal(model("c", 1))) and "different shapes" in message
    assert "writes 12 bytes" in refusal(model("c", 1), "--shape", "y=2")
    result = Imported(model("c", 2))
    assert result.shapes("y") == [[2, 3]] and "then_branch would fail" in result.warnings


def test_loop():
    def model(step, limit="five", condition="Identity"):
        graph = body([node(condition, "go", "again"), step, node("Neg", "next", "each")], ["i", "go", "state"],
                     ["again", "next", "each"])
        return save([node("Loop", f"{limit} yes x", "y all", body=graph, name="loop")],
                    [info("x", [2]), info("outer", [2]), info("n", [], INT64)], ["y", "all"],
                    [scalar("five", 5), scalar("yes", 1, BOOL)])

    add = node("Add", "state outer", "next")
    result = Imported(model(add))
    assert result.shapes("y all") == [[2], [5, 2]] and not result.warnings
    assert result.ops[0]["inputs"] == ["five", "yes", "x", "outer"] and result.ops[0]["workspaces"] == [6 * 512]
    assert "may stop early" in Imported(model(add, condition="Not")).warnings
    assert "--shape all=Nx2" in refusal(model(add, limit="n"))
    assert "from float32 [2] to float32 [4]" in refusal(model(node("Concat", "state outer", "next", axis=0)))


def test_scan():
    graph = body([node("Add", "sum item", "next"), node("Mul", "next outer", "each")], ["sum", "item"],
                 ["next", "each"])
    scan = node("Scan", "zero x", "y all", body=graph, num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1])
    result = Imported(save([scan], [info("zero", [3]), info("x", [3, 7]), info("outer", [2, 1])], ["y", "all"]))
    assert result.shapes("y all") == [[3], [2, 3, 7]]
    assert result.ops[0]["inputs"] == ["zero", "x", "outer"] and result.ops[0]["workspaces"] == [4 * 512]


@pytest.mark.parametrize("nodes, words", [
    ([node("Neg", "a", "y"), node("Neg", "b", "a"), node("Neg", "a", "b")], 'node "n1" (Neg) is part of a cycle'),
    ([node("Neg", "ghost", "y")], 'node "n0" (Neg) reads "ghost"'),
    ([node("Neg", "x", "y"), node("Abs", "x", "y")], 'node "n1" (Abs) writes "y", which is already defined'),
    ([node("Neg", "x", "z")], 'graph output "y" is not written'),
    ([node("MatMul", "x x", "y")], 'node "n0" (MatMul) cannot run on the shapes [2,3], [2,3]'),
    ([node("Reshape", "x five", "y")], "6 elements do not fill the shape [5]"),
    ([node("Reshape", "x absent", "y")], '"absent", which is not in the file'),
    ([node("Optional", "x", "y")], 'node "n0" (Optional) has an output of optional type'),
    ([node("ConvTranspose", "x five", "y", strides=[0])], 'node "n0" (ConvTranspose)'),
])
def test_malformed_graphs(nodes, words):
    assert words in refusal(save(nodes, [info("x", [2, 3])], ["y"], [ints("five", 5), external("absent", [2], INT64)]))


@pytest.mark.parametrize("content, words", [
    (b"", "empty"), (b"\x3a\x7f\x01", "damaged"), (b"\x08\x08", "no graph"), (b"version https://git-lfs", "Git LFS"),
])
def test_damaged_files(content, words):
    assert words in refusal(write("model.onnx", content))


@pytest.mark.parametrize("package, status, output", [
    ("raise ImportError", 3, b""), ("import os; os.abort()", 1, b"the model crashed the onnx package"),
])
def test_package_that_is_missing_or_crashes(package, status, output):
    write("stub/onnx.py", package)
    done = subprocess.run([sys.executable, "-B", ROOT / "importer", "--", "model.onnx"], capture_output=True,
                          env={**os.environ, "PYTHONPATH": "stub"})
    assert (done.returncode, done.stdout.partition(b" (")[0], done.stderr) == (status, output, b"")


def test_long_chain_in_reverse_order():
    nodes = [node("Softmax", f"t{i}", f"t{i + 1}") for i in reversed(range(20000))]
    result = Imported(save(nodes, [info("t0", [4])], ["t20000"]))
    assert [op["outputs"] for op in result.ops] == [[f"t{i + 1}"] for i in range(20000)]


@real
@pytest.mark.parametrize("name", sorted(path.stem for path in MODELS.glob("*.json")))
def test_real_models_give_their_json(name):
    dims = ["--dim=batch=1", "--dim=cache+seq=1", "--dim=cache_length=1023"] if name == "phi35_decoder" else []
    result = Imported(MODELS / f"{name}.onnx", *dims)
    for op in result.ops:
        if op["type"] != "Concat":
            op.pop("attrs", None)
        op.pop("workspaces", None)
    assert result.graph == json.loads((MODELS / f"{name}.json").read_text())
    assert result.warnings.count("warning:") == {"albert": 2, "ultraface": 1}.get(name, 0)


@real
@pytest.mark.parametrize("name, arguments, shapes", [
    ("qlstm_scan", ["--shape=input=5x3"], [[5, 3]]),
    ("silero_vad", ["--shape=input=1x576", "--shape=state=2x1x128"], [[1, 1], [2, 1, 128]]),
])
def test_real_models_with_bodies_compile(name, arguments, shapes):
    result = Imported(MODELS / f"{name}.onnx", *arguments)
    assert result.shapes(" ".join(result.graph["outputs"])) == shapes
    compile_graph(MODELS / f"{name}.onnx", *arguments)
    judge = [sys.executable, SHARED / "conformance" / "check_compile.py", write("graph.json", result.graph), "out"]
    assert subprocess.run(judge).returncode == 0
