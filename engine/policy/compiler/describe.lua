-- The rules in force as plain data, each item with the file and line that set it.
local json = require "json"
local trace = require "trace"

local function located(place, item)
  item.file, item.line = place.file, place.line
  return item
end

local function entries(section, wanted)
  local described = {}
  for name, entry in pairs(section) do
    if entry.value ~= nil and (not wanted or entry.section == wanted) then
      local is_list = entry.declaration and type(entry.value) == "table"
      described[name] = located(entry.place, { value = is_list and json.list(entry.value) or entry.value })
    end
  end
  return described
end

local function describe_rule(decision, rule)
  local result = { refuse = trace.source(rule.body.refuse) }
  for _, declaration in ipairs(decision.results) do
    result[declaration.name] = trace.source(rule.body[declaration.name])
  end
  return located(rule.place, { name = rule.name, when = trace.source(rule.body.when), result = result })
end

---@param target table
---@param all_decisions table[]
---@return string JSON
return function(target, all_decisions)
  local description = {
    name = target.name,
    about = target.about,
    abstract = target.abstract,
    extends = target.extends,
    file = target.place.file,
    files = target.files,
    search_path = target.search_path,
    params = entries(target.params, "params"),
    memory = entries(target.params, "memory"),
    dtypes = entries(target.dtypes),
    arguments = entries(target.arguments),
    templates = entries(target.templates),
    facts = {},
    decisions = {},
  }
  for scope, formulas in pairs(target.facts) do
    description.facts[scope] = entries(formulas)
  end
  for i, decision in ipairs(all_decisions) do
    local rules = json.list {}
    for j, rule in ipairs(decision.rules) do
      rules[j] = describe_rule(decision, rule)
    end
    description.decisions[i] = { name = decision.name, tabulated = decision.tabulated or false, rules = rules }
  end
  return json.encode(description)
end
