-- The functions that an expression can call.
local expression = require "expression"
local faults = require "faults"
local trees = require "trees"
local types = require "types"

local fault = expression.fault

local function numeric(t)
  return t.name == "integer" and types.integer or t
end

local RUNNING = { "running" }
local NO_EXTREME = "an empty list has no least or greatest item"

local function fold(combine, start, result, if_empty)
  return function(context, list, filter, node)
    local item, t = expression.number(context, node)
    local step = { combine, RUNNING, item }
    return { "fold", list, filter, step, trees.literal(start), datum = if_empty }, result or numeric(t)
  end
end

local function stop_at(truth)
  return function(context, list, filter, node, reading)
    return { "until", list, filter, (expression.condition(context, node, reading)), datum = truth }, types.boolean
  end
end

-- f(ITEM for x in list). Each takes the context, the loop's list and filter, the item's syntax, and the reading.
local REDUCERS = {
  all = stop_at(false),
  any = stop_at(true),
  sum = fold("add", 0),
  gcd = fold("gcd", 0, types.integer),
  min = fold("min", math.maxinteger, types.integer, NO_EXTREME),
  max = fold("max", math.mininteger, types.integer, NO_EXTREME),
}

-- Counts the items that are not false.
function REDUCERS.count(context, list, filter, node)
  local item, t = expression.compile(context, node)
  local more = { "add", RUNNING, trees.literal(1) }
  local step = t.name == "boolean" and { "pick", item, RUNNING, more } or { "sequence", item, more }
  return { "fold", list, filter, step, trees.literal(0) }, types.integer
end

function REDUCERS.list(context, list, filter, node)
  local item, t = expression.compile(context, node)
  return { "collect", list, filter, item }, types.list(t)
end

function REDUCERS.starts(context, list, filter, node)
  local item, t = expression.number(context, node)
  return { "starts", { "collect", list, filter, item } }, types.list(numeric(t))
end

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

local functions = {}

---@param context Context
---@param node table the name, then the arguments
---@param reading "surely"|"possibly"|nil
---@return Tree, Type
function functions.compile(context, node, reading)
  local name, count = node[1], #node - 1
  local looping = count == 2 and node[3].op == "for"
  if looping and REDUCERS[name] then
    local list, filter, leave = expression.loop(context, node[3])
    local tree, t = REDUCERS[name](context, list, filter, node[2], reading)
    leave()
    return tree, t
  elseif READINGS[name] and count == 1 then
    return expression.condition(context, node[2], name)
  elseif not looping and FUNCTIONS[name] and FUNCTIONS[name][1] == count then
    local tree, result = { name }, FUNCTIONS[name][2]
    for i = 1, count do
      local argument, t = expression.number(context, node[i + 1])
      tree[i + 1], result = argument, result or numeric(t)
    end
    return tree, result
  elseif FUNCTIONS[name] or READINGS[name] then
    local wanted = FUNCTIONS[name] and FUNCTIONS[name][1] or 1
    return fault(context, "%s takes %s", name, wanted == 1 and "one argument" or "two arguments")
  elseif REDUCERS[name] then
    return fault(context, "%s takes a loop, as in %s(... for x in inputs)", name, name)
  end
  return fault(context, "unknown function %s%s", faults.show(name), faults.suggest(name, REDUCERS, FUNCTIONS, READINGS))
end

return functions
