"""Opens report.html in headless Chromium, where a script added to a copy of the page acts as a user would."""

import html
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import RECOMMENDER, ROOT, compile_graph, npurules, write

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--window-size=1300,1000"]
HOSTILE = ['say "hi" \'there\'', "<img src=x onerror=alert(1)>", "two\nlines", "*/ end", "</script><b>bold</b>",
           "<!--<script>", "张量", "{{data}} &amp; ${x}"]
WATCH = "<script>const faults = []; onerror = message => faults.push(message);</script>"
TOOLS = """
const text = id => byId(id).textContent;
const rows = id => [...byId(id).querySelectorAll("tbody tr")].map(row => [...row.cells].map(cell => cell.textContent));
const press = (id, label) => [...byId(id).querySelectorAll("button")].find(b => b.textContent.includes(label)).click();
const range = () => [map.viewport.x, map.viewport.y].flatMap(axis => [axis.from, axis.to]);
const key = (id, key) => byId(id).dispatchEvent(new KeyboardEvent("keydown", {key}));
const facts = id => byId(id).hidden ? null : Object.fromEntries([["name", byId(id).firstChild.textContent],
  ...[...byId(id).querySelectorAll("dt")].map(term => [term.textContent, term.nextSibling.textContent])]);
function pixel(time, address) {
  map.paint();
  const {viewport} = map;
  return [viewport.x.pixelOf(viewport.placeOf(time) + 0.5), address === "strip" ? 40 : viewport.y.pixelOf(address)];
}
function send(type, [x, y], more) {
  const {left, top} = map.canvas.getBoundingClientRect(), Kind = type === "wheel" ? WheelEvent : PointerEvent;
  map.canvas.dispatchEvent(new Kind(type, {clientX: left + x, clientY: top + y, bubbles: true, ...more}));
}
function drag(from, to, more) {
  send("pointerdown", from, more);
  send("pointermove", to, more);
  send("pointerup", to, more);
}
const click = point => drag(point, point);
const hover = (time, address) => (send("pointermove", pixel(time, address)), facts("tip"));
function search(query) {
  byId("search").value = query;
  byId("search").dispatchEvent(new Event("input"));
  return text("found");
}
function colourAt(time, address) {
  const [x, y] = pixel(time, address), style = getComputedStyle(map.canvas);
  const hex = "#" + map.canvas.getContext("2d").getImageData(x, y, 1, 1).data.slice(0, 3)
    .reduce((digits, byte) => digits + byte.toString(16).padStart(2, "0"), "");
  return [...Object.keys(ORIGINS), "size4"].find(name => style.getPropertyValue("--" + name) === hex) ?? null;
}
function drawnText() {
  const texts = [], pen = map.canvas.getContext("2d");
  pen.fillText = text => texts.push(text);
  map.paint();
  delete pen.fillText;
  return texts;
}
"""


def probe(page, **questions):
    """The value of each JavaScript expression, evaluated in order. No script on the page may throw."""
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    steps = "".join(f"answers.{name} = ({expression});\n" for name, expression in questions.items())
    script = f"""<script>const answers = {{}}; {TOOLS} {steps}</script><script>document.body.replaceChildren(
        Object.assign(document.createElement("samp"), {{textContent: JSON.stringify([faults, answers])}}))</script>"""
    source = Path(page).read_text(encoding="utf-8").replace("<body>", "<body>" + WATCH, 1)
    flags = FLAGS + [f"--user-data-dir={Path('profile').resolve()}"] + ["--no-sandbox"] * (os.geteuid() == 0)
    copy = Path(write("probed.html", source + script)).resolve()
    done = subprocess.run([CHROMIUM, *flags, "--dump-dom", copy.as_uri()], capture_output=True, encoding="utf-8",
                          timeout=120)
    output = re.search("<samp>(.*)</samp>", done.stdout, re.DOTALL)
    assert output, done.stderr
    faults, answers = json.loads(html.unescape(output[1]))
    assert faults == []
    return answers


