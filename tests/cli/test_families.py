"""The families mean what ONNX means, as the C of the portable target shows, and leave alone what they cannot read."""

import copy
import json
import math
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, compile_graph, npurules
from moving import LEAST, MEANINGS, MOST, SANITIZED, Graph, kernel_calls, random_chains, run_model

NODE_TESTS = Path("/usr/share/libonnx-testdata/data/node")
MODELS = ROOT.parent / "shared/data/models"
MOVING = set(MEANINGS) - {"Reshape"}


@pytest.mark.parametrize("seed, options, command", [
    (1, [], ["gcc", "-O0", *SANITIZED]),
    (2, ["--donate-all"], ["clang", "-O1"]),
    (3, ["--reorder", "--set", "max_written_moves=1"], ["gcc", "-O0", *SANITIZED]),
])
def test_random_chains_agree_with_numpy(seed, options, command):
    graph = random_chains(random.Random(seed), 150)
    graph.compile(*options)
    assert MOVING <= {op["type"] for op in graph.json["ops"]}
    graph.check(*command)


def test_every_pad_of_a_short_axis():
    graph = Graph()
    for n in range(1, 5):
        x = graph.input([n], "uint8")
        for mode in ("edge", "reflect", "wrap"):
            for pad in range(1 - n, 5 * n):
                graph.op("Pad", x, pads=[pad, 7], mode=mode)
                (y,) = graph.op("Pad", x, pads=[0, pad], mode=mode)
                if pad >= 0 and (mode != "wrap" or pad <= n):
                    assert graph.values[y].tobytes() == np.pad(graph.values[x].view("u1"), (0, pad), mode).tobytes()
    graph.op("Pad", graph.input([2, 3], "uint8"), pads=[500, 301, 77, 400], mode="reflect")
    graph.compile()
    graph.check("gcc", "-O0")


def test_a_slice_clamps_every_bound():
    graph, bounds = Graph(), [LEAST, -5, -4, -1, 0, 2, 4, 5, MOST]
    x = graph.input([4], "uint8")
    for start in bounds:
        for end in bounds:
            for step in (LEAST, -3, -1, 1, 2, MOST):
                (y,) = graph.op("Slice", x, starts=[start], ends=[end], steps=[step])
                assert graph.values[y].tobytes() == graph.values[x].tobytes()[max(start, -4):end:step]
    graph.compile()
    graph.check("gcc", "-O0")


