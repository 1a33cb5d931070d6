-- The facts of each scope: raw ones from C, and derived ones, which are worked out when first read.
--
-- Formulas, templates and the results of decisions are all derived facts. So C has one way to ask the rules anything,
-- and one check finds every circular definition.
local expression = require "expression"
local faults = require "faults"
local grammar = require "grammar"
local native = require "native"
local runtime = require "runtime"
local tables = require "tables"
local template = require "template"
local types = require "types"

---@class Fact
---@field type Type
---@field build fun(fact: Fact, asker: Context)? compiles a derived fact, and sets its type
---@field run fun(facts: table): any

-- The templates that the engine asks for by name, and their scopes. All others see a concat.
local KERNEL_TEMPLATES = { kernel_file = "file", kernel_function = "kernel" }

local scopes = {}

---A context in which to compile one expression or template.
---@param scope table
---@param place Place
---@param what string
---@return Context
function scopes.context(scope, place, what)
  native.blame(place)
  return {
    scope = scope.whole or scope, place = place, what = what, params = {},
    variables = { x = scope.whole and scope.record },
  }
end

---The tree of an expression, or nil after a fault.
---@param context Context
---@param text string
---@return table?
function scopes.parse(context, text)
  local tree, problem = grammar.expression(text)
  if not tree then
    expression.fault(context, "cannot read %s: %s", faults.show(text), problem)
  end
  return tree
end

local function new_scope(declaration, target)
  local facts = {}
  local scope = { name = declaration.name, declaration = declaration, facts = facts, params = target.params }
  scope.templates = {}
  scope.record = { name = "record", scope = scope }
  scope.metatable = {
    __index = function(known, name)
      local value = facts[name].run(known)
      known[name] = value
      return value
    end,
  }
  function scope.type_of(name, asker)
    local fact = facts[name]
    if fact.building then
      return select(2, expression.fault(asker, "%s depends on itself", (string.gsub(name, "^[$#]", ""))))
    elseif fact.build then
      local build = fact.build
      fact.build, fact.building = nil, true
      build(fact, asker)
      fact.building = false
    end
    return fact.type
  end
  return scope
end

local function add_raw_facts(scope, records, choices)
  for _, declaration in ipairs(scope.declaration) do
    local open_choices = choices[declaration.name]
    scope.facts[declaration.name] = {
      type = open_choices and { name = "word", choices = open_choices } or types.declared(declaration, records),
    }
  end
end

local function add_formula(scope, name, entry)
  if scope.facts[name] or scope.params[name] then
    return faults.add(entry.place, "the name %s is taken by a %s", name, scope.facts[name] and "fact" or "parameter")
  end
  scope.facts[name] = {
    build = function(fact)
      local context = scopes.context(scope, entry.place, "fact " .. name)
      local tree, code = scopes.parse(context, entry.value), "nil"
      if tree then
        code, fact.type = expression.compile(context, tree)
      end
      fact.type = context.broken and types.invalid or fact.type
      runtime.define(fact, entry.place, "return (" .. code .. ")", scope.whole ~= nil)
    end,
  }
end

local function add_template(scope, name, entry)
  scope.templates[name] = true
  scope.facts["$" .. name] = {
    build = function(fact)
      local context = scopes.context(scope, entry.place, "template " .. name)
      runtime.define(fact, entry.place, template.compile(context, entry.value))
      fact.type = context.broken and types.invalid or types.word
    end,
  }
end

---The scopes by name, with their raw facts and templates.
---@param target table as merge.lua gives it
---@return table<string, table>
function scopes.create(target)
  local all, records = {}, {}
  for _, declaration in ipairs(require "schemas.facts") do
    all[declaration.name] = new_scope(declaration, target)
    records[declaration.name] = all[declaration.name].record
  end
  local choices = { word = target.seen.arguments, kind = target.seen.kinds, dtype = target.seen.dtypes }
  for _, scope in pairs(all) do
    scope.whole = all[scope.declaration.part_of]
    add_raw_facts(scope, records, choices)
  end
  for name, entry in pairs(target.templates) do
    add_template(all[KERNEL_TEMPLATES[name] or "concat"], name, entry)
  end
  for name in tables.sorted(KERNEL_TEMPLATES) do
    if not target.templates[name] then
      faults.add(target.place, "the template %s is missing", name)
    end
  end
  all.concat.facts["#code"] = {
    run = function(f)
      return f["$" .. f.variant]
    end,
  }
  return all
end

---Adds the formulas of the rule files, and compiles every derived fact. The decisions must be there already.
---@param all table<string, table>
---@param target table
function scopes.compile(all, target)
  for scope_name, formulas in tables.sorted(target.facts) do
    for name, entry in tables.sorted(formulas) do
      add_formula(all[scope_name], name, entry)
    end
  end
  for _, scope in tables.sorted(all) do
    local derived = {}
    for name, fact in pairs(scope.facts) do
      derived[name] = fact.build
    end
    for name in tables.sorted(derived) do
      scope.type_of(name)
    end
  end
end

return scopes
