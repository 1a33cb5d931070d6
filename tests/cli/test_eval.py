"""Requests: how they are read, refused and explained, and that all output fits the schemas."""

import copy
import json
import re
import resource
import subprocess
from pathlib import Path

import jsonschema
import pytest
from conftest import BUILD, RECOMMENDER, ROOT, TARGETS, compile_graph, evaluate, npurules, write

SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "schemas").glob("*.schema.json")}
REQUESTS = [json.loads(path.read_text()) for path in sorted((ROOT / "tests/fuzz/corpus/request").glob("seed*"))]
REQUESTS += [{"op": "target"}, {"op": "compile", "graph": json.loads(RECOMMENDER.read_text())}]
SIZE = '{"op":"tensor_size","dtype":"int4","shape":[3,3]}'
ANSWER = '{"bytes":5,"padded":64}\n'


def validator(reference):
    resolver = jsonschema.RefResolver("", {}, store=SCHEMAS)
    return jsonschema.Draft202012Validator({"$ref": reference}, resolver)


def validate(name, value):
    validator(name + ".schema.json").validate(value)


def test_the_schemas_are_those_of_the_tables():
    subprocess.run([BUILD / "tests/make_schemas", "."], check=True)
    made = {path.name: json.loads(path.read_text()) for path in Path().iterdir()}
    assert made == SCHEMAS, "build the target update_schemas"
    for schema in made.values():
        jsonschema.Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize("name", ["graph", "plan"])
def test_every_field_is_described(name):
    schema = SCHEMAS[name + ".schema.json"]
    for record in [schema, *schema["$defs"].values()]:
        assert all(field["description"].endswith(".") for field in record["properties"].values())


def test_requests_and_results_fit_their_schemas():
    assert {request["op"] for request in REQUESTS} == {
        ref["$ref"].split("/")[-1] for ref in SCHEMAS["request.schema.json"]["oneOf"]
    }
    for request, result in zip(REQUESTS, evaluate(REQUESTS, "--explain", "--json")):
        validate("request", request)
        validate("result", result)
    validate("result", evaluate({"op": "split"}, status=1))
    with pytest.raises(jsonschema.ValidationError):
        validate("result", {"segments": [{"offset": 0}]})


@pytest.mark.parametrize("target", TARGETS)
def test_plans_fit_their_schema(target):
    validate("plan", compile_graph(RECOMMENDER, "--target", target))


PORTS = {
    "inputs": [8, {"size": 8, "shape": [2]}, {"kind": "dynamic", "tensors": [4, {"unknown_rank": True}]}],
    "outputs": [8],
    "sub_ops": [{"id": 1, "inputs": [8], "outputs": [8]}],
}
FLAGS = dict.fromkeys(["fixed_addr", "last_continuous", "first_continuous", "zero_copy", "child"], False)
INNER = {"name": "b", "inputs": [], "outputs": ["w"], "dynamic_parent": False, "donated": [], "shares": {},
         "tensors": [{"name": "x", "dtype": "int8", "shape": [4], "outer": True},
                     {"name": "w", "dtype": "int8", "shape": [4], "bounded": True}],
         "ops": [{"name": "f", "type": "F", "inputs": ["x"], "outputs": ["w"]}]}
