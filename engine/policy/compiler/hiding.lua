-- A user's formula or template hides a shipped one of its name, and shipped rules keep their own. If nothing reads it,
-- then it was surely meant to replace that one, and would silently change nothing.
local contexts = require "contexts"
local faults = require "faults"
local names = require "names"

local function mentions(target, name)
  local count = 0
  for _, layer in ipairs(target.layers) do
    if not layer.origin.shipped then
      count = count + select(2, string.gsub(layer.text, "%f[%w_]" .. name .. "%f[^%w_]", ""))
    end
  end
  return count
end

-- No one can tell what a Lua function reads, and a child may have removed the rule that read a parent's name.
local function may_have_unseen_reader(target, name, entry)
  return (target.has_functions or entry.origin.generation < 0) and mentions(target, name) > 1
end

local function report(target, kind, name, entry)
  if not may_have_unseen_reader(target, name, entry) then
    faults.add(entry.place, "nothing reads the %s %s, which only hides the shipped one; to change that one, write "
      .. "%s = { replace = ... }", kind, name, name)
  end
end

local function check_section(target, kind, section)
  for key, entry in pairs(section) do
    local name = names.plain(key)
    if key ~= name and section[name] and not entry.used then
      report(target, kind, name, entry)
    end
  end
end

local function is_shipped_formula(scope, name)
  for _, facts in ipairs { scope.facts, table.unpack(contexts.visible(scope)) } do
    if facts[name] and facts[name].entry then
      return true
    end
  end
  return false
end

local function check_facts(target, scope, formulas)
  for key, entry in pairs(formulas) do
    local name = names.plain(key)
    local fact = key ~= name and scope.facts[key]
    if fact and not fact.is_read and is_shipped_formula(scope, name) then
      report(target, "formula", name, entry)
    end
  end
end

---@param target table whose users' text is compiled
return function(target)
  check_section(target, "template", target.templates)
  check_section(target, "formula", target.formulas)
  for name, formulas in pairs(target.facts) do
    check_facts(target, target.scopes[name], formulas)
  end
end
