-- Lays rule files over each other to give one target.
local definitions = require "definitions"
local entries = require "entries"
local faults = require "faults"
local names = require "names"
local native = require "native"
local settings = require "settings"
local tables = require "tables"

local HEADERS = { about = { type = "word" }, abstract = { type = "boolean" }, extends = { type = "word" } }
-- In the order in which they apply.
local SECTIONS = {
  "declare", "params", "memory", "invariants", "dtypes", "arguments", "spaces", "formulas", "facts", "templates",
  "families", "searches", "decisions", "files",
}
local KEYS = tables.set { "about", "abstract", "extends", "include", "rewrites", table.unpack(SECTIONS) }
local MAX_WORDS = 256

local function apply(target, layer)
  local content = layer.content
  target.place = { file = layer.path, line = 1 }
  native.blame(target.place)
  table.insert(target.files, layer.path)
  layer.rank = #target.files
  target.rechecks_shipped = target.rechecks_shipped or layer.casts_doubt
  target.has_users_files = target.has_users_files or not layer.origin.shipped
  for _, key in ipairs(layer.origin.trusted and {} or tables.unknown_keys(content, KEYS)) do
    faults.add(layer.place_of(key), "unknown key %s%s", faults.show(key), faults.suggest(key, KEYS))
  end
  for key, declaration in pairs(HEADERS) do -- These describe one file, and are not inherited.
    target[key] = content[key] ~= nil and entries.value(layer, layer.place_of(key), key, declaration, content[key])
      or nil
  end
  -- An abstract file that only extends a target, as default.lua does, is another name for it.
  if not (target.abstract and target.extends) then
    target.named_by = layer.path
  end
  for _, section in ipairs(SECTIONS) do
    if content[section] ~= nil then
      local handle = settings[section] or definitions[section]
      entries.each(layer, section, content[section], function(name, value, place)
        handle(target, layer, name, value, place)
      end)
    end
  end
  if content.rewrites ~= nil then
    definitions.decisions(target, layer, "rewrites", content.rewrites, layer.place_of("rewrites"))
  end
end

-- A number that was given as the name of another takes that one's final value.
local function follow(param, visiting)
  if param.leader and not visiting[param] then
    visiting[param] = true
    local value = follow(param.leader, visiting)
    local what = param.declaration.name .. ", which follows " .. param.leader.declaration.name .. ","
    param.followed = param.leader
    param.value, param.leader = entries.checked(param.place, what, param.declaration, value or nil), nil
  end
  return param.value
end

local function require_complete(target)
  local missing = {}
  for _, param in pairs(target.params) do
    if param.leader then
      follow(param, {})
    end
    if param.value == nil and (param.declaration.required or param.section == "memory") then
      missing[param.declaration.name] = true
    end
  end
  if next(missing) then
    faults.add(target.place, "no value is given for %s%s", table.concat(tables.keys(missing), ", "),
      target.extends and "" or '; is `extends = "base"` missing, or `extends = "core"` for another vendor?')
  end
  target.words = tables.keys(target.arguments)
  if #target.words > MAX_WORDS then
    faults.add(target.place, "there are more than %d argument words, which is the limit", MAX_WORDS)
  end
  for i, word in ipairs(target.words) do
    local entry = target.arguments[word]
    entry.number = i - 1
    if entry.value.canonical and not target.arguments[entry.value.canonical] then
      faults.add(entry.place, "the canonical word %s is no argument", faults.show(entry.value.canonical))
    end
  end
  return next(missing) == nil and #target.words <= MAX_WORDS
end

-- With what is built in, before any file applies.
local function blank_target(layers)
  local target = {
    layers = layers, files = {}, params = {}, invariants = {}, dtypes = {}, arguments = {}, spaces = {}, facts = {},
    formulas = {}, templates = {}, families = {}, searches = {}, outputs = {},
    decisions = {}, -- by key, and as a list
    pending = {}, -- by scope: see definitions.lua
    rechecks_shipped = false, -- a user's file may have changed what shipped text means, so that is compiled at once
    comparisons = {}, -- of words that rules give with literals, for lint.lua
    -- Names that some file has had. A parent's rule may mention one that a child removes.
    seen = {
      arguments = {}, kinds = {}, templates = {}, dtypes = { [""] = true }, spaces = { [""] = true },
      families = { [""] = true },
    },
  }
  for _, declaration in ipairs(require("schemas.settings").params) do
    definitions.add_param(target, names.BUILT_IN, "params", declaration)
  end
  for _, declaration in ipairs(require "schemas.decisions") do
    definitions.add_decision(target, names.BUILT_IN, declaration)
  end
  return target
end

---The target that the files make, or nil if it lacks what the engine needs.
---@param layers table[] as files.lua gives them
---@param overrides string[] each NAME=VALUE
---@return table?
return function(layers, overrides)
  local target = native.uncounted(blank_target, layers)
  for _, layer in ipairs(layers) do
    if layer.origin.trusted then
      native.uncounted(apply, target, layer)
    else
      apply(target, layer)
    end
  end
  target.name = string.match(target.named_by, "%f[^/\0]([^/]*)%.[lL][uU][aA]$") or target.named_by
  for _, override in ipairs(overrides) do
    require "override"(target.params, override)
  end
  return require_complete(target) and target or nil
end
