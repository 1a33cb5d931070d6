"""`compile` removes only what an earlier plan of its own wrote, and what is still as it was written."""

import json
from pathlib import Path

import pytest
from conftest import RECOMMENDER, compile_graph, npurules, write
from test_state import STATES, stateful

ALWAYS = {"plan.json", "report.html"}


def listing():
    return {path.name for path in Path("out").iterdir()} - ALWAYS


@pytest.mark.parametrize(
    "plan", ['{"steps": []}', '{"files": ["kernels.h", "pool.bin"]}', '{"version": 1, "target": "ascend950"}', "[",
             "[]", "", '{"files": ["kernels.h", 1], "digests": [1, "x"]}', '{"files": "kernels.h", "digests": {}}'])
def test_another_tools_plan_takes_no_file_with_it(plan):
    for name, content in ("plan.json", plan), ("kernels.h", "mine"), ("pool.bin", "mine"), ("graph.json", "mine"):
        write(f"out/{name}", content)
    compile_graph(RECOMMENDER, "-t", "core")
    assert {Path("out", name).read_text() for name in listing()} == {"mine"} and len(listing()) == 3


@pytest.mark.parametrize("form", [{}, {"indent": 2, "sort_keys": True}])
def test_a_plan_that_was_saved_again_still_lists_its_files(form):
    write("out/plan.json", json.dumps(compile_graph(RECOMMENDER, "-t", "portable"), **form))
    write("out/kernels.h", "mine")
    compile_graph(RECOMMENDER, "-t", "core")
    assert listing() == {"kernels.h"}


def test_an_edited_file_stays():
    compile_graph(stateful(*STATES["previous frame"][1:]), "-t", "portable")
    for name in "graph.json", "model.h":
        write(f"out/{name}", Path("out", name).read_text() + " ")
    compile_graph(RECOMMENDER, "-t", "core")
    assert listing() == {"graph.json", "model.h"}


def test_a_link_stays_and_so_does_its_file():
    compile_graph(RECOMMENDER, "-t", "portable")
    Path("out/model.c").rename("kept.c")
    Path("out/model.c").symlink_to("../kept.c")
    compile_graph(RECOMMENDER, "-t", "core")
    assert listing() == {"model.c"} and Path("kept.c").exists()


def test_the_graph_that_is_compiled_stays():
    compile_graph(stateful(*STATES["previous frame"][1:]), "-t", "portable")
    before = Path("out/graph.json").read_bytes()
    compile_graph("out/graph.json", "-t", "core")
    assert Path("out/graph.json").read_bytes() == before


@pytest.mark.parametrize("name", ["plan.json", "model.c", "graph.json"])
def test_no_output_replaces_the_input(name):
    graph = write(f"out/{name}", stateful(*STATES["previous frame"][1:]))
    before = Path(graph).read_bytes()
    assert "would replace the input" in npurules("compile", graph, "-t", "portable", "-o", "out/.", status=2).stderr
    assert Path(graph).read_bytes() == before and len(list(Path("out").iterdir())) == 1
