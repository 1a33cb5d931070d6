"""Drives report.html in Chromium and Firefox, with real clicks and keys."""

import json
import os
import re
import shlex
import tempfile
from pathlib import Path

import pytest

from browsers import Chromium
from conftest import RECOMMENDER, compile_graph, write
from report_page import BRANCHES, DIGITS, NPU, Page, browser, cited, csv_page, graph_of, graph_page  # noqa: F401

HOSTILE = ['say "hi" \'there\'', "<img src=x onerror=alert(1)>", "two\nlines", "*/ end", "</script><b>bold</b>",
           "<!--<script>", "张量", "{{data}} &amp; ${x}", '"file":"/a/b"']
PLACED = "id,lower,upper,size,offset"
SHARING = graph_of(
    {"x": [1, 256], "weight": [16], "a": [1, 1024], "b": [1, 2048], "both": [1, 3072], "flat": [3072], "big": [8192],
     "relu": [8192], "tail": [4096], "y": [1]},
    [("Gemm", ["x", "weight"], "a", {}), ("Gemm", ["x"], "b", {}),
     ("Concat", ["a", "b"], "both", {"attrs": {"axis": 1}}), ("Reshape", ["both"], "flat", {}),
     ("Gemm", ["flat", "both", "a"], "big", {"workspaces": [2048]}), ("Relu", ["big"], "relu", {}),
     ("Slice", ["relu"], "tail", {"attrs": {"starts": [4096], "ends": [8192], "axes": [0]}}),
     ("Gemm", ["tail"], "y", {})])
SHARING["tensors"][1]["constant"] = True
CHIP = """return {
  extends = "portable",
  spaces = { fast = { capacity = 4096, cost = 1 }, arena = { cost = 8 } },
  decisions = {
    op_workspace = { rule "patch" { first = true, when = "type == 'Conv'", bytes = 64 } },
    tensor_layout = { rule "bricks" { first = true, when = "producer == 'Conv' and not workspace",
      layout = "bricks", stored = "2 * bytes" } },
    tensor_spaces = { rule "quick" { first = true, when = "bytes == 1024", spaces = { "fast", "arena" } } },
  },
}"""


@pytest.fixture
def open_graph(browser):  # noqa: F811
    return lambda *arguments: graph_page(browser, *arguments)


@pytest.fixture
def open_csv(browser):  # noqa: F811
    return lambda *arguments, **options: csv_page(browser, *arguments, **options)


def test_the_causes_add_up_and_name_what_changes_them(open_graph):
    page = open_graph(RECOMMENDER, "--capacity", "16MiB")
    arena, causes = page.plan["arena"], page.causes()
    assert sum(size for size, _, _ in causes.values()) == arena["io_end"]
    assert causes["Inputs and outputs"][0] == arena["io_end"] - arena["atomic_end"]
    assert "26 × feature*" in causes["Inputs and outputs"][1] and "--donate-all" in causes["Inputs and outputs"][2]
    assert "exchange" in causes["Fixed addresses"][1] and "click1:" in causes["Live tensors"][1]
    assert cited(causes["Fixed addresses"][2]) == {"fixed"} and cited(causes["Inputs and outputs"][2]) == {"zero_copy"}
    assert cited(causes["Padding and layouts"][2]) == {"block_alignment", "tensor_alignment", "tensor_padding"}
    assert re.search("Capacity16.0 MiB.* to spare · --capacity", page("text('#figures')"))
    assert "peak" not in page("document.body.innerText + drawnText()").lower()
    assert {"reuse", "fixed", "#0", "4 MiB", "capacity 16.0 MiB"} <= set(page("drawnText()"))
    assert page("holdersAt(map.plan, map.time).reserved") == arena["lower_bound"]
    assert [row[1] for row in page("rows('segments')")] == [f"{s['offset']:,}" for s in page.plan["segments"][:12]]

    features = next(tensor for tensor in page.plan["tensors"] if tensor["name"] == "features")
    spot = [op["name"] for op in page.plan["ops"]].index("features") + 1, features["offset"] + features["size"] // 2
    card = page.hover(*spot)
    assert (card["name"], card["Type"], page(f"colourAt{spot}")) == ("features", "float16 [2048 × 447]", "own")
    page.click("#regions button", "I/O")
    assert page("range()")[2:] == pytest.approx([arena["atomic_end"], arena["io_end"]], rel=0.01)


