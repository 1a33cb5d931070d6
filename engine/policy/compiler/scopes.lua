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
---@field build (fun(reader: Context?): Tree, Type)? compiles a derived fact; nil once that is done
---@field declared table? for the result of a decision: says its type before it is compiled
---@field eager boolean? a user wrote it, so it is compiled when the rules load
---@field reads_plan string? a fact that exists only after planning, which this one is or reads
---@field entry table? of a formula
---@field is_read boolean? by some expression
---@field takes table[]? the arguments of a function
---@field follows string? the decision from which C works a raw fact out
---@field decision table? of which it is a result
---@field stored Tree? for what a rule sets: gives it without taking the decision

---@alias Draft { scope: table, facts: table<string, Fact>, keys: string[] } a scope's facts while it is being filled

local MAX_FORMULAS = 2000

local scopes = {}

-- Nothing is kept until all has worked, since memory may run out on the way.
local function fill(scope)
  local draft = { scope = scope, facts = {}, keys = {} }
  definitions.apply_pending(scope.target, scope.name)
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
---@param eager boolean?
---@param add_facts fun(draft: Draft)
function scopes.extend(scope, eager, add_facts)
  scope.eager = scope.eager or eager
  table.insert(scope.fillers, add_facts)
end

---@param draft Draft
---@param key string
---@param eager boolean?
---@param build function?
---@return Fact
function scopes.add_fact(draft, key, eager, build)
  local fact = { key = key, scope = draft.scope, slot = #draft.keys, eager = eager, build = build }
  draft.facts[key], draft.keys[fact.slot + 1] = fact, key
  return fact
end

---A scope for the names of one family or rewrite. The draft's scope holds its record, as the fact "~key".
---@param draft Draft
---@param kind string
---@param key string
---@return table
function scopes.add_private(draft, kind, key)
  local scope = scopes.add(draft.scope.target, { name = kind .. " " .. key, private = true })
  scope.whole = draft.scope
  scope.record_fact = scopes.add_fact(draft, "~" .. key, false, function()
    return { "part", datum = scope.handle }, scope.record
  end)
  return scope
end

---Adds a fact that a file names, unless the name is taken.
---@param draft Draft
---@param key string
---@param entry { place: Place, since: integer }
---@param eager boolean?
---@param build function
---@return Fact
function scopes.add_named(draft, key, entry, eager, build)
  local params = draft.scope.target.params
  if draft.facts[key] or params[key] and key ~= names.plain(key) then
    local owner = draft.facts[key] and "fact" or "parameter"
    faults.add(entry.place, "the name %s is taken by a %s", names.plain(key), owner)
    key = "!" .. #draft.keys -- which nothing can read, though its own faults are still found
  end
  local fact = scopes.add_fact(draft, key, eager, build)
  fact.since = entry.since
  return fact
end

---@param scope table
---@param formulas table<string, table>
function scopes.add_formulas(scope, formulas)
  local eager = false
  for _, entry in pairs(formulas) do
    eager = eager or not entry.origin.trusted
  end
  scopes.extend(scope, eager, function(draft)
    local count = 0
    for key, entry in (eager and tables.sorted or pairs)(formulas) do -- sorting settles which is one too many
      count = count + 1
      if count > MAX_FORMULAS then
        return faults.add(entry.place, "the scope %s may have at most %d formulas", scope.name, MAX_FORMULAS)
      end
      local fact = scopes.add_named(draft, key, entry, not entry.origin.trusted, function()
        return require("compile").formula(scope, names.plain(key), entry)
      end)
      fact.entry = entry
    end
  end)
end

local function add_raw_facts(draft)
  local bound = tables.set(native.raw_facts(draft.scope.name))
  for _, declaration in ipairs(draft.scope.declaration) do
    local fact = scopes.add_fact(draft, declaration.name)
    fact.type, fact.takes = types.declared(declaration, draft.scope.target.known), declaration.takes
    fact.follows, fact.reads_plan = declaration.follows, declaration.after_planning and declaration.name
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

local function compile_eager_facts(scope)
  local eager = {}
  for key, fact in pairs(scope.facts) do
    if fact.build and (fact.eager or scope.target.rechecks_shipped) then
      eager[key] = fact
    end
  end
  for _, fact in tables.sorted(eager) do
    trees.type_of(fact)
  end
end

---Adds the formulas of the rule files, and compiles the derived facts of users, with all that those read.
---Unchanged shipped text is known to be sound, and waits to be read unless the target `rechecks_shipped`.
---@param target table with its decisions
function scopes.compile(target)
  for name, formulas in pairs(target.facts) do
    scopes.add_formulas(target.scopes[name], formulas)
  end
  for _, scope in ipairs(target.scopes) do
    if target.rechecks_shipped or scope.eager then
      compile_eager_facts(scope)
    end
  end
end

return scopes
