-- When the shipped rewrites fire. tests/cli/test_networks.py checks that they keep every byte.
local npurules = require "npurules"
local engine = npurules.open "portable"

local IMAGE, PADDED = { 1, 4, 4, 2 }, { 1, 6, 6, 2 }

local function int8(shape, zero_point, data)
  return {
    dtype = "int8", shape = shape, scales = { 0.5 }, zero_points = { zero_point or 3 }, data = data,
    constant = data ~= nil,
  }
end

local function float(shape, data)
  return { dtype = "float32", shape = shape, data = data, constant = data ~= nil }
end

-- An op's name is that of its output. Types in capitals are TensorFlow Lite's.
local function op(kind, inputs, output, attrs)
  local domain = string.upper(kind) == kind and "tflite" or nil
  return { name = output, type = kind, domain = domain, inputs = inputs, outputs = { output }, attrs = attrs }
end

local function compile(tensors, ops, outputs)
  local graph = { inputs = { "x" }, outputs = outputs or { "y" }, tensors = {}, ops = ops }
  for name, tensor in pairs(tensors) do
    table.insert(graph.tensors, tensor)
    tensor.name = name
  end
  table.sort(graph.tensors, function(a, b)
    return a.name < b.name
  end)
  return engine:compile { graph = graph }
end

local function types_of(result)
  local types = {}
  for i, planned in ipairs(assert(result.plan, result.error and result.error.message).ops) do
    types[i] = planned.type
  end
  return table.concat(types, " ")
end

describe("a Pad before a convolution", function()
  local function padded(changes)
    local tensors = {
      x = int8(IMAGE, changes.zero_point), p = int8(changes.shape or PADDED), fill = int8({}, 3, changes.fill or "03"),
      w = int8({ 1, 3, 3, 2 }, 0, string.rep("01", 18)), y = int8 { 1, 4, 4, 1 },
    }
    local attrs = { pads = changes.pads or { 0, 1, 1, 0, 0, 1, 1, 0 }, mode = changes.mode }
    return compile(tensors, { op("Pad", { "x", "", "fill" }, "p", attrs),
      op("CONV_2D", { "p", "w" }, "y", { pads = changes.own, activation = changes.activation }) }, changes.outputs)
  end

  it("folds", function()
    assert.fired(padded {}, "rewrites", "fold_pad")
    assert.gives(padded({}).plan, { ops = { { type = "CONV_2D", from = { "p", "y" }, rewrites = { "fold_pad" } } } })
    local also_padded = padded { pads = { 0, 1, 0, 0, 0, 0, 1, 0 }, shape = { 1, 5, 5, 2 }, own = { 0, 1, 1, 0 } }
    assert.emits(also_padded, '"pads":[1,1,1,1]', "graph.json")
  end)

  for reason, changes in pairs {
    ["it fills with another value"] = { fill = "00" },
    ["it reflects"] = { mode = "reflect" },
    ["it changes the zero point"] = { zero_point = 0 },
    ["it crops"] = { pads = { 0, -1, 1, 0, 0, 3, 1, 0 } },
    ["its output is the graph's"] = { outputs = { "y", "p" } },
    ["the convolution is the caller's"] = { activation = "gelu" },
  } do
    it("stays if " .. reason, function()
      assert.equal("Pad CONV_2D", types_of(padded(changes)))
    end)
  end
end)