def test_a_cache_is_listed_under_its_own_names_and_the_advice_works(open_graph):
    graph = graph_of({"x": [64], "past's": [65536], "alias": [65536], "t": [64], "present": [65536]},
                     [("Identity", ["past's"], "alias", {}), ("Gemm", ["x", "alias"], "t", {}),
                      ("ScatterND", ["past's", "t"], "present", {})], inputs=["x", "past's"])
    page = open_graph(graph)
    assert sorted(row[:2] for row in page("rows('holders')")[:2]) == [["past's", "input"], ["present", "output"]]
    advice = shlex.split(page("find('#flags code', '--share').textContent"))
    assert advice == ["--share", "present=past's"]
    assert compile_graph(graph, *advice)["arena"]["io_end"] < 0.51 * page.plan["arena"]["io_end"]


def test_shared_bytes_are_counted_once(open_graph):
    page = open_graph(SHARING)
    assert [(row[0], row[4], row[5]) for row in page("rows('holders')")[:4]] == [
        ("big", "", "32.0 KiB"), ("both", "2", "12.0 KiB"), ("make big (workspace)", "", "2.00 KiB"),
        ("x", "", "1.00 KiB")]
    assert [row[:3] for row in page("rows('savings')")] == [
        ["Views", "2", "28.0 KiB"], ["Joined in place", "1", "12.0 KiB"], ["Overwrites", "1", "32.0 KiB"]]
    tail = next(tensor for tensor in page.plan["tensors"] if tensor["name"] == "tail")
    card = page.hover(7, tail["offset"] + 8192)
    assert (card["name"], card["Kind"], card["Lies in"]) == ("tail", "view of a part", "relu, at byte 16,384")
    page.click("#lasting")
    assert page("text('#alive-note')").startswith("At op 4, make big (Gemm): 46.0 KiB in 3 tensors")
    page.click_at(5, "strip")
    assert page("[text('#alive-title'), rows('holders').map(row => row[0])]") == ["Largest blocks at op 5", ["relu"]]
    page.click("#to-fullest")
    assert page("text('#alive-title')") == "Largest blocks at the fullest op"


def test_generated_ops_show_their_moves_code_and_decisions(open_graph):
    page = open_graph(RECOMMENDER)
    page.click("#op-list tbody tr", "flags")
    facts, header = page("facts('op')"), "".join(Path("out/kernels.h").read_text().split())
    assert cited(facts["Family"]) == {"concat"} and "dense" in cited(facts["Lowering"])
    assert page("rows('op')") == [["user_flags", "[2048, 3]", "0 + i·[3, 1]", "0 + i·[8, 1]"],
                                  ["item_flags", "[2048, 5]", "0 + i·[5, 1]", "3 + i·[8, 1]"]]
    whole, routine = page("[...document.querySelectorAll('#op pre')].map(code => code.textContent.replace(/\\s/g, ''))")
    assert routine in header and whole in "".join(Path("out/entries.cpp").read_text().split())
    page.click("#op summary", "concat_lowering")
    assert re.search("not one_row .*: rows == 1 is false with rows = 2048", page("text('#op [open]')"))
    assert "when indexed and routine_bytes <= 2 with indexed = true, routine_bytes = 1" in page("text('#op')")

    page("find('#op p', '--op').scrollIntoView({block: 'end'})")
    page.click("#op-list tbody tr", "features")
    assert page("[text('#op h3'), isSeen(find('#op h3', ''))]") == ["features (Concat)", True]
    assert page("[byId('op'), ...byId('op').querySelectorAll('*')].every(node => node.scrollTop === 0)")
    page.click("#op-kinds button", "No copy")
    assert ["stacked", "Concat", "concat", "in place"] in [row[1:] for row in page("rows('op-list')")]


