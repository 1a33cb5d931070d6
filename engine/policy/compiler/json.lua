-- JSON for trace events and descriptions.
local native = require "native"
local tables = require "tables"

local LIST = {}
local ESCAPED = '\0-\31"\\'
local ONE_ESCAPED, NONE_ESCAPED = "[" .. ESCAPED .. "]", "^[^" .. ESCAPED .. "]*$"

local json = {}

---Marks a table as a list, so that it is one even when empty.
---@param list any[]
---@return any[]
function json.list(list)
  return setmetatable(list, LIST)
end

local function escape(character)
  return string.format("\\u%04x", string.byte(character))
end

---@param value any
---@return string
function json.encode(value)
  if type(value) == "string" then
    local is_plain = string.find(value, NONE_ESCAPED) -- gsub would start a match at every byte
    return '"' .. (is_plain and value or string.gsub(value, ONE_ESCAPED, escape)) .. '"'
  elseif math.type(value) == "float" then
    return math.abs(value) < math.huge and native.real_text(value) or "null"
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local parts = {}
  if #value > 0 or getmetatable(value) == LIST then
    for i, item in ipairs(value) do
      parts[i] = json.encode(item)
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, item in tables.sorted(value) do
    parts[#parts + 1] = json.encode(key) .. ":" .. json.encode(item)
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

return json
