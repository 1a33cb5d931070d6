-- The types of expressions, and the checking of plain values against declarations.
local faults = require "faults"
local tables = require "tables"

---@class Type
---@field name string
---@field item Type? of a list
---@field scope table? of a record of facts
---@field members { name: string, type: Type }[]? of a record that an expression writes, a "struct", by name
---@field choices table<string, any>? the only values that a word can have
---@field from_graph boolean? a word that may be any text from a graph
---@field empty boolean? the list `[]`, which fits any other
---@field fact Fact? whose value a word is
---@field literal any? the value of a literal

local types = {
  integer = { name = "integer" },
  size = { name = "size" }, -- an integer, or a polynomial in symbols
  real = { name = "real" },
  array = { name = "array" },
  boolean = { name = "boolean" },
  word = { name = "word" },
  graph_text = { name = "word", from_graph = true },
  invalid = { name = "invalid" }, -- of something already reported; it fits everywhere
}

---What sizes can be written in: in rule files, in expressions and after `--set`.
types.UNITS = { KiB = 1 << 10, MiB = 1 << 20, GiB = 1 << 30 }

---@param item Type
---@return Type
function types.list(item)
  return { name = "list", item = item }
end

---@param t Type
---@return string
function types.describe(t)
  if t.name == "list" then
    return t.empty and "an empty list" or "a list of " .. string.match(types.describe(t.item), " (.*)")
  elseif t.members then
    local names = {}
    for i, member in ipairs(t.members) do
      names[i] = member.name
    end
    return "a record {" .. table.concat(names, ", ") .. "}"
  end
  local name = t.scope and t.scope.name or t.name
  return (string.find(name, "^[aeiou]") and "an " or "a ") .. name
end

local NUMBERS = { integer = 1, size = 2, real = 3 } -- each can stand for those after it

-- A field is never widened.
local function common_struct(a, b)
  local members = {}
  for i, member in ipairs(a.members) do
    local other = b.members[i] or {}
    local t = other.name == member.name and types.common(member.type, other.type)
    if not t or types.is_widened(member.type, t) or types.is_widened(other.type, t) then
      return nil
    end
    members[i] = { name = member.name, type = t }
  end
  return #members == #b.members and { name = "struct", members = members } or nil
end

---The type that both fit, or nil.
---@param a Type
---@param b Type
---@return Type?
function types.common(a, b)
  if a == b and a.members then
    return a
  elseif a == types.invalid or b == types.invalid then
    return types.invalid
  elseif NUMBERS[a.name] and NUMBERS[b.name] then
    return types[NUMBERS[a.name] > NUMBERS[b.name] and a.name or b.name]
  elseif a.name ~= b.name or a.scope ~= b.scope then
    return nil
  elseif a.item and (a.empty or b.empty) then
    local item = a.empty and b.item or a.item
    return { name = "list", item = item, empty = a.empty and b.empty }
  elseif a.item then
    local item = types.common(a.item, b.item)
    return item and types.list(item)
  elseif a.members then
    return common_struct(a, b)
  elseif a.from_graph or b.from_graph then
    return types.graph_text
  end
  return types[a.name] or a
end

---The type of the items at the bottom of nested lists; for anything else, the type itself.
---@param t Type
---@return Type
function types.leaf(t)
  return t.item and types.leaf(t.item) or t
end

---Whether a value holds integers where the other type has reals.
---@param t Type
---@param wanted Type
---@return boolean
function types.is_widened(t, wanted)
  return types.leaf(wanted) == types.real and types.leaf(t) ~= types.real and not t.empty
end

local PRINTABLE = tables.set { "integer", "size", "real", "word", "boolean", "array", "invalid" }

---@param t Type
---@return boolean
function types.is_printable(t)
  return PRINTABLE[(t.item or t).name] == true
end

---The type without what is known of one value, such as that it is a literal.
---@param t Type
---@return Type
function types.general(t)
  return types.common(t, t)
end

---Text that is the same for two types just if they are.
---@param t Type
---@return string
function types.spelling(t)
  if t.item then
    return t.empty and "[]" or "[" .. types.spelling(t.item) .. "]"
  elseif t.members then
    local parts = {}
    for i, member in ipairs(t.members) do
      parts[i] = member.name .. ": " .. types.spelling(member.type)
    end
    return "{" .. table.concat(parts, ", ") .. "}"
  end
  return t.from_graph and "text from a graph" or t.scope and t.scope.name or t.name
