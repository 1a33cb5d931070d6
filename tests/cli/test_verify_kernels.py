"""`npurules verify` on whole kernels, model.c, users' families and addresses, with wrong rules for each check."""

import shutil
from pathlib import Path

import pytest
from conftest import ROOT, compile_graph, evaluate, write
from moving_graphs import concat, graph, op, random_graph, transpose
from test_verify import edited_rules, request, requests, verify

JOIN = concat([20000, 3], [20000, 5])
HEADS = transpose([128, 12, 64], [1, 0, 2])
PAD = op("Pad", [[40, 64]], [[44, 64]], pads=[1, 0, 3, 0])
ROLL = op("Roll", [[3000, 8]], [[3000, 8]], shift=3)

ROLL_RULES = """
return {
  extends = "%s",
  facts = { op = { width = "inputs[0].shape[1]", shift = "attr('shift', 0)" } },
  families = { roll = { when = "type == 'Roll'",
    facts = { rows = "inputs[0].shape[0]", head = "width - shift" }, moves = {
    { extents = "[rows, head]", source_strides = "[width, 1]", offset = "%s", strides = "[width, 1]" },
    { extents = "[rows, shift]", source_offset = "head", source_strides = "[width, 1]", strides = "[width, 1]" },
  } } },
  %s
}"""
ROLL_ROUTINE = """
  decisions = {
    op_routine = { rule "roll" { first = true, when = "family == 'roll'", routine_rows = "inputs[0].shape[0]" } },
    tile_routine = {
      rule "roll" { first = true, when = "family == 'roll'", use = "roll", scratch_bytes = 100, max_tile_rows = %d },
    },
  },
  templates = { roll = "Roll(y, x0, tmp_buf_0, $tile_rows, $width, %s);" },"""
ROLL_MODEL = """
template <typename T>
void Roll(LocalTensor<T> &y, LocalTensor<T> &x, LocalTensor<uint8_t> &tmp, uint32_t rows, uint32_t width, uint32_t by) {
    NPR_REQUIRE(rows <= 255 && tmp.GetSize() >= 100, "%u rows", rows);
    for (uint32_t k = 0; k < rows * width; k++)
        y.SetValue(k - k % width + (k + by) % width, x.GetValue(k));
}"""


def verify_ops(ops, *arguments, status=0):
    return verify(write("graph.json", graph(*ops)), *arguments, status=status)


def fault_of(summary):
    failure, = summary["failures"]
    return f"{failure['kind']}: {failure['message']}"


@pytest.mark.parametrize("seed, options", enumerate([
    ["-t", "ascend950"],
    ["-t", "ascend910b", "--set", "min_tile_bytes=64", "--set", "block_bytes=16"],
    ["-t", "ascend950", "--set", "min_tile_bytes=64", "--set", "min_dma_run_bytes=0", "--set", "ub=3KiB"],
    ["-t", "portable"],
]))
def test_random_ops(seed, options):
    plan = compile_graph(random_graph(seed, 80), *options)
    summary = verify("graph.json", *options)
    kernels = [o for o in plan["ops"] if o["action"] == "kernel"]
    assert len(summary["families"]) >= 8 and summary["addresses"] == 80 - len(kernels) > 0
    assert summary["verified"] == len(kernels) + summary["programs"]
    assert summary["entries"] == sum("entry" in o for o in kernels)
    assert summary["programs"] == 1 if "portable" in options else summary["entries"] > 30
    assert all("entry" in o for o in kernels if "concat" in o)


@pytest.mark.parametrize("target", ["ascend950", "ascend910b"])
def test_concats_at_the_limits(target):
    ops = [concat(*[[4, 1 + i % 3] for i in range(70)]), concat([4, 6], [4, 2], dtype="int4"),
           concat([1, 6], [1, 3], dtype="int4"), concat([2, 200000], [2, 5]), concat([3, 20000], [3, 16]),
           concat([9000, 16], [9000, 32], dtype="int8"), concat([9000, 32], 0, dtype="int8"), concat([1, 3], [1, 5]),
           concat([8, 0], [8, 3], [8, 0], [8, 5], 1), concat([9000, 1], [9000, 1], dtype="float64"),
           concat([8, 3], [8, 5], format="{#.32b1}{#.32b2}{o0}{t}{i_instance1}{i0}{ws*}")]
    assert verify_ops(ops, "-t", target, "--set", "vector_cores=2")["entries"] == len(ops)


