"""What report.html holds, without a browser."""

import json
import re
import shutil
from pathlib import Path

import pytest

from conftest import RECOMMENDER, ROOT, compile_graph, npurules, write
from report_page import graph_of


def page_of(graph, *arguments):
    compile_graph(graph, *arguments)
    return Path("out/report.html").read_text(encoding="utf-8")


def data_of(graph, *arguments):
    return json.loads(re.search('type="application/json">(.*?)</script>', page_of(graph, *arguments), re.DOTALL)[1])


def test_the_page_needs_no_other_file():
    page = page_of(RECOMMENDER)
    assert not re.search(r"https?:|\bsrc=|\bhref=|url\(|@import|innerHTML|\{\{[\w.]+\}\}", page)
    assert "Nothing was run on an NPU" in page


def test_the_page_is_the_same_wherever_the_rules_are_and_whoever_listens():
    page = page_of(RECOMMENDER, "--target", "ascend950")
    shutil.copytree(ROOT / "rules", 'else"where/<rules>')
    assert page_of(RECOMMENDER, "--target", "ascend950", "--rules-path", Path('else"where/<rules>').resolve()) == page
    assert page_of(RECOMMENDER, "--target", "ascend950", "--explain") == page
    assert str(ROOT) not in page and '"file":"shared/families/concat.lua"' in page


@pytest.mark.parametrize("target", ["ascend950", "ascend910b", "portable"])
def test_its_traces_are_what_the_compile_saw(target):
    def essence(event):
        return [event[key] for key in ("op", "decision", "rule", "line", "facts", "result")]

    traces = data_of(RECOMMENDER, "--target", target)["graph"]["traces"]
    done = npurules("compile", RECOMMENDER, "-o", "heard", "--target", target, "--explain", "--json")
    heard = [essence(event) for event in json.loads(done.stdout)["trace"] if "op" in event]
    shown = [essence(event) for _, _, *events in traces for event in events]
    assert len(traces) >= 8 and {"op_family", "op_action"} < {decision for _, decision, *_ in shown}
    assert [event for event in shown if event not in heard] == []


def test_tracing_is_bounded():
    shapes = {"x": [2, 3, 4]}
    ops = []
    for i in range(1, 300):
        shapes |= {f"a{i}": [2, i + 1], f"b{i}": [i + 1, 2]}
        ops += [("Gemm", ["x"], f"a{i}", {}), ("Transpose", [f"a{i}"], f"b{i}", {"attrs": {"perm": [1, 0]}})]
    graph = data_of(graph_of(shapes, ops, outputs=list(shapes)[2::2]), "--target", "portable")["graph"]
    assert len(graph["treatments"]) > 100 and len(graph["traces"]) > 100
    assert len({traced for _, traced, *_ in graph["traces"]}) == 1

    write("picky.lua", """local rules = {}
        for i = 2, 80 do
          rules[i - 1] = rule("size_" .. i) {
            first = true, when = "#moves > 0 and inputs[0].elements == " .. 2 * i, use = "no" }
        end
        return { extends = "core", templates = { no = ";" }, decisions = { op_code = rules } }""")
    traces = data_of(graph_of(shapes, ops, outputs=list(shapes)[2::2]), "--target", "picky.lua")["graph"]["traces"]
    assert 15 <= len(traces) <= 40


def test_a_rule_that_fails_when_asked_again_costs_only_its_trace():
    write("moody.lua", """local asked = 0
        return { extends = "portable", decisions = { op_workspace = { rule "moody" { first = true, bytes = 64,
          when = function() asked = asked + 1; assert(asked == 1, "asked twice"); return true end } } } }""")
    graph = data_of(graph_of({"x": [4], "y": [4]}, [("Gemm", ["x"], "y", {})]), "--target", "moody.lua")["graph"]
    assert [event["decision"] for event in graph["traces"][0][2:]] == ["op_action"]
