local npurules = require "npurules"

local u55, u65 = npurules.open "ethos_u55", npurules.open "ethos_u65"
local MAP = { 1, 4, 4, 8 }

local function with(target, set)
  return npurules.open(target, { set = set })
end

-- Each op is { outputs, type, inputs, shape = , shapes = , dtype = , attrs = }, where names are single letters.
-- "x" is the graph's input, "w" is a constant, and the last op's outputs are the graph's.
local function compile(engine, ops, reorder)
  local function letters(text)
    local list = {}
    text:gsub(".", function(letter) list[#list + 1] = letter end)
    return list
  end
  local graph = {
    inputs = { "x" }, outputs = letters(ops[#ops][1]), ops = {},
    tensors = {
      { name = "x", dtype = "int8", shape = MAP }, { name = "w", dtype = "int8", shape = MAP, constant = true },
    },
  }
  for i, op in ipairs(ops) do
    graph.ops[i] = { name = op[1], type = op[2], inputs = letters(op[3]), outputs = letters(op[1]), attrs = op.attrs }
    for k, name in ipairs(graph.ops[i].outputs) do
      table.insert(graph.tensors,
        { name = name, dtype = op.dtype or "int8", shape = op.shapes and op.shapes[k] or op.shape or MAP })
    end
  end
  local result = engine:compile { graph = graph, reorder = reorder }
  assert.is_not.refused(result)
  for _, tensor in ipairs(result.plan.tensors) do
    result[tensor.name] = tensor
  end
  return result
end

-- The rule that chose a tensor's layout.
local function reason(result, name)
  for _, event in ipairs(result.trace) do
    if event.decision == "tensor_layout" and event.subject == name then
      assert.equal(event.rule == "bricks" and "nhcwb16" or "dense", result[name].layout or "dense")
      return event.rule
    end
  end
end

-- The same for "a", which a Conv writes and `op` reads; and for "b", which `op` writes and a Conv reads.
local function around(op, first, engine)
  first = first or {}
  local result = compile(engine or u55,
    { { "a", "Conv", "xw", shape = first.shape, dtype = first.dtype }, op, { "y", "Conv", "bw" } })
  return reason(result, "a") .. " " .. reason(result, "b")
end

local function channels(count)
  return { 1, 4, 4, count }
end

describe("NHCWB16", function()
  it("rounds the channels up to 16, whatever their width", function()
    local result = compile(u55, { { "a", "Conv", "xw" }, { "b", "Conv", "aw", shape = channels(17), dtype = "int16" },
      { "y", "Conv", "bw" } })
    assert.gives(result.a, { layout = "nhcwb16", size = 128, stored = 256 })
    assert.gives(result.b, { layout = "nhcwb16", size = 544, stored = 1024 })
    assert.same({ "constant", "seen_by_cpu", "seen_by_cpu" },
      { reason(result, "w"), reason(result, "x"), reason(result, "y") })
  end)

  it("is not for what the CPU reads or writes", function()
    for _, op in ipairs {
      { "b", "Erf", "a" },
      { "b", "MaxPool", "a", dtype = "float32" },
      { "b", "MaxPool", "a", dtype = "int32" },
      { "b", "MaxPool", "a", shape = { 2, 4, 4, 8 } },
      { "b", "MaxPool", "a", shape = { 1, 1, 4, 4, 8 } },
      { "b", "MaxPool", "a", shape = { 1, 1, 65536, 8 } },
      { "b", "Pad", "a", shape = channels(9) },
      { "b", "Pad", "a", shape = { 1, 6, 6, 8 }, attrs = { mode = "reflect", pads = { 0, 1, 1, 0, 0, 1, 1, 0 } } },
      { "b", "Transpose", "a", shape = { 1, 8, 4, 4 }, attrs = { perm = { 0, 3, 1, 2 } } },
      { "b", "Slice", "a", shape = { 1, 2, 4, 8 },
        attrs = { starts = { 0 }, ends = { 4 }, axes = { 1 }, steps = { 2 } } },
    } do
      assert.equal("seen_by_cpu seen_by_cpu", around(op))
    end
    assert.equal("bricks bricks", around { "b", "MaxPool", "a", shape = { 1, 1, 65535, 8 } })
    assert.equal("bricks bricks", around { "b", "Pad", "a", shape = { 1, 6, 6, 8 } })
  end)

  it("is not for what lives across an op of the CPU, which stays out of the cache too", function()
    local function with_middle(type)
      return compile(u65, { { "a", "Conv", "xw" }, { "b", "Conv", "aw" }, { "c", type, "b" }, { "y", "Add", "ac" } })
    end
    local across, within = with_middle "Floor", with_middle "MaxPool"
    assert.same({ "across_cpu", "arena" }, { reason(across, "a"), across.a.space or "arena" })
    assert.same({ "bricks", "sram" }, { reason(within, "a"), within.a.space })
  end)

  it("is not read by a transpose that moves the channels", function()
    local function transposed(shape, perm, result)
      return around({ "b", "Transpose", "a", shape = result, attrs = { perm = perm } }, { shape = shape })
    end
    assert.equal("other_shape strided_writer", transposed({ 1, 1, 40, 3 }, { 0, 1, 3, 2 }, { 1, 1, 3, 40 }))
    assert.equal("other_shape strided_writer", transposed({ 1, 40, 1, 3 }, { 0, 3, 2, 1 }, { 1, 3, 1, 40 }))
    assert.equal("other_shape strided_writer", transposed({ 40, 1, 3 }, { 2, 1, 0 }, { 3, 1, 40 }))
    assert.equal("other_shape strided_writer", transposed({ 40, 3 }, { 1, 0 }, { 3, 40 }))
    assert.equal("bricks strided_writer", transposed({ 5, 40, 3 }, { 1, 0, 2 }, { 40, 5, 3 }))
  end)

  it("lets a concat, a split or a slice cut only between bricks", function()
    local wide, last = { shape = channels(32) }, { axis = -1 }
    assert.equal("bricks inside_brick", around { "b", "Concat", "aa", shape = channels(16), attrs = last })
    assert.equal("bricks bricks", around({ "b", "Concat", "ax", shape = channels(40), attrs = last }, wide))
    assert.equal("bricks bricks", around { "b", "Concat", "aa", shape = { 1, 8, 4, 8 }, attrs = { axis = 1 } })
    assert.equal("inside_brick bricks",
      around({ "bc", "Split", "a", shapes = { MAP, channels(24) }, attrs = last }, wide))
    assert.equal("bricks bricks", around({ "bc", "Split", "a", shape = channels(16), attrs = last }, wide))
    assert.equal("bricks bricks", around { "bc", "Split", "a", shape = { 1, 2, 4, 8 }, attrs = { axis = 1 } })
    for start, expected in pairs {
      [0] = "bricks", [8] = "inside_brick", [16] = "bricks", [-16] = "bricks", [-8] = "inside_brick",
    } do
      local attrs = { starts = { 0, start }, ends = { 4, start % 32 + 8 }, axes = { 1, 3 } }
      assert.equal(expected .. " bricks", around({ "b", "Slice", "a", attrs = attrs }, wide))
    end
    assert.equal("inside_brick bricks", around({ "b", "Slice", "a" }, wide))
    assert.equal("inside_brick bricks", around({ "b", "Slice", "a", attrs = { starts = "none", axes = 3 } }, wide))
  end)

  it("is not for an empty tensor", function()
    local result = compile(u55, { { "a", "Conv", "xw" },
      { "bc", "Split", "a", shapes = { MAP, channels(0) }, attrs = { axis = 3 } }, { "y", "Conv", "bw" } })
    assert.equal("bricks", reason(result, "b"))
    assert.is_nil(result.c)
  end)

  it("needs every op to see the tensor's own shape", function()
    assert.equal("other_shape bricks", around { "b", "Gemm", "aw", shape = { 1, 10 } })
    assert.equal("bricks bricks", around({ "b", "Gemm", "aw", shape = { 1, 10 } }, { shape = { 1, 1, 1, 8 } }))
    assert.equal("other_shape other_shape", around { "b", "Gemm", "aw", shape = { 4, 10 } })
    assert.equal("other_shape bricks", around { "b", "Softmax", "a" })
    assert.equal("other_shape after_reshape", around { "b", "Reshape", "a", shape = { 1, 16, 1, 8 } })
  end)

  it("passes through a reshape only if both sides can have it, so that the reshape stays a view", function()
    assert.equal("bricks bricks", around { "b", "Squeeze", "a", shape = { 4, 4, 8 } })
    for expected, rest in pairs {
      before_reshape = { { "y", "Erf", "b" } },
      dma_copy = { { "y", "Add", "ab" } },
      bricks = { { "y", "Conv", "bw" } },
    } do
      local result = compile(u55, { { "a", "Conv", "xw" }, { "b", "Identity", "a" }, table.unpack(rest) })
      assert.equal(expected, reason(result, "a"))
      assert.equal("view", result.plan.ops[2].action)
    end
  end)

  it("is not written by a transpose or a half-pixel bilinear resize", function()
    assert.equal("bricks strided_writer", around { "b", "Transpose", "a", attrs = { perm = { 0, 2, 1, 3 } } })
    assert.equal("bricks strided_writer", around { "b", "Resize", "a", attrs = { mode = "linear" } })
    assert.equal("bricks strided_writer", around { "b", "Resize", "a" })
    assert.equal("bricks bricks", around { "b", "Resize", "a", attrs = { mode = "nearest" } })
    assert.equal("bricks bricks",
      around { "b", "Resize", "a", attrs = { mode = "linear", coordinate_transformation_mode = "align_corners" } })
  end)

  it("is not summed as int32, or by two cores", function()
    local sum = { "b", "ReduceSum", "a", shape = channels(1) }
    assert.equal("bricks bricks", around(sum))
    assert.equal("bricks bricks", around(sum, nil, u65))
    assert.equal("reduce_sum bricks", around(sum, nil, with("ethos_u65", { npu_cores = 2 })))
    assert.equal("reduce_sum",
      reason(compile(u55, { { "a", "Mul", "xx", dtype = "int32" }, { "y", "ReduceSum", "a" } }), "a"))
  end)

  it("gives way to overwriting where bricks would be larger", function()
    assert.equal("bricks like_input", around { "b", "Add", "ax" })
    assert.equal("bricks bricks", around { "b", "Add", "ax", dtype = "int16" })
    assert.equal("bricks bricks", around { "b", "Abs", "a" })
    local whole = compile(u55, { { "a", "Erf", "x", shape = channels(16) }, { "b", "Abs", "a", shape = channels(16) },
      { "y", "Conv", "bw" } })
    assert.equal("bricks", reason(whole, "b"))
    assert.is_nil(whole.plan.ops[2].overwrites)
  end)
end)

describe("overwriting on Ethos-U", function()
  local function overwritten(ops, engine)
    return compile(engine or u55, ops).plan.ops[#ops].overwrites
  end

  it("takes the first input that nothing else reads, even the graph's", function()
    assert.equal("x", overwritten { { "y", "Add", "wx" } })
    assert.equal("a", overwritten { { "a", "Erf", "x" }, { "b", "Erf", "x" }, { "y", "Add", "ab" } })
    assert.equal("b", overwritten { { "a", "Erf", "x" }, { "b", "Erf", "a" }, { "y", "Add", "ab" } })
    assert.is_nil(overwritten({ { "y", "Abs", "x" } }, with("ethos_u55", { donate_inputs = false })))
  end)

  it("needs the NPU, and one dtype and layout", function()
    assert.is_nil(overwritten { { "a", "Erf", "x", dtype = "float32" }, { "y", "Abs", "a", dtype = "float32" } })
    assert.is_nil(overwritten { { "y", "Abs", "x", dtype = "uint8" } })
    assert.is_nil(overwritten { { "a", "Conv", "xw" }, { "y", "Abs", "a" } })
  end)

  it("does not pull a tensor out of the cache", function()
    local ops = { { "a", "Transpose", "x" }, { "y", "Abs", "a" } }
    assert.equal("a", overwritten(ops))
    assert.is_nil(overwritten(ops, u65))
  end)
end)

describe("--reorder on Ethos-U", function()
  -- Running "c" between "a" and "b" frees the large "p" before the large "b" is made.
  local function reordered(type)
    return compile(u55, {
      { "p", "Conv", "xw", shape = channels(512) }, { "a", "Conv", "pw" }, { "b", "Conv", "aw", shape = channels(512) },
      { "c", type, "p" }, { "d", "Conv", "bw" }, { "y", "Add", "dc" },
    }, true)
  end

  it("moves an op of the NPU", function()
    assert.same({ 0, 1, 3, 2, 4, 5 }, reordered("MaxPool").plan.order)
  end)

  it("lets no tensor in bricks come to live across the CPU", function()
    local result = reordered "Floor"
    assert.equal("bricks", reason(result, "a"))
    assert.same({ 0, 1, 2, 3, 4, 5 }, result.plan.order or { 0, 1, 2, 3, 4, 5 })
  end)
end)

describe("the memory modes", function()
  local chain = { { "a", "Conv", "xw" }, { "b", "Conv", "aw" }, { "c", "Erf", "b" }, { "y", "Conv", "cw" } }

  local function spaces(engine)
    local result, list = compile(engine, chain), {}
    for i, name in ipairs { "w", "x", "a", "b", "y" } do
      list[i] = result[name].space or "arena"
    end
    return table.concat(list, " ")
  end

  it("place constants, and cache what only the NPU sees", function()
    assert.equal("flash arena arena arena arena", spaces(u55))
    assert.equal("dram arena sram arena arena", spaces(u65))
    assert.equal("dram arena sram arena arena", spaces(with("ethos_u55", { memory_mode = "dedicated_sram" })))
    assert.equal("dram arena arena arena arena", spaces(with("ethos_u65", { memory_mode = "shared_sram" })))
    assert.equal("flash arena arena arena arena", spaces(with("ethos_u65", { memory_mode = "sram_only" })))
  end)

  it("leave in DRAM what the cache cannot hold", function()
    assert.equal("dram arena sram arena arena", spaces(with("ethos_u65", { sram = 256 })))
    assert.equal("dram arena arena arena arena", spaces(with("ethos_u65", { sram = 255 })))
  end)

  it("align what the CPU sees", function()
    local result = compile(with("ethos_u55", { cpu_tensor_alignment = 1024 }), chain)
    for _, name in ipairs { "x", "b", "c", "y" } do
      assert.equal(0, result[name].offset % 1024)
    end
  end)

  it("have no faults", function()
    assert.same({}, npurules.check "ethos_u55")
    assert.same({}, npurules.check "ethos_u65")
  end)
end)
