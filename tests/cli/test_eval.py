"""Requests: how they are read, refused and explained, and that all output fits the schemas."""

import json
import re
import resource

import jsonschema
import pytest
from conftest import RECOMMENDER, ROOT, TARGETS, compile_graph, evaluate, npurules, write

SCHEMAS = {path.name: json.loads(path.read_text()) for path in (ROOT / "schemas").glob("*.schema.json")}
REQUESTS = [json.loads(path.read_text()) for path in sorted((ROOT / "tests/fuzz/corpus/request").glob("seed*"))]
REQUESTS += [{"op": "target"}, {"op": "compile", "graph": json.loads(RECOMMENDER.read_text())}]
SIZE = '{"op":"tensor_size","dtype":"int4","shape":[3,3]}'
ANSWER = '{"bytes":5,"padded":64}\n'


def validate(name, value):
    schema = SCHEMAS[name + ".schema.json"]
    jsonschema.Draft202012Validator(schema, jsonschema.RefResolver.from_schema(schema, store=SCHEMAS)).validate(value)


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


def test_the_decoder_knows_exactly_the_keys_of_the_schema():
    results = evaluate([{"op": request["op"], "~~~~~~~~~~~~~~~~~~~~~~~~": 1} for request in REQUESTS], status=1)
    for request, result in zip(REQUESTS, results):
        listed = re.split(", | or ", result["error"]["message"].split("expected ")[1])
        assert set(listed) == set(SCHEMAS["request.schema.json"]["$defs"][request["op"]]["properties"])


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
    assert re.search("the limit|maximum parsing depth", refusal) and answer == ANSWER


@pytest.mark.unsanitized
def test_an_oversized_file_is_refused_unread():
    with open("huge", "wb") as file:
        file.truncate(2 << 30)
    for command in (["compile", "huge", "-o", "out"], ["plan", "huge"]):
        assert "which is the limit" in npurules(*command, status=1, preexec_fn=cap_memory).stderr
