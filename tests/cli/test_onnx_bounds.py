"""Sizes that depend on data: how they are bounded, and that a bound never passes for a size."""

import itertools
import operator
import random

import pytest
from conftest import compile_graph
from onnx_models import (BOOL, FLOAT, INT64, Imported, array, bounds, branching, external, info, ints, node, np,
                         refusal, save, scalar)

CONSTANTS = [ints("zero", 0), ints("one", 1), ints("two", 2), ints("five", 5), ints("rest", -1), ints("minus3", -3),
             ints("end", 2**63 - 1), scalar("first", 0), scalar("step", 1), array("w", np.zeros((12, 5))),
             array("kernel", np.zeros((6, 4, 2))), array("boxes", np.zeros((1, 6, 4))), array("on_off", [0, 1]),
             ints("pads", 1, 0, 0, 1, 0, 0), array("scales", [1.5, 1, 2])]
INPUTS = [info("x", ["n", 4, 3]), info("mask", ["n"], BOOL), info("other", [6], BOOL), info("k", [1], INT64),
          info("ks", [2], INT64), info("scores", [1, 2, 6]), info("count", [], INT64)]
PICKED = node("Compress", "x mask", "p", axis=0)  # at most 8 x 4 x 3
COUNTED = [node("Shape", "p", "s"), node("Slice", "s zero one", "rows"), node("Gather", "s first", "row_count")]


def model(nodes, outputs=("y",)):
    return save(nodes, INPUTS, outputs, CONSTANTS, 18)


def bounded_axes(nodes, *arguments, outputs=("y",)):
    """The shape of y, with a string for each size whose Shape is left to run time."""
    result = Imported(model(nodes, outputs), "--dim=n=8", *arguments)
    shape = result.tensors["y"]["shape"]
    probes = [node("Shape", "y", f"size{axis}", start=axis, end=axis + 1) for axis in range(len(shape))]
    ops = Imported(model(nodes + probes, outputs), "--dim=n=8", *arguments).ops
    run = {op["outputs"][0] for op in ops}
    assert ("y" in result.bounded) == any(probe.output[0] in run for probe in probes)
    return [f"<={size}" if f"size{axis}" in run else size for axis, size in enumerate(shape)]


@pytest.mark.parametrize("one, expected", [
    (node("NonZero", "x", "y"), [3, "<=96"]),
    (node("Compress", "x other", "y", axis=0), ["<=6", 4, 3]),
    (node("Compress", "x mask", "y"), ["<=8"]),
    (node("Unique", "x", "y"), ["<=96"]),
    (node("Unique", "x", "u - y", axis=1), [4]),
    (node("Unique", "x", "u - - y", axis=1), ["<=4"]),
    (node("NonMaxSuppression", "boxes scores five", "y"), ["<=10", 3]),
    (node("NonMaxSuppression", "boxes scores k", "y"), ["<=12", 3]),
    (node("TopK", "x k", "v y", axis=1), [8, "<=4", 3]),
    (node("Slice", "x zero k one", "y"), [8, "<=4", 3]),
    (node("Slice", "x zero two k", "y"), ["<=8", "<=4", "<=3"]),
    (node("Split", "x ks", "a y"), ["<=8", 4, 3]),
    (node("ReduceSum", "x k", "y"), ["<=8", "<=4", "<=3"]),
    (node("Reshape", "x k", "y"), [96]),
], ids=lambda value: getattr(value, "op_type", ""))
def test_the_bound_is_derived_from_the_op(one, expected):
    assert bounded_axes([one]) == expected


