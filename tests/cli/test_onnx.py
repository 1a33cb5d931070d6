"""The ONNX importer, through the program. NPURULES_PYTHON chooses the onnx package under test."""

import json
import os
import subprocess
import sys

import onnx_models
import pytest
from conftest import ROOT, compile_graph, npurules, write
from onnx_models import (BOOL, FLOAT, INT64, MODELS, SHARED, STRING, UINT8, array, body, branching, external, function,
                         helper, info, ints, node, np, onnx, real, save, scalar)


class Imported(onnx_models.Imported):
    def run(self, path, *options):
        done = npurules("import", path, *options)
        return done.stdout, done.stderr


def refusal(path, *options, status=1):
    done = npurules("import", path, *options, status=status)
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


def test_other_domains():
    nodes = [node("Concat", "x x", "c", domain="acme"), node("Reshape", "c", "r", domain="acme"),
             node("Counter", "", "n", domain="acme"), node("QuantizeLinear", "r scale", "q"),
             node("QLinearGlobalAveragePool", "q scale - scale -", "y", domain="com.microsoft", channels_last=1)]
    path = save(nodes, [info("x", ["b", 4])], constants=[scalar("scale", 1, FLOAT)],
                value_info=[info("c", ["2*b", 4]), info("n", [], INT64)])
    assert 'node "n1" (Reshape)' in (message := refusal(path, "--dim", "b=3")) and "--shape r=" in message
    result = Imported(path, "--dim", "b=3", "--shape", "r=float32:1x2x3x4")
    assert result.types == ["acme.Concat", "acme.Reshape", "Counter", "QuantizeLinear", "QLinearGlobalAveragePool"]
    assert result.bounded == {"c", "r", "q", "y"} and result.shapes("c y") == [[6, 4], [1, 1, 1, 4]]
    assert result.tensors["y"]["dtype"] == "uint8"
    assert [op.get("domain") for op in result.ops] == ["acme", "acme", "acme", None, "com.microsoft"]
    assert {op["action"] for op in compile_graph(result.graph)["ops"]} == {"kernel"}


def test_a_foreign_op_never_has_a_name_that_the_shipped_rules_know():
    foreign = ["ExpandDims", "ReFormat", "Bitcast", "BitCast", "Relu", "Transpose", "Gelu", "QuickGelu"]
    kept = {"Roll": "acme", "FastGelu": "com.microsoft", "AllReduce": "com.microsoft"}
    domains = dict.fromkeys(foreign, "acme") | kept
    nodes = [node(op, "x", op, domain=domain) for op, domain in domains.items()]
    result = Imported(save(nodes, [info("x", [8])], [info(op, [8]) for op in domains]))
    assert result.types == [*(f"acme.{op}" for op in foreign), *kept]
    assert not any(result.attrs)


def test_random_ops_are_neither_folded_nor_views():
    nodes = [node("RandomNormal", "", "r", shape=[4]), node("Dropout", "w half yes", "d -"),
             node("Dropout", "r half no", "a"), node("Dropout", "a half training", "y mask")]
    constants = [external("w", [4]), scalar("half", 0.5, FLOAT), scalar("yes", 1, BOOL), scalar("no", 0, BOOL)]
    result = Imported(save(nodes, [info("training", [], BOOL)], ["y", "d"], constants))
    assert result.types == ["RandomNormal", "TrainingDropout", "Dropout", "TrainingDropout"]
    assert result.ops[1]["outputs"] == ["d", ""] and result.tensors["mask"]["dtype"] == "bool"