def graph_page(graph, *arguments):
    compile_graph(graph, *arguments)
    return "out/report.html"


def csv_page(rows, *arguments, header="id,lower,upper,size"):
    write("buffers.csv", "".join(f"{row}\n" for row in [header, *rows]))
    npurules("plan", "buffers.csv", "-o", "plan.csv", "--report", "plan.html", *arguments)
    return "plan.html"


def graph_of(shapes, ops, name="test"):
    """The first tensor is the input and the last the output. An op is (type, inputs, output, further fields)."""
    names = list(shapes)
    return {"name": name, "inputs": names[:1], "outputs": names[-1:],
            "tensors": [{"name": tensor, "dtype": "float32", "shape": shape} for tensor, shape in shapes.items()],
            "ops": [{"name": f"make {output}", "type": kind, "inputs": inputs, "outputs": [output], **fields}
                    for kind, inputs, output, fields in ops]}


def test_the_page_needs_no_other_file():
    page = Path(graph_page(RECOMMENDER)).read_text(encoding="utf-8")
    assert not re.search(r"https?:|\bsrc=|\bhref=|url\(|@import|innerHTML|\{\{[\w.]+\}\}", page)
    assert "Nothing was run on an NPU" in page


def test_a_compiled_graph_shows_its_plan():
    plan = compile_graph(RECOMMENDER)
    features = next(tensor for tensor in plan["tensors"] if tensor["name"] == "features")
    born = [op["name"] for op in plan["ops"]].index("features")
    spot = f"{born + 1}, {features['offset'] + features['size'] // 2}"
    seen = probe("out/report.html", drawn="drawnText()", hover=f"hover({spot})", colour=f"colourAt({spot})",
                 live="holdersAt(plan, profile.peakTime).reserved", concats="rows('concats')",
                 kernels="rows('kernels')", segments="rows('segments')",
                 code="""[...byId('concats').querySelectorAll('tbody tr')].flatMap(row =>
                     (row.click(), [...document.querySelectorAll('pre')].map(code => code.textContent)))""",
                 region="(press('regions', 'I/O'), range())", cautions="byId('cautions').hidden")
    arena = plan["arena"]
    assert {"reuse", "fixed", "I/O", "#0", "4 MiB", f"lower bound {arena['lower_bound'] / 2**20:.2f} MiB"} <= set(
        seen["drawn"])
    assert (seen["hover"]["name"], seen["hover"]["Type"], seen["colour"]) == ("features", "float16 [2048 × 447]", "own")
    assert f"({features['size']:,} B)" in seen["hover"]["Size"]
    assert seen["live"] == arena["lower_bound"]
    assert [row[1] for row in seen["segments"]] == [f"{segment['offset']:,}" for segment in plan["segments"][:12]]
    assert seen["region"][2:] == pytest.approx([arena["atomic_end"], arena["io_end"]], rel=0.01)
    assert seen["cautions"] and seen["concats"][-1][:3] == ["stacked", "2", "in place"]
    assert seen["concats"][-1][3].startswith("stacked (lowering.lua:")

    assert seen["concats"][0][:3] == ["flags", "2", "scatter"]
    rule, file, line = re.fullmatch(r"(\w+) \((.+):(\d+)\)", seen["concats"][0][3]).groups()
    assert f'rule "{rule}"' in (ROOT / "rules" / "concat" / file).read_text().split("\n")[int(line) - 1]
    header = "".join(Path("out/kernels.h").read_text().split())
    assert len(seen["code"]) == len(seen["kernels"]) > 0
    assert all("".join(code.split()) in header for code in seen["code"])
    assert ["concat_0", "scatter", "flags", "33.0 KiB", "", "13.3%"] in seen["kernels"]


