-- The functions that an expression can call.
local expression = require "expression"
local faults = require "faults"
local types = require "types"

local format, fault = string.format, expression.fault

local function numeric(t)
  return t.name == "integer" and types.integer or t
end

local function anything(context, node)
  return expression.compile(context, node)
end

local function always(t)
  return function()
    return t
  end
end

local function list_of_numbers(t)
  return types.list(numeric(t))
end

-- f(ITEM for x in list): how to read an item, the statements before, in and after the loop, and the result's type.
local REDUCERS = {
  all = { expression.condition, "", "if not %s then return false end", "true", always(types.boolean) },
  any = { expression.condition, "", "if %s then return true end", "false", always(types.boolean) },
  count = { anything, "local r = 0", "if %s then r = r + 1 end", "r", always(types.integer) },
  sum = { expression.number, "local r = 0", "r = add(r, %s)", "r", numeric },
  gcd = { expression.number, "local r = 0", "r = gcd(r, %s)", "r", always(types.integer) },
  min = { expression.number, "local r", "local n = %s r = min(r or n, n)", "nonempty(r)", always(types.integer) },
  max = { expression.number, "local r", "local n = %s r = max(r or n, n)", "nonempty(r)", always(types.integer) },
  list = { anything, "local r = {}", "r[#r + 1] = %s", "r", types.list },
  starts = { expression.number, "local r, n = {}, 0", "r[#r + 1] = n n = add(n, %s)", "r", list_of_numbers },
}

-- f(number, ...): how many numbers, and the result's type. Without one, it is that of the first number.
local FUNCTIONS = {
  align = { 2 },
  multiple = { 2, types.boolean },
  constant = { 1, types.boolean },
  gcd = { 2, types.integer },
  min = { 2, types.integer },
  max = { 2, types.integer },
}

local READINGS = { surely = true, possibly = true }

local function reduce(context, reducer, item, loop, reading)
  local read, before, step, after, result = table.unpack(reducer)
  local head, leave = expression.loop(context, loop)
  local code, t = read(context, item, reading)
  leave()
  local body = format("%s %s %s end end return (%s)", before, head, format(step, code), after)
  return expression.statements(context, body), result(t)
end

local functions = {}

---@param context Context
---@param node table the name, then the arguments
---@param reading "surely"|"possibly"|nil
---@return string code, Type
function functions.compile(context, node, reading)
  local name, count = node[1], #node - 1
  local looping = count == 2 and node[3].op == "for"
  if looping and REDUCERS[name] then
    return reduce(context, REDUCERS[name], node[2], node[3], reading)
  elseif READINGS[name] and count == 1 then
    return expression.condition(context, node[2], name)
  elseif not looping and FUNCTIONS[name] and FUNCTIONS[name][1] == count then
    local codes, result = {}, FUNCTIONS[name][2]
    for i = 1, count do
      local code, t = expression.number(context, node[i + 1])
      codes[i], result = code, result or numeric(t)
    end
    return format("%s(%s)", name, table.concat(codes, ", ")), result
  elseif FUNCTIONS[name] or READINGS[name] then
    local wanted = FUNCTIONS[name] and FUNCTIONS[name][1] or 1
    return fault(context, "%s takes %s", name, wanted == 1 and "one argument" or "two arguments")
  elseif REDUCERS[name] then
    return fault(context, "%s takes a loop, as in %s(... for x in inputs)", name, name)
  end
  return fault(context, "unknown function %s%s", faults.show(name), faults.suggest(name, REDUCERS, FUNCTIONS, READINGS))
end

return functions