describe("a table", function()
  local function images(ops, outputs)
    local tensors = {
      x = int8(IMAGE), y = int8(IMAGE, 7), t = int8(IMAGE), one = int8({ 1 }, 3, "05"), f = float(IMAGE),
    }
    return compile(tensors, ops, outputs)
  end

  for rule, ops in pairs {
    join_tables = { op("RELU", { "x" }, "t"), op("TANH", { "t" }, "y") },
    through_float = { op("DEQUANTIZE", { "x" }, "f"), op("QUANTIZE", { "f" }, "y") },
    scalar_operand = { op("SUB", { "one", "x" }, "t"), op("MUL", { "t", "t" }, "y") },
    gate_first = { op("RELU6", { "x" }, "t"), op("MUL", { "t", "x" }, "y") },
    gate_second = { op("RELU6", { "x" }, "t"), op("MUL", { "x", "t" }, "y") },
  } do
    it("comes of " .. rule, function()
      assert.fired(images(ops), "rewrites", rule)
      assert.equal("TABLE", types_of(images(ops)))
    end)
  end

  it("does not swallow a tensor that is needed", function()
    assert.equal("RELU TANH", types_of(images({ op("RELU", { "x" }, "t"), op("TANH", { "t" }, "y") }, { "t", "y" })))
  end)
end)

describe("a move between a Dequantize and a Quantize", function()
  -- Each of the moves is an op on the tensor before it, and the shape of its result.
  local function between(moves, other_scale)
    local tensors = {
      x = { dtype = "int8", shape = IMAGE }, f0 = float(IMAGE), s = float({}, "0000003f"),
      s2 = float({}, other_scale or "0000003f"), z = int8({}, 0, "03"),
    }
    local ops, shape = { op("DequantizeLinear", { "x", "s", "z" }, "f0") }, IMAGE
    for i, move in ipairs(moves) do
      local source = "f" .. i - 1
      shape, tensors["f" .. i] = move.shape, float(move.shape)
      table.insert(ops, op(move[1], { source, move[1] == "Concat" and source or nil }, "f" .. i, move.attrs))
    end
    tensors.y = { dtype = "int8", shape = shape }
    table.insert(ops, op("QuantizeLinear", { "f" .. #moves, "s2", "z" }, "y"))
    return compile(tensors, ops)
  end
  local transpose = { "Transpose", shape = IMAGE, attrs = { perm = { 0, 2, 1, 3 } } }

  it("runs on the integers", function()
    assert.fired(between { transpose }, "rewrites", "integer_move")
    assert.gives(between({ transpose }).plan, { ops = { { type = "Transpose", operand_sizes = { 32, 32 } } } })
    local concat = { "Concat", shape = { 1, 4, 4, 4 }, attrs = { axis = 3 } }
    local several = between { concat, { "Reshape", shape = { 4, 16 } }, { "Flatten", shape = { 1, 64 } } }
    assert.fired(several, "rewrites", "earlier_quantize")
    assert.equal("Concat Reshape Flatten", types_of(several))
    assert.equal("Identity", types_of(between {}))
  end)

  it("pads with the zero point", function()
    local result = between { { "Pad", shape = PADDED, attrs = { pads = { 0, 1, 1, 0, 0, 1, 1, 0 } } } }
    assert.equal("Pad", types_of(result))
    assert.emits(result, '"name":"y.zero","dtype":"int8","shape":[1],"constant":true,"data":"03"', "graph.json")
  end)

  it("stays if the scales differ, or if the move is the caller's", function()
    assert.equal("DequantizeLinear Transpose Transpose QuantizeLinear",
      types_of(between({ transpose, transpose }, "0000803e")))
    assert.equal("DequantizeLinear Gather QuantizeLinear", types_of(between { { "Gather", shape = IMAGE } }))
  end)
end)

describe("an op whose result nothing reads", function()
  local function beside(...)
    local tensors = { x = int8(IMAGE), y = int8(IMAGE), t = int8(IMAGE), u = int8(IMAGE) }
    return compile(tensors, { op("RELU", { "x" }, "y"), ... })
  end

  it("goes, with all that only it needs", function()
    local result = beside(op("SOFTMAX", { "x" }, "t"), op("Reshape", { "t" }, "u"))
    assert.fired(result, "rewrites", "dead")
    assert.equal("RELU", types_of(result))
  end)

  it("stays if its meaning is unknown", function()
    assert.equal("RELU SOFTMAX Print", types_of(beside(op("SOFTMAX", { "x" }, "t"), op("Print", { "t" }, "u"))))
  end)
end)
