local npurules = require "npurules"
local engine = npurules.open "portable"

local LEAST, MOST = math.mininteger, math.maxinteger

-- One op, from inputs of these shapes to outputs of those; `false` is an absent operand. It is held to be a kernel,
-- so that its plan shows its moves.
local function compile(kind, attrs, inputs, outputs, fields)
  fields = fields or {}
  local op = { name = "op", type = kind, attrs = attrs, domain = fields.domain, fixed_addr = not fields.may_view }
  local graph = { tensors = {}, ops = { op } }
  for side, shapes in pairs { inputs = inputs, outputs = outputs } do
    op[side], graph[side] = {}, {}
    for i, shape in ipairs(shapes) do
      op[side][i] = shape and side .. i or ""
      if shape then
        table.insert(graph.tensors, { name = side .. i, dtype = fields.dtype or "float32", shape = shape })
        table.insert(graph[side], side .. i)
      end
    end
  end
  local result = (fields.engine or engine):compile { graph = graph }
  assert.is_not.refused(result)
  return result.plan.ops[1]
end

-- The family, and for each element of each output the element that it is read from: `z` for zero, `v` for input 2.
local function picks(...)
  local op, outputs = compile(...), {}
  local function walk(move, axis, to, from)
    if axis > #move.extents then
      outputs[move.output + 1] = outputs[move.output + 1] or {}
      assert.is_nil(outputs[move.output + 1][to + 1])
      outputs[move.output + 1][to + 1] = not move.input and "z" or move.input == 2 and "v" or from
      return
    end
    for i = 0, move.extents[axis] - 1 do
      walk(move, axis + 1, to + i * move.strides[axis], from + i * (move.input and move.source_strides[axis] or 0))
    end
  end
  for _, move in ipairs(op.moves or {}) do
    walk(move, 1, move.offset, move.source_offset or 0)
  end
  for i, elements in ipairs(outputs) do
    outputs[i] = table.concat(elements, " ")
  end
  return op.family and op.family .. ": " .. table.concat(outputs, " | ")
end

local function ordinary(...)
  local op = compile(...)
  assert.same({ "kernel" }, { op.action, op.family })
end

describe("every family", function()
  it("leaves alone parts of bytes, handles and the ops of other domains", function()
    for _, fields in ipairs { { dtype = "int4" }, { dtype = "string" }, { domain = "com.example" } } do
      ordinary("Transpose", { perm = { 1, 0 } }, { { 2, 4 } }, { { 4, 2 } }, fields)
    end
  end)

  it("never takes ONNX's default for a defining attribute", function()
    for _, kind in ipairs { "Transpose", "Split", "Slice", "Pad", "Tile", "Gather", "DepthToSpace", "SpaceToDepth" } do
      ordinary(kind, nil, { { 2, 2, 2, 2 } }, { { 2, 2, 2, 2 } })
    end
  end)

  it("makes a view of one aligned stretch", function()
    local function action(kind, attrs, input, output)
      return compile(kind, attrs, { input }, { output }, { may_view = true }).action
    end
    assert.equal("view", action("Transpose", { perm = { 1, 0 } }, { 1, 8 }, { 8, 1 }))
    assert.equal("view", action("Slice", { starts = { 4 }, ends = { 7 } }, { 8 }, { 3 }))
    assert.equal("kernel", action("Slice", { starts = { 3 }, ends = { 6 } }, { 8 }, { 3 }))
  end)
end)

describe("copy", function()
  it("takes a view that has to be a kernel, unless it may be training", function()
    assert.equal("copy: 0 1 2 3", picks("Reshape", nil, { { 2, 2 } }, { { 4 } }))
    ordinary("Dropout", nil, { { 4 }, {}, {} }, { { 4 } })
  end)
end)

