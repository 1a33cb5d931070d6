-- Whole kernels: which ops get one, and its form. tests/cli/test_verify_kernels.py runs them.
local npurules = require "npurules"

-- A graph of one op. `op.inputs` and `op.output` are shapes.
local function compile(engine, op)
  local dtype = op.dtype or "float16"
  local graph = { tensors = { { name = "y", dtype = dtype, shape = op.output } }, inputs = {}, outputs = { "y" } }
  for i, shape in ipairs(op.inputs) do
    graph.inputs[i], graph.tensors[i + 1] = "x" .. i, { name = "x" .. i, dtype = dtype, shape = shape }
  end
  graph.ops = { {
    name = "op", type = op.type, inputs = { table.unpack(graph.inputs) }, outputs = { "y" },
    attrs = op.attrs, format = op.format,
  } }
  local result = engine:compile { graph = graph }
  return result, result.plan and result.plan.ops[1], result.files and result.files["entries.cpp"]
end

local function concat(rows, first, second, fields)
  local op = fields or {}
  op.type, op.attrs = "Concat", { axis = 1 }
  op.inputs, op.output = { { rows, first }, { rows, second } }, { rows, first + second }
  return op
end

local function heads(run)
  return {
    type = "Transpose", attrs = { perm = { 1, 0, 2 } }, inputs = { { 128, 12, run } }, output = { 12, 128, run },
  }
end

local function has(text, part)
  assert.is_truthy(string.find(text, part, 1, true), part .. " is not in\n" .. text)
end

