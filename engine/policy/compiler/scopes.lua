-- The facts of each scope: raw ones from C, and derived ones, which are worked out when first read.
--
-- Formulas and the results of decisions are all derived facts. So C has one way to ask the rules anything, and one
-- check finds every circular definition.
local definitions = require "definitions"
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
---@field follows string? the decision from which C works a raw fact out
---@field decision table? of which it is a result
---@field stored Tree? for what a rule sets: gives it without taking the decision

---@alias Draft { scope: table, facts: table<string, Fact>, keys: string[] } a scope's facts while it is being filled

-- Every record has room for all the facts of its scope, and a request can have thousands of records.
local MAX_FORMULAS = 2000

local scopes = {}

-- Nothing is kept until all has worked, since memory may run out on the way.
local function fill(scope)
  local draft = { scope = scope, facts = {}, keys = {} }
  definitions.catch_up(scope.target, scope.name)
  for _, add_facts in ipairs(scope.fillers) do
    add_facts(draft)
  end
  scope.handle, scope.facts = native.scope(scope.name, scope.whole ~= nil, draft.keys), draft.facts
end

-- A request needs few of the scopes, so each gets its `facts` and C's `handle` when one of those is first wanted.
local ON_DEMAND = {
  __index = function(scope, field)
    if field == "facts" or field == "handle" then
      native.uncounted(fill, scope)
      return scope[field]
    end
  end,
}

---A scope with no facts yet, which joins the target's.
---@param target table
---@param declaration table
---@return table
function scopes.add(target, declaration)
  local scope = { name = declaration.name, declaration = declaration, target = target, fillers = {}, instances = {} }
  scope.record = { name = "record", scope = scope }
  target.scopes[scope.name] = setmetatable(scope, ON_DEMAND)
  table.insert(target.scopes, scope)
  return scope
end

---Has `add_facts` called when the scope is filled, which is at once if a user wrote some of them.
---@param scope table
---@param urgent boolean?
---@param add_facts fun(draft: Draft)
function scopes.extend(scope, urgent, add_facts)
  scope.urgent, scope.fillers[#scope.fillers + 1] = scope.urgent or urgent, add_facts
end

---@param draft Draft
---@param key string
---@param urgent boolean?
---@param build function?
---@return Fact
function scopes.add_fact(draft, key, urgent, build)
  local fact = { key = key, scope = draft.scope, slot = #draft.keys, urgent = urgent, build = build }
  draft.facts[key], draft.keys[fact.slot + 1] = fact, key
  return fact
end

---Adds a fact that a file names, unless the name is taken.
---@param draft Draft
---@param key string
---@param entry { place: Place, since: integer }
---@param urgent boolean?
---@param build function
---@return Fact
function scopes.add_named(draft, key, entry, urgent, build)
  local params = draft.scope.target.params
  local taken = draft.facts[key] and "fact" or params[key] and key ~= names.plain(key) and "parameter"
  if taken then
    faults.add(entry.place, "the name %s is taken by a %s", names.plain(key), taken)
  end
  local fact = scopes.add_fact(draft, taken and "!" .. #draft.keys or key, urgent, build)
  fact.since = entry.since
  return fact
end

---@param scope table
---@param formulas table<string, table>
function scopes.add_formulas(scope, formulas)
  local urgent = false
  for _, entry in pairs(formulas) do
    urgent = urgent or not entry.origin.trusted
  end
  scopes.extend(scope, urgent, function(draft)
    local count = 0
    for key, entry in (urgent and tables.sorted or pairs)(formulas) do -- sorting settles which is one too many
      count = count + 1
      if count > MAX_FORMULAS then
        return faults.add(entry.place, "the scope %s may have at most %d formulas", scope.name, MAX_FORMULAS)
      end
      scopes.add_named(draft, key, entry, not entry.origin.trusted, function()
        return require("compile").formula(scope, names.plain(key), entry)
      end)
    end
  end)
end

local function add_raw_facts(draft)
  local bound = tables.set(native.raw_facts(draft.scope.name))
  for _, declaration in ipairs(draft.scope.declaration) do
    local fact = scopes.add_fact(draft, declaration.name)
    fact.type, fact.takes = types.declared(declaration, draft.scope.target.known), declaration.takes
    fact.follows = declaration.follows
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
    scopes.extend(scope, false, add_raw_facts)
  end
end

---@param target table
function scopes.fill_all(target)
  for _, scope in ipairs(target.scopes) do
    assert(scope.facts)
  end
end

---Adds the formulas of the rule files, and compiles the derived facts of users, with all that those read.
---Unchanged shipped text is known to be sound, and unless the target is `rewired` waits until it is first read.
---@param target table with its decisions
function scopes.compile(target)
  for name, formulas in pairs(target.facts) do
    scopes.add_formulas(target.scopes[name], formulas)
  end
  for _, scope in ipairs(target.scopes) do
    local urgent = {}
    for key, fact in pairs((target.rewired or scope.urgent) and scope.facts or {}) do
      urgent[key] = (target.rewired or fact.urgent) and fact.build or nil
    end
    for key in tables.sorted(urgent) do
      trees.type_of(scope.facts[key])
    end
  end
end

return scopes
