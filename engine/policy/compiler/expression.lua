-- Checks the types in an expression's syntax, and turns it into a tree for the evaluator.
local faults = require "faults"
local names = require "names"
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

-- For each kind of syntax, what compiles it. operators.lua and functions.lua add more.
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

---An expression whose type has one of the accepted names.
---@param context Context
---@param node table
---@param accepted table<string, true>
---@param wanted string those, in words
---@param reading "surely"|"possibly"|nil
---@return Tree, Type
function expression.expect(context, node, accepted, wanted, reading)
  local tree, t = compile(context, node, reading)
  if accepted[t.name] or t == types.invalid then
    return tree, t
  end
  local name = node.op == "name" and node[1] or node.op == "." and node[2]
  return fault(context, "expected %s, but %s %s", wanted, name and name .. " is" or "found", types.describe(t))
end
local expect = expression.expect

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
  return expect(context, node, NUMERIC, "an integer")
end
local number = expression.number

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

---A tree for the same value as one of a type that it fits. Only an integer that becomes a real changes.
---@param tree Tree
---@param t Type
---@param wanted Type
---@return Tree
function expression.widen(tree, t, wanted)
  if types.leaf(wanted) ~= types.real or types.leaf(t) == types.real then
    return tree
  end
  return math.type(t.literal) and trees.literal(t.literal * 1.0) or { "real", tree }
end

function forms.number(context, node)
  local text = node[1]
  local value, hexadecimal = tonumber(text), string.match(text, "^0[xX]0*(.*)")
  if not hexadecimal and string.find(text, "[.eE]") then
    if value == math.huge then
      return fault(context, "%s is too large for a real", text)
    end
    return trees.literal(value), types.real
  elseif math.type(value) ~= "integer" or hexadecimal and (#hexadecimal > 16 or value < 0) then
    return fault(context, "%s does not fit 64 bits", text)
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
  local tree, literals, each, item = { "list" }, {}, {}, nil
  for i, element in ipairs(node) do
    tree[i + 1], each[i] = compile(context, element)
    item = types.common(item or each[i], each[i])
    if not item then
      return fault(context, "the items of a list must have one type")
    end
    literals[#literals + 1] = each[i].literal
  end
  for i, t in ipairs(each) do
    tree[i + 1] = expression.widen(tree[i + 1], t, item)
  end
  local literal = #literals == #node and literals or nil
  local t = { name = "list", item = item or types.integer, empty = not item, literal = literal }
  return literal and trees.literal(literal) or tree, t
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
  if node[2].op ~= "slice" then
    return { "item", list, (number(context, node[2])) }, t.item or types.invalid
  end
  local function bound(syntax, default)
    return syntax and number(context, syntax) or trees.literal(default)
  end
  return { "slice", list, bound(node[2][1]), bound(node[2][2]), bound(node[2][3], 1) }, types.common(t, t)
end

forms["#"] = function(context, node)
  return { "length", (expression.list(context, node[1])) }, types.integer
end

return expression
