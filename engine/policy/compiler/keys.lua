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

-- Where a value starts, if the key at this position is followed by `=`, or stands in `["key"] =`.
local function value_after(text, position, key)
  local before, after = string.sub(text, position - 1, position - 1), position + #key
  if before == '"' or before == "'" then
    return string.match(text, "^[\"']%s*%]%s*=%s*()", after)
  end
  return not string.find(before, "[%w_]") and string.match(text, "^%s*=%s*()[^=]", after)
end

-- Where the key is set, as key_scanner.lua has it, if the text has nothing else that looks so. This is far quicker.
local function sole_setting(text, key)
  local found, position = nil, string.find(text, key, 1, true)
  while position do
    local value = value_after(text, position, key)
    if value and found then
      return nil
    elseif value then
      local line_break = string.match(text, "^%[=*%[(\n?)", value)
      found = { position = position, long = line_break and #line_break }
    end
    position = string.find(text, key, position + 1, true)
  end
  return found
end

local function likeliest(settings, place)
  local best
  for _, candidate in ipairs(settings[place.key] or settings[last_part(place.within)] or {}) do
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
  local settings
  local function locate(place, field) -- Few lines are ever wanted, so they are looked for only then.
    local setting = type(place.key) == "string" and place.key ~= "" and sole_setting(text, place.key)
    if not setting then
      settings = settings or require("key_scanner").keys(text)
      setting = likeliest(settings, place)
    end
    place.line = setting and native.line_at(text, setting.position) or 1
    place.text_line = setting and setting.long and place.line + setting.long or false
    return rawget(place, field)
  end
  local lazy = { __index = locate }
  return function(wanted, within)
    return setmetatable({ file = file, key = wanted, within = within or "" }, lazy)
  end
end
