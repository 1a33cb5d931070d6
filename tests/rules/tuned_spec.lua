-- Which of portable's variants an op gets. tests/cli/test_cortex_m0.py runs them.
local npurules = require "npurules"
local engine = npurules.open "portable"

-- A tensor's shape is its list part. One with `byte` is a constant of which every element is that.
local function compile(kind, output, inputs, attrs, request)
  local op = { name = "op", type = kind, domain = "tflite", attrs = attrs, inputs = {}, outputs = { "t0" } }
  local graph = { inputs = {}, outputs = { "t0" }, tensors = {}, ops = { op } }
  for k, given in ipairs { output, table.unpack(inputs) } do
    local name, count = "t" .. k - 1, 1
    for _, extent in ipairs(given) do
      count = count * extent
    end
    graph.tensors[k] = {
      name = name, dtype = given.dtype or "int8", shape = { table.unpack(given) }, constant = given.byte ~= nil,
      scales = { given.scale or given.byte and 0.01 or 0.5 }, zero_points = { given.zero or 0 },
      data = given.byte and string.rep(given.byte, count),
    }
    if given.dtype then
      graph.tensors[k].scales, graph.tensors[k].zero_points = nil, nil
    end
    if k > 1 then
      table.insert(op.inputs, name)
      graph.inputs[#graph.inputs + 1] = not given.byte and name or nil
    end
  end
  request = request or {}
  request.graph = graph
  return engine:compile(request)
end

local function takes(rule, ...)
  local result = compile(...)
  assert.fired(result, "kernel_variant", rule)
  return result
end

local function scratch(bytes)
  return { plan = { ops = { { workspace_sizes = { bytes } } } } }
end

describe("a convolution on portable", function()
  local function pointwise(depth, channels, attrs, request)
    return takes("tuned_convolution", "CONV_2D", { 1, 1, 6, channels },
      { { 1, 1, 6, depth }, { channels, 1, 1, depth, byte = "01" } }, attrs, request)
  end

  it("keeps totals only beyond 64 inputs, and fewer for a small arena", function()
    assert.is_not.emits(pointwise(64, 100), "model_add_tile", "model.c")
    assert.gives(pointwise(65, 100), scratch(12 * 50))
    assert.gives(pointwise(65, 100, nil, { smallest = true }), scratch(12 * 20))
  end)

  it("allows for negative halves only where they show", function()
    assert.emits(pointwise(8, 4), "+ 2 * scale->slope", "model.c")
    assert.is_not.emits(pointwise(8, 4, { activation = "relu" }), "+ 2 * scale->slope", "model.c")
  end)

  it("may be grouped, transposed, or depthwise over one channel", function()
    takes("tuned_convolution", "CONV_2D", { 1, 5, 5, 4 }, { { 1, 5, 5, 6 }, { 4, 1, 1, 3, byte = "01" } })
    takes("tuned_convolution", "DEPTHWISE_CONV_2D", { 1, 3, 3, 8 }, { { 1, 5, 5, 1 }, { 1, 3, 3, 8, byte = "01" } })
    takes("tuned_transposed", "TRANSPOSE_CONV", { 1, 4, 4, 4 }, { { 1, 2, 2, 3 }, { 4, 2, 2, 3, byte = "01" } },
      { strides = { 2, 2 } })
  end)

  it("stays plain if a sum could wrap", function()
    takes("none", "CONV_2D", { 1, 1, 6, 4, scale = 1e-7 }, { { 1, 1, 6, 64 }, { 4, 1, 1, 64, byte = "7f" } })
  end)

  it("slides a depthwise filter of up to 81 taps", function()
    takes("tuned_depthwise", "DEPTHWISE_CONV_2D", { 1, 2, 2, 3 }, { { 1, 10, 10, 3 }, { 1, 9, 9, 3, byte = "01" } })
  end)
end)

describe("a fully connected layer on portable", function()
  it("skips zeros only where they are -128", function()
    local function layer(zero)
      return takes("tuned_connected", "FULLY_CONNECTED", { 1, 5 }, { { 1, 9, zero = zero }, { 5, 9, byte = "01" } })
    end
    assert.emits(layer(-128), "beq.n 2f", "model.c")
    assert.is_not.emits(layer(0), "beq.n 2f", "model.c")
  end)

  it("takes an image by rows only for a small arena", function()
    local inputs = { { 1, 3, 2, 4 }, { 6, 24, byte = "01" } }
    takes("tuned_connected", "FULLY_CONNECTED", { 1, 6 }, inputs)
    takes("tuned_connected_rows", "FULLY_CONNECTED", { 1, 6 }, inputs, nil, { smallest = true })
  end)

  it("is a convolution over several pixels", function()
    takes("tuned_convolution", "FULLY_CONNECTED", { 3, 5 }, { { 3, 9 }, { 5, 9, byte = "01" } })
  end)
end)

describe("portable", function()
  local image = { 1, 5, 5, 8 }

  for kind, rule in pairs { ADD = "tuned_sum", SUB = "tuned_sum", MUL = "tuned_product", PRELU = "tuned_product",
    MINIMUM = "tuned_extreme" } do
    it("has a variant for " .. kind, function()
      takes(rule, kind, image, { image, { 8 } })
    end)
  end

  it("leaves a sum plain if its line would have few bits of fraction", function()
    takes("none", "ADD", { 8, scale = 0.001 }, { { 8 }, { 8 } })
  end)

  it("has variants for tables and pools", function()
    takes("tuned_lookup", "HARD_SWISH", image, { image })
    takes("tuned_pool", "MAX_POOL_2D", { 1, 3, 3, 8 }, { image }, { kernel_shape = { 3, 3 } })
    takes("tuned_whole_image", "MEAN", { 1, 1, 1, 8 }, { image }, { axes = { 1, 2 } })
  end)

  it("copies short pixels in place of memcpy, and shares blends only at fixed fractions", function()
    takes("tuned_nearest", "RESIZE_NEAREST_NEIGHBOR", { 1, 9, 9, 64 }, { { 1, 5, 5, 64 } })
    takes("none", "RESIZE_NEAREST_NEIGHBOR", { 1, 9, 9, 17 }, { { 1, 5, 5, 17 } })
    takes("tuned_bilinear", "RESIZE_BILINEAR", { 1, 3, 10, 8 }, { image })
    takes("none", "RESIZE_BILINEAR", { 1, 10, 15, 8 }, { image })
  end)

  it("estimates the shares of a softmax of several pixels, if their total cannot reach 512", function()
    for rule, shapes in pairs { tuned_softmax = { { 2, 511 } }, none = { { 1, 9 }, { 2, 512 } } } do
      for _, shape in ipairs(shapes) do
        takes(rule, "SOFTMAX", { shape[1], shape[2], scale = 1 / 256, zero = -128 }, { shape })
      end
    end
  end)

  it("quantises without dividing, and spends a table on 256 floats or more", function()
    takes("tuned_quantize", "QUANTIZE", { 8 }, { { 8, dtype = "float32" } })
    takes("tuned_dequantize", "DEQUANTIZE", { 256, dtype = "float32" }, { { 256 } })
    takes("none", "DEQUANTIZE", { 255, dtype = "float32" }, { { 255 } })
  end)
end)