def test_no_shape_is_taken_from_a_random_value():
    nodes = [node("Dropout", "w half yes", "d"), node("Cast", "d", "n", to=INT64), node("ConstantOfShape", "n", "y")]
    constants = [array("w", [4]), scalar("half", 0.5, FLOAT), scalar("yes", 1, BOOL)]
    assert "known only at run time" in refusal(save(nodes, [], constants=constants))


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
    twice = function("Twice", "a low", "out", [node("Clip", "a low", "t"), joined])
    default = helper.make_attribute("along", 1).SerializeToString()
    twice.MergeFromString(bytes([11 << 3 | 2, len(default)]) + default)  # attribute_proto, which 1.12 cannot name
    nodes = [node("Twice", "x", "f/t", domain="acme", name="f", along=0), node("Twice", "f/t", "y", domain="acme")]
    result = Imported(save(nodes, [info("x", [2, 3])], functions=[twice]))
    assert [op["name"] for op in result.ops] == ["f/n0", "f/n1", "n1/n0", "n1/n1"]
    assert result.ops[0]["inputs"] == ["x", ""] and result.shapes("y") == [[4, 6]] and len(result.tensors) == 5
    twice.node[0].CopyFrom(node("Twice", "a", "t", domain="acme"))
    assert "from within itself" in refusal(save(nodes, [info("x", [2, 3])], functions=[twice]))


def test_functions_that_multiply_are_refused_at_once():
    functions = [function(f"F{i}", "a", "c", [node(f"F{i + 1}", *pair, domain="acme") for pair in ("ab", "bc")])
                 for i in range(40)]
    path = save([node("F0", "x", "y", domain="acme")], [info("x", [1])], functions=functions)
    assert "more than 4000000 nodes" in refusal(path)


def test_an_initializer_that_is_an_output_keeps_its_name():
    result = Imported(save([node("Add", "x w", "y")], [info("x", [2])], ["w", "y"], [array("w", [1, 2])]))
    assert result.tensors["w"]["constant"] and result.ops[0]["inputs"] == ["x", "w"]
    assert result.graph["outputs"] == ["w/output", "y"] and result.ops[1]["origin"] == {"output": "w"}


def test_an_output_is_written_where_the_model_writes_it():
    nodes = [node("Neg", "w", "folded"), node("Pass", "x", "same", domain="acme"), node("Add", "same folded", "y")]
    result = Imported(save(nodes, [info("x", [2])], ["y", "folded", "same"], [array("w", [1, 2])],
                           functions=[function("Pass", "a", "a", [])]))
    assert [op["outputs"] for op in result.ops] == [["folded"], ["same"], ["y"]]


def test_invented_names_avoid_even_what_is_folded_away():
    twice = function("Twice", "a", "b", [node("Neg", "a", "t", name="first"), node("Neg", "t", "b")])
    nodes = [node("Twice", "x", "y", domain="acme", name="f"), node("Shape", "x", "f/t", name="f/first"),
             node("Neg", "w", "w/output")]
    result = Imported(save(nodes, [info("x", [2])], ["y", "w"], [array("w", [1])], functions=[twice]))
    assert set(result.tensors) == {"x", "f/t#2", "y", "w", "w/output#2"} and result.ops[0]["name"] == "f/first#2"


@pytest.mark.parametrize("later, constants, outputs", [
    ([node("Relu", "a", "y")], [], [info("y", [1, 32])]),
    ([node("Transpose", "a", "t"), node("Pass", "t", "y", domain="acme")], [], [info("y", [32, 1])]),
    ([node("Add", "a w", "s"), node("ArgMax", "s", "y")], [array("w", [1])], ["y"]),
    ([node("Concat", "w a", "y", axis=0)], [array("w", np.zeros((1, 32)))], ["y"]),
])
def test_a_guess_never_beats_a_declaration(later, constants, outputs):
    path = save([node("Mystery", "x", "a", domain="acme"), *later], [info("x", [1, 32], UINT8)], outputs, constants,
                functions=[function("Pass", "p", "q", [node("Neg", "p", "q")])])
    result = Imported(path, "--shape", "a=1x32")
    assert result.tensors["a"]["dtype"] == "float32" and not result.warnings


