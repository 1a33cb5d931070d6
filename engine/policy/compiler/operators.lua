-- The operators of expressions: arithmetic, comparisons, logic and choice.
--
-- A comparison of sizes can be undecided. No third value exists at run time: the comparison is compiled for
-- one reading, "surely" or "possibly", and wherever the reading would be unclear the rule has to state it.
local expression = require "expression"
local faults = require "faults"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

local forms, fault, widen = expression.forms, expression.fault, expression.widen
local compile, condition = expression.compile, expression.condition

local NUMBERS = { integer = true, size = true, real = true }

local function number(context, node)
  return expression.expect(context, node, NUMBERS, "a number")
end

function forms.negate(context, node)
  local tree, t = number(context, node[1])
  if t.literal then
    return trees.literal(-t.literal), { name = "integer", literal = -t.literal }
  end
  return t == types.real and { "real_negate", tree } or { "subtract", trees.literal(0), tree }, types.common(t, t)
end

local function arithmetic(name, left, left_type, right, right_type)
  local t = types.common(left_type, right_type)
  return { t == types.real and "real_" .. name or name, widen(left, left_type, t), widen(right, right_type, t) }, t
end

for op, name in pairs { ["-"] = "subtract", ["*"] = "multiply", ["/"] = "divide" } do
  forms[op] = function(context, node)
    local left, left_type = number(context, node[1])
    return arithmetic(name, left, left_type, number(context, node[2]))
  end
end

local ADDENDS = { integer = true, size = true, real = true, list = true }

forms["+"] = function(context, node)
  local left, left_type = expression.expect(context, node[1], ADDENDS, "a number")
  if NUMBERS[left_type.name] then
    return arithmetic("add", left, left_type, number(context, node[2]))
  elseif left_type == types.invalid then
    return compile(context, node[2]), left_type
  end
  local right, right_type = expression.list(context, node[2])
  local t = types.common(left_type, right_type)
  if not t then
    return fault(context, "the items of a list must have one type")
  end
  return { "flatten", { "list", widen(left, left_type, t), widen(right, right_type, t) } }, t
end

forms["%"] = function(context, node)
  local left, left_type = expression.number(context, node[1])
  local right, right_type = expression.number(context, node[2])
  return { "modulo", left, right }, types.common(left_type, right_type)
end

local BIT_OPERATORS = {
  ["&"] = { "bit_and", wants = "an integer (between conditions, write `and`)" },
  ["|"] = { "bit_or", wants = "an integer (between conditions, write `or`)" },
  ["^"] = { "bit_xor" }, ["<<"] = { "shift_left" }, [">>"] = { "shift_right" },
}

for op, operator in pairs(BIT_OPERATORS) do
  local function operand(context, node)
    return (expression.expect(context, node, { integer = true, size = true }, operator.wants or "an integer"))
  end
  forms[op] = function(context, node)
    if op == "^" and node[1].op == "number" and (node[1][1] == "2" or node[1][1] == "10") then
      return fault(context, "^ is exclusive or; for a power write 1 << n or pow(a, b), and otherwise 0x%x",
        tonumber(node[1][1]))
    end
    return { operator[1], operand(context, node[1]), operand(context, node[2]) }, types.integer
  end
end

forms["~"] = function(context, node)
  return { "bit_xor", expression.number(context, node[1]), trees.literal(-1) }, types.integer
end

local function check_choice(context, t, literal)
  if t.choices and type(literal) == "string" and not t.choices[literal] then
    local hint = faults.suggest(literal, t.choices)
    fault(context, "it can never be %s%s", faults.show(literal),
      hint ~= "" and hint or "; it is one of " .. string.sub(table.concat(tables.keys(t.choices), ", "), 1, 300))
  end
end

