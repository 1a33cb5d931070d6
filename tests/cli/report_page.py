"""What the tests of report.html share: the browsers, a user's actions on the page, and small inputs."""

import json
import re
import shutil

import pytest

from browsers import Chromium, Firefox
from conftest import ROOT, compile_graph, npurules, write

DIGITS = ROOT / "examples" / "digits" / "digits.tflite"
# It fuses a Relu into the Conv before it, runs that on a stream of its own, and searches for its tile.
NPU = """return {
  extends = "core",
  declare = { memory = { l1 = {} } },
  memory = { l1 = 4 * KiB },
  rewrites = { rule "fuse" { match = "Relu(conv: Conv)", ops = { { like = "conv" } } } },
  searches = { tile = {
    variables = { { name = "rows", to = "outputs[0].shape[0]" }, { name = "columns", to = "outputs[0].shape[1]" } },
    footprints = { l1 = "4 * rows * columns" }, constraints = { short = "columns <= 24" },
    cost = "10000 - rows * columns - 10 * columns" } },
  templates = { conv = "conv($(tile.rows), $(tile.columns));" },
  decisions = {
    op_stream = { rule "mac" { when = "type == 'Conv'", stream = "mac" }, rule "vector" { stream = "vector" } },
    op_code = { rule "conv" { first = true, when = "type == 'Conv'", use = "conv" } },
  },
}"""
TOOLS = """Object.assign(window, {
  text: selector => document.querySelector(selector).textContent,
  rows: id => [...byId(id).querySelectorAll("tbody tr")].map(row => [...row.cells].map(cell => cell.textContent)),
  range: () => [map.viewport.x, map.viewport.y].flatMap(axis => [axis.from, axis.to]),
  facts: id => byId(id).hidden ? null : Object.fromEntries([["name", byId(id).firstChild.textContent],
    ...[...byId(id).querySelectorAll("dt")].map(term => [term.textContent, term.nextSibling.textContent])]),
  find: (selector, label) => [...document.querySelectorAll(selector)].find(node => node.textContent.includes(label)),
  isSeen(node) {
    const {left, top, height} = node.getBoundingClientRect();
    return [top + 3, top + height - 3].every(y => node.contains(document.elementFromPoint(left + 12, y)));
  },
  middleOf(node) {
    if (!isSeen(node))
      node.scrollIntoView({block: "center"});
    const {left, top, width, height} = node.getBoundingClientRect();
    return [left + Math.min(width / 2, 20), top + height / 2];
  },
  pixel(time, address) {
    map.paint();
    const {viewport} = map;
    return [viewport.x.pixelOf(viewport.placeOf(time) + 0.5), address === "strip" ? 40 : viewport.y.pixelOf(address)];
  },
  pointOf(time, address) {
    map.canvas.scrollIntoView({block: "nearest"});
    const [x, y] = pixel(time, address), {left, top} = map.canvas.getBoundingClientRect();
    return [left + x, top + y];
  },
  colourAt(time, address) {
    const [x, y] = pixel(time, address), style = getComputedStyle(map.canvas);
    const hex = "#" + map.canvas.getContext("2d").getImageData(x, y, 1, 1).data.slice(0, 3)
      .reduce((digits, byte) => digits + byte.toString(16).padStart(2, "0"), "");
    return [...Object.keys(ORIGINS), "size4"].find(name => style.getPropertyValue("--" + name) === hex) ?? null;
  },
  drawnText() {
    const texts = [], pen = map.canvas.getContext("2d");
    pen.fillText = text => texts.push(text);
    map.paint();
    delete pen.fillText;
    return texts;
  },
}) && null"""


@pytest.fixture(scope="session", params=[Chromium, Firefox], ids=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    if not all(map(shutil.which, request.param.programs)):
        pytest.skip(f"needs {' and '.join(request.param.programs)} on the PATH")
    driven = request.param(tmp_path_factory.mktemp("profile"))
    try:
        driven.resize()
        yield driven
        driven.run("null")
    finally:
        driven.close()


class Page:
    """Calling it gives the value of an expression. A spot is a time and an address, or "strip"."""

    def __init__(self, browser, path):
        self.browser, self.press = browser, browser.press
        browser.visit(path)
        self(TOOLS)
        assert self("map.paint() ?? map.plan !== null")

    def __call__(self, expression):
        return self.browser.run(expression)

    def point(self, time, address):
        return self(f"pointOf({time}, {json.dumps(address)})")

    def click(self, selector, label=""):
        self.browser.pointer(self(f"middleOf(find({json.dumps(selector)}, {json.dumps(label)}))"), "down", "up")

    def click_at(self, *spot, times=1):
        self.browser.pointer(self.point(*spot), *["down", "up"] * times)

    def drag(self, start, end, shift=False):
        self.browser.pointer(self.point(*start), "down", self.point(*end), "up", shift=shift)

    def hover(self, *spot):
        self.browser.pointer(self.point(*spot))
        return self("facts('tip')")

    def search(self, query):
        """Pastes the query, since typing takes a command for each key."""
        return self(f"""(byId("search").focus(), byId("search").select(), document.execCommand(
            {json.dumps("insertText" if query else "delete")}, false, {json.dumps(query)}), text("#found"))""")

    def causes(self):
        return {label: (int(size.replace(",", "")), what, advice)
                for label, _, size, what, advice in self("rows('causes')")}


def graph_page(browser, graph, *arguments):
    """The page, with what plan.json holds as its `plan`."""
    plan = compile_graph(graph, *arguments)
    page = Page(browser, "out/report.html")
    page.plan = plan
    return page


def csv_page(browser, rows, *arguments, header="id,lower,upper,size"):
    write("buffers.csv", "".join(f"{row}\n" for row in [header, *rows]))
    npurules("plan", "buffers.csv", "-o", "plan.csv", "--report", "plan.html", *arguments)
    return Page(browser, "plan.html")


def cited(text):
    """Checks that each name stands on the shipped line that follows it, and gives the names."""
    places = re.findall(r"(\w+)(?:=\w+)? ([\w/]+\.lua):(\d+)", text)
    for name, file, line in places:
        assert name in (ROOT / "rules" / file).read_text().split("\n")[int(line) - 1]
    return {name for name, _, _ in places}


def graph_of(shapes, ops, name="test", **fields):
    """The first tensor is the input and the last the output. An op is (type, inputs, output, further fields)."""
    names = list(shapes)
    return {"name": name, "inputs": names[:1], "outputs": names[-1:],
            "tensors": [{"name": tensor, "dtype": "float32", "shape": shape} for tensor, shape in shapes.items()],
            "ops": [{"name": f"make {output}", "type": kind, "inputs": inputs, "outputs": [output], **more}
                    for kind, inputs, output, more in ops], **fields}


BRANCHES = graph_of(
    {name: [64, 64] for name in ("x", "sums", "left", "right", "both", "y")},
    [("Conv", ["x"], "sums", {}), ("Relu", ["sums"], "left", {}), ("Softmax", ["x"], "right", {}),
     ("Pair", ["left", "right"], "both", {}), ("Conv", ["both"], "y", {})])
