"""Plans that run ops row by row: their sizes, and the bytes that their C gives."""

import itertools
import json
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tflite_random
from conftest import PROGRAM, compile_graph, npurules, write
from moving import SANITIZED, STRICT, Graph, add_random_op
from tflite_builder import Builder
from tflite_format import to_bytes
from tflite_harness import Harness

SEEDS = range(int(os.environ.get("NPURULES_STRIPE_SEEDS", 1)))
SMALLEST, DONATED, FED = ("--smallest",), ("--smallest", "--donate-all"), ("--smallest", "--feed")


def plan_of(model, *flags, target="portable"):
    return compile_graph(write("model.tflite", to_bytes(model)), "--target", target, *flags)


def arena(plan):
    return plan["arena"]["io_end"]


def striped(plan):
    return [op["type"] for op in plan["ops"] if op["action"] == "stripes"]


def check(model, flags, target="portable", board=""):
    """The plan of a model whose C gives the reference's bytes."""
    Harness(Path.cwd(), target, board, flags).check(model)
    return json.loads(Path("out/plan.json").read_text())


def deep_model(blocks=3, side=24):
    b = Builder(0)
    x = b.convolution(b.input((1, side, side, 3)), 8, (3, 3))
    for _ in range(blocks):
        x = b.binary("ADD", x, b.convolution(b.depthwise(b.convolution(x, 24)), 8))
    b.model.outputs = [b.fully_connected(b.mean(x, [1, 2], False), 5)]
    return b.model


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("number, target, board, flags", [
    (0, "portable", "sanitized", FED), (1, "portable", "sanitized", DONATED), (2, "portable", "m0", SMALLEST),
    (3, "cortex_m4", "m4", FED), (4, "cortex_m55", "m55", DONATED)])
def test_networks(seed, number, target, board, flags):
    models = (tflite_random.network(1000 * seed + 100 * number + k) for k in range(100))
    model = next(model for model in models if len(striped(plan_of(model, *flags, target=target))) >= 5)
    check(model, flags, target, board)
    assert "calls replayed" in npurules("verify", "out").stdout


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("op_type", tflite_random.ARITHMETIC)
def test_each_op_runs_in_stripes(seed, op_type):
    def narrowed(builder):
        """An op that can work in place gains from stripes only if its output is not the graph's."""
        tflite_random.MAKERS[op_type](builder, op_type)
        y = builder.model.ops[-1].outputs[0]
        builder.model.outputs = [builder.convolution(y, 1) if y.dtype == "int8" and len(y.shape) == 4 else y]
        return builder.model

    models = (narrowed(Builder(1000 * seed + k)) for k in range(30))
    check(next(model for model in models if op_type in striped(plan_of(model, *FED))), FED)


def test_branches_pads_resizes_and_a_leading_transpose_share_a_group():
    b = Builder(0)
    x = b.quantize(b.input((1, 3, 40, 12), "float32"))
    x = b.move("TRANSPOSE", [x, b.integers([0, 2, 3, 1])])
    x = b.pool("MAX_POOL_2D", b.pad(x, (2, 1), (1, 1)), (3, 3), (1, 1), 1)
    x = b.concatenate([x, b.depthwise(x, dilations=(2, 1))], 3)
    x = b.resize("RESIZE_BILINEAR", b.binary("ADD", x, b.convolution(x, 6, (3, 3))), (60, 20))
    x = b.transposed_convolution(x, 2, (3, 3), (2, 2), 0)
    b.model.outputs = [b.fully_connected(x, 3, int(np.prod(x.shape)))]
    plan = check(b.model, FED, board="sanitized")
    assert {(op["action"], op.get("group")) for op in plan["ops"]} == {("stripes", 0)}


