"""What the commands do to their surroundings: output files, streams, the terminal, child processes and signals."""

import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, PROGRAM, RECOMMENDER, evaluate, npurules, write

BUFFERS = "id,lower,upper,size\na,0,3,5\n"
PLANNED = "id,lower,upper,size,offset\na,0,3,5,0\n"
PAIR = {"op": "concat", "dtype": "int8", "inputs": [{"shape": [4, 3]}] * 2, "output": {"shape": [4, 6]}}


def shell(command, status=0):
    """Runs a command line in which `plan` plans BUFFERS and `compile` compiles the example into out."""
    write("in.csv", BUFFERS)
    functions = 'plan() { "$0" plan in.csv "$@"; }; graph=$1; compile() { "$0" compile "$graph" -o out "$@"; }; '
    done = subprocess.run(["bash", "-c", functions + command, PROGRAM, RECOMMENDER], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "/dev/fd/7", "link", "fds/1"])
@pytest.mark.parametrize("redirection, kept", [(">", ""), (">>", "earlier\n")])
def test_an_open_file_is_written_where_it_stands(name, redirection, kept):
    os.symlink("/dev/stdout", "link")
    os.symlink("/dev/fd", "fds")
    write("log", "earlier\n")
    done = shell(f"{{ echo before; plan -o {name} 7>&1; echo after; }} {redirection} log")
    assert Path("log").read_text() == f"{kept}before\n{PLANNED}after\n" and done.stderr.startswith("optimal")


def test_other_open_files():
    done = shell("echo earlier > log; plan -o /dev/stderr 2>> log; exec 5>> log; (plan -o /proc/$$/fd/5 5>&-)")
    assert Path("log").read_text() == "earlier\n" + 2 * PLANNED and done.stdout.count("optimal") == 2
    assert "cannot write /dev/stdin" in shell("plan -o /dev/stdin < log", status=1).stderr
    assert "cannot write /dev/fd/8" in shell("plan -o /dev/fd/8", status=1).stderr
    assert Path("log").read_text() == "earlier\n" + 2 * PLANNED
    assert shell("plan --report /dev/stdout").stdout.rstrip().endswith("</html>")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        subprocess.run([PROGRAM, "plan", "in.csv", "-o", "/dev/stdout"], stdout=theirs, check=True)
        assert ours.recv(999).decode() == PLANNED


def test_links_are_followed_even_to_files_that_are_still_to_come():
    os.makedirs("a/b")
    os.symlink("a/second", "first")
    os.symlink("b/plan.csv", "a/second")
    for _ in range(2):
        shell("plan -o first")
        assert Path("a/b/plan.csv").read_text() == PLANNED and os.path.islink("first") and os.path.islink("a/second")
    for name, target in ("loop", "loop"), ("lost", "no/folder"):
        os.symlink(target, name)
        assert f"cannot write {name}: " in shell(f"plan -o {name}", status=1).stderr and os.readlink(name) == target


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("other", ["x", "./x", "sub/../x", "$PWD/x", "link", "here/x"])
def test_two_outputs_cannot_be_one_file(other, exists):
    os.mkdir("sub")
    os.symlink("x", "link")
    os.symlink(".", "here")
    if exists:
        write("x", "earlier")
    assert "two outputs are the same file: x and " in shell(f"plan -o x --report {other}", status=2).stderr
    assert Path("x").read_text() == "earlier" if exists else not Path("x").exists()


def test_other_ways_for_two_outputs_to_be_one():
    assert shell("plan -o - --report /dev/stdout", status=2).stdout == ""
    shell("plan -o /dev/stdout --report x > x", status=2)
    shell("plan -o /dev/null --report /dev/null; mkdir sub; plan -o y --report sub/y; plan -o in.csv")
    assert "would replace the input" in shell("plan --report in.csv", status=2).stderr
    shell("compile; ln -sf plan.json out/report.html")
    before = contents("out")
    assert "same file" in shell("compile -t ascend910b", status=2).stderr and contents("out") == before


def test_nothing_reaches_a_stream_if_a_file_cannot_be_written():
    assert shell("ulimit -f 1; plan -o - --report x", status=1).stdout == ""


