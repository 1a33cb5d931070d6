-- The bytes of tensors, in hex: made up for a network's inputs, and read back as elements.
local samples = {}

samples.KINDS = { "noise", "a smooth pattern", "extremes" }

local FORMATS = {
  int8 = "i1", uint8 = "I1", int16 = "i2", uint16 = "I2", int32 = "i4", uint32 = "I4", int64 = "i8", float32 = "f",
  float64 = "d",
}
local TO_HEX, FROM_HEX = {}, {}
for byte = 0, 255 do
  local hex = string.format("%02x", byte)
  TO_HEX[string.char(byte)], FROM_HEX[hex] = hex, string.char(byte)
end

-- A level from 0 to 255. Noise averages out in a deep network, so the pattern is what stirs its later layers.
local function level_of(case, index, width, channels, phase)
  local wave = (3 * (index // channels % width) + 5 * (index // (channels * width)) + 37 * (index % channels) + phase)
  return case == 1 and math.random(0, 255) or case == 2 and math.min(wave % 510, 510 - wave % 510)
    or 255 * math.random(0, 1)
end

-- Floats reach past the usual range of -1 to 1 only among the extremes. Other types have any bytes.
local function element_of(dtype, case, level)
  if dtype == "float32" then
    return string.pack("<f", (level + math.random() - 128) / (case == 3 and 32 or 128))
  end
  return string.char(dtype == "int8" and level ~ 128 or dtype == "bool" and level // 128 or level)
end

---A tensor's bytes for each case in turn.
---@param tensor Tensor
---@param size integer
---@param cases integer
---@return string
function samples.make(tensor, size, cases)
  local shape, elements, phase = tensor.shape, {}, math.random(0, 509)
  local channels, width = #shape >= 3 and shape[#shape] or 1, shape[#shape >= 3 and #shape - 1 or #shape] or 1
  for case = 1, cases do
    for index = 0, size // (tensor.dtype == "float32" and 4 or 1) - 1 do
      elements[#elements + 1] = element_of(tensor.dtype, case, level_of(case, index, width, channels, phase))
    end
  end
  return (string.gsub(table.concat(elements), ".", TO_HEX))
end

local function value_of(dtype, hex)
  local format = FORMATS[dtype]
  local value = format and string.unpack("<" .. format, (string.gsub(hex, "..", FROM_HEX)))
  return value and string.format(math.type(value) == "float" and "%.9g" or "%d", value) or "0x" .. hex
end

---Where two different contents of a tensor first differ.
---@param tensor Tensor
---@param got string
---@param expected string
---@return { element: integer[], got: string, expected: string, wrong: integer, elements: integer }
function samples.difference(tensor, got, expected)
  local found = { element = {}, wrong = 0, elements = 1 }
  for _, extent in ipairs(tensor.shape) do
    found.elements = found.elements * extent
  end
  local digits, rest = math.max(#got // found.elements, 1), 0
  for index = found.elements - 1, 0, -1 do
    local from, to = index * digits + 1, (index + 1) * digits
    local ours, theirs = string.sub(got, from, to), string.sub(expected, from, to)
    if ours ~= theirs then
      found.wrong, rest, found.got, found.expected = found.wrong + 1, index, ours, theirs
    end
  end
  for axis = #tensor.shape, 1, -1 do
    table.insert(found.element, 1, rest % tensor.shape[axis])
    rest = rest // tensor.shape[axis]
  end
  found.got, found.expected = value_of(tensor.dtype, found.got), value_of(tensor.dtype, found.expected)
  return found
end

return samples
