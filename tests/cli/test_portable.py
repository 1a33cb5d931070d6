"""The model.h and model.c of the portable target."""

import ast
import itertools
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT, compile_graph, npurules, write
from moving import LEAST, SANITIZED, STRICT, Graph, kernel_calls

CONFORMANCE = ROOT.parent / "shared/conformance"
COMPILERS = ["gcc", "clang"]
NAMES = ['a"b\\', "*/ /* ??/", "line\nbreak\t", "é😀\u202e", "%s $x", "int", "n" * 5000]

# Prints all that the tables say.
PRINTER = r"""#include "model.h"
#include <stdio.h>
static void text(const char *s) { for (putchar('"'); s && *s; s++) printf("%02x", (unsigned char)*s); printf("\","); }
static void list(const int64_t *n, int count) {
    putchar('[');
    for (int k = 0; k < count; k++) printf("%lld,", (long long)n[k]);
    printf("],");
}
static void tensors(const model_tensor *t, int count) {
    for (putchar('['); count < 0 ? t->name != NULL : count-- > 0; t++) {
        printf("["), text(t->name), printf("'%s',%d,%zu,%zu,", t->dtype, t->space, t->offset, t->size);
        list(t->shape, t->rank), printf("],");
    }
    printf("],");
}
int main(void) {
    static char arena[model_arena_size], constants[model_constants_size];
    void *spaces[] = {arena, constants};
    printf("[");
    for (const model_space *s = model_spaces; s->name; s++) printf("['%s',%zu,%zu],", s->name, s->size, s->alignment);
    printf("],"), tensors(model_inputs, -1), tensors(model_outputs, -1), tensors(model_constants, -1), printf("[");
    for (const model_op *o = model_ops; o->name; o++) {
        const model_tensor *lists[] = {o->inputs, o->outputs, o->workspaces};
        const int counts[] = {o->input_count, o->output_count, o->workspace_count};
        for (int list = 0, position = 0; o->calls_kernel && list < 3; list++)
            for (int k = 0; k < counts[list]; k++)
                if (model_operand(spaces, (int)(o - model_ops), position++) != model_address(spaces, &lists[list][k]))
                    return 1;
        printf("["), text(o->name), text(o->type), printf("%d,", o->calls_kernel);
        tensors(o->inputs, o->input_count), tensors(o->outputs, o->output_count);
        tensors(o->workspaces, o->workspace_count), printf("{");
        for (int k = 0; k < o->attribute_count; k++) {
            const model_attribute *a = &o->attributes[k];
            printf("'%s':[", a->name), text(a->text), printf("%d,", a->count);
            list(a->integers, a->count), printf("],");
        }
        printf("}],");
    }
    printf("]");
    return 0;
}
"""


def tensor(name, shape, dtype="float32", **fields):
    return {"name": name, "dtype": dtype, "shape": shape, **fields}


def op(name, kind, inputs, outputs, **fields):
    return {"name": name, "type": kind, "inputs": inputs, "outputs": outputs, **fields}


def transposing(rows):
    graph = Graph()
    graph.op("Transpose", graph.input([rows, 64]), perm=[1, 0])
    return graph.json


def function_count():
    return len(re.findall(r"^static void model_code", Path("out/model.c").read_text(), re.M))