describe("a whole kernel", function()
  local engine = npurules.open "ascend950"

  it("shares the rows of a concat evenly among the cores, with two sets of buffers", function()
    local _, op, source = compile(engine, concat(144000, 3, 5))
    assert.gives(op, { lowering = "routine", entry = "move_0", blocks = 72 })
    has(source, "first_row = tile * 2000;")
    has(source, "InitBuffer(loaded, 2, 32000)")
    assert.equal(48, select(2, compile(npurules.open "ascend910b", concat(144000, 3, 5))).blocks)
  end)

  it("takes few cores for little data", function()
    assert.equal(1, select(2, compile(engine, concat(2000, 3, 5))).blocks)
    assert.equal(4, select(2, compile(engine, concat(4096, 3, 5))).blocks)
  end)

  it("has one set of buffers where two do not fit, and only copies where one does not", function()
    has(select(3, compile(engine, concat(3, 40000, 16))), "InitBuffer(loaded, 1, 80032)")
    local _, op, source = compile(engine, concat(3, 200000, 16))
    assert.equal("dma", op.lowering)
    assert.is_nil(string.find(source, "concat.h", 1, true))
  end)

  it("copies a concat that has no routine, if its rows are whole bytes", function()
    assert.equal("dma", select(2, compile(engine, concat(4, 1, 1, { dtype = "float64" }))).lowering)
    assert.equal("dma", select(2, compile(engine, concat(4, 6, 2, { dtype = "int4" }))).lowering)
    assert.equal("dma", select(2, compile(engine, concat(1, 6, 3, { dtype = "int4" }))).lowering)
    assert.is_nil(select(2, compile(engine, concat(4, 3, 5, { dtype = "int4" }))).entry)
    assert.is_nil(select(2, compile(engine, concat(1, 3, 6, { dtype = "int4" }))).entry)
  end)

  it("copies another op if its runs are long enough", function()
    assert.equal("dma", select(2, compile(engine, heads(16))).lowering)
    assert.is_nil(select(2, compile(engine, heads(15))).entry)
    local eager = npurules.open("ascend950", { set = { min_dma_run_bytes = 30 } })
    assert.equal("dma", select(2, compile(eager, heads(15))).lowering)
  end)

  it("keeps a tile within the pieces of one call, and needs no scratch for it", function()
    local one_core = npurules.open("child", { set = { vector_cores = 1, ub = "4MiB" }, text = [[return {
      extends = "ascend950",
      decisions = { op_entry = { rule "dma" { entry = "scratch_$(moves[0].dma_tile.scratch)" } } },
    }]] })
    local _, op, source = compile(one_core, concat(5000, 1, 1, { dtype = "float64" }))
    has(source, "{{5000}, {16}, {8}, 8, 4095, 8}")
    assert.equal("scratch_0", op.entry)
  end)

  it("has the parameters of the op's format", function()
    local mixed = "{#.32b1}{#.32b2}{o0}{t}{i_instance1}{i1}{i0}{ws*}"
    has(select(3, compile(engine, concat(8, 3, 5, { format = mixed }))), [[move_0(
    uint32_t,
    uint32_t,
    __gm__ uint8_t *out0,
    uint64_t,
    __gm__ uint8_t *in1,
    uint64_t,
    __gm__ uint8_t *in0) {]])
    for _, format in ipairs { "{i0}{o0}", "{i0}{i_desc1}{o0}", "{#.32b1}{i0}{i1}{o0}" } do
      assert.fired(compile(engine, concat(8, 3, 5, { format = format })), "op_code", "no_entry")
    end
  end)

  it("takes thousands of operands in any format that keeps them in order", function()
    local wide = concat(2, 1, 4999, { format = "{ffts_addr}{i*}{o*}" })
    for i = 1, 5000 do
      wide.inputs[i] = { 2, 1 }
    end
    has(select(3, compile(engine, wide)), "move_0(\n    uint64_t,\n    __gm__ uint8_t *in0,")
  end)

  it("leaves a concat of more than 48 inputs to DMA", function()
    for _, target in ipairs { "ascend950", "ascend910b" } do
      for count, lowering in pairs { [48] = "routine", [49] = "dma" } do
        local wide = concat(8, 1, count - 1)
        for i = 1, count do
          wide.inputs[i] = { 8, 1 }
        end
        local result, op = compile(npurules.open(target), wide)
        assert.equal(lowering, op.lowering)
        assert.equal(lowering == "routine" and 1 or 0, #result.plan.kernels)
      end
    end
  end)

  it("shrinks its tiles until they have no hazard", function()
    local rash = npurules.open("child", { set = { vector_cores = 1, ub = "1MiB" }, text = [[return {
      extends = "ascend950", decisions = { concat_tile = { rule "narrow_scatter" { remove = true } } },
    }]] })
    local result, op, source = compile(rash, concat(30000, 1, 2, { dtype = "int8" }))
    assert.equal("routine", op.lowering)
    assert.equal(65536 // 3, result.plan.kernels[1].request.output.shape[1]) -- as many as 16-bit indices reach
    has(source, "num_rows = static_cast<uint32_t>(21845)")
  end)

  it("copies by DMA if every tile has a hazard", function()
    local rash = npurules.open("ascend950", { set = { gather_max_bytes = 512 } })
    local result, op = compile(rash, concat(100, 65, 65, { dtype = "int32" }))
    assert.equal("dma", op.lowering)
    assert.same({}, result.plan.kernels)
  end)

  it("includes what the 910B's concat.h needs before it", function()
    has(select(3, compile(npurules.open "ascend910b", concat(8, 3, 5))), '#include "utils.h"\n#include "concat.h"')
  end)

  it("needs a prefix that is a C name", function()
    local function with_prefix(prefix)
      return compile(npurules.open("ascend950", { set = { entry_prefix = prefix } }), concat(8, 3, 5))
    end
    assert.equal("_Zebra9_0", select(2, with_prefix "_Zebra9_").entry)
    for _, prefix in ipairs { "a b", "", "9a", "a-", "a$", "caf\u{e9}", "a\n" } do
      assert.refused(with_prefix(prefix), "is not a C name")
    end
  end)

  it("is not written for chips without DataCopyPad", function()
    assert.is_nil(select(3, compile(npurules.open "ascend310p", concat(8, 3, 5))))
  end)
end)

describe("a family's own routine", function()
  local function with_rows(rows)
    return npurules.open("child", { text = [[return { extends = "ascend950", decisions = { op_routine = {
      rule "turn" { first = true, when = "family == 'transpose'", routine_rows = ]] .. rows .. " } } } }" })
  end

  it("needs rows that divide its operands", function()
    assert.refused(compile(with_rows(5), heads(16)), "do not divide")
  end)

  it("leaves the op to DMA if no rule takes its tiles", function()
    assert.equal("dma", select(2, compile(with_rows(12), heads(16))).lowering)
  end)
end)
