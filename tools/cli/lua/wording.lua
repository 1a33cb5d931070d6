-- The parts of a target's description, as people read them.
local common = require "cli.common"
local npurules = require "npurules"

local wording = {}

---The sections that map names to values, in the order in which they are shown.
wording.SECTIONS = {
  "memory", "params", "invariants", "dtypes", "arguments", "spaces", "formulas", "facts", "families", "searches",
  "templates", "files",
}

---A section's entries by name. Facts are called `scope.name`.
---@param description table
---@param section string
---@return table<string, { value: any, file: string, line: integer }>
function wording.entries(description, section)
  if section ~= "facts" then
    return description[section == "files" and "outputs" or section] -- there, `files` are the rule files
  end
  local flat = {}
  for scope, formulas in pairs(description.facts) do
    for name, entry in pairs(formulas) do
      flat[scope .. "." .. name] = entry
    end
  end
  return flat
end

---`key = value, ...`
---@param fields table<string, any>
---@return string
function wording.fields(fields)
  local parts = {}
  for i, key in ipairs(common.keys(fields)) do
    parts[i] = key .. " = " .. npurules.encode(fields[key])
  end
  return table.concat(parts, ", ")
end

local function shown(value)
  return value == nil and "nothing" or npurules.encode(value)
end

---Each table without the fields that the other has too, with the same value.
---@param a table<string, any>
---@param b table<string, any>
---@return table<string, any>, table<string, any>
function wording.differing_fields(a, b)
  local only_a, only_b = {}, {}
  for _, key in ipairs(common.keys(a, b)) do
    if shown(a[key]) ~= shown(b[key]) then
      only_a[key], only_b[key] = a[key], b[key]
    end
  end
  return only_a, only_b
end

---`key old -> new, ...` for the fields that differ.
---@param old table<string, any>
---@param new table<string, any>
---@return string
function wording.changed_fields(old, new)
  local parts = {}
  for i, key in ipairs(common.keys(wording.differing_fields(old, new))) do
    parts[i] = string.format("%s %s -> %s", key, shown(old[key]), shown(new[key]))
  end
  return table.concat(parts, ", ")
end

---The first line in which two texts differ, from each. One that has ended gives nil.
---@param a string
---@param b string
---@return string?, string?
function wording.first_different_lines(a, b)
  local next_of_a, next_of_b = string.gmatch(a .. "\n", "([^\n]*)\n"), string.gmatch(b .. "\n", "([^\n]*)\n")
  local of_a, of_b
  repeat
    of_a, of_b = next_of_a(), next_of_b()
  until of_a ~= of_b or not of_a
  return of_a, of_b
end

---An entry's value, on one line unless it is a family or a search.
---@param section string
---@param value any
---@return string
function wording.value(section, value)
  if section == "templates" then
    return string.format("(%d bytes of text)", #value)
  elseif section == "facts" or section == "formulas" then
    return (string.gsub(value, "%s+", " "))
  elseif section == "families" then
    local lines = { value.type and "\n      type: " .. value.type }
    for _, name in ipairs(common.keys(value.facts)) do
      table.insert(lines, "\n      " .. name .. " = " .. value.facts[name])
    end
    for _, move in ipairs(value.moves) do
      table.insert(lines, "\n      move: " .. wording.fields(move))
    end
    return table.concat(lines)
  elseif section == "searches" then
    local lines = {}
    for i, key in ipairs(common.keys(value)) do
      local given = value[key]
      lines[i] = "\n      " .. key .. " = " .. (type(given) == "string" and given or npurules.encode(given))
    end
    return table.concat(lines)
  elseif section == "dtypes" or section == "arguments" or section == "spaces" then
    return wording.fields(value)
  elseif math.type(value) == "integer" and value >= 1024 and value % 1024 == 0 then
    return string.format("%d (%s)", value, cli.human_bytes(value))
  end
  return npurules.encode(value)
end

---`when ... -> results`
---@param rule table
---@return string
function wording.rule(rule)
  local pattern, results = rule.result.match, wording.differing_fields(rule.result, { match = rule.result.match })
  local conditions = { pattern and "match " .. pattern }
  conditions[#conditions + 1] = rule.when ~= nil and "when " .. tostring(rule.when) or nil
  local outcome = next(results) and wording.fields(results) or pattern and "nothing" or "accept"
  return (#conditions > 0 and table.concat(conditions, " ") or "otherwise") .. " -> " .. outcome
end

return wording
