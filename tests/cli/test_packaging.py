"""The product as others get it: installed and moved, unpacked from the .deb, and fetched by CMake."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, RECOMMENDER, ROOT, write

pytestmark = pytest.mark.unsanitized
EMBED = ROOT / "examples/embed.c"
OUTPUT = 'plan_budget: rule "minimising"\na at 200\nb at 0\nc at 200\npeak 500, optimal\n'


def run(*command, **variables):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env={**os.environ, **variables})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def library(prefix):
    return next(prefix.rglob("libnpurules.so.1"))


def build_consumer(how, *options):
    shutil.copy(EMBED, ".")
    write(
        "CMakeLists.txt",
        f"cmake_minimum_required(VERSION 3.20)\nproject(consumer C)\n{how}\n"
        "add_executable(shared embed.c)\ntarget_link_libraries(shared npurules::npurules)\n"
        "add_executable(static embed.c)\ntarget_link_libraries(static npurules::static)\n",
    )
    run("cmake", "-S", ".", "-B", "build", *options)
    run("cmake", "--build", "build", "--parallel", 2)
    assert run("build/shared") == run("build/static") == OUTPUT


def test_a_moved_installation_reads_its_own_rules(prefix):
    rules = prefix / "share/npurules/rules/ascend/kirin9030.lua"
    rules.write_text(rules.read_text().replace("ub = 128 * KiB", "ub = 7"))
    assert re.search(rf"ub +{re.escape(str(rules))}:\d+ +7\n", run(prefix / "bin/npurules", "show", "kirin9030", "ub"))
    assert list(prefix.rglob("npurules.1")) and list(prefix.rglob("plan.schema.json"))


def test_the_library_exports_exactly_its_header(prefix):
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", library(prefix)).splitlines()}
    header = run("cc", "-E", prefix / "include/npurules.h")
    assert exported == set(re.findall(r'"default"\)\)\) [^(]*\b(npr_\w+)\(', header))
    assert "npr_compile" not in exported  # a program built for 0.1.0 would misread its structs
    archive = run("nm", "-g", "--defined-only", library(prefix).with_name("libnpurules.a"))
    assert all(name.startswith("npr_") for name in re.findall(r" [A-Z] (\S+)", archive))
    assert re.search(r"SONAME +libnpurules.so.1\n", run("objdump", "-p", library(prefix)))


def test_pkg_config_serves_c_and_cpp(prefix):
    folder = library(prefix).parent
    flags = run("pkg-config", "--cflags", "--libs", "npurules", PKG_CONFIG_PATH=str(folder / "pkgconfig")).split()
    run("cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", EMBED, *flags, "-o", "embed")
    assert run("./embed", LD_LIBRARY_PATH=str(folder)) == OUTPUT
    source = write("use.cpp", "#include <npurules.h>\nint main() { return npr_engine_load(npr_engine_create(0), 0); }")
    run("c++", "-Wall", "-Wextra", "-pedantic", "-Werror", source, *flags, "-o", "use")
    run("./use", LD_LIBRARY_PATH=str(folder))


def test_the_manuals_program_compiles_a_graph(prefix):
    folder = library(prefix).parent
    source = re.search(r"```c file=plan.c\n(.*?)```", (ROOT / "docs/embedding.md").read_text(), re.S)[1]
    run("cc", "-std=c99", "-Wall", "-Werror", write("plan.c", source), "-I", prefix / "include", "-L", folder,
        "-lnpurules", "-o", "plan")
    assert run("./plan", LD_LIBRARY_PATH=str(folder)) == "x is in arena\ngain is in constants\ny is in arena\n"


def test_the_lua_and_python_examples(prefix):
    module = next(prefix.rglob("lua/5.4/npurules.so"))
    assert run("lua5.4", ROOT / "examples/embed.lua", LUA_CPATH=str(module.with_name("?.so"))).split() == [
        "ascend950",
        "scatter",
        "ascend910b",
        "small_tail",
        "kirin9030",
        "refused",
    ]
    python, sizes = [sys.executable, ROOT / "examples/embed.py"], "{'bytes': 5, 'padded': 64}\n"
    assert run(*python, library(prefix)) == run(*python, LD_LIBRARY_PATH=str(library(prefix).parent)) == sizes


def test_find_package(prefix):
    build_consumer("find_package(npurules 0.2 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_the_package_does_not_pass_for_the_release_before(prefix):
    write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(consumer C)\n"
          "find_package(npurules 0.1 QUIET)\nmessage(STATUS [${npurules_FOUND}:${npurules_CONSIDERED_VERSIONS}])\n")
    assert "[0:0.2.0" in run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_lpeg_is_found_as_a_module_and_without_pkg_config():
    library = re.search("NPURULES_LPEG_LIBRARY:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
    module = Path(write("prefix/lib/lua/5.4/lpeg.so", "")).resolve()
    forward = f"""#include <dlfcn.h>
        int luaopen_lpeg(void *L) {{
            return ((int (*)(void *))dlsym(dlopen("{library}", RTLD_NOW), "luaopen_lpeg"))(L);
        }}"""
    run("cc", "-shared", "-fPIC", write("forward.c", forward), "-o", module, "-ldl")  # as a module, without a soname
    configure = ["cmake", "-S", ROOT, f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}",
                 "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON", "-B"]
    run(*configure, "build")
    assert f"NPURULES_LPEG_LIBRARY:FILEPATH={module}\n" in Path("build/CMakeCache.txt").read_text()
    run("cc", "-shared", "-fPIC", write("other.c", "int luaopen_lpeg(void *L) { return 0; }"), "-o", module)
    refused = subprocess.run([*configure, "other"], capture_output=True, text=True)
    assert refused.returncode != 0 and "is not an LPeg for" in " ".join(refused.stderr.split())


def test_fetch_content():
    shutil.copytree(ROOT, "origin", ignore=shutil.ignore_patterns(".*", "build*", "tests"))
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "All"],
        ["tag", "release"],
    ):
        run("git", "-C", "origin", *command)
    build_consumer(
        f"include(FetchContent)\nFetchContent_Declare(npurules GIT_REPOSITORY file://{Path('origin').resolve()} "
        "GIT_TAG release)\nFetchContent_MakeAvailable(npurules)"
    )


def test_the_deb_compiles_models():
    onnx = pytest.importorskip("onnx")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", ".")
    package = next(Path().glob("npurules_*.deb"))
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in depends for name in ("liblua5.4-0", "lua-lpeg", "libjansson4", "libcsv3", "libc6"))
    run("dpkg-deb", "--extract", package, "root")
    assert "8 on the chip" in run("root/usr/bin/npurules", "compile", RECOMMENDER, "-o", "out")
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n"]) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Relu", ["x"], ["y"])], "tiny", [x], [y])
    onnx.save(onnx.helper.make_model(graph), "tiny.onnx")
    assert "1 op," in run("root/usr/bin/npurules", "compile", "tiny.onnx", "--dim", "n=4", "-o", "out")
