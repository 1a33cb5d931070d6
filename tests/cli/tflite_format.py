"""A model as plain data, and its .tflite form. It knows as much of the schema as the tests and the examples use."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# By id: a number as (struct's letter, value), a vector as an array or bytes, a table, or a list of tables.
Table = dict[int, Any]

DTYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "int16": 7, "int8": 9}
SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6 = range(4)

WINDOW = "padding:b stride_w:i stride_h:i"
DILATION = "dilation_w:i dilation_h:i"
POOL = f"{WINDOW} filter_w:i filter_h:i activation:b"
CORNERS = "align_corners:b half_pixel_centers:b"
MASKS = "begin_mask:i end_mask:i ellipsis_mask:i new_axis_mask:i shrink_axis_mask:i offset:b"
OPERATORS = {  # the builtin code, the type of its options, and their fields
    "ADD": (0, 11, "activation:b"), "AVERAGE_POOL_2D": (1, 5, POOL), "CONCATENATION": (2, 10, "axis:i activation:b"),
    "CONV_2D": (3, 1, f"{WINDOW} activation:b {DILATION}"),
    "DEPTHWISE_CONV_2D": (4, 2, f"{WINDOW} depth_multiplier:i activation:b {DILATION}"),
    "DEPTH_TO_SPACE": (5, 94, "block_size:i"), "DEQUANTIZE": (6, 0, ""),
    "FULLY_CONNECTED": (9, 8, "activation:b weights_format:b keep_num_dims:b"), "LOGISTIC": (14, 0, ""),
    "MAX_POOL_2D": (17, 5, POOL), "MUL": (18, 21, "activation:b"), "RELU": (19, 0, ""), "RELU6": (21, 0, ""),
    "RESHAPE": (22, 0, ""), "RESIZE_BILINEAR": (23, 15, f"new_height:i new_width:i {CORNERS}"),
    "SOFTMAX": (25, 9, "beta:f"), "SPACE_TO_DEPTH": (26, 19, "block_size:i"), "TANH": (28, 0, ""),
    "CUSTOM": (32, 0, ""), "PAD": (34, 0, ""), "GATHER": (36, 23, "axis:i batch_dims:i"), "TRANSPOSE": (39, 0, ""),
    "MEAN": (40, 27, "keep_dims:b"), "SUB": (41, 28, "activation:b"), "SQUEEZE": (43, 0, ""),
    "STRIDED_SLICE": (45, 32, MASKS), "SPLIT": (49, 35, "num_splits:i"), "PRELU": (54, 0, ""), "MAXIMUM": (55, 0, ""),
    "MINIMUM": (57, 0, ""), "PADV2": (60, 0, ""), "SLICE": (65, 0, ""),
    "TRANSPOSE_CONV": (67, 49, f"{WINDOW} activation:b"), "TILE": (69, 0, ""), "EXPAND_DIMS": (70, 0, ""),
    "SHAPE": (77, 55, "out_type:b"), "REDUCE_PROD": (81, 27, "keep_dims:b"), "PACK": (83, 59, "values_count:i axis:i"),
    "UNPACK": (88, 64, "num:i axis:i"), "RESIZE_NEAREST_NEIGHBOR": (97, 74, CORNERS), "LEAKY_RELU": (98, 75, "alpha:f"),
    "MIRROR_PAD": (100, 77, "mode:b"), "SPLIT_V": (102, 79, "num_splits:i"), "REVERSE_V2": (105, 0, ""),
    "QUANTIZE": (114, 0, ""), "HARD_SWISH": (117, 0, ""), "WHILE": (119, 0, ""), "BROADCAST_TO": (130, 0, ""),
    "READ_VARIABLE": (143, 0, ""), "GELU": (150, 116, "approximate:b"),
}
LAST_OLD_CODE = 127


@dataclass(eq=False)
class Tensor:
    name: str
    dtype: str
    shape: tuple[int, ...]
    scales: Any = ()
    zero_points: Any = ()
    axis: int = 0
    data: Array | None = None

    @property
    def scale(self) -> np.float32:
        return np.float32(self.scales[0])

    @property
    def zero(self) -> int:
        return int(self.zero_points[0]) if len(self.zero_points) else 0


@dataclass(eq=False)
class Op:
    type: str  # one that OPERATORS lacks is custom
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: dict[str, float] = field(default_factory=dict)

    def option(self, name: str) -> Any:
        return self.options.get(name, int(name.startswith("dilation")))


@dataclass
class Model:
    tensors: list[Tensor] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)


def option_fields(op_type: str) -> list[list[str]]:
    return [each.split(":") for each in OPERATORS.get(op_type, OPERATORS["CUSTOM"])[2].split()]


# ---- Writing ----

def tables_of(model: Model) -> Table:
    """The model's root table, which a test may damage before it is serialised."""
    positions = {tensor: position for position, tensor in enumerate(model.tensors)}
    types = list(dict.fromkeys(op.type for op in model.ops))
    buffers: list[Table] = [{}]

    def indices(tensors: list[Any]) -> Array:
        return np.array([positions.get(tensor, -1) for tensor in tensors], "<i4")

    def tensor_table(tensor: Tensor) -> Table:
        table: Table = {0: np.array(tensor.shape, "<i4"), 1: ("b", DTYPES[tensor.dtype]),
                        3: tensor.name.encode(errors="surrogateescape")}
        if tensor.data is not None:
            table[2] = ("I", len(buffers))
            buffers.append({0: tensor.data.astype(np.dtype(tensor.dtype).newbyteorder("<")).tobytes()})
        if len(tensor.scales):
            table[4] = {2: np.array(tensor.scales, "<f4"), 3: np.array(tensor.zero_points, "<i8"),
                        6: ("i", tensor.axis)}
        return table

    def op_table(op: Op) -> Table:
        table: Table = {0: ("I", types.index(op.type)), 1: indices(op.inputs), 2: indices(op.outputs)}
        if op.options:
            table[3] = ("B", OPERATORS[op.type][1])
            table[4] = {number: (letter, op.options[name])
                        for number, (name, letter) in enumerate(option_fields(op.type)) if name in op.options}
        return table

    def code_table(op_type: str) -> Table:
        code = OPERATORS.get(op_type, OPERATORS["CUSTOM"])[0]
        return {0: ("b", min(code, LAST_OLD_CODE)), 3: ("i", code)} | (
            {} if op_type in OPERATORS else {1: op_type.encode()})

    subgraph = {0: [tensor_table(tensor) for tensor in model.tensors], 1: indices(model.inputs),
                2: indices(model.outputs), 3: [op_table(op) for op in model.ops]}
    return {0: ("I", 3), 1: [code_table(op_type) for op_type in types], 2: [subgraph], 4: buffers}


