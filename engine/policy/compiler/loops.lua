-- Loops, what reduces one to a value, and `let`.
--
-- The evaluator has one kind of loop, with one variable. Several variables are the items of a list that is made for
-- each turn.
local expression = require "expression"
local trees = require "trees"
local types = require "types"

local fault = expression.fault

local MAX_CLAUSES, MAX_LEVEL = 8, 100
local RUNNING = { "running" }

local loops = {}

-- The list of `zip(a, b)` or `enumerate(a)`, and its variables.
local function zipped(context, names, node)
  local is_numbered = node.op == "call" and node[1] == "enumerate" and #node == 2
  local lists, item_types = { "list" }, { is_numbered and types.integer or nil }
  if is_numbered or node.op == "call" and node[1] == "zip" then
    for i = 2, #node do
      local list, t = expression.list(context, node[i])
      lists[i], item_types[#item_types + 1] = list, t.item or types.invalid
    end
  end
  if #item_types ~= #names then
    fault(context, "a loop with %d variables goes over zip(...) of as many lists, or with two over enumerate(list)",
      #names)
  end
  local variables = {}
  for i, name in ipairs(names) do
    variables[i] = { name = name, type = item_types[i] or types.invalid }
  end
  return { "zip", lists, datum = is_numbered }, variables
end

local function open_clause(context, clause)
  local names, list, variables = clause[1]
  if #names > 1 then
    list, variables = zipped(context, names, clause[2])
  else
    local t
    list, t = expression.list(context, clause[2])
    variables = { { name = names[1], type = t.item or types.invalid, has_no_values = t.empty } }
  end
  local leave = expression.bind(context, variables, #names > 1)
  return list, clause[3] and expression.condition(context, clause[3]) or trees.literal(true), leave, variables
end

-- A list with an item for each turn of the clauses from `first` on: the values of `variables`, which gains theirs.
local function turns(context, clauses, first, variables)
  local list, filter, leave, own = open_clause(context, clauses[first])
  table.move(own, 1, #own, #variables + 1, variables)
  local tree
  if first < #clauses then
    tree = { "flatten", { "collect", list, filter, turns(context, clauses, first + 1, variables) } }
  else
    local values = { "list" }
    for i, variable in ipairs(variables) do
      values[i + 1] = expression.compile(context, { op = "name", variable.name })
    end
    tree = { "collect", list, filter, values }
  end
  leave()
  return tree
end

---The list and the filter of a loop, whose variables stay in sight until `leave` is called.
---@param context Context
---@param clauses table as the grammar has them
---@return Tree list, Tree filter, fun() leave, boolean? is_empty
function loops.open(context, clauses)
  if #clauses > MAX_CLAUSES then
    fault(context, "a loop may have at most %d `for`", MAX_CLAUSES)
  elseif #clauses > 1 then
    local variables = {}
    local list = turns(context, clauses, 1, variables)
    return list, trees.literal(true), expression.bind(context, variables, true)
  end
  local list, filter, leave, variables = open_clause(context, clauses[1])
  return list, filter, leave, variables[1].has_no_values
end

---The start of a tree `let`, which still lacks its body. The name stays in sight until `leave` is called.
---@param context Context
---@param named table the syntax of `name = value`
---@return Tree, fun() leave
function loops.let(context, named)
  local value, t = expression.compile(context, named[2])
  return { "let", value }, expression.bind(context, { { name = named[1], type = t } })
end

---Whether so many more names can be in sight. If not, that is a fault.
---@param context Context
---@param count integer
---@return boolean
function loops.has_room(context, count)
  if context.level + count > MAX_LEVEL then
    fault(context, "more than %d names of `let` and of loops are in sight", MAX_LEVEL)
  end
  return context.level + count <= MAX_LEVEL
end

-- ---- Reducers: each takes the context, the loop's list and filter, the item's syntax, and the reading ----

local function folding(how)
  local accepted = { integer = true, size = true, real = how.real_start ~= nil }
  return function(context, list, filter, node)
    local item, t = expression.expect(context, node, accepted, accepted.real and "a number" or "an integer")
    local operation, start = how.operation, how.start
    if t == types.real then
      operation, start = "real_" .. operation, how.real_start
    elseif how.needs_constants then
      t = types.integer
    end
    return { "fold", list, filter, { operation, RUNNING, item }, trees.literal(start), datum = how.if_empty },
      types.general(t)
  end
end

local function extreme(operation, start, real_start)
  local if_empty = "an empty list has no least or greatest item"
  return folding {
    operation = operation, start = start, real_start = real_start, needs_constants = true, if_empty = if_empty,
  }
end

local function stop_at(truth)
  return function(context, list, filter, node, reading)
    return { "until", list, filter, (expression.condition(context, node, reading)), datum = truth }, types.boolean
  end
end

local REDUCERS = {
  all = stop_at(false),
  any = stop_at(true),
  sum = folding { operation = "add", start = 0, real_start = 0.0 },
  product = folding { operation = "multiply", start = 1, real_start = 1.0 },
  gcd = folding { operation = "gcd", start = 0, needs_constants = true },
  min = extreme("min", math.maxinteger, math.huge),
  max = extreme("max", math.mininteger, -math.huge),
}
loops.REDUCERS = REDUCERS

-- Counts the items that are not false.
function REDUCERS.count(context, list, filter, node)
  local item, t = expression.compile(context, node)
  local more = { "add", RUNNING, trees.literal(1) }
  local step = t.name == "boolean" and { "pick", item, RUNNING, more } or { "sequence", item, more }
  return { "fold", list, filter, step, trees.literal(0) }, types.integer
end

function REDUCERS.list(context, list, filter, node)
  local item, t = expression.compile(context, node)
  return { "collect", list, filter, item }, types.list(types.general(t))
end

function REDUCERS.flatten(context, list, filter, node)
  local item, t = expression.list(context, node)
  return { "flatten", { "collect", list, filter, item } }, t.item and types.list(t.item) or t
end

function REDUCERS.starts(context, list, filter, node)
  local item, t = expression.number(context, node)
  return { "starts", { "collect", list, filter, item } }, types.list(types.general(t))
end

---`name(item for ...)`, or `name(list)`, which is `name(x for x in list)`.
---@param context Context
---@param name string a key of REDUCERS
---@param node table the argument
---@param reading "surely"|"possibly"|nil
---@return Tree, Type
function loops.reduce(context, name, node, reading)
  local item, clauses = node[1], node[2]
  if node.op ~= "comprehension" then
    item, clauses = { op = "name", "each item" }, { { { "each item" }, node } }
  end
  local list, filter, leave, is_empty = loops.open(context, clauses)
  -- The items of `[]` have no type, so a formula over a list of records can be given that too.
  if is_empty and (name == "list" or name == "flatten") then
    leave()
    return expression.compile(context, { op = "list" })
  end
  local tree, t = REDUCERS[name](context, list, filter, item, reading)
  leave()
  return tree, t
end

function expression.forms.comprehension(context, node)
  return loops.reduce(context, "list", node)
end

---`fold(step for x in list, name = start)`: each step sees the one before it under that name.
---@param context Context
---@param node table
---@return Tree, Type
function loops.fold(context, node)
  local loop, named = node[2], node[3]
  if #node ~= 3 or loop.op ~= "comprehension" or named.op ~= "named" then
    return fault(context, "fold takes a loop and a start, as in fold(total + x for x in list, total = 0)")
  end
  local start, start_type = expression.compile(context, named[2])
  local t = start_type.empty and types.list(types.integer) or types.general(start_type)
  local list, filter, leave = loops.open(context, loop[2])
  expression.bind(context, { { name = named[1], type = t } })
  local step, step_type = expression.compile(context, loop[1])
  leave()
  if not types.fits(step_type, t) or types.spelling(types.common(step_type, t)) ~= types.spelling(t) then
    return step_type == types.invalid and step or fault(context, "%s starts as %s, but a step gives %s", named[1],
      types.spelling(t), types.spelling(step_type)), types.invalid
  end
  return { "fold", list, filter, { "let", RUNNING, expression.widen(step, step_type, t) }, start }, t
end

---`let(a = 1, b = a + 1, value)`
---@param context Context
---@param node table
---@param reading "surely"|"possibly"|nil
---@return Tree, Type
function loops.let_call(context, node, reading)
  local function from(position)
    if position == #node and node[position].op ~= "named" then
      return expression.compile(context, node[position], reading)
    elseif position >= #node or node[position].op ~= "named" then
      return fault(context, "let takes names and then a value, as in let(a = 1, b = a + 1, a * b)")
    end
    local tree, leave = loops.let(context, node[position])
    local body, t = from(position + 1)
    tree[3] = body
    leave()
    return tree, t
  end
  if not loops.has_room(context, #node - 2) then
    return trees.broken, types.invalid
  end
  return from(math.min(2, #node + 1))
end

return loops
