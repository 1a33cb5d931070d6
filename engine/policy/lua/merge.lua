-- Lays rule files over each other, checking each against schemas/, to give one target.
local faults = require "faults"
local merge_rules = require "merge_rules"
local native = require "native"
local sandbox = require "sandbox"
local settings = require "schemas.settings"
local tables = require "tables"
local types = require "types"

local SCOPES = tables.by_name(require "schemas.facts")
local DECISIONS = tables.by_name(require "schemas.decisions")
local SECTIONS = { "declare", "params", "memory", "dtypes", "arguments", "facts", "templates", "decisions" }
local HEADERS = { about = { type = "word" }, abstract = { type = "boolean" }, extends = { type = "word" } }
local KEYS = tables.set { "about", "abstract", "extends", "include", table.unpack(SECTIONS) }
local TEXT = { type = "word" }
local MAX_WORDS = 256
local FIELDS = {}
for _, declarations in ipairs { settings.dtypes, settings.arguments, settings.declare } do
  FIELDS[declarations] = tables.by_name(declarations)
end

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
  for name, value in tables.sorted(entries) do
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

local function declare(target, section, declaration)
  target.params[declaration.name] = { declaration = declaration, section = section }
  if section == "memory" then
    table.insert(target.memories, declaration.name)
  end
end

local sections = {}

function sections.declare(target, layer, section, declarations, place)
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
      declare(target, section, declaration)
    end
  end)
end

for _, section in ipairs { "params", "memory" } do
  sections[section] = function(target, layer, name, value, place)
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

function sections.dtypes(target, layer, name, value, place)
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

function sections.arguments(target, layer, word, value, place)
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

function sections.facts(target, layer, scope, formulas, place)
  if not SCOPES[scope] then
    return faults.add(place, "facts are grouped by scope, and there is no scope %s%s", faults.show(scope),
      faults.suggest(scope, SCOPES))
  end
  target.facts[scope] = target.facts[scope] or {}
  each_entry(layer, scope, "facts", formulas, function(name, value, name_place)
    put_text(target, layer, target.facts[scope], name, value, name_place)
  end)
end

function sections.templates(target, layer, name, value, place)
  target.seen.templates[name] = true
  put_text(target, layer, target.templates, name, value, place)
end

function sections.decisions(target, layer, name, rules, place)
  if not DECISIONS[name] then
    return faults.add(place, "unknown decision %s%s", faults.show(name), faults.suggest(name, DECISIONS))
  end
  target.changed[name] = target.changed[name] or not layer.shipped
  target.decisions[name] = merge_rules(name, target.decisions[name] or {}, rules, place)
end

local function apply(target, layer)
  local content = layer.content
  target.place = { file = layer.path, line = 1 }
  native.blame(target.place)
  table.insert(target.files, layer.path)
  target.rewired = target.rewired or not layer.shipped and (content.include ~= nil or content.extends == nil)
  for _, key in ipairs(tables.strangers(content, KEYS)) do
    faults.add(layer.place_of(key), "unknown key %s%s", faults.show(key), faults.suggest(key, KEYS))
  end
  for key, declaration in pairs(HEADERS) do -- These describe one file, and are not inherited.
    target[key] = content[key] ~= nil and checked(layer.place_of(key), key, declaration, content[key]) or nil
  end
  -- An abstract file that only extends a target, as default.lua does, is another name for it.
  if not (target.abstract and target.extends) then
    target.name = string.match(layer.path, "([^/]*)%.lua$") or layer.path
  end
  for _, section in ipairs(SECTIONS) do
    if content[section] ~= nil then
      each_entry(layer, section, nil, content[section], function(name, value, place)
        sections[section](target, layer, name, value, place)
      end)
    end
  end
end

local function require_complete(target)
  local missing = {}
  for name, param in pairs(target.params) do
    missing[name] = param.value == nil and (param.declaration.required or param.section == "memory") or nil
  end
  if next(missing) then
    faults.add(target.place, "no value is given for %s%s", table.concat(tables.keys(missing), ", "),
      #target.files == 1 and '; is `extends = "base"` missing?' or "")
  end
  target.words = tables.keys(target.arguments)
  if #target.words > MAX_WORDS then
    faults.add(target.place, "there are more than %d argument words, which is the limit", MAX_WORDS)
  end
  for _, word in ipairs(target.words) do
    local entry = target.arguments[word]
    if entry.value.canonical and not target.arguments[entry.value.canonical] then
      faults.add(entry.place, "the canonical word %s is no argument", faults.show(entry.value.canonical))
    end
  end
  return next(missing) == nil and #target.words <= MAX_WORDS
end

---The target that the files make, or nil if it lacks what the engine needs.
---@param layers table[] as files.lua gives them
---@param overrides string[] each NAME=VALUE
---@return table?
return function(layers, overrides)
  local target = {
    files = {}, params = {}, memories = {}, dtypes = {}, arguments = {}, facts = {}, templates = {}, decisions = {},
    -- The decisions that a user's file has changed. `rewired` is set if one may have changed what shipped ones mean.
    changed = {}, rewired = false,
    -- Names that some file has had. A parent's rule may mention one that a child removes.
    seen = { dtypes = {}, arguments = {}, kinds = {}, templates = {} },
  }
  for _, section in ipairs { "params", "memory" } do
    for _, declaration in ipairs(settings[section]) do
      declare(target, section, declaration)
    end
  end
  for _, layer in ipairs(layers) do
    apply(target, layer)
  end
  for _, override in ipairs(overrides) do
    require "override"(target.params, override)
  end
  return require_complete(target) and target or nil
end
