-- The sections of a rule file that define names. Each function puts one entry into the target.
local entries = require "entries"
local faults = require "faults"
local names = require "names"
local native = require "native"
local schema = require "schemas.settings"
local tables = require "tables"

local SCOPES = tables.by_name(require "schemas.facts")
local IN_PLAN = tables.set(schema.plan_scopes)
local MAX_DECISIONS, MAX_RESULTS, MAX_PARAMETERS = 200, 32, 16

local definitions = {}

local function is_scope(place, scope, advice)
  return SCOPES[scope]
    or faults.add(place, "%sthere is no scope %s%s", advice, faults.show(scope), faults.suggest(scope, SCOPES))
end

---Makes the changes to a scope that have waited. One that runs out of memory is made again the next time.
---@param target table
---@param scope string
function definitions.apply_pending(target, scope)
  local changes = target.pending[scope] or {}
  while changes[1] do
    changes[1]()
    table.remove(changes, 1)
  end
end

-- What a shipped file says of a scope waits until the scope is filled, or until a user's file says something of it.
local function change(target, layer, scope, make)
  target.pending[scope] = target.pending[scope] or {}
  if layer.origin.trusted then
    return table.insert(target.pending[scope], make)
  end
  native.uncounted(definitions.apply_pending, target, scope)
  make()
end

---Makes a parameter or a memory known, as yet with no value but its default.
---@param target table
---@param origin Origin
---@param section "params"|"memory"
---@param declaration table
function definitions.add_param(target, origin, section, declaration)
  target.params[names.key(declaration.name, origin)] =
    { declaration = declaration, section = section, since = origin.generation, value = declaration.default }
end

---Makes a decision known, as yet with no rules.
---@param target table
---@param origin Origin
---@param declaration table
---@param place Place?
function definitions.add_decision(target, origin, declaration, place)
  local key = names.key(declaration.name, origin)
  target.decisions[key] = {
    key = key, declaration = declaration, origin = origin, since = origin.generation, place = place, rules = {},
    changed = not origin.trusted,
  }
  table.insert(target.decisions, target.decisions[key])
end

local function declare_param(target, layer, section, name, fields, place)
  local declaration = entries.record(layer, place, name, schema.declare, fields)
  if declaration then
    declaration.name = name
    declaration.type = section == "params" and declaration.type or "integer"
    if string.find(declaration.type, "integer$") then
      declaration.min = declaration.min or 0
    end
    definitions.add_param(target, layer.origin, section, declaration)
  end
end

local function declare_decision(target, layer, _, name, fields, place)
  local given = entries.record(layer, place, name, schema.decision, fields)
  if not given or not is_scope(place, given.scope, "") then
    return
  end
  local results = {}
  for result_name, result_fields in tables.sorted(given.results or {}) do
    local result = entries.text(place, "a key of results", result_name)
      and entries.is_identifier(place, result_name)
      and entries.record(layer, place, result_name, schema.result, result_fields)
    if result and entries.RULE_KEYS[result_name] then
      faults.add(place, "a result cannot be called %s, which means something else in a rule", result_name)
    elseif result and result.in_plan and not IN_PLAN[given.scope] then
      faults.add(place, "%s cannot be in the plan, which has results only of the scopes op, placement and file",
        result_name)
    elseif result and result.optional and result.type == "template" then
      faults.add(place, "%s is a template, so it cannot be optional; give it the default \"\"", result_name)
    elseif result then
      result.name, result.type = result_name, result.type or "integer"
      result.min = string.find(result.type, "integer$") and (result.min or 0) or nil
      table.insert(results, result)
    end
  end
  if #target.decisions >= MAX_DECISIONS or #results > MAX_RESULTS then
    return faults.add(place, "the limits are %d decisions, each with %d results", MAX_DECISIONS, MAX_RESULTS)
  end
  definitions.add_decision(target, layer.origin, { name = name, scope = given.scope, results = results }, place)
end

function definitions.declare(target, layer, section, declarations, place)
  if section ~= "params" and section ~= "memory" and section ~= "decisions" then
    return faults.add(place, "declare has params, memory and decisions, not %s", faults.show(section))
  end
  local known, add, each = target.params, declare_param, entries.each
  if section == "decisions" then -- which are also a list
    known, add, each = target.decisions, declare_decision, entries.each_in_order
  end
  each(layer, "declare." .. section, declarations, function(name, fields, name_place)
    if known[names.key(name, layer.origin)] then
      faults.add(name_place, "%s is declared already", name)
    elseif entries.is_identifier(name_place, name) then
      add(target, layer, section, name, fields, name_place)
    end
  end)
end

