"""The back end in examples/kestrel: its results against the reference, and what its simulator refuses."""

import json
import math
import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tflite_random
import tflite_reference as reference
from conftest import BUILD, ROOT, npurules, write
from tflite_builder import Builder, sample
from tflite_format import SAME, VALID, to_bytes
from tflite_harness import describe

KESTREL = ROOT / "examples/kestrel"
ON_PATH = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
END, WAIT, CHIP, LOAD = 0, 1, 2, 6
both_chips = pytest.mark.parametrize("chip", ["kestrel", "kestrel2"])


@pytest.fixture(scope="session")
def simulator(tmp_path_factory):
    program = tmp_path_factory.mktemp("kestrel") / "simulator"
    subprocess.run(["cc", "-std=c11", "-O1", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined",
                    "-fno-sanitize-recover=all", *KESTREL.glob("simulator/*.c"), "-o", program], check=True)

    def simulate(stream="out/model.kcs", outputs=1):
        # A refusal leaves at once, without freeing anything.
        environment = {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0", "UBSAN_OPTIONS": "exitcode=99"}
        return subprocess.run([program, stream, "input", *(f"output{k}" for k in range(outputs))], text=True,
                              capture_output=True, timeout=120, env=environment)
    return simulate


def compile_model(model, chip="kestrel", *flags, status=0):
    """Writes the stream and an input. Gives what was said, and the value that each tensor should have."""
    inputs = [sample(x, np.random.default_rng(k)) for k, x in enumerate(model.inputs)]
    write("input", b"".join(values.tobytes() for values in inputs))
    done = npurules("compile", write("model.tflite", to_bytes(model)), "--target", KESTREL / f"{chip}.lua", "-o", "out",
                    *flags, status=status)
    return done.stdout + done.stderr, reference.run(model, inputs)


def check(simulator, model, chip="kestrel", *flags):
    """The simulator's counts, for a model whose outputs must all be right."""
    _, values = compile_model(tflite_random.with_loose_ends_as_outputs(model), chip, *flags)
    done = simulator(outputs=len(model.outputs))
    assert done.returncode == 0, done.stderr
    wrong = [describe(model, y) for k, y in enumerate(model.outputs)
             if Path(f"output{k}").read_bytes() != values[y].tobytes()]
    assert not wrong
    return {name: int(count) for name, count in re.findall(r"(\w+) (\d+)", done.stdout)}


def kernels():
    return [op["type"] for op in json.loads(Path("out/plan.json").read_text())["ops"] if op["action"] == "kernel"]


def network(seed):
    b = Builder(seed)
    x = b.input((b.pick(1, 1, 2), b.between(12, 28), b.between(12, 28), b.pick(1, 3, 20)))
    for _ in range(4):
        x = b.pick(tflite_random.separable_block, residual_block, residual_block, pooling_block)(b, x)
    b.model.outputs.append(x)
    logits = b.fully_connected(b.reshape(x, (x.shape[0], math.prod(x.shape[1:]))), b.between(2, 20))
    b.model.outputs += [logits, b.unary("SOFTMAX", logits)]
    return b.model


def residual_block(b, x):
    y = b.convolution(b.convolution(x, tflite_random.channels(b), (3, 3)), x.shape[3], b.pick((1, 1), (3, 3)))
    return b.binary("ADD", *b.pick((x, y), (y, x)))


def pooling_block(b, x):
    return b.convolution(b.pool("AVERAGE_POOL_2D", x, (3, 3), (2, 2), SAME), tflite_random.channels(b))


def tiled_convolution():
    b = Builder(0)
    b.convolution(b.input((1, 24, 24, 8)), 8, (3, 3))
    return tflite_random.with_loose_ends_as_outputs(b.model)


# ---- Results ----

OPS = ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "AVERAGE_POOL_2D", "ADD", "SOFTMAX", "RESHAPE"]
TINY_BUFFERS = [f"--set={name}_buffer={size}" for name, size in
                {"image": 512, "filter": 1024, "scale": 288, "sum": 1024, "result": 512}.items()]


