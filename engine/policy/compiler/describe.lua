-- The rules in force as plain data, each item with the file and line that set it.
local names = require "names"
local native = require "native"
local tables = require "tables"
local trace = require "trace"

local function located(place, item)
  item.file, item.line = place.file, place.line
  return item
end

local function entries(section, wanted)
  local described = {}
  for name, entry in pairs(names.listed(section)) do
    if entry.value ~= nil and entry.place and (not wanted or entry.section == wanted) then
      local is_list = entry.declaration and type(entry.value) == "table"
      described[name] = located(entry.place, { value = is_list and tables.as_list(entry.value) or entry.value })
    end
  end
  return described
end

-- Each field of a rewrite under its path, such as `ops[0].attrs.pads`.
local function add_fields(described, path, value)
  local is_constant = type(value) ~= "table" or type(value[1]) == "number"
  if is_constant then
    described[path] = trace.source(value)
  end
  for key, inner in pairs(is_constant and {} or value) do
    local step = math.type(key) and "[" .. key - 1 .. "]" or (path == "" and "" or ".") .. key
    add_fields(described, path .. step, inner)
  end
  return described
end

local function describe_rule(decision, rule)
  local result = add_fields({}, "", rule.rewrite or {})
  result.when, result.refuse = nil, trace.source(rule.body.refuse)
  for _, declaration in ipairs(decision.results) do
    result[declaration.name] = trace.source(rule.body[declaration.name])
  end
  return located(rule.place, { name = rule.name, when = trace.source(rule.body.when), result = result })
end

local function sources(fields)
  local texts = {}
  for name, value in pairs(fields) do
    texts[name] = trace.source(value)
  end
  return texts
end

-- Their conditions are shown as the rules of op_family.
local function describe_families(target)
  local described = {}
  for name, family in pairs(names.listed(target.families)) do
    local value = { type = family.value.type, facts = {}, moves = tables.as_list {} }
    for fact, entry in pairs(names.listed(family.value.facts)) do
      value.facts[fact] = trace.source(entry.value)
    end
    for i, move in ipairs(family.value.moves) do
      value.moves[i] = sources(move.fields)
    end
    described[name] = located(family.place, { value = value })
  end
  return described
end

-- Each is flat, with keys such as "variables[0].to".
local function describe_searches(target)
  local described = {}
  for name, search in pairs(names.listed(target.searches)) do
    local value = { cost = trace.source(search.value.cost) }
    for i, variable in ipairs(search.value.variables) do
      for key, given in pairs(sources(variable.fields)) do
        value[string.format("variables[%d].%s", i - 1, key)] = type(given) == "table" and tables.as_list(given) or given
      end
    end
    for fact, entry in pairs(names.listed(search.value.facts)) do
      value["facts." .. fact] = trace.source(entry.value)
    end
    for _, limit in ipairs(search.value.limits) do
      value["constraints." .. limit.name] = trace.source(limit.condition)
      value["footprints." .. limit.name .. ".bytes"] = trace.source(limit.bytes)
      value["footprints." .. limit.name .. ".capacity"] = trace.source(limit.capacity)
    end
    described[name] = located(search.place, { value = value })
  end
  return described
end

---@param target table
---@return string JSON
return function(target)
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
    invariants = entries(target.invariants),
    spaces = {},
    outputs = entries(target.outputs),
    families = describe_families(target),
    searches = describe_searches(target),
    facts = {},
    formulas = {},
    decisions = {},
  }
  for name, entry in pairs(names.listed(target.formulas)) do
    local heading = string.gsub(name, "^[%w_]+", "%0(" .. table.concat(entry.parameters, ", ") .. ")")
    description.formulas[heading] = located(entry.place, { value = entry.value })
  end
  for scope, formulas in pairs(target.facts) do
    description.facts[scope] = entries(formulas)
  end
  for name, space in pairs(target.spaces) do
    description.spaces[name] = located(space.place, { value = sources(space.value) })
  end
  for i, decision in ipairs(target.decisions) do
    local rules = tables.as_list {}
    for j, rule in ipairs(decision.rules) do
      rules[j] = describe_rule(decision, rule)
    end
    local hidden = decision.key == decision.name and target.decisions[names.key(decision.name, {})]
    description.decisions[i] = {
      name = decision.name .. (hidden and " (hidden)" or ""), scope = decision.scope.name,
      tabulated = decision.tabulated or false, rules = rules,
    }
  end
  return native.json(description)
end