@pytest.mark.unsanitized
def test_every_file_is_synced_before_any_has_its_name():
    write(
        "spy.c",
        """#include <fcntl.h>
        #include <stdio.h>
        #include <unistd.h>
        int fsync(int file) { return dprintf(9, "sync:%d ", (int)lseek(file, 0, SEEK_END)) < 0; }
        int rename(const char *a, const char *b) { dprintf(9, "rename "); return renameat(AT_FDCWD, a, AT_FDCWD, b); }
        """,
    )
    shell("cc -shared -fPIC spy.c -o spy.so && LD_PRELOAD=$PWD/spy.so compile 9> calls")
    calls, syncs = Path("calls").read_text().split(), [f"sync:{len(data)}" for data in contents("out").values()]
    assert sorted(calls[: len(syncs)]) == sorted(syncs) and calls[len(syncs):] == ["rename"] * len(syncs)


def test_the_status_tells_whether_the_files_were_replaced():
    shell("compile")
    before = contents("out")
    for closing in ">&-", "<&- >&- 2>&-", "--json >&-", "--explain > /dev/full":
        shell(f"compile -t ascend910b {closing}", status=1)
        assert contents("out") == before
    assert "standard output was closed" in shell("plan -o x >&-", status=1).stderr and not Path("x").exists()
    done = shell("compile -t ascend910b > /dev/full")
    assert "the summary is lost" in done.stderr and contents("out") != before
    shell("plan > /dev/full", status=1)
    shell("compile <&- 2>&-")
    assert contents("out") == before


def test_minimallocs_options_for_its_own_search_are_ignored_with_a_note():
    done = shell(
        "plan --print_solution --preordering_heuristics WAT,TAW --canonical_only=false --nosection_inference "
        "--dynamic_ordering --check_dominance=0 --unallocated_floor --static_preordering --dynamic_decomposition "
        "--monotonic_floor --hatless_pruning=true --preordering_heuristics=TWA --novalidate --minimize_capacity=1 -o x"
    )
    assert Path("x").read_text() == PLANNED and done.stderr.count("is ignored\n") == 12
    assert "note: MiniMalloc's option --canonical_only is ignored" in done.stderr
    for wrong in "plan --canonical", "plan --no", "plan --preordering_heuristics", "compile --hatless_pruning":
        shell(wrong, status=2)


@pytest.mark.parametrize("name", ["CHIP.LUA", "Chip.Lua"])
def test_the_case_of_a_rule_files_extension_does_not_matter(name):
    write(name, 'return { extends = "ascend950", memory = { ub = 65536 } }')
    child = write("child.lua", f'return {{ extends = "{name}" }}')
    assert [evaluate({"op": "target"}, "-t", target)["memory"]["ub"] for target in (name, child)] == [65536] * 2
    assert npurules("check", name).stderr == "" and "65536" in npurules("diff", "default", name).stdout
    assert npurules("show", name, "ub").stdout.split()[0] == name[:4]


STEERING = "n\x9b2J\x1b[31m\r\x7f\u202e\u2028张…"
ESCAPED = "n\\u009b2J\\u001b[31m\\u000d\\u007f\\u202e\\u2028张…"


def steering_graph(**changes):
    tensors = [{"name": name, "dtype": "int8", "shape": [4]} for name in ("x", STEERING)]
    ops = [{"name": STEERING, "type": STEERING, "inputs": ["x"], "outputs": [STEERING], **changes}]
    return {"name": STEERING, "inputs": ["x"], "outputs": [STEERING], "tensors": tensors, "ops": ops}


def is_harmless(text):
    return "2J" in text and not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e]", text)