def damaged(draw, graph):
    """The ops of a valid graph, each with operands of its own and with a few of its numbers or fields spoilt."""
    numbers = [LEAST, LEAST + 1, -(2**62), -3, -1, 0, 0, 1, 2, 5, 2**31, 2**32, 2**62, MOST - 1, MOST]
    names = ["axis", "axes", "perm", "pads", "mode", "value", "starts", "ends", "steps", "split", "num_outputs",
             "repeats", "shape", "blocksize", "indices"]
    by_name = {tensor["name"]: tensor for tensor in graph["tensors"]}
    result = {"inputs": [], "outputs": [], "tensors": [], "ops": []}
    for op in copy.deepcopy([op for op in graph["ops"] if op["type"] in MOVING - {"Concat"}]):
        operands = {side: [copy.deepcopy(by_name.get(name, "")) for name in op[side]] for side in ("inputs", "outputs")}
        tensors = [tensor for side in operands.values() for tensor in side if tensor]
        lists = [value for value in op["attrs"].values() if isinstance(value, list)]
        for harm in draw.choices(range(8), k=draw.choice([1, 1, 2, 3])):
            shape, at = draw.choice(tensors)["shape"], draw.randrange(4)
            if harm == 0:
                op["attrs"][draw.choice([*op["attrs"], draw.choice(names)])] = draw.choice(
                    [draw.choice(numbers), draw.choices(numbers, k=at), 0.5, [0.5], "wrap", ["a"], {}, None, True])
            elif harm in (1, 2) and lists:
                draw.choice(lists)[at:at + draw.randint(0, 1)] = draw.choices(numbers, k=draw.randint(0, 1))
            elif harm == 3:
                shape[at:at + draw.randint(0, 1)] = draw.choices([0, 1, 2], k=draw.randint(0, 1))
            elif harm in (4, 5):  # an empty tensor may have any other extents
                huge = draw.choice([2**32, 2**62, MOST])
                for tensor in tensors:
                    if len(tensor["shape"]) > 1:
                        tensor["shape"] = [0 if a == at % len(tensor["shape"]) else huge if draw.random() < 0.8 else n
                                           for a, n in enumerate(tensor["shape"])]
            elif harm == 6:
                draw.choice(tensors)["dtype"] = draw.choice(["int4", "string", "int8"])
            else:
                operands[draw.choice(list(operands))][at // 3:] = draw.choice([[], [""]])
        for side, chosen in operands.items():
            for tensor in filter(None, chosen):
                tensor.update(name=f"t{len(result['tensors'])}", constant=False)
                tensor["shape"] += [0] * (math.prod(tensor["shape"]) > 2**40)
                result["tensors"].append(tensor)
                result[side].append(tensor["name"])
            op[side] = [tensor and tensor["name"] for tensor in chosen]
        result["ops"].append(op)
    return result


@pytest.mark.parametrize("target", [["portable"], ["ascend950", "--set", "device_memory=0"]], ids=lambda t: t[0])
def test_no_stored_op_is_refused(target):
    draw = random.Random(4)
    graph = damaged(draw, random_chains(draw, 1000).json)
    plan = compile_graph(graph, "--target", *target)
    taken = sum("family" in op or op["action"] != "kernel" for op in plan["ops"])
    assert 0.1 < taken / len(graph["ops"]) < 0.7


def test_onnx_node_tests():
    """The cases of one opset become one model, in which shape operands are constants."""
    onnx = pytest.importorskip("onnx")
    to_array = pytest.importorskip("onnx.numpy_helper").to_array
    if not NODE_TESTS.exists():
        pytest.skip("needs libonnx-testdata")
    models, given, expected = {}, defaultdict(bytes), defaultdict(bytes)
    for path in sorted(NODE_TESTS.glob("*/model.onnx")):
        case = onnx.load(path)
        if len(case.graph.node) != 1 or case.graph.node[0].op_type not in MOVING:
            continue
        node, opset = case.graph.node[0], case.opset_import[0].version
        graph = models.setdefault(opset, onnx.ModelProto(ir_version=8, opset_import=case.opset_import)).graph
        for names, declarations in ((node.input, case.graph.input), (node.output, case.graph.output)):
            names[:] = [f"{path.parent.name}/{name}" for name in names]
            for declared, name in zip(declarations, names):
                declared.name = name
        for position, declared in enumerate(case.graph.input):
            tensor = onnx.load_tensor(path.parent / f"test_data_set_0/input_{position}.pb")
            if node.op_type == "Concat" or position == 0 or (node.op_type, position) == ("Pad", 2):
                given[opset] += to_array(tensor).tobytes()
                graph.input.append(declared)
            else:
                tensor.name = declared.name
                graph.initializer.append(tensor)
        for file in sorted(path.parent.glob("test_data_set_0/output_*.pb")):
            expected[opset] += to_array(onnx.load_tensor(file)).tobytes()
        graph.node.append(node)
        graph.output.extend(case.graph.output)
    assert sum(len(model.graph.node) for model in models.values()) >= 51
    for opset, model in models.items():
        onnx.save(model, "cases.onnx")
        plan = compile_graph("cases.onnx", "--target", "portable")
        constants = b"\xff" * plan["spaces"][1]["size"]  # no move reads them
        assert run_model(given[opset] + constants, ["gcc", "-O1", *SANITIZED]) == expected[opset]


@pytest.mark.parametrize("name", ["fastestdet", "ultraface", "phi35_decoder"])
def test_real_models_leave_no_move_to_the_caller(name):
    pytest.importorskip("onnx")
    if not MODELS.exists():
        pytest.skip("needs the shared models")
    # The decoder's exporter gave its mask the same dimension as its tokens, so it is sound only with an empty cache.
    bindings = ["batch=1", "cache+seq=16", "cache_length=0"] if name == "phi35_decoder" else []
    graph = json.loads(npurules("import", MODELS / f"{name}.onnx", *(f"--dim={b}" for b in bindings)).stdout)
    compile_graph(graph, "--target", "portable")
    left = [graph["ops"][index] for index in kernel_calls()]
    constants = {tensor["name"] for tensor in graph["tensors"] if tensor.get("constant")}
    lookups = [op for op in left if op["type"] == "Gather" and op["inputs"][1] not in constants]
    assert left and [op for op in left if op["type"] in MOVING] == lookups
