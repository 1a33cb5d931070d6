-- The functions that an expression can call: those of the language, and those that a scope has among its raw facts.
local expression = require "expression"
local faults = require "faults"
local trees = require "trees"
local types = require "types"
require "operators"

local fault = expression.fault

local function numeric(t)
  return t.name == "integer" and types.integer or t
end

local RUNNING = { "running" }
local NO_EXTREME = "an empty list has no least or greatest item"

local function fold(combine, start, real_start, if_empty)
  return function(context, list, filter, node)
    local accepted = { integer = true, size = true, real = real_start ~= nil }
    local item, t = expression.expect(context, node, accepted, real_start and "a number" or "an integer")
    if t == types.real then
      return { "fold", list, filter, { "real_" .. combine, RUNNING, item }, trees.literal(real_start), datum = if_empty }, t
    end
    local stays_symbolic = combine == "add" or combine == "multiply"
    return { "fold", list, filter, { combine, RUNNING, item }, trees.literal(start), datum = if_empty },
      stays_symbolic and numeric(t) or types.integer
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
  sum = fold("add", 0, 0.0),
  product = fold("multiply", 1, 1.0),
  gcd = fold("gcd", 0),
  min = fold("min", math.maxinteger, math.huge, NO_EXTREME),
  max = fold("max", math.mininteger, -math.huge, NO_EXTREME),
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
local SIZE, REAL, WORD = types.size, types.real, types.word

-- The ways to call each function, of which the first that fits is taken: the types of the arguments, the type that it
-- `gives` (by default that of the first argument), and its `operation` (by default its name).
local FUNCTIONS = {
  align = { { SIZE, SIZE } },
  multiple = { { SIZE, SIZE, gives = types.boolean } },
  constant = { { SIZE, gives = types.boolean } },
  gcd = { { SIZE, SIZE, gives = types.integer } },
  min = { { SIZE, SIZE, gives = types.integer }, { REAL, REAL, gives = REAL, operation = "real_min" } },
  max = { { SIZE, SIZE, gives = types.integer }, { REAL, REAL, gives = REAL, operation = "real_max" } },
  abs = { { SIZE, gives = types.integer }, { REAL, operation = "real_abs" } },
  bit_length = { { SIZE, gives = types.integer } },
  real = { { REAL, gives = REAL }, { types.list(REAL), gives = types.list(REAL) } },
  pow = { { REAL, REAL, gives = REAL } },
  mantissa = { { REAL, SIZE, gives = types.integer } },
  exponent = { { REAL, SIZE, gives = types.integer } },
  range = { { SIZE, gives = INTEGERS } },
  position = {
    { INTEGERS, SIZE, gives = types.integer }, { types.list(REAL), REAL, gives = types.integer },
    { types.list(WORD), WORD, gives = types.integer },
  },
  quoted = { { WORD, gives = WORD } },
  identifier = { { WORD, gives = WORD } },
  indented = { { WORD } },
}
for _, name in ipairs { "single", "exp", "log", "sqrt" } do
  FUNCTIONS[name] = { { REAL, gives = REAL } }
end
for _, name in ipairs { "round", "floor", "ceil", "trunc" } do
  FUNCTIONS[name] = { { types.integer, operation = "sequence" }, { REAL, gives = types.integer } }
end

local READINGS = { surely = true, possibly = true }
local COUNTS = { "one argument", "two arguments" }

local function wrong_count(context, name, wanted)
  return fault(context, "%s takes %s", name, COUNTS[wanted] or wanted .. " arguments")
end

local function mismatch(context, wanted, t)
  return fault(context, "expected %s, but found %s", wanted == SIZE and "an integer" or types.describe(wanted),
    types.describe(t))
end

-- The position of the first argument that does not fit, if there is one.
local function first_misfit(signature, given)
  for i, t in ipairs(given) do
    if not types.fits(t, signature[i]) then
      return i
    end
  end
end

local function call_function(context, name, node)
  local arguments, given = {}, {}
  for i = 2, #node do
    arguments[i - 1], given[i - 1] = expression.compile(context, node[i])
  end
  local nearest, misfit = nil, 0
  for _, signature in ipairs(FUNCTIONS[name]) do
    local position = #signature == #given and first_misfit(signature, given)
    if position == nil then
      local tree = { signature.operation or name }
      for i, t in ipairs(given) do
        tree[i + 1] = expression.widen(arguments[i], t, signature[i])
      end
      return tree, signature.gives or types.common(given[1], given[1])
    elseif position and position > misfit then
      nearest, misfit = signature, position
    end
  end
  if not nearest then
    return wrong_count(context, name, #FUNCTIONS[name][1])
  end
  return mismatch(context, nearest[misfit], given[misfit])
end

local function argument(context, node, declaration)
  local tree, t = expression.compile(context, node)
  if declaration.type == "text or array" and t.from_graph then
    return fault(context, "text from a graph could be anything; pass it through quoted(...) or identifier(...)")
  end
  local takes_array = declaration.type == "text or array" and t == types.array
  local wanted = takes_array and t or types.declared(declaration, context.scope.target.known)
  if not types.fits(t, wanted) then
    return mismatch(context, wanted, t)
  end
  return expression.widen(tree, t, wanted)
end

-- An argument of the type "sample" is a word, a number or a list of numbers. A result of that type is like it.
local function sample(context, node)
  local tree, t = expression.compile(context, node)
  local name = (t.item or t).name
  if t.name == "word" then
    return tree, types.graph_text
  elseif name ~= "integer" and name ~= "real" and t ~= types.invalid then
    return fault(context, "an attribute is read as an integer, a real, a word or a list of numbers, not as %s",
      types.describe(t))
  end
  return tree, t.item and types.list(types[name]) or types[name]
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
      arguments[i + 1] = argument(context, node[i + 1], takes[i])
    end
  end
  context.reads_facts = true
  local tree = { "invoke", record or { "whole" }, arguments, datum = fact.slot }
  if node[2].op == "string" then
    tree = { "noted", tree, datum = string.format("%s('%s')", fact.key, node[2][1]) }
  end
  -- A sample that happens to be empty does not tell C that reals are wanted.
  return takes.gives_sample and t.item == REAL and { "real", tree } or tree, t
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
  if REDUCERS[name] and (looping or count == 1) then -- f(list) is f(x for x in list).
    local list, filter, leave = expression.loop(context, looping and node[3] or { "?", node[2] })
    local tree, t = REDUCERS[name](context, list, filter, looping and node[2] or { op = "name", "?" }, reading)
    leave()
    return tree, t
  elseif READINGS[name] and count == 1 then
    return expression.condition(context, node[2], name)
  elseif not looping and signature then
    return call_function(context, name, node)
  elseif signature or READINGS[name] then
    return wrong_count(context, name, signature and #signature[1] or 1)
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
