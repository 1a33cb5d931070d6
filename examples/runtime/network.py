"""Writes a small classifier with seeded weights as network.onnx, an input for it, and numpy's output for that input."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

draw = np.random.default_rng(1)
nodes: list[Any] = []
initializers: list[Any] = []


def weights(*shape: int) -> Any:
    return (draw.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)


def node(kind: str, inputs: list[Any], outputs: str, **attributes: Any) -> None:
    """An input is a tensor's name, or an array."""
    names = []
    for given in inputs:
        names.append(given if isinstance(given, str) else f"constant{len(initializers)}")
        if not isinstance(given, str):
            initializers.append(numpy_helper.from_array(given, names[-1]))
    nodes.append(helper.make_node(kind, names, outputs.split(), outputs.split()[0], **attributes))


def convolved(x: Any, w: Any, bias: Any, stride: int = 1) -> Any:
    windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[1:])[0, ::stride, ::stride]
    return np.einsum("yxcij,ocij->oyx", windows, w) + bias[:, None, None]


def main(folder: Path) -> None:
    image = draw.random((1, 16, 16, 3), np.float32)
    stem, branch, head = (weights(8, 3, 3, 3), weights(8)), (weights(6, 4, 3, 3), weights(6)), weights(10, 352)

    node("Transpose", ["image"], "planes", perm=[0, 3, 1, 2])
    node("Pad", ["planes", np.array([0, 0, 1, 1, 0, 0, 1, 1], np.int64)], "framed", mode="reflect")
    node("Conv", ["framed", *stem], "stem")
    node("Relu", ["stem"], "features")
    node("Split", ["features"], "left right", axis=1)
    node("Conv", ["left", *branch], "reduced", strides=[2, 2], pads=[1, 1, 1, 1])
    node("SpaceToDepth", ["right"], "folded", blocksize=2)
    node("Concat", ["reduced", "folded"], "joined", axis=1)
    node("Slice", ["joined", *np.array([[0, 1], [8, 8], [2, 3], [2, 2]], np.int64)], "sampled")
    node("Flatten", ["sampled"], "flat")
    node("Gemm", ["flat", head], "logits", transB=1, alpha=2.5)
    node("Softmax", ["logits"], "scores")

    framed = np.pad(image[0].transpose(2, 0, 1).astype(float), [(0, 0), (1, 1), (1, 1)], "reflect")
    left, right = np.split(np.maximum(convolved(framed, *stem), 0), 2)
    reduced = convolved(np.pad(left, [(0, 0), (1, 1), (1, 1)]), *branch, stride=2)
    joined = np.concatenate([reduced, *(right[:, i::2, j::2] for i in (0, 1) for j in (0, 1))])
    powers = np.exp(2.5 * head @ joined[:, ::2, 1::2].ravel())

    given = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, image.shape)
    result = helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, [1, 10])
    graph = helper.make_graph(nodes, "classifier", [given], [result], initializers)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), str(folder / "network.onnx"))
    image.tofile(folder / "input.bin")
    (powers / powers.sum()).astype(np.float32).tofile(folder / "expected.bin")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
