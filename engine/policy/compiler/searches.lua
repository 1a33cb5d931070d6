-- Searches for tiles. Each is a scope inside op, and a fact of op whose record tiling/rule_search.c moves to the best
-- point. It sets the variables, and the facts that start with "!".
--
--     #search    the entry's name, file and line
--     @ranges    a list of the variables, each its name, key, values, from, to and step; and a list of the limits, each
--                its name, the key of its need, and a memory's capacity
--     @cost      what is minimised
--     !refusal   why nothing fits, or ''
--     !early     the search stopped early
--     !stops     for each variable, what stopped it
local compile = require "compile"
local contexts = require "contexts"
local entries = require "entries"
local faults = require "faults"
local names = require "names"
local schema = require "schemas.settings"
local scopes = require "scopes"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

local MAX_SEARCHES, MAX_LIMITS = 200, 64
local MAX_VARIABLES = 16 -- as in tiling/bounds.h
local STOPS = { cost = true, range = true } -- what else can stop a variable

local searches = {}

-- ---- Reading an entry ----

local function read_variables(layer, name, given, place)
  if not tables.is_list(given) or #given == 0 or #given > MAX_VARIABLES then
    return faults.add(place, '%s: variables must be a list of 1 to %d, as in { { name = "rows", to = 8 } }',
      faults.show(name), MAX_VARIABLES)
  end
  local variables = {}
  for i, value in ipairs(given) do
    local own_place, what = layer.place_of(i, "searches." .. name .. ".variables"), name .. ".variables[" .. i .. "]"
    local fields = entries.record(layer, own_place, what, schema.variables, value)
    if fields and (fields.values and (fields.from or fields.to or fields.step) or not (fields.values or fields.to)) then
      faults.add(own_place, "%s: give either `values`, or `to` with any of `from` and `step`", faults.show(what))
    elseif fields and entries.is_identifier(own_place, fields.name) then
      table.insert(variables, { fields = fields, place = own_place })
    end
  end
  return #variables == #given and variables or nil
end

-- The entries of `constraints` or `footprints`, by name. `read` gives what each says.
local function add_limits(limits, layer, path, given, read)
  local found = {}
  entries.each(layer, path, given or {}, function(name, value, place)
    found[name] = read(name, value, place)
    if found[name] then
      found[name].name, found[name].place = name, place
    end
  end)
  for name, limit in tables.sorted(found) do
    if STOPS[name] or tables.by_name(limits)[name] then
      faults.add(limit.place, "the name %s is taken, among what can stop a variable", faults.show(name))
    elseif #limits == MAX_LIMITS then
      return faults.add(limit.place, "a search has at most %d constraints and footprints", MAX_LIMITS)
    end
    table.insert(limits, limit)
  end
end

local function read_limits(layer, path, search)
  local limits = {}
  add_limits(limits, layer, path .. ".constraints", search.constraints, function(_, condition)
    return { condition = condition }
  end)
  add_limits(limits, layer, path .. ".footprints", search.footprints, function(name, value, place)
    local fields = type(value) ~= "table" and { bytes = value }
      or entries.record(layer, place, name, schema.footprints, value)
    return fields and entries.is_identifier(place, name)
      and { bytes = fields.bytes, capacity = fields.capacity or name } or nil
  end)
  return limits
end

local function read_search(layer, name, value, place)
  local path, search = "searches." .. name, entries.record(layer, place, name, schema.searches, value)
  local variables = search and read_variables(layer, name, search.variables, place)
  if not variables then
    return nil
  end
  local facts = {}
  entries.each(layer, path .. ".facts", search.facts or {}, function(fact, text, fact_place)
    entries.put(layer, facts, names.key(fact, layer.origin), text, fact_place, function()
      return entries.is_identifier(fact_place, fact) and entries.text(fact_place, fact, text)
    end)
  end)
  return {
    name = name, variables = variables, facts = facts, limits = read_limits(layer, path, search), cost = search.cost,
    cost_place = layer.place_of("cost", path),
  }
end

---Puts an entry of the section into the target.
---@param target table
---@param layer table
---@param name string
---@param value any
---@param place Place
function searches.define(target, layer, name, value, place)
  local key = names.key(name, layer.origin)
  if value == false then
    key = names.existing_key(name, layer.origin, target.searches)
  elseif not target.searches[key] and #tables.keys(target.searches) == MAX_SEARCHES then
    return faults.add(place, "a target has at most %d searches", MAX_SEARCHES)
  end
  entries.put(layer, target.searches, key, value, place, function()
    return entries.is_identifier(place, name) and read_search(layer, name, value, place)
  end)
end

-- ---- Compiling it ----

local function own(fact)
  return trees.read(fact, trees.SELF)
end

-- The tree and the type of a field, which is a constant or a formula.
local function field(scope, place, declaration, value)
  local search = scope.search
  local written = { place = place, origin = search.origin }
  local context = contexts.new(scope, written, "search " .. faults.show(search.value.name))
  declaration.no_functions = true
  return compile.finished(context, (compile.field(context, declaration, value)), types.declared(declaration))
