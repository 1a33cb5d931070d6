-- Patterns for the tokens of Lua that matter to those who read a rule file's text.
local lpeg = require "lpeg"

local P, R, S, C = lpeg.P, lpeg.R, lpeg.S, lpeg.C

local tokens = {}

---What stands between two quotes.
---@param quote string
---@return userdata
function tokens.inside(quote)
  return ("\\" * P(1) + (1 - P(quote))) ^ 0
end

local long_string = lpeg.Cmt("[" * C(P "=" ^ 0) * "[", function(text, position, level)
  local _, last = string.find(text, "]" .. level .. "]", position, true)
  return (last or #text) + 1
end)

tokens.name = (R("az", "AZ") + "_") * (R("az", "AZ", "09") + "_") ^ 0
tokens.comment = "--" * (long_string + (1 - P "\n") ^ 0)
tokens.string = long_string + '"' * tokens.inside '"' * '"' + "'" * tokens.inside "'" * "'"
tokens.number = "0" * S "xX" * (S "pP" * S "+-" + R("09", "az", "AZ") + ".") ^ 0
  + P "." ^ -1 * R "09" * (S "eE" * S "+-" + R("09", "az", "AZ") + ".") ^ 0

return tokens
