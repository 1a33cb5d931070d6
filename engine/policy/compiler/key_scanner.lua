-- Reads a rule file's text for what running it does not tell: where it sets its keys.
local lpeg = require "lpeg"
local tokens = require "lua_tokens"

local P, S, C, Cc, Cp = lpeg.P, lpeg.S, lpeg.C, lpeg.Cc, lpeg.Cp

local opener = "[" * P "=" ^ 0 * "["
local name, inside = tokens.name, tokens.inside
local blank = S " \t\r\n" ^ 0
local key = C(name) + "[" * blank * ('"' * C(inside '"') * '"' + "'" * C(inside "'") * "'") * blank * "]"
-- A long string drops a line break that comes first, so its text then starts one line further down.
local lines_to_text = #(opener * S "\r\n") * Cc(1) + #opener * Cc(0) + Cc(false)
local assignment = Cp() * key * blank * "=" * -P "=" * blank * lines_to_text
local token = Cp() * C(S "{}" + name) * Cc "token"
local scanner = lpeg.Ct((assignment + token + S " \t\r\n," ^ 1 + tokens.comment + tokens.string + 1) ^ 0)

-- LPeg compiles a pattern at its first match, and does not survive running out of memory then. So that happens here,
-- where a failure discards the module.
lpeg.match(scanner, "")

local OPENS = { ["function"] = true, ["do"] = true, ["if"] = true, ["repeat"] = true }
local CLOSES = { ["}"] = true, ["end"] = true, ["until"] = true }
local MAX_PATH = 200

local key_scanner = {}

---For each key, or position of a table in a list, where it is set. `earlier` is where the same table set it before.
---@param text string
---@return table<string|integer, { position: integer, within: string, long: integer|false, earlier: integer? }[]>
function key_scanner.keys(text)
  local scanned, found, open, latest = lpeg.match(scanner, text), {}, { { path = "", items = 0 } }, nil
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
  for i = 1, #scanned, 3 do
    local position, word, top = scanned[i], scanned[i + 1], open[#open]
    if scanned[i + 2] ~= "token" then
      latest = { key = note(word, position, scanned[i + 2]), position = position }
    elseif word == "{" then
      local is_value_of_key = latest and string.find(string.sub(text, latest.position, position), "^[^=]*=%s*{$")
      local own = ""
      if is_value_of_key then
        own = latest.key
      elseif top.set then
        top.items = top.items + 1
        own = note(top.items, position, false)
      end
      latest = nil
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

---The same as text, which the build keeps for each shipped file. A line has a key and, after tabs, its settings.
---@param text string
---@return string
function key_scanner.index(text)
  local lines = {}
  for set, settings in pairs(key_scanner.keys(text)) do
    local line = { "\n" .. set }
    for _, setting in ipairs(settings) do
      table.insert(line, string.format("%d,%s,%s", setting.position, setting.long or "", setting.within))
    end
    table.insert(lines, table.concat(line, "\t"))
  end
  table.sort(lines)
  return table.concat(lines)
end

return key_scanner
