-- Checks the types in an expression's syntax, and turns it into a tree for the evaluator.
local faults = require "faults"
local names = require "names"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

---@class Context
---@field scope table whose facts have bare names
---@field home table the scope that it was written in, which may be a part or a family
---@field own table the scope of the record in hand: the same, or that of a part
---@field visible { [integer]: table, records: table<integer, Tree> } tables of names, and whose each is
---@field origin Origin
---@field place Place
---@field what string how messages refer to the expression
---@field variables table<string, { type: Type, level: integer, member: integer? }>
---@field level integer how many frames, of loops and the like, enclose the place in hand
---@field params table<string, any> the parameters that were read
---@field reads_facts boolean?
---@field lazy boolean? it is shipped text, whose parts may be compiled when they are first reached
---@field broken boolean?
---@field reads_plan string? the first fact that it reads, perhaps through others, which exists only after planning

local MAX_DEPTH, MAX_STRUCT_SPELLING = 60, 2000
local UNITS = types.UNITS
local NUMERIC = { integer = true, size = true }

-- For each kind of syntax, what compiles it. operators.lua, loops.lua and functions.lua add more.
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

---What `build(context, ...)` gives. In a lazy context that is called only when the tree is first reached.
---@param context Context
---@param build fun(context: Context, ...): Tree
---@param ... any
---@return Tree
function expression.when_reached(context, build, ...)
  if not context.lazy then
    return (build(context, ...))
  end
  local changing = { variables = context.variables, level = context.level, origin = context.origin }
  local as_it_is = setmetatable(changing, { __index = context })
  return trees.later(function(...)
    local tree = build(as_it_is, ...)
    return as_it_is.broken and trees.broken or tree
  end, ...)
end

---Brings into sight the variables of a new frame: one that is its whole value, or the items of the list that is.
---@param context Context
---@param variables { name: string, type: Type }[]
---@param as_list boolean?
---@return fun() leave puts them out of sight again
function expression.bind(context, variables, as_list)
  local outer, level = context.variables, context.level
  context.variables, context.level = {}, level + 1
  for name, variable in pairs(outer) do
    context.variables[name] = variable
  end
  for i, variable in ipairs(variables) do
    context.variables[variable.name] = { type = variable.type, level = level + 1, member = as_list and i - 1 }
  end
  return function()
    context.variables, context.level = outer, level
  end
end

---A tree for the same value as one of a type that it fits. Only an integer that becomes a real changes.
---@param tree Tree
---@param t Type
---@param wanted Type
---@return Tree
function expression.widen(tree, t, wanted)
  if not types.is_widened(t, wanted) then
    return tree
  end
  return math.type(t.literal) and trees.literal(t.literal * 1.0) or { "real", tree }
end

---Reports a literal word that is none of the choices, if there are any.
---@param context Context
---@param choices table<string, any>?
---@param literal any
function expression.check_choice(context, choices, literal)
  if choices and type(literal) == "string" and not choices[literal] then
    local hint = faults.suggest(literal, choices)
    fault(context, "it can never be %s%s", faults.show(literal),
      hint ~= "" and hint or "; it is one of " .. string.sub(table.concat(tables.keys(choices), ", "), 1, 300))
  end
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

function forms.struct(context, node)
  local given, size = {}, 1
  for _, field in ipairs(node) do
    if given[field[1]] then
      return fault(context, "the field %s is given twice", field[1])
    end
    given[field[1]] = field[2]
  end
  local tree, members = { "struct" }, {}
  for name, syntax in tables.sorted(given) do
    local value, t = compile(context, syntax)
    table.insert(tree, trees.literal(name))
    table.insert(tree, value)
    table.insert(members, { name = name, type = types.general(t) })
    size = size + #types.spelling(t)
  end
  if size > MAX_STRUCT_SPELLING then
    return fault(context, "this record has too many fields, with those of the records inside it")
  end
  return tree, { name = "struct", members = members }
end

function forms.named(context, node)
  return fault(context, "an argument cannot be named here; to compare %s, write `==`", node[1])
end

local OTHER_DIRECTIVES = { endif = "$end", endfor = "$end", elif = "$elseif", elsif = "$elseif" }

local function optional_result(context, scope, name)
  return names.find("?" .. name, context.origin, { scope.facts })
    and "; an optional result is only for the plan, so give it a `default` instead"
end

