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

local function first_different_line(text, other)
  local others = string.gmatch(other .. "\n", "([^\n]*)\n")
  for line in string.gmatch(text .. "\n", "([^\n]*)\n") do
    if line ~= others() then
      return line
    end
  end
  return ""
end

local function side(change, item, other)
  if change.decision then
    return wording.rule(item) .. (item.before and not other and ", before " .. item.before or "")
  elseif change.section == "templates" and other then
    return "first differs at: " .. first_different_line(item.value, other.value)
  end
  return wording.value(change.section, item.value)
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
    for i, sign in ipairs { "-", "+" } do
      local item, other = change[i == 1 and "from" or "to"], change[i == 1 and "to" or "from"]
      if item then
        common.say("  %s %s: %s%s", sign, change.name, side(change, item, other),
          item.file and "  [" .. common.where(item) .. "]" or "")
      end
    end
  end
  if #changes == 0 then
    common.say "The rules are the same."
  end
end

return diff_rules
