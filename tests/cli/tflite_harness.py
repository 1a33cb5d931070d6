"""Compiles a model, runs its C on this computer or on QEMU, and compares the outputs with the reference's."""

import os
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tflite_reference as reference
from tflite_builder import sample
from tflite_format import to_bytes

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("NPURULES_BUILD", ROOT / "build")).resolve() / "npurules"
SUPPORT = ROOT / "tools/verify/board"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Werror"]


def emulated(machine, script, *flags):
    return (["arm-none-eabi-gcc", "-mthumb", "-O2", *flags, "-nostartfiles", "-L", SUPPORT, "-T", script,
             SUPPORT / "cortex_m.c"],
            ["qemu-system-arm", "-M", machine, "-display", "none", "-nic", "none", "-semihosting", "-icount", "shift=0",
             "-kernel", "program"])


BOARDS = {  # how to build a program, and how to run it
    "host": (["cc", "-O2", SUPPORT / "host.c"], ["./program"]),
    "sanitized": (["cc", "-O1", "-g", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all",
                   SUPPORT / "host.c"], ["./program"]),
    "m0": emulated("mps2-an385", "mps2.ld", "-mcpu=cortex-m0"),
    "m4": emulated("mps2-an386", "mps2.ld", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"),
    "m55": emulated("mps3-an547", "mps3.ld", "-mcpu=cortex-m55", "-mfloat-abi=hard"),
}
USUAL_BOARDS = {"cortex_m4": "m4", "cortex_m55": "m55"}


def call(folder, *command):
    done = subprocess.run(list(map(str, command)), cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", timeout=300)
    said = re.sub(r"(?m)^bytes .*\n", "", done.stdout)[:3000]
    assert done.returncode == 0, f"{Path(command[0]).name} ended with status {done.returncode}:\n{said}"
    return done.stdout


def build_and_run(folder, board, *sources):
    """What the program printed."""
    build, run = BOARDS[board]
    call(folder, *build, *STRICT, "-I", SUPPORT, *sources, "-lm", "-o", "program")
    return call(folder, *run)


def with_clang(*flags):
    """What to put in place of build_and_run for clang to compile the model, and gcc the rest."""
    listed = subprocess.check_output(["arm-none-eabi-gcc", "-M", "-xc", "-"], input="#include <string.h>", text=True)
    headers, with_gcc = Path(re.search(r"\S+/string\.h", listed)[0]).parent, build_and_run

    def in_two_steps(folder, board, *sources):
        call(folder, "clang", "--target=arm-none-eabi", *flags, "-fshort-enums", "-isystem", headers, *STRICT,
             "-pedantic", "-c", sources[-1], "-o", "model.o")
        return with_gcc(folder, board, *sources[:-1], "model.o", "-Wl,-z,noexecstack")

    return in_two_steps


def describe(model, tensor):
    """The op that writes a tensor, under the name that --op takes."""
    for index, op in enumerate(model.ops):
        if tensor in op.outputs:
            operands = ", ".join(f"{x.dtype}{list(x.shape)} zero {x.zero}" for x in op.inputs + [tensor] if x)
            return f"{op.type}_{index} ({operands}) {op.options}"
    return tensor.name


def cases_header(model, cases, fed):
    """For run_model.c: the run is one step. The arena has the alignment that it asks for, and no more."""
    def place(step, use, side, k, given="NULL"):
        size = f"model_size_of_{side}_{k}"
        offset = sum(x.nbytes for x in cases[0][:k]) if use == "FED" else f"ARENA + model_offset_of_{side}_{k}"
        return f"{{{step}, {use}, {offset}, {size}, {given}}},"

    inputs = range(len(model.inputs))
    given = ["".join(f"{byte}," for case in cases for byte in case[k].tobytes()) for k in inputs]
    return "\n".join([
        '#include "model.h"',
        f"enum {{ CASES = {len(cases)}, FED_BYTES = {sum(x.nbytes for x in cases[0])}, MEMORY_ALIGNMENT = 512,",
        "    ARENA = 512 + model_arena_alignment, MEMORY_SIZE = ARENA + model_arena_size + 512 };",
        "#define RUN(at) " + ("model_invoke_fed(at + ARENA, feed, at)" if fed else "model_invoke(at + ARENA)"),
        *(f"static const unsigned char given_{k}[] = {{{given[k]} 0}};" for k in inputs),
        "static const place places[] = {",
        *(place(0, "FED" if fed else "0", "input", k, f"given_{k}") for k in inputs),
        "{1, WRITTEN, ARENA, model_arena_size, NULL},",
        *(place(1, "SHOWN", "output", k) for k in range(len(model.outputs))),
        *(place(1, "SHOWN", "input", k) for k in inputs if not fed),
        "};\n"])


def take(shown, tensors):
    return [np.frombuffer(bytes.fromhex(next(shown)), x.dtype).reshape(x.shape) for x in tensors]


@dataclass
class Harness:
    folder: Path
    target: str = "portable"
    board: str = ""
    flags: tuple = ()

    def run(self, model, cases):
        """For each case, the outputs and what is left of the inputs; and the first case's figures."""
        folder, fed = Path(self.folder), "--feed" in self.flags
        (folder / "model.tflite").write_bytes(to_bytes(model))
        summary = call(folder, PROGRAM, "compile", "model.tflite", "--target", self.target, "-o", "out", *self.flags)
        assert "void model_invoke" in (folder / "out/model.h").read_text(), f"ops are left to the caller:\n{summary}"
        (folder / "cases.h").write_text(cases_header(model, cases, fed))
        printed = build_and_run(folder, self.board or USUAL_BOARDS.get(self.target, "host"), "-I.", "-Iout",
                                SUPPORT / "run_model.c", *(path.resolve() for path in folder.glob("out/*.c")))
        shown = iter(re.findall(r"^bytes (\w*)", printed, re.M))
        results = [[take(shown, model.outputs), case if fed else take(shown, model.inputs)] for case in cases]
        arena = re.search(r"model_arena_size (\d+)", (folder / "out/model.h").read_text())[1]
        figures = [arena, *re.search(r"^step (\d+) (\d+)", printed, re.M).groups()]
        return results, dict(zip(["arena", "instructions", "stack"], map(int, figures)))

    def compare(self, model, cases):
        """A line for each tensor that is wrong, and the figures."""
        results, figures = self.run(model, cases)
        donates = any(flag.startswith(("--donate", "--share")) for flag in self.flags)
        faults = {}
        for case, (outputs, inputs) in zip(cases, results):
            values = reference.run(model, case)
            for tensor, got in [*zip(model.outputs, outputs), *zip([] if donates else model.inputs, inputs)]:
                if len(wrong := np.argwhere(got != values[tensor])):
                    at = tuple(wrong[0])
                    faults.setdefault(tensor, f"{describe(model, tensor)}: {len(wrong)} of {got.size} are wrong; "
                                              f"{list(at)} is {got[at]}, not {values[tensor][at]}")
        return list(faults.values()), figures

    def check(self, model):
        """The figures of a model that gives the right bytes. In one that does not, the first wrong op is looked for."""
        random = np.random.default_rng(0)
        cases = [[sample(x, random, kind) for x in model.inputs] for kind in ("noise", "extremes", "noise")]
        faults, figures = self.compare(model, cases)
        written = [y for op in model.ops for y in op.outputs]
        if faults and set(written) != set(model.outputs):
            first = self.compare(replace(model, outputs=written), cases)[0][:1] or ["none"]
            faults.append(f"With every tensor an output, the first that is wrong is {first[0]}")
        assert not faults, "\n".join(faults)
        return figures
