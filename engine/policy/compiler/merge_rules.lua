-- Applies one file's changes to the rules of a decision: replace by name, insert, remove.
local faults = require "faults"
local sandbox = require "sandbox"
local tables = require "tables"
local types = require "types"

local MAX_RULES = 500

local merge_rules = {}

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

local function shipped_rules(changes, origin)
  local rules = {}
  for i, token in ipairs(changes) do
    rules[i] = sandbox.rules[token]
    rules[i].origin = origin
  end
  return rules
end

local function checked_rules(decision, changes, place, origin)
  local rules, named = {}, {}
  for key, token in tables.sorted(changes) do
    local made = sandbox.rules[token]
    if not made or math.type(key) ~= "integer" then
      local is_accounted_for = key == "replace" and type(token) == "boolean" or token == sandbox.unknown
      if not is_accounted_for then
        faults.add(place, '%s: item %s is not of the form `rule "name" { ... }`', decision, faults.show(key))
      end
    elseif not types.check({ type = "word" }, made.name) or type(made.body) ~= "table" then
      faults.add(made.place, 'a rule has the form `rule "name" { ... }`')
    elseif named[made.name] then
      faults.add(made.place, "%s has two rules called %s", decision, faults.show(made.name))
    else
      named[made.name] = true
      rules[#rules + 1] = own_copy(made, origin)
    end
  end
  return rules
end

local function fault(rule, format, ...)
  faults.add(rule.place, "rule %s: %s", faults.show(rule.name), string.format(format, ...))
end

local function absent(decision, rules, rule, name, purpose)
  fault(rule, "%s has no rule %s to %s%s", decision, faults.show(name), purpose,
    faults.suggest(name, tables.by_name(rules)))
end

local function remove(decision, rules, rule, existing)
  if rule.body.remove ~= true or #tables.keys(rule.body) > 1 then
    fault(rule, "a removal is `{ remove = true }` and nothing else")
  elseif not existing then
    absent(decision, rules, rule, rule.name, "remove")
  else
    table.remove(rules, existing)
  end
end

-- A rule that says where it goes moves the one of its name. It may not know of a shipped one, so it has to say so then.
local function insert(decision, rules, rule, existing)
  local body = rule.body
  local anchor = body.before or body.after
  local moves = existing and (body.replace or rule.origin.shipped or not rules[existing].origin.shipped)
  if anchor and not position_of(rules, anchor, rule.origin) or anchor == rule.name and moves then
    return absent(decision, rules, rule, anchor, body.before and "come before" or "come after")
  elseif moves then
    table.remove(rules, existing)
  end
  local position = anchor and position_of(rules, anchor, rule.origin) or 1
  table.insert(rules, body.after and position + 1 or position, rule)
  return true
end

-- Tells whether the rule needs no further place.
local function change(decision, rules, rule, inherited)
  local body, existing = rule.body, position_of(rules, rule.name, rule.origin)
  if body.remove ~= nil then
    remove(decision, rules, rule, existing)
    return true
  elseif body.first and (body.before or body.after) or body.before and body.after then
    return fault(rule, "it has more than one of `first`, `before` and `after`")
  elseif body.first ~= nil and type(body.first) ~= "boolean" then
    return fault(rule, "first must be true or false, not %s", faults.show(body.first))
  elseif body.replace ~= nil and type(body.replace) ~= "boolean" then
    return fault(rule, "replace must be true or false, not %s", faults.show(body.replace))
  elseif body.replace and not existing then
    return absent(decision, rules, rule, rule.name, "replace")
  elseif body.first or body.before or body.after then
    return insert(decision, rules, rule, existing)
  elseif inherited and not existing then
    return absent(decision, rules, rule, rule.name,
      "override; a new rule needs `first = true`, `before` or `after`")
  end
  rules[existing or #rules + 1] = rule
  return true
end

-- Rewrites mostly match different ops, so a new one needs no place. It goes before the inherited ones.
local function is_unplaced_newcomer(rules, rule)
  local body = rule.body
  return not position_of(rules, rule.name, rule.origin)
    and body.first == nil and not (body.before or body.after) and body.remove == nil and not body.replace
end

---The rules after the changes. Those that found no place are in `unplaced`, so that they too get checked.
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
  local rules = changes.replace == true and {} or table.move(inherited, 1, #inherited, 1, {})
  local extends_rules = #rules > 0
  rules.unplaced = inherited.unplaced or {}
  local newcomers = 0
  local given = origin.trusted and shipped_rules(changes, origin) or checked_rules(decision, changes, place, origin)
  for _, rule in ipairs(given) do
    if #rules >= MAX_RULES then
      faults.add(rule.place, "%s has more than %d rules, which is the limit", decision, MAX_RULES)
      break
    elseif decision == "rewrites" and is_unplaced_newcomer(rules, rule) then
      newcomers = newcomers + 1
      table.insert(rules, math.min(newcomers, #rules + 1), rule)
    elseif not change(decision, rules, rule, extends_rules) then
      table.insert(rules.unplaced, rule)
    end
  end
  return rules
end

return merge_rules
