"""The tests' own yardsticks: the numpy reference, the random models and the emulated boards."""

import json
import zlib

import numpy as np
import pytest
import tflite_random
import tflite_reference as reference
from conftest import ROOT, write
from tflite_builder import sample
from tflite_format import from_bytes, to_bytes
from tflite_harness import build_and_run

RECORDED = sorted((ROOT.parent / "shared/data").glob("*/*.tflite"))


def recorded_input(described, position):
    """The noise that the first recorded case was run on."""
    state, levels = 12345 + position, np.zeros(described["shape"], np.int64)
    for i in range(levels.size):
        state = (state * 1664525 + 1013904223) % 2**32
        levels.flat[i] = state >> 16
    by_type = {"float32": levels / 32768 - 1, "int8": (levels >> 8) - 128, "uint8": levels >> 8}
    return by_type[described["type"]].astype(described["type"])


@pytest.mark.skipif(not RECORDED, reason="needs results recorded from TFLite Micro")
def test_the_reference_gives_every_tensor_that_tflite_micro_gave():
    for path in RECORDED:
        model, recorded = from_bytes(path.read_bytes()), json.loads(path.with_suffix(".json").read_text())
        values = reference.run(model, [recorded_input(each, k) for k, each in enumerate(recorded["inputs"])])
        for index, crc in recorded["cases"][0]["tensors"].items():
            assert zlib.crc32(values[model.tensors[int(index)]].tobytes()) == int(crc, 16), (path.name, index)


def run_on_noise(model):
    random = np.random.default_rng(1)
    values = reference.run(model, [sample(x, random) for x in model.inputs])
    return [values[y] for y in model.outputs]


def test_a_written_model_reads_back_the_same():
    model = tflite_random.single_ops(0, list(tflite_random.MAKERS), len(tflite_random.MAKERS))
    for before, after in zip(run_on_noise(model), run_on_noise(from_bytes(to_bytes(model))), strict=True):
        assert np.array_equal(before, after)


def test_random_models_have_outputs_that_would_show_an_error():
    outputs = run_on_noise(tflite_random.single_ops(0, tflite_random.ARITHMETIC, 200))
    outputs += [y for seed in range(20) for y in run_on_noise(tflite_random.network(seed))]
    levels = [len(np.unique(y)) for y in outputs if y.size >= 200]
    assert len(levels) > 80 and np.mean(np.array(levels) >= 16) > 0.8


@pytest.mark.parametrize("board", ["m0", "m4", "m55"])
def test_a_board_counts_instructions_and_stack(board):
    write("count.c", r"""
        #include "board.h"
        static void work(void *rounds) {
            volatile char frame[1000];
            frame[0] = 1;
            __asm__ volatile(".syntax unified\n1: nop\nsubs %0, #1\nbne 1b" : "+l"(rounds) : : "cc");
            (void)frame[0];
        }
        int main(void) {
            board_start();
            work((void *)1000000);
            board_cost cost = board_stop();
            board_print(cost.instructions > 2999900 && cost.instructions < 3000100 ? "counted" : "miscounted");
            board_print(cost.stack_bytes >= 1000 && cost.stack_bytes < 1100 ? " deep" : " shallow");
            return 0;
        }""")
    assert build_and_run(".", board, "count.c").split()[-2:] == ["counted", "deep"]


def test_the_smallest_board_faults_on_an_unaligned_word():
    write("fault.c", "int words[2], *volatile at = (int *)((char *)words + 1);\nint main(void) { return *at; }")
    with pytest.raises(AssertionError, match="took a fault"):
        build_and_run(".", "m0", "fault.c")
