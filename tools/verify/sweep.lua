-- Random concat requests. They know nothing of the target's variants, so that a user's own variants are reached too,
-- and they are small enough that only the rules can take a routine past its limits.
local common = require "cli.common"

local sweep = {}

local random = math.random

local ELEMENT_BYTES = { 2, 1, 4, 8, 16 }
local LIKELY_THRESHOLDS = { 256, 128, 64, 512, 32, 16, 1024 } -- bytes in a row; the likeliest come first
local MAX_THRESHOLD = 2048
local MIN_TURNS = 20 -- before giving up on a target that refuses everything
local SMALL_TAIL_BYTES = 48000 -- more than one pass of a small tail, and few enough to fit ub with its scratch

local function pick(list)
  return list[random(#list)]
end

local function chance(percent)
  return random(100) <= percent
end

local function cycle(list, turn)
  return list[turn % #list + 1]
end

local function several(count, make)
  local list = {}
  for i = 1, count do
    list[i] = make(i)
  end
  return list
end

local function copies(count, value)
  return several(count, function() return value end)
end

local function up_to(count, most)
  return several(count, function() return random(most) end)
end

local function few_rows()
  return pick { 1, 2, 3, 7, 16, 17 }
end

-- A width just over, at, or just under a threshold. Successive turns go through them all.
local function near_threshold(draw)
  local side = cycle({ 1, 0, -1 }, draw.turn // #draw.thresholds)
  return math.max(1, cycle(draw.thresholds, draw.turn) // draw.bytes + side)
end

-- Each family gives the extents on the concat axis, and whatever else sets it apart.
local FAMILIES = {
  function() -- anything
    return { extents = up_to(random(2, 6), 40), contiguous = chance(30) }
  end,
  function(draw) -- equal widths around a threshold
    local shared = chance(30)
    local extents = copies(random(2, 4), near_threshold(draw))
    return { extents = extents, outer = { random(7) }, contiguous = not shared, one_name = shared }
  end,
  function(draw) -- one flat row around a threshold
    local extents = up_to(random(2, 5), 32 // draw.bytes)
    extents[random(#extents)] = near_threshold(draw)
    return { extents = extents, outer = { 1 }, flat = true }
  end,
  function(draw) -- whole blocks
    local unit = pick { 32, 32, 64 } // draw.bytes
    local extents = several(random(2, 5), function(i)
      return draw.turn % 3 == 2 and unit .. "*w" .. i or unit * random(4)
    end)
    return { extents = extents, contiguous = chance(30) }
  end,
  function(draw) -- symbolic widths that are equal, or may be
    local extents = several(random(2, 4), function(i)
      return draw.turn % 2 == 0 and "w" or pick { "w" .. i, "w" .. i, "2*w" .. i, "w+1", "align(w,4)", 3 }
    end)
    return { extents = extents, contiguous = draw.turn % 5 < 4, open_sum = chance(30) }
  end,
  function(draw) -- a small tail
    local unit = pick { 1, 1, 2, 4, 8 }
    local extents = several(random(2, 5), function() return draw.turn % 4 == 3 and 1 or unit * random(16 // unit) end)
    return { extents = extents, small_tail = true, padded = chance(40), padded_output = chance(25) }
  end,
  function() -- a small tail of symbolic width
    local extents = several(random(2, 4), function(i) return i == 1 and "w" or pick { "w", "v", "2*v", random(5) } end)
    return { extents = extents, small_tail = true, padded = chance(40), padded_output = chance(25) }
  end,
  function() -- padded lines
    local extents = up_to(random(2, 5), 70)
    extents[1] = chance(25) and "w" or extents[1]
    return { extents = extents, padded = chance(60) or "some" }
  end,
  function(draw) -- two inputs with short rows
    local most = math.max(2, pick { 8, 16, 32, 64 } // draw.bytes)
    local extents = chance(50) and copies(2, random(most)) or up_to(2, most)
    return { extents = extents, contiguous = chance(50) }
  end,
  function(draw) -- an inner axis, so that a row has several lines
    return {
      extents = up_to(random(2, 3), 3), inner = { pick { 1, 2, 3, 5, 8, 32 // draw.bytes, "n" } },
      padded = chance(50), small_tail = chance(30), contiguous = chance(30),
    }
  end,
  function() -- equal widths: of one tensor, of tensors that repeat, or of tensors that lie apart
    local kind = random(4)
    return {
      extents = copies(random(3, 6), random(12)), one_name = kind == 1, repeats = kind == 2,
      contiguous = kind == 2 or kind == 3,
    }
  end,
  function(draw) -- a small tail of several passes, or many inputs
    if draw.turn % 2 == 1 then
      return { extents = up_to(random(9, 20), 4), small_tail = chance(50) }
    end
    local extents, width = up_to(random(2, 4), 9), 0
    for _, extent in ipairs(extents) do
      width = width + extent
    end
    local rows = SMALL_TAIL_BYTES // (width * draw.bytes)
    return { extents = extents, outer = { rows }, small_tail = true, padded = chance(40) }
  end,
  function(draw) -- unequal widths around a threshold
    local extents = up_to(random(2, 3), 20)
    extents[random(#extents)] = near_threshold(draw)
    return { extents = extents, padded = chance(30), contiguous = chance(30) }
  end,
}

local function total_of(extents)
  local constant, terms = 0, {}
  for _, extent in ipairs(extents) do
    constant = constant + (math.type(extent) and extent or 0)
    terms[#terms + 1] = not math.type(extent) and extent or nil
  end
  return #terms == 0 and constant or table.concat(terms, "+") .. (constant > 0 and "+" .. constant or "")
end

local function request_of(form, dtype, all_padded)
  local outer = form.outer or chance(20) and { "rows" } or chance(20) and { 2, random(5) } or { few_rows() }
  local function tensor(extent, padded, name)
    local shape = { table.unpack(outer) }
    shape[#shape + 1] = extent
    shape[#shape + 1] = form.inner and form.inner[1]
    return { name = name, shape = shape, padded = (padded or all_padded) or nil, strides = form.flat and { 0, 1 } }
  end
  local inputs = several(#form.extents, function(i)
    local name = (form.one_name or form.repeats and i ~= 2) and "a" or nil
    return tensor(form.extents[i], form.padded == true or form.padded and chance(50), name)
  end)
  local total = total_of(form.extents)
  return {
    op = "concat", dtype = dtype, inputs = inputs,
    output = tensor(form.open_sum and not math.type(total) and "total" or total, form.padded_output),
    contiguous_inputs = form.contiguous or nil, small_tail = form.small_tail or nil,
    tmp_buffer = chance(10) and random(9) or nil,
  }
end

local function dtypes_by_bytes(chip)
  local sizes, dtypes = {}, {}
  for _, name in ipairs(common.keys(chip.dtypes)) do
    local bytes = chip.dtypes[name].bits // 8
    if chip.dtypes[name].ctype then
      dtypes[bytes] = dtypes[bytes] or {}
      table.insert(dtypes[bytes], name)
    end
  end
  for _, bytes in ipairs(ELEMENT_BYTES) do
    sizes[#sizes + 1] = dtypes[bytes] and bytes or nil
  end
  return sizes, dtypes
end

-- A parameter that counts bytes may be a threshold too.
local function thresholds_of(chip)
  local thresholds, listed = {}, {}
  local function add(bytes)
    if math.type(bytes) == "integer" and bytes > 0 and bytes <= MAX_THRESHOLD and not listed[bytes] then
      thresholds[#thresholds + 1], listed[bytes] = bytes, true
    end
  end
  for _, bytes in ipairs(LIKELY_THRESHOLDS) do
    add(bytes)
  end
  for _, name in ipairs(common.keys(chip.params)) do
    add(string.find(name, "_bytes$") and chip.params[name])
  end
  return thresholds
end

---Offers requests to `take`, which says whether the rules accepted one, until `count` were or that seems hopeless.
---@param chip Chip
---@param count integer
---@param take fun(request: table): boolean
function sweep.offer(chip, count, take)
  local sizes, dtypes = dtypes_by_bytes(chip)
  local thresholds, turn, taken = thresholds_of(chip), 0, 0
  while #sizes > 0 and taken < count and turn < math.max(count, MIN_TURNS) and (taken > 0 or turn < MIN_TURNS) do
    for _, family in ipairs(FAMILIES) do
      local bytes = cycle(sizes, turn + turn // #sizes)
      local form, dtype = family { turn = turn, bytes = bytes, thresholds = thresholds }, pick(dtypes[bytes])
      -- Some routines take only padded tensors, so a refused form gets a second chance as that.
      if taken < count and (take(request_of(form, dtype)) or take(request_of(form, dtype, true))) then
        taken = taken + 1
      end
    end
    turn = turn + 1
  end
end

return sweep
