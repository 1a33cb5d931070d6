import json
import math
import random
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM, RECOMMENDER, ROOT, TARGETS, compile_graph, evaluate, npurules, write
from replay import replay

SHARED = ROOT.parent / "shared"
FILES = ["entries.cpp", "kernels.h", "plan.json", "pool.bin", "report.html"]
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the shared conformance checks are not here")


def op(name, kind, inputs, outputs=None, **more):
    return {"name": name, "type": kind, "inputs": inputs, "outputs": outputs or [name], **more}


def graph_of(ops, shapes=(), **more):
    """Tensors are int8 [1, 32] unless `shapes` says otherwise. x is the input, and w is a constant."""
    names = dict.fromkeys(["x"] + [name for each in ops for name in each["inputs"] + each["outputs"]])
    tensors = [
        {"name": name, "dtype": "int8", "shape": dict(shapes).get(name, [1, 32]), "constant": name == "w"}
        for name in names
        if name
    ]
    return {"inputs": ["x"], "outputs": ops[-1]["outputs"], "tensors": tensors, "ops": ops, **more}


def random_graph(seed):
    draw = random.Random(seed)
    shapes, ops = {"x": [1, 64], "w": [1, 64]}, []

    def pick():
        return draw.choice(list(shapes)[-5:] if draw.random() < 0.8 else list(shapes))

    for index in range(draw.randint(3, 30)):
        name, source, kind = (
            f"t{index}",
            pick(),
            draw.choice(["Conv", "Add", "Add", "Reshape", "Concat", "Concat", "All"]),
        )
        shape, operands, more = shapes[source], [source], {}
        if kind == "Conv":
            shape = [draw.choice([1, 1, 1, 2]), draw.choice([0, 5, 32, 64, 480, 512])]
            more = draw.choice([{}, {}, {}, {"workspaces": [700, 1]}, {"atomic_outputs": [0]}, {"fixed_addr": True}])
        elif kind == "Add":
            operands.append(pick())
        elif kind == "Reshape":
            shape = draw.choice([[1, math.prod(shape)], shape[::-1]])
        elif kind == "Concat":
            operands += [other for other in (pick(), pick()) if shapes[other][0] == shape[0]]
            shape, more = [shape[0], sum(shapes[other][1] for other in operands)], {"attrs": {"axis": 1}}
        else:
            sources = [other for other in (source, pick()) if math.prod(shapes[other])]
            operands = [f"{name}.{i}" for i in range(len(sources))]
            for copy, other in zip(operands, sources):
                ops.append(op(copy, "Identity", [other]))
                shapes[copy] = shapes[other]
            more = {"continuous_inputs": bool(operands)}
        ops.append(op(name, kind, operands, **more))
        shapes[name] = shape
    graph = graph_of(ops, shapes, dynamic_parent=draw.random() < 0.3)
    graph["outputs"] = sorted({*graph["outputs"], draw.choice(ops)["name"]})
    return graph


def test_random_graphs_keep_every_value():
    graphs = [random_graph(seed) for seed in range(400)]
    results = evaluate([{"op": "compile", "graph": graph} for graph in graphs], "--set", "split_size_dynamic=2048")
    for graph, result in zip(graphs, results):
        replay(graph, result["plan"])
    taken = [
        planned.get("overwrites") and "overwrite" or planned["action"] for r in results for planned in r["plan"]["ops"]
    ]
    assert all(taken.count(action) > 200 for action in ("view", "in_place", "overwrite"))


@pytest.mark.parametrize("target", TARGETS)
def test_the_example_compiles_everywhere(target):
    plan = compile_graph(RECOMMENDER, "--target", target)
    replay(json.loads(RECOMMENDER.read_text()), plan)
    fixed = [segment["fixed_addr"] for segment in plan["segments"]]
    assert len(fixed) > 4 and any(fixed) and not fixed[0]
    assert {kernel["variant"] for kernel in plan["kernels"]} == {
        "ascend950": {"aligned", "gather", "scatter"},
        "ascend910b": {"aligned", "generic", "small_tail"},
    }.get(target, set())
    assert all(kernel["ub_bytes"] <= plan["ub"] for kernel in plan["kernels"])


def test_the_example_is_what_its_generator_prints():
    assert (
        subprocess.check_output([sys.executable, RECOMMENDER.with_suffix(".py")], text=True) == RECOMMENDER.read_text()
    )


def test_the_pool_holds_each_kernels_name_format_and_trailer():
    plan = compile_graph(graph_of([op("a", "Conv", ["x", "", "w"], workspaces=[100], tiling_size=6)], {"a": [7]}))
    buffers = evaluate({"op": "unpool", "bytes": Path("out/pool.bin").read_bytes().hex()})["buffers"]
    name, text, trailer = (bytes.fromhex(buffers[plan["ops"][0][key]]) for key in ("name_id", "format_id", "memcheck"))
    assert (name, text) == (b"a\0", b"{i0*}{i1*}{i2*}{o0*}{ws*}{t}\0")
    assert trailer == bytes(2) + b"".join(size.to_bytes(8, "little") for size in (32, 0, 32, 7, 100, 48))