@both_chips
@pytest.mark.parametrize("seed, flags", [(0, []), (1, []), (2, TINY_BUFFERS)])
def test_single_ops(simulator, chip, seed, flags):
    check(simulator, tflite_random.single_ops(seed, OPS, 21), chip, *flags)


def test_activations_and_ops_that_only_move_data(simulator):
    types = tflite_random.UNARY + tflite_random.MOVES
    check(simulator, tflite_random.single_ops(0, types, len(types)))


@both_chips
@pytest.mark.parametrize("seed", range(3))
def test_networks(simulator, chip, seed):
    check(simulator, network(seed), chip)


@both_chips
def test_what_no_buffer_holds(simulator, chip):
    b = Builder(1)
    b.fully_connected(b.input((2, 30011)), 3)
    b.convolution(b.input((1, 20, 20, 9)), 3, (17, 13), (4, 4))
    b.convolution(b.input((1, 50, 50, 2)), 2, (3, 3), dilations=(24, 23))
    b.depthwise(b.input((1, 2, 1500, 3)), 2, (1, 1201), (1, 100), VALID)
    b.pool("AVERAGE_POOL_2D", b.input((1, 67, 70, 10)), (67, 70), (1, 1), VALID)
    b.pool("AVERAGE_POOL_2D", b.input((1, 40, 40, 2)), (35, 36), (13, 9), SAME)
    b.unary("SOFTMAX", b.input((1, 20000)))
    check(simulator, b.model, chip)


def test_odd_ranks_and_ends(simulator):
    b = Builder(8)
    b.binary("ADD", b.input(()), b.input(()))
    b.binary("ADD", b.input((2, 1, 3, 2, 11)), b.input((3, 1, 2, 1)))
    b.fully_connected(b.as_constant(b.fresh((2, 9))), 9)
    b.unary("SOFTMAX", b.input((7,)))
    y = b.convolution(b.input((1, 1, 1, 16)), 16)
    b.model.outputs += [b.input((3,)), b.as_constant(b.fresh((5,))), y, y, b.reshape(y, (4, 4))]
    check(simulator, b.model)


def test_weights_with_a_zero_point(simulator):
    b = Builder(2)
    b.fully_connected(b.input((3, 2100)), 11)
    weights = b.model.ops[0].inputs[1]
    weights.scales, weights.zero_points = weights.scales[:1], [3]
    check(simulator, b.model)


@both_chips
def test_sums_whose_terms_are_needed_elsewhere(simulator, chip):
    b = Builder(3)
    x = b.input((1, 6, 6, 20))
    shown, twice, shared = (b.convolution(x, 20) for _ in range(3))
    b.model.outputs.append(shown)
    b.binary("ADD", shown, x)
    b.binary("ADD", twice, twice)
    b.binary("ADD", b.binary("ADD", shared, b.convolution(shared, 20)), b.convolution(x, 20))
    check(simulator, b.model, chip)


# ---- Traffic ----

def test_conversions_stand_only_at_the_ends(simulator):
    b = Builder(4)
    x = b.convolution(b.depthwise(b.convolution(b.input((1, 8, 8, 12)), 20, (3, 3))), 12)
    b.model.outputs.append(x)
    b.fully_connected(b.reshape(b.pool("AVERAGE_POOL_2D", x, (8, 8), (1, 1), VALID), (1, 12)), 16)
    check(simulator, b.model)
    assert kernels() == ["ToBlocks", "Convolve", "Depthwise", "Convolve", "FromBlocks", "Average", "Convolve"]


def test_the_next_generation_fuses_a_sum(simulator):
    b = Builder(5)
    x = b.input((1, 32, 32, 8))
    b.binary("ADD", x, b.convolution(x, 8, (3, 3)))
    first = check(simulator, b.model)
    second = check(simulator, b.model, "kestrel2")
    assert kernels() == ["ConvolveAdd"]
    assert (first["written"], second["written"]) == (2 * 8192, 8192)


