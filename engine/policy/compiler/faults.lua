-- Mistakes in rule files. They are collected, not thrown, so that one run reports them all.
local native = require "native"

---@alias Place { file: string, line: integer }

local MAX_FAULTS = 200

local faults = { list = {} }

---`file:line`, or the file alone if there is no line.
---@param place Place
---@return string
function faults.where(place)
  return place.line > 0 and place.file .. ":" .. place.line or place.file
end

---@param place Place
---@param format string
---@param ... any
function faults.add(place, format, ...)
  local list = faults.list
  if #list <= MAX_FAULTS then
    local message = #list < MAX_FAULTS and string.format(format, ...) or "too many faults; the rest are not shown"
    list[#list + 1] = { file = place.file, line = place.line, message = message }
  end
  faults.count = faults.count + 1
end
faults.count = 0

---`; did you mean "x"?` for the key of `known` that is nearest to `wrong`, or "".
---@param wrong any
---@param ... table<string, any>
---@return string
function faults.suggest(wrong, ...)
  return type(wrong) == "string" and faults.count < MAX_FAULTS and native.suggest(wrong, ...) or ""
end

---A value as a message shows it.
---@param value any
---@return string
function faults.show(value)
  if type(value) == "string" then
    return '"' .. string.gsub(string.sub(value, 1, 100), "%c", " ") .. '"'
  elseif type(value) == "table" or type(value) == "function" then
    return "a " .. type(value)
  end
  return tostring(value)
end

---The faults by file and line, each once.
---@return { file: string, line: integer, message: string }[]
function faults.sorted()
  table.sort(faults.list, function(a, b)
    if a.file ~= b.file then
      return native.before(a.file, b.file)
    end
    return a.line < b.line or a.line == b.line and native.before(a.message, b.message)
  end)
  local distinct = {}
  for _, fault in ipairs(faults.list) do
    local last = distinct[#distinct] or {}
    if fault.file ~= last.file or fault.line ~= last.line or fault.message ~= last.message then
      table.insert(distinct, fault)
    end
  end
  return distinct
end

return faults
