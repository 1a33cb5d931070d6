"""`npurules plan`: CSV as people save it, MiniMalloc's flags, and the four ways in which a search ends."""

import csv
import json
import os
import pty
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import PROGRAM, RECOMMENDER, npurules, write

CLEAN = "id,lower,upper,size,alignment\na,0,3,5,1\nb,1,4,3,8\nc,3,6,4,1\n"
PLANNED = "id,lower,upper,size,alignment,offset\na,0,3,5,1,3\nb,1,4,3,8,0\nc,3,6,4,1,3\n"


def planned(text, *arguments):
    npurules("plan", write("in.csv", text), "-o", "out.csv", "--validate", *arguments)
    return Path("out.csv").read_bytes().decode()


def hard_problem():
    """Awkward alignments keep it from its lower bound, and from any proof."""
    draw = random.Random(1).randint
    rows = [f"b{i},{i % 40},{i % 40 + draw(1, 20)},{draw(1, 999)},{draw(1, 99)}\n" for i in range(400)]
    return write("hard.csv", "id,lower,upper,size,alignment\n" + "".join(rows))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n"),  # MiniMalloc ignores the last column here
        CLEAN.replace("\nb", "\n\n,,,,\n \nb"),  # and drops every row after a blank line
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Buffers of "net", v2\n\n' + CLEAN,
        CLEAN.replace("id,lower,upper,size", " Buffer_ID , START,Upper\u00a0, Size"),
        "\n".join(",".join(f'"{field}"' for field in line.split(",")) for line in CLEAN.split()),
        CLEAN.replace(",5,", ", +5.00 ,"),
        CLEAN.replace("\n", ",,\n"),
    ],
)
def test_how_a_file_was_saved_changes_nothing(text):
    assert planned(text) == PLANNED