def test_views_and_concat_members_are_counted_once_at_the_peak():
    shapes = {"x": [1, 256], "a": [1, 1024], "b": [1, 2048], "both": [1, 3072], "flat": [3072], "big": [8192],
              "relu": [8192], "y": [1]}
    page = graph_page(graph_of(shapes, [
        ("Gemm", ["x"], "a", {}), ("Gemm", ["x"], "b", {}), ("Concat", ["a", "b"], "both", {"attrs": {"axis": 1}}),
        ("Reshape", ["both"], "flat", {}), ("Gemm", ["flat", "both", "a"], "big", {"workspaces": [2048]}),
        ("Relu", ["big"], "relu", {}), ("Gemm", ["relu"], "y", {})]))
    seen = probe(page, peak="rows('holders')", note="text('alive-note')", savings="rows('savings')",
                 lasting="(byId('lasting').click(), rows('holders').map(row => row[0]))",
                 moment="(click(pixel(5, 'strip')), [text('alive-title'), rows('holders').map(row => row[0])])",
                 back="(byId('to-peak').click(), text('alive-title'))", strip="hover(4, 'strip')")
    assert [(row[0], row[3], row[4]) for row in seen["peak"]] == [
        ("big", "", "32.0 KiB"), ("both", "2", "12.0 KiB"), ("make big (workspace)", "", "2.00 KiB")]
    assert seen["note"].startswith("At op 4, make big (Gemm): 46.0 KiB in 3 tensors")
    assert [row[:3] for row in seen["savings"]] == [
        ["Views", "1", "12.0 KiB"], ["In-place concats", "1", "12.0 KiB"], ["Overwrites", "1", "32.0 KiB"]]
    assert seen["lasting"] == ["big", "both", "make big (workspace)", "x"]
    assert (seen["moment"], seen["back"]) == (["Alive at op 5", ["relu", "x"]], "Alive at the peak")
    assert seen["strip"]["Op"] == "make big (Gemm)"


def test_zoom_pan_search_and_reset():
    page = csv_page(["low,0,100,4096,0", "Lower,0,40,2048,4096", "high,60,100,4096,4096"],
                    header="id,lower,upper,size,offset")
    seen = probe(page, whole="range()", button="(byId('zoom-in').click(), range())",
                 arrow="(key('map', 'ArrowRight'), range())",
                 dragged="(drag(pixel(70, 4096), pixel(79, 4096)), range())",
                 reset="(byId('reset').click(), range())",
                 wheel="(send('wheel', pixel(80, 6000), {deltaY: -480}), range())", under="hover(80, 6000).name",
                 framed="(key('map', '0'), drag(pixel(10, 1000), pixel(30, 3000), {shiftKey: true}), range())",
                 closest="(map.zoom(1e30), map.paint(), range())", nothing="(map.reset(), hover(50, 6000))",
                 clicked="(click(pixel(20, 5000)), facts('pinned').name)", bright="colourAt(80, 6000)",
                 found="[search('LOW'), rows('matches').map(row => row[0])]",
                 lit="[colourAt(85, 1500), colourAt(85, 5500)]",
                 second="(key('search', 'Enter'), key('search', 'Enter'), [text('found'), facts('pinned').name])",
                 missing="search('.*')", cleared="(search(''), map.reset(), colourAt(80, 6000))")
    assert seen["whole"] == seen["reset"] and seen["whole"][:3] == [0, 100, 0]
    assert (seen["button"][:2], seen["arrow"][:2]) == ([25, 75], [35, 85])
    assert seen["dragged"][:2] == pytest.approx([26, 76], abs=0.2)
    assert seen["wheel"][:2] == pytest.approx([60.4, 85.4], abs=0.2) and seen["under"] == "high"
    assert seen["framed"] == pytest.approx([10.5, 30.5, 1000, 3000], rel=0.02)
    assert seen["closest"][1] - seen["closest"][0] == pytest.approx(2)
    assert (seen["nothing"], seen["clicked"]) == (None, "Lower")
    assert (seen["found"], seen["lit"]) == (["2 found", ["low", "Lower"]], ["size4", None])
    assert (seen["second"], seen["missing"]) == (["2 of 2", "Lower"], "0 found")
    assert seen["bright"] == seen["cleared"] == "size4"