@pytest.mark.parametrize("batch, flags", [(1, DONATED), (2, FED)])
def test_reshapes_that_keep_the_rows_stay_in_a_group(batch, flags):
    b = Builder(0)
    x = b.convolution(b.reshape(b.input((1, 20 * batch, 6)), (batch, 20, 6, 1)), 12, (3, 3))
    shuffled = b.move("TRANSPOSE", [b.reshape(x, (batch, 20, 6, 2, 6)), b.integers([0, 1, 2, 4, 3])])
    b.model.outputs = [b.mean(b.depthwise(b.reshape(shuffled, x.shape)), [1, 2], False)]
    plan = check(b.model, flags, board="sanitized")
    assert striped(plan)[-5:] == ["Reshape", "Transpose", "Reshape", "DEPTHWISE_CONV_2D", "MEAN"]
    assert arena(plan) < np.prod(x.shape) / 2 and "calls replayed" in npurules("verify", "out").stdout


def test_a_batch_has_sums_for_each_image():
    b = Builder(0)
    x = b.convolution(b.input((3, 20, 9, 2)), 5, (3, 3))
    b.model.outputs = [b.mean(x, [1, 2], False), b.pool("MAX_POOL_2D", x, (20, 9), (1, 1), 1)]
    assert len(striped(check(b.model, DONATED, board="sanitized"))) == 3


def test_a_dense_layer_takes_a_flattened_image_row_by_row():
    b = Builder(0)
    x = b.depthwise(b.input((1, 49, 40, 1)), 8, (10, 8), (2, 2))
    b.model.outputs = [b.fully_connected(b.reshape(x, (1, 4000)), 4)]
    assert arena(check(b.model, FED, board="sanitized")) < 1000


def test_rules_may_give_a_call_several_rows():
    write("tall.lua", """return { extends = "portable", decisions = { op_window = {
      rule "tall" { first = true, when = "is_int8 and kernel_walk == 'run' and result.rank == 4", axis = 1, rows = 5 },
    } } }""")
    plan = check(deep_model(1), FED, "tall.lua")
    assert {call.get("rows", 1) for call in plan["calls"]} == {1, 4, 5}


FEEDER = """#include "model.h"
#include <stdio.h>
#include <string.h>
static void feed(void *user, int input, size_t offset, size_t size, void *to) {
    printf("%s %d %zu %zu\\n", (char *)user, input, offset, size);
    memset(to, 1, size);
}
int main(void) {
    static _Alignas(model_arena_alignment) char arena[model_arena_size];
    model_invoke_fed(arena, feed, "asked");
}
"""


@pytest.mark.parametrize("flags", [FED, ("--feed",)])
def test_an_image_is_asked_for_once_from_top_to_bottom(flags):
    b = Builder(0)
    unread, bias, image = b.input((7,)), b.input((1, 1, 1, 4)), b.input((1, 30, 10, 4))
    b.model.outputs = [b.binary("ADD", b.convolution(image, 4, (1, 1), (4, 4)), bias)]
    assert b.model.inputs == [unread, bias, image] and arena(plan_of(b.model, *flags)) < 1200
    header = Path("out/model.h").read_text()
    assert "model_size_of_input_2 1200" in header
    assert not re.search(r"model_offset_of_input|void model_invoke\(|void model_run\(", header)
    subprocess.run(["cc", "-Iout", write("main.c", FEEDER), "out/model.c", "-o", "main"], check=True)
    asked = subprocess.check_output(["./main"], text=True).splitlines()
    asked.remove("asked 1 0 4")
    assert asked == [f"asked 2 {40 * y} 40" for y in range(30)]


def test_a_fed_input_may_be_an_output():
    b = Builder(0)
    x, handed_on = b.input((1, 9, 5, 4)), b.input((6,))
    b.model.outputs = [handed_on, b.mean(b.convolution(x, 30), [1, 2], True), x]
    assert striped(check(b.model, FED, board="sanitized"))


# ---- Moves ----