def test_a_dynamic_parent_gets_parts_of_about_the_split_size():
    draw = random.Random(2)
    ops = [
        op(f"t{i}", "Conv", ["x"] + [f"t{i - draw.randint(1, min(i, 40))}" for _ in range(2 * (i > 0))])
        for i in range(300)
    ]
    graph = graph_of(ops, {each["name"]: [draw.randint(1, 30_000)] for each in ops})
    tight = compile_graph(graph)
    parted = compile_graph({**graph, "dynamic_parent": True}, "--set", "split_size_dynamic=64KiB")
    replay(graph, parted)
    sizes = [segment["size"] for segment in parted["segments"][:-1]]
    assert (
        len(sizes) >= 5 and max(sizes) <= 64 << 10 and parted["arena"]["reuse_end"] < 1.3 * tight["arena"]["reuse_end"]
    )


def test_an_arena_that_does_not_fit_is_refused():
    arena = compile_graph(RECOMMENDER)["arena"]
    compile_graph(RECOMMENDER, "--capacity", arena["io_end"])
    needed = arena["io_end"] - arena["reuse_end"] + arena["lower_bound"]
    error = npurules("compile", RECOMMENDER, "-o", "none", "--capacity", needed - 1, status=1).stderr
    assert f"at least {needed} bytes are needed, but {needed - 1} are available" in error and not Path("none").exists()
    huge = write("huge.json", graph_of([op("a", "Conv", ["x"])], {"a": [25 * 10**9]}))
    assert "device_memory" in npurules("compile", huge, "-o", "none", "--target", "ascend310p", status=1).stderr


GROUP = {"continuous_inputs": True}


@pytest.mark.parametrize(
    "ops, message",
    [
        (
            [op("b", "Exp", ["a"]), op("a", "Exp", ["x"])],
            'op "b": reads "a" before op "a" writes it: the ops are out of order',
        ),
        (
            [op("b", "Exp", ["a"]), op("a", "Exp", ["b"])],
            'op "b": reads "a" before op "a" writes it: the graph has a cycle',
        ),
        ([op("a", "Exp", ["z"])], 'op "a": reads "z", which no op writes'),
        ([op("a", "Exp", ["x"]), op("b", "Exp", ["x"], ["a"])], 'op "b": writes "a", as op "a" does'),
        ([op("a", "Concat", ["x", "x"], attrs={"axis": 1})], 'op "a": on axis 1, the inputs add up to 64'),
        ([op("a", "Concat", ["x"], attrs={"axis": 2})], 'op "a": the axis is 2'),
        ([op("a", "Exp", ["x"], format="{i1}")], 'op "a": format: column 1'),
        ([op("a", "Exp", ["x"], workspace=[1])], 'op "a": ops[0].workspace: unknown key; did you mean "workspaces"?'),
        (
            [op("a", "Exp", ["x"]), op("b", "All", ["a", "x"], **GROUP)],
            "input of the graph; give the op a copy of it",
        ),
        (
            [op("a", "Exp", ["x"]), op("b", "All", ["a", "w"], **GROUP)],
            '"w" cannot be placed, because it is a constant',
        ),
        (
            [op("p", "Two", ["x"], ["a", "b"], continuous_outputs=True), op("c", "All", ["b", "a"], **GROUP)],
            "conflicts",
        ),
    ],
)
def test_a_bad_graph_is_refused_with_the_ops_name(ops, message):
    assert message in npurules("compile", write("g.json", graph_of(ops)), "-o", "out", status=1).stderr
    assert not Path("out").exists()


def test_an_undeclared_tensor_is_refused_with_the_ops_name():
    graph = graph_of([op("act", "Exp", ["x"])])
    graph["ops"][0]["inputs"] = ["y"]
    assert (
        'g.json: op "act": ops[0].inputs[0]: the tensor "y" is not declared'
        in npurules("compile", write("g.json", graph), "-o", "out", status=1).stderr
    )


def test_a_rule_cannot_choose_an_unsafe_action():
    rules = write(
        "bad.lua", 'return { extends = "base", decisions = { op_action = {\nrule "kernel" { action = "view" } } } }'
    )
    graph = write("g.json", graph_of([op("a", "Conv", ["x"])], {"a": [9]}))
    assert (
        'bad.lua:2: rule "kernel" chose view, but'
        in npurules("compile", graph, "-o", "out", "-t", rules, status=1).stderr
    )