def serialise(root: Table) -> bytes:
    """References lead forwards, so a part follows whatever refers to it. Items of a list that are one object alias."""
    file = bytearray(b"\0\0\0\0TFL3")

    def append(content: bytes, alignment: int, header: int = 0) -> int:
        file.extend(bytes(-(len(file) + header) % alignment) + content)
        return len(file) - len(content)

    def link(at: int, target: int) -> None:
        struct.pack_into("<I", file, at, target - at)

    def add_table(table: Table) -> int:
        body, entries = bytearray(4), {}
        for number, value in table.items():
            packed = struct.pack("<" + value[0], value[1]) if isinstance(value, tuple) else bytes(4)
            body += bytes(-len(body) % len(packed)) + packed
            entries[number] = len(body) - len(packed)
        index = [entries.get(number, 0) for number in range(max(table, default=-1) + 1)]
        vtable = append(struct.pack(f"<{len(index) + 2}H", 2 * len(index) + 4, len(body), *index), 2)
        at = append(bytes(body), 8)
        struct.pack_into("<i", file, at, at - vtable)
        for number, value in table.items():
            if not isinstance(value, tuple):
                link(at + entries[number], add(value))
        return at

    def add(part: Any) -> int:
        if isinstance(part, dict):
            return add_table(part)
        count = struct.pack("<I", len(part))
        if isinstance(part, bytes):
            return append(count + part + b"\0", 16, header=4)
        if isinstance(part, np.ndarray):
            return append(count + part.tobytes(), 8, header=4)
        at = append(count + bytes(4 * len(part)), 4)
        placed = {key: add(item) for key, item in {id(item): item for item in part}.items()}
        for position, item in enumerate(part):
            link(at + 4 + 4 * position, placed[id(item)])
        return at

    link(0, add(root))
    return bytes(file)


