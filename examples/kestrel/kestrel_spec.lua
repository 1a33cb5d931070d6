-- What the rules decide. Whether the streams compute the right bytes is for the simulator to say.
local npurules = require "npurules"
local kestrel, kestrel2 = npurules.open("kestrel"), npurules.open("kestrel2")

-- A graph that grows op by op. Each op gives the name of its output, and the last one's is the graph's.
local Graph = {}
Graph.__index = Graph

local function graph()
  return setmetatable({ tensors = {}, ops = {}, inputs = {} }, Graph)
end

function Graph:tensor(shape)
  local tensor = { name = "t" .. #self.tensors, dtype = "int8", shape = shape, scales = { 0.5 }, zero_points = { 0 } }
  table.insert(self.tensors, tensor)
  return tensor.name, tensor
end

function Graph:input(shape)
  table.insert(self.inputs, (self:tensor(shape)))
  return self.inputs[#self.inputs]
end

function Graph:weights(shape)
  local name, tensor = self:tensor(shape)
  local bytes = { "01" }
  for _, extent in ipairs(shape) do
    bytes = { string.rep(bytes[1], extent) }
  end
  tensor.constant, tensor.data = true, bytes[1]
  return name
end

function Graph:op(type, inputs, shape, attrs)
  local name, tensor = self:tensor(shape)
  table.insert(self.ops, { name = type .. "_" .. #self.ops, type = type, domain = type ~= "Reshape" and "tflite" or nil,
    inputs = inputs, outputs = { name }, attrs = attrs })
  self.outputs = { name }
  return name, tensor
end

-- Of 3 by 3, on an image with that side and as many channels.
function Graph:convolution(x, side, channels)
  return (self:op("CONV_2D", { x, self:weights { channels, 3, 3, channels } }, { 1, side, side, channels },
    { pads = { 1, 1, 1, 1 } }))
end

function Graph:on(chip)
  return chip:compile { graph = self }
end

local function kernels(result)
  local types = {}
  for _, op in ipairs(assert(result.plan, result.error and result.error.message).ops) do
    types[#types + 1] = op.action == "kernel" and op.type or nil
  end
  return table.concat(types, " ")
end

describe("Kestrel", function()
  it("converts only at the ends of a chain", function()
    local g = graph()
    g:convolution(g:convolution(g:input { 1, 4, 4, 12 }, 4, 12), 4, 12)
    local result = g:on(kestrel)
    assert.fired(result, "rewrites", "round_trip")
    assert.equal("ToBlocks Convolve Convolve FromBlocks", kernels(result))
    assert.emits(result, "clear rank=3 extents=16,4,1", "model.txt")
  end)

  it("converts a tensor once for all its readers", function()
    local g = graph()
    local x = g:input { 1, 4, 4, 12 }
    g:op("ADD", { g:convolution(x, 4, 12), x }, { 1, 4, 4, 12 })
    assert.equal("ToBlocks Convolve AddBlocks FromBlocks", kernels(g:on(kestrel)))
  end)

  it("needs no conversion for few channels, and loads a tile with its halo", function()
    local g = graph()
    g:convolution(g:input { 1, 32, 32, 3 }, 32, 3)
    local result = g:on(kestrel)
    assert.equal("Convolve", kernels(result))
    assert.emits(result, "shape=1,1,32,32 cell=3 origin=0,0,-1,-1", "model.txt")
  end)

  it("repeats the channels for a depth multiplier", function()
    local g = graph()
    g:op("DEPTHWISE_CONV_2D", { g:input { 1, 4, 4, 2 }, g:weights { 1, 3, 3, 6 } }, { 1, 2, 2, 6 })
    assert.equal("Repeat Depthwise", kernels(g:on(kestrel)))
  end)

  it("spreads a term that is broadcast", function()
    local g = graph()
    g:op("ADD", { g:input { 4, 1 }, g:input { 1, 5 } }, { 4, 5 })
    assert.equal("Expand Expand AddBlocks", kernels(g:on(kestrel)))
  end)

  it("keeps blocks through the reshape of a classifier", function()
    local g = graph()
    local pooled = g:op("AVERAGE_POOL_2D", { g:input { 1, 4, 4, 20 } }, { 1, 1, 1, 20 }, { kernel_shape = { 4, 4 } })
    local logits = g:op("FULLY_CONNECTED", { g:op("Reshape", { pooled }, { 1, 20 }), g:weights { 4, 20 } }, { 1, 4 })
    local _, scores = g:op("SOFTMAX", { logits }, { 1, 4 })
    scores.scales, scores.zero_points = { 1 / 256 }, { -128 }
    assert.equal("ToBlocks Average Convolve Softmax", kernels(g:on(kestrel)))
  end)

  it("makes several passes over a filter that its buffer cannot hold", function()
    local g = graph()
    g:op("FULLY_CONNECTED", { g:input { 1, 10000 }, g:weights { 2, 10000 } }, { 1, 2 })
    assert.emits(g:on(kestrel), "first=0", "model.txt")
  end)

  it("looks an activation up in a table", function()
    local g = graph()
    g:op("RELU", { g:input { 5 } }, { 5 })
    assert.emits(g:on(kestrel), "lookup count=5", "model.txt")
  end)

  it("says why it cannot run an op", function()
    local g = graph()
    local _, y = g:op("MUL", { g:input { 4 }, g:input { 4 } }, { 4 })
    assert.refused(g:on(kestrel), 'Kestrel has no command for "MUL"')
    y.dtype = "int16"
    assert.refused(g:on(kestrel), "it has 16-bit activations")
  end)
end)

describe("Kestrel 2", function()
  for side, rule in ipairs { "fuse_first", "fuse_second" } do
    it("fuses a convolution that is term " .. side .. " of a sum", function()
      local g = graph()
      local terms = { g:input { 1, 4, 4, 8 } }
      table.insert(terms, side, g:convolution(terms[1], 4, 8))
      g:op("ADD", terms, { 1, 4, 4, 8 })
      assert.equal("Convolve AddBlocks", kernels(g:on(kestrel)))
      local result = g:on(kestrel2)
      assert.fired(result, "rewrites", rule)
      assert.equal("ConvolveAdd", kernels(result))
      assert.emits(result, side == 1 and "a=results+0 b=addend+0" or "a=addend+0 b=results+0", "model.txt")
    end)
  end
end)