def test_the_tables_say_what_the_plan_says():
    a, b, c, d, e, f, g = NAMES
    attrs = {"axis": -1, "pads": [LEAST, 2], "axes": [], "mode": a, "alpha": 0.5}
    graph = {
        "inputs": [a, e], "outputs": [f, g, e],
        "tensors": [tensor(a, [8, 100]), tensor(b, [], "int8", constant=True), tensor(c, [9000]), tensor(d, [9000]),
                    tensor(e, [0, 2**62]), tensor(f, [3]), tensor(g, [3, 1])],
        "ops": [op(g, a, [a, "", b, e], [c], workspaces=[100, 7], attrs=attrs), op(b, "Grow", [a], [d]),
                op("", "Shrink", [c], [f]), op(c, "Reshape", [f], [g]), op(d, g, [d], [])],
    }
    plan = compile_graph(graph, "--target", "portable", "--reorder")
    write("printer.c", PRINTER)
    subprocess.run(["gcc", *STRICT, *SANITIZED, "-Iout", "printer.c", "out/model.c", "-o", "printer"], check=True)
    spaces, inputs, outputs, constants, ops = ast.literal_eval(subprocess.check_output(["./printer"], text=True))

    places, declared = ({t["name"]: t for t in source["tensors"]} for source in (plan, graph))

    def entries(names):
        return [[name.encode().hex(), declared.get(name, {}).get("dtype", ""),
                 int(name == b) if name in places else -1, places.get(name, {}).get("offset", 0),
                 places.get(name, {}).get("size", 0), declared.get(name, {}).get("shape", [])] for name in names]

    assert spaces == [[space["name"], space["size"], 16] for space in plan["spaces"]]
    assert (inputs, outputs, constants) == (entries([a, e]), entries([f, g, e]), entries([b]))
    assert [row[:5] for row in ops] == [
        [given["name"].encode().hex(), given["type"].encode().hex(), int(planned["action"] == "kernel"),
         entries(given["inputs"]), entries(given["outputs"])] for given, planned in zip(graph["ops"], plan["ops"])]
    assert [workspace[2:5] for workspace in ops[0][5]] == [
        [0, offset, size] for offset, size in zip(plan["ops"][0]["workspaces"], [100, 7])]
    assert ops[0][6] == {"axis": ["", 1, [-1]], "pads": ["", 2, [LEAST, 2]], "axes": ["", 0, []],
                         "mode": [a.encode().hex(), 0, []], "alpha": [b"0.5".hex(), 0, []]}
    assert kernel_calls() == [index for index in plan["order"] if index != 3] != [0, 1, 2, 4]
    header = Path("out/model.h").read_text()
    for line in (f"arena_size {spaces[0][1]}", "constants_space 1", f"offset_of_output_1 {places[g]['offset']}",
                 "size_of_input_0 3200", "space_of_input_1 (-1)"):
        assert f"#define model_{line}\n" in header
    subprocess.run(["clang", *STRICT, "-fsyntax-only", "out/model.c"], check=True)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_models_with_different_prefixes_go_together(compiler):
    graphs = {
        "none": {"tensors": [], "ops": []},
        "Zero": {"inputs": ["x"], "outputs": ["y"], "tensors": [tensor("x", [0, 2]), tensor("y", [2, 0])],
                 "ops": [op("t", "Transpose", ["x"], ["y"], attrs={"perm": [1, 0]}, fixed_addr=True)]},
        "move": transposing(64),
        "int": transposing(32),
    }
    for prefix, graph in graphs.items():
        compile_graph(graph, "--target", "portable", "--set", f"prefix={prefix}", folder=prefix)
    main = "static char arena[move_arena_size];\nint main(void) {\n    void *spaces[] = {arena, 0};\n"
    main += "".join(f"    {prefix}_run(spaces, 0, 0);\n" for prefix in graphs) + "    return none_op_count;\n}\n"
    for name, included in (("linked.c", "model.h"), ("linked.cc", "model.h"), ("whole.c", "model.c")):
        write(name, "".join(f'#include "{prefix}/{included}"\n' for prefix in graphs) + main)
    for sources in (["linked.c", *(f"{prefix}/model.c" for prefix in graphs)], ["whole.c"]):
        subprocess.run([compiler, *STRICT, "-Wconversion", "-Wshadow", "-Wundef", "-O2", *sources], check=True)
        subprocess.run(["./a.out"], check=True)
    subprocess.run([compiler, *STRICT[1:], "-fsyntax-only", "linked.cc"], check=True)


@pytest.mark.parametrize("prefix", ["", "9a", "a-b", "a b", "é", "a();"])
def test_a_prefix_must_be_a_c_name(prefix):
    done = npurules("compile", write("g.json", transposing(2)), "--target", "portable", "--set", f"prefix={prefix}",
                    "-o", "out", status=None)
    assert done.returncode and "is not a C name" in done.stderr and not Path("out/model.h").exists()


def test_equal_moves_share_a_function():
    graph = Graph()
    for shape, perm in (([6, 35], [1, 0]), ([2, 3, 35], [2, 0, 1]), ([1, 6, 5, 7], [2, 3, 0, 1]), ([35, 6], [1, 0])):
        graph.op("Transpose", graph.input(shape), perm=perm)
        graph.op("Transpose", graph.input(shape, constant=True), perm=perm)
    graph.compile()
    assert function_count() == 2
    graph.check("gcc")


