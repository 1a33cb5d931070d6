local npurules = require "npurules"
local engine = npurules.open "cortex_m4"

local function image(height, width, channels, scale)
  return { dtype = "int8", shape = { 1, height, width, channels }, scales = { scale or 0.5 }, zero_points = { 0 } }
end

-- Every weight is that byte, or 1.
local function weights(shape, byte)
  local count = 1
  for _, extent in ipairs(shape) do
    count = count * extent
  end
  return { dtype = "int8", shape = shape, scales = { 0.01 }, zero_points = { 0 }, constant = true,
    data = string.rep(byte or "01", count) }
end

local function compile(kind, inputs, output, attrs, with)
  output.name = "y"
  local op = { name = "op", type = kind, domain = "tflite", attrs = attrs, inputs = {}, outputs = { "y" } }
  local graph = { inputs = {}, outputs = { "y" }, tensors = { output }, ops = { op } }
  for i, tensor in ipairs(inputs) do
    tensor.name = "x" .. i
    op.inputs[i] = tensor.name
    table.insert(graph.tensors, tensor)
    graph.inputs[#graph.inputs + 1] = not tensor.constant and tensor.name or nil
  end
  return (with or engine):compile { graph = graph }
end

local function takes(rule, result)
  assert.fired(result, "kernel_variant", rule)
  return result
end

local function pointwise(width, depth, channels, byte, attrs)
  return compile("CONV_2D", { image(1, width, depth), weights({ channels, 1, 1, depth }, byte) },
    image(1, width, channels), attrs)
end

local function depthwise(width, channels, side, attrs, with)
  local span = (side - 1) * (attrs and attrs.dilations[2] or 1)
  return compile("DEPTHWISE_CONV_2D", { image(side, width + span, channels), weights { 1, side, side, channels } },
    image(1, width, channels), attrs, with)
end

describe("cortex_m4", function()
  it("has no faults", function()
    assert.same({}, npurules.check "cortex_m4")
  end)

  it("takes three pixels at a time, or two where three would need much scratch", function()
    assert.emits(takes("dsp_pointwise", pointwise(6, 64, 16)), "All output channels of 3 pixels", "model.c")
    local deep = takes("dsp_pointwise", pointwise(6, 400, 16))
    assert.emits(deep, "All output channels of 2 pixels", "model.c")
    assert.is_not.emits(deep, "of 3 pixels", "model.c")
  end)

  it("has routines for smaller tiles only if a row needs them", function()
    assert.is_not.emits(pointwise(6, 64, 16), "of 2 pixels", "model.c")
    assert.emits(pointwise(7, 64, 16), "of 2 pixels", "model.c")
  end)

  it("widens few weights, pairs many, and unpacks those that cannot lend", function()
    assert.is_not.emits(pointwise(6, 8, 16), "smuad", "model.c")
    assert.emits(pointwise(6, 64, 16), "asr #7", "model.c")
    assert.emits(pointwise(6, 64, 16, "80"), "sxtb16 r7, r6, ror #8", "model.c")
  end)

  it("looks at a sum's sign, and clamps again, only where that shows", function()
    local free, rectified = pointwise(6, 8, 16), pointwise(6, 8, 16, "01", { activation = "relu" })
    assert.emits(free, "asr #31", "model.c")
    assert.is_not.emits(free, "model_dsp_bound", "model.c")
    assert.is_not.emits(rectified, "asr #31", "model.c")
    assert.emits(rectified, "model_dsp_bound_below(call->out, call->pixels * 16, 0)", "model.c")
  end)

  it("has a routine for a single pixel", function()
    takes("dsp_connected", pointwise(1, 64, 16))
    takes("dsp_connected", compile("FULLY_CONNECTED", { image(1, 1, 9), weights { 5, 9 } }, image(1, 1, 5)))
  end)

  it("leaves a large layer that multiplies by more than 1 to portable", function()
    local result = compile("CONV_2D", { image(1, 3, 128), weights { 128, 1, 1, 128 } }, image(1, 3, 128, 0.001))
    assert.is_not.emits(result, "model_dsp_", "model.c")
  end)

  it("slides windows, grouped and transposed ones too", function()
    takes("dsp_convolution", compile("CONV_2D", { image(5, 5, 3), weights { 4, 3, 3, 3 } }, image(3, 3, 4)))
    takes("dsp_convolution", compile("CONV_2D", { image(5, 5, 6), weights { 4, 1, 1, 3 } }, image(5, 5, 4)))
    takes("dsp_transposed", compile("TRANSPOSE_CONV", { image(2, 2, 3), weights { 4, 2, 2, 3 } }, image(4, 4, 4),
      { strides = { 2, 2 } }))
  end)

  it("picks a depthwise kernel by channels, width and dilation", function()
    takes("dsp_depthwise", depthwise(10, 8, 3))
    takes("dsp_depthwise_taps", depthwise(1, 8, 3))
    takes("dsp_depthwise_taps", depthwise(10, 8, 3, { dilations = { 1, 2 } }))
    takes("dsp_convolution", depthwise(10, 3, 3))
  end)

  it("cuts a depthwise row into stretches that fit the scratch allowed", function()
    local frugal = npurules.open("cortex_m4", { set = { dsp_max_planes = 300 } })
    assert.is_not.emits(depthwise(40, 8, 3), "rows_end, c + 64)", "model.c")
    assert.emits(depthwise(40, 8, 3, nil, frugal), "rows_end, c + 64)", "model.c")
  end)

  it("has kernels for pools and means", function()
    local function pool(kind, side)
      return compile(kind, { image(5, 5, 8) }, image(6 - side, 6 - side, 8), { kernel_shape = { side, side } })
    end
    takes("dsp_small_max_pool", pool("MAX_POOL_2D", 3))
    takes("dsp_pool", pool("MAX_POOL_2D", 4))
    takes("dsp_pool", pool("AVERAGE_POOL_2D", 2))
    takes("dsp_whole_image", pool("AVERAGE_POOL_2D", 5))
    takes("dsp_whole_image", compile("MEAN", { image(5, 5, 8) }, image(1, 1, 8), { axes = { 1, 2 } }))
  end)

  for kind, rule in pairs { ADD = "dsp_sum", SUB = "dsp_sum", MUL = "dsp_product", PRELU = "dsp_prelu",
    MAXIMUM = "dsp_extreme" } do
    it("has a kernel for " .. kind, function()
      takes(rule, compile(kind, { image(2, 2, 8), image(1, 1, 8) }, image(2, 2, 8)))
    end)
  end

  it("spends a table on a sum only if it is large", function()
    local function sum(side)
      return compile("ADD", { image(side, side, 16), image(side, side, 16, 0.3) }, image(side, side, 16))
    end
    assert.emits(sum(16), "terms[", "model.c")
    assert.is_not.emits(sum(15), "terms[", "model.c")
  end)

  it("looks bytes up, and quantises floats", function()
    takes("dsp_lookup", compile("HARD_SWISH", { image(2, 2, 3) }, image(2, 2, 3)))
    takes("dsp_quantize", compile("QUANTIZE", { { dtype = "float32", shape = { 1, 2, 2, 3 } } }, image(2, 2, 3)))
  end)
end)