def to_bytes(model: Model) -> bytes:
    return serialise(tables_of(model))


# ---- Reading, of files that are sound ----

@dataclass
class Stored:
    """A table in a file."""

    file: bytes
    at: int

    def load(self, letter: str, at: int) -> Any:
        return struct.unpack_from("<" + letter, self.file, at)[0]

    def locate(self, number: int) -> int:
        vtable = self.at - self.load("i", self.at)
        entry = self.load("H", vtable + 4 + 2 * number) if 4 + 2 * number < self.load("H", vtable) else 0
        return int(entry and self.at + entry)

    def number(self, number: int, letter: str) -> Any:
        return self.load(letter, self.locate(number)) if self.locate(number) else 0

    def follow(self, at: int) -> Stored:
        return Stored(self.file, at + self.load("I", at))

    def child(self, number: int) -> Stored | None:
        return self.follow(self.locate(number)) if self.locate(number) else None

    def array(self, number: int, dtype: Any) -> Array:
        vector = self.child(number)
        if not vector:
            return np.zeros(0, dtype)
        return np.frombuffer(self.file, dtype, self.load("I", vector.at), vector.at + 4)

    def tables(self, number: int) -> list[Stored]:
        vector = self.child(number)
        return [self.follow(vector.at + 4 + 4 * k) for k in range(self.load("I", vector.at))] if vector else []


def from_bytes(file: bytes) -> Model:
    root = Stored(file, 0).follow(0)
    subgraph, buffers = root.tables(2)[0], root.tables(4)
    dtypes = {code: name for name, code in DTYPES.items()}
    names = {row[0]: name for name, row in OPERATORS.items()}
    types = [names[max(code.number(0, "b"), code.number(3, "i"))] for code in root.tables(1)]

    def read_tensor(stored: Stored) -> Tensor:
        tensor = Tensor(stored.array(3, "u1").tobytes().decode(), dtypes[stored.number(1, "b")],
                        tuple(stored.array(0, "<i4").tolist()))
        if data := buffers[stored.number(2, "I")].array(0, "u1").tobytes():
            tensor.data = np.frombuffer(data, np.dtype(tensor.dtype).newbyteorder("<")).reshape(tensor.shape)
        if quantization := stored.child(4):
            tensor.scales, tensor.zero_points = quantization.array(2, "<f4"), quantization.array(3, "<i8")
            tensor.axis = quantization.number(6, "i")
        return tensor

    tensors = [read_tensor(stored) for stored in subgraph.tables(0)]

    def operands(stored: Stored, number: int) -> list[Any]:
        return [tensors[index] if index >= 0 else None for index in stored.array(number, "<i4")]

    def read_op(stored: Stored) -> Op:
        op = Op(types[stored.number(0, "I")], operands(stored, 1), operands(stored, 2))
        if options := stored.child(4):
            op.options = {name: options.number(number, letter)
                          for number, (name, letter) in enumerate(option_fields(op.type)) if options.locate(number)}
        return op

    return Model(tensors, [read_op(op) for op in subgraph.tables(3)], operands(subgraph, 1), operands(subgraph, 2))
