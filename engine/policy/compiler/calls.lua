-- Calls of what rule files define: formulas with parameters, and templates.
--
-- Neither declares types. Each is compiled once for each scope that calls it, and for each list of argument types.
local contexts = require "contexts"
local expression = require "expression"
local faults = require "faults"
local grammar = require "grammar"
local names = require "names"
local trees = require "trees"
local types = require "types"

local fault = expression.fault

local MAX_ARGUMENTS = 16 -- as in evaluator/facts.c

---@alias Argument { name: string, tree: Tree, type: Type }

local calls = {}

local function signature_of(arguments)
  local parts = {}
  for i, argument in ipairs(arguments) do
    parts[i] = argument.name .. ": " .. types.spelling(argument.type)
  end
  return #parts > 0 and "(" .. table.concat(parts, ", ") .. ")" or ""
end

-- The entry as a fact without a slot. `compile_body(context)` gives its tree and type.
local function instance_of(scope, entry, kind, arguments, compile_body)
  local signature = signature_of(arguments)
  scope.instances[entry] = scope.instances[entry] or {}
  local instances = scope.instances[entry]
  local instance = instances[signature] or { key = entry.key }
  if instances[signature] then
    return instance
  end
  function instance.build(reader)
    local context = contexts.new(scope, entry, kind .. " " .. names.plain(entry.key) .. signature)
    if #arguments > 0 or kind == "formula" then
      expression.bind(context, arguments, true)
    end
    if #arguments > 0 and entry.origin.shipped and not reader.origin.shipped then -- then the arguments are at fault
      context.place = { file = reader.place.file, line = reader.place.line }
    end
    local tree, t = compile_body(context)
    instance.reads_facts, instance.params = context.reads_facts, context.params
    if context.broken then
      tree, t = trees.broken, types.invalid
    end
    return trees.at(entry.place, tree), t
  end
  instances[signature] = instance
  return instance
end

local function applied(instance, record, arguments)
  local tree = { "apply", record, datum = instance.linked }
  for i, argument in ipairs(arguments) do
    tree[i + 2] = argument.tree
  end
  return tree
end

local function argument(context, name, syntax)
  local tree, t = expression.compile(context, syntax)
  return { name = name, tree = tree, type = types.general(t) }
end

-- A circle of calls could go on for ever with ever new types, so it is found by the entry.
local function compile_instance(entry, instance, reader)
  if instance.build and entry.compiling and entry.compiling ~= instance and trees.is_building(entry.compiling) then
    return trees.type_of(entry.compiling, reader)
  end
  local outer = entry.compiling
  entry.compiling = instance
  local t = trees.type_of(instance, reader)
  entry.compiling = outer
  return t
end

---@param context Context
---@param entry table of the section `formulas`
---@param node table the call
---@return Tree, Type
function calls.formula(context, entry, node)
  local parameters, arguments = entry.parameters, {}
  if #node - 1 ~= #parameters then
    return fault(context, "%s takes the arguments (%s)", node[1], table.concat(parameters, ", "))
  end
  for i, name in ipairs(parameters) do
    arguments[i] = argument(context, name, node[i + 1])
    if arguments[i].type == types.invalid then
      return trees.broken, types.invalid
    end
  end
  local instance = instance_of(context.home, entry, "formula", arguments, function(inner)
    local syntax = grammar.expression(entry.value) -- a fault in it is reported where it is defined
    inner.broken = not syntax
    return expression.compile(inner, syntax or { op = "boolean", false })
  end)
  local t = compile_instance(entry, instance, context)
  if t == types.invalid then
    return trees.broken, t
  end
  context.reads_facts = context.reads_facts or instance.reads_facts
  for name, value in pairs(instance.params) do
    context.params[name] = value
  end
  return applied(instance, { "self" }, arguments), t
end

---The entry of the template that a name means, or nil after a fault.
---@param context Context
---@param name string
---@return table?
function calls.find_template(context, name)
  local all = context.scope.target.templates
  local entry, _, key = names.find(name, context.origin, { all })
  if not entry then
    fault(context, "unknown template %s%s", faults.show(name), faults.suggest(name, all))
    return nil
  end
  entry.key, entry.used = key, true
  return entry
end

-- Shipped templates are long, and sound where shipped text uses them.
local function is_lazy(target, entry, reader)
  return entry.origin.trusted and reader ~= nil and reader.origin.trusted and not target.rechecks_shipped
end

---A tree that gives a template's text about a record.
---@param entry table?
---@param scope table?
---@param record Tree
---@param reader Context?
---@param arguments Argument[]?
---@return Tree, Type
function calls.template(entry, scope, record, reader, arguments)
  if not entry or not scope then
    return trees.broken, types.invalid
  end
  arguments = arguments or {}
  local instance = instance_of(scope, entry, "template", arguments, function(context)
    context.is_code, context.lazy = true, scope.target.loaded
    return trees.printing(require("template").compile(context, entry.value)), types.word
  end)
  local function call()
    local t = #arguments > 0 and compile_instance(entry, instance, reader) or trees.type_of(instance, reader)
    if t == types.invalid then
      return trees.broken, t
    end
    return #arguments > 0 and applied(instance, record, arguments) or { "about", record, datum = instance.linked }, t
  end
  if instance.build and (scope.target.loaded or is_lazy(scope.target, entry, reader)) then
    return { "template", trees.later(call), datum = 0 }, types.word
  end
  local tree, t = call()
  return { "template", tree, datum = 0 }, t
end

---`include(name, record, argument = value)`, in which all but the name may be left out.
---@param context Context
---@param name string
---@param given table[] the syntax of the rest
---@return Tree, Type
function calls.include(context, name, given)
  local record = context.own == context.scope and { "whole" } or { "variable", datum = context.level }
  local t, arguments = context.own.record, {}
  for i, syntax in ipairs(given) do
    if syntax.op == "named" then
      table.insert(arguments, argument(context, syntax[1], syntax[2]))
    elseif i == 1 then
      record, t = expression.record(context, syntax)
    else
      return fault(context, "the arguments of a template have names, as in $include(%s, row = 0)", name)
    end
  end
  if #arguments > MAX_ARGUMENTS then
    return fault(context, "a template takes at most %d arguments", MAX_ARGUMENTS)
  end
  context.reads_facts = true
  local tree, text = calls.template(calls.find_template(context, name), t.scope, record, context, arguments)
  context.broken = context.broken or text == types.invalid
  return tree, text
end

return calls