-- What was most likely meant by a name that means nothing here.
local function advice(context, name)
  local near = faults.suggest(name, context.variables, UNITS, table.unpack(context.visible))
  if context.wants_word then
    return string.format("; a word needs quotes, as in '%s'", name) .. near
  elseif optional_result(context, context.scope, name) then
    return optional_result(context, context.scope, name)
  elseif context.is_code and OTHER_DIRECTIVES[name] then
    return "; write " .. OTHER_DIRECTIVES[name]
  elseif context.is_code and (string.find(name, "^end.") or string.find(name, "^else.")) then
    return "; to go on with a word after $end or $else, write $() between them"
  end
  local elsewhere = {}
  if context.own.name == "tensor" and context.scope.target.scopes.placement.facts[name] then
    return "; the scope tensor is a concat's operand, and a graph's tensors have the scope placement"
  end
  for _, scope in ipairs(context.scope.target.scopes) do
    local found = names.find(name, context.origin, { scope.facts })
    if found and scope.whole == context.scope and not scope.declaration.private then
      return string.format("; it is a fact of each %s, as in inputs[0].%s", scope.name, name)
    end
    local is_bound = scope.whole == context.scope.target.scopes.rewrite -- by a pattern, which can use any name
    elsewhere[#elsewhere + 1] = found and not is_bound and names.plain(scope.name) or nil
  end
  return #elsewhere == 0 and near
    or string.format("; it is a fact of the scope %s, and this is the scope %s", table.concat(elsewhere, " and of "),
      names.plain(context.scope.name)) .. near
end

local function read(context, fact, record)
  if fact.takes then
    return fault(context, "%s is a function, and needs its arguments", fact.key)
  end
  local target = fact.scope.target
  context.reads_facts, fact.is_read = true, true
  if fact.decision then
    fact.decision.is_read = true
  elseif fact.follows and not record and not target.loaded then
    trees.type_of(fact.scope.facts["@" .. fact.follows], context) -- which finds a circle that goes through C
  end
  -- Once the rules have loaded, a decision that is still to be compiled is shipped and sound. It can wait to be taken.
  if target.loaded and fact.build and fact.declared and not types.is_inferred(fact.declared) then
    return trees.read(fact, record), types.declared(fact.declared, target.known)
  end
  local t = trees.type_of(fact, context)
  return trees.read(fact, record), t == types.word and not fact.entry and { name = "word", fact = fact } or t
end

function forms.name(context, node)
  local name, visible = node[1], context.visible
  local variable = context.variables[name]
  local found, position = names.find(name, context.origin, visible)
  if variable then
    local tree = { "variable", datum = context.level - variable.level }
    return variable.member and { "member", tree, datum = variable.member } or tree, variable.type
  elseif found and position < #visible then
    return read(context, found, visible.records[position])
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

local ARRAY_FIELDS = {
  shape = types.list(types.integer), rank = types.integer, elements = types.integer, element_bits = types.integer,
  bytes = types.integer, dtype = types.word,
}

local function no_field(context, t, name, known)
  return fault(context, "%s has no %s %s%s", types.describe(t), t.scope and "fact" or "field", faults.show(name),
    t.scope and optional_result(context, t.scope, name) or faults.suggest(name, known))
end

local function member(context, tree, t, name)
  for i, each in ipairs(t.members) do
    if each.name == name then
      return { "member", tree, datum = 2 * i - 1 }, each.type
    end
  end
  return no_field(context, t, name, tables.by_name(t.members))
end

local HAS_FIELDS = { record = true, struct = true, array = true }
local HAS_ITEMS = { list = true, array = true }

forms["."] = function(context, node)
  local tree, t = expect(context, node[1], HAS_FIELDS, "something with facts of its own")
  local name = node[2]
  if t == types.invalid then
    return tree, t
  elseif t.members then
    return member(context, tree, t, name)
  elseif t == types.array and ARRAY_FIELDS[name] then
    return { "array_" .. name, tree }, ARRAY_FIELDS[name]
  elseif t == types.array then
    return no_field(context, t, name, ARRAY_FIELDS)
  end
  local fact = names.find(name, context.origin, { t.scope.facts })
  if not fact then
    return no_field(context, t, name, t.scope.facts)
  end
  return read(context, fact, tree)
end

local function slice(context, tree, t, bounds)
  local function bound(syntax, default)
    return syntax and number(context, syntax) or trees.literal(default)
  end
  local start, stop, step = bound(bounds[1]), bound(bounds[2]), bound(bounds[3], 1)
  if t == types.array then
    return { "array_slice", tree, trees.literal(0), start, stop, step }, t
  end
  return { "slice", tree, start, stop, step }, types.general(t)
end

forms["[]"] = function(context, node)
  local tree, t = expect(context, node[1], HAS_ITEMS, "a list")
  if node[2].op == "slice" then
    return slice(context, tree, t, node[2])
  elseif t == types.array then
    return { "element", tree, (number(context, node[2])) }, types.integer
  end
  return { "item", tree, (number(context, node[2])) }, t.item or types.invalid
end

forms["#"] = function(context, node)
  local tree, t = expect(context, node[1], HAS_ITEMS, "a list")
  return { t == types.array and "array_elements" or "length", tree }, types.integer
end

return expression
