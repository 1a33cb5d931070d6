-- The line on which a rule file sets a key, which Lua itself does not record.

local function count_lines(text, position)
  return select(2, string.gsub(string.sub(text, 1, position), "\n", "")) + 1
end

---Gives a function from a key, and the key of the table around it, to its place. The place of a long string also has
---`text_line`, the line on which its text starts.
---@param file string
---@param text string
---@return fun(key: any, within: string?): Place
return function(file, text)
  local found
  local function locate(place, field) -- Few lines are ever wanted, so they are looked for only then.
    found = found or require "key_scanner"(text)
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