def test_a_split_into_thousands():
    assert compile_graph(graph(op("Split", [[2, 16 * 5000]], [[2, 16]] * 5000, axis=1)))["ops"][0]["blocks"] == 19


@pytest.mark.parametrize("ops, file, old, new, fault", [
    ([JOIN], "routines", "inputs = loaded.DeQue<uint8_t>();", "",
     "unsynchronised: the vector unit uses a tile before it is dequeued"),
    ([JOIN], "routines", "outputs = made.DeQue<uint8_t>();", "",
     "unsynchronised: a store uses a tile before it is dequeued"),
    ([JOIN], "routines", "npurules::Bytes outputs =", "loaded.FreeTensor(inputs); npurules::Bytes outputs =",
     "unsynchronised: the vector unit uses a tile that is not allocated, or is freed"),
    ([HEADS], "copies", "TQueBind<AscendC::TPosition::VECIN, AscendC::TPosition::VECOUT,",
     "TQue<AscendC::TPosition::VECIN,", "unsynchronised: a store uses a tile whose queue does not wait for it"),
    ([JOIN], "routines", "tile = AscendC::GetBlockIdx()", "tile = 0",
     "race: blocks 0 and 1 both write byte 0 of output 0"),
    ([PAD], "copies", "{{$box_extents}", "{{2}", "written twice: block 0 writes byte"),
    ([HEADS], "copies", "tile.source_offset += index", "tile.source_offset += 2 * index",
     "reads outside the op's inputs"),
    ([HEADS], "copies", "tile.offset += index", "tile.offset -= index", "stray write: a store of"),
    ([HEADS], "copies", "InitBuffer(relay, 2,", "InitBuffer(relay, 9,", "max_buffers_of_position"),
    ([HEADS], "copies", "m.dma_tile.buffer_bytes for m in moves if not", "64 for m in moves if not",
     "leave their buffer"),
    ([HEADS], "copies", "tile = AscendC::GetBlockIdx()", "tile = AscendC::GetBlockIdx() + 1",
     "of input 0, but was never written"),
    ([PAD], "copies", "<uint16_t>(), 0,", "<uint16_t>(), 1,", "wrong data: element 0 of output 0 should be zero"),
    ([concat([8, 3], [8, 5], format="{i1}{i0}{o0}")], "launch", "argument_operands[k] if operands_in_order",
     "k if true", "precondition: a load of"),
])
def test_wrong_entry_rules(ops, file, old, new, fault):
    summary = verify_ops(ops, *edited_rules(f"ascend/entries/{file}.lua", old, new), status=1)
    assert fault in fault_of(summary) and summary["failures"][0]["kernel"] == "move_0"


def test_the_devices_limits_do_not_follow_the_rules():
    ops = [concat([5000, 32], [5000, 32], dtype="int8"), concat([5000, 1], [5000, 1], dtype="float64"),
           transpose([2, 2, 1100000], [1, 0, 2])]
    settings = ["max_copy_pieces=65535", "max_piece_bytes=4MiB", "ub=8MiB", "vector_cores=1"]
    failures = verify_ops(ops, *(f"--set={setting}" for setting in settings), status=1)["failures"]
    assert [failure["message"].split(": ")[-1] for failure in failures] == [
        "5000 rows", "DataCopyPad is given 5000 pieces", "DataCopyPad is given pieces of 2200000 bytes"]


def test_the_reserve_of_ub_is_kept():
    rules = edited_rules("ascend/common/routines.lua", '"max(ub - ub_reserve, 0)"', '"ub"')
    concats = Path("rules/ascend/common/concat.lua")
    concats.write_text(concats.read_text().replace('"max(ub - ub_reserve, 0)"', '"ub"'))
    failures = verify_ops([JOIN, transpose([2, 2, 100000], [1, 0, 2])], "-t", "ascend910b", "--set", "vector_cores=1",
                          *rules, status=1)["failures"]
    assert [(f["kind"], "188160" in f["message"]) for f in failures] == [("bad plan", True), ("precondition", True)]


