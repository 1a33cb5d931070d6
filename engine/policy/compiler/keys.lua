-- The line on which a rule file sets a key, which Lua itself does not record.

-- How well the path of a table in the text matches the one that is wanted. A file can build a table apart.
local function likeness(path, wanted)
  return path == wanted and 2 or string.match(path, "[^.]*$") == string.match(wanted, "[^.]*$") and 1 or 0
end

---Gives a function from a key, and the path of the table around it such as "facts.op", to its place. The place of a
---long string also has `text_line`, the line on which its text starts.
---@param file string
---@param text string
---@return fun(key: any, within: string?): Place
return function(file, text)
  local found
  local function locate(place, field) -- Few lines are ever wanted, so they are looked for only then.
    local scanner = require "key_scanner"
    local best = type(place.key) == "string" and place.key ~= "" and scanner.sole_setting(text, place.key)
    found = found or not best and scanner.keys(text)
    for _, candidate in ipairs(not best and (found[place.key] or found[string.match(place.within, "[^.]*$")]) or {}) do
      if not best or likeness(candidate.within, place.within) > likeness(best.within, place.within) then
        best = candidate
      end
    end
    place.line = best and scanner.line_at(text, best.position) or 1
    place.text_line = best and best.long and place.line + best.long or false
    return rawget(place, field)
  end
  local lazy = { __index = locate }
  return function(wanted, within)
    return setmetatable({ file = file, key = wanted, within = within or "" }, lazy)
  end
end
