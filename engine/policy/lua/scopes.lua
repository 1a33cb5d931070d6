-- The facts of each scope: raw ones from C, and derived ones, which are worked out when first read.
--
-- Formulas, templates and the results of decisions are all derived facts. So C has one way to ask the rules anything,
-- and one check finds every circular definition.
local faults = require "faults"
local native = require "native"
local tables = require "tables"
local types = require "types"

---@class Fact
---@field slot integer where a table of facts keeps it; Lua reads slots much faster than names
---@field type Type
---@field build fun(fact: Fact, asker: Context)? compiles a derived fact, setting its `type` and `run`
---@field urgent boolean? a user wrote it
---@field run fun(facts: table): any gives a derived fact, which it works out only once

-- The templates that the engine asks for by name, and their scopes. All others see a concat.
local KERNEL_TEMPLATES = { kernel_file = "file", kernel_function = "kernel" }

local scopes = {}

local function new_scope(declaration, target)
  local facts = {}
  local scope = { name = declaration.name, declaration = declaration, facts = facts, params = target.params }
  scope.templates = {}
  scope.record = { name = "record", scope = scope }
  scope.by_slot = { false } -- ask.c says what the first slot is for
  scope.directory = { #scope.by_slot, #declaration } -- as ask.c reads it
  function scope.add(name, fact)
    fact.name, fact.slot = name, #scope.by_slot + 1
    facts[name], scope.by_slot[fact.slot] = fact, fact
    scope.directory[1], scope.directory[name] = fact.slot, fact
    if fact.build then
      function fact.run(known)
        scope.type_of(name)
        return fact.run(known)
      end
    end
  end
  -- Running out of memory can cut a build short, so its mark holds only for one run, and it is repeated until it ends.
  function scope.type_of(name, asker)
    local fact = facts[name]
    if fact.build and fact.building == native.run_number() then
      return select(2, require("expression").fault(asker, "%s depends on itself", (string.gsub(name, "^[$#]", ""))))
    elseif fact.build then
      fact.building = native.run_number()
      fact.build(fact, asker)
      fact.build = nil
    end
    return fact.type
  end
  return scope
end

local function add_raw_facts(scope, records, choices)
  for _, declaration in ipairs(scope.declaration) do
    local open_choices = choices[declaration.name]
    scope.add(declaration.name, {
      type = open_choices and { name = "word", choices = open_choices } or types.declared(declaration, records),
    })
  end
end

local function add_formula(scope, name, entry)
  if scope.facts[name] or scope.params[name] then
    return faults.add(entry.place, "the name %s is taken by a %s", name, scope.facts[name] and "fact" or "parameter")
  end
  scope.add(name, {
    urgent = not entry.shipped,
    build = function(fact)
      require("compile").formula(fact, scope, name, entry)
    end,
  })
end

local function add_template(scope, name, entry)
  scope.templates[name] = true
  scope.add("$" .. name, {
    urgent = not entry.shipped,
    build = function(fact)
      require("compile").template(fact, scope, name, entry)
    end,
  })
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
  local concat = all.concat.facts
  all.concat.add("#code", {
    run = function(f)
      return concat["$" .. concat.variant.run(f)].run(f)
    end,
  })
  return all
end

---Adds the formulas of the rule files, and compiles the derived facts that they define, with all that those read.
---Unchanged shipped text is known to be sound, and unless the target is `rewired` waits until it is first read.
---@param all table<string, table> with their decisions
---@param target table
function scopes.compile(all, target)
  for scope_name, formulas in pairs(target.facts) do
    for name, entry in pairs(formulas) do
      add_formula(all[scope_name], name, entry)
    end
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