def every_kind_of_loop():
    """Sides just below, at and above a register, a tile and the distance at which rows conflict."""
    graph, draw = Graph(), random.Random(5)
    for dtype, lanes in (("uint8", 16), ("float16", 8), ("float32", 4), ("int64", 2), ("dual", 4)):
        sides = [(2, 100), (3, 131), (max(lanes - 1, 2), 70), (lanes, 9 * lanes + 1), (67, 130)]
        for shape in sides + [(b, a) for a, b in sides] + [(32 * lanes, 32 * lanes), (70, 32 * lanes)]:
            graph.op("Transpose", graph.input([draw.randint(1, 2), *shape], dtype), perm=[0, 2, 1])
        for step in (2, 3, 4):
            x = graph.input([3, step * draw.randint(50, 70) + 1], dtype)
            graph.op("Slice", x, starts=[0], ends=[999], axes=[1], steps=[step])
        for width in (2, 3, 37):
            graph.op("Expand", graph.input([70, 1], dtype), shape=[width])
        graph.op("Transpose", graph.input([33, 41, 2], dtype), perm=[1, 0, 2])
        graph.op("DepthToSpace", graph.input([1, 18, 3, 37], dtype), blocksize=3)
        graph.op("SpaceToDepth", graph.input([1, 2, 4, 74], dtype), blocksize=2)
        x = graph.input([40, 130], dtype)
        graph.op("Slice", x, starts=[-1], ends=[LEAST], axes=[1], steps=[-1])
        graph.op("Gather", x, axis=1, indices=[7, 8, *draw.sample(range(130), 50)])
        for widths in ([1, 1], [1, 1, 1], [2, 2, 2, 2], [4, 1, 2]):
            (joined,) = graph.op("Concat", *(graph.input([77, width], dtype) for width in widths), axis=1)
            graph.op("Split", joined, axis=1, split=widths)
    return graph


@pytest.mark.parametrize("command, options", [
    (["gcc", "-O0", *SANITIZED], []),
    (["gcc", "-O2"], []),
    (["clang", "-O2"], []),
    (["gcc", "-O0", "-Dmodel_shuffles=0", "-D__attribute__(x)="], []),
    (["gcc", "-O0"], ["shuffle_bytes=32", "cache_line_bytes=16", "cache_conflict_bytes=1", "concat_alignment=1"]),
], ids=["sanitized", "gcc", "clang", "plain", "other_machine"])
def test_every_kind_of_loop(command, options):
    graph = every_kind_of_loop()
    graph.compile(*itertools.chain(*(["--set", option] for option in options)))
    graph.check(*command)


@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("clang", "-Os")])
def test_no_frame_passes_a_kibibyte(compiler, level):
    graph = Graph()
    for dtype, side in (("uint8", 512), ("float16", 256), ("float32", 128), ("int64", 64), ("uint8", 15)):
        graph.op("Transpose", graph.input([side, max(side, 64)], dtype), perm=[1, 0])
    graph.compile()
    assert "stage[" in Path("out/model.c").read_text()
    subprocess.run([compiler, level, "-Werror", "-Wframe-larger-than=1024", "-c", "out/model.c"], check=True)


def test_copies_assume_only_the_alignment_that_the_plan_gives():
    graph = Graph()
    (_, part) = graph.op("Split", graph.input([5, 6], "uint8"), axis=0, split=[1, 4], output=False)
    (words,) = graph.op("Reshape", part, shape=[3, 2, 4], output=False)
    graph.op("Transpose", words, perm=[1, 0, 2])
    graph.op("Transpose", graph.input([3, 5, 4], "uint8"), perm=[1, 0, 2])
    graph.compile("--set", "concat_alignment=1")
    assert re.findall(r"model_copy\(out.*, 4, (\d)\);", Path("out/model.c").read_text()) == ["2", "4"]
    graph.check("gcc", *SANITIZED)


def linked_bytes(statement):
    """The code and constants of a program that is this statement, after the linker has dropped the rest."""
    write("lean.c", f'#include "model.h"\nvoid *spaces[2];\nconst void *seen;\nvoid start(void) {{ {statement}; }}\n')
    subprocess.run(["gcc", "-Os", "-fno-pie", "-static", "-nostdlib", "-ffunction-sections", "-fdata-sections", "-Iout",
                    "-fno-asynchronous-unwind-tables", "-Wl,--gc-sections,--entry=start", "lean.c", "out/model.c"],
                   check=True)
    return sum(map(int, subprocess.check_output(["size", "a.out"], text=True).splitlines()[1].split()[:2]))