@pytest.mark.parametrize(
    "row, message",
    [
        ("b,1,4,1,024,8", "thousands separator"),
        ('b,1,4,"1,024",8', "ambiguous"),
        ("b,1,4,4.000,8", "ambiguous"),
        ("b,1,4,1.5E+09,8", "scientific notation"),
        ("b,1,4,,8", 'size: "" is empty'),
        ("b,1,4", "has 3 fields"),
        ("b,1,4,99999999999999999999,8", "64 bits"),
        ("b,4,1,3,8", "before lower"),
        ("b,1,4,3,0", "alignment"),
        ("a,1,4,3,8", "used twice"),
        ('"b,1,4,3,8', "never closed"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(row, message):
    write("out.csv", "earlier")
    done = npurules("plan", write("in.csv", CLEAN.replace("b,1,4,3,8", "\n" + row)), "-o", "out.csv", status=1)
    assert "in.csv:4: " in done.stderr and message in done.stderr and Path("out.csv").read_text() == "earlier"


def test_headers_that_cannot_be_trusted():
    assert '"size" is missing' in npurules("plan", write("in.csv", "id,lower,upper\n"), status=1).stderr
    assert "twice" in npurules("plan", write("in.csv", "id,lower,upper,end,size\n"), status=1).stderr
    assert "UTF-16" in npurules("plan", write("in.csv", CLEAN.encode("utf-16")), status=1).stderr


@pytest.mark.parametrize(
    "wrong, right",
    [("aligmnent", "alignment"), ("Align", "alignment"), ("allignement", "alignment"), ("byte alignment", "alignment"),
     ("aling", "alignment"), ("aligment_bytes", "alignment"), ("Min algn (B)", "alignment"),
     ("ofset", "offset"), ("Offset (bytes)", "offset"), ("gap", "gaps"), ("hnit", "hint")],
)
def test_a_misspelt_column_is_refused(wrong, right):
    done = npurules("plan", write("in.csv", CLEAN.replace("alignment", wrong)), status=1)
    assert f'in.csv:1: there is a column "{wrong}"; did you mean "{right}"?' in done.stderr


@pytest.mark.parametrize("name", ["tags", "kind", "alias", "assignment", "aligned_size", "old_offset", "set", "name"])
def test_a_column_that_is_merely_near_a_known_one_is_kept(name):
    assert planned(f"id,lower,upper,size,{name}\na,0,1,4,7\n") == f"id,lower,upper,size,{name},offset\na,0,1,4,7,0\n"


def test_a_plan_in_place_of_its_problem_loses_nothing():
    write("f.csv", 'sep=;\nMy net\nnote;id;lower;upper;size;;note\n"1,5 ""x""\ny";a;0;2;4; z ;\n;b;2;3;4;;=1\n')
    table = 'id,lower,upper,size,note,,note,offset\na,0,2,4,"1,5 ""x""\ny", z ,,0\nb,2,3,4,,,=1,0\n'
    assert planned(Path("f.csv").read_text()) == table
    for _ in range(2):
        npurules("plan", "f.csv", "-o", "f.csv")
        assert Path("f.csv").read_text() == "My net\n" + table


@pytest.mark.parametrize(
    "rows",
    ["Total,0,6,12,1", "Total,,,12,", " GRAND TOTAL:,0,6,99,1", "合计,4,13,12,10", "Summe,0,6,12,1",
     "Subtotal,1,2,12,1\nd,0,9,1,1", "Total (bytes),0,0,13,1\nd,0,9,1,1"],
)
def test_a_row_of_totals_is_refused(rows):
    done = npurules("plan", write("in.csv", f"{CLEAN}\n{rows}\n"), status=1)
    assert "in.csv:6: " in done.stderr and "looks like a spreadsheet's total" in done.stderr


@pytest.mark.parametrize("row", ["total_loss,0,6,7,1", "concat,5,7,12,1", "sum,5,7,4,1", "total,0,6,4,1"])
def test_a_buffer_is_not_taken_for_a_total(row):
    done = npurules("plan", write("in.csv", f"{CLEAN}{row}\n"))
    assert "4 buffers" in done.stdout and done.stderr == ""


def test_too_many_title_rows_are_refused_with_the_limit():
    assert planned("title\n" * 31 + CLEAN) == PLANNED
    assert "within the first 32 rows" in npurules("plan", write("in.csv", "title\n" * 32 + CLEAN), status=1).stderr


def test_two_windows_may_swap_which_is_higher():
    swapping = "id,lower,upper,size,gaps\na,0,2,2,0-1@0:1 1-2@1:2\nb,0,2,2,0-1@1:2 1-2@0:1\n"
    assert [row[-2:] for row in planned(swapping).splitlines()[1:]] == [",0", ",0"]


def test_end_is_inclusive_and_gaps_hints_and_offsets_carry_through():
    assert planned(
        "buffer_id,begin,end,size,gaps,hint,offset\na,0,9,4,2-3 5-6@1:2,7,\nb,9,9,4,,-5,4\nc,2,3,5,,,-1\n"
    ) == ("id,lower,upper,size,hint,gaps,offset\na,0,10,4,7,2-4 5-7@1:2,0\nb,9,10,4,-1,,4\nc,2,4,5,-1,,0\n")


def test_ids_stay_text():
    ids = ['a,"b"', "line\nbreak", " 张量 ", "<b>*/"]
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "lower", "upper", "size"]] + [[name, 0, 1, 1] for name in ids])
    assert [row[0] for row in csv.reader(planned(Path("in.csv").read_bytes()).splitlines(True))][1:] == ids


def test_minimallocs_flags():
    done = npurules(
        "plan",
        f"--input={write('in.csv', CLEAN)}",
        "--output=out.csv",
        "--capacity=100",
        "--timeout=1m30s",
        "--minimize_capacity",
        "--validate=true",
    )
    assert done.stdout.startswith("optimal: ") and Path("out.csv").read_text() == PLANNED
    npurules("plan", "in.csv", "--timeout=soon", status=2)


