-- Finds the line on which a rule file sets a key, which Lua itself does not record.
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
local skipped = S " \t\r\n," ^ 1 + "--" * (long_string + (1 - P "\n") ^ 0) + long_string
  + '"' * inside '"' * '"' + "'" * inside "'" * "'" + name + 1
local scanner = lpeg.Ct((assignment + C(S "{}") + skipped) ^ 0)

-- For each key's name, where it is set: the position, the key of the enclosing table, and `lines_to_text`.
local function scan(text)
  local tokens, found, enclosing, latest = lpeg.match(scanner, text), {}, {}, nil
  local i = 1
  while tokens[i] do
    if tokens[i] == "{" then
      enclosing[#enclosing + 1], latest = latest or "", nil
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

local function count_lines(text, position)
  return select(2, string.gsub(string.sub(text, 1, position), "\n", "")) + 1
end

---Gives a function from a key, and the key of the table around it, to its place. The place of a long string also has
---`text_line`, the line on which its text starts.
---@param file string
---@param text string
---@return fun(key: any, within: string?): Place
return function(file, text)
  local found = scan(text)
  local function locate(place, field) -- Few lines are ever wanted, so they are counted only then.
    local candidates = found[place.key] or found[place.within] or {}
    local best = candidates[1]
    for i = #candidates, 1, -1 do
      best = candidates[i].within == place.within and candidates[i] or best
    end
    place.line = best and count_lines(text, best.position) or 1
    place.text_line = best and best.long and place.line + best.long or false
    return rawget(place, field)
  end
  local lazy = { __index = locate }
  return function(wanted, within)
    return setmetatable({ file = file, key = wanted, within = within or "" }, lazy)
  end
end