def test_the_cost_of_a_tile_is_its_traffic_and_most_of_that_is_hidden(simulator):
    b = Builder(6)
    b.convolution(b.convolution(b.convolution(b.input((1, 32, 32, 8)), 32, (3, 3)), 64, (3, 3), (2, 2)), 8)
    counts = check(simulator, b.model)
    ops = json.loads(Path("out/plan.json").read_text())["ops"]
    cost = sum(op["searches"][0]["cost"] for op in ops if op["action"] == "kernel")
    assert cost == pytest.approx(counts["traffic"], rel=0.02)
    assert counts["array"] > 0.75 * (counts["read"] + counts["written"])


def test_the_report_of_traffic():
    write("a.tflite", to_bytes(tiled_convolution()))
    lines = subprocess.check_output([KESTREL / "traffic", "a.tflite"], env=ON_PATH, text=True).splitlines()
    for line in lines[1:]:
        moved, layers, _, whole = map(float, line.replace(",", "").split()[2:])
        assert layers == whole == 2 * 24 * 24 * 8 + 8 * 9 * 8 + 4 * 8 and layers < moved < 1.3 * layers
    assert len(lines) == 3


# ---- What is refused ----

@pytest.mark.parametrize("make, message", [
    (lambda b, x: b.mean(x, [1], True), 'op "MEAN_0": Kestrel has no command for "MEAN"'),
    (lambda b, x: b.add("FULLY_CONNECTED", [x, b.input((2, 4))], b.fresh((1, 2))), "are not constants"),
])
def test_other_ops_are_refused_by_name(make, message):
    b = Builder(0)
    b.model.outputs.append(make(b, b.input((1, 4))))
    done = npurules("compile", write("m.tflite", to_bytes(b.model)), "-t", KESTREL / "kestrel.lua", "-o", "o", status=1)
    assert message in done.stderr


def test_a_tile_that_cannot_fit_is_refused():
    said, _ = compile_model(tiled_convolution(), "kestrel", "--set=sum_buffer=16", status=1)
    assert "CONV_2D_0" in said and "sum_buffer" in said and "32" in said


def test_the_simulator_has_its_own_buffer_sizes(simulator):
    compile_model(tiled_convolution(), "kestrel", *(f"--set={name}_buffer=64KiB" for name in ("image", "sum")),
                  "--set=result_buffer=8KiB")
    assert re.search(r"needs bytes \d+ to \d+ of (image|sums|results), which has", simulator().stderr)


def parts_of(stream):
    """Its commands, and its constants."""
    commands, at = [], 8
    while not commands or commands[-1][0] != END:
        commands.append(stream[at:at + 2 + stream[at + 1]])
        at += len(commands[-1])
    return commands, stream[at:]


def sealed(body):
    return b"KSTL" + struct.pack("<I", sum(body) % 2**31) + body


def test_a_missing_wait_is_noticed(simulator):
    compile_model(tiled_convolution())
    commands, constants = parts_of(Path("out/model.kcs").read_bytes())
    waits = [k for k, command in enumerate(commands) if command[0] == WAIT]
    assert len(waits) > 3
    for k in waits:
        done = simulator(write("racy", sealed(b"".join(commands[:k] + commands[k + 1:]) + constants)))
        assert done.returncode == 1 and "depends on when the DMA engine runs" in done.stderr
    assert not Path("output0").exists()