def test_a_linker_drops_what_the_caller_does_not_read():
    names = [f"a tensor with a long name, number {k}" for k in range(201)]
    compile_graph({"inputs": names[:1], "outputs": names[-1:], "tensors": [tensor(name, [2, 2]) for name in names],
                   "ops": [op(y, "Grow", [x], [y]) for x, y in zip(names, names[1:])]}, "--target", "portable")
    assert linked_bytes("model_run(spaces, 0, 0)") < 200 * 16 + 400
    assert linked_bytes("seen = model_inputs, seen = model_address(spaces, model_outputs)") < 800
    assert linked_bytes("seen = model_operand(spaces, seen != 0, 1)") < 200 * 24 + 400
    assert linked_bytes("seen = model_ops") > 200 * 200


def test_a_move_never_overwrites_its_input():
    graph = Graph()
    graph.op("Transpose", graph.input([20, 30]), perm=[1, 0])
    graph.json["ops"][0]["may_overwrite"] = [[0, 0]]
    graph.compile("--donate-all")
    graph.check("gcc")


def test_a_wide_concat_and_split_are_tables():
    graph = Graph()
    widths = [1 + k % 3 for k in range(5000)]
    (joined,) = graph.op("Concat", *(graph.input([3, width], "uint8") for width in widths), axis=1)
    graph.op("Split", joined, axis=1, split=widths)
    graph.compile()
    assert Path("out/model.c").read_text().count("memcpy") < 10
    graph.check("gcc", "-O0")


def test_the_limit_on_text_grows_with_the_moves():
    attrs = {"mode": "edge", "pads": [1] * 12}
    graph = {"inputs": [f"x{n}" for n in range(2, 252)], "outputs": [], "tensors": [], "ops": []}
    for n, x in enumerate(graph["inputs"], 2):
        graph["tensors"] += [tensor(x, [2] * 5 + [n]), tensor(f"y{n}", [4] * 5 + [n + 2])]
        graph["ops"].append(op(x, "Pad", [x], [f"y{n}"], attrs=attrs))
        graph["outputs"].append(f"y{n}")
    npurules("compile", write("pads.json", graph), "--target", "portable", "-o", "out")
    assert function_count() == 250 and Path("out/model.c").stat().st_size > 16 << 20


def test_a_users_family_is_carried_out():
    write("mine.lua", """return { extends = "portable", families = { mirror = {
      when = "type == 'Mirror'",
      moves = { { extents = "[inputs[0].elements]", offset = "inputs[0].elements - 1", strides = "[-1]" } } } } }""")
    graph = Graph()
    graph.op("Slice", graph.input([50]), starts=[-1], ends=[LEAST], steps=[-1])
    graph.json["ops"][0].update(type="Mirror", attrs={})
    graph.compile("--target", "mine.lua")
    graph.check("gcc")


def test_what_cannot_be_copied_is_left_to_the_caller():
    write("mine.lua", """return { extends = "portable",
      decisions = { tensor_spaces = { rule "unplaced" { first = true, when = "constant", spaces = {} } } } }""")
    graph = {"inputs": ["x"], "outputs": ["y", "z"],
             "tensors": [tensor("w", [2, 3], constant=True), tensor("y", [3, 2]), tensor("x", [2, 3], "int4"),
                         tensor("z", [2, 6], "int4")],
             "ops": [op("t", "Transpose", ["w"], ["y"], attrs={"perm": [1, 0]}),
                     op("c", "Concat", ["x", "x"], ["z"], attrs={"axis": 1})]}
    compile_graph(graph, "--target", "mine.lua")
    assert kernel_calls() == [0, 1]


@pytest.mark.skipif(not CONFORMANCE.exists(), reason="needs the shared checker")
def test_the_open_chip_runs():
    compile_graph(CONFORMANCE / "open_chip.json", "--target", CONFORMANCE / "open_chip.lua")
    verdict = subprocess.check_output([sys.executable, "-B", CONFORMANCE / "check_run.py",
                                       CONFORMANCE / "open_chip.json", "out"], text=True)
    assert verdict == "valid: 3 of 4 ops left to the caller, 0 of which only move data\n"


def test_the_example_runtime_agrees_with_its_reference():
    pytest.importorskip("onnx")
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "PYTHON": sys.executable,
                   "CC": " ".join(["gcc", *STRICT, *SANITIZED])}
    said = subprocess.check_output([ROOT / "examples/runtime/run", "out"], env=environment, text=True)
    assert said.endswith('5 of 12 ops ran as kernels, and "scores" agrees with the reference\n')
    write("out/input.bin", Path("out/input.bin").read_bytes()[::-1])
    done = subprocess.run(["./runtime", "constants.bin", "input.bin", "expected.bin"], cwd="out", capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"runtime: scores: it differs from the reference\n")
