-- Parses an args format. The grammar knows the shape of an item; which words exist is up to the rules.
local faults = require "faults"
local lpeg = require "lpeg"

local P, C = lpeg.P, lpeg.C

local MAX_INDEX = 0x7fffffff

local digit = lpeg.R "09"
local ending = digit ^ 0 * P "*" ^ -1 * "}"
local word = (-ending * (digit ^ 1 + (1 - lpeg.S "{}"))) ^ 0
local item = "{" * ("skn" * C(digit ^ 1) + lpeg.Cc(false)) * C(word) * C(digit ^ 0) * C(P "*" ^ -1) * "}" * lpeg.Cp()

lpeg.match(item, "") -- compiles it now; see key_scanner.lua

-- The digits as an unsigned number, or nil if that is above `limit`.
local function unsigned(digits, limit)
  local value, tenth = 0, (limit >> 1) // 5
  for i = 1, #digits do
    local larger = value * 10 + (string.byte(digits, i) - string.byte "0")
    if math.ult(tenth, value) or math.ult(larger, value * 10) or math.ult(limit, larger) then
      return nil
    end
    value = larger
  end
  return value
end

local function form_problem(takes, digits, star)
  if takes == "nothing" and digits .. star ~= "" then
    return "takes no index and no *"
  elseif takes == "value" and (digits == "" or star ~= "") then
    return "takes a number"
  elseif digits == "" and (takes == "index" or takes == "optional_index" and star ~= "") then
    return "takes an index"
  elseif takes == "slot" and digits .. star == "" then
    return "takes an index or *"
  end
end

-- The item as formats.c reads it, or nil and the problem.
local function read_item(target, column, sub_op, name, digits, star)
  local entry = target.arguments[name]
  if not entry then
    return nil, "unknown word " .. faults.show(name) .. faults.suggest(name, target.arguments)
  end
  local argument = entry.value
  local problem = form_problem(argument.takes, digits, star)
  if problem then
    return nil, faults.show(name) .. " " .. problem
  end
  local number = unsigned(digits, argument.takes == "value" and (1 << (argument.bits or 64)) - 1 or MAX_INDEX)
  local id = not sub_op and -1 or unsigned(sub_op, MAX_INDEX)
  if not number or not id then
    return nil, faults.show(number and sub_op or digits) .. " is too large"
  end
  return { entry.number, column, id, number, star ~= "", argument.takes == "slot" and digits == "" }
end

---The items up to the first bad one, and what is wrong with that.
---@param target table
---@param text string
---@return table[], string?
return function(target, text)
  local items, column = {}, 1
  while column <= #text do
    local sub_op, name, digits, star, after = lpeg.match(item, text, column)
    local read, problem
    if after then
      read, problem = read_item(target, column, sub_op, name, digits, star)
    else
      problem = string.sub(text, column, column) == "{" and 'this "{" is not closed' or 'expected "{"'
    end
    if problem then
      return items, string.format("column %d: %s", column, problem)
    end
    items[#items + 1], column = read, after
  end
  return items
end