def run_moves(graphs):
    """Links the models in out0, out1 and so on into one program, and compares their outputs with numpy's."""
    parts, given, expected = ["#include <stdio.h>\n#include <stdlib.h>\n"], b"", []
    for k, graph in enumerate(graphs):
        inputs = [graph.values[name].tobytes() for name in graph.json["inputs"]]
        constants = [graph.values[t["name"]].tobytes() for t in graph.json["tensors"] if t.get("constant")]
        given += b"".join(inputs + constants)
        expected.append(b"".join(graph.values[name].tobytes() for name in graph.json["outputs"]))
        parts.append(f"""#include "out{k}/model.c"
static void feed{k}(void *inputs, int input, size_t offset, size_t size, void *to) {{
    memcpy(to, ((char **)inputs)[input] + offset, size);
}}
static void run{k}(void) {{
    void *spaces[] = {{malloc(m{k}_arena_size), malloc(m{k}_constants_size + 1)}}, *inputs[m{k}_input_count];
    for (int i = 0; i < m{k}_input_count; i++)
        if (fread(inputs[i] = malloc(m{k}_inputs[i].size + 1), 1, m{k}_inputs[i].size, stdin) != m{k}_inputs[i].size)
            abort();
    for (const m{k}_tensor *t = m{k}_constants; t->name; t++)
        if (fread(m{k}_address(spaces, t), 1, t->size, stdin) != t->size)
            abort();
    m{k}_run_calls(spaces, NULL, NULL, feed{k}, inputs);
    for (const m{k}_tensor *t = m{k}_outputs; t->name; t++)
        if (t->size)
            fwrite(m{k}_address(spaces, t), 1, t->size, stdout);
}}
""")
    parts.append(f"int main(void) {{ {' '.join(f'run{k}();' for k in range(len(graphs)))} }}\n")
    subprocess.run(["gcc", *STRICT, *SANITIZED, write("main.c", "".join(parts)), "-o", "main"], check=True)
    found = subprocess.run(["./main"], input=given, stdout=subprocess.PIPE, check=True,
                           env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}).stdout
    for graph, wanted, start in zip(graphs, expected, itertools.accumulate(map(len, expected), initial=0)):
        assert found[start:start + len(wanted)] == wanted, json.dumps(graph.json)


def compile_moves(graph, number, *flags):
    return compile_graph(graph.json, "--target", "portable", "--set", f"prefix=m{number}", *FED, *flags,
                         folder=f"out{number}")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("channels_first", ["false", "true"])
def test_random_chains_of_moves(seed, channels_first):
    draw, graphs, types = random.Random(f"{seed} {channels_first}"), [], set()
    while len(graphs) < 20:
        graph = Graph()
        shape = [draw.choice([1, 1, 2]), *draw.choices([1, 2, 4, 6, 9], k=draw.choice([1, 2, 3, 3, 3, 4]))]
        x = graph.input(shape, draw.choice(["uint8", "float16", "dual", "int64"]))
        for left in reversed(range(draw.randint(1, 3))):
            x = draw.choice(add_random_op(graph, draw, x, left == 0))
        if found := striped(compile_moves(graph, len(graphs), "--set", f"channels_first={channels_first}")):
            graphs.append(graph)
            types.update(found)
    assert len(types) >= 4
    run_moves(graphs)


@pytest.mark.parametrize("channels_first", [False, True])
def test_moves_along_the_rows(channels_first):
    axis, graphs = 1 + channels_first, []
    for kind, attrs in [
        *(("Pad", {"pads": [3, 1, 2, -1], "axes": [axis, 3], "mode": m}) for m in ["constant", "edge", "reflect"]),
        ("Slice", {"starts": [3], "ends": [30], "axes": [axis], "steps": [4]}),
        ("Gather", {"axis": axis, "indices": np.array([2, 1, 1, 5, 4, 9, 20, 19])}),
        ("Concat", {"axis": axis}), ("Concat", {"axis": 3}), ("Split", {"axis": 3, "split": [2, 3]}),
        ("Transpose", {"perm": [0, 2, 3, 1]}), ("Transpose", {"perm": [0, 3, 1, 2]}),
    ]:
        graph = Graph()
        x = graph.input([2, 32, 32, 5], "uint8")
        graph.op(kind, *[x, graph.input([2, 32, 32, 5], "uint8")][:1 + (kind == "Concat")], **attrs)
        plan = compile_moves(graph, len(graphs), "--set", f"channels_first={str(channels_first).lower()}")
        assert striped(plan) == [kind] and plan["rows"][0]["apart"]
        graphs.append(graph)
    run_moves(graphs)
    npurules("verify", "out2")


