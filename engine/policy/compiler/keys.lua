-- The line on which a rule file sets a key, which Lua itself does not record.
local native = require "native"

local function last_part(path)
  return string.match(path, "[^.]*$")
end

-- How well the path of a table in the text matches the one that is wanted. A file can build a table apart.
local function likeness(path, wanted)
  if path == wanted then
    return 2
  end
  return last_part(path) == last_part(wanted) and 1 or 0
end

-- The settings of one key, from what key_scanner.index made of a shipped file when the library was built.
local function indexed_settings(index, key)
  local _, last = string.find(index, "\n" .. tostring(key) .. "\t", 1, true)
  if not last then
    return nil
  end
  local settings, line = {}, string.match(index, "[^\n]*", last + 1)
  for position, long, within in string.gmatch(line, "(%d+),(%d?),([^\t]*)") do
    settings[#settings + 1] = { position = tonumber(position), long = tonumber(long), within = within }
  end
  return settings
end

-- Gives a function from a key to its settings. Scanning a file takes longer than running it.
local function finder(text)
  local index = native.shipped_keys(text)
  if index then
    return function(key)
      return indexed_settings(index, key)
    end
  end
  local scanned = require("key_scanner").keys(text)
  return function(key)
    return scanned[key]
  end
end

local function likeliest(settings_of, place)
  local best
  for _, candidate in ipairs(settings_of(place.key) or settings_of(last_part(place.within)) or {}) do
    if not best or likeness(candidate.within, place.within) > likeness(best.within, place.within) then
      best = candidate
    end
  end
  return best
end

---Gives a function from a key, and the path of the table around it such as "facts.op", to its place. The place of a
---long string also has `text_line`, the line on which its text starts.
---@param file string
---@param text string
---@return fun(key: any, within: string?): Place
return function(file, text)
  local settings_of
  local function locate(place, field) -- Few lines are ever wanted, so they are looked for only then.
    settings_of = settings_of or finder(text)
    local setting = likeliest(settings_of, place)
    place.line = setting and native.line_at(text, setting.position) or 1
    place.text_line = setting and setting.long and place.line + setting.long or false
    return rawget(place, field)
  end
  local lazy = { __index = locate }
  return function(wanted, within)
    return setmetatable({ file = file, key = wanted, within = within or "" }, lazy)
  end
end
