local npurules = require "npurules"
local kestrel = npurules.open()

-- A graph of one op, from "x" to "y".
local function one_op(type, attrs, from, to)
  return { graph = {
    inputs = { "x" }, outputs = { "y" },
    tensors = { { name = "x", dtype = "int8", shape = from }, { name = "y", dtype = "int8", shape = to } },
    ops = { { name = "op", type = type, inputs = { "x" }, outputs = { "y" }, attrs = attrs } },
  } }
end

describe("Kestrel", function()
  it("gives Winograd its scratch in the TCM", function()
    local result = kestrel:compile(one_op("Conv", { kernel_shape = { 3, 3 } }, { 1, 8, 8, 4 }, { 1, 8, 8, 4 }))
    assert.fired(result, "op_unit", "winograd")
    assert.gives(result.plan.ops[1], { workspace_sizes = { 256 }, workspace_spaces = { "tcm" } })
  end)

  it("copies the last frames only of several streams", function()
    local result = kestrel:compile(one_op("LastFrames", { count = 2 }, { 1, 8, 16 }, { 1, 2, 16 }))
    assert.equal("view", result.plan.ops[1].action)
    result = kestrel:compile(one_op("LastFrames", { count = 2 }, { 3, 8, 16 }, { 3, 2, 16 }))
    assert.equal("kernel", result.plan.ops[1].action)
    assert.fired(result, "op_unit", "dsp")
  end)

  it("keeps channels in eights between convolutions", function()
    local request = one_op("Conv", nil, { 1, 2, 2, 3 }, { 1, 2, 2, 3 })
    local graph = request.graph
    graph.tensors[3] = { name = "w", dtype = "int8", shape = { 3, 1, 1, 3 }, constant = true }
    graph.tensors[4] = { name = "z", dtype = "int8", shape = { 1, 2, 2, 3 } }
    graph.ops[2] = { name = "next", type = "Conv", inputs = { "y", "w" }, outputs = { "z" } }
    graph.outputs = { "z" }
    local tensors = kestrel:compile(request).plan.tensors
    assert.gives(tensors[2], { name = "y", space = "tcm", layout = "c8", size = 12, stored = 32 })
    assert.gives(tensors[3], { name = "w", space = "rom" })
  end)
end)