def test_gaps_windows_capacity_and_negative_times():
    page = csv_page(["host,-20,40,4096,0,0-10 20-30@0:1024", "guest,0,10,4096,0,"], "--capacity", "6KiB",
                    header="id,lower,upper,size,offset,gaps")
    seen = probe(page, drawn="drawnText()", guest="hover(5, 2000)", gap="hover(25, 3000)", window="hover(25, 500)",
                 colours="[colourAt(26, 2800), colourAt(26, 300)]", peak="rows('holders')",
                 windowed="(click(pixel(25, 'strip')), rows('holders'))")
    assert {"capacity 6.00 KiB", "lower bound 4.00 KiB", "-20", "peak, time -20"} <= set(seen["drawn"])
    assert seen["guest"]["name"] == "guest" and "Also here" not in seen["guest"]
    assert seen["gap"]["Here"] == "a gap, free for others" and "Here" not in seen["window"]
    assert seen["window"]["Holds"] == "[-20, 0), [10, 20), [20, 30) bytes 0:1,024 and 1 more"
    assert seen["colours"] == ["reserved", "size4"]
    assert [row[:4] for row in seen["peak"] + seen["windowed"]] == [
        ["host", "[-20, 40)", "0", "4.00 KiB"], ["host", "[-20, 40)", "0", "1.00 KiB"]]


def test_one_long_lifetime_does_not_hide_the_rest():
    page = csv_page([f"long,0,{2**62},64,0"] + [f"b{i},{i},{i + 1},64,64" for i in range(20)], "--capacity", "1GiB",
                    header="id,lower,upper,size,offset")
    seen = probe(page, even="byId('even').checked", short="hover(7, 96).name", drawn="drawnText()",
                 cautions="text('cautions')", linear="(byId('even').click(), range()[1])",
                 end="(map.viewport.x.zoom(1e30), hover(2 ** 61, 32).name)")
    assert (seen["even"], seen["short"], seen["end"]) == (True, "b7", "long")
    assert seen["linear"] == pytest.approx(2**62)
    assert "capacity 1.00 GiB ↑" in seen["drawn"] and "rounded" in seen["cautions"]


@pytest.mark.parametrize("make_page", [
    lambda: csv_page([]), lambda: csv_page(["nothing,3,4,0"]), lambda: graph_page(graph_of({}, []))],
    ids=["no rows", "no bytes", "no ops"])
def test_an_empty_plan_says_so(make_page):
    seen = probe(make_page(), drawn="(map.zoom(2), drawnText())", note="text('alive-note')", found="search('zz')",
                 words="document.body.innerText")
    assert "This plan holds no memory." in seen["drawn"]
    assert (seen["note"], seen["found"]) == ("Nothing is alive.", "0 found")
    assert not re.search("NaN|undefined|Infinity|∞", seen["words"] + "".join(seen["drawn"]))


@pytest.mark.parametrize("kind", ["graph", "csv"])
def test_names_stay_text(kind):
    if kind == "graph":
        shapes = {"x": [4, 8], **{name: [4, 8] for name in HOSTILE}, "</pre><b>": [4, 8 * len(HOSTILE)]}
        ops = [("<b>", ["x"], name, {}) for name in HOSTILE]
        ops.append(("Concat", HOSTILE, "</pre><b>", {"attrs": {"axis": 1}}))
        page = graph_page(graph_of(shapes, ops, name=HOSTILE[4]))
    else:
        page = csv_page(['"{}",0,9,512'.format(name.replace('"', '""')) for name in HOSTILE])
    names = json.dumps(HOSTILE).replace("<", "\\u003c")
    seen = probe(page, title="text('title')", peak="rows('holders').map(row => row[0])", concats="rows('concats')",
                 shown=f"""{names}.map(name => (search(name.replace('\\n', ' ')), key('search', 'Enter'), [
                     rows('matches')[0][0], facts('pinned').name,
                     hover(map.pinned.lower, map.pinned.offset + map.pinned.size / 2).name]))""",
                 markup="document.querySelectorAll('img, b').length")
    assert seen["shown"] == [[name] * 3 for name in HOSTILE]
    assert (sorted(seen["peak"]), seen["markup"]) == (sorted(HOSTILE), 0)
    if kind == "graph":
        assert (seen["title"], seen["concats"][0][0]) == (HOSTILE[4], "make </pre><b>")