describe("Transpose", function()
  it("permutes axes", function()
    assert.equal("transpose: 0 3 1 4 2 5", picks("Transpose", { perm = { 2, 0, 1 } }, { { 1, 2, 3 } }, { { 3, 1, 2 } }))
    assert.equal("transpose: 0", picks("Transpose", { perm = {} }, { {} }, { {} }))
    assert.equal("transpose: ", picks("Transpose", { perm = { 1, 0 } }, { { 0, MOST } }, { { MOST, 0 } }))
  end)

  it("needs a permutation that gives the result's shape", function()
    for _, perm in ipairs { { 0, 0 }, { 0 }, { -1, 0 }, { 0, 1 }, { MOST, 0 }, 1, "reversed", { 1.5, 0 } } do
      ordinary("Transpose", { perm = perm }, { { 2, 3 } }, { { 3, 2 } })
    end
  end)
end)

describe("Split", function()
  it("cuts where the outputs' shapes say", function()
    assert.equal("split: 0 3 | 1 2 4 5", picks("Split", { axis = -1 }, { { 2, 3 } }, { { 2, 1 }, { 2, 2 }, { 2, 0 } }))
  end)

  it("needs them to add up, and to agree with its attributes", function()
    ordinary("Split", { axis = 0 }, { { 4 } }, { { 1 }, { 2 } })
    ordinary("Split", { axis = 1 }, { { 4 } }, { { 2 }, { 2 } })
    ordinary("Split", { axis = 0, split = { 1, 3 } }, { { 4 } }, { { 2 }, { 2 } })
    ordinary("Split", { axis = 0, num_outputs = 3 }, { { 4 } }, { { 2 }, { 2 } })
    ordinary("Split", { axis = 1 }, { { 0, MOST } }, { { 0, MOST }, { 0, MOST }, { 0, MOST } })
  end)
end)

describe("Slice", function()
  local function sliced(start, stop, step, count)
    return picks("Slice", { starts = { start }, ends = { stop }, steps = { step } }, { { 5 } }, { { count } })
  end

  it("counts from the back, and clamps", function()
    assert.equal("slice: 1 3", sliced(-4, MOST, 2, 2))
    assert.equal("slice: 4 3 2 1 0", sliced(MOST, LEAST, -1, 5))
    assert.equal("slice: 0", sliced(LEAST, LEAST, LEAST, 1))
    assert.equal("slice: 2", sliced(2, 9, MOST, 1))
    assert.equal("slice: ", sliced(3, 1, 1, 0))
    local last_column = { starts = { 2 }, ends = { 3 }, axes = { -1 } }
    assert.equal("slice: 2 5", picks("Slice", last_column, { { 2, 3 } }, { { 2, 1 } }))
  end)

  it("needs steps, distinct axes and the result's shape", function()
    assert.is_nil(sliced(0, 5, 0, 5))
    assert.is_nil(sliced(0, 5, 2, 2))
    ordinary("Slice", { starts = { 0, 0 }, ends = { 2, 2 }, axes = { 0, -2 } }, { { 2, 3 } }, { { 2, 3 } })
    ordinary("Slice", { starts = { 0, 0 }, ends = { 2, 2 } }, { { 2 } }, { { 2 } })
  end)
end)

describe("Gather", function()
  it("takes indices of any rank", function()
    assert.equal("gather: 2 5", picks("Gather", { axis = 1, indices = { -1 } }, { { 2, 3 } }, { { 2 } }))
    assert.equal("gather: 3 0 1 1", picks("Gather", { indices = { 3, 0, 1, 1 } }, { { 4 } }, { { 2, 2 } }))
    assert.equal("gather: ", picks("Gather", { indices = {} }, { { 0 } }, { { MOST, 0 } }))
  end)

  it("needs indices that exist and fill the result", function()
    ordinary("Gather", { indices = { 4 } }, { { 4 } }, { { 1 } })
    ordinary("Gather", { indices = { LEAST } }, { { 4 } }, { { 1 } })
    ordinary("Gather", { indices = { 0, 1, 2 } }, { { 4 } }, { { 2, 2 } })
  end)

  it("keeps to max_moves, for which evenly spaced indices count once", function()
    local few = { engine = npurules.open("portable", { set = { max_moves = 2 } }) }
    assert.equal("gather: 6 3 0", picks("Gather", { indices = { 6, 3, 0 } }, { { 7 } }, { { 3 } }, few))
    ordinary("Gather", { indices = { 6, 2, 0 } }, { { 7 } }, { { 3 } }, few)
  end)
end)

