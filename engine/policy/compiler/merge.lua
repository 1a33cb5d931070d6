-- Lays rule files over each other to give one target.
local faults = require "faults"
local native = require "native"
local sections = require "sections"
local settings = require "schemas.settings"
local tables = require "tables"

local HEADERS = { about = { type = "word" }, abstract = { type = "boolean" }, extends = { type = "word" } }
local KEYS = tables.set { "about", "abstract", "extends", "include", table.unpack(sections.NAMES) }
local MAX_WORDS = 256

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
    target[key] = content[key] ~= nil and sections.checked(layer.place_of(key), key, declaration, content[key]) or nil
  end
  -- An abstract file that only extends a target, as default.lua does, is another name for it.
  if not (target.abstract and target.extends) then
    target.name = string.match(layer.path, "([^/]*)%.lua$") or layer.path
  end
  sections.apply(target, layer)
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
      sections.declare(target, section, declaration)
    end
  end
  for _, layer in ipairs(layers) do
    if layer.shipped then
      native.uncounted(apply, target, layer)
    else
      apply(target, layer)
    end
  end
  for _, override in ipairs(overrides) do
    require "override"(target.params, override)
  end
  return require_complete(target) and target or nil
end
