-- All that a rule file can reach.
--
-- The step limit counts Lua instructions, so it cannot stop a C function. Hence nothing here lets a file catch an
-- error, set a metatable, match a pattern, or start a loop in C that its memory does not bound.
local faults = require "faults"
local native = require "native"
local tables = require "tables"
local types = require "types"

-- Asking for one of these, or for another of Lua's own globals, is no slip of the pen.
local WITHHELD = tables.set { "coroutine", "debug", "io", "os", "package" }

local sandbox = {
  loading = true,
  ---The rules that `rule` has made, by the token that it gave for each.
  rules = setmetatable({}, { __mode = "k" }),
}

---Stands for a misspelt global while files load. It absorbs every operation, so that the file runs to its end and its
---other faults are found too.
sandbox.unknown = {}
do
  local absorbing = { __newindex = function() end }
  for _, event in ipairs {
    "add", "sub", "mul", "div", "idiv", "mod", "pow", "unm", "shl", "shr", "concat", "index", "call",
  } do
    absorbing["__" .. event] = function()
      return sandbox.unknown
    end
  end
  setmetatable(sandbox.unknown, absorbing)
end

-- The text of a table or a function is its address, which differs between runs.
local function plain(value)
  if type(value) == "table" or type(value) == "function" then
    error("cannot turn " .. faults.show(value) .. " into text", 0)
  end
  return value
end

local strings = { len = string.len, lower = string.lower, upper = string.upper, sub = string.sub }

function strings.rep(text, count, separator)
  return #text + #(separator or "") == 0 and "" or string.rep(text, count, separator)
end

function strings.format(pattern, ...)
  if string.find(string.gsub(pattern, "%%%%", ""), "%%[-+ #%d.]*p") then
    error("format has no %p", 0)
  end
  local arguments = table.pack(...)
  for i = 1, arguments.n do
    plain(arguments[i])
  end
  return string.format(pattern, ...)
end

-- Methods of strings come from here, whoever calls them. So the engine's own Lua writes `string.find(s, ...)`.
getmetatable("").__index = strings

-- In Lua, where its steps are counted: a table of 62 items can claim a length of 2^62.
local function insert(list, ...)
  local position, value = #list + 1, ...
  if select("#", ...) > 1 then
    position, value = ...
  end
  for i = #list, position, -1 do
    list[i + 1] = list[i]
  end
  list[position] = value
end

-- The items become text in Lua too, for that is slow enough to matter.
local function concat(list, separator, first, last)
  local texts = {}
  for i = first or 1, last or #list do
    texts[#texts + 1] = list[i] .. ""
  end
  return table.concat(texts, separator)
end

-- Lua reads digits of any base but ten modulo 2^64.
local function to_number(text, ...)
  local value, base = tonumber(text, ...), ... or 16
  local digits = math.type(value) == "integer" and type(text) == "string"
    and (... and text or string.match(text, "[xX](.*)"))
  local magnitude = 0
  for digit in string.gmatch(digits or "", "%w") do
    if magnitude > (math.maxinteger - tonumber(digit, base)) // base then
      error(faults.show(text) .. " does not fit 64 bits", 0)
    end
    magnitude = magnitude * base + tonumber(digit, base)
  end
  return value
end

local GLOBALS = {
  KiB = types.UNITS.KiB, MiB = types.UNITS.MiB, GiB = types.UNITS.GiB,
  assert = assert, error = error, ipairs = ipairs, pairs = tables.sorted, tonumber = to_number, type = type,
  tostring = function(value)
    return tostring(plain(value))
  end,
  string = strings,
  table = { concat = concat, insert = insert },
  math = {
    abs = math.abs, ceil = math.ceil, floor = math.floor, max = math.max, min = math.min,
    maxinteger = math.maxinteger, tointeger = math.tointeger, type = math.type,
  },
}

local function copy(value)
  if type(value) ~= "table" then
    return value
  end
  local own = {}
  for name, member in pairs(value) do
    own[name] = member
  end
  return own
end

---Fresh globals for one rule file, each copied when it is first read.
---@param file string
---@return table
function sandbox.environment(file)
  local function rule(name)
    local place = { file = file, line = native.calling_line() }
    return function(body)
      local token = {}
      sandbox.rules[token] = { name = name, place = place, body = body }
      return token
    end
  end
  local function missing(globals, name)
    if GLOBALS[name] then
      globals[name] = copy(GLOBALS[name])
      return globals[name]
    end
    local message, near = faults.show(name) .. " does not exist in rule files", faults.suggest(name, globals, GLOBALS)
    if not sandbox.loading or WITHHELD[name] or _G[name] then
      error(message .. near, 0)
    end
    faults.add({ file = file, line = native.calling_line() }, "%s%s", message,
      near ~= "" and near or "; a word or a formula needs quotes")
    return sandbox.unknown
  end
  return setmetatable({ rule = rule }, { __index = missing })
end

return sandbox