def test_loops_that_the_rules_give_for_whole_moves_are_not_used_for_rows():
    write("loops.lua", """return { extends = "portable", templates = { mine = "    my_loops($(extents[0]));\\n" },
      decisions = { move_loops = { rule "mine" { first = true, use = "mine" } } } }""")
    graph = Graph()
    graph.op("Transpose", graph.input([1, 3, 32, 32], "uint8"), perm=[0, 2, 3, 1])
    compile_graph(graph.json, "--target", "loops.lua")
    assert "my_loops" in Path("out/model.c").read_text()
    assert striped(compile_graph(graph.json, "--target", "loops.lua", "--set", "prefix=m0", *FED, folder="out0"))
    run_moves([graph])


@pytest.mark.parametrize("target, board", [("portable", "sanitized"), ("cortex_m55", "m55")])
def test_rows_are_moved_by_the_loops_of_whole_moves(target, board):
    b = Builder(0)
    x = b.move("TRANSPOSE", [b.input((2, 3, 12, 37)), b.integers([0, 2, 3, 1])])
    x = b.pad(b.concatenate([x, b.convolution(x, 14)], 3), (1, 1), (2, 3))
    b.model.outputs = [b.convolution(b.pool("MAX_POOL_2D", x, (3, 3), (1, 1), 1), 1)]
    assert {"Transpose", "Concat", "Pad"} <= set(striped(check(b.model, FED, target, board)))
    loops = "gather_offset|scatter_offset" if board == "m55" else r"\(first\d"
    assert re.search(loops, Path("out/model.c").read_text())


# ---- Sizes ----

def test_each_flag_saves_more_and_none_changes_the_default():
    model = deep_model()
    whole, sizes = plan_of(model), [arena(plan_of(model, *flags)) for flags in (SMALLEST, DONATED, FED)]
    assert whole["version"] == 2 and "calls" not in whole and "rows" not in whole
    assert arena(whole) / 3 > sizes[0] > sizes[1] > sizes[2]
    summary = npurules("compile", "model.tflite", "--target", "portable", "-o", "out").stdout
    saving = float(re.search(r"--smallest would save about ([\d.]+) KiB", summary)[1]) * 1024
    assert saving == pytest.approx(arena(whole) - sizes[0], rel=0.05)


def test_smallest_is_never_larger():
    for seed in range(8):
        model = tflite_random.network(seed, 3)
        assert arena(plan_of(model, *SMALLEST)) <= arena(plan_of(model))