def test_a_rule_s_caution_is_shown():
    write("wary.lua", """return { extends = "ascend950", decisions = { concat_caution = {
        rule "wary" { before = "none", when = "variant == 'aligned'", caution = "mind the <b>gap</b>" } } } }""")
    seen = probe(graph_page(RECOMMENDER, "--target", "wary.lua"), hidden="byId('cautions').hidden",
                 cautions="rows('cautions')")
    assert not seen["hidden"] and seen["cautions"]
    assert all(about.endswith(", for large") and text == "mind the <b>gap</b>" for about, text in seen["cautions"])


def large_graph(count):
    """A chain in which each op also reads a tensor from up to 40 ops back."""
    return graph_of({f"t{i}": [128 * (1 + i * 7919 % 61)] for i in range(count)},
                    [("Gemm", [f"t{i - 1}", f"t{max(i - 1 - i * 31 % 40, 0)}"], f"t{i}", {}) for i in range(1, count)])


def test_a_hundred_thousand_tensors():
    plan = compile_graph(large_graph(100_000), "--time-limit", "0.5")
    wanted = next(tensor for tensor in plan["tensors"] if tensor["name"] == "t7654")
    seen = probe("out/report.html", subtitle="text('subtitle')", live="holdersAt(plan, profile.peakTime).reserved",
                 everything="search('gemm')", elements="(map.paint(), document.querySelectorAll('*').length)",
                 paged="(press('matches', 'Next'), text('matches'))", found="search('t7654')",
                 pinned="(key('search', 'Enter'), facts('pinned'))", range="range()",
                 hover=f"hover(7653, {wanted['offset'] + wanted['size'] // 2})")
    assert "100,000 tensors" in seen["subtitle"] and seen["live"] == plan["arena"]["lower_bound"]
    assert (seen["everything"], seen["found"]) == ("99,999 found", "11 found")
    assert seen["elements"] < 1000 and "7–12 of 99,999" in seen["paged"]
    assert seen["pinned"] == seen["hover"] and seen["hover"]["name"] == "t7654"
    assert seen["range"][0] < 7653 < seen["range"][1] < seen["range"][0] + 300


def measure():
    """Prints the figures of docs/report.md. Reading a pixel back makes the browser finish its drawing."""
    flush = "map.canvas.getContext('2d').getImageData(0, 0, 1, 1), document.body.offsetHeight"

    def timed(action):
        return f"""Array.from({{length: 9}}, (_, i) => {{
            const start = performance.now();
            {action};
            return Math.round(performance.now() - start);
        }}).sort((a, b) => a - b).filter((_, i) => i === 4 || i === 8)"""

    page = graph_page(large_graph(100_000), "--time-limit", "0.5")
    print(f"{os.path.getsize(page):,} bytes; times in ms, as [median, worst]:", probe(
        page, load=f"({flush}, Math.round(performance.now()))", redraw=timed(f"map.paint(), {flush}"),
        hover=timed("send('pointermove', [200 + 90 * i, 400])"), search=timed(f"search('t' + (i || '')), {flush}"),
        elements="document.querySelectorAll('*').length",
        zoomed="(search(''), map.zoom(16), " + timed(f"map.paint(), {flush}") + ")"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure()
