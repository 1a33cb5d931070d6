-- The facts of each scope: raw ones from C, and derived ones, which are worked out when first read.
--
-- Formulas, templates and the results of decisions are all derived facts. So C has one way to ask the rules anything,
-- and one check finds every circular definition.
local faults = require "faults"
local native = require "native"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

---@class Fact
---@field name string
---@field slot integer where a record keeps it, from 0
---@field type Type?
---@field build (fun(asker: Context?): Tree, Type)? compiles a derived fact; nil once that is done
---@field urgent boolean? a user wrote it
---@field stored Tree? for what a rule sets: gives it without taking the decision

-- Every record has room for all the facts of its scope, and a request can have thousands of records.
local MAX_FORMULAS = 2000

-- The templates that the engine asks for by name, and their scopes. All others see a concat.
local KERNEL_TEMPLATES = { kernel_file = "file", kernel_function = "kernel" }

local scopes = {}

local function new_scope(declaration, target)
  local facts, names = {}, {}
  local scope = { name = declaration.name, declaration = declaration, facts = facts, names = names, templates = {} }
  scope.params, scope.record = target.params, { name = "record", scope = scope }
  function scope.add(name, urgent, build)
    facts[name] = { name = name, slot = #names, urgent = urgent, build = build }
    names[#names + 1] = name
    return facts[name]
  end
  -- Running out of memory can cut a build short, so its mark holds only for one run, and it is repeated until it ends.
  function scope.type_of(name, asker)
    local fact = facts[name]
    if fact.build and fact.building == native.run_number() then
      return select(2, require("expression").fault(asker, "%s depends on itself", (string.gsub(name, "^[$@]", ""))))
    elseif fact.build then
      fact.building = native.run_number()
      local tree, t = fact.build(asker)
      native.define(scope.handle, fact.slot, trees.link(tree))
      fact.type, fact.build = t, nil
    end
    return fact.type
  end
  return scope
end

local function add_raw_facts(scope, records, choices)
  for _, declaration in ipairs(scope.declaration) do
    local open_choices = choices[declaration.name]
    scope.add(declaration.name).type = open_choices and { name = "word", choices = open_choices }
      or types.declared(declaration, records)
  end
end

local function add_formulas(scope, formulas)
  local count = 0
  for name, entry in tables.sorted(formulas) do
    count = count + 1
    if count > MAX_FORMULAS then
      return faults.add(entry.place, "the scope %s may have at most %d formulas", scope.name, MAX_FORMULAS)
    elseif scope.facts[name] or scope.params[name] then
      faults.add(entry.place, "the name %s is taken by a %s", name, scope.facts[name] and "fact" or "parameter")
    else
      scope.add(name, not entry.shipped, function()
        return require("compile").formula(scope, name, entry)
      end)
    end
  end
end

local function add_template(scope, name, entry)
  scope.templates[name] = true
  scope.add("$" .. name, not entry.shipped, function()
    return require("compile").template(scope, name, entry)
  end)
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
  return all
end

---Adds the formulas of the rule files, and compiles the derived facts that they define, with all that those read.
---Unchanged shipped text is known to be sound, and unless the target is `rewired` waits until it is first read.
---@param all table<string, table> with their decisions
---@param target table
function scopes.compile(all, target)
  for name, scope in pairs(all) do
    add_formulas(scope, target.facts[name] or {})
    scope.handle = native.scope(name, scope.names)
  end
  for _, declaration in ipairs(require "schemas.facts") do
    local scope, urgent = all[declaration.name], {}
    for name, fact in pairs(scope.facts) do
      urgent[name] = (target.rewired or fact.urgent) and fact.build or nil
    end
    for name in tables.sorted(urgent) do
      scope.type_of(name)
    end
  end
end

return scopes
