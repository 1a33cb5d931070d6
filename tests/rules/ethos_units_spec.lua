-- Which ops of a .tflite model the Ethos-U runs, and which pads Vela folds into their readers.
local npurules = require "npurules"

local MAP = { 1, 12, 12, 8 }
local ONNX_MOVES = { Pad = true, Slice = true, Transpose = true, Reshape = true }

local function merged(base, changes)
  local result = {}
  for _, fields in ipairs { base, changes or {} } do
    for key, value in pairs(fields) do
      result[key] = value
    end
  end
  return result
end

-- A tensor is a shape, with any further keys of a graph's tensor. It is int8 and quantised unless those say otherwise.
local function tensor(name, given)
  local made = { name = name, dtype = "int8", shape = { table.unpack(given) }, scales = { 0.5 }, zero_points = { 0 } }
  for key, value in pairs(given) do
    made[key] = type(key) == "string" and value or nil
  end
  made.zero_points = made.scales and made.zero_points
  return made
end

local function constant(given)
  return merged(given, { constant = true })
end

local function op_of(type, inputs, output, attrs)
  return {
    name = output, type = type, domain = not ONNX_MOVES[type] and "tflite" or nil,
    inputs = inputs, outputs = { output }, attrs = attrs,
  }
end

-- A case is a type, and perhaps `x`, `y`, further `inputs` and `attrs`.
local function compile(engine, case)
  local graph = { inputs = { "x" }, outputs = { "y" }, tensors = { tensor("x", case.x or MAP) } }
  local names = { "x" }
  for i, input in ipairs(case.inputs or {}) do
    names[i + 1] = input and "x" .. i or ""
    if input then
      table.insert(graph.tensors, tensor(names[i + 1], input))
      graph.inputs[#graph.inputs + 1] = not input.constant and names[i + 1] or nil
    end
  end
  table.insert(graph.tensors, tensor("y", case.y or case.x or MAP))
  graph.ops = { op_of(case[1], names, "y", case.attrs) }
  return engine:compile { graph = graph }
end

describe("an op on Ethos-U", function()
  local engine = npurules.open "ethos_u55"
  local function filter(rows, columns, fields)
    return { constant(merged({ 8, rows, columns, 8 }, fields)) }
  end
  local function pool(rows, columns, pad)
    return { kernel_shape = { rows, columns }, pads = { pad, pad, pad, pad } }
  end
  local function fill(hex)
    return { false, constant { data = hex } }
  end
  local function biased(hex)
    return { filter(1, 1)[1], constant { 1, dtype = "int64", data = hex } }
  end
  local function long_filter(pair)
    return { constant { 1, 16, 16, 256, data = string.rep(pair, 32768) } }
  end
  local PER_CHANNEL = { scales = { 0.5, 0.25 }, zero_points = { 0, 0 }, quantized_axis = 0 }
  local AXIS = { constant { dtype = "int32", scales = false, data = "03000000" } }
  local BORDER = { 0, 1, 1, 0, 0, 1, 1, 0 }

  it("has its multiplications and weights counted", function()
    local function work(case)
      local op = compile(engine, case).plan.ops[1]
      return { op.macs, op.weight_bytes }
    end
    assert.same({ 10 * 10 * 576, 576 }, work { "CONV_2D", inputs = filter(3, 3), y = { 1, 10, 10, 8 } })
    assert.same({ 12 * 12 * 576, 576 }, work { "TRANSPOSE_CONV", inputs = filter(3, 3), y = { 1, 24, 24, 8 } })
    assert.same({ 70, 35 }, work { "FULLY_CONNECTED", x = { 2, 7 }, inputs = { constant { 5, 7 } }, y = { 2, 5 } })
    assert.same({}, work { "TANH" })
  end)

  -- Each is the rule, a case that the NPU runs, and the change that makes the rule leave it to the CPU.
  for _, row in ipairs {
    { "type", { "TANH" }, { "FLOOR" } },
    { "operands", { "MAXIMUM", inputs = { MAP } }, { inputs = { MAP, MAP, MAP, MAP, MAP } } },
    { "dtype", { "QUANTIZE", x = { 4, dtype = "uint8" }, y = { 4 } }, { x = { 4, dtype = "float32" } } },
    { "shape", { "RELU", x = { 65535 } }, { x = { 65536 } } },
    { "shape", { "QUANTIZE", x = {} }, { "RELU" } },
    { "batch", { "SOFTMAX", x = { 2, 3, 3, 8 } }, { "RELU" } },
    { "unquantized", { "RELU" }, { x = merged(MAP, { scales = false }) } },
    { "per_axis", { "FULLY_CONNECTED", x = { 1, 8 }, y = { 1, 2 }, inputs = { constant { 2, 8 } } },
      { inputs = { constant(merged({ 2, 8 }, PER_CHANNEL)) } } },
    { "rescales", { "MINIMUM", inputs = { MAP } }, { inputs = { merged(MAP, { zero_points = { 1 } }) } } },
    { "rescales", { "Reshape", x = { 2, 4 }, y = { 8 } }, { y = { 8, scales = { 0.25 } } } },
    { "converts", { "MAX_POOL_2D" }, { y = merged(MAP, { dtype = "int16" }) } },
    { "converts", { "HARD_SWISH" }, { x = { 4, dtype = "int16" } } },
    { "broadcast", { "ADD", inputs = { { 1, 12, 1, 8 } }, y = MAP }, { x = { 1, 1, 12, 8 } } },
    { "weights", { "CONV_2D", inputs = filter(1, 1) }, { inputs = { { 8, 1, 1, 8 } } } },
    { "weights", { "CONV_2D", inputs = filter(1, 1) }, { inputs = filter(1, 1, { dtype = "int16" }) } },
    { "asymmetric", { "CONV_2D", inputs = filter(1, 1) }, { inputs = filter(1, 1, { zero_points = { 3 } }) } },
    { "magnitudes", { "CONV_2D", inputs = biased "0000000080ffffff" }, { inputs = biased "0000000080000000" } },
    { "magnitudes", { "CONV_2D", inputs = long_filter "817f" }, { inputs = long_filter "807f" } },
    { "multiplier", { "DEPTHWISE_CONV_2D", x = { 1, 12, 12, 1 }, y = MAP }, { x = { 1, 12, 12, 2 } } },
    { "stride", { "CONV_2D", y = { 1, 4, 3, 8 }, attrs = { strides = { 3, 4 } } }, { attrs = { strides = { 4, 3 } } } },
    { "stride", { "CONV_2D", y = { 1, 4, 2, 8 }, attrs = { strides = { 3, 8 } } }, { attrs = { strides = { 3, 7 } } } },
    { "stride", { "CONV_2D", y = { 1, 4, 3, 8 }, attrs = { strides = { 3, 4 } } }, { "DEPTHWISE_CONV_2D" } },
    { "stride", { "MAX_POOL_2D", y = { 1, 1, 1, 8 }, attrs = { kernel_shape = { 12, 12 }, strides = { 12, 12 } } },
      { x = { 1, 13, 12, 8 } } },
    { "stride", { "TRANSPOSE_CONV", y = { 1, 24, 24, 8 }, attrs = { strides = { 2, 2 } } },
      { attrs = { strides = { 3, 3 } } } },
    { "window", { "CONV_2D", inputs = filter(33, 1) }, { attrs = { dilations = { 2, 1 } } } },
    { "window", { "AVERAGE_POOL_2D", attrs = pool(9, 9, 0) }, { attrs = pool(9, 9, 4) } },
    { "window", { "MAX_POOL_2D", attrs = pool(256, 9, 4) }, { attrs = pool(math.maxinteger, 9, 4) } },
    { "upscaling", { "RESIZE_NEAREST_NEIGHBOR", y = { 1, 48, 48, 8 } }, { y = { 1, 36, 36, 8 } } },
    { "upscaling", { "RESIZE_BILINEAR", y = { 1, 48, 48, 8 } }, { attrs = { half_pixel_centers = 1 } } },
    { "upscaling", { "RESIZE_BILINEAR", y = { 1, 23, 23, 8 }, attrs = { align_corners = 1 } },
      { attrs = { align_corners = 0 } } },
    { "upscaling", { "TRANSPOSE_CONV", y = { 1, 25, 25, 8 }, inputs = filter(3, 3), attrs = { strides = { 2, 2 } } },
      { y = { 1, 23, 23, 8 } } },
    { "mean", { "MEAN", y = { 1, 8 }, attrs = { axes = { 1, 2 } } }, { y = { 1, 12, 12 }, attrs = { axes = { 3 } } } },
    { "beta", { "SOFTMAX", attrs = { beta = 0.5 } }, { attrs = { beta = -0.5 } } },
    { "arg_max", { "ARG_MAX", y = { 1, 12, 12, dtype = "int32" }, inputs = AXIS }, { x = { 1, 12, 12, 128 } } },
    { "steps", { "Slice", attrs = { steps = { 1 } } }, { attrs = { steps = { -1 } } } },
    { "permutation", { "Transpose", x = { 1, 1, 8, 8 }, attrs = { perm = { 0, 1, 3, 2 } } }, { x = { 1, 2, 8, 8 } } },
    { "padding", { "Pad", y = { 1, 14, 14, 8 }, inputs = fill "00", attrs = { pads = BORDER } },
      { inputs = fill "01" } },
    { "padding", { "Pad", y = { 1, 14, 14, 8 }, attrs = { pads = BORDER } },
      { attrs = { pads = BORDER, mode = "edge" } } },
  } do
    local rule, case, change = table.unpack(row)
    it(case[1] .. " goes to the CPU by the rule " .. rule, function()
      assert.fired(compile(engine, case), "op_unit", "npu")
      assert.fired(compile(engine, merged(case, change)), "op_unit", rule)
    end)
  end

  it("has its unit in the plan, and the reason if that is the CPU", function()
    assert.gives(compile(engine, { "TANH" }).plan.ops[1], { unit = "npu" })
    assert.is_nil(compile(engine, { "TANH" }).plan.ops[1].reason)
    assert.gives(compile(engine, { "FLOOR" }).plan.ops[1], { unit = "cpu", reason = "the NPU has no such op" })
  end)
end)

describe("a pad on Ethos-U", function()
  local engine = npurules.open "ethos_u55"

  local function fate(type, pads, attrs)
    local top, left, bottom, right = table.unpack(pads)
    local ops = engine:compile { graph = {
      inputs = { "x" }, outputs = { "y" },
      tensors = { tensor("x", MAP), tensor("p", { 1, 12 + top + bottom, 12 + left + right, 8 }), tensor("y", MAP) },
      ops = {
        op_of("Pad", { "x" }, "p", { pads = { 0, top, left, 0, 0, bottom, right, 0 } }),
        op_of(type, { "p" }, "y", attrs),
      },
    } }.plan.ops
    assert.is_true(#ops == 2 or ops[1].unit == "npu")
    return #ops == 1 and "folds" or "stays"
  end

  it("folds into a convolution that has no pads, up to half its window", function()
    assert.equal("folds", fate("CONV_2D", { 1, 1, 1, 1 }, { kernel_shape = { 3, 3 } }))
    assert.equal("folds", fate("DEPTHWISE_CONV_2D", { 0, 0, 1, 1 }, { kernel_shape = { 3, 3 }, strides = { 2, 2 } }))
    assert.equal("stays", fate("CONV_2D", { 1, 1, 2, 1 }, { kernel_shape = { 3, 3 } }))
    assert.equal("folds", fate("CONV_2D", { 1, 1, 2, 1 }, { kernel_shape = { 3, 3 }, dilations = { 2, 1 } }))
    assert.equal("stays", fate("CONV_2D", { 1, 1, 1, 1 }, { kernel_shape = { 3, 3 }, pads = { 1, 1, 1, 1 } }))
  end)

  it("must lead with half the window or with whole strides", function()
    local attrs = { kernel_shape = { 7, 7 }, strides = { 2, 2 } }
    assert.equal("folds", fate("CONV_2D", { 3, 2, 1, 1 }, attrs))
    assert.equal("stays", fate("CONV_2D", { 3, 1, 1, 1 }, attrs))
  end)

  it("folds into an average pool only whole, and never into a maximum", function()
    assert.equal("folds", fate("AVERAGE_POOL_2D", { 2, 0, 2, 2 }, { kernel_shape = { 5, 5 } }))
    assert.equal("stays", fate("AVERAGE_POOL_2D", { 2, 1, 2, 2 }, { kernel_shape = { 5, 5 } }))
    assert.equal("stays", fate("MAX_POOL_2D", { 1, 1, 1, 1 }, { kernel_shape = { 3, 3 } }))
  end)
end)
