local npurules = require "npurules"
local engine = npurules.open "cortex_m55"

local function quantised(shape, scale, zero_point)
  return { dtype = "int8", shape = shape, scales = { scale or 0.5 }, zero_points = { zero_point or 0 } }
end

local function image(height, width, channels)
  return quantised { 1, height, width, channels }
end

local function floats(shape)
  return { dtype = "float32", shape = shape }
end

-- Of ones.
local function constant(shape)
  local tensor, count = quantised(shape, 0.01), 1
  for _, extent in ipairs(shape) do
    count = count * extent
  end
  tensor.constant, tensor.data = true, string.rep("01", count)
  return tensor
end

-- A type in capitals is TensorFlow Lite's.
local function compile(kind, inputs, output, attrs, with)
  output.name = "y"
  local op = { name = "op", type = kind, attrs = attrs, inputs = {}, outputs = { "y" } }
  op.domain = kind == string.upper(kind) and "tflite" or nil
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

local function pointwise(depth, channels, attrs)
  return compile("CONV_2D", { image(2, 3, depth), constant { channels, 1, 1, depth } }, image(2, 3, channels), attrs)
end

local function depthwise(side, stride, channels)
  local inputs = { image(side, side + 3 * stride, channels), constant { 1, side, side, channels } }
  return compile("DEPTHWISE_CONV_2D", inputs, image(1, 4, channels), { strides = { stride, stride } })
end

describe("cortex_m55", function()
  it("has no faults", function()
    assert.same({}, npurules.check "cortex_m55")
  end)

  it("reads pixels where they are if each window is one stretch of a row", function()
    takes("mve_direct", pointwise(16, 8))
    takes("mve_direct", compile("FULLY_CONNECTED", { image(2, 2, 3), constant { 5, 12 } }, quantised { 1, 5 }))
    takes("mve_direct", compile("CONV_2D", { image(1, 9, 4), constant { 8, 1, 3, 4 } }, image(1, 4, 8),
      { strides = { 1, 2 } }))
  end)

  it("lays other windows out in a strip, and scatters few channels there", function()
    local function convolution(depth)
      return takes("mve_strip", compile("CONV_2D", { image(4, 4, depth), constant { 8, 3, 3, depth } }, image(2, 2, 8)))
    end
    assert.emits(convolution(3), "model_scatter", "model.c")
    assert.is_not.emits(convolution(16), "model_scatter", "model.c")
    takes("mve_strip", depthwise(3, 1, 1))
  end)

  it("stores no taps of zero for a transposed convolution", function()
    local result = takes("mve_transposed", compile("TRANSPOSE_CONV", { image(2, 2, 16), constant { 4, 3, 3, 16 } },
      image(5, 5, 4), { strides = { 2, 2 } }))
    for _, taps in ipairs { 4, 2, 1 } do -- a quad has 48 bytes of biases and scales
      assert.emits(result, "int8_t items[" .. 48 + 64 * taps .. "]", "model.c")
    end
  end)

  it("unrolls short filters, and loops over long ones", function()
    assert.is_not.emits(pointwise(144, 8), "bne 3b", "model.c")
    assert.emits(pointwise(160, 8), "bne 3b", "model.c")
  end)

  it("predicates only what does not fill a vector", function()
    assert.is_not.emits(pointwise(32, 8), "vctp", "model.c")
    assert.emits(pointwise(24, 8), "vctp.8", "model.c")
    assert.emits(pointwise(32, 7), "vctp.32", "model.c")
  end)

  it("corrects the rounding of negative sums, and clamps, only where that shows", function()
    local free, rectified = pointwise(16, 8), pointwise(16, 8, { activation = "relu" })
    assert.emits(free, "vqdmlah", "model.c")
    assert.is_not.emits(free, "vmax", "model.c")
    assert.is_not.emits(rectified, "vqdmlah", "model.c")
    assert.emits(rectified, "vmax", "model.c")
  end)

  it("weaves depthwise rows, and gathers once for two pixels where it can", function()
    assert.emits(takes("mve_depthwise", depthwise(3, 1, 8)), "vshlc", "model.c")
    assert.is_not.emits(takes("mve_depthwise", depthwise(3, 2, 8)), "vshlc", "model.c")
    takes("mve_depthwise", depthwise(9, 1, 8))
    takes("mve_depthwise_lanes", depthwise(11, 1, 8))
    takes("mve_depthwise_lanes", depthwise(5, 4, 8))
  end)

  it("adds in place of a table that only moves the zero point", function()
    local bytes = { dtype = "uint8", shape = { 1, 40 }, scales = { 0.5 }, zero_points = { 128 } }
    assert.is_not.emits(takes("mve_lookup", compile("QUANTIZE", { bytes }, quantised { 1, 40 })), "gather", "model.c")
    assert.emits(takes("mve_lookup", compile("TANH", { image(2, 2, 4) }, image(2, 2, 4))), "gather", "model.c")
  end)

  it("has a vector kernel for every other op", function()
    local function probabilities(shape)
      return quantised(shape, 1 / 256, -128)
    end
    for rule, case in pairs {
      mve_global_pool = { "MEAN", { image(3, 3, 8) }, quantised { 1, 8 }, { axes = { 1, 2 } } },
      mve_pool = { "MAX_POOL_2D", { image(3, 3, 8) }, image(2, 2, 8), { kernel_shape = { 2, 2 } } },
      mve_mean = { "MEAN", { image(3, 3, 8) }, image(3, 1, 8), { axes = { 2 } } },
      mve_mean_across = { "MEAN", { image(3, 3, 8) }, image(3, 3, 1), { axes = { 3 } } },
      mve_pairwise = { "PRELU", { image(3, 3, 5), constant { 5 } }, image(3, 3, 5) },
      mve_quantize = { "QUANTIZE", { floats { 1, 2, 2, 3 } }, image(2, 2, 3) },
      mve_dequantize = { "DEQUANTIZE", { image(2, 2, 3) }, floats { 1, 2, 2, 3 } },
      mve_softmax = { "SOFTMAX", { quantised { 5, 9 } }, probabilities { 5, 9 } },
      mve_softmax_across = { "SOFTMAX", { quantised { 5, 2 } }, probabilities { 5, 2 } },
      mve_nearest = { "RESIZE_NEAREST_NEIGHBOR", { image(2, 2, 4) }, image(5, 5, 4) },
      mve_nearest_bytes = { "RESIZE_NEAREST_NEIGHBOR", { image(2, 2, 3) }, image(5, 5, 3) },
      mve_bilinear = { "RESIZE_BILINEAR", { image(2, 2, 4) }, image(5, 5, 4) },
      mve_bilinear_bytes = { "RESIZE_BILINEAR", { image(2, 2, 3) }, image(5, 5, 3) },
    } do
      assert.emits(takes(rule, compile(table.unpack(case))), "#include <arm_mve.h>", "model.c")
    end
  end)

  it("moves bytes with vectors, unless it is to be plain", function()
    local function transposed(with)
      return compile("Transpose", { image(3, 8, 8) }, image(8, 8, 3), { perm = { 0, 2, 3, 1 } }, with)
    end
    assert.fired(transposed(), "move_loops", "mve_gathered")
    assert.is_not.emits(transposed(npurules.open("cortex_m55", { set = { plain_kernels = true } })), "arm_mve")

    local padded = compile("Pad", { image(4, 4, 12), constant { 8 }, constant {} }, image(6, 6, 12),
      { pads = { 0, 1, 1, 0, 0, 1, 1, 0 } })
    assert.fired(padded, "move_loops", "mve_runs")
    assert.fired(padded, "move_loops", "mve_filled")
  end)
end)
