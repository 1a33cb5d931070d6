-- Chooses values for the symbols of a request.
local layout = require "verify.layout"

local bindings = {}

-- Equal values make undecided widths match, and large ones cross the thresholds that routines test at run time.
local STYLES = { { most = 1 }, { most = 9, equal = true }, { most = 9 }, { most = 90 }, { most = 200, equal = true } }
local ATTEMPTS, SEARCHED_VALUES, MAX_VALUE = 24, 128, 0xffffffff

-- Chosen values should not be what takes a routine past its run-time limits.
local MODEST_BYTES, MODEST_SMALL_TAIL_PITCH, SCRATCH_UNIT, BLOCKS_PER_COLUMN = 65536, 96, 16384, 32

-- Two formulas that agree at several large random points are taken to be the same.
local function concat_axis(request, symbols)
  for axis, extent in ipairs(request.output.shape) do
    for _ = 1, 4 do
      local values = {}
      for _, symbol in ipairs(symbols) do
        values[symbol] = math.random(1000, 9999)
      end
      if layout.evaluate(extent, values) ~= layout.evaluate(request.inputs[1].shape[axis], values) then
        return axis
      end
    end
  end
end

local function excess(request, axis, values)
  local sum = -layout.evaluate(request.output.shape[axis], values)
  for _, input in ipairs(request.inputs) do
    sum = sum + layout.evaluate(input.shape[axis], values)
  end
  return sum
end

-- Changes one symbol so that the inputs add up to the output. Most sums are linear in it; the others are searched.
local function solve_for(symbol, request, axis, values)
  local drawn = values[symbol]
  local function excess_at(value)
    values[symbol] = value
    return excess(request, axis, values)
  end
  local at_one = excess_at(1)
  local root = math.tointeger(1 + at_one / (at_one - excess_at(2)))
  if root and root >= 1 and root <= MAX_VALUE and excess_at(root) == 0 then
    return true
  end
  for value = 1, SEARCHED_VALUES do
    if excess_at(value) == 0 then
      return true
    end
  end
  values[symbol] = drawn
  return false
end

local function draw(request, axis, free, fixed, most, equal)
  local values, shared = {}, math.random((most + 1) // 2, most)
  for symbol, value in pairs(fixed) do
    values[symbol] = value
  end
  for _, symbol in ipairs(free) do
    values[symbol] = equal and shared or math.random(most)
  end
  local adds_up = excess(request, axis, values) == 0
  for i = #free, 1, -1 do -- the output's own symbols come last
    adds_up = adds_up or solve_for(free[i], request, axis, values)
  end
  return adds_up and values or nil
end

local function is_modest(request, laid, scratch_bytes)
  local columns = scratch_bytes >= SCRATCH_UNIT
    and scratch_bytes // SCRATCH_UNIT * SCRATCH_UNIT // (BLOCKS_PER_COLUMN * laid.alignment)
  local row_pitch = laid.output.used_bytes / laid.element_bytes / laid.rows
  return layout.footprint(laid) <= MODEST_BYTES
    and (not request.small_tail or row_pitch <= (columns or MODEST_SMALL_TAIL_PITCH))
end

---A few different bindings under which the inputs add up to the output. The list is empty if none was found.
---@param chip Chip
---@param request table
---@param symbols string[]
---@param fixed table<string, integer> the values that the user gave
---@param scratch_bytes integer
---@return { values: table<string, integer>, layout: Layout }[]
function bindings.choose(chip, request, symbols, fixed, scratch_bytes)
  local free, chosen, seen, smallest = {}, {}, {}, nil
  for _, symbol in ipairs(symbols) do
    free[#free + 1] = not fixed[symbol] and symbol or nil
  end
  local axis = concat_axis(request, symbols)
  local function try(most, equal)
    local values = draw(request, axis, free, fixed, most, equal)
    local laid = values and layout.of(chip, request, axis, values)
    if not laid then
      return false
    end
    local binding, key = { values = values, layout = laid }, ""
    smallest = smallest and smallest.layout.output.bytes <= laid.output.bytes and smallest or binding
    for _, symbol in ipairs(free) do
      key = key .. " " .. values[symbol]
    end
    if seen[key] or not is_modest(request, laid, scratch_bytes) then
      return false
    end
    seen[key], chosen[#chosen + 1] = true, binding
    return true
  end
  for _, style in ipairs(not axis and {} or #free == 0 and { STYLES[1] } or STYLES) do
    for attempt = 0, style.most > 1 and ATTEMPTS - 1 or 0 do
      if try(math.max(1, style.most >> (attempt // 4)), style.equal) then
        break
      end
    end
  end
  return #chosen > 0 and chosen or { smallest }
end

return bindings
