local npurules = require "npurules"
local engine = npurules.open "ascend950"

-- Each op is { output, type, inputs, shape, fields }. Operands that no op writes are inputs; "w" is a constant.
local function compile(with, ops, fields)
  local graph = { tensors = {}, ops = {}, inputs = {}, outputs = { ops[#ops][1] },
    dynamic_parent = fields and fields.dynamic }
  local known = {}
  for i, op in ipairs(ops) do
    for _, name in ipairs(op[3]) do
      if not known[name] then
        table.insert(graph.tensors, { name = name, dtype = "float16", shape = fields and fields.shape or { 1, 16 },
          constant = name == "w" })
        graph.inputs[#graph.inputs + 1], known[name] = name ~= "w" and name or nil, true
      end
    end
    known[op[1]] = true
    table.insert(graph.tensors, { name = op[1], dtype = "float16", shape = op[4] or { 1, 16 } })
    graph.ops[i] = op[5] or {}
    graph.ops[i].name, graph.ops[i].type, graph.ops[i].inputs, graph.ops[i].outputs = op[1], op[2], op[3], { op[1] }
    graph.ops[i].attrs = op[2] == "Concat" and { axis = -1 } or nil
  end
  local result = with:compile { graph = graph }
  assert.is_not.refused(result)
  return result
end

local function actions(result)
  local list = {}
  for i, op in ipairs(result.plan.ops) do
    list[i] = op.overwrites and "overwrite" or op.action
  end
  return table.concat(list, " ")
end

local function region_of(result, name)
  for _, tensor in ipairs(result.plan.tensors) do
    if tensor.name == name then
      return result.plan.allocations[tensor.allocation + 1].region
    end
  end
end

describe("lowering", function()
  it("makes views, and overwrites dead inputs but never the caller's", function()
    local result = compile(engine, { { "a", "Relu", { "x" } }, { "b", "Reshape", { "a" }, { 16 } },
      { "c", "Exp", { "b" }, { 16 } },
      { "d", "Softmax", { "c" } } })
    assert.equal("kernel view overwrite kernel", actions(result))
  end)

  it("stacks whole blocks in place, nested too", function()
    local result = compile(engine, { { "a", "Conv", { "x" } }, { "b", "Conv", { "x" } },
      { "c", "Concat", { "a", "b" }, { 1, 32 } },
      { "d", "Conv", { "c" } }, { "e", "Concat", { "d", "c" }, { 1, 48 } } })
    assert.equal("kernel kernel in_place kernel in_place", actions(result))
  end)

  it("needs no kernel for one input that is not empty", function()
    local result = compile(engine, { { "e", "Slice", { "x" }, { 1, 0 } }, { "c", "Concat", { "e", "x" } },
      { "y", "Exp", { "c" } } })
    assert.equal("kernel in_place kernel", actions(result))
  end)

  it("copies what has to be somewhere else", function()
    assert.fired(compile(engine, { { "y", "Identity", { "w" } } }), "op_action", "constant_copy")
    local result = compile(engine, { { "a", "Identity", { "x" } }, { "b", "Conv", { "x" } },
      { "c", "Identity", { "b" } },
      { "y", "AllReduce", { "a", "c" }, nil, { continuous_inputs = true } } })
    assert.equal("kernel kernel view kernel", actions(result))
    assert.equal("reuse", region_of(result, "a"))
  end)

  it("puts each tensor in its region", function()
    local result = compile(engine, { { "a", "Conv", { "x" } }, { "b", "Send", { "a", "z" },
      nil, { fixed_addr = true } },
      { "c", "Conv", { "b" } }, { "y", "Sum", { "c" }, nil, { atomic_outputs = { 0 } } } })
    for name, region in pairs { x = "io", z = "fixed", a = "fixed", c = "reuse", y = "atomic" } do
      assert.equal(region, region_of(result, name))
    end
  end)

  it("makes room in the trailer for thousands of operands", function()
    local inputs = {}
    for i = 1, 5000 do
      inputs[i] = "x"
    end
    local result = compile(engine, { { "y", "Concat", inputs, { 1, 16 * #inputs } } })
    assert.equal(5000, #result.plan.ops[1].concat.copies)
  end)

  it("packs into parts only under a dynamic parent", function()
    assert.fired(compile(engine, { { "y", "Conv", { "x" } } }, { dynamic = true }), "arena_parts", "dynamic")
  end)
end)

describe("tiling", function()
  -- With no entries, tiles are neither shared among cores nor double-buffered.
  local function tiled(target, rows, first, second, set)
    set = set or {}
    set.max_entry_moves = target ~= "kirin9030" and 0 or nil
    local result = compile(npurules.open(target, { set = set }), { { "a", "Conv", { "x" }, { rows, first } },
      { "y", "Concat", { "a", "x" }, { rows, first + second } } }, { shape = { rows, second } })
    return result.plan.ops[2].concat, result.plan.kernels[1]
  end

  for _, case in ipairs {
    { "ascend950", 1, 3, 5, "one_axis", 1 },
    { "ascend950", 100000, 5, 5, "gather", 6323 }, -- (248 KiB - 1 KiB of scratch) / 40 bytes, less block padding
    { "ascend950", 100000, 3, 5, "scatter", 7904 },
    { "ascend950", 100000, 16, 32, "aligned", 1322 },
    { "ascend910b", 100000, 3, 5, "small_tail", 3830 }, -- (188,160 - 64 KiB of scratch) / 32 bytes, less block padding
    { "ascend910b", 100000, 100, 5, "generic", 357 },
  } do
    it("fills ub for " .. case[5] .. " on " .. case[1], function()
      local concat, kernel = tiled(table.unpack(case, 1, 4))
      assert.equal(case[5], kernel.variant)
      assert.equal(case[6], concat.tiles[1].rows)
    end)
  end

  it("keeps narrow elements within reach of the index registers", function()
    assert.equal(65536 // 8, tiled("ascend950", 100000, 3, 5, { ub = "4MiB" }).tiles[1].rows)
    assert.equal((65536 // 2 - 32) // 5, tiled("ascend950", 100000, 5, 5, { ub = "4MiB" }).tiles[1].rows)
  end)

  it("keeps the variant aligned within the pieces of a DataCopy", function()
    assert.equal(4095, tiled("ascend950", 100000, 16, 32, { ub = "4MiB" }).tiles[1].rows)
    assert.equal(2, #tiled("ascend950", 2, 16, 16 * 65535, { ub = "64MiB" }).copies)
  end)

  it("falls back on copies", function()
    assert.equal(2, #tiled("kirin9030", 4, 3, 5).copies)
    assert.equal(2, #tiled("ascend950", 4, 100000, 5).copies)
    assert.equal(2, #tiled("ascend910b", 4, 70000, 5, { ub = "4MiB" }).copies)
  end)

  it("shows in the trace why a routine's limit left no row", function()
    local result = compile(npurules.open("ascend910b", { set = { ub = "4MiB" } }), { { "a", "Conv", { "x" },
      { 4, 70000 } },
      { "y", "Concat", { "a", "x" }, { 4, 70005 } } }, { shape = { 4, 5 } })
    assert.fired(result, "concat_tile", "long_rows")
  end)
end)
