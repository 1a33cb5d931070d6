"""The Ascend targets, on whole graphs: models that share a program, and ops with very many operands."""

import itertools
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest
from conftest import RECOMMENDER, compile_graph, evaluate, write

# Just enough of a device for the variant one_axis to print the width of its first input.
DEVICE = """
#include <cstdint>
#include <cstdio>
#define __aicore__
template <typename T> struct LocalTensor { uint64_t GetPhyAddr() { return 0; } };
namespace concat {
template <int N> struct ConcatTilingOneAxis { uint32_t src_col_sizes[N], dst_col_offsets[N]; };
template <typename T, int N> void ConcatOneAxis(T *, T **, const ConcatTilingOneAxis<N> &tiling) {
    printf("%u ", tiling.src_col_sizes[0]);
}
}
static LocalTensor<float> t;
static LocalTensor<uint8_t> scratch;
"""


def graph_of(kind, shapes, inputs, outputs, **fields):
    return {"inputs": list(dict.fromkeys(inputs)), "outputs": outputs,
            "tensors": [{"name": name, "dtype": "float32", "shape": shape} for name, shape in shapes.items()],
            "ops": [{"name": "op", "type": kind, "inputs": inputs, "outputs": outputs, "attrs": {"axis": 1}, **fields}]}


def compile_two(left_flags, right_flags):
    for folder, width, flags in ("left", 6, left_flags), ("right", 3, right_flags):
        shapes = {"a": [1, width], "b": [1, 8 - width], "y": [1, 8]}
        compile_graph(graph_of("Concat", shapes, ["a", "b"], ["y"]), *flags, folder=folder)


def run(*sources):
    files = [write(f"part{i}.cpp", DEVICE + source) for i, source in enumerate(sources)]
    subprocess.run([*os.environ.get("CXX", "c++").split(), "-std=c++20", "-O0", *files, "-o", "program"], check=True)
    return subprocess.run(["./program"], capture_output=True, text=True, check=True).stdout


def test_two_models_of_one_prefix_each_run_their_own_concat():
    compile_two([], [])
    assert run('#include "left/kernels.h"\nvoid left() { concat_0(t, t, t, scratch); }',
               '#include "right/kernels.h"\nvoid left(); int main() { left(); concat_0(t, t, t, scratch); }') == "6 3 "


def test_prefixes_let_one_file_include_two_models():
    compile_two(["--set", "entry_prefix=left_"], [])
    assert run('#include "left/kernels.h"\n#include "right/kernels.h"\n'
               "int main() { left_kernels::concat_0(t, t, t, scratch); move_kernels::concat_0(t, t, t, scratch); }"
               ) == "6 3 "


def trailer_of(op):
    """The sizes in an op's memcheck trailer."""
    pool = Path("out/pool.bin").read_bytes()
    start, end = struct.unpack_from("<2q", pool, 16 + 8 * op["memcheck"])
    return struct.unpack_from(f"<{(end - start) // 8 - 1}q", pool, start)


def test_a_trailer_has_the_sizes_of_the_tensors_that_the_kernel_gets():
    graph = graph_of("Foo", {"a": [25], "b": [500], "y": [75]}, ["a", "b"], ["y"], format="{i1}{i0}{o0}")
    assert trailer_of(compile_graph(graph)["ops"][0]) == (2000, 100, 300)


def test_a_concat_of_any_number_of_inputs_is_an_ordinary_kernel():
    count = 270_000  # more than a request's arguments and trailer can have
    op = compile_graph(graph_of("Concat", {"x": [2, 1], "y": [2, count]}, ["x"] * count, ["y"]))["ops"][0]
    assert op["action"] == "kernel" and "entry" not in op
    assert trailer_of(op) == (8,) * count + (8 * count,)


@pytest.mark.parametrize("target", ["ascend950", "ascend910b"])
def test_a_concat_has_the_same_tiles_in_its_entry_and_in_the_plan(target):
    plan = compile_graph(RECOMMENDER, "--target", target)
    entries = dict(re.findall(r"void (move_\d+)\((.*?)^}", Path("out/entries.cpp").read_text(), re.M | re.S))
    tiled = [op for op in plan["ops"] if op.get("lowering") == "routine"]
    assert len(tiled) > 3 and tiled == [op for op in plan["ops"] if "tiles" in op.get("concat", {})]
    for op in tiled:
        runs, entry = op["concat"]["tiles"], entries[op["entry"]]
        ends = list(itertools.accumulate(run["count"] for run in runs))
        assert re.findall(r"tile < (\d+);", entry) == [str(end) for end in ends]
        assert f"first_row = tile * {runs[0]['rows']};" in entry
        for run in runs:
            code = evaluate(plan["kernels"][run["kernel"]]["request"], "--target", target)["code"]
            assert " ".join(code.split()) in " ".join(entry.split())