@pytest.mark.parametrize("later, output", [
    (node("Cast", "a", "y", to=UINT8), info("y", [4], UINT8)), (node("Neg", "a", "y"), "y"),
    (node("QuantizeLinear", "a scale", "y"), info("y", [4], UINT8)),
])
def test_a_type_that_nothing_tells_must_be_given(later, output):
    path = save([node("Mystery", "x", "a", domain="acme"), later], [info("x", [4], UINT8)], [output],
                [array("scale", 1)], opset=13)
    assert "as in --shape a=float32:4" in onnx_models.refusal(path, "--shape=a=4")
    assert onnx_models.Imported(path, "--shape=a=float32:4").tensors["a"]["dtype"] == "float32"
    assert 'did you mean "float32"' in onnx_models.refusal(path, "--shape=a=flaot32:4")
    assert "cannot change the type" in onnx_models.refusal(path, "--shape=x=int8:4")


def test_an_input_with_a_default_is_an_input_once_it_has_a_shape():
    path = save([node("Slice", "x start end", "y")], [info("x", [8, 4]), info("end", [1], INT64)],
                constants=[ints("start", 0), ints("end", 2)])
    fixed, given = Imported(path), Imported(path, "--shape=end=1")
    assert fixed.graph["inputs"] == ["x"] and fixed.shapes("y") == [[2, 4]]
    assert given.graph["inputs"] == ["x", "end"] and given.shapes("y") == [[8, 4]] and not given.warnings


def reshaped_by(location, **entries):
    write("model/data/shape.bin", b"1234" + np.array([3, 2], "<i8").tobytes())
    write("outside.bin", np.array([3, 2], "<i8").tobytes())
    os.symlink("../outside.bin", "model/link.bin")
    target = external("target", [2], INT64, location.replace("HERE", os.getcwd()), **entries)
    os.rename(save([node("Reshape", "x target", "y")], [info("x", [6])], constants=[target]), "model/m.onnx")
    return "model/m.onnx"


def test_small_external_constants_are_read():
    assert Imported(reshaped_by("data/shape.bin", offset=4, length=16)).shapes("y") == [[3, 2]]


@pytest.mark.parametrize("location, entries", [
    ("../outside.bin", {}), ("HERE/outside.bin", {}), ("link.bin", {}), ("data", {}), ("", {}), ("x" * 5000, {}),
    ("data/shape.bin", {"offset": 5}), ("data/shape.bin", {"offset": -16}), ("data/shape.bin", {"length": 8}),
], ids=lambda value: str(value)[:20])
def test_external_data_comes_only_from_the_models_folder(location, entries):
    assert '"target", which is not in the file' in onnx_models.refusal(reshaped_by(location, **entries))


def test_a_model_and_its_data_may_be_links_into_one_folder():
    reshaped_by("data.bin", offset=4)
    os.mkdir("snapshot")
    os.symlink("../model/m.onnx", "snapshot/m.onnx")
    os.symlink("../model/data/shape.bin", "snapshot/data.bin")
    assert Imported("snapshot/m.onnx").shapes("y") == [[3, 2]]


def test_import_reads_a_pipe_and_never_replaces_its_model():
    path = save([node("Relu", "x", "y")], [info("x", [6])])
    with open(path, "rb") as model:
        before = model.read()
    piped = npurules("import", "-", stdin=before.decode(errors="surrogateescape"))
    assert json.loads(piped.stdout)["ops"][0]["type"] == "Relu"
    assert "would replace the input" in npurules("import", path, "-o", f"./{path}", status=2).stderr
    assert os.path.getsize(path) == len(before)


