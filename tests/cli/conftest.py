"""The command-line tests run the program in NPURULES_BUILD, by default build/, each in a folder of its own."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("NPURULES_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "npurules"
RECOMMENDER = ROOT / "examples" / "recommender.json"
TARGETS = ["ascend310b", "ascend310p", "ascend910", "ascend910b", "ascend950", "kirin9030"]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NPURULES_PATH", raising=False)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved."""
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], stdout=subprocess.DEVNULL, check=True)
    return (folder / "first").rename(folder / "moved")


def npurules(*arguments, status=0, stdin=None, **options):
    """Runs the program, and requires its exit status unless that is None."""
    done = subprocess.run([PROGRAM, *map(str, arguments)], input=stdin, capture_output=True, encoding="utf-8",
                          errors="surrogateescape", timeout=300, **options)
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def evaluate(requests, *arguments, status=0):
    """The results of a list of requests, or the result of one."""
    many = isinstance(requests, list)
    lines = "".join(json.dumps(request) + "\n" for request in (requests if many else [requests]))
    output = npurules("eval", *arguments, stdin=lines, status=status).stdout
    results = [json.loads(line) for line in output.split("\n")[:-1]]
    return results if many else results[0]


def write(name, content):
    """Writes bytes or text as they are, and anything else as JSON."""
    if not isinstance(content, (str, bytes)):
        content = json.dumps(content)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def compile_graph(graph, *arguments, folder="out"):
    """The plan of a graph, given as a path or as data."""
    npurules("compile", write("graph.json", graph) if isinstance(graph, dict) else graph, "-o", folder, *arguments)
    return json.loads(Path(folder, "plan.json").read_text(encoding="utf-8"))


def pytest_configure(config):
    config.addinivalue_line("markers", "unsanitized: needs a build without sanitizers")