GRAPH = {
    "name": "g", "inputs": ["x"], "outputs": ["z"], "dynamic_parent": False, "donated": ["x"], "shares": {"z": "x"},
    "tensors": [{"name": "x", "dtype": "int8", "shape": [4], "constant": False, "origin": "anything"},
                {"name": "y", "dtype": "int8", "shape": [4]}, {"name": "z", "dtype": "int8", "shape": [8]},
                {"name": "k", "dtype": "int8", "shape": [2], "constant": True, "data": "01ff", "scales": [0.5, 0.25],
                 "zero_points": [0, 0], "quantized_axis": 0}],
    "ops": [{"name": "f", "type": "F", "inputs": ["x", ""], "outputs": ["y"], "attrs": {"any": [1]}, "format": "{t}",
             "tiling_size": 8, "workspaces": [8], "continuous_inputs": False, "continuous_outputs": False,
             "atomic_outputs": [0], "fixed_addr": False, "domain": "mine", "may_overwrite": [[0, 0]], "origin": [1],
             "bodies": [{"name": "then", "graph": INNER}], "from": ["e"]},
            {"name": "c", "type": "Concat", "inputs": ["y", "y"], "outputs": ["z"], "attrs": {"axis": 0}}],
}
# Valid requests that between them use every key of every record.
FULL = [
    {"op": "split", "blocks": [{"offset": 0, "memory": "hbm", **FLAGS}], "reuse_end": 512, "atomic_end": 512,
     "io_end": 1024, "dynamic_parent": False, "split_size": 512},
    {"op": "pool", "buffers": [{"hex": "0a", "repeat": 2}, {"text": "a"}]},
    {"op": "unpool", "bytes": "0100000000000000000000000000000020000000000000002100000000000000ff"},
    {"op": "target"},
    {"op": "plan", "groups": [["a"]], "capacity": 64, "minimize": True, "time_limit": 9,
     "buffers": [{"id": "a", "lower": 0, "upper": 4, "size": 8, "alignment": 2, "offset": 0, "hint": 1,
                  "gaps": [{"lower": 1, "upper": 2, "window": [0, 4]}]}]},
    {"op": "args", "format": "{i0}{#7}", **PORTS},
    {"op": "memcheck", "tiling_size": 8, "enabled": True, "original_tiling_size": 8, "max_tiling_size": 999,
     "format": "{i0}", "workspaces": [8], **PORTS},
    {"op": "tensor_size", "dtype": "int8", "shape": [2]},
    {"op": "regions", "regions": [{"offset": [0], "shape": [2]}, {"offset": [2], "shape": [2]}]},
    {"op": "concat", "dtype": "int8", "contiguous_inputs": False, "small_tail": False, "tmp_buffer": 1,
     "tmp_buffer_size": 99999, "trust_layout": False, "output": {"shape": ["n", 64]},
     "inputs": [{"name": "a", "shape": ["n", 32], "strides": [32, 1], "padded": False}, {"shape": ["n", 32]}]},
    {"op": "graph", "tensors": ["x", "y", "z"], "inputs": ["x"], "outputs": ["z"],
     "ops": [{"name": "f", "inputs": ["x"], "outputs": ["y"], "subgraph": 0},
             {"name": "g", "inputs": ["x"], "outputs": ["z"]}],
     "relink": [{"op": "g", "input": 0, "to": "f", "output": 0}]},
    {"op": "compile", "graph": GRAPH, "capacity": 1 << 20, "donate_all": False, "reorder": False,
     "smallest": False, "feed": False},
]
STRANGE_KEY = "~" * 24
DELETED = object()
MISSHAPEN = re.compile(r"unknown key|unknown word|is missing|must be (an? |true or)[\w ]+, not |exactly one of")


def places(value, path=()):
    """Every value inside a value, with the way to it."""
    yield path, value
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def changed(request, path, value):
    holder = root = [copy.deepcopy(request)]
    *way, last = (0, *path)
    for key in way:
        holder = holder[key]
    if value is DELETED:
        del holder[last]
    else:
        holder[last] = value
    return root[0]


def test_the_decoder_knows_exactly_the_keys_of_the_schemas_at_every_depth():
    objects = [(request, path, value) for request in FULL for path, value in places(request)
               if isinstance(value, dict) and not {"attrs", "shares"} & set(path)]
    results = evaluate([changed(request, (*path, STRANGE_KEY), 1) for request, path, _ in objects], status=1)
    used = {}
    for (_, _, value), result in zip(objects, results):
        listed = re.split(", | or ", result["error"]["message"].split("expected ")[1])
        used.setdefault(frozenset(listed), set()).update(value)
    graph = SCHEMAS["graph.schema.json"]
    records = [graph, *graph["$defs"].values(), *SCHEMAS["request.schema.json"]["$defs"].values()]
    assert used == {frozenset(record["properties"]): set(record["properties"]) for record in records}


