-- Asks a decision about combinations of its facts, whose answers C keeps. A user's rules are asked about all of them as
-- they load, which finds any gap.
local faults = require "faults"
local native = require "native"
local tables = require "tables"
local trees = require "trees"

local BOOLEANS = { false, true }

local tabulate = {}

-- In the order of the digits of C's index.
local function dimensions_of(scope, words)
  if not scope.dimensions then
    local dimensions, declared = {}, tables.by_name(scope.declaration)
    for i, name in ipairs(native.raw_facts(scope.name)) do
      dimensions[i] = { name = name, values = name == "word" and words or declared[name].choices or BOOLEANS }
    end
    scope.dimensions = dimensions
  end
  return scope.dimensions
end

-- Fills `facts` with the raw facts, in the order of their declarations.
local function facts_from(scope, raw, argument, facts)
  raw.kind, raw.bits = argument and argument.kind, argument and (argument.bits or 64)
  local declarations = scope.declaration
  for i = 1, #declarations do
    facts[i] = raw[declarations[i].name]
  end
  return facts
end

---Calls `visit(facts, index)` for each combination that can occur.
---@param scope table
---@param target table
---@param visit fun(facts: table, index: integer)
function tabulate.each(scope, target, visit)
  local dimensions = dimensions_of(scope, target.words)
  local possible, raw, facts, argument = scope.declaration.possible, {}, {}, nil
  local function walk(depth, index)
    local name, values = dimensions[depth].name, dimensions[depth].values
    for digit = 1, #values do
      raw[name] = values[digit]
      if name == "word" then
        argument = target.arguments[raw.word].value
      end
      if depth < #dimensions then
        walk(depth + 1, index * #values + digit - 1)
      elseif not possible or possible(raw, argument) then
        visit(facts_from(scope, raw, argument, facts), index * #values + digit - 1)
      end
    end
  end
  walk(1, 0)
end

---The record of one combination.
---@param scope table
---@param target table
---@param index integer
---@return lightuserdata
function tabulate.record_at(scope, target, index)
  local dimensions, raw = dimensions_of(scope, target.words), {}
  for depth = #dimensions, 1, -1 do
    local values = dimensions[depth].values
    raw[dimensions[depth].name], index = values[index % #values + 1], index // #values
  end
  return native.record(scope.handle, facts_from(scope, raw, raw.word and target.arguments[raw.word].value, {}))
end

---A combination as a message shows it.
---@param scope table
---@param facts table
---@return string
function tabulate.show(scope, facts)
  local parts = {}
  for i, fact in ipairs(scope.declaration) do
    parts[i] = fact.name .. " = " .. faults.show(facts[i])
  end
  return table.concat(parts, ", ")
end

-- What C has for the value of a result.
local function code_of(result, value)
  for position, choice in ipairs(result.choices or BOOLEANS) do
    if choice == value then
      return position - 1
    end
  end
  return value
end

local function results_of(decision, record)
  local results = {}
  for i, result in ipairs(decision.results) do
    results[i] = code_of(result, trees.fact_of(record, decision.facts[i]))
  end
  return results
end

---The results for one combination.
---@param decision table
---@param target table
---@param index integer
---@return integer[]
function tabulate.cell(decision, target, index)
  return results_of(decision, tabulate.record_at(decision.scope, target, index))
end

---The rule that wins, or nil.
---@param decision table
---@param record lightuserdata
---@return table?
function tabulate.winner(decision, record)
  return decision.rules[trees.fact_of(record, decision.winner) + 1]
end

---The results for each combination that can occur, by its index. A gap is a fault.
---@param decision table
---@param target table
---@return table<integer, integer[]>
function tabulate.build(decision, target)
  local cells, gap, handle = {}, nil, decision.scope.handle -- which gives the decision its facts
  trees.type_of(decision.winner)
  native.blame(decision.place)
  tabulate.each(decision.scope, target, function(facts, index)
    local record = native.record(handle, facts)
    if tabulate.winner(decision, record) then
      cells[index] = results_of(decision, record)
    else
      gap = gap or tabulate.show(decision.scope, facts)
    end
  end)
  if gap and not decision.broken then
    faults.add(decision.place, "%s has a gap: no rule holds when %s", decision.name, gap)
  end
  return cells
end

return tabulate