def test_an_overruled_rule_gets_no_credit(open_graph):
    page = open_graph(graph_of({"x": [4, 1001], "z": [4, 3], "y": [4, 1004]}, [
        ("Gemm", ["x"], "z", {}), ("Concat", ["x", "z"], "y", {"attrs": {"axis": 1}})]), "--set", "ub=4KiB")
    assert re.search("no row fits.* overrules dense.* takes 7.84 KiB, of .* ub=4096 --set",
                     page("text('#op .caution')"))
    assert "dense" not in page("facts('op')")["Lowering"] and page("rows('op-list')")[0][-1].endswith("(overruled)")


def test_spaces_layouts_and_order(open_graph):
    shapes = {"x": [64], "wide1": [4096], "wide2": [4096], "slim1": [256], "slim2": [256], "y": [8]}
    page = open_graph(graph_of(shapes, [
        ("Conv", ["x"], "wide1", {}), ("Conv", ["x"], "wide2", {}), ("Gemm", ["wide1"], "slim1", {}),
        ("Gemm", ["wide2"], "slim2", {}), ("Gemm", ["slim1", "slim2"], "y", {})]), "--target", write("chip.lua", CHIP),
        "--reorder")
    causes = page.causes()
    assert causes["Padding and layouts"][0] == 16384 and "bricks chip.lua:6" in causes["Padding and layouts"][2]
    assert "patch chip.lua:5" in causes["Workspaces"][2]
    assert "chosen this order, which saves 32.0 KiB" in page("text('#flags')")
    assert [row[2] for row in page("rows('op-list')")] == [page.plan["ops"][i]["name"] for i in page.plan["order"]]
    page.click("#spaces button", "fast")
    assert re.search("fast2.00 KiB.*Capacity4.00 KiB.*chip.lua:3Traffic4.00 KiB", page("text('#figures')"))
    assert sorted(row[0] for row in page("rows('holders')")) == ["slim1", "slim2"]
    page.search("wide2")
    page.press("Enter")
    card = page("facts('pinned')")
    assert (card["Space"], card["Layout"]) == ("arena", "bricks, for 16.0 KiB of elements")
    assert page("text('#spaces [aria-pressed=true]')").startswith("arena")
    assert all("wide1 16.0\u00a0KiB" in causes[name][1] for name in ("Padding and layouts", "Live tensors"))


def test_a_tensor_says_why_it_is_not_in_the_fastest_space(open_graph):
    shapes = {"x": [8], **{name: [256] for name in "abcde"}, "y": [8]}
    graph = graph_of(shapes, [*(("F", ["x"], name, {}) for name in "abcde"), ("F", list("abcde"), "y", {})])
    page = open_graph(graph, "--target", write("chip.lua", CHIP))
    assert page("text('#spaces').match(/fast .* of 4.00 KiBfastest$/) !== null")
    page("map.reveal(map.plan.items.find(item => item.size === 1024))")
    card = page("facts('pinned')")
    assert card["Spaces given by"] == "quick chip.lua:8" and "fast is full" in card["Why here"]

    page = open_graph(graph, "--target", "ethos_u65")
    assert "TiB" not in page("document.body.innerText + drawnText()")
    assert "only the reach of an address bounds it" in page("text('#figures')")


def test_an_op_that_is_left_says_why_and_is_found_from_any_tab(open_graph):
    page = open_graph(graph_of({"x": [2, 3], "a": [3, 2], "b": [2, 3], "y": [4]}, [
        ("Transpose", ["x"], "a", {"attrs": {"perm": [1, 0]}}), ("Transpose", ["a"], "b", {}),
        ("Gemm", ["b"], "y", {})]), "--target", "portable")
    assert [row[1] for row in page("rows('op-list')")] == ["make a"]
    page.click("#op-filter")
    page.press(*"make b")
    assert page("text('#op .caution')") == "The caller supplies its kernel. The graph does not give its perm."
    assert page("text('#op .caution code')") == "perm"
    page.click("#op-kinds button", "Generated 0")
    assert page("text('#op-list p')") == "None of this kind; 1 op under All."
    page("showOp(report.ops[2])")
    assert "No rule of op_code on portable gives code for an op of the type Gemm." in page("text('#op')")


