-- Checks the types in an expression's syntax, and turns it into a tree for the evaluator.
--
-- A comparison of sizes can be undecided. No third value exists at run time: the comparison is compiled for
-- one reading, "surely" or "possibly", and wherever the reading would be unclear the rule has to state it.
local faults = require "faults"
local names = require "names"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

---@class Context
---@field scope table whose facts have bare names
---@field own table the scope of the record in hand: the same, or that of a part
---@field sight { [integer]: table, records: table<integer, Tree> } tables of names, and whose each is
---@field origin Origin
---@field place Place
---@field what string how messages refer to the expression
---@field variables table<string, { type: Type, level: integer }>
---@field level integer how many loops enclose the place in hand
---@field params table<string, any> the parameters that were read
---@field reads_facts boolean?
---@field broken boolean?
---@field waits boolean? its parts may be compiled when they are first reached

local MAX_DEPTH = 60
local UNITS = { KiB = 1 << 10, MiB = 1 << 20, GiB = 1 << 30 }
local NUMERIC = { integer = true, size = true }

-- For each kind of syntax, what compiles it. functions.lua adds the calls.
local forms = {}
local expression = { forms = forms }

---Reports a fault, and gives a tree and a type to go on with.
---@param context Context
---@param message string
---@param ... any
---@return Tree, Type
function expression.fault(context, message, ...)
  faults.add(context.place, "%s: %s", context.what, string.format(message, ...))
  context.broken = true
  return trees.broken, types.invalid
end
local fault = expression.fault

---@param context Context
---@param node table
---@param reading "surely"|"possibly"|nil
---@return Tree, Type
function expression.compile(context, node, reading)
  context.depth = (context.depth or 0) + 1
  local tree, t
  if context.depth > MAX_DEPTH then
    tree, t = fault(context, "more than %d operations are nested; name a part of it as a fact", MAX_DEPTH)
  else
    tree, t = forms[node.op](context, node, reading)
  end
  context.depth = context.depth - 1
  context.broken = context.broken or t == types.invalid
  return tree, t
end
local compile = expression.compile

local function expect(context, node, accepted, wanted, reading)
  local tree, t = compile(context, node, reading)
  if accepted[t.name] or t == types.invalid then
    return tree, t
  end
  local name = node.op == "name" and node[1] or node.op == "." and node[2]
  return fault(context, "expected %s, but %s %s", wanted, name and name .. " is" or "found", types.describe(t))
end

---@param context Context
---@param node table
---@return Tree, Type
function expression.list(context, node)
  return expect(context, node, { list = true }, "a list")
end

---@param context Context
---@param node table
---@return Tree, Type
function expression.record(context, node)
  return expect(context, node, { record = true }, "something with facts of its own")
end

---@param context Context
---@param node table
---@return Tree, Type
function expression.number(context, node)
  return expect(context, node, NUMERIC, "a number")
end
local number = expression.number

local function undecided(context)
  return fault(context, "a comparison of sizes can be undecided here; put it in surely(...) or possibly(...)")
end

---A condition. Without a `reading`, it must be one that is always decided.
---@param context Context
---@param node table
---@param reading "surely"|"possibly"|nil
---@return Tree, Type
function expression.condition(context, node, reading)
  return expect(context, node, { boolean = true }, "true or false", reading)
end
local condition = expression.condition

---The list and the filter of a loop, whose variable stays in sight until `leave` is called.
---@param context Context
---@param loop table
---@return Tree list, Tree filter, fun() leave
function expression.loop(context, loop)
  local name = loop[1]
  local list, t = expression.list(context, loop[2])
  local outer = context.variables[name]
  context.level = context.level + 1
  context.variables[name] = { type = t.item or types.invalid, level = context.level }
  return list, loop[3] and condition(context, loop[3]) or trees.literal(true), function()
    context.variables[name], context.level = outer, context.level - 1
  end
end

local function wider(a, b)
  if a == types.invalid or b == types.invalid then
    return types.invalid
  end
  return (a.name == "size" or b.name == "size") and types.size or types.integer
end

---The type that both fit, or nil.
---@param a Type
---@param b Type
---@return Type?
function expression.common(a, b)
  if a == types.invalid or b == types.invalid or NUMERIC[a.name] and NUMERIC[b.name] then
    return wider(a, b)
  elseif a.name == "list" and b.name == "list" then
    local item = a.empty and b.item or b.empty and a.item or expression.common(a.item, b.item)
    return item and { name = "list", item = item, empty = a.empty and b.empty }
  elseif a.name == b.name and (a.from_graph or b.from_graph) then
    return types.graph_text
  end
  return a.name == b.name and a.scope == b.scope and (types[a.name] or a) or nil
