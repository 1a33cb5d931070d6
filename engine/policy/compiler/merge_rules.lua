-- Applies one file's changes to the rules of a decision: replace by name, insert before or after, remove.
local faults = require "faults"
local sandbox = require "sandbox"
local tables = require "tables"
local types = require "types"

local MAX_RULES = 500

local function position_of(rules, name)
  for i, rule in ipairs(rules) do
    if rule.name == name then
      return i
    end
  end
end

-- A private copy, since a function in the file could change the original later.
local function own_copy(made)
  local body = {}
  for key, value in pairs(made.body) do
    if value == sandbox.unknown then
      return nil
    end
    body[key] = type(value) == "table" and tables.is_list(value) and table.move(value, 1, #value, 1, {}) or value
  end
  return { name = made.name, place = made.place, body = body }
end

local function change(decision, rules, rule, inherited)
  local body, existing = rule.body, position_of(rules, rule.name)
  local anchor = body.before or body.after
  local function fault(format, ...)
    faults.add(rule.place, "rule %s: %s", faults.show(rule.name), string.format(format, ...))
  end
  local function absent(name, purpose, advice)
    local hint = faults.suggest(name, tables.by_name(rules))
    fault("%s has no rule %s to %s%s", decision, faults.show(name), purpose, hint ~= "" and hint or advice or "")
  end

  if body.remove ~= nil and (body.remove ~= true or #tables.keys(body) > 1) then
    fault "a removal is `{ remove = true }` and nothing else"
  elseif body.remove and not existing then
    absent(rule.name, "remove")
  elseif body.remove then
    table.remove(rules, existing)
  elseif body.before ~= nil and body.after ~= nil then
    fault "it has both `before` and `after`"
  elseif anchor and (anchor == rule.name or not position_of(rules, anchor)) then
    absent(anchor, body.before and "come before" or "come after")
  elseif anchor then
    if existing then
      table.remove(rules, existing)
    end
    table.insert(rules, position_of(rules, anchor) + (body.after and 1 or 0), rule)
    return true
  elseif not existing and inherited then
    absent(rule.name, "override", "; a new rule needs `before` or `after`")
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
---@return table[]
return function(decision, inherited, changes, place)
  if type(changes) ~= "table" or sandbox.rules[changes] then
    faults.add(place, "%s must be a list of rules", decision)
    return inherited
  end
  local rules, named = changes.replace == true and {} or inherited, {}
  local extends_rules = #rules > 0
  rules.place, rules.strays = place, inherited.strays or {}
  for key, token in tables.sorted(changes) do
    local made = sandbox.rules[token]
    if key == "replace" and type(token) == "boolean" or token == sandbox.unknown then
      goto continue
    elseif not made or math.type(key) ~= "integer" then
      faults.add(place, '%s: item %s is not of the form `rule "name" { ... }`', decision, faults.show(key))
    elseif not types.check({ type = "word" }, made.name) or type(made.body) ~= "table" then
      faults.add(made.place, 'a rule has the form `rule "name" { ... }`')
    elseif named[made.name] then
      faults.add(made.place, "%s has two rules called %s", decision, faults.show(made.name))
    elseif #rules >= MAX_RULES then
      faults.add(made.place, "%s has more than %d rules, which is the limit", decision, MAX_RULES)
      break
    else
      named[made.name] = true
      local rule = own_copy(made)
      if rule and not change(decision, rules, rule, extends_rules) then
        table.insert(rules.strays, rule)
      end
    end
    ::continue::
  end
  return rules
end