-- The operation that holds where a comparison surely does, and the comparison that is its opposite.
local COMPARISONS = {
  ["=="] = { "equal", opposite = "!=" },
  ["!="] = { "differ", opposite = "==" },
  ["<"] = { "less", of_reals = "real_less", opposite = ">=" },
  ["<="] = { "at_most", of_reals = "real_at_most", opposite = ">" },
  [">"] = { "less", of_reals = "real_less", opposite = "<=", swapped = true },
  [">="] = { "at_most", of_reals = "real_at_most", opposite = "<", swapped = true },
}

local function surely(comparison, t, left, right)
  local operation = t == types.real and comparison.of_reals or comparison[1]
  return comparison.swapped and { operation, right, left } or { operation, left, right }
end

-- Compiles what is compared with a value of the type `other`.
local function counterpart(context, other, how, node)
  local outer = context.wants_word
  context.wants_word = other.name == "word" and (node.op == "name" or node.op == "list")
  local tree, t = how(context, node)
  context.wants_word = outer
  return tree, t
end

local function is_plain(t)
  return t.name ~= "list" and t.name ~= "record" and t.name ~= "array"
end

for op, comparison in pairs(COMPARISONS) do
  forms[op] = function(context, node, reading)
    local operand = (op == "==" or op == "!=") and compile or number
    local left, left_type = operand(context, node[1])
    local right, right_type = counterpart(context, left_type, operand, node[2])
    local t = types.common(left_type, right_type)
    if t then
      left, right = widen(left, left_type, t), widen(right, right_type, t)
    end
    if t and t.item and is_plain(t.item) and t.item ~= types.size then
      return op == "==" and { "same", left, right } or { "not", { "same", left, right } }, types.boolean
    elseif not t or not is_plain(t) then
      return fault(context, "cannot compare %s with %s", types.describe(left_type), types.describe(right_type))
    elseif t == types.size and not reading then
      return fault(context, "a comparison of sizes can be undecided here; put it in surely(...) or possibly(...)")
    elseif t == types.size and reading == "possibly" then
      return { "not", surely(COMPARISONS[comparison.opposite], t, left, right) }, types.boolean
    end
    check_choice(context, left_type, right_type.literal)
    check_choice(context, right_type, left_type.literal)
    return surely(comparison, t, left, right), types.boolean
  end
end

forms["in"] = function(context, node, reading)
  local item, item_type = compile(context, node[1])
  local list, list_type = counterpart(context, item_type, expression.list, node[2])
  local t = types.common(item_type, list_type.empty and item_type or list_type.item or types.invalid)
  if not t or not is_plain(t) then
    return fault(context, "cannot look for %s in this list", types.describe(item_type))
  elseif t == types.size and reading ~= "surely" then
    return fault(context, "whether a size is in a list can be undecided; put it in surely(...)")
  elseif not list_type.literal or t == types.real then
    local position = { "position", widen(list, list_type, t), widen(item, item_type, t) }
    return { "at_most", trees.literal(0), position }, types.boolean
  end
  for _, literal in ipairs(list_type.literal) do
    check_choice(context, item_type, literal)
  end
  return { "among", item, datum = tables.keys(tables.set(list_type.literal)) }, types.boolean
end

forms["not in"] = function(context, node)
  return { "not", (forms["in"](context, node)) }, types.boolean
end

forms["not"] = function(context, node)
  return { "not", (condition(context, node[1])) }, types.boolean
end

for _, op in ipairs { "and", "or" } do
  forms[op] = function(context, node, reading)
    local tree = { op }
    for i, part in ipairs(node) do
      tree[i + 1] = condition(context, part, reading)
    end
    return tree, types.boolean
  end
end

forms["if"] = function(context, node, reading)
  local test = condition(context, node[1])
  local yes, yes_type = compile(context, node[2], reading)
  local no, no_type = compile(context, node[3], reading)
  local t = types.common(yes_type, no_type)
  if not t then
    return fault(context, "one branch is %s and the other %s", types.describe(yes_type), types.describe(no_type))
  end
  return { "pick", test, widen(no, no_type, t), widen(yes, yes_type, t) }, t
end
