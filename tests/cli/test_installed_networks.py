"""Networks as a firmware engineer gets them: from an installed package, outside the checkout, and through CMake."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tflite_reference
from conftest import ROOT, write
from tflite_builder import Builder
from tflite_format import to_bytes

pytestmark = pytest.mark.unsanitized
DIGITS = ROOT / "examples/digits/digits.tflite"


def run(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=300, **options)
    assert (done.returncode == 0) == (status == 0), done.stdout
    return done.stdout


@pytest.mark.parametrize("target", ["portable", "cortex_m0", "cortex_m4", "cortex_m55"])
def test_it_compiles_with_no_other_program_and_from_its_own_rules(prefix, target):
    program = prefix / "bin/npurules"
    run(program, "compile", shutil.copy(DIGITS, "."), "-t", target, "-o", "out",
        env={"PATH": "/nowhere", "NPURULES_PYTHON": "/nowhere/python3"})
    assert "void model_invoke(void *arena);" in Path("out/model.h").read_text()
    assert str(ROOT / "rules") not in run(program, "show", target)


@pytest.mark.parametrize("core", ["cortex_m0", "cortex_m4", "cortex_m55"])
def test_the_firmware_runs_on_qemu(prefix, core):
    source = next(prefix.rglob("examples/firmware"))
    run("cmake", "-S", source, "-B", "build", f"-DCMAKE_TOOLCHAIN_FILE={source}/arm-none-eabi.cmake", f"-DCORE={core}",
        env={**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}", "CFLAGS": "-Wall -Wextra -Werror"})
    assert re.search(r"It is a 7, after \d{5,} instructions", run("cmake", "--build", "build", "--target", "emulate"))
    assert "digits_ops" not in run("arm-none-eabi-nm", "build/firmware")


def test_a_cross_build_with_wide_pointers_gets_no_host_library(prefix):
    write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.20)
        project(bare C)
        find_package(npurules REQUIRED)
        if(TARGET npurules::npurules OR NOT COMMAND npurules_add_network)
          message(FATAL_ERROR "the wrong parts")
        endif()""")
    said = run("cmake", "-S.", "-Bbuild", "-DCMAKE_SYSTEM_NAME=Generic", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "Warning" not in said


def small_network(seed):
    b = Builder(seed)
    b.model.outputs = [b.convolution(b.unary("TANH", b.convolution(b.input((1, 5, 5, 3)), 4 + seed)), 3)]
    return b.model


def expected_line(model):
    x, y = model.inputs[0], model.outputs[0]
    values = (np.arange(75) * 37).astype(np.int8).reshape(x.shape)
    return "".join(f"{value} " for value in tflite_reference.run(model, [values])[y].flat) + "\n"


TWO_NETWORKS = r"""
#include "first/model.h"
#include "second-net/model.h"
#include <stdio.h>

static _Alignas(16) int8_t arena[first_arena_size > other_arena_size ? first_arena_size : other_arena_size];

#define RUN(net)                                                   \
    for (int i = 0; i < net##_size_of_input_0; i++)                \
        arena[net##_offset_of_input_0 + i] = (int8_t)(i * 37);     \
    net##_invoke(arena);                                           \
    for (int i = 0; i < net##_size_of_output_0; i++)               \
        printf("%d ", arena[net##_offset_of_output_0 + i]);        \
    puts("");

int main(void) {
    RUN(first) RUN(other) RUN(first)
    return other_output_count != 2;
}
"""


@pytest.mark.parametrize("generator, compiler", [("Unix Makefiles", "gcc"), ("Ninja", "clang")])
def test_two_networks_share_an_arena_and_are_rebuilt_when_their_sources_change(prefix, generator, compiler):
    if generator == "Ninja" and not shutil.which("ninja"):
        pytest.skip("there is no ninja")
    first, second = small_network(0), small_network(1)
    write("my app/first.tflite", to_bytes(first))
    write("my app/second.tflite", to_bytes(second))
    write("my app/main.c", TWO_NETWORKS)
    write("my app/mine.lua", 'return { extends = "portable", include = { "part" } }')
    write("my app/more rules/part.lua", "return {}")
    write("my app/CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.20)
        project(app C)
        find_package(npurules REQUIRED)
        add_compile_options(-Wall -Wextra -pedantic -Werror)
        npurules_add_network(first MODEL first.tflite)
        npurules_add_network(second-net MODEL second.tflite TARGET mine.lua PREFIX other RULES_PATH "more rules"
          SET plain_kernels=true OPTIONS --donate-all --output {second.ops[0].outputs[0].name})
        add_executable(app main.c)
        target_link_libraries(app first second-net)""")
    run("cmake", "-S", "my app", "-B", "my build", "-G", generator, f"-DCMAKE_C_COMPILER={compiler}",
        f"-DCMAKE_PREFIX_PATH={prefix}")

    def rebuilt():
        names = sorted(set(re.findall(r"Compiling the network (\S+)", run("cmake", "--build", "my build"))))
        assert run("my build/app") == expected_line(first) + expected_line(second) + expected_line(first)
        time.sleep(0.02)  # so that the next edit is later by the file system's clock too
        return names

    assert rebuilt() == ["first", "second-net"]
    assert rebuilt() == []
    first = small_network(2)
    write("my app/first.tflite", to_bytes(first))
    assert rebuilt() == ["first"]
    write("my app/more rules/part.lua", "return { params = { block_alignment = 8 } }")
    assert rebuilt() == ["second-net"]
    write("my app/mine.lua", 'return { extends = "portable" }')
    Path("my app/more rules/part.lua").unlink()
    assert rebuilt() == ["second-net"]
    write("my app/mine.lua", 'return { extends = "portible" }')
    assert "mine.lua:1:" in run("cmake", "--build", "my build", status=1)