@pytest.mark.parametrize("nodes, expected", [
    ([node("Relu", "p", "y")], ["<=8", 4, 3]),
    ([node("Transpose", "p", "y")], [3, 4, "<=8"]),
    ([node("ReduceMax", "p zero", "y")], [1, 4, 3]),
    ([node("Add", "p x", "y")], [8, 4, 3]),
    ([node("Compress", "x other", "q", axis=0), node("Add", "p q", "y")], ["<=8", 4, 3]),
    ([node("Compress", "x other", "q", axis=0), node("Concat", "p q", "y", axis=1)], ["<=8", 8, 3]),
    ([node("Concat", "p x", "y", axis=1)], [8, 8, 3]),
    ([node("Concat", "p x", "y", axis=0)], ["<=16", 4, 3]),
    ([node("Flatten", "p", "f"), node("MatMul", "f w", "y")], ["<=8", 5]),
    ([node("Conv", "p kernel", "y")], ["<=8", 6, 2]),
    ([node("Transpose", "p", "t"), node("Conv", "t kernel", "y", strides=[2])], [3, 6, "<=4"]),
    ([node("Pad", "p pads", "y")], ["<=10", 4, 3]),
    ([node("Resize", "p - scales", "y")], ["<=12", 4, 6]),
    ([node("Slice", "p minus3 five", "y")], ["<=3", 4, 3]),  # which is empty at the bound, but not below it
    ([node("Slice", "p one end one", "y")], ["<=8", 3, 3]),
    ([node("Slice", "p minus3 minus3 zero rest", "y")], ["<=1", 4, 3]),  # only a shorter axis gives any
    ([*COUNTED, node("Min", "rows two", "few"), node("Concat", "few rest", "t", axis=0), node("Reshape", "x t", "y")],
     ["<=8", "<=96"]),  # since 0 keeps the 8
    ([node("Reshape", "p rest", "y")], ["<=96"]),
    ([node("NonZero", "mask", "i"), node("Transpose", "i", "t"), node("GatherND", "x t", "y")], ["<=8", 4, 3]),
    ([*COUNTED, node("Concat", "rows rest", "t", axis=0), node("Reshape", "p t", "y")], ["<=8", 12]),
    ([*COUNTED, node("Concat", "rows rest", "t", axis=0), node("Reshape", "x t", "y")], ["<=8", "<=96"]),
    ([*COUNTED, node("Range", "first row_count step", "y")], ["<=8"]),
    ([*COUNTED, node("ConstantOfShape", "s", "y")], ["<=8", 4, 3]),
    ([*COUNTED, node("Min", "rows five", "few"), node("TopK", "p few", "y i", axis=0)], ["<=5", 4, 3]),
    ([*COUNTED, node("Sub", "five rows", "left"), node("ConstantOfShape", "left", "y")], ["<=5"]),
    ([*COUNTED, node("Slice", "x rows end", "y")], ["<=8", 4, 3]),
    ([*COUNTED, node("OneHot", "k row_count on_off", "y")], [1, "<=8"]),
    ([*COUNTED, node("Equal", "s rest", "e"), node("Where", "e one s", "t"), node("Expand", "k t", "y")],
     ["<=8", 4, 3]),
    ([*COUNTED, node("Slice", "s one end", "t"), node("ConstantOfShape", "t", "y")], [4, 3]),
], ids=lambda value: getattr(value[-1], "op_type", ""))
def test_bounds_pass_through_later_ops(nodes, expected):
    assert bounded_axes([PICKED, *nodes]) == expected


def test_a_squeeze_that_may_drop_a_bounded_axis_has_no_known_rank():
    nodes = [PICKED, node("Squeeze", "p", "y")]
    assert Imported(model(nodes), "--dim=n=8").shapes("y") == [[8, 4, 3]]
    assert "rank is known only at run time" in refusal(model([*nodes, node("Shape", "y", "s")], ["s"]), "--dim=n=8")


def test_what_the_user_gives_is_still_a_bound():
    found = [node("NonZero", "x", "y")]
    assert bounded_axes(found, "--shape=y=3x10") == [3, "<=10"]
    assert bounded_axes(found, "--dim=hits=16", outputs=[info("y", [3, "hits"], INT64)]) == [3, "<=16"]
    assert bounded_axes([node("Range", "first count step", "y")], "--shape=y=20") == ["<=20"]
    assert "--shape says [2,10]" in refusal(model(found), "--dim=n=8", "--shape=y=2x10")


@pytest.mark.parametrize("size", ["n", "2*n", 5])
def test_a_declaration_does_not_lower_what_a_selection_may_find(size):
    assert bounded_axes([node("NonZero", "x", "y")], outputs=[info("y", [3, size], INT64)]) == [3, "<=96"]


@pytest.mark.parametrize("one, shape", [
    (node("Range", "first count step", "y"), ["n"]), (node("ConstantOfShape", "k", "y"), ["n"]),
    (node("Tile", "mask k", "y"), ["n"]), (node("Pad", "mask ks", "y"), ["n+1"]),
    (node("Expand", "k ks", "y"), [2, "n"]),
    (node("OneHot", "k count on_off", "y"), [1, "n"]), (node("HannWindow", "count", "y"), ["n"]),
], ids=lambda value: getattr(value, "op_type", ""))
def test_the_name_of_an_inputs_dimension_bounds_nothing(one, shape):
    message = refusal(model([one], [info("y", shape, 0)]), "--dim=n=8")
    assert "known only at run time" in message and "--shape y=" in message


@pytest.mark.parametrize("one, declared, expected", [
    (node("TopK", "x k", "y i"), [8, 4, 1], [8, 4, "<=3"]),
    (node("Slice", "x zero k one", "y"), [8, 1, 3], [8, "<=4", 3]),
    (node("Split", "x ks", "y z"), [1, 4, 3], ["<=8", 4, 3]),
    (node("ReduceSum", "x k", "y"), [1, 4, 3], ["<=8", "<=4", "<=3"]),
    (node("ReduceSum", "x k", "y", keepdims=0), [4, 3], ["<=8", "<=4"]),
], ids=lambda value: getattr(value, "op_type", ""))
def test_a_declaration_does_not_lower_what_an_op_may_keep(one, declared, expected):
    assert bounded_axes([one], outputs=[info("y", declared)]) == expected


