local npurules = require "npurules"
local engine = npurules.open "portable"

local function compile(kind, attrs, inputs, output, with)
  local graph = { inputs = {}, outputs = { "y" }, tensors = { { name = "y", dtype = "float32", shape = output } } }
  for i, shape in ipairs(inputs) do
    graph.inputs[i] = "x" .. i
    table.insert(graph.tensors, { name = "x" .. i, dtype = "float32", shape = shape })
  end
  graph.ops = { { name = "op", type = kind, attrs = attrs, inputs = graph.inputs, outputs = { "y" } } }
  return (with or engine):compile { graph = graph }
end

local function transpose(rows, columns, set)
  local with = set and npurules.open("portable", { set = set })
  return compile("Transpose", { perm = { 1, 0 } }, { { rows, columns } }, { columns, rows }, with)
end

local function stepped(step)
  local attrs = { starts = { 0 }, ends = { 1000 }, steps = { step } }
  return compile("Slice", attrs, { { 1000 } }, { 1000 // step })
end

describe("portable", function()
  it("places constants in a space of their own", function()
    local result = engine:compile { graph = {
      outputs = { "y" },
      tensors = {
        { name = "w", dtype = "int8", shape = { 3 }, constant = true }, { name = "y", dtype = "int8", shape = { 3 } },
      },
      ops = { { name = "op", type = "Neg", inputs = { "w" }, outputs = { "y" } } },
    } }
    assert.gives(result, { plan = { spaces = { { name = "arena", size = 16 }, { name = "constants", size = 16 } } } })
  end)

  it("takes only a C name as its prefix", function()
    assert.fired(transpose(2, 2, { prefix = "_Z9" }), "prefix_check", "c_name")
    assert.refused(transpose(2, 2, { prefix = "my-model" }), 'the prefix "my-model" is not a C name')
  end)

  it("joins narrow inputs in one pass, and very many from a table", function()
    assert.fired(compile("Concat", { axis = 1 }, { { 9, 4 }, { 9, 1 }, { 9, 2 } }, { 9, 7 }), "op_code", "one_pass")
    assert.fired(compile("Concat", { axis = 0 }, { { 3 }, { 2 } }, { 5 }), "op_code", "copies")
    local many, indices = {}, {}
    for i = 1, 33 do
      many[i], indices[i] = { 9, 1 }, i * 7 % 40
    end
    assert.fired(compile("Concat", { axis = 1 }, many, { 9, 33 }), "op_code", "table")
    assert.fired(compile("Gather", { axis = 1, indices = indices }, { { 9, 40 } }, { 9, 33 }), "op_code", "row_table")
  end)

  it("transposes in registers where a block fits", function()
    assert.fired(transpose(100, 3), "move_loops", "shuffled")
    assert.fired(transpose(3, 3), "move_loops", "tiled")
    assert.fired(transpose(100, 100, { shuffle_bytes = 0 }), "move_loops", "tiled")
    assert.fired(compile("Transpose", { perm = { 1, 0, 2 } }, { { 9, 8, 16 } }, { 8, 9, 16 }), "move_loops", "runs")
  end)

  it("finishes the lines that would evict each other", function()
    assert.fired(transpose(100, 100), "move_tiles", "writes_in_order")
    assert.fired(transpose(100, 1024), "move_tiles", "reads_conflict")
    assert.fired(transpose(1024, 1024), "move_tiles", "both_conflict")
    assert.fired(transpose(1024, 1024, { max_stage_bytes = 0 }), "move_tiles", "writes_in_order")
  end)

  it("takes short steps and repeats a value a register at a time", function()
    assert.fired(stepped(2), "move_loops", "thinned")
    assert.fired(stepped(5), "move_loops", "unrolled")
    assert.fired(compile("Expand", nil, { { 5, 1 } }, { 5, 8 }), "move_loops", "filled")
  end)
end)
