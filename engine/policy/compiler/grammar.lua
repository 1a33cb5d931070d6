-- The syntax of expressions and templates. docs/expressions.md and docs/templates.md describe them.
local lpeg = require "lpeg"
local native = require "native"

local P, R, S, V, B = lpeg.P, lpeg.R, lpeg.S, lpeg.V, lpeg.B
local C, Cc, Cf, Cg, Cp, Ct = lpeg.C, lpeg.Cc, lpeg.Cf, lpeg.Cg, lpeg.Cp, lpeg.Ct

lpeg.setmaxstack(1000)

local STARTS = { expression = "=", loop = "*", template = "\n" }

local letter = R("az", "AZ") + "_"
local name_character = letter + R "09"
local identifier = letter * name_character ^ 0

local keyword = (P "and" + "or" + "not" + "in" + "if" + "else" + "for" + "true" + "false") * -name_character
local digits = R "09" ^ 1
local numeral = "0" * S "xX" * R("09", "af", "AF") ^ 1
  + digits * ("." * digits) ^ -1 * (S "eE" * S "+-" ^ -1 * digits) ^ -1

-- A constructor makes the table in one step, where LPeg's own would grow it item by item.
local function new_node(op, ...)
  return { op = op, ... }
end

local function node(op, children)
  return Cc(op) * children / new_node
end

-- What `first` gives; but if `rest` follows, what `combine` makes of both. Most operands stand alone, and need no call.
local function continued(first, rest, combine)
  return Cf(first * Cg(rest) ^ -1, combine)
end

-- Nests `a, op, b, op, c` to the left.
local function fold(left, op, right, ...)
  if not op then
    return left
  end
  return fold({ op = op, left, right }, ...)
end

local PRECEDENCE = {
  ["|"] = 1, ["^"] = 2, ["&"] = 3, ["<<"] = 4, [">>"] = 4, ["+"] = 5, ["-"] = 5, ["*"] = 6, ["/"] = 6, ["%"] = 6,
}

-- Nests `a, op, b, op, c` by the precedence of the operators, and to the left among equals.
local function by_precedence(first, ...)
  local rest, at = { ... }, 1
  local function climb(left, least)
    while rest[at] and PRECEDENCE[rest[at]] >= least do
      local op, right = rest[at], rest[at + 1]
      at = at + 2
      left = { op = op, left, climb(right, PRECEDENCE[op] + 1) }
    end
    return left
  end
  return climb(first, 1)
end

