"""Trains a small CNN on digits that it draws itself, quantises it to int8, and writes digits.tflite beside this file.

It needs numpy and the source tree, whose tests have the .tflite writer. A real project would use its framework's
converter.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests/cli"))
import tflite_reference  # noqa: E402
from tflite_format import RELU, VALID, Array, Model, Op, Tensor, to_bytes  # noqa: E402

SIDE = 16
random = np.random.default_rng(0)

# Each digit is one line through points xy, on a grid that is 5 wide and 9 high.
STROKES = ["20 01 07 28 47 41 20", "12 20 28", "02 10 30 42 08 48", "01 20 42 24 46 28 07", "38 30 06 46",
           "40 00 04 23 45 47 28 07", "30 03 07 28 47 45 24 05", "00 40 18", "20 02 46 28 06 42 20",
           "43 24 03 01 20 41 45 28"]


def draw(digit: int) -> Array:
    """A shaky, slanted digit, with ink from 0 to 1 on noisy paper."""
    points: Array = np.array([divmod(int(point), 10) for point in STROKES[digit].split()]) - np.array([2, 4])
    distortion = np.diag(random.uniform([1.2, 1.1], [2.0, 1.5])) + random.normal(0, 0.13, (2, 2))
    points = (points + random.normal(0, 0.25, points.shape)) @ distortion + SIDE / 2 - 0.5 + random.normal(0, 0.8, 2)
    pen = np.linspace(points[:-1], points[1:], 16).reshape(-1, 2)
    rows, columns = np.indices((SIDE, SIDE))[..., None]
    distance = np.hypot(columns - pen[:, 0], rows - pen[:, 1]).min(axis=-1)
    ink = np.clip(random.uniform(1.1, 1.7) - distance, 0, 1)
    return np.array(np.clip(ink + random.normal(0, random.uniform(0, 0.2), ink.shape), 0, 1)[..., None], np.float32)


def examples(count: int) -> tuple[Array, Array]:
    labels = random.integers(0, 10, count)
    return np.stack([draw(label) for label in labels]), labels


class Layer:
    """A convolution without padding. One that covers its whole input is fully connected."""

    def __init__(self, name: str, shape: tuple[int, int, int, int], stride: int = 1, rectified: bool = True):
        self.name, self.stride, self.rectified = name, stride, rectified
        self.weights = random.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape).astype(np.float32)
        self.bias = np.zeros(shape[0], np.float32)
        self.velocities = [np.zeros_like(self.weights), np.zeros_like(self.bias)]

    def forward(self, x: Array) -> Array:
        self.input = x
        size = self.weights.shape[1]
        windows = np.lib.stride_tricks.sliding_window_view(x, (x.shape[0], size, size, x.shape[3]))
        self.patches = np.moveaxis(windows[0, ::self.stride, ::self.stride, 0], 2, 0)
        y = np.tensordot(self.patches, self.weights, ([3, 4, 5], [1, 2, 3])) + self.bias
        self.output: Array = np.maximum(y, 0) if self.rectified else y
        return self.output

    def backward(self, error: Array, rate: float) -> Array:
        """Takes a step of gradient descent with momentum, and gives the error of the input."""
        error = error * (self.output > 0) if self.rectified else error
        earlier, reach = np.zeros_like(self.input), self.stride * error.shape[1]
        for row, column in np.ndindex(*self.weights.shape[1:3]):
            touched = earlier[:, row:row + reach:self.stride, column:column + reach:self.stride]
            touched += error @ self.weights[:, row, column]
        gradients = [np.tensordot(error, self.patches, ([0, 1, 2], [0, 1, 2])), error.sum(axis=(0, 1, 2))]
        for values, velocity, gradient in zip([self.weights, self.bias], self.velocities, gradients):
            velocity[:] = 0.9 * velocity + gradient
            values -= rate * velocity
        return earlier


def forward(layers: list[Layer], x: Array) -> Array:
    for layer in layers:
        x = layer.forward(x)
    return x


def train(layers: list[Layer], images: Array, labels: Array, steps: int) -> None:
    for step in range(steps):
        batch = random.integers(0, len(labels), 32)
        scores = forward(layers, images[batch])
        error = np.exp(scores - scores.max(axis=-1, keepdims=True))
        error /= error.sum(axis=-1, keepdims=True)
        error[np.arange(len(batch)), 0, 0, labels[batch]] -= 1
        for layer in reversed(layers):
            error = layer.backward(error, 0.001 * (1 - step / steps))


def activation(name: str, seen: Array) -> Tensor:
    """An int8 tensor whose range is that of the values seen."""
    low = min(seen.min(), 0)
    scale = (seen.max() - low) / 255
    return Tensor(name, "int8", (1, *seen.shape[1:]), [scale], [round(-128 - low / scale)])


def quantised(layer: Layer, x: Tensor) -> Op:
    scales = np.abs(layer.weights).max(axis=(1, 2, 3)) / 127
    zeros, steps = [0] * len(scales), np.round(layer.weights / scales[:, None, None, None])
    y, dense = activation(layer.name, layer.output), layer.output.shape[1] == 1
    if dense:
        steps, y.shape = steps.reshape(len(scales), -1), (1, len(scales))
    weights = Tensor(f"{layer.name}/weights", "int8", steps.shape, scales, zeros, data=steps.astype(np.int8))
    bias = Tensor(f"{layer.name}/bias", "int32", scales.shape, x.scale * scales, zeros,
                  data=np.round(layer.bias / (x.scale * scales)).astype(np.int32))
    if dense:
        return Op("FULLY_CONNECTED", [x, weights, bias], [y])
    return Op("CONV_2D", [x, weights, bias], [y],
              {"padding": VALID, "stride_h": layer.stride, "stride_w": layer.stride, "activation": RELU})


def convert(layers: list[Layer], images: Array) -> Model:
    forward(layers, images)
    x = activation("image", images)
    model = Model(inputs=[x], outputs=[Tensor("probabilities", "int8", (1, 10), [1 / 256], [-128])])
    for layer in layers:
        model.ops.append(quantised(layer, x))
        x = model.ops[-1].outputs[0]
    model.ops.append(Op("SOFTMAX", [x], model.outputs, {"beta": 1.0}))
    model.tensors = list(dict.fromkeys(each for op in model.ops for each in [*op.inputs, *op.outputs] if each))
    return model


def answer(model: Model, image: Array) -> int:
    pixels = (np.round(image[None] * 255) - 128).astype(np.int8)
    return int(tflite_reference.run(model, [pixels])[model.outputs[0]].argmax())


def main() -> None:
    layers = [Layer("edges", (8, 3, 3, 1)), Layer("strokes", (16, 4, 4, 8), stride=2),
              Layer("parts", (16, 3, 3, 16)), Layer("scores", (10, 4, 4, 16), rectified=False)]
    images, labels = examples(10000)
    train(layers, images, labels, steps=3000)
    model = convert(layers, images[:500])
    (HERE / "digits.tflite").write_bytes(to_bytes(model))
    images, labels = examples(1000)
    in_float = np.sum(forward(layers, images).argmax(axis=-1).ravel() == labels)
    in_int8 = sum(answer(model, image) == label for image, label in zip(images, labels))
    print(f"Of {len(labels)} new drawings, {in_float} are read rightly in float, and {in_int8} in int8.")


if __name__ == "__main__":
    main()