end
local common = expression.common

function forms.number(context, node)
  local value = tonumber(node[1])
  if math.type(value) ~= "integer" then
    return fault(context, "%s does not fit 64 bits", node[1])
  end
  return trees.literal(value), { name = "integer", literal = value }
end

function forms.string(_, node)
  return trees.literal(node[1]), { name = "word", literal = node[1] }
end

function forms.boolean(_, node)
  return trees.literal(node[1]), types.boolean
end

function forms.list(context, node)
  local tree, literals, item = { "list" }, {}, nil
  for i, element in ipairs(node) do
    local part, t = compile(context, element)
    tree[i + 1], item = part, common(item or t, t)
    if not item then
      return fault(context, "the items of a list must have one type")
    end
    literals[#literals + 1] = t.literal
  end
  local literal = #literals == #node and literals or nil
  return tree, { name = "list", item = item or types.integer, empty = not item, literal = literal }
end

-- What was most likely meant by a name that means nothing here.
local function advice(context, name)
  local near = faults.suggest(name, context.variables, UNITS, table.unpack(context.sight))
  if context.wants_word then
    return string.format("; a word needs quotes, as in '%s'", name) .. near
  elseif context.is_code and (string.find(name, "^end.") or string.find(name, "^else.")) then
    return "; to go on with a word after $end or $else, write $() between them"
  end
  local elsewhere = {}
  if context.own.name == "tensor" and context.scope.target.scopes.placement.facts[name] then
    return "; the scope tensor is a concat's operand, and a graph's tensors have the scope placement"
  end
  for _, scope in ipairs(context.scope.target.scopes) do
    local found = names.find(name, context.origin, { scope.facts })
    if found and scope.whole == context.scope and not scope.declaration.family then
      return string.format("; it is a fact of each %s, as in inputs[0].%s", scope.name, name)
    end
    elsewhere[#elsewhere + 1] = found and scope.name
  end
  return #elsewhere == 0 and near
    or string.format("; it is a fact of the scope %s, and this is the scope %s", table.concat(elsewhere, " and of "),
      context.scope.name) .. near
end

local function read(context, fact, record)
  if fact.takes then
    return fault(context, "%s is a function, and needs its arguments", fact.key)
  end
  context.reads_facts = true
  if fact.decision then
    fact.decision.is_read = true
  elseif fact.follows and not record and not fact.scope.target.loaded then
    trees.type_of(fact.scope.facts["@" .. fact.follows], context) -- which finds a circle that goes through C
  end
  -- Once the rules have loaded, a decision that is still to be compiled is shipped and sound. It can wait to be taken.
  local target = fact.scope.target
  local waits = fact.build and fact.declared and target.loaded
  return trees.read(fact, record), waits and types.declared(fact.declared, target.known) or trees.type_of(fact, context)
end

function forms.name(context, node)
  local name, sight = node[1], context.sight
  local variable = context.variables[name]
  local found, position = names.find(name, context.origin, sight)
  if variable then
    return { "variable", datum = context.level - variable.level }, variable.type
  elseif found and position < #sight then
    return read(context, found, sight.records[position])
  elseif UNITS[name] then
    return trees.literal(UNITS[name]), types.integer
  elseif not found then
    return fault(context, "unknown name %s%s", faults.show(name), advice(context, name))
  elseif found.value == nil then
    return fault(context, "the parameter %s has no value on this target", name)
  end
  context.params[name] = found.value
  local t = types.declared(found.declaration)
  return trees.literal(found.value), t.item and { name = "list", item = t.item, literal = found.value } or t
end

forms["."] = function(context, node)
  local tree, t = expression.record(context, node[1])
  local name = node[2]
  local fact = t.scope and names.find(name, context.origin, { t.scope.facts })
  if t == types.invalid then
    return tree, t
  elseif not fact then
    return fault(context, "%s has no fact %s%s", types.describe(t), faults.show(name),
      faults.suggest(name, t.scope.facts))
  end
  return read(context, fact, tree)
end

forms["[]"] = function(context, node)
  local list, t = expression.list(context, node[1])
  return { "item", list, (number(context, node[2])) }, t.item or types.invalid
end

forms["#"] = function(context, node)
  return { "length", (expression.list(context, node[1])) }, types.integer
end

function forms.negate(context, node)
  local tree, t = number(context, node[1])
  return { "subtract", trees.literal(0), tree }, wider(t, t)
end

forms["+"] = function(context, node)
  local left, left_type = expect(context, node[1], { integer = true, size = true, list = true }, "a number")
  local right, right_type = (left_type.item and expression.list or left_type == types.invalid and compile or number)(
    context, node[2])
  local t = common(left_type, right_type)
  if not t then
    return fault(context, "the items of a list must have one type")
  end
  return t.item and { "flatten", { "list", left, right } } or { "add", left, right }, t
end

for op, name in pairs { ["-"] = "subtract", ["*"] = "multiply", ["/"] = "divide", ["%"] = "modulo" } do
  forms[op] = function(context, node)
    local left, left_type = number(context, node[1])
    local right, right_type = number(context, node[2])
    return { name, left, right }, wider(left_type, right_type)
  end
end

local function check_choice(context, t, literal)
  if t.choices and type(literal) == "string" and not t.choices[literal] then
    local hint = faults.suggest(literal, t.choices)
    fault(context, "it can never be %s%s", faults.show(literal),
      hint ~= "" and hint or "; it is one of " .. string.sub(table.concat(tables.keys(t.choices), ", "), 1, 300))
  end
end

-- The operation that holds where a comparison surely does, and the comparison that is its opposite.
local COMPARISONS = {
  ["=="] = { "equal", opposite = "!=" },
  ["!="] = { "differ", opposite = "==" },
  ["<"] = { "less", opposite = ">=" },
  ["<="] = { "at_most", opposite = ">" },
  [">"] = { "less", opposite = "<=", swapped = true },
  [">="] = { "at_most", opposite = "<", swapped = true },
}

local function surely(comparison, left, right)
  return comparison.swapped and { comparison[1], right, left } or { comparison[1], left, right }
end

-- Compiles what is compared with a value of the type `other`.
local function counterpart(context, other, how, node)
  local outer = context.wants_word
  context.wants_word = other.name == "word" and (node.op == "name" or node.op == "list")
  local tree, t = how(context, node)
  context.wants_word = outer
  return tree, t
end

local function is_plain(t)
  return t.name ~= "list" and t.name ~= "record"
end

for op, comparison in pairs(COMPARISONS) do
  forms[op] = function(context, node, reading)
    local operand = (op == "==" or op == "!=") and compile or number
    local left, left_type = operand(context, node[1])
    local right, right_type = counterpart(context, left_type, operand, node[2])
    local t = common(left_type, right_type)
    if t and t.item and is_plain(t.item) and t.item ~= types.size then
      return op == "==" and { "same", left, right } or { "not", { "same", left, right } }, types.boolean
    elseif not t or not is_plain(t) then
      return fault(context, "cannot compare %s with %s", types.describe(left_type), types.describe(right_type))
    elseif t == types.size and not reading then
      return undecided(context)
    elseif t == types.size and reading == "possibly" then
      return { "not", surely(COMPARISONS[comparison.opposite], left, right) }, types.boolean
    end
    check_choice(context, left_type, right_type.literal)
    check_choice(context, right_type, left_type.literal)
    return surely(comparison, left, right), types.boolean
  end
end

forms["in"] = function(context, node, reading)
  local item, item_type = compile(context, node[1])
  local list, list_type = counterpart(context, item_type, expression.list, node[2])
  local t = common(item_type, list_type.empty and item_type or list_type.item or types.invalid)
  if not t or not is_plain(t) then
    return fault(context, "cannot look for %s in this list", types.describe(item_type))
  elseif t == types.size and reading ~= "surely" then
    return fault(context, "whether a size is in a list can be undecided; put it in surely(...)")
  elseif not list_type.literal then
    return { "at_most", trees.literal(0), { "position", list, item } }, types.boolean
  end
  for _, literal in ipairs(list_type.literal) do
    check_choice(context, item_type, literal)
  end
  return { "among", item, datum = tables.keys(tables.set(list_type.literal)) }, types.boolean
end

forms["not in"] = function(context, node)
  return { "not", (forms["in"](context, node)) }, types.boolean
end

forms["not"] = function(context, node)
  return { "not", (condition(context, node[1])) }, types.boolean
end

for _, op in ipairs { "and", "or" } do
  forms[op] = function(context, node, reading)
    local tree = { op }
    for i, part in ipairs(node) do
      tree[i + 1] = condition(context, part, reading)
    end
    return tree, types.boolean
  end
end

forms["if"] = function(context, node, reading)
  local test = condition(context, node[1])
  local yes, yes_type = compile(context, node[2], reading)
  local no, no_type = compile(context, node[3], reading)
  local t = common(yes_type, no_type)
  if not t then
    return fault(context, "one branch is %s and the other %s", types.describe(yes_type), types.describe(no_type))
  end
  return { "pick", test, no, yes }, t
end

return expression
