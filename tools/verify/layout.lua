-- Where the elements of a request's tensors lie. The engine is what is being checked, so it is not asked.
local layout = {}

-- Around the tensors. A routine may read past an input, and a write there should be seen and not crash.
local MARGIN_BYTES = 4096

---@class Chip what the rules say about the memory
---@field dtypes table<string, { bits: integer, ctype: string? }>
---@field block_bytes integer
---@field ub integer
---@field usable_ub integer
---@field params table<string, any>

---@class Tensor sizes are floats until they are known to be small, because floats do not wrap
---@field name string
---@field position integer the first place among the inputs that has this name, from 1; 0 for the output
---@field shape number[]
---@field strides number[]
---@field width number elements in a row
---@field used_bytes number
---@field bytes number in whole blocks

---@class Layout
---@field element_bytes integer
---@field alignment integer
---@field axis integer from 1
---@field rows number
---@field output Tensor
---@field inputs Tensor[]
---@field distinct Tensor[] the inputs without repeats
---@field contiguous boolean

local function align(size, unit)
  return (size + unit - 1) // unit * unit
end

local function product(sizes, from, to)
  local result = 1.0
  for axis = from, to do
    result = result * sizes[axis]
  end
  return result
end

local formulas = {}

---The value of a size. A formula must be one that the engine accepted; it is then also a Lua expression.
---@param size integer|string
---@param values table<string, integer>
---@return number
function layout.evaluate(size, values)
  if type(size) == "number" then
    return size + 0.0
  end
  if not formulas[size] then
    local expression = string.gsub(size, "%f[%w_][%a_][%w_]*", function(word)
      return word ~= "align" and "(values['" .. word .. "'] + 0.0)" or nil
    end)
    formulas[size] = assert(load("local values, align = ... return 0.0 + " .. expression, "=size", "t", {}))
  end
  return formulas[size](values, align)
end

local function evaluate_all(sizes, values)
  local numbers = {}
  for axis, size in ipairs(sizes) do
    numbers[axis] = layout.evaluate(size, values)
  end
  return numbers
end

local function standard_strides(shape, line_unit)
  local strides = { [#shape] = 1.0, [#shape - 1] = align(shape[#shape], line_unit) }
  for axis = #shape - 2, 1, -1 do
    strides[axis] = strides[axis + 1] * shape[axis + 1]
  end
  return strides
end

-- The padding after the last line belongs to the tensor too.
local function elements_spanned(shape, strides)
  local span, with_padding = 1, 0
  for axis, extent in ipairs(shape) do
    span = span + (extent - 1) * strides[axis]
    with_padding = math.max(with_padding, extent * strides[axis])
  end
  return math.max(span, with_padding)
end

---The layout of a request whose tensors all have names, or nil if the values give a size that cannot be.
---@param chip Chip
---@param request table
---@param axis integer
---@param values table<string, integer>
---@return Layout?
function layout.of(chip, request, axis, values)
  local element_bytes = chip.dtypes[request.dtype].bits // 8
  local alignment = chip.block_bytes
  local possible = true
  local function tensor(given, position)
    local shape = evaluate_all(given.shape, values)
    local strides = given.strides and evaluate_all(given.strides, values)
      or standard_strides(shape, given.padded and chip.block_bytes // element_bytes or 1)
    possible = possible and math.min(table.unpack(shape)) >= 1 and math.min(table.unpack(strides)) >= 0
    local used_bytes = elements_spanned(shape, strides) * element_bytes
    return {
      name = given.name, position = position, shape = shape, strides = strides, width = product(shape, axis, #shape),
      used_bytes = used_bytes, bytes = align(used_bytes, alignment),
    }
  end
  local output, inputs, distinct, named = tensor(request.output, 0), {}, {}, {}
  for i, given in ipairs(request.inputs) do
    if not named[given.name] then
      named[given.name] = tensor(given, i)
      distinct[#distinct + 1] = named[given.name]
    end
    inputs[i] = named[given.name]
  end
  return possible and {
    element_bytes = element_bytes, alignment = alignment, axis = axis, rows = product(output.shape, 1, axis - 1),
    output = output, inputs = inputs, distinct = distinct, contiguous = request.contiguous_inputs == true,
  } or nil
end

local function largest_input(laid)
  local largest = 0
  for _, input in ipairs(laid.distinct) do
    largest = math.max(largest, input.bytes)
  end
  return largest
end

---The least memory that holds the tensors, each in whole blocks. Contiguous inputs are a constant distance apart.
---@param laid Layout
---@return number
function layout.footprint(laid)
  local total, largest = laid.output.bytes, largest_input(laid)
  for i, input in ipairs(laid.distinct) do
    total = total + (laid.contiguous and i < #laid.distinct and largest or input.bytes)
  end
  return total
end

---Offsets in the model's memory. Unless the plan gives them, inputs that are not promised to be contiguous lie out of
---order and unevenly apart.
---@param laid Layout
---@param scratch_bytes integer
---@param planned table<Tensor|"scratch"|"bytes"|"ub", number>? offsets in ub, the bytes that they take, and ub's size
---@return table<Tensor|"scratch", number> offsets, number size, number[] ub its offset and size
function layout.place(laid, scratch_bytes, planned)
  local margin = align(MARGIN_BYTES, laid.alignment)
  if planned then
    local offsets = {}
    for part, offset in pairs(planned) do
      offsets[part] = margin + offset
    end
    return offsets, planned.bytes + 2 * margin, { margin, planned.ub }
  end
  local order, distance = table.move(laid.distinct, 1, #laid.distinct, 1, {}), largest_input(laid)
  if not laid.contiguous and #order > 1 then
    order[1], order[2] = order[2], order[1]
  end
  local offsets, at = {}, margin
  for i, input in ipairs(order) do
    offsets[input] = at
    at = at + (laid.contiguous and distance or input.bytes + (1 + i * i % 7) * laid.alignment)
  end
  offsets[laid.output] = at + margin
  offsets.scratch = offsets[laid.output] + laid.output.bytes + margin
  local size = offsets.scratch + scratch_bytes + margin
  return offsets, size, { 0, size }
end

return layout
