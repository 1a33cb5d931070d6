-- The facts of each scope: raw ones from C, and derived ones, which are worked out when first read.
--
-- Formulas and the results of decisions are all derived facts. So C has one way to ask the rules anything, and one
-- check finds every circular definition.
local faults = require "faults"
local names = require "names"
local native = require "native"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

---@class Fact
---@field key string
---@field scope table
---@field slot integer where a record keeps it, from 0
---@field type Type?
---@field build (fun(asker: Context?): Tree, Type)? compiles a derived fact; nil once that is done
---@field declared table? for the result of a decision: says its type before it is compiled
---@field urgent boolean? a user wrote it
---@field takes table[]? the arguments of a function
---@field stored Tree? for what a rule sets: gives it without taking the decision

-- Every record has room for all the facts of its scope, and a request can have thousands of records.
local MAX_FORMULAS = 2000

local scopes = {}

---A scope with no facts yet, which joins the target's.
---@param target table
---@param declaration table
---@return table
function scopes.add(target, declaration)
  local facts, keys = {}, {}
  local scope = { name = declaration.name, declaration = declaration, target = target, facts = facts, keys = keys }
  scope.record, scope.templates = { name = "record", scope = scope }, {}
  function scope.add(key, urgent, build)
    facts[key] = { key = key, scope = scope, slot = #keys, urgent = urgent, build = build }
    keys[#keys + 1] = key
    return facts[key]
  end
  target.scopes[scope.name] = scope
  table.insert(target.scopes, scope)
  return scope
end

---Adds a fact that a file names, unless the name is taken.
---@param scope table
---@param key string
---@param entry { place: Place, since: integer }
---@param urgent boolean?
---@param build function
---@return Fact
function scopes.add_named(scope, key, entry, urgent, build)
  local taken = scope.facts[key] and "fact" or key ~= names.plain(key) and scope.target.params[key] and "parameter"
  if taken then
    faults.add(entry.place, "the name %s is taken by a %s", names.plain(key), taken)
  end
  local fact = scope.add(taken and "!" .. #scope.keys or key, urgent, build)
  fact.since = entry.since
  return fact
end

---@param scope table
---@param formulas table<string, table>
function scopes.add_formulas(scope, formulas)
  for count, key in ipairs(tables.keys(formulas)) do
    local entry = formulas[key]
    if count > MAX_FORMULAS then
      return faults.add(entry.place, "the scope %s may have at most %d formulas", scope.name, MAX_FORMULAS)
    end
    scopes.add_named(scope, key, entry, not entry.origin.trusted, function()
      return require("compile").formula(scope, names.plain(key), entry)
    end)
  end
end

local function add_raw_facts(scope, known)
  local bound = tables.set(native.raw_facts(scope.name))
  for _, declaration in ipairs(scope.declaration) do
    local fact = scope.add(declaration.name)
    fact.type, fact.takes = types.declared(declaration, known), declaration.takes
    assert(bound[declaration.name] or declaration.of_word, declaration.name)
  end
end

---Gives the target its scopes, by name and as a list, with their raw facts.
---@param target table as merge.lua gives it
function scopes.create(target)
  target.scopes, target.known = {}, {}
  for _, declaration in ipairs(require "schemas.facts") do
    target.known[declaration.name] = scopes.add(target, declaration).record
  end
  for set, members in pairs(target.seen) do
    target.known[set] = members
  end
  for _, scope in ipairs(target.scopes) do
    scope.whole, scope.outer = target.scopes[scope.declaration.part_of], target.scopes[scope.declaration.inside]
    add_raw_facts(scope, target.known)
  end
end

---Adds the formulas of the rule files, and compiles the derived facts of users, with all that those read.
---Unchanged shipped text is known to be sound, and unless the target is `rewired` waits until it is first read.
---@param target table with its decisions
function scopes.compile(target)
  for _, scope in ipairs(target.scopes) do
    scopes.add_formulas(scope, target.facts[scope.name] or {})
    scope.handle = native.scope(scope.name, scope.whole ~= nil, scope.keys)
  end
  for _, scope in ipairs(target.scopes) do
    local urgent = {}
    for key, fact in pairs(scope.facts) do
      urgent[key] = (target.rewired or fact.urgent) and fact.build or nil
    end
    for key in tables.sorted(urgent) do
      trees.type_of(scope.facts[key])
    end
  end
end

return scopes
