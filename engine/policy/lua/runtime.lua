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

---Makes `holder.run` a function with this body, whose errors are blamed on `place`. It sees the facts as `f`; given a
---part of them, such as a tensor, it sees that as `x`. Most never run, so Lua compiles it on its first call.
---@param holder table
---@param place Place
---@param body string
---@param of_part boolean?
---@return table holder
function runtime.define(holder, place, body, of_part)
  function holder.run(facts)
    local head = of_part and "function(v_x) local f = v_x.root " or "function(f) "
    local where = faults.where(place)
    local chunk, problem = native.compile("return " .. head .. body .. " end", "=@" .. where, environment)
    if not chunk then
      native.fail("bad_rules", where .. ": too complex to compile: " .. problem)
    end
    holder.run = chunk()
    return holder.run(facts)
  end
  return holder
end

return runtime