end

local function build_ranges(scope)
  local sound = true
  local function given(place, name, value, kind, least)
    if value == nil then
      return trees.literal(nil)
    end
    local tree, t = field(scope, place, { name = name, type = kind or "integer", min = least }, value)
    sound = sound and t ~= types.invalid
    return tree
  end
  local variables, limits = { "list" }, { "list" }
  for _, variable in ipairs(scope.search.value.variables) do
    local fields, place = variable.fields, variable.place
    local step = given(place, "step", fields.step or 1, "integer", 1)
    local from, to = fields.from and given(place, "from", fields.from) or step, given(place, "to", fields.to)
    local values = given(place, "values", fields.values, "list of integer")
    local name, key = trees.literal(fields.name), trees.literal(variable.fact.key)
    table.insert(variables, { "list", name, key, values, from, to, step })
  end
  for _, limit in ipairs(scope.search.value.limits) do
    local capacity = given(limit.place, "capacity", limit.capacity, "integer", 0)
    table.insert(limits, { "list", trees.literal(limit.name), trees.literal(limit.need.key), capacity })
  end
  return { "list", variables, limits }, sound and types.word or types.invalid
end

local function build_need(scope, limit)
  if limit.bytes then
    return field(scope, limit.place, { name = limit.name, type = "integer", min = 0 }, limit.bytes)
  end
  local tree, t = field(scope, limit.place, { name = limit.name, type = "boolean" }, limit.condition)
  return { "not", tree }, t
end

-- Compiles all that C reads while it searches, which finds any circle through that. Gives whether it is sound.
local function compile_problem(scope, reader)
  local sound = trees.type_of(scope.facts["@ranges"], reader) ~= types.invalid
  for _, limit in ipairs(scope.search.value.limits) do
    sound = trees.type_of(limit.need, reader) ~= types.invalid and sound
  end
  return trees.type_of(scope.facts["@cost"], reader) ~= types.invalid and sound
end

local function stored(draft, key)
  return { "stored", datum = scopes.add_fact(draft, key).slot }
end

local function add_facts(draft)
  local scope, search = draft.scope, draft.scope.search
  local value, eager = search.value, not search.origin.trusted
  local function add_named(name, place, build)
    local entry = { place = place, since = search.origin.generation }
    return scopes.add_named(draft, names.key(name, search.origin), entry, eager, build)
  end
  local function add_outcome(name, tree)
    add_named(name, search.place, function(reader)
      return tree, compile_problem(scope, reader) and types.boolean or types.invalid
    end)
  end
  local refusal, early = stored(draft, "!refusal"), stored(draft, "!early")
  scope.outcome = { refusal = refusal, early = early, stops = stored(draft, "!stops") }
  add_outcome("fits", { "equal", refusal, trees.literal "" })
  add_outcome("stopped_early", early)
  local ranges = scopes.add_fact(draft, "@ranges", eager, function()
    return build_ranges(scope)
  end)
  local cost = scopes.add_fact(draft, "@cost", eager, function()
    return field(scope, value.cost_place, { name = "cost", type = "integer" }, value.cost)
  end)
  add_named("cost", search.place, function(reader)
    return own(cost), trees.type_of(cost, reader)
  end)
  scopes.add_fact(draft, "#search", false, function()
    return trees.literal { value.name, search.place.file, search.place.line }, types.word
  end)
  for _, variable in ipairs(value.variables) do
    variable.fact = add_named(variable.fields.name, variable.place, function(reader)
      if trees.is_building(ranges) then
        return require("expression").fault(reader, "a range or a capacity cannot depend on the variable %s",
          variable.fields.name)
      end
      local which = string.format('search "%s" at %s', value.name, faults.where(search.place))
      return { "refuse", refusal, trees.literal(false), datum = which }, types.integer
    end)
  end
  for i, limit in ipairs(value.limits) do
    limit.need = scopes.add_fact(draft, "@need_" .. i, eager, function()
      return build_need(scope, limit)
    end)
  end
end

local function add_search(target, key, search)
  local op, eager = target.scopes.op, not search.origin.trusted
  local scope = scopes.add(target, { name = "search " .. key })
  scope.outer, scope.search = op, search
  scopes.extend(scope, eager, add_facts)
  scopes.add_formulas(scope, search.value.facts)
  scopes.extend(op, eager, function(draft)
    scopes.add_named(draft, key, search, eager, function(reader)
      local record = { "variable", datum = 0 }
      local run = { "invoke", { "whole" }, { "list", record }, datum = op.facts["@search"].slot }
      local trace = trees.callback("trace", function(searched)
        require("trace").search(scope, searched)
      end)
      local traced = { "about", record, datum = trees.link(trace) }
      local tree = { "let", { "part", datum = scope.handle }, { "sequence", run, traced, record } }
      return trees.at(search.place, tree), compile_problem(scope, reader) and scope.record or types.invalid
    end)
  end)
end

---@param target table with its scopes
function searches.create(target)
  for key, search in tables.sorted(target.searches) do
    add_search(target, key, search)
  end
end

return searches