def test_a_rule_cannot_lose_an_output_to_the_constants():
    body = 'op_action = { rule "constant_copy" { remove = true } }'
    rules = write("bad.lua", 'return { extends = "base", decisions = { %s } }' % body)
    graph = write("g.json", graph_of([op("a", "Identity", ["w"])]))
    assert "no place in the arena" in npurules("compile", graph, "-o", "out", "-t", rules, status=1).stderr


def test_a_dtype_that_does_not_fill_a_block_is_copied():
    rules = write("odd.lua", 'return { extends = "ascend950", dtypes = { int8 = { bits = 24, ctype = "odd" } } }')
    graph = graph_of([op("a", "Concat", ["x", "x"], attrs={"axis": 1})], {"a": [1, 64]})
    assert len(compile_graph(graph, "-t", rules)["ops"][0]["concat"]["copies"]) == 2


def test_names_stay_text_in_the_header():
    name = '*/ "x" \\\n#error 张量 \\'
    plan = compile_graph(graph_of([op(name, "Concat", ["x", "x"], attrs={"axis": 1})], {name: [1, 64]}))
    header = Path("out/kernels.h").read_text(encoding="utf-8")
    assert plan["ops"][0]["name"] == name and "张量" in header and "*/" not in header
    assert [line.startswith("//") for line in header.splitlines() if "#error" in line] == [True]
    npurules("verify", "out")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_equal_input_gives_equal_bytes_however_it_was_saved():
    done = npurules("compile", RECOMMENDER, "-o", "a")
    compile_graph(write("other.json", "\ufeff\n" + RECOMMENDER.read_text().replace("\n", "\r\n")), folder="b/c")
    assert contents("a") == contents("b/c") and sorted(contents("a")) == FILES
    assert len(done.stdout.splitlines()) <= 12 and "MiB" in done.stdout


def test_a_full_disk_or_a_closed_pipe_leaves_whole_files():
    compile_graph(RECOMMENDER)
    before = contents("out")
    done = npurules(
        "compile",
        RECOMMENDER,
        "-o",
        "out",
        "-t",
        "ascend910b",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)),
    )
    assert "cannot write out/report.html" in done.stderr and contents("out") == before
    with subprocess.Popen([PROGRAM, "compile", RECOMMENDER, "-o", "out", "--explain"], stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert run.returncode == 1 and contents("out") == before


def test_a_kill_while_writing_leaves_the_earlier_output():
    """A pipe in place of the last file holds the program up after it has written the others."""
    compile_graph(RECOMMENDER)
    Path("out/plan.json").unlink()
    before = contents("out")
    subprocess.run(["mkfifo", "out/plan.json"], check=True)
    chain = graph_of([op(f"t{i}", "Conv", [f"t{i - 1}" if i else "x"]) for i in range(2000)])
    with subprocess.Popen([PROGRAM, "compile", write("g.json", chain), "-o", "out"]) as run, open(
        "out/plan.json"
    ) as pipe:
        assert pipe.read(1) == "{"
        run.send_signal(signal.SIGKILL)
    Path("out/plan.json").unlink()
    assert contents("out") == before


def test_explain_for_one_op():
    trace = json.loads(npurules("compile", RECOMMENDER, "-o", "out", "--explain", "--op", "tiny", "--json").stdout)[
        "trace"
    ]
    assert {event["op"] for event in trace} == {"tiny"}
    assert {"op_action": "kernel", "concat_variant": "apart"}.items() <= {
        e["decision"]: e["rule"] for e in trace
    }.items()
    assert (
        "`rows == 1` does not hold, with rows = 2048"
        in npurules("compile", RECOMMENDER, "-o", "out", "--op", "tiny").stdout
    )
    assert 'did you mean "tiny"' in npurules("compile", RECOMMENDER, "-o", "out", "--op", "tyni", status=2).stderr


@needs_shared
def test_the_conformance_vectors():
    subprocess.run([sys.executable, "-B", SHARED / "conformance/run.py", PROGRAM], check=True)


@needs_shared
@pytest.mark.parametrize("target", TARGETS)
def test_the_shared_checker_accepts_real_and_random_graphs(target, monkeypatch):
    monkeypatch.syspath_prepend(SHARED / "conformance")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    check = __import__("check_compile").check
    real = [json.loads(path.read_text()) for path in [RECOMMENDER, *SHARED.glob("data/models/*.json")]]
    for graph in real + [random_graph(f"{target}{seed}") for seed in range(30)]:
        compile_graph(graph, "--target", target)
        plan = check(graph, Path("out"))
        assert graph not in real[1:] or plan["arena"]["reuse_end"] == plan["arena"]["lower_bound"]


def test_the_causes_of_an_arena_near_the_limit_of_64_bits_add_up():
    size = 3 * 10**18
    plan = compile_graph(graph_of([op("y", "Unknown", ["x"])], {"x": [size], "y": [size]}), "--target", "portable")
    assert plan["causes"] == [{"cause": "inputs_outputs", "bytes": 2 * size}]
