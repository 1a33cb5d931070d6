-- What a rule's condition demands, in a form in which two conditions can be compared.
--
-- A comparison with a constant is a range or a set of values for its subject. Any other part is known only by its text.
local contexts = require "contexts"
local expression = require "expression"
local native = require "native"
local trace = require "trace"
local trees = require "trees"

---@alias Demand { low: integer, high: integer, only: table<any, true>?, never: table<any, true> }

local MIRRORED = { ["<"] = ">", ["<="] = ">=", [">"] = "<", [">="] = "<=", ["=="] = "==", ["!="] = "!=" }
local NOTHING = { low = 0, high = 0, only = {}, never = {} }

local demands = {}

local function spelling(syntax)
  if type(syntax) ~= "table" then
    return string.format("%q", syntax)
  end
  local parts = {}
  for i, part in ipairs(syntax) do
    parts[i] = spelling(part)
  end
  return tostring(syntax.op) .. "(" .. table.concat(parts, ",") .. ")"
end

-- The values of an expression that reads no facts: itself, or its items. Otherwise nil.
local function constants_of(scope, rule, syntax)
  local context = contexts.new(scope, rule, rule.name)
  local tree, t = expression.compile(context, syntax)
  if context.reads_facts or context.broken or t.item and not t.literal then
    return nil
  end
  return t.item and t.literal or { trees.evaluate(tree, native.record(context.scope.handle, {})) }
end

local function is_real(scope, rule, syntax)
  local _, t = expression.compile(contexts.new(scope, rule, rule.name), syntax)
  return (t.item or t).name == "real"
end

local function narrow(demand, op, values)
  local value = values[1]
  if op == "<" or op == "<=" then
    demand.high = math.min(demand.high, op == "<" and math.max(value, math.mininteger + 1) - 1 or value)
  elseif op == ">" or op == ">=" then
    demand.low = math.max(demand.low, op == ">" and math.min(value, math.maxinteger - 1) + 1 or value)
  else
    local only = (op == "==" or op == "in") and {}
    for _, each in ipairs(values) do
      (only or demand.never)[each] = not only or not demand.only or demand.only[each]
    end
    demand.only = only or demand.only
  end
end

-- The subject of a part of a condition, how it is compared, and with what.
local function comparison_of(scope, rule, syntax)
  local op = syntax.op
  if op == "call" and syntax[1] == "surely" then
    return comparison_of(scope, rule, syntax[2])
  elseif op == "not" then
    return spelling(syntax[1]), "==", { false }
  end
  local is_membership = op == "in" or op == "not in"
  if (MIRRORED[op] or is_membership) and (is_real(scope, rule, syntax[1]) or is_real(scope, rule, syntax[2])) then
    return spelling(syntax), "==", { true }
  end
  for side = 2, (MIRRORED[op] and 1 or is_membership and 2 or 3), -1 do
    local values = constants_of(scope, rule, syntax[side])
    if values and (is_membership or syntax[side].op ~= "list" and #values == 1) then
      return spelling(syntax[3 - side]), side == 2 and op or MIRRORED[op], values
    end
  end
  return spelling(syntax), "==", { true }
end

local function allows(demand, value)
  local in_range = math.type(value) ~= "integer" or value >= demand.low and value <= demand.high
  return in_range and not demand.never[value] and (not demand.only or demand.only[value])
end

-- Whether `wide` allows every value that `narrower` does.
local function covers(wide, narrower)
  for value in pairs(narrower.only or wide.never) do
    if allows(narrower, value) and not allows(wide, value) then
      return false
    end
  end
  return narrower.only ~= nil or not wide.only and wide.low <= narrower.low and wide.high >= narrower.high
end

---The demands of a rule by subject; or nil and the part of its condition that cannot hold.
---@param decision table
---@param rule table
---@return table<any, Demand>?, table?
function demands.of(decision, rule)
  local all, scope = {}, rule.scope or decision.scope
  for _, conjunct in ipairs(trace.conjuncts(decision, rule)) do
    if conjunct.reads_facts then
      local subject, op, values = conjunct, "==", { true } -- a Lua function is like nothing else
      if conjunct.syntax then
        subject, op, values = comparison_of(scope, rule, conjunct.syntax)
        subject = (rule.scope and rule.scope.name or "") .. subject
      end
      all[subject] = all[subject] or { low = math.mininteger, high = math.maxinteger, never = {} }
      narrow(all[subject], op, values)
      if all[subject].low > all[subject].high or all[subject].only and covers(NOTHING, all[subject]) then
        return nil, conjunct
      end
    elseif not trees.evaluate(conjunct.tree, native.record(decision.scope.handle, {})) then
      return nil, conjunct
    end
  end
  return all
end

---Whether the earlier rule holds whenever the later one does.
---@param earlier table<any, Demand>
---@param later table<any, Demand>
---@return boolean
function demands.hide(earlier, later)
  for subject, demand in pairs(earlier) do
    if not later[subject] or not covers(demand, later[subject]) then
      return false
    end
  end
  return true
end

---Whether a rule allows a fact any value above `limit`.
---@param all table<any, Demand>
---@param fact string
---@param limit integer
---@return boolean
function demands.allow_above(all, fact, limit)
  local demand = all[spelling { op = "name", fact }]
  return not demand or not covers({ low = math.mininteger, high = limit, never = {} }, demand)
end

return demands
