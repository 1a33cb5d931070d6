-- The operators of expressions: arithmetic, comparisons, logic and choice.
--
-- A comparison of sizes can be undecided. No third value exists at run time: the comparison is compiled for
-- one reading, "surely" or "possibly", and wherever the reading would be unclear the rule has to state it.
local expression = require "expression"
local tables = require "tables"
local trees = require "trees"
local types = require "types"

local forms, fault, widen = expression.forms, expression.fault, expression.widen
local compile, condition = expression.compile, expression.condition

local NUMBERS = { integer = true, size = true, real = true }

local function number(context, node)
  return expression.expect(context, node, NUMBERS, "a number")
end

local OR_ARRAY = { integer = true, size = true, real = true, array = true }

local function negated(tree, t)
  if t.literal then
    return trees.literal(-t.literal), { name = "integer", literal = -t.literal }
  elseif t == types.array then
    return { "array_multiply", tree, trees.literal(-1) }, t
  end
  return t == types.real and { "real_negate", tree } or { "subtract", trees.literal(0), tree }, types.general(t)
end

function forms.negate(context, node)
  return negated(expression.expect(context, node[1], OR_ARRAY, "a number"))
end

local function arithmetic(context, name, left, left_type, right_syntax)
  local right, right_type = expression.expect(context, right_syntax, OR_ARRAY, "a number")
  if left_type ~= types.array and right_type ~= types.array then
    local t = types.common(left_type, right_type)
    return { t == types.real and "real_" .. name or name, widen(left, left_type, t), widen(right, right_type, t) }, t
  elseif left_type == types.real or right_type == types.real then
    return fault(context, "arrays have only +, -, * and /, with integers and with other arrays")
  elseif name == "subtract" then
    return { "array_add", left, (negated(right, right_type)) }, types.array
  end
  return { "array_" .. name, left, right }, types.array
end

for op, name in pairs { ["-"] = "subtract", ["*"] = "multiply", ["/"] = "divide" } do
  forms[op] = function(context, node)
    local left, left_type = expression.expect(context, node[1], OR_ARRAY, "a number")
    return arithmetic(context, name, left, left_type, node[2])
  end
end

local ADDENDS = { integer = true, size = true, real = true, array = true, list = true, word = true }

forms["+"] = function(context, node)
  local left, left_type = expression.expect(context, node[1], ADDENDS, "a number")
  if OR_ARRAY[left_type.name] then
    return arithmetic(context, "add", left, left_type, node[2])
  elseif left_type == types.invalid then
    return compile(context, node[2]), left_type
  end
  local wanted = left_type.item and "a list" or "a word, which text(...) makes of a number"
  local right, right_type = expression.expect(context, node[2], { [left_type.name] = true }, wanted)
  local t = types.common(left_type, right_type)
  if not t then
    return fault(context, "the items of a list must have one type")
  elseif t.name == "word" then
    return { "template", left, right, datum = 0 }, t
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

-- Which words a decision gives is known only when all its rules are, so lint.lua sees to those.
local function check_word(context, t, literal)
  expression.check_choice(context, t.choices, literal)
  if t.fact and type(literal) == "string" and not context.origin.shipped and not context.scope.target.loaded then
    local comparison = { origin = context.origin, place = context.place, fact = t.fact, word = literal }
    table.insert(context.scope.target.comparisons, comparison)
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
  return not (t.item or t.scope or t.members or t == types.array)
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
    if t == types.array or t and t.item and is_plain(t.item) and t.item ~= types.size then
      local same = { t.item and "same" or "same_array", left, right }
      return op == "==" and same or { "not", same }, types.boolean
    elseif not t or not is_plain(t) then
      return fault(context, "cannot compare %s with %s", types.describe(left_type), types.describe(right_type))
    elseif t == types.size and not reading then
      return fault(context, "a comparison of sizes can be undecided here; put it in surely(...) or possibly(...)")
    elseif t == types.size and reading == "possibly" then
      return { "not", surely(COMPARISONS[comparison.opposite], t, left, right) }, types.boolean
    end
    check_word(context, left_type, right_type.literal)
    check_word(context, right_type, left_type.literal)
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
    check_word(context, item_type, literal)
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
      tree[i + 1] = i == 1 and condition(context, part, reading)
        or expression.when_reached(context, condition, part, reading)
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