def test_a_capacity_gets_no_more_calls_than_it_needs():
    model = deep_model()
    whole, least = arena(plan_of(model, "--donate-all")), arena(plan_of(model, *DONATED))
    capacities = [whole, whole - 1, (whole + least) // 2, least * 3 // 2, least]
    plans = [plan_of(model, "--donate-all", "--capacity", capacity) for capacity in capacities]
    assert all(arena(plan) <= capacity for plan, capacity in zip(plans, capacities))
    calls = [len(plan.get("calls", [])) for plan in plans]
    assert calls == sorted(calls) and calls[0] == 0 < calls[1] < calls[-1]
    check(model, ("--donate-all", "--capacity", str(capacities[2])))


def test_a_refusal_gives_the_smallest_arena_and_what_fills_it():
    least = arena(plan_of(deep_model(), *DONATED))
    refusal = npurules("compile", "model.tflite", "--target", "portable", "--donate-all", "--capacity", least // 2,
                       "-o", "refused", status=1).stderr
    assert f"The smallest arena that was found has {least} bytes" in refusal
    assert re.search(r'It is fullest at op "\w+", with rows of "', refusal) and not Path("refused").exists()


def test_a_terminal_is_shown_the_search_and_may_stop_it():
    graph = {"inputs": ["t0"], "outputs": ["t100"],
             "tensors": [{"name": f"t{k}", "dtype": "int8", "shape": [1, 15000, 16]} for k in range(101)],
             "ops": [{"name": f"op{k}", "type": "Blur", "inputs": [f"t{k}"], "outputs": [f"t{k + 1}"]}
                     for k in range(100)]}
    write("slow.lua", '''return { extends = "core", decisions = {
      op_window = { rule "blur" { axis = 1, size = 3, pad = 1 } },
      compile_effort = { rule "long" { first = true, space_work = 0, order_work = 0, stripe_work = 1 << 50 } } } }''')
    screen, terminal = os.openpty()
    with subprocess.Popen([PROGRAM, "compile", write("graph.json", graph), "--target", "slow.lua", *SMALLEST,
                           "-o", "out"], stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = os.read(screen, 200).decode()
        process.send_signal(signal.SIGINT)
        assert b"the search was stopped" in process.stdout.read()
    os.close(screen)
    assert re.search(r"searching for [\d.]+ s: 720000 bytes; Ctrl-C keeps it", shown)
    assert arena(json.loads(Path("out/plan.json").read_text())) == 720000


# ---- The user's ops ----

def tensor(name, height):
    return {"name": name, "dtype": "int32", "shape": [1, 2, height, 5]}


BLURS = {
    "inputs": ["x"], "outputs": ["w"], "tensors": [tensor("x", 40), tensor("y", 40), tensor("z", 20), tensor("w", 20)],
    "ops": [{"name": "first", "type": "Blur", "inputs": ["x"], "outputs": ["y"], "attrs": {"stride": 1}},
            {"name": "second", "type": "Blur", "inputs": ["y"], "outputs": ["z"], "attrs": {"stride": 2}},
            {"name": "last", "type": "Flip", "inputs": ["z"], "outputs": ["w"]}],
}
BLUR_WINDOW = """op_window = { rule "blur" {
  first = true, when = "type == 'Blur'", axis = 2, size = 3, stride = "attr('stride', 1)", pad = 1 } },"""
BLUR_CODE = """templates = { blur = [[
    for (int plane = 0; plane < 2; plane++) {
        int32_t *y = (int32_t *)$(prefix)_row(spaces, places[0], row) + plane * $(result.stripe.plane_pitch / 4);
        memset(y, 0, 5 * sizeof *y);
        for (int k = -1, at; k <= 1; k++)
            for (int i = 0; (at = row * $stripe_stride + k) >= 0 && at < 40 && i < 5; i++)
                y[i] += ((int32_t *)$(prefix)_row(spaces, places[1], at))[plane * $(data.stripe.plane_pitch / 4) + i];
    }
]] },"""
BLUR_MAIN = """#include "model.h"
#include <stdio.h>
static void blur_row(void *spaces, int op, int row) {
    for (int plane = 0; plane < 2; plane++) {
        int32_t *y = model_operand_row(spaces, op, 1, row, plane);
        for (int i = 0; i < 5; i++) {
            y[i] = 0;
            for (int k = -1; k <= 1; k++) {
                const int32_t *x = model_operand_row(spaces, op, 0, row * (op + 1) + k, plane);
                y[i] += x ? x[i] : 0;
            }
        }
    }
}
static void flip(void *spaces, int op) {
    for (int i = 0; i < 200; i++)
        ((int32_t *)model_operand(spaces, op, 1))[i] = ((int32_t *)model_operand(spaces, op, 0))[199 - i];
}
static void feed(void *user, int input, size_t offset, size_t size, void *to) {
    for (size_t i = 0; user && !input && i < size / 4; i++)
        ((int32_t *)to)[i] = (int32_t)((offset / 4 + i) * (offset / 4 + i));
}
int main(void) {
    static _Alignas(model_arena_alignment) int32_t arena[model_arena_size / 4];
    void *spaces[model_space_count] = {arena};
    model_run_calls(spaces, flip, blur_row, feed, spaces);
    for (int i = 0; i < 200; i++)
        printf("%d ", arena[model_offset_of_output_0 / 4 + i]);
}
"""


@pytest.mark.parametrize("code, templates", [
    ("", ""), ("""op_code = { rule "blur" { first = true, when = "type == 'Blur'", use = "blur" } },""", BLUR_CODE),
], ids=["callback", "template"])
def test_an_op_takes_part_by_stating_its_window(code, templates):
    write("blur.lua", f'return {{ extends = "portable", decisions = {{ {BLUR_WINDOW} {code} }}, {templates} }}')
    plan = compile_graph(BLURS, "--target", "blur.lua", *FED)
    assert [op["action"] for op in plan["ops"]] == ["stripes", "stripes", "kernel"] and arena(plan) == 1600
    subprocess.run(["gcc", *SANITIZED, "-Iout", write("main.c", BLUR_MAIN), "out/model.c", "-o", "main"], check=True)
    values = np.arange(400).reshape(2, 40, 5) ** 2
    for stride in (1, 2):
        padded = np.pad(values, [(0, 0), (1, 1), (0, 0)])
        values = sum(padded[:, k:k + 40:stride] for k in range(3))
    assert list(map(int, subprocess.check_output(["./main"]).split())) == values.ravel()[::-1].tolist()


def test_an_op_without_a_window_runs_whole_under_model_run():
    graph = Graph()
    x = graph.op("Pad", graph.input([1, 20, 4, 4]), output=False, pads=[0, 0, 0, 40, 0, 0, 0, 0])[0]
    y = graph.op("Slice", x, output=False, starts=[38], ends=[42], axes=[3])[0]
    graph.json["outputs"] = [graph.tensor(graph.values[y], "float32")]
    graph.json["ops"].append({"name": "own", "type": "Own", "inputs": [y], "outputs": graph.json["outputs"]})
    assert striped(graph.compile(*SMALLEST)) == ["Pad", "Slice"]
    write("main.c", """#include "model.h"
#include <stdio.h>
static void own(void *spaces, int op) { fwrite(model_address(spaces, &model_ops[op].inputs[0]), 4, 320, stdout); }
int main(void) {
    static _Alignas(model_arena_alignment) char arena[model_arena_size];
    void *spaces[model_space_count] = {arena};
    if (fread(arena + model_offset_of_input_0, 4, 320, stdin) == 320 && !model_address(spaces, &model_ops[1].inputs[0]))
        model_run(spaces, own, spaces);
}""")
    subprocess.run(["gcc", "-Iout", "main.c", "out/model.c", "-o", "main"], check=True)
    assert subprocess.check_output(["./main"], input=graph.values["t0"].tobytes()) == graph.values[y].tobytes()


def test_an_int8_op_with_code_of_its_own_runs_whole():
    write("own.lua", """return { extends = "portable", templates = { own = "    (void)spaces, (void)places;\\n" },
      decisions = { op_code = { rule "own" { first = true, when = "type == 'ADD'", use = "own" } } } }""")
    types = striped(plan_of(deep_model(), *FED, target="own.lua"))
    assert "CONV_2D" in types and "ADD" not in types


def test_a_window_that_is_too_short_for_a_shipped_kernel_is_refused():
    write("short.lua", """return { extends = "portable", decisions = { op_window = {
      rule "short" { first = true, when = "type == 'DEPTHWISE_CONV_2D'", axis = 1, size = 2, pad = 1 } } } }""")
    write("model.tflite", to_bytes(deep_model()))
    refusal = npurules("compile", "model.tflite", "--target", "short.lua", *FED, "-o", "out", status=1).stderr
    assert re.search(r'op "DEPTHWISE_CONV_2D_\d+": .*its kernel does not read the rows that op_window', refusal)


def test_a_fault_in_a_window_matters_only_if_stripes_are_asked_for():
    write("faulty.lua", """return { extends = "portable", decisions = { op_window = {
      rule "far" { first = true, when = "type == 'Blur'", axis = 7 } } } }""")
    assert "calls" not in compile_graph(BLURS, "--target", "faulty.lua")
    refusal = npurules("compile", "graph.json", "--target", "faulty.lua", *SMALLEST, "-o", "out", status=None).stderr
    assert 'cuts "y" along axis 7, but it has 4 axes' in refusal


# ---- verify ----

def rows_read_by(plan, op_type):
    op = next(op for op in plan["ops"] if op["type"] == op_type and op["action"] == "stripes")
    return op, next(rows for rows in plan["rows"] if rows["name"] == op["inputs"][0])


def die_early(plan):
    rows_read_by(plan, "DEPTHWISE_CONV_2D")[1]["last_calls"][5] -= 1


def reuse_early(plan):
    offsets = rows_read_by(plan, "DEPTHWISE_CONV_2D")[1]["offsets"]
    offsets[7] = offsets[5]


def shorten_window(plan):
    rows_read_by(plan, "DEPTHWISE_CONV_2D")[0]["windows"][0]["size"] -= 1


def write_on_input(plan):
    op, rows = rows_read_by(plan, "ADD")
    next(y for y in plan["rows"] if y["name"] == op["outputs"][0])["offsets"][3] = rows["offsets"][3]


def move_sums(plan):
    op, rows = rows_read_by(plan, "MEAN")
    op["workspaces"][0] = rows["offsets"][-1]


def swap_calls(plan):
    first = next(k for k, call in enumerate(plan["calls"]) if "op" in call)
    plan["calls"][first - 1], plan["calls"][first] = plan["calls"][first], plan["calls"][first - 1]


@pytest.mark.parametrize("damage, message", [
    (die_early, r'for row 6 of op "DEPTHWISE.*needs row 5 of "\w+", which is live only from'),
    (reuse_early, r'for row 6 of op "DEPTHWISE.*needs row 5 of ("\w+"), but row 7 of \1 has been written over it'),
    (shorten_window, r'row 0 of op "DEPTHWISE\w+" needs row 1 of "\w+", but its window has rows -1 to 0'),
    (write_on_input, r'for row 3 of op "ADD\w+", needs row 3 of .* has been written over it'),
    (move_sums, "has been written over it"),
    (swap_calls, "needs row 1 of"),
    (lambda plan: plan["calls"].pop(), r'op "\w+" lacks calls'),
    (lambda plan: plan["calls"].append(plan["calls"][0]), "comes after all its rows are done"),
    (lambda plan: plan["rows"][0]["offsets"].__setitem__(0, 1 << 30), "lies outside the space arena"),
    (lambda plan: plan["rows"][0].pop("last_calls"), "must be a whole number"),
])
def test_verify_catches(damage, message):
    plan = plan_of(deep_model(1), *FED)
    damage(plan)
    write("out/plan.json", plan)
    assert re.search(f"FAILED the calls: bad plan\n.*{message}", npurules("verify", "out", status=1).stdout)


def test_verify_catches_a_short_window_in_rules_for_another_runtime():
    for size, status in [(3, 0), (2, 1)]:
        write("chip.lua", f"""return {{ extends = "core", decisions = {{ op_window = {{
          rule "pool" {{ when = "type == 'MaxPool'", axis = 2, size = {size}, pad = 1,
            stride = "attr('strides', [1])[0]" }},
          rule "whole" {{}} }} }} }}""")
        graph = json.loads(json.dumps(BLURS))
        for op in graph["ops"][:2]:
            op.update(type="MaxPool",
                      attrs={"kernel_shape": [3, 1], "strides": [op["attrs"]["stride"], 1], "pads": [1, 0, 1, 0]})
        assert compile_graph(graph, "--target", "chip.lua", *FED)["version"] == 3
        assert ("its window has rows -1 to 0" in npurules("verify", "out", status=status).stdout) == bool(status)