def test_a_short_list_opens(open_graph):
    names = [f"part {letter}" for letter in "abcde"]
    page = open_graph(graph_of({"x": [8], **{name: [64] for name in names}, "y": [8]},
                               [*(("F", ["x"], name, {}) for name in names), ("F", names, "y", {})]))
    page.click("#causes button", "and 2 more")
    assert sorted(re.findall("(part .) 256", page.causes()["Live tensors"][1])) == names


def test_a_network_has_its_ram_flash_and_work(open_graph):
    page = open_graph(DIGITS, "--target", "cortex_m4")
    ram, flash = page("[...document.querySelectorAll('#footprint strong')].map(figure => figure.title)")[:2]
    assert ram == f"{page.plan['arena']['io_end']:,} bytes" and flash.endswith(" bytes")
    assert "code and its tables come on top" in page("text('#footprint')")
    heaviest = max(page.plan["ops"], key=lambda op: op.get("macs", 0))
    first = page("rows('work-list')")[0]
    assert first[1] == heaviest["name"] and cited(first[-1]) == {heaviest["variant"]}
    page.click("#work-list tbody tr")
    card = page("facts('op')")
    assert card["MACs"].startswith(f"{heaviest['macs']:,}, ") and f"({heaviest['weight_bytes']:,} B)" in card["Weights"]
    assert cited(card["Kernel"]) == {heaviest["variant"]}
    page.click("#work-orders button", "Run order")
    assert [row[1] for row in page("rows('work-list')")] == [op["name"] for op in page.plan["ops"]]
    page("map.reveal(report.ops[1].inputs[1])")
    assert "is in the code of" in page("facts('pinned')")["Not on the map"]

    said = page("[report.saves.stripes, report.saves.feeding, text('#flags')]")
    assert re.search("--smallest would save about .* --smallest --feed|stripes.--smallest --feed", said[2])
    sizes = [compile_graph(DIGITS, "-t", "cortex_m4", *flags)["arena"]["io_end"]
             for flags in ([], ["--smallest"], ["--smallest", "--feed"])]
    assert said[:2] == pytest.approx([sizes[0] - sizes[1], sizes[1] - sizes[2]], abs=sizes[0] / 50)