@pytest.mark.parametrize("most_rows, shift, fault", [
    (255, "$shift", None),
    (256, "$shift", "precondition: Roll needs rows <= 255"),
    (255, "$(shift + 1)", "wrong data: element 0 of output 0 should hold element 5 of input 0"),
])
def test_a_users_family_with_its_own_routine(most_rows, shift, fault):
    target = write("chip.lua", ROLL_RULES % ("ascend950", "shift", ROLL_ROUTINE % (most_rows, shift)))
    summary = verify_ops([ROLL], "-t", target, "--model", write("roll.h", ROLL_MODEL), status=1 if fault else 0)
    assert fault in fault_of(summary) if fault else summary["entries"] == 1


@pytest.mark.parametrize("parent", ["ascend950", "core"])
def test_moves_that_overlap(parent):
    plan = compile_graph(graph(ROLL), "-t", write("chip.lua", ROLL_RULES % (parent, "shift", "")))
    plan["ops"][0]["moves"][0]["offset"] -= 1
    write("out/plan.json", plan)
    summary = verify("out", status=1)
    assert fault_of(summary) == "written twice: the moves write element 2 of output 0 more than once"


def test_a_view_that_should_move_data():
    target = write("chip.lua", """return { extends = "ascend950",
      decisions = { op_action = { rule "lazy" { first = true, when = "type == 'Transpose'", action = "view" } } } }""")
    summary = verify_ops([HEADS, transpose([1, 12, 64], [1, 0, 2])], "-t", target, status=1)
    assert fault_of(summary).startswith("wrong address: output 0 is at byte") and summary["addresses"] == 1


@pytest.mark.parametrize("tensor, case", [("flat", "op shape"), ("b", "op stack"), ("tail", "op cut")])
def test_a_tensor_at_the_wrong_address(tensor, case):
    shapes = {"x": [2, 16], "a": [2, 16], "b": [2, 16], "both": [4, 16], "tail": [1, 16], "flat": [32]}
    plan = compile_graph({
        "inputs": ["x"], "outputs": ["tail", "flat"],
        "tensors": [{"name": name, "dtype": "float16", "shape": shape} for name, shape in shapes.items()],
        "ops": [{"name": "a", "type": "Conv", "inputs": ["x"], "outputs": ["a"]},
                {"name": "b", "type": "Conv", "inputs": ["x"], "outputs": ["b"]},
                {"name": "stack", "type": "Concat", "inputs": ["a", "b"], "outputs": ["both"], "attrs": {"axis": 0}},
                {"name": "cut", "type": "Slice", "inputs": ["both"], "outputs": ["tail"],
                 "attrs": {"starts": [3], "ends": [4]}},
                {"name": "shape", "type": "Bitcast", "inputs": ["x"], "outputs": ["flat"]}]})
    next(t for t in plan["tensors"] if t["name"] == tensor)["offset"] += 32
    write("out/plan.json", plan)
    summary = verify("out", status=1)
    assert [(f["case"], f["kind"]) for f in summary["failures"]] == [(case, "wrong address")]
    assert summary["addresses"] == 2


def test_the_ops_of_a_body():
    body = {"name": "then", "graph": graph(op("Reshape", [[4, 4]], [[16]]), HEADS)}
    plan = compile_graph(graph(op("If", [[1]], [[16]], fields={"bodies": [body]})))
    plan["ops"][0]["bodies"][0]["tensors"][1]["offset"] += 32
    write("out/plan.json", plan)
    summary = verify("out", status=1)
    assert [(f["case"], f["kind"]) for f in summary["failures"]] == [("op op0/op0", "wrong address")]
    assert summary["verified"] == 1


