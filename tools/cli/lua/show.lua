local common = require "cli.common"
local wording = require "cli.wording"

local names = cli.operands
local description = common.open(common.option "target" or table.remove(names, 1)):describe()

local matched = {}

local function wanted(name, section)
  local any = #names == 0
  for _, part in ipairs(names) do
    if section == part or string.find(name, part, 1, true) then
      any, matched[part] = true, true
    end
  end
  return any
end

local function show_section(section)
  local entries, rows = wording.entries(description, section), {}
  for _, name in ipairs(common.keys(entries)) do
    local entry = entries[name]
    if wanted(name, section) then
      local text = section == "templates" and #names > 0 and "\n" .. entry.value or wording.value(section, entry.value)
      rows[#rows + 1] = { name == "" and '""' or name, common.where(entry), text }
    end
  end
  if #rows > 0 then
    common.say("\n%s", section)
    common.print_columns("  ", rows)
  end
end

local function is_named(rule)
  for _, name in ipairs(names) do
    if rule.name == name then
      matched[name] = true
      return true
    end
  end
end

local function show_decision(decision)
  local whole, rows = wanted(decision.name, "decisions"), {}
  for _, rule in ipairs(decision.rules) do
    if is_named(rule) or whole then
      table.insert(rows, { rule.name, common.where(rule), wording.rule(rule) })
    end
  end
  if #rows > 0 or whole and #names > 0 then
    common.say("\ndecision %s%s", decision.name, decision.tabulated and " (tabulated)" or "")
    common.print_columns("  ", rows)
  end
end

if common.json then
  common.print_json(description)
  return 0
end
common.say("%s%s", description.name, description.about and ": " .. description.about or "")
for _, section in ipairs(wording.SECTIONS) do
  show_section(section)
end
for _, decision in ipairs(description.decisions) do
  show_decision(decision)
end
for _, part in ipairs(names) do
  if not matched[part] then
    cli.fail("misuse", "nothing in the target is called " .. part)
  end
end
return 0