@pytest.mark.parametrize("flags", [["--smallest"], ["--smallest", "--feed"]], ids=["smallest", "fed"])
def test_stripes_show_their_groups_and_rows(open_graph, flags):
    page = open_graph(DIGITS, "--target", "cortex_m4", *flags)
    striped = [op for op in page.plan["ops"] if op["action"] == "stripes"]
    assert sum(int(row[1]) for row in page("rows('groups')")) == len(striped) > 1
    assert f"--smallest runs {len(striped)} ops in stripes, which saves" in page("text('#flags')")
    assert any(text.startswith("group 1") for text in page("drawnText()")) and "call" in page("drawnText()")
    assert page("holdersAt(map.plan, map.time).reserved") == page.plan["arena"]["lower_bound"]
    causes = page.causes()
    assert page("sumOf(holdersAt(map.plan, map.time).holders, holder => holder.filled)") == sum(
        causes.get(name, [0])[0] for name in ("Live tensors", "Inputs and outputs", "Workspaces"))

    rows = next(rows for rows in page.plan["rows"] if rows["name"] == "edges")
    offset, first, last = (rows[key][2] for key in ("offsets", "first_calls", "last_calls"))
    card = page.hover(last, offset + rows["bytes"] // 2)
    assert (card["name"], card["This row"]) == ("edges", f"2, at {offset:,}, during calls {first}–{last}")
    assert page(f"colourAt({first}, {offset + 8})").startswith("rows") and "Offset" not in card
    assert page.hover(first, "strip")["Writes"] == "row 2"
    page(f"showOp(report.ops.find(({{name}}) => name === {json.dumps(striped[1]['name'])}))")
    card = page("facts('op')")
    assert cited(card["Kernel"]) == {striped[1]["variant"]} and card["An output row reads"] == "edges: 4 rows, stride 2"
    page.click("#op button", "group 1")
    assert page("isSeen(map.canvas)")


def test_streams_rewrites_and_tiles(open_graph):
    page = open_graph(BRANCHES, "--target", write("npu.lua", NPU))
    ops = page.plan["ops"]
    waits = [[f"{i} {op['name']}", op["stream"], f"{k} {ops[k]['name']}", ops[k]["stream"], "it reads its output"]
             for i, op in enumerate(ops) for k in op["waits"]]
    assert page("rows('streams')") == waits and len(waits) == 2
    assert {"mac", "vector"} <= set(page("drawnText()"))
    assert page.hover(2, "strip")["Waits for"] == ops[0]["name"]
    assert page("rows('rewrites')") == [["fuse npu.lua:5", "1", ops[0]["name"]]]
    assert page("rows('searches')")[0][1:5] == ["tile", "rows 42, columns 24", "l1, short", "l1 98.4%"]
    page.click("#searches tbody tr")
    card = page("facts('op')")
    assert (card["Made by"], card["Stands for"]) == ("fuse npu.lua:5", "make sums, make left")
    assert (card["Stream"], card["Awaited by"]) == ("mac", "make both on vector")
    assert page("rows('op')") == [["rows", "42", "the next value does not fit l1"],
                                  ["columns", "24", "the next value breaks short"], ["l1", "3.94 KiB", "4.00 KiB", ""]]


@pytest.mark.parametrize("window, body", [(500, 360), (1300, 1300)], ids=["phone", "desktop"])
def test_nothing_is_cut_off(open_graph, window, body):
    long_names = json.loads(re.sub('"(sums|left|right|both)"', rf'"{"model/layer/" * 20}\1"', json.dumps(BRANCHES)))
    npu = write("npu.lua", NPU)
    for arguments in (DIGITS, "-t", "cortex_m4", "--smallest"), (long_names, "-t", npu), (RECOMMENDER,):
        page = open_graph(*arguments)
        try:
            page.browser.resize(window, 900)  # a window can be no narrower than 500, so a phone's page gets a margin
            page(f"document.body.style.maxWidth = '{body}px'")
            # Inline text has no client width. Where it sticks out, it widens the block that holds it.
            assert page("""[...document.querySelectorAll("main, main *")]
                .filter(node => getComputedStyle(node).display !== "inline" && node.scrollWidth > node.clientWidth + 1)
                .filter(node => !node.matches(".name, .link, .stack, #spaces"))
                .map(node => node.id || node.className || node.tagName)""") == []
        finally:
            page.browser.resize()


def test_a_body_has_its_own_map(open_graph):
    body = graph_of({"i": [64], "inner": [1024], "o": [64]},
                    [("Gemm", ["i"], "inner", {}), ("Gemm", ["inner"], "o", {})])
    loop = "Loop", ["x"], "y", {"bodies": [{"name": "step", "graph": body}]}
    page = open_graph(graph_of({"x": [64], "y": [64]}, [loop]), "--target", "portable")
    page.click("#causes button", "step")
    assert page("[text('#causes-title'), rows('holders')[0][0], rows('op-list').length]") == [
        "Why the body step of make y takes 4.50 KiB", "inner", 2]
    page.click("#spaces button", "arena")
    assert page("rows('holders')")[0][0] == "make y (bodies)"


def test_zooming_keeps_data_in_view_and_keys_work_after_a_button(open_csv):
    page = open_csv(["corner,0,5,64,0", "far,95,100,64,8128"], header=PLACED)
    page.click("#zoom-in")
    page.press("+", "+", "+")
    assert {"corner", "far"} & set(page("drawnText()"))
    assert page("map.viewport.x.span") == 100 / 16
    page.press("0")
    assert page("range()")[:3] == [0, 100, 0]
    page.browser.wheel(page.point(50, 4096), -480)
    assert page("map.viewport.x.span") == pytest.approx(25)
    assert "Nothing lies here. Press 0 to see it all." in page("drawnText()")


def test_zooming_prefers_many_small_tensors_to_one_large_input(open_graph):
    shapes = {"x": [65536], "peak": [262144], **{f"t{i}": [8192] for i in range(200)}, "y": [8]}
    names = list(shapes)
    page = open_graph(graph_of(shapes, [("F", [a], b, {}) for a, b in zip(names, names[1:])]))
    page.press("+", "+", "+")
    assert page("map.viewport.marksOf(map.plan.items).length") > 10


def test_a_zoom_key_brings_the_map_into_sight_and_a_bound_is_called_one(open_graph):
    graph = graph_of({"x": [8], "found": [4, 4096], "y": [8]},
                     [("NonZero", ["x"], "found", {}), ("F", ["found"], "y", {})])
    graph["tensors"][1]["bounded"] = True
    page = open_graph(graph)
    assert "The size of found is a worst case" in page("text('#causes')")
    assert page("typeOf(map.plan.graph.tensors[1])") == "float32 at most [4 × 4096]"
    page("(document.body.style.paddingTop = '3000px', scrollTo(0, 0))")
    page.press("+")
    assert page("[map.viewport.y.whole, map.canvas.getBoundingClientRect().top < innerHeight]") == [False, True]


def test_dragging_framing_and_clicking(open_csv):
    page = open_csv(["low,0,100,4096,0", "Lower,0,40,2048,4096", "high,60,100,4096,4096"], header=PLACED)
    whole = page("range()")
    page.drag((10, 2000), (30, 2000), shift=True)
    assert page("range()") == pytest.approx([10.5, 30.5, *whole[2:]], abs=0.2)
    page.press("ArrowRight")
    page.drag((20, 2000), (25, 2000))
    assert page("[range()[0], map.pinned]") == [pytest.approx(9.5, abs=0.3), None]
    page.drag((12, 1000), (22, 3000), shift=True)
    assert page("range()") == pytest.approx([12.5, 22.5, 1000, 3000], rel=0.03)
    page.click_at(15, 2000, times=2)
    assert page("[range(), facts('pinned')]") == [whole, None]
    page.click_at(20, 5000)
    page.click_at(50, "strip", times=2)
    assert page("[facts('pinned').name, map.time]") == ["Lower", 60]
    assert page.hover(50, 6000) is None

    assert [page.search("LOW"), page("rows('matches').map(row => row[0])")] == ["2 found", ["low", "Lower"]]
    assert page("[colourAt(85, 1500), colourAt(85, 5500)]") == ["size4", None]
    page.press("Enter", "Enter")
    assert page("[text('#found'), facts('pinned').name]") == ["2 of 2", "Lower"]
    page.press("0")
    assert page("[range(), byId('search').value]") == [whole, "LOW"]
    assert page.search(".*") == "0 found"


def test_what_is_found_is_seen(open_graph):
    page = open_graph(SHARING)
    page.press("/", *"flat ")
    assert page("rows('matches')")[0][0] == "flat"
    page.click("#matches tbody tr")
    assert page("[facts('pinned').name, isSeen(byId('pinned')), isSeen(map.canvas)]") == ["flat", True, True]
    page.search("weight")
    page.press("Enter")
    reason = page("facts('pinned')")["Not on the map"]
    assert reason.startswith("It is a constant") and cited(reason) == {"constant"} and page("isSeen(byId('pinned'))")


def test_the_boxes_agree_with_the_map_after_going_back(open_graph, open_csv):
    def leave_and_return(page):
        page.browser.visit(write("other.html", "<p>Elsewhere"))
        page.browser.back()

    page = open_csv([f"long,0,{2**62},64,0"] + [f"b{i},{i},{i + 1},64,64" for i in range(20)], "--capacity", "1GiB",
                    header=PLACED)
    assert page("byId('even').checked") and page.hover(7, 96)["name"] == "b7"
    assert "capacity 1.00 GiB ↑" in page("drawnText()") and "rounded" in page("text('#cautions')")
    page.click("#even")
    assert page("range()[1]") == pytest.approx(2**62)
    page.search("b1")
    leave_and_return(page)
    assert page("byId('even').checked === map.viewport.even && !byId('search').value === !map.matches")

    page = open_graph(SHARING)
    page.click("#lasting")
    leave_and_return(page)
    assert page("byId('lasting').checked === byId('holders').textContent.includes('held throughout')")


def test_gaps_windows_capacity_and_negative_times(open_csv):
    page = open_csv(["host,-20,40,4096,0,0-10 20-30@0:1024", "guest,0,10,4096,0,"], "--capacity", "6KiB",
                    header=PLACED + ",gaps")
    assert {"capacity 6.00 KiB", "lower bound 4.00 KiB", "-20", "fullest, time -20"} <= set(page("drawnText()"))
    guest, gap, window = page.hover(5, 2000), page.hover(25, 3000), page.hover(25, 500)
    assert guest["name"] == "guest" and "Also here" not in guest
    assert gap["Here"] == "a gap, free for others" and "Here" not in window
    assert window["Holds"] == "[-20, 0), [10, 20), [20, 30) bytes 0:1,024 and 1 more"
    assert page("[colourAt(26, 2800), colourAt(26, 300)]") == ["reserved", "size4"]
    page.click_at(25, "strip")
    assert [row[:4] for row in page("rows('holders')")] == [["host", "[-20, 40)", "0", "1.00 KiB"]]


def test_an_empty_plan_says_so(open_graph, open_csv):
    for make in (lambda: open_csv([]), lambda: open_csv(["nothing,3,4,0"]), lambda: open_graph(graph_of({}, []))):
        page = make()
        page.press("+")
        assert "This plan holds no memory." in page("drawnText()")
        assert page("text('#alive-note')") == "Nothing is alive."
        assert not re.search("NaN|undefined|Infinity|∞|false", page("document.body.innerText + drawnText()"))


def test_names_stay_text(open_graph, open_csv):
    def check(page):
        assert set(HOSTILE) <= set(page("rows('holders').map(row => row[0])"))
        for name in HOSTILE:
            page.search(name.replace("\n", " "))
            shown = page("(find('#matches tbody tr', '').click(), [rows('matches')[0][0], facts('pinned').name])")
            assert shown == [name, name]
        assert page("document.querySelectorAll('img, b').length") == 0

    check(open_csv(['"{}",0,9,512'.format(name.replace('"', '""')) for name in HOSTILE]))
    write("wary.lua", """return { extends = "ascend950", decisions = { concat_caution = {
        rule "wary" { before = "none", when = "#inputs > 2", caution = "mind the <b>gap</b>" } } } }""")
    last = "</pre><b>$(x)'"
    shapes = {"x": [4, 8], **{name: [4, 8] for name in HOSTILE}, last: [4, 8 * len(HOSTILE)]}
    ops = [("<b>", ["x"], name, {}) for name in HOSTILE] + [("Concat", HOSTILE, last, {"attrs": {"axis": 1}})]
    page = open_graph(graph_of(shapes, ops, name=HOSTILE[4]), "--target", "wary.lua")
    check(page)
    assert page("text('#title')") == HOSTILE[4] and page("rows('cautions')")[0][1] == "mind the <b>gap</b>"
    assert shlex.split(page("find('#op code', '--op').textContent")) == ["--op", f"make {last}"]


def test_the_names_of_rewritten_ops_and_their_waits_stay_text(open_graph):
    graph = json.loads(json.dumps(BRANCHES))
    for op, name in zip(graph["ops"], HOSTILE[1:2] + HOSTILE[4:]):
        op["name"] = name
    page = open_graph(graph, "--target", write("npu.lua", NPU))
    assert page("facts('op')")["Stands for"] == f"{HOSTILE[1]}, {HOSTILE[4]}"
    assert page("rows('streams')")[0][2] == f"0 {page.plan['ops'][0]['name']}"
    assert page("document.querySelectorAll('img, b').length") == 0


def large_graph(count):
    """A chain in which each op also reads a tensor from up to 40 ops back."""
    return graph_of({f"t{i}": [128 * (1 + i * 7919 % 61)] for i in range(count)},
                    [("Gemm", [f"t{i - 1}", f"t{max(i - 1 - i * 31 % 40, 0)}"], f"t{i}", {}) for i in range(1, count)])


def test_parts_and_gaps_name_their_settings(open_graph):
    causes = open_graph({**large_graph(300), "dynamic_parent": True}, "--set", "split_size_dynamic=48KiB").causes()
    assert "split_size_dynamic=49152 --set" in causes["Parts"][2] and cited(causes["Parts"][2]) == {"dynamic"}
    assert "--time-limit" in causes["Gaps"][2] and cited(causes["Gaps"][2]) == {"compiling"}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    graph = write(folder / "graph.json", large_graph(100_000))
    return folder / "report.html", compile_graph(graph, "--target", "core", "--time-limit", "0.2", folder=folder)


def test_a_hundred_thousand_tensors(browser, large):  # noqa: F811
    page, plan = Page(browser, large[0]), large[1]
    wanted = next(tensor for tensor in plan["tensors"] if tensor["name"] == "t7654")
    assert "100,000 tensors" in page("text('#subtitle')")
    assert page("holdersAt(map.plan, map.time).reserved") == plan["arena"]["lower_bound"]
    assert page.search("gemm") == "99,999 found" and page("document.querySelectorAll('*').length") < 1500
    assert page.search("t7654") == "11 found"
    page.press("Enter")
    assert page.hover(7653, wanted["offset"] + wanted["size"] // 2) == page("facts('pinned')")
    page.click("#pinned button")
    assert page("text('#op-list .chosen')").startswith("7,653make t7654")


def measure():
    """Prints the figures of docs/report.md. They are the page's CPU time, which other programs hardly change."""
    flush = "map.canvas.getContext('2d').getImageData(0, 0, 1, 1), document.body.offsetHeight"  # finishes the drawing

    def devtools(method, **parameters):
        return driven.command("", "goog/cdp/execute", cmd=f"Performance.{method}", params=parameters)

    def spent():
        return 1000 * next(item["value"] for item in devtools("getMetrics")["metrics"] if item["name"] == "ThreadTime")

    def timed(action):
        times = []
        for i in range(9):
            start = spent()
            page(f"(i => ({action}, {flush}))({i})")
            times.append(round(spent() - start))
        return {"median": sorted(times)[4], "worst": max(times)}

    driven = Chromium(tempfile.mkdtemp(dir=Path.cwd()))
    try:
        driven.resize()
        Page(driven, "out/report.html")  # the first page also pays for the browser's start
        devtools("enable", timeDomain="threadTicks")
        before = spent()
        page = Page(driven, "out/report.html")
        print("In ms:", {
            "load": round(spent() - before),
            "redraw": timed("map.paint()"),
            "hover": timed("map.hover({x: 200 + 90 * i, y: 300, overTime: true, overAddress: true})"),
            "zoom": timed("map.reset(), map.zoom(2), map.paint()"),
            "search": timed("byId('search').value = 't' + (i || ''), byId('search').oninput()"),
            "filter": timed("byId('op-filter').value = 't' + (i || ''), opList.list()"),
            "elements": page("document.querySelectorAll('*').length")})
    finally:
        driven.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        compile_graph(large_graph(100_000), "--time-limit", "0.5")
        print(f"{os.path.getsize('out/report.html'):,} bytes")
        measure()
