-- The functions that an expression can call: those of the language, and those that a scope has among its raw facts.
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
  product = fold("multiply", 1),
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

function REDUCERS.flatten(context, list, filter, node)
  local item, t = expression.list(context, node)
  return { "flatten", { "collect", list, filter, item } }, t.item and types.list(t.item) or t
end

function REDUCERS.starts(context, list, filter, node)
  local item, t = expression.number(context, node)
  return { "starts", { "collect", list, filter, item } }, types.list(numeric(t))
end

local INTEGERS = types.list(types.integer)

-- The types of the arguments, then that of the result. Without one, it is that of the first argument.
local FUNCTIONS = {
  align = { types.size, types.size },
  multiple = { types.size, types.size, gives = types.boolean },
  constant = { types.size, gives = types.boolean },
  gcd = { types.size, types.size, gives = types.integer },
  min = { types.size, types.size, gives = types.integer },
  max = { types.size, types.size, gives = types.integer },
  range = { types.size, gives = INTEGERS },
  position = { INTEGERS, types.size, gives = types.integer },
  quoted = { types.word, gives = types.word },
  identifier = { types.word, gives = types.word },
  indented = { types.word },
}

local READINGS = { surely = true, possibly = true }
local COUNTS = { "one argument", "two arguments" }

local function wrong_count(context, name, wanted)
  return fault(context, "%s takes %s", name, COUNTS[wanted] or wanted .. " arguments")
end

local function argument(context, node, wanted)
  if wanted == types.size then
    return expression.number(context, node)
  end
  local tree, t = expression.compile(context, node)
  if not expression.common(t, wanted) or (t.item or t) == types.size then
    return fault(context, "expected %s, but found %s", types.describe(wanted), types.describe(t))
  end
  return tree, t
end

-- An argument of the type "sample" is an integer, a word or a list of integers. A result of that type is like it.
local function sample(context, node)
  local tree, t = expression.compile(context, node)
  if t.name == "word" then
    return tree, types.graph_text
  elseif (t.item or t).name ~= "integer" and t ~= types.invalid then
    return fault(context, "an attribute is read as an integer, a word or a list of integers, not as %s",
      t.item and "this list" or types.describe(t))
  end
  return tree, t.item and INTEGERS or numeric(t)
end

local function invoke(context, fact, record, node)
  local arguments, t, takes = { "list" }, fact.type, fact.takes
  if #node - 1 > #takes or #node - 1 < (takes.least or #takes) or node[3] and node[3].op == "for" then
    return wrong_count(context, fact.key, #takes)
  end
  for i = 1, #node - 1 do
    if takes[i].type == "sample" then
      local like
      arguments[i + 1], like = sample(context, node[i + 1])
      t = takes.gives_sample and like or t
    else
      arguments[i + 1] = argument(context, node[i + 1], types.declared(takes[i]))
    end
  end
  context.reads_facts = true
  local tree = { "invoke", record or { "whole" }, arguments, datum = fact.slot }
  if node[2].op == "string" then
    tree = { "noted", tree, datum = string.format("%s('%s')", fact.key, node[2][1]) }
  end
  return tree, t
end

function expression.forms.method(context, node)
  local record, t = expression.record(context, node[1])
  local name = node[2][1]
  local fact = t.scope and t.scope.facts[name]
  if fact and fact.takes then
    return invoke(context, fact, record, node[2])
  elseif t.scope then
    return fault(context, "%s has no function %s", types.describe(t), faults.show(name))
  end
  return record, types.invalid
end

function expression.forms.call(context, node, reading)
  local name, count = node[1], #node - 1
  local looping, signature = count == 2 and node[3].op == "for", FUNCTIONS[name]
  if REDUCERS[name] and (looping or count == 1 and not signature) then -- f(list) is f(x for x in list).
    local list, filter, leave = expression.loop(context, looping and node[3] or { "?", node[2] })
    local tree, t = REDUCERS[name](context, list, filter, looping and node[2] or { op = "name", "?" }, reading)
    leave()
    return tree, t
  elseif READINGS[name] and count == 1 then
    return expression.condition(context, node[2], name)
  elseif not looping and signature and #signature == count then
    local tree, result = { name }, signature.gives
    for i = 1, count do
      local given, t = argument(context, node[i + 1], signature[i])
      tree[i + 1], result = given, result or t.name == "word" and expression.common(t, t) or numeric(t)
    end
    return tree, result
  elseif signature or READINGS[name] then
    return wrong_count(context, name, signature and #signature or 1)
  elseif REDUCERS[name] then
    return fault(context, "%s takes a loop, as in %s(... for x in inputs)", name, name)
  end
  for position, facts in ipairs(context.sight) do
    if facts[name] and facts[name].takes then
      return invoke(context, facts[name], context.sight.records[position], node)
    end
  end
  local of_op = context.scope.target.scopes.op.facts[name]
  local hint = of_op and of_op.takes and "; only the scope op has it"
    or faults.suggest(name, REDUCERS, FUNCTIONS, READINGS, { attr = true, has = true })
  return fault(context, "unknown function %s%s", faults.show(name), hint)
end
