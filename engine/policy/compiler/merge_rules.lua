-- Applies one file's changes to the rules of a decision: replace by name, insert, remove.
local faults = require "faults"
local names = require "names"
local sandbox = require "sandbox"
local tables = require "tables"
local types = require "types"

local MAX_RULES = 500

local merge_rules = {
  ---The keys of a rule that are not results.
  KEYS = tables.set { "when", "first", "before", "after", "remove", "refuse" },
}

-- A user's file finds its own rule of that name before a shipped one.
local function position_of(rules, name, origin)
  local found
  for i, rule in ipairs(rules) do
    if rule.name == name and (not found or rule.origin.shipped == origin.shipped) then
      found = i
    end
  end
  return found
end

-- A private copy, since a function in the file could change the original later.
local function own_copy(made, origin)
  local body = {}
  for key, value in pairs(made.body) do
    if value == sandbox.unknown then
      return nil
    end
    body[key] = types.check({ type = "any" }, value)
  end
  return { name = made.name, place = made.place, body = body, origin = origin }
end

local function change(decision, rules, rule, inherited)
  local body, existing = rule.body, position_of(rules, rule.name, rule.origin)
  local anchor = body.before or body.after
  -- A rule that says where it goes moves one of its name, unless that is a shipped one which it may not know of.
  local moves = existing and (rule.origin.shipped or not rules[existing].origin.shipped
    or names.is_replaceable(rule.name, "rules", decision))
  local function fault(format, ...)
    faults.add(rule.place, "rule %s: %s", faults.show(rule.name), string.format(format, ...))
  end
  local function absent(name, purpose, advice)
    fault("%s has no rule %s to %s%s%s", decision, faults.show(name), purpose, advice or "",
      faults.suggest(name, tables.by_name(rules)))
  end

  if body.remove ~= nil and (body.remove ~= true or #tables.keys(body) > 1) then
    fault "a removal is `{ remove = true }` and nothing else"
  elseif body.remove and not existing then
    absent(rule.name, "remove")
  elseif body.remove then
    table.remove(rules, existing)
  elseif (body.first and 1 or 0) + (body.before and 1 or 0) + (body.after and 1 or 0) > 1 then
    fault "it has more than one of `first`, `before` and `after`"
  elseif body.first ~= nil and type(body.first) ~= "boolean" then
    fault("first must be true or false, not %s", faults.show(body.first))
  elseif anchor and not position_of(rules, anchor, rule.origin) or anchor == rule.name and moves then
    absent(anchor, body.before and "come before" or "come after")
  elseif anchor or body.first then
    if moves then
      table.remove(rules, existing)
    end
    table.insert(rules, anchor and position_of(rules, anchor, rule.origin) + (body.after and 1 or 0) or 1, rule)
    return true
  elseif not existing and inherited then
    absent(rule.name, "override", "; a new rule needs `before` or `after`, or `first = true`")
  else
    rules[existing or #rules + 1] = rule
    return true
  end
  return body.remove ~= nil
end

---The rules after the changes. Those that found no place are in `strays`, so that they too get checked.
---@param decision string
---@param inherited table[]
---@param changes any what the file gives for the decision
---@param place Place
---@param origin Origin
---@return table[]
function merge_rules.apply(decision, inherited, changes, place, origin)
  if type(changes) ~= "table" or sandbox.rules[changes] then
    faults.add(place, "%s must be a list of rules", decision)
    return inherited
  end
  local rules, named = changes.replace == true and {} or table.move(inherited, 1, #inherited, 1, {}), {}
  local extends_rules = #rules > 0
  rules.strays = inherited.strays or {}
  for key, token in (origin.trusted and ipairs or tables.sorted)(changes) do
    local made = sandbox.rules[token]
    if key == "replace" and type(token) == "boolean" or token == sandbox.unknown then
      goto continue
    elseif not made or math.type(key) ~= "integer" then
      faults.add(place, '%s: item %s is not of the form `rule "name" { ... }`', decision, faults.show(key))
    elseif not origin.trusted and (not types.check({ type = "word" }, made.name) or type(made.body) ~= "table") then
      faults.add(made.place, 'a rule has the form `rule "name" { ... }`')
    elseif named[made.name] then
      faults.add(made.place, "%s has two rules called %s", decision, faults.show(made.name))
    elseif #rules >= MAX_RULES then
      faults.add(made.place, "%s has more than %d rules, which is the limit", decision, MAX_RULES)
      break
    else
      named[made.name] = true
      made.origin = origin
      local rule = origin.trusted and made or own_copy(made, origin)
      if rule and not change(decision, rules, rule, extends_rules) then
        table.insert(rules.strays, rule)
      end
    end
    ::continue::
  end
  return rules
end

return merge_rules
