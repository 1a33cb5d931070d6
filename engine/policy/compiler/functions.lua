-- The functions that an expression can call: those of the language, those that a scope has among its raw facts, and
-- the formulas of rule files.
local calls = require "calls"
local expression = require "expression"
local faults = require "faults"
local loops = require "loops"
local names = require "names"
local trees = require "trees"
local types = require "types"
require "operators"

local fault = expression.fault

local INTEGERS = types.list(types.integer)
local SIZE, REAL, WORD, ARRAY = types.size, types.real, types.word, types.array
local DTYPE = { name = "word", among = "dtypes" }
local BYTE_ORDER = { name = "word", choices = { little = true, big = true } }
local ONE = trees.literal(1)

-- The ways to call each function, of which the first that fits is taken: the types of the arguments, the type that it
-- `gives` (by default that of the first argument), and its `operation` (by default its name). That may be a function
-- from the arguments' trees to the call's.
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
  range = {
    { SIZE, gives = INTEGERS, operation = function(stop) return { "range", trees.literal(0), stop, ONE } end },
    { SIZE, SIZE, gives = INTEGERS, operation = function(start, stop) return { "range", start, stop, ONE } end },
    { SIZE, SIZE, SIZE, gives = INTEGERS },
  },
  position = {
    { INTEGERS, SIZE, gives = types.integer }, { types.list(REAL), REAL, gives = types.integer },
    { types.list(WORD), WORD, gives = types.integer },
  },
  quoted = { { WORD, gives = WORD } },
  identifier = { { WORD, gives = WORD } },
  indented = { { WORD } },
  hex = {
    { SIZE, gives = WORD, operation = function(value) return { "hex", value, ONE } end },
    { SIZE, SIZE, gives = WORD },
    { ARRAY, gives = WORD, operation = function(array) return { "template", { "emit_hex", array }, datum = 0 } end },
  },

  array = { { INTEGERS, DTYPE, gives = ARRAY }, { types.list(REAL), DTYPE, gives = ARRAY } },
  values = { { ARRAY, gives = INTEGERS, operation = function(array) return { "elements", array, datum = false } end } },
  reals = {
    { ARRAY, gives = types.list(REAL), operation = function(array) return { "elements", array, datum = true } end },
  },
  convert = { { ARRAY, DTYPE } },
  reinterpret = { { ARRAY, DTYPE } },
  reshape = { { ARRAY, INTEGERS } },
  transpose = { { ARRAY, INTEGERS } },
  pad = { { ARRAY, INTEGERS, INTEGERS, SIZE } },
  take = { { ARRAY, SIZE, INTEGERS } },
  sum = { { ARRAY, INTEGERS, operation = "array_sum" } },
  slice = {
    { ARRAY, SIZE, SIZE, SIZE, SIZE, operation = "array_slice" },
    { ARRAY, SIZE, SIZE, SIZE, operation = function(array, axis, start, stop)
      return { "array_slice", array, axis, start, stop, ONE }
    end },
  },
  join = {
    { types.list(ARRAY), SIZE, gives = ARRAY },
    { types.list(WORD), WORD, gives = WORD, passes_text = true, operation = "join_text" },
    { INTEGERS, WORD, gives = WORD, passes_text = true, operation = "join_text" },
  },
  placed = { { types.list(ARRAY), INTEGERS, SIZE, gives = ARRAY } },
  signed = { { SIZE, SIZE, gives = INTEGERS } },
  packed = {
    { types.list(INTEGERS), BYTE_ORDER, gives = ARRAY, operation = function(fields, order)
      local function is(word)
        return { "equal", order, trees.literal(word) }
      end
      local neither = { "fail", datum = "a byte order is 'little' or 'big'" }
      return { "packed", fields, { "pick", { "first", is "little", is "big" }, trees.literal(false),
        trees.literal(true), neither } }
    end },
  },
}
for _, name in ipairs { "min", "max" } do
  for _, given in ipairs { { ARRAY, SIZE }, { SIZE, ARRAY }, { ARRAY, ARRAY } } do
    table.insert(FUNCTIONS[name], { given[1], given[2], gives = ARRAY, operation = "array_" .. name })
  end
end
for _, name in ipairs { "single", "exp", "log", "sqrt" } do
  FUNCTIONS[name] = { { REAL, gives = REAL } }
end
for _, name in ipairs { "round", "floor", "ceil", "trunc" } do
  FUNCTIONS[name] = { { types.integer, operation = "sequence" }, { REAL, gives = types.integer } }
end

-- What other languages call a thing, and how it is written here.
local HABITS = {
  len = "#a", size = "#a", str = "text(a)", int = "trunc(r)", float = "real(n)", reversed = "a[::-1]",
  clamp = "min(max(a, low), high)", clip = "min(max(a, low), high)", ceil_div = "align(a, b) / b",
}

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