@pytest.mark.parametrize("full", FULL, ids=lambda request: request["op"])
def test_schema_and_decoder_agree_on_every_small_change(full):
    """What the schema refuses is refused. What it allows may be refused for its meaning, but not for its form."""
    values = [DELETED, None, True, -2, -1, 0, 1.0, 1.5, 2**31, "", "?", [], [1], ["?"], {}, {STRANGE_KEY: 1}]
    requests = [full] + [changed(full, path, value) for path, _ in places(full) if path for value in values]
    results = evaluate(requests, status=1)
    assert "error" not in results[0]
    asked, answered = (validator(f"{name}.schema.json#/$defs/{full['op']}") for name in ("request", "result"))
    for request, result in zip(requests, results):
        if "error" in result:
            assert not (MISSHAPEN.search(result["error"]["message"]) and asked.is_valid(request)), (request, result)
        else:
            assert asked.is_valid(request), request
            answered.validate(result)


def test_a_whole_float_is_an_integer_until_it_may_have_been_rounded():
    floats = [json.loads(json.dumps(request), parse_int=float) for request in FULL]
    assert '"size": 8.0' in json.dumps(floats) and evaluate(floats) == evaluate(FULL)
    sizes = [{"op": "tensor_size", "dtype": "int8", "shape": [n]} for n in (2.0**53 - 1, 2.0**53, -(2.0**53), 1e300)]
    exact, *others = evaluate(sizes, status=1)
    assert exact["bytes"] == 2**53 - 1
    assert all("shape[0]: must be an integer" in result["error"]["message"] for result in others)


def test_any_name_comes_back_as_it_went_in():
    name = "".join(map(chr, range(1, 300))) + "\U0001f600"
    assert evaluate({"op": "graph", "tensors": [name]})["tensors"][0]["name"] == name


def test_keys_that_the_rules_give_an_argument_cannot_replace_its_own():
    word = "w = { kind = 'w', fields = { size = 1, kind = 2, note = 'a\\n' } }"
    rules = write("chip.lua", "return { extends = 'ascend950', arguments = { %s } }" % word)
    result = evaluate({"op": "args", "format": "{w}", "inputs": []}, "--target", rules)
    assert result["args"] == [{"kind": "w", "note": "a\n", "offset": 0, "size": 8}]


def test_nesting_is_refused_just_past_the_limit_that_the_message_states():
    def problem(depth):
        return json.loads(npurules("eval", stdin="[" * depth + "]" * depth, status=1).stdout)["error"]["message"]

    assert "the limit is 2048 levels" in problem(2049) and "must be an object" in problem(2048)


@pytest.mark.parametrize(
    "request_, code, message",
    [
        ({"op": "spilt"}, "bad_input", 'op: unknown word "spilt"; did you mean "split"?'),
        (
            {"op": "split", "reuse_end": 1, "blocks": [{"offset": 0}, {"ofset": 1}]},
            "unknown_key",
            'blocks[1].ofset: unknown key; did you mean "offset"?',
        ),
        ({"op": "split", "reuse_end": "1"}, "bad_input", "reuse_end: must be an integer, not a string"),
        ({"op": "split"}, "bad_input", "reuse_end: is missing"),
        ([1], "bad_input", "must be an object, not a list"),
        ({"op": "tensor_size", "dtype": "int64", "shape": [2**62]}, "overflow", "does not fit 64 bits"),
        ({"op": "tensor_size", "dtype": "flaot16"}, "bad_input", 'did you mean "float16"?'),
        ({"op": "tensor_size", "dtype": "int8", "shape": [2**63]}, "bad_json", "too big"),
        ({"op": "plan", "buffers": [{"id": "a", "lower": 2, "upper": 1, "size": 1}]}, "bad_input", "buffers[0].upper"),
        (
            {"op": "concat", "dtype": "int8", "inputs": [{"shape": [1, "a+"]}] * 2, "output": {"shape": [1, 2]}},
            "bad_input",
            "inputs[0].shape[1]: expected a number",
        ),
    ],
)
def test_a_refusal_has_a_code_and_a_path(request_, code, message):
    error = evaluate([request_], status=1)[0]["error"]
    assert error["code"] == code and message in error["message"]


@pytest.mark.parametrize(
    "text",
    [
        SIZE,
        "\ufeff" + SIZE + "\r\n",
        "\n\r\n  " + SIZE + "\n \n",
        json.dumps(json.loads(SIZE), indent=2),
        "\ufeff" + json.dumps(json.loads(SIZE), indent=0).replace("\n", "\r\n\r\n"),
    ],
)
def test_how_a_request_was_saved_changes_nothing(text):
    assert npurules("eval", write("in.json", text)).stdout == ANSWER
    assert npurules("eval", write("in.json", f"{text}\n{text}")).stdout == ANSWER * 2


