-- The entries of a rule file's sections: going through them, and checking them against their declarations.
local faults = require "faults"
local sandbox = require "sandbox"
local tables = require "tables"
local types = require "types"

local entries = {
  ---The keys of a rule that are not results.
  RULE_KEYS = tables.set { "when", "first", "before", "after", "remove", "replace", "refuse" },
}

---A copy of the value if it fits the declaration; else nil, after a fault.
---@param place Place
---@param what string
---@param declaration table
---@param value any
---@return any
function entries.checked(place, what, declaration, value)
  local result, problem = types.check(declaration, value)
  if problem and value ~= sandbox.unknown then
    faults.add(place, "%s %s", what, problem)
  end
  return result
end

---The same for a value in a file. A shipped file is known to be sound, so its value is taken as it is.
---@param layer table
---@param place Place
---@param what string
---@param declaration table
---@param value any
---@return any
function entries.value(layer, place, what, declaration, value)
  if layer.origin.trusted then
    return value
  end
  return entries.checked(place, what, declaration, value)
end

---A copy of a value that must be a string; else nil, after a fault.
---@param place Place
---@param what string
---@param value any
---@return string?
function entries.text(place, what, value)
  return entries.checked(place, what, { type = "word" }, value)
end

local function walk(iterate, layer, path, given, visit)
  if type(given) ~= "table" then
    local within, key = string.match(path, "^(.-)%.?([^.]*)$")
    return faults.add(layer.place_of(key, within), "%s must be a table, not %s", path, faults.show(given))
  end
  for name, value in iterate(given) do
    local place = layer.place_of(name, path)
    if layer.origin.trusted or entries.text(place, "a key of " .. path, name) then
      visit(name, value, place)
    end
  end
end

---Calls `visit(name, value, place)` for each entry of the table that stands at a path such as "facts.op". The entries
---of a shipped file come in any order.
---@param layer table
---@param path string
---@param given any
---@param visit fun(name: string, value: any, place: Place)
function entries.each(layer, path, given, visit)
  -- Sorting settles which faults are kept where a file has too many, and a shipped one never has.
  walk(layer.origin.trusted and pairs or tables.sorted, layer, path, given, visit)
end

---The same, always in the order of the names.
---@param ... any as for `each`
function entries.each_in_order(...)
  walk(tables.sorted, ...)
end

---A table with declared fields, or nil after a fault.
---@param layer table
---@param place Place
---@param name string
---@param declarations table[]
---@param value any
---@return table?
function entries.record(layer, place, name, declarations, value)
  if layer.origin.trusted then
    return value
  elseif type(value) ~= "table" then
    return faults.add(place, "%s must be a table, not %s", faults.show(name), faults.show(value))
  end
  local record, known, before = {}, tables.by_name(declarations), faults.count
  for _, key in ipairs(tables.unknown_keys(value, known)) do
    local hint = faults.suggest(key, known)
    faults.add(place, "%s: unknown key %s%s", faults.show(name), faults.show(key),
      hint ~= "" and hint or "; the keys are " .. table.concat(tables.keys(known), ", "))
  end
  for _, field in ipairs(declarations) do
    if value[field.name] ~= nil or field.required then
      record[field.name] = entries.checked(place, name .. "." .. field.name, field, value[field.name])
    end
  end
  return faults.count == before and record or nil
end

---@param place Place
---@param name string
---@return any
function entries.is_identifier(place, name)
  return string.find(name, "^[A-Za-z_][A-Za-z0-9_]*$") or faults.add(place, "%s cannot be a name", faults.show(name))
end

---Sets an entry to what `check()` gives, and gives the entry. `false` removes an inherited one.
---@param layer table
---@param section table<string, table>
---@param key string
---@param value any
---@param place Place
---@param check fun(): any
---@return table?
function entries.put(layer, section, key, value, place, check)
  local old = section[key]
  if value == false and not old then
    return faults.add(place, "there is no %s to remove%s", faults.show(key), faults.suggest(key, section))
  elseif value == false then
    section[key] = nil
    return nil
  end
  local checked = check()
  if checked then
    local since = old and old.since or layer.origin.generation
    section[key] = { value = checked, place = place, origin = layer.origin, since = since }
    return section[key]
  end
end

return entries
