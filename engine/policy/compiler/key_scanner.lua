-- Finds the keys that a rule file sets, by reading its text.
local lpeg = require "lpeg"

local P, R, S, C, Cc, Cp = lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Cc, lpeg.Cp

local opener = "[" * P "=" ^ 0 * "["
local long_string = lpeg.Cmt("[" * C(P "=" ^ 0) * "[", function(text, position, level)
  local _, last = string.find(text, "]" .. level .. "]", position, true)
  return (last or #text) + 1
end)
local function inside(quote)
  return ("\\" * P(1) + (1 - P(quote))) ^ 0
end
local name = (R("az", "AZ") + "_") * (R("az", "AZ", "09") + "_") ^ 0
local blank = S " \t\r\n" ^ 0
local key = C(name) + "[" * blank * ('"' * C(inside '"') * '"' + "'" * C(inside "'") * "'") * blank * "]"
-- A long string drops a line break that comes first, so its text then starts one line further down.
local lines_to_text = #(opener * S "\r\n") * Cc(1) + #opener * Cc(0) + Cc(false)
local assignment = Cp() * key * blank * "=" * -P "=" * blank * lines_to_text
local skipped = S " \t\r\n," ^ 1
  + "--" * (long_string + (1 - P "\n") ^ 0)
  + long_string
  + '"' * inside '"' * '"'
  + "'" * inside "'" * "'"
  + name
  + 1
local scanner = lpeg.Ct((assignment + C(S "{}") + skipped) ^ 0)

-- LPeg compiles a pattern at its first match, and does not survive running out of memory then. So that happens here,
-- where a failure discards the module.
lpeg.match(scanner, "")

---For each key's name, where it is set: the position, the key of the enclosing table, and `lines_to_text`.
---@param text string
---@return table<string, { position: integer, within: string?, long: integer|false }[]>
return function(text)
  local tokens, found, enclosing, latest = lpeg.match(scanner, text), {}, {}, nil
  local i = 1
  while tokens[i] do
    if tokens[i] == "{" then
      -- `declare` has a `params` and a `memory` of its own.
      enclosing[#enclosing + 1], latest =
        (enclosing[#enclosing] == "declare" and "declare." or "") .. (latest or ""), nil
    elseif tokens[i] == "}" then
      enclosing[#enclosing], latest = nil, nil
    else
      latest = tokens[i + 1]
      found[latest] = found[latest] or {}
      table.insert(found[latest], { position = tokens[i], within = enclosing[#enclosing], long = tokens[i + 2] })
      i = i + 2
    end
    i = i + 1
  end
  return found
end