def test_warnings_about_inputs():
    def warnings(inputs, *arguments, **more):
        return onnx_models.Imported(save([node("Identity", "x", "y")], inputs, **more), *arguments).warnings

    assert 'input "x" has the shape [0,3], so it is empty' in warnings([info("x", [0, 3])])
    assert 'input "x" has the shape [0,3]' in warnings([info("x", ["batch", 3])], "--dim=batch=0")
    assert not warnings([info("x", [1, "past"])], "--dim=past=0")
    assert not warnings([info("x", [0, 3])], "--shape=x=2x3")
    assert 'without room for their text: "x", "y"' in warnings([info("x", [2], STRING)])
    inputs, default = [info("x", [2]), info("gain", [1])], [array("gain", [1])]
    assert 'cannot override them: "gain"' in warnings(inputs, constants=default)
    assert not warnings(inputs, constants=default, ir_version=3)


@pytest.mark.parametrize("nodes, words", [
    ([node("Neg", "a", "y"), node("Neg", "b", "a"), node("Neg", "a", "b")], 'node "n1" (Neg) is part of a cycle'),
    ([node("Neg", "ghost", "y")], 'node "n0" (Neg) reads "ghost"'),
    ([node("Neg", "x", "y"), node("Abs", "x", "y")], 'node "n1" (Abs) writes "y", which is already defined'),
    ([node("Neg", "x", "z")], 'graph output "y" is not written'),
    ([node("MatMul", "x x", "y")], 'node "n0" (MatMul) cannot run on the shapes [2,3], [2,3]'),
    ([node("Reshape", "x five", "y")], "6 elements do not fill the shape [5]"),
    ([node("Reshape", "x absent", "y")], '"absent", which is not in the file'),
    ([node("Optional", "x", "y")], 'node "n0" (Optional) has an output of optional type'),
    ([branching([node("Neg", "x", "a")], [node("Neg", "ghost", "b")], "x")], 'in the else_branch of node "n0"'),
    ([node("If", "x", "y", then_branch=body([], [], ["ghost"]))], 'a body whose output "ghost" is not written'),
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
    done = subprocess.run([sys.executable, "-B", ROOT / "tools/importers/onnx", "--", "model.onnx"],
                          capture_output=True,
                          env={**os.environ, "PYTHONPATH": "stub"})
    assert (done.returncode, done.stdout.partition(b" (")[0], done.stderr) == (status, output, b"")


def test_long_chain_in_reverse_order():
    nodes = [node("Softmax", f"t{i}", f"t{i + 1}") for i in reversed(range(20000))]
    result = Imported(save(nodes, [info("t0", [4])], ["t20000"]))
    assert [op["outputs"] for op in result.ops] == [[f"t{i + 1}"] for i in range(20000)]


@real
@pytest.mark.parametrize("name", sorted(path.stem for path in MODELS.glob("*.json") if path.stem != "albert"))
def test_real_models_give_their_json(name):
    """That of albert holds a copy of its weights for each layer."""
    dims = ["--dim=batch=1", "--dim=cache+seq=1", "--dim=cache_length=1023"] if name == "phi35_decoder" else []
    result = Imported(MODELS / f"{name}.onnx", *dims)
    expected = json.loads((MODELS / f"{name}.json").read_text())
    added = "origin", "data", "scales", "zero_points", "quantized_axis"
    assert [{key: x[key] for key in x if key not in added} for x in result.graph["tensors"]] == expected["tensors"]
    assert [result.graph[key] for key in ("inputs", "outputs")] == [expected["inputs"], expected["outputs"]]
    assert [{key: op[key] for key in stored} for op, stored in zip(result.ops, expected["ops"], strict=True)] == (
        expected["ops"])
    assert result.warnings.count("warning:") == (name == "ultraface")


@real
def test_the_judge_runs_an_imported_decoder():
    graph = Imported(MODELS / "phi35_decoder.onnx", "--dim=batch=1", "--dim=cache+seq=1", "--dim=cache_length=7").graph
    compile_graph(graph)
    judge = [sys.executable, "-B", SHARED / "conformance" / "check_run.py", "graph.json", "out"]
    assert subprocess.run(judge).returncode == 0
