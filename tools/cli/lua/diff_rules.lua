-- What differs between the descriptions of two targets.
local common = require "cli.common"
local npurules = require "npurules"
local wording = require "cli.wording"

local function meaning(item)
  return item and npurules.encode { value = item.value, when = item.when, result = item.result }
end

local function compare(changes, section, a, b, decision)
  for _, name in ipairs(common.keys(a, b)) do
    if meaning(a[name]) ~= meaning(b[name]) then
      changes[#changes + 1] = { section = section, decision = decision, name = name, from = a[name], to = b[name] }
    end
  end
end

-- The names of the rules that the other decision has too, in order.
local function shared_order(rules, others)
  local names = {}
  for _, rule in ipairs(rules) do
    names[#names + 1] = others[rule.name] and rule.name
  end
  return { value = names }
end

local diff_rules = {}

---Each change has `section`, `name`, and `from` or `to` or both. One of a rule also has `decision`.
---@param a table
---@param b table
---@return table[]
function diff_rules.changes(a, b)
  local changes = {}
  for _, section in ipairs(wording.SECTIONS) do
    compare(changes, section, wording.entries(a, section), wording.entries(b, section))
  end
  local of_a, of_b, names = common.by_name(a.decisions), common.by_name(b.decisions), {}
  for _, list in ipairs { a.decisions, b.decisions } do
    for _, decision in ipairs(list) do
      names[#names + 1] = (list == a.decisions or not of_a[decision.name]) and decision.name or nil
    end
  end
  for _, name in ipairs(names) do
    local old, new = (of_a[name] or { rules = {} }).rules, (of_b[name] or { rules = {} }).rules
    for position, rule in ipairs(new) do
      rule.before = new[position + 1] and new[position + 1].name
    end
    compare(changes, "decisions", common.by_name(old), common.by_name(new), name)
    compare(changes, "order", { [name] = shared_order(old, common.by_name(new)) },
      { [name] = shared_order(new, common.by_name(old)) })
  end
  return changes
end

-- An entry or a rule that only one of the targets has.
local function whole(change, item)
  if change.decision then
    return wording.rule(item) .. (item.before and change.to and ", before " .. item.before or "")
  end
  return wording.value(change.section, item.value)
end

local function parts_of_rule(rule)
  local parts = { when = rule.when }
  for name, value in pairs(rule.result) do
    parts[name] = value
  end
  return parts
end

local function parts_of_family(family)
  local parts = { type = family.type }
  for name, formula in pairs(family.facts) do
    parts[name] = formula
  end
  for i, move in ipairs(family.moves) do
    for name, value in pairs(move) do
      parts[string.format("moves[%d].%s", i - 1, name)] = value
    end
  end
  return parts
end

-- What differs in an entry or a rule that both have.
local function difference(change)
  local old, new, section = change.from.value, change.to.value, change.section
  if change.decision then
    return wording.changed_fields(parts_of_rule(change.from), parts_of_rule(change.to))
  elseif section == "templates" then
    local old_line, new_line = wording.first_different_lines(old, new)
    return wording.changed_fields({ ["first differs at"] = old_line }, { ["first differs at"] = new_line })
  elseif section == "families" then
    return wording.changed_fields(parts_of_family(old), parts_of_family(new))
  elseif type(old) == "table" and type(new) == "table" and #old + #new == 0 then
    return wording.changed_fields(old, new)
  end
  return wording.value(section, old) .. " -> " .. wording.value(section, new)
end

---@param changes table[]
function diff_rules.print(changes)
  local heading
  for _, change in ipairs(changes) do
    local title = change.decision and "decision " .. change.decision or change.section
    if title ~= heading then
      heading = title
      common.say("%s", title)
    end
    local item = change.to or change.from
    local place = item.file and "  [" .. common.where(item) .. "]" or ""
    if change.from and change.to then
      common.say("  ~ %s: %s%s", change.name, difference(change), place)
    else
      common.say("  %s %s: %s%s", change.to and "+" or "-", change.name, whole(change, item), place)
    end
  end
  if #changes == 0 then
    common.say "The rules are the same."
  end
end

return diff_rules