-- Keeps where each conjunct stands, so that an explanation can quote the one that failed.
local function conjunction(from, first, to, ...)
  if not ... then
    return first
  end
  local all, parts = { op = "and", spans = {} }, { from, first, to, ... }
  for i = 1, #parts, 3 do
    all[#all + 1] = parts[i + 1]
    all.spans[#all] = { parts[i] - 1, parts[i + 2] - 2 }
  end
  return all
end

local function choice(value, condition, otherwise)
  return { op = "if", condition, value, otherwise }
end

-- An index, or the bounds of a slice. One that is left out is false.
local function subscript(index, ...)
  return select("#", ...) > 0 and { op = "slice", index, ... } or index
end

local function comprehension(item, loop)
  return { op = "comprehension", item, loop }
end

local function list_or_loop(list)
  return #list == 1 and list[1].op == "comprehension" and list[1] or list
end

local function alone(indentation, directive)
  directive.indentation = indentation
  return directive
end

local function separated(item, comma)
  return (item * (comma * item) ^ 0 * comma ^ -1) ^ -1
end

-- Its position is that of the `$` that has just been passed. The subject has one more character in front.
local function new_piece(op, position, ...)
  return { op = op, position = position - 2, ... }
end

-- `progress` is matched after every token.
local function build(progress)
  local blank = S " \t\r\n" ^ 0 * progress
  local function token(pattern)
    return pattern * blank
  end
  local function word(text)
    return token(text * -name_character)
  end
  local function directive(op, inside)
    return Cc(op) * Cp() * op * inside / new_piece
  end
  local open, close, comma = token "(", token ")", token ","
  local quoted = "'" * C((1 - S "'\n\0") ^ 0) * "'" + '"' * C((1 - S '"\n\0') ^ 0) * '"'
  local comparison = token(C(P "==" + "!=" + "<=" + ">=" + S "<>")) + token "~=" * Cc "!="
    + word "in" * Cc "in" + word "not" * word "in" * Cc "not in"
  local conjunct = Cp() * V "negation" * Cp()
  local expression, name = V "expression", V "name"
  local opening = "(" * blank

  local rules = {
    name = token(C(identifier - keyword)),
    -- The first choice is only a short cut, for a name that stands alone.
    expression = node("name", name) * #S ")],"
      + continued(V "disjunction", word "if" * V "disjunction" * word "else" * expression, choice),
    disjunction = continued(V "conjunction", (word "or" * Cc "or" * V "conjunction") ^ 1, fold),
    conjunction = conjunct * (word "and" * conjunct) ^ 0 / conjunction,
    negation = node("not", word "not" * V "negation")
      + continued(V "arithmetic", comparison * V "arithmetic", fold),
    arithmetic = continued(V "prefixed", (token(C(S "+-*/%&|^" + "<<" + ">>")) * V "prefixed") ^ 1, by_precedence),
    prefixed = node("#", token "#" * V "prefixed") + node("negate", token "-" * V "prefixed")
      + node("~", token "~" * V "prefixed")
      + continued(V "primary", (token "." * (Cc "method" * node("call", V "call") + Cc "." * name)
        + token "[" * Cc "[]" * V "subscript" * token "]") ^ 1, fold),
    subscript = ((expression + #P ":" * Cc(false)) * (token ":" * (expression + Cc(false))) ^ -2) / subscript,
    primary = node("number", word(C(numeral)))
      + node("string", token(quoted))
      + node("boolean", word "true" * Cc(true) + word "false" * Cc(false))
      + node("call", V "call")
      + node("name", name * -P "(")
      + node("list", token "[" * separated(V "item", comma) * token "]") / list_or_loop
      + node("struct", token "{" * separated(node("named", name * token ":" * expression), comma) * token "}")
      + open * expression * close,
    call = name * open * separated(V "argument", comma) * close,
    argument = V "named" + V "item",
    named = node("named", name * token("=" * -P "=") * expression),
    item = continued(expression, node("for", word "for" * V "loop"), comprehension),
    loop = V "clause" * (word "for" * V "clause") ^ 0,
    clause = Ct(Ct(name * (comma * name) ^ 0) * word "in" * V "disjunction" * (word "if" * V "disjunction") ^ -1),

    whole_expression = blank * expression * -1,
    whole_loop = blank * node("for", V "loop") * -1,
    whole_template = Ct((V "piece" * progress) ^ 0) * -1,
    -- A directive that is alone on its line takes the line with it.
    piece = V "lone_directive" + V "text" + "$" * (P "\\\n" + "()" + C "$" + V "directive" + V "field"),
    lone_directive = B "\n" * C(S " \t" ^ 0) * "$" * V "directive" * ("\n" + P(-1)) / alone,
    text = C(((1 - S "$\n") ^ 1 + "\n" * -(S " \t" ^ 0 * "$")) ^ 1 * P "\n" ^ -1 + "\n"),
    field = Cc "field" * Cp() * (opening * expression * ")"
      + -(P "for(" + "if(" + "elseif(" + "let(" + "include(") * node("name", C(identifier))) / new_piece,
    directive = directive("for", opening * V "loop" * ")")
      + directive("if", opening * expression * ")")
      + directive("elseif", opening * expression * ")")
      + directive("let", opening * V "named" * (comma * V "named") ^ 0 * ")")
      + directive("include", opening * name * (comma * V "argument") ^ 0 * ")")
      + directive("else", -name_character)
      + directive("end", -name_character),
  }
  -- LPeg compiles a grammar anew for each start rule, so there is one, and the first character chooses.
  rules[1] = STARTS.expression * V "whole_expression" + STARTS.loop * V "whole_loop"
    + STARTS.template * V "whole_template"
  local pattern = P(rules)
  lpeg.match(pattern, "") -- compiles it now; see key_scanner.lua
  return pattern
end

local plain, farthest, diagnosing

-- Habits from other languages, by what stands where the text stops making sense.
local HABITS = {
  { "^.?&", "write `and`" }, { "^.?|", "write `or`" }, { "^.?!", "write `not`" }, { "^.?=[^=]", "write `==`" },
  { "^//", "write `/`, which rounds down" }, { "^.?%?", "write `a if condition else b`" },
  { "^%*%*", "a power is 1 << n or pow(a, b)" }, { "^.?,", "a list is in [ ]" },
  { "^.?{", "a list is in [ ], and a record is like {rows: 3}" },
  { "^.?%d* ?[KMG]iB", "a unit is a factor, as in 8 * MiB" },
}

local function habit_at(text, position)
  for _, habit in ipairs(HABITS) do
    if string.find(string.sub(" " .. text, position, position + 15), habit[1]) then
      return "; " .. habit[2]
    end
  end
  return ""
end

local function parse(start, text)
  local shipped = native.shipped_syntax(start .. text)
  if shipped then
    return shipped
  end
  plain = plain or build(P(true))
  local ran, tree = pcall(lpeg.match, plain, start .. text)
  if ran and tree then
    return tree
  elseif not ran and (string.find(tostring(tree), "too deep") or string.find(tostring(tree), "stack overflow")) then
    return nil, "it is nested too deeply", 1
  elseif not ran then
    error(tree, 0)
  end
  -- Only a second, slower pass tracks how far the text made sense.
  diagnosing = diagnosing or build(P(function(_, position)
    farthest = math.max(farthest, position)
    return true
  end))
  farthest = 2
  lpeg.match(diagnosing, start .. text)
  local position = farthest - 1
  local rest = string.match(string.sub(text, position, position + 19), "[^\n]*")
  local problem = 'it makes no sense from "' .. rest .. '"' .. habit_at(text, position)
  return nil, position > #text and "it ends too early" or problem, position
end

local grammar = { STARTS = STARTS }

---The syntax of an expression, or nil, the problem and its position.
---@param text string
---@return table?, string?, integer?
function grammar.expression(text)
  return parse(STARTS.expression, text)
end

---The same for the clauses of a loop, such as `NAME in LIST`.
---@param text string
---@return table?, string?, integer?
function grammar.loop(text)
  return parse(STARTS.loop, text)
end

---The pieces of a template, which are strings, fields and directives, or nil, the problem and its position.
---@param text string
---@return table?, string?, integer?
function grammar.template(text)
  return parse(STARTS.template, text)
end

return grammar