describe("Pad", function()
  local function padded(mode, before, after, length)
    length = length or 3
    return picks("Pad", { mode = mode, pads = { before, after } }, { { length } }, { { length + before + after } })
  end

  it("fills with zero or its operand", function()
    assert.equal("pad: z 0 1 2 z z", padded(nil, 1, 2))
    assert.equal("pad: 1 2 z", padded("constant", -1, 1))
    assert.equal("pad: z z", padded("constant", 1, 1, 0))
    local with_value = { { 2, 1 }, false, {} }
    assert.equal("pad: v 0 v 1", picks("Pad", { pads = { 1, 0 }, axes = { -1 } }, with_value, { { 2, 2 } }))
  end)

  it("crops first, and goes on for as long as it must", function()
    assert.equal("pad_from_input: 0 0 0 1 1", padded("edge", 2, 1, 2))
    assert.equal("pad_from_input: 1 0 1 2 1 0 1 2 1 0 1", padded("reflect", 5, 3))
    assert.equal("pad_from_input: 1 2 1 2 1 2 1", padded("wrap", -1, 5))
    assert.equal("pad_from_input: 0 0 0", padded("reflect", 1, 1, 1))
    assert.is_true(#compile("Pad", { mode = "reflect", pads = { 5000, 5001 } }, { { 3 } }, { { 10004 } }).moves <= 7)
  end)

  it("leaves alone what it cannot fill", function()
    assert.is_nil(padded("edge", 1, 1, 0))
    assert.is_nil(padded("symmetric", 1, 1))
    assert.is_nil(padded("constant", -4, 2))
    ordinary("Pad", { pads = { 1, 1 }, value = 1.5 }, { { 3 } }, { { 5 } })
    ordinary("Pad", { pads = { 1, 1 } }, { { 3 }, false, { 2 } }, { { 5 } })
    ordinary("Pad", { pads = { LEAST, MOST } }, { { 3 } }, { { 2 } })
  end)
end)

describe("Tile and Expand", function()
  it("repeat their input", function()
    assert.equal("tile: 0 0 1 1 0 0 1 1", picks("Tile", { repeats = { 2, 2 } }, { { 2, 1 } }, { { 4, 2 } }))
    assert.equal("tile: ", picks("Tile", { repeats = { MOST } }, { { 0 } }, { { 0 } }))
    assert.equal("expand: 0 0 1 1 0 0 1 1", picks("Expand", nil, { { 2, 1 } }, { { 2, 2, 2 } }))
    assert.equal("expand: 0 0 1 1", picks("Expand", { shape = { 2 } }, { { 2, 1 } }, { { 2, 2 } }))
  end)

  it("need shapes that agree", function()
    ordinary("Tile", { repeats = { MOST } }, { { 2 } }, { { 4 } })
    ordinary("Expand", nil, { { 2 } }, { { 4 } })
    ordinary("Expand", { shape = { 3 } }, { { 2, 1 } }, { { 2, 2 } })
  end)
end)

describe("DepthToSpace and SpaceToDepth", function()
  local deep, wide = { { 1, 8, 1, 1 } }, { { 1, 2, 2, 2 } }

  it("follow their mode", function()
    assert.equal("depth_to_space: 0 2 4 6 1 3 5 7", picks("DepthToSpace", { blocksize = 2 }, deep, wide))
    assert.equal("depth_to_space: 0 1 2 3 4 5 6 7", picks("DepthToSpace", { blocksize = 2, mode = "CRD" }, deep, wide))
    assert.equal("space_to_depth: 0 4 1 5 2 6 3 7", picks("SpaceToDepth", { blocksize = 2 }, wide, deep))
  end)

  it("need a block that fits", function()
    for _, attrs in ipairs { { blocksize = 0 }, { blocksize = MOST }, { blocksize = 2, mode = "RCD" } } do
      ordinary("DepthToSpace", attrs, deep, wide)
      ordinary("SpaceToDepth", attrs, wide, deep)
    end
  end)
end)