local function call_with(context, name, signature, arguments, given)
  local t = signature.gives or types.general(given[1])
  for i, wanted in ipairs(signature) do
    arguments[i] = expression.widen(arguments[i], given[i], wanted)
    expression.check_choice(context, wanted.among and context.scope.target.known[wanted.among] or wanted.choices,
      given[i].literal)
    if signature.passes_text and types.leaf(given[i]).from_graph then
      t = types.graph_text
    end
  end
  local operation = signature.operation or name
  if type(operation) == "function" then
    return operation(table.unpack(arguments)), t
  end
  return { operation, table.unpack(arguments) }, t
end

local function call_function(context, name, node)
  local arguments, given = {}, {}
  for i = 2, #node do
    arguments[i - 1], given[i - 1] = expression.compile(context, node[i])
  end
  if (name == "ceil" or name == "round") and #given == 1 and node[2].op == "/" and types.fits(given[1], SIZE)
    and given[1] ~= types.invalid then
    return fault(context, "`/` has rounded these integers down before %s sees them; write %s", name,
      name == "ceil" and "align(a, b) / b" or "round(real(a) / b)")
  end
  local nearest, misfit = nil, 0
  for _, signature in ipairs(FUNCTIONS[name]) do
    local position = #signature == #given and first_misfit(signature, given)
    if position == nil then
      return call_with(context, name, signature, arguments, given)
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
  if #node - 1 > #takes or #node - 1 < (takes.least or #takes) then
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
  trees.type_of(fact, context) -- which notes whether it needs a plan
  local tree = { "invoke", record or { "whole" }, arguments, datum = fact.slot }
  if node[2] and node[2].op == "string" then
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

-- Calls whose arguments are not all plain values. Each takes the context, the call and the reading.
local SPECIAL = { fold = loops.fold, let = loops.let_call }

for _, reading in ipairs { "surely", "possibly" } do
  SPECIAL[reading] = function(context, node)
    if #node ~= 2 then
      return wrong_count(context, reading, 1)
    end
    return expression.condition(context, node[2], reading)
  end
end

for _, name in ipairs { "zip", "enumerate" } do
  SPECIAL[name] = function(context)
    return fault(context, "%s goes in a loop with several variables, as in `for a, b in %s(...)`", name, name)
  end
end

function SPECIAL.include(context, node)
  if not node[2] or node[2].op ~= "name" then
    return fault(context, "include takes the name of a template, without quotes")
  end
  return calls.include(context, node[2][1], { table.unpack(node, 3) })
end

function SPECIAL.text(context, node)
  if #node ~= 2 then
    return wrong_count(context, "text", 1)
  end
  local tree, t = expression.compile(context, node[2])
  if not types.is_printable(t) then
    return fault(context, "cannot print %s", types.describe(t))
  end
  return { "template", tree, datum = 0 }, types.leaf(t).from_graph and types.graph_text or WORD
end

local function raw_function(context, name)
  for position, facts in ipairs(context.visible) do
    if facts[name] and facts[name].takes then
      return facts[name], context.visible.records[position]
    end
  end
end

-- Only a user's formula hides a function of the engine's, and only from that user's file and its children.
local function formula_named(context, name, is_built_in)
  local entry, _, key = names.find(name, context.origin, { context.scope.target.formulas })
  if not entry or is_built_in and not names.hides(key, entry, context.origin) then
    return nil
  end
  entry.key, entry.used = key, true
  return entry
end

function expression.forms.call(context, node, reading)
  local name = node[1]
  local raw, record = raw_function(context, name)
  local formula = formula_named(context, name, raw or SPECIAL[name] or loops.REDUCERS[name] or FUNCTIONS[name])
  if formula then
    return calls.formula(context, formula, node)
  elseif raw then
    return invoke(context, raw, record, node)
  elseif SPECIAL[name] then
    return SPECIAL[name](context, node, reading)
  elseif loops.REDUCERS[name] and #node == 2 then
    return loops.reduce(context, name, node[2], reading)
  elseif FUNCTIONS[name] then
    return call_function(context, name, node)
  elseif loops.REDUCERS[name] then
    return fault(context, "%s takes a loop, as in %s(... for x in inputs)", name, name)
  end
  local target = context.scope.target
  local of_op = target.scopes.op.facts[name]
  local hint = of_op and of_op.takes and "; only the scope op has it" or HABITS[name] and "; write " .. HABITS[name]
    or faults.suggest(name, loops.REDUCERS, FUNCTIONS, SPECIAL, target.formulas, { attr = true, has = true })
  return fault(context, "unknown function %s%s", faults.show(name), hint)
end
