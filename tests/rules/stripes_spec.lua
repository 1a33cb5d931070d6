-- Which ops get a window on `portable`. tests/cli/test_stripes.py runs their code.
local npurules = require "npurules"
local engine = npurules.open("portable", { set = { plain_kernels = true } })

local IMAGE = { 1, 16, 8, 4 }

local function quantised(name, shape)
  return { name = name, dtype = "int8", shape = shape, scales = { 0.5 }, zero_points = { 0 } }
end

local function weights(name, shape)
  local tensor, count = quantised(name, shape), 1
  for _, extent in ipairs(shape) do
    count = count * extent
  end
  tensor.constant, tensor.data = true, string.rep("01", count)
  return tensor
end

-- A chain from the image t0. Each op has its type, its output's shape, and perhaps attributes and weights.
local function chain(...)
  local graph = { inputs = { "t0" }, tensors = { quantised("t0", IMAGE) }, ops = {} }
  for k, op in ipairs { ... } do
    graph.outputs = { "t" .. k }
    table.insert(graph.tensors, quantised("t" .. k, op[2]))
    graph.tensors[#graph.tensors + 1] = op.weights and weights("w" .. k, op.weights)
    graph.ops[k] = {
      name = "op" .. k, type = op[1], domain = string.upper(op[1]) == op[1] and "tflite" or nil, attrs = op.attrs,
      inputs = { "t" .. k - 1, op.weights and "w" .. k }, outputs = { "t" .. k },
    }
  end
  return graph
end

local function smallest(graph, rules)
  return (rules or engine):compile { graph = graph, smallest = true, feed = true }
end

local function with_window(rule)
  return npurules.open("mine.lua", { text = [[return { extends = "portable", decisions = { op_window = {
    rule "mine" { first = true, ]] .. rule .. " } } } }" })
end

local WIDEN = { "CONV_2D", { 1, 16, 8, 12 }, weights = { 12, 1, 1, 4 } }
local POOL = { "MAX_POOL_2D", { 1, 7, 8, 4 }, attrs = { kernel_shape = { 3, 1 }, strides = { 2, 1 } } }
local PAD = { "Pad", { 1, 18, 8, 4 }, attrs = { pads = { 0, 2, 0, 0, 0, 0, 0, 0 } } }

describe("in stripes", function()
  it("a pool reads the rows under its kernel", function()
    local result = smallest(chain(POOL))
    assert.fired(result, "op_window", "int8_window")
    assert.gives(result.plan.ops[1], {
      action = "stripes", lowering = "int8_rows", windows = { { size = 3, stride = 2, dilation = 1 } },
    })
    assert.equal(3, result.plan.version)
    assert.emits(result, "void model_invoke_fed(", "model.h")
  end)

  it("a mean keeps sums, and weights are read whole", function()
    local result = smallest(chain(WIDEN, { "MEAN", { 1, 12 }, attrs = { axes = { 1, 2 } } }))
    assert.fired(result, "op_window", "int8_run")
    assert.fired(result, "input_window", "int8_whole")
    assert.equal(48, result.plan.ops[2].sums)
    assert.equal(32 + 96 + 48, result.plan.arena.io_end)
  end)

  it("a dense layer takes the image that was flattened for it, but only then", function()
    local graph = chain(WIDEN, { "Reshape", { 1, 1536 } }, { "FULLY_CONNECTED", { 1, 2 }, weights = { 2, 1536 } })
    assert.gives(smallest(graph).plan.ops[2], { type = "FULLY_CONNECTED", sums = 8 })
    assert.equal("view", engine:compile { graph = graph }.plan.ops[2].action)
  end)

  it("a pad's window follows from its moves", function()
    local result = smallest(chain(PAD))
    assert.fired(result, "input_window", "moves_evenly")
    assert.gives(result.plan.ops[1], { lowering = "moved_rows", windows = { { size = 1, stride = 1, pad = 2 } } })
  end)

  it("a reflection holds the rows that it comes back to", function()
    local result = smallest(chain { "Pad", PAD[2], attrs = { pads = PAD.attrs.pads, mode = "reflect" } })
    assert.fired(result, "input_window", "moves_unevenly")
    assert.equal(3, result.plan.ops[1].windows[1].size)
    assert.same({ 0, 0, 0, 1, 2 }, { table.unpack(result.plan.ops[1].windows[1].starts, 1, 5) })
  end)

  it("a move reads a constant whole", function()
    local graph = chain { "Concat", { 1, 16, 8, 6 }, attrs = { axis = 3 }, weights = { 1, 16, 8, 2 } }
    local result = smallest(graph)
    assert.fired(result, "input_window", "moves_whole")
    assert.is_nil(result.plan.ops[1].windows[2].size)
  end)

  it("the user's op runs whole unless it has a window", function()
    local graph = chain { "Own", POOL[2], weights = { 3 } }
    assert.equal("kernel", smallest(graph).plan.ops[1].action)
    local result = smallest(graph, with_window "axis = 1, size = 3, stride = 2")
    assert.fired(result, "input_window", "whole")
    assert.fired(result, "input_window", "rows")
    assert.equal(7 * 32 + 3 * 32, result.plan.arena.io_end)
    assert.emits(result, "[0] = {.callback = 2},", "model.c")
  end)

  it("shipped code refuses a window that it would not keep to", function()
    assert.matches("its kernel does not read", smallest(chain(POOL), with_window "axis = 1, stride = 2").error.message)
    assert.matches("its moves do not read", smallest(chain(PAD), with_window "axis = 2").error.message)
  end)
end)
