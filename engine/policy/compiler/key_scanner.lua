-- Reads a rule file's text for what running it does not tell: where it sets its keys, and its numbers.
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
local lone_assignment = -lpeg.B(R("az", "AZ", "09") + "_") * assignment
local comment_or_string = "--" * (long_string + (1 - P "\n") ^ 0)
  + long_string
  + '"' * inside '"' * '"'
  + "'" * inside "'" * "'"
local token = Cp() * C(S "{}" + name) * Cc "token"
local scanner = lpeg.Ct((assignment + token + S " \t\r\n," ^ 1 + comment_or_string + 1) ^ 0)

local number = R "09" * (R("09", "az", "AZ") + S "._") ^ 0
local widening = lpeg.Cs((comment_or_string + name + P "." ^ 1 * number ^ -1 + number / function(digits)
  return math.type(tonumber(digits)) == "integer" and "(" .. digits .. ".0)" or digits
end + 1) ^ 0)

-- LPeg compiles a pattern at its first match, and does not survive running out of memory then. So that happens here,
-- where a failure discards the module.
lpeg.match(scanner, "")
lpeg.match(lone_assignment, "")
lpeg.match(widening, "")

local OPENS = { ["function"] = true, ["do"] = true, ["if"] = true, ["repeat"] = true }
local CLOSES = { ["}"] = true, ["end"] = true, ["until"] = true }
local MAX_PATH = 200

local key_scanner = {}

---For each key, or position of a table in a list, where it is set. `earlier` is where the same table set it before.
---@param text string
---@return table<string|integer, { position: integer, within: string, long: integer|false, earlier: integer? }[]>
function key_scanner.keys(text)
  local tokens, found, open, latest = lpeg.match(scanner, text), {}, { { path = "", items = 0 } }, nil
  local function note(set, position, long)
    local top = open[#open]
    found[set] = found[set] or {}
    local earlier = top.set and top.set[set]
    table.insert(found[set], { position = position, within = top.path, long = long, earlier = earlier })
    if top.set then
      top.set[set] = position
    end
    return set
  end
  for i = 1, #tokens, 3 do
    local position, word, top = tokens[i], tokens[i + 1], open[#open]
    if tokens[i + 2] ~= "token" then
      latest = { key = note(word, position, tokens[i + 2]), position = position }
    elseif word == "{" then
      local own = latest and string.find(string.sub(text, latest.position, position), "^[^=]*=%s*{$") and latest.key
      latest = nil
      top.items = top.items + (own and 0 or 1)
      own = own or top.set and note(top.items, position, false) or ""
      local path = top.path == "" and tostring(own) or string.sub(top.path .. "." .. own, -MAX_PATH)
      table.insert(open, { path = path, items = 0, set = {} })
    elseif OPENS[word] then
      table.insert(open, { path = "", items = 0 })
    elseif CLOSES[word] and #open > 1 then
      table.remove(open)
    end
  end
  return found
end

---Where the key is set, as `keys` has it, if the text has nothing else that looks so. This is far quicker.
---@param text string
---@param wanted string
---@return { position: integer, long: integer|false }?
function key_scanner.sole_setting(text, wanted)
  local found, at = nil, string.find(text, wanted, 1, true)
  while at do
    local position, word, long = lpeg.match(lone_assignment, text, at)
    if word == wanted and found or string.find(text, "^[\"']%s*%]", at + #wanted) then
      return nil
    end
    found = word == wanted and { position = position, long = long } or found
    at = string.find(text, wanted, at + 1, true)
  end
  return found
end

---@param text string
---@param position integer
---@return integer
function key_scanner.line_at(text, position)
  local line, line_break = 1, string.find(text, "\n", 1, true)
  while line_break and line_break <= position do
    line, line_break = line + 1, string.find(text, "\n", line_break + 1, true)
  end
  return line
end

---The text with a float in place of each integer, so that its arithmetic cannot wrap.
---@param text string
---@return string
function key_scanner.widened(text)
  return lpeg.match(widening, text)
end

return key_scanner
