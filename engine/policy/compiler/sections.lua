-- The sections of a rule file: checks their entries against schemas/, and puts them into the target.
local faults = require "faults"
local merge_rules = require "merge_rules"
local sandbox = require "sandbox"
local settings = require "schemas.settings"
local tables = require "tables"
local types = require "types"

local SCOPES = tables.by_name(require "schemas.facts")
local DECISIONS = tables.by_name(require "schemas.decisions")
local TEXT = { type = "word" }
local FIELDS = {}
for _, declarations in ipairs { settings.dtypes, settings.arguments, settings.declare } do
  FIELDS[declarations] = tables.by_name(declarations)
end

local sections = {
  ---In the order in which they apply.
  NAMES = { "declare", "params", "memory", "dtypes", "arguments", "facts", "templates", "decisions" },
}

local function checked(place, what, declaration, value)
  local result, problem = types.check(declaration, value)
  if problem and value ~= sandbox.unknown then
    faults.add(place, "%s %s", what, problem)
  end
  return result
end

-- Calls `visit(name, value, place)` for each entry of the table that stands under `key`.
local function each_entry(layer, key, within, entries, visit)
  if type(entries) ~= "table" then
    return faults.add(layer.place_of(key, within), "%s must be a table, not %s", key, faults.show(entries))
  end
  -- Sorting settles which faults are kept where a file has too many, and a shipped one never has.
  for name, value in (layer.shipped and pairs or tables.sorted)(entries) do
    local place = layer.place_of(name, key)
    if layer.shipped or checked(place, "a key of " .. key, TEXT, name) then
      visit(name, value, place)
    end
  end
end

-- A table with declared fields, or nil after a fault.
local function checked_record(place, name, declarations, value)
  local record, known, before = {}, FIELDS[declarations], faults.count
  if type(value) ~= "table" then
    return faults.add(place, "%s must be a table, not %s", faults.show(name), faults.show(value))
  end
  for _, key in ipairs(tables.strangers(value, known)) do
    faults.add(place, "%s: unknown key %s%s", faults.show(name), faults.show(key), faults.suggest(key, known))
  end
  for _, field in ipairs(declarations) do
    if value[field.name] ~= nil or field.required then
      record[field.name] = checked(place, name .. "." .. field.name, field, value[field.name])
    end
  end
  return faults.count == before and record or nil
end

local function is_identifier(place, name)
  return string.find(name, "^[A-Za-z_][A-Za-z0-9_]*$") or faults.add(place, "%s cannot be a name", faults.show(name))
end

-- Sets an entry to what `check()` gives. `false` removes an inherited one.
local function put(entries, name, value, place, check)
  if value == false and not entries[name] then
    faults.add(place, "there is no %s to remove%s", faults.show(name), faults.suggest(name, entries))
  elseif value == false then
    entries[name] = nil
  else
    local result = check()
    entries[name] = result and { value = result, place = place } or entries[name]
  end
end

---Makes a parameter or a memory known, as yet without a value.
---@param target table
---@param section "params"|"memory"
---@param declaration table
function sections.declare(target, section, declaration)
  target.params[declaration.name] = { declaration = declaration, section = section }
  if section == "memory" then
    table.insert(target.memories, declaration.name)
  end
end

-- For each section, what one of its entries does to the target.
local handlers = {}

function handlers.declare(target, layer, section, declarations, place)
  if section ~= "params" and section ~= "memory" then
    return faults.add(place, "declare has params and memory, not %s", faults.show(section))
  end
  each_entry(layer, "declare." .. section, "declare", declarations, function(name, fields, name_place)
    local declaration = is_identifier(name_place, name) and checked_record(name_place, name, settings.declare, fields)
    if target.params[name] then
      faults.add(name_place, "%s is declared already", name)
    elseif declaration then
      declaration.name, declaration.min = name, declaration.min or 0
      declaration.type = section == "params" and declaration.type or "integer"
      sections.declare(target, section, declaration)
    end
  end)
end

