"""Runs the examples in the manual.

A block marked `file=NAME` is written to that file, and one marked `from=PATH` must be part of that file. In a `console`
block, each command must print what follows it, where `...` stands for anything; `status=N` gives its exit status, and
`copy=FOLDER` the files that the reader has written by then.
"""

import os
import re
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_session(session, status):
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*)", session, re.M):
        done = subprocess.run(
            ["bash", "-c", command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", "LUA_CPATH": f"{BUILD}/lua/?.so;;"},
        )
        assert done.returncode == status, command + "\n" + done.stdout
        pattern = "".join(
            "(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
            for line in shown.splitlines()
        )
        assert re.fullmatch(pattern, done.stdout), command + "\n" + done.stdout


def write_model():
    """The model.onnx that the pages take the reader to have."""
    onnx = pytest.importorskip("onnx")
    x, y = (onnx.helper.make_tensor_value_info(name, 1, ["batch", 3, 224, 224]) for name in ("image", "y"))
    graph = onnx.helper.make_graph([onnx.helper.make_node("Relu", ["image"], ["y"])], "model", [x], [y])
    onnx.save(onnx.helper.make_model(graph), "model.onnx")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page):
    text = page.read_text(encoding="utf-8")
    shutil.copytree(ROOT / "examples", "examples")
    if "model.onnx" in text:
        write_model()
    for language, mark, value, body in re.findall(r"^```(\w+)(?: (\w+)=(\S+))?\n(.*?)^```", text, re.M | re.S):
        if language == "console":
            if mark == "copy":
                shutil.copytree(value, ".", dirs_exist_ok=True)
            run_session(body, int(value) if mark == "status" else 0)
        elif mark == "file":
            write(value, body)
        elif mark == "from":
            assert body in (ROOT / value).read_text()
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", text)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in anchors_of(linked), f"{linked.name} has no heading for #{anchor}"


def test_the_reference_is_current():
    assert (
        subprocess.check_output(["lua5.4", ROOT / "tools/reference.lua"]) == (ROOT / "docs/reference.md").read_bytes()
    )
