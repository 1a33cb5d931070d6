local npurules = require "npurules"
local engine = npurules.open("portable", { set = { plain_kernels = true } })

local function quantised(shape, scale, zero_point)
  return { dtype = "int8", shape = shape, scales = { scale or 0.5 }, zero_points = { zero_point or 0 } }
end

local function with(tensor, changes)
  for key, value in pairs(changes) do
    tensor[key] = value or nil
  end
  return tensor
end

-- Of ones.
local function constant(shape)
  local count = 1
  for _, extent in ipairs(shape) do
    count = count * extent
  end
  return with(quantised(shape), { constant = true, data = string.rep("01", count) })
end

local function image(side, channels)
  return quantised { 1, side, side, channels }
end

local function graph_of(kind, inputs, output, attrs, domain)
  local op = { name = "op", type = kind, domain = domain or "tflite", attrs = attrs, inputs = {}, outputs = { "y" } }
  local graph = { inputs = {}, outputs = { "y" }, tensors = { with(output, { name = "y" }) }, ops = { op } }
  for i, tensor in ipairs(inputs) do
    op.inputs[i] = "x" .. i
    table.insert(graph.tensors, with(tensor, { name = op.inputs[i] }))
    graph.inputs[#graph.inputs + 1] = not tensor.constant and op.inputs[i] or nil
  end
  return graph
end

local function compile(...)
  return engine:compile { graph = graph_of(...) }
end

local function convolution(changes, attrs)
  changes = changes or {}
  return graph_of("CONV_2D", { with(image(4, 2), changes.x or {}), with(constant { 3, 3, 3, 2 }, changes.w or {}) },
    with(image(2, 3), changes.y or {}), attrs)
end

local function opened(rules, set)
  return npurules.open("mine.lua", { text = 'return { extends = "portable", ' .. rules .. " }", set = set })
end

describe("an int8 op", function()
  local function is_left(rule, graph)
    local result = engine:compile { graph = graph }
    assert.fired(result, "int8_support", rule)
    assert.emits(result, "{NULL, 0, 0},", "model.c")
    assert.is_not.emits(result, "model_invoke")
    return result
  end

  it("is left to the caller unless it is one of TensorFlow Lite's own", function()
    assert.gives(is_left("custom", graph_of("ADD", { image(1, 1), image(1, 1) }, image(1, 1), nil, "tflite.custom")),
      { plan = { ops = { { reason = "it is a custom op" } } } })
    is_left("other_domain", graph_of("TANH", { image(1, 1) }, image(1, 1), nil, "com.example"))
    is_left("other_type", graph_of("CUMSUM", { image(1, 1) }, image(1, 1)))
  end)

  it("is left to the caller in other types", function()
    local float = { dtype = "float32", scales = false, zero_points = false }
    is_left("hybrid", convolution { x = float, y = float })
    is_left("float", graph_of("TANH", { with(image(1, 1), float) }, with(image(1, 1), float)))
    is_left("sixteen_bits", convolution { x = { dtype = "int16" }, y = { dtype = "int16" } })
    is_left("other_dtypes", convolution { w = { dtype = "uint8" } })
  end)

  it("is left to the caller where its operands or attributes make no sense", function()
    is_left("operands", graph_of("ADD", { image(1, 1) }, image(1, 1)))
    is_left("sizes", graph_of("RELU", { image(0, 1) }, image(0, 1)))
    is_left("variable_weights", convolution { w = { constant = false, data = false } })
    is_left("attributes", convolution(nil, { activation = "tanh" }))
    is_left("attributes", convolution(nil, { strides = 1 }))
    is_left("shapes", convolution(nil, { strides = { 2, 2 } }))
    is_left("shapes", convolution(nil, { strides = { 1 } }))
    is_left("shapes", convolution { x = { shape = { 1, 4, 4, 3 } } })
    is_left("shapes", graph_of("ADD", { image(2, 3), image(2, 2) }, image(2, 3)))
    is_left("shapes", graph_of("MEAN", { image(2, 3) }, image(1, 3), { axes = { 1, 4 } }))
    is_left("shapes", graph_of("AVERAGE_POOL_2D", { image(1, 1) }, image(2, 1), { pads = { 1, 1, 0, 0 } }))
  end)

  it("is left to the caller where TFLite Micro gives no result for its scales", function()
    is_left("scales", convolution { x = { scales = false, zero_points = false } })
    is_left("scales", convolution { y = { zero_points = { 128 } } })
    is_left("weight_scales", convolution { w = { zero_points = { 1 } } })
    is_left("softmax_scale", graph_of("SOFTMAX", { image(1, 4) }, image(1, 4)))
    is_left("ratios", graph_of("ADD", { image(1, 1), image(1, 1) }, quantised({ 1, 1, 1, 1 }, 1e-7)))
  end)

  it("in another layout is refused, unless a rule leaves it to the caller", function()
    local bricks = [[tensor_layout = { rule "bricks" { first = true, when = "graph_output", layout = "bricks" } }]]
    local mine = [[int8_support = { rule "mine" { first = true, when = "type == 'CONV_2D'" } }]]
    assert.refused(opened("decisions = {" .. bricks .. "}"):compile { graph = convolution() }, "needs dense")
    local result = opened("decisions = {" .. bricks .. ", " .. mine .. "}"):compile { graph = convolution() }
    assert.emits(result, "model_constants_data", "model.h")
  end)

  it("is not left to the caller without its weights", function()
    local mine = [[decisions = { op_code = { rule "mine" { first = true, when = "type == 'CONV_2D'" } } }]]
    assert.refused(opened(mine):compile { graph = convolution() }, "its weights have no address")
  end)

  it("has a plain kernel", function()
    local float = { dtype = "float32", scales = false, zero_points = false }
    for rule, case in pairs {
      convolution = { "CONV_2D", { image(4, 2), constant { 3, 3, 3, 2 } }, image(2, 3) },
      depthwise = { "DEPTHWISE_CONV_2D", { image(4, 2), constant { 1, 3, 3, 4 } }, image(2, 4) },
      transposed = { "TRANSPOSE_CONV", { image(2, 2), constant { 3, 3, 3, 2 } }, image(4, 3) },
      dense_over_image = { "FULLY_CONNECTED", { image(2, 2), constant { 3, 8 } }, quantised { 1, 3 } },
      dense = { "FULLY_CONNECTED", { image(2, 2), constant { 3, 2 } }, image(2, 3) },
      global_pool = { "MAX_POOL_2D", { image(2, 2) }, image(1, 2), { kernel_shape = { 2, 2 } } },
      pool = { "AVERAGE_POOL_2D", { image(3, 2) }, image(2, 2), { kernel_shape = { 2, 2 } } },
      spatial_mean = { "MEAN", { image(3, 2) }, quantised { 1, 2 }, { axes = { 1, 2 } } },
      mean = { "MEAN", { image(3, 2) }, image(3, 1), { axes = { 3 } } },
      softmax = { "SOFTMAX", { image(1, 4) }, quantised({ 1, 1, 1, 4 }, 1 / 256, -128) },
      pairwise = { "MAXIMUM", { image(2, 3), constant { 3 } }, image(2, 3) },
      lookup = { "TABLE", { image(2, 3), constant { 256 } }, image(2, 3) },
      quantize = { "QUANTIZE", { with(image(2, 3), float) }, image(2, 3) },
      dequantize = { "DEQUANTIZE", { image(2, 3) }, with(image(2, 3), float) },
      nearest = { "RESIZE_NEAREST_NEIGHBOR", { image(2, 3) }, image(5, 3) },
      bilinear = { "RESIZE_BILINEAR", { image(2, 3) }, image(5, 3) },
    } do
      local result = compile(table.unpack(case))
      assert.fired(result, "plain_kernel", rule)
      assert.emits(result, "void model_invoke(void *arena);", "model.h")
    end
  end)

  it("has a table where it maps bytes to bytes", function()
    local result = compile("RELU6", { quantised({ 4 }, 2.0, 1) }, quantised({ 4 }, 2.0, 1))
    assert.emits(result, "{{\n    1, 1, 2, 3, 4, 4, 4,")
    assert.fired(result, "op_overwrite", "int8_elementwise")
  end)

  it("has its weights only where its kernel stores them", function()
    local result = engine:compile { graph = convolution() }
    assert.fired(result, "tensor_spaces", "compiled_in")
    assert.fired(result, "op_work", "int8_weighted")
    assert.emits(result, "#define model_constants_size 0\n")
  end)

  it("has scratch that suits 64-bit words", function()
    local result = opened("", { block_alignment = 1, plain_kernels = true }):compile {
      graph = graph_of("MEAN", { image(3, 1) }, image(1, 1), { axes = { 1, 2 } }),
    }
    assert.fired(result, "tensor_layout", "kernel_scratch")
    assert.emits(result, "#define model_arena_alignment 8\n")
  end)
end)

describe("a variant", function()
  local MINE = [[templates = { mine = "    (void)call; /* mine */\n" },
    decisions = { kernel_variant = { replace = true,
      rule "mine" { when = "out_channels == 3", use = "mine", scratch = 100 }, rule "none" {} } }]]

  it("takes the place of the plain kernel, whose weights are then not stored", function()
    local result = opened(MINE):compile { graph = convolution() }
    assert.emits(result, "/* mine */")
    assert.is_not.emits(result, "model_array_")
    assert.gives(result, { plan = { ops = { { workspace_sizes = { 100 } } } } })
  end)

  it("gives way to plain_kernels", function()
    assert.emits(opened(MINE, { plain_kernels = true }):compile { graph = convolution() }, "model_convolve(")
  end)

  it("is none by default", function()
    local float = { dtype = "float32", scales = false, zero_points = false }
    local graph = graph_of("DEQUANTIZE", { image(1, 1) }, with(image(1, 1), float))
    assert.fired(npurules.open "portable":compile { graph = graph }, "kernel_variant", "none")
  end)
end)
