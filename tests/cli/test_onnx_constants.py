"""The bytes of constants, as the importer writes them into an image."""

import os
from pathlib import Path

import pytest
from conftest import compile_graph, npurules, write
from onnx_models import (BOOL, FLOAT, FLOAT16, INT64, STRING, Imported, array, branching, external, helper, image,
                         info, ints, messages, node, np, onnx, save)

W = np.random.default_rng(1).normal(size=(30, 20)).astype("float32")  # too large to be read while importing
Q = np.arange(-100, 100, dtype="int8").reshape(4, 50)


def using(nodes, constants, opset=21, **more):
    """A model whose one op reads the constant c."""
    return save([*nodes, node("Use", "c", "y", domain="acme")], [], [info("y", [1])], constants, opset, **more)


def raw(name, dtype, shape, data):
    return onnx.TensorProto(name=name, data_type=dtype, dims=shape, raw_data=bytes(data))


def typed(dtype, shape, **field):
    return onnx.TensorProto(name="c", data_type=dtype, dims=shape, **field)


@pytest.mark.parametrize("tensor, expected", [
    (array("c", W), W.tobytes()), (typed(FLOAT, [2], float_data=[1, -2]), b"\0\0\x80\x3f\0\0\0\xc0"),
    (typed(3, [2], int32_data=[-1, 2]), b"\xff\2"), (typed(FLOAT16, [1], int32_data=[0x3C00]), b"\0\x3c"),
    (typed(16, [1], int32_data=[0x7FA1]), b"\xa1\x7f"), (typed(12, [1], uint64_data=[2**32 - 2]), b"\xfe\xff\xff\xff"),
    (typed(INT64, [], int64_data=[-2]), b"\xfe" + b"\xff" * 7), (typed(BOOL, [2], int32_data=[0, 1]), b"\0\1"),
    (typed(14, [1], float_data=[1, -2]), b"\0\0\x80\x3f\0\0\0\xc0"), (typed(22, [3], int32_data=[0x8F, 7]), b"\x8f\7"),
    (raw("c", 19, [256], range(256)), bytes(range(256))),
], ids=lambda value: str(getattr(value, "data_type", "")))
def test_stored_constants(tensor, expected):
    assert bytes(image(using([], [tensor]), {"c": 3}, len(expected) + 5)) == bytes(3) + expected + bytes(2)


@pytest.mark.parametrize("nodes, expected", [
    ([node("Unsqueeze", "w zero", "u"), node("Transpose", "u", "t"), node("Mul", "t half", "m"),
      node("Cast", "m", "c", to=FLOAT16)], (W.T * np.float32(0.5)).astype("float16")),
    ([node("ConstantOfShape", "size", "c", value=array("", [7], "int16"))], np.full(6000, 7, "int16")),
    ([node("DequantizeLinear", "nibbles blocks", "d", axis=1, block_size=2), node("Neg", "d", "c")],
     np.float32([[1, 8, -14, -2]])),
    ([node("QuantizeLinear", "w tiny", "c")], np.clip(np.rint(W * 128), 0, 255).astype("uint8")),
    ([node("Split", "w", "a b", axis=1, num_outputs=2), node("Concat", "b a", "c", axis=0)],
     np.concatenate([W[:, 10:], W[:, :10]])),
    ([node("Transpose", "nibbles", "t"), node("Slice", "t one size1", "c")], np.uint8([0x78, 1])),
    ([node("Cast", "ties", "c", to=16)], np.uint16([0x3F80, 0x3F82, 0x43FA, 0xBF88])),
    ([node("Cast", "ties", "c", to=17)], np.uint8([0x38, 0x38, 0x7E, 0xB8])),
    ([node("Constant", "", "k", value_floats=list(map(float, range(100)))), node("Neg", "k", "c")],
     -np.arange(100, dtype="float32")),
    ([node("Shape", "absent", "c")], np.int64([9, 9])),
    ([node("Pad", "w pads half", "c")], np.pad(W[4:], [(0, 2), (1, 0)], constant_values=0.5)),
    ([node("Transpose", "q", "t"), node("Cast", "t", "a", to=INT64), node("Cast", "q", "b", to=INT64),
      node("MatMul", "b a", "c")], Q.astype("int64") @ Q.T.astype("int64")),
], ids=lambda value: getattr(value[-1], "op_type", ""))
def test_folded_constants(nodes, expected):
    constants = [array("w", W), ints("zero", 0), ints("one", 1), ints("size1", 9), array("half", 0.5),
                 ints("size", 60, 100), array("q", Q, "int8"), array("tiny", 1 / 128),
                 raw("nibbles", 22, [1, 4], [0x8F, 0x17]),
                 array("blocks", [[1, 2]]), array("ties", [1 + 2**-8, 1 + 3 * 2**-8, 500, -1.0625]),
                 external("absent", [9, 9]), ints("pads", -4, 1, 2, 0)]
    assert bytes(image(using(nodes, constants), {"c": 0}, expected.nbytes)) == expected.tobytes()


