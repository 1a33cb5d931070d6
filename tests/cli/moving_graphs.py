"""Graphs of independent ops that move data, for the tests of generated code."""

import random

DTYPES = ["int8", "float16", "float32", "int64", "float64", "complex128"]


def op(kind, inputs, outputs, dtype="float16", fields=None, **attrs):
    """Operands are given by their shapes. An input may instead be the position of an earlier one, or None if absent."""
    return kind, inputs, outputs, dtype, fields or {}, attrs


def concat(*shapes, axis=-1, dtype="float16", **fields):
    output = list(shapes[0])
    output[axis] = sum((shapes[shape] if isinstance(shape, int) else shape)[axis] for shape in shapes)
    return op("Concat", shapes, [output], dtype, fields, axis=axis)


def transpose(shape, perm, dtype="float16"):
    return op("Transpose", [shape], [[shape[a] for a in perm]], dtype, perm=perm)


def graph(*ops):
    made = {"inputs": [], "outputs": [], "tensors": [], "ops": []}
    for number, (kind, inputs, outputs, dtype, fields, attrs) in enumerate(ops):
        operands = {"inputs": [], "outputs": []}
        for side, shapes in (("inputs", inputs), ("outputs", outputs)):
            for i, shape in enumerate(shapes):
                if shape is None or isinstance(shape, int):
                    operands[side].append("" if shape is None else operands[side][shape])
                    continue
                name = f"{side[0]}{number}_{i}"
                made["tensors"].append({"name": name, "dtype": dtype, "shape": list(shape)})
                made[side].append(name)
                operands[side].append(name)
        made["ops"].append({"name": f"op{number}", "type": kind, **operands, "attrs": attrs, **fields})
    return made


def random_op(draw):
    dtype, rank = draw.choice(DTYPES), draw.randint(1, 4)
    shape = [draw.choice([1, 2, 3, 7]) for _ in range(rank - 1)] + [draw.choice([1, 3, 16, 33, 100])]
    shape[draw.randrange(rank)] *= draw.choice([1, 5, 41])
    axis = draw.randrange(rank)

    def along(length):
        return shape[:axis] + [length] + shape[axis + 1:]

    kind = draw.choice(["Concat", "Concat", "Split", "Slice", "Transpose", "Pad", "Tile", "Expand", "Gather"])
    lengths = [draw.choice([0, 1, 2, 5, 16]) for _ in range(draw.randint(0, 3))]
    if kind == "Concat":
        return concat(shape, *map(along, lengths), draw.choice([0, shape]), axis=axis, dtype=dtype)
    if kind == "Split":
        return op(kind, [along(sum(lengths) + 4)], list(map(along, [3, *lengths, 1])), dtype, axis=axis)
    if kind == "Slice":
        step = draw.choice([-2, -1, 2, 3])
        start, end = (0, shape[axis]) if step > 0 else (-1, -shape[axis] - 1)
        return op(kind, [shape], [along(len(range(shape[axis])[::step]))], dtype,
                  starts=[start], ends=[end], axes=[axis], steps=[step])
    if kind == "Transpose":
        return transpose(shape, draw.sample(range(rank - 1), rank - 1) + [rank - 1], dtype)
    if kind == "Pad":
        pads, mode = [draw.randint(0, 2) for _ in range(2 * rank)], draw.choice(["constant", "edge", "wrap"])
        value = [None, []] if mode == "constant" and draw.random() < 0.5 else []
        return op(kind, [shape, *value], [[n + pads[a] + pads[a + rank] for a, n in enumerate(shape)]], dtype,
                  pads=pads, mode=mode)
    if kind == "Tile":
        return op(kind, [shape], [along(3 * shape[axis])], dtype, repeats=[3 if a == axis else 1 for a in range(rank)])
    if kind == "Expand":
        return op(kind, [along(1)], [[2, *shape]], dtype)
    indices = [draw.randrange(shape[axis]) for _ in range(4)]
    return op(kind, [shape], [along(4)], dtype, axis=axis, indices=indices)


def random_graph(seed, count):
    draw = random.Random(seed)
    return graph(*(random_op(draw) for _ in range(count)))