@pytest.mark.parametrize(
    "command",
    [
        "compile good.json -o out",
        "compile good.json -o out --explain",
        "compile good.json -o out --explain --json",
        "compile bad.json -o out",
        "compile bad.json -o out --json",
        "eval request.json",
        "plan twice.csv",
        "diff default chip.lua bad.json",
        "verify bad.json",
        "show chip.lua",
        "targets --rules-path .",
        "check wrong.lua",
        "eval -t wrong.lua",
        "test a_spec.lua",
        "import model.onnx",
        STEERING,
    ],
    ids=ascii,
)
def test_no_name_steers_the_terminal(command):
    in_lua = "".join(f"\\{byte:03}" for byte in STEERING.encode())
    write("good.json", steering_graph())
    write("bad.json", steering_graph(inputs=[STEERING + "?"]))
    write("request.json", {"op": "compile", "graph": steering_graph(inputs=[STEERING + "?"])})
    write("twice.csv", "id,lower,upper,size\n" + f'"{STEERING}",0,1,1\n' * 2)
    write("chip.lua", f'return {{ extends = "ascend950", about = "{in_lua}" }}')
    write("wrong.lua", f'error "{in_lua}"')
    write("a_spec.lua", f'it("{in_lua}", function() error "{in_lua}" end)')
    write("name", STEERING)
    os.chmod(write("python", "#!/bin/sh\ncat name >&2\n"), 0o755)
    environment = {**os.environ, "NPURULES_PYTHON": "./python"}
    done = subprocess.run([PROGRAM, *command.split(" ")], capture_output=True, env=environment)
    assert is_harmless((done.stdout + done.stderr).decode())


def test_escaping_changes_no_data():
    graph = steering_graph(name=STEERING * 3000)  # so that buffers end inside its characters
    done = npurules("eval", stdin=json.dumps({"op": "compile", "graph": graph}))
    assert is_harmless(done.stdout) and json.loads(done.stdout)["plan"]["ops"][0]["name"] == STEERING * 3000
    command = [PROGRAM, "plan", write("in.csv", BUFFERS.replace("a,", f'"{STEERING}",')), "-o", "-"]
    assert STEERING in subprocess.run(command, capture_output=True).stdout.decode()
    terminal, its_end = pty.openpty()
    subprocess.run(command, stdout=its_end, check=True)
    os.close(its_end)
    with open(terminal, "rb") as shown:
        assert ESCAPED in (shown.readline() + shown.readline()).decode()


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "code",
    [
        'npurules.open():tensor_size { dtype = "int8", ["shape\\0x"] = { 1 } }',
        'npurules.encode { { ["a\\0b"] = 1 } }',
        'npurules.open "ascend950\\0x"',
        'npurules.open(nil, { set = { ub = "65536\\0x" } })',
        'npurules.check(nil, { rules_path = ".\\0x" })',
    ],
)
def test_the_lua_module_cuts_no_string_short(code):
    environment = {**os.environ, "LUA_CPATH": f"{BUILD}/lua/?.so"}
    done = subprocess.run(["lua5.4", "-l", "npurules", "-e", code], capture_output=True, text=True, env=environment)
    assert "must not hold NUL" in done.stderr


def test_a_host_may_ignore_sigchld():
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    os.chmod(write("python", "#!/bin/sh\necho '{}'\n"), 0o755)
    environment = {**os.environ, "NPURULES_PYTHON": "./python"}
    assert npurules("import", "model.onnx", env=environment, preexec_fn=ignore).stdout == "{}\n"
    if shutil.which("c++"):
        done = npurules("verify", write("pair.json", PAIR), "--json", preexec_fn=ignore)
        assert json.loads(done.stdout)["verified"] == 1


def verify_until_it_compiles(**options):
    """The compiler leaves a folder of its own in TMPDIR, tells its process id, and waits."""
    os.mkdir("tmp")
    os.mkfifo("started")
    os.chmod(write("compiler", '#!/bin/sh\n: > "$(mktemp -d)/x"\necho $$ > started\nexec sleep 100\n'), 0o755)
    environment = {**os.environ, "CXX": "./compiler", "TMPDIR": os.path.abspath("tmp")}
    run = subprocess.Popen([PROGRAM, "verify", write("pair.json", PAIR)], env=environment, **options)
    compiler = int(Path("started").read_text())
    assert os.listdir("tmp")
    return run, compiler


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_verify_leaves_nothing_behind_on_a_signal(number):
    run, compiler = verify_until_it_compiles(preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    run.send_signal(number)
    assert run.wait() == -number and os.listdir("tmp") == [] and not Path(f"/proc/{compiler}").exists()


def test_verify_goes_on_ignoring_what_its_parent_ignores():
    run, _ = verify_until_it_compiles(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    run.send_signal(signal.SIGHUP)
    run.terminate()
    assert run.wait() == -signal.SIGTERM


@pytest.mark.parametrize("command", [["compile", "-o", "out"], ["plan"]])
def test_an_empty_file_is_called_empty(command):
    assert "nothing: it is empty" in npurules(*command, write("nothing", ""), status=1).stderr
