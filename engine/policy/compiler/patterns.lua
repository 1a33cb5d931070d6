-- The patterns of rewrites. One becomes ordinary expressions: a condition, and a formula for each name that it binds.
--
--     conv: Conv | ConvInteger(pad: Pad(x, _), others...)
local lpeg = require "lpeg"

local P, R, S, V, C, Cc, Cg, Cp, Ct = lpeg.P, lpeg.R, lpeg.S, lpeg.V, lpeg.C, lpeg.Cc, lpeg.Cg, lpeg.Cp, lpeg.Ct

---@class Pattern
---@field root_types string[]? unless any will do
---@field conditions string[] which must then hold in this order, since each makes the next safe to read
---@field bindings { name: string, formula: string }[]
---@field ops string[] formulas for the ops that it matches, each before those that write its inputs

local MAX_OPS, MAX_LENGTH = 16, 2000

local space = S " \t\r\n" ^ 0
local letter = R("az", "AZ") + "_"
local name = C(letter * (letter + R "09") ^ 0) * space
local op_type = name + "'" * C((1 - S "'\\\n") ^ 1) * "'" * space

local function sign(text)
  return text * space
end

local farthest
local reached = P(function(_, position)
  farthest = math.max(farthest, position)
  return true
end)

local label = Cg(name, "name") * sign ":" * reached
local types = Cg(Ct(op_type * (sign "|" * reached * op_type) ^ 0), "types") * reached
local rest = Ct(Cg(name, "name") ^ -1 * sign "..." * Cg(Cc(true), "rest")) * reached

local GRAMMAR = P {
  space * Ct(label ^ -1 * types * V "inputs" ^ -1) * Cp(),
  inputs = Cg(Ct(sign "(" * reached * V "list" ^ -1 * sign ")"), "inputs") * reached,
  list = rest + V "input" * reached * (sign "," * reached * V "list") ^ -1,
  input = Ct(label * types * V "inputs" ^ -1) + Ct(types * V "inputs") + Ct(Cg(name, "name")),
}

local function require_that(pattern, format, ...)
  table.insert(pattern.conditions, string.format(format, ...))
end

-- A name that is bound twice must be one tensor, or one op. Gives how expressions can refer to it.
local function bind(pattern, node, formula, kind)
  local earlier = pattern.kinds[node.name]
  if not node.name or node.name == "_" then
    return formula
  elseif earlier and (earlier ~= kind or kind == "list") then
    pattern.problem = "the name " .. node.name .. " stands for two different things"
  elseif earlier then
    require_that(pattern, "%s.name == %s.name", formula, node.name)
  else
    pattern.kinds[node.name] = kind
    table.insert(pattern.bindings, { name = node.name, formula = formula })
  end
  return node.name
end

local match_op

local function match_inputs(pattern, inputs, op)
  local open = inputs[#inputs] and inputs[#inputs].rest and table.remove(inputs)
  require_that(pattern, "#%s.inputs >= %d", op, #inputs)
  if open then
    bind(pattern, open, string.format("%s.inputs[%d:]", op, #inputs), "list")
  else
    require_that(pattern, "all(further.dtype == '' for further in %s.inputs[%d:])", op, #inputs)
  end
  for i, node in ipairs(inputs) do
    local operand = string.format("%s.inputs[%d]", op, i - 1)
    if node.types then
      require_that(pattern, "#%s.writers == 1", operand)
      match_op(pattern, node, operand .. ".writers[0]")
    elseif node.name ~= "_" then
      require_that(pattern, "%s.dtype != ''", operand)
      bind(pattern, node, operand, "operand")
    end
  end
end

function match_op(pattern, node, formula)
  local takes_any = node.types[1] == "_" and #node.types == 1
  if formula == "root" then
    pattern.root_types = not takes_any and node.types or nil
  elseif not takes_any then
    require_that(pattern, "%s.type in ['%s']", formula, table.concat(node.types, "', '"))
  end
  local op = bind(pattern, node, formula, "op")
  table.insert(pattern.ops, op)
  if node.inputs then
    match_inputs(pattern, node.inputs, op)
  end
end

---@param text string
---@return Pattern?, string? the pattern, or nil and the problem
return function(text)
  if #text > MAX_LENGTH or select(2, string.gsub(text, "%(", "")) > MAX_OPS then
    return nil, string.format("a pattern has at most %d ops and %d characters", MAX_OPS, MAX_LENGTH)
  end
  farthest = 1
  local root, after = lpeg.match(GRAMMAR, text)
  if not root or after <= #text then
    local unread = string.match(string.sub(text, farthest, farthest + 19), "[^\n]*")
    return nil, farthest > #text and "it ends too early" or 'it makes no sense from "' .. unread .. '"'
  end
  local pattern = { conditions = {}, bindings = {}, ops = {}, kinds = { root = "op" } }
  root.name = root.name ~= "root" and root.name or nil
  match_op(pattern, root, "root")
  return not pattern.problem and pattern or nil, pattern.problem
end
