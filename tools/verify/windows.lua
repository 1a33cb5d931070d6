-- The rows that an op in stripes reads: as its plan says, and as follows from what the op is.
local fields = require "verify.fields"
local ops = require "verify.ops"

local windows = {}

local require_that, list_at, number_at = fields.require_that, fields.list_at, fields.number_at

local MAX_MOVED_ELEMENTS = 1 << 24

-- By domain and type: the first axis that a kernel slides along, and where the weights have its size, if there are any.
local FILTER, POOL = { axis = 1, weights_axis = 1 }, { axis = 1 }
local ONNX_FILTER, ONNX_POOL = { axis = 2, weights_axis = 2 }, { axis = 2 }
local SLIDING = {
  tflite = {
    CONV_2D = FILTER, DEPTHWISE_CONV_2D = FILTER, TRANSPOSE_CONV = { axis = 1, weights_axis = 1, transposed = true },
    AVERAGE_POOL_2D = POOL, MAX_POOL_2D = POOL, L2_POOL_2D = POOL,
  },
  [""] = {
    Conv = ONNX_FILTER, ConvInteger = ONNX_FILTER, ConvTranspose = { axis = 2, weights_axis = 2, transposed = true },
    AveragePool = ONNX_POOL, MaxPool = ONNX_POOL, LpPool = ONNX_POOL,
  },
}

---The first and the last row of an input that the plan has an output row read. They may lie in the padding.
---@param window table
---@param y integer
---@return integer, integer
function windows.stated(window, y)
  local first = window.starts and number_at(window.starts, y + 1)
    or y * (window.stride and number_at(window, "stride", 0) or 0) - (window.pad and number_at(window, "pad") or 0)
  return first, first + (number_at(window, "size", 1) - 1) * number_at(window, "dilation", 1)
end

local function check_sliding(op, tensors, input, output, reads)
  local kind = (SLIDING[op.domain == "ai.onnx" and "" or op.domain or ""] or {})[op.type]
  local attrs = type(op.attrs) == "table" and op.attrs or {}
  if not kind or input.axis ~= output.axis or input.axis < kind.axis or (attrs.auto_pad or "NOTSET") ~= "NOTSET" then
    return
  end
  local k = input.axis - kind.axis + 1
  local function attribute(name, default)
    return attrs[name] and number_at(attrs[name], k, 0) or default
  end
  local size = kind.weights_axis and number_at(list_at(tensors[op.inputs[2]], "shape"), kind.weights_axis + k, 1)
    or attribute("kernel_shape", 1)
  local stride, dilation, pad = attribute("strides", 1), attribute("dilations", 1), attribute("pads", 0)
  local from, to = kind.transposed and input or output, kind.transposed and output or input
  for y = 0, from.count - 1 do
    for tap = 0, math.min(size, pad + to.count) - 1 do
      local row = y * stride - pad + tap * dilation
      if row >= 0 and row < to.count then
        reads(0, kind.transposed and y or row, kind.transposed and row or y)
      end
    end
  end
end

local function check_move(move, element_bytes, input, output, reads)
  local function walk(axis, from, to)
    for i = 0, move.extents[axis] - 1 do
      local source, target = from + i * move.source_strides[axis], to + i * move.strides[axis]
      if axis < #move.extents then
        walk(axis + 1, source, target)
      else
        reads(move.input, source * element_bytes // input.bytes % input.count,
          target * element_bytes // output.bytes % output.count)
      end
    end
  end
  walk(1, move.source_offset, move.offset)
end

---Raises a fault if a convolution, a pool or an op with moves needs a row that its window leaves out.
---@param planned table the op in the plan
---@param op table the op in the graph
---@param tensors table<string, table> those of the graph
---@param cut table<string, Stored> the tensors in the arena
function windows.check(planned, op, tensors, cut)
  local function is_cut(position)
    return list_at(planned.windows, position + 1).size and cut[planned.inputs[position + 1]]
  end
  local function reads(position, row, y)
    local first, last = windows.stated(planned.windows[position + 1], y)
    require_that(row >= first and row <= last,
      'row %d of op "%s" needs row %d of "%s", but its window has rows %d to %d',
      y, planned.name, row, planned.inputs[position + 1], first, last)
  end
  if planned.sums then
    return
  elseif is_cut(0) and cut[planned.outputs[1]] then
    check_sliding(op, tensors, is_cut(0), cut[planned.outputs[1]], reads)
  end
  local moving = ops.read(planned)
  for _, move in ipairs(moving.moves) do
    local output, elements = moving.operands[moving.input_count + move.output + 1], 1.0
    for _, extent in ipairs(move.extents) do
      elements = elements * extent
    end
    local input = move.input and is_cut(move.input)
    if input and cut[output.name] and #move.extents > 0 and elements <= MAX_MOVED_ELEMENTS then
      check_move(move, output.bits // 8, input, cut[output.name], reads)
    end
  end
end

return windows