@pytest.mark.parametrize("one, stale, fresh", [
    (node("Expand", "column ks", "y"), [1, 4], [8, 4]), (node("Tile", "column ks", "y"), [12, 4], [16, 4]),
    (node("Pad", "column pads", "y"), [3, 3], [10, 3]), (node("Resize", "column - - ks", "y"), [1, 4], [8, 4]),
    (node("Unsqueeze", "column k", "y"), [1, 1, 1], [8, 1, 1]), (node("Squeeze", "column k", "y"), [1], [8]),
    (node("Reshape", "column absent", "y"), [1, 1], [2, 4]),
], ids=lambda value: getattr(value, "op_type", ""))
def test_a_declaration_that_the_inputs_contradict_is_no_bound(one, stale, fresh):
    def declaring(shape):
        inputs = [info("column", ["n", 1]), info("pads", [4], INT64), *INPUTS[3:5]]
        return save([one], inputs, [info("y", shape)], [external("absent", [2], INT64)], 18)

    message = refusal(declaring(stale), "--dim=n=8")
    assert "is for other inputs" in message and "--shape y=" in message
    assert Imported(declaring(fresh), "--dim=n=8").shapes("y") == [fresh]


def test_after_a_wrong_declaration_the_next_is_not_trusted():
    nodes = [node("Relu", "x", "a"), node("Neg", "a", "b"), node("Mystery", "b", "y", domain="acme")]
    path = save(nodes, INPUTS, [info("y", [1, 12])], value_info=[info("a", [1, 4, 3])])
    assert "is for other inputs" in refusal(path, "--dim=n=8")
    assert Imported(path, "--dim=n=1").shapes("y") == [[1, 12]]


def test_an_unknown_op_is_not_exact_for_naming_an_inputs_dimension():
    unknown = [node("Mystery", "x", "y", domain="acme")]
    assert bounded_axes(unknown, outputs=[info("y", ["n", 5])]) == ["<=8", 5]
    assert bounded_axes(unknown, "--shape=y=8x5", outputs=[info("y", ["n", 5])]) == [8, 5]
    assert bounded_axes(unknown, "--dim=own=2", outputs=[info("y", ["own", 5])]) == [2, 5]


def test_a_reshape_at_run_time_keeps_its_count():
    reshape = [node("Reshape", "x ks", "y")]
    assert bounded_axes(reshape, outputs=[info("y", ["rows", 12])]) == [8, 12]
    assert bounded_axes(reshape, "--shape=y=32x3") == ["<=32", "<=3"]
    assert "writes 384 bytes" in refusal(model(reshape, [info("y", ["n", "n"])]), "--dim=n=8")


def test_a_test_of_a_bounded_size_keeps_both_branches():
    nodes = [PICKED, node("Size", "p", "size"), node("Equal", "size first", "c"),
             branching([node("Neg", "x", "a")], [node("Exp", "x", "b")])]
    result = Imported(model(nodes), "--dim=n=8")
    assert result.types == ["Compress", "Size", "Equal", "If"] and len(result.bodies(3)) == 2


def test_branches_of_different_shapes():
    choice = branching([node("Slice", "x zero two", "a")], [node("Slice", "x zero two one", "b")], "k")
    assert bounded_axes([choice], outputs=[info("y", [8, 4, 3])]) == ["<=8", "<=4", 3]


def test_a_selection_from_a_constant_is_not_a_constant_of_the_wrong_size():
    assert bounded_axes([node("NonZero", "on_off", "y")]) == [1, 1]
    assert bounded_axes([node("Cast", "kernel", "i", to=INT64), node("Unique", "i", "y")]) == ["<=48"]


def test_nothing_bounded_is_aliased_or_moved():
    nodes = [node("NonZero", "mask", "i"), node("Cast", "i", "f", to=FLOAT), node("Reshape", "f rest", "flat"),
             node("Cast", "mask", "g", to=FLOAT), node("Concat", "flat g", "joined", axis=0),
             node("Slice", "joined zero five", "y")]
    result = Imported(model(nodes), "--dim=n=8")
    assert result.bounded == {"i", "f", "flat", "joined", "y"} and result.attrs[-1] == {}
    assert all(op["action"] == "kernel" and "concat" not in op for op in compile_graph(result.graph)["ops"])


def test_arithmetic_on_bounds_holds_every_result():
    """Each size is paired with its values in all the cases of two unknowns."""
    cases, chance = list(itertools.product(range(5), range(2, 7))), random.Random(1)
    operations = [(operator.add,) * 2, (operator.sub,) * 2, (operator.mul,) * 2, (operator.floordiv,) * 2,
                  (bounds.least, min), (bounds.greatest, max), (bounds.either, lambda *both: chance.choice(both))]
    for _ in range(400):
        sizes = [(bounds.between(0, 4), [a for a, _ in cases]), (bounds.between(2, 6), [b for _, b in cases]),
                 *((number, [number] * len(cases)) for number in (-2, 0, 1, 3))]
        for _ in range(8):
            (a, left), (b, right), (bounding, plain) = *chance.choices(sizes, k=2), chance.choice(operations)
            if plain is not operator.floordiv or bounds.lowest(b) > 0:
                size, values = bounding(a, b), list(map(plain, left, right))
                assert bounds.lowest(size) <= min(values) and max(values) <= size
                assert all(values == theirs for x, theirs in sizes if bounds.identity(x) == bounds.identity(size))
                sizes.append((size, values))
