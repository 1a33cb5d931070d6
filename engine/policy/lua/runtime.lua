-- What compiled expressions and templates run on.
local faults = require "faults"
local native = require "native"

-- Their globals. Arithmetic is in C, where it is checked and knows symbolic sizes.
local environment = { constants = {} }
for _, name in ipairs {
  "add", "subtract", "multiply", "divide", "modulo", "align", "multiple", "gcd", "min", "max",
  "constant", "integer", "less", "at_most", "differ", "spend", "emit", "mark", "take",
} do
  environment[name] = native[name]
end

function environment.at(list, index)
  local item = list[native.integer(index) + 1]
  if item == nil then
    error(string.format("index %d is outside a list of %d; the first is 0", index, #list), 0)
  end
  return item
end

function environment.contains(list, wanted)
  native.spend(#list)
  for i = 1, #list do
    if list[i] == wanted then
      return true
    end
  end
  return false
end

function environment.nonempty(extreme)
  return extreme or error("an empty list has no least or greatest item", 0)
end

function environment.at_least(least, value, name)
  if native.integer(value) < least then
    error(string.format("%s must be at least %d, not %d", name, least, value), 0)
  end
  return value
end

local runtime = {}

---Lua source for a value that is known at load time.
---@param value any
---@return string
function runtime.literal(value)
  if type(value) ~= "table" and type(value) ~= "function" then
    return string.format("(%q)", value)
  end
  table.insert(environment.constants, value)
  return "constants[" .. #environment.constants .. "]"
end

---Lua source that reads a fact of the record that `code` gives.
---@param code string
---@param fact Fact
---@return string
function runtime.read(code, fact)
  if not fact.run then
    return string.format("%s[%d]", code, fact.slot)
  end
  local derive = string.format("%s.run(%s)", runtime.literal(fact), code)
  return string.find(code, "^[%w_]+$") and string.format("(%s[%d] or %s)", code, fact.slot, derive) or derive
end

---Makes `holder.run` a function with this body, whose errors are blamed on `place`. Most never run, so Lua compiles it
---on its first call.
---@param holder table
---@param place Place
---@param body string
---@param parameters string? by default `f`, the facts
---@return table holder
function runtime.define(holder, place, body, parameters)
  function holder.run(...)
    local where = faults.where(place)
    local source = string.format("return function(%s) %s end", parameters or "f", body)
    local chunk, problem = native.compile(source, "=@" .. where, environment)
    if not chunk then
      native.fail("bad_rules", where .. ": too complex to compile: " .. problem)
    end
    holder.run = chunk()
    return holder.run(...)
  end
  return holder
end

return runtime
