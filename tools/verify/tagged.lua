-- Spaces whose bytes are tagged with what was last written there. Bytes between two ends of pieces share one tag.
local tagged = {}

---@class Piece bytes that are written together
---@field name string
---@field space string
---@field offset integer
---@field size integer
---@field born integer? the tick at which it was written

---@class Tagged
---@field private tick integer
---@field private ticks integer[] by stretch: when it was last written
---@field private writers Piece[] by stretch
---@field private stretches table<Piece, integer[]> the first and the last of each piece
local Tagged = {}
Tagged.__index = Tagged

---@param pieces Piece[] all that will be read or written
---@return Tagged
function tagged.new(pieces)
  local ends, position_of, count = {}, {}, 0
  for _, piece in ipairs(pieces) do
    ends[piece.space] = ends[piece.space] or {}
    ends[piece.space][piece.offset], ends[piece.space][piece.offset + piece.size] = true, true
  end
  for space, addresses in pairs(ends) do
    local sorted = {}
    for address in pairs(addresses) do
      sorted[#sorted + 1] = address
    end
    table.sort(sorted)
    position_of[space] = {}
    for _, address in ipairs(sorted) do
      count = count + 1
      position_of[space][address] = count
    end
  end
  local memory = setmetatable({ tick = 0, ticks = {}, writers = {}, stretches = {} }, Tagged)
  for stretch = 1, count do
    memory.ticks[stretch] = 0
  end
  for _, piece in ipairs(pieces) do
    local positions = position_of[piece.space]
    memory.stretches[piece] = { positions[piece.offset], positions[piece.offset + piece.size] - 1 }
  end
  return memory
end

---@param piece Piece
function Tagged:write(piece)
  self.tick = self.tick + 1
  piece.born = self.tick
  for stretch = self.stretches[piece][1], self.stretches[piece][2] do
    self.ticks[stretch], self.writers[stretch] = self.tick, piece
  end
end

---Has a piece stand for what lies there now, as a view does.
---@param piece Piece
function Tagged:adopt(piece)
  piece.born = self.tick
end

---Why the piece is not there, if it is not.
---@param piece Piece
---@return string?
function Tagged:damage(piece)
  if not piece.born then
    return "nothing has written it yet"
  end
  local ticks = self.ticks
  for stretch = self.stretches[piece][1], self.stretches[piece][2] do
    if ticks[stretch] > piece.born then
      return self.writers[stretch].name .. " has been written over it"
    end
  end
end

return tagged