def test_damaged_streams_are_refused(simulator):
    compile_model(tiled_convolution())
    stream = Path("out/model.kcs").read_bytes()
    commands, constants = parts_of(stream)
    load = next(command for command in commands if command[0] == LOAD)
    for damaged, message in [
        (b"", "no stream"),
        (stream[:-1] + bytes([stream[-1] ^ 1]), "checksum"),
        (sealed(b"".join(commands)[:-3]), "cut short"),
        (sealed(stream[8:-1]), "are left of the stream"),
        (sealed(stream[8:] + b"\0"), "1 bytes after its constants"),
        (sealed(b"".join(commands[1:]) + constants), "cannot stand at byte 8"),
        (sealed(commands[0] + b"\x63\0" + stream[8:]), "opcode 99"),
        (sealed(bytes([CHIP, 9, 3]) + stream[11:]), "no generation 3"),
        (sealed(stream[8:].replace(load, bytes([LOAD, load[1] - 1]) + load[2:-1])), "too short"),
        (sealed(stream[8:].replace(load, bytes([LOAD, load[1] + 1]) + load[2:] + b"\0")), "too long"),
        (sealed(stream[8:].replace(load, load[:5] + b"\x50" + load[6:])), "cannot use the memory sums"),
    ]:
        done = simulator(write("damaged", damaged))
        assert done.returncode == 1 and message in done.stderr, message
    write("input", b"short")
    assert "only 5 are left of the input file" in simulator().stderr


def test_no_change_to_a_command_breaks_the_simulator(simulator):
    b = Builder(7)
    x = b.input((1, 3, 3, 10))
    y = b.binary("ADD", b.depthwise(b.convolution(x, 10)), x)
    b.unary("SOFTMAX", b.pool("AVERAGE_POOL_2D", y, (2, 2), (1, 1), SAME))
    check(simulator, b.model)
    stream, draw = Path("out/model.kcs").read_bytes(), random.Random(0)
    statuses = set()
    for _ in range(150):
        body = bytearray(stream[8:])
        body[draw.randrange(11, len(body) - len(parts_of(stream)[1]))] = draw.choice([0, 1, 127, 128, 255])
        statuses.add(simulator(write("changed", sealed(bytes(body)))).returncode)
    assert statuses == {0, 1}


# ---- The example as a whole ----

def test_the_specs_cover_every_rule():
    npurules("test", "--rules-path", KESTREL, "--min-coverage", 100, KESTREL / "kestrel_spec.lua")


def test_run_works_from_anywhere_and_leaves_nothing_behind():
    shutil.copytree(KESTREL, "a copy/kestrel")
    before = set(Path("a copy").rglob("*"))
    model = network(0)
    _, values = compile_model(model)
    os.rename("model.tflite", "-a model.tflite")
    os.mkdir("a tmp")
    run, environment = "a copy/kestrel/run", {**ON_PATH, "TMPDIR": str(Path("a tmp").resolve())}
    subprocess.run([run, "kestrel2", "-a model.tflite", "input", "an output"], env=environment, check=True)
    assert Path("an output").read_bytes() == values[model.outputs[0]].tobytes()
    assert subprocess.run([run, "falcon", "-a model.tflite", "input", "none"], env=environment).returncode == 2
    assert subprocess.run([run, "kestrel", "input", "input", "none"], env=environment).returncode == 1
    assert set(Path("a copy").rglob("*")) == before and not os.listdir("a tmp") and not Path("none").exists()


def test_explanations_and_differences_stay_readable():
    explained, _ = compile_model(tiled_convolution(), "kestrel", "--explain")
    different = npurules("diff", KESTREL / "kestrel.lua", KESTREL / "kestrel2.lua", "model.tflite").stdout
    for text in explained, different:
        lines = [line for line in text.splitlines() if "op_steps: " in line]
        assert lines and all("..." in line and len(line) < 1000 for line in lines)


def test_the_listing_has_a_line_for_each_command():
    compile_model(network(1))
    commands, _ = parts_of(Path("out/model.kcs").read_bytes())
    lines = [line.split() for line in Path("out/model.txt").read_text().splitlines() if line.startswith("  ")]
    assert len(lines) == len(commands)
    assert len({(line[0], command[0]) for line, command in zip(lines, commands)}) == len({line[0] for line in lines})