def test_code_that_overwrites_what_it_reads():
    plan = compile_graph(graph(HEADS))
    plan["tensors"][1]["offset"] = plan["tensors"][0]["offset"]
    write("out/plan.json", plan)
    assert fault_of(verify("out", status=1)).endswith("its code overwrites what it reads")


@pytest.mark.parametrize("offsets, fault", [
    ({"input_offsets": [0, 0]}, "overlaps what lies before it"),
    ({"output_offset": 72}, "does not start on a block"),
    ({"scratch_offset": 128}, "but its ub_bytes is"),
    ({"input_offsets": [1056, 1088], "output_offset": 1024, "scratch_offset": 0}, "an input, which leaves ub"),
])
def test_offsets_in_ub(offsets, fault):
    plan = compile_graph(graph(concat([1, 3], [1, 5])), "--set", "ub=1120")
    plan["kernels"][0].update(offsets)
    write("out/plan.json", plan)
    assert fault in fault_of(verify("out", "--set", "ub=1200", status=1))


@pytest.mark.parametrize("body, fault", [
    ("kernel(user, 1);", "wrong data: op op0: element 0 of output 0 should hold element 0 of input 0, but"),
    ("sound(spaces, kernel, user); kernel(user, 0);", "wrong order: "),
    ("sound(spaces, ignore, user);", "wrong order: op op1: the program never calls"),
    ("sound(spaces, kernel, user); ((char *)spaces[0])[$(inputs[0].offset)] ^= 1;", "stray write: "),
    ("nonsense", "compile error: model.c:"),
])
def test_wrong_program_rules(body, fault):
    target = write("chip.lua", """return { extends = "portable", files = { ["model.c"] = "wrong" },
      templates = { wrong = [[
#define model_run sound
$include(model_source)
#undef model_run
static void ignore(void *user, int op) {}
void model_run(void *const spaces[], void (*kernel)(void *user, int op), void *user) { %s }
]] } }""" % body)
    summary = verify_ops([HEADS, op("Softmax", [[4]], [[4]])], "-t", target, status=1)
    assert fault_of(summary).startswith(fault) and summary["failures"][0]["case"] == "model.c"


def test_a_plan_of_version_2():
    moving = graph(concat([8, 3], [8, 5]), HEADS)
    moving["tensors"][0]["constant"] = True
    moving["inputs"].pop(0)
    assert compile_graph(moving, "-t", "portable", "--set", "prefix=net")["version"] == 2
    summary = verify("out")
    assert (summary["verified"], summary["programs"]) == (3, 1)


def test_a_model_takes_an_address_as_an_integer():
    shutil.copytree(ROOT / "examples/comet", "comet")
    text = Path("comet/comet_model.h").read_text().replace("y.SetValue(at++, ", "to[next++] = (")
    address = "uint64_t at = y.GetPhyAddr(); T *to = (T *)at;"
    write("model.h", text.replace("    for (uint32_t row = 0, at = 0;", address + "for (uint32_t row = 0, next = 0;"))
    assert verify_ops([JOIN], "-t", "comet/comet.lua", "--model", "model.h")["variants"]["pair"]["verified"] == 1


@pytest.mark.parametrize("target", ["ascend950", "ascend910b"])
def test_eval_refuses_what_verify_rejects(target):
    padded = target == "ascend910b"
    items = [request(1, 2, rows=30000, dtype="int8"), request(3, 3, rows=11000, dtype="int8", contiguous_inputs=True),
             request(16, 16, rows=4096), request(1, 1, rows=65536, dtype="int32"), request(3, 5, tmp_buffer_size=64),
             request(3, 5, output={"shape": [7, 8], "strides": [11, 1]}, trust_layout=True), request(3, 5)]
    for item in items:
        for tensor in [*item["inputs"], item["output"]]:
            tensor["padded"] = padded
    answers = evaluate(items, "-t", target, status=1)
    assert ["error" in answer for answer in answers] == [True] * 5 + [False] * 2
    trusted = [{**item, "trust_layout": True} for item in items]
    rejected = [failure["request"] for failure in verify(requests(*trusted), "-t", target, status=1)["failures"]]
    assert len(rejected) >= 4 and trusted[-1] not in rejected
