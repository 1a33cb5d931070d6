-- The types of expressions, and the checking of plain values against declarations.
local faults = require "faults"
local tables = require "tables"

---@class Type
---@field name string
---@field item Type? of a list
---@field scope table? of a record
---@field choices table<string, any>? the only values that a word can have
---@field literal any? the value of a literal

local types = {
  integer = { name = "integer" },
  size = { name = "size" }, -- an integer, or a polynomial in symbols
  boolean = { name = "boolean" },
  word = { name = "word" },
  invalid = { name = "invalid" }, -- of something already reported; it fits everywhere
}

---@param item Type
---@return Type
function types.list(item)
  return { name = "list", item = item }
end

---@param t Type
---@return string
function types.describe(t)
  if t.name == "list" then
    return "a list"
  end
  return (t.name == "integer" and "an " or "a ") .. (t.scope and t.scope.name or t.name)
end

---The type that a declaration names. `records` gives the types of scopes.
---@param declaration table
---@param records table<string, Type>?
---@return Type
function types.declared(declaration, records)
  local item = string.match(declaration.type, "^list of (.*)")
  local name = item or declaration.type
  local t = declaration.choices and { name = "word", choices = tables.set(declaration.choices) }
    or records and records[name] or types[name] or types.word
  return item and types.list(t) or t
end

local checks = {}

function checks.integer(declaration, value)
  local integer = type(value) == "number" and math.tointeger(value)
  if not integer then
    return nil, "must be an integer, not " .. faults.show(value)
  elseif declaration.min and integer < declaration.min then
    return nil, string.format("must be at least %d, not %d", declaration.min, integer)
  elseif declaration.max and integer > declaration.max then
    return nil, string.format("must be at most %d, not %d", declaration.max, integer)
  end
  return integer
end

function checks.boolean(_, value)
  if type(value) ~= "boolean" then
    return nil, "must be true or false, not " .. faults.show(value)
  end
  return value
end

function checks.word(declaration, value)
  if type(value) ~= "string" then
    return nil, "must be a string, not " .. faults.show(value)
  elseif not utf8.len(value) or string.find(value, "\0", 1, true) then
    return nil, "must be UTF-8 text without zero bytes"
  end
  local choices = declaration.choices and tables.set(declaration.choices)
  if choices and not choices[value] then
    return nil, string.format("must be one of %s, not %s%s", table.concat(declaration.choices, ", "),
      faults.show(value), faults.suggest(value, choices))
  end
  return value
end
checks.text, checks.template = checks.word, checks.word

function checks.fields(_, value)
  if type(value) ~= "table" then
    return nil, "must be a table, not " .. faults.show(value)
  end
  local copy = {}
  for key, field in tables.sorted(value) do
    local check = checks[type(field) == "number" and "integer" or type(field) == "boolean" and "boolean" or "word"]
    copy[key] = check({}, field)
    if not checks.word({}, key) or copy[key] == nil then
      return nil, "must map names to integers, booleans or strings"
    end
  end
  return copy
end

---A copy of `value` if it fits the declaration, or nil and the problem.
---@param declaration table
---@param value any
---@return any, string?
function types.check(declaration, value)
  local check = checks[declaration.type]
  if check then
    return check(declaration, value)
  elseif type(value) ~= "table" or not tables.is_list(value) then
    return nil, "must be a list, not " .. faults.show(value)
  end
  local copy, check_item = {}, checks[string.match(declaration.type, "^list of (.*)")]
  for i, element in ipairs(value) do
    local checked, problem = check_item(declaration, element)
    if problem then
      return nil, "has an item that " .. problem
    end
    copy[i] = checked
  end
  return copy
end

return types