-- A formula or a template, which takes the place of a shipped one only if it is `{ replace = text }`. Gives its entry.
local function put_text(target, layer, section, name, value, place)
  local origin, key = layer.origin, names.key(name, layer.origin)
  local replacing = type(value) == "table" and rawget(value, "replace") ~= nil
  if replacing or value == false then
    key = names.existing_key(name, origin, section)
  end
  if replacing and not section[key] then
    return faults.add(place, "there is no %s to replace%s", faults.show(name), faults.suggest(name, section))
  elseif replacing then
    value = value.replace
  end
  if not origin.trusted and section[key] and key == name then
    target.rechecks_shipped = true
  end
  return entries.put(layer, section, key, value, place, function()
    return origin.trusted and value or entries.is_identifier(place, name) and entries.text(place, name, value)
  end)
end

function definitions.facts(target, layer, scope, formulas, place)
  if is_scope(place, scope, "facts are grouped by scope, and ") then
    target.facts[scope] = target.facts[scope] or {}
    change(target, layer, scope, function()
      entries.each(layer, "facts." .. scope, formulas, function(name, value, name_place)
        put_text(target, layer, target.facts[scope], name, value, name_place)
      end)
    end)
  end
end

-- The name and the parameters in a heading such as "scale(x, m, e)"; or nil after a fault.
local function read_heading(heading, place)
  local name, list = string.match(heading, "^([^(]*)%((.*)%)$")
  if not name then
    return faults.add(place, 'a formula is headed by its name and parameters, as in ["%s(a, b)"]', heading)
  end
  local parameters = {}
  for parameter in string.gmatch(string.find(list, "%S") and list .. "," or "", "%s*(.-)%s*,") do
    table.insert(parameters, entries.is_identifier(place, parameter) and parameter or "?")
  end
  if #parameters > MAX_PARAMETERS or #tables.keys(tables.set(parameters)) < #parameters then
    return faults.add(place, "a formula has at most %d parameters, each with a name of its own", MAX_PARAMETERS)
  end
  return name, parameters
end

function definitions.formulas(target, layer, heading, value, place)
  local name, parameters = read_heading(heading, place)
  local entry = name and put_text(target, layer, target.formulas, name, value, place)
  if not entry then
    return
  end
  entry.parameters = parameters
  if not layer.origin.trusted then -- its types are checked where it is called
    local syntax, problem = require("grammar").expression(entry.value)
    if not syntax then
      faults.add(place, "formula %s: cannot read %s: %s", name, faults.show(entry.value), problem)
    end
  end
end

function definitions.templates(target, layer, name, value, place)
  target.seen.templates[name] = true
  put_text(target, layer, target.templates, name, value, place)
end

function definitions.decisions(target, layer, name, rules, place)
  local decision = names.find(name, layer.origin, { target.decisions })
  if not decision then
    local hint = faults.suggest(name, target.decisions)
    return faults.add(place, "unknown decision %s%s", faults.show(name),
      hint ~= "" and hint or "; a new one must be in `declare` first")
  elseif decision.declaration.by_families then
    return faults.add(place, "the rules of %s are the entries of `families`", name)
  end
  decision.changed, decision.place = decision.changed or not layer.origin.trusted, place
  change(target, layer, decision.declaration.scope, function()
    decision.rules = require("merge_rules").apply(name, decision.rules, rules, place, layer.origin)
  end)
end

local function checked_family(target, layer, name, value, place)
  local path, family = "families." .. name, entries.record(layer, place, name, schema.families, value)
  if not family then
    return nil
  end
  local checked = { name = name, type = family.type, when = family.when, facts = {}, moves = {}, rank = layer.rank }
  entries.each(layer, path .. ".facts", family.facts or {}, function(fact, text, fact_place)
    put_text(target, layer, checked.facts, fact, text, fact_place)
  end)
  if not tables.is_list(family.moves) then
    return faults.add(place, "%s: moves must be a list, as in moves = { { extents = ... } }", faults.show(name))
  end
  for i, move in ipairs(family.moves) do
    local move_place = layer.place_of(i, path .. ".moves")
    local fields = entries.record(layer, move_place, name .. ".moves[" .. i .. "]", schema.moves, move)
    if fields then
      table.insert(checked.moves, { fields = fields, place = move_place })
    end
  end
  return checked
end

function definitions.families(target, layer, name, value, place)
  local decision = target.decisions.op_family
  target.seen.families[name], decision.changed = true, decision.changed or not layer.origin.trusted
  change(target, layer, "op", function()
    local key = names.key(name, layer.origin)
    if value == false then
      key = names.existing_key(name, layer.origin, target.families)
    end
    entries.put(layer, target.families, key, value, place, function()
      return entries.is_identifier(place, name) and checked_family(target, layer, name, value, place)
    end)
  end)
end

function definitions.searches(...)
  require("searches").define(...)
end

return definitions