def test_sparse_constants():
    sparse = helper.make_sparse_tensor(array("c", [1, 2]), array("at", [[0, 1], [99, 2]], "int64"), [100, 3])
    values = image(using([], [], sparse_initializer=[sparse]), {"c": 0}, 1200).view("float32")
    assert {int(at): values[at] for at in np.flatnonzero(values)} == {1: 1, 299: 2}


def test_constants_go_by_their_names_in_the_graph():
    odd = "k 1\n$(x)" + "é" * 100000

    def branch(value):
        return [helper.make_node("Constant", [], [odd], value=array("", value)),
                helper.make_node("Add", ["x", odd], ["t"])]

    path = save([branching(branch(1), branch(2))], [info("x", [2]), info("c", [], BOOL)])
    names = [graph["ops"][0]["inputs"][1] for graph in Imported(path).bodies(0).values()]
    assert list(image(path, dict(zip(names, (8, 0))), 12).view("float32")) == [2, 0, 1]


def test_compile_writes_an_image_larger_than_any_json():
    write("weights.bin", b"skip" + W.tobytes())
    nodes = [node("Shape", "x", "s"), node("ConstantOfShape", "s", "big", value=array("", [3], "uint8")),
             node("Transpose", "w", "t"), node("Use", "big t", "y", domain="acme")]
    path = save(nodes, [info("x", ["n"], BOOL)], [info("y", [1])], [external("w", W.shape, offset=4)])
    plan = compile_graph(path, "--target=portable", "--constants", f"--dim=n={257 << 20}")
    data = np.memmap("out/constants.bin", "uint8", "r")
    placed = {x["name"]: data[x["offset"]:][:x["size"]] for x in plan["tensors"] if x.get("space") == "constants"}
    assert bytes(placed["t"]) == W.T.tobytes() and placed["big"].size == 257 << 20
    assert placed["big"].min() == placed["big"].max() == 3
    os.remove("out/constants.bin")


def test_compile_writes_nothing_without_the_bytes():
    path = using([node("Transpose", "w", "c")], [external("w", W.shape)])
    done = npurules("compile", path, "--target=portable", "--constants", "-o", "out", status=1)
    assert done.stderr == ('npurules: model.onnx: constant "c" is made from "w", which is stored in "weights.bin", '
                           "which is absent\n")
    assert not list(Path().glob("out/*"))


@pytest.mark.parametrize("nodes, tensor, words", [
    ([], external("c", [30, 20], location="gone.bin"), 'constant "c" is stored in "gone.bin", which is absent'),
    ([], external("c", [30, 20]), 'in "weights.bin", which ends before its 2400 bytes at offset 0'),
    ([], external("c", [30, 20], location="../weights.bin"), "which is not in the model's folder"),
    ([], typed(FLOAT, [30, 20]), 'constant "c" has none of its 2400 bytes in the model'),
    ([], typed(STRING, [1], string_data=[b"a"]), 'constant "c" is string, which has no dense form'),
    ([node("Neg", "w", "c")], raw("w", FLOAT, [30, 20], 8), 'constant "c" is made from "w", which has 8 of its 2400'),
    ([node("Div", "w w", "c")], array("w", np.zeros(100), "int8"),
     'constant "c" is the result of a Div that cannot be computed'),
    ([], array("c", np.zeros(601)), 'constant "c" has 2404 bytes, which do not fit at offset 0 of an image of 2400'),
], ids=lambda value: "")
def test_what_the_model_lacks_is_named(nodes, tensor, words):
    write("weights.bin", bytes(2399))
    with pytest.raises(messages.Refusal) as caught:
        image(using(nodes, [tensor]), {"c": 0}, 2400)
    assert words in str(caught.value)
