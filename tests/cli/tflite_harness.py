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
    assert done.returncode == 0, f"{Path(command[0]).name} ended with status {done.returncode}:\n{done.stdout[:3000]}"
    return done.stdout


def build_and_run(folder, board, *sources):
    """What the program printed."""
    build, run = BOARDS[board]
    call(folder, *build, *STRICT, "-I", SUPPORT, *sources, "-lm", "-o", "program")
    return call(folder, *run)


def describe(model, tensor):
    """The op that writes a tensor, under the name that --op takes."""
    for index, op in enumerate(model.ops):
        if tensor in op.outputs:
            operands = ", ".join(f"{x.dtype}{list(x.shape)} zero {x.zero}" for x in op.inputs + [tensor] if x)
            return f"{op.type}_{index} ({operands}) {op.options}"
    return tensor.name


def take(stream, tensor):
    size = int(np.prod(tensor.shape)) * np.dtype(tensor.dtype).itemsize
    return np.frombuffer(stream.read(size), tensor.dtype).reshape(tensor.shape)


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
        lists = [f"#define {name}(X) {' '.join(f'X({k})' for k in range(len(ends)))}\n"
                 for name, ends in [("INPUTS", model.inputs), ("OUTPUTS", model.outputs)]]
        (folder / "ends.h").write_text(f"#define CASES {len(cases)}\n#define FED {fed:d}\n{''.join(lists)}")
        (folder / "inputs.bin").write_bytes(b"".join(values.tobytes() for case in cases for values in case))
        printed = build_and_run(folder, self.board or USUAL_BOARDS.get(self.target, "host"), "-I.", "-Iout",
                                SUPPORT / "run_model.c", *(path.resolve() for path in folder.glob("out/*.c")))
        with open(folder / "outputs.bin", "rb") as stream:
            results = [[[take(stream, x) for x in ends] for ends in (model.outputs, model.inputs)] for _ in cases]
        figures = re.search(r"arena (?P<arena>\d+) instructions (?P<instructions>\d+) stack (?P<stack>\d+)", printed)
        return results, {name: int(number) for name, number in figures.groupdict().items()}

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
