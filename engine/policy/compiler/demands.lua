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

-- The values of an expression that reads no facts, and whether they are the items of a list. Otherwise nil.
local function constants_of(scope, rule, syntax)
  local context = contexts.new(scope, rule, rule.name)
  local tree, t = expression.compile(context, syntax)
  if context.reads_facts or context.broken or t.name == "array" then
    return nil
  elseif t.item then
    return t.literal, true
  end
  return { trees.evaluate(tree, native.record(context.scope.handle, {})) }, false
end

-- A range is of integers, so it says nothing about reals.
local function is_real(scope, rule, syntax)
  local _, t = expression.compile(contexts.new(scope, rule, rule.name), syntax)
  return (t.item or t).name == "real"
end

local function allow_only(demand, values)
  local only = {}
  for _, value in ipairs(values) do
    only[value] = not demand.only or demand.only[value]
  end
  demand.only = only
end

local function narrow(demand, op, values)
  local value = values[1]
  if op == "<" then
    demand.high = math.min(demand.high, math.max(value, math.mininteger + 1) - 1)
  elseif op == "<=" then
    demand.high = math.min(demand.high, value)
  elseif op == ">" then
    demand.low = math.max(demand.low, math.min(value, math.maxinteger - 1) + 1)
  elseif op == ">=" then
    demand.low = math.max(demand.low, value)
  elseif op == "==" or op == "in" then
    allow_only(demand, values)
  else
    for _, each in ipairs(values) do
      demand.never[each] = true
    end
  end
end

-- The subject, the operator and the constants of a comparison of something with constants; otherwise nil.
local function with_constants(scope, rule, op, left, right)
  local is_membership = op == "in" or op == "not in"
  if not (is_membership or MIRRORED[op]) or is_real(scope, rule, left) or is_real(scope, rule, right) then
    return nil
  end
  local on_right, is_list = constants_of(scope, rule, right)
  if on_right and is_list == is_membership then
    return spelling(left), op, on_right
  end
  local on_left, left_is_list = constants_of(scope, rule, left)
  if on_left and not left_is_list and not is_membership then
    return spelling(right), MIRRORED[op], on_left
  end
end

-- The subject of a part of a condition, how it is compared, and with what.
local function comparison_of(scope, rule, syntax)
  if syntax.op == "call" and syntax[1] == "surely" then
    return comparison_of(scope, rule, syntax[2])
  elseif syntax.op == "not" then
    return spelling(syntax[1]), "==", { false }
  end
  local subject, op, values = with_constants(scope, rule, syntax.op, syntax[1], syntax[2])
  if subject then
    return subject, op, values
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
      local subject, op, values = conjunct.subject or conjunct, "==", { true } -- a Lua function is like nothing else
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
