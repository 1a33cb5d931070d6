local npurules = require "npurules"

local function wide_concat(engine)
  return engine:compile { graph = {
    inputs = { "x" }, outputs = { "y" },
    tensors = {
      { name = "x", dtype = "int8", shape = { 100000, 96 } },
      { name = "y", dtype = "int8", shape = { 100000, 192 } },
    },
    ops = { { name = "join", type = "Concat", inputs = { "x", "x" }, outputs = { "y" }, attrs = { axis = 1 } } },
  } }
end

describe("the shipped targets", function()
  for name, has_routines in pairs {
    ascend910 = false, ascend310p = false, ascend310b = false, kirin9030 = false, ascend910b = true, ascend950 = true,
  } do
    it(name .. " has no faults, and fills its ub with tiles only if it has routines", function()
      assert.same({}, npurules.check(name))
      local engine = npurules.open(name, { set = { max_entry_moves = has_routines and 0 or nil } })
      local plan, room = wide_concat(engine).plan, engine:target().memory.ub - engine:describe().params.ub_reserve.value
      assert.equal(has_routines, plan.ops[1].concat.tiles ~= nil)
      if has_routines then
        assert.is_true(plan.kernels[1].ub_bytes <= room and plan.kernels[1].ub_bytes + 96 + 192 > room)
      end
    end)
  end

  it("refuse an arena only where their device memory is known to be too small", function()
    local graph = { inputs = { "x" }, outputs = { "x" }, ops = {} }
    graph.tensors = { { name = "x", dtype = "int8", shape = { 40 << 30 } } }
    assert.refused(npurules.open("ascend310b"):compile { graph = graph }, "device_memory")
    assert.is_not.refused(npurules.open("ascend910b"):compile { graph = graph })
    assert.is_not.refused(npurules.open("kirin9030"):compile { graph = graph })
  end)

  it("need no segments, pool or files to start from", function()
    assert.same({}, npurules.check "core")
    local result = wide_concat(npurules.open "core")
    assert.same({ {}, {}, "", {} }, { result.plan.segments, result.plan.args, result.pool, result.files })
    assert.refused(npurules.open("core"):split { reuse_end = 512 }, "this target has no rules for split_size")
  end)

  it("pad tensors", function()
    assert.gives(npurules.open():tensor_size { dtype = "int4", shape = { 3, 3 } }, { bytes = 5, padded = 64 })
    assert.gives(npurules.open(nil, { set = { tensor_padding = 0 } }):tensor_size { dtype = "int8", shape = { 512 } },
      { padded = 512 })
  end)
end)
