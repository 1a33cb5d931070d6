-- Lua's integers wrap around. In a user's file they fail instead, wherever and whenever its code runs.
--
-- Lua has no hook for arithmetic on numbers, so the text is changed: `a * b` becomes `a * checker * b`, which binds
-- just as tightly. The checker's metamethods hold on to `a`, and then work out `a * b` and test it.
local lpeg = require "lpeg"
local tables = require "tables"
local tokens = require "lua_tokens"

local P, S = lpeg.P, lpeg.S

local NAME = "_checked_integers"

local function add(a, b) return a + b end
local function subtract(a, b) return a - b end
local function multiply(a, b) return a * b end

-- `roughly` works on a float, and so cannot wrap.
local OPERATORS = {
  __add = { sign = "+", exactly = add, roughly = add },
  __sub = { sign = "-", exactly = subtract, roughly = subtract },
  __mul = { sign = "*", exactly = multiply, roughly = multiply },
  __shl = { sign = "<<", exactly = function(a, b) return a << b end, roughly = function(a, b) return a * 2.0 ^ b end },
}

local function refuse(what)
  error(what .. " does not fit 64 bits", 0)
end

local function checked(operator, a, b)
  local result = operator.exactly(a, b)
  -- Wrapping moves a result by 2^64 at least. A negative shift goes right, and drops bits on purpose.
  if math.type(result) == "integer" and math.abs(operator.roughly(a * 1.0, b) - result) > 2.0 ^ 63
    and not (operator.sign == "<<" and b * 1 < 0) then
    refuse(string.format("%s %s %s", a, operator.sign, b))
  end
  return result
end

local checker_methods, holder_methods = {}, {}
for event, operator in pairs(OPERATORS) do
  checker_methods[event] = function(left)
    return setmetatable({ left }, holder_methods)
  end
  holder_methods[event] = function(holder, right)
    return checked(operator, holder[1], right)
  end
end

local KEYWORDS = tables.set {
  "and", "or", "not", "return", "if", "elseif", "then", "else", "while", "until", "in", "do", "repeat",
}

local function with_checker(sign)
  return string.format(" %s %s %s ", sign, NAME, sign)
end

-- A hexadecimal numeral wraps too.
local function checked_numeral(numeral)
  local digits = string.match(numeral, "^0[xX]0*(%x+)$")
  if digits and (#digits > 16 or tonumber(numeral) < 0) then
    return string.format("%s.refuse('%s')", NAME, numeral)
  end
  return numeral
end

-- A minus is an operator between two operands only if one has just ended.
local operand_end = lpeg.Cmt(tokens.name, function(_, _, word) return not KEYWORDS[word] end)
  + tokens.number / checked_numeral + tokens.string + "..." + S ")]}"
local gap = (S " \t\r\n\v\f" + tokens.comment) ^ 0
local rewriting = lpeg.Cs((tokens.comment + operand_end * gap * (P "-" / with_checker) ^ -1 + tokens.name + ".."
  + (S "+*" + "<<") / with_checker + 1) ^ 0)
lpeg.match(rewriting, "") -- compiles it now; see key_scanner.lua

local integers = { checker = setmetatable({ refuse = refuse }, checker_methods) }

---The text of a chunk that has the same lines, and takes `checker` as its argument.
---@param text string sound Lua
---@return string
function integers.checked_text(text)
  return "local " .. NAME .. " = ...; " .. lpeg.match(rewriting, text)
end

return integers