for _, section in ipairs { "params", "memory" } do
  handlers[section] = function(target, layer, name, value, place)
    local param = target.params[name]
    if not param then
      local hint = faults.suggest(name, target.params)
      return faults.add(place, "unknown %s %s%s", section == "params" and "parameter" or "memory", faults.show(name),
        hint ~= "" and hint or "; a new one must be in `declare` first")
    elseif param.section ~= section then
      return faults.add(place, "%s belongs in `%s`", name, param.section)
    end
    local result = layer.shipped and value or checked(place, name, param.declaration, value)
    if result ~= nil then
      param.value, param.place = result, place
    end
  end
end

function handlers.dtypes(target, layer, name, value, place)
  target.seen.dtypes[name] = true
  put(target.dtypes, name, value, place, function()
    local dtype = layer.shipped and value or checked_record(place, name, settings.dtypes, value)
    if dtype and dtype.ctype and dtype.bits % 8 ~= 0 then
      return faults.add(place, "%s has a ctype, so it must be whole bytes", name)
    end
    return dtype
  end)
end

local function argument_problem(word, argument)
  if string.find(word, "[{}%s]") or string.find(word, "[%d*]$") or string.find(word, "^skn%d") then
    return "a word has no braces or blanks, and neither ends in a digit or * nor starts like skn0"
  elseif argument.counts ~= "nothing" and argument.takes ~= "slot" then
    return 'only a word that takes a "slot" can count ports or instances'
  elseif argument.wildcard == "expand" and argument.counts == "nothing" then
    return "its wildcard can expand only if it counts ports or instances"
  elseif (argument.bits or 64) % 8 ~= 0 then
    return "bits must be a multiple of 8"
  end
end

function handlers.arguments(target, layer, word, value, place)
  target.seen.arguments[word] = true
  put(target.arguments, word, value, place, function()
    local argument = layer.shipped and value or checked_record(place, word, settings.arguments, value)
    if not argument then
      return nil
    end
    argument.takes, argument.counts = argument.takes or "nothing", argument.counts or "nothing"
    argument.side, argument.wildcard = argument.side or "input", argument.wildcard or "keep"
    target.seen.kinds[argument.kind] = true
    local problem = not layer.shipped and argument_problem(word, argument)
    return not problem and argument or faults.add(place, "argument %s: %s", faults.show(word), problem)
  end)
end

local function put_text(target, layer, entries, name, value, place)
  target.rewired = target.rewired or not layer.shipped and entries[name] ~= nil
  put(entries, name, value, place, function()
    return layer.shipped and value or is_identifier(place, name) and checked(place, name, TEXT, value)
  end)
  if entries[name] then
    entries[name].shipped = layer.shipped
  end
end

function handlers.facts(target, layer, scope, formulas, place)
  if not SCOPES[scope] then
    return faults.add(place, "facts are grouped by scope, and there is no scope %s%s", faults.show(scope),
      faults.suggest(scope, SCOPES))
  end
  target.facts[scope] = target.facts[scope] or {}
  each_entry(layer, scope, "facts", formulas, function(name, value, name_place)
    put_text(target, layer, target.facts[scope], name, value, name_place)
  end)
end

function handlers.templates(target, layer, name, value, place)
  target.seen.templates[name] = true
  put_text(target, layer, target.templates, name, value, place)
end

function handlers.decisions(target, layer, name, rules, place)
  if not DECISIONS[name] then
    return faults.add(place, "unknown decision %s%s", faults.show(name), faults.suggest(name, DECISIONS))
  end
  target.changed[name] = target.changed[name] or not layer.shipped
  target.decisions[name] = merge_rules(name, target.decisions[name] or {}, rules, place)
end

---@param target table
---@param layer table
function sections.apply(target, layer)
  for _, section in ipairs(sections.NAMES) do
    if layer.content[section] ~= nil then
      each_entry(layer, section, nil, layer.content[section], function(name, value, place)
        handlers[section](target, layer, name, value, place)
      end)
    end
  end
end

sections.checked = checked

return sections
