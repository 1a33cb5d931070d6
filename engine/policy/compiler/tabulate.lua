-- Asks a decision about every combination of its facts, so that C can look the answer up.
local faults = require "faults"
local native = require "native"
local tables = require "tables"
local trees = require "trees"

local BOOLEANS = { false, true }

local tabulate = {}

-- In the order of the digits of C's index.
local function dimensions_of(scope, words)
  local dimensions, size, declared = {}, 1, tables.by_name(scope.declaration)
  for i, name in ipairs(native.raw_facts(scope.name)) do
    local values = name == "word" and words or declared[name].choices or BOOLEANS
    dimensions[i], size = { name = name, values = values }, size * #values
  end
  return dimensions, size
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

---Calls `visit(facts, index)` for each combination that can occur, and gives the number of all combinations.
---@param scope table
---@param target table
---@param visit fun(facts: table, index: integer)
---@return integer
function tabulate.each(scope, target, visit)
  local dimensions, size = dimensions_of(scope, target.words)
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
  return size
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

-- What C has for each value of a result that is no integer.
local function codes_of(result)
  local codes = {}
  for position, choice in ipairs(result.choices or BOOLEANS) do
    codes[choice] = position - 1
  end
  return codes
end

---The rule that wins, or nil.
---@param decision table
---@param record lightuserdata
---@return table?
function tabulate.winner(decision, record)
  return decision.rules[trees.fact_of(record, decision.winner) + 1]
end

---The decision's table: its size, and for each combination that can occur its index and results. A gap is a fault.
---@param decision table
---@param target table
---@return { size: integer, [integer]: integer }
function tabulate.build(decision, target)
  local cells, gap, handle = {}, nil, decision.scope.handle -- which gives the decision its facts
  trees.type_of(decision.winner)
  native.blame(decision.place)
  local codes = {}
  for i, result in ipairs(decision.results) do
    codes[i] = codes_of(result)
  end
  cells.size = tabulate.each(decision.scope, target, function(facts, index)
    local record = native.record(handle, facts)
    if tabulate.winner(decision, record) then
      cells[#cells + 1] = index
      for i = 1, #codes do
        local value = trees.fact_of(record, decision.facts[i])
        cells[#cells + 1] = codes[i][value] or value
      end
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
