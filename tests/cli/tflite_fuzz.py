"""Tries a target's kernels on seeded random models. Flags after -- go to `npurules compile`.

    python3 tests/cli/tflite_fuzz.py --target cortex_m4 --seeds 0:20 --ops CONV_2D,ADD -- --smallest
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import tflite_random
from tflite_harness import BOARDS, Harness

GROUPS = {"arithmetic": tflite_random.ARITHMETIC, "moves": tflite_random.MOVES}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--target", default="portable")
    parser.add_argument("--board", choices=BOARDS, default="", help="by default, the one that suits the target")
    parser.add_argument("--seeds", default="0:5", metavar="FIRST:END", help="one model for each")
    parser.add_argument("--ops", default="arithmetic", help="op types with commas between; arithmetic; moves; networks")
    parser.add_argument("--count", type=int, help="ops in a model (24), or blocks in a network (6)")
    parser.add_argument("flags", nargs="*")
    options = parser.parse_args()
    types = GROUPS.get(options.ops, options.ops.split(","))
    if options.ops != "networks" and not set(types) <= set(tflite_random.MAKERS):
        parser.error(f"the op types are {', '.join(tflite_random.MAKERS)}")
    target = str(Path(options.target).resolve()) if options.target.endswith(".lua") else options.target

    failures = 0
    for seed in range(*map(int, options.seeds.split(":"))):
        model = (tflite_random.network(seed, options.count or 6) if options.ops == "networks"
                 else tflite_random.single_ops(seed, types, options.count or 24))
        folder = Path(tempfile.mkdtemp(prefix=f"tflite-{seed}-"))
        try:
            figures = Harness(folder, target, options.board, tuple(options.flags)).check(model)
        except AssertionError as fault:
            failures += 1
            print(f"seed {seed}: FAILED, with its files in {folder}\n{fault}", flush=True)
        else:
            shutil.rmtree(folder)
            print(f"seed {seed}:", ", ".join(f"{name} {number:,}" for name, number in figures.items() if number),
                  flush=True)
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
