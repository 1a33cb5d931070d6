local npurules = require "npurules"
local ascend, core = npurules.open "ascend950", npurules.open "core"

-- Each op is { type, inputs, outputs, fields }. What no op writes is an input, and the last op's outputs are the
-- graph's. Tensors are int8 [2, 32], unless `tensors` has their fields.
local function compile(engine, ops, tensors, request)
  local graph, known = { tensors = {}, ops = {}, inputs = {}, outputs = ops[#ops][3] }, {}
  for i, op in ipairs(ops) do
    for side = 2, 3 do
      for _, name in ipairs(op[side]) do
        if not known[name] and name ~= "" then
          local own = (tensors or {})[name] or {}
          known[name] = true
          table.insert(graph.tensors, { name = name, dtype = own.dtype or "int8", shape = own.shape or { 2, 32 } })
          graph.inputs[#graph.inputs + 1] = side == 2 and name or nil
        end
      end
    end
    graph.ops[i] = op[4] or {}
    graph.ops[i].name, graph.ops[i].type, graph.ops[i].inputs, graph.ops[i].outputs = "op" .. i, op[1], op[2], op[3]
  end
  request = request or {}
  request.graph = graph
  return engine:compile(request)
end

local function offsets(result)
  local found = {}
  for _, tensor in ipairs(result.plan.tensors) do
    found[tensor.name] = tensor.offset
  end
  return found
end

describe("a concat that makes no sense", function()
  for message, case in pairs {
    ["exactly one output"] = { { "y", "z" }, 1, {} },
    ["the axis is -3, but the output has 2 axes"] = { { "y" }, -3, {} },
    ['input "b" is int16, but the output is int8'] = { { "y" }, 1, { b = { dtype = "int16" } } },
    ['input "b" has 1 axes'] = { { "y" }, 1, { b = { shape = { 64 } } } },
    ['on axis 0, input "b" has 3 but the output has 2'] = { { "y" }, 1, { b = { shape = { 3, 32 } } } },
    ["the inputs add up to 64 but the output has 32"] = { { "y" }, 1, {} },
  } do
    it("is bad input: " .. message, function()
      local result = compile(core, { { "Concat", { "a", "b" }, case[1], { attrs = { axis = case[2] } } } }, case[3])
      assert.refused(result, message)
      assert.refused(result, "bad_input")
    end)
  end

  it("is an ordinary kernel without its axis", function()
    assert.is_nil(compile(core, { { "Concat", { "a", "b" }, { "y" } } }).plan.ops[1].family)
  end)
end)

describe("overwriting", function()
  local donating = function() return { donate_all = true } end

  it("takes an input only if that is donated", function()
    assert.is_nil(compile(ascend, { { "Softplus", { "x" }, { "y" } } }).plan.ops[1].overwrites)
    local result = compile(ascend, { { "Softplus", { "x" }, { "y" } } }, nil, donating())
    assert.gives(result.plan, { donated = { "x" }, ops = { { overwrites = "x" } }, arena = { io_end = 512 } })
  end)

  it("spares the input of a BatchNormalization that trains", function()
    for _, op in ipairs {
      { "BatchNormalization", { "x" }, { "y" }, { attrs = { training_mode = 1 } } },
      { "BatchNormalization", { "x" }, { "y" }, { attrs = { is_test = 0 } } },
      { "BatchNormalization", { "x" }, { "y", "mean" } },
    } do
      assert.is_nil(compile(core, { op }, nil, donating()).plan.ops[1].overwrites)
    end
    local inference = compile(core, { { "BatchNormalization", { "x" }, { "y" } } }, nil, donating())
    assert.equal("x", inference.plan.ops[1].overwrites)
  end)

  it("updates the data of a scatter, and never its updates", function()
    local at = offsets(compile(core, { { "ScatterND", { "data", "indices", "updates" }, { "y" } } }, nil, donating()))
    assert.equal(at.data, at.y)
  end)

  it("updates both caches of an attention", function()
    local op = { "GroupQueryAttention", { "q", "k", "v", "past_k", "past_v" }, { "y", "now_k", "now_v" } }
    local result = compile(core, { op }, nil, donating())
    local at = offsets(result)
    assert.same({ at.past_k, at.past_v }, { at.now_k, at.now_v })
    assert.same({ { 1, 3 }, { 2, 4 } }, result.plan.ops[1].overwritten)
  end)
end)

describe("reordering", function()
  -- Two branches, each wide in the middle. The graph's order holds both wide tensors at once.
  local function order_of(first, second, fields)
    local wide = { shape = { 2, 4096 } }
    return compile(core, {
      { "Grow", { "x" }, { "a" } }, { first, { "x" }, { "b" }, fields }, { second, { "a" }, { "c" } },
      { "Shrink", { "b" }, { "d" } }, { "Join", { "c", "d" }, { "y" } },
    }, { a = wide, b = wide }, { reorder = true }).plan.order
  end

  local function runs_second_op_before_third(order)
    local step = {}
    for i, op in ipairs(order) do
      step[op] = i
    end
    return step[1] < step[2]
  end

  it("finishes one branch first", function()
    assert.same({ 0, 2, 1, 3, 4 }, order_of("Grow", "Shrink"))
  end)

  it("keeps ops with effects in their order", function()
    assert.is_true(runs_second_op_before_third(order_of("RandomNormalLike", "AllReduce")))
    assert.is_true(runs_second_op_before_third(order_of("Grow", "AllReduce", { domain = "com.example" })))
    assert.is_true(runs_second_op_before_third(order_of("Grow", "AllReduce", { continuous_outputs = true })))
  end)
end)

describe("on any chip", function()
  it("an atomic output lies in a region of its own", function()
    local result = compile(core, { { "Sum", { "x" }, { "y" }, { atomic_outputs = { 0 } } } })
    assert.gives(result.plan.arena, { reuse_end = 64, atomic_end = 128 })
    assert.equal(64, offsets(result).y)
  end)

  it("state that is read while the new one is written gets a copy", function()
    local tensors = { { name = "s", dtype = "int8", shape = { 4 } }, { name = "t", dtype = "int8", shape = { 4 } } }
    local ops = { { name = "step", type = "Conv", inputs = { "s" }, outputs = { "t" } } }
    local result = core:compile {
      graph = { tensors = tensors, ops = ops, inputs = { "s" }, outputs = { "t" }, shares = { t = "s" } },
    }
    assert.gives(result.plan, { ops = { { name = "step" }, { name = "t.copy", type = "Identity" } } })
  end)
end)

describe("a workspace", function()
  it("has a fixed address only if its op wants one, on a chip that has them", function()
    for _, case in ipairs { { ascend, true, "fixed" }, { ascend, false, "reuse" }, { core, true, "reuse" } } do
      local op = { "Conv", { "x" }, { "y" }, { workspaces = { 100 }, fixed_addr = case[2] } }
      local allocations = compile(case[1], { op }).plan.allocations
      assert.gives(allocations[#allocations], { workspace_of = "op1", region = case[3] })
    end
  end)
end)