def test_a_broken_line_costs_only_itself():
    done = npurules(
        "eval", write("in.jsonl", f'{{"op":"split","blocks":[\n{SIZE}\nnonsense\n{{"op":\n{SIZE}'), status=1
    )
    assert ["error" in line for line in done.stdout.splitlines()] == [True, False, True, True, False]
    assert re.findall(r"in.jsonl:(\d)", done.stderr) == ["1", "3", "4"]
    assert "UTF-16" in npurules("eval", write("in.json", SIZE.encode("utf-16")), status=1).stderr


def test_explain_says_who_won_and_why_the_others_did_not():
    request = {
        "op": "concat",
        "dtype": "float16",
        "contiguous_inputs": True,
        "inputs": [{"shape": [4, 65]}] * 2,
        "output": {"shape": [4, 130]},
    }
    done = npurules("eval", "--explain", stdin=json.dumps(request))
    event = json.loads(done.stdout)["trace"][0]
    assert (event["decision"], event["rule"], event["result"]) == ("concat_variant", "wide", {"use": "scatter"})
    assert 'rule "wide"' in open(event["file"]).readlines()[event["line"] - 1]
    assert event["facts"]["first.width"] == 65 and event["facts"]["gather_max_bytes"] == 128
    assert [(rule["rule"], rule["failed"]) for rule in event["skipped"]][:2] == [
        ("one_axis", "output.strides[0] == 0"),
        ("gapped", "any_gapped"),
    ]
    assert "`output.strides[0] == 0` does not hold, with output.strides[0] = 130" in done.stderr


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))


def growing(size, count):
    tensors = [{"shape": [1, size]}] * count
    return {"op": "concat", "dtype": "int8", "inputs": tensors, "output": {"shape": [1, "w"]}}


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "make",
    [
        lambda: "[" * 100_000,
        lambda: '{"op":"regions","regions":[' + "[]," * 20_000_000 + "[]]}",
        lambda: {"op": "pool", "buffers": [{"hex": "00", "repeat": 2**62}]},
        lambda: {"op": "pool", "buffers": [{"hex": "00", "repeat": 2**20}] * 10_000},
        lambda: {"op": "tensor_size", "dtype": "int8", "shape": [1] * 257},
        lambda: {"op": "args", "format": "{t}" * 100_000},
        lambda: {"op": "args", "format": "{i*}" * 60_000, "inputs": [0] * 60_000},
        lambda: growing("*".join(f"(a{i}+b{i})" for i in range(40)), 2),
        lambda: growing("*".join(["a"] * 100), 2),
        lambda: growing("(" * 100 + "a" + ")" * 100, 2),
        lambda: growing(1, 5000),
    ],
)
def test_what_is_past_a_limit_is_refused_within_a_memory_cap(make):
    request = make()
    done = npurules(
        "eval",
        stdin=(request if isinstance(request, str) else json.dumps(request)) + "\n" + SIZE,
        status=1,
        preexec_fn=cap_memory,
    )
    refusal, answer = done.stdout.splitlines(keepends=True)
    assert "the limit" in refusal and answer == ANSWER


@pytest.mark.unsanitized
def test_an_oversized_file_is_refused_unread():
    with open("huge", "wb") as file:
        file.truncate(2 << 30)
    for command in (["compile", "huge", "-o", "out"], ["plan", "huge"]):
        assert "which is the limit" in npurules(*command, status=1, preexec_fn=cap_memory).stderr


@pytest.mark.unsanitized
def test_lack_of_memory_is_not_blamed_on_the_graph():
    tensors = [{"name": f"tensor number {i}", "dtype": "int8", "shape": [1]} for i in range(150_000)]
    graph = write("graph.json", {"tensors": tensors, "ops": []})
    for megabytes in range(40, 90, 7):
        cap = (megabytes << 20,) * 2
        done = npurules("compile", graph, "-o", "out", status=1,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap))
        assert done.stderr == "npurules: graph.json: out of memory\n"