def test_the_outcomes_are_told_apart():
    bound = json.loads(npurules("plan", hard_problem(), "--json", "--time-limit", "0.01").stdout)["lower_bound"]
    assert npurules("plan", "hard.csv", "--capacity", 2 * bound).stdout.startswith("fits: ")
    impossible = npurules("plan", "hard.csv", "--capacity", bound - 1, status=1).stderr
    assert f"proved impossible: at least {bound} bytes are needed, but {bound - 1} are available" in impossible
    missed = npurules("plan", "hard.csv", "--capacity", bound + 500, "--time-limit", "0.05", "-o", "out.csv", status=1)
    assert "not found within the budget" in missed.stderr and not Path("out.csv").exists()
    clash = write("in.csv", "id,lower,upper,size,offset\na,0,2,4,0\nb,1,3,4,2\n")
    assert '"a" and buffer "b" hold the same bytes' in npurules("plan", clash, status=1).stderr


def test_the_default_budget_repeats_exactly_whatever_the_order_of_rows():
    rules = write(
        "brief.lua",
        'return { extends = "base", decisions = { plan_budget = { '
        'rule "minimising" { work = 3e7, priorities = { "slim", "load" } } } } }',
    )
    header, *rows = Path(hard_problem()).read_text().splitlines(True)
    first = planned(header + "".join(rows), "--target", rules)
    assert planned(header + "".join(rows), "--target", rules) == first
    assert sorted(planned(header + "".join(reversed(rows)), "--target", rules).split()) == sorted(first.split())


def test_a_crowd_of_fixed_buffers_still_gets_a_valid_plan():
    rows = [f"f{i},0,9,8,{16 * i}\nb{i},{i % 7},9,{1 + i % 8},\n" for i in range(20_000)]
    assert len(planned("id,lower,upper,size,offset\n" + "".join(rows), "--time-limit", "0.1").split()) == 40_001


def test_a_terminal_shows_progress_and_ctrl_c_keeps_the_best_plan():
    terminal, its_end = pty.openpty()
    with subprocess.Popen(
        [PROGRAM, "plan", hard_problem(), "-o", "out.csv", "--time-limit", "200", "--validate"],
        stdout=subprocess.PIPE,
        stderr=its_end,
        text=True,
    ) as search:
        os.close(its_end)
        assert b"above the lower bound" in os.read(terminal, 999)
        search.send_signal(signal.SIGINT)
        assert "the search was stopped" in search.stdout.read() and search.wait() == 0
    assert len(Path("out.csv").read_text().splitlines()) == 401


def interrupt_when_blocked(*arguments):
    """The status of a command that gets Ctrl-C once it waits for a pipe. Its output is read only after that."""
    with subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.PIPE) as process:
        try:
            while Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[0] not in "SZ":
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=30)
            return process.returncode
        finally:
            process.kill()


@pytest.mark.parametrize("command", ["plan", "compile"])
def test_ctrl_c_while_writing_replaces_nothing(command):
    write("out/plan.json", "earlier")
    os.mkfifo("out/report.html")
    arguments = {"plan": [write("in.csv", CLEAN), "-o", "out/plan.json", "--report", "out/report.html"],
                 "compile": [RECOMMENDER, "-o", "out"]}
    assert interrupt_when_blocked(command, *arguments[command]) == -signal.SIGINT
    assert sorted(os.listdir("out")) == ["plan.json", "report.html"] and Path("out/plan.json").read_text() == "earlier"


def test_ctrl_c_that_stops_no_search_ends_the_program():
    """The first plan of a chain is the best, and its explanation fills the pipe."""
    chain = {"inputs": ["t0"], "outputs": ["t1"],
             "tensors": [{"name": f"t{i}", "dtype": "int8", "shape": [8]} for i in range(2)],
             "ops": [{"name": "n" * 100_000, "type": "Relu", "inputs": ["t0"], "outputs": ["t1"]}]}
    assert interrupt_when_blocked("compile", write("g.json", chain), "--explain", "-o", "out") == -signal.SIGINT
    assert not Path("out").exists()
