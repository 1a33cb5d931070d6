-- Whose a name is. What users' files define is kept apart from what is built in or shipped, under the name with a mark.
-- It hides the other kind for the file that defines it and for that file's children, and never for shipped text.

---@class Origin the file that something was written in
---@field shipped boolean its text is that of a shipped file
---@field trusted boolean and so it is not checked again
---@field generation integer 0 for the target's own file and what that includes, -1 for its parent, and so on

local MARK = "'"

local names = {
  ---@type Origin
  BUILT_IN = { shipped = true, trusted = true, generation = math.mininteger },
}

---The key under which a file's new definition is kept.
---@param name string
---@param origin Origin
---@return string
function names.key(name, origin)
  return origin.shipped and name or name .. MARK
end

---A key as people see it.
---@param key string
---@return string
function names.plain(key)
  return string.sub(key, -1) == MARK and string.sub(key, 1, -2) or key
end

---What the name means in a file: the entry, the position of the table that has it, and its key. A user's entry holds
---`since`, the generation that first defined it.
---@param name string
---@param origin Origin
---@param tables table<string, table>[] in order of precedence
---@return table?, integer?, string?
function names.find(name, origin, tables)
  if not origin.shipped then
    local own = name .. MARK
    for i, known in ipairs(tables) do
      if known[own] and known[own].since <= origin.generation then
        return known[own], i, own
      end
    end
  end
  for i = 1, #tables do
    if tables[i][name] then
      return tables[i][name], i, name
    end
  end
  -- A parent may leave a name to its children, and shipped text may lie over a user's copy of another shipped file.
  local own = name .. MARK
  for i, known in ipairs(tables) do
    if known[own] then
      return known[own], i, own
    end
  end
end

---The key of the entry that a file means when it replaces or removes this name. If there is none, the name itself.
---@param name string
---@param origin Origin
---@param section table<string, table>
---@return string
function names.existing_key(name, origin, section)
  local _, _, key = names.find(name, origin, { section })
  return key or name
end

---Whether an entry is a user's that a file sees before anything built in.
---@param key string
---@param entry table
---@param origin Origin
---@return boolean
function names.hides(key, entry, origin)
  return not origin.shipped and key ~= names.plain(key) and entry.since <= origin.generation
end

---The entries by the names under which `show` lists them.
---@param entries table<string, table>
---@return table<string, table>
function names.listed(entries)
  local listed = {}
  for key, entry in pairs(entries) do
    listed[entries[key .. MARK] and key .. " (hidden)" or names.plain(key)] = entry
  end
  return listed
end

return names
