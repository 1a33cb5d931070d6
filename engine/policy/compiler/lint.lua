-- Faults that do not stop rules from loading: rules that can never fire, and decisions that may have a gap.
local faults = require "faults"
local native = require "native"
local tabulate = require "tabulate"
local trace = require "trace"
local trees = require "trees"

local function dead(rule, reason, ...)
  faults.add(rule.place, 'rule "%s" can never fire: %s', rule.name, string.format(reason, ...))
end

local function name_of(rule)
  return string.format('rule "%s" at %s', rule.name, faults.where(rule.place))
end

-- Tries every combination of facts, so the finding is a proof.
local function prove(decision, target)
  local fires, losses = {}, {}
  tabulate.each(decision.scope, target, function(facts)
    local record = native.record(decision.scope.handle, facts)
    local winner = tabulate.winner(decision, record)
    fires[winner or false] = true
    for _, rule in ipairs(decision.rules) do
      if not fires[rule] and not losses[rule] and (not rule.condition or trees.evaluate(rule.condition, record)) then
        losses[rule] = { winner = winner, example = tabulate.show(decision.scope, facts) }
      end
    end
  end)
  for _, rule in ipairs(decision.rules) do
    local loss = losses[rule]
    if not fires[rule] and loss then
      dead(rule, "an earlier rule always wins, such as %s when %s", name_of(loss.winner), loss.example)
    elseif not fires[rule] then
      dead(rule, "its condition holds for no combination of facts")
    end
  end
end

local function spelling(conjunct)
  return conjunct.text and (string.gsub(conjunct.text, "%s", "")) or conjunct
end

-- The conjuncts that depend on facts, as a set, or nil and the one that is always false.
local function demands_of(decision, rule)
  local demands = {}
  for _, conjunct in ipairs(trace.conjuncts(decision, rule)) do
    if conjunct.reads_facts then
      demands[spelling(conjunct)] = true
    elseif not trees.evaluate(conjunct.tree, native.record(decision.scope.handle, {})) then
      return nil, conjunct.text
    end
  end
  return demands
end

local function includes(set, subset)
  for key in pairs(subset) do
    if not set[key] then
      return false
    end
  end
  return true
end

local function only_demand(demands)
  local key = next(demands)
  return type(key) == "string" and next(demands, key) == nil and key or nil
end

-- Facts with endless values allow no proof, so this goes by the conditions' text.
local function inspect(decision)
  local earlier, lone_demands, complete = {}, {}, false
  for _, rule in ipairs(decision.rules) do
    native.blame(rule.place)
    local demands, never = demands_of(decision, rule)
    if never then
      dead(rule, "`%s` is always false", never)
    else
      for _, other in ipairs(earlier) do
        if includes(demands, other.demands) then
          dead(rule, "%s holds whenever it does", name_of(other.rule))
          break
        end
      end
      earlier[#earlier + 1] = { rule = rule, demands = demands }
      lone_demands[only_demand(demands) or ""] = true
      complete = complete or next(demands) == nil
    end
  end
  for demand in pairs(lone_demands) do
    complete = complete or string.find(demand, "^[%w_]+$") and lone_demands["not" .. demand]
  end
  if not complete and not decision.broken then
    faults.add(decision.place, "%s may have a gap: end it with a rule that has no `when`", decision.name)
  end
end

---@param all_decisions table[]
---@param target table
return function(all_decisions, target)
  for _, decision in ipairs(all_decisions) do
    if decision.tabulated then
      prove(decision, target)
    else
      inspect(decision)
    end
  end
end
