"""Builds a random model op by op. It runs each op on noise as it goes, and picks scales that keep values spread out,
since an output that is all saturated or all zero would hide a wrong kernel."""

import math

import numpy as np
import tflite_reference as reference
from tflite_format import NONE, RELU, RELU6, RELU_N1_TO_1, SAME, VALID, Model, Op, Tensor


def sample(tensor, random, kind="noise"):
    """Values for an input: noise, or its type's extremes. Floats are often half way between two steps of 1/64."""
    if tensor.dtype == "float32":
        halves = random.integers(-300, 300, tensor.shape) / 128
        return (halves if kind == "noise" else random.normal(0, 4, tensor.shape)).astype(np.float32)
    limits = np.iinfo(tensor.dtype)
    if kind == "noise":
        return random.integers(limits.min, limits.max + 1, tensor.shape).astype(tensor.dtype)
    return random.choice([limits.min, limits.max], tensor.shape).astype(tensor.dtype)


class Builder:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.model = Model()
        self.values = {}

    # ---- Choices ----

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def chance(self, probability):
        return bool(self.random.random() < probability)

    def around(self, value, factor):
        return np.float32(value * factor ** self.random.uniform(-1, 1))

    def zero_point(self):
        return self.pick(-128, -128, 127, 0, *(self.between(-128, 127) for _ in range(4)))

    def activation(self):
        return self.pick(NONE, NONE, NONE, RELU, RELU6, RELU_N1_TO_1)

    # ---- Tensors ----

    def tensor(self, shape, scale=None, zero=0, dtype="int8"):
        tensor = Tensor(f"t{len(self.model.tensors)}", dtype, tuple(map(int, shape)))
        if scale is not None:
            tensor.scales, tensor.zero_points = [np.float32(scale)], [zero]
        self.model.tensors.append(tensor)
        return tensor

    def like(self, x, shape=None):
        return self.tensor(x.shape if shape is None else shape, x.scale if len(x.scales) else None, x.zero, x.dtype)

    def fresh(self, shape, dtype="int8"):
        if dtype == "float32":
            return self.tensor(shape, dtype=dtype)
        return self.tensor(shape, self.around(0.03, 4), self.zero_point() + 128 * (dtype == "uint8"), dtype)

    def as_input(self, tensor):
        self.model.inputs.append(tensor)
        self.values[tensor] = sample(tensor, self.random)
        return tensor

    def as_constant(self, tensor, data=None):
        tensor.data = sample(tensor, self.random) if data is None else np.asarray(data, tensor.dtype)
        self.values[tensor] = tensor.data
        return tensor

    def input(self, shape, dtype="int8"):
        return self.as_input(self.fresh(shape, dtype))

    def integers(self, values):
        return self.as_constant(self.tensor(np.shape(values), dtype="int32"), values)

    def real(self, x):
        return (self.values[x].astype(np.int64) - x.zero) * float(x.scale)

    def fitted(self, reals, activation=NONE, finest=1e-4):
        """A tensor for these real values, and the activation, unless that would leave too few of them distinct."""
        reals = np.asarray(reals)
        clipped = np.clip(reals, *reference.ACTIVATION_BOUNDS[activation]) if activation != NONE else reals
        if np.mean(clipped == reals) < 0.25:
            activation, clipped = NONE, reals
        low, high = min(clipped.min(), 0), max(clipped.max(), 0)
        scale = self.around(max((high - low) / (255 if reals.size > 16 else 100), finest), 1.5)
        zero = round(-0.5 - (low + high) / 2 / scale) + self.between(-10, 10)
        return self.tensor(reals.shape, scale, int(np.clip(zero, -128, 127))), activation

    # ---- Ops ----

    def add(self, op_type, inputs, outputs, **options):
        op = Op(op_type, inputs, outputs if isinstance(outputs, list) else [outputs], options)
        self.model.ops.append(op)
        reference.run_op(op, self.values)
        return outputs

    def move(self, op_type, inputs, like=None, **options):
        """An op with one output, whose shape the reference works out."""
        op = Op(op_type, inputs, [self.like(like or inputs[0])], options)
        op.outputs[0].shape = np.shape(reference.KERNELS[op_type](op, *reference.operand_values(op, self.values)))
        return self.add(op_type, inputs, op.outputs[0], **options)

    def reshape(self, x, shape):
        return self.add("RESHAPE", [x, self.integers(shape)], self.like(x, shape))

    def pad(self, x, rows, columns):
        return self.move("PAD", [x, self.integers([(0, 0), rows, columns, (0, 0)])])

    def weighted(self, op_type, x, weight_shape, shape, **options):
        """In one op of ten, weights are so few and so small that the multiplier can be above 1."""
        axis = 3 if op_type == "DEPTHWISE_CONV_2D" else 0
        channels, faint = weight_shape[axis], self.chance(0.1)
        data = self.random.integers(-127, 128, weight_shape)
        if faint:
            data = np.sign(data) * (self.random.random(weight_shape) < 1.5 * channels / data.size)
        w = self.as_constant(self.tensor(weight_shape), data)
        trial = Op(op_type, [x, w], [Tensor("", "int8", shape)], options)
        sums = reference.products(trial, self.values[x].astype(np.int64) - x.zero, data).reshape(shape)
        many = sums.size > 4 * channels
        spread = max(sums.std() if many else 60 * np.sqrt(np.square(data).sum() / channels), np.abs(data).max(), 1)
        w.scales = [self.around(2 / spread / x.scale, 3 if faint else 1.6)
                    for _ in range(channels if self.chance(0.7) else 1)]
        w.zero_points, w.axis = [0] * len(w.scales), axis
        operands = [self.integers(shape), w, x] if op_type == "TRANSPOSE_CONV" else [x, w]
        if self.chance(0.85):
            centre = sums.reshape(-1, channels).mean(axis=0) * many
            bias = self.integers(np.round(self.random.normal(0, spread / 2, channels) - centre))
            bias.scales, bias.zero_points = [x.scale * scale for scale in w.scales], w.zero_points
            operands.append(bias)
            sums = sums + bias.data
        elif self.chance(0.5):
            operands.append(None)
        steps = np.array(w.scales) * x.scale
        y, activation = self.fitted(sums * steps, self.activation(), finest=steps.max() / 8)
        return self.add(op_type, operands, y, activation=activation, **options)

    def window(self, x, kernel, strides, padding, dilations=(1, 1)):
        """The output's first three extents, and the options. A window that does not fit is padded."""
        spans = [(length - 1) * dilation + 1 for length, dilation in zip(kernel, dilations)]
        if spans[0] > x.shape[1] or spans[1] > x.shape[2]:
            padding = SAME
        steps = [reference.window_steps(*each, padding) for each in zip(x.shape[1:3], spans, strides)]
        options = {"padding": padding, "stride_h": strides[0], "stride_w": strides[1]}
        if dilations != (1, 1):
            options.update(dilation_h=dilations[0], dilation_w=dilations[1])
        return (x.shape[0], *steps), options

    def convolution(self, x, channels, kernel=(1, 1), strides=(1, 1), padding=SAME, dilations=(1, 1), groups=1):
        shape, options = self.window(x, kernel, strides, padding, dilations)
        return self.weighted("CONV_2D", x, (channels, *kernel, x.shape[3] // groups), (*shape, channels), **options)

    def depthwise(self, x, multiplier=1, kernel=(3, 3), strides=(1, 1), padding=SAME, dilations=(1, 1)):
        (shape, options), channels = self.window(x, kernel, strides, padding, dilations), x.shape[3] * multiplier
        return self.weighted("DEPTHWISE_CONV_2D", x, (1, *kernel, channels), (*shape, channels),
                             depth_multiplier=multiplier, **options)

    def transposed_convolution(self, x, channels, kernel, strides, padding):
        sizes = [(size - 1) * stride + (length if padding == VALID else 1) + self.pick(0, stride - 1)
                 for size, length, stride in zip(x.shape[1:3], kernel, strides)]
        return self.weighted("TRANSPOSE_CONV", x, (channels, *kernel, x.shape[3]), (x.shape[0], *sizes, channels),
                             padding=padding, stride_h=strides[0], stride_w=strides[1])

    def fully_connected(self, x, channels, depth=None):
        depth = depth or x.shape[-1]
        keeps = depth == x.shape[-1] and self.chance(0.3)
        rows = x.shape[:-1] if keeps else (math.prod(x.shape) // depth,)
        return self.weighted("FULLY_CONNECTED", x, (channels, depth), (*rows, channels), keep_num_dims=keeps)

    def pool(self, op_type, x, kernel, strides, padding):
        shape, options = self.window(x, kernel, strides, padding)
        activation = self.activation() if self.chance(0.3) else NONE
        return self.add(op_type, [x], self.like(x, (*shape, x.shape[3])), filter_h=kernel[0], filter_w=kernel[1],
                        activation=activation, **options)

    def mean(self, x, axes, keeps):
        reals = self.real(x).mean(axis=tuple({axis % len(x.shape) for axis in axes}), keepdims=keeps)
        y = self.like(x, np.shape(reals)) if self.chance(0.3) else self.fitted(reals)[0]
        return self.add("MEAN", [x, self.integers(axes)], y, keep_dims=keeps)

    def binary(self, op_type, a, b):
        if op_type in ("MAXIMUM", "MINIMUM"):
            return self.move(op_type, [a, b])
        if op_type == "PRELU":
            y, _ = self.fitted(self.real(a) * np.where(self.real(a) < 0, self.real(b), 1))
            return self.add(op_type, [a, b], y)
        combine = {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply}[op_type]
        y, activation = self.fitted(combine(self.real(a), self.real(b)), self.activation())
        return self.add(op_type, [a, b], y, activation=activation)

    def unary(self, op_type, x):
        fixed = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0),
                 "RELU6": (x.scale, x.zero)}
        scale, zero = fixed.get(op_type) or (self.around(x.scale, 3), self.between(-128, 60))
        options = {"SOFTMAX": {"beta": self.pick(1.0, 1.0, 0.5, 7.3)},
                   "LEAKY_RELU": {"alpha": self.pick(0.01, 0.1, 0.2, 1.7, -0.3)}}
        return self.add(op_type, [x], self.tensor(x.shape, scale, zero), **options.get(op_type, {}))

    def quantize(self, x, dtype="int8"):
        scale = self.pick(1 / 64, self.around(0.02, 2)) if x.dtype == "float32" else self.around(x.scale, 2)
        zero = self.between(-60, 60) + 128 * (dtype == "uint8")
        if {x.dtype, dtype} == {"int8", "uint8"} and self.chance(0.5):
            scale, zero = x.scale, x.zero + (128 if dtype == "uint8" else -128)
        return self.add("QUANTIZE", [x], self.tensor(x.shape, scale, zero, dtype))

    def dequantize(self, x):
        return self.add("DEQUANTIZE", [x], self.fresh(x.shape, "float32"))

    def resize(self, op_type, x, size):
        corners, centres = self.pick((0, 0), (1, 0), (0, 1))
        return self.add(op_type, [x, self.integers(size)], self.like(x, (x.shape[0], *size, x.shape[3])),
                        align_corners=corners, half_pixel_centers=centres)

    def concatenate(self, parts, axis):
        """Parts of another scale than the first are requantised, as converters do."""
        first = parts[0]
        parts = [x if (x.scale, x.zero) == (first.scale, first.zero) else
                 self.add("QUANTIZE", [x], self.like(first, x.shape)) for x in parts]
        return self.move("CONCATENATION", parts, axis=axis)