end

---Whether a value can stand where another type is wanted, perhaps after it is widened.
---@param t Type
---@param wanted Type
---@return boolean
function types.fits(t, wanted)
  local common = types.common(t, wanted)
  local leaf = common and types.leaf(common)
  return leaf ~= nil and (leaf == types.invalid or leaf.name == types.leaf(wanted).name)
end

---Whether only the rules' formulas tell the declared type. It is then kept as the declaration's `inferred`.
---@param declaration table
---@return boolean
function types.is_inferred(declaration)
  return declaration.type == "record" or declaration.type == "list of record"
end

---The type that a declaration names. `known` gives the types of scopes, and the sets that `among` names.
---@param declaration table
---@param known table<string, table>?
---@param name string? a part of the declaration's type
---@return Type
function types.declared(declaration, known, name)
  name = name or declaration.type
  local item = not types[name] and string.match(name, "^list of (.*)")
  if declaration.inferred then
    return declaration.inferred
  elseif name == "record" then
    return { name = "struct", members = {} }
  elseif item then
    return types.list(types.declared(declaration, known, item))
  elseif declaration.choices or declaration.among then
    local choices = declaration.among and known[declaration.among] or tables.set(declaration.choices)
    return { name = "word", choices = choices }
  elseif declaration.from_graph then
    return types.graph_text
  end
  return known and known[name] or types[name] or types.word
end

local checks = {}

local function within_bounds(declaration, number)
  if declaration.min and number < declaration.min then
    return nil, string.format("must be at least %d, not %s", declaration.min, number)
  elseif declaration.max and number > declaration.max then
    return nil, string.format("must be at most %d, not %s", declaration.max, number)
  end
  return number
end

function checks.real(declaration, value)
  local is_finite = type(value) == "number" and math.abs(value) < math.huge
  if not is_finite then
    return nil, "must be a finite number, not " .. faults.show(value)
  end
  return within_bounds(declaration, value * 1.0)
end

function checks.integer(declaration, value)
  local integer = type(value) == "number" and math.tointeger(value)
  if not integer then
    return nil, "must be an integer, not " .. faults.show(value)
  end
  return within_bounds(declaration, integer)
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
checks.text, checks.template, checks["text or array"] = checks.word, checks.word, checks.word

local FIELD_CHECKS = { number = checks.integer, boolean = checks.boolean }

function checks.fields(_, value)
  if type(value) ~= "table" then
    return nil, "must be a table, not " .. faults.show(value)
  end
  local copy = {}
  for key, field in tables.sorted(value) do
    local check = FIELD_CHECKS[type(field)] or checks.word
    copy[key] = check({}, field)
    if not checks.word({}, key) or copy[key] == nil then
      return nil, "must map names to integers, booleans or strings"
    end
  end
  return copy
end

function checks.table(_, value)
  if type(value) ~= "table" then
    return nil, "must be a table, not " .. faults.show(value)
  end
  return value
end

-- What is checked when it is compiled. A list is copied, since a function in the file could change it later.
function checks.any(_, value)
  if value == nil then
    return nil, "is missing"
  end
  return type(value) == "table" and tables.is_list(value) and table.move(value, 1, #value, 1, {}) or value
end

---A copy of `value` if it fits the declaration, or nil and the problem.
---@param declaration table
---@param value any
---@param name string? a part of the declaration's type
---@return any, string?
function types.check(declaration, value, name)
  name = name or declaration.type
  if checks[name] then
    return checks[name](declaration, value)
  end
  local copy, item = {}, string.match(name, "^list of (.*)")
  if not item then
    return nil, "must be a formula, not " .. faults.show(value)
  elseif type(value) ~= "table" or not tables.is_list(value) then
    return nil, "must be a list, not " .. faults.show(value)
  end
  for i, element in ipairs(value) do
    local checked, problem = types.check(declaration, element, item)
    if problem then
      return nil, "has an item that " .. problem
    end
    copy[i] = checked
  end
  return copy
end

return types
